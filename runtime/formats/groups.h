// Gathers a table's rows by the value of one column. They may come in any order, as a log of several sensors
// does, and are kept in a spool until the last has come. Each group's can then be put in the order of their
// times.
#pragma once

#include "formats/columns.h"
#include "io/spool.h"
#include "weights/vocabulary.h"

// Starts as {0}.
typedef struct {
  SeqVocabulary names; // in the order of their first rows
  SeqBytes chains;     // for each, where its rows are
  SeqBytes recent;     // rows that are not yet in the spool
  SeqBytes touched;    // the groups that have any of those
  SeqSpool chunks;
  int64_t row_count;
  bool is_unsorted;               // some row is earlier than the one before it in its group
  bool is_shuffled;               // and another is not
  int64_t least_gap, largest_gap; // between the times of two such rows
  int32_t latest;                 // the group that was last added to
  int32_t current;                // the group that is being given out
  bool has_listed;                // its chunks
  SeqBytes unread;                // the spans of its chunks, the next one last
  SeqBytes chunk;
  size_t chunk_offset; // counts its bytes that have been read
  SeqBytes starts;     // of its rows that are left, if it is read backwards
  SeqLine line;
  SeqBytes name, fields;
} SeqGroups;

bool seq_groups_add(SeqGroups *groups, SeqText name, SeqRow row, SeqTime time, SeqError *error);
// Rows of one time keep their order.
bool seq_groups_sort(SeqGroups *groups, SeqError *error);

// Gives each row of a group as SEQ_READ_PART, and then SEQ_READ_ONE with no row. Without `wants_fields`, a
// row has only its line.
SeqRead seq_groups_next(SeqGroups *groups, bool wants_fields, SeqText *name, SeqRow *row, SeqTime *time,
                        SeqError *error);
void seq_groups_rewind(SeqGroups *groups);
void seq_groups_release(SeqGroups *groups);
