// Writes a cell as a person would: gates as gates, the products of a sum as one `dense`, and a name for
// whatever is read twice.
#include "search/cell.h"

#include <string.h>

enum { LONGEST_UNNAMED = 44 };

// How tightly a text holds together.
typedef enum { BINDS_AS_SUM, BINDS_AS_SCALED, BINDS_AS_PRODUCT, BINDS_FULLY } Binding;

typedef struct {
  const char *text;
  Binding binding;
  bool is_named;
} TermText;

typedef struct {
  Arena *arena;
  const Cell *cell;
  TermText spelt[TERM_ROOM];
  Strings equations;
  int gate_count, value_count; // that have been given a number for a name
} Speller;

static const char *operand(const Speller *speller, int term, Binding least) {
  TermText spelt = speller->spelt[term];
  return spelt.binding < least ? arena_format(speller->arena, "(%s)", spelt.text) : spelt.text;
}

typedef struct {
  Strings products; // the inputs of the one `dense`
  double bias;
  const char *rest; // each part with its sign before it
} Sum;

static void gather(const Speller *speller, int index, bool is_whole, Sum *sum) {
  Arena *arena = speller->arena;
  CellTerm term = speller->cell->terms[index];
  bool is_open = is_whole || !speller->spelt[index].is_named;
  if (is_open && term.kind == TERM_DENSE) {
    PUSH(arena, sum->products, speller->spelt[term.inputs[0]].text);
    sum->bias += term.amount;
  } else if (is_open && term.kind == TERM_ADD) {
    gather(speller, term.inputs[0], false, sum);
    gather(speller, term.inputs[1], false, sum);
  } else if (is_open && term.kind == TERM_SUBTRACT) {
    gather(speller, term.inputs[0], false, sum);
    sum->rest = arena_format(arena, "%s - %s", sum->rest, operand(speller, term.inputs[1], BINDS_AS_SCALED));
  } else {
    sum->rest = arena_format(arena, "%s + %s", sum->rest, operand(speller, index, BINDS_AS_SCALED));
  }
}

static TermText spell_sum(const Speller *speller, int index) {
  Arena *arena = speller->arena;
  Sum sum = {.rest = ""};
  gather(speller, index, true, &sum);
  if (!sum.products.count) return (TermText){sum.rest + strlen(" + "), .binding = BINDS_AS_SUM};
  if (sum.bias != 0) PUSH(arena, sum.products, arena_format(arena, "bias: %g", sum.bias));
  return (TermText){arena_format(arena, "dense[H](%s)%s", arena_join(arena, sum.products, ", "), sum.rest),
                    .binding = *sum.rest ? BINDS_AS_SUM : BINDS_FULLY};
}

static TermText spell_term(const Speller *speller, int index) {
  static const char *const words[] = {
      [TERM_X] = "x",      [TERM_H] = "h", [TERM_C] = "c", [TERM_TANH] = "tanh", [TERM_SIGMOID] = "sigmoid",
      [TERM_RELU] = "relu"};
  Arena *arena = speller->arena;
  CellTerm term = speller->cell->terms[index];
  int first = term.inputs[0];
  switch (term.kind) {
  case TERM_DENSE:
  case TERM_ADD:
  case TERM_SUBTRACT: return spell_sum(speller, index);
  case TERM_SCALED:
    return (TermText){arena_format(arena, "%g * %s", term.amount, operand(speller, first, BINDS_FULLY)),
                      .binding = BINDS_AS_SCALED};
  case TERM_COMPLEMENT:
    return (TermText){arena_format(arena, "1 - %s", operand(speller, first, BINDS_AS_SCALED)),
                      .binding = BINDS_AS_SUM};
  case TERM_MULTIPLY:
    return (TermText){arena_format(arena, "%s * %s", operand(speller, first, BINDS_AS_PRODUCT),
                                   operand(speller, term.inputs[1], BINDS_AS_PRODUCT)),
                      .binding = BINDS_AS_PRODUCT};
  case TERM_TANH:
  case TERM_SIGMOID:
  case TERM_RELU:
    return (TermText){arena_format(arena, "%s(%s)", words[term.kind], speller->spelt[first].text),
                      .binding = BINDS_FULLY};
  case TERM_SAME: return speller->spelt[first];
  case TERM_X:
  case TERM_H:
  case TERM_C: break;
  }
  return (TermText){words[term.kind], .binding = BINDS_FULLY};
}

static int count_readers(const Cell *cell, int index) {
  int count = 0;
  for (const CellTerm *term = cell->terms; term < cell->terms + cell->count; term++)
    for (int i = 0; i < term_input_count(term->kind); i++) count += term->inputs[i] == index;
  return count;
}

static const char *spell_gate(Speller *speller, CellTerm gate, const char *name) {
  TermText sum = speller->spelt[gate.inputs[0]];
  bool is_plain = sum.binding == BINDS_FULLY && !strncmp(sum.text, "dense[", strlen("dense["));
  return is_plain ? arena_format(speller->arena, "gate %s%s", name, sum.text + strlen("dense"))
                  : arena_format(speller->arena, "gate %s = sigmoid(%s)", name, sum.text);
}

// Gives the term an equation of its own if it needs one, after which it is spelt as that one's name.
static void name_term(Speller *speller, int index) {
  Arena *arena = speller->arena;
  const Cell *cell = speller->cell;
  CellTerm term = cell->terms[index];
  const char *text = speller->spelt[index].text, *name = term.name;
  if (index == cell->next[1] || index == cell->next[0]) {
    name = index == cell->next[1] ? "c'" : "h'";
    PUSH(arena, speller->equations, arena_format(arena, "%s = %s", name, text));
    if (cell->next[0] == index && cell->next[1] == index) PUSH(arena, speller->equations, "h' = c'");
    if (term.kind <= TERM_C) return;
  } else if (term.kind == TERM_SIGMOID) {
    if (!name) name = arena_format(arena, "g%d", ++speller->gate_count);
    PUSH(arena, speller->equations, spell_gate(speller, term, name));
  } else if (term.kind > TERM_C &&
             (name || count_readers(cell, index) > 1 || strlen(text) > LONGEST_UNNAMED)) {
    if (!name) name = arena_format(arena, "v%d", ++speller->value_count);
    PUSH(arena, speller->equations, arena_format(arena, "let %s = %s", name, text));
  } else {
    return;
  }
  speller->spelt[index] = (TermText){name, BINDS_FULLY, true};
}

bool needs_sized_input(const Cell *cell) {
  for (const CellTerm *term = cell->terms; term < cell->terms + cell->count; term++)
    for (int i = 0; i < term_input_count(term->kind); i++)
      if (term->kind != TERM_DENSE && cell->terms[term->inputs[i]].kind == TERM_X) return true;
  return cell->next[1] != NO_TERM && cell->terms[cell->next[1]].kind == TERM_X;
}

const char *spell_cell(Arena *arena, const Cell *cell, const char *name) {
  Speller speller = {.arena = arena, .cell = cell};
  for (int i = 0; i < cell->count; i++) {
    speller.spelt[i] = spell_term(&speller, i);
    name_term(&speller, i);
  }
  return arena_format(arena, "cell %s[H](x%s) {\n  state h: [H]\n%s\n  %s\n  return h'\n}\n", name,
                      needs_sized_input(cell) ? ": [H]" : "",
                      cell->next[1] == NO_TERM ? "" : "  state c: [H]\n",
                      arena_join(arena, speller.equations, "\n  "));
}
