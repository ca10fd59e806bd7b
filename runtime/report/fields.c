#include "report/fields.h"

#include "common/json.h"
#include "report/report.h"
#include "train/inference.h"

#include <float.h>
#include <math.h>

// A port that has more numbers shows only its first curves, and once the report is full, the fewest.
enum {
  MOST_POINTS = 1 << 14,
  LEAST_CURVES = 4,
  NUMBERS_OF_FIELD = LEAST_CURVES * MOST_POINTS,
  NUMBERS_OF_REPORT = 1 << 21,
  MOST_RUNS = 1024, // of an outline
};

static json_t *describe_spelling(SeqText spelling) {
  return json_stringn(spelling.length ? spelling.start : "", spelling.length);
}

json_t *seq_describe_token(const SeqSubject *subject, int32_t port, int32_t token) {
  return describe_spelling(seq_vocabulary_spelling(seq_vocabulary_of(subject->vocabularies, port), token));
}

static json_t *token_at(const SeqFieldWriter *writer, int32_t port, SeqField field, int32_t at) {
  const SeqSubject *subject = writer->subject;
  const SeqModel *model = subject->vocabularies->model;
  if (port >= model->input_count && seq_is_later_piece(seq_pieces_under(model, writer->example, port), at))
    return json_string("");
  if (at == field.length) return seq_describe_token(subject, port, SEQ_END_TOKEN);
  if (model->ports[port].is_cut_by_word || seq_is_known(&field, (size_t)at))
    return seq_describe_token(subject, port, field.tokens[at]);
  int32_t number = seq_new_label(&field, (size_t)at);
  return describe_spelling(number < 0 ? seq_text("?")
                                      : seq_vocabulary_spelling(&subject->vocabularies->new_labels, number));
}

static bool add_tokens(json_t *json, const SeqFieldWriter *writer, int32_t port, SeqField field,
                       int32_t length, SeqError *error) {
  json_t *tokens = json_array();
  bool ok = seq_put(json, "tokens", tokens, error);
  for (int32_t at = 0; ok && at < length && at < SEQ_MOST_SHOWN_TOKENS; at++)
    ok = seq_append(tokens, token_at(writer, port, field, at), error);
  return ok;
}

// Numbers

// A vector that holds several rows of the data holds them row by row.
static int32_t count_curves(const SeqSubject *subject, int32_t index) {
  const SeqModel *model = subject->vocabularies->model;
  const SeqPort *port = &model->ports[index];
  if (port->axis >= 0) return port->width;
  if (index >= model->input_count && subject->horizon && port->width % subject->horizon == 0)
    return port->width / subject->horizon;
  return seq_column_count(port) < port->width ? seq_column_count(port) : 1;
}

// Without the digits that a standardised float has lost, so that 0.107 does not come back as 0.1070002.
static double in_data_units(double standardised, double mean, double deviation) {
  double offset = standardised * deviation, step = pow(10, ceil(log10(FLT_EPSILON * fabs(offset))));
  return step > 0 ? round((mean + offset) / step) * step : mean + offset;
}

// A long input such as a sound is drawn whole and coarsely, unless an output is to be read against it.
static bool is_outlined(const SeqSubject *subject, int32_t index, SeqField field) {
  const SeqModel *model = subject->vocabularies->model;
  for (int32_t port = model->input_count; port < model->port_count; port++)
    if (model->ports[port].axis == model->ports[index].axis) return false;
  return !subject->horizon && field.length > 2 * MOST_RUNS;
}

typedef struct {
  const SeqPort *port;
  const SeqUnits *units;
  SeqField field;
  const float *levels;
  int64_t curve_count, shown_count;
  int64_t points, step;   // each point stands for so many positions
  const SeqField *pieces; // that it lies along, or NULL. A word's value is drawn at all of its own
} Curves;

// Other layers are the levels of quantiles, or of an outline these two.
enum { MIDDLE = -1, LEAST, MOST };

static double value_at(const Curves *curves, int32_t layer, int64_t curve, int64_t point) {
  while (curves->step == 1 && point > 0 && seq_is_later_piece(curves->pieces, (int32_t)point)) point--;
  int64_t width = curves->port->width, first = (point * curves->step * curves->curve_count) + curve,
          known = 0;
  double value = NAN, sum = 0;
  for (int64_t i = 0, at = first; i < curves->step && at < curves->field.length * width;
       i++, at += curves->curve_count) {
    if (!seq_is_known(&curves->field, (size_t)at)) continue;
    double number = curves->levels && layer != MIDDLE
                        ? seq_quantile_at(curves->port, curves->levels, (size_t)at, layer)
                        : curves->field.numbers[at];
    sum += number;
    known++;
    value = layer == MIDDLE  ? sum / (double)known
            : layer == LEAST ? fmin(value, number)
                             : fmax(value, number);
  }
  const SeqUnits *units = curves->units;
  return units->means ? in_data_units(value, units->means[first % width], units->deviations[first % width])
                      : value;
}

static bool fill_layer(json_t *list, const Curves *curves, int32_t layer, SeqError *error) {
  bool ok = true;
  for (int64_t c = 0; ok && c < curves->shown_count; c++) {
    json_t *curve = json_array();
    ok = seq_append(list, curve, error);
    for (int64_t point = 0; ok && point < curves->points; point++)
      ok = seq_append(curve, json_finite(value_at(curves, layer, c, point)), error);
  }
  return ok;
}

static bool add_curves(json_t *json, SeqFieldWriter *writer, int32_t index, SeqField field,
                       const float *levels, SeqError *error) {
  const SeqVocabularies *vocabularies = writer->subject->vocabularies;
  Curves curves = {&vocabularies->model->ports[index],
                   &vocabularies->units[index],
                   field,
                   levels,
                   count_curves(writer->subject, index),
                   .step = 1,
                   .pieces = seq_pieces_under(vocabularies->model, writer->example, index)};
  int64_t positions = (int64_t)field.length * curves.port->width / curves.curve_count;
  if (is_outlined(writer->subject, index, field)) curves.step = seq_count_frames(field.length, MOST_RUNS);
  curves.points = (positions + curves.step - 1) / curves.step;
  if (curves.points > MOST_POINTS) curves.points = MOST_POINTS;
  int32_t layers = levels ? curves.port->level_count : curves.step > 1 ? 2 : 0;
  int64_t each = curves.points * (1 + layers);
  int64_t most = each && writer->number_count < NUMBERS_OF_REPORT ? NUMBERS_OF_FIELD / each : 0;
  if (most < LEAST_CURVES) most = LEAST_CURVES;
  curves.shown_count = curves.curve_count < most ? curves.curve_count : most;
  writer->number_count += curves.shown_count * each;

  json_t *middle = json_array();
  bool ok = seq_put(json, "curves", middle, error) && fill_layer(middle, &curves, MIDDLE, error) &&
            seq_put(json, "curve_count", json_integer(curves.curve_count), error) &&
            (curves.step == 1 || seq_put(json, "step", json_integer(curves.step), error)) &&
            (!layers || seq_put(json, "levels", json_array(), error));
  for (int32_t layer = 0; ok && layer < layers; layer++) {
    json_t *list = json_array();
    ok = seq_append(json_object_get(json, "levels"), list, error) && fill_layer(list, &curves, layer, error);
  }
  return ok;
}

// Only text that the model writes token by token has an end token of its own.
json_t *seq_describe_field(SeqFieldWriter *writer, int32_t port, SeqField field, const float *levels,
                           SeqError *error) {
  const SeqModel *model = writer->subject->vocabularies->model;
  const SeqPort *about = &model->ports[port];
  int32_t length =
      field.length + (seq_port_has_end(model, port) && about->axis == port && about->form != SEQ_FORM_CTC);
  json_t *json = json_pack("{si}", "length", length);
  if (json && (seq_port_has_tokens(about) ? add_tokens(json, writer, port, field, length, error)
                                          : add_curves(json, writer, port, field, levels, error)))
    return json;
  json_decref(json);
  return NULL;
}

json_t *seq_describe_times(const SeqKeptExample *kept, SeqTimeStyle style) {
  json_t *times = json_array();
  for (int64_t at = 0; times && at < kept->time_count && at < 2 * (int64_t)MOST_POINTS; at++) {
    if (json_array_append_new(times, json_string(seq_spell_time(kept->times[at], style).text)) == 0) continue;
    json_decref(times);
    times = NULL;
  }
  return times;
}
