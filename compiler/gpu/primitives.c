#include "gpu/primitives.h"

#include <string.h>

#define AS_SIGNATURE(id, name, result, parameters) {"seq_gpu_" #name, result, parameters},
static const struct {
  const char *name;
  char result;
  const char *parameters;
} signatures[PRIMITIVE_COUNT] = {PRIMITIVES(AS_SIGNATURE)};

enum { MOST_ARGUMENTS = 10, QUAD = 4 };

static LLVMTypeRef type_for(Emitter *e, char letter) {
  switch (letter) {
  case 'i': return e->i32;
  case 'f': return e->f32;
  case 'q': return LLVMVectorType(e->f32, QUAD);
  case 'g': return LLVMPointerTypeInContext(e->context, GLOBAL_SPACE);
  case 's': return LLVMPointerTypeInContext(e->context, SHARED_SPACE);
  default: return LLVMVoidTypeInContext(e->context);
  }
}

LLVMValueRef find_primitive(Emitter *e, Primitive primitive) {
  return LLVMGetNamedFunction(e->module, signatures[primitive].name);
}

static LLVMValueRef declare(Emitter *e, Primitive primitive) {
  LLVMTypeRef types[MOST_ARGUMENTS];
  unsigned count = 0;
  for (const char *letter = signatures[primitive].parameters; *letter; letter++)
    types[count++] = type_for(e, *letter);
  LLVMValueRef function =
      LLVMAddFunction(e->module, signatures[primitive].name,
                      LLVMFunctionType(type_for(e, signatures[primitive].result), types, count, false));
  add_attribute(e, function, "convergent");
  add_attribute(e, function, "nounwind");
  return function;
}

LLVMValueRef call_primitive(Emitter *e, Primitive primitive, const LLVMValueRef *arguments) {
  LLVMValueRef function = find_primitive(e, primitive), cast[MOST_ARGUMENTS];
  if (!function) function = declare(e, primitive);
  unsigned count = 0;
  for (const char *letter = signatures[primitive].parameters; *letter; letter++, count++)
    cast[count] = strchr("gs", *letter)
                      ? LLVMBuildAddrSpaceCast(e->ir, arguments[count], type_for(e, *letter), "")
                      : arguments[count];
  LLVMValueRef result = LLVMBuildCall2(e->ir, LLVMGlobalGetValueType(function), function, cast, count, "");
  return signatures[primitive].result == 's' ? LLVMBuildAddrSpaceCast(e->ir, result, e->ptr, "") : result;
}

// PTX

// Most are inline assembly. LLVM 19 aborts on an acquiring load, drops the order of a releasing addition, and
// does not know that all of a warp must reach an `mma` together.
static const struct {
  const char *intrinsic;
  const char *text, *constraints;
} definitions[PRIMITIVE_COUNT] = {
    [GPU_THREAD] = {.intrinsic = "llvm.nvvm.read.ptx.sreg.tid.x"},
    [GPU_BLOCK] = {.intrinsic = "llvm.nvvm.read.ptx.sreg.ctaid.x"},
    [GPU_BLOCKS] = {.intrinsic = "llvm.nvvm.read.ptx.sreg.nctaid.x"},
    [GPU_SYNC_WARP] = {NULL, "bar.warp.sync -1;", "~{memory}"},
    [GPU_SYNC_BLOCK] = {NULL, "bar.sync 0;", "~{memory}"},
    // One thread stands for the block. Its release takes in what the others wrote before the first barrier.
    [GPU_SYNC_GROUP] = {NULL,
                        "{\n\t.reg .pred p;\n\t.reg .b32 n;\n\t"
                        "bar.sync 0;\n\t"
                        "mov.u32 n, %tid.x;\n\t"
                        "setp.ne.u32 p, n, 0;\n\t"
                        "@p bra arrived;\n\t"
                        "red.release.gpu.global.add.u32 [$0], 1;\n"
                        "waiting:\n\t"
                        "ld.acquire.gpu.global.u32 n, [$0];\n\t"
                        "sub.s32 n, n, $1;\n\t"
                        "setp.lt.s32 p, n, 0;\n\t"
                        "@p bra waiting;\n"
                        "arrived:\n\t"
                        "bar.sync 0;\n\t}",
                        "l,r,~{memory}"},
    [GPU_SHUFFLE] = {NULL, "shfl.sync.bfly.b32 $0, $1, $2, 31, -1;", "=f,f,r"},
    [GPU_TO_TF32] = {NULL, "cvt.rna.tf32.f32 $0, $1;", "=r,f"},
    [GPU_TO_BF16] = {NULL, "cvt.rn.bf16x2.f32 $0, $2, $1;", "=r,f,f"},
#define MMA(form)                                                                                            \
  {NULL, "mma.sync.aligned." form " {$0, $1, $2, $3}, {$4, $5, $6, $7}, {$8, $9}, {$10, $11, $12, $13};",    \
   "=f,=f,=f,=f,r,r,r,r,r,r,f,f,f,f"}
    [GPU_MMA_TF32] = MMA("m16n8k8.row.col.f32.tf32.tf32.f32"),
    [GPU_MMA_BF16] = MMA("m16n8k16.row.col.f32.bf16.bf16.f32"),
    [GPU_COPY_WORD] = {NULL, "cp.async.ca.shared.global [$0], [$1], 4, $2;", "l,l,r,~{memory}"},
    [GPU_COPY_QUAD] = {NULL, "cp.async.cg.shared.global [$0], [$1], 16, $2;", "l,l,r,~{memory}"},
    [GPU_WAIT_COPIES] = {NULL, "cp.async.wait_all;", "~{memory}"},
};

// A quad goes in and comes out as four registers.
static LLVMValueRef call_assembly(Emitter *e, Primitive primitive, LLVMValueRef function) {
  LLVMValueRef arguments[MOST_ARGUMENTS];
  LLVMTypeRef types[MOST_ARGUMENTS], four[QUAD] = {e->f32, e->f32, e->f32, e->f32};
  unsigned count = 0;
  for (unsigned i = 0; signatures[primitive].parameters[i]; i++) {
    LLVMValueRef given = LLVMGetParam(function, i);
    bool is_quad = signatures[primitive].parameters[i] == 'q';
    for (int k = 0; k < (is_quad ? QUAD : 1); k++, count++) {
      arguments[count] = is_quad ? lane_of(e, given, k) : given;
      types[count] = LLVMTypeOf(arguments[count]);
    }
  }
  char result = signatures[primitive].result;
  LLVMTypeRef type = LLVMFunctionType(result == 'q' ? LLVMStructTypeInContext(e->context, four, QUAD, false)
                                                    : type_for(e, result),
                                      types, count, false);
  const char *text = definitions[primitive].text, *constraints = definitions[primitive].constraints;
  LLVMValueRef assembly = LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints), true,
                                           false, LLVMInlineAsmDialectATT, false);
  LLVMValueRef call = LLVMBuildCall2(e->ir, type, assembly, arguments, count, "");
  add_attribute(e, call, "convergent");
  if (result != 'q') return call;
  LLVMValueRef quad = LLVMGetPoison(type_for(e, 'q'));
  for (unsigned k = 0; k < QUAD; k++)
    quad = LLVMBuildInsertElement(e->ir, quad, LLVMBuildExtractValue(e->ir, call, k, ""), index_of(e, k).ref,
                                  "");
  return quad;
}

// Its size is given at the launch.
static LLVMValueRef shared_memory(Emitter *e) {
  LLVMValueRef memory =
      LLVMAddGlobalInAddressSpace(e->module, LLVMArrayType2(e->f32, 0), "shared_memory", SHARED_SPACE);
  LLVMSetAlignment(memory, QUAD * sizeof(float));
  return memory;
}

void define_primitives(Emitter *e) {
  for (Primitive primitive = 0; primitive < PRIMITIVE_COUNT; primitive++) {
    LLVMValueRef function = find_primitive(e, primitive);
    if (!function) continue;
    LLVMSetLinkage(function, LLVMInternalLinkage);
    add_attribute(e, function, "alwaysinline");
    LLVMPositionBuilderAtEnd(e->ir, LLVMAppendBasicBlockInContext(e->context, function, ""));
    const char *intrinsic = definitions[primitive].intrinsic;
    LLVMValueRef result = primitive == GPU_SHARED ? shared_memory(e)
                          : intrinsic             ? call_intrinsic(e, intrinsic, NULL, 0, NULL)
                                                  : call_assembly(e, primitive, function);
    if (signatures[primitive].result == '-')
      LLVMBuildRetVoid(e->ir);
    else
      LLVMBuildRet(e->ir, result);
  }
}
