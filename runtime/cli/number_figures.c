#include "cli/number_figures.h"

#include "common/json.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool add_mean(json_t *figures, const char *name, double sum, double count) {
  return json_object_set_new(figures, name, json_finite(count > 0 ? sum / count : NAN)) == 0;
}

static bool add_errors(json_t *figures, const SeqForecastErrors *errors, bool has_season) {
  return add_mean(figures, "mse", errors->model.squared, errors->model.count) &&
         add_mean(figures, "mae", errors->model.absolute, errors->model.count) &&
         add_mean(figures, "mase", errors->scaled.absolute, errors->scaled.count) &&
         add_mean(figures, "last_value_mse", errors->last_value.squared, errors->last_value.count) &&
         add_mean(figures, "last_value_mae", errors->last_value.absolute, errors->last_value.count) &&
         (!has_season ||
          (add_mean(figures, "seasonal_mse", errors->seasonal.squared, errors->seasonal.count) &&
           add_mean(figures, "seasonal_mae", errors->seasonal.absolute, errors->seasonal.count)));
}

static bool add_table(json_t *figures, const SeqForecastComparison *comparison, bool is_by_group) {
  const SeqVocabulary *names = &comparison->data->names;
  const SeqForecastErrors *errors = is_by_group ? comparison->by_group.data : comparison->by_step.data;
  json_t *table = json_array();
  bool ok = json_object_set_new(figures, is_by_group ? "by_group" : "by_step", table) == 0;
  for (int32_t i = 0; ok && i < (is_by_group ? names->size : comparison->cut.horizon); i++) {
    SeqText name = is_by_group ? seq_vocabulary_spelling(names, i) : seq_text("");
    json_t *row =
        is_by_group ? json_pack("{ss%}", "group", name.start, name.length) : json_pack("{si}", "step", i + 1);
    ok = json_array_append_new(table, row) == 0 && add_errors(row, &errors[i], comparison->season);
  }
  return ok;
}

// Adds the baselines and MASE, and the tables `by_step` and `by_group`. False when memory runs out.
static bool add_forecast_figures(json_t *figures, const SeqForecastComparison *comparison) {
  return add_errors(figures, &comparison->all, comparison->season) &&
         (!comparison->season ||
          json_object_set_new(figures, "season", json_integer(comparison->season)) == 0) &&
         add_table(figures, comparison, false) &&
         (comparison->data->names.size == 0 || add_table(figures, comparison, true));
}

// As the program spelt it, and not as the float that is nearest.
static json_t *json_level(float level) {
  char text[32];
  snprintf(text, sizeof text, "%g", level);
  return json_real(strtod(text, NULL));
}

static bool add_levels(json_t *figures, const SeqPort *port, const SeqOutputResiduals *sums) {
  const SeqLevelSums *levels = sums->levels.data;
  double pinball = 0;
  for (int32_t level = 0; level < port->level_count; level++)
    pinball += levels[level].pinball / port->level_count;
  return add_mean(figures, "pinball", pinball, sums->count) &&
         (port->level_count == 1 || add_mean(figures, "band_coverage", sums->in_band, sums->count));
}

static bool add_level_table(json_t *figures, const SeqPort *port, const SeqOutputResiduals *sums) {
  const SeqLevelSums *levels = sums->levels.data;
  json_t *table = json_array();
  bool ok = json_object_set_new(figures, "by_level", table) == 0;
  for (int32_t level = 0; ok && level < port->level_count; level++) {
    json_t *row = json_pack("{so}", "level", json_level(port->levels[level]));
    ok = json_array_append_new(table, row) == 0 &&
         add_mean(row, "coverage", levels[level].covered, sums->count) &&
         add_mean(row, "pinball", levels[level].pinball, sums->count);
  }
  return ok;
}

bool add_number_figures(json_t *figures, const SeqVocabularies *vocabularies, int32_t port,
                        const SeqOutputResiduals *sums) {
  const SeqPort *output = &vocabularies->model->ports[port];
  return add_mean(figures, "mse", sums->squared, sums->count) &&
         add_mean(figures, "mae", sums->absolute, sums->count) &&
         (!output->standardize || add_mean(figures, "standardized_mse", sums->standardised, sums->count)) &&
         (!vocabularies->units[port].sample_rate ||
          add_mean(figures, "error_to_signal", sums->squared, sums->signal)) &&
         (!output->level_count || add_levels(figures, output, sums)) &&
         (!sums->forecasts.cut.horizon || add_forecast_figures(figures, &sums->forecasts)) &&
         (!output->level_count || add_level_table(figures, output, sums));
}
