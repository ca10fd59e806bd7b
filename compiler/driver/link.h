// Writes what seqc makes.
#pragma once

#include "driver/c_build.h"

// The path `-` is standard output.
bool write_output(const char *path, Code code, Diagnostics *diagnostics);

// Those of the works that a model's executable holds.
void print_executable_notices(FILE *out, const Signature *signature);

// The folder of shared libraries that a wheel has beside seqc, where executables look before they ask the
// system. NULL if seqc was installed in another way.
const char *bundled_libraries(Arena *arena);

// Compiles the plans and the C files that they call, and links them with the runtime through the system's C
// compiler. An executable that is already there is replaced only once the new one is whole.
bool build_executable(Arena *arena, const Program *program, Plan *const plans[SEQ_PLAN_COUNT],
                      const Target *target, bool uses_mpi, const char *path, Diagnostics *diagnostics);

// The same without the runtime, as a shared object that defines `seq_model`.
bool build_module(Arena *arena, const Program *program, Plan *const plans[SEQ_PLAN_COUNT],
                  const Target *target, const char *path, Diagnostics *diagnostics);
