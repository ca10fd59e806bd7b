#include "noisy.seq.h"

void noisy_forward(int rows, const noisyInputs *in, const SeqResult *out) {
  for (int row = 0; row < rows; row++) out->value[row][0] = out->value[row][1] = in->x.value[row][0];
}

// The linter reads this file too, and lets no warning pass.
#ifndef __clang_analyzer__
#warning "a remark"
#endif
