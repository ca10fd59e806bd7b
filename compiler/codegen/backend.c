#include "codegen/backend.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>

// The kernels are already vectorised and tiled, so little is left for LLVM's middle end, and its usual
// pipeline would only take time.
static const char pipeline[] =
    "elim-avail-extern,globaldce,function(sroa,early-cse,instcombine<no-verify-fixpoint>,"
    "simplifycfg,loop-mssa(licm),simplifycfg)";

// With -O0, only what makes compiling quicker.
static const char quick_pipeline[] = "elim-avail-extern,globaldce,function(sroa)";

#define INITIALISE(name)                                                                                     \
  (LLVMInitialize##name##TargetInfo(), LLVMInitialize##name##Target(), LLVMInitialize##name##TargetMC(),     \
   LLVMInitialize##name##AsmPrinter())

// The kernels' addresses are already a base and one index, as the processor wants them. Strength reduction
// would trade a tile's row pointers for additions in its innermost loop, and is slow besides.
static void set_up_llvm(void) {
  INITIALISE(X86);
  INITIALISE(AArch64);
  INITIALISE(ARM);
  INITIALISE(WebAssembly);
  INITIALISE(NVPTX);
  // For the assembly in a library's C.
  LLVMInitializeX86AsmParser();
  LLVMInitializeAArch64AsmParser();
  LLVMInitializeARMAsmParser();
  LLVMParseCommandLineOptions(2, (const char *[]){"seqc", "-disable-lsr"}, NULL);
}

static void note(Backend *backend, LLVMBool failed, char *message) {
  if (failed)
    backend->failure = message;
  else
    LLVMDisposeMessage(message);
}

static Backend open_for(const char *name, const char *cpu, const char *features, LLVMRelocMode relocation,
                        bool optimises) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, set_up_llvm);
  Backend backend = {LLVMContextCreate(), .optimises = optimises};
  char *triple = LLVMNormalizeTargetTriple(name), *message = NULL;
  LLVMTargetRef kind = NULL;
  LLVMBool failed = LLVMGetTargetFromTriple(triple, &kind, &message);
  note(&backend, failed, message);
  if (!failed)
    backend.machine = LLVMCreateTargetMachine(kind, triple, cpu, features,
                                              optimises ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelNone,
                                              relocation, LLVMCodeModelDefault);
  LLVMDisposeMessage(triple);
  return backend;
}

// An emulated kernel spends its time in the emulator, so it is not worth LLVM's.
Backend backend_open(const Target *target) {
  return open_for(target->system->triple, target->cpu, target->features,
                  target->system->has_fixed_addresses ? LLVMRelocStatic : LLVMRelocPIC,
                  target->optimises && !target->device);
}

// The driver compiles this for any later GPU too. PTX 8.1 is the first to allow more than 4 KB of parameters.
Backend backend_open_ptx(void) {
  return open_for("nvptx64-nvidia-cuda", "sm_80", "+ptx81", LLVMRelocDefault, true);
}

void backend_close(Backend *backend) {
  if (backend->output) LLVMDisposeMemoryBuffer(backend->output);
  if (backend->module) LLVMDisposeModule(backend->module);
  if (backend->machine) LLVMDisposeTargetMachine(backend->machine);
  LLVMDisposeMessage(backend->failure);
  LLVMContextDispose(backend->context);
}

void backend_run(Backend *backend, const char *passes) {
  if (backend->failure) return;
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(backend->module, passes, backend->machine, options);
  LLVMDisposePassBuilderOptions(options);
  if (!error) return;
  char *message = LLVMGetErrorMessage(error);
  backend->failure = LLVMCreateMessage(message);
  LLVMDisposeErrorMessage(message);
}

void backend_accept(Backend *backend) {
  if (backend->failure) return;
  char *triple = LLVMGetTargetMachineTriple(backend->machine), *message = NULL;
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(backend->machine);
  LLVMSetTarget(backend->module, triple);
  LLVMSetModuleDataLayout(backend->module, layout);
  LLVMDisposeTargetData(layout);
  LLVMDisposeMessage(triple);
  LLVMBool broken = LLVMVerifyModule(backend->module, LLVMReturnStatusAction, &message);
  note(backend, broken, message);
}

void backend_optimise(Backend *backend) {
  backend_run(backend, backend->optimises ? pipeline : quick_pipeline);
}

void backend_write(Backend *backend, LLVMCodeGenFileType type) {
  if (backend->failure) return;
  char *message = NULL;
  LLVMBool failed = LLVMTargetMachineEmitToMemoryBuffer(backend->machine, backend->module, type, &message,
                                                        &backend->output);
  note(backend, failed, message);
}
