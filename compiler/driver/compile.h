// The way from a checked graph to the plans that run it.
#pragma once

#include "base/diagnostic.h"
#include "passes/chunks.h"
#include "plan/plan.h"

// A bit for each SeqPlanKind.
typedef enum {
  NO_PLANS = 0,
  PLANS_TO_INITIALISE = 1 << SEQ_PLAN_FIRST_VALUES,
  PLANS_TO_PREDICT = (1 << SEQ_PLAN_PREDICT) | (1 << SEQ_PLAN_FOLLOW),
  // On short examples, by the loss or the accuracy.
  PLANS_TO_TRAIN = (1 << SEQ_PLAN_FIRST_VALUES) | (1 << SEQ_PLAN_TRAIN) | (1 << SEQ_PLAN_EVAL),
  ALL_PLANS = (1 << SEQ_PLAN_COUNT) - 1,
  PLANS_TO_LEARN = ALL_PLANS & ~(1 << SEQ_PLAN_INSPECT) & ~(1 << SEQ_PLAN_TRACE),
  PLANS_TO_INFER =
      ALL_PLANS & ~(1 << SEQ_PLAN_TRAIN) & ~(1 << SEQ_PLAN_TRAIN_WINDOW) & ~(1 << SEQ_PLAN_TRACE),
} PlanKinds;

// The plans that are not among `kinds` are empty. False after an internal error.
bool make_plans(const Graph *model, PlanKinds kinds, Strategy strategy, Plan *plans[SEQ_PLAN_COUNT],
                Diagnostics *diagnostics);
// Of the plan for training on a GPU.
ChunkObstacles explain_chunks(const Graph *model);
// For a model in which examine_for_streaming finds no obstacle. NULL after an internal error.
Plan *plan_stream(const Graph *model, bool optimises, Diagnostics *diagnostics);
