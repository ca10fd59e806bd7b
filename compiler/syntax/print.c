// Prints a syntax tree as S-expressions.
#include "syntax/parse.h"

static void print_expr(FILE *out, const Expr *expr);

static void print_arguments(FILE *out, Arguments arguments) {
  EACH(argument, arguments) {
    if (argument.name.text) fprintf(out, " %s%s", argument.name.text, argument.value ? ":" : "");
    if (argument.value) print_expr(out, argument.value);
  }
}

static const char *head_of(const Expr *expr) {
  static const char *const heads[] = {
      [EXPR_MEMBER] = "member",     [EXPR_IF] = "if",      [EXPR_VECTOR] = "vector", [EXPR_CALL] = "call",
      [EXPR_BRACKETS] = "brackets", [EXPR_SLICE] = "slice"};
  return expr->kind == EXPR_UNARY || expr->kind == EXPR_BINARY ? operator_spelling(expr->op)
                                                               : heads[expr->kind];
}

// With a space before it.
static void print_expr(FILE *out, const Expr *expr) {
  const char *prime = expr->primed ? "'" : "";
  if (expr->kind == EXPR_NUMBER)
    fprintf(out, " %.15g", expr->number);
  else if (expr->kind == EXPR_STRING)
    fprintf(out, " \"%s\"", expr->name.text);
  else if (expr->kind == EXPR_NAME || expr->kind == EXPR_BUILTIN)
    fprintf(out, " %s%s", expr->name.text, prime);
  else {
    fprintf(out, " (%s", head_of(expr));
    for (int i = 0; i < COUNT_OF(expr->operands); i++) {
      if (expr->operands[i])
        print_expr(out, expr->operands[i]);
      else if (expr->kind == EXPR_SLICE)
        fputs(" _", out);
    }
    if (expr->kind == EXPR_MEMBER) fprintf(out, " %s%s", expr->name.text, prime);
    print_arguments(out, expr->arguments);
    fputc(')', out);
  }
}

static void print_tagged(FILE *out, const char *tag, const Expr *expr) {
  if (!expr) return;
  fprintf(out, " %s:", tag);
  print_expr(out, expr);
}

static void print_input(FILE *out, const char *head, Input input) {
  fprintf(out, "\n  (%s", head);
  if (input.name.text) fprintf(out, " %s", input.name.text);
  if (input.type) print_expr(out, input.type);
  if (input.along.text) fprintf(out, " %s: %s", input.is_within ? "within" : "along", input.along.text);
  fputc(')', out);
}

static void print_equation(FILE *out, const Equation *equation) {
  fprintf(out, "\n  (%s", equation_keyword(equation->kind));
  if (equation->is_named || (equation->kind != EQUATION_RETURN && equation->kind != EQUATION_LOSS))
    fprintf(out, " %s", equation->name.text);
  if (equation->index.text) fprintf(out, " index: %s", equation->index.text);
  print_tagged(out, equation->last ? "first" : "member", equation->first);
  print_tagged(out, "last", equation->last);
  print_tagged(out, "shape", equation->shape);
  print_tagged(out, "factors", equation->factors);
  print_tagged(out, "along", equation->along);
  if (equation->value) print_expr(out, equation->value);
  fputc(')', out);
}

static void print_definition(FILE *out, const Definition *definition) {
  fprintf(out, "(%s %s", definition_keyword(definition->kind), definition->name.text);
  if (definition->c_file.text) fprintf(out, " extern: \"%s\"", definition->c_file.text);
  if (definition->settings.count) {
    fputs("\n  (settings", out);
    print_arguments(out, definition->settings);
    fputc(')', out);
  }
  EACH(input, definition->inputs) print_input(out, "input", input);
  EACH(output, definition->outputs) print_input(out, "output", output);
  EACH(equation, definition->equations) print_equation(out, equation);
  fputs(")\n", out);
}

void print_file(FILE *out, const File *file) {
  EACH(import, file->imports) fprintf(out, "(import \"%s\")\n", import.text);
  EACH(constant, file->constants) {
    fprintf(out, "(const %s", constant.name.text);
    print_expr(out, constant.value);
    fputs(")\n", out);
  }
  EACH(definition, file->definitions) print_definition(out, definition);
  EACH(block, file->train_blocks) {
    fputs("(train", out);
    print_arguments(out, block.settings);
    fputs(")\n", out);
  }
}
