// What passes between a library's glue and its calls for whole sequences.
#pragma once

#include "core/search.h"
#include "core/weights.h"
#include "library/baked.h"
#include "library/normalising.h"

enum { SEQ_MOST_GIVEN_POSITIONS = 1 << 28 };

typedef struct {
  const SeqWeights *weights;
  const SeqBakedPort *ports;
  SeqUnicodeTable unicode;
  int32_t horizon;        // that it was trained to forecast, or 0
  int32_t longest_output; // in training, or 0
  // seq_search, or the part of it that will do.
  bool (*search)(SeqEnsemble ensemble, SeqBatch batch, const SeqSearch *settings, SeqFound *found);
} SeqLibrary;

// One input of each example. Its value is text that ends with a NUL, or else an array of tokens, numbers or
// spellings.
typedef struct {
  const void *values;    // [examples] pointers
  const size_t *lengths; // [examples], in positions. Only for an array that is a sequence
  bool is_split;         // into an array of strings
} SeqGiven;

// These four are declared again, under the model's name, by compiler/library/whole_calls.c, and
// runtime/web/prediction.mjs knows their layout. So do callers in other languages, and no struct can grow.
typedef enum { SEQ_CALL_OK, SEQ_CALL_BAD_INPUT, SEQ_CALL_BAD_OPTIONS, SEQ_CALL_NO_MEMORY } SeqCallStatus;

typedef struct {
  int32_t beam, max_length, min_length, top_k;
  float length_penalty, temperature, top_p;
  uint32_t seed;
  const char *prefix;
} SeqCallOptions;

typedef struct {
  SeqCallOptions options;
  int32_t n_best, probabilities;
} SeqCallRequest;

typedef struct {
  double score;
  size_t length;
  char *text;
  int32_t *tokens;
  float *numbers;
  const char *error;
} SeqCallResult;

// Sets the result's error, and returns `status`.
static inline SeqCallStatus seq_refuse(SeqCallResult *result, SeqCallStatus status, const char *error) {
  result->error = error;
  return status;
}

static inline SeqCallStatus seq_lack_memory(SeqCallResult *result) {
  return seq_refuse(result, SEQ_CALL_NO_MEMORY, "out of memory");
}
