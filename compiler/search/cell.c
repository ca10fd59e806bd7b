#include "search/cell.h"

#include <string.h>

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

// Fingerprints
//
// Runs a cell on whole numbers that wrap around, with a hash for each function. Sums and products keep their
// laws there, so `(1 - z) * n + z * h` and `n + z * (h - n)` come out alike.

static uint64_t mix(uint64_t a, uint64_t b) {
  uint64_t hash = hash_bytes(HASH_START, (uint64_t[]){a, b}, 2 * sizeof(uint64_t));
  return hash ^ (hash >> 32);
}

static uint64_t compute(CellTerm term, uint64_t a, uint64_t b, uint64_t weights) {
  uint64_t amount = 0;
  memcpy(&amount, &term.amount, sizeof amount);
  switch (term.kind) {
  case TERM_ADD: return a + b;
  case TERM_SUBTRACT: return a - b;
  case TERM_MULTIPLY: return a * b;
  case TERM_COMPLEMENT: return 1 - a;
  case TERM_SCALED: return a * mix(amount, 0);
  case TERM_X:
  case TERM_H:
  case TERM_C:
  case TERM_SAME:
  case TERM_DENSE:
  case TERM_TANH:
  case TERM_SIGMOID:
  case TERM_RELU: break;
  }
  // A bias counts the same on any product of a sum.
  return mix(mix(a, term.kind), weights) + ((uint64_t)term.amount * mix(0, 0));
}

// The results at the second and third positions, by when each state has reached them. `weights` is by term.
static uint64_t run(const Cell *cell, const uint64_t *weights, uint64_t first_input) {
  uint64_t values[TERM_ROOM] = {0},
           given[] = {[TERM_X] = first_input, [TERM_H] = mix(1, 1), [TERM_C] = mix(2, 2)};
  uint64_t results = 0;
  for (int position = 0; position < 3; position++) {
    for (int i = 0; i < cell->count; i++) {
      CellTerm term = cell->terms[i];
      values[i] = term.kind <= TERM_C
                      ? given[term.kind]
                      : compute(term, values[term.inputs[0]], values[term.inputs[1]], weights[i]);
    }
    given[TERM_X] = mix(3, (uint64_t)position);
    given[TERM_H] = values[cell->next[0]];
    given[TERM_C] = cell->next[1] == NO_TERM ? 0 : values[cell->next[1]];
    if (position) results = mix(results, given[TERM_H]);
  }
  return results;
}

// A matrix is known by what it does to the result, which no order of the terms changes.
uint64_t fingerprint_cell(const Cell *cell) {
  uint64_t marks[TERM_ROOM] = {0}, weights[TERM_ROOM] = {0};
  for (int i = 0; i < cell->count; i++) {
    if (cell->terms[i].kind != TERM_DENSE) continue;
    marks[i] = 1;
    weights[i] = run(cell, marks, mix(4, 4));
    marks[i] = 0;
  }
  return run(cell, weights, mix(4, 4));
}

bool cell_remembers(const Cell *cell) {
  uint64_t weights[TERM_ROOM];
  for (int i = 0; i < TERM_ROOM; i++) weights[i] = (uint64_t)i;
  return run(cell, weights, mix(4, 4)) != run(cell, weights, mix(5, 5));
}

// Mutations
//
// The changes of Jozefowicz, Zaremba and Sutskever (2015). A term is changed where it stands, so all that
// read it see the change.

static bool reads(const Cell *cell, int reader, int wanted, bool *cleared) {
  if (reader == wanted) return true;
  if (cleared[reader]) return false;
  cleared[reader] = true;
  CellTerm term = cell->terms[reader];
  for (int i = 0; i < term_input_count(term.kind); i++)
    if (reads(cell, term.inputs[i], wanted, cleared)) return true;
  return false;
}

static bool is_made_from(const Cell *cell, int whole, int part) {
  return reads(cell, whole, part, (bool[TERM_ROOM]){0});
}

static int pick_ancestor(const Cell *cell, int term, Rng *rng) {
  for (;;) {
    int other = draw_below(rng, cell->count);
    if (other != term && is_made_from(cell, term, other)) return other;
  }
}

// One that `term` can read without a cycle.
static int pick_other(const Cell *cell, int term, Rng *rng) {
  for (;;) {
    int other = draw_below(rng, cell->count);
    if (!is_made_from(cell, other, term)) return other;
  }
}

static TermKind pick_operator(Rng *rng) { return (TermKind)(TERM_ADD + draw_below(rng, 3)); }

// A matrix may have about the identity added, which lets its input through from the start.
static CellTerm pick_activation(Cell *cell, int input, Rng *rng) {
  static const TermKind kinds[] = {TERM_TANH, TERM_SIGMOID, TERM_RELU, TERM_COMPLEMENT, TERM_DENSE};
  static const double diagonals[] = {0.9, 1, 1.1};
  int choice = draw_below(rng, COUNT_OF(kinds) + COUNT_OF(diagonals));
  if (choice < COUNT_OF(kinds)) return (CellTerm){kinds[choice], .inputs = {input}};
  double diagonal = diagonals[choice - COUNT_OF(kinds)];
  int product = add_term(cell, (CellTerm){TERM_DENSE, .inputs = {input}});
  if (diagonal != 1) input = add_term(cell, (CellTerm){TERM_SCALED, {input}, .amount = diagonal});
  return (CellTerm){TERM_ADD, .inputs = {product, input}};
}

enum { SWAP, INSERT, DROP, SHORT_CUT, COMBINE, SET_BIAS, CHANGE_COUNT };

// False if the change does not apply to the term.
static bool change_term(Cell *cell, int index, Rng *rng) {
  CellTerm term = cell->terms[index];
  int inputs = term_input_count(term.kind), change = draw_below(rng, CHANGE_COUNT);
  if (!inputs || (change == DROP && inputs != 1) || (change == SET_BIAS && term.kind != TERM_DENSE))
    return false;
  if (change == SWAP && inputs == 1) {
    term = pick_activation(cell, term.inputs[0], rng);
  } else if (change == SWAP) {
    term.kind = pick_operator(rng);
  } else if (change == INSERT) {
    int *input = &term.inputs[draw_below(rng, inputs)];
    *input = add_term(cell, pick_activation(cell, *input, rng));
  } else if (change == SET_BIAS) {
    term.amount = term.amount == 0;
  } else if (change == COMBINE) {
    // One draw to a statement, since C leaves the order within an expression to the compiler.
    term = (CellTerm){.kind = pick_operator(rng)};
    term.inputs[0] = pick_ancestor(cell, index, rng);
    term.inputs[1] = pick_other(cell, index, rng);
  } else {
    term =
        (CellTerm){TERM_SAME, .inputs = {change == DROP ? term.inputs[0] : pick_ancestor(cell, index, rng)}};
  }
  term.name = cell->terms[index].name;
  cell->terms[index] = term;
  return true;
}

bool mutate_cell(const Cell *parent, Rng *rng, Cell *mutant) {
  Cell cell = *parent;
  for (int left = 1 + draw_below(rng, 3); left > 0;)
    left -= change_term(&cell, draw_below(rng, parent->count), rng);
  *mutant = tidy_cell(&cell);
  return mutant->count <= MOST_TERMS && count_terms_of(mutant, TERM_DENSE) <= MOST_MATRICES &&
         cell_remembers(mutant);
}
