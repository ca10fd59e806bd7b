// What the tests of the tools share.
#pragma once

#include "runtime/compiled.h"
#include "support/tools.h"

#define TOOL_SUITE(name) TestSuite(name, .init = scratch_enter, .fini = scratch_leave, .timeout = 600)
#define TOOLS "'" SOURCE_DIR "/tests/tools'"
