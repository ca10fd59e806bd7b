// What a report shows of single examples: their ports, predictions, gates and attention, all in the data's
// order.
#include "common/json.h"
#include "report/grid.h"
#include "report/parts.h"
#include "report/report.h"
#include "report/survey.h"

#include <float.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

// Fields
//
// A port's value as a report shows it: tokens as they are spelt, and numbers in the data's units.

enum { SEQ_MOST_SHOWN_TOKENS = 4096 };

// Starts with only the subject.
typedef struct {
  const SeqSubject *subject;
  int64_t number_count; // in the report so far
} SeqFieldWriter;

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

// A `Field` of page/data.d.ts, or NULL when memory runs out.
static json_t *describe_field(SeqFieldWriter *writer, int32_t port, SeqField field, SeqError *error) {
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

// The times of its first rows, as text. NULL when memory runs out.
static json_t *describe_times(const SeqKeptExample *kept, SeqTimeStyle style) {
  json_t *times = json_array();
  for (int64_t at = 0; times && at < kept->time_count && at < 2 * (int64_t)MOST_POINTS; at++) {
    if (json_array_append_new(times, json_string(seq_spell_time(kept->times[at], style).text)) == 0) continue;
    json_decref(times);
    times = NULL;
  }
  return times;
}

// Values within the model

enum {
  // Of heat maps. An example that has more shows only its first positions, and later examples only their
  // text.
  ENTRIES_OF_EXAMPLE = 1 << 22,
  ENTRIES_OF_REPORT = 3 * ENTRIES_OF_EXAMPLE,
  LEAST_POSITIONS = 16,
  MOST_HEADS = 16, // an alignment with more numbers for a pair of positions is shown as their mean
};

typedef struct {
  const SeqSubject *subject;
  const SeqModel *model;
  SeqParts parts; // and then `loss`, among those that are wanted
  SeqView *views;
  int64_t entries_left;
  int64_t limit; // on the positions of each axis, in this example's maps
  SeqFieldWriter fields;
} Detailer;

static int64_t shown(const Detailer *detailer, int64_t length) {
  return length < detailer->limit ? length : detailer->limit;
}

// Heat maps

// Two of a view's axes, or one and the units. Any other axes are averaged over.
typedef struct {
  const SeqView *view;
  int32_t reversed;
  int32_t row_axis, column_axis; // -1 where it has none
  int64_t head;                  // of an alignment; -1 for their mean
  bool is_gate;                  // its rows are the units
} Plane;

static double mean_beyond(const Plane *plane, int32_t axis, const float *row, const int64_t *at,
                          int64_t unit) {
  const SeqView *view = plane->view;
  double sum = 0;
  if (axis == view->axis_count || axis == SEQ_MAX_AXES) {
    if (unit >= 0) return row[unit];
    for (int64_t i = 0; i < seq_view_width(view); i++) sum += row[i];
    return sum / (double)seq_view_width(view);
  }
  int64_t step = seq_view_rows_within(view, axis + 1) * view->stride, length = view->lengths[axis];
  if (axis == plane->row_axis || axis == plane->column_axis) {
    int64_t position = at[axis == plane->column_axis];
    if (plane->reversed & (1 << axis)) position = length - 1 - position;
    return mean_beyond(plane, axis + 1, row + (position * step), at, unit);
  }
  for (int64_t i = 0; i < length; i++) sum += mean_beyond(plane, axis + 1, row + (i * step), at, unit);
  return sum / (double)length;
}

static double plane_entry(const void *context, int64_t row, int64_t column) {
  const Plane *plane = context;
  return mean_beyond(plane, 0, plane->view->rows, (int64_t[]){row, column},
                     plane->is_gate ? row : plane->head);
}

static Plane plane_of(const SeqPart *part, const SeqView *view) {
  if (part->kind == SEQ_PART_GATE)
    return (Plane){view, part->value.reversed, -1, view->axis_count ? 0 : -1, .is_gate = true};
  return (Plane){view, part->value.reversed, view->axis_count < 2 ? -1 : part->memory == 0,
                 .column_axis = part->memory};
}

static SeqGrid grid_of(const Detailer *detailer, const Plane *plane) {
  const SeqView *view = plane->view;
  return (SeqGrid){plane->is_gate        ? seq_view_width(view)
                   : plane->row_axis < 0 ? 1
                                         : shown(detailer, view->lengths[plane->row_axis]),
                   plane->column_axis < 0 ? 1 : shown(detailer, view->lengths[plane->column_axis]),
                   plane_entry, plane, .high = plane->is_gate};
}

static int64_t count_maps(const Plane *plane) {
  return plane->is_gate || seq_view_width(plane->view) > MOST_HEADS ? 1 : seq_view_width(plane->view);
}

static int64_t count_entries(const Detailer *detailer) {
  int64_t count = 0;
  for (int32_t i = 0; i < detailer->parts.count; i++) {
    Plane plane = plane_of(detailer->parts.each[i], &detailer->views[i]);
    SeqGrid grid = grid_of(detailer, &plane);
    count += count_maps(&plane) * grid.rows * grid.columns;
  }
  return count;
}

static json_t *port_of_axis(const SeqView *view, int32_t axis) {
  return axis < 0 ? json_null() : json_integer(view->ports[axis]);
}

static bool add_maps(json_t *maps, const Detailer *detailer, int32_t index, SeqError *error) {
  const SeqPart *part = detailer->parts.each[index];
  const SeqView *view = &detailer->views[index];
  Plane plane = plane_of(part, view);
  int64_t count = count_maps(&plane);
  bool ok = true;
  for (int64_t head = 0; ok && head < count; head++) {
    plane.head = count == seq_view_width(view) ? head : -1;
    // clang-format off
    ok = seq_append(maps, json_pack("{so so so sb sb so}",
        "path", count > 1 ? json_sprintf("%s[%d]", part->value.path, (int)head) : json_string(part->value.path),
        "row_port", port_of_axis(view, plane.row_axis),
        "column_port", port_of_axis(view, plane.column_axis),
        "reversed", part->value.reversed != 0,
        "averaged", view->axis_count > 2 - plane.is_gate || (!plane.is_gate && plane.head < 0),
        "grid", seq_grid_json(grid_of(detailer, &plane))), error);
    // clang-format on
  }
  return ok;
}

// Examples

// Only where the loss has a term for each position of the output.
static json_t *describe_losses(const Detailer *detailer, const SeqView *view) {
  if (view->axis_count != 1 ||
      view->ports[0] != detailer->model->ports[seq_output_port(detailer->model)].axis)
    return json_null();
  json_t *losses = json_array();
  for (int64_t at = 0; at < view->lengths[0] && at < SEQ_MOST_SHOWN_TOKENS; at++)
    json_array_append_new(losses, json_finite(view->rows[at * view->stride]));
  return losses;
}

static bool look_inside(json_t *entry, Detailer *detailer, const SeqKeptExample *kept, SeqError *error) {
  if (!seq_machine_inspect(detailer->subject->shards->each->machine, &kept->example,
                           detailer->subject->random_key, detailer->parts.wanted, detailer->views))
    return seq_fail(error, SEQ_NO_MEMORY, SEQ_EXAMPLE_TOO_LARGE);
  detailer->limit = SEQ_MOST_SHOWN_TOKENS;
  while (detailer->limit > LEAST_POSITIONS && count_entries(detailer) > ENTRIES_OF_EXAMPLE)
    detailer->limit /= 2;
  if (!seq_put(entry, "losses", describe_losses(detailer, &detailer->views[detailer->parts.count]), error))
    return false;
  if (detailer->entries_left <= 0) return true;
  detailer->entries_left -= count_entries(detailer);
  json_t *gates = json_array(), *alignments = json_array();
  bool ok = seq_put(entry, "inside", json_pack("{so so}", "gates", gates, "alignments", alignments), error);
  for (int32_t i = 0; ok && i < detailer->parts.count; i++)
    ok = add_maps(detailer->parts.each[i]->kind == SEQ_PART_GATE ? gates : alignments, detailer, i, error);
  return ok;
}

// With no input, nothing says which example the model is to give, so it has no prediction to compare.
static bool add_example(json_t *examples, Detailer *detailer, SeqKeptExample *kept, SeqTimeStyle style,
                        SeqError *error) {
  const SeqModel *model = detailer->model;
  bool compares = kept->has_output && seq_has_input(model);
  json_t *ports = json_array();
  json_t *entry = json_pack("{sI so so sb so}", "number", (json_int_t)kept->number, "start",
                            kept->start < 0 ? json_null() : json_integer(kept->start), "loss",
                            json_finite(kept->has_output ? kept->loss : NAN), "has_output", kept->has_output,
                            "ports", ports);
  bool ok = seq_append(examples, entry, error) &&
            (!kept->times || seq_put(entry, "times", describe_times(kept, style), error)) &&
            (!kept->group || seq_put(entry, "group", json_string(kept->group), error)) &&
            ((kept->has_output && !compares) || seq_kept_example_predict(kept, detailer->subject, error)) &&
            look_inside(entry, detailer, kept, error);
  for (int32_t port = 0; ok && port < model->port_count; port++)
    ok = seq_append(ports, describe_field(&detailer->fields, port, kept->fields[port], error), error);
  return ok &&
         (!compares ||
          seq_put(entry, "prediction",
                  describe_field(&detailer->fields, seq_output_port(model), kept->prediction, error), error));
}

static int32_t find_kept_example(const SeqKeptExamples *examples, const SeqKeptExample *kept) {
  for (int32_t i = 0; i < examples->count; i++)
    if (seq_kept_example_at(examples, i) == kept) return i;
  return -1;
}

static bool add_examples(json_t *report, Detailer *detailer, const SeqSurvey *survey, SeqError *error) {
  json_t *examples = json_array(), *worst = json_array();
  bool ok = seq_put(report, "examples", examples, error);
  ok = seq_put(report, "worst", worst, error) && ok;
  for (int32_t i = 0; ok && i < survey->first.count; i++)
    ok = add_example(examples, detailer, seq_kept_example_at(&survey->first, i), survey->time_style, error);
  for (int32_t i = 0; ok && i < survey->worst.count; i++) {
    SeqKeptExample *kept = seq_kept_example_at(&survey->worst, i);
    int32_t place = find_kept_example(&survey->first, kept);
    ok = seq_append(worst, json_integer(place < 0 ? (json_int_t)json_array_size(examples) : place), error) &&
         (place >= 0 || add_example(examples, detailer, kept, survey->time_style, error));
  }
  return ok;
}

static json_t *describe_totals(const SeqSurvey *survey, const SeqModel *model) {
  bool has_accuracy = survey->positions > 0 && seq_port_has_tokens(&model->ports[seq_output_port(model)]);
  // clang-format off
  return json_pack("{sI sI si so so}",
      "examples", (json_int_t)survey->example_count,
      "passages", (json_int_t)survey->passage_count,
      "sampled", survey->sample.count,
      "loss", json_finite(survey->loss.terms > 0 ? seq_loss_mean(survey->loss) : NAN),
      "accuracy", json_finite(has_accuracy ? (double)survey->hits / survey->positions : NAN));
  // clang-format on
}

bool seq_report_details(json_t *report, const SeqSurvey *survey, SeqError *error) {
  const SeqModel *model = survey->subject->vocabularies->model;
  Detailer detailer = {survey->subject, model,
                       .views = calloc((size_t)model->part_count + 1, sizeof(SeqView)),
                       .entries_left = ENTRIES_OF_REPORT, .fields.subject = survey->subject};
  bool ok = (seq_parts_list(&detailer.parts, model, (1 << SEQ_PART_GATE) | (1 << SEQ_PART_ALIGNMENT)) &&
             detailer.views) ||
            seq_out_of_memory(error);
  for (int32_t i = 0; ok && i < model->part_count; i++)
    if (model->parts[i].kind == SEQ_PART_LOSS)
      detailer.parts.wanted[detailer.parts.count] = &model->parts[i].value;
  ok = ok && seq_put(report, "totals", describe_totals(survey, model), error) &&
       (!*survey->time_name || seq_put(report, "time_name", json_string(survey->time_name), error)) &&
       add_examples(report, &detailer, survey, error);
  seq_parts_release(&detailer.parts);
  free(detailer.views);
  return ok;
}
