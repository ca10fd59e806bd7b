#include "gpu/module.h"

#include <string.h>

// The rest are variables, and the parameters of a kernel.
static bool reaches_device(LLVMValueRef address) {
  LLVMValueRef base = LLVMIsAGetElementPtrInst(address) ? LLVMGetOperand(address, 0) : address;
  return !LLVMIsAAllocaInst(base) && !LLVMIsAArgument(base);
}

static LLVMValueRef checker(Emitter *e, const char *name) {
  LLVMValueRef function = LLVMGetNamedFunction(e->module, name);
  if (function) return function;
  return LLVMAddFunction(e->module, name,
                         LLVMFunctionType(e->ptr, (LLVMTypeRef[]){e->ptr, e->i32}, 2, false));
}

static void instrument(Emitter *e, LLVMValueRef access) {
  bool writes = LLVMIsAStoreInst(access);
  LLVMValueRef address = LLVMGetOperand(access, writes);
  if (!reaches_device(address)) return;
  unsigned invariant = LLVMGetMDKindIDInContext(e->context, "invariant.load", strlen("invariant.load"));
  LLVMValueRef function = checker(e, writes                               ? "seq_gpu_write"
                                     : LLVMGetMetadata(access, invariant) ? "seq_gpu_read_constant"
                                                                          : "seq_gpu_read");
  LLVMTypeRef type = LLVMTypeOf(writes ? LLVMGetOperand(access, 0) : access);
  unsigned words = LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetVectorSize(type) : 1;
  LLVMPositionBuilderBefore(e->ir, access);
  LLVMValueRef arguments[] = {address, LLVMConstInt(e->i32, words, false)};
  LLVMSetOperand(access, writes,
                 LLVMBuildCall2(e->ir, LLVMGlobalGetValueType(function), function, arguments, 2, ""));
  LLVMSetMetadata(access, invariant, NULL);
}

void instrument_module(Emitter *e) {
  for (LLVMValueRef function = LLVMGetFirstFunction(e->module); function;
       function = LLVMGetNextFunction(function))
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
      for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
        if (LLVMIsALoadInst(at) || LLVMIsAStoreInst(at)) instrument(e, at);
}
