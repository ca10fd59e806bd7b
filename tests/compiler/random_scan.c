#include "compiler/random_scan.h"

#include "seq/random.h"

typedef struct {
  Arena *arena;
  uint32_t seed;
  int sides[2];
  int heads;      // or 0
  int mixes[2];   // by dimension: one in so many of the vectors along it is read from a state, or none if 0
  Strings states; // that a matrix may be
  const char *equations;
  int name_count;
  int keys; // the dimension that they run along, in a linear cell
} Cell;

#define TEXT(...) arena_format(c->arena, __VA_ARGS__)
#define ONE_OF(...) ((const char *[]){__VA_ARGS__}[draw(c, COUNT_OF(((const char *[]){__VA_ARGS__})))])

static int draw(Cell *c, int count) { return (int)((c->seed = seq_subkey(c->seed, 0)) % (uint32_t)count); }

static const char *declare(Cell *c, const char *kind, const char *rest) {
  const char *name = TEXT("v%d", c->name_count++);
  c->equations = TEXT("%s  %s %s%s\n", c->equations, kind, name, rest);
  return name;
}

static const char *shared_matrix(Cell *c) {
  return declare(c, "param",
                 TEXT(": [%d, %d]%s", c->sides[0], c->sides[1], c->heads && draw(c, 2) ? " along head" : ""));
}

// With a width of 0, a number.
static const char *input(Cell *c, int width) {
  if (c->heads && draw(c, 4)) return TEXT("split(tanh(dense[%d](x)), head)", c->heads * (width ? width : 1));
  return width ? TEXT("tanh(dense[%d](x))", width) : "tanh(sum(dense[1](x)))";
}

static const char *state(Cell *c) { return c->states.items[draw(c, c->states.count)]; }

static const char *read_along(Cell *c, const char *matrix, int dimension) {
  const char *other = input(c, c->sides[!dimension]);
  return dimension ? TEXT("(%s @ %s / %d)", other, matrix, c->sides[0])
                   : TEXT("(%s @ %s / %d)", matrix, other, c->sides[1]);
}

static const char *vector(Cell *c, int dimension) {
  const char *given = input(c, c->sides[dimension]);
  if (!c->mixes[dimension] || draw(c, c->mixes[dimension])) return given;
  return declare(c, "let", TEXT(" = tanh(%s - %s)", given, read_along(c, state(c), dimension)));
}

static const char *outer(Cell *c) {
  const char *column = vector(c, 0);
  return TEXT("outer(%s, %s)", column, vector(c, 1));
}

static const char *transition(Cell *c, int size) {
  const char *left = input(c, size), *right = input(c, size), *factor = input(c, 0);
  const char *diagonal = draw(c, 2) ? input(c, size) : TEXT("ones(%d)", size);
  return TEXT("%s(diag(%s) %s %s * outer(%s, %s) / %d)", ONE_OF("", "transpose", "-"), diagonal,
              ONE_OF("+", "-"), factor, left, right, size);
}

static const char *transitions(Cell *c, int size) {
  const char *one = transition(c, size),
             *other = draw(c, 2) ? transition(c, size) : TEXT("diag(%s)", input(c, size));
  if (!draw(c, 3)) return one;
  return draw(c, 2) ? TEXT("(%s @ %s)", one, other)
                    : TEXT("%s(%s @ %s)", ONE_OF("", "transpose"), other, one);
}

// Of the order of 1, and no more sensitive to a state than that is itself.
static const char *matrix(Cell *c, int depth) {
  if (depth-- == 0) return state(c);
  const char *inner = matrix(c, depth);
  switch (draw(c, 16)) {
  case 0:
  case 1: return TEXT("(diag(%s) @ %s)", vector(c, 0), inner);
  case 2: return TEXT("(%s @ diag(%s))", inner, vector(c, 1));
  case 3: return TEXT("(%s * %s)", input(c, 0), inner);
  case 4: return TEXT("%s(%s)", ONE_OF("tanh", "sin"), inner);
  case 5:
    return TEXT("(%s * exp(-(%s) ^ 2))", inner,
                TEXT("%s @ diag(%s)", shared_matrix(c), input(c, c->sides[1])));
  case 6: return TEXT("(%s * %s)", inner, outer(c));
  case 7: return declare(c, "let", TEXT(" = (%s + %s) / 2", inner, matrix(c, depth)));
  case 8: return TEXT("(if %s > -0.2 then %s else 0.1)", input(c, 0), inner);
  case 9:
    return c->mixes[0] && c->mixes[1] ? TEXT("(%s * cos(mean(%s)))", inner, state(c)) : TEXT("(-%s)", inner);
  case 10: return c->heads && !draw(c, 2) ? TEXT("(%s + mean(%s, over: head)) / 2", inner, state(c)) : inner;
  case 11: return TEXT("(%s @ %s)", transitions(c, c->sides[0]), inner);
  case 13: return TEXT("shift(%s, %d)", state(c), 1 + draw(c, 2));
  case 14: return TEXT("dropout(%s, 0.1)", inner);
  case 12: return TEXT("(%s @ %s)", inner, transitions(c, c->sides[1]));
  default:
    return c->sides[0] > 9
               ? inner
               : TEXT("(tanh(outer(%s, %s)) @ %s / 9)", input(c, c->sides[0]), input(c, c->sides[0]), inner);
  }
}

static const char *result(Cell *c) {
  const char *read = matrix(c, draw(c, 2));
  switch (draw(c, 12)) {
  case 0: return TEXT("%s(%s)", ONE_OF("mean", "max"), TEXT("%s + %s", read, outer(c)));
  case 1: return TEXT("(%s)[1]", read);
  case 2: return TEXT("%s @ tanh(%s)", state(c), read_along(c, read, 1));
  case 3: return TEXT("%s @ tanh(dense[%d](%s))", state(c), c->sides[1], read_along(c, read, 1));
  default: return read_along(c, read, c->mixes[0] && !c->mixes[1] ? 0 : draw(c, 4) > 0);
  }
}

static const char *start_of(Cell *c) {
  if (draw(c, 2)) return ONE_OF("0", "0.25");
  return draw(c, 2) ? shared_matrix(c)
                    : TEXT("outer(dense[%d](hint), dense[%d](hint))", c->sides[0], c->sides[1]);
}

static const char *in_model(Cell *c, const char *results) {
  const char *model = ONE_OF("y: series[2] along x = Cell(x, hint)", "y: series[2] along x = Cell(x, hint)",
                             "y: series[2] along x = Cell(concat(x, previous(y)), hint)",
                             "y: series[2] along x = reverse(Cell(reverse(Cell(x, hint)), hint))",
                             "y: [2] = last(Cell(x, hint))");
  return TEXT(
      "cell Cell(x, hint) {\n%s%s  return dense[2](%s)\n}\nmodel Random(x: series[3], hint: [2]) -> %s\n",
      c->heads ? TEXT("  axis head: %d\n", c->heads) : "", c->equations, results, model);
}

const char *random_scan(Arena *arena, uint32_t seed) {
  static const int sides[][2] = {{4, 8}, {9, 5}, {17, 64}, {64, 17}, {20, 64}, {8, 37}, {3, 5}, {16, 96}};
  Cell *c = &(Cell){arena, seed, .equations = ""};
  for (int i = 0; i < 2; i++) {
    c->sides[i] = sides[seed % COUNT_OF(sides)][i];
    c->mixes[i] = draw(c, c->sides[i] < 64 ? 3 : 5) / 2 ? 2 : 0;
  }
  c->heads = draw(c, c->sides[0] * c->sides[1] > 1000 ? 3 : 4);
  int count = 1 + !draw(c, 3);
  for (int i = 0; i < count; i++) {
    const char *start = start_of(c);
    PUSH(arena, c->states, declare(c, "state", TEXT(": [%d, %d] = %s", c->sides[0], c->sides[1], start)));
  }
  for (int i = 0; i < count; i++) {
    const char *name = c->states.items[i], *own = draw(c, 2) ? TEXT("0.3 * %s + ", name) : "",
               *kept = matrix(c, 1 + draw(c, 2));
    const char *fresh = c->heads ? TEXT("%s * cos(position(head))", outer(c)) : outer(c);
    c->equations = TEXT("%s  %s' = %s0.6 * %s + %s\n", c->equations, name, own, kept, fresh);
    PUSH(arena, c->states, TEXT("%s'", name));
  }
  const char *results = "x";
  for (int i = draw(c, 2); i < 2; i++) {
    const char *one = result(c);
    results = c->heads ? TEXT("%s, join(%s, head)", results, one) : TEXT("%s, %s", results, one);
  }
  return in_model(c, results);
}

// Linear cells

static const char *key(Cell *c) { return TEXT("%s / 4", input(c, c->sides[c->keys])); }

static const char *write_at_key(Cell *c, const char *value) {
  return c->keys ? TEXT("outer(%s, %s)", value, key(c)) : TEXT("outer(%s, %s)", key(c), value);
}

// Some decays are zero, negative, too small for a float's square, or the same at every position.
static const char *decayed(Cell *c, const char *matrix) {
  int width = draw(c, 2) ? c->sides[c->keys] : 0;
  const char *given = input(c, width),
             *decay = ONE_OF(given, TEXT("exp(-%s ^ 2 / 8)", given), TEXT("max(%s, 0)", given),
                             TEXT("exp(-max(%s, 0) * 90)", given));
  if (!draw(c, 5)) decay = TEXT("tanh(2 + %s)", declare(c, "param", width ? TEXT(": [%d]", width) : ": []"));
  if (width) return c->keys ? TEXT("(%s @ diag(%s))", matrix, decay) : TEXT("(diag(%s) @ %s)", decay, matrix);
  return ONE_OF(TEXT("(%s * %s)", decay, matrix), TEXT("(%s / (1 + %s ^ 2))", matrix, decay), matrix,
                TEXT("(if %s > 0.5 then 0 else %s)", given, matrix));
}

const char *random_linear_cell(Arena *arena, uint32_t seed) {
  static const int sides[][2] = {{16, 16}, {17, 35}, {33, 16}};
  Cell *c = &(Cell){
      arena, seed, {sides[seed % 3][0], sides[seed % 3][1]}, .equations = "", .keys = (int)(seed / 3 % 2)};
  int values = c->sides[!c->keys];
  c->heads = 2 * !draw(c, 3);
  const char *start = start_of(c),
             *name = declare(c, "state", TEXT(": [%d, %d] = %s", c->sides[0], c->sides[1], start));
  const char *kept = declare(c, "let", TEXT(" = %s", decayed(c, name))), *next = kept, *results = "x";
  const char *fresh = TEXT("%s%s", input(c, values), c->heads ? " * cos(position(head))" : "");
  if (draw(c, 2)) next = TEXT("%s + %s", next, write_at_key(c, input(c, values)));
  const char *read = NULL;
  if (seed % 4) {
    read = declare(c, "let", TEXT(" = %s", read_along(c, ONE_OF(name, kept, TEXT("(%s)", next)), !c->keys)));
    if (draw(c, 2))
      next = TEXT("%s - %s", next, write_at_key(c, TEXT("4 * %s", read)));
    else
      fresh = TEXT("%s * (%s - 4 * %s)", input(c, 0), fresh, read);
  }
  next = TEXT("%s + %s%s", next, write_at_key(c, fresh), draw(c, 4) ? "" : " - 0.01");
  c->equations =
      TEXT("%s  %s' = %s\n", c->equations, name, draw(c, 4) ? next : decayed(c, TEXT("(%s)", next)));
  for (int i = draw(c, 2); i < 2; i++) {
    const char *one =
        read_along(c, i ? TEXT("%s'", name) : ONE_OF(name, kept, TEXT("(%s - %s')", name, name)), !c->keys);
    if (read && draw(c, 2)) one = TEXT("%s * %s", one, read);
    results = c->heads ? TEXT("%s, join(%s, head)", results, one) : TEXT("%s, %s", results, one);
  }
  return in_model(c, results);
}
