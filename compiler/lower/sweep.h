// What the kinds of pass in a sweep share: sweep.c's, which takes a value as one run of numbers,
// matrix_pass.c's, which takes it by rows and columns, and those of sums.c.
#pragma once

#include "lower/lowering.h"

// One thing that a sweep does with one value. A concatenation has one for each piece.
typedef struct {
  const Node *node, *value;
  Size offset;
  Ref total; // a reduction's
} Job;

typedef LIST(Job) Jobs;

// Where tiles are being made: across rows, at one row, or across one row's columns.
typedef struct TileScope {
  struct TileScope *row; // for columns, theirs
  Point point;
  Block *block;
  int width;
  Ref extent; // NULL for one row
  Ref column;
  Ref lane; // for a row among several, which
  // In a matrix, where the entries of a broadcast vector are, by its dimension.
  struct TileScope *along[2];
  Map values; // by node
} TileScope;

typedef struct {
  Lowering *l;
  LoopBuilder *b;
  const Plan *plan;
  int kernel;
  TileScope rows;       // all that are taken at a time, which may be one
  Ref run;              // the first of them
  bool is_within_row;   // they are a fixed axis's positions
  Map staged;           // by node, the scratch that holds a number for each
  InstructionKind loop; // of a pass: TASKS if a GPU's warps may share it, and otherwise FOR
} Sweep;

static inline Op combiner_of(const Node *node) {
  return node->op == OP_LARGEST || node->op == OP_LARGEST_DOWN || node->op == OP_MAX_OVER ? OP_MAX : OP_ADD;
}

// For a pass that one warp makes alone. It waits for each tile's loads, so it takes several at a time.
int widest_tile_for(Shape shape);

Ref value_in(Sweep *s, TileScope *scope, const Node *node);
// The tile that the job writes, or adds to its total.
Ref job_value(Sweep *s, TileScope *scope, Job job);
// Where its result starts.
Ref job_target(Sweep *s, TileScope *scope, Job job);
void finish_job(Sweep *s, TileScope *scope, Job job, Ref value);
void finish_reduction(Sweep *s, TileScope *row, Job job, Ref total);

bool needs_matrix_pass(const Plan *plan, Jobs jobs);
void make_matrix_pass(Sweep *s, TileScope *row, Jobs jobs);
