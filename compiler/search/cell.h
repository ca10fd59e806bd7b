// A cell as the search sees it: a small graph in which every term is a vector of size H.
#pragma once

#include "search/rng.h"
#include "syntax/ast.h"

typedef enum {
  TERM_X,
  TERM_H,
  TERM_C,
  TERM_SAME,       // stands for its input, until the cell is tidied
  TERM_DENSE,      // with weights of its own, and a bias that starts at `amount`
  TERM_SCALED,     // by `amount`
  TERM_COMPLEMENT, // 1 - input
  TERM_TANH,
  TERM_SIGMOID,
  TERM_RELU,
  TERM_ADD,
  TERM_SUBTRACT,
  TERM_MULTIPLY,
} TermKind;

static inline int term_input_count(TermKind kind) { return kind >= TERM_ADD ? 2 : kind >= TERM_SAME; }

typedef struct {
  TermKind kind;
  int inputs[2];
  double amount;
  const char *name; // handed down from an ancestor's equation, or NULL
} CellTerm;

enum {
  MOST_TERMS = 40,    // an LSTM has 24
  MOST_MATRICES = 10, // and 8, so no cell wins by size alone
  TERM_ROOM = 64,     // for those that a mutation adds
  NO_TERM = -1,
};

// Once it is tidy, each term follows its inputs, and none is idle.
typedef struct {
  CellTerm terms[TERM_ROOM];
  int count;
  int next[2]; // h', which is the result too, and c' or NO_TERM
} Cell;

// cell.c

int add_term(Cell *cell, CellTerm term);
int count_terms_of(const Cell *cell, TermKind kind);
// Leaves out what the result does not need, and merges equal terms.
Cell tidy_cell(const Cell *cell);

// These two are for a tidy cell. The first is the same for cells that differ only by the rules of algebra, or
// in the order and names of their terms.
uint64_t fingerprint_cell(const Cell *cell);
// Whether the result depends on an earlier position's input.
bool cell_remembers(const Cell *cell);

// One to three changes. False if they give a cell that is too large, or that cannot remember.
bool mutate_cell(const Cell *parent, Rng *rng, Cell *mutant);

// cell_text.c

// Whether a tidy cell does more with `x` than multiply it by a matrix, so that `x` must have size H.
bool needs_sized_input(const Cell *cell);
// Its definition in Seq.
const char *spell_cell(Arena *arena, const Cell *cell, const char *name);
// False if the definition has anything that spell_cell would not write.
bool read_cell(const Definition *definition, Cell *cell);
