#include "driver/compile.h"

#include "passes/passes.h"

typedef struct {
  const char *name;
  Graph *(*run)(const Graph *);
  bool is_optional;
} Pass;

enum { MOST_PASSES = 7 };

// Products are always split, or a weight's gradient would be a whole matrix for each position.
#define PASS(name) {#name, name, false}
#define OPTIONAL(name) {#name, name, true}
static const Pass pipelines[SEQ_PLAN_COUNT][MOST_PASSES + 1] = {
    [SEQ_PLAN_TRAIN] = {PASS(for_training), PASS(split_products), OPTIONAL(group_sums), PASS(differentiate),
                        OPTIONAL(group_sums), OPTIONAL(list_rows)},
    [SEQ_PLAN_EVAL] = {PASS(for_evaluation), PASS(split_products), OPTIONAL(group_sums)},
    [SEQ_PLAN_PREDICT] = {PASS(for_prediction), PASS(decode_by_steps), PASS(split_products),
                          OPTIONAL(group_sums)},
    [SEQ_PLAN_INSPECT] = {PASS(for_inspection), PASS(split_products), OPTIONAL(group_sums)},
    [SEQ_PLAN_TRAIN_WINDOW] = {PASS(for_training), PASS(carry_across_windows), PASS(split_products),
                               OPTIONAL(group_sums), PASS(differentiate), OPTIONAL(group_sums),
                               OPTIONAL(list_rows)},
    [SEQ_PLAN_EVAL_WINDOW] = {PASS(for_evaluation_in_windows), PASS(carry_across_windows),
                              PASS(split_products), OPTIONAL(group_sums)},
};

// So that a broken graph is blamed on the pass that broke it.
static bool is_sound(const Graph *graph, const char *after, Diagnostics *diagnostics) {
  const char *flaw = graph_verify(graph);
  if (flaw)
    add_help(error_at(diagnostics, NOWHERE, "internal error after %s: %s", after, flaw),
             "this is a fault in seqc; please report it");
  return !flaw;
}

bool make_plans(const Graph *model, bool optimises, Plan *plans[SEQ_PLAN_COUNT], Diagnostics *diagnostics) {
  if (!is_sound(model, "elaborate", diagnostics)) return false;
  for (int kind = 0; kind < SEQ_PLAN_COUNT; kind++) {
    bool is_empty = kind >= SEQ_PLAN_TRAIN_WINDOW && model->signature->window_obstacle;
    const Graph *graph = is_empty ? graph_new(model->arena, model->signature, true) : model;
    for (const Pass *pass = pipelines[kind]; pass->run && !is_empty; pass++) {
      if (pass->is_optional && !optimises) continue;
      graph = pass->run(graph);
      if (!is_sound(graph, pass->name, diagnostics)) return false;
    }
    plans[kind] = make_plan(graph, optimises);
  }
  return true;
}
