// Gathers a table's rows by the value of one column. They may come in any order, as a log of several sensors
// does, and are kept on a tape until the last has come.
#pragma once

#include "data/tape.h"
#include "data/vocabulary.h"
#include "formats/columns.h"

// Starts as {0}.
typedef struct {
  SeqVocabulary names; // in the order of their first rows
  SeqBytes chains;     // for each, where its rows are
  SeqBytes recent;     // rows that are not yet on the tape
  SeqBytes touched;    // the groups that have any of those
  SeqTape chunks;
  int32_t current; // the group that is being given out
  SeqBytes unread; // the spans of its chunks, the next one last
  SeqBytes chunk;
  size_t chunk_offset;
  SeqLine line;
  SeqBytes name, fields;
} SeqGroups;

bool seq_groups_add(SeqGroups *groups, SeqText name, SeqRow row, SeqError *error);

// Gives each row of a group as SEQ_READ_PART, and then SEQ_READ_ONE with no row.
SeqRead seq_groups_next(SeqGroups *groups, SeqText *name, SeqRow *row, SeqError *error);
void seq_groups_release(SeqGroups *groups);
