// What a command is asked to do: its flags, over the program's `train` block, over the defaults.
#pragma once

#include "data/format.h"
#include "train/initialise.h"
#include "train/optimizer.h"

// Each overrides those before it.
typedef enum { UNSET, BY_DEFAULT, BY_PROGRAM, BY_FLAG } Origin;

// The types of settings, spelt as in SEQ_SETTINGS, and those of the other flags.
typedef enum {
  VALUE_COUNT,
  VALUE_WHOLE,
  VALUE_AMOUNT,
  VALUE_OPTIMIZER,
  VALUE_INITIALISER,
  VALUE_FORMAT,
  VALUE_FILE,
  VALUE_PATH, // of a value in the model; each one given goes into `paths`
  VALUE_SWITCH,
} ValueType;

// `text` is how it was spelt. Its type says which other field holds it; all are zero while it is unset.
typedef struct {
  Origin origin;
  const char *text;
  int32_t count;
  int64_t whole;
  double amount;
  SeqOptimizerKind optimizer;
  SeqInitialiser initialiser;
  const SeqFormat *format;
} Value;

enum { MOST_PATHS = 256 };

typedef struct {
  const char *each[MOST_PATHS];
  int32_t count;
} Paths;

#define AS_VALUE(name, ...) Value name;

typedef struct {
  const SeqModel *model;
  const char *program; // as the user would type it
  const char *command;
  SEQ_SETTINGS(AS_VALUE)
  Value data, valid, format, header, no_header;
  Value weights, from, output, json;
  Value max_length, length, count, temperature;
  Value vocabulary, seconds, profile;
  Value show, list;
  Paths paths;
} Options;

// A list of flags ends with {0}.
typedef struct {
  const char *name;
  size_t offset; // of its value in Options
  ValueType type;
  const char *fallback; // this command's own default, which comes before the program's
  const char *help;
} Flag;

#define NAMED_FLAG(name, field, type, fallback, help)                                                        \
  {name, offsetof(Options, field), VALUE_##type, fallback, help}
#define FLAG(field, type, fallback, help) NAMED_FLAG(#field, field, type, fallback, help)

// Those that several commands have.
#define FORMAT_FLAGS                                                                                         \
  FLAG(format, FORMAT, NULL, SEQ_FORMAT_NAMES " (default: by the file's suffix)"),                           \
      FLAG(header, SWITCH, NULL, "the first line names the columns"),                                        \
      NAMED_FLAG("no-header", no_header, SWITCH, NULL, "the first line is data, even if it names the ports")
#define THREADS_FLAG FLAG(threads, COUNT, NULL, "threads to use (default: the cores allowed to the process)")
#define MAX_LENGTH_FLAG                                                                                      \
  NAMED_FLAG("max-length", max_length, COUNT, NULL,                                                          \
             "cut off generated outputs here (default: 100, or three times the input if that is more)")

bool options_set_defaults(Options *options, const Flag *flags, SeqError *error);
// `words` ends with NULL.
bool options_parse(Options *options, const Flag *flags, char **words, SeqError *error);

static inline const Value *options_value(const Options *options, const Flag *flag) {
  return (const Value *)((const char *)options + flag->offset);
}
