// The cells that a search has met, and what it tries next.
//
// A search is a list of rounds. What a round tries follows from the seed and from the results of all but the
// last `lag` rounds before it. So that many can run at once, and the order in which they end changes nothing.
#pragma once

#include "search/cell.h"
#include "search/trial.h"

enum { POOL_SIZE = 100, MOST_TASKS = TASK_COUNT + 1, FILTER = 0 };

typedef struct {
  int task;
  Settings settings;
  double figure; // NAN if it diverged
} Trial;

typedef struct Candidate {
  const char *name;
  const struct Candidate *parent; // NULL for LSTM and GRU
  const char *definition;
  Cell cell;
  // By the rounds that have been counted:
  Trial best[MOST_TASKS];
  int trial_count;
  bool has_passed;
  double fitness;
} Candidate;

typedef LIST(Candidate *) Candidates;

// clang-format off
#define OUTCOMES(X) \
  X(RUNNING, "running") \
  X(PASSED, "passed") \
  X(FORGOT, "forgot")     /* it failed the filter */ \
  X(TRAILED, "trailed")   /* it fell too far behind the GRU on a task */ \
  X(DIVERGED, "diverged") /* in every trial of a task */ \
  X(UNFIT, "unfit")       /* the model cannot be built around it */ \
  X(CRASHED, "crashed")
// clang-format on

#define AS_ENUM(id, name) OUTCOME_##id,
typedef enum { OUTCOMES(AS_ENUM) OUTCOME_COUNT } Outcome;
#undef AS_ENUM

typedef struct {
  Candidate *candidate;
  bool is_new;
  int repeats; // mutants that were passed over for it, as seen before
  Outcome outcome;
  LIST(Trial) trials;
  double seconds;
} Round;

typedef struct {
  Arena *arena;
  SearchTasks tasks; // the filter first
  int64_t seed;
  int trial_count; // in a round, for each task
  int lag;
  Candidate *gru, *lstm;
  LIST(Round) rounds;
  int counted; // rounds whose results the candidates hold
  int mutant_count;
  Map by_name, by_fingerprint;
  Candidates passed; // the fittest first
} Pool;

// With the prelude's GRU and LSTM. The fields up to `lag` are the caller's to set.
void open_pool(Pool *pool);
// NULL if the definition is not of the kind that the search writes.
Candidate *add_mutant(Pool *pool, const Candidate *parent, const char *definition);

// How many rounds must have ended before the next can be planned.
int rounds_needed(const Pool *pool);
void plan_round(Pool *pool);
// Takes in the results of the rounds before that one, which have all ended.
void count_rounds(Pool *pool, int end);

// 1 if the figure is the same as the other's, and more if it is better. Where both are above 0, it is their
// ratio.
double relative_merit(const SearchTask *task, double figure, double other);
// The dice of one round or one final measure.
Rng rng_for(const Pool *pool, SeqKeyUse use, int number);
