// Turns a cell into Seq, and back. It is written as a person would: gates as gates, the products of a sum as
// one `dense`, and a name for whatever is read twice.
#include "search/cell.h"

#include <ctype.h>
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
  case TERM_SAME:
    return (TermText){arena_format(arena, "%s", operand(speller, first, BINDS_FULLY)),
                      .binding = BINDS_FULLY};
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

// Reading
//
// Turns a definition back into terms. The prelude's LSTM and GRU enter the search this way, and so does each
// cell of a journal.

typedef struct {
  const Definition *definition;
  Cell cell;
  int of_equation[TERM_ROOM]; // 1 + its term, NO_TERM while it is being read, and 0 before
} CellReader;

static int read_term(CellReader *reader, const Expr *expr);

static int add(CellReader *reader, CellTerm term) {
  for (int i = 0; i < term_input_count(term.kind); i++)
    if (term.inputs[i] == NO_TERM) return NO_TERM;
  return reader->cell.count < TERM_ROOM ? add_term(&reader->cell, term) : NO_TERM;
}

static int find_equation(const CellReader *reader, const char *name, bool primed) {
  EACH(equation, reader->definition->equations)
    if (!strcmp(equation->name.text, name) && (equation->kind == EQUATION_NEXT) == primed && equation->value)
      return equation_index;
  return -1;
}

// A name that ends in a number was only made up for want of a better one, and is not handed down.
static int read_equation(CellReader *reader, int index) {
  if (index < 0 || reader->of_equation[index] == NO_TERM) return NO_TERM;
  if (reader->of_equation[index]) return reader->of_equation[index] - 1;
  const Equation *equation = reader->definition->equations.items[index];
  reader->of_equation[index] = NO_TERM;
  int term = read_term(reader, equation->value);
  if (term == NO_TERM) return NO_TERM;
  const char *name = equation->name.text;
  if (equation->kind != EQUATION_NEXT && !isdigit((unsigned char)name[strlen(name) - 1]))
    reader->cell.terms[term].name = name;
  reader->of_equation[index] = 1 + term;
  return term;
}

static int read_name(CellReader *reader, const Expr *expr) {
  static const char *const given[] = {[TERM_X] = "x", [TERM_H] = "h", [TERM_C] = "c"};
  for (int i = 0; i < COUNT_OF(given) && !expr->primed; i++)
    if (!strcmp(expr->name.text, given[i])) return i;
  return read_equation(reader, find_equation(reader, expr->name.text, expr->primed));
}

static double read_bias(const CellReader *reader, const Expr *expr) {
  EACH(setting, reader->definition->settings)
    if (setting.value && expr->kind == EXPR_NAME && !strcmp(setting.name.text, expr->name.text))
      return setting.value->number;
  return expr->number;
}

// A product for each input, so that each can be changed apart.
static int read_dense(CellReader *reader, Arguments arguments) {
  int sum = NO_TERM, product = NO_TERM;
  EACH(argument, arguments) {
    if (argument.name.text) {
      double bias = read_bias(reader, argument.value);
      if (product == NO_TERM || !(bias >= 0 && bias <= INT32_MAX)) return NO_TERM;
      reader->cell.terms[product].amount = bias;
      continue;
    }
    product = add(reader, (CellTerm){TERM_DENSE, .inputs = {read_term(reader, argument.value)}});
    sum = argument_index ? add(reader, (CellTerm){TERM_ADD, .inputs = {sum, product}}) : product;
  }
  return sum;
}

static int read_call(CellReader *reader, const Expr *call) {
  static const char *const functions[] = {"tanh", "sigmoid", "relu"};
  const Expr *callee = call->operands[0];
  if (callee->kind == EXPR_BRACKETS) return read_dense(reader, call->arguments);
  for (int i = 0; i < COUNT_OF(functions) && callee->name.text && call->arguments.count == 1; i++)
    if (!strcmp(callee->name.text, functions[i]))
      return add(reader, (CellTerm){(TermKind)(TERM_TANH + i),
                                    .inputs = {read_term(reader, call->arguments.items->value)}});
  return NO_TERM;
}

static int read_binary(CellReader *reader, const Expr *expr) {
  const Expr *left = expr->operands[0];
  Operator op = expr->op;
  if (op != OPERATOR_PLUS && op != OPERATOR_MINUS && op != OPERATOR_TIMES) return NO_TERM;
  CellTerm term = {.kind = op == OPERATOR_PLUS    ? TERM_ADD
                           : op == OPERATOR_MINUS ? TERM_SUBTRACT
                                                  : TERM_MULTIPLY};
  if (left->kind == EXPR_NUMBER && op == OPERATOR_TIMES)
    term = (CellTerm){TERM_SCALED, .amount = left->number};
  else if (left->kind == EXPR_NUMBER && op == OPERATOR_MINUS && left->number == 1)
    term.kind = TERM_COMPLEMENT;
  else
    term.inputs[0] = read_term(reader, left);
  term.inputs[term_input_count(term.kind) - 1] = read_term(reader, expr->operands[1]);
  return add(reader, term);
}

static int read_term(CellReader *reader, const Expr *expr) {
  return expr->kind == EXPR_NAME     ? read_name(reader, expr)
         : expr->kind == EXPR_CALL   ? read_call(reader, expr)
         : expr->kind == EXPR_BINARY ? read_binary(reader, expr)
                                     : NO_TERM;
}

bool read_cell(const Definition *definition, Cell *cell) {
  if (definition->equations.count > TERM_ROOM) return false;
  CellReader reader = {.definition = definition};
  for (TermKind kind = TERM_X; kind <= TERM_C; kind++) add_term(&reader.cell, (CellTerm){.kind = kind});
  int *next = reader.cell.next, c = find_equation(&reader, "c", true);
  next[0] = read_equation(&reader, find_equation(&reader, "h", true));
  next[1] = c < 0 ? TERM_C : read_equation(&reader, c);
  if (next[0] == NO_TERM || next[1] == NO_TERM) return false;
  *cell = tidy_cell(&reader.cell);
  return cell->count <= MOST_TERMS && cell_remembers(cell);
}
