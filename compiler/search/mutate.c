// The changes of Jozefowicz, Zaremba and Sutskever (2015). A term is changed where it stands, so all that
// read it see the change.
#include "search/cell.h"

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
