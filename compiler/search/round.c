#include "search/round.h"

// As in the paper.
static const double least_recall = 0.95, least_merit = 0.9;

#define AS_NAME(id, name) name,
static const char *const outcomes[] = {OUTCOMES(AS_NAME)};

// A new cell starts where its parent did best, so that one unlucky draw does not lose it.
static Settings choose_settings(const SearchTask *task, const Round *round, Trial inherited, bool is_first,
                                Rng *rng) {
  if (!is_first || !round->is_new) return draw_settings(task, rng);
  return isnan(inherited.figure) ? usual_settings(task) : inherited.settings;
}

static Outcome try_task(const WorkerContext *worker_context, const Pool *pool, int index, Round *round,
                        Rng *rng) {
  const SearchTask *task = &pool->tasks.items[index];
  const Candidate *candidate = round->candidate;
  if (!build_trial(worker_context, task, candidate->definition)) return OUTCOME_UNFIT;
  if (candidate == pool->gru && round->is_new) check_test_data(worker_context, task);
  Trial inherited =
      candidate->parent && index != FILTER ? candidate->parent->best[index] : (Trial){.figure = NAN};
  double merit = -INFINITY, figure = NAN;
  for (int i = 0; i < (index == FILTER ? 1 : pool->trial_count) && !worker_context->diagnostics->error_count;
       i++) {
    Settings settings = choose_settings(task, round, inherited, i == 0, rng);
    figure = run_trial(worker_context, task, settings, draw_bits(rng), SPLIT_VALID);
    PUSH(worker_context->arena, round->trials, (Trial){index, settings, figure});
    merit = fmax(merit, relative_merit(task, figure, pool->gru->best[index].figure));
  }
  if (isinf(merit)) return OUTCOME_DIVERGED;
  if (index == FILTER) return figure < least_recall ? OUTCOME_FORGOT : OUTCOME_PASSED;
  return merit < least_merit ? OUTCOME_TRAILED : OUTCOME_PASSED;
}

// Only a new mutant drops out at the first task that it fails.
json_t *play_round(const WorkerContext *worker_context, const void *context, int number) {
  const Pool *pool = context;
  Round round = pool->rounds.items[number];
  Rng rng = rng_for(pool, SEQ_KEY_UPDATE, number);
  bool may_drop_out = round.is_new && round.candidate->parent;
  round.outcome = OUTCOME_PASSED;
  for (int task = round.is_new ? FILTER : FILTER + 1;
       task < pool->tasks.count && round.outcome == OUTCOME_PASSED &&
       !worker_context->diagnostics->error_count;
       task++) {
    Outcome outcome = try_task(worker_context, pool, task, &round, &rng);
    if (may_drop_out) round.outcome = outcome;
  }
  return describe_result(pool, &round);
}

json_t *describe_result(const Pool *pool, const Round *round) {
  json_t *trials = json_array();
  EACH(trial, round->trials)
    json_array_append_new(trials, json_pack("{ss sf sf sf so?}", "task", pool->tasks.items[trial.task].name,
                                            "rate", trial.settings.rate, "clip", trial.settings.clip, "init",
                                            trial.settings.init, "figure", json_real(trial.figure)));
  return json_pack("{ss so}", "outcome", outcomes[round->outcome], "trials", trials);
}

static bool read_trial(const Pool *pool, json_t *entry, Trial *trial) {
  const char *name = NULL;
  json_t *figure = NULL;
  Settings *settings = &trial->settings;
  if (json_unpack(entry, "{ss sF sF sF so}", "task", &name, "rate", &settings->rate, "clip", &settings->clip,
                  "init", &settings->init, "figure", &figure) != 0)
    return false;
  trial->figure = json_is_number(figure) ? json_number_value(figure) : NAN;
  for (trial->task = 0; trial->task < pool->tasks.count; trial->task++)
    if (!strcmp(pool->tasks.items[trial->task].name, name)) return true;
  return false;
}

bool read_result(const Pool *pool, json_t *result, Round *round) {
  const char *outcome = NULL;
  json_t *trials = NULL;
  if (json_unpack(result, "{ss so}", "outcome", &outcome, "trials", &trials) != 0) return false;
  for (size_t i = 0; i < json_array_size(trials); i++) {
    Trial trial;
    if (!read_trial(pool, json_array_get(trials, i), &trial)) return false;
    PUSH(pool->arena, round->trials, trial);
  }
  for (Outcome each = OUTCOME_PASSED; each < OUTCOME_COUNT; each++)
    if (!strcmp(outcomes[each], outcome)) round->outcome = each;
  return round->outcome != OUTCOME_RUNNING;
}
