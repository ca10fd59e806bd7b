// The thread pool. Thread i tries task i first, whose memory its cache still holds from the last run, and
// then any task that is not yet taken. So a thread that has lost its core to another process holds up
// nobody unless it is in the middle of a task.
#include "train/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#if defined(__SSE2__)
#include <immintrin.h>

static void relax(void) { _mm_pause(); }

static void run_flushing_denormals(SeqTask *task, void *context, int32_t index) {
  unsigned mode = _mm_getcsr();
  _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
  task(context, index);
  _mm_setcsr(mode);
}
#else
static void relax(void) {}
static void run_flushing_denormals(SeqTask *task, void *context, int32_t index) { task(context, index); }
#endif

// About 100 microseconds: longer than the gaps within an update, and little to waste on a shared core.
enum { SPINS_BEFORE_SLEEP = 4000 };

typedef struct {
  alignas(64) atomic_bool waiting; // task i of this run is there to be taken
  SeqPool *pool;
  pthread_t thread;
} PoolThread;

struct SeqPool {
  PoolThread *seats; // [thread_count]; the first is the caller's
  int32_t thread_count, started_count;
  SeqOpenMp open_mp; // all NULL unless it is borrowed
  int32_t task_count;
  // A thread reads these two only after it takes a task, and they change only when all tasks are done.
  SeqTask *task;
  void *context;
  atomic_int unfinished;
  atomic_uint runs_begun, runs_ended;
  atomic_bool stopping;
  pthread_mutex_t lock;
  pthread_cond_t begun, ended;
};

int32_t seq_allowed_cores(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

static void advance(SeqPool *pool, atomic_uint *counter, pthread_cond_t *changed) {
  pthread_mutex_lock(&pool->lock);
  atomic_fetch_add(counter, 1);
  pthread_mutex_unlock(&pool->lock);
  pthread_cond_broadcast(changed);
}

static void await_change(SeqPool *pool, atomic_uint *counter, unsigned seen, pthread_cond_t *changed) {
  for (int spin = 0; spin < SPINS_BEFORE_SLEEP; spin++) {
    if (atomic_load(counter) != seen) return;
    relax();
  }
  pthread_mutex_lock(&pool->lock);
  while (atomic_load(counter) == seen) pthread_cond_wait(changed, &pool->lock);
  pthread_mutex_unlock(&pool->lock);
}

static void take_tasks(SeqPool *pool, int32_t first) {
  for (int32_t i = 0; i < pool->thread_count; i++) {
    int32_t index = (first + i) % pool->thread_count;
    atomic_bool *waiting = &pool->seats[index].waiting;
    if (!atomic_load(waiting) || !atomic_exchange(waiting, false)) continue;
    run_flushing_denormals(pool->task, pool->context, index);
    if (atomic_fetch_sub(&pool->unfinished, 1) == 1) advance(pool, &pool->runs_ended, &pool->ended);
  }
}

static void *work(void *argument) {
  PoolThread *seat = argument;
  SeqPool *pool = seat->pool;
  for (unsigned seen = 0;;) {
    await_change(pool, &pool->runs_begun, seen, &pool->begun);
    seen = atomic_load(&pool->runs_begun);
    if (atomic_load(&pool->stopping)) return NULL;
    take_tasks(pool, (int32_t)(seat - pool->seats));
  }
}

// OpenMP may give fewer threads than it is asked for.
static void work_borrowed(void *argument) {
  const SeqPool *pool = argument;
  for (int32_t i = pool->open_mp.thread_number(); i < pool->task_count; i += pool->open_mp.thread_count())
    run_flushing_denormals(pool->task, pool->context, i);
}

void seq_pool_run(SeqPool *pool, int32_t task_count, SeqTask *task, void *context) {
  if (task_count <= 1) {
    if (task_count == 1) run_flushing_denormals(task, context, 0);
    return;
  }
  pool->task = task;
  pool->context = context;
  if (pool->open_mp.parallel) {
    // Always all of them, as libgomp ends those that a smaller team leaves out.
    pool->task_count = task_count;
    pool->open_mp.parallel(work_borrowed, pool, (unsigned)pool->thread_count, 0);
    return;
  }
  unsigned ended = atomic_load(&pool->runs_ended);
  atomic_store(&pool->unfinished, task_count);
  for (int32_t i = 0; i < task_count; i++) atomic_store(&pool->seats[i].waiting, true);
  advance(pool, &pool->runs_begun, &pool->begun);
  take_tasks(pool, 0);
  await_change(pool, &pool->runs_ended, ended, &pool->ended);
}

SeqPool *seq_pool_new(int32_t thread_count, SeqError *error) {
  SeqPool *pool = malloc(sizeof *pool);
  PoolThread *seats = aligned_alloc(alignof(PoolThread), (size_t)thread_count * sizeof *seats);
  if (!pool || !seats) {
    free(pool);
    free(seats);
    seq_out_of_memory(error);
    return NULL;
  }
  *pool = (SeqPool){.seats = seats, .thread_count = thread_count, .started_count = 1};
  pthread_mutex_init(&pool->lock, NULL);
  pthread_cond_init(&pool->begun, NULL);
  pthread_cond_init(&pool->ended, NULL);
  for (int32_t i = 0; i < thread_count; i++) seats[i] = (PoolThread){.pool = pool};
  for (; pool->started_count < thread_count; pool->started_count++) {
    PoolThread *seat = &seats[pool->started_count];
    int failure = pthread_create(&seat->thread, NULL, work, seat);
    if (failure == 0) continue;
    seq_error_set(error, SEQ_NO_MEMORY, "cannot start %d threads: %s", thread_count, strerror(failure));
    seq_pool_free(pool);
    return NULL;
  }
  return pool;
}

SeqPool *seq_pool_borrow(int32_t thread_count, SeqOpenMp open_mp, SeqError *error) {
  SeqPool *pool = seq_pool_new(1, error);
  if (!pool) return NULL;
  pool->thread_count = thread_count;
  pool->open_mp = open_mp;
  return pool;
}

void seq_pool_free(SeqPool *pool) {
  if (!pool) return;
  atomic_store(&pool->stopping, true);
  advance(pool, &pool->runs_begun, &pool->begun);
  for (int32_t i = 1; i < pool->started_count; i++) pthread_join(pool->seats[i].thread, NULL);
  pthread_cond_destroy(&pool->ended);
  pthread_cond_destroy(&pool->begun);
  pthread_mutex_destroy(&pool->lock);
  free(pool->seats);
  free(pool);
}
