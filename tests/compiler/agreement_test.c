// Every example, and every model in tests/models, against the reference evaluator: on ragged batches, at odd
// widths, on one thread and two, on each instruction set that this machine has, and on an emulated GPU.
#include "compiler/agreement.h"
#include "compiler/files.h"
#include "support/shell.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

TestSuite(agreement, .init = scratch_enter, .fini = scratch_leave);

// Sanitised builds take twice as long, and the test models and random programs have other widths.
enum { EXAMPLE_WIDTH_COUNT = IS_SANITIZED ? 1 : 2 };

static bool has_heads(const char *path) { return strstr(read_file(path), "const Heads ="); }

static Trial *open_at_width(const char *path, int width) {
  char definitions[32] = "";
  bool has_embedding = strstr(read_file(path), "const E =");
  // Two heads, each of an even size, which rotary positions need.
  if (has_heads(path))
    snprintf(definitions, sizeof definitions, "H=%d Heads=2 Layers=1", 4 * width);
  else if (strstr(read_file(path), "const H ="))
    snprintf(definitions, sizeof definitions, has_embedding ? "H=%d E=%d" : "H=%d", width, 44 - width);
  Trial *trial = trial_open(path, definitions);
  trial_fill_at_random(trial, (uint32_t)width);
  return trial;
}

static void expect_agreement_everywhere(Trial *trial, Learning reference) {
  for (int i = 0; i < COUNT_OF(instruction_sets); i++)
    if (machine_runs(instruction_sets[i])) expect_compiled_to_agree(trial, reference, instruction_sets[i]);
}

ParameterizedTestParameters(agreement, examples) { return find_test_files("examples/*/*.seq"); }

// Each width meets one instruction set. An example gets the first and one of the others, but Transformers
// take long to build, and get only the first.
ParameterizedTest(TestFile *file, agreement, examples) {
  static const int widths[COUNT_OF(instruction_sets)] = {7, 19, 37};
  for (int turn = 0; turn < EXAMPLE_WIDTH_COUNT && !(turn && has_heads(file->path)); turn++) {
    int i = turn ? 1 + half_of(file) : 0;
    Trial *trial = open_at_width(file->path, widths[i]);
    Learning reference = reference_learning(trial);
    expect_compiled_to_agree(trial, reference,
                             machine_runs(instruction_sets[i]) ? instruction_sets[i] : "native");
    if (i == 0 && !IS_SANITIZED) { // the models below take those paths in both builds
      expect_unoptimised_to_agree(trial, reference, "native");
      expect_gpu_to_agree(trial, reference, true);
    }
    trial_close(trial);
  }
}

ParameterizedTestParameters(agreement, models) { return find_test_files("tests/models/*.seq"); }

ParameterizedTest(TestFile *file, agreement, models) {
  Trial *trial = trial_open(file->path, "");
  trial_fill_at_random(trial, 1);
  Learning reference = reference_learning(trial);
  // A model whose values die away would agree with anything.
  int learning = 0, count = trial->model->signature->weights.count;
  for (int i = 0; i < count; i++) learning += reference.gradients[i][trial_weight_length(trial, i) / 2] != 0;
  cr_expect_gt(2 * learning, count, "few weights of %s have a gradient", file->path);
  expect_compiled_to_agree(trial, reference, INTERPRETER);
  expect_agreement_everywhere(trial, reference);
  expect_unoptimised_to_agree(trial, reference, "native");
  expect_gpu_to_agree(trial, reference, true);
  trial_close(trial);
}

ParameterizedTestParameters(agreement, finite_differences) {
  return find_test_files(IS_SANITIZED ? "tests/models/*.seq" : "{examples/*,tests/models}/*.seq");
}

ParameterizedTest(TestFile *file, agreement, finite_differences) {
  Trial *trial =
      strstr(file->path, "/tests/models/") ? trial_open(file->path, "") : open_at_width(file->path, 7);
  if (!trial->examples.count) trial_fill_at_random(trial, 2);
  // A detached value moves the loss, but is meant to have no gradient. C code rounds to single precision.
  if (!trial->model->signature->detaches && !trial->model->signature->foreigns.count)
    expect_finite_differences_to_agree(trial, reference_learning(trial));
  trial_close(trial);
}

Test(agreement, a_small_error_in_one_gradient_is_noticed) {
  Trial *trial = open_at_width(SOURCE_DIR "/examples/lstm/adding.seq", 7);
  Learning wanted = reference_learning(trial), found = reference_learning(trial);
  cr_expect_null(find_difference(trial, wanted, found, 1e-4));
  for (int i = 0; i < trial_weight_length(trial, 0); i++) found.gradients[0][i] *= 1.001;
  cr_expect_not_null(find_difference(trial, wanted, found, 1e-4));
  found = reference_learning(trial);
  found.gradients[1][0] = NAN;
  cr_expect_not_null(find_difference(trial, wanted, found, 1e-4));
  trial_close(trial);
}

ParameterizedTestParameters(agreement, pytorch) { return find_test_files("tests/recorded/*.seq"); }

ParameterizedTest(TestFile *file, agreement, pytorch) {
  Trial *trial = trial_open(file->path, "");
  json_t *recorded = json_load_file(
      arena_format(trial->arena, "%.*sjson", (int)strlen(file->path) - 3, file->path), 0, NULL);
  cr_assert_not_null(recorded);
  trial_fill_from_json(trial, recorded);
  trial->outside_training = json_is_false(json_object_get(recorded, "training"));
  Learning wanted = {json_number_value(json_object_get(recorded, "loss")),
                     NEW_ARRAY(trial->arena, double *, trial->model->signature->weights.count)};
  EACH(weight, trial->model->signature->weights) {
    Numbers gradient =
        flatten_json(trial->arena, json_object_get(json_object_get(recorded, "gradients"), weight.path));
    cr_assert_eq(gradient.count, trial_weight_length(trial, weight_index));
    wanted.gradients[weight_index] = gradient.items;
  }
  const char *difference = find_difference(trial, wanted, reference_learning(trial), 1e-8);
  cr_expect_null(difference, "%s: %s", trial->path, difference);
  // Training draws its own masks, so there the evaluator stands in for the recording.
  if (trial->outside_training) {
    trial->outside_training = false;
    wanted = reference_learning(trial);
  }
  expect_compiled_to_agree(trial, wanted, "native");
  expect_gpu_to_agree(trial, wanted, true);
  json_decref(recorded);
  trial_close(trial);
}
