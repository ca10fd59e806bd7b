// What the tests of libraries share.
#pragma once

#include "runtime/compiled.h"
#include "support/tools.h"

#define LIBRARY_SUITE(name)                                                                                  \
  TestSuite(name, .init = enter_with_programs, .fini = scratch_leave, .timeout = 300)
#define CALLERS "'" SOURCE_DIR "/tests/libraries/callers'"
#define STRICT "-Wall -Wextra -Wpedantic -Wconversion -Werror"

static inline void enter_with_programs(void) {
  scratch_enter();
  shell_ok("cp '" SOURCE_DIR "'/tests/libraries/programs/* '" SOURCE_DIR "'/tests/runtime/programs/* .");
}

// As amplifier.safetensors.
static inline void make_amplifier_weights(void) {
  write_file("signal.jsonl", "{\"x\": [[0.5], [-0.25], [1]], \"y\": [[0], [0], [0]]}\n");
  shell_ok("seqc run amplifier.seq train --data signal.jsonl --updates 0 --weights amplifier.safetensors");
}
