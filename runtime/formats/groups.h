// Gathers a table's rows by the value of one column. They may come in any order, as a log of several sensors
// does, and are kept on a tape until the last has come.
#pragma once

#include "data/tape.h"
#include "data/vocabulary.h"
#include "formats/columns.h"

// Starts as {0}.
typedef struct {
  SeqVocabulary names; // in the order of their first rows
  SeqBytes chains;     // for each, where its first and last rows are
  SeqTape rows;
  int32_t current; // the group that is being given out
  SeqLine line;
  SeqBytes record, fields;
} SeqGroups;

bool seq_groups_add(SeqGroups *groups, SeqText name, SeqRow row, SeqError *error);

// Gives each row of a group as SEQ_READ_PART, and then SEQ_READ_ONE with no row.
SeqRead seq_groups_next(SeqGroups *groups, SeqText *name, SeqRow *row, SeqError *error);
void seq_groups_release(SeqGroups *groups);
