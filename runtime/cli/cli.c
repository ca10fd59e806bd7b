// Finds the command, runs it, and turns how it went into a message and an exit status.
#include "cli/cli.h"

#include "cli/command.h"
#include "cli/crash.h"
#include "cli/print.h"
#include "cli/terminal.h"
#include "common/suggest.h"
#include "seq/embedded.h"
#include "seq/gpu.h"
#include "weights/sentencepiece.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

// Help
//
// Writes help from the tables of commands and flags, with this model's own ports and defaults.

// `commands` ends with NULL.
void print_overview(FILE *stream, const Options *options, const Command *const *commands);

enum { FLAG_COLUMNS = 24 };

static void print_port(FILE *stream, const SeqModel *model, int32_t index) {
  const SeqPort *port = &model->ports[index];
  fprintf(stream, "%s: ", port->name);
  if (port->kind != SEQ_PORT_VECTOR) fputs(seq_port_kind_name(port->kind), stream);
  if (port->vocabulary < 0) fprintf(stream, "[%d]", port->width);
  if (port->kind == SEQ_PORT_PIECES) fprintf(stream, "[%d]", port->max_size);
  if (port->is_nested) fprintf(stream, " within %s", model->ports[port->parent].name);
  if (port->form == SEQ_FORM_CTC)
    fprintf(stream, " by ctc over %s", model->ports[seq_framing_of(model, port->frames).port].name);
  if (port->form == SEQ_FORM_CTC && seq_framing_of(model, port->frames).hop > 1)
    fprintf(stream, " / %d", seq_framing_of(model, port->frames).hop);
  if (port->axis >= 0 && port->axis != index) fprintf(stream, " along %s", model->ports[port->axis].name);
}

static void print_signature(FILE *stream, const SeqModel *model) {
  fprintf(stream, "model %s(", model->name);
  for (int32_t port = 0; port < model->input_count; port++) {
    if (port > 0) fputs(", ", stream);
    print_port(stream, model, port);
  }
  fputs(") -> ", stream);
  for (int32_t port = model->input_count; port < model->port_count; port++) {
    if (port > model->input_count) fputs(", ", stream);
    print_port(stream, model, port);
  }
}

void print_overview(FILE *stream, const Options *options, const Command *const *commands) {
  const char *program = options->program;
  const SeqModel *model = options->model;
  print_signature(stream, model);
  for (const SeqSpelling *named = model->spellings; named < model->spellings + model->spelling_count; named++)
    fprintf(stream, "\nThe training data of %s needs the token \"%s\".", model->ports[named->port].name,
            named->text);
  fprintf(stream, "\n\nUsage: %s COMMAND [FLAG ...]\n\nCommands:\n", program);
  for (const Command *const *command = commands; *command; command++)
    fprintf(stream, "  %-10s %s\n", (*command)->name, (*command)->summary);
  fprintf(stream, "\nExample:\n  %s train %s\n  %s predict %s\n", program, train_command.example, program,
          predict_command.example);
  fprintf(stream,
          "\n`%s COMMAND --help` lists a command's flags. --version gives the version, and --licences\nthe "
          "notices of the works that this program holds.\n",
          program);
}

// `options` holds the defaults to show.
static void print_command_help(const Options *options, const Command *command) {
  printf("Usage: %s %s %s%s[FLAG ...]\n\n%s\n\nFlags:\n", options->program, command->name, command->usage,
         *command->usage ? " " : "", command->details);
  for (const SeqFlag *flag = command->flags; flag->name; flag++) {
    seq_print_flag(stdout, flag, FLAG_COLUMNS);
    const OptionValue *value = options_value(options, flag);
    if (value->origin)
      printf(value->origin == BY_PROGRAM ? " (this program: %s)" : " (default: %s)", value->text);
    putchar('\n');
  }
  printf("\nExample:\n  %s %s %s\n", options->program, command->name, command->example);
}

// The notices of the works that the executable holds

void print_notices(void);

EMBED_FILE(executable_notice, NOTICES_FOLDER "/executable.txt");
EMBED_FILE(pieces_notice, NOTICES_FOLDER "/pieces.txt");

void print_notices(void) {
  fputs(executable_notice, stdout);
  if (seq_pieces_learn) fputs(pieces_notice, stdout);
}

// Commands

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
    const SeqGpuCode *gpu = options->model->gpu;
    printf("%s, compiled by seqc " SEQ_VERSION "%s\n", options->model->name,
           !gpu       ? ""
           : gpu->ptx ? " for NVIDIA GPUs"
                      : " for an emulated GPU");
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
    ok = ok && run_command(command, options, words + 1, error);
  options_release(options, command->flags);
  return ok;
}

int seq_main(const SeqModel *model, int argc, char **argv) {
  // A file that outgrows its limit is then a failed write like any other, and is cleared away.
  signal(SIGXFSZ, SIG_IGN);
  explain_crashes(model);
  Host host = terminal_host();
  Options options = {.model = model, .host = &host, .program = argc > 0 ? argv[0] : model->name};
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
