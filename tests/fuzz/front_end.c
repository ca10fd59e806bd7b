// Any bytes, taken as a program, get errors with a place in its own text, or are planned without a fault.
// Form feeds cut the input into the files 0.seq, 1.seq and so on, and nothing else can be imported.
#include "base/report.h"
#include "base/stack.h"
#include "driver/compile.h"
#include "elaborate/elaborate.h"
#include "fuzz/target.h"
#include "syntax/parse.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

// Larger graphs show the passes nothing new, and would take most of the time.
enum { MOST_NODES_PLANNED = 2000 };

static FILE *nowhere;

static Sources cut_into_files(Arena *arena, const uint8_t *bytes, size_t count) {
  Sources files = {0};
  for (size_t start = 0, end = 0; start <= count; start = ++end) {
    while (end < count && bytes[end] != '\f') end++;
    char *text = memcpy(arena_alloc(arena, end - start + 1), bytes + start, end - start);
    PUSH(arena, files,
         source_new(arena, arena_format(arena, "%d.seq", files.count), text, (int)(end - start)));
  }
  return files;
}

static void plan(const Graph *model, bool optimises, Diagnostics *diagnostics) {
  Plan *plans[SEQ_PLAN_COUNT];
  if (!make_plans(model, ALL_PLANS, (Strategy){.optimises = optimises}, plans, diagnostics)) return;
  graph_print(nowhere, model);
  plan_print(nowhere, plans[SEQ_PLAN_TRAIN]);
}

// An internal error has no place, so this catches those too.
static void insist_on_places(const Diagnostics *diagnostics) {
  EACH(diagnostic, diagnostics->list) {
    const Source *source = outside_prelude(diagnostic->origin).span.source;
    if (source && !source->is_prelude) continue;
    fprintf(stderr, "this has no place in the program: %s\n", diagnostic->message);
    abort();
  }
}

// Under ASan, a thread with a deep stack takes a tenth of a second to start. So the first thread gets one,
// which takes starting again.
int LLVMFuzzerInitialize(int *argc, char ***argv) { // NOLINT(readability-non-const-parameter)
  (void)argc;
  struct rlimit stack;
  if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur < DEEP_STACK_BYTES) {
    stack.rlim_cur = DEEP_STACK_BYTES;
    if (setrlimit(RLIMIT_STACK, &stack) == 0) execvp(**argv, *argv);
    perror("cannot start with a deep stack");
    abort();
  }
  if (!(nowhere = fopen("/dev/null", "w"))) abort();
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
  Arena *arena = arena_new();
  Diagnostics diagnostics = {.arena = arena};
  Program *program = load_sources(arena, cut_into_files(arena, bytes, count), &diagnostics);
  if (program) print_file(nowhere, program->main->file);
  const Graph *model = program ? elaborate(arena, program, &diagnostics) : NULL;
  if (model && model->nodes.count <= MOST_NODES_PLANNED) plan(model, count % 4 != 0, &diagnostics);
  insist_on_places(&diagnostics);
  report_as_text(nowhere, &diagnostics, false);
  report_as_json(nowhere, &diagnostics);
  arena_free(arena);
  return 0;
}
