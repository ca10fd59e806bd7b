// A library's call for a whole sequence. It keeps nothing from one call to the next.
#pragma once

#include "core/search.h"
#include "core/weights.h"
#include "library/baked.h"
#include "library/normalising.h"

typedef struct {
  const SeqWeights *weights;
  const SeqBakedPort *ports;
  SeqUnicodeTable unicode;
  int32_t horizon;        // that it was trained to forecast, or 0
  int32_t longest_output; // in training, or 0
  // seq_search, or the part of it that will do.
  bool (*search)(SeqEnsemble ensemble, SeqBatch batch, const SeqSearch *settings, SeqFound *found);
} SeqLibrary;

// Text that ends with a NUL, or else `length` positions of tokens, numbers or spellings.
typedef struct {
  const void *data;
  size_t length;
  bool is_split; // into an array of strings
} SeqGiven;

// These three are declared again, under the model's name, by compiler/library/header.c.
// runtime/web/module.mjs knows their layout too.
typedef enum { SEQ_CALL_OK, SEQ_CALL_BAD_INPUT, SEQ_CALL_BAD_OPTIONS, SEQ_CALL_NO_MEMORY } SeqCallStatus;

typedef struct {
  int32_t beam, max_length, min_length, top_k;
  float length_penalty, temperature, top_p;
  uint32_t seed;
  const char *prefix;
} SeqCallOptions;

typedef struct {
  double score;
  size_t length;
  char *text;
  int32_t *tokens;
  float *numbers;
  const char *error;
} SeqCallResult;

// `options` is a SeqCallOptions or NULL. `results` has a SeqCallResult for each output, or NULL.
int seq_library_predict(const SeqLibrary *library, const SeqGiven *inputs, const void *options,
                        void *const *results);
bool seq_library_is_cut(const void *result);
void seq_library_release(void *result);

// Sets the result's error, and returns `status`.
static inline SeqCallStatus seq_refuse(SeqCallResult *result, SeqCallStatus status, const char *error) {
  result->error = error;
  return status;
}

static inline SeqCallStatus seq_lack_memory(SeqCallResult *result) {
  return seq_refuse(result, SEQ_CALL_NO_MEMORY, "out of memory");
}
