// The names that can be written at a place, found from the syntax alone. So they are known in a branch that
// is not taken, and in a program that is half typed.
#pragma once

#include "elaborate/elaborate.h"

// As the protocol numbers a completion's kind.
typedef enum {
  SYMBOL_FUNCTION = 3,
  SYMBOL_STATE = 5,
  SYMBOL_VALUE = 6,
  SYMBOL_DEFINITION = 7,
  SYMBOL_TRAIN_SETTING = 10,
  SYMBOL_KEYWORD = 14,
  SYMBOL_CONSTANT = 21,
  SYMBOL_TYPE = 25,
} SymbolKind;

typedef struct {
  const char *name;
  SymbolKind kind;
  bool may_be_called;
  // What the language itself gives has these two,
  const char *usage, *about;
  // and what a file declares has these.
  Span span;
  const Definition *definition; // if it is one
  const Expr *value;            // a constant's
} VisibleName;

typedef LIST(VisibleName) VisibleNames;

// symbols.c
// Its settings, its inputs and its equations.
VisibleNames list_members(Arena *arena, const Definition *definition);
// Each before any that it hides. `definition` and `equation` may be NULL.
VisibleNames list_scope(Arena *arena, const Program *program, const Definition *definition,
                        const Equation *equation);
// NULL if there is none. A name that is called skips values.
const VisibleName *find_symbol(VisibleNames symbols, const char *name, bool is_called);

// How it is declared, on one line.
const char *usage_of(Arena *arena, const VisibleName *symbol);
// The comment above that, each line with its `#`, or NULL.
const char *comment_of(Arena *arena, const VisibleName *symbol);

// vocabulary.c
VisibleNames builtin_symbols(Arena *arena);
VisibleNames type_symbols(bool of_port);
VisibleNames keyword_symbols(bool in_block);
VisibleNames train_setting_symbols(void);
VisibleNames factor_symbols(void);
// The weights of `dense` or `embed`.
VisibleNames builtin_members(const char *owner);
const VisibleName *wrapper_loss_symbol(void); // as in `path.loss`
