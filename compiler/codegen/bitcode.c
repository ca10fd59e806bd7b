#include "codegen/bitcode.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Comdat.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Target.h>
#include <string.h>

// Without a handler, LLVM ends the process at an error. The call that met it fails too.
static void pass_over(LLVMDiagnosticInfoRef diagnostic, void *context) { (void)diagnostic, (void)context; }

static LLVMModuleRef read_module(LLVMContextRef context, Code bitcode) {
  LLVMMemoryBufferRef buffer =
      LLVMCreateMemoryBufferWithMemoryRange(bitcode.bytes, bitcode.length, "", false);
  LLVMModuleRef module = NULL;
  LLVMContextSetDiagnosticHandler(context, pass_over, NULL);
  if (LLVMParseBitcodeInContext2(context, buffer, &module)) module = NULL;
  LLVMContextSetDiagnosticHandler(context, NULL, NULL);
  LLVMDisposeMemoryBuffer(buffer);
  return module;
}

// Functions, and then variables.
static LLVMValueRef next_symbol(LLVMModuleRef module, LLVMValueRef symbol) {
  if (symbol && !LLVMIsAFunction(symbol)) return LLVMGetNextGlobal(symbol);
  LLVMValueRef function = symbol ? LLVMGetNextFunction(symbol) : LLVMGetFirstFunction(module);
  return function ? function : LLVMGetFirstGlobal(module);
}

#define EACH_SYMBOL(symbol, module)                                                                          \
  for (LLVMValueRef symbol = NULL; ((symbol) = next_symbol(module, symbol));)

static const char *name_of(LLVMValueRef symbol) { return LLVMGetValueName2(symbol, &(size_t){0}); }

static bool is_own(LLVMValueRef symbol) {
  return !LLVMIsDeclaration(symbol) && strncmp(name_of(symbol), "llvm.", strlen("llvm.")) != 0;
}

static void make_local(LLVMValueRef symbol) {
  if (LLVMGetLinkage(symbol) != LLVMPrivateLinkage) LLVMSetLinkage(symbol, LLVMInternalLinkage);
  LLVMSetComdat(symbol, NULL);
}

CSymbols list_bitcode_symbols(Arena *arena, Code bitcode) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef module = read_module(context, bitcode);
  CSymbols symbols = {0};
  if (module) EACH_SYMBOL(symbol, module) {
      bool is_function = LLVMIsAFunction(symbol);
      PUSH(arena, symbols,
           (CSymbol){arena_format(arena, "%s", name_of(symbol)), LLVMIsDeclaration(symbol), is_function,
                     !is_function && is_own(symbol) && !LLVMIsGlobalConstant(symbol) &&
                         !LLVMIsThreadLocal(symbol)});
    }
  LLVMContextDispose(context);
  return symbols;
}

Code hide_in_bitcode(Arena *arena, Code bitcode, Strings kept) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef module = read_module(context, bitcode);
  Code hidden = {0};
  if (module) {
    EACH_SYMBOL(symbol, module) {
      bool is_kept = !is_own(symbol);
      EACH(name, kept) is_kept |= !strcmp(name, name_of(symbol));
      if (!is_kept) make_local(symbol);
    }
    LLVMMemoryBufferRef buffer = LLVMWriteBitcodeToMemoryBuffer(module);
    hidden.length = LLVMGetBufferSize(buffer);
    hidden.bytes = arena_copy(arena, LLVMGetBufferStart(buffer), hidden.length);
    LLVMDisposeMemoryBuffer(buffer);
  }
  LLVMContextDispose(context);
  return hidden;
}

void link_bitcode(Backend *backend, Code bitcode) {
  if (backend->failure) return;
  LLVMModuleRef module = read_module(backend->context, bitcode);
  if (module) { // Clang spells these in its own way, at which the linker would warn
    LLVMSetTarget(module, LLVMGetTarget(backend->module));
    LLVMSetModuleDataLayout(module, LLVMGetModuleDataLayout(backend->module));
  }
  if (!module || LLVMLinkModules2(backend->module, module))
    backend->failure = LLVMCreateMessage("cannot link Clang's bitcode");
}

// For Microsoft's linker, Clang makes every string a public name, which objects may share.
void localise_hidden(Backend *backend) {
  if (backend->failure) return;
  EACH_SYMBOL(symbol, backend->module)
  if (is_own(symbol) && (LLVMGetVisibility(symbol) == LLVMHiddenVisibility || LLVMGetComdat(symbol)))
    make_local(symbol);
}

void name_stack_probe(Backend *backend, const char *probe) {
  static const char key[] = "probe-stack";
  LLVMAttributeRef attribute =
      LLVMCreateStringAttribute(backend->context, key, sizeof key - 1, probe, (unsigned)strlen(probe));
  EACH_SYMBOL(symbol, backend->module)
  if (LLVMIsAFunction(symbol) && is_own(symbol))
    LLVMAddAttributeAtIndex(symbol, (LLVMAttributeIndex)LLVMAttributeFunctionIndex, attribute);
}

static LLVMValueRef declare(LLVMModuleRef module, const char *name, LLVMTypeRef type) {
  LLVMValueRef function = LLVMGetNamedFunction(module, name);
  return function ? function : LLVMAddFunction(module, name, type);
}

static void name_call(Backend *backend, LLVMBuilderRef builder, LLVMValueRef call, const char *function) {
  enum { MOST_INLINE_BYTES = 128 };
  LLVMValueRef to = LLVMGetOperand(call, 0), from = LLVMGetOperand(call, 1), bytes = LLVMGetOperand(call, 2);
  bool fills = !strcmp(function, "memset");
  if (strcmp(function, "memmove") != 0 && LLVMIsAConstantInt(bytes) &&
      LLVMConstIntGetZExtValue(bytes) <= MOST_INLINE_BYTES) {
    const char *name = fills ? "llvm.memset.inline" : "llvm.memcpy.inline";
    LLVMTypeRef types[] = {LLVMTypeOf(to), LLVMTypeOf(to), LLVMTypeOf(bytes)};
    LLVMSetOperand(call, (unsigned)LLVMGetNumOperands(call) - 1,
                   LLVMGetIntrinsicDeclaration(backend->module, LLVMLookupIntrinsicID(name, strlen(name)),
                                               types + fills, COUNT_OF(types) - fills));
    return;
  }
  LLVMPositionBuilderBefore(builder, call);
  LLVMTypeRef size = LLVMIntPtrTypeInContext(backend->context, LLVMGetModuleDataLayout(backend->module));
  LLVMValueRef arguments[] = {
      to, fills ? LLVMBuildZExt(builder, from, LLVMInt32TypeInContext(backend->context), "") : from,
      LLVMBuildIntCast2(builder, bytes, size, false, "")};
  LLVMTypeRef type = LLVMFunctionType(
      LLVMTypeOf(to), (LLVMTypeRef[]){LLVMTypeOf(to), LLVMTypeOf(arguments[1]), size}, 3, false);
  LLVMBuildCall2(builder, type, declare(backend->module, function, type), arguments, 3, "");
  LLVMInstructionEraseFromParent(call);
}

void name_memory_calls(Backend *backend) {
  if (backend->failure) return;
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(backend->context);
  static const char *const starts[] = {"llvm.memset.p", "llvm.memcpy.p", "llvm.memmove.p"},
                           *const functions[] = {"memset", "memcpy", "memmove"};
  EACH_SYMBOL(symbol, backend->module)
  for (int i = 0; i < COUNT_OF(starts); i++)
    while (!strncmp(name_of(symbol), starts[i], strlen(starts[i])) && LLVMGetFirstUse(symbol))
      name_call(backend, builder, LLVMGetUser(LLVMGetFirstUse(symbol)), functions[i]);
  LLVMDisposeBuilder(builder);
}
