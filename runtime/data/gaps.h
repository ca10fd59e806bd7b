// Finds the missing values among those that are read for a port, and gives each its stand-in.
#pragma once

#include "io/location.h"
#include "seq/model.h"

// A token that the data lacks, until it is filled. Any token below 0 is its mark, negated.
enum { SEQ_MISSING_TOKEN = -1 };

// Starts as {0}.
typedef struct {
  bool has_missing; // among the values that are not yet filled
  int32_t stand_in; // for missing tokens before a sequence's first known one
  SeqBytes marks;
  SeqBytes last;  // [width]: the values of the sequence's last position
  SeqBytes codes; // [width], once a number has been low enough to be a code such as -9999
} SeqGaps;

// Looks at numbers that have just been read from a line. `first` counts those before them.
bool seq_gaps_note(SeqGaps *gaps, const SeqPort *port, const float *numbers, size_t first, size_t count,
                   const SeqLine *line);
// Fills the values of a sequence's next part, and gives SeqField.missing for them. Both are false when memory
// runs out.
bool seq_gaps_fill(SeqGaps *gaps, const SeqPort *port, SeqBytes *values, bool is_first,
                   const uint8_t **marks);
// Fails if a number so far looks like a code for a missing one, and the port does not say whether it is.
bool seq_gaps_check_codes(const SeqGaps *gaps, const SeqPort *port, SeqError *error);
void seq_gaps_release(SeqGaps *gaps);
