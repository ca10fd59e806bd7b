// A compiled model's command line.
#pragma once

#include "seq/model.h"

// Returns the exit status: 0, 1 for a bad file or run, or 2 for a bad command line.
int seq_main(const SeqModel *model, int argc, char **argv);
