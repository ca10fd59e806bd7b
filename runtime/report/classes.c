// The figures of an output of labels as JSON, for `eval` and for the report.
#include "report/report.h"

#include <stdlib.h>

enum { MOST_CONFUSED = 64 }; // classes with a row of their own

static bool put_rates(json_t *object, const char *prefix, SeqRates rates, SeqError *error) {
  const char *names[] = {"precision", "recall", "f1"};
  double values[] = {rates.precision, rates.recall, rates.f1};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    char key[32];
    snprintf(key, sizeof key, "%s%s", prefix, names[i]);
    if (!seq_put(object, key, json_real(values[i]), error)) return false;
  }
  return true;
}

static bool put_table(json_t *object, const char *key, const char *heading, SeqBytes tallies,
                      SeqError *error) {
  json_t *table = json_array();
  bool ok = seq_put(object, key, table, error);
  for (size_t i = 0; ok && i < tallies.length / sizeof(SeqTally); i++) {
    SeqTally tally = ((const SeqTally *)tallies.data)[i];
    json_t *row = json_pack("{ss%}", heading, tally.name.start, tally.name.length);
    ok = seq_append(table, row, error) && put_rates(row, "", seq_tally_rates(tally), error) &&
         seq_put(row, "support", json_integer(tally.wanted), error);
  }
  return ok;
}

bool seq_report_class_figures(json_t *object, const SeqClassCounts *counts, SeqError *error) {
  SeqClassFigures found;
  bool ok = (seq_class_figures(counts, &found) || seq_out_of_memory(error)) &&
            put_rates(object, "", found.overall, error) &&
            seq_put(object, "average", json_string(found.has_spans ? "span" : "macro"), error) &&
            (!found.has_spans || (put_rates(object, "macro_", found.macro, error) &&
                                  put_table(object, "by_span", "type", found.by_span, error))) &&
            put_table(object, "by_class", "class", found.by_class, error);
  seq_class_figures_release(&found);
  return ok;
}

// The confusion matrix

static int compare_sizes(const void *left, const void *right) {
  const SeqTally *a = left, *b = right;
  int64_t lead = (b->wanted + b->found) - (a->wanted + a->found);
  return lead ? (lead > 0) - (lead < 0) : seq_text_compare(a->name, b->name);
}

static int compare_names(const void *a, const void *b) {
  return seq_text_compare(((const SeqTally *)a)->name, ((const SeqTally *)b)->name);
}

// The classes that are not shown share the place after those that are.
static size_t place_of(const SeqClassCounts *counts, int32_t label, const SeqTally *shown, size_t count) {
  const SeqTally *found =
      bsearch(&(SeqTally){.name = seq_class_name(counts, label)}, shown, count, sizeof *shown, compare_names);
  return found ? (size_t)(found - shown) : count;
}

static bool put_matrix(json_t *object, const SeqClassCounts *counts, SeqBytes tallies, SeqError *error) {
  SeqTally *shown = tallies.data;
  size_t total = tallies.length / sizeof *shown, count = total < MOST_CONFUSED ? total : MOST_CONFUSED,
         side = count + (count < total);
  qsort(shown, total, sizeof *shown, compare_sizes);
  qsort(shown, count, sizeof *shown, compare_names);
  int64_t cells[MOST_CONFUSED + 1][MOST_CONFUSED + 1] = {0};
  for (int32_t i = 0; i < counts->pairs.size; i++) {
    SeqConfusion pair = seq_confusion_at(counts, i);
    if (pair.found < 0) continue;
    cells[place_of(counts, pair.wanted, shown, count)][place_of(counts, pair.found, shown, count)] +=
        pair.count;
  }
  json_t *names = json_array();
  bool ok = seq_put(object, "names", names, error);
  for (size_t i = 0; ok && i < count; i++)
    ok = seq_append(names, json_stringn(shown[i].name.start, shown[i].name.length), error);
  json_t *rows = ok ? json_array() : NULL;
  ok = ok && seq_put(object, "confusion", rows, error);
  for (size_t i = 0; ok && i < side; i++) {
    json_t *row = json_array();
    ok = seq_append(rows, row, error);
    for (size_t j = 0; ok && j < side; j++) ok = seq_append(row, json_integer(cells[i][j]), error);
  }
  return ok;
}

static bool add_output(json_t *outputs, const SeqClassCounts *counts, SeqError *error) {
  json_t *object = json_pack("{si}", "port", counts->port);
  SeqClassFigures figures = {0};
  bool ok = seq_append(outputs, object, error) && seq_report_class_figures(object, counts, error) &&
            (seq_class_figures(counts, &figures) || seq_out_of_memory(error)) &&
            put_matrix(object, counts, figures.by_class, error);
  seq_class_figures_release(&figures);
  return ok;
}

bool seq_report_classes(json_t *report, const SeqSurvey *survey, SeqError *error) {
  json_t *outputs = json_array();
  bool ok = seq_put(report, "classes", outputs, error);
  for (const SeqSurveyedOutput *output = survey->outputs; ok && output < survey->outputs + SEQ_MAX_LOSSES;
       output++)
    ok = output->classes.pairs.size == 0 || add_output(outputs, &output->classes, error);
  return ok;
}
