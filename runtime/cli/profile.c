// The shards work side by side, so a kernel's time is its mean over them, and its rate is theirs together.
#include "cli/profile.h"

#include "cli/print.h"
#include "common/clock.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  double seconds, rows;
} KernelTime;

typedef struct {
  alignas(64) SeqStopwatch stopwatch;
  double last_lap;
  KernelTime *tallies; // [ops]
} Timer;

struct Profile {
  SeqShards *shards;
  const SeqPlan *plan;
  Timer *timers; // [shards]
  SeqUpdate total;
  int64_t update_count;
};

// A line of the table.
typedef struct {
  const SeqLabel *label; // NULL for the runtime's own work,
  const char *name;      // which has this instead
  bool in_loop;
  double seconds, operations; // for each update
} ProfileEntry;

enum { RUNTIME_ENTRIES = 3, MOST_PATHS_SHOWN = 3 };

static void lap(SeqStopwatch *stopwatch, int32_t op, int64_t rows) {
  Timer *timer = (Timer *)stopwatch;
  double now = seconds_now();
  if (op >= 0) {
    timer->tallies[op].seconds += now - timer->last_lap;
    timer->tallies[op].rows += rows;
  }
  timer->last_lap = now;
}

Profile *profile_new(SeqShards *shards) {
  Profile *profile = malloc(sizeof *profile);
  Timer *timers = aligned_alloc(alignof(Timer), (size_t)shards->count * sizeof *timers);
  if (!profile || !timers) {
    free(profile);
    free(timers);
    return NULL;
  }
  *profile = (Profile){shards, &shards->weights->model->plans[SEQ_PLAN_TRAIN], .timers = timers};
  bool ok = true;
  for (int32_t i = 0; i < shards->count; i++) {
    timers[i] = (Timer){{lap}, 0, calloc((size_t)profile->plan->op_count + 1, sizeof(KernelTime))};
    ok &= timers[i].tallies != NULL;
    seq_machine_time(shards->each[i].machine, &timers[i].stopwatch);
  }
  if (ok) return profile;
  profile_free(profile);
  return NULL;
}

void profile_free(Profile *profile) {
  if (!profile) return;
  for (int32_t i = 0; i < profile->shards->count; i++) {
    seq_machine_time(profile->shards->each[i].machine, NULL);
    free(profile->timers[i].tallies);
  }
  free(profile->timers);
  free(profile);
}

void profile_add(Profile *profile, const SeqUpdate *update) {
  profile->total.shard_seconds += update->shard_seconds;
  profile->total.gather_seconds += update->gather_seconds;
  profile->total.step_seconds += update->step_seconds;
  profile->update_count++;
}

static double operations_a_row(const SeqWeights *weights, const SeqLabel *label) {
  double total = 0;
  for (int32_t i = 0; i < label->work_count; i++) {
    const SeqSize *sizes = label->work[i].sizes;
    total += (double)label->work[i].count * (double)seq_size(weights, sizes[0]) *
             (double)seq_size(weights, sizes[1]) * (double)seq_size(weights, sizes[2]);
  }
  return total;
}

static ProfileEntry kernel_entry(const Profile *profile, const SeqSection *section, int32_t op) {
  const SeqShards *shards = profile->shards;
  ProfileEntry entry = {profile->plan->ops[op].label,
                        .in_loop =
                            section->run != SEQ_RUN_ONCE || profile->plan->ops[op].grid == SEQ_GRID_SCAN};
  int32_t used = 0; // a small batch leaves the later shards idle
  while (used < shards->count && profile->timers[used].last_lap > 0) used++;
  for (int32_t i = 0; i < used; i++) {
    KernelTime tally = profile->timers[i].tallies[op];
    entry.seconds += tally.seconds / (double)used / (double)profile->update_count;
    entry.operations +=
        tally.rows * operations_a_row(shards->weights, entry.label) / (double)profile->update_count;
  }
  return entry;
}

static int compare_entries(const void *left, const void *right) {
  const ProfileEntry *a = left, *b = right;
  return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

// The slowest first, and returns how many. A loop on a GPU has both a persistent kernel and those for a step,
// and only what has run is listed.
static int32_t fill_entries(const Profile *profile, ProfileEntry *entries) {
  const SeqPlan *plan = profile->plan;
  double updates = (double)profile->update_count, rest = profile->total.shard_seconds / updates;
  ProfileEntry *own = entries;
  for (const SeqSection *section = plan->sections; section < plan->sections + plan->section_count; section++)
    for (int32_t op = section->first_op;
         op < section->first_op + section->op_count + section->has_persistent_op; op++) {
      *own = kernel_entry(profile, section, op);
      rest -= own->seconds;
      own += !section->has_persistent_op || own->seconds > 0;
    }
  bool has_gpu = profile->shards->weights->device;
  own[0] = (ProfileEntry){.name = has_gpu ? "laying out the batch, and sending it"
                                          : "laying out the batch, and waiting for the slowest thread",
                          .seconds = rest};
  own[1] = (ProfileEntry){.name = has_gpu ? "the gradient's norm" : "summing the threads' gradients",
                          .seconds = profile->total.gather_seconds / updates};
  own[2] =
      (ProfileEntry){.name = has_gpu ? "launching the optimiser's step" : "the optimiser's step, and packing",
                     .seconds = profile->total.step_seconds / updates};
  int32_t count = (int32_t)(own - entries) + RUNTIME_ENTRIES;
  qsort(entries, (size_t)count, sizeof *entries, compare_entries);
  return count;
}

static double gigaflops(const ProfileEntry *entry) {
  return entry->seconds > 0 ? 1e-9 * entry->operations / entry->seconds : 0;
}
static const char *pass_of(const SeqLabel *label) { return label->is_backward ? "backward" : "forward"; }

static json_t *paths_as_json(const char *paths) {
  json_t *array = json_array();
  for (size_t length = 0; *paths; paths += length + (paths[length] == ' ')) {
    length = strcspn(paths, " ");
    json_array_append_new(array, json_stringn(paths, length));
  }
  return array;
}

static json_t *entry_as_json(const ProfileEntry *entry, double whole) {
  const SeqLabel *label = entry->label;
  // clang-format off
  if (!label) return json_pack("{s:s, s:f, s:f}", "name", entry->name, "seconds", entry->seconds, "share", entry->seconds / whole);
  return json_pack("{s:s%, s:o, s:o?, s:i, s:s, s:s, s:b, s:f, s:f, s:f, s:f}",
      "path", label->paths, strcspn(label->paths, " "),
      "paths", paths_as_json(label->paths),
      "file", json_string(label->file), // null unless it is UTF-8
      "line", label->line,
      "kind", label->kind,
      "pass", pass_of(label),
      "in_loop", entry->in_loop,
      "seconds", entry->seconds,
      "share", entry->seconds / whole,
      "operations", entry->operations,
      "gflops", gigaflops(entry));
  // clang-format on
}

static void print_entry(const ProfileEntry *entry, double whole) {
  printf("%5.1f%% %9.3f ", 100 * entry->seconds / whole, 1e3 * entry->seconds);
  const SeqLabel *label = entry->label;
  if (!label) {
    printf("%8s  runtime  %s\n", "", entry->name);
    return;
  }
  printf("%8.1f  %-7s  %-8s  %-4s  %s:%d  ", gigaflops(entry), label->kind, pass_of(label),
         entry->in_loop ? "yes" : "no", label->file, label->line);
  int count = 0;
  for (const char *path = label->paths; *path; count++) {
    int length = (int)strcspn(path, " ");
    if (count < MOST_PATHS_SHOWN) printf("%s%.*s", count ? ", " : "", length, path);
    path += length + (path[length] == ' ');
  }
  if (count > MOST_PATHS_SHOWN) printf(" and %d more", count - MOST_PATHS_SHOWN);
  putchar('\n');
}

static json_t *with_entries(json_t *figures, const ProfileEntry *entries, int32_t count, double whole) {
  json_t *kernels = json_array(), *runtime = json_array();
  int failures =
      json_object_set_new(figures, "kernels", kernels) | json_object_set_new(figures, "runtime", runtime);
  for (int32_t i = 0; !failures && i < count; i++)
    failures = json_array_append_new(entries[i].label ? kernels : runtime, entry_as_json(&entries[i], whole));
  if (!failures) return figures;
  json_decref(figures);
  return NULL;
}

bool profile_print(const Profile *profile, json_t *figures, bool as_json, SeqError *error) {
  ProfileEntry *entries = calloc((size_t)profile->plan->op_count + RUNTIME_ENTRIES, sizeof *entries);
  if (!entries) {
    json_decref(figures);
    return seq_out_of_memory(error);
  }
  int32_t count = fill_entries(profile, entries);
  const SeqUpdate *total = &profile->total;
  double whole =
      (total->shard_seconds + total->gather_seconds + total->step_seconds) / (double)profile->update_count;
  bool ok =
      print_figures(stdout, as_json ? with_entries(figures, entries, count, whole) : figures, as_json, error);
  if (ok && !as_json) {
    puts("\n share        ms  GFLOP/s  kernel   pass      loop  source and equations");
    for (int32_t i = 0; i < count; i++) print_entry(&entries[i], whole);
  }
  free(entries);
  return ok;
}
