// Checks the times between a table's rows, and finds their step.
#pragma once

#include "formats/positions.h"

enum { SEQ_MOST_INTERVALS = 1 << 17 }; // from which the step is found

static inline SeqTraits *seq_traits_of(const SeqPositions *positions) {
  return &positions->table->parser->traits;
}
static inline const SeqStep *seq_step_of(const SeqPositions *positions) {
  return &seq_traits_of(positions)->facts.step;
}

typedef struct {
  SeqInterval interval;
  const SeqLine *line; // of the later row
  int64_t earlier_line;
} SeqRowPair;

// For all the rows that are gathered. Sets the traits' step, and counts those that are skipped.
bool seq_find_rows_step(SeqPositions *positions, SeqError *error);
// These two are for rows that come later.
bool seq_check_order(const SeqPositions *positions, SeqRowPair pair, SeqError *error);
bool seq_count_skip(SeqPositions *positions, SeqRowPair pair, SeqError *error);
