// Which of a table's columns hold the time, and what it is in each row.
#pragma once

#include "formats/table.h"

enum { SEQ_MOST_TIME_COLUMNS = 6 };

typedef enum {
  SEQ_TIME_AS_DATE,   // and then perhaps a time of day, or its parts
  SEQ_TIME_AS_CLOCK,  // with no date
  SEQ_TIME_AS_NUMBER, // such as a year, or seconds since the start
  SEQ_TIME_AS_PARTS,  // year, month, day and so on
} SeqTimeForm;

// Starts as {0}.
typedef struct {
  int32_t count; // 0 if the table has no time
  int32_t columns[SEQ_MOST_TIME_COLUMNS];
  bool is_asked_for; // by a flag or the weights, and not just found
  bool is_refused;   // by --time none. The calendar may still be read
  SeqTimeForm form;
  SeqDateReader dates;
} SeqTimeColumns;

// These three are for a table that stands before its first row. Without `is_wanted`, only a flag or the
// calendar makes the first look.
bool seq_find_time_columns(SeqTimeColumns *time, SeqDataTable *table, bool is_wanted, SeqError *error);
// Settles whether the day or the month comes first.
bool seq_settle_dates(SeqTimeColumns *time, SeqDataTable *table, SeqError *error);
// For a series that has no time. Fails if it seems to run backwards.
bool seq_check_file_order(SeqDataTable *table, SeqError *error);

bool seq_read_time(SeqTimeColumns *time, const SeqDataTable *table, SeqRow row, SeqTime *found,
                   SeqError *error);
