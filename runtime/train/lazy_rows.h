// Lazy updates of an embedding: which of its rows an optimiser still has to step. The others *rest*.
//
// A row goes on moving after its last gradient, but ever less. Once the rest of its way is lost in rounding,
// it is left alone, so an update's work follows the recent batches and not the vocabulary. Its weights are
// then always up to date. Only its moments and its average fall behind, and its next gradient catches them
// up.
#pragma once

#include "train/marks.h"

// Steps are counted up to here, where a checkpoint's floats are still exact.
enum { SEQ_MOST_IDLE_STEPS = 1 << 24 };

typedef struct {
  int64_t rows;
  int64_t *last_step; // [rows] that each takes, unless it gets another gradient
  SeqMarks *moving;   // those for which that is still to come
} SeqLazyRows;

// All rows rest. False when memory runs out.
bool seq_lazy_rows_start(SeqLazyRows *table, int64_t rows);
void seq_lazy_rows_release(SeqLazyRows *table);

// The steps up to `step` that a row has missed, or below 0 those that it has left.
int64_t seq_lazy_rows_missed(const SeqLazyRows *table, int64_t row, int64_t step);
// Gives a row a gradient at `step`, on which it moves for `coasting` more. Returns the steps that it missed.
int64_t seq_lazy_rows_wake(SeqLazyRows *table, int64_t row, int64_t step, int64_t coasting);
// Puts those rows of a word to rest that have taken their last step.
void seq_lazy_rows_retire(SeqLazyRows *table, int64_t word, int64_t step);

// For a checkpoint after `step`: the steps that each row has left, or below 0 those that it has missed.
void seq_lazy_rows_save(const SeqLazyRows *table, int64_t step, float *steps_left);
void seq_lazy_rows_restore(SeqLazyRows *table, int64_t step, const float *steps_left);
