#include "driver/toolchain.h"

static const struct {
  const char *compiler, *tool_prefix, *packages;
} toolchains[ARCH_COUNT] = {
    [ARCH_X86_64] = {"cc", "", "gcc, binutils and libc6-dev"},
    [ARCH_AARCH64] = {"aarch64-linux-gnu-gcc", "aarch64-linux-gnu-",
                      "gcc-aarch64-linux-gnu and libc6-dev-arm64-cross"},
    [ARCH_WASM32] = {"clang-19", NULL, "clang-19, lld-19, wasi-libc and libclang-rt-19-dev-wasm32"},
};

Strings c_compiler(Arena *arena, Architecture architecture) {
  Strings command = {0};
  add_words(arena, &command, toolchains[architecture].compiler,
            architecture == ARCH_WASM32 ? "--target=wasm32-wasi" : "-fPIC", NULL);
  return command;
}

const char *binary_tool(Arena *arena, Architecture architecture, const char *name) {
  return arena_format(arena, "%s%s", toolchains[architecture].tool_prefix, name);
}

void advise_packages(Diagnostic *error, Architecture architecture) {
  add_help(error, "on Debian, C for %s needs %s", architecture_triple(architecture),
           toolchains[architecture].packages);
}
