// seqc's command line.
#pragma once

#include "base/diagnostic.h"
#include "seq/model.h"

typedef enum { COMMAND_BUILD, COMMAND_RUN, COMMAND_CHECK, COMMAND_EXPLAIN, COMMAND_EXTERN } Command;
typedef enum { EMIT_EXECUTABLE, EMIT_AST, EMIT_IR, EMIT_LLVM, EMIT_ASM } Emit;

typedef struct {
  Command command;
  const char *file, *output, *cpu;
  Strings definitions;
  Emit emit;
  SeqPrecision precision;
  bool json, unoptimised, mpi;
  char **model_arguments; // for `run`: what follows seqc's own, ending in NULL
} Options;

typedef enum { OPTIONS_READ, OPTIONS_ANSWERED, OPTIONS_WRONG } OptionsOutcome;

// Answers --help and --version itself.
OptionsOutcome read_options(Arena *arena, char **argv, Options *options, Diagnostics *diagnostics);
// As --precision spells it.
const char *precision_name(SeqPrecision precision);
