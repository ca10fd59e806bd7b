// Values that are linear in a matrix state S, written in terms of what S was before the step. One of its
// dimensions is that of the *keys*. Here that is taken to be the rows.
#pragma once

#include "ir/rewrite.h"

// given + query @ S. NULL stands for zero, and a number for a vector of it.
typedef struct {
  Node *given, *query;
} AffineVector;

// outer(key, value)
typedef struct {
  Node *key;
  AffineVector value;
} Write;

// Each costs a read two more products.
enum { MOST_WRITES = 4 };

// A matrix is diag(decay) @ S plus its writes.
typedef struct {
  const Node *state; // the only one of these nodes that is the old graph's
  Node *decay;
  Write writes[MOST_WRITES];
  int write_count;
  AffineVector vector;
} LinearForm;

typedef struct {
  Rewriter *rewriter;
  const Node *state;
  int key_dimension;
  const LinearForm *const *known; // by id in the old graph, for what is in terms of this state or another
  const char *reason;             // why the last node has no form, as in "is not linear in the state"
} FormFinder;

// Of an old node whose inputs have been mapped. NULL if it has none.
const LinearForm *find_linear_form(FormFinder *finder, const Node *node);

// Either may be NULL.
Node *add_if_any(Graph *graph, Node *a, Node *b);
