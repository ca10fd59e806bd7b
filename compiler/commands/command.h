// One of seqc's commands, and how it reads its command line. Each has its own options and its own table of
// flags, in the file that carries it out.
#pragma once

#include "base/diagnostic.h"
#include "common/flags.h"

enum { EXIT_BAD_COMMAND_LINE = 2 };

typedef struct Subcommand Subcommand;

// One start of seqc.
typedef struct {
  Arena *arena;
  Diagnostics *diagnostics;
  const Subcommand *command;
  char **words;           // those that are not yet read, ending with NULL
  Strings files;          // the operands
  bool json;              // diagnostics go to standard output, as JSON
  bool is_piped;          // the file's text comes from standard input
  int status;             // if this stays 0, any error makes it 1
  const char *executable; // takes the place of seqc, with `words`, once all is reported
} Invocation;

typedef enum {
  TAKES_NO_FILE,
  TAKES_FILE,
  TAKES_FILES,
  TAKES_FILE_AND_COMMAND, // the model's command and all after it stay in `words`
  MAY_TAKE_FILE,          // and all after `--` stays in `words`
} OperandRule;

struct Subcommand {
  const char *name, *summary, *usage, *about, *example;
  const SeqFlag *flags;
  OperandRule operands;
  const char *operand; // what the file is, if that is not just a .seq file
  void (*run)(Invocation *invocation);
};

extern const Subcommand build_command, run_command, module_command, check_command, explain_command,
    extern_command, import_command, search_command, fmt_command;

// Fills in the command's options and the files. False if the command is to go no further: after a mistake, or
// once --help or --version is answered.
bool read_command_line(Invocation *invocation, void *options);
// Reports a mistake that lies in no one flag, unless it is NULL. True if there is none.
bool check_conflict(Invocation *invocation, const char *conflict);
void print_version(void);

// A row of a table of flags. The context of `store` is the Invocation.
#define OPTION(name, placeholder, store, Options, field, help)                                               \
  {name, offsetof(Options, field), &(const SeqFlagType){placeholder, store}, help, NULL}
// The same for a switch that fills no field.
#define BARE_OPTION(name, store, help) {name, 0, &(const SeqFlagType){NULL, store}, help, NULL}

#define DEFINE_OPTION(Options)                                                                               \
  OPTION("-D", "NAME=VALUE", store_item, Options, definitions,                                               \
         "replace the value of a `const`; may be repeated")
#define STDIN_OPTION                                                                                         \
  BARE_OPTION("stdin", store_piped, "take FILE's text from standard input, and its imports from beside it")
#define JSON_OPTION                                                                                          \
  BARE_OPTION("json", store_json, "write diagnostics to standard output, as an object a line")

// For a `const char *`, for Strings, for a bool, and for the invocation's `json` and `is_piped`.
SeqFlagStore store_text, store_item, store_true, store_json, store_piped;

// The place of `text` among `names`, of which some may be NULL. -1 after an error.
int read_choice(const SeqFlag *flag, const char *text, const char *const *names, int count,
                Invocation *invocation);
