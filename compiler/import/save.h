// Writes the weights of an import.
#pragma once

#include "driver/stored.h"

// The key of the metadata that holds a capture's program.
#define IMPORTED_EQUATIONS "equations"

// `metadata` takes the place of the model's own, unless it is NULL. An earlier file that may be the only copy
// is kept.
bool save_imported(Arena *arena, const char *path, const Stored *stored, json_t *metadata,
                   Diagnostics *diagnostics);
