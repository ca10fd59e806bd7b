// However a program is damaged, it gets errors of its own or is built: never a crash, nor a fault inside seqc
// or LLVM. To try many more:
//   SEQ_MUTANTS=2000 build/tests/compiler/test_compiler --filter 'mutation/*'
#include "base/stack.h"
#include "compiler/agreement.h"
#include "compiler/files.h"
#include "driver/compile.h"
#include "driver/tools.h"
#include "elaborate/elaborate.h"
#include "seq/random.h"
#include "support/shell.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

TestSuite(mutation, .init = scratch_enter, .fini = scratch_leave);

// Most mutants that are still right are planned only, as machine code takes ten times as long.
enum { MUTANTS = IS_SANITIZED ? 20 : 60, BUILT_ONE_IN = 8 };

static uint32_t draw(uint32_t *seed, int count) { return (*seed = seq_subkey(*seed, 0)) % (uint32_t)count; }

static bool is_word(char c) { return isalnum((unsigned char)c) || c == '_' || (c & 0x80); }

// Words and single marks, each with the spaces after it. Comments are left out.
static Strings cut_into_tokens(Arena *arena, const char *text) {
  Strings tokens = {0};
  while (*text) {
    const char *end = text + 1;
    while (is_word(*text) && is_word(*end)) end++;
    end += strspn(end, " ");
    if (*text == '#')
      end = text + strcspn(text, "\n");
    else
      PUSH(arena, tokens, arena_format(arena, "%.*s", (int)(end - text), text));
    text = end;
  }
  return tokens;
}

// Mostly a word for a word, which keeps the syntax and so reaches the later stages.
static void mutate(Arena *arena, Strings tokens, uint32_t *seed) {
  static const char *const others[] = {
      "0",       "1",     "2",         "-1",      "0.5",       "inf",     "1e9",      "first",    "last",
      "reverse", "sum",   "max",       "softmax", "cumsum",    "size",    "length",   "position", "previous",
      "concat",  "outer", "transpose", "one_hot", "noise",     "detach",  "training", "none",     "GRU",
      "Global",  "Dot",   "cell",      "layer",   "attention", "encoder", "label",    "labels"};
  const char **at = &tokens.items[draw(seed, tokens.count)], *other = tokens.items[draw(seed, tokens.count)];
  if (draw(seed, 10) == 0) {
    *at = draw(seed, 2) ? "" : other;
    return;
  }
  while (!is_word(**at)) at = &tokens.items[draw(seed, tokens.count)];
  while (!is_word(*other)) other = tokens.items[draw(seed, tokens.count)];
  switch (draw(seed, 6)) {
  case 0: *at = arena_format(arena, "%s ", others[draw(seed, COUNT_OF(others))]); break;
  case 1: *at = arena_format(arena, "%s(%s) ", others[draw(seed, COUNT_OF(others))], *at); break;
  case 2: *at = arena_format(arena, "(%s %c %s) ", *at, "+*@^"[draw(seed, 4)], other); break;
  default: *at = arena_format(arena, "%s ", other);
  }
}

// Returns whether the program is right.
static bool try_program(Arena *arena, const char *text, bool builds) {
  write_file("mutant.seq", text);
  Diagnostics diagnostics = {.arena = arena};
  Program *program = load_program(arena, "mutant.seq", &diagnostics);
  const Graph *model = program ? elaborate(arena, program, &diagnostics) : NULL;
  EACH(diagnostic, diagnostics.list) {
    const Source *source = outside_prelude(diagnostic->origin).span.source;
    cr_assert(source && !source->is_prelude, "\"%s\" has no place in:\n%s", diagnostic->message, text);
  }
  if (!model) return false;
  Plan *plans[SEQ_PLAN_COUNT];
  Target target;
  cr_assert(choose_target(arena, HOST_SYSTEM, NULL, &target, &diagnostics));
  target.optimises = false;
  if (make_plans(model, ALL_PLANS, (Strategy){.optimises = true}, plans, &diagnostics) && builds)
    generate_objects(arena, contents_of_plans(arena, plans, &target), &target, &(Objects){0}, &diagnostics);
  cr_assert_eq(diagnostics.error_count, 0, "%s\n%s",
               diagnostics.list.items[diagnostics.list.count - 1]->message, text);
  return true;
}

static int try_mutants(void *context) {
  const TestFile *file = context;
  const char *wanted = getenv("SEQ_MUTANTS"), *original = read_file(file->path);
  int count = wanted ? (int)strtol(wanted, NULL, 10) : MUTANTS, right = 0;
  shell_ok("ln -s '%.*s/library' library", (int)(strrchr(file->path, '/') - file->path), file->path);
  uint32_t seed = (uint32_t)hash_bytes(HASH_START, original, strlen(original));
  for (int mutant = 0; mutant < count; mutant++) {
    Arena *arena = arena_new();
    Strings tokens = cut_into_tokens(arena, original);
    if (!tokens.count) abort();
    for (uint32_t left = 1 + draw(&seed, 2); left > 0; left--) mutate(arena, tokens, &seed);
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    EACH(token, tokens) fputs(token, stream);
    fclose(stream);
    right += try_program(arena, text, right % BUILT_ONE_IN == BUILT_ONE_IN - 1);
    free(text);
    arena_free(arena);
  }
  cr_log_info("%s: %d of %d mutants are right", file->path, right, count);
  cr_expect_lt(right, count, "no mutant of %s has an error", file->path);
  return 0;
}

ParameterizedTestParameters(mutation, no_program_gets_past_the_checks) {
  return find_test_files(
      "{{examples/*,tests/models,tests/programs,tests/recorded}/*,tests/runtime/programs/started}.seq");
}

ParameterizedTest(TestFile *file, mutation, no_program_gets_past_the_checks) {
  run_on_deep_stack(try_mutants, file);
}
