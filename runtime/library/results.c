#include "library/results.h"

#include "core/spell.h"
#include "library/vocabulary.h"

#include <stdlib.h>

// What a result has no field for. It follows the tokens and a 0 in their allocation, so it may be unaligned.
// Any probabilities follow it.
typedef struct {
  double log_probability;
  bool is_cut, has_probabilities;
} Trailer;
_Static_assert(sizeof(Trailer) % sizeof(float) == 0, "the probabilities must be aligned");

static size_t trailer_offset(const SeqCallResult *result) { return (result->length + 1) * sizeof(int32_t); }

bool seq_library_spell(const SeqLibrary *library, int32_t port, SeqField output, SeqBytes *text) {
  return seq_spell_tokens(&library->weights->model->ports[port], seq_baked_spelling, &library->ports[port],
                          output.tokens, output.length, text);
}

static bool hand_over_tokens(const SeqLibrary *library, int32_t port, const SeqHypothesis *answer,
                             SeqCallResult *result) {
  SeqBytes text = {0};
  bool ok = seq_library_spell(library, port, answer->output, &text) && seq_bytes_append(&text, "", 1);
  result->text = text.data;
  Trailer trailer = {answer->log_probability, answer->is_cut, answer->probabilities != NULL};
  size_t offset = trailer_offset(result),
         rest =
             answer->probabilities ? result->length * (size_t)library->ports[port].size * sizeof(float) : 0;
  if (!ok || !(result->tokens = malloc(offset + sizeof trailer + rest))) return false;
  char *bytes = memcpy(result->tokens, answer->output.tokens, offset);
  memcpy(bytes + offset, &trailer, sizeof trailer);
  if (answer->probabilities) memcpy(bytes + offset + sizeof trailer, answer->probabilities, rest);
  return true;
}

bool seq_library_hand_over(const SeqLibrary *library, int32_t port, SeqHypothesis *answer,
                           SeqCallResult *result) {
  const SeqPort *about = &library->weights->model->ports[port];
  *result = (SeqCallResult){answer->score, .length = (size_t)answer->output.length};
  if (about->vocabulary >= 0) return hand_over_tokens(library, port, answer, result);
  size_t rows = result->length;
  if (about->level_count) {
    rows *= (size_t)about->level_count;
    result->numbers = answer->levels;
    answer->levels = NULL;
  } else {
    result->numbers = (float *)answer->output.numbers;
    answer->output = (SeqField){0};
  }
  seq_restore_units(&library->ports[port].units, about->width, result->numbers, rows * (size_t)about->width);
  return true;
}

// Returns where it ends. A result without tokens has zeros.
static const void *read_trailer(const void *result, Trailer *trailer) {
  SeqCallResult own;
  memcpy(&own, result, sizeof own);
  *trailer = (Trailer){0};
  if (!own.tokens) return NULL;
  const char *start = (const char *)own.tokens + trailer_offset(&own);
  memcpy(trailer, start, sizeof *trailer);
  return start + sizeof *trailer;
}

bool seq_library_is_cut(const void *result) {
  Trailer trailer;
  read_trailer(result, &trailer);
  return trailer.is_cut;
}

double seq_library_log_probability(const void *result) {
  Trailer trailer;
  read_trailer(result, &trailer);
  return trailer.log_probability;
}

const float *seq_library_probabilities(const void *result) {
  Trailer trailer;
  const float *probabilities = read_trailer(result, &trailer);
  return trailer.has_probabilities ? probabilities : NULL;
}

void seq_library_release(void *result) {
  SeqCallResult found;
  memcpy(&found, result, sizeof found);
  free(found.text);
  free(found.tokens);
  free(found.numbers);
  memset(result, 0, sizeof found);
}
