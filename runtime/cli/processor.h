// Whether this processor can run the model's kernels.
#pragma once

#include "common/error.h"
#include "seq/model.h"

#define BUILD_IT_HERE "build it again on this machine, or with --cpu x86-64, and the same weights will serve"

// Also claims AMX, if the model uses it.
bool check_processor(const SeqModel *model, SeqError *error);
