// Each file in tests/programs says what it gives, in values that can be worked out on paper:
//   # given: {"vocabulary_sizes": ..., "weights": ...}      if it has any
//   # input: {PORT: ...}
//   # output: ...                                            one for each input
// Tokens are written as numbers. The compiled model and the reference evaluator must both give the outputs.
#include "compiler/files.h"
#include "compiler/trial.h"
#include "support/shell.h"

#include <criterion/criterion.h>
#include <math.h>

TestSuite(programs, .init = scratch_enter, .fini = scratch_leave);

enum { MAX_LENGTH = 5 };

static json_t *gather_marked(Arena *arena, const char *path, const char *marker) {
  json_t *values = json_array();
  char *cursor = arena_format(arena, "%s", read_file(path));
  int line = 0;
  for (const char *text; (text = next_marked(&cursor, marker, &line));)
    cr_assert_eq(json_array_append_new(values, json_loads(text, JSON_DECODE_ANY, NULL)), 0,
                 "%s:%d is not JSON", path, line);
  return values;
}

static int likeliest(const double *logits, int count) {
  int best = 0;
  for (int i = 1; i < count; i++)
    if (logits[i] > logits[best]) best = i;
  return best;
}

static void expect_output(const Trial *trial, int example, const SeqField *output, Numbers wanted) {
  const SeqPort *port = lead_port(trial->model->signature);
  cr_assert_eq(output->length * port->width, wanted.count, "%s: output %d has %d positions", trial->path,
               example + 1, output->length);
  Values reference = reference_result(trial, example, output, SEQ_RESULT_OUTPUT);
  EACH(number, wanted) {
    int i = number_index;
    double compiled = port->vocabulary < 0 ? output->numbers[i] : (double)output->tokens[i];
    double evaluated =
        port->vocabulary < 0
            ? reference.numbers[i]
            : likeliest(reference.numbers + (size_t)i * (size_t)reference.width, reference.width);
    double allowed = 1e-5 * fmax(1, fabs(number));
    cr_expect(fabs(compiled - number) <= allowed && fabs(evaluated - number) <= allowed,
              "%s: number %d of output %d should be %g, but is %.9g compiled and %.9g evaluated", trial->path,
              i, example + 1, number, compiled, evaluated);
  }
}

ParameterizedTestParameters(programs, give_their_outputs) { return find_test_files("tests/programs/*.seq"); }

ParameterizedTest(TestFile *file, programs, give_their_outputs) {
  Trial *trial = trial_open(file->path, "");
  json_t *givens = gather_marked(trial->arena, file->path, "# given:"),
         *outputs = gather_marked(trial->arena, file->path, "# output:");
  if (!json_array_size(givens)) json_array_append_new(givens, json_object());
  json_object_set_new(json_array_get(givens, 0), "examples",
                      gather_marked(trial->arena, file->path, "# input:"));
  trial_fill_from_json(trial, json_array_get(givens, 0));
  cr_assert(trial->examples.count > 0 && trial->examples.count == (int)json_array_size(outputs),
            "%s needs an output for each input", file->path);

  trial_compile(trial, NULL);
  SeqField *found = compiled_predictions(trial, MAX_LENGTH);
  for (int i = 0; i < trial->examples.count; i++)
    expect_output(trial, i, &found[i], flatten_json(trial->arena, json_array_get(outputs, (size_t)i)));
  json_decref(givens);
  json_decref(outputs);
  trial_close(trial);
}
