#include "report/fields.h"

#include "common/json.h"
#include "report/report.h"

#include <float.h>
#include <math.h>

// A port that has more numbers shows only its first curves, and once the report is full, the fewest.
enum {
  MOST_POINTS = 1 << 14,
  LEAST_CURVES = 4,
  NUMBERS_OF_FIELD = LEAST_CURVES * MOST_POINTS,
  NUMBERS_OF_REPORT = 1 << 21,
};

static bool add_tokens(json_t *json, const SeqSubject *subject, int32_t port, SeqField field, int32_t length,
                       SeqError *error) {
  const SeqVocabulary *vocabulary = seq_vocabulary_of(subject->vocabularies, port);
  json_t *tokens = json_array();
  bool ok = seq_put(json, "tokens", tokens, error);
  for (int32_t at = 0; ok && at < length && at < SEQ_MOST_SHOWN_TOKENS; at++) {
    SeqText spelling =
        seq_vocabulary_spelling(vocabulary, at < field.length ? field.tokens[at] : SEQ_END_TOKEN);
    if (at < field.length && !seq_is_known(&field, (size_t)at)) spelling = seq_text("?");
    ok = seq_append(tokens, json_stringn(spelling.length ? spelling.start : "", spelling.length), error);
  }
  return ok;
}

// A vector that holds several rows of the data holds them row by row.
static int32_t count_curves(const SeqSubject *subject, int32_t index) {
  const SeqModel *model = subject->vocabularies->model;
  const SeqPort *port = &model->ports[index];
  if (port->axis >= 0) return port->width;
  if (index == seq_output_port(model) && subject->horizon && port->width % subject->horizon == 0)
    return port->width / subject->horizon;
  return seq_column_count(port) < port->width ? seq_column_count(port) : 1;
}

// Without the digits that a standardised float has lost, so that 0.107 does not come back as 0.1070002.
static double in_data_units(double standardised, double mean, double deviation) {
  double offset = standardised * deviation, step = pow(10, ceil(log10(FLT_EPSILON * fabs(offset))));
  return step > 0 ? round((mean + offset) / step) * step : mean + offset;
}

static bool add_curves(json_t *json, SeqFieldWriter *writer, int32_t index, SeqField field, SeqError *error) {
  const SeqVocabularies *vocabularies = writer->subject->vocabularies;
  const SeqUnits *units = &vocabularies->units[index];
  int64_t width = vocabularies->model->ports[index].width, count = count_curves(writer->subject, index);
  int64_t points = field.length * width / count;
  if (points > MOST_POINTS) points = MOST_POINTS;
  int64_t most =
      points && writer->number_count < NUMBERS_OF_REPORT ? NUMBERS_OF_FIELD / points : LEAST_CURVES;
  json_t *curves = json_array();
  bool ok =
      seq_put(json, "curves", curves, error) && seq_put(json, "curve_count", json_integer(count), error);
  for (int64_t c = 0; ok && c < count && c < most; c++) {
    json_t *curve = json_array();
    ok = seq_append(curves, curve, error);
    writer->number_count += points;
    for (int64_t at = c; ok && at < points * count; at += count) {
      double value = seq_is_known(&field, (size_t)at) ? field.numbers[at] : NAN;
      if (units->means) value = in_data_units(value, units->means[at % width], units->deviations[at % width]);
      ok = seq_append(curve, json_finite(value), error);
    }
  }
  return ok;
}

json_t *seq_describe_field(SeqFieldWriter *writer, int32_t port, SeqField field, SeqError *error) {
  const SeqModel *model = writer->subject->vocabularies->model;
  int32_t length = field.length + seq_port_has_end(model, port);
  json_t *json = json_pack("{si}", "length", length);
  if (json && (seq_port_has_tokens(&model->ports[port])
                   ? add_tokens(json, writer->subject, port, field, length, error)
                   : add_curves(json, writer, port, field, error)))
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
