// Emits a stream's kernels, and the two functions of runtime/library/stream.h that call them.
#pragma once

#include "codegen/builder.h"
#include "codegen/rings.h"

void emit_stream(Emitter *e, StreamLayout *layout);
