// Random programs against the reference evaluator: interpreted as loops, optimised, with -O0 and on an
// emulated GPU. To try many more, from seed 500 on:
//   SEQ_RANDOM_PROGRAMS=1000 SEQ_FIRST_SEED=500 build/tests/compiler/test_compiler --filter 'random/*'
#include "compiler/agreement.h"
#include "compiler/random_program.h"
#include "compiler/random_scan.h"
#include "seq/random.h"
#include "support/shell.h"

#include <criterion/criterion.h>
#include <criterion/parameterized.h>
#include <stdlib.h>
#include <string.h>

TestSuite(random, .init = scratch_enter, .fini = scratch_leave);

static uint32_t setting(const char *name, uint32_t otherwise) {
  const char *text = getenv(name);
  return text ? (uint32_t)strtoul(text, NULL, 10) : otherwise;
}

static void free_seeds(struct criterion_test_params *parameters) { cr_free(parameters->params); }

static struct criterion_test_params list_seeds(uint32_t usual_count) {
  uint32_t count = setting("SEQ_RANDOM_PROGRAMS", usual_count), *seeds = cr_calloc(count, sizeof *seeds);
  for (uint32_t i = 0; i < count; i++) seeds[i] = setting("SEQ_FIRST_SEED", 0) + i;
  return cr_make_param_array(uint32_t, seeds, count, free_seeds);
}

// A chaotic cell magnifies rounding until no two ways of computing it agree. The evaluator alone tells such a
// case: its own results move by a tenth of the tolerance when each weight moves by its last bit.
static bool is_chaotic(Trial *trial, Learning reference) {
  double **kept = trial->weights;
  trial->weights = NEW_ARRAY(trial->arena, double *, trial->model->signature->weights.count);
  EACH(weight, trial->model->signature->weights) {
    int length = trial_weight_length(trial, weight_index);
    trial->weights[weight_index] = NEW_ARRAY(trial->arena, double, length);
    for (int i = 0; i < length; i++)
      trial->weights[weight_index][i] =
          kept[weight_index][i] *
          (1 + (seq_subkey((uint32_t)weight_index, (uint32_t)i) & 1 ? 0x1p-23 : -0x1p-23));
  }
  const char *difference = find_difference(trial, reference, reference_learning(trial), 1e-5);
  trial->weights = kept;
  if (difference) cr_log_info("%s is chaotic, as %s", trial->path, difference);
  return difference;
}

// With weights halved, if need be, until it is not chaotic.
static Learning calm_reference(Trial *trial) {
  Learning reference = reference_learning(trial);
  for (int halvings = 0; halvings < 3 && is_chaotic(trial, reference); halvings++) {
    EACH(weight, trial->model->signature->weights)
      for (int i = 0; i < trial_weight_length(trial, weight_index); i++) trial->weights[weight_index][i] /= 2;
    reference = reference_learning(trial);
  }
  return reference;
}

Test(random, many_programs_have_fixed_axes) {
  Arena *arena = arena_new();
  int count = 0;
  for (uint32_t seed = 0; seed < 30; seed++) count += strstr(random_program(arena, seed), "  axis ") != NULL;
  cr_expect_geq(count, 10);
  arena_free(arena);
}

static Trial *open_random(Arena *arena, const char *text, uint32_t seed) {
  const char *path = arena_format(arena, "seed-%u.seq", seed);
  write_file(path, text);
  cr_log_info("%s", text);
  Trial *trial = trial_open(path, "");
  trial_fill_at_random(trial, seed);
  return trial;
}

static const char *cpu_for(uint32_t seed) {
  const char *cpu = instruction_sets[seed % COUNT_OF(instruction_sets)];
  return machine_runs(cpu) ? cpu : "native";
}

ParameterizedTestParameters(random, programs_agree) { return list_seeds(20); }

ParameterizedTest(const uint32_t *seed, random, programs_agree) {
  Arena *arena = arena_new();
  Trial *trial = open_random(arena, random_program(arena, *seed), *seed);
  Learning reference = calm_reference(trial);
  expect_compiled_to_agree(trial, reference, INTERPRETER);
  expect_compiled_to_agree(trial, reference, cpu_for(*seed));
  expect_unoptimised_to_agree(trial, reference, cpu_for(*seed));
  expect_gpu_to_agree(trial, reference, *seed % 6 != 5);
  trial_close(trial);
  arena_free(arena);
}

ParameterizedTestParameters(random, scans_agree) { return list_seeds(12); }

ParameterizedTest(const uint32_t *seed, random, scans_agree) {
  Arena *arena = arena_new();
  Trial *trial = open_random(arena, random_scan(arena, *seed), *seed);
  trial_lengthen(trial);
  Learning reference = calm_reference(trial);
  expect_compiled_to_agree(trial, reference, cpu_for(*seed));
  expect_gpu_to_agree(trial, reference, true);
  if (*seed % 8 < 2) expect_compiled_to_agree(trial, reference, INTERPRETER);
  trial_close(trial);
  arena_free(arena);
}

ParameterizedTestParameters(random, attentions_agree) { return list_seeds(16); }

ParameterizedTest(const uint32_t *seed, random, attentions_agree) {
  Arena *arena = arena_new();
  Trial *trial = open_random(arena, random_attention(arena, *seed, false), *seed);
  if (*seed % 2) trial_lengthen(trial);
  Learning reference = calm_reference(trial);
  expect_compiled_to_agree(trial, reference, cpu_for(*seed));
  expect_gpu_to_agree(trial, reference, *seed % 8 != 6);
  if (*seed % 4 == 0) expect_compiled_to_agree(trial, reference, INTERPRETER);
  if (*seed % 4 == 2) expect_unoptimised_to_agree(trial, reference, cpu_for(*seed));
  if (*seed % 2 == 0 && !trial->model->signature->foreigns.count)
    expect_finite_differences_to_agree(trial, reference);
  trial_close(trial);
  arena_free(arena);
}

ParameterizedTestParameters(random, chunks_agree) { return list_seeds(9); }

// A processor runs the chunk form much sooner than the emulator does.
ParameterizedTest(const uint32_t *seed, random, chunks_agree) {
  Arena *arena = arena_new();
  Trial *trial = open_random(arena, random_linear_cell(arena, *seed), *seed);
  trial->forms_chunks = true;
  trial_plan(trial, true);
  trial_lengthen(trial);
  expect_only_chunks(trial);
  Learning reference = calm_reference(trial);
  expect_compiled_to_agree(trial, reference, *seed % 12 == 7 ? INTERPRETER : cpu_for(*seed));
  if (*seed % 3 == 0) expect_gpu_to_agree(trial, reference, true);
  trial_close(trial);
  arena_free(arena);
}

ParameterizedTestParameters(random, tasks_agree) { return list_seeds(8); }

ParameterizedTest(const uint32_t *seed, random, tasks_agree) {
  Arena *arena = arena_new();
  Trial *trial = open_random(arena, random_task(arena, *seed), *seed);
  if (*seed % 4 == 1) trial_lengthen(trial);
  Learning reference = calm_reference(trial);
  expect_compiled_to_agree(trial, reference, cpu_for(*seed));
  if (*seed % 2)
    expect_gpu_to_agree(trial, reference, true);
  else
    expect_compiled_to_agree(trial, reference, INTERPRETER);
  trial_close(trial);
  arena_free(arena);
}
