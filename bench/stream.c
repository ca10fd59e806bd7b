// Times a streaming library of the model Regress, and prints the figures as JSON.
//
// usage: stream LIBRARY WIDTH BLOCK SECONDS noise|silence
// A BLOCK of 1 calls `step`. Silence follows some noise, so that the state fades away.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SIGNAL_POSITIONS = 1024, LEAST_TIMED_POSITIONS = 64, MOST_LAPS = 1 << 22 };

typedef struct {
  size_t (*state_size)(void);
  void (*reset)(void *state);
  void (*step)(void *state, const float *in, float *out);
  void (*process)(void *state, const float *in, float *out, size_t count);
} Library;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + ((double)time.tv_nsec * 1e-9);
}

static Library load(const char *path) {
  void *handle = dlopen(path, RTLD_NOW);
  if (!handle) {
    fprintf(stderr, "%s\n", dlerror());
    exit(EXIT_FAILURE);
  }
  return (Library){dlsym(handle, "regress_state_size"), dlsym(handle, "regress_reset"),
                   dlsym(handle, "regress_step"), dlsym(handle, "regress_process")};
}

static int compare(const void *a, const void *b) {
  return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

int main(int argc, char **argv) {
  size_t width = argc == 6 ? strtoul(argv[2], NULL, 10) : 0,
         block = argc == 6 ? strtoul(argv[3], NULL, 10) : 0;
  if (!width || !block || block > SIGNAL_POSITIONS) return 2;
  Library library = load(argv[1]);
  static float out[SIGNAL_POSITIONS], laps[MOST_LAPS];
  void *state = aligned_alloc(64, library.state_size());
  float *in = calloc(SIGNAL_POSITIONS * width, sizeof(float));
  if (!state || !in) abort();
  for (size_t i = 0; i < SIGNAL_POSITIONS * width; i++) in[i] = (float)((2 * drand48()) - 1);
  memset(laps, 0, sizeof laps);
  library.reset(state);
  library.process(state, in, out, SIGNAL_POSITIONS);
  if (!strcmp(argv[5], "silence")) memset(in, 0, SIGNAL_POSITIONS * width * sizeof(float));

  // Reading the clock takes as long as a quarter of a small step.
  size_t lap = block == 1 ? LEAST_TIMED_POSITIONS : block, count = 0;
  double start = now(), last = start, end = start + strtod(argv[4], NULL);
  for (size_t at = 0; last < end && count < MOST_LAPS; at += lap) {
    if (at + lap > SIGNAL_POSITIONS) at = 0;
    if (block > 1) library.process(state, in + (at * width), out, block);
    for (size_t i = 0; block == 1 && i < lap; i++) library.step(state, in + ((at + i) * width), out + i);
    double time = now();
    laps[count++] = (float)(time - last);
    last = time;
  }
  qsort(laps, count, sizeof *laps, compare);
  printf("{\"positions_per_second\": %.0f, \"mean\": %.3g, \"one_in_a_thousand\": %.3g, \"worst\": %.3g}\n",
         (double)(count * lap) / (last - start), (last - start) / (double)count,
         laps[count - 1 - (count / 1000)], laps[count - 1]);
  free(state);
  free(in);
  return 0;
}
