// The thread pool, with more threads than cores and with pauses in which its workers fall asleep.
#include "train/pool.h"

#include <criterion/criterion.h>
#include <float.h>
#include <pthread.h>
#include <unistd.h>

TestSuite(pool, .timeout = 60);

enum { THREADS = 5 };

static void count_run(void *context, int32_t index) { ((int *)context)[index]++; }

Test(pool, runs_each_task_once) {
  SeqError error;
  SeqPool *pool = seq_pool_new(THREADS, &error);
  int counts[THREADS] = {0};
  int expected[THREADS] = {0};
  int mismatches = 0;
  for (int run = 0; run < 3000; run++) {
    int task_count = run % (THREADS + 1);
    if (run % 500 == 0) usleep(2000);
    seq_pool_run(pool, task_count, count_run, counts);
    for (int i = 0; i < THREADS; i++) {
      expected[i] += i < task_count;
      mismatches += counts[i] != expected[i];
    }
  }
  cr_expect_eq(mismatches, 0);
  seq_pool_free(pool);
}

typedef struct {
  pthread_barrier_t all_here;
  float halves[THREADS];
} Meeting;

static float half_of_least_normal(void) {
  volatile float least = FLT_MIN;
  return least / 2;
}

// Returns only once every task has a thread of its own.
static void meet(void *context, int32_t index) {
  Meeting *meeting = context;
  pthread_barrier_wait(&meeting->all_here);
  meeting->halves[index] = half_of_least_normal();
}

Test(pool, tasks_run_at_once_and_flush_denormals_only_while_they_do) {
  SeqError error;
  SeqPool *pool = seq_pool_new(THREADS, &error);
  Meeting meeting;
  pthread_barrier_init(&meeting.all_here, NULL, THREADS);
  seq_pool_run(pool, THREADS, meet, &meeting);
#if defined(__SSE2__)
  for (int i = 0; i < THREADS; i++) cr_expect_eq(meeting.halves[i], 0);
#endif
  cr_expect_gt(half_of_least_normal(), 0);
  pthread_barrier_destroy(&meeting.all_here);
  seq_pool_free(pool);
}
