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

static bool is_source(const Compilation *c, const char *path) {
  struct stat output, source;
  EACH(module, c->program->modules)
    if (stat(path, &output) == 0 && stat(module->file->source->name, &source) == 0 &&
        output.st_dev == source.st_dev && output.st_ino == source.st_ino)
      return true;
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
  Code code = is_text ? print_stage(c) : compile(c, CODE_OBJECT);
  if (c->diagnostics.error_count) return;
  if (is_text)
    write_output(output, code, &c->diagnostics);
  else
    link_executable(c->arena, output, code, &c->diagnostics);
}

static void build_cached(Compilation *c) {
  const char *path = cached_path(c->arena, c->program, &c->options, &c->target, &c->diagnostics);
  if (path && access(path, X_OK) != 0) {
    Code code = compile(c, CODE_OBJECT);
    if (code.bytes) link_executable(c->arena, path, code, &c->diagnostics);
  }
  if (!c->diagnostics.error_count) c->executable = path;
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
  case COMMAND_CHECK: elaborate(c->arena, c->program, &c->diagnostics); break;
  }
  return c->diagnostics.error_count ? EXIT_FAILURE : EXIT_SUCCESS;
}

// The model's own help and hints then show commands that work as they stand.
static void become_model(Compilation *c) {
  char **argv = c->options.model_arguments - 1;
  *argv = arena_format(c->arena, "seqc run %s", c->options.file);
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
