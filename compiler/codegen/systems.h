// The systems that code is made for, and all that differs between them.
#pragma once

#include "base/diagnostic.h"

typedef enum { ARCH_X86_64, ARCH_AARCH64, ARCH_ARMV7, ARCH_CORTEX_M, ARCH_WASM32, ARCH_COUNT } Architecture;

// The C tools of a system whose C library is at hand.
typedef struct {
  const char *compiler, *flag;
  const char *binutils; // the prefix of GNU's, or NULL if they cannot read its objects
  const char *packages; // Debian's
} Sdk;

typedef struct {
  const char *names[4]; // as --target spells it, the usual way first
  const char *triple;   // LLVM's, with the oldest version of the system that the code runs on
  Architecture architecture;
  bool has_fixed_addresses;
  bool walks_frames;       // its tools follow frame pointers
  bool unwinds_by_tables;  // or they need a table for every function
  bool names_archives_lib; // NAME.lib, not libNAME.a
  // Without one, C is compiled to bitcode against runtime/library/libc.h, and joins the kernels' module.
  Sdk sdk;
  const char *oldest_cpu;  // that it runs on, if that is not the architecture's first
  const char *stack_probe; // what a function calls before it takes more than a page of stack
  const char *assembly;    // goes into every object
} System;

// It ends with one that has no name.
extern const System systems[];

#define HOST_SYSTEM (&systems[0])
#define WASM_SYSTEM (&systems[1])

static inline const char *system_name(const System *system) { return system->names[0]; }
static inline bool has_sdk(const System *system) { return system->sdk.compiler; }

// NULL after an error.
const System *find_system(Arena *arena, const char *name, Diagnostics *diagnostics);
