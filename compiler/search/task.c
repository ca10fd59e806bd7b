#include "search/task.h"

#include "common/flags.h"
#include "driver/tools.h"
#include "search/rng.h"
#include "seq/embedded.h"
#include "seq/settings.h"
#include "syntax/parse.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Samples
//
// The built-in tasks are those of Jozefowicz, Zaremba and Sutskever (2015), made small enough to learn in a
// second or two. Their data is the same in every search.

// Of an example's output. Where only some positions are to be scored, the others hold `_`.
typedef struct {
  int64_t all, scored;
} Positions;

// Each writes one line.
typedef Positions Sampler(FILE *out, Rng *rng);

enum {
  LETTERS = 8, // of the memory test and of tags
  REMEMBERED = 5,
  MOST_DIGITS = 3,
  LONGEST_TAG = 3,
  XML_STEPS = 4,
};

static void draw_word(char *word, int length, Rng *rng) {
  for (int i = 0; i < length; i++) word[i] = (char)('a' + draw_below(rng, LETTERS));
  word[length] = '\0';
}

// The text goes on with the answer, so each of its characters is predicted from those before.
static Positions write_question(FILE *out, const char *question, const char *answer) {
  int asked = (int)strlen(question), answered = (int)strlen(answer);
  fprintf(out, "%s=%.*s\t", question, answered - 1, answer);
  for (int i = 0; i < asked; i++) fputc('_', out);
  fprintf(out, "%s\n", answer);
  return (Positions){asked + answered, answered};
}

static Positions sample_memory(FILE *out, Rng *rng) {
  char word[REMEMBERED + 1];
  draw_word(word, REMEMBERED, rng);
  return write_question(out, word, word);
}

static int draw_number(Rng *rng) { return draw_below(rng, (int)pow(10, 1 + draw_below(rng, MOST_DIGITS))); }

static Positions sample_arithmetic(FILE *out, Rng *rng) {
  int a = draw_number(rng), b = draw_number(rng), adds = draw_below(rng, 2), length = 0;
  char plain[32], question[3 * sizeof plain] = "", answer[16];
  snprintf(plain, sizeof plain, "%d%c%d", a, adds ? '+' : '-', b);
  for (const char *symbol = plain; *symbol; symbol++) {
    question[length++] = *symbol;
    for (int strays = 0; strays < 2 && draw_below(rng, 4) == 0; strays++)
      question[length++] = (char)('a' + draw_below(rng, 26));
  }
  snprintf(answer, sizeof answer, "%d.", adds ? a + b : a - b);
  return write_question(out, question, answer);
}

// A coin opens or closes a tag, and after so many steps they only close.
static Positions sample_xml(FILE *out, Rng *rng) {
  char open[XML_STEPS][LONGEST_TAG + 1];
  int64_t length = 0;
  for (int step = 0, depth = 0; step < XML_STEPS || depth; step++) {
    if (step < XML_STEPS && (!depth || draw_below(rng, 2))) {
      draw_word(open[depth], 2 + draw_below(rng, LONGEST_TAG - 1), rng);
      length += fprintf(out, "<%s>", open[depth++]);
    } else {
      length += fprintf(out, "</%s>", open[--depth]);
    }
  }
  fputc('\n', out);
  return (Positions){length, length};
}

// The built-in tasks

EMBED_FILE(memory_program, TASKS_FOLDER "/memory.seq");
EMBED_FILE(arithmetic_program, TASKS_FOLDER "/arithmetic.seq");
EMBED_FILE(xml_program, TASKS_FOLDER "/xml.seq");

static const struct {
  const char *name, *program;
  Sampler *sample;
  int counts[SPLIT_COUNT];
} built_in[] = {
    [TASK_MEMORY] = {"memory", memory_program, sample_memory, {16000, 1000, 1000}},
    [TASK_ARITHMETIC] = {"arithmetic", arithmetic_program, sample_arithmetic, {48000, 4000, 4000}},
    [TASK_XML] = {"xml", xml_program, sample_xml, {40000, 4000, 4000}},
};

const char *task_name(BuiltInTask task) { return built_in[task].name; }

// Putting a cell in

static const char candidate_file[] = "<candidate>";

static Argument *find_constant(const Program *program, const char *name, Module **owner) {
  EACH(module, program->modules)
    EACH(constant, module->file->constants)
      if (!strcmp(constant.name.text, name)) {
        *owner = module;
        return &module->file->constants.items[constant_index];
      }
  return NULL;
}

Graph *elaborate_with_cell(Arena *arena, const SearchTask *task, const char *definition, Program **program,
                           Diagnostics *diagnostics) {
  if (!(*program = load_program(arena, task->file, diagnostics))) return NULL;
  EACH(assignment, task->definitions)
    if (!override_constant(arena, *program, assignment, diagnostics)) return NULL;
  Module *owner = NULL;
  Argument *constant = find_constant(*program, task->constant, &owner);
  if (!constant) {
    add_help(
        error_at(diagnostics, NOWHERE, "%s has no constant `%s` to try cells in", task->file, task->constant),
        "add `const %s = GRU` and call `%s[H](...)`, or name another with --constant", task->constant,
        task->constant);
    return NULL;
  }
  Source *source = source_new(arena, candidate_file, definition, (int)strlen(definition));
  File *file = parse(arena, source, diagnostics);
  if (!file) return NULL;
  Module *module = NEW(arena, Module, .file = file);
  PUSH(arena, (*program)->modules, module);
  PUSH(arena, owner->imports, module);
  PUSH(arena, ((File *)owner->file)->imports, (Name){source->name, constant->name.span});

  // No program can spell this name, so none has it. Of the settings in `LSTM[H, 0]`, only the size is kept.
  Name name = {file->definitions.items[0]->name.text = "a candidate", constant->value->span};
  Expr **cell = &constant->value;
  if ((*cell)->kind == EXPR_BRACKETS) {
    Arguments size = {0};
    EACH(setting, (*cell)->arguments)
      if (setting.name.text ? !strcmp(setting.name.text, "H") : setting_index == 0)
        PUSH(arena, size, setting);
    (*cell)->arguments = size;
    if (size.count) cell = &(*cell)->operands[0];
  }
  *cell = NEW(arena, Expr, .kind = EXPR_NAME, .span = name.span, .name = name);
  int errors = diagnostics->error_count;
  Graph *model = elaborate(arena, *program, diagnostics);
  if (!model && diagnostics->error_count == errors)
    error_at(diagnostics, NOWHERE, "%s has no `model` to try cells in", task->file);
  return model;
}

// Learning what a program says

// The value that follows the last --NAME among the flags, or NULL.
static const char *find_flag(Strings flags, const char *name) {
  const char *value = NULL;
  EACH(flag, flags) {
    if (strspn(flag, "-") == 2 && seq_is_same_flag_name(seq_flag_name_in(flag), name))
      value = strchr(flag, '=')              ? strchr(flag, '=') + 1
              : flag_index + 1 < flags.count ? flags.items[flag_index + 1]
                                             : "";
  }
  return value;
}

static const char *training_setting(const SearchTask *task, const Graph *model, const char *name) {
#define AS_DEFAULT(id, type, fallback, help) {#id, fallback},
  static const SeqSetting defaults[] = {SEQ_SETTINGS(AS_DEFAULT)};
  const char *value = find_flag(task->flags, name);
  EACH(setting, model->signature->settings)
    if (!value && !strcmp(setting.name, name)) value = setting.value;
  for (int i = 0; i < COUNT_OF(defaults); i++)
    if (!value && !strcmp(defaults[i].name, name)) value = defaults[i].value;
  return value;
}

static bool hash_data(Arena *arena, const char *given, uint64_t *hash, Diagnostics *diagnostics) {
  const char *path = access(given, F_OK) != 0 && strchr(given, '=') ? strchr(given, '=') + 1 : given;
  struct stat status;
  bool is_special = !strcmp(path, "-") || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
  FILE *file = is_special ? NULL : fopen(path, "rbe");
  if (!file) {
    error_at(diagnostics, NOWHERE, "cannot read %s: %s", path,
             is_special ? "each trial reads the data again, so it must be an ordinary file"
                        : strerror(errno));
    return false;
  }
  enum { BLOCK_BYTES = 1 << 16 };
  char *block = arena_alloc(arena, BLOCK_BYTES);
  for (size_t count = BLOCK_BYTES; count == BLOCK_BYTES;) {
    count = fread(block, 1, BLOCK_BYTES, file);
    *hash = hash_bytes(*hash, block, count);
  }
  fclose(file);
  return true;
}

static bool hash_task(Arena *arena, SearchTask *task, const Program *program, Diagnostics *diagnostics) {
  uint64_t hash = hash_text(HASH_START, task->constant);
  EACH(module, program->modules)
    if (module != program->prelude) hash = hash_text(hash, module->file->source->text);
  EACH(definition, task->definitions) hash = hash_text(hash, definition);
  EACH(flag, task->flags) hash = hash_text(hash, flag);
  // No round depends on the test data, so a search may be resumed with other.
  uint64_t unused = HASH_START;
  for (Split split = 0; split < SPLIT_COUNT; split++)
    EACH(given, task->data[split])
      if (!hash_data(arena, given, split == SPLIT_TEST ? &unused : &hash, diagnostics)) return false;
  task->hash = hash;
  return true;
}

// The least that a candidate has.
#define PROBE(type) "cell Probe[H](x" type ") {\n  state h: [H]\n  h' = dense[H](x, h)\n  return h'\n}\n"

static bool fits(Arena *arena, const SearchTask *task, const char *definition) {
  Program *program = NULL;
  return elaborate_with_cell(arena, task, definition, &program, &(Diagnostics){.arena = arena});
}

static bool examine_task(Arena *arena, SearchTask *task, Diagnostics *diagnostics) {
  Program *program = NULL;
  Diagnostics found = {.arena = arena};
  const Graph *model = elaborate_with_cell(arena, task, PROBE(""), &program, &found);
  EACH(diagnostic, found.list) {
    if (diagnostic->is_warning) continue;
    if (diagnostic->origin.span.source && !strcmp(diagnostic->origin.span.source->name, candidate_file)) {
      add_help(error_at(diagnostics, NOWHERE, "`%s` must name one cell, whose first setting is its size",
                        task->constant),
               "write `const %s = GRU`, and put such as `Stack[%s[H], 2]` where it is called", task->constant,
               task->constant);
      continue;
    }
    if (strstr(diagnostic->message, "`a candidate`"))
      add_help(diagnostic, "a cell that is searched for has the setting H, one input and the state `h`, and "
                           "may lack all else");
    adopt_diagnostic(diagnostics, diagnostic);
  }
  if (!model) return false;
  // A cell that cannot be called does no harm to a model that never calls it.
  if (fits(arena, task, "cell Probe[H]() = H\n")) {
    error_at(diagnostics, NOWHERE, "the model in %s does not use `%s`", task->file, task->constant);
    return false;
  }
  task->has_sized_input = fits(arena, task, PROBE(": [H]"));
  task->metric = training_setting(task, model, "valid_metric");
  const char *rate = training_setting(task, model, "rate");
  task->rate = strtod(rate ? rate : seq_default_rate(training_setting(task, model, "optimizer")), NULL);
  task->clip = strtod(training_setting(task, model, "clip"), NULL);
  bool has_hits = true;
  EACH(port, model->signature->ports) has_hits &= port.form != SEQ_FORM_CRF && port.form != SEQ_FORM_CTC;
  bool decodes = strcmp(task->metric, "loss") != 0 && (strcmp(task->metric, "accuracy") != 0 || !has_hits);
  if (decodes || training_setting(task, model, "window") || model->signature->ports.items->continuous)
    task->plans = PLANS_TO_LEARN;
  if (!task->data[SPLIT_VALID].count && !training_setting(task, model, "valid_share"))
    add_words(arena, &task->flags, "--valid-share", "0.1", NULL);
  return hash_task(arena, task, program, diagnostics);
}

// The tasks

static bool write_split(SearchTask *task, BuiltInTask kind, Split split, const char *path) {
  FILE *out = fopen(path, "we");
  if (!out) return false;
  Rng rng = {.key = seq_subkey((uint32_t)kind, (uint32_t)split)};
  Positions total = {0};
  for (int i = 0; i < built_in[kind].counts[split]; i++) {
    Positions positions = built_in[kind].sample(out, &rng);
    total = (Positions){total.all + positions.all, total.scored + positions.scored};
  }
  task->scored_share[split] = (double)total.scored / (double)total.all;
  bool failed = ferror(out);
  return fclose(out) == 0 && !failed;
}

// A program that is there already stays, so its sizes can be changed before a search begins.
static bool write_task(Arena *arena, BuiltInTask kind, const char *folder, SearchTask *task,
                       Diagnostics *diagnostics) {
  static const char *const splits[] = {"train", "valid", "test"};
  const char *name = task_name(kind), *program = built_in[kind].program;
  *task = (SearchTask){name, arena_format(arena, "%s/%s.seq", folder, name), "Cell", .plans = PLANS_TO_TRAIN};
  if (access(task->file, F_OK) != 0 && !write_bytes(task->file, (Code){program, strlen(program)}))
    return cannot_write(task->file, diagnostics);
  for (Split split = 0; split < SPLIT_COUNT; split++) {
    const char *path = arena_format(arena, "%s/%s-%s.tsv", folder, name, splits[split]);
    PUSH(arena, task->data[split], path);
    if (!write_split(task, kind, split, path)) return cannot_write(path, diagnostics);
  }
  return true;
}

static bool check_flags(Strings flags, Diagnostics *diagnostics) {
  static const char *const taken[] = {"data", "valid", "weights", "from", "resume",
                                      "log",  "seed",  "threads", "init"};
  for (int i = 0; i < COUNT_OF(taken); i++)
    if (find_flag(flags, taken[i]))
      error_at(diagnostics, NOWHERE, "--%s cannot follow `--`, since the search sets it for each trial",
               taken[i]);
  return !diagnostics->error_count;
}

bool prepare_own_task(Arena *arena, const SearchOptions *options, SearchTask *task,
                      Diagnostics *diagnostics) {
  *task = (SearchTask){"model",
                       options->file,
                       options->constant,
                       options->definitions,
                       .data = {options->data, options->valid, options->test},
                       .plans = PLANS_TO_LEARN,
                       .scored_share = {1, 1, 1}};
  EACH(word, options->train_flags) PUSH(arena, task->flags, word);
  return check_flags(task->flags, diagnostics) && examine_task(arena, task, diagnostics);
}

bool prepare_built_in_task(Arena *arena, BuiltInTask kind, const char *folder, SearchTask *task,
                           Diagnostics *diagnostics) {
  if (mkdir(folder, 0777) != 0 && errno != EEXIST) return cannot_write(folder, diagnostics);
  return write_task(arena, kind, folder, task, diagnostics) && examine_task(arena, task, diagnostics);
}
