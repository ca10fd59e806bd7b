// Turns a definition back into terms. The prelude's LSTM and GRU enter the search this way, and so does each
// cell of a journal.
#include "search/cell.h"

#include <ctype.h>
#include <string.h>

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
