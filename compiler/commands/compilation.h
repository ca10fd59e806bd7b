// The steps that the commands have in common, from a program's file to an output. Each that is false has
// reported why.
#pragma once

#include "codegen/target.h"
#include "commands/command.h"
#include "common/outputs.h"
#include "driver/compile.h"
#include "elaborate/elaborate.h"

#include <stdio.h>

typedef struct {
  Invocation *invocation;
  Arena *arena;
  Diagnostics *diagnostics;
  const char *file;
  Program *program;
  Strings inputs; // the other files that are read, which no output may replace
  Graph *model;
  Plan *plans[SEQ_PLAN_COUNT];
} Compilation;

// {0} is this machine, with all optimisations.
typedef struct {
  Architecture architecture;
  bool has_architecture; // from --target
  const char *cpu;
  SeqPrecision precision;
  bool unoptimised;
  Device device;
} TargetOptions;

bool store_device(const SeqFlag *flag, const char *text, void *field, void *context);
bool make_target(Invocation *invocation, TargetOptions options, Target *target);

// Loads the invocation's file, with each NAME=VALUE of `definitions` in place.
bool open_program(Compilation *c, Invocation *invocation, Strings definitions);
// `purpose` ends the sentence "this file has no `model` to".
bool find_model(Compilation *c, const char *purpose);
// Finds it too.
bool plan_model(Compilation *c, const char *purpose, const Target *target);

// The program's own files, with those in C.
Strings list_sources(const Compilation *c);
// Only text can go to `-`, a device or a pipe.
bool may_write(const Compilation *c, const char *path, SeqFileKind kind, bool is_text);
// Nothing is written if `print` reports an error.
void write_text(const Compilation *c, const char *path, void (*print)(FILE *out, void *context),
                void *context);
