/* The grammar of Seq. An action only builds a node: names, shapes and what each kind of definition may
   hold are checked later, where the whole program is known. */

%require "3.8"
%define api.pure full
%define api.prefix {seq_yy}
%define api.token.prefix {TOKEN_}
%define api.location.type {Span}
%define parse.error custom
%define parse.lac full
%locations
%param {Builder *b} {Tokens *tokens}
%expect 0

%code requires {
#include "syntax/ast.h"

typedef struct Tokens Tokens;
}

%code {
#include "base/bounds.h"
#include "syntax/tokens.h"

/* A level of an expression holds at most six symbols on the stack, and one more in brackets. */
#define YYMAXDEPTH (8 * MAX_NESTING)

#define YYLLOC_DEFAULT(whole, parts, count)                                                  \
  (whole) = (Span){YYRHSLOC(parts, count).source,                                            \
                   (count) ? YYRHSLOC(parts, 1).start : YYRHSLOC(parts, 0).end, YYRHSLOC(parts, count).end}
#define NO_NAME ((Name){0})
}

%union {
  double number;
  Name name;
  DefinitionKind kind;
  Expr *expr;
  Argument argument;
  Arguments arguments;
  Input input;
  Inputs inputs;
  Equation *equation;
  Equations equations;
  Definition *definition;
}

%token END 0 "the file's end" LINE_END "the line's end"
%token <name> NAME "a name" STRING "a string" MEMBER_NUMBER "a call's number"
%token <number> NUMBER "a number"
%token <kind> KIND "a kind of definition"
%token IMPORT "`import`" CONST "`const`" TRAIN "`train`" EXTERN "`extern`" MODEL "`model`"
%token LET "`let`" GATE "`gate`" PARAM "`param`" STATE "`state`" SHARED "`shared`" RETURN "`return`"
%token AXIS "`axis`" LOSS "`loss`" ALONG "`along`" WITHIN "`within`" IN "`in`" FROM "`from`"
%token IF "`if`" THEN "`then`" ELSE "`else`" OR "`or`" AND "`and`" NOT "`not`"
%token ARROW "`->`" RANGE "`..`" LESS_EQUAL "`<=`" GREATER_EQUAL "`>=`" EQUAL "`==`" NOT_EQUAL "`!=`"

%type <expr> expr operand shape bound value_or_none along_or_none factors_or_none
%type <argument> setting argument bracketed train_setting
%type <arguments> settings setting_list arguments argument_list brackets bracketed_list items item_list
%type <arguments> train_settings train_list
%type <input> input port
%type <inputs> inputs input_list outputs extern_result
%type <equation> equation
%type <equations> body block extern_block equations
%type <definition> head

%precedence ELSE
%left OR
%left AND
%precedence NOT
%nonassoc '<' '>' LESS_EQUAL GREATER_EQUAL EQUAL NOT_EQUAL
%left '+' '-'
%left '*' '/' '%' '@'
%precedence NEGATE
%right '^'

%%

file
  : declarations
  | declarations declaration
  ;

declarations
  : %empty
  | declarations declaration LINE_END    { yyerrok; }
  ;

declaration
  : IMPORT STRING                        { ast_import(b, $2); }
  | CONST NAME '=' expr                  { PUSH(b->arena, b->file->constants, (Argument){$2, $4}); }
  | TRAIN '{' train_settings '}'         { PUSH(b->arena, b->file->train_blocks, (TrainBlock){@1, $3}); }
  | head body                            { ast_define(b, $1, (Inputs){0}, NO_NAME, $2); }
  | EXTERN head extern_result FROM STRING extern_block
                                         { ast_define(b, $2, $3, $5, $6); }
  | MODEL NAME inputs ARROW outputs body { ast_define(b, ast_definition(b, DEFINITION_MODEL, $2, (Arguments){0}, $3),
                                                      $5, NO_NAME, $6); }
  | error
  | error block
  | TRAIN '{' error '}'
  ;

head
  : KIND NAME settings inputs            { $$ = ast_definition(b, $1, $2, $3, $4); }
  ;

settings
  : %empty                               { $$ = (Arguments){0}; }
  | '[' setting_list comma ']'           { $$ = $2; }
  ;

setting_list
  : setting                              { $$ = ast_add_argument(b, (Arguments){0}, $1); }
  | setting_list ',' setting             { $$ = ast_add_argument(b, $1, $3); }
  ;

setting
  : NAME value_or_none                   { $$ = (Argument){$1, $2}; }
  ;

inputs
  : '(' ')'                              { $$ = (Inputs){0}; }
  | '(' input_list comma ')'             { $$ = $2; }
  ;

input_list
  : input                                { $$ = ast_add_input(b, (Inputs){0}, $1); }
  | input_list ',' input                 { $$ = ast_add_input(b, $1, $3); }
  ;

input
  : NAME                                 { $$ = (Input){.name = $1}; }
  | port
  ;

port
  : NAME ':' operand                     { $$ = (Input){$1, $3, NO_NAME, false}; }
  | NAME ':' operand ALONG NAME          { $$ = (Input){$1, $3, $5, false}; }
  | NAME ':' operand WITHIN NAME         { $$ = (Input){$1, $3, $5, true}; }
  ;

outputs
  : port                                 { $$ = ast_add_input(b, (Inputs){0}, $1); }
  | outputs ',' port                     { $$ = ast_add_input(b, $1, $3); }
  | outputs ',' LINE_END port            { $$ = ast_add_input(b, $1, $4); }
  ;
extern_result
  : %empty                               { $$ = (Inputs){0}; }
  | ARROW shape                          { $$ = ast_add_input(b, (Inputs){0}, (Input){.type = $2}); }
  ;

extern_block
  : %empty                               { $$ = (Equations){0}; }
  | block
  ;

body
  : block
  | '=' expr                             { $$ = ast_add_equation(b, (Equations){0},
                                                                 ast_result(b, @2, @1, EQUATION_RETURN, $2)); }
  ;

block
  : '{' equations '}'                    { $$ = $2; }
  | '{' equations equation '}'           { $$ = ast_add_equation(b, $2, $3); }
  ;

equations
  : %empty                               { $$ = (Equations){0}; }
  | equations equation LINE_END          { $$ = ast_add_equation(b, $1, $2); yyerrok; }
  ;

equation
  : LET NAME '=' expr                    { $$ = ast_equation(b, (Equation){EQUATION_LET, @$, $2, .value = $4}); }
  | LET NAME '[' expr ']' '=' expr       { $$ = ast_equation(b, (Equation){EQUATION_LET, @$, $2, $7, .first = $4}); }
  | LET NAME '[' NAME IN expr RANGE expr ']' '=' expr
                                         { $$ = ast_equation(b, (Equation){EQUATION_LET, @$, $2, $11, .index = $4,
                                                                           .first = $6, .last = $8}); }
  | GATE NAME '=' expr                   { $$ = ast_equation(b, (Equation){EQUATION_GATE, @$, $2, .value = $4}); }
  | GATE NAME brackets arguments         { $$ = ast_gate(b, @$, $2, $3, $4); }
  | AXIS NAME ':' expr                   { $$ = ast_equation(b, (Equation){EQUATION_AXIS, @$, $2, .value = $4}); }
  | PARAM NAME ':' shape factors_or_none along_or_none value_or_none
                                         { $$ = ast_equation(b, (Equation){EQUATION_PARAM, @$, $2, $7, .shape = $4,
                                                                           .factors = $5, .along = $6}); }
  | STATE NAME ':' shape along_or_none value_or_none
                                         { $$ = ast_equation(b, (Equation){EQUATION_STATE, @$, $2, $6, .shape = $4,
                                                                           .along = $5}); }
  | NAME '\'' '=' expr                   { $$ = ast_equation(b, (Equation){EQUATION_NEXT, @$, $1, .value = $4}); }
  | SHARED NAME '=' expr                 { $$ = ast_equation(b, (Equation){EQUATION_SHARED, @$, $2, .value = $4}); }
  | RETURN expr                          { $$ = ast_result(b, @$, @1, EQUATION_RETURN, $2); }
  | RETURN NAME '=' expr                 { $$ = ast_equation(b, (Equation){EQUATION_RETURN, @$, $2, $4, .is_named = true}); }
  | LOSS NAME '=' expr                   { $$ = ast_equation(b, (Equation){EQUATION_LOSS, @$, $2, $4, .is_named = true}); }
  | LOSS expr                            { $$ = ast_result(b, @$, @1, EQUATION_LOSS, $2); }
  | error                                { $$ = NULL; }
  ;

value_or_none
  : %empty                               { $$ = NULL; }
  | '=' expr                             { $$ = $2; }
  ;

factors_or_none
  : %empty                               { $$ = NULL; }
  | arguments                            { $$ = ast_applied(b, @$, EXPR_VECTOR, NULL, $1); }
  ;

along_or_none
  : %empty                               { $$ = NULL; }
  | ALONG NAME                           { $$ = ast_named(b, @2, EXPR_NAME, NULL, $2, false); }
  ;

train_settings
  : %empty                               { $$ = (Arguments){0}; }
  | train_list
  | train_list train_separator
  ;

train_list
  : train_setting                        { $$ = ast_add_argument(b, (Arguments){0}, $1); }
  | train_list train_separator train_setting
                                         { $$ = ast_add_argument(b, $1, $3); }
  ;

train_setting
  : NAME ':' expr                        { $$ = (Argument){$1, $3}; }
  ;

train_separator
  : LINE_END
  | ','
  | ',' LINE_END
  ;

expr
  : IF expr THEN expr ELSE expr          { $$ = ast_triple(b, @$, EXPR_IF, $2, $4, $6); }
  | expr OR expr                         { $$ = ast_operator(b, @$, OPERATOR_OR, $1, $3); }
  | expr AND expr                        { $$ = ast_operator(b, @$, OPERATOR_AND, $1, $3); }
  | NOT expr                             { $$ = ast_operator(b, @$, OPERATOR_NOT, $2, NULL); }
  | expr '<' expr                        { $$ = ast_operator(b, @$, OPERATOR_LESS, $1, $3); }
  | expr LESS_EQUAL expr                 { $$ = ast_operator(b, @$, OPERATOR_LESS_EQUAL, $1, $3); }
  | expr '>' expr                        { $$ = ast_operator(b, @$, OPERATOR_GREATER, $1, $3); }
  | expr GREATER_EQUAL expr              { $$ = ast_operator(b, @$, OPERATOR_GREATER_EQUAL, $1, $3); }
  | expr EQUAL expr                      { $$ = ast_operator(b, @$, OPERATOR_EQUAL, $1, $3); }
  | expr NOT_EQUAL expr                  { $$ = ast_operator(b, @$, OPERATOR_NOT_EQUAL, $1, $3); }
  | expr '+' expr                        { $$ = ast_operator(b, @$, OPERATOR_PLUS, $1, $3); }
  | expr '-' expr                        { $$ = ast_operator(b, @$, OPERATOR_MINUS, $1, $3); }
  | expr '*' expr                        { $$ = ast_operator(b, @$, OPERATOR_TIMES, $1, $3); }
  | expr '/' expr                        { $$ = ast_operator(b, @$, OPERATOR_DIVIDE, $1, $3); }
  | expr '%' expr                        { $$ = ast_operator(b, @$, OPERATOR_REMAINDER, $1, $3); }
  | expr '@' expr                        { $$ = ast_operator(b, @$, OPERATOR_MATMUL, $1, $3); }
  | '-' expr %prec NEGATE                { $$ = ast_operator(b, @$, OPERATOR_NEGATE, $2, NULL); }
  | expr '^' expr                        { $$ = ast_operator(b, @$, OPERATOR_POWER, $1, $3); }
  | operand
  ;

operand
  : NUMBER                               { $$ = ast_number(b, @$, $1); }
  | STRING                               { $$ = ast_named(b, @$, EXPR_STRING, NULL, $1, false); }
  | NAME                                 { $$ = ast_named(b, @$, EXPR_NAME, NULL, $1, false); }
  | NAME '\''                            { $$ = ast_named(b, @$, EXPR_NAME, NULL, $1, true); }
  | shape
  | '(' expr ')'                         { $$ = $2; $$->span = @$; }
  | operand '.' NAME                     { $$ = ast_named(b, @$, EXPR_MEMBER, $1, $3, false); }
  | operand '.' NAME '\''                { $$ = ast_named(b, @$, EXPR_MEMBER, $1, $3, true); }
  | operand MEMBER_NUMBER                { $$ = ast_named(b, @$, EXPR_MEMBER, $1, $2, false); }
  | operand arguments                    { $$ = ast_applied(b, @$, EXPR_CALL, $1, $2); }
  | operand brackets                     { $$ = ast_applied(b, @$, EXPR_BRACKETS, $1, $2); }
  | operand '[' bound ':' bound ']'      { $$ = ast_triple(b, @$, EXPR_SLICE, $1, $3, $5); }
  ;

bound
  : %empty                               { $$ = NULL; }
  | expr
  ;

shape
  : '[' items ']'                        { $$ = ast_applied(b, @$, EXPR_VECTOR, NULL, $2); }
  ;

items
  : %empty                               { $$ = (Arguments){0}; }
  | item_list comma
  ;

item_list
  : expr                                 { $$ = ast_add_argument(b, (Arguments){0}, (Argument){NO_NAME, $1}); }
  | item_list ',' expr                   { $$ = ast_add_argument(b, $1, (Argument){NO_NAME, $3}); }
  ;

arguments
  : '(' ')'                              { $$ = (Arguments){0}; }
  | '(' argument_list comma ')'          { $$ = $2; }
  ;

argument_list
  : argument                             { $$ = ast_add_argument(b, (Arguments){0}, $1); }
  | argument_list ',' argument           { $$ = ast_add_argument(b, $1, $3); }
  ;

argument
  : expr                                 { $$ = (Argument){NO_NAME, $1}; }
  | NAME ':' expr                        { $$ = (Argument){$1, $3}; }
  ;

brackets
  : '[' bracketed_list comma ']'         { $$ = $2; }
  ;

bracketed_list
  : bracketed                            { $$ = ast_add_argument(b, (Arguments){0}, $1); }
  | bracketed_list ',' bracketed         { $$ = ast_add_argument(b, $1, $3); }
  ;

bracketed
  : expr                                 { $$ = (Argument){NO_NAME, $1}; }
  | NAME '=' expr                        { $$ = (Argument){$1, $3}; }
  ;

comma
  : %empty
  | ','
  ;

%%

static int yyreport_syntax_error(const yypcontext_t *context, Builder *b, Tokens *tokens) {
  (void)b;
  yysymbol_kind_t symbols[YYNTOKENS];
  const char *names[YYNTOKENS];
  int count = yypcontext_expected_tokens(context, symbols, YYNTOKENS);
  if (count < 0) return count;
  for (int i = 0; i < count; i++) names[i] = yysymbol_name(symbols[i]);
  report_syntax_error(tokens, names, count);
  return 0;
}
