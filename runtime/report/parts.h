// A model's gates, states, alignments or terms of the loss, as a machine is asked for them and gives them.
#pragma once

#include "core/machine.h"

typedef struct {
  const SeqPart **each;
  const SeqNamed **wanted; // ends with NULL
  int32_t count;
} SeqParts;

// `kinds` has a bit for each SeqPartKind. False when memory runs out; they are released then too.
bool seq_parts_list(SeqParts *parts, const SeqModel *model, int kinds);
void seq_parts_release(SeqParts *parts);

static inline int64_t seq_view_width(const SeqView *view) { return (int64_t)view->shape[0] * view->shape[1]; }
// The rows that it has for each position of its first so many axes.
int64_t seq_view_rows_within(const SeqView *view, int32_t axis_count);

// The characters of the words that a view lies within, or NULL if it does not.
const SeqField *seq_view_spelling(const SeqView *view, const SeqModel *model, const SeqExample *example);

// The rows of a view from `first` up to `end`.
typedef struct {
  int32_t first, end;
} SeqStretch;

// The word that has this character, or that this end token ends.
SeqStretch seq_word_around(const SeqField *spelling, int32_t at);
