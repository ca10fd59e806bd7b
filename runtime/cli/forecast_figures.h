// What `eval` says of forecasts, beside their errors.
#pragma once

#include "train/forecasts.h"

#include <jansson.h>

// Adds the baselines and MASE, and the tables `by_step` and `by_group`. False when memory runs out.
bool add_forecast_figures(json_t *figures, const SeqForecastComparison *comparison);
