// Errors as values. The runtime's libraries fill one in and return false or NULL; only a command line prints
// it.
#pragma once

#include <stdbool.h>

typedef enum {
  SEQ_OK,
  SEQ_BAD_REQUEST, // the caller asked for something that makes no sense, whatever the files hold
  SEQ_BAD_FILE,    // the system would not read or write it
  SEQ_BAD_DATA,
  SEQ_DOUBTFUL_DATA, // it could be read in two ways, or is refused as a whole
  SEQ_BAD_WEIGHTS,
  SEQ_BAD_GRADIENT,
  SEQ_NOT_FINITE,
  SEQ_NO_MEMORY,
  SEQ_BAD_DEVICE, // there is no GPU that will do, or it has failed
  SEQ_STOPPED,    // as the caller asked
} SeqStatus;

typedef struct {
  SeqStatus status;
  char place[1024]; // FILE:LINE or FILE:LINE:COLUMN, or empty
  char message[2048];
} SeqError;

void seq_error_set(SeqError *error, SeqStatus status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Sets the error and is false. A macro, so that compilers and analysers see the `false`.
#define seq_fail(...) (seq_error_set(__VA_ARGS__), false)

#define SEQ_BATCH_TOO_LARGE                                                                                  \
  "a batch does not fit in memory; lower --batch, or shorten its sequences with --segment, --window or "     \
  "--max-length"

#define SEQ_PAST_TOO_LARGE                                                                                   \
  "what `past(x)` keeps of so many positions does not fit in memory; lower --max-length, --beam or "         \
  "--batch, or keep only the last W with `past(x, W)`"
#define SEQ_EXAMPLE_TOO_LARGE "an example's values do not fit in memory"

static inline bool seq_out_of_memory(SeqError *error) {
  return seq_fail(error, SEQ_NO_MEMORY, "out of memory");
}
