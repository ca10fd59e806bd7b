// The report of `inspect`. Each function adds its keys to one JSON object, which page/data.d.ts describes and
// the page's scripts draw.
#pragma once

#include "report/survey.h"

#include <jansson.h>
#include <stdio.h>

// `log`. Fails if that is not the log of these weights, whose path is NULL if they have no file.
bool seq_report_curves(json_t *report, const char *log_path, const SeqWeights *weights,
                       const char *weights_path, void (*warn)(const SeqError *doubt), SeqError *error);
// `totals`, `examples` and `worst`
bool seq_report_details(json_t *report, const SeqSurvey *survey, SeqError *error);
// `classes`
bool seq_report_classes(json_t *report, const SeqSurvey *survey, SeqError *error);
// The keys of `ClassFigures`, which `eval` prints too.
bool seq_report_class_figures(json_t *object, const SeqClassCounts *counts, SeqError *error);
// `gates`
bool seq_report_saturation(json_t *report, const SeqSurvey *survey, SeqError *error);
// `states`
bool seq_report_gradients(json_t *report, const SeqSurvey *survey, SeqError *error);
// `weights`
bool seq_report_tensors(json_t *report, const SeqWeights *weights, SeqError *error);

// False when memory runs out. A failed write shows in the stream.
bool seq_print_report_page(FILE *stream, const json_t *report);
bool seq_print_report_data(FILE *stream, const json_t *report);

// These two take over the value, which is NULL if memory ran out.
static inline bool seq_put(json_t *object, const char *key, json_t *value, SeqError *error) {
  return json_object_set_new(object, key, value) == 0 || seq_out_of_memory(error);
}

static inline bool seq_append(json_t *array, json_t *value, SeqError *error) {
  return json_array_append_new(array, value) == 0 || seq_out_of_memory(error);
}
