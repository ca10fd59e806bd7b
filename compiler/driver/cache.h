// Where `seqc run` keeps what it has built.
#pragma once

#include "codegen/target.h"
#include "driver/options.h"
#include "elaborate/elaborate.h"

// A path that changes with anything that would change the executable. Its folder exists. NULL after an error.
const char *cached_path(Arena *arena, const Program *program, const Options *options, const Target *target,
                        Diagnostics *diagnostics);
