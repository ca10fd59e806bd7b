// Random programs against the reference evaluator, optimised and not. To try many more, from seed 500 on:
//   SEQ_RANDOM_PROGRAMS=1000 SEQ_FIRST_SEED=500 build/tests/compiler/test_compiler --filter 'random/*'
#include "compiler/agreement.h"
#include "compiler/random_program.h"
#include "support/shell.h"

#include <criterion/criterion.h>
#include <criterion/parameterized.h>
#include <stdlib.h>

TestSuite(random, .init = scratch_enter, .fini = scratch_leave);

static uint32_t setting(const char *name, uint32_t otherwise) {
  const char *text = getenv(name);
  return text ? (uint32_t)strtoul(text, NULL, 10) : otherwise;
}

static void free_seeds(struct criterion_test_params *parameters) { cr_free(parameters->params); }

ParameterizedTestParameters(random, programs_agree) {
  uint32_t count = setting("SEQ_RANDOM_PROGRAMS", 30), *seeds = cr_calloc(count, sizeof *seeds);
  for (uint32_t i = 0; i < count; i++) seeds[i] = setting("SEQ_FIRST_SEED", 0) + i;
  return cr_make_param_array(uint32_t, seeds, count, free_seeds);
}

ParameterizedTest(const uint32_t *seed, random, programs_agree) {
  Arena *arena = arena_new();
  const char *path = arena_format(arena, "seed-%u.seq", *seed), *text = random_program(arena, *seed);
  write_file(path, text);
  cr_log_info("%s", text);
  Trial *trial = trial_open(path, "");
  trial_fill_at_random(trial, *seed);
  const char *cpu = instruction_sets[*seed % COUNT_OF(instruction_sets)];
  if (!machine_runs(cpu)) cpu = "native";
  Learning reference = reference_learning(trial);
  expect_compiled_to_agree(trial, reference, cpu);
  expect_unoptimised_to_agree(trial, reference, cpu);
  trial_close(trial);
  arena_free(arena);
}
