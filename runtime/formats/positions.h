// Gives out a table's rows as the positions of its sequences: by group, in the order of their times, and with
// an empty row for each step that the data skips.
#pragma once

#include "formats/groups.h"
#include "formats/time_columns.h"

// Starts with the first two set.
typedef struct {
  SeqDataTable *table;
  SeqTimeColumns *time; // NULL if no time orders the rows
  SeqGroups groups;
  bool is_gathered; // rows come from `groups`, and then from the table unless it has ended
  bool has_ended;

  int64_t count;     // of the sequence's positions so far
  int64_t row_count; // of all sequences
  SeqTime last;      // of its last row
  int64_t last_line;
  // A row that waits for the positions before it, or the end of the sequence.
  SeqRead waiting;
  bool is_waiting;
  SeqRow row;
  SeqTime row_time;
  int64_t steps, added_count; // since `last`
  SeqLine empty_line;
  SeqBytes empty_fields;
} SeqPositions;

// Reads all the rows if they are to be grouped or ordered, and finds their step.
bool seq_positions_open(SeqPositions *positions, SeqError *error);
// Gives each position as SEQ_READ_PART, with the parser's `time` and `origin` set, and then SEQ_READ_ONE with
// no row. Sets *is_empty for one that the table has no row for.
SeqRead seq_positions_next(SeqPositions *positions, bool wait, SeqRow *row, bool *is_empty, SeqError *error);
void seq_positions_release(SeqPositions *positions);
