// A port's value as a report shows it: tokens as they are spelt, and numbers in the data's units.
#pragma once

#include "report/kept_example.h"

#include <jansson.h>

enum { SEQ_MOST_SHOWN_TOKENS = 4096 };

// Starts with only the subject.
typedef struct {
  const SeqSubject *subject;
  int64_t number_count; // in the report so far
} SeqFieldWriter;

// A `Field` of page/data.d.ts, or NULL when memory runs out.
json_t *seq_describe_field(SeqFieldWriter *writer, int32_t port, SeqField field, SeqError *error);
// The times of its first rows, as text. NULL when memory runs out.
json_t *seq_describe_times(const SeqKeptExample *kept, SeqTimeStyle style);
