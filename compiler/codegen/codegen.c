#include "codegen/codegen.h"

#include "codegen/tables.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

// The kernels are already vectorised and tiled, so little is left for LLVM's middle end, and its usual
// pipeline would only take time. Equal kernels merge first, so that each is compiled once.
static const char pipeline[] = "mergefunc,function(sroa,early-cse,instcombine<no-verify-fixpoint>,"
                               "simplifycfg,loop-mssa(loop-rotate,licm),simplifycfg),globaldce";

// With -O0, only what makes compiling quicker.
static const char quick_pipeline[] = "mergefunc,function(sroa),globaldce";

static bool succeeded(LLVMBool failed, char *message, Diagnostics *diagnostics) {
  if (failed) error_at(diagnostics, NOWHERE, "internal error in LLVM: %s", message);
  LLVMDisposeMessage(message);
  return !failed;
}

static LLVMTargetMachineRef open_machine(const Target *target, Diagnostics *diagnostics) {
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  char *triple = LLVMGetDefaultTargetTriple(), *message = NULL;
  LLVMTargetRef kind = NULL;
  LLVMTargetMachineRef machine = NULL;
  LLVMBool failed = LLVMGetTargetFromTriple(triple, &kind, &message);
  if (succeeded(failed, message, diagnostics))
    machine = LLVMCreateTargetMachine(kind, triple, target->cpu, target->features,
                                      target->optimises ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelNone,
                                      LLVMRelocPIC, LLVMCodeModelDefault);
  LLVMDisposeMessage(triple);
  return machine;
}

static void aim_module(LLVMModuleRef module, LLVMTargetMachineRef machine) {
  char *triple = LLVMGetTargetMachineTriple(machine);
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
  LLVMSetTarget(module, triple);
  LLVMSetModuleDataLayout(module, layout);
  LLVMDisposeTargetData(layout);
  LLVMDisposeMessage(triple);
}

static bool run_passes(LLVMModuleRef module, LLVMTargetMachineRef machine, const char *passes,
                       Diagnostics *diagnostics) {
  char *message = NULL;
  LLVMBool broken = LLVMVerifyModule(module, LLVMReturnStatusAction, &message);
  if (!succeeded(broken, message, diagnostics)) return false;
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(module, passes, machine, options);
  LLVMDisposePassBuilderOptions(options);
  if (!error) return true;
  message = LLVMGetErrorMessage(error);
  error_at(diagnostics, NOWHERE, "internal error in LLVM: %s", message);
  LLVMDisposeErrorMessage(message);
  return false;
}

static Code write_code(Arena *arena, LLVMModuleRef module, LLVMTargetMachineRef machine, CodeForm form,
                       Diagnostics *diagnostics) {
  if (form == CODE_LLVM) {
    char *text = LLVMPrintModuleToString(module);
    Code code = {arena_copy(arena, text, strlen(text)), strlen(text)};
    LLVMDisposeMessage(text);
    return code;
  }
  char *message = NULL;
  LLVMMemoryBufferRef buffer = NULL;
  LLVMBool failed = LLVMTargetMachineEmitToMemoryBuffer(
      machine, module, form == CODE_OBJECT ? LLVMObjectFile : LLVMAssemblyFile, &message, &buffer);
  if (!succeeded(failed, message, diagnostics)) return (Code){0};
  Code code = {arena_copy(arena, LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)),
               LLVMGetBufferSize(buffer)};
  LLVMDisposeMemoryBuffer(buffer);
  return code;
}

Code generate_code(Arena *arena, Plan *const plans[SEQ_PLAN_COUNT], const Target *target, CodeForm form,
                   Diagnostics *diagnostics) {
  LLVMTargetMachineRef machine = open_machine(target, diagnostics);
  if (!machine) return (Code){0};
  LLVMContextRef context = LLVMContextCreate();
  Emitter e = {arena,
               target->vectors,
               context,
               LLVMModuleCreateWithNameInContext(plans[0]->graph->signature->name, context),
               LLVMCreateBuilderInContext(context),
               LLVMFloatTypeInContext(context),
               LLVMInt32TypeInContext(context),
               LLVMInt64TypeInContext(context),
               LLVMPointerTypeInContext(context, 0)};
  aim_module(e.module, machine);
  emit_model(&e, plans);
  Code code = run_passes(e.module, machine, target->optimises ? pipeline : quick_pipeline, diagnostics)
                  ? write_code(arena, e.module, machine, form, diagnostics)
                  : (Code){0};
  LLVMDisposeBuilder(e.ir);
  LLVMDisposeModule(e.module);
  LLVMContextDispose(context);
  LLVMDisposeTargetMachine(machine);
  return code;
}
