// For tests that need more than the compiler's own packages.
#pragma once

#include <stdbool.h>

// Each is a line of sh that succeeds where the tools are installed.
#define HAS_ARM "command -v aarch64-linux-gnu-gcc && command -v qemu-aarch64"
#define HAS_WASM                                                                                             \
  "command -v node && command -v wasm-ld-19 && clang-19 --target=wasm32-wasi -E -include stdlib.h - "        \
  "</dev/null"
#define HAS_CUDA_TOOLKIT "test -x \"$CUDA_HOME/bin/ptxas\""

// Skips the test unless the line succeeds. With SEQ_SKIP_NOTHING set, it fails instead.
void require_tools(const char *line);
