// Plays the guitar pedal: 32-bit floats in on standard input, and as many out, a block at a time.
#include "guitar.h"

#include <stdio.h>
#include <stdlib.h>

enum { BLOCK = 64 };

int main(void) {
  static _Alignas(PEDAL_STATE_ALIGNMENT) char state[PEDAL_STATE_SIZE];
  pedal_reset(state);

  float samples[BLOCK];
  for (size_t count = BLOCK; count == BLOCK;) {
    count = fread(samples, sizeof *samples, BLOCK, stdin);
    pedal_process(state, samples, samples, count); // this line is all that an audio callback needs
    if (fwrite(samples, sizeof *samples, count, stdout) != count) break;
  }
  return ferror(stdin) || ferror(stdout) || fflush(stdout) != 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
