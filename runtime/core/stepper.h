// Takes an ensemble through an output, one position at a time, for a changing set of hypotheses.
//
// A model that reads no earlier choice has all its positions computed at the start, and is only looked up
// after that. So a search need not know which kind it has.
#pragma once

#include "core/search.h"

typedef struct {
  SeqEnsemble ensemble;
  int32_t width;    // of what a model gives at a position
  int32_t position; // of the next step
  // For the caller to fill before each step: each hypothesis's example, its place in the step before, and the
  // token or the numbers that it chose there.
  int32_t count;
  int32_t *example_of, *parent_of;
  float *previous;
  float *mixed; // [width]
} SeqStepper;

// An output has at most `lengths[e]` positions and `beams[e]` hypotheses. Leaves one hypothesis for each
// example that has any position. The stepper is to be released after a failure too.
bool seq_stepper_start(SeqStepper *stepper, SeqEnsemble ensemble, SeqBatch batch, const int32_t *lengths,
                       const int32_t *beams);
bool seq_stepper_step(SeqStepper *stepper);
void seq_stepper_release(SeqStepper *stepper);

// What the last step gave one hypothesis: numbers, or logits that less `log_total` are log-probabilities.
// They last until the next call.
typedef struct {
  float *values;
  float log_total;
} SeqOutlook;

SeqOutlook seq_stepper_outlook(const SeqStepper *stepper, int32_t hypothesis);
// Fills in a weight for each of the memory's `length` positions.
void seq_stepper_align(const SeqStepper *stepper, int32_t hypothesis, const bool *attentions, float *weights,
                       int32_t length);
