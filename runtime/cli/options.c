// The types of a model's flags and settings: how each is read, and which of its origins counts.
#include "cli/options.h"

#include "common/suggest.h"
#include "data/reader.h"
#include "train/pool.h"

#include <stdlib.h>
#include <unistd.h>

#define AS_FLAG(name, type, fallback, help) FLAG(name, type, fallback, help),
const SeqFlag setting_flags[] = {SEQ_SETTINGS(AS_FLAG){0}};

static bool parse_count(const char *text, int32_t *count) {
  int64_t whole = 0;
  if (!seq_parse_whole(text, &whole) || whole < 1 || whole > INT32_MAX) return false;
  *count = (int32_t)whole;
  return true;
}

static bool parse_choice(const char *text, ValueType type, int32_t *choice) {
  const char *const *names = seq_setting_choices((SeqSettingType)type);
  for (*choice = 0; names[*choice]; ++*choice)
    if (seq_is_same_flag_name(seq_text(text), names[*choice])) return true;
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
static bool parse_lines(const char *text, OptionValue *value) {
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
static const char *parse_value(ValueType type, OptionValue *value) {
  const char *text = value->text;
  switch (type) {
  case VALUE_COUNT: return parse_count(text, &value->count) ? NULL : "a whole number from 1 to 2147483647";
  case VALUE_WHOLE: return seq_parse_whole(text, &value->whole) ? NULL : "a whole number, 0 or more";
  case VALUE_AMOUNT: return seq_parse_amount(text, &value->amount) ? NULL : "a number, 0 or more";
  case VALUE_SHARE:
    return seq_parse_amount(text, &value->amount) && value->amount < 1
               ? NULL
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
  case VALUE_LOANS:
  case VALUE_DATA: return *text ? NULL : "a file's name";
  case VALUE_PATH:
  case VALUE_PATHS: return *text ? NULL : "a path";
  case VALUE_SCALES: return seq_are_scales(text) ? NULL : "PATH=X, where X is a number, 0 or more";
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
  char wanted[256];
  (void)snprintf(wanted, sizeof wanted, "%.*s", SEQ_EXCERPT(name));
  Suggestion nearest = {.wanted = wanted};
  for (int32_t port = 0; port < model->port_count; port++)
    suggestion_offer(&nearest, model->ports[port].name);
  return seq_fail(error, SEQ_BAD_REQUEST, "%s has no port `%.*s`; did you mean `%s`?", model->name,
                  SEQ_EXCERPT(name), nearest.best ? nearest.best : model->ports->name);
}

// A later setting may override an earlier, as scripts expect, but a file must not be dropped in silence.
static bool add_to_list(const SeqModel *model, const SeqFlag *flag, OptionValue *value, SeqError *error) {
  int32_t port = value_type(flag) == VALUE_DATA ? port_before_file(model, value->text) : -1;
  if (value_type(flag) == VALUE_DATA && port < 0 && !check_port_name(model, value->text, error)) return false;
  bool takes_one = value_type(flag) == VALUE_FILE || value_type(flag) == VALUE_DATA;
  if (takes_one && value->count && (port < 0 || !value->is_by_port))
    return seq_fail(error, SEQ_BAD_REQUEST, "--%s is given twice, and takes one file%s", flag->name,
                    value_type(flag) == VALUE_DATA ? ", or else PORT=FILE for each port" : "");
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

static bool set(Options *options, const SeqFlag *flag, const char *text, ValueOrigin origin,
                SeqError *error) {
  OptionValue *value = (OptionValue *)((char *)options + flag->offset);
  if (value->origin != origin) {
    free((void *)value->each);
    *value = (OptionValue){.origin = origin};
  }
  value->text = text;
  if (is_listed(flag) && !add_to_list(options->model, flag, value, error)) return false;
  const char *wanted = parse_value(value_type(flag), value);
  if (!wanted) return true;
  return seq_fail(error, SEQ_BAD_REQUEST, "%s%s needs %s, found `%s`",
                  origin == BY_FLAG ? "" : "the program's ",
                  origin == BY_FLAG ? seq_spell_flag(flag).text : flag->name, wanted, text);
}

typedef struct {
  Options *options;
  SeqError *error;
} StoreContext;

static bool store(const SeqFlag *flag, const char *text, void *field, void *context) {
  (void)field; // set() serves the other origins too, and finds it itself
  const StoreContext *reading = context;
  return set(reading->options, flag, text, BY_FLAG, reading->error);
}

const SeqFlagType value_types[] = {
    [VALUE_COUNT] = {"N", store},
    [VALUE_WHOLE] = {"N", store},
    [VALUE_AMOUNT] = {"X", store},
    [VALUE_SHARE] = {"X", store},
    [VALUE_OPTIMIZER] = {"NAME", store},
    [VALUE_SCHEDULE] = {"NAME", store},
    [VALUE_METRIC] = {"NAME", store},
    [VALUE_INITIALISER] = {"NAME", store},
    [VALUE_FORMAT] = {"NAME", store},
    [VALUE_ENCODING] = {"NAME", store},
    [VALUE_SEPARATOR] = {"NAME", store},
    [VALUE_DECIMAL] = {"NAME", store},
    [VALUE_QUOTES] = {"NAME", store},
    [VALUE_DATES] = {"NAME", store},
    [VALUE_ROWS] = {"NAME", store},
    [VALUE_FILE] = {"FILE", store},
    [VALUE_FILES] = {"FILE", store},
    [VALUE_DATA] = {"FILE", store},
    [VALUE_PATH] = {"PATH", store},
    [VALUE_PATHS] = {"PATH", store},
    [VALUE_TEXT] = {"TEXT", store},
    [VALUE_LINES] = {"N[-M]", store},
    [VALUE_SWITCH] = {NULL, store},
    [VALUE_SCALES] = {"PATH=X", store},
    [VALUE_LOANS] = {"PATH=FILE[:THEIRS]", store},
};

bool options_replace(Options *options, const SeqFlag *flag, const char *text, ValueOrigin origin,
                     SeqError *error) {
  OptionValue *value = (OptionValue *)((char *)options + flag->offset);
  free((void *)value->each);
  *value = (OptionValue){0};
  return !text || set(options, flag, text, origin, error);
}

static bool set_fallbacks(Options *options, const SeqFlag *flags, SeqError *error) {
  for (; flags->name; flags++)
    if (flags->fallback && !set(options, flags, flags->fallback, BY_DEFAULT, error)) return false;
  return true;
}

bool options_set_defaults(Options *options, const SeqFlag *flags, SeqError *error) {
  if (!set_fallbacks(options, setting_flags, error)) return false;
  for (int32_t i = 0; i < options->model->setting_count; i++) {
    const SeqSetting *setting = &options->model->settings[i];
    const SeqFlag *flag = seq_find_flag(setting_flags, seq_text(setting->name));
    if (!flag)
      return seq_fail(error, SEQ_BAD_REQUEST, "the program has an unknown setting `%s`", setting->name);
    if (!set(options, flag, setting->value, BY_PROGRAM, error)) return false;
  }
  return set_fallbacks(options, flags, error);
}

static bool reject_flag(const Options *options, const SeqFlag *flags, const char *word, SeqError *error) {
  if (word[1] == 'D')
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "-D is for seqc, and goes before the command: seqc run FILE -D NAME=VALUE %s",
                    options->command);
  SeqText name = seq_flag_name_in(word);
  SeqFlagSpelling nearest =
      seq_suggest_flag(flags, seq_is_other_name_for_rate(name.start, name.length) ? seq_text("rate") : name);
  int length = (int)(name.start + name.length - word);
  if (!*nearest.text)
    return seq_fail(error, SEQ_BAD_REQUEST, "`%s` has no flag %.*s", options->command, length, word);
  return seq_fail(error, SEQ_BAD_REQUEST, "`%s` has no flag %.*s; did you mean %s?", options->command, length,
                  word, nearest.text);
}

static bool read_flags(Options *options, const SeqFlag *flags, char **words, SeqError *error) {
  SeqFlagParser parser = {
      .flags = flags, .options = options, .context = &(StoreContext){options, error}, .words = words};
  switch (seq_parse_flags(&parser)) {
  case SEQ_FLAGS_ENDED: return true;
  case SEQ_FLAGS_AT_OPERAND:
    return seq_fail(error, SEQ_BAD_REQUEST, "unexpected `%s`: every value follows its flag, as in `%s %s`",
                    *parser.words, seq_spell_flag(flags).text, *parser.words);
  case SEQ_FLAGS_AT_UNKNOWN: return reject_flag(options, flags, *parser.words, error);
  case SEQ_FLAGS_LACK_VALUE:
    return seq_fail(error, SEQ_BAD_REQUEST, "%s needs a value", seq_spell_flag(parser.flag).text);
  case SEQ_FLAGS_SPARE_VALUE:
    return seq_fail(error, SEQ_BAD_REQUEST, "%s takes no value", seq_spell_flag(parser.flag).text);
  case SEQ_FLAGS_BAD_VALUE: break;
  }
  return false;
}

static int32_t count_piped(const OptionValue *files) {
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
  for (const OptionValue *const *list =
           (const OptionValue *[]){&options->columns, &options->time, &options->group, NULL};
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

// It counts as given, under its own name.
static void name_memory(OptionValue *value, const SeqMemoryData *data) {
  if (!data) return;
  free((void *)value->each);
  *value = (OptionValue){.origin = BY_FLAG, .text = data->name};
}

bool options_parse(Options *options, const SeqFlag *flags, char **words, SeqError *error) {
  if (!read_flags(options, flags, words, error)) return false;
  name_memory(&options->data, options->host->data);
  name_memory(&options->valid, options->host->valid);
  const char *rate = seq_default_rate(seq_setting_choices(SEQ_SETTING_OPTIMIZER)[options->optimizer.choice]);
  return (options->rate.origin ||
          set(options, seq_find_flag(setting_flags, seq_text("rate")), rate, BY_DEFAULT, error)) &&
         check_together(options, error);
}

static void release_lists(Options *options, const SeqFlag *flags) {
  for (; flags->name; flags++) {
    OptionValue *value = (OptionValue *)((char *)options + flags->offset);
    free((void *)value->each);
    value->each = NULL;
  }
}

void options_release(Options *options, const SeqFlag *flags) {
  release_lists(options, setting_flags);
  release_lists(options, flags);
  json_decref(options->recalled);
}
