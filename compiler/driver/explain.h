// `seqc explain`: a model's weights and values, what a position costs, and what runs where.
#pragma once

#include "passes/chunks.h"
#include "plan/plan.h"

void explain(FILE *out, Plan *const plans[SEQ_PLAN_COUNT], ChunkObstacles unchunked, bool as_json);
