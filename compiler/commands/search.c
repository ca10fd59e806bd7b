// The command line of `seqc search`.
#include "search/search.h"
#include "commands/compilation.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

static bool read_whole(const SeqFlag *flag, const char *text, int least, int most, int *whole,
                       const Invocation *invocation) {
  int64_t number = 0;
  if (!seq_parse_whole(text, &number) || number < least || number > most) {
    error_at(invocation->diagnostics, NOWHERE, "%s takes a whole number from %d to %d, found `%s`",
             seq_spell_flag(flag).text, least, most, text);
    return false;
  }
  *whole = (int)number;
  return true;
}

static bool store_whole(const SeqFlag *flag, const char *text, void *field, void *context) {
  return read_whole(flag, text, 0, INT_MAX, field, context);
}

static bool store_trials(const SeqFlag *flag, const char *text, void *field, void *context) {
  return read_whole(flag, text, 1, 1000, field, context);
}

static bool store_keep(const SeqFlag *flag, const char *text, void *field, void *context) {
  return read_whole(flag, text, 0, 100, field, context);
}

static bool store_threads(const SeqFlag *flag, const char *text, void *field, void *context) {
  return read_whole(flag, text, 1, 1024, field, context);
}

// As in 1h30m. A number alone counts seconds.
static bool store_time(const SeqFlag *flag, const char *text, void *field, void *context) {
  static const char units[] = "smhd";
  static const double lengths[] = {1, 60, 3600, 86400};
  double *seconds = field;
  *seconds = 0;
  char *end = NULL;
  for (const char *part = text;; part = end + 1) {
    double number = strtod(part, &end);
    const char *unit = *end ? strchr(units, tolower((unsigned char)*end)) : part == text ? units : NULL;
    if (end == part || !unit || !(number >= 0)) break;
    *seconds += number * lengths[unit - units];
    if (!*end || !end[1]) return true;
  }
  error_at(((Invocation *)context)->diagnostics, NOWHERE,
           "%s takes a time such as 90s, 30m or 1.5h, found `%s`", seq_spell_flag(flag).text, text);
  return false;
}

// The task of memory is the filter of every search, and so no choice.
static bool store_task(const SeqFlag *flag, const char *text, void *field, void *context) {
  const char *names[TASK_COUNT] = {0};
  for (BuiltInTask task = TASK_MEMORY + 1; task < TASK_COUNT; task++) names[task] = task_name(task);
  int choice = read_choice(flag, text, names, TASK_COUNT, context);
  if (choice >= 0) *(int *)field |= 1 << choice;
  return choice >= 0;
}

static const char *find_conflict(const SearchOptions *options) {
  if (options->file && !strcmp(options->file, "-"))
    return "`seqc search` reads the program again and again, so it needs a file";
  if (options->file && !(options->data.count && options->test.count))
    return "with a program, `seqc search` needs --data to train on, and --test to measure the best cells on";
  bool describes_own = options->data.count || options->valid.count || options->test.count ||
                       options->constant || options->definitions.count || options->train_flags.count;
  return describes_own && !options->file ? "--data, --valid, --test, --constant, -D and `--` are for a "
                                           "program of your own; name its .seq file"
                                         : NULL;
}

static void fill_in_defaults(SearchOptions *options) {
  if (!options->constant) options->constant = "Cell";
  if (!options->tasks && !options->file) options->tasks = (1 << TASK_ARITHMETIC) | (1 << TASK_XML);
  if (isnan(options->seconds)) options->seconds = options->candidates == INT_MAX ? 600 : INFINITY;
}

static void search(Invocation *invocation) {
  SearchOptions options = {
      .folder = "search", .seconds = NAN, .candidates = INT_MAX, .trials = 2, .keep = 5, .seed = 1};
  if (!read_command_line(invocation, &options)) return;
  options.file = invocation->files.count ? invocation->files.items[0] : NULL;
  options.json = invocation->json;
  for (char **word = invocation->words; *word; word++) PUSH(invocation->arena, options.train_flags, *word);
  Target target;
  if (!check_conflict(invocation, find_conflict(&options)) ||
      !make_target(invocation, (TargetOptions){0}, &target))
    return;
  fill_in_defaults(&options);
  search_for_cells(invocation->arena, &options, &target, invocation->diagnostics);
  invocation->json &=
      invocation->diagnostics->error_count > 0; // or else the ranking has taken standard output
}

static const SeqFlag flags[] = {
    DEFINE_OPTION(SearchOptions),
    OPTION("data", "FILE", store_item, SearchOptions, data, "to train on. Or PORT=FILE, for each port"),
    OPTION("valid", "FILE", store_item, SearchOptions, valid,
           "to compare cells on (default: a tenth of --data)"),
    OPTION("test", "FILE", store_item, SearchOptions, test, "to measure the best cells on, at the end"),
    OPTION("constant", "NAME", store_text, SearchOptions, constant,
           "the `const` that names the cell (default: Cell)"),
    OPTION("task", "NAME", store_task, SearchOptions, tasks,
           "arithmetic or xml; may be repeated (default: both, without a FILE)"),
    OPTION("time", "TIME", store_time, SearchOptions, seconds,
           "such as 90s, 30m or 1.5h (default: 10m). With 0 it only writes the tasks"),
    OPTION("candidates", "N", store_whole, SearchOptions, candidates,
           "stop after so many mutants; given alone, it lifts the limit on time"),
    OPTION("trials", "N", store_trials, SearchOptions, trials,
           "settings to try in a round, on each task (default: 2)"),
    OPTION("keep", "N", store_keep, SearchOptions, keep,
           "mutants to measure again and write out (default: 5)"),
    OPTION("seed", "N", store_whole, SearchOptions, seed,
           "decides the mutations, the settings and the first weights (default: 1)"),
    OPTION("threads", "N", store_threads, SearchOptions, threads,
           "cells to train at once (default: the cores allowed to the process)"),
    OPTION("resume", NULL, store_true, SearchOptions, resumes,
           "go on with the search in the folder, for as long again as --time says"),
    OPTION("-o", "FOLDER", store_text, SearchOptions, folder, "where to write (default: search)"),
    BARE_OPTION("json", store_json,
                "print the ranking as one object, or else the errors as an object a line"),
    {0},
};

const Subcommand search_command = {
    .name = "search",
    .summary = "look for better cells, in your own model or on built-in tasks",
    .usage = "[FILE --data FILE --test FILE] [OPTION...] [-- FLAG...]",
    .about = "Mutates LSTM and GRU, and trains the mutants that pass a test of memory. With a "
             "FILE, they take the place\n"
             "of its `const Cell`, and what follows `--` goes to `train`. Without one, they learn "
             "arithmetic and XML.\n"
             "Writes a ranking, and the best cells as .seq files.",
    .example = "model.seq --data train.tsv --valid valid.tsv --test test.tsv --time 30m",
    .flags = flags,
    .operands = MAY_TAKE_FILE,
    .run = search,
};
