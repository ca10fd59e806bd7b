#include "gpu/module.h"

#include "codegen/records.h"
#include "gpu/generate.h"
#include "gpu/kernel.h"
#include "lower/model.h"
#include "lower/move.h"
#include "lower/optimizer.h"

#include <string.h>

Tiling gpu_tiling(const Target *target) {
  enum { QUERY_TILE = 64 }; // a region's products take 64 by 64
  return (Tiling){
      .width = SEQ_WARP, .costly_width = SEQ_WARP, .precision = target->precision, .query_tile = QUERY_TILE};
}

// Emitting

GpuModule *open_gpu_module(Arena *arena, const char *name, const Target *target) {
  GpuModule *module = NEW(
      arena, GpuModule, .backend = target->device == DEVICE_CUDA ? backend_open_ptx() : backend_open(target));
  module->e = start_module(arena, &module->backend, name, target);
  return module;
}

// Only a persistent kernel has another to fall back on.
static const char *find_excess(Arena *arena, const SeqGpuKernel *kernel) {
  if (kernel->word_count > SEQ_MOST_WORDS)
    return arena_format(arena, "%s has more operands than a GPU takes", kernel->name);
  if (kernel->shared_bytes > SEQ_LEAST_SHARED_BYTES && kernel->grouping != SEQ_GROUP_CHOSEN)
    return arena_format(arena, "%s needs more shared memory than some GPUs have", kernel->name);
  return NULL;
}

// Returns its place.
static int add_kernel(GpuModule *module, const Function *function) {
  Emitter *e = &module->e;
  if (!accept_function(e, &module->backend, function)) return -1;
  SeqGpuKernel kernel = emit_kernel(e, function);
  const char *excess = find_excess(e->arena, &kernel);
  if (excess && !module->backend.failure) module->backend.failure = LLVMCreateMessage(excess);
  PUSH(e->arena, module->kernels, kernel);
  return module->kernels.count - 1;
}

GpuModule *emit_gpu_model(Arena *arena, Plan *const plans[SEQ_PLAN_COUNT], const Target *target) {
  GpuModule *module = open_gpu_module(arena, plans[0]->graph->signature->name, target);
  LoweredModel *lowered = lower_model(arena, plans, pack_plans(arena, plans, gpu_tiling(target)));
  EACH(function, lowered->functions) add_kernel(module, function);
  if (lowered->model.layer) {
    module->code.move_kernel = add_kernel(module, lower_move(arena));
  } else {
    module->code.step_kernel = add_kernel(module, lower_step(arena));
    module->code.squares_kernel = add_kernel(module, lower_squares(arena));
  }
  module->model = &lowered->model;
  return module;
}

// For a real GPU

static void annotate(Emitter *e, LLVMValueRef function, const char *key, int value) {
  LLVMMetadataRef parts[] = {LLVMValueAsMetadata(function),
                             LLVMMDStringInContext2(e->context, key, strlen(key)),
                             LLVMValueAsMetadata(as_i32(e, index_of(e, value)))};
  LLVMAddNamedMetadataOperand(
      e->module, "nvvm.annotations",
      LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, parts, COUNT_OF(parts))));
}

// Told that one block a multiprocessor will do, the assembler takes more registers sooner than spill.
static void mark_kernel(Emitter *e, const SeqGpuKernel *kernel) {
  LLVMValueRef function = LLVMGetNamedFunction(e->module, kernel->name);
  LLVMSetLinkage(function, LLVMExternalLinkage);
  LLVMSetFunctionCallConv(function, LLVMPTXKernelCallConv);
  annotate(e, function, "kernel", 1);
  annotate(e, function, "maxntidx", kernel->warps * SEQ_WARP);
  annotate(e, function, "minctasm", 1);
  LLVMTypeRef launch =
      LLVMArrayType2(e->i64, (sizeof(SeqLaunch) / sizeof(uint64_t)) + (size_t)kernel->word_count);
  LLVMAddAttributeAtIndex(
      function, 1,
      LLVMCreateTypeAttribute(e->context, LLVMGetEnumAttributeKindForName("byval", strlen("byval")), launch));
}

// Subnormal numbers are flushed, as they are on a processor.
static void mark_function(Emitter *e, LLVMValueRef function) {
  const char key[] = "denormal-fp-math-f32", mode[] = "preserve-sign,preserve-sign";
  add_attribute(e, function, "convergent");
  LLVMAddAttributeAtIndex(function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                          LLVMCreateStringAttribute(e->context, key, sizeof key - 1, mode, sizeof mode - 1));
}

static Code module_for_gpu(GpuModule *module, CodeForm form, Diagnostics *diagnostics) {
  Emitter *e = &module->e;
  define_primitives(e);
  EACH(kernel, module->kernels) mark_kernel(e, &kernel);
  for (LLVMValueRef function = LLVMGetFirstFunction(e->module); function;
       function = LLVMGetNextFunction(function))
    if (!LLVMIsDeclaration(function)) mark_function(e, function);
  finish_module(e, &module->backend);
  // Nothing is hoisted from loops. The assembler does that, and knows how many registers it can spare.
  backend_run(&module->backend, "always-inline,globaldce,function(sroa,scalarizer,early-cse,"
                                "instcombine<no-verify-fixpoint>,simplifycfg)");
  return module_as_text(e->arena, &module->backend, form, diagnostics);
}

Code generate_gpu_text(Arena *arena, Plan *const plans[SEQ_PLAN_COUNT], const Target *target, CodeForm form,
                       Diagnostics *diagnostics) {
  Target real = *target;
  real.device = DEVICE_CUDA;
  return module_for_gpu(emit_gpu_model(arena, plans, &real), form, diagnostics);
}

// Object code

static void link_emulator(GpuModule *module, Map *links) {
  Emitter *e = &module->e;
  instrument_module(e);
  EACH(kernel, module->kernels)
    link_field(e, links, (const void *)&module->kernels.items[kernel_index].emulated,
               LLVMGetNamedFunction(e->module, kernel.name));
  link_field(e, links, (const void *)&module->code.emulator,
             LLVMAddFunction(e->module, "seq_gpu_emulator", LLVMFunctionType(e->ptr, &e->ptr, 1, false)));
}

bool compile_gpu_module(GpuModule *module, Objects *objects, Diagnostics *diagnostics) {
  Arena *arena = module->e.arena;
  const Target *target = module->e.target;
  Map links = {0};
  if (target->device == DEVICE_CUDA_EMULATED) {
    link_emulator(module, &links);
  } else {
    Code ptx = module_for_gpu(module, CODE_ASSEMBLY, diagnostics);
    if (!ptx.bytes) return false;
    module->code.ptx = arena_format(arena, "%.*s", (int)ptx.length, ptx.bytes);
    module->backend = backend_open(target);
    module->e = start_module(arena, &module->backend, module->model->name, target);
  }
  module->code.kernels = module->kernels.items;
  module->code.kernel_count = module->kernels.count;
  module->model->gpu = &module->code;
  module->model->cpu = target->cpu;
  module->model->instructions = module->e.instructions;
  emit_model(&module->e, module->model, &links);
  finish_module(&module->e, &module->backend);
  return compile_module(arena, module->backend, target, objects, diagnostics);
}

bool generate_gpu_objects(Arena *arena, Plan *const plans[SEQ_PLAN_COUNT], const Target *target,
                          Objects *objects, Diagnostics *diagnostics) {
  return compile_gpu_module(emit_gpu_model(arena, plans, target), objects, diagnostics);
}
