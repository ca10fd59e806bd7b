#include "weights/stored_units.h"

#include "weights/facts.h"

#include <math.h>
#include <stdlib.h>

static bool read_count(const SeqTensorFile *file, const char *key, const char *text, int32_t *count,
                       SeqError *error) {
  char *end = NULL;
  long long number = text ? strtoll(text, &end, 10) : 0;
  *count = (int32_t)number;
  return !text || (*end == '\0' && number > 0 && number <= INT32_MAX) ||
         seq_fail(error, SEQ_BAD_WEIGHTS, "`%s` in %s is not a whole number above 0", key, file->path);
}

static bool read_numbers(const char *text, int32_t width, float above, float *numbers) {
  json_t *array = json_loads(text, 0, NULL);
  bool ok = json_array_size(array) == (size_t)width;
  for (int32_t i = 0; ok && i < width; i++) {
    const json_t *item = json_array_get(array, (size_t)i);
    numbers[i] = (float)json_number_value(item);
    ok = json_is_number(item) && isfinite(numbers[i]) && numbers[i] > above;
  }
  json_decref(array);
  return ok;
}

// Weights that were trained on numbers of another scale fit the same tensors, and would give nonsense.
static bool load_port(const SeqTensorFile *file, const SeqPort *port, SeqUnits *units, SeqError *error) {
  const char *means = NULL, *deviations = NULL, *rate = NULL;
  if (!seq_find_fact(file, "mean", port, &means) || !seq_find_fact(file, "deviation", port, &deviations) ||
      !seq_find_fact(file, "sample_rate", port, &rate) ||
      (port->standardize && !seq_units_reserve(units, port->width)))
    return seq_out_of_memory(error);
  if (!read_count(file, "sample_rate", rate, &units->sample_rate, error)) return false;
  if (!port->standardize)
    return !(means || deviations) ||
           seq_fail(error, SEQ_BAD_WEIGHTS,
                    "%s was trained with `%s` standardised, but the model has no `standardize: true` there; "
                    "add that, or train new weights for this program",
                    file->path, port->name);
  if (!means || !deviations)
    return seq_fail(error, SEQ_BAD_WEIGHTS,
                    "`%s` has `standardize: true`, but %s has no %s for it; drop that option, or train new "
                    "weights for this program",
                    port->name, file->path, means ? "deviation" : "mean");
  return (read_numbers(means, port->width, -INFINITY, units->means) &&
          read_numbers(deviations, port->width, 0, units->deviations)) ||
         seq_fail(error, SEQ_BAD_WEIGHTS,
                  "the mean and deviation of `%s` in %s are not %d number%s each, with deviations above 0",
                  port->name, file->path, port->width, seq_plural(port->width));
}

static bool load_count(const SeqTensorFile *file, const char *key, int32_t *count, SeqError *error) {
  return read_count(file, key, json_string_value(json_object_get(file->metadata, key)), count, error);
}

// Without `horizon_inputs`, such an input was given the rows of the past, and the horizon had to be as long.
static bool check_horizon_inputs(const SeqTensorFile *file, const SeqVocabularies *vocabularies,
                                 SeqError *error) {
  const SeqModel *model = vocabularies->model;
  SeqCut cut = vocabularies->cut;
  if (!cut.horizon || cut.horizon != cut.segment || json_object_get(file->metadata, "horizon_inputs"))
    return true;
  for (const SeqPort *port = model->ports; port < model->ports + model->port_count; port++)
    if (port->holds_horizon)
      return seq_fail(
          error, SEQ_BAD_WEIGHTS,
          "%s was trained with the past's rows in `%s`, which now holds the horizon's; train new weights, or "
          "declare it and the output `along` the input that holds the past",
          file->path, port->name);
  return true;
}

bool seq_units_load(const SeqTensorFile *file, SeqVocabularies *vocabularies, SeqError *error) {
  const SeqModel *model = vocabularies->model;
  for (int32_t port = 0; port < model->port_count; port++)
    if (!load_port(file, &model->ports[port], &vocabularies->units[port], error)) return false;
  SeqCut *cut = &vocabularies->cut;
  return load_count(file, "segment", &cut->segment, error) &&
         load_count(file, "stride", &cut->stride, error) &&
         load_count(file, "horizon", &cut->horizon, error) &&
         load_count(file, "longest_output", &vocabularies->longest_output, error) &&
         check_horizon_inputs(file, vocabularies, error);
}

// Nine digits tell every float from its neighbours.
static bool store_numbers(json_t *metadata, const char *fact, const SeqPort *port, const float *numbers) {
  if (!numbers) return true;
  json_t *array = json_array();
  bool ok = array;
  for (int32_t i = 0; ok && i < port->width; i++)
    ok = json_array_append_new(array, json_real(numbers[i])) == 0;
  char *text = ok ? json_dumps(array, JSON_COMPACT | JSON_REAL_PRECISION(9)) : NULL;
  ok = text && seq_store_fact(metadata, fact, port, text);
  free(text);
  json_decref(array);
  return ok;
}

static bool store_count(json_t *metadata, const char *key, int32_t count) {
  return !count || json_object_set_new(metadata, key, json_sprintf("%d", count)) == 0;
}

bool seq_units_store(json_t *metadata, const SeqVocabularies *vocabularies) {
  for (int32_t index = 0; index < vocabularies->model->port_count; index++) {
    const SeqPort *port = &vocabularies->model->ports[index];
    const SeqUnits *units = &vocabularies->units[index];
    char rate[16];
    (void)snprintf(rate, sizeof rate, "%d", units->sample_rate);
    if (!store_numbers(metadata, "mean", port, units->means) ||
        !store_numbers(metadata, "deviation", port, units->deviations) ||
        (units->sample_rate && !seq_store_fact(metadata, "sample_rate", port, rate)))
      return false;
  }
  SeqCut cut = vocabularies->cut;
  int32_t ahead_count = 0;
  for (int32_t index = 0; cut.horizon && index < vocabularies->model->port_count; index++)
    ahead_count += vocabularies->model->ports[index].holds_horizon;
  return store_count(metadata, "horizon_inputs", ahead_count) &&
         store_count(metadata, "segment", cut.segment) && store_count(metadata, "stride", cut.stride) &&
         store_count(metadata, "horizon", cut.horizon) &&
         store_count(metadata, "longest_output", vocabularies->longest_output);
}
