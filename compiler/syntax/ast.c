#include "syntax/ast.h"

#include "base/bounds.h"
#include "seq/model.h"

#define AS_SPELLING(id, spelling) spelling,

const char *operator_spelling(Operator op) { return (const char *[]){OPERATORS(AS_SPELLING)}[op]; }

const char *equation_keyword(EquationKind kind) {
  return (const char *[]){EQUATION_KINDS(AS_SPELLING)}[kind];
}

const char *definition_keyword(DefinitionKind kind) {
  return (const char *[]){DEFINITION_KINDS(AS_SPELLING)}[kind];
}

void refuse_depth(Builder *builder, Span span) {
  if (builder->diagnostics->is_closed) return;
  add_help(error_at(builder->diagnostics, AT(span), "this expression is more than %d deep", MAX_NESTING),
           "name its parts with `let`");
  builder->diagnostics->is_closed = true;
}

// Whatever walks the tree may recurse, since its height is bounded here.
static Expr *finish(Builder *builder, Expr expr) {
  for (int i = 0; i < COUNT_OF(expr.operands); i++)
    if (expr.operands[i] && expr.operands[i]->height >= expr.height)
      expr.height = expr.operands[i]->height + 1;
  EACH(argument, expr.arguments)
    if (argument.value->height >= expr.height) expr.height = argument.value->height + 1;
  if (expr.height > MAX_NESTING) refuse_depth(builder, expr.span);
  return arena_copy(builder->arena, &expr, sizeof expr);
}

Expr *ast_number(Builder *builder, Span span, double number) {
  return finish(builder, (Expr){.kind = EXPR_NUMBER, .span = span, .number = number});
}

Expr *ast_named(Builder *builder, Span span, ExprKind kind, Expr *owner, Name name, bool primed) {
  return finish(builder,
                (Expr){.kind = kind, .span = span, .name = name, .primed = primed, .operands = {owner}});
}

Expr *ast_operator(Builder *builder, Span span, Operator op, Expr *left, Expr *right) {
  return finish(
      builder,
      (Expr){.kind = right ? EXPR_BINARY : EXPR_UNARY, .span = span, .op = op, .operands = {left, right}});
}

Expr *ast_triple(Builder *builder, Span span, ExprKind kind, Expr *first, Expr *second, Expr *third) {
  return finish(builder, (Expr){.kind = kind, .span = span, .operands = {first, second, third}});
}

Expr *ast_applied(Builder *builder, Span span, ExprKind kind, Expr *target, Arguments arguments) {
  return finish(builder, (Expr){.kind = kind, .span = span, .operands = {target}, .arguments = arguments});
}

Equation *ast_equation(Builder *builder, Equation equation) {
  return arena_copy(builder->arena, &equation, sizeof equation);
}

Equation *ast_result(Builder *builder, Span span, Span keyword, EquationKind kind, Expr *value) {
  Name name = {kind == EQUATION_LOSS ? "loss" : "result", keyword};
  return ast_equation(builder, (Equation){.kind = kind, .span = span, .name = name, .value = value});
}

Equation *ast_gate(Builder *builder, Span span, Name name, Arguments settings, Arguments arguments) {
  Expr *dense = ast_named(builder, name.span, EXPR_BUILTIN, NULL, (Name){"dense", name.span}, false);
  Expr *sigmoid = ast_named(builder, name.span, EXPR_BUILTIN, NULL, (Name){"sigmoid", name.span}, false);
  Expr *sized = ast_applied(builder, span, EXPR_BRACKETS, dense, settings);
  Argument sum = {.value = ast_applied(builder, span, EXPR_CALL, sized, arguments)};
  Expr *value =
      ast_applied(builder, span, EXPR_CALL, sigmoid, ast_add_argument(builder, (Arguments){0}, sum));
  return ast_equation(builder, (Equation){.kind = EQUATION_GATE, .span = span, .name = name, .value = value});
}

Arguments ast_add_argument(Builder *builder, Arguments list, Argument argument) {
  PUSH(builder->arena, list, argument);
  return list;
}

Inputs ast_add_input(Builder *builder, Inputs list, Input input) {
  PUSH(builder->arena, list, input);
  return list;
}

Equations ast_add_equation(Builder *builder, Equations list, Equation *equation) {
  if (equation) PUSH(builder->arena, list, equation);
  return list;
}

Definition *ast_definition(Builder *builder, DefinitionKind kind, Name name, Arguments settings,
                           Inputs inputs) {
  Diagnostics *diagnostics = builder->diagnostics;
  int earlier_errors = diagnostics->error_count;
  if (kind != DEFINITION_MODEL && inputs.count > MAX_INPUTS)
    error_at(diagnostics, AT(name.span), "a definition may have at most %d inputs", MAX_INPUTS);
  if (settings.count > MAX_INPUTS)
    error_at(diagnostics, AT(name.span), "a definition may have at most %d settings", MAX_INPUTS);
  builder->is_past_limit |= diagnostics->error_count > earlier_errors;
  return NEW(builder->arena, Definition, .kind = kind, .name = name, .settings = settings, .inputs = inputs);
}

void ast_import(Builder *builder, Name path) {
  if (builder->file->imports.count == MAX_FILES)
    error_at(builder->diagnostics, AT(path.span), "a file may have at most %d imports", MAX_FILES);
  builder->is_past_limit |= builder->file->imports.count == MAX_FILES;
  PUSH(builder->arena, builder->file->imports, path);
}

void ast_define(Builder *builder, Definition *definition, Inputs outputs, Name c_file, Equations equations) {
  int errors = builder->diagnostics->error_count;
  if (outputs.count > SEQ_MAX_LOSSES)
    error_at(builder->diagnostics, AT(definition->name.span), "a model may have at most %d outputs",
             SEQ_MAX_LOSSES);
  else if (definition->kind == DEFINITION_MODEL && definition->inputs.count + outputs.count > MAX_PORTS)
    error_at(builder->diagnostics, AT(definition->name.span), "a model may have at most %d ports", MAX_PORTS);
  builder->is_past_limit |= builder->diagnostics->error_count > errors;
  definition->outputs = outputs;
  definition->c_file = c_file;
  definition->equations = equations;
  PUSH(builder->arena, builder->file->definitions, definition);
}
