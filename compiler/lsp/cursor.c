#include "lsp/cursor.h"

#include <string.h>

typedef struct {
  int offset;
  Cursor cursor;
} CursorSearch;

static bool touches(const CursorSearch *finder, Span span) {
  return span.source && span.start <= finder->offset && finder->offset <= span.end;
}

const Expr *head_name(const Expr *expr) {
  while (expr->kind == EXPR_CALL || expr->kind == EXPR_BRACKETS) expr = expr->operands[0];
  return expr->kind == EXPR_NAME || expr->kind == EXPR_BUILTIN ? expr : NULL;
}

static bool in_name(CursorSearch *finder, Name name, bool is_declaration) {
  if (!touches(finder, name.span)) return false;
  finder->cursor.name = name;
  finder->cursor.is_declaration = is_declaration;
  return true;
}

static bool in_expr(CursorSearch *finder, const Expr *expr) {
  if (!expr || !touches(finder, expr->span)) return false;
  Cursor *cursor = &finder->cursor;
  EACH(argument, expr->arguments) {
    if (in_name(finder, argument.name, false)) cursor->labelled = expr;
    if (cursor->labelled || in_expr(finder, argument.value)) return true;
  }
  bool is_own =
      expr->kind == EXPR_NAME || (expr->kind == EXPR_MEMBER && finder->offset >= expr->name.span.start);
  for (int i = 0; i < COUNT_OF(expr->operands) && !is_own; i++) {
    if (!in_expr(finder, expr->operands[i])) continue;
    if (expr->kind == EXPR_CALL && !cursor->call && cursor->expr == head_name(expr)) cursor->call = expr;
    return true;
  }
  cursor->expr = expr;
  if (is_own) cursor->name = expr->name;
  return true;
}

static bool in_arguments(CursorSearch *finder, Arguments arguments) {
  EACH(argument, arguments)
    if (in_name(finder, argument.name, true) || in_expr(finder, argument.value)) return true;
  return false;
}

static bool in_input(CursorSearch *finder, Input input) {
  finder->cursor.is_type = in_expr(finder, input.type);
  return finder->cursor.is_type || in_name(finder, input.name, true) || in_name(finder, input.along, false);
}

// The value of `gate f[H](x)` spans the whole equation, so the name comes first.
static bool in_equation(CursorSearch *finder, const Equation *equation) {
  if (!touches(finder, equation->span)) return false;
  finder->cursor.equation = equation;
  const Expr *parts[] = {equation->first,   equation->last,  equation->shape,
                         equation->factors, equation->along, equation->value};
  bool found = in_name(finder, equation->name, !equation->is_named || equation->kind == EQUATION_LOSS) ||
               in_name(finder, equation->index, true);
  for (int i = 0; i < COUNT_OF(parts) && !found; i++) found = in_expr(finder, parts[i]);
  return true;
}

static bool in_definition(CursorSearch *finder, const Definition *definition) {
  bool found = in_name(finder, definition->name, true) || in_arguments(finder, definition->settings);
  EACH(output, definition->outputs) found = found || in_input(finder, output);
  EACH(input, definition->inputs) found = found || in_input(finder, input);
  EACH(equation, definition->equations) found = found || in_equation(finder, equation);
  return found;
}

Cursor find_cursor(const File *file, int offset) {
  CursorSearch finder = {.offset = offset};
  EACH(import, file->imports)
    if (in_name(&finder, import, false)) return finder.cursor;
  if (in_arguments(&finder, file->constants)) return finder.cursor;
  EACH(block, file->train_blocks) {
    if (!in_arguments(&finder, block.settings)) continue;
    finder.cursor.is_train_setting = finder.cursor.is_declaration;
    return finder.cursor;
  }
  EACH(definition, file->definitions) {
    if (!in_definition(&finder, definition)) continue;
    finder.cursor.definition = definition;
    break;
  }
  return finder.cursor;
}

bool is_member_of_wrapper(Cursor cursor) {
  if (!cursor.definition || !cursor.expr || cursor.expr->kind != EXPR_MEMBER ||
      cursor.expr->operands[0]->kind != EXPR_NAME)
    return false;
  EACH(equation, cursor.definition->equations) {
    if (equation->kind != EQUATION_LET ||
        strcmp(equation->name.text, cursor.expr->operands[0]->name.text) != 0)
      continue;
    const Expr *head = equation->value->kind == EXPR_CALL ? head_name(equation->value) : NULL;
    const char *callee = head ? head->name.text : "";
    return !strcmp(callee, "crf") || !strcmp(callee, "ctc") || !strcmp(callee, "quantiles");
  }
  return false;
}
