// A port's value as a report shows it: tokens as they are spelt, and numbers in the data's units.
#pragma once

#include "report/kept.h"

#include <jansson.h>

enum { SEQ_MOST_SHOWN_TOKENS = 4096 };

// Starts with only the subject.
typedef struct {
  const SeqSubject *subject;
  const SeqExample *example; // whose fields are being described
  int64_t number_count;      // in the report so far
} SeqFieldWriter;

// Each is NULL when memory runs out.

// A `Field` of page/data.d.ts. `levels` is as in SeqHypothesis.
json_t *seq_describe_field(SeqFieldWriter *writer, int32_t port, SeqField field, const float *levels,
                           SeqError *error);
json_t *seq_describe_token(const SeqSubject *subject, int32_t port, int32_t token);
// The times of its first rows, as text.
json_t *seq_describe_times(const SeqKeptExample *kept, SeqTimeStyle style);
