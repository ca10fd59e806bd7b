// Outputs that are read from a plan that has run to its end, and not chosen step by step.
#pragma once

#include "core/search.h"

// As seq_search, for a lead with `crf` or `ctc`.
bool seq_read_lead(SeqEnsemble ensemble, SeqBatch batch, const SeqSearch *settings, SeqFound *found);
// Gives each hypothesis the other outputs, and its own quantiles. The machines must be as the search left
// them.
bool seq_read_others(SeqEnsemble ensemble, SeqBatch batch, const SeqSearch *settings, SeqFound *found);
