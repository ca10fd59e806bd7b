// LLVM takes most of a build's time, so to make object code, threads each take a copy of the module and
// compile a partition of its functions.
#include "codegen/module.h"

#include "base/object_cache.h"
#include "base/stack.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <string.h>

enum {
  MOST_PARTITIONS = 4,
  LEAST_PARTITION_INSTRUCTIONS = 4000, // fewer take no longer than to make the copy
};

Emitter start_module(Arena *arena, Backend *backend, const char *name, const Target *target) {
  LLVMContextRef context = backend->context;
  backend->module = LLVMModuleCreateWithNameInContext(name, context);
  return (Emitter){arena,
                   target->vectors,
                   context,
                   backend->module,
                   LLVMCreateBuilderInContext(context),
                   LLVMFloatTypeInContext(context),
                   LLVMInt32TypeInContext(context),
                   LLVMInt64TypeInContext(context),
                   LLVMPointerTypeInContext(context, 0),
                   .target = target,
                   .suffix = "",
                   .instructions = needed_instructions(target),
                   .scratch = arena_new()};
}

bool accept_function(Emitter *e, Backend *backend, const Function *function) {
  const char *flaw = function_verify(e->arena, function);
  if (flaw && !backend->failure) backend->failure = LLVMCreateMessage(flaw);
  return !flaw;
}

void finish_module(Emitter *e, Backend *backend) {
  arena_free(e->scratch);
  LLVMDisposeBuilder(e->ir);
  backend_accept(backend);
}

Code take_output(Arena *arena, Backend *backend, Diagnostics *diagnostics) {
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

Code module_as_text(Arena *arena, Backend *backend, CodeForm form, Diagnostics *diagnostics) {
  if (form == CODE_ASSEMBLY) {
    backend_write(backend, LLVMAssemblyFile);
  } else {
    char *text = LLVMPrintModuleToString(backend->module);
    backend->output = LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), "");
    LLVMDisposeMessage(text);
  }
  return take_output(arena, backend, diagnostics);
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

// Each `seq_model`. What only those point to goes with them.
static void drop_tables(LLVMModuleRef module) {
  for (LLVMValueRef global = LLVMGetFirstGlobal(module), next = NULL; global; global = next) {
    next = LLVMGetNextGlobal(global);
    if (!LLVMIsDeclaration(global) && LLVMGetLinkage(global) == LLVMExternalLinkage) LLVMDeleteGlobal(global);
  }
}

static void *compile_partition(void *argument) {
  Partition *partition = argument;
  Backend *backend = &partition->backend;
  if (partition->number > 0) {
    *backend = backend_open(partition->target);
    if (!backend->failure &&
        LLVMParseBitcodeInContext2(backend->context, partition->bitcode, &backend->module))
      backend->failure = LLVMCreateMessage("cannot read its own bitcode");
    if (!backend->failure) drop_tables(backend->module);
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

bool compile_module(Arena *arena, Backend first, const Target *target, Objects *objects,
                    Diagnostics *diagnostics) {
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
