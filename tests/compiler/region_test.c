// What attention costs cannot be seen in its results, so it is checked in its plans.
#include "compiler/agreement.h"
#include "support/shell.h"

#include <criterion/criterion.h>
#include <math.h>

TestSuite(regions, .init = scratch_enter, .fini = scratch_leave);

static Trial *open_mixer(const char *definitions, const char *mixer) {
  char program[1024];
  snprintf(program, sizeof program,
           "%s\nmodel M(x: series[8], other: series[8]) -> y: series[1] along x {\n  let h = dense[8](x)\n"
           "  return dense[1](%s, mean(other, over: other))\n}\n",
           definitions, mixer);
  write_file("model.seq", program);
  return trial_open("model.seq", "");
}

static int count_nodes(const Plan *plan, Op op) {
  int count = 0;
  EACH(node, plan->graph->nodes) count += node->op == op;
  return count;
}

static int count_stored_pairs(const Plan *plan) {
  int count = 0;
  EACH(buffer, plan->buffers)
    count += buffer.node->axes.ragged_count > 1 && buffer.keep != SEQ_KEEP_TILE &&
             buffer.keep != SEQ_KEEP_TASK && !placement_of(plan, buffer.node)->only_aligns;
  return count;
}

#define CAPPED                                                                                               \
  "scorer Capped(q, k) {\n  param bias: [9]\n"                                                               \
  "  return tanh(dot(q, k)) + bias[position(q) - position(k)]\n}"
#define MASKED "scorer Masked(q, k) = if position(k) <= position(q) then dot(unit(q), unit(k)) else -inf"
#define DEEP "scorer Deep(q, k) = sum(dense[4](relu(dense[8](q, k))))"
#define IN_C "import \"" SOURCE_DIR "/tests/models/library/in_c.seq\""

Test(regions, no_scorer_has_anything_stored_for_each_pair) {
  static const struct {
    const char *definitions, *mixer;
    int products; // in training: one forward and three backward for the values, and one more for dot scores
  } cases[] = {{"", "MultiHead[8, 2](h, past(h))", 7},
               {"", "MultiHead[8, 2](h, h)", 7},
               {"", "Global[General](h, near(dense[8](other), 3))", 7},
               {"", "LocalM[General, 3](h, dense[8](other))", 7},
               {"", "Global[Additive[8]](h, past(h, 5))", 3},
               {CAPPED, "Global[Capped](h, past(h))", 7},
               {MASKED, "Global[Masked](h, h)", 7},
               {DEEP, "Global[Deep](h, past(h))", 3},
               {IN_C, "Global[Wave](h, past(h))", 3}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    Trial *trial = open_mixer(cases[i].definitions, cases[i].mixer);
    const Plan *plan = trial->plans[SEQ_PLAN_TRAIN];
    cr_expect_eq(plan->graph->regions.count, 2, "%s", cases[i].mixer);
    cr_expect_eq(count_nodes(plan, OP_DOTS) + count_nodes(plan, OP_WEIGHTED_SUM), cases[i].products, "%s",
                 cases[i].mixer);
    for (SeqPlanKind kind = 0; kind < SEQ_PLAN_COUNT; kind++)
      cr_expect(kind == SEQ_PLAN_INSPECT || !count_stored_pairs(trial->plans[kind]), "%s, in plan %d",
                cases[i].mixer, kind);
    trial_plan(trial, false);
    cr_expect_gt(count_stored_pairs(trial->plans[SEQ_PLAN_TRAIN]), 0);
    trial_close(trial);
  }
}

Test(regions, decoding_keeps_only_the_projected_keys_and_values) {
  write_file("model.seq", "model W() -> text: chars {\n  let x = embed[24](previous(text))\n"
                          "  return dense[size(text)](MultiHead[8, 2](x, past(x, 5)))\n}\n");
  Trial *trial = trial_open("model.seq", "");
  int kept = 0;
  EACH(buffer, trial->plans[SEQ_PLAN_PREDICT]->buffers) {
    if (!buffer.reach) continue;
    cr_expect(buffer.keep == SEQ_KEEP_RING && buffer.reach == 4 && size_is(buffer.node->shape.sizes[0], 8));
    kept++;
  }
  cr_expect_eq(kept, 2);
  trial_close(trial);
}

Test(regions, a_loop_keeps_a_window_of_numbers_and_leaves_the_memorys_gradient_to_a_product) {
  Trial *trial = open_mixer("decoder Reading(y, memory: seq) {\n"
                            "  let rnn = GRU[8](concat(y, LocalM[Dot, 2](rnn.h, memory)))\n  return rnn\n}",
                            "Reading(h, dense[8](other))");
  const Plan *plan = trial->plans[SEQ_PLAN_TRAIN];
  cr_expect_eq(count_nodes(plan, OP_WEIGHTED_SUM), 2);
  cr_expect_gt(count_stored_pairs(plan), 0);
  trial_fill_at_random(trial, 1);
  trial_compile(trial, NULL);
  const SeqPlan *compiled = &trial->compiled->model->plans[SEQ_PLAN_TRAIN];
  for (int i = 0; i < compiled->space_count; i++)
    cr_expect(compiled->spaces[i].rank < 2 || compiled->spaces[i].bands[1] == 5);
  trial_close(trial);
}

// Or a stream would lose it once its positions pass what a float can count.
Test(regions, the_distance_to_the_past_is_not_a_difference_of_positions) {
  Trial *trial = open_mixer(CAPPED, "Global[Capped](h, past(h, 5))");
  cr_expect_gt(count_nodes(trial->plans[SEQ_PLAN_EVAL_WINDOW], OP_LAG), 0);
  cr_expect_eq(count_nodes(trial->plans[SEQ_PLAN_EVAL_WINDOW], OP_POSITION), 0);
  trial_close(trial);
}

// Terms of any size, among them those that cancel where neither has an exponential.
Test(regions, a_tanh_of_a_query_and_a_key_is_accurate) {
  static const float terms[] = {0,      1e-5F, -0.3F,  2,   -2.1F, 9,     -9.5F,    19.9F,     -19.9F, 20,
                                -20.5F, 50,    -49.5F, 100, -101,  1e30F, INFINITY, -INFINITY, NAN};
  enum { COUNT = COUNT_OF(terms) };
  write_file("model.seq",
             "model M(a: series[1], b: series[19]) -> y: series[19] along a = sum(tanh(a[0] + b), over: b)");
  Trial *trial = trial_open("model.seq", "");
  cr_assert_eq(count_nodes(trial->plans[SEQ_PLAN_PREDICT], OP_TANH_OF_SUM), 1);
  SeqField fields[3] = {{.numbers = terms, .length = COUNT}, {.numbers = terms, .length = 1}};
  PUSH(trial->arena, trial->examples, (SeqExample){fields, 0, NULL});
  for (int set = 0; set < COUNT_OF(instruction_sets); set++) {
    if (!machine_runs(instruction_sets[set])) continue;
    trial_compile(trial, instruction_sets[set]);
    const float *found = compiled_predictions(trial, 0)->numbers;
    for (int i = 0; i < COUNT * COUNT; i++) {
      double a = terms[i / COUNT], b = terms[i % COUNT], wanted = tanh(a + b);
      // A large term is itself known only to its last bit.
      double allowed = 4e-7 + (fmax(fabs(a), fabs(b)) < 20 ? 0 : 1.2e-7 * fmin(fabs(a), fabs(b)));
      cr_expect(isnan(wanted) ? isnan(found[i]) : found[i] == wanted || fabs(found[i] - wanted) <= allowed,
                "tanh(%g + %g) is %.9g", a, b, found[i]);
    }
  }
  trial_close(trial);
}

// Its weights are 0 / 0 where it sees no key, and that must not reach the queries that share its tile.
Test(regions, a_query_with_no_key_spoils_no_other) {
  Trial *trial =
      open_mixer("attention Plain(q, memory: seq) {\n  let powers = exp(dot(q, memory))\n"
                 "  return sum(powers * (1 / sum(powers, over: memory)) * memory, over: memory)\n}",
                 "Plain(x, near(other, 1))");
  trial_fill_at_random(trial, 3);
  expect_compiled_to_agree(trial, reference_learning(trial), "native");
  trial_close(trial);
}
