// usage: write_probes cuda|cuda-emulated OBJECT
#include "base/report.h"
#include "driver/tools.h"
#include "gpu/kernel.h"
#include "gpu/module.h"
#include "gpu/probes.h"

#include <string.h>

enum { QUAD = 4, THREADS = PROBE_WARPS * SEQ_WARP };

typedef struct {
  KernelEmitter k;
  Ptr all_out, in, out; // the last two are this thread's
  Index number;         // of the thread, in the grid
} Prober;

static Ptr word_at(const Prober *p, Ptr words, int i) { return ptr_add(p->k.e, words, index_of(p->k.e, i)); }

static LLVMValueRef given(const Prober *p, int i, bool as_integer) {
  Emitter *e = p->k.e;
  return LLVMBuildBitCast(e->ir, lane_of(e, load_floats(e, word_at(p, p->in, i), 1).ref, 0),
                          as_integer ? e->i32 : e->f32, "");
}

static void call_on_words(const Prober *p, Primitive primitive) {
#define AS_PARAMETERS(id, name, result, parameters) parameters,
  const char *letters = (const char *[]){PRIMITIVES(AS_PARAMETERS)}[primitive];
  Emitter *e = p->k.e;
  LLVMValueRef arguments[PROBE_WORDS] = {0};
  for (int i = 0; letters[i]; i++)
    arguments[i] = letters[i] == 'q' ? load_floats(e, word_at(p, p->in, 2 * QUAD), QUAD).ref
                                     : given(p, i, letters[i] == 'i');
  LLVMValueRef result = call_primitive(e, primitive, arguments);
  if (!strchr(letters, 'q')) result = splat(e, LLVMBuildBitCast(e->ir, result, e->f32, ""), 1);
  store_floats(e, p->out, (Vec){result});
}

static void meet(const Prober *p, Primitive primitive) {
  if (primitive == GPU_SYNC_GROUP)
    sync_group(&p->k);
  else
    call_primitive(p->k.e, primitive, NULL);
}

static void hand_around(Prober *p, Primitive primitive) {
  KernelEmitter *k = &p->k;
  Emitter *e = k->e;
  bool is_of_grid = primitive == GPU_SYNC_GROUP;
  Ptr board =
      is_of_grid ? word_at(p, p->all_out, 1) : word_at(p, k->shared, take_shared(k, THREADS * PROBE_WORDS));
  Index own = is_of_grid ? p->number : k->thread,
        span = is_of_grid ? times_constant(e, k->blocks.count, THREADS)
                          : index_of(e, primitive == GPU_SYNC_WARP ? SEQ_WARP : THREADS);
  Index mirror = plus_constant(
      e, index_sub(e, index_add(e, own, span), times_constant(e, short_remainder(e, own, span), 2)), -1);
  Ptr held = new_variable(e, load_floats(e, p->in, 1).ref);
  EMIT_FOR(e, round, index_of(e, 0), index_of(e, PROBE_ROUNDS), index_of(e, 1)) {
    store_floats(e, ptr_add(e, board, times_constant(e, own, PROBE_WORDS)), (Vec){variable_get(e, held)});
    meet(p, primitive);
    Vec got = load_floats(e, ptr_add(e, board, times_constant(e, mirror, PROBE_WORDS)), 1);
    variable_set(e, held, vec_add(e, got, vec_constant(e, 1, 1)).ref);
    meet(p, primitive);
  }
  store_floats(e, p->out, (Vec){variable_get(e, held)});
}

static void copy_words(Prober *p, Primitive primitive) {
  KernelEmitter *k = &p->k;
  Emitter *e = k->e;
  Ptr own =
      ptr_add(e, word_at(p, k->shared, take_shared(k, THREADS * QUAD)), times_constant(e, k->thread, QUAD));
  store_floats(e, own, vec_constant(e, 1, QUAD));
  call_primitive(e, GPU_SYNC_BLOCK, NULL);
  call_primitive(e, primitive, (LLVMValueRef[]){own.ref, p->in.ref, given(p, PROBE_WORDS - 1, true)});
  call_primitive(e, GPU_WAIT_COPIES, NULL);
  store_floats(e, p->out, load_floats(e, own, QUAD));
}

static SeqGpuKernel emit_probe(Emitter *e, Probe probe) {
#define BOTH(id) [PROBE_##id] = GPU_##id
  static const Primitive primitives[PROBE_COUNT] = {
      BOTH(THREAD),     BOTH(BLOCK),     BOTH(BLOCKS),   BOTH(SHUFFLE),   BOTH(TO_TF32),
      BOTH(TO_BF16),    BOTH(MMA_TF32),  BOTH(MMA_BF16), BOTH(SYNC_WARP), BOTH(SYNC_BLOCK),
      BOTH(SYNC_GROUP), BOTH(COPY_WORD), BOTH(COPY_QUAD)};
  Prober p = {
      .k = begin_kernel(e, NEW(e->arena, Function, .name = "probe", .warps = PROBE_WARPS,
                               .grouping = probe == PROBE_SYNC_GROUP ? SEQ_GROUP_GRID : SEQ_GROUP_NONE))};
  p.number = index_add(e, times_constant(e, p.k.block, THREADS), p.k.thread);
  Index first = times_constant(e, p.number, PROBE_WORDS);
  p.in = ptr_add(e, (Ptr){take_word(&p.k, (SeqWord){SEQ_WORD_BUFFER, -1, 0})}, first);
  p.all_out.ref = take_word(&p.k, (SeqWord){SEQ_WORD_BUFFER, -1, 1});
  p.out = ptr_add(e, p.all_out, first);
  if (probe < PROBE_SYNC_WARP)
    call_on_words(&p, primitives[probe]);
  else
    (probe < PROBE_COPY_WORD ? hand_around : copy_words)(&p, primitives[probe]);
  return end_kernel(&p.k);
}

int main(int argc, char **argv) {
  Arena *arena = arena_new();
  Diagnostics diagnostics = {.arena = arena};
  Target target;
  Objects objects = {0};
  if (argc != 3 || !choose_target(arena, HOST_SYSTEM, "x86-64", &target, &diagnostics)) return 2;
  target.device = strcmp(argv[1], "cuda") ? DEVICE_CUDA_EMULATED : DEVICE_CUDA;
  GpuModule *module = open_gpu_module(arena, "probes", &target);
  for (Probe probe = 0; probe < PROBE_COUNT; probe++)
    PUSH(arena, module->kernels, emit_probe(&module->e, probe));
  for (Primitive primitive = 0; primitive < PRIMITIVE_COUNT; primitive++)
    if (!find_primitive(&module->e, primitive))
      error_at(&diagnostics, NOWHERE, "no probe uses primitive %d", primitive);
  module->model = NEW(arena, SeqModel, .name = "The test of primitives");
  bool ok = compile_gpu_module(module, &objects, &diagnostics) && !diagnostics.error_count &&
            objects.count == 1 && write_bytes(argv[2], objects.items[0]);
  report_as_text(stderr, &diagnostics, false);
  arena_free(arena);
  return !ok;
}
