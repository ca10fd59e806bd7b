#include "search/trial.h"

#include "driver/link.h"
#include "driver/tools.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

Settings usual_settings(const SearchTask *task) { return (Settings){task->rate, task->clip, 0}; }

// So that a setting can be typed as the ranking shows it.
static double round_to_two_digits(double number) {
  char text[32];
  snprintf(text, sizeof text, "%.2g", number);
  return strtod(text, NULL);
}

Settings draw_settings(const SearchTask *task, Rng *rng) {
  Settings settings = {0};
  settings.rate = round_to_two_digits(task->rate * draw_log_uniform(rng, 1.0 / 3, 3));
  settings.clip = round_to_two_digits(task->clip * draw_log_uniform(rng, 1.0 / 4, 4));
  if (draw_below(rng, 2)) settings.init = round_to_two_digits(draw_log_uniform(rng, 0.05, 0.4));
  return settings;
}

static const char *path_in(const WorkerContext *worker_context, const char *name) {
  return arena_format(worker_context->arena, "%s/%s",
                      as_operand(worker_context->arena, worker_context->folder), name);
}

bool build_trial(const WorkerContext *worker_context, const SearchTask *task, const char *definition) {
  Program *program = NULL;
  Diagnostics of_cell = {.arena = worker_context->arena};
  const Graph *model = elaborate_with_cell(worker_context->arena, task, definition, &program, &of_cell);
  Plan *plans[SEQ_PLAN_COUNT];
  return model && make_plans(model, task->plans, (Strategy){.optimises = true}, plans, &of_cell) &&
         build_executable(worker_context->arena, program, plans, worker_context->target, false,
                          path_in(worker_context, "model"), worker_context->diagnostics);
}

static Strings start_command(const WorkerContext *worker_context, const SearchTask *task,
                             const char *weights) {
  Strings command = {0};
  add_words(worker_context->arena, &command, path_in(worker_context, "model"), "train", NULL);
  EACH(flag, task->flags) PUSH(worker_context->arena, command, flag);
  add_words(worker_context->arena, &command, "--threads", "1", "--log", "-", "--overwrite", "--weights",
            weights, NULL);
  return command;
}

static void add_data(const WorkerContext *worker_context, Strings *command, const char *flag, Strings files) {
  EACH(file, files)
    PUSH(worker_context->arena, *command, arena_format(worker_context->arena, "%s=%s", flag, file));
}

// The figure of the weights that `train` has kept, from the log among what it printed.
static double run_for_figure(const WorkerContext *worker_context, const SearchTask *task, Strings command) {
  ToolRun run = run_tool(worker_context->arena, command);
  if (!run.succeeded && !strstr(run.output, " is not finite")) {
    Diagnostic *error =
        error_at(worker_context->diagnostics, NOWHERE, "cannot train the model of %s", task->file);
    const char *complaint = strstr(run.output, "error: ");
    while (complaint && complaint > run.output && complaint[-1] != '\n') complaint--;
    error->detail = complaint ? complaint : run.output;
  }
  double figure = NAN;
  const char *key = arena_format(worker_context->arena, "valid_%s", task->metric);
  for (const char *line = run.output; run.succeeded && line; line = strchr(line + 1, '\n')) {
    json_t *entry = json_loads(line, JSON_DISABLE_EOF_CHECK, NULL);
    if (json_is_true(json_object_get(entry, "best"))) figure = json_number_value(json_object_get(entry, key));
    json_decref(entry);
  }
  return figure;
}

// A run of no updates measures just as validation does, and takes the same flags as any other.
static double measure_on_test(const WorkerContext *worker_context, const SearchTask *task, const char *flag,
                              Strings files) {
  Strings command = start_command(worker_context, task, "/dev/null");
  add_data(worker_context, &command, flag, files);
  add_data(worker_context, &command, "--valid", task->data[SPLIT_TEST]);
  add_words(worker_context->arena, &command, "--updates=0", "--valid-share=0", NULL);
  return run_for_figure(worker_context, task, command);
}

void check_test_data(const WorkerContext *worker_context, const SearchTask *task) {
  measure_on_test(worker_context, task, "--data", task->data[SPLIT_TRAIN]);
}

double run_trial(const WorkerContext *worker_context, const SearchTask *task, Settings settings, int64_t seed,
                 Split split) {
  Arena *arena = worker_context->arena;
  const char *weights = split == SPLIT_TEST ? path_in(worker_context, "weights") : "/dev/null";
  Strings command = start_command(worker_context, task, weights);
  add_data(worker_context, &command, "--data", task->data[SPLIT_TRAIN]);
  add_data(worker_context, &command, "--valid", task->data[SPLIT_VALID]);
  add_words(arena, &command, arena_format(arena, "--seed=%" PRId64, seed),
            arena_format(arena, "--rate=%.9g", settings.rate),
            arena_format(arena, "--clip=%.9g", settings.clip),
            settings.init > 0 ? arena_format(arena, "--init=uniform(%.9g)", settings.init) : NULL, NULL);
  double figure = run_for_figure(worker_context, task, command);
  if (split == SPLIT_TEST && !isnan(figure))
    figure = measure_on_test(worker_context, task, "--from", (Strings){&weights, 1, 1});
  // A wrong guess at a position that is not scored counts against those that are.
  double share = task->scored_share[split];
  return share == 1 || isnan(figure) ? figure : fmax(1 - (1 - figure) / share, 0);
}
