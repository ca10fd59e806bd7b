#include "cli/forecast_figures.h"

#include "cli/print.h"

#include <math.h>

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

bool add_forecast_figures(json_t *figures, const SeqForecastComparison *comparison) {
  return add_errors(figures, &comparison->all, comparison->season) &&
         (!comparison->season ||
          json_object_set_new(figures, "season", json_integer(comparison->season)) == 0) &&
         add_table(figures, comparison, false) &&
         (comparison->data->names.size == 0 || add_table(figures, comparison, true));
}
