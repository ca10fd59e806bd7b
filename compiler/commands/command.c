#include "commands/command.h"

enum { HELP_COLUMN = 25 };

// Values

bool store_text(const SeqFlag *flag, const char *text, void *field, void *context) {
  (void)flag, (void)context;
  *(const char **)field = text;
  return true;
}

bool store_item(const SeqFlag *flag, const char *text, void *field, void *context) {
  (void)flag;
  PUSH(((Invocation *)context)->arena, *(Strings *)field, text);
  return true;
}

bool store_true(const SeqFlag *flag, const char *text, void *field, void *context) {
  (void)flag, (void)text, (void)context;
  *(bool *)field = true;
  return true;
}

// At once, so that a mistake further along the command line is JSON too.
bool store_json(const SeqFlag *flag, const char *text, void *field, void *context) {
  (void)flag, (void)text, (void)field;
  ((Invocation *)context)->json = true;
  return true;
}

bool store_piped(const SeqFlag *flag, const char *text, void *field, void *context) {
  (void)flag, (void)text, (void)field;
  ((Invocation *)context)->is_piped = true;
  return true;
}

int read_choice(const SeqFlag *flag, const char *text, const char *const *names, int count,
                Invocation *invocation) {
  Suggestion nearest = {.wanted = text};
  const char *list = "";
  for (int i = 0; i < count; i++) {
    if (!names[i]) continue;
    if (!strcmp(text, names[i])) return i;
    suggestion_offer(&nearest, names[i]);
    list = arena_format(invocation->arena, "%s%s%s", list,
                        !*list          ? ""
                        : i + 1 < count ? ", "
                                        : " or ",
                        names[i]);
  }
  add_suggestion(error_at(invocation->diagnostics, NOWHERE, "%s takes %s, found `%s`",
                          seq_spell_flag(flag).text, list, text),
                 nearest);
  return -1;
}

// The command line

void print_version(void) { puts("seqc " SEQ_VERSION); }

static void print_help(const Subcommand *command) {
  printf("usage: seqc %s %s\n\n%s\n\n", command->name, command->usage, command->about);
  for (const SeqFlag *flag = command->flags; flag->name; flag++) {
    seq_print_flag(stdout, flag, HELP_COLUMN);
    putchar('\n');
  }
  printf("\nexample:\n  seqc %s %s\n", command->name, command->example);
}

static void answer_other_flag(const Invocation *invocation, const char *word) {
  const Subcommand *command = invocation->command;
  if (seq_asks_for_help(word)) {
    print_help(command);
  } else if (seq_asks_for_version(word)) {
    print_version();
  } else {
    Diagnostic *error =
        error_at(invocation->diagnostics, NOWHERE, "`seqc %s` has no option `%s`", command->name, word);
    SeqFlagSpelling nearest = seq_suggest_flag(command->flags, seq_flag_name_in(word));
    add_help(error, "`seqc %s --help` lists them", command->name);
    add_suggestion(error, (Suggestion){.best = *nearest.text ? nearest.text : NULL});
    if (word[1] == 'O') add_help(error, "a build is fully optimised unless -O0 is given");
  }
}

static bool add_file(Invocation *invocation, const char *word) {
  const Subcommand *command = invocation->command;
  if (command->operands == TAKES_NO_FILE) {
    error_at(invocation->diagnostics, NOWHERE, "`seqc %s` takes no file, found `%s`", command->name, word);
    return false;
  }
  if (invocation->files.count && command->operands != TAKES_FILES) {
    error_at(invocation->diagnostics, NOWHERE, "`seqc %s` takes one file, found `%s` and `%s`", command->name,
             invocation->files.items[0], word);
    return false;
  }
  PUSH(invocation->arena, invocation->files, word);
  return true;
}

static bool check_has_file(const Invocation *invocation) {
  const Subcommand *command = invocation->command;
  if (invocation->files.count || command->operands == TAKES_NO_FILE || command->operands == MAY_TAKE_FILE)
    return true;
  add_help(error_at(invocation->diagnostics, NOWHERE, "`seqc %s` needs %s", command->name,
                    command->operand ? command->operand : "a .seq file"),
           "for example: seqc %s %s", command->name, command->example);
  return false;
}

static bool read_words(Invocation *invocation, SeqFlagParser *parser) {
  OperandRule rule = invocation->command->operands;
  for (;; parser->words++) {
    SeqFlagsStop stop = seq_parse_flags(parser);
    const char *word = *parser->words;
    bool may_be_for_model = rule == TAKES_FILE_AND_COMMAND && invocation->files.count;
    switch (stop) {
    case SEQ_FLAGS_ENDED: return true;
    case SEQ_FLAGS_AT_OPERAND:
      if (may_be_for_model) return true;
      if (!add_file(invocation, word)) return false;
      break;
    case SEQ_FLAGS_AT_UNKNOWN:
      if (may_be_for_model &&
          (seq_asks_for_help(word) || seq_asks_for_version(word) || seq_asks_for_licences(word)))
        return true;
      if (rule == MAY_TAKE_FILE && !strcmp(word, "--")) {
        parser->words++;
        return true;
      }
      answer_other_flag(invocation, word);
      return false;
    case SEQ_FLAGS_LACK_VALUE:
      error_at(invocation->diagnostics, NOWHERE, "%s needs a value: %s %s", word, word,
               parser->flag->type->placeholder);
      return false;
    case SEQ_FLAGS_SPARE_VALUE:
      error_at(invocation->diagnostics, NOWHERE, "%s takes no value", seq_spell_flag(parser->flag).text);
      return false;
    case SEQ_FLAGS_BAD_VALUE: return false;
    }
  }
}

bool read_command_line(Invocation *invocation, void *options) {
  // A vocabulary may have such a token as `--unk--`.
  SeqFlagParser parser = {.flags = invocation->command->flags,
                          .options = options,
                          .context = invocation,
                          .words = invocation->words,
                          .takes_any_value = true};
  bool goes_on = read_words(invocation, &parser) && check_has_file(invocation);
  invocation->words = parser.words;
  if (invocation->diagnostics->error_count) invocation->status = EXIT_BAD_COMMAND_LINE;
  return goes_on;
}

bool check_conflict(Invocation *invocation, const char *conflict) {
  if (!conflict) return true;
  error_at(invocation->diagnostics, NOWHERE, "%s", conflict);
  invocation->status = EXIT_BAD_COMMAND_LINE;
  return false;
}
