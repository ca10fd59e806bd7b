// The syntax tree. It records what was written; names, shapes and kinds are checked in elaborate/.
#pragma once

#include "base/diagnostic.h"

typedef struct {
  const char *text; // in NFC; NULL where a name is optional and left out
  Span span;
} Name;

// clang-format off
//  id, spelling
#define OPERATORS(X) \
  X(OR, "or") \
  X(AND, "and") \
  X(NOT, "not") \
  X(LESS, "<") \
  X(LESS_EQUAL, "<=") \
  X(GREATER, ">") \
  X(GREATER_EQUAL, ">=") \
  X(EQUAL, "==") \
  X(NOT_EQUAL, "!=") \
  X(PLUS, "+") \
  X(MINUS, "-") \
  X(TIMES, "*") \
  X(DIVIDE, "/") \
  X(REMAINDER, "%") \
  X(MATMUL, "@") \
  X(NEGATE, "-") \
  X(POWER, "^")
// clang-format on

#define AS_ENUM(id, spelling) OPERATOR_##id,
typedef enum { OPERATORS(AS_ENUM) } Operator;
#undef AS_ENUM

const char *operator_spelling(Operator op);

typedef enum {
  EXPR_NUMBER,
  EXPR_STRING,   // name.text
  EXPR_NAME,     // name, primed
  EXPR_BUILTIN,  // name, which no definition can shadow; stands in what `gate f[H](x)` means
  EXPR_MEMBER,   // operands[0].name, primed
  EXPR_UNARY,    // op operands[0]
  EXPR_BINARY,   // operands[0] op operands[1]
  EXPR_IF,       // operands
  EXPR_VECTOR,   // [arguments]
  EXPR_CALL,     // operands[0](arguments)
  EXPR_BRACKETS, // operands[0][arguments]: settings, a family's member or an index
  EXPR_SLICE,    // operands[0][operands[1]:operands[2]], where either bound may be NULL
} ExprKind;

typedef struct Expr Expr;

typedef struct {
  Name name;
  Expr *value;
} Argument;

typedef LIST(Argument) Arguments;

struct Expr {
  ExprKind kind;
  Span span;
  int height;
  double number;
  Name name;
  bool primed;
  Operator op;
  Expr *operands[3];
  Arguments arguments;
};

// clang-format off
//  id, keyword
#define EQUATION_KINDS(X) \
  X(LET, "let") \
  X(GATE, "gate") \
  X(AXIS, "axis") \
  X(PARAM, "param") \
  X(STATE, "state") \
  X(NEXT, "next") \
  X(SHARED, "shared") \
  X(RETURN, "return") \
  X(LOSS, "loss")
// clang-format on

#define AS_ENUM(id, keyword) EQUATION_##id,
typedef enum { EQUATION_KINDS(AS_ENUM) } EquationKind;
#undef AS_ENUM

const char *equation_keyword(EquationKind kind);

typedef struct {
  EquationKind kind;
  Span span;
  Name name;   // `result` for a return and `loss` for a loss, unless it `is_named`
  Expr *value; // for an axis its length. For a param its initialiser, and for a state its start, or NULL
  Expr *shape, *along;
  Expr *factors; // a param's `(rate: 0.1)`, as the arguments of an EXPR_VECTOR, or NULL
  // `let name[first]`, or `let name[index in first..last]`
  Name index;
  Expr *first, *last;
  bool is_named;
} Equation;

typedef LIST(Equation *) Equations;

// clang-format off
//  id, keyword
#define DEFINITION_KINDS(X) \
  X(FN, "fn") \
  X(LAYER, "layer") \
  X(CELL, "cell") \
  X(SCORER, "scorer") \
  X(ATTENTION, "attention") \
  X(ENCODER, "encoder") \
  X(DECODER, "decoder") \
  X(MODEL, "model")
// clang-format on

#define AS_ENUM(id, keyword) DEFINITION_##id,
typedef enum { DEFINITION_KINDS(AS_ENUM) DEFINITION_KIND_COUNT } DefinitionKind;
#undef AS_ENUM

const char *definition_keyword(DefinitionKind kind);

// A definition's input, or a model's port. Types and shapes are written as expressions are.
typedef struct {
  Name name;
  Expr *type;
  Name along;
  bool is_within; // that port, and not along it
} Input;

typedef LIST(Input) Inputs;

typedef struct {
  DefinitionKind kind;
  Name name;
  Arguments settings; // each with its default, if any
  Inputs inputs;
  Inputs outputs; // a model's ports; for an extern, just the shape
  Name c_file;    // for an extern
  Equations equations;
} Definition;

typedef struct {
  Span span;
  Arguments settings;
} TrainBlock;

typedef struct {
  const Source *source;
  LIST(Name) imports;
  Arguments constants;
  LIST(Definition *) definitions;
  LIST(TrainBlock) train_blocks;
} File;

// What the grammar's actions call. Each builds one node.
typedef struct {
  Arena *arena;
  Diagnostics *diagnostics;
  File *file;
  bool is_past_limit;
} Builder;

// Reports an expression that is too deep, which ends the parse.
void refuse_depth(Builder *builder, Span span);

Expr *ast_number(Builder *builder, Span span, double number);
Expr *ast_named(Builder *builder, Span span, ExprKind kind, Expr *owner, Name name, bool primed);
Expr *ast_operator(Builder *builder, Span span, Operator op, Expr *left, Expr *right);
Expr *ast_triple(Builder *builder, Span span, ExprKind kind, Expr *first, Expr *second, Expr *third);
Expr *ast_applied(Builder *builder, Span span, ExprKind kind, Expr *target, Arguments arguments);
Equation *ast_equation(Builder *builder, Equation equation);
Equation *ast_result(Builder *builder, Span span, Span keyword, EquationKind kind, Expr *value);
Equation *ast_gate(Builder *builder, Span span, Name name, Arguments settings, Arguments arguments);
Arguments ast_add_argument(Builder *builder, Arguments list, Argument argument);
Inputs ast_add_input(Builder *builder, Inputs list, Input input);
Equations ast_add_equation(Builder *builder, Equations list, Equation *equation);
Definition *ast_definition(Builder *builder, DefinitionKind kind, Name name, Arguments settings,
                           Inputs inputs);
void ast_import(Builder *builder, Name path);
void ast_define(Builder *builder, Definition *definition, Inputs outputs, Name c_file, Equations equations);
