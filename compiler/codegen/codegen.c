// Emits a model as one module, for a processor.
#include "codegen/codegen.h"

#include "codegen/function.h"
#include "codegen/module.h"
#include "codegen/panels.h"
#include "codegen/records.h"
#include "lower/model.h"

static int panel_width_for(const Tiling *tiling, Size columns) {
  return panel_width(tiling->details, columns.terms ? 0 : columns.fixed);
}

Tiling tiling_for(const Target *target) {
  // More queries would make deeper products, but compute more of the pairs that lie outside a band.
  enum { HALF_A_FIRST_CACHE = 4096, QUERY_TILE = 32 };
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
                  .keeps_denormals = target->architecture == ARCH_WASM32};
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
  LoweredModel *lowered = lower_model(e->arena, contents.plans, contents.packs);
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
  emit_functions(e, backend, lower_stream(e->arena, stream));
  stream->scratch_floats = e->workspace_floats;
}

static Backend emit_module(Arena *arena, Contents contents, const Target *target) {
  Backend backend = backend_open(target);
  const Plan *some = contents.plans ? contents.plans[0] : contents.stream->plan;
  Emitter e = start_module(arena, &backend, some->graph->signature->name, target);
  if (contents.plans) emit_plans(&e, &backend, contents);
  if (contents.stream) emit_stream(&e, &backend, contents.stream);
  finish_module(&e, &backend);
  return backend;
}

Code generate_text(Arena *arena, Contents contents, const Target *target, CodeForm form,
                   Diagnostics *diagnostics) {
  Backend backend = emit_module(arena, contents, target);
  backend_optimise(&backend);
  return module_as_text(arena, &backend, form, diagnostics);
}

Code generate_image(Arena *arena, Code bytes, const Target *target, Diagnostics *diagnostics) {
  Backend backend = backend_open(target);
  backend.module = LLVMModuleCreateWithNameInContext("image", backend.context);
  LLVMValueRef data = LLVMConstStringInContext2(backend.context, bytes.bytes, bytes.length, true);
  LLVMValueRef image = LLVMAddGlobal(backend.module, LLVMTypeOf(data), "seq_image");
  LLVMSetInitializer(image, data);
  LLVMSetGlobalConstant(image, true);
  LLVMSetVisibility(image, LLVMHiddenVisibility);
  LLVMSetAlignment(image, LINE_FLOATS * sizeof(float));
  backend_accept(&backend);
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
