// The product kernels at sizes past all their blocks, in f32 and in bf16.
//
// All numbers here are small whole ones, which bf16 holds exactly. So every precision must give exactly what
// plain loops do, and a word in the wrong place cannot pass for rounding.
#include "compiler/agreement.h"
#include "core/amx.h"
#include "seq/random.h"
#include "support/shell.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

TestSuite(products, .init = scratch_enter, .fini = scratch_leave);

// The second matrix is read from its odd row 3 on, and the other way round from the first.
static const char two_layers[] = "const I = 1\nconst H = 1\nconst O = 1\n"
                                 "model M(x: [I], z: [3]) -> y: [O] {\n"
                                 "  param A: [H, I]\n  param B: [3 + H, O]\n"
                                 "  let out = concat(z, A @ x) @ B\n"
                                 "  return out\n  loss sum(out * y)\n}\n";

enum { Z = 3 };

typedef struct {
  int examples, inputs, hidden, outputs;
} Sizes;

// -1, 0 or 1, so that no sum of a few hundred products is likely to pass 256.
static float *draw_numbers(Trial *trial, int count) {
  float *numbers = NEW_ARRAY(trial->arena, float, count);
  for (int i = 0; i < count; i++) numbers[i] = (float)((trial->seed = seq_subkey(trial->seed, 0)) % 3) - 1;
  return numbers;
}

static Trial *open_layers(Sizes sizes) {
  char definitions[64];
  snprintf(definitions, sizeof definitions, "I=%d H=%d O=%d", sizes.inputs, sizes.hidden, sizes.outputs);
  write_file("layers.seq", two_layers);
  Trial *trial = trial_open("layers.seq", definitions);
  EACH(weight, trial->model->signature->weights) {
    int length = trial_weight_length(trial, weight_index);
    const float *numbers = draw_numbers(trial, length);
    trial->weights[weight_index] = NEW_ARRAY(trial->arena, double, length);
    for (int i = 0; i < length; i++) trial->weights[weight_index][i] = numbers[i];
  }
  for (int e = 0; e < sizes.examples; e++) {
    SeqField *fields = NEW_ARRAY(trial->arena, SeqField, 3);
    EACH(port, trial->model->signature->ports)
      fields[port_index] = (SeqField){.numbers = draw_numbers(trial, port.width), .length = 1};
    PUSH(trial->arena, trial->examples, (SeqExample){fields, (uint32_t)e, NULL});
  }
  return trial;
}

static int find_weight(const Trial *trial, const char *path) {
  return strcmp(trial->model->signature->weights.items[0].path, path) != 0;
}

// The sum of the loss's terms, and its gradients laid out as the compiled weights are.
static double compute_plainly(const Trial *trial, Sizes sizes, float *gradients) {
  int a = find_weight(trial, "A"), b = find_weight(trial, "B");
  float *of_a = gradients + trial->compiled->offsets[a], *of_b = gradients + trial->compiled->offsets[b];
  double loss = 0;
  EACH(example, trial->examples) {
    const float *x = example.fields[0].numbers, *y = example.fields[2].numbers;
    for (int k = 0; k < Z + sizes.hidden; k++) {
      double value = k < Z ? example.fields[1].numbers[k] : 0, slope = 0;
      for (int i = 0; k >= Z && i < sizes.inputs; i++)
        value += trial->weights[a][((k - Z) * sizes.inputs) + i] * x[i];
      for (int o = 0; o < sizes.outputs; o++) {
        slope += trial->weights[b][(k * sizes.outputs) + o] * y[o];
        of_b[(k * sizes.outputs) + o] += (float)value * y[o];
      }
      for (int i = 0; k >= Z && i < sizes.inputs; i++)
        of_a[((k - Z) * sizes.inputs) + i] += (float)slope * x[i];
      loss += value * slope;
    }
  }
  return loss;
}

static void expect_exact(Trial *trial, Sizes sizes, const char *cpu, SeqPrecision precision) {
  trial->precision = precision;
  trial_compile(trial, cpu);
  size_t length = trial->compiled->length;
  float *wanted = NEW_ARRAY(trial->arena, float, length), *found = NEW_ARRAY(trial->arena, float, length);
  EACH(weight, trial->model->signature->weights)
    for (int64_t row = 0; row < weight.shape.sizes[0].fixed; row += 16) // as the optimiser does
      seq_weights_pack(trial->compiled, (SeqSlice){weight_index, row, row + 16}, true);
  SeqMachine *machine = seq_machine_new(trial->compiled);
  SeqLoss loss = {.counts = {1}};
  cr_assert(seq_machine_train(machine, (SeqBatch){trial->examples.items, sizes.examples, 0}, found, &loss));
  seq_machine_free(machine);
  cr_expect_eq(loss.sums[0], compute_plainly(trial, sizes, wanted), "the loss for %s in precision %d", cpu,
               precision);
  size_t at = 0;
  while (at < length && found[at] == wanted[at]) at++;
  cr_expect_eq(at, length, "gradient %zu of %d x %d x %d for %s in precision %d", at, sizes.inputs,
               sizes.hidden, sizes.outputs, cpu, precision);
}

static bool has_bf16(void) {
  if (!__builtin_cpu_supports("avx512bf16"))
    fputs("this processor lacks bf16, so only its emulation is tested\n", stderr);
  return __builtin_cpu_supports("avx512bf16");
}

static void expect_exact_everywhere(Sizes sizes) {
  Trial *trial = open_layers(sizes);
  for (int i = 0; i < COUNT_OF(instruction_sets); i++) {
    if (!machine_runs(instruction_sets[i])) continue;
    expect_exact(trial, sizes, instruction_sets[i], SEQ_F32);
    if (i != 1) expect_exact(trial, sizes, instruction_sets[i], SEQ_BF16_EMULATED);
  }
  if (has_bf16()) expect_exact(trial, sizes, "cooperlake", SEQ_BF16);
  if (seq_claim_amx()) expect_exact(trial, sizes, "sapphirerapids", SEQ_BF16);
  trial_close(trial);
}

// An odd count of everything, with two blocks of rows, of height and, even in pairs, of depth.
Test(products, are_exact_past_every_block) { expect_exact_everywhere((Sizes){391, 531, 275, 37}); }
// 200 columns take the widest panels, and an input of 5 the narrow outer product.
Test(products, are_exact_at_few_rows) { expect_exact_everywhere((Sizes){13, 5, 200, 9}); }

static void expect_rounding(SeqPrecision precision) {
  write_file("round.seq", "model M(x: [3]) -> y: [3] {\n  param W: [3, 3]\n  return W @ x\n}\n");
  Trial *trial = trial_open("round.seq", "");
  // bf16 has 8 bits, so near 1 its step is 1/128. Two ties, which go to even, and one number past a tie.
  static const double exact[] = {1 + (1.0 / 256), 1 + (3.0 / 256), -1 - (1.0 / 256) - (1.0 / 65536)};
  static const float rounded[] = {1, 1 + (2.0F / 128), -1 - (1.0F / 128)};
  trial->precision = precision;
  for (int in_weights = 0; in_weights < 2; in_weights++) {
    float x[2][3] = {{0}, {NAN, 0, 0}};
    trial->weights[0] = NEW_ARRAY(trial->arena, double, 9);
    for (int i = 0; i < 3; i++) {
      trial->weights[0][(3 * i) + i] = in_weights ? exact[i] : 1;
      x[0][i] = in_weights ? 1 : (float)exact[i];
    }
    SeqField fields[2][2] = {{{.numbers = x[0], .length = 1}}, {{.numbers = x[1], .length = 1}}};
    trial->examples.count = 0;
    for (int e = 0; e < 2; e++) PUSH(trial->arena, trial->examples, (SeqExample){fields[e], 0, NULL});
    trial_compile(trial, NULL);
    const SeqField *outputs = compiled_predictions(trial, 0);
    for (int i = 0; i < 3; i++)
      cr_expect_eq(outputs[0].numbers[i], rounded[i], "%d gives %.9g", i, outputs[0].numbers[i]);
    cr_expect(isnan(outputs[1].numbers[0]));
  }
  trial_close(trial);
}

Test(products, bf16_rounds_both_operands_to_nearest) {
  expect_rounding(SEQ_BF16_EMULATED);
  if (has_bf16()) expect_rounding(SEQ_BF16);
}

static void expect_near_in_bf16(const char *path, const char *definitions) {
  Trial *trial = trial_open(path, definitions);
  trial_fill_at_random(trial, 3);
  Learning reference = reference_learning(trial);
  for (SeqPrecision precision = has_bf16() ? SEQ_BF16 : SEQ_BF16_EMULATED; precision <= SEQ_BF16_EMULATED;
       precision++) {
    trial->precision = precision;
    trial_compile(trial, NULL);
    Learning found = compiled_learning(trial, 2);
    // Each operand is off by up to 1/256, and a gradient has passed through a dozen products.
    const char *difference = find_difference(trial, reference, found, 12.0 / 256);
    cr_expect_null(difference, "%s", difference);
    cr_expect_not_null(find_difference(trial, reference, found, 1e-4));
  }
  trial_close(trial);
}

Test(products, in_bf16_a_model_is_near_the_evaluator_but_not_as_near_as_in_f32) {
  expect_near_in_bf16(SOURCE_DIR "/examples/pronounce/pronounce.seq", "H=19 E=25");
  expect_near_in_bf16(SOURCE_DIR "/tests/models/head_states.seq", "");
}
