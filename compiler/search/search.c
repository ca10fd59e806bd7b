#include "search/search.h"

#include "base/stack.h"
#include "common/clock.h"
#include "driver/tools.h"
#include "search/journal.h"
#include "search/ranking.h"
#include "search/round.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  LEAST_LAG = 32,
  LAG_FOR_A_WORKER = 8, // a round may take about so many times as long as a mutant that fails the filter
  SECONDS_BETWEEN_LINES = 30,
  BAR_COLUMNS = 16,
};

typedef struct {
  const SearchOptions *options;
  Diagnostics *diagnostics;
  Pool pool;
  Journal journal;
  Workers *workers;
  int worker_count;
  double started, next_line;
} CellSearch;

// Running the rounds

// What is running must end, and then come the finals, whose trials take as long as the ancestors' did.
static double seconds_to_finish(const CellSearch *search) {
  const Pool *pool = &search->pool;
  double seconds = 0, count = 0;
  for (int i = 0; i < search->journal.round_count; i++) {
    if (pool->rounds.items[i].candidate->parent) continue;
    seconds += pool->rounds.items[i].seconds;
    count++;
  }
  double round = count ? seconds / count : 0, tasks = pool->tasks.count - 1;
  double waves = ceil((search->options->keep + 2) * tasks / search->worker_count);
  return round + waves * round / tasks * FINAL_SEEDS / pool->trial_count;
}

// The file of a task on which the GRU has only diverged, so that no fitness can be told, or NULL.
static const char *find_unmeasured_task(const Pool *pool) {
  for (int task = FILTER + 1; pool->counted && task < pool->tasks.count; task++)
    if (isnan(pool->gru->best[task].figure)) return pool->tasks.items[task].file;
  return NULL;
}

// The opening is played whatever the budget, or there would be nothing to rank.
static bool wants_round(const CellSearch *search) {
  const SearchOptions *options = search->options;
  return rounds_needed(&search->pool) == 0 ||
         (!find_unmeasured_task(&search->pool) && search->pool.mutant_count < options->candidates &&
          seconds_now() - search->started + seconds_to_finish(search) < options->seconds);
}

static void show_progress(CellSearch *search, bool is_last) {
  const Pool *pool = &search->pool;
  double passed = seconds_now() - search->started;
  bool draws = isatty(STDERR_FILENO);
  if (!draws && !is_last && passed < search->next_line) return;
  search->next_line = passed + SECONDS_BETWEEN_LINES;
  if (draws) {
    double share =
        fmax(passed / search->options->seconds, (double)pool->mutant_count / search->options->candidates);
    fprintf(stderr, "\r\033[K[%-*.*s] ", BAR_COLUMNS, (int)(fmin(share, 1) * BAR_COLUMNS),
            "################");
  }
  RoundCounts tally = tally_rounds(pool, search->journal.round_count);
  fprintf(stderr, "%d:%02d  %d tried, %d past the filter, %d kept", (int)passed / 60, (int)passed % 60,
          tally.tried, tally.remembered, tally.passed);
  if (pool->passed.count)
    fprintf(stderr, "; %s %.3f", pool->passed.items[0]->name, pool->passed.items[0]->fitness);
  if (!draws || is_last) fputc('\n', stderr);
}

static bool end_round(CellSearch *search, JobResult ending) {
  Round *round = &search->pool.rounds.items[ending.number];
  round->seconds = ending.seconds;
  if (!read_result(&search->pool, ending.result, round)) round->outcome = OUTCOME_CRASHED;
  json_decref(ending.result);
  return write_journal(&search->journal, &search->pool, search->diagnostics);
}

static bool play_rounds(CellSearch *search) {
  Pool *pool = &search->pool;
  for (JobResult ending;;) {
    while (has_idle_worker(search->workers) && rounds_needed(pool) <= search->journal.round_count &&
           wants_round(search)) {
      plan_round(pool);
      if (!start_job(search->workers, play_round, pool, pool->rounds.count - 1)) return false;
    }
    if (!wait_for_job(search->workers, &ending) || !end_round(search, ending)) break;
    show_progress(search, false);
  }
  if (search->diagnostics->error_count) return false;
  count_rounds(pool, search->journal.round_count);
  show_progress(search, true);
  return !stopping_signal();
}

// Before and after

static void refuse_unmeasured(const CellSearch *search, const char *file, const char *when) {
  add_help(
      error_at(search->diagnostics, NOWHERE, "the GRU diverged %s on %s, so no cell can be compared with it",
               when, file),
      "lower the `rate` or set a `clip` until `train` works with a GRU, and search again into a new folder");
}

static bool check_finals(const CellSearch *search, Standings standings) {
  const Pool *pool = &search->pool;
  EACH(standing, standings)
    for (int task = FILTER + 1; standing.candidate == pool->gru && task < pool->tasks.count; task++)
      if (isnan(standing.measures[task].finite_mean))
        refuse_unmeasured(search, pool->tasks.items[task].file, "on every new seed");
  return !search->diagnostics->error_count;
}

static void warn_of_failures(const CellSearch *search) {
  const Pool *pool = &search->pool;
  RoundCounts tally = tally_rounds(pool, pool->counted);
  if (tally.broken)
    warning_at(search->diagnostics, NOWHERE,
               "%d of the cells could not be built; %s has them as unfit or crashed", tally.broken,
               search->journal.path);
}

static bool list_tasks(Arena *arena, const SearchOptions *options, const char *folder, const SearchTask *own,
                       SearchTasks *tasks, Diagnostics *diagnostics) {
  int wanted = (1 << TASK_MEMORY) | options->tasks;
  for (BuiltInTask kind = 0; kind < TASK_COUNT; kind++) {
    if (!(wanted & (1 << kind))) continue;
    SearchTask task;
    if (!prepare_built_in_task(arena, kind, arena_format(arena, "%s/tasks", folder), &task, diagnostics))
      return false;
    PUSH(arena, *tasks, task);
  }
  if (options->file) PUSH(arena, *tasks, *own);
  return true;
}

static bool is_empty_folder(const char *path) {
  DIR *folder = opendir(path);
  if (!folder) return false;
  int count = 0;
  while (count <= 2 && readdir(folder)) count++; // `.` and `..`
  closedir(folder);
  return count <= 2;
}

// The search removes and replaces files, so the folder must be its own.
static bool claim_folder(const char *folder, const char *journal, bool resumes, Diagnostics *diagnostics) {
  if (access(journal, F_OK) == 0) return may_replace(journal, SEQ_FILE_JOURNAL, diagnostics);
  if (resumes) {
    error_at(diagnostics, NOWHERE, "cannot resume: there is no %s", journal);
    return false;
  }
  if (mkdir(folder, 0777) == 0) return true;
  if (errno != EEXIST) return cannot_write(folder, diagnostics);
  if (is_empty_folder(folder)) return true;
  add_help(error_at(diagnostics, NOWHERE, "%s is there already, and holds no search", folder),
           "name a new or empty folder with -o");
  return false;
}

// Nothing is written until the user's own task is known to be sound.
static bool prepare(CellSearch *search) {
  const SearchOptions *options = search->options;
  const char *folder = options->folder;
  Pool *pool = &search->pool;
  Arena *arena = pool->arena;
  Diagnostics *diagnostics = search->diagnostics;
  SearchTask own = {0};
  if (options->file && !prepare_own_task(arena, options, &own, diagnostics)) return false;
  search->journal.path = arena_format(arena, "%s/journal.jsonl", folder);
  if (!claim_folder(folder, search->journal.path, options->resumes, diagnostics)) return false;
  open_pool(pool);
  return lock_journal(&search->journal, diagnostics) &&
         list_tasks(arena, options, folder, &own, &pool->tasks, diagnostics) &&
         read_journal(&search->journal, pool, options->resumes, diagnostics);
}

static void run_search(CellSearch *search) {
  const char *folder = search->options->folder;
  const Pool *pool = &search->pool;
  Standings standings;
  if (!play_rounds(search)) return;
  const char *unmeasured = find_unmeasured_task(pool);
  if (unmeasured) {
    refuse_unmeasured(search, unmeasured, "in every trial");
    return;
  }
  warn_of_failures(search);
  fprintf(stderr, "Measuring the fittest again, on %d new seeds and held-out data\n", FINAL_SEEDS);
  if (!hold_finals(pool, search->options->keep, search->workers, &standings) ||
      !check_finals(search, standings) || !write_ranking(pool, standings, folder, search->diagnostics))
    return;
  print_ranking(stdout, pool, standings, search->options->json);
  fprintf(stderr, "Wrote %s/ranking.tsv, and the best cells beside it\n", folder);
}

void search_for_cells(Arena *arena, const SearchOptions *options, const Target *target,
                      Diagnostics *diagnostics) {
  int workers = options->threads ? options->threads : count_cores();
  int lag = workers * LAG_FOR_A_WORKER > LEAST_LAG ? workers * LAG_FOR_A_WORKER : LEAST_LAG;
  CellSearch search = {options,
                       diagnostics,
                       {arena, .seed = options->seed, .trial_count = options->trials, .lag = lag},
                       .worker_count = workers,
                       .started = seconds_now()};
  if (prepare(&search) && options->seconds > 0)
    search.workers =
        workers_open(arena, target, workers, arena_format(arena, "%s/work", options->folder), diagnostics);
  if (search.workers) {
    run_search(&search);
    workers_close(search.workers);
  }
  if (search.journal.file) fclose(search.journal.file);
  if (!stopping_signal()) return;
  fputs("Stopped; the same command with --resume goes on from there\n", stderr);
  raise(stopping_signal());
  error_at(diagnostics, NOWHERE, "stopped by a signal"); // a container's first process outlives that
}
