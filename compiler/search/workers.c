// A worker leads a process group of its own, so the linker or the model that it is running ends with it.
#include "search/workers.h"

#include "base/report.h"
#include "common/clock.h"
#include "common/replacement.h"
#include "driver/tools.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
  volatile pid_t process; // 0 while it is idle
  const char *folder, *result_path;
  int number;
  double started;
} Worker;

struct Workers {
  Arena *arena;
  const Target *target;
  const char *folder;
  Diagnostics *diagnostics;
  Worker *each;
  int count, busy_count;
};

static Workers *volatile current;
static volatile sig_atomic_t caught_signal;

int stopping_signal(void) { return caught_signal; }

static void end_jobs(void) {
  const Workers *workers = current;
  for (int i = 0; workers && i < workers->count; i++) {
    pid_t process = workers->each[i].process;
    if (process) kill(-process, SIGKILL);
  }
}

static void note_signal(int number) {
  caught_signal = number;
  end_jobs();
}

Workers *workers_open(Arena *arena, const Target *target, int count, const char *folder,
                      Diagnostics *diagnostics) {
  Workers *workers = NEW(arena, Workers, arena, target, folder, diagnostics, NEW_ARRAY(arena, Worker, count),
                         .count = count);
  seq_remove_tree(folder); // a search that was killed has left it
  bool ok = mkdir(folder, 0777) == 0;
  for (int i = 0; ok && i < count; i++) {
    workers->each[i].folder = arena_format(arena, "%s/%d", folder, i);
    workers->each[i].result_path = arena_format(arena, "%s/%d/result.json", folder, i);
    ok = mkdir(workers->each[i].folder, 0777) == 0;
  }
  if (!ok) {
    cannot_write(folder, diagnostics);
    return NULL;
  }
  current = workers;
  struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
  sigaction(SIGINT, &action, NULL);
  sigaction(SIGTERM, &action, NULL);
  return workers;
}

void workers_close(Workers *workers) {
  end_jobs();
  current = NULL;
  for (int i = 0; i < workers->count; i++)
    if (workers->each[i].process) waitpid(workers->each[i].process, NULL, 0);
  seq_remove_tree(workers->folder);
  signal(SIGINT, SIG_DFL);
  signal(SIGTERM, SIG_DFL);
}

bool has_idle_worker(const Workers *workers) { return workers->busy_count < workers->count; }

static void end_own_group(int number) {
  (void)number;
  kill(-getpid(), SIGKILL);
}

static void print_diagnostics(FILE *out, const void *diagnostics) { report_as_text(out, diagnostics, false); }

// Exits 0 once it has written its result, or else its errors.
static _Noreturn void work(const Workers *workers, const Worker *worker, Job *job, const void *context) {
  setpgid(0, 0);
  sigaction(SIGTERM, &(struct sigaction){.sa_handler = end_own_group}, NULL);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  closefrom(STDERR_FILENO + 1); // or it would hold the journal's lock
  Diagnostics diagnostics = {.arena = workers->arena};
  json_t *result = job(&(WorkerContext){workers->arena, workers->target, worker->folder, &diagnostics},
                       context, worker->number);
  if (diagnostics.error_count)
    result = json_string_nocheck(print_to_memory(workers->arena, print_diagnostics, &diagnostics).bytes);
  _exit(json_dump_file(result, worker->result_path, JSON_ENCODE_ANY) != 0);
}

bool start_job(Workers *workers, Job *job, const void *context, int number) {
  Worker *worker = workers->each;
  while (worker->process) worker++;
  worker->number = number;
  worker->started = seconds_now();
  pid_t process = fork();
  if (process == 0) work(workers, worker, job, context);
  if (process < 0) {
    error_at(workers->diagnostics, NOWHERE, "cannot start a worker: %s", strerror(errno));
    return false;
  }
  setpgid(process, process); // whichever of the two comes first
  worker->process = process;
  workers->busy_count++;
  return true;
}

bool wait_for_job(Workers *workers, JobResult *ending) {
  Worker *worker = NULL;
  int status = 0;
  while (!worker && workers->busy_count && !caught_signal) {
    pid_t process = wait(&status);
    if (process < 0) return false;
    for (int i = 0; i < workers->count; i++)
      if (workers->each[i].process == process) worker = &workers->each[i];
  }
  if (!worker) return false;
  worker->process = 0;
  workers->busy_count--;
  *ending = (JobResult){worker->number, .seconds = seconds_now() - worker->started};
  if (caught_signal || WIFSIGNALED(status)) return !caught_signal;
  json_t *result = status == 0 ? json_load_file(worker->result_path, JSON_DECODE_ANY, NULL) : NULL;
  if (result && !json_is_string(result)) {
    ending->result = result;
    return true;
  }
  Diagnostic *error = error_at(workers->diagnostics, NOWHERE, "the search cannot go on");
  error->detail = result ? arena_format(workers->arena, "%s", json_string_value(result))
                         : arena_format(workers->arena, "a worker could not write %s\n", worker->result_path);
  json_decref(result);
  return false;
}
