#include "weights/metadata.h"

#include <math.h>
#include <stdlib.h>

// To be freed. NULL when memory runs out.
static char *port_key(const char *fact, const SeqPort *port) {
  char *key = NULL;
  return asprintf(&key, "%s.%s", fact, port->name) < 0 ? NULL : key;
}

bool seq_find_fact(const SeqTensorFile *file, const char *fact, const SeqPort *port, const char **text) {
  char *key = port_key(fact, port);
  if (!key) return false;
  *text = json_string_value(json_object_get(file->metadata, key));
  free(key);
  return true;
}

bool seq_store_fact(json_t *metadata, const char *fact, const SeqPort *port, const char *text) {
  char *key = port_key(fact, port);
  bool ok = key && json_object_set_new(metadata, key, json_string(text)) == 0;
  free(key);
  return ok;
}

// Ports
//
// Ports that read in another way fit the same tensors, and would give nonsense without a sign of it.

#define WAY_ON "or train new weights for this program"

typedef enum { TYPE, FROM, LOWERCASE, CONTINUOUS, ALONG, WITHIN } PortFact;
enum { FACT_COUNT = WITHIN + 1 };
static const char *const fact_names[FACT_COUNT] = {"type",       "from",  "lowercase",
                                                   "continuous", "along", "within"};

static char *spell_columns(const SeqPort *port) {
  json_t *columns = json_array();
  bool ok = columns;
  for (int32_t i = 0; ok && i < seq_column_count(port); i++)
    ok = json_array_append_new(columns, json_string(seq_column_name(port, i))) == 0;
  char *text = ok ? json_dumps(columns, 0) : NULL;
  json_decref(columns);
  return text;
}

// To be freed. NULL when memory runs out.
static char *spell_fact(const SeqPort *ports, int32_t index, PortFact fact) {
  const SeqPort *port = &ports[index];
  switch (fact) {
  case TYPE: return strdup(seq_port_kind_name(port->kind));
  case FROM: return spell_columns(port);
  case ALONG: return strdup(port->axis < 0 || port->axis == index ? "" : ports[port->axis].name);
  case WITHIN: return strdup(port->is_nested ? ports[port->parent].name : "");
  case LOWERCASE: return strdup(port->lowercase ? "true" : "false");
  case CONTINUOUS: return strdup(port->continuous ? "true" : "false");
  }
  return NULL;
}

static bool refuse(const SeqTensorFile *file, const SeqPort *port, PortFact fact, const char *stored,
                   const char *own, SeqError *error) {
  if (fact == TYPE)
    return seq_fail(error, SEQ_BAD_WEIGHTS,
                    "`%s` is `%s` in %s, but `%s` in the model; declare it as it was, " WAY_ON, port->name,
                    stored, file->path, own);
  if (fact == ALONG || fact == WITHIN)
    return seq_fail(error, SEQ_BAD_WEIGHTS,
                    "`%s` lies %s %s in %s, but %s %s in the model; declare it as it was, " WAY_ON,
                    port->name, fact_names[fact], *stored ? stored : "no other port", file->path,
                    fact_names[fact], *own ? own : "no other port");
  return seq_fail(
      error, SEQ_BAD_WEIGHTS,
      "`%s` has `%s: %.400s` in %s, but `%s: %.400s` in the model; declare it as it was%s, " WAY_ON,
      port->name, fact_names[fact], stored, file->path, fact_names[fact], own,
      fact == FROM ? " and name the data's columns so" : "");
}

// `named` has the model's ports, under the names that the file knows them by.
static bool check_fact(const SeqTensorFile *file, const SeqModel *model, const SeqPort *named, int32_t index,
                       PortFact fact, SeqError *error) {
  const char *stored = NULL, *type = NULL;
  char *own = spell_fact(model->ports, index, fact), *renamed = spell_fact(named, index, fact);
  bool ok = (own && renamed && seq_find_fact(file, fact_names[fact], &named[index], &stored) &&
             seq_find_fact(file, fact_names[TYPE], &named[index], &type)) ||
            seq_out_of_memory(error);
  if (fact == WITHIN && type && !stored) stored = ""; // only a nested port has this fact
  ok = ok && (!stored || seq_text_is_name(seq_text(stored), own) || strcmp(stored, renamed) == 0 ||
              refuse(file, &model->ports[index], fact, stored, own, error));
  free(own);
  free(renamed);
  return ok;
}

static bool has_port(const SeqModel *model, const char *name) {
  for (int32_t i = 0; i < model->port_count; i++)
    if (strcmp(model->ports[i].name, name) == 0) return true;
  return false;
}

// Its place among the file's ports, or -1 for a new one. One that is only renamed has kept its place.
static int32_t find_place(const json_t *names, const SeqModel *model, int32_t index) {
  for (size_t place = 0; place < json_array_size(names); place++) {
    const char *name = json_string_value(json_array_get(names, place));
    if (name && strcmp(name, model->ports[index].name) == 0) return (int32_t)place;
  }
  const char *former = json_string_value(json_array_get(names, (size_t)index));
  return former && !has_port(model, former) ? index : -1;
}

// Their order is that of the fields in a file without a header, and of a library's parameters.
static bool match_ports(const SeqTensorFile *file, const json_t *names, const SeqModel *model, SeqPort *named,
                        SeqError *error) {
  for (int32_t index = 0, last = -1, last_place = -1; index < model->port_count; index++) {
    int32_t place = find_place(names, model, index);
    named[index] = model->ports[index];
    if (place < 0) continue;
    named[index].name = json_string_value(json_array_get(names, (size_t)place));
    if (place < last_place)
      return seq_fail(
          error, SEQ_BAD_WEIGHTS,
          "`%s` comes before `%s` in %s, but after it in the model; declare the ports in that order, " WAY_ON,
          model->ports[index].name, model->ports[last].name, file->path);
    last = index;
    last_place = place;
  }
  return true;
}

bool seq_ports_load(const SeqTensorFile *file, SeqVocabularies *vocabularies, SeqError *error) {
  const SeqModel *model = vocabularies->model;
  const char *listed = json_string_value(json_object_get(file->metadata, "ports"));
  json_t *names = listed ? json_loads(listed, 0, NULL) : NULL;
  SeqPort *named = calloc((size_t)model->port_count, sizeof *named);
  bool ok = named ? match_ports(file, names, model, named, error) : seq_out_of_memory(error);
  for (int32_t index = 0; ok && index < model->port_count; index++)
    for (PortFact fact = 0; ok && fact <= WITHIN; fact++)
      ok = check_fact(file, model, named, index, fact, error);
  free(named);
  json_decref(names);
  const char *sigma = json_string_value(json_object_get(file->metadata, "final_sigma"));
  for (int32_t index = 0; index < model->port_count; index++)
    vocabularies->by_owner[index].lowers_simply = !sigma || strcmp(sigma, "true") != 0;
  return ok;
}

bool seq_ports_store(json_t *metadata, const SeqVocabularies *vocabularies) {
  const SeqModel *model = vocabularies->model;
  json_t *names = json_array();
  bool ok = names, lowers = false;
  for (int32_t index = 0; ok && index < model->port_count; index++) {
    const SeqPort *port = &model->ports[index];
    lowers |= port->lowercase && !seq_vocabulary_of(vocabularies, index)->lowers_simply;
    ok = json_array_append_new(names, json_string(port->name)) == 0;
    for (PortFact fact = 0; ok && fact <= (port->is_nested ? WITHIN : ALONG); fact++) {
      char *text = spell_fact(model->ports, index, fact);
      ok = text && seq_store_fact(metadata, fact_names[fact], port, text);
      free(text);
    }
  }
  char *listed = ok ? json_dumps(names, JSON_COMPACT) : NULL;
  ok = listed && json_object_set_new(metadata, "ports", json_string(listed)) == 0 &&
       (!lowers || json_object_set_new(metadata, "final_sigma", json_string("true")) == 0);
  free(listed);
  json_decref(names);
  return ok;
}

// Units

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
static bool load_port(const SeqTensorFile *file, const SeqPort *port, SeqUnits *units, bool needs_units,
                      SeqError *error) {
  const char *means = NULL, *deviations = NULL, *rate = NULL;
  if (!seq_find_fact(file, "mean", port, &means) || !seq_find_fact(file, "deviation", port, &deviations) ||
      !seq_find_fact(file, "sample_rate", port, &rate) ||
      (port->standardize && means && !seq_units_reserve(units, port->width)))
    return seq_out_of_memory(error);
  if (!read_count(file, "sample_rate", rate, &units->sample_rate, error)) return false;
  if (!port->standardize)
    return !(means || deviations) ||
           seq_fail(error, SEQ_BAD_WEIGHTS,
                    "%s was trained with `%s` standardised, but the model has no `standardize: true` there; "
                    "add that, or train new weights for this program",
                    file->path, port->name);
  if (!means && !deviations && !needs_units) return true;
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

bool seq_units_load(const SeqTensorFile *file, SeqVocabularies *vocabularies, bool needs_units,
                    SeqError *error) {
  const SeqModel *model = vocabularies->model;
  for (int32_t port = 0; port < model->port_count; port++)
    if (!load_port(file, &model->ports[port], &vocabularies->units[port], needs_units, error)) return false;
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
