// Gives a message and exit status 1 in place of a crash that is the user's to mend: one in `extern` C code,
// or an instruction that this processor lacks.
#pragma once

#include "common/error.h"
#include "seq/model.h"

// Fails if this processor cannot run the model's kernels. Also claims AMX, if the model uses it.
bool check_processor(const SeqModel *model, SeqError *error);

// For what check_processor cannot foresee.
void explain_crashes(const SeqModel *model);
