#include "search/finals.h"

#include <stdlib.h>

typedef struct {
  const Pool *pool;
  Standings finalists;
} Finals;

// A job is one finalist on one task.
static Standing *standing_of(const Finals *finals, int job, int *task) {
  int task_count = finals->pool->tasks.count - 1;
  *task = FILTER + 1 + job % task_count;
  return &finals->finalists.items[job / task_count];
}

// Every finalist gets the same seeds, which lie above all that a round can draw.
static json_t *measure(const WorkerContext *worker_context, const void *context, int number) {
  const Pool *pool = ((const Finals *)context)->pool;
  int index = 0;
  const Candidate *candidate = standing_of(context, number, &index)->candidate;
  const SearchTask *task = &pool->tasks.items[index];
  Rng rng = rng_for(pool, SEQ_KEY_SAMPLES, index);
  json_t *figures = json_array();
  if (isnan(candidate->best[index].figure) || !build_trial(worker_context, task, candidate->definition))
    return figures;
  for (int i = 0; i < FINAL_SEEDS && !worker_context->diagnostics->error_count; i++) {
    double figure = run_trial(worker_context, task, candidate->best[index].settings,
                              (1LL << 32) + draw_bits(&rng), SPLIT_TEST);
    if (isfinite(figure)) json_array_append_new(figures, json_real(figure));
  }
  return figures;
}

static Measure summarise(const json_t *figures) {
  size_t count = json_array_size(figures);
  double mean = count ? 0 : NAN, squares = 0;
  for (size_t i = 0; i < count; i++) mean += json_number_value(json_array_get(figures, i)) / (double)count;
  if (count != FINAL_SEEDS) return (Measure){NAN, NAN, mean};
  for (size_t i = 0; i < FINAL_SEEDS; i++)
    squares += pow(json_number_value(json_array_get(figures, i)) - mean, 2);
  return (Measure){mean, sqrt(squares / (FINAL_SEEDS - 1)), mean};
}

static bool measure_all(const Finals *finals, Workers *workers) {
  int count = finals->finalists.count * (finals->pool->tasks.count - 1);
  for (int started = 0, ended = 0; ended < count; ended++) {
    for (; started < count && has_idle_worker(workers); started++)
      if (!start_job(workers, measure, finals, started)) return false;
    JobResult ending;
    if (!wait_for_job(workers, &ending)) return false;
    int task = 0;
    Standing *standing = standing_of(finals, ending.number, &task);
    standing->measures[task] = summarise(ending.result);
    json_decref(ending.result);
  }
  return true;
}

static int compare_standings(const void *left, const void *right) {
  const Standing *a = left, *b = right;
  return a->fitness != b->fitness ? (a->fitness < b->fitness) - (a->fitness > b->fitness)
                                  : strverscmp(a->candidate->name, b->candidate->name);
}

static void rank(const Finals *finals) {
  const Pool *pool = finals->pool;
  Standings finalists = finals->finalists;
  Standing gru = {0};
  EACH(standing, finalists)
    if (standing.candidate == pool->gru) gru = standing;
  for (Standing *standing = finalists.items; standing < finalists.items + finalists.count; standing++) {
    standing->fitness = INFINITY;
    for (int task = FILTER + 1; task < pool->tasks.count; task++)
      standing->fitness =
          fmin(standing->fitness, relative_merit(&pool->tasks.items[task], standing->measures[task].mean,
                                                 gru.measures[task].finite_mean));
  }
  if (finalists.count) qsort(finalists.items, (size_t)finalists.count, sizeof(Standing), compare_standings);
}

bool hold_finals(const Pool *pool, int keep, Workers *workers, Standings *standings) {
  Finals finals = {.pool = pool};
  Standings others = {0};
  EACH(candidate, pool->passed) {
    if (!candidate->parent || keep-- > 0)
      PUSH(pool->arena, finals.finalists, (Standing){candidate, .is_finalist = true});
    else if (candidate_index < POOL_SIZE)
      PUSH(pool->arena, others, (Standing){.candidate = candidate});
  }
  if (!measure_all(&finals, workers)) return false;
  rank(&finals);
  *standings = finals.finalists;
  EACH(standing, others) PUSH(pool->arena, *standings, standing);
  return true;
}
