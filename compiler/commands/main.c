// Finds the command, runs it, and turns how it went into messages and an exit status.
#include "base/report.h"
#include "base/stack.h"
#include "commands/command.h"
#include "lsp/server.h"
#include "seq/embedded.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

EMBED_FILE(seqc_notice, NOTICES_FOLDER "/seqc.txt");

typedef struct {
  bool uses_stdio; // as it does in any case
} LspOptions;

static void serve(Invocation *invocation) {
  if (read_command_line(invocation, &(LspOptions){0}) && !serve_editor()) invocation->status = EXIT_FAILURE;
}

static const SeqFlag lsp_flags[] = {
    OPTION("stdio", NULL, store_true, LspOptions, uses_stdio, "changes nothing; some editors pass it"),
    {0},
};

static const Subcommand lsp_command = {
    .name = "lsp",
    .summary = "serve an editor: diagnostics, shapes, definitions, completion and formatting",
    .usage = "[--stdio]",
    .about = "Speaks the Language Server Protocol on standard input and output. An editor starts it.",
    .example = "--stdio",
    .flags = lsp_flags,
    .operands = TAKES_NO_FILE,
    .run = serve,
};

static const Subcommand *const commands[] = {
    &build_command,  &run_command,    &module_command, &check_command, &explain_command,
    &extern_command, &import_command, &search_command, &fmt_command,   &lsp_command};

static void print_overview(FILE *out) {
  fputs("seqc compiles a Seq program into an executable that trains and predicts, or a library to ship.\n"
        "\n"
        "usage: seqc COMMAND FILE [OPTION...]\n"
        "\n",
        out);
  for (int i = 0; i < COUNT_OF(commands); i++)
    fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
  fputs("\n"
        "example:\n"
        "  seqc build model.seq -o model\n"
        "  ./model train --data train.tsv --weights model.safetensors\n"
        "  ./model predict --weights model.safetensors --data new.tsv\n"
        "\n"
        "`seqc COMMAND --help` lists a command's options. `seqc --version` gives the version, and\n"
        "`seqc --licences` the notices of the works that seqc holds.\n",
        out);
}

static const Subcommand *find_command(const char *word, Diagnostics *diagnostics) {
  Suggestion nearest = {.wanted = word};
  for (int i = 0; i < COUNT_OF(commands); i++) {
    if (!strcmp(word, commands[i]->name)) return commands[i];
    suggestion_offer(&nearest, commands[i]->name);
  }
  suggestion_offer(&nearest, "--help");
  suggestion_offer(&nearest, "--version");
  suggestion_offer(&nearest, "--licences");
  Diagnostic *error = error_at(diagnostics, NOWHERE, "there is no command `%s`", word);
  add_help(error, "`seqc --help` lists the commands");
  add_suggestion(error, nearest);
  return NULL;
}

static int dispatch(void *context) {
  Invocation *invocation = context;
  const char *first = *invocation->words++;
  if (!first) {
    print_overview(stderr);
    return EXIT_BAD_COMMAND_LINE;
  }
  if (seq_asks_for_help(first) || !strcmp(first, "help")) {
    print_overview(stdout);
  } else if (seq_asks_for_version(first)) {
    print_version();
  } else if (seq_asks_for_licences(first)) {
    fputs(seqc_notice, stdout);
  } else {
    invocation->command = find_command(first, invocation->diagnostics);
    if (!invocation->command) return EXIT_BAD_COMMAND_LINE;
    invocation->command->run(invocation);
  }
  return invocation->status                     ? invocation->status
         : invocation->diagnostics->error_count ? EXIT_FAILURE
                                                : EXIT_SUCCESS;
}

int main(int argc, char **argv) {
  (void)argc;
  Arena *arena = arena_new();
  Diagnostics diagnostics = {.arena = arena};
  Invocation invocation = {.arena = arena, .diagnostics = &diagnostics, .words = argv + 1};
  int status = run_on_deep_stack(dispatch, &invocation);
  const char *no_colour = getenv("NO_COLOR");
  if (invocation.json)
    report_as_json(stdout, &diagnostics);
  else
    report_as_text(stderr, &diagnostics, isatty(STDERR_FILENO) && !(no_colour && *no_colour));
  if (invocation.executable) {
    execv(invocation.executable, invocation.words);
    fprintf(stderr, "seqc: error: cannot run %s: %s\n", invocation.executable, strerror(errno));
    status = EXIT_FAILURE;
  }
  arena_free(arena);
  return status;
}
