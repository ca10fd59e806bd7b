#include "search/cell.h"

int add_term(Cell *cell, CellTerm term) {
  cell->terms[cell->count] = term;
  return cell->count++;
}

int count_terms_of(const Cell *cell, TermKind kind) {
  int count = 0;
  for (int i = 0; i < cell->count; i++) count += cell->terms[i].kind == kind;
  return count;
}

typedef struct {
  const Cell *from;
  Cell to;
  int copies[TERM_ROOM]; // 1 + its place in `to`, or 0
} Tidier;

static bool is_same_term(CellTerm a, CellTerm b) {
  return a.kind == b.kind && a.kind != TERM_DENSE && a.inputs[0] == b.inputs[0] &&
         a.inputs[1] == b.inputs[1] && a.amount == b.amount;
}

static int find_or_add(Cell *cell, CellTerm term) {
  CellTerm input = cell->terms[term.inputs[0]];
  if (term.kind == TERM_SAME) return term.inputs[0];
  if (term.kind == TERM_RELU && (input.kind == TERM_RELU || input.kind == TERM_SIGMOID))
    return term.inputs[0];
  if (term.kind == TERM_COMPLEMENT && input.kind == TERM_COMPLEMENT) return input.inputs[0];
  for (int i = 0; i < cell->count; i++)
    if (is_same_term(cell->terms[i], term)) return i;
  return add_term(cell, term);
}

static int copy_term(Tidier *tidier, int index) {
  if (!tidier->copies[index]) {
    CellTerm term = tidier->from->terms[index];
    for (int i = 0; i < 2; i++)
      term.inputs[i] = i < term_input_count(term.kind) ? copy_term(tidier, term.inputs[i]) : 0;
    tidier->copies[index] = 1 + find_or_add(&tidier->to, term);
  }
  return tidier->copies[index] - 1;
}

static Cell copy_cell(const Cell *cell) {
  Tidier tidier = {.from = cell};
  tidier.to.next[0] = copy_term(&tidier, cell->next[0]);
  tidier.to.next[1] = count_terms_of(&tidier.to, TERM_C) ? copy_term(&tidier, cell->next[1]) : NO_TERM;
  return tidier.to;
}

// A term that cancels another leaves that one idle, for the second copy to drop.
Cell tidy_cell(const Cell *cell) {
  Cell once = copy_cell(cell);
  return copy_cell(&once);
}
