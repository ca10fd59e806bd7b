// seqc's commands.
#include "base/report.h"
#include "driver/cache.h"
#include "driver/compile.h"
#include "driver/link.h"
#include "syntax/parse.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { EXIT_BAD_COMMAND_LINE = 2 };

typedef struct {
  Arena *arena;
  char **argv;
  Options options;
  Diagnostics diagnostics;
  Target target;
  Program *program;
  const char *executable; // to run, once all is reported
} Compilation;

static Graph *elaborate_model(Compilation *c) {
  Graph *model = elaborate(c->arena, c->program, &c->diagnostics);
  if (!model && !c->diagnostics.error_count)
    add_help(error_at(&c->diagnostics, AT(((Span){c->program->main->file->source, 0, 0})),
                      "this file has no `model` to build"),
             "add one, as in `model Name(text: words) -> topic: label { ... }`");
  return model;
}

static Code compile(Compilation *c, CodeForm form) {
  Plan *plans[SEQ_PLAN_COUNT];
  Graph *model = elaborate_model(c);
  if (!model || !make_plans(model, c->target.optimises, plans, &c->diagnostics)) return (Code){0};
  return generate_code(c->arena, plans, &c->target, form, &c->diagnostics);
}

static void make_executable(Compilation *c, const char *path) {
  Plan *plans[SEQ_PLAN_COUNT];
  Objects objects = {0};
  Graph *model = elaborate_model(c);
  if (!model || !make_plans(model, c->target.optimises, plans, &c->diagnostics) ||
      !compile_c_files(c->arena, c->program, plans, &c->target, &objects, &c->diagnostics))
    return;
  PUSH(c->arena, objects, generate_code(c->arena, plans, &c->target, CODE_OBJECT, &c->diagnostics));
  if (!c->diagnostics.error_count) link_executable(c->arena, path, objects, &c->diagnostics);
}

static void print_ir(Compilation *c, FILE *out) {
  static const char *const names[SEQ_PLAN_COUNT] = {"train", "eval", "predict", "inspect"};
  Plan *plans[SEQ_PLAN_COUNT];
  Graph *model = elaborate_model(c);
  if (!model || !make_plans(model, c->target.optimises, plans, &c->diagnostics)) return;
  fprintf(out, "model %s\n", model->signature->name);
  graph_print(out, model);
  for (int kind = 0; kind < SEQ_PLAN_COUNT; kind++) {
    fprintf(out, "\nplan %s\n", names[kind]);
    plan_print(out, plans[kind]);
  }
}

static Code print_stage(Compilation *c) {
  if (c->options.emit == EMIT_LLVM || c->options.emit == EMIT_ASM)
    return compile(c, c->options.emit == EMIT_LLVM ? CODE_LLVM : CODE_ASSEMBLY);
  char *text = NULL;
  size_t length = 0;
  FILE *out = open_memstream(&text, &length);
  if (c->options.emit == EMIT_AST)
    print_file(out, c->program->main->file);
  else
    print_ir(c, out);
  fclose(out);
  Code code = {arena_copy(c->arena, text, length), length};
  free(text);
  return code;
}

static const char *default_output(const Compilation *c) {
  if (c->options.emit != EMIT_EXECUTABLE) return "-";
  const char *slash = strrchr(c->options.file, '/'), *name = slash ? slash + 1 : c->options.file,
             *dot = strrchr(name, '.');
  return dot && dot > name ? arena_format(c->arena, "%.*s", (int)(dot - name), name) : "model";
}

static bool is_same_file(const char *one, const char *other) {
  struct stat a, b;
  return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool is_source(const Compilation *c, const char *path) {
  EACH(module, c->program->modules)
    if (is_same_file(path, module->file->source->name)) return true;
  CFiles files = find_c_files(c->arena, c->program);
  EACH(file, files)
    if (is_same_file(path, file->path)) return true;
  return false;
}

static void build(Compilation *c) {
  const char *output = c->options.output ? c->options.output : default_output(c);
  bool is_text = c->options.emit != EMIT_EXECUTABLE;
  if (is_source(c, output) || (!is_text && !strcmp(output, "-"))) {
    add_help(error_at(&c->diagnostics, NOWHERE, "cannot write %s: it is %s", output,
                      strcmp(output, "-") ? "one of the program's own files" : "no file"),
             "name another with -o");
    return;
  }
  if (!is_text) {
    make_executable(c, output);
    return;
  }
  Code code = print_stage(c);
  if (!c->diagnostics.error_count) write_output(output, code, &c->diagnostics);
}

static void build_cached(Compilation *c) {
  const char *path = cached_path(c->arena, c->program, &c->options, &c->target, &c->diagnostics);
  if (path && access(path, X_OK) != 0) make_executable(c, path);
  if (!c->diagnostics.error_count) c->executable = path;
}

static void check(Compilation *c) {
  const Graph *model = elaborate(c->arena, c->program, &c->diagnostics);
  if (model) warn_of_missing_c_files(c->arena, c->program, model, &c->diagnostics);
}

static void write_for_externs(Compilation *c) {
  elaborate(c->arena, c->program, &c->diagnostics);
  if (!c->diagnostics.error_count) write_c_files(c->arena, c->program, stderr, &c->diagnostics);
}

static int carry_out(void *context) {
  Compilation *c = context;
  OptionsOutcome outcome = read_options(c->arena, c->argv, &c->options, &c->diagnostics);
  if (outcome == OPTIONS_ANSWERED) return EXIT_SUCCESS;
  if (outcome == OPTIONS_WRONG || !choose_target(c->arena, c->options.cpu, &c->target, &c->diagnostics))
    return EXIT_BAD_COMMAND_LINE;
  c->target.optimises = !c->options.unoptimised;
  c->program = load_program(c->arena, c->options.file, &c->diagnostics);
  if (!c->program) return EXIT_FAILURE;
  EACH(definition, c->options.definitions)
    if (!override_constant(c->arena, c->program, definition, &c->diagnostics)) return EXIT_BAD_COMMAND_LINE;

  switch (c->options.command) {
  case COMMAND_BUILD: build(c); break;
  case COMMAND_RUN: build_cached(c); break;
  case COMMAND_CHECK: check(c); break;
  case COMMAND_EXTERN: write_for_externs(c); break;
  }
  return c->diagnostics.error_count ? EXIT_FAILURE : EXIT_SUCCESS;
}

// The model's own help and hints then show commands that work as they stand.
static void become_model(Compilation *c) {
  char **argv = c->options.model_arguments - 1;
  *argv = arena_format(c->arena, "seqc run %s", c->options.file);
  if (c->options.unoptimised) *argv = arena_format(c->arena, "%s -O0", *argv);
  EACH(definition, c->options.definitions) *argv = arena_format(c->arena, "%s -D '%s'", *argv, definition);
  execv(c->executable, argv);
  fprintf(stderr, "seqc: error: cannot run %s: %s\n", c->executable, strerror(errno));
}

int main(int argc, char **argv) {
  (void)argc;
  Arena *arena = arena_new();
  Compilation c = {.arena = arena, .argv = argv, .diagnostics = {.arena = arena}};
  int status = run_on_deep_stack(carry_out, &c);
  const char *no_colour = getenv("NO_COLOR");
  if (c.options.json)
    report_as_json(stdout, &c.diagnostics);
  else
    report_as_text(stderr, &c.diagnostics, isatty(STDERR_FILENO) && !(no_colour && *no_colour));
  if (c.executable) {
    become_model(&c);
    status = EXIT_FAILURE;
  }
  arena_free(arena);
  return status;
}
