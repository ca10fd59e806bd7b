// Runs the system's C tools, in a folder that is cleared away afterwards.
#pragma once

#include "codegen/codegen.h"
#include "common/outputs.h"

typedef struct {
  bool started, succeeded;
  const char *output; // standard output and error together, or why it did not start
} ToolRun;

ToolRun run_tool(Arena *arena, Strings command);
// The arguments end with NULL.
void add_words(Arena *arena, Strings *command, ...) __attribute__((sentinel));

// Starts as {.arena = ...}.
typedef struct {
  Arena *arena;
  char *path;
} Scratch;

// Makes a folder whose path starts with `prefix`, and clears away those of builds that were killed. False,
// with errno set, if it cannot. One is open at a time.
bool scratch_open(Scratch *scratch, const char *prefix);
const char *scratch_file(const Scratch *scratch, const char *name);
void scratch_close(const Scratch *scratch);

// False if either is not there.
bool are_one_file(const char *one, const char *other);

// Reports errno, and is false.
bool cannot_write(const char *path, Diagnostics *diagnostics);
// Reports a file of another kind.
bool may_replace(const char *path, SeqFileKind kind, Diagnostics *diagnostics);
// The path, spelt so that no tool takes it for an option.
const char *as_operand(Arena *arena, const char *path);

// The C tools for each system.

// Starts a command with the C compiler. Without an SDK it makes bitcode, against headers in the scratch
// folder.
Strings c_compiler(const Scratch *scratch, const System *system);
// Those headers. False, with errno set, if it cannot.
bool write_c_headers(const Scratch *scratch, const System *system);
// Such as `objcopy`: GNU's, or without an SDK LLVM's. WebAssembly has none.
const char *binary_tool(Arena *arena, const System *system, const char *name);
// Says what to install.
void advise_packages(Diagnostic *error, const System *system);
