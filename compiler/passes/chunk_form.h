// A linear recurrence as products of matrices, which take a chunk of positions at a time.
#pragma once

#include "passes/linear_forms.h"

// Each matrix but the last two has a row for each position of a chunk.
typedef struct {
  Graph *graph;
  Axes rows; // the state's ragged axes, by position
  Shape key_shape, value_shape;
  Node *decay; // NULL if there is none, and a vector if it is a number at each position
  Node *keys[MOST_WRITES], *values[MOST_WRITES];
  int write_count;
  Node *state, *next; // before and after the chunk
  // While a step that reads its own state is being made. Rounding there would compound from chunk to chunk,
  // and a reflection would become a growth.
  bool keeps_f32;
} ChunkForm;

// Of the state whose next value is `step`. At most one of that's writes may have a query. `start` has its
// keys down its rows, as `shape` does.
ChunkForm make_chunk_form(Graph *graph, const LinearForm *step, Shape shape, Axes axes, Node *start);
// At each position.
Node *read_by_chunks(const ChunkForm *c, AffineVector read);
