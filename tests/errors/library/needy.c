#include "needy.seq.h"

float helper(float x);

void needy_forward(int rows, const needyInputs *in, const SeqResult *out) {
  for (int row = 0; row < rows; row++) out->value[row][0] = out->value[row][1] = helper(in->x.value[row][0]);
}
