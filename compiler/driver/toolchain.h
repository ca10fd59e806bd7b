// The C tools for each architecture.
#pragma once

#include "driver/tools.h"

// Starts a command with the C compiler.
Strings c_compiler(Arena *arena, Architecture architecture);
// One of GNU's, such as `objcopy`. WebAssembly has none.
const char *binary_tool(Arena *arena, Architecture architecture, const char *name);
// Says what to install.
void advise_packages(Diagnostic *error, Architecture architecture);
