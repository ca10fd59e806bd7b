// A model's gates, states or alignments, in the form that a machine is asked for them.
#pragma once

#include "core/machine.h"

typedef struct {
  const SeqPart **each;
  const SeqNamed **wanted; // ends with NULL, and has room for one more before that
  int32_t count;
} SeqParts;

// `kinds` has a bit for each SeqPartKind. False when memory runs out; they are released then too.
bool seq_parts_list(SeqParts *parts, const SeqModel *model, int kinds);
void seq_parts_release(SeqParts *parts);

static inline int64_t seq_view_width(const SeqView *view) { return (int64_t)view->shape[0] * view->shape[1]; }
// The rows that it has for each position of its first so many axes.
int64_t seq_view_rows_within(const SeqView *view, int32_t axis_count);
