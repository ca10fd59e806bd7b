// Writes what seqc makes.
#pragma once

#include "driver/c_build.h"

// The path `-` is standard output.
bool write_output(const char *path, Code code, Diagnostics *diagnostics);

// The libraries that only some executables need.
typedef struct {
  bool pieces, mpi;
} Extras;

// Links a model's object code with the runtime, through the system's C compiler. An executable that is
// already there is replaced only once the new one is whole.
bool link_executable(Arena *arena, const char *path, Objects objects, Extras extras,
                     Diagnostics *diagnostics);
