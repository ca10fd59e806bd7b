// Emits a model as one module, for a processor.
#include "codegen/codegen.h"

#include "codegen/bitcode.h"
#include "codegen/function.h"
#include "codegen/module.h"
#include "codegen/panels.h"
#include "codegen/records.h"
#include "lower/model.h"

#include <llvm-c/BitWriter.h>
#include <string.h>

static int panel_width_for(const Tiling *tiling, Size columns) {
  return panel_width(tiling->details, columns.terms ? 0 : columns.fixed);
}

Tiling tiling_for(const Target *target) {
  // More queries would make deeper products, but compute more of the pairs that lie outside a band.
  enum { HALF_A_FIRST_CACHE = 4096, QUERY_TILE = 32 };
  // Enough for a product outside a stream's loops to hide the loading of its weights, and few enough to leave
  // the cache to those inside. A microcontroller has no memory to spare for them, and no vectors to align.
  enum { STREAM_ROWS = 16 };
  bool is_small = architecture_of(target) == ARCH_CORTEX_M;
  const VectorUnit *unit = target->vectors;
  // Two vectors at a time need twice the registers, which only those with masks have.
  return (Tiling){unit->lanes,
                  unit->cheap_masks ? 2 * unit->lanes : unit->lanes,
                  HALF_A_FIRST_CACHE,
                  panel_width_for,
                  unit,
                  target->precision,
                  target->is_library,
                  .query_tile = QUERY_TILE,
                  .keeps_denormals = architecture_of(target) == ARCH_WASM32,
                  .shared_width = target->dispatches ? LINE_FLOATS : 0,
                  .line_floats = is_small ? HEAD_FLOATS : LINE_FLOATS,
                  .stream_rows = is_small ? 1 : STREAM_ROWS};
}

// NULL if one of them is not sound.
static LLVMValueRef *emit_functions(Emitter *e, Backend *backend, Functions functions) {
  LLVMValueRef *emitted = NEW_ARRAY(e->arena, LLVMValueRef, functions.count);
  EACH(function, functions) {
    if (!accept_function(e, backend, function)) return NULL;
    emitted[function_index] = emit_function(e, function);
  }
  return emitted;
}

static void emit_plans(Emitter *e, Backend *backend, Contents contents) {
  Packs *packs = arena_copy(e->arena, contents.packs, sizeof *packs);
  packs->tiling = tiling_for(e->target);
  LoweredModel *lowered = lower_model(e->arena, contents.plans, packs);
  const LLVMValueRef *kernels = emit_functions(e, backend, lowered->functions);
  if (!kernels) return;
  SeqModel *model = &lowered->model;
  model->cpu = e->target->cpu;
  model->instructions = e->instructions;
  model->scratch_floats = e->workspace_floats;
  Map links = {0};
  for (int kind = 0; kind < SEQ_PLAN_COUNT; kind++)
    for (int op = 0; op < model->plans[kind].op_count; op++)
      link_field(e, &links, (const void *)&model->plans[kind].ops[op].kernel,
                 kernels[lowered->function_of[kind][op]]);
  for (int i = 0; i < model->foreign_count; i++) {
    const SeqForeign *foreign = &model->foreigns[i];
    if (!foreign_learns(foreign)) continue;
    link_field(e, &links, (const void *)&foreign->forward,
               foreign_function(e, foreign_symbol(e->arena, foreign->name, false)));
    link_field(e, &links, (const void *)&foreign->backward,
               foreign_function(e, foreign_symbol(e->arena, foreign->name, true)));
  }
  LLVMValueRef global = emit_model(e, model, &links);
  if (e->target->is_library) LLVMSetVisibility(global, LLVMHiddenVisibility);
}

static void emit_stream(Emitter *e, Backend *backend, Stream *stream) {
  e->workspace_floats = 0;
  Tiling tiling = tiling_for(e->target);
  emit_functions(e, backend, lower_stream(e->arena, stream, &tiling));
  if (e->workspace_floats > stream->scratch_floats) stream->scratch_floats = e->workspace_floats;
}

static Backend emit_module(Arena *arena, Contents contents, const Target *target) {
  Backend backend = backend_open(target);
  const Plan *some = contents.plans ? contents.plans[0] : contents.stream->plan;
  Emitter e = start_module(arena, &backend, some->graph->signature->name, target);
  Targets variants = variants_of(arena, target);
  for (int i = 0; i < variants.count; i++) {
    e.target = &variants.items[i];
    e.unit = e.target->vectors;
    e.instructions = needed_instructions(e.target);
    e.workspace_floats = 0;
    if (target->is_library) e.suffix = arena_format(arena, "_%d", i);
    if (contents.plans) emit_plans(&e, &backend, contents);
    if (contents.stream) emit_stream(&e, &backend, contents.stream);
  }
  finish_module(&e, &backend);
  return backend;
}

Code generate_text(Arena *arena, Contents contents, const Target *target, CodeForm form,
                   Diagnostics *diagnostics) {
  Backend backend = emit_module(arena, contents, target);
  backend_optimise(&backend);
  return module_as_text(arena, &backend, form, diagnostics);
}

static void define_image(Backend *backend, Code bytes) {
  LLVMValueRef data = LLVMConstStringInContext2(backend->context, bytes.bytes, bytes.length, true),
               declared = LLVMGetNamedGlobal(backend->module, "seq_image"),
               image = LLVMAddGlobal(backend->module, LLVMTypeOf(data), "");
  if (declared) {
    LLVMReplaceAllUsesWith(declared, image);
    LLVMDeleteGlobal(declared);
  }
  LLVMSetValueName2(image, "seq_image", strlen("seq_image"));
  LLVMSetInitializer(image, data);
  LLVMSetGlobalConstant(image, true);
  LLVMSetVisibility(image, LLVMHiddenVisibility);
  LLVMSetAlignment(image, LINE_FLOATS * sizeof(float));
}

Code generate_image(Arena *arena, Code bytes, const Target *target, Diagnostics *diagnostics) {
  Backend backend = backend_open(target);
  backend.module = LLVMModuleCreateWithNameInContext("image", backend.context);
  define_image(&backend, bytes);
  backend_accept(&backend);
  backend_write(&backend, LLVMObjectFile);
  return take_output(arena, &backend, diagnostics);
}

Code generate_bitcode(Arena *arena, Contents contents, const Target *target, Diagnostics *diagnostics) {
  Backend backend = emit_module(arena, contents, target);
  backend.output = LLVMWriteBitcodeToMemoryBuffer(backend.module);
  return take_output(arena, &backend, diagnostics);
}

// The image comes last, or LLVM would copy each weight that a kernel reads into its code.
Code merge_bitcode(Arena *arena, Objects parts, Code image, const Target *target, Diagnostics *diagnostics) {
  Backend backend = backend_open(target);
  backend.module = LLVMModuleCreateWithNameInContext("library", backend.context);
  backend_accept(&backend);
  EACH(part, parts) link_bitcode(&backend, part);
  const char *assembly = target->system->assembly;
  if (assembly) LLVMAppendModuleInlineAsm(backend.module, assembly, strlen(assembly));
  if (target->system->stack_probe) name_stack_probe(&backend, target->system->stack_probe);
  localise_hidden(&backend);
  backend_optimise(&backend);
  name_memory_calls(&backend);
  define_image(&backend, image);
  localise_hidden(&backend);
  backend_write(&backend, LLVMObjectFile);
  return take_output(arena, &backend, diagnostics);
}

Contents contents_of_plans(Arena *arena, Plan *const plans[SEQ_PLAN_COUNT], const Target *target) {
  return (Contents){.plans = plans, .packs = pack_plans(arena, plans, tiling_for(target))};
}

bool generate_objects(Arena *arena, Contents contents, const Target *target, Objects *objects,
                      Diagnostics *diagnostics) {
  return compile_module(arena, emit_module(arena, contents, target), target, objects, diagnostics);
}
