// The way from a checked graph to the plans that run it.
#pragma once

#include "base/diagnostic.h"
#include "plan/plan.h"

// False after an internal error.
bool make_plans(const Graph *model, bool optimises, Plan *plans[SEQ_PLAN_COUNT], Diagnostics *diagnostics);
