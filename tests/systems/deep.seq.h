// Written by seqc from a program's `extern` definitions. `seqc extern` brings it up to date.
//
// Each function gets many rows, and a row is one use of the definition. Several threads call at once, so
// write only to the results, the gradients and local variables.
#ifndef SEQ_EXTERN_H
#define SEQ_EXTERN_H

// In all three, `size` counts the numbers in one value. A matrix is row-major, with `columns` in a row.
// `gradient` is only for a backward function.

typedef struct {
  const float *const *value; // value[row][i]
  float *const *gradient;    // add to gradient[row][i] with +=, as several rows may share it
  int size, columns;
} SeqInput;

typedef struct {
  const float *value; // value[i], the same for all rows
  float *gradient;    // add to gradient[i] with +=
  int size, columns;
} SeqParam;

typedef struct {
  float *const *value;          // forward sets value[row][i], and backward may read it
  const float *const *gradient; // of the loss, with respect to value[row][i]
  int size, columns;
} SeqResult;

// extern fn through_stack
typedef struct {
  SeqInput x;
} through_stackInputs;

void through_stack_forward(int rows, const through_stackInputs *in, const SeqResult *out);
void through_stack_backward(int rows, const through_stackInputs *in, const SeqResult *out);

#endif
