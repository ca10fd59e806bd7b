// Measures two limits of this machine on all its cores, in GFLOP/s, and prints them as JSON.
//
// `fma` is multiply-adds alone. `tile` is the innermost loop of any matrix product, with its operands in the
// nearest cache. They are nearly equal on a core of one's own. Where another thread shares the core, the
// loads compete with the multiplications, and `tile` is what no product can pass.
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
enum { LANES = 16, ROWS = 6, VECTORS = 4 };
#elif defined(__AVX2__)
enum { LANES = 8, ROWS = 6, VECTORS = 2 };
#else
enum { LANES = 4, ROWS = 5, VECTORS = 2 };
#endif

enum { DEPTH = 64, CALLS = 500, MOST_THREADS = 1024 };
static const double seconds_each = 0.5;

typedef float Vector __attribute__((vector_size(LANES * sizeof(float))));
#define UNROLLED _Pragma("GCC unroll 32")

typedef struct {
  Vector w[DEPTH][VECTORS], sums[ROWS][VECTORS];
  float x[DEPTH][ROWS];
} Operands;

typedef void Kernel(Operands *operands);

__attribute__((noinline)) static void multiply_alone(Operands *operands) {
  Vector sums[ROWS][VECTORS], factor = operands->w[0][0], term = operands->w[1][0];
  UNROLLED for (int i = 0; i < ROWS * VECTORS; i++) sums[i / VECTORS][i % VECTORS] =
      operands->sums[i / VECTORS][i % VECTORS];
  for (int k = 0; k < DEPTH * CALLS; k++) {
    UNROLLED for (int i = 0; i < ROWS * VECTORS; i++) sums[i / VECTORS][i % VECTORS] =
        sums[i / VECTORS][i % VECTORS] * factor + term;
  }
  UNROLLED for (int i = 0; i < ROWS * VECTORS; i++) operands->sums[i / VECTORS][i % VECTORS] =
      sums[i / VECTORS][i % VECTORS];
}

__attribute__((noinline)) static void multiply_tile(Operands *operands) {
  Vector sums[ROWS][VECTORS];
  UNROLLED for (int i = 0; i < ROWS * VECTORS; i++) sums[i / VECTORS][i % VECTORS] =
      operands->sums[i / VECTORS][i % VECTORS];
  for (int call = 0; call < CALLS; call++) {
    _Pragma("GCC unroll 2") for (int k = 0; k < DEPTH; k++) {
      UNROLLED for (int i = 0; i < ROWS * VECTORS; i++) sums[i / VECTORS][i % VECTORS] +=
          operands->x[k][i / VECTORS] * operands->w[k][i % VECTORS];
    }
  }
  UNROLLED for (int i = 0; i < ROWS * VECTORS; i++) operands->sums[i / VECTORS][i % VECTORS] =
      sums[i / VECTORS][i % VECTORS];
}

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (1e-9 * (double)now.tv_nsec);
}

typedef struct {
  Kernel *kernel;
  pthread_t thread;
  double gigaflops;
} Runner;

static void *run(void *argument) {
  Runner *runner = argument;
  Operands operands = {0};
  for (int k = 0; k < DEPTH; k++) {
    for (int r = 0; r < ROWS; r++) operands.x[k][r] = (k + r) % 2 ? 0.3F : -0.3F;
    for (int i = 0; i < VECTORS * LANES; i++) operands.w[k][i / LANES][i % LANES] = 1 / (float)(2 + k + i);
  }
  double started = seconds_now(), operations = 0;
  while (seconds_now() < started + seconds_each) {
    runner->kernel(&operands);
    operations += 2.0 * LANES * ROWS * VECTORS * DEPTH * CALLS;
  }
  runner->gigaflops = 1e-9 * operations / (seconds_now() - started);
  return NULL;
}

static double measure(Kernel *kernel, int thread_count) {
  Runner runners[MOST_THREADS];
  int started = 0;
  for (; started < thread_count; started++) {
    runners[started].kernel = kernel;
    if (pthread_create(&runners[started].thread, NULL, run, &runners[started]) != 0) break;
  }
  double total = 0;
  for (int i = 0; i < started; i++) {
    pthread_join(runners[i].thread, NULL);
    total += runners[i].gigaflops;
  }
  return total;
}

int main(void) {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  double fma = measure(multiply_alone, CPU_COUNT(&cores)), tile = measure(multiply_tile, CPU_COUNT(&cores));
  printf("{\"fma\": %.1f, \"tile\": %.1f}\n", fma, tile);
  return 0;
}
