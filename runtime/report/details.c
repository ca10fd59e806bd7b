// What a report shows of single examples: their ports, predictions, gates and attention, all in the data's
// order.
#include "common/json.h"
#include "report/fields.h"
#include "report/grid.h"
#include "report/parts.h"
#include "report/preferences.h"
#include "report/report.h"
#include "train/judge.h"
#include "train/metrics.h"

#include <math.h>
#include <stdlib.h>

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
  SeqParts parts; // gates, alignments and the terms of the loss
  SeqView *views;
  const SeqExample *example; // that the views are of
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
  const SeqField *spelling;      // if it lies within words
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
    if (plane->reversed & (1 << axis)) {
      SeqStretch turned = plane->spelling ? seq_word_around(plane->spelling, (int32_t)position)
                                          : (SeqStretch){0, (int32_t)length};
      position = turned.first + (turned.end - 1 - position);
    }
    return mean_beyond(plane, axis + 1, row + (position * step), at, unit);
  }
  for (int64_t i = 0; i < length; i++) sum += mean_beyond(plane, axis + 1, row + (i * step), at, unit);
  return sum / (double)length;
}

static double plane_entry(const void *context, int64_t row, int64_t column) {
  const Plane *plane = context;
  if (plane->spelling && plane->spelling->tokens[column] == SEQ_END_TOKEN) return NAN;
  return mean_beyond(plane, 0, plane->view->rows, (int64_t[]){row, column},
                     plane->is_gate ? row : plane->head);
}

static Plane plane_of(const Detailer *detailer, int32_t index) {
  const SeqPart *part = detailer->parts.each[index];
  const SeqView *view = &detailer->views[index];
  const SeqField *spelling = seq_view_spelling(view, detailer->model, detailer->example);
  if (part->kind == SEQ_PART_GATE)
    return (Plane){
        view, part->value.reversed, -1, view->axis_count ? 0 : -1, .is_gate = true, .spelling = spelling};
  return (Plane){view, part->value.reversed, view->axis_count < 2 ? -1 : part->memory == 0,
                 .column_axis = part->memory, .spelling = spelling};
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
    if (detailer->parts.each[i]->kind == SEQ_PART_LOSS) continue;
    Plane plane = plane_of(detailer, i);
    SeqGrid grid = grid_of(detailer, &plane);
    count += count_maps(&plane) * grid.rows * grid.columns;
  }
  return count;
}

static json_t *port_of_axis(const SeqView *view, int32_t axis) {
  return axis < 0 ? json_null() : json_integer(view->ports[axis]);
}

static int32_t hop_of_axis(const SeqView *view, int32_t axis) { return axis < 0 ? 1 : view->hops[axis]; }

static bool add_maps(json_t *maps, const Detailer *detailer, int32_t index, SeqError *error) {
  const SeqPart *part = detailer->parts.each[index];
  const SeqView *view = &detailer->views[index];
  Plane plane = plane_of(detailer, index);
  int64_t count = count_maps(&plane);
  bool ok = true;
  for (int64_t head = 0; ok && head < count; head++) {
    plane.head = count == seq_view_width(view) ? head : -1;
    // clang-format off
    ok = seq_append(maps, json_pack("{so so so si si sb sb so}",
        "path", count > 1 ? json_sprintf("%s[%d]", part->value.path, (int)head) : json_string(part->value.path),
        "row_port", port_of_axis(view, plane.row_axis),
        "column_port", port_of_axis(view, plane.column_axis),
        "row_hop", hop_of_axis(view, plane.row_axis),
        "column_hop", hop_of_axis(view, plane.column_axis),
        "reversed", part->value.reversed != 0,
        "averaged", view->axis_count > 2 - plane.is_gate || (!plane.is_gate && plane.head < 0),
        "grid", seq_grid_json(grid_of(detailer, &plane))), error);
    // clang-format on
  }
  return ok;
}

// Examples

static const SeqLossTerm *term_of(const SeqModel *model, const SeqPart *part) {
  const SeqLossTerm *term = model->losses;
  while (term + 1 < model->losses + model->loss_count &&
         strcmp(part->value.path + strlen("loss."), term->name) != 0)
    term++;
  return term;
}

// A term that names no output belongs to the only one along its axis.
static bool is_loss_of(const SeqModel *model, const SeqLossTerm *term, int32_t port) {
  if (term->kind == SEQ_LOSS_DEFAULT) return term->port == port;
  if (term->port == port || !strcmp(term->name, model->ports[port].name)) return true;
  for (int32_t other = model->input_count; other < model->port_count; other++)
    if (other != port && model->ports[other].axis == model->ports[port].axis) return false;
  return term->port < 0;
}

// The sum of the output's terms that have a value for each of its positions. That of `crf` or `ctc` is the
// whole sequence's, and how it is shared out says nothing of one token.
static json_t *describe_losses(const Detailer *detailer, int32_t port) {
  const SeqModel *model = detailer->model;
  if (model->ports[port].form == SEQ_FORM_CRF || model->ports[port].form == SEQ_FORM_CTC) return json_null();
  const SeqView *terms[SEQ_MAX_LOSSES];
  int32_t count = 0;
  for (int32_t i = 0; i < detailer->parts.count; i++) {
    const SeqView *view = &detailer->views[i];
    if (detailer->parts.each[i]->kind == SEQ_PART_LOSS && view->axis_count == 1 && view->hops[0] == 1 &&
        view->ports[0] == model->ports[port].axis &&
        is_loss_of(model, term_of(model, detailer->parts.each[i]), port))
      terms[count++] = view;
  }
  if (!count) return json_null();
  json_t *losses = json_array();
  for (int64_t at = 0; at < terms[0]->lengths[0] && at < SEQ_MOST_SHOWN_TOKENS; at++) {
    double sum = 0;
    for (int32_t i = 0; i < count; i++) sum += terms[i]->rows[at * terms[i]->stride];
    json_array_append_new(losses, json_finite(sum));
  }
  return losses;
}

// Where an output's keys go: as in `eval`, they are nested only if there are several.
static json_t *place_of_output(json_t *object, const SeqModel *model, int32_t port) {
  if (seq_output_count(model) == 1) return object;
  if (!json_object_get(object, "outputs")) json_object_set_new(object, "outputs", json_object());
  json_t *outputs = json_object_get(object, "outputs");
  const char *name = model->ports[port].name;
  if (!json_object_get(outputs, name)) json_object_set_new(outputs, name, json_object());
  return json_object_get(outputs, name);
}

static bool put_terms(json_t *object, const SeqModel *model, const SeqLoss *loss, SeqError *error) {
  return !seq_loss_has_rows(loss) || seq_put_loss_terms(object, "loss", model, loss, false) ||
         seq_out_of_memory(error);
}

static bool look_inside(json_t *entry, Detailer *detailer, const SeqKeptExample *kept, SeqError *error) {
  const SeqModel *model = detailer->model;
  detailer->example = detailer->fields.example = &kept->example;
  if (!seq_machine_inspect(detailer->subject->shards->each->machine, &kept->example,
                           detailer->subject->random_key, detailer->parts.wanted, detailer->views))
    return seq_fail(error, SEQ_NO_MEMORY, SEQ_EXAMPLE_TOO_LARGE);
  detailer->limit = SEQ_MOST_SHOWN_TOKENS;
  while (detailer->limit > LEAST_POSITIONS && count_entries(detailer) > ENTRIES_OF_EXAMPLE)
    detailer->limit /= 2;
  for (int32_t port = model->input_count; port < model->port_count; port++)
    if (!seq_put(place_of_output(entry, model, port), "losses", describe_losses(detailer, port), error))
      return false;
  if (detailer->entries_left <= 0) return true;
  detailer->entries_left -= count_entries(detailer);
  json_t *gates = json_array(), *alignments = json_array();
  bool ok = seq_put(entry, "inside", json_pack("{so so}", "gates", gates, "alignments", alignments), error);
  for (int32_t i = 0; ok && i < detailer->parts.count; i++) {
    SeqPartKind kind = detailer->parts.each[i]->kind;
    ok = kind == SEQ_PART_LOSS || add_maps(kind == SEQ_PART_GATE ? gates : alignments, detailer, i, error);
  }
  return ok;
}

static bool add_answer(json_t *answer, Detailer *detailer, const SeqKeptExample *kept, int32_t port,
                       SeqError *error) {
  const SeqHypothesis *found = seq_answer(detailer->model, &kept->prediction, port);
  return (!kept->has_output ||
          seq_put(answer, "prediction",
                  seq_describe_field(&detailer->fields, port, found->output, found->levels, error), error)) &&
         (detailer->model->ports[port].form != SEQ_FORM_CTC ||
          seq_report_preferences(answer, detailer->subject, kept, port, error));
}

// With no input, nothing says which example the model is to give, so it has no prediction to compare.
static bool add_example(json_t *examples, Detailer *detailer, SeqKeptExample *kept, const SeqSurvey *survey,
                        SeqError *error) {
  const SeqModel *model = detailer->model;
  bool predicts = !kept->has_output || seq_has_input(model);
  json_t *ports = json_array();
  json_t *entry = json_pack("{sI so so sb so}", "number", (json_int_t)kept->number, "start",
                            kept->start < 0 ? json_null() : json_integer(kept->start), "loss",
                            json_finite(kept->has_output ? kept->loss : NAN), "has_output", kept->has_output,
                            "ports", ports);
  bool ok = seq_append(examples, entry, error) && put_terms(entry, model, &kept->terms, error) &&
            (!kept->times || seq_put(entry, "times", seq_describe_times(kept, survey->time_style), error)) &&
            (!kept->origin ||
             seq_put(entry, survey->names_files ? "file" : "group", json_string(kept->origin), error)) &&
            (!predicts || seq_kept_example_predict(kept, detailer->subject, error)) &&
            look_inside(entry, detailer, kept, error);
  for (int32_t port = 0; ok && port < model->port_count; port++) {
    bool is_output = port >= model->input_count;
    const float *levels =
        is_output && !kept->has_output ? seq_answer(model, &kept->prediction, port)->levels : NULL;
    ok = seq_append(ports, seq_describe_field(&detailer->fields, port, kept->fields[port], levels, error),
                    error) &&
         (!is_output || !predicts ||
          add_answer(place_of_output(entry, model, port), detailer, kept, port, error));
  }
  return ok;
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
    ok = add_example(examples, detailer, seq_kept_example_at(&survey->first, i), survey, error);
  for (int32_t i = 0; ok && i < survey->worst.count; i++) {
    SeqKeptExample *kept = seq_kept_example_at(&survey->worst, i);
    int32_t place = find_kept_example(&survey->first, kept);
    ok = seq_append(worst, json_integer(place < 0 ? (json_int_t)json_array_size(examples) : place), error) &&
         (place >= 0 || add_example(examples, detailer, kept, survey, error));
  }
  return ok;
}

// The whole data

// `crf` has no hits, so its accuracy is that of the labels that the search has found.
static double accuracy_of(const SeqSurveyedOutput *output, const SeqPort *port) {
  return seq_port_has_hits(port) ? (double)output->hits / output->positions
                                 : seq_share_right(&output->classes);
}

static bool add_totals(json_t *report, const SeqSurvey *survey, const SeqModel *model, SeqError *error) {
  // clang-format off
  json_t *totals = json_pack("{sI sI si so}",
      "examples", (json_int_t)survey->example_count,
      "passages", (json_int_t)survey->passage_count,
      "sampled", survey->sample.count,
      "loss", json_finite(seq_loss_has_rows(&survey->loss) ? seq_loss_mean(&survey->loss) : NAN));
  // clang-format on
  bool ok = seq_put(report, "totals", totals, error) && put_terms(totals, model, &survey->loss, error);
  for (int32_t port = model->input_count; ok && port < model->port_count; port++) {
    const SeqSurveyedOutput *output = &survey->outputs[port - model->input_count];
    json_t *figures = place_of_output(totals, model, port);
    ok =
        seq_put(figures, "accuracy", json_finite(accuracy_of(output, &model->ports[port])), error) &&
        (model->ports[port].form != SEQ_FORM_CTC ||
         seq_put(figures, "token_error_rate", json_finite((double)output->edits / output->positions), error));
  }
  return ok;
}

bool seq_report_details(json_t *report, const SeqSurvey *survey, SeqError *error) {
  const SeqModel *model = survey->subject->vocabularies->model;
  Detailer detailer = {survey->subject, model,
                       .views = calloc((size_t)model->part_count + 1, sizeof(SeqView)),
                       .entries_left = ENTRIES_OF_REPORT, .fields.subject = survey->subject};
  bool ok = (seq_parts_list(&detailer.parts, model, ~(1 << SEQ_PART_STATE)) && detailer.views) ||
            seq_out_of_memory(error);
  ok = ok && add_totals(report, survey, model, error) &&
       (!*survey->time_name || seq_put(report, "time_name", json_string(survey->time_name), error)) &&
       add_examples(report, &detailer, survey, error);
  seq_parts_release(&detailer.parts);
  free(detailer.views);
  return ok;
}
