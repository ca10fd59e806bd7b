// In each file of tests/errors, a line that should be reported says so: `# error: TEXT` or `# warning: TEXT`.
// The message, with its help, must hold that text, and any other diagnostic fails the test.
#include "base/stack.h"
#include "compiler/files.h"
#include "driver/c_build.h"
#include "driver/compile.h"
#include "elaborate/elaborate.h"
#include "support/shell.h"

#include <criterion/criterion.h>
#include <string.h>

TestSuite(errors, .init = scratch_enter, .fini = scratch_leave);

static const char *whole_text(const Diagnostic *diagnostic) {
  return arena_format(diagnostic->arena, "%s; %s", diagnostic->message,
                      diagnostic->help ? diagnostic->help : "");
}

static int line_of(const Diagnostic *diagnostic) {
  return locate(outside_prelude(diagnostic->origin).span).line;
}

static int match_expectations(const char *path, Diagnostics *diagnostics, bool warnings, bool *matched) {
  char *cursor = arena_format(diagnostics->arena, "%s", read_file(path));
  int line = 0, count = 0;
  for (const char *wanted; (wanted = next_marked(&cursor, warnings ? "# warning: " : "# error: ", &line));
       count++) {
    bool found = false;
    EACH(diagnostic, diagnostics->list)
      if (!found && diagnostic->is_warning == warnings && line_of(diagnostic) == line &&
          strstr(whole_text(diagnostic), wanted))
        found = matched[diagnostic_index] = true;
    cr_expect(found, "%s:%d: nothing said \"%s\"", path, line, wanted);
  }
  return count;
}

static void compile_c_code(const Program *program, const Graph *model, Diagnostics *diagnostics) {
  Plan *plans[SEQ_PLAN_COUNT];
  Target target;
  cr_assert(choose_target(model->arena, HOST_SYSTEM, NULL, &target, diagnostics) &&
            make_plans(model, ALL_PLANS, (Strategy){.optimises = true}, plans, diagnostics));
  compile_c_files(model->arena, program, plans, &target, &(Objects){0}, diagnostics);
}

static int check_file(void *context) {
  const TestFile *file = context;
  Arena *arena = arena_new();
  Diagnostics diagnostics = {.arena = arena};
  Program *program = load_program(arena, file->path, &diagnostics);
  const Graph *model = program ? elaborate(arena, program, &diagnostics) : NULL;
  if (model) compile_c_code(program, model, &diagnostics);

  bool *matched = NEW_ARRAY(arena, bool, diagnostics.list.count);
  int expected = match_expectations(file->path, &diagnostics, false, matched) +
                 match_expectations(file->path, &diagnostics, true, matched);
  cr_expect_gt(expected, 0, "%s expects nothing", file->path);
  EACH(diagnostic, diagnostics.list)
    cr_expect(matched[diagnostic_index], "%s:%d: not expected: %s", file->path, line_of(diagnostic),
              whole_text(diagnostic));
  arena_free(arena);
  return 0;
}

ParameterizedTestParameters(errors, are_reported_where_they_stand) {
  return find_test_files("tests/errors/*.seq");
}

ParameterizedTest(TestFile *file, errors, are_reported_where_they_stand) {
  run_on_deep_stack(check_file, file);
}
