// The formatter's style, and what it promises of any program.
#include "base/code.h"
#include "compiler/files.h"
#include "elaborate/elaborate.h"
#include "search/rng.h"
#include "support/expect.h"
#include "syntax/format.h"

static Arena *arena;
static void open_arena(void) { arena = arena_new(); }
static void close_arena(void) { arena_free(arena); }

TestSuite(format, .init = open_arena, .fini = close_arena);

// The formatter itself compares the trees. The result must be in the style already.
static const char *format(const char *text) {
  const char *results[] = {text, NULL, NULL};
  for (int i = 0; i < 2; i++) {
    Diagnostics diagnostics = {.arena = arena};
    const Source *source =
        format_source(arena, source_new(arena, "a.seq", results[i], (int)strlen(results[i])), &diagnostics);
    cr_assert_not_null(source, "%s: %s", diagnostics.list.items[0]->message, results[i]);
    results[i + 1] = source ? source->text : "";
  }
  EXPECT_TEXT(results[2], results[1]);
  return results[1];
}

Test(format, several_outputs_may_take_several_lines) {
  EXPECT_TEXT(
      format("const A=1\nmodel M(t:words,s:chars  within t)->a:label ,b:[2], # why\n\nc:series[1] along t,\n"
             "       d:label{\nreturn  a=x\nloss  b=-p . loss\n}\nmodel N(x:[1])->a:[1],\nb:[1]=x\n"),
      "const A = 1\n\nmodel M(t: words, s: chars within t) -> a: label, b: [2],   # why\n"
      "    c: series[1] along t,\n    d: label {\n  return a = x\n  loss b = -p.loss\n}\n\n"
      "model N(x: [1]) -> a: [1],\n  b: [1] = x\n");
}

Test(format, spaces) {
  EXPECT_TEXT(format("fn f [ H,eps=1e-5, ] ( x:seq[ H ],y : [2] )=if not(x)then- x ^ - 1 else x [ 1 : ] . a "
                     ". h ' - - [ 1,-2 ]@g[H] (x,over : y)"),
              "fn f[H, eps = 1e-5](x: seq [H], y: [2]) = if not (x) then -x ^ -1 else x[1:].a.h' - -[1, -2] "
              "@ g[H](x, over: y)\n");
  EXPECT_TEXT(
      format("model M(x:series[2](from:[\"a  b\"]))->y:[1]along x{let y[k in 1 .. N-1]=a .1 .b+1 .2}"),
      "model M(x: series[2](from: [\"a  b\"])) -> y: [1] along x { let y[k in 1..N - 1] = a.1.b + 1 .2 }\n");
  EXPECT_TEXT(format("extern fn f(x)->[8]from\"f.c\"\ntrain{rate:1,epochs:2,}\ntrain{ }"),
              "extern fn f(x) -> [8] from \"f.c\"\ntrain { rate: 1, epochs: 2 }\ntrain {}\n");
}

Test(format, lines) {
  EXPECT_TEXT(format("\xEF\xBB\xBF\r\n\r\nconst a = 1\r\n# About C.\r\ncell C(x,\r\ny)\r\n{\r\n\r\n\tstate "
                     "state: [1]\r\n\r\n\r\nstate' = f(\r\n"
                     "g(x,\r\ny),\r\n\r\n1,\r\n) +\r\n2\r\nreturn(if x\r\nthen 1 else 2)\r\n\r\n}\r\nconst b "
                     "= 2\r\ntrain { rate: 1, clip: 2,\r\nepochs: 3 }"),
              "const a = 1\n\n# About C.\ncell C(x,\n    y) {\n  state state: [1]\n\n  state' = f(\n    "
              "g(x,\n      y),\n    1,\n  ) +\n    2\n"
              "  return (if x\n    then 1 else 2)\n}\n\nconst b = 2\n\ntrain {\n  rate: 1\n  clip: 2\n  "
              "epochs: 3\n}\n");
  EXPECT_TEXT(format(" \n\n"), "");
}

Test(format, comments) {
  EXPECT_TEXT(
      format(
          "#a \n\n\n  #b\nfn σ(x) # c\n{ # d\n\n# e\nlet a = x#f\nlet σσσ = ( # g\n# h\nx)\n# i\n} # j\n# k"),
      "#a\n\n#b\nfn σ(x)   # c\n{         # d\n  # e\n  let a = x     #f\n  let σσσ = (   # g\n    # h\n    "
      "x)\n  # i\n}   # j\n\n# k\n");
}

typedef struct {
  const char *text;
  uint32_t seed;
  bool breaks_lines;
} Mess;

// Widens spaces, and with `breaks_lines` adds blank lines and numbered comments wherever a line may end.
static void print_mess(FILE *out, const void *context) {
  const Mess *mess = context;
  Rng rng = {.key = mess->seed};
  int depth = 0, count = 0;
  for (const char *at = mess->text; *at; at++) {
    int prose = *at == '#' ? (int)strcspn(at, "\n") : *at == '"' ? 2 + (int)strcspn(at + 1, "\"") : 1;
    depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
    fwrite(at, 1, (size_t)prose, out);
    at += prose - 1;
    if (prose > 1 || !strchr(" \n([,", *at)) continue;
    fputs((const char *[]){"", "", " ", "\t "}[draw_below(&rng, 4)], out);
    if (!mess->breaks_lines || (!depth && *at != '\n') || draw_below(&rng, 4)) continue;
    if (draw_below(&rng, 2)) fprintf(out, "# %d", count++);
    fputc('\n', out);
  }
}

static const char *list_comments(const char *text) {
  Strings comments = {0};
  for (const char *at = text; (at = strchr(at, '#')); at += strcspn(at, "\n"))
    PUSH(arena, comments, arena_format(arena, "%.*s", (int)strcspn(at, "\n"), at));
  return arena_join(arena, comments, "\n");
}

ParameterizedTestParameters(format, keeps_comments_and_meaning_whatever_the_layout) {
  return find_test_files("{compiler/prelude,examples/*,tests/models,tests/programs}/*.seq");
}

ParameterizedTest(TestFile *file, format, keeps_comments_and_meaning_whatever_the_layout) {
  const char *text = load_source(arena, file->path, &(Diagnostics){.arena = arena})->text;
  EXPECT_TEXT(format(print_to_memory(arena, print_mess, &(Mess){text, 0, false}).bytes), text);
  for (uint32_t seed = 0; seed < 10; seed++) {
    const char *mess = print_to_memory(arena, print_mess, &(Mess){text, seed, true}).bytes;
    EXPECT_TEXT(list_comments(format(mess)), list_comments(mess));
  }
}
