// `seqc search`: looks for better cells, as Jozefowicz, Zaremba and Sutskever (2015) did.
#pragma once

#include "driver/options.h"

void search_for_cells(Arena *arena, const Options *options, const Target *target, Diagnostics *diagnostics);
