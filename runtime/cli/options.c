// Parses flags and settings. The locale is never set, so numbers are read and written alike everywhere.
#include "cli/options.h"

#include "cli/nearest.h"
#include "data/reader.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#define AS_FLAG(name, type, fallback, help) FLAG(name, type, fallback, help),
static const Flag settings[] = {SEQ_SETTINGS(AS_FLAG){0}};

#define AS_NAME(id, name) name,
static const char *const optimizer_names[] = {SEQ_OPTIMIZERS(AS_NAME) NULL};
#define AS_CHOICE(id, name) " or " name
static const char *const optimizer_choices = &SEQ_OPTIMIZERS(AS_CHOICE)[sizeof " or " - 1];

static bool parse_amount(const char *text, double *amount) {
  char *end = NULL;
  *amount = strtod(text, &end);
  return end != text && *end == '\0' && isfinite(*amount) && *amount >= 0;
}

// Takes `1e6` too.
static bool parse_whole(const char *text, int64_t *whole) {
  char *end = NULL;
  errno = 0;
  *whole = strtoll(text, &end, 10);
  if (end != text && *end == '\0') return errno == 0 && *whole >= 0;
  double amount = 0;
  if (!parse_amount(text, &amount) || amount != floor(amount) || amount > 0x1p53) return false;
  *whole = (int64_t)amount;
  return true;
}

static bool parse_count(const char *text, int32_t *count) {
  int64_t whole = 0;
  if (!parse_whole(text, &whole) || whole < 1 || whole > INT32_MAX) return false;
  *count = (int32_t)whole;
  return true;
}

static bool parse_optimizer(const char *text, SeqOptimizerKind *kind) {
  for (int i = 0; optimizer_names[i]; i++) {
    if (strcmp(text, optimizer_names[i]) != 0) continue;
    *kind = (SeqOptimizerKind)i;
    return true;
  }
  return false;
}

// Returns NULL, or else what the text should have been.
static const char *parse_value(ValueType type, Value *value) {
  const char *text = value->text;
  switch (type) {
  case VALUE_COUNT: return parse_count(text, &value->count) ? NULL : "a whole number from 1 to 2147483647";
  case VALUE_WHOLE: return parse_whole(text, &value->whole) ? NULL : "a whole number, 0 or more";
  case VALUE_AMOUNT: return parse_amount(text, &value->amount) ? NULL : "a number, 0 or more";
  case VALUE_OPTIMIZER: return parse_optimizer(text, &value->optimizer) ? NULL : optimizer_choices;
  case VALUE_INITIALISER:
    return seq_initialiser_parse(text, &value->initialiser)
               ? NULL
               : "a number, uniform(a), normal(sd), glorot, orthogonal or identity";
  case VALUE_FORMAT: return (value->format = seq_format_named(seq_text(text))) ? NULL : SEQ_FORMAT_NAMES;
  case VALUE_FILE: return *text ? NULL : "a file's name";
  case VALUE_PATH: return *text ? NULL : "a path";
  case VALUE_SWITCH: return NULL;
  }
  return NULL;
}

static bool set(Options *options, const Flag *flag, const char *text, Origin origin, SeqError *error) {
  Value *value = (Value *)((char *)options + flag->offset);
  // A later setting may override an earlier, as scripts expect, but a file must not be dropped in silence.
  if (flag->type == VALUE_FILE && value->origin == BY_FLAG)
    return seq_fail(error, SEQ_BAD_REQUEST, "--%s is given twice, and takes one file", flag->name);
  if (flag->type == VALUE_PATH) {
    if (options->paths.count == MOST_PATHS)
      return seq_fail(error, SEQ_BAD_REQUEST, "--%s may be given at most %d times", flag->name, MOST_PATHS);
    options->paths.each[options->paths.count++] = text;
  }
  *value = (Value){.origin = origin, .text = text};
  const char *wanted = parse_value(flag->type, value);
  if (!wanted) return true;
  return seq_fail(error, SEQ_BAD_REQUEST, "%s%s needs %s, found `%s`",
                  origin == BY_FLAG ? "--" : "the program's ", flag->name, wanted, text);
}

static const Flag *find_flag(const Flag *flags, SeqText name) {
  while (flags->name && !seq_text_equal(seq_text(flags->name), name)) flags++;
  return flags->name ? flags : NULL;
}

static bool set_fallbacks(Options *options, const Flag *flags, SeqError *error) {
  for (; flags->name; flags++)
    if (flags->fallback && !set(options, flags, flags->fallback, BY_DEFAULT, error)) return false;
  return true;
}

bool options_set_defaults(Options *options, const Flag *flags, SeqError *error) {
  if (!set_fallbacks(options, settings, error)) return false;
  for (int32_t i = 0; i < options->model->setting_count; i++) {
    const SeqSetting *setting = &options->model->settings[i];
    const Flag *flag = find_flag(settings, seq_text(setting->name));
    if (!flag)
      return seq_fail(error, SEQ_BAD_REQUEST, "the program has an unknown setting `%s`", setting->name);
    if (!set(options, flag, setting->value, BY_PROGRAM, error)) return false;
  }
  return set_fallbacks(options, flags, error);
}

static bool reject(const Options *options, const Flag *flags, const char *word, SeqText name,
                   SeqError *error) {
  if (word[0] != '-' || word[1] == '\0')
    return seq_fail(error, SEQ_BAD_REQUEST, "unexpected `%s`: every value follows its flag, as in `--%s %s`",
                    word, flags->name, word);
  if (word[1] == 'D')
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "-D is for seqc, and goes before the command: seqc run FILE -D NAME=VALUE %s",
                    options->command);
  Nearest nearest = {.given = seq_is_other_name_for_rate(name.start, name.length) ? seq_text("rate") : name};
  for (; flags->name; flags++) nearest_offer(&nearest, flags->name);
  nearest_offer(&nearest, "help");
  int length = (int)(name.start + name.length - word);
  if (!nearest.name)
    return seq_fail(error, SEQ_BAD_REQUEST, "`%s` has no flag %.*s", options->command, length, word);
  return seq_fail(error, SEQ_BAD_REQUEST, "`%s` has no flag %.*s; did you mean --%s?", options->command,
                  length, word, nearest.name);
}

static bool check_together(const Options *options, SeqError *error) {
  if (options->header.origin && options->no_header.origin)
    return seq_fail(error, SEQ_BAD_REQUEST, "--header and --no-header contradict each other");
  if (options->threads.count > SEQ_MAX_THREADS)
    return seq_fail(error, SEQ_BAD_REQUEST, "--threads is at most %d", SEQ_MAX_THREADS);
  return true;
}

bool options_parse(Options *options, const Flag *flags, char **words, SeqError *error) {
  for (; *words; words++) {
    const char *word = *words;
    size_t dashes = strspn(word, "-");
    SeqText name = {word + dashes, strcspn(word + dashes, "=")};
    const Flag *flag = dashes == 2 ? find_flag(flags, name) : NULL;
    if (!flag) return reject(options, flags, word, name, error);

    const char *text = name.start[name.length] == '=' ? name.start + name.length + 1 : NULL;
    if (flag->type == VALUE_SWITCH) {
      if (text) return seq_fail(error, SEQ_BAD_REQUEST, "--%s takes no value", flag->name);
      text = word;
    } else if (!text) {
      text = *++words;
      if (!text || strncmp(text, "--", 2) == 0)
        return seq_fail(error, SEQ_BAD_REQUEST, "--%s needs a value", flag->name);
    }
    if (!set(options, flag, text, BY_FLAG, error)) return false;
  }
  return check_together(options, error);
}
