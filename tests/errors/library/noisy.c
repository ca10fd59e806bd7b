#include "noisy.seq.h"

void noisy_forward(int rows, const noisyInputs *in, const SeqResult *out) {
  for (int row = 0; row < rows; row++) out->value[row][0] = out->value[row][1] = in->x.value[row][0];
}

#pragma message "a compiler's remark"
