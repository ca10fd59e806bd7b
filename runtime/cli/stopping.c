// Saves and ends a run on SIGINT or SIGTERM, without waiting for the update or the validation in hand.
//
// Whatever sent the signal may kill the process soon: mpirun does so after a second. So a thread on the first
// rank waits for it. The training thread holds a lock but for its long stretches, in which nothing that a
// checkpoint holds changes.
#include "cli/leftover.h"
#include "cli/print.h"
#include "cli/train.h"

#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int caught_signal;
static sem_t wake;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_t watcher;
static bool has_nothing_to_save; // under the lock

static void note_signal(int number) {
  caught_signal = number;
  sem_post(&wake);
}

static void save_and_say(Training *training) {
  SeqError error;
  bool ok = seq_trainer_save(&training->trainer, &error);
  progress_clear(&training->progress);
  if (ok) {
    fprintf(stderr, "Stopped after update %" PRId64 "%s\n", seq_updates_done(&training->trainer.updater),
            training->trainer.files.checkpoint_path ? "; the same command with --resume goes on from there"
                                                    : "");
  } else {
    print_error(&error);
  }
  remove_when_stopped(NULL);
  seq_trainer_unlock(&training->trainer);
}

// A large checkpoint takes longer than mpirun allows, so there a copy of the process writes it, outside the
// group that is killed. The copy holds the lock on the files until it is done.
static void save_once(Training *training) {
  if (has_nothing_to_save || !seq_trainer_is_leader(&training->trainer)) return;
  has_nothing_to_save = true;
  const SeqUpdater *updater = &training->trainer.updater;
  seq_optimizer_fetch(&updater->optimizer, updater->shards->weights); // the copy cannot use a GPU
  pid_t writer = training->trainer.settings.ranks.uses_mpi ? fork() : -1;
  if (writer < 0) {
    save_and_say(training);
  } else if (writer > 0) {
    waitpid(writer, NULL, 0);
  } else {
    setsid();
    (void)signal(SIGPIPE, SIG_IGN);
    save_and_say(training);
    _exit(0);
  }
}

// So that a script which ran this stops too. A container's first process outlives its own signal.
static _Noreturn void die_of(int number) {
  (void)signal(number, SIG_DFL);
  (void)raise(number);
  _exit(128 + number);
}

// Ranks end together, after the stretch, since mpirun kills the rest as soon as one has gone.
static void *watch(void *context) {
  Training *training = context;
  direct_messages(training->progress.host);
  while (sem_wait(&wake) != 0) {
  }
  pthread_mutex_lock(&lock);
  if (!has_nothing_to_save) {
    save_once(training);
    if (!training->trainer.settings.ranks.uses_mpi) die_of(caught_signal);
  }
  pthread_mutex_unlock(&lock);
  return NULL;
}

// A second signal changes nothing, since `timeout` and job schedulers send two.
static bool watch_for_signals(Training *training, SeqError *error) {
  sem_init(&wake, 0, 0);
  pthread_mutex_lock(&lock);
  int failure = pthread_create(&watcher, NULL, watch, training);
  if (failure) return seq_fail(error, SEQ_NO_MEMORY, "cannot start a thread: %s", strerror(failure));
  struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
  sigaction(SIGINT, &action, NULL);
  sigaction(SIGTERM, &action, NULL);
  return true;
}

static void stop_watching(void) {
  has_nothing_to_save = true;
  sem_post(&wake);
  pthread_mutex_unlock(&lock);
  pthread_join(watcher, NULL);
}

static void begin_long_work(void *context) {
  (void)context;
  pthread_mutex_unlock(&lock);
}

static void end_long_work(void *context) {
  (void)context;
  pthread_mutex_lock(&lock);
}

static bool is_signalled(void *context) {
  (void)context;
  return caught_signal;
}

// Only some ranks may have had the signal yet.
static _Noreturn void stop_together(Training *training) {
  const SeqRanks *ranks = &training->trainer.settings.ranks;
  bool is_interrupted = caught_signal == SIGINT;
  seq_ranks_combine(ranks, &is_interrupted, sizeof is_interrupted, SEQ_OR_OF_BYTES);
  save_once(training);
  seq_ranks_finish(ranks);
  die_of(is_interrupted ? SIGINT : SIGTERM);
}

bool run_until_signalled(Host *host, Training *training, SeqError *error) {
  (void)host;
  SeqTrainerCallbacks *callbacks = &training->trainer.callbacks;
  callbacks->should_stop = is_signalled;
  callbacks->begin_long_work = begin_long_work;
  callbacks->end_long_work = end_long_work;
  if (!watch_for_signals(training, error)) return false;
  int64_t before = seq_updates_done(&training->trainer.updater);
  bool ok = seq_trainer_run(&training->trainer, error);
  if (!ok && error->status == SEQ_STOPPED) stop_together(training);
  // A long batch, or another program on the GPU, may take the memory long after the start.
  if (!ok && error->status == SEQ_NO_MEMORY && seq_updates_done(&training->trainer.updater) > before)
    save_once(training);
  stop_watching();
  return ok && seq_trainer_finish(&training->trainer, error);
}
