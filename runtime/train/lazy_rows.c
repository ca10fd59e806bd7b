#include "train/lazy_rows.h"

#include <stdlib.h>

bool seq_lazy_rows_start(SeqLazyRows *table, int64_t rows) {
  *table = (SeqLazyRows){rows, calloc((size_t)rows + 1, sizeof(int64_t)),
                         calloc((size_t)seq_mark_words(rows) + 1, sizeof(SeqMarks))};
  return table->last_step && table->moving;
}

void seq_lazy_rows_release(SeqLazyRows *table) {
  free(table->last_step);
  free(table->moving);
}

int64_t seq_lazy_rows_missed(const SeqLazyRows *table, int64_t row, int64_t step) {
  int64_t missed = step - table->last_step[row];
  return missed < SEQ_MOST_IDLE_STEPS ? missed : SEQ_MOST_IDLE_STEPS;
}

int64_t seq_lazy_rows_wake(SeqLazyRows *table, int64_t row, int64_t step, int64_t coasting) {
  int64_t missed = seq_lazy_rows_missed(table, row, step - 1);
  table->last_step[row] = step + coasting;
  if (missed >= 0) table->moving[row / SEQ_ROWS_A_WORD] |= seq_mark_of(row);
  return missed > 0 ? missed : 0;
}

void seq_lazy_rows_retire(SeqLazyRows *table, int64_t word, int64_t step) {
  for (SeqMarks left = table->moving[word]; left; left &= left - 1) {
    int64_t row = (word * SEQ_ROWS_A_WORD) + __builtin_ctzll(left);
    if (table->last_step[row] <= step) table->moving[word] &= ~seq_mark_of(row);
  }
}

void seq_lazy_rows_save(const SeqLazyRows *table, int64_t step, float *steps_left) {
  for (int64_t row = 0; row < table->rows; row++)
    steps_left[row] = (float)-seq_lazy_rows_missed(table, row, step);
}

void seq_lazy_rows_restore(SeqLazyRows *table, int64_t step, const float *steps_left) {
  for (int64_t row = 0; row < table->rows; row++) {
    table->last_step[row] = step + (int64_t)steps_left[row];
    if (table->last_step[row] > step) table->moving[row / SEQ_ROWS_A_WORD] |= seq_mark_of(row);
  }
}
