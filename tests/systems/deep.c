#include "deep.seq.h"

void inspect_stack(void); // the caller's

void through_stack_forward(int rows, const through_stackInputs *in, const SeqResult *out) {
  enum { FLOATS = 10000 };
  volatile float pages[FLOATS];
  for (int row = 0; row < rows; row++) pages[row * 100 % FLOATS] = in->x.value[row][0];
  inspect_stack();
  for (int row = 0; row < rows; row++) out->value[row][0] = pages[row * 100 % FLOATS];
}
