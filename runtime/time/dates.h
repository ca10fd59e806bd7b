// Reads dates and times of day as people write them, with strptime.
#pragma once

#include "core/text.h"
#include "time/times.h"

// Of a date whose parts are all numbers, and whose year does not come first in full.
typedef enum { SEQ_DATES_DETECT, SEQ_DATES_DMY, SEQ_DATES_MDY, SEQ_DATES_YMD } SeqDateOrder;

enum {
  SEQ_LONGEST_DATE = 63,
  SEQ_ALL_DATE_ORDERS = (1 << SEQ_DATES_DMY) | (1 << SEQ_DATES_MDY) | (1 << SEQ_DATES_YMD),
};

// Reads one column. Starts as {.order = order}, where DETECT takes none of those dates.
typedef struct {
  SeqDateOrder order;
  SeqTimeStyle style; // of all that it has read
  // Of the last date. The next is likely to have its form, and to be the same or near it.
  int32_t form, clock_form;
  char date[SEQ_LONGEST_DATE + 1];
  size_t date_length;
  struct tm parts;
  int64_t midnight;
} SeqDateReader;

// Each is false if the text is no such thing. A date may have a time of day and an offset after it.
bool seq_read_date(SeqDateReader *reader, SeqText text, SeqTime *time);
// Adds a time of day, and sets any offset.
bool seq_read_clock(SeqDateReader *reader, SeqText text, SeqTime *time);
// A bit for each order in which the text is a date. `times` gets it at each of those.
unsigned seq_try_date_orders(SeqText text, SeqTime *times);
// By its name, from 1. 0 if it is none.
int32_t seq_read_month(SeqText text);

// False if there is no such day.
bool seq_midnight_of(struct tm parts, int64_t *local);
