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
  const System *system;
  const char *cpu;
  SeqPrecision precision;
  bool unoptimised;
  Device device;
} TargetOptions;

SeqFlagStore store_device, store_precision;

// For a command whose options have these as `target`.
#define TARGET_OPTIONS(Options)                                                                              \
  OPTION("cpu", "NAME", store_text, Options, target.cpu,                                                     \
         "such as x86-64-v3 (default: this machine's, `native`; a library runs on any)"),                    \
      OPTION("device", "KIND", store_device, Options, target.device,                                         \
             "cpu (default), cuda for an NVIDIA GPU (so far run only in emulation), or cuda-emulated"),      \
      OPTION("precision", "TYPE", store_precision, Options, target.precision,                                \
             "of products' operands: f32 (default), bf16, bf16-emulated, tf32 (GPU) or int8 (inference)"),   \
      OPTION("-O0", NULL, store_true, Options, target.unoptimised,                                           \
             "do not optimise: each operation is a kernel of its own")

bool make_target(Invocation *invocation, TargetOptions options, Target *target);

// Loads the invocation's file, with each NAME=VALUE of `definitions` in place.
bool open_program(Compilation *c, Invocation *invocation, Strings definitions);
// `purpose` ends the sentence "this file has no `model` to".
bool find_model(Compilation *c, const char *purpose);
// Of `model`, which may be a layer's.
bool plan_graph(Compilation *c, PlanKinds kinds, const Target *target);
// Finds it too.
bool plan_model(Compilation *c, const char *purpose, const Target *target);

// The program's own files, with those in C.
Strings list_sources(const Compilation *c);
// No output replaces an input or a folder, and only text can go to `-`, a device or a pipe.
bool check_no_obstacle(const Compilation *c, const char *path, bool is_text);
// The same, and it must hold no file of another kind.
bool may_write(const Compilation *c, const char *path, SeqFileKind kind, bool is_text);
// Nothing is written if `print` reports an error.
void write_text(const Compilation *c, const char *path, void (*print)(FILE *out, void *context),
                void *context);
