// What `eval` says of an output of numbers: its errors, and how its quantiles and its forecasts do.
#pragma once

#include "train/residuals.h"

#include <jansson.h>

// False when memory runs out.
bool add_number_figures(json_t *figures, const SeqVocabularies *vocabularies, int32_t port,
                        const SeqOutputResiduals *sums);
