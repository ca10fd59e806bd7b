#include "driver/compile.h"

#include "passes/passes.h"

// All but the first are left out by -O0.
typedef enum { ALWAYS, IF_OPTIMISING, IF_ON_PROCESSOR, IF_ON_GPU, IF_FORMING_CHUNKS } Condition;

typedef struct {
  const char *name;
  Graph *(*run)(const Graph *);
  Condition condition;
} Pass;

enum { MOST_PASSES = 24 };

// Products are always split, or a weight's gradient would be a whole matrix for each position. Renames are
// always sunk, since only the sequence itself has a history.
#define PASS(name) {#name, name, ALWAYS}
#define OPTIONAL(name) {#name, name, IF_OPTIMISING}
#define ON_PROCESSOR(name) {#name, name, IF_ON_PROCESSOR}
#define ON_GPU(name) {#name, name, IF_ON_GPU}
#define TO_CHUNKS {"form_chunks", form_chunks, IF_FORMING_CHUNKS}
#define TO_PRODUCTS                                                                                          \
  OPTIONAL(narrow_pairs), OPTIONAL(look_up_entries), OPTIONAL(distribute_products), PASS(split_products),    \
      OPTIONAL(group_sums), PASS(sink_renames)
#define TO_TILES                                                                                             \
  OPTIONAL(contract_pairs), ON_GPU(sum_by_examples), OPTIONAL(form_regions), OPTIONAL(split_tanh)
#define TO_TRAIN                                                                                             \
  TO_CHUNKS, OPTIONAL(cut_into_strips), PASS(differentiate), OPTIONAL(group_sums), ON_PROCESSOR(list_rows),  \
      OPTIONAL(recompute_states), OPTIONAL(isolate_states), TO_TILES
#define TO_INFER PASS(mark_uneven), OPTIONAL(cut_into_strips), OPTIONAL(isolate_states), TO_TILES
static const Pass pipelines[SEQ_PLAN_COUNT][MOST_PASSES + 1] = {
    [SEQ_PLAN_TRAIN] = {PASS(for_training), TO_PRODUCTS, TO_TRAIN},
    [SEQ_PLAN_EVAL] = {PASS(for_evaluation), TO_PRODUCTS, TO_CHUNKS, TO_INFER},
    [SEQ_PLAN_PREDICT] = {PASS(for_prediction), PASS(decode_by_steps), TO_PRODUCTS, PASS(show_whole_bands),
                          TO_CHUNKS, TO_INFER},
    [SEQ_PLAN_FOLLOW] = {PASS(for_following), TO_PRODUCTS, TO_CHUNKS, TO_INFER},
    [SEQ_PLAN_INSPECT] = {PASS(for_inspection), TO_PRODUCTS, PASS(show_whole_bands), TO_INFER},
    [SEQ_PLAN_TRACE] = {PASS(for_tracing), TO_PRODUCTS, PASS(trace_states), PASS(show_whole_bands),
                        OPTIONAL(group_sums), OPTIONAL(recompute_states), OPTIONAL(isolate_states)},
    [SEQ_PLAN_FIRST_VALUES] = {PASS(for_first_values), PASS(broadcast_products)}, // no weight is packed yet
    [SEQ_PLAN_TRAIN_WINDOW] = {PASS(for_training), PASS(carry_across_windows), TO_PRODUCTS, PASS(carry_pasts),
                               TO_TRAIN},
    [SEQ_PLAN_EVAL_WINDOW] = {PASS(for_evaluation_in_windows), PASS(carry_across_windows), TO_PRODUCTS,
                              PASS(carry_pasts), TO_CHUNKS, TO_INFER},
};

// So that a broken graph is blamed on the pass that broke it.
static bool is_sound(const Graph *graph, const char *after, Diagnostics *diagnostics) {
  const char *flaw = graph_verify(graph);
  if (flaw)
    add_help(error_at(diagnostics, NOWHERE, "internal error after %s: %s", after, flaw),
             "this is a fault in seqc; please report it");
  return !flaw;
}

static bool is_due(const Pass *pass, Strategy strategy) {
  const bool holds[] = {[IF_OPTIMISING] = true,
                        [IF_ON_PROCESSOR] = !strategy.is_for_gpu,
                        [IF_ON_GPU] = strategy.is_for_gpu,
                        [IF_FORMING_CHUNKS] = strategy.is_for_gpu || strategy.forms_chunks};
  return pass->condition == ALWAYS || (strategy.optimises && holds[pass->condition]);
}

// A pass allocates where its input lies. So each result is moved out of that arena into the other, and no
// more than two graphs take memory at a time. NULL after an internal error.
static Plan *plan_one(const Graph *model, const Pass *passes, Strategy strategy, Diagnostics *diagnostics) {
  Arena *arenas[] = {arena_new(), arena_new()};
  Graph borrowed = *model;
  borrowed.arena = arenas[0];
  const Graph *graph = &borrowed;
  for (const Pass *pass = passes; graph && pass->run; pass++) {
    if (!is_due(pass, strategy)) continue;
    Arena *used = graph->arena;
    graph = pass->run(graph);
    graph = is_sound(graph, pass->name, diagnostics) ? graph_copy(arenas[used == arenas[0]], graph) : NULL;
    arena_clear(used);
  }
  Plan *plan = graph ? make_plan(model->arena, graph, strategy) : NULL;
  arena_free(arenas[0]);
  arena_free(arenas[1]);
  return plan;
}

bool make_plans(const Graph *model, PlanKinds kinds, Strategy strategy, Plan *plans[SEQ_PLAN_COUNT],
                Diagnostics *diagnostics) {
  if (!is_sound(model, "elaborate", diagnostics)) return false;
  for (int kind = 0; kind < SEQ_PLAN_COUNT; kind++) {
    bool is_empty =
        !(kinds & (1 << kind)) || (kind >= SEQ_PLAN_TRAIN_WINDOW && model->signature->window_obstacle);
    plans[kind] = is_empty
                      ? make_plan(model->arena, graph_new(model->arena, model->signature, true), strategy)
                      : plan_one(model, pipelines[kind], strategy, diagnostics);
    if (!plans[kind]) return false;
  }
  return true;
}

ChunkObstacles explain_chunks(const Graph *model) {
  const Graph *graph = model;
  for (const Pass *pass = pipelines[SEQ_PLAN_TRAIN]; pass->run != form_chunks; pass++)
    graph = pass->run(graph);
  return find_chunk_obstacles(graph);
}

Plan *plan_stream(const Graph *model, bool optimises, Diagnostics *diagnostics) {
  static const Pass passes[] = {PASS(for_streaming), PASS(form_running),       PASS(retime), TO_PRODUCTS,
                                PASS(mark_uneven),   OPTIONAL(isolate_states), {0}};
  return plan_one(model, passes, (Strategy){.optimises = optimises, .is_of_stream = true}, diagnostics);
}
