// Runs a cell on whole numbers that wrap around, with a hash for each function. Sums and products keep their
// laws there, so `(1 - z) * n + z * h` and `n + z * (h - n)` come out alike.
#include "search/cell.h"

#include <string.h>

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
