// What stands at a place in a file.
#pragma once

#include "syntax/ast.h"

// Each is NULL or empty where there is none.
typedef struct {
  const Definition *definition;
  const Equation *equation;
  const Expr *expr;     // the innermost
  const Expr *call;     // of which that is the callee
  const Expr *labelled; // the call or the settings in which `name` labels an argument
  Name name;
  bool is_declaration; // of the name
  bool is_train_setting;
  bool is_type; // within an input's or a port's
} Cursor;

// The cursor may also stand just after a name.
Cursor find_cursor(const File *file, int offset);
// The name that a call or its settings apply to, or NULL.
const Expr *head_name(const Expr *expr);

// Whether it is on a member of an equation such as `let path = crf(...)`.
bool is_member_of_wrapper(Cursor cursor);
