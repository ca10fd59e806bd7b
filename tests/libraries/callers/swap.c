// Holds the loadable library `m` to `one` and `two`, which have the numbers of one.f32 and two.f32 built in.
//
// usage: swap streams|refuses|tensors
#include "m.h"
#include "one.h"
#include "two.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { POSITIONS = 50, HALF = 21, OUT = POSITIONS * M_Y_WIDTH };

static _Alignas(M_WEIGHTS_ALIGNMENT) char weights[2][M_WEIGHTS_SIZE];
static _Alignas(M_STATE_ALIGNMENT) char states[3][M_STATE_SIZE];
static float numbers[M_NUMBER_COUNT + 1];

static int load(int into, const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file) return -1;
  size_t count = fread(numbers, sizeof *numbers, M_NUMBER_COUNT + 1, file);
  return fclose(file) ? -1 : m_load(weights[into], numbers, count);
}

static bool are_equal(const float *a, const float *b) {
  for (int i = 0; i < OUT; i++)
    if (a[i] != b[i]) return false;
  return true;
}

// The second weights are loaded, over rubbish, while the first stream is half way. Its copy goes on.
static bool streams(void) {
  float x[POSITIONS * M_X_WIDTH], tone = 0.5F, found[2][OUT], wanted[2][OUT];
  for (int i = 0; i < POSITIONS * M_X_WIDTH; i++) x[i] = 3 * sinf((float)i);
  one_reset(states[0], &tone);
  one_process(states[0], x, wanted[0], POSITIONS);
  two_reset(states[0], &tone);
  two_process(states[0], x, wanted[1], POSITIONS);

  memset(weights, 0xff, sizeof weights);
  if (m_weights_size() != M_WEIGHTS_SIZE || load(0, "one.f32") != M_LOADED) return false;
  m_reset(states[0], weights[0], &tone);
  m_process(states[0], x, found[0], HALF);
  if (load(1, "two.f32") != M_LOADED) return false;
  m_reset(states[1], weights[1], &tone);
  m_process(states[1], x, found[1], POSITIONS);
  memcpy(states[2], states[0], M_STATE_SIZE);
  m_process(states[2], x + ((size_t)HALF * M_X_WIDTH), found[0] + ((size_t)HALF * M_Y_WIDTH),
            POSITIONS - HALF);
  return are_equal(found[0], wanted[0]) && are_equal(found[1], wanted[1]) && !are_equal(found[0], found[1]);
}

static bool refuses_number(size_t at, float bad) {
  float good = numbers[at];
  numbers[at] = bad;
  int status = m_load(weights[0], numbers, M_NUMBER_COUNT);
  numbers[at] = good;
  return status == M_BAD_NUMBER;
}

static bool refuses(void) {
  if (load(1, "two.f32") || load(0, "one.f32") || load(1, "one.f32")) return false;
  numbers[1] += 1;
  return m_load(weights[0], numbers, M_NUMBER_COUNT - 1) == M_WRONG_COUNT &&
         m_load(weights[0], numbers, M_NUMBER_COUNT + 1) == M_WRONG_COUNT &&
         m_load(weights[0], NULL, 0) == M_WRONG_COUNT && refuses_number(0, NAN) &&
         refuses_number(M_NUMBER_COUNT / 2, -INFINITY) && refuses_number(M_NUMBER_COUNT - 1, INFINITY) &&
         refuses_number(M_NUMBER_COUNT - 1, 0) && !memcmp(weights[0], weights[1], M_WEIGHTS_SIZE);
}

static bool list_tensors(void) {
  size_t offset = 0;
  const m_tensor *tensor = m_tensors;
  for (; tensor->path; offset += tensor++->count) {
    size_t count = 1;
    fputs(tensor->path, stdout);
    for (size_t i = 0; i < tensor->rank; count *= tensor->shape[i++]) printf(" %zu", tensor->shape[i]);
    puts("");
    if (tensor->offset != offset || tensor->count != count) return false;
  }
  return offset == M_NUMBER_COUNT && tensor == m_tensors + M_TENSOR_COUNT;
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  return !(!strcmp(argv[1], "streams")   ? streams()
           : !strcmp(argv[1], "refuses") ? refuses()
                                         : list_tensors());
}
