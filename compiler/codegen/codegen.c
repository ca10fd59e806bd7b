// Emits a model as one module. LLVM takes most of a build's time, so to make object code, threads each take a
// copy of the module and compile a partition of its functions.
#include "codegen/codegen.h"

#include "base/map.h"
#include "base/object_cache.h"
#include "base/stack.h"
#include "codegen/backend.h"
#include "codegen/function.h"
#include "codegen/panels.h"
#include "codegen/records.h"
#include "lower/model.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <string.h>

enum {
  MOST_PARTITIONS = 4,
  LEAST_PARTITION_INSTRUCTIONS = 4000, // fewer take no longer than to make the copy
};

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
    const char *flaw = function_verify(e->arena, function);
    if (flaw && !backend->failure) backend->failure = LLVMCreateMessage(flaw);
    if (flaw) return NULL;
    emitted[function_index] = emit_function(e, function);
  }
  return emitted;
}

static void link_field(Emitter *e, Map *links, const void *field, LLVMValueRef function) {
  *map_place(e->arena, links, (const void *)&field, sizeof field) = function;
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
  LLVMContextRef context = backend.context;
  const Plan *some = contents.plans ? contents.plans[0] : contents.stream->plan;
  backend.module = LLVMModuleCreateWithNameInContext(some->graph->signature->name, context);
  Emitter e = {arena,
               target->vectors,
               context,
               backend.module,
               LLVMCreateBuilderInContext(context),
               LLVMFloatTypeInContext(context),
               LLVMInt32TypeInContext(context),
               LLVMInt64TypeInContext(context),
               LLVMPointerTypeInContext(context, 0),
               .target = target,
               .instructions = needed_instructions(target),
               .scratch = arena_new()};
  if (contents.plans) emit_plans(&e, &backend, contents);
  if (contents.stream) emit_stream(&e, &backend, contents.stream);
  arena_free(e.scratch);
  LLVMDisposeBuilder(e.ir);
  backend_accept(&backend);
  return backend;
}

static Code take_output(Arena *arena, Backend *backend, Diagnostics *diagnostics) {
  Code code = {0};
  if (backend->failure) {
    error_at(diagnostics, NOWHERE, "internal error in making code: %s", backend->failure);
  } else {
    code.length = LLVMGetBufferSize(backend->output);
    code.bytes = arena_copy(arena, LLVMGetBufferStart(backend->output), code.length);
  }
  backend_close(backend);
  return code;
}

Code generate_text(Arena *arena, Contents contents, const Target *target, CodeForm form,
                   Diagnostics *diagnostics) {
  Backend backend = emit_module(arena, contents, target);
  backend_optimise(&backend);
  if (form == CODE_ASSEMBLY) {
    backend_write(&backend, LLVMAssemblyFile);
  } else {
    char *text = LLVMPrintModuleToString(backend.module);
    backend.output = LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), "");
    LLVMDisposeMessage(text);
  }
  return take_output(arena, &backend, diagnostics);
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

typedef struct {
  const char *name;
  int64_t instructions;
  int partition;
} SizedFunction;

typedef LIST(SizedFunction) SizedFunctions;

typedef struct {
  const Target *target;
  LLVMMemoryBufferRef bitcode;
  SizedFunctions functions;
  Backend backend;
  pthread_t thread;
  int number; // the first has the tables, and the original module
  bool has_thread;
  uint64_t key; // in the object cache
  Code object;
} Partition;

// Makes them visible to the other partitions.
static SizedFunctions list_functions(Arena *arena, LLVMModuleRef module, int64_t *instructions) {
  SizedFunctions functions = {0};
  for (LLVMValueRef ref = LLVMGetFirstFunction(module); ref; ref = LLVMGetNextFunction(ref)) {
    if (LLVMIsDeclaration(ref)) continue;
    size_t length = 0;
    SizedFunction function = {.name = arena_format(arena, "%s", LLVMGetValueName2(ref, &length))};
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(ref); block; block = LLVMGetNextBasicBlock(block))
      for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
        function.instructions++;
    LLVMSetLinkage(ref, LLVMExternalLinkage);
    LLVMSetVisibility(ref, LLVMHiddenVisibility);
    *instructions += function.instructions;
    PUSH(arena, functions, function);
  }
  return functions;
}

// Returns how many partitions there are.
static int deal_functions(SizedFunctions functions, int64_t instructions) {
  int count = count_cores();
  while (count > 1 &&
         (count > MOST_PARTITIONS || instructions < (int64_t)count * LEAST_PARTITION_INSTRUCTIONS))
    count--;
  int64_t loads[MOST_PARTITIONS] = {0};
  EACH(function, functions) {
    int lightest = 0;
    for (int i = 1; i < count; i++)
      if (loads[i] < loads[lightest]) lightest = i;
    functions.items[function_index].partition = lightest;
    loads[lightest] += function.instructions;
  }
  return count;
}

static void *compile_partition(void *argument) {
  Partition *partition = argument;
  Backend *backend = &partition->backend;
  if (partition->number > 0) {
    *backend = backend_open(partition->target);
    if (!backend->failure &&
        LLVMParseBitcodeInContext2(backend->context, partition->bitcode, &backend->module))
      backend->failure = LLVMCreateMessage("cannot read its own bitcode");
    LLVMValueRef tables = backend->failure ? NULL : LLVMGetNamedGlobal(backend->module, "seq_model");
    if (tables) LLVMDeleteGlobal(tables);
  }
  EACH(function, partition->functions)
    if (!backend->failure && function.partition != partition->number)
      LLVMSetLinkage(LLVMGetNamedFunction(backend->module, function.name), LLVMAvailableExternallyLinkage);
  backend_optimise(backend);
  backend_write(backend, LLVMObjectFile);
  return NULL;
}

static uint64_t hash_module(Arena *arena, LLVMMemoryBufferRef bitcode, const Target *target,
                            int partition_count) {
  const char *how =
      arena_format(arena, "%s %s %d %d", target->cpu, target->features, target->optimises, partition_count);
  return hash_bytes(hash_text(HASH_START, how), LLVMGetBufferStart(bitcode), LLVMGetBufferSize(bitcode));
}

static Code finish_partition(Arena *arena, Partition *partition, Diagnostics *diagnostics) {
  if (partition->object.bytes) {
    if (partition->number == 0) backend_close(&partition->backend);
    return partition->object;
  }
  if (partition->has_thread)
    pthread_join(partition->thread, NULL);
  else
    compile_partition(partition);
  Code object = take_output(arena, &partition->backend, diagnostics);
  keep_object(arena, partition->key, object);
  return object;
}

bool generate_objects(Arena *arena, Contents contents, const Target *target, Objects *objects,
                      Diagnostics *diagnostics) {
  Backend first = emit_module(arena, contents, target);
  int64_t instructions = 0;
  SizedFunctions functions = list_functions(arena, first.module, &instructions);
  int count = first.failure ? 1 : deal_functions(functions, instructions);
  bool is_cached = !first.failure && has_object_cache();
  LLVMMemoryBufferRef bitcode = count > 1 || is_cached ? LLVMWriteBitcodeToMemoryBuffer(first.module) : NULL;
  uint64_t key = is_cached ? hash_module(arena, bitcode, target, count) : 0;
  Partition partitions[MOST_PARTITIONS];
  for (int i = 0; i < count; i++) {
    Partition *partition = &partitions[i];
    *partition = (Partition){target, bitcode, functions, .number = i, .key = key + (uint64_t)i};
    if (is_cached) partition->object = find_object(arena, partition->key);
    if (i == 0)
      partition->backend = first;
    else if (!partition->object.bytes)
      partition->has_thread = start_on_deep_stack(&partition->thread, compile_partition, partition);
  }
  bool ok = true;
  for (int i = 0; i < count; i++) {
    PUSH(arena, *objects, finish_partition(arena, &partitions[i], diagnostics));
    ok &= objects->items[objects->count - 1].bytes != NULL;
  }
  if (bitcode) LLVMDisposeMemoryBuffer(bitcode);
  return ok;
}
