// What makes a model fast and small cannot be seen in its results, so it is checked in its plan.
#include "compiler/trial.h"
#include "support/shell.h"

#include <criterion/criterion.h>

TestSuite(plan, .init = scratch_enter, .fini = scratch_leave);

static Trial *open_text(const char *program) {
  write_file("model.seq", program);
  return trial_open("model.seq", "");
}

static int count_kernels(const Plan *plan, SeqRun run, KernelKind kind) {
  int count = 0;
  EACH(section, plan->sections)
    for (int i = 0; i < section.kernel_count; i++)
      count += section.run == run && plan->kernels.items[section.first_kernel + i].kind == kind;
  return count;
}

static int64_t fixed_width(const Node *node) {
  return node->shape.sizes[0].fixed * node->shape.sizes[1].fixed;
}

// Of the buffers that hold a row for every position of so many axes.
static int count_kept(const Plan *plan, int axes, int64_t width) {
  int count = 0;
  EACH(buffer, plan->buffers)
    count += buffer.role == SEQ_BUFFER_WORK && buffer.keep == SEQ_KEEP_ALL &&
             placement_of(plan, buffer.node)->space.count == axes && fixed_width(buffer.node) == width;
  return count;
}

static const char invented_cell[] =
    "cell Invented[H](x) {\n"
    "  state h: [H]\n"
    "  gate keep[H](x, h)\n"
    "  h' = keep * h + (1 - keep) * sin(dense[H](x, h))\n"
    "  return h'\n"
    "}\n"
    "model M(x: series[5]) -> y: series[3] along x = dense[3](Invented[40](x))\n";

Test(plan, an_expression_of_constants_is_computed_once) {
  Trial *trial =
      open_text("cell Turning(x) {\n"
                "  state h: [8]\n"
                "  h' = cos(range(8) / 3) * h + sin(outer(range(8), range(5))) @ x\n"
                "  return h'\n"
                "}\n"
                "model M(x: series[5]) -> y: series[3] along x = dense[3](Turning(x), previous(y))\n");
  static const SeqPlanKind kinds[] = {SEQ_PLAN_TRAIN, SEQ_PLAN_PREDICT};
  for (int i = 0; i < COUNT_OF(kinds); i++) {
    const Plan *plan = trial->plans[kinds[i]];
    int tables = 0;
    EACH(kernel, plan->kernels)
      EACH(node, kernel.nodes)
        tables += (node->op == OP_COS || node->op == OP_SIN) && kernel.space.kind == SEQ_SPACE_SINGLE &&
                  placement_of(plan, node)->buffer != NO_BUFFER;
    cr_expect_eq(tables, 2);
  }
  trial_close(trial);
}

Test(plan, a_loop_holds_only_the_products_that_need_the_state) {
  Trial *trial = open_text(invented_cell);
  const Plan *plan = trial->plans[SEQ_PLAN_TRAIN];
  cr_expect_eq(count_kernels(plan, SEQ_RUN_FORWARD, KERNEL_PRODUCT), 2);
  cr_expect_eq(count_kernels(plan, SEQ_RUN_BACKWARD, KERNEL_PRODUCT), 2);
  // The weights' gradients go over many positions at once, in a kernel for each `dense`.
  cr_expect_eq(count_kernels(plan, SEQ_RUN_BACKWARD, KERNEL_OUTER), 0);
  cr_expect_eq(count_kernels(plan, SEQ_RUN_ONCE, KERNEL_OUTER), 3);
  trial_close(trial);
}

Test(plan, a_cells_elementwise_equations_are_one_sweep) {
  Trial *trial = open_text(invented_cell);
  // Forward, another sweep fetches the state.
  cr_expect_eq(count_kernels(trial->plans[SEQ_PLAN_TRAIN], SEQ_RUN_FORWARD, KERNEL_SWEEP), 2);
  cr_expect_eq(count_kernels(trial->plans[SEQ_PLAN_TRAIN], SEQ_RUN_BACKWARD, KERNEL_SWEEP), 1);
  trial_close(trial);
}

Test(plan, prediction_keeps_nothing_for_a_backward_pass) {
  Trial *trial = open_text(invented_cell);
  cr_expect_eq(count_kept(trial->plans[SEQ_PLAN_PREDICT], 1, 40), 0);
  // The state, the gate, and the sine with its argument.
  cr_expect_eq(count_kept(trial->plans[SEQ_PLAN_TRAIN], 1, 40), 4);
  trial_close(trial);
}

Test(plan, attention_keeps_no_vector_for_each_pair_of_positions) {
  Trial *trial = trial_open(SOURCE_DIR "/examples/pronounce/pronounce.seq", "H=40");
  const Plan *plan = trial->plans[SEQ_PLAN_TRAIN];
  cr_expect_gt(count_kept(plan, 2, 1), 0);
  cr_expect_eq(count_kept(plan, 2, 40), 0);
  cr_expect_eq(count_kept(plan, 2, 80), 0);
  trial_close(trial);
}

Test(plan, no_product_runs_for_each_pair_of_positions) {
  Trial *trial = trial_open(SOURCE_DIR "/examples/pronounce/pronounce.seq", "");
  int products = 0;
  for (int kind = 0; kind < SEQ_PLAN_COUNT; kind++)
    EACH(kernel, trial->plans[kind]->kernels) {
      if (kernel.kind != KERNEL_PRODUCT && kernel.kind != KERNEL_OUTER) continue;
      cr_expect_lt(kernel.space.count, 2);
      products++;
    }
  cr_expect_gt(products, 0);
  trial_close(trial);
}

Test(plan, the_taps_of_a_convolution_share_one_product) {
  Trial *trial = open_text("model M(x: series[1]) -> y: series[20] along x {\n"
                           "  let taps[k in 0..8] = shift(x, k)\n  return dense[20](taps)\n}\n");
  cr_expect_eq(count_kernels(trial->plans[SEQ_PLAN_PREDICT], SEQ_RUN_ONCE, KERNEL_PRODUCT), 1);
  trial_close(trial);
}

Test(plan, neither_c_code_nor_inspection_keeps_a_vector_for_each_pair_of_positions) {
  Trial *trial = trial_open(SOURCE_DIR "/examples/scorer/scorer.seq", "H=40 Score=DistanceInC");
  cr_expect_gt(count_kept(trial->plans[SEQ_PLAN_TRAIN], 2, 1), 0);
  cr_expect_eq(count_kept(trial->plans[SEQ_PLAN_TRAIN], 2, 80), 0);
  trial_close(trial);
  trial = trial_open(SOURCE_DIR "/examples/pronounce/pronounce.seq", "H=40");
  cr_expect_eq(count_kept(trial->plans[SEQ_PLAN_INSPECT], 2, 40), 0);
  trial_close(trial);
}

Test(plan, the_backward_pass_computes_a_norms_cheap_values_again) {
  Trial *trial =
      open_text("cell Normed[H](x) {\n  state h: [H]\n  h' = tanh(Norm[H](dense[H](x, h)))\n  return h'\n}\n"
                "model M(x: series[5]) -> y: series[3] along x = dense[3](Normed[40](x))\n");
  // The state before and after, and what goes into the norm.
  cr_expect_eq(count_kept(trial->plans[SEQ_PLAN_TRAIN], 1, 40), 3);
  trial_close(trial);
}

static const char language_model[] = "const tied = 0\nmodel M() -> text: words {\n"
                                     "  let x = embed[40](previous(text))\n  let h = GRU[40](x)\n"
                                     "  return if tied then x.table @ h else dense[size(text)](h)\n}\n";

Test(plan, logits_take_one_block_of_rows_which_their_gradient_overwrites) {
  Trial *trial = open_text(language_model);
  const Plan *plan = trial->plans[SEQ_PLAN_TRAIN];
  Ints slots = {0};
  EACH(buffer, plan->buffers) {
    if (buffer.role != SEQ_BUFFER_WORK || !buffer.node->shape.sizes[0].terms || buffer.keep == SEQ_KEEP_TASK)
      continue;
    cr_expect_eq(buffer.keep, SEQ_KEEP_BLOCK);
    PUSH(trial->arena, slots, buffer.index);
  }
  cr_expect(slots.count == 2 && slots.items[0] == slots.items[1]);
  trial_close(trial);
}

Test(plan, an_embeddings_gradient_is_a_list_unless_the_logits_are_tied_to_it) {
  write_file("model.seq", language_model);
  for (int tied = 0; tied < 2; tied++) {
    Trial *trial = trial_open("model.seq", tied ? "tied=1" : "");
    int lists = 0;
    EACH(gradient, trial->plans[SEQ_PLAN_TRAIN]->graph->gradients) lists += gradient->op == OP_ROW_LIST;
    cr_expect_eq(lists, !tied);
    trial_close(trial);
  }
}

Test(plan, a_scorer_that_ends_in_dense_keeps_no_vector_for_each_pair_of_positions) {
  Trial *trial = open_text("scorer Own(query, key) = sum(dense[1](tanh(dense[40](query, key))))\n"
                           "model M(x: series[5]) -> y: series[5] along x = Global[Own](x, x)\n");
  EACH(buffer, trial->plans[SEQ_PLAN_TRAIN]->buffers)
    cr_expect(buffer.node->axes.count < 2 || fixed_width(buffer.node) < 40);
  trial_close(trial);
}

typedef struct {
  SeqStopwatch stopwatch;
  int32_t op, rows;
} RowCounter;

static void count_rows(SeqStopwatch *stopwatch, int32_t op, int64_t rows) {
  RowCounter *counter = (RowCounter *)stopwatch;
  if (op == counter->op) counter->rows += rows;
}

Test(plan, decoding_computes_only_the_outputs_that_have_not_ended) {
  Trial *trial =
      open_text("model M(x: series[3]) -> y: series[3] along x = dense[3](RNN[9](concat(x, previous(y))))\n");
  trial_fill_at_random(trial, 1);
  trial_compile(trial, NULL);
  RowCounter counter = {{count_rows}, trial->compiled->model->plans[SEQ_PLAN_PREDICT].op_count - 1, 0};
  SeqMachine *machine = seq_machine_new(trial->compiled);
  seq_machine_time(machine, &counter.stopwatch);
  SeqField *outputs = NEW_ARRAY(trial->arena, SeqField, trial->examples.count);
  cr_assert(seq_machine_predict(machine, (SeqBatch){trial->examples.items, trial->examples.count, 0},
                                (SeqSearch){0}, outputs));
  int32_t positions = 0;
  EACH(example, trial->examples) {
    positions += example.fields[0].length;
    seq_output_free(&outputs[example_index]);
  }
  cr_expect_eq(counter.rows, positions);
  seq_machine_free(machine);
  trial_close(trial);
}
