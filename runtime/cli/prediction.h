// How `predict` shows one hypothesis of an example, with all its outputs: as JSON, or as a line of text.
#pragma once

#include "cli/answers.h"
#include "io/spool.h"
#include "train/decoder.h"

typedef struct {
  const AnswerBatch *block;
  const SeqModel *model;
  const SeqDecoder *decoder;
  int32_t example;
  const AnswerContext *question;
  const SeqHypothesis *hypothesis; // with numbers in the data's units
  SeqBytes *texts;                 // [outputs], as room for spelling
} Prediction;

static inline const SeqHypothesis *answer_for(Prediction prediction, int32_t port) {
  return seq_answer(prediction.model, prediction.hypothesis, port);
}

static inline const SeqVocabulary *tokens_of(Prediction prediction, int32_t port) {
  return seq_vocabulary_of(prediction.decoder->vocabularies, port);
}

static inline float probability_at(Prediction prediction, int32_t port, int32_t position, int32_t label) {
  return answer_for(prediction, port)
      ->probabilities[((size_t)position * (size_t)tokens_of(prediction, port)->size) + (size_t)label];
}

// prediction_text.c

// The text lasts until that output is spelt again. NULL when memory runs out.
const SeqBytes *spell_output(Prediction prediction, int32_t port);
// The outputs with tabs between, and then what the flags add.
bool print_prediction(Prediction prediction, SeqError *error);
// For outputs that are all series, as text or as JSON. They may come in parts: the first is then printed as
// it comes, and the others wait in `held`, which has an empty spool for each.
bool print_series(Prediction prediction, SeqSpool *held, SeqError *error);

// prediction_json.c. Each is NULL when memory runs out.

// The numbers of one position: an array, or for quantiles one for each level.
json_t *json_position(const SeqPort *port, const float *numbers);
// For a host that takes the numbers. It is due for a part that goes on, and json_prediction does it for the
// last. False when memory runs out.
bool hand_over_numbers(Prediction prediction, int32_t port);
json_t *json_prediction(Prediction prediction);
// An array with each of an example's hypotheses.
json_t *json_predictions(Prediction prediction, const SeqFound *found);
