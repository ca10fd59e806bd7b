// Parses flags and settings. The locale is never set, so numbers are read and written alike everywhere.
#include "cli/options.h"

#include "cli/nearest.h"
#include "data/reader.h"
#include "train/pool.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define AS_FLAG(name, type, fallback, help) FLAG(name, type, fallback, help),
const Flag setting_flags[] = {SEQ_SETTINGS(AS_FLAG){0}};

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

static bool parse_choice(const char *text, ValueType type, int32_t *choice) {
  const char *const *names = seq_setting_choices((SeqSettingType)type);
  for (*choice = 0; names[*choice]; ++*choice)
    if (strcmp(flag_name(text).text, flag_name(names[*choice]).text) == 0) return true;
  return false;
}

// The second and third of an enum, whose first leaves it to the file.
static bool parse_either(const char *text, const char *second, const char *third, int32_t *choice) {
  *choice = seq_text_is_name(seq_text(text), second) ? 1 : seq_text_is_name(seq_text(text), third) ? 2 : 0;
  return *choice;
}

static bool parse_separator(const char *text, int32_t *choice) {
  *choice = strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0 ? '\t'
            : strlen(text) == 1 && strchr(",;|:\t", *text)       ? *text
                                                                 : 0;
  return *choice;
}

// `2`, or `1-5`.
static bool parse_lines(const char *text, Value *value) {
  char *end = NULL;
  int64_t first = strtoll(text, &end, 10), last = *end == '-' ? strtoll(end + 1, &end, 10) : first;
  if (*end || first < 1 || last < first || last > INT32_MAX) return false;
  value->whole = first;
  value->count = (int32_t)(last - first + 1);
  return true;
}

#define AS_CHOICE(id, name) " " name
#define ONE_OF(CHOICES) "one of:" CHOICES(AS_CHOICE)

// Returns NULL, or else what the text should have been.
static const char *parse_value(ValueType type, Value *value) {
  const char *text = value->text;
  switch (type) {
  case VALUE_COUNT: return parse_count(text, &value->count) ? NULL : "a whole number from 1 to 2147483647";
  case VALUE_WHOLE: return parse_whole(text, &value->whole) ? NULL : "a whole number, 0 or more";
  case VALUE_AMOUNT: return parse_amount(text, &value->amount) ? NULL : "a number, 0 or more";
  case VALUE_SHARE:
    return parse_amount(text, &value->amount) && value->amount < 1 ? NULL
                                                                   : "a number, 0 or more and less than 1";
  case VALUE_OPTIMIZER: return parse_choice(text, type, &value->choice) ? NULL : ONE_OF(SEQ_OPTIMIZERS);
  case VALUE_SCHEDULE: return parse_choice(text, type, &value->choice) ? NULL : ONE_OF(SEQ_SCHEDULES);
  case VALUE_METRIC: return parse_choice(text, type, &value->choice) ? NULL : ONE_OF(SEQ_METRICS);
  case VALUE_INITIALISER:
    return seq_initialiser_parse(text, &value->initialiser)
               ? NULL
               : "a number, uniform(a), normal(sd), glorot, orthogonal or identity";
  case VALUE_FORMAT: return (value->format = seq_format_named(seq_text(text))) ? NULL : SEQ_FORMAT_NAMES;
  case VALUE_ENCODING: return seq_is_encoding(text) ? NULL : "an encoding that `iconv --list` shows";
  case VALUE_SEPARATOR: return parse_separator(text, &value->choice) ? NULL : "one of: , ; | : tab";
  case VALUE_DECIMAL:
    return parse_either(text, "point", "comma", &value->choice) ||
                   parse_either(text, ".", ",", &value->choice)
               ? NULL
               : "point or comma";
  case VALUE_QUOTES: return parse_either(text, "csv", "text", &value->choice) ? NULL : "csv or text";
  case VALUE_DATES:
    if (seq_text_is_name(seq_text(text), "ymd")) value->choice = SEQ_DATES_YMD;
    return seq_text_is_name(seq_text(text), "ymd") || parse_either(text, "dmy", "mdy", &value->choice)
               ? NULL
               : "dmy, mdy or ymd";
  case VALUE_ROWS:
    return parse_either(text, "examples", "positions", &value->choice) ? NULL : "examples or positions";
  case VALUE_LINES: return parse_lines(text, value) ? NULL : "a line's number, or a range such as 1-5";
  case VALUE_FILE:
  case VALUE_FILES:
  case VALUE_DATA: return *text ? NULL : "a file's name";
  case VALUE_PATH:
  case VALUE_PATHS: return *text ? NULL : "a path";
  case VALUE_TEXT:
  case VALUE_SWITCH: return NULL;
  }
  return NULL;
}

// The port that `text` names before an `=`, or -1.
static int32_t port_before_file(const SeqModel *model, const char *text) {
  SeqText name = {text, strcspn(text, "=")};
  for (int32_t port = 0; text[name.length] && port < model->port_count; port++)
    if (seq_text_equal(name, seq_text(model->ports[port].name))) return port;
  return -1;
}

// A file's own name may hold an `=` too.
static bool check_port_name(const SeqModel *model, const char *text, SeqError *error) {
  SeqText name = {text, strcspn(text, "=/")};
  if (text[name.length] != '=' || access(text, F_OK) == 0) return true;
  Nearest nearest = {.given = name};
  for (int32_t port = 0; port < model->port_count; port++) nearest_offer(&nearest, model->ports[port].name);
  return seq_fail(error, SEQ_BAD_REQUEST, "%s has no port `%.*s`; did you mean `%s`?", model->name,
                  SEQ_EXCERPT(name), nearest.name ? nearest.name : model->ports->name);
}

// A later setting may override an earlier, as scripts expect, but a file must not be dropped in silence.
static bool add_to_list(const SeqModel *model, const Flag *flag, Value *value, SeqError *error) {
  int32_t port = flag->type == VALUE_DATA ? port_before_file(model, value->text) : -1;
  if (flag->type == VALUE_DATA && port < 0 && !check_port_name(model, value->text, error)) return false;
  bool takes_one = flag->type == VALUE_FILE || flag->type == VALUE_DATA;
  if (takes_one && value->count && (port < 0 || !value->is_by_port))
    return seq_fail(error, SEQ_BAD_REQUEST, "--%s is given twice, and takes one file%s", flag->name,
                    flag->type == VALUE_DATA ? ", or else PORT=FILE for each port" : "");
  if (port < 0 && value->count == MOST_REPEATS)
    return seq_fail(error, SEQ_BAD_REQUEST, "--%s may be given at most %d times", flag->name, MOST_REPEATS);
  if (!value->each)
    value->each = (const char **)calloc(MOST_REPEATS + (size_t)model->port_count, sizeof *value->each);
  if (!value->each) return seq_out_of_memory(error);
  if (port < 0) {
    value->each[value->count++] = value->text;
    return true;
  }
  if (value->each[port])
    return seq_fail(error, SEQ_BAD_REQUEST, "--%s gives `%s` two files", flag->name, model->ports[port].name);
  value->each[port] = value->text = strchr(value->text, '=') + 1;
  value->count = model->port_count;
  value->is_by_port = true;
  return true;
}

static bool set(Options *options, const Flag *flag, const char *text, Origin origin, SeqError *error) {
  Value *value = (Value *)((char *)options + flag->offset);
  if (value->origin != origin) {
    free((void *)value->each);
    *value = (Value){.origin = origin};
  }
  value->text = text;
  bool is_listed = flag->type == VALUE_PATHS || (flag->type >= VALUE_FILE && flag->type <= VALUE_PATH);
  if (is_listed && !add_to_list(options->model, flag, value, error)) return false;
  const char *wanted = parse_value(flag->type, value);
  if (!wanted) return true;
  return seq_fail(error, SEQ_BAD_REQUEST, "%s%s needs %s, found `%s`",
                  origin == BY_FLAG ? "--" : "the program's ",
                  origin == BY_FLAG ? flag_name(flag->name).text : flag->name, wanted, text);
}

bool options_replace(Options *options, const Flag *flag, const char *text, Origin origin, SeqError *error) {
  Value *value = (Value *)((char *)options + flag->offset);
  free((void *)value->each);
  *value = (Value){0};
  return !text || set(options, flag, text, origin, error);
}

FlagName flag_name(const char *name) {
  FlagName spelt = {""};
  for (size_t i = 0; name[i] && i + 1 < sizeof spelt.text; i++)
    spelt.text[i] = (char)(name[i] == '_' ? '-' : name[i]);
  return spelt;
}

static bool is_named(const Flag *flag, SeqText name) {
  FlagName spelt = flag_name(flag->name);
  if (strlen(spelt.text) != name.length) return false;
  for (size_t i = 0; i < name.length; i++)
    if (spelt.text[i] != (name.start[i] == '_' ? '-' : name.start[i])) return false;
  return true;
}

static const Flag *find_flag(const Flag *flags, SeqText name) {
  while (flags->name && !is_named(flags, name)) flags++;
  return flags->name ? flags : NULL;
}

static bool set_fallbacks(Options *options, const Flag *flags, SeqError *error) {
  for (; flags->name; flags++)
    if (flags->fallback && !set(options, flags, flags->fallback, BY_DEFAULT, error)) return false;
  return true;
}

bool options_set_defaults(Options *options, const Flag *flags, SeqError *error) {
  if (!set_fallbacks(options, setting_flags, error)) return false;
  for (int32_t i = 0; i < options->model->setting_count; i++) {
    const SeqSetting *setting = &options->model->settings[i];
    const Flag *flag = find_flag(setting_flags, seq_text(setting->name));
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
                  length, word, flag_name(nearest.name).text);
}

static int32_t count_piped(const Value *files) {
  int32_t count = 0;
  for (int32_t i = 0; i < files->count; i++) count += files->each[i] && strcmp(files->each[i], "-") == 0;
  return count;
}

static bool check_together(const Options *options, SeqError *error) {
  if (options->header.origin && options->no_header.origin)
    return seq_fail(error, SEQ_BAD_REQUEST, "--header and --no-header contradict each other");
  if (options->whole.origin && (options->segment.origin == BY_FLAG || options->stride.origin == BY_FLAG ||
                                options->horizon.origin == BY_FLAG))
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "--whole cuts nothing, so it takes no --segment, --stride or --horizon");
  if (options->group.origin && options->rows.choice == SEQ_ROWS_EXAMPLES)
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "--group makes each row a position, so it takes no --rows examples");
  for (const Value *const *list = (const Value *[]){&options->columns, &options->time, &options->group, NULL};
       *list; list++)
    if ((*list)->origin && seq_text_find_flaw(seq_text((*list)->text)))
      return seq_fail(error, SEQ_BAD_REQUEST, "the names of columns must be UTF-8");
  int32_t piped = count_piped(&options->data), valid_piped = count_piped(&options->valid);
  if (piped && valid_piped)
    return seq_fail(error, SEQ_BAD_REQUEST, "--data and --valid cannot both be standard input");
  if (piped + valid_piped > 1)
    return seq_fail(error, SEQ_BAD_REQUEST, "only one port can read standard input");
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
        return seq_fail(error, SEQ_BAD_REQUEST, "--%s needs a value", flag_name(flag->name).text);
    }
    if (!set(options, flag, text, BY_FLAG, error)) return false;
  }
  const char *rate = seq_default_rate(seq_setting_choices(SEQ_SETTING_OPTIMIZER)[options->optimizer.choice]);
  return (options->rate.origin ||
          set(options, find_flag(setting_flags, seq_text("rate")), rate, BY_DEFAULT, error)) &&
         check_together(options, error);
}

static void release_lists(Options *options, const Flag *flags) {
  for (; flags->name; flags++) {
    Value *value = (Value *)((char *)options + flags->offset);
    free((void *)value->each);
    value->each = NULL;
  }
}

void options_release(Options *options, const Flag *flags) {
  release_lists(options, setting_flags);
  release_lists(options, flags);
  json_decref(options->recalled);
}
