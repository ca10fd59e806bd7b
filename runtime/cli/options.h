// What a command is asked to do: its flags, over the program's `train` block, over the defaults.
#pragma once

#include "cli/host.h"
#include "common/flags.h"
#include "formats/format.h"
#include "seq/settings.h"
#include "train/initialise.h"

// Each overrides those before it.
typedef enum { UNSET, BY_DEFAULT, BY_PROGRAM, BY_FLAG } ValueOrigin;

// The types of settings, as in SEQ_SETTINGS, and those of the other flags.
// NOLINTNEXTLINE(cert-int09-c,readability-enum-initial-value): the flags' own follow the last setting's
typedef enum {
  VALUE_COUNT = SEQ_SETTING_COUNT,
  VALUE_WHOLE = SEQ_SETTING_WHOLE,
  VALUE_AMOUNT = SEQ_SETTING_AMOUNT,
  VALUE_SHARE = SEQ_SETTING_SHARE,
  VALUE_OPTIMIZER = SEQ_SETTING_OPTIMIZER,
  VALUE_SCHEDULE = SEQ_SETTING_SCHEDULE,
  VALUE_METRIC = SEQ_SETTING_METRIC,
  VALUE_INITIALISER = SEQ_SETTING_INITIALISER,
  VALUE_PATHS = SEQ_SETTING_PATHS,   // may be repeated,
  VALUE_SCALES = SEQ_SETTING_SCALES, // and so may these
  VALUE_FORMAT,
  VALUE_ENCODING,
  VALUE_SEPARATOR,
  VALUE_DECIMAL,
  VALUE_QUOTES,
  VALUE_DATES,
  VALUE_ROWS,
  VALUE_LINES, // `count` of them from `whole`
  VALUE_FILE,
  VALUE_FILES, // may be repeated,
  VALUE_LOANS, // and so may these
  VALUE_DATA,  // a file, or else PORT=FILE, repeated
  VALUE_PATH,  // of a value in the model; may be repeated
  VALUE_TEXT,
  VALUE_SWITCH,
} ValueType;

// `text` is how it was spelt. Its type says which other field holds it; all are zero while it is unset.
typedef struct {
  ValueOrigin origin;
  const char *text;
  int32_t count; // also how many `each` holds
  int64_t whole;
  double amount;
  int32_t choice;
  SeqInitialiser initialiser;
  const SeqFormat *format;
  // All that a repeated flag was given, or the one file. For PORT=FILE, each port's file or NULL.
  const char **each;
  bool is_by_port;
} OptionValue;

enum { MOST_REPEATS = 256 };

#define AS_VALUE(name, ...) OptionValue name;

typedef struct {
  const SeqModel *model;
  Host *host;
  const char *program; // as the user would type it
  const char *command;
  SEQ_SETTINGS(AS_VALUE)
  OptionValue data, valid, format, encoding, header, no_header, group, separator, decimal, quotes,
      ignore_lines, whole;
  OptionValue columns, time, dates, rows, as_read, latest, held_out, season;
  OptionValue weights, from, borrow, output, output_format, json, log, resume, overwrite;
  OptionValue max_output, min_length, length, count, prefix, temperature, top_k, top_p;
  OptionValue beam, n_best, length_penalty, coverage_penalty, scores, alignments, attention, replace_unk;
  OptionValue probabilities, bleu_tokenizer, dynamic, vocabulary, seconds, profile;
  OptionValue show, list, examples;
  json_t *recalled; // owns the texts of settings that came from a checkpoint
} Options;

// By ValueType.
extern const SeqFlagType value_types[];
static inline ValueType value_type(const SeqFlag *flag) { return (ValueType)(flag->type - value_types); }
// Whether its values are kept in `each`.
static inline bool is_listed(const SeqFlag *flag) {
  return value_type(flag) == VALUE_PATHS || value_type(flag) == VALUE_SCALES ||
         (value_type(flag) >= VALUE_FILE && value_type(flag) <= VALUE_PATH);
}

// A fallback is this command's own default, which comes before the program's.
#define NAMED_FLAG(name, field, type, fallback, help)                                                        \
  {name, offsetof(Options, field), &value_types[VALUE_##type], help, fallback}
#define FLAG(field, type, fallback, help) NAMED_FLAG(#field, field, type, fallback, help)

#define THREADS_FLAG FLAG(threads, COUNT, NULL, "threads to use (default: the cores allowed to the process)")

// Those of SEQ_SETTINGS.
extern const SeqFlag setting_flags[];

bool options_set_defaults(Options *options, const SeqFlag *flags, SeqError *error);
// `words` ends with NULL.
bool options_parse(Options *options, const SeqFlag *flags, char **words, SeqError *error);
// Gives a flag a value from elsewhere than the command line, or with a NULL `text` unsets it. The text is
// borrowed.
bool options_replace(Options *options, const SeqFlag *flag, const char *text, ValueOrigin origin,
                     SeqError *error);
void options_release(Options *options, const SeqFlag *flags);

static inline const OptionValue *options_value(const Options *options, const SeqFlag *flag) {
  return (const OptionValue *)((const char *)options + flag->offset);
}
