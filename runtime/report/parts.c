#include "report/parts.h"

#include <stdlib.h>

bool seq_parts_list(SeqParts *parts, const SeqModel *model, int kinds) {
  size_t room = (size_t)model->part_count + 1;
  *parts = (SeqParts){.each = (const SeqPart **)calloc(room, sizeof *parts->each),
                      .wanted = (const SeqNamed **)calloc(room, sizeof *parts->wanted)};
  if (!parts->each || !parts->wanted) return false;
  for (int32_t i = 0; i < model->part_count; i++) {
    if (!(kinds & (1 << model->parts[i].kind))) continue;
    parts->each[parts->count] = &model->parts[i];
    parts->wanted[parts->count++] = &model->parts[i].value;
  }
  return true;
}

void seq_parts_release(SeqParts *parts) {
  free((void *)parts->each);
  free((void *)parts->wanted);
}

int64_t seq_view_rows_within(const SeqView *view, int32_t axis_count) {
  int64_t rows = 1;
  for (int32_t axis = axis_count; axis < view->axis_count && axis < SEQ_MAX_AXES; axis++)
    rows *= view->lengths[axis];
  return rows;
}

const SeqField *seq_view_spelling(const SeqView *view, const SeqModel *model, const SeqExample *example) {
  return view->axis_count == 1 && model->ports[view->ports[0]].is_nested ? &example->fields[view->ports[0]]
                                                                         : NULL;
}

SeqStretch seq_word_around(const SeqField *spelling, int32_t at) {
  SeqStretch word = {at, at};
  while (word.first > 0 && spelling->tokens[word.first - 1] != SEQ_END_TOKEN) word.first--;
  while (word.end < spelling->length && spelling->tokens[word.end] != SEQ_END_TOKEN) word.end++;
  return word;
}
