// For tests that need more than the compiler's own packages.
#pragma once

#include <stdbool.h>

// Each is a line of sh that succeeds where the tools are installed.
#define HAS_ARM "command -v aarch64-linux-gnu-gcc && command -v qemu-aarch64"
#define HAS_WASM                                                                                             \
  "command -v node && command -v wasm-ld-19 && clang-19 --target=wasm32-wasi -E -include stdlib.h - "        \
  "</dev/null"
#define HAS_LLD "command -v clang-19 && command -v ld.lld-19"
// Without its preloader, Wine fails about one start in 350, when Linux puts the heap on a page that it needs.
#define HAS_WINDOWS                                                                                          \
  HAS_LLD " && test -x /usr/lib/wine/wine64-preloader && test -f /usr/x86_64-w64-mingw32/lib/crt2.o"
#define HAS_ARMHF_LIBGCC                                                                                     \
  HAS_LLD " && test -f \"$(clang-19 --target=armv7-linux-gnueabihf -print-libgcc-file-name)\""
#define HAS_ARMV7 HAS_ARMHF_LIBGCC " && test -f /usr/arm-linux-gnueabihf/lib/libc.a && command -v qemu-arm"
#define HAS_CORTEX_M HAS_ARMHF_LIBGCC " && command -v qemu-system-arm"
#define HAS_CUDA_TOOLKIT "test -x \"$CUDA_HOME/bin/ptxas\""

// Skips the test unless the line succeeds. With SEQ_SKIP_NOTHING set, it fails instead.
void require_tools(const char *line);
