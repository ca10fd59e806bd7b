// Turns a crash that is the user's to mend into a message and exit status 1: one in `extern` C code, or an
// instruction that check_processor does not know to be missing.
#pragma once

#include "seq/model.h"

void explain_crashes(const SeqModel *model);
