// From source files to one checked graph.
#pragma once

#include "ir/graph.h"
#include "syntax/ast.h"

// A file and what its top level names.
typedef struct Module {
  const File *file;
  LIST(struct Module *) imports;
  Map names;
  Map imported; // for each name that has been looked up, the Slots that the imports have for it
  LIST(const Expr *) replaced; // the values of constants that -D has overridden
} Module;

typedef struct Watch Watch;

typedef struct {
  Module *prelude, *main;
  LIST(Module *) modules; // the two above, and all that is imported
  Watch *watch;           // while `examine` runs
} Program;

// The definitions of all the prelude's files, as if of one. Each span still lies in its own file's source.
const File *parse_prelude(Arena *arena, Diagnostics *diagnostics);
// Just the text of one file. NULL after an error.
const Source *load_source(Arena *arena, const char *path, Diagnostics *diagnostics);
// Reads and parses a file, what it imports, and the prelude. NULL after an error.
Program *load_program(Arena *arena, const char *path, Diagnostics *diagnostics);
// The same, but with the main file's text from standard input. It need not exist.
Program *load_piped(Arena *arena, const char *path, Diagnostics *diagnostics);
// The same for files in memory, of which the first is the main one. No other can be imported.
typedef LIST(const Source *) Sources;
Program *load_sources(Arena *arena, Sources sources, Diagnostics *diagnostics);
// The same for an editor, whose sources are named by their real paths and stand in for only those files. What
// has a syntax error or cannot be read is left out, so the result is NULL only past a limit.
Program *load_edited(Arena *arena, Sources sources, Diagnostics *diagnostics);
// Where `path` leads, if it is written in `file`.
const char *path_beside(Arena *arena, const char *file, const char *path);
// Carries out `-D NAME=VALUE`. The value then lies in a source of this name.
#define OVERRIDE_SOURCE "<-D>"
bool override_constant(Arena *arena, Program *program, const char *assignment, Diagnostics *diagnostics);

// The main file's model, with all four results. NULL after an error, and also, with none reported, if the
// file has no model.
Graph *elaborate(Arena *arena, Program *program, Diagnostics *diagnostics);

typedef struct {
  const char *definition; // with its settings, as in `LSTM[64]`
  Strings inputs;         // each NAME=WIDTH, or NAME=TYPE with the type of a port
} LayerRequest;

// One call of a definition, on ports, as a graph of one result. Each DELAY has its state's path. NULL after
// an error.
Graph *elaborate_layer(Arena *arena, Program *program, LayerRequest request, Diagnostics *diagnostics);
