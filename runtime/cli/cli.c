// Finds the command, runs it, and turns how it went into a message and an exit status.
#include "cli/cli.h"

#include "cli/command.h"
#include "cli/crash.h"
#include "cli/help.h"
#include "cli/notices.h"
#include "cli/print.h"
#include "cli/processor.h"
#include "common/suggest.h"

#include <signal.h>
#include <stdlib.h>

enum { EXIT_USAGE = 2 };

static const Command *const commands[] = {
    &train_command,   &predict_command,   &eval_command,  &score_command,
    &inspect_command, &gradcheck_command, &bench_command, NULL};

static const Command *find_command(const char *name, SeqError *error) {
  Suggestion nearest = {.wanted = name};
  for (const Command *const *command = commands; *command; command++) {
    if (strcmp((*command)->name, name) == 0) return *command;
    suggestion_offer(&nearest, (*command)->name);
  }
  suggestion_offer(&nearest, "--help");
  suggestion_offer(&nearest, "--version");
  suggestion_offer(&nearest, "--licences");
  if (nearest.best) {
    seq_error_set(error, SEQ_BAD_REQUEST, "unknown command `%s`; did you mean `%s`?", name, nearest.best);
  } else if (name[0] == '-') {
    seq_error_set(error, SEQ_BAD_REQUEST, "a command must come first, before `%s`", name);
  } else {
    seq_error_set(error, SEQ_BAD_REQUEST, "unknown command `%s`", name);
  }
  return NULL;
}

static bool holds(char **words, bool (*is_wanted)(const char *word)) {
  while (*words && !is_wanted(*words)) words++;
  return *words;
}

// `words` holds at least one, and ends with NULL.
static bool dispatch(Options *options, char **words, SeqError *error) {
  if (holds(words, seq_asks_for_version)) {
    printf("%s, compiled by seqc " SEQ_VERSION "\n", options->model->name);
    return true;
  }
  if (holds(words, seq_asks_for_licences)) {
    print_notices();
    return true;
  }
  bool asks_help = strcmp(words[0], "help") == 0 || seq_asks_for_help(words[0]);
  if (asks_help && !*++words) {
    print_overview(stdout, options, commands);
    return true;
  }
  const Command *command = find_command(words[0], error);
  if (!command) return false;
  options->command = command->name;
  bool ok = options_set_defaults(options, command->flags, error);
  if (ok && (asks_help || holds(words, seq_asks_for_help)))
    print_command_help(options, command);
  else
    ok = ok && options_parse(options, command->flags, words + 1, error) &&
         check_processor(options->model, error) && (!command->trains || check_trains(options, error)) &&
         (!command->amend || command->amend(options, error)) && command->run(options, error);
  options_release(options, command->flags);
  return ok;
}

int seq_main(const SeqModel *model, int argc, char **argv) {
  // A file that outgrows its limit is then a failed write like any other, and is cleared away.
  signal(SIGXFSZ, SIG_IGN);
  explain_crashes(model);
  Options options = {.model = model, .program = argc > 0 ? argv[0] : model->name};
  if (argc < 2) {
    print_overview(stderr, &options, commands);
    return EXIT_USAGE;
  }
  SeqError error = {0};
  if (dispatch(&options, argv + 1, &error) && flush_results(stdout, "standard output", &error))
    return EXIT_SUCCESS;
  fflush(stdout);
  print_error(&error);
  if (error.status != SEQ_BAD_REQUEST) return EXIT_FAILURE;
  fprintf(stderr, "See `%s %s%s--help`.\n", options.program, options.command ? options.command : "",
          options.command ? " " : "");
  return EXIT_USAGE;
}
