// LLVM's own work on a module. Any thread may use a backend that it has opened.
#pragma once

#include "codegen/target.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

// Once something has failed, all further calls do nothing.
typedef struct {
  LLVMContextRef context;
  LLVMModuleRef module; // the caller's to make, in that context
  LLVMTargetMachineRef machine;
  bool optimises;
  LLVMMemoryBufferRef output;
  char *failure;
} Backend;

Backend backend_open(const Target *target);
Backend backend_open_ptx(void);
void backend_close(Backend *backend);

// Verifies a new module, and merges its equal functions so that each is compiled once.
void backend_accept(Backend *backend);
// `passes` are as `opt` takes them.
void backend_run(Backend *backend, const char *passes);
void backend_optimise(Backend *backend);
void backend_write(Backend *backend, LLVMCodeGenFileType type);
