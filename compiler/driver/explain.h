// `seqc explain`: a model's weights and values, what a position costs, and what runs where.
#pragma once

#include "plan/plan.h"

void explain(FILE *out, Plan *const plans[SEQ_PLAN_COUNT], bool as_json);
