// LLVM's own `mergefunc` needs all the copies in memory at once, and takes longer than emitting them. Here a
// function is spelt out as words as soon as it is finished, and looked up by them. LLVM makes equal types and
// constants the same object, so their addresses serve as their words.
#include "codegen/twins.h"

typedef struct {
  Arena *arena;
  Map numbers; // of parameters, blocks and instructions, in the order that they are first met
  LIST(uintptr_t) words;
} Spelling;

static void add_word(Spelling *spelling, uintptr_t word) { PUSH(spelling->arena, spelling->words, word); }

// Numbers are odd, which no address is.
static void add_value(Spelling *spelling, LLVMValueRef value) {
  if (LLVMIsConstant(value)) {
    add_word(spelling, (uintptr_t)value);
    return;
  }
  void **number = map_place(spelling->arena, &spelling->numbers, &value, sizeof value);
  if (!*number) *number = NEW(spelling->arena, uintptr_t, (2 * spelling->numbers.count) + 1);
  add_word(spelling, *(uintptr_t *)*number);
}

// What an instruction has besides its type and operands. False for a kind of which that is not known here.
static bool add_details(Spelling *spelling, LLVMValueRef at) {
  if (LLVMCanValueUseFastMathFlags(at)) add_word(spelling, LLVMGetFastMathFlags(at));
  switch (LLVMGetInstructionOpcode(at)) {
  case LLVMAdd:
  case LLVMSub:
  case LLVMMul:
  case LLVMShl: add_word(spelling, (2 * LLVMGetNSW(at)) + LLVMGetNUW(at)); return true;
  case LLVMUDiv:
  case LLVMLShr:
  case LLVMAShr: add_word(spelling, LLVMGetExact(at)); return true;
  case LLVMOr: add_word(spelling, LLVMGetIsDisjoint(at)); return true;
  case LLVMICmp: add_word(spelling, LLVMGetICmpPredicate(at)); return true;
  case LLVMFCmp: add_word(spelling, LLVMGetFCmpPredicate(at)); return true;
  case LLVMLoad:
  case LLVMStore: add_word(spelling, LLVMGetAlignment(at)); return true;
  case LLVMAlloca:
    add_word(spelling, LLVMGetAlignment(at));
    add_word(spelling, (uintptr_t)LLVMGetAllocatedType(at));
    return true;
  case LLVMGetElementPtr:
    add_word(spelling, LLVMGEPGetNoWrapFlags(at));
    add_word(spelling, (uintptr_t)LLVMGetGEPSourceElementType(at));
    return true;
  case LLVMShuffleVector:
    for (unsigned i = 0; i < LLVMGetNumMaskElements(at); i++) add_word(spelling, LLVMGetMaskValue(at, i));
    return true;
  case LLVMInsertValue: add_word(spelling, LLVMGetIndices(at)[0]); return LLVMGetNumIndices(at) == 1;
  case LLVMPHI:
    for (unsigned i = 0; i < LLVMCountIncoming(at); i++)
      add_value(spelling, LLVMBasicBlockAsValue(LLVMGetIncomingBlock(at, i)));
    return true;
  case LLVMRet:
  case LLVMBr:
  case LLVMSwitch:
  case LLVMCall:
  case LLVMSelect:
  case LLVMAnd:
  case LLVMXor:
  case LLVMFNeg:
  case LLVMFAdd:
  case LLVMFSub:
  case LLVMFMul:
  case LLVMFDiv:
  case LLVMFRem:
  case LLVMTrunc:
  case LLVMSExt:
  case LLVMFPToSI:
  case LLVMSIToFP:
  case LLVMFPTrunc:
  case LLVMFPExt:
  case LLVMBitCast:
  case LLVMExtractElement:
  case LLVMInsertElement: return true;
  default: return false;
  }
}

static bool add_instruction(Spelling *spelling, LLVMValueRef at) {
  int operands = LLVMGetNumOperands(at);
  add_word(spelling, ((uintptr_t)operands << 8) | LLVMGetInstructionOpcode(at));
  add_word(spelling, (uintptr_t)LLVMTypeOf(at));
  add_value(spelling, at);
  for (int i = 0; i < operands; i++) add_value(spelling, LLVMGetOperand(at, (unsigned)i));
  return add_details(spelling, at);
}

static bool add_function(Spelling *spelling, LLVMValueRef function) {
  add_word(spelling, (uintptr_t)LLVMGlobalGetValueType(function));
  for (LLVMValueRef at = LLVMGetFirstParam(function); at; at = LLVMGetNextParam(at)) add_value(spelling, at);
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block)) {
    add_value(spelling, LLVMBasicBlockAsValue(block));
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
      if (!add_instruction(spelling, at)) return false;
  }
  return true;
}

LLVMValueRef merge_with_twin(Emitter *e, LLVMValueRef function) {
  Spelling spelling = {.arena = e->scratch};
  if (!add_function(&spelling, function)) return function;
  void **twin = map_place(e->arena, &e->functions, spelling.words.items,
                          (size_t)spelling.words.count * sizeof(uintptr_t));
  if (!*twin) return *twin = function;
  LLVMClearInsertionPosition(e->ir);
  LLVMDeleteFunction(function);
  return *twin;
}
