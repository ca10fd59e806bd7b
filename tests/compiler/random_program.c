#include "compiler/random_program.h"

#include "seq/random.h"

typedef struct {
  const char *text;
  int width; // 0 for a number
} Variable;

// One definition's body.
typedef struct {
  Arena *arena;
  uint32_t *seed;
  LIST(Variable) variables;
  const char *equations;
  int name_count;
  const char *axis;  // what operations along an axis may name, or NULL
  const char *fixed; // a fixed axis that values may vary along just here, or NULL
  bool may_step;     // it may declare states
  bool uses_c;
  bool causal;         // they may not look ahead
  bool never_reverses; // as `near` forbids
} Scope;

#define TEXT(...) arena_format(s->arena, __VA_ARGS__)
#define ONE_OF(...) ((const char *[]){__VA_ARGS__}[draw(s, COUNT_OF(((const char *[]){__VA_ARGS__})))])

static int draw(Scope *s, int count) { return (int)((*s->seed = seq_subkey(*s->seed, 0)) % (uint32_t)count); }

static int draw_width(Scope *s) {
  static const int widths[] = {1, 2, 3, 5, 7, 8, 17};
  return widths[draw(s, COUNT_OF(widths))];
}

static const char *fresh_name(Scope *s) { return TEXT("v%d", s->name_count++); }
static const char *shape_of(Scope *s, int width) { return width ? TEXT("[%d]", width) : "[]"; }
static void add_equation(Scope *s, const char *equation) {
  s->equations = TEXT("%s  %s\n", s->equations, equation);
}
static void add_variable(Scope *s, const char *text, int width) {
  PUSH(s->arena, s->variables, (Variable){text, width});
}

static const char *add_param(Scope *s, const char *shape) {
  const char *name = fresh_name(s);
  add_equation(s, TEXT("param %s: %s", name, shape));
  return name;
}

static const char *variable(Scope *s, int width) {
  // The latest are likeliest, so that most equations matter.
  int count = s->variables.count;
  Variable v = s->variables.items[count - 1 - draw(s, 1 + draw(s, count))];
  if (v.width == width) return v.text;
  if (!width) return draw(s, 2) ? TEXT("mean(%s)", v.text) : TEXT("%s[%d]", v.text, draw(s, v.width));
  if (!v.width) return TEXT("(%s * %s)", v.text, add_param(s, shape_of(s, width)));
  if (v.width < width || draw(s, 2)) return TEXT("dense[%d](%s)", width, v.text);
  int from = draw(s, v.width - width + 1);
  return TEXT("%s[%d:%d]", v.text, from, from + width);
}

static const char *expression(Scope *s, int width, int depth);

static const char *along_axis(Scope *s, const char *x) {
  switch (draw(s, s->causal ? 4 : 8)) {
  case 0: return TEXT("shift(%s, %d, over: %s)", x, s->causal ? draw(s, 3) : draw(s, 5) - 2, s->axis);
  case 1: return TEXT("(cumsum(%s, over: %s) / 3)", x, s->axis);
  case 2: return TEXT("first(%s, over: %s)", x, s->axis);
  case 3: return TEXT("(%s * cos(position(%s)))", x, s->axis);
  case 4: return TEXT("(%s / (1 + length(%s)))", x, s->axis);
  default:
    return TEXT("%s(%s, over: %s)",
                ONE_OF(s->never_reverses ? "cumsum" : "reverse", "last", "mean", "softmax", "log_softmax",
                       "max", "min", "sum"),
                x, s->axis);
  }
}

// Work along a fixed axis of its own, within which an expression may have another.
static const char *by_heads(Scope *s, int width, int depth) {
  const char *head = fresh_name(s), *outer = s->fixed;
  int heads = 1 + draw(s, 4), run = draw(s, 3) ? 2 + draw(s, 8) : 0, made = draw(s, 4) ? draw_width(s) : 0,
      count = s->variables.count;
  add_equation(s, TEXT("axis %s: %d", head, heads));
  const char *whole = TEXT("dense[%d](%s)", heads * (run ? run : 1), expression(s, draw_width(s), depth));
  const char *x = TEXT("split(%s, %s)",
                       run && !draw(s, 3) ? TEXT("reshape[%d, %d](%s)", heads, run, whole) : whole, head);
  const char *name = fresh_name(s);
  add_equation(s, TEXT("let %s = tanh(%s)", name, x));
  x = name;
  if (s->may_step && draw(s, 2)) { // a state for each head
    const char *state = fresh_name(s);
    add_equation(s, TEXT("state %s: %s", state, shape_of(s, run)));
    add_equation(s, TEXT("%s' = tanh(%s + %s)", state, x,
                         run && draw(s, 2) ? TEXT("dense[%d](%s, along: %s)", run, state, head)
                                           : TEXT("%s / 2", state)));
    x = TEXT("%s'", state);
  }
  add_variable(s, x, run);
  s->fixed = head;
  const char *y =
      TEXT("tanh(%s + %s)",
           draw(s, 2) && made ? TEXT("dense[%d](%s, along: %s)", made, draw(s, 2) ? x : variable(s, 3), head)
                              : variable(s, made),
           expression(s, made, depth + draw(s, 2)));
  s->fixed = outer;
  s->variables.count = count;
  if (draw(s, 3)) return TEXT("dense[%d](join(%s, %s))", width, y, head);
  return TEXT("dense[%d](%s(%s, over: %s))", width, ONE_OF("mean", "first", "last", "sum"), y, head);
}

static const char *along_fixed_axis(Scope *s, const char *x, int width) {
  const char *name = fresh_name(s);
  switch (draw(s, 5)) {
  case 0: return TEXT("shift(%s, %d, over: %s)", x, draw(s, 5) - 2, s->fixed);
  case 1: return TEXT("(%s * cos(position(%s) / length(%s)))", x, s->fixed, s->fixed);
  case 2:
    add_equation(s, TEXT("param %s: %s along %s", name, shape_of(s, width), s->fixed));
    return TEXT("(%s * %s)", x, name);
  default:
    return TEXT("%s(%s, over: %s)", ONE_OF("reverse", "cumsum", "softmax", "mean", "last"), x, s->fixed);
  }
}

// A computed index is offset by a half, since many values are exactly 0 and rounding would then pick the
// entry.
static const char *vector(Scope *s, int width, int depth) {
  int inner = draw_width(s), part = 1 + draw(s, width);
  const char *x = expression(s, inner, depth);
  if (s->uses_c && !draw(s, 4))
    return draw(s, 2) ? TEXT("Mix[%d](%s)", width, x) : TEXT("sway(%s, %s)", expression(s, width, depth), x);
  switch (draw(s, 13)) {
  case 6: return TEXT("%s(dense[%d](%s))", ONE_OF("norm[0.5]", "softplus", "gelu", "elu", "silu"), width, x);
  case 7: return TEXT("maxout(dense[%d](%s))", 2 * width, x);
  case 8: {
    const char *matrix = TEXT("reshape[%d, 2](dense[%d](%s))", width, 2 * width, x);
    return draw(s, 2) ? TEXT("transpose(%s)[1]", matrix)
                      : TEXT("((%s @ %s) @ [1, -0.5, 2])", matrix, add_param(s, "[2, 3]"));
  }
  case 0: return TEXT("dense[%d](%s, bias: none)", width, x);
  case 1: return TEXT("%s(%s)", ONE_OF("softmax", "log_softmax", "cumsum"), expression(s, width, depth));
  case 2: return TEXT("(%s @ %s)", x, add_param(s, TEXT("[%d, %d]", inner, width)));
  case 3: return TEXT("(tanh(%s) @ %s)", add_param(s, TEXT("[%d, %d]", width, inner)), x);
  case 4: {
    const char *left = expression(s, width, depth);
    return TEXT("(tanh(outer(%s, %s)) @ %s)", left, variable(s, inner), x);
  }
  case 5: {
    if (part == width)
      return TEXT("%s[1.5 + 2 * sin(9 * mean(%s))]", add_param(s, TEXT("[3, %d]", width)), x);
    const char *head = expression(s, part == 1 ? 0 : part, depth);
    return TEXT("concat(%s, %s)", head, expression(s, width - part, depth));
  }
  default: return TEXT("dense[%d](%s, %s)", width, x, expression(s, draw(s, 4) ? draw_width(s) : 0, depth));
  }
}

static const char *expression(Scope *s, int width, int depth) {
  if (depth-- == 0) return variable(s, width);
  int choice = draw(s, 10);
  if (choice < 3 && width && !draw(s, 5)) return by_heads(s, width, depth);
  if (choice < 3 && width) return vector(s, width, depth);
  if (choice < 3) {
    const char *x = expression(s, draw_width(s), depth);
    if (!draw(s, 5)) return TEXT("%s[0.5 + 9 * sin(%s)]", x, variable(s, 0));
    return TEXT("%s(%s)", ONE_OF("sum", "mean", "max", "min"), x);
  }
  const char *x = expression(s, width, depth);
  if (choice < 6) {
    const char *y = expression(s, draw(s, 4) ? width : 0, depth);
    if (draw(s, 5)) return TEXT("(%s %s %s)", x, ONE_OF("+", "+", "-", "*"), y);
    if (!draw(s, 3)) return TEXT("%s(%s, %s + 0.1)", ONE_OF("min", "max"), x, y);
    return draw(s, 2) ? TEXT("(%s / (2 + sin(%s)))", x, y) : TEXT("(if %s > 0.1 then %s else 0.5)", y, x);
  }
  if (choice < 9 && s->fixed && draw(s, 2)) return along_fixed_axis(s, x, width);
  if (choice < 8 && s->axis) return along_axis(s, x);
  if (choice == 8 && !draw(s, 3)) return TEXT("(%s + noise(%s) / 9)", x, variable(s, width));
  if (choice == 8 && draw(s, 2)) return TEXT("(%s(1 + (%s) ^ 2))", ONE_OF("log", "sqrt", "1 / "), x);
  if (choice == 9) return TEXT("dropout(%s, 0.2%s)", x, ONE_OF("", ", locked: true"));
  return TEXT("%s(%s)", ONE_OF("tanh", "tanh", "sigmoid", "sin", "erf", "relu", "cos"), x);
}

static const char *add_let(Scope *s, const char *value, int width) {
  const char *name = fresh_name(s);
  add_equation(s, TEXT("let %s = %s", name, value));
  add_variable(s, name, width);
  return name;
}

// Bounded, so that a long chain of products cannot magnify rounding.
static void add_lets(Scope *s) {
  for (int count = 1 + draw(s, 2); count > 0; count--) {
    int width = draw(s, 5) ? draw_width(s) : 0;
    add_let(s, TEXT("tanh(%s)", expression(s, width, 1 + draw(s, 2))), width);
  }
}

static Scope scope_within(Scope *s) {
  return (Scope){.arena = s->arena, .seed = s->seed, .equations = "", .uses_c = s->uses_c};
}

static const char *cell(Scope *s, int in, int out) {
  int other = draw(s, 3) ? draw_width(s) : 0;
  s->may_step = true;
  add_variable(s, "x", in);
  add_variable(s, "c", other);
  add_variable(s, "h", out);
  if (!draw(s, 4)) {
    add_equation(s,
                 TEXT("state fast: [%d, H]\n  fast' = fast / 2 + outer(tanh(%s), h)", in, variable(s, in)));
    add_variable(s, "(fast' @ h)", in);
  }
  add_lets(s);
  add_equation(
      s, TEXT("state c: %s = %s", shape_of(s, other), draw(s, 2) ? "0.5" : add_param(s, shape_of(s, other))));
  add_equation(s, TEXT("c' = tanh(%s)", expression(s, other, draw(s, 2))));
  add_variable(s, "c'", other);
  add_equation(
      s, TEXT("h' = tanh(%s + %s)", expression(s, out, 1), ONE_OF("dense[H](x, h)", "dense[H](x)", "h")));
  return TEXT("cell Cell[H](x) {\n  state h: [H]\n%s  return %s\n}\n", s->equations,
              ONE_OF("h'", "h'", "h", "h' * mean(x)"));
}

static const char *scorer(Scope *s, int width) {
  add_variable(s, "key", width);
  add_variable(s, "query", width);
  const char *left = expression(s, width, draw(s, 2));
  add_let(s, TEXT("tanh(%s %s key)", left, ONE_OF("+", "*")), width);
  const char *score = expression(s, 0, 1 + draw(s, 2));
  return TEXT("scorer Score(query, key) {\n%s  return %s\n}\n", s->equations, score);
}

static const char *any_scorer(Scope *s) {
  if (s->uses_c && draw(s, 2)) return "Wave";
  return ONE_OF("Score", "Score", "Score", "Dot", "ScaledDot", "Additive[5]", "General", "Location[4]");
}

static const char *any_attention(Scope *s, int width) {
  switch (draw(s, 14)) {
  case 0: return TEXT("Global[%s]", any_scorer(s));
  case 1: return TEXT("%s[%s, 2]", ONE_OF("LocalM", "LocalP"), any_scorer(s));
  case 2: return ONE_OF("Coverage[3]", "LocationSensitive[3, 2, 3]");
  case 3: return TEXT("MultiHead[%d, %d]", width, width % 2 ? 1 : 2);
  default: return "Attend";
  }
}

static const char *any_cell(Scope *s) {
  return draw(s, 4)
             ? "Cell"
             : ONE_OF("LSTM", "PeepholeLSTM", "ZoneoutLSTM", "LayerNormLSTM[eps = 0.1]", "GRU", "MUT2");
}

static void add_weights(Scope *s, int width) {
  add_variable(s, "memory", width);
  add_lets(s);
  const char *score = any_scorer(s);
  add_equation(
      s, TEXT("let weights = softmax(%s(query, memory) + %s, over: memory)", score, expression(s, 0, 1)));
  add_variable(s, "weights", 0);
}

static const char *attention(Scope *s, int width) {
  s->axis = "memory";
  int kept = draw(s, 2) ? draw_width(s) : 0;
  bool has_state = draw(s, 2);
  add_variable(s, "query", width);
  if (has_state)
    add_equation(s, TEXT("state kept: %s along memory = %s", shape_of(s, kept), ONE_OF("0", "mean(memory)")));
  if (has_state) add_variable(s, "kept", kept);
  add_weights(s, width);
  if (has_state) add_equation(s, TEXT("kept' = kept / 2 + weights * %s", expression(s, kept, 1)));
  const char *value = expression(s, width, draw(s, 2));
  return TEXT("attention Attend(query, memory: seq) {\n%s  return tanh(sum(weights * %s, over: memory))\n}\n",
              s->equations, value);
}

static const char *add_cell(Scope *s, const char *input, int width, const char *start) {
  const char *name = add_let(s, TEXT("%s[%d](%s%s)", any_cell(s), width, input, start), width);
  if (!draw(s, 3)) add_variable(s, TEXT("%s.h", name), width);
  return name;
}

// Returns the memory.
static const char *encode(Scope *s, int width, bool reads_tokens) {
  s->axis = "source";
  add_variable(s, "hint", 2);
  const char *read = add_let(s, TEXT("%s[%d](source)", reads_tokens ? "embed" : "dense", width), width);
  add_lets(s);
  add_equation(s, TEXT("let stack[0] = %s + %s", expression(s, width, 1), read));
  add_equation(s, TEXT("shared tied = %s[%d]", any_cell(s), width));
  const char *layer = draw(s, 2) ? "tied" : TEXT("Cell[%d]", width), *order = ONE_OF("tanh", "reverse");
  add_equation(s, TEXT("let stack[k in 1..%d] = %s(%s(stack[k - 1]))", draw(s, 3), layer, order));
  add_variable(s, "stack[0]", width);
  const char *memory = add_let(s, TEXT("tanh(dense[%d](stack))", width), width);
  // An attention that ignores its query has no positions of its own.
  return draw(s, 3)
             ? memory
             : add_let(s, TEXT("%s(%s, %s) + %s", any_attention(s, width), memory, memory, memory), width);
}

// Returns what the output is made from.
static const char *decode(Scope *s, int width, const char *memory, bool reads_tokens, bool has_own_axis) {
  const char *summary = add_let(
      s, TEXT("%s(%s, over: source)", ONE_OF("last", "first", "mean"), expression(s, width, 1)), width);
  s->variables.count = 0;
  s->axis = "target";
  s->causal = true;
  add_variable(s, summary, width);
  const char *fed =
      add_let(s, TEXT("%s[%d](previous(target))", reads_tokens ? "embed" : "dense", width), width);
  add_lets(s);
  const char *input = expression(s, width, 1), *start = draw(s, 2) ? TEXT(", h: %s", summary) : "";
  const char *attend = any_attention(s, width);
  if (!draw(s, 5) && has_own_axis) { // a memory that changes from step to step
    memory = TEXT("%s * cos(%s)", memory, draw(s, 2) ? fed : TEXT("v%d.h", s->name_count));
    attend = ONE_OF("Global[Dot]", "LocalM[General, 1]", "LocalP[Additive[3], 2]", "Coverage[3]",
                    "LocationSensitive[3, 2, 3]");
  }
  add_equation(
      s, TEXT("let context = %s(%s, %s)", attend, draw(s, 3) ? TEXT("v%d.h", s->name_count) : fed, memory));
  add_variable(s, "context", width);
  add_cell(s, TEXT("%s + %s + context", fed, input), width, start);
  add_lets(s);
  return TEXT("context, %s", expression(s, width, 1));
}

const char *random_program(Arena *arena, uint32_t seed) {
  Scope *s = &(Scope){.arena = arena, .seed = &seed, .equations = ""};
  static const char *const targets[] = {"words", "series[2]", "labels along source", "series[3] along source",
                                        "label"};
  int kind = draw(s, COUNT_OF(targets)), width = draw_width(s);
  bool reads_tokens = draw(s, 2);
  s->uses_c = !draw(s, 4);
  Scope cell_scope = scope_within(s), scorer_scope = scope_within(s), attention_scope = scope_within(s);
  const char *text = s->uses_c ? "import \"" SOURCE_DIR "/tests/models/library/in_c.seq\"\n" : "";
  text = TEXT("%s%s", text, cell(&cell_scope, width, width));
  text = TEXT("%s%s", text, scorer(&scorer_scope, width));
  text = TEXT("%s%s", text, attention(&attention_scope, width));
  const char *memory = encode(s, width, reads_tokens);
  const char *features = kind == 4 ? TEXT("mean(%s + %s, over: source)", memory, expression(s, width, 2))
                                   : decode(s, width, memory, kind % 2 == 0, kind < 2);
  if (!draw(s, 4)) {
    s->causal = false;
    const char *error = kind % 2 ? "mean((logits - target) ^ 2)" : "cross_entropy(logits, target)";
    add_equation(s, TEXT("loss %s + tanh(%s) ^ 2", error, expression(s, 0, 2)));
  }
  return TEXT(
      "%smodel Random(source: %s, hint: [2]) -> target: %s {\n%s  let logits = dense[size(target)](%s)\n"
      "  return logits\n}\n",
      text, reads_tokens ? "words" : "series[4]", targets[kind], s->equations, features);
}

const char *random_stream(Arena *arena, uint32_t seed) {
  Scope *s = &(Scope){.arena = arena, .seed = &seed, .equations = ""};
  int width = draw_width(s);
  bool reads_tokens = draw(s, 2), gives_tokens = draw(s, 2);
  s->uses_c = !draw(s, 4);
  Scope cell_scope = scope_within(s);
  const char *text =
      TEXT("%s%s", s->uses_c ? "import \"" SOURCE_DIR "/tests/models/library/in_c.seq\"\n" : "",
           cell(&cell_scope, width, width));
  s->axis = "source";
  s->causal = true;
  add_variable(s, "hint", 2);
  const char *read = add_let(s, TEXT("%s[%d](source)", reads_tokens ? "embed" : "dense", width), width);
  if (draw(s, 2))
    add_let(s, TEXT("%s[%d](previous(target))", gives_tokens ? "embed" : "dense", width), width);
  for (int layers = 1 + draw(s, 2); layers > 0; layers--) {
    add_lets(s);
    const char *start = draw(s, 2) ? TEXT(", h: first(%s, over: source)", expression(s, width, 1)) : "";
    read = add_cell(s, TEXT("%s + %s", read, expression(s, width, 1)), width, start);
  }
  add_lets(s);
  return TEXT("%smodel Random(source: %s, hint: [2]) -> target: %s along source {\n%s  return "
              "dense[size(target)](%s, %s)\n}\n",
              text, reads_tokens ? "words" : "series[4]", gives_tokens ? "labels" : "series[3]", s->equations,
              read, expression(s, width, 2));
}

// Attention in all its forms

// One that has heads, in groups that share their keys or not.
static const char *attention_by_heads(Scope *s, int width) {
  int groups = 1 + draw(s, 3), members = 1 + draw(s, 2), run = 2 + draw(s, 17);
  add_equation(s, TEXT("axis group: %d\n  axis member: %d", groups, members));
  add_equation(s, TEXT("let q = split(split(dense[%d](query), group), member)", groups * members * run));
  add_equation(s, TEXT("let k = split(dense[%d](memory), group)", groups * run));
  add_equation(s, TEXT("let v = split(dense[%d](memory), group)", groups * (2 + draw(s, 17))));
  add_equation(s, TEXT("param slope: [] along group\n  param table: [5]"));
  add_equation(s, "let lag = position(query) - position(memory)");
  const char *score = ONE_OF("ScaledDot(q, k)", "tanh(dot(q, k))", "Additive[9](q, k)", "sum(q * k * q) / 9",
                             "-sum((q - k) ^ 2) / 9", "sum(dense[3](tanh(dense[5](q, k))))");
  const char *bias = ONE_OF("0", "slope * lag / 9", "table[lag + 2.5]", "(if lag % 3 == 1 then -inf else 0)");
  add_equation(s, TEXT("let scores = %s + %s", score, bias));
  add_equation(
      s, TEXT("let weights = %s",
              ONE_OF("softmax(scores, over: memory)", "softmax(scores, over: memory)",
                     "dropout(softmax(scores, over: memory), 0.2)", "sigmoid(scores) / 9",
                     "sigmoid(q * k)[1] / 9",
                     TEXT("split(dense[%d](join(softmax(scores, over: memory), group)), group)", groups),
                     "softmax(scores, over: memory) * softmax(scores, over: group)")));
  return TEXT("dense[%d](join(join(sum(weights * v, over: memory), member), group))", width);
}

static const char *attention_by_pairs(Scope *s, int width, bool has_state) {
  s->axis = "memory";
  add_variable(s, "query", width);
  if (has_state) {
    add_equation(s, TEXT("state kept: [] along memory = %s", ONE_OF("0", "mean(memory)")));
    add_variable(s, "kept", 0);
  }
  add_weights(s, width);
  if (has_state) add_equation(s, "kept' = kept / 2 + weights");
  return TEXT("sum(weights * %s, over: memory)", expression(s, width, draw(s, 2)));
}

static const char *any_past(Scope *s, const char *x, bool is_bounded) {
  return is_bounded || draw(s, 2) ? TEXT("past(%s, %s)", x, ONE_OF("1", "2", "3", "5", "20"))
                                  : TEXT("past(%s)", x);
}

const char *random_attention(Arena *arena, uint32_t seed, bool streams) {
  enum { SERIES, DECODED, GENERATED, WHOLE };
  Scope *s = &(Scope){.arena = arena, .seed = &seed, .equations = ""};
  int kind = draw(s, streams ? 2 : 4), width = 2 + draw_width(s);
  s->uses_c = !draw(s, 5);
  Scope scorer_scope = scope_within(s), inner = scope_within(s);
  inner.never_reverses = kind >= GENERATED;
  const char *text = s->uses_c ? "import \"" SOURCE_DIR "/tests/models/library/in_c.seq\"\n" : "";
  text = TEXT("%s%s", text, scorer(&scorer_scope, width));
  const char *mixed =
      draw(s, 2) ? attention_by_heads(&inner, width) : attention_by_pairs(&inner, width, !draw(s, 5));
  text = TEXT("%sattention Attend(query, memory: seq) {\n%s  return tanh(%s + query)\n}\n", text,
              inner.equations, mixed);
  text = TEXT("%scell Inward(x) {\n  state h: [%d]\n  h' = tanh(x + Attend(x, %s))\n  return h'\n}\n", text,
              width, any_past(s, "h", streams));

  add_equation(s, TEXT("let encoded = tanh(dense[%d](source))", width));
  add_equation(s, kind == DECODED     ? TEXT("let y[0] = encoded + embed[%d](previous(target))", width)
                  : kind == GENERATED ? TEXT("let y[0] = embed[%d](previous(target))", width)
                                      : "let y[0] = encoded");
  int layers = 1 + draw(s, 2);
  for (int i = 0; i < layers; i++) {
    const char *x = TEXT("y[%d]", i), *memory = any_past(s, x, streams);
    if (kind >= GENERATED && draw(s, 3))
      memory = draw(s, 2) ? TEXT("near(encoded, %d)", draw(s, 4)) : "encoded";
    const char *layer = draw(s, 6) ? TEXT("Attend(%s, %s)", x, memory) : TEXT("Inward(%s)", x);
    if (!draw(s, 6)) layer = TEXT("LocalM[%s, 2](%s, %s)", any_scorer(s), x, memory);
    add_equation(s, TEXT("let y[%d] = %s + %s", i + 1, x, layer));
  }
  static const char *const targets[] = {"series[2] along source", "labels along source", "words",
                                        "labels along source"};
  return TEXT(
      "%smodel Random(source: series[4]) -> target: %s {\n%s  return dense[size(target)](y[%d]%s)\n}\n", text,
      targets[kind], s->equations, layers,
      kind == SERIES || draw(s, 4) ? "" : TEXT(", first(y[%d])", layers));
}

// Frames, nested axes and several outputs

// Leaves a vector for each word as the latest variable.
static void read_spelling(Scope *s, int width) {
  int count = s->variables.count;
  const char *word = s->variables.items[count - 1].text;
  const char *letters = add_let(s, TEXT("embed[%d](spelling) + %s", width, ONE_OF("0", word)), width);
  s->axis = "spelling";
  add_lets(s);
  const char *read = TEXT("%s + %s", letters, expression(s, width, 1));
  if (draw(s, 4)) read = add_cell(s, read, width, draw(s, 3) ? "" : TEXT(", h: %s", word));
  s->variables.count = count;
  add_let(s, TEXT("tanh(%s(%s, over: spelling))", ONE_OF("last", "first", "max", "mean", "sum"), read),
          width);
}

// Works on the frames of `x`, and perhaps on theirs. Returns a value along x again, and the frames in *inner.
static const char *by_frames(Scope *s, const char *x, int width, const char **inner) {
  int count = s->variables.count, hop = 1 + draw(s, 3);
  s->variables.count = 1;
  s->axis = add_let(s, TEXT("tanh(dense[%d](frames[%d, %d](%s)))", width, 1 + draw(s, 4), hop, x), width);
  const char *framed = s->axis;
  add_lets(s);
  const char *y = TEXT("%s + %s", framed, expression(s, width, 1));
  if (draw(s, 2)) y = add_cell(s, y, width, "");
  *inner = y = add_let(s, TEXT("tanh(%s)", y), width);
  if (count > 1 && !draw(s, 2)) {
    s->variables.count = 1;
    y = by_frames(s, y, width, &(const char *){NULL});
  }
  s->variables.count = 1;
  int size = 1 + draw(s, 4);
  return add_let(s, TEXT("%s + overlap[%d, %d](dense[%d](%s), along: %s)", x, size, hop, size * width, y, x),
                 width);
}

const char *random_task(Arena *arena, uint32_t seed) {
  Scope *s = &(Scope){.arena = arena, .seed = &seed, .equations = ""};
  int width = draw_width(s);
  Scope cell_scope = scope_within(s);
  const char *text = cell(&cell_scope, width, width), *framed = NULL;
  add_variable(s, "hint", 2);
  add_let(s, TEXT("embed[%d](text)", width), width);
  read_spelling(s, width);
  s->axis = "text";
  const char *read = s->variables.items[s->variables.count - 1].text;
  read = add_let(s, TEXT("tanh(%s + %s)", read, expression(s, width, 1)), width);
  if (draw(s, 4)) read = by_frames(s, read, width, &framed);

  const char *outputs = "tags: labels along text", *scores = TEXT("dense[size(tags)](%s)", read);
  add_equation(
      s, TEXT("return tags = %s",
              draw(s, 2) ? scores : TEXT("crf(%s, %s)", scores, add_param(s, "[size(tags), size(tags)]"))));
  if (draw(s, 2)) {
    const char *whole = framed ? framed : read;
    outputs = TEXT("kind: label, %s", outputs);
    add_equation(
        s, TEXT("return kind = dense[size(kind)](%s(%s, over: %s))", ONE_OF("last", "mean"), whole, whole));
  }
  if (draw(s, 2)) {
    outputs = TEXT("%s, level: series[2] along text", outputs);
    add_equation(s, TEXT("return level = quantiles([0.2, 0.5, 0.7], reshape[3, 2](dense[6](%s)))", read));
  }
  if (draw(s, 2)) {
    outputs = TEXT("%s, reply: words", outputs);
    add_equation(s, TEXT("let said = Cell[%d](embed[%d](previous(reply)) + last(%s))", width, width, read));
    add_equation(s, TEXT("return reply = dense[size(reply)](Global[Dot](said, %s))", framed ? framed : read));
  }
  return TEXT("%smodel Random(text: words, spelling: chars within text, hint: [2]) -> %s {\n%s}\n", text,
              outputs, s->equations);
}
