// Where seqc keeps what it can make again, above all what `seqc run` has built.
#pragma once

#include "codegen/target.h"
#include "elaborate/elaborate.h"

// Its folder exists. NULL after an error.
const char *path_in_cache(Arena *arena, const char *folder, const char *name, Diagnostics *diagnostics);
// Such a path, which changes with anything that would change the executable or the module. `kind` spells all
// that the other arguments do not.
const char *cached_path(Arena *arena, const Program *program, Strings definitions, const Target *target,
                        const char *kind, Diagnostics *diagnostics);

// Whether the executable is there. If so, it counts as just used.
bool use_cached(const char *path);
// Removes the other executables that have long been unused, and then the least recently used of the rest
// until they fit.
void trim_cache(Arena *arena, const char *path);
