// Compiles the C files of `extern` definitions, and finds what is wrong with one before the linker does.
#pragma once

#include "driver/c_files.h"

// Adds an object for each file that the plans call into. Only the functions that they call are visible in it,
// so a file's other names clash with nothing. The plans may end early, with NULL.
bool compile_c_files(Arena *arena, const Program *program, Plan *const plans[SEQ_PLAN_COUNT],
                     const Target *target, Objects *objects, Diagnostics *diagnostics);

// Goes on from `hash` with the text of every C file, and of all that they include.
uint64_t hash_c_files(Arena *arena, const Program *program, const Target *target, uint64_t hash);

// For `seqc check`, which runs no C compiler.
void warn_of_missing_c_files(Arena *arena, const Program *program, const Graph *model,
                             Diagnostics *diagnostics);
