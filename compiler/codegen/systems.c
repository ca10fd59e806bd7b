#include "codegen/systems.h"

#include <string.h>

// Windows grows a stack only as its pages are touched in order. This does what the C runtime's __chkstk does,
// so that a library needs neither Microsoft's nor GCC's: it takes the bytes in rax, and may change r10 and
// r11.
static const char windows_probe[] = ".text\n"
                                    "seq_probe_stack:\n"
                                    "  leaq 8(%rsp), %r10\n"
                                    "  movq %r10, %r11\n"
                                    "  subq %rax, %r11\n"
                                    "1:\n"
                                    "  testb %al, -8(%r10)\n"
                                    "  subq $4096, %r10\n"
                                    "  cmpq %r11, %r10\n"
                                    "  ja 1b\n"
                                    "  testb %al, (%r11)\n"
                                    "  retq\n";

// Tag_ABI_enum_size. No enum crosses a library's interface, and firmware's are shorter than Clang's.
static const char no_enums[] = ".eabi_attribute 26, 0\n";

const System systems[] = {
    {{"x86_64-linux-gnu", "x86_64-pc-linux-gnu", "x86_64-unknown-linux-gnu"},
     "x86_64-linux-gnu",
     ARCH_X86_64,
     .sdk = {"cc", "-fPIC", "", "gcc, binutils and libc6-dev"}},
    {{"wasm32-wasi", "wasm32-wasip1", "wasm32-unknown-wasi"},
     "wasm32-wasi",
     ARCH_WASM32,
     .sdk = {"clang-19", "--target=wasm32-wasi", NULL,
             "clang-19, lld-19, wasi-libc and libclang-rt-19-dev-wasm32"},
     .has_fixed_addresses = true},
    {{"aarch64-linux-gnu", "aarch64-unknown-linux-gnu", "arm64-linux-gnu"},
     "aarch64-linux-gnu",
     ARCH_AARCH64,
     .sdk = {"aarch64-linux-gnu-gcc", "-fPIC", "aarch64-linux-gnu-",
             "gcc-aarch64-linux-gnu and libc6-dev-arm64-cross"}},
    {{"arm64-apple-macos", "aarch64-apple-darwin", "arm64-apple-darwin", "aarch64-apple-macos"},
     "arm64-apple-macos11",
     ARCH_AARCH64,
     .oldest_cpu = "apple-m1",
     .walks_frames = true},
    {{"x86_64-apple-macos", "x86_64-apple-darwin"},
     "x86_64-apple-macos10.13",
     ARCH_X86_64,
     .walks_frames = true},
    {{"arm64-apple-ios", "aarch64-apple-ios"}, "arm64-apple-ios12", ARCH_AARCH64, .walks_frames = true},
    {{"x86_64-windows-msvc", "x86_64-pc-windows-msvc"},
     "x86_64-pc-windows-msvc",
     ARCH_X86_64,
     .unwinds_by_tables = true,
     .stack_probe = "seq_probe_stack",
     .assembly = windows_probe,
     .names_archives_lib = true},
    {{"x86_64-windows-gnu", "x86_64-pc-windows-gnu", "x86_64-w64-mingw32"},
     "x86_64-w64-windows-gnu",
     ARCH_X86_64,
     .unwinds_by_tables = true,
     .stack_probe = "seq_probe_stack",
     .assembly = windows_probe},
    {{"aarch64-linux-android", "arm64-linux-android"},
     "aarch64-linux-android21",
     ARCH_AARCH64,
     .walks_frames = true},
    {{"armv7-linux-gnueabihf", "armv7-unknown-linux-gnueabihf", "arm-linux-gnueabihf"},
     "armv7-linux-gnueabihf",
     .architecture = ARCH_ARMV7},
    {{"thumbv7em-none-eabihf", "thumbv7em-unknown-none-eabihf"},
     "thumbv7em-none-eabihf",
     ARCH_CORTEX_M,
     .has_fixed_addresses = true,
     .assembly = no_enums},
    {.triple = NULL},
};

const System *find_system(Arena *arena, const char *name, Diagnostics *diagnostics) {
  Suggestion nearest = {.wanted = name};
  Strings names = {0};
  for (const System *system = systems; system->triple; system++) {
    for (int i = 0; i < COUNT_OF(system->names) && system->names[i]; i++)
      if (!strcmp(name, system->names[i])) return system;
    suggestion_offer(&nearest, system_name(system));
    PUSH(arena, names, system_name(system));
  }
  Diagnostic *error = error_at(diagnostics, NOWHERE, "--target: no system is named `%s`", name);
  add_help(error, "it takes %s", arena_join(arena, names, ", "));
  if (nearest.distance <= 2) add_suggestion(error, nearest); // the names of other systems are alike too
  return NULL;
}
