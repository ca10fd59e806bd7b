// `seqc build --emit static|shared|wasm`.
#pragma once

#include "codegen/target.h"
#include "elaborate/elaborate.h"

typedef enum { NO_LIBRARY, LIBRARY_STATIC, LIBRARY_SHARED, LIBRARY_WASM } LibraryKind;
typedef enum { CALLS_BY_MODEL, CALLS_STREAM, CALLS_WHOLE, CALLS_BOTH } Calls;

typedef struct {
  LibraryKind kind;
  const char *weights; // NULL for a model that needs none
  const char *name;    // the prefix of its names, or NULL for the model's
  Calls calls;
  bool is_loadable; // its weights are given at run time
} LibraryOptions;

// The library's path, and then those of the files that go beside it.
Strings library_paths(Arena *arena, const char *path, LibraryKind kind);

// No file is replaced until all are whole.
void build_library(Arena *arena, const Program *program, const Graph *model, const LibraryOptions *options,
                   const Target *target, Strings paths, Diagnostics *diagnostics);

// The notices that would go beside the library. They need no weights.
void print_library_licences(FILE *out, Arena *arena, const Graph *model, const LibraryOptions *options,
                            const Target *target, Diagnostics *diagnostics);
