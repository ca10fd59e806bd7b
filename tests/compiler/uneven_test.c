// Which products int8 leaves in f32.
#include "base/stack.h"
#include "driver/compile.h"
#include "elaborate/elaborate.h"
#include "lower/packs.h"
#include "support/expect.h"

typedef struct {
  const char *operand;
  bool is_quantised;
} Case;

// `dense[16](operand)`, where `raw` is data, `scaled` is standardised data and `e` is an embedding.
static const Case cases[] = {
    {"raw", false},
    {"tanh(raw)", false},
    {"norm(shift(raw, 1))", false},
    {"relu(dense[16](raw))", false},
    {"e + raw[0]", false},
    {"e + position(t)", false},
    {"tanh(e) + 1000", false},
    {"exp(e)", false},
    {"1 / e", false},
    {"cumsum(e, over: t)", false},
    {"sum(e, over: t)", false},
    {"relu(concat(e, tanh(e)))", false},
    {"relu(concat(1000 * tanh(e), tanh(e)))", false},
    {"IRNN[16](e)", false},
    {"Cells[16](e)", false},
    {"previous(y)", false},
    {"scaled", true},
    {"e * 16", true},
    {"tanh(dense[16](raw))", true},
    {"e + sin(position(t) * [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16])", true},
    {"gelu(dense[16](Norm[16](e)))", true},
    {"softmax(raw)", true},
    {"mean(e, over: t)", true},
    {"LSTM[16](raw)", true},
    {"GRU[16](raw, h: dense[16](first(e)))", true},
    {"ZoneoutLSTM[16](raw)", true},
    {"ResidualStack[LayerNormLSTM[16], 3](raw)", true},
    {"Global[Dot](concat(e, e), Bidirectional[GRU[16]](raw))", true},
    {"MultiHead[16, 2](e, e)", true},
};

static const char program[] =
    "encoder Cells[H](x: seq) {\n  let rnn = LSTM[H](x)\n  return rnn.c\n}\n"
    "model M(t: labels, raw: series[16] along t, scaled: series[16](standardize: true) along t)"
    " -> y: series[16] along t {\n  let e = embed[16](t)\n  let operand = ";

static void expect_precision(Arena *arena, Case wanted) {
  const char *text = arena_format(arena, "%s%s\n  return dense[16](operand)\n}\n", program, wanted.operand);
  const Source *source = source_new(arena, "m.seq", text, (int)strlen(text));
  Diagnostics diagnostics = {.arena = arena};
  Program *loaded = load_sources(arena, (Sources){&source, 1, 1}, &diagnostics);
  const Graph *model = loaded ? elaborate(arena, loaded, &diagnostics) : NULL;
  Plan *plans[SEQ_PLAN_COUNT];
  if (!model || !make_plans(model, PLANS_TO_INFER, (Strategy){.optimises = true}, plans, &diagnostics)) {
    cr_expect_fail("%s: %s", wanted.operand, diagnostics.list.items[0]->message);
    return;
  }
  int count = 0;
  for (int kind = 0; kind < SEQ_PLAN_COUNT; kind++)
    EACH(node, plans[kind]->graph->nodes) {
      if (node->op != OP_BLOCK ||
          strcmp(model->signature->weights.items[node->inputs[0]->weight].path, "result.W") != 0)
        continue;
      count++;
      cr_expect_eq(block_precision(&(Tiling){.precision = SEQ_INT8}, node) == SEQ_INT8, wanted.is_quantised,
                   "%s, in plan %d", wanted.operand, kind);
    }
  cr_expect_geq(count, 3, "%s", wanted.operand);
}

static int check_cases(void *unused) {
  (void)unused;
  for (int i = 0; i < COUNT_OF(cases); i++) {
    Arena *arena = arena_new();
    expect_precision(arena, cases[i]);
    arena_free(arena);
  }
  return 0;
}

Test(uneven, an_operand_is_quantised_only_if_its_entries_share_a_scale) {
  run_on_deep_stack(check_cases, NULL);
}
