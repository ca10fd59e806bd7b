// How PyTorch's recurrent layers lay out their weights, and where those go in the prelude's cells.
#pragma once

// A recurrent layer has an input part and a hidden part, each with a matrix and perhaps a bias, and each of
// those holds a band of rows for every gate.
typedef enum { INPUT = 1, HIDDEN = 2, BOTH = INPUT | HIDDEN } LayerParts;

// A `dense` of a cell, or just a matrix.
typedef struct {
  const char *matrix, *bias;
  int gate;
  LayerParts matrices, biases;
} GateMapping;

enum { MOST_RULES = 4 };

typedef struct {
  const char *name, *module;
  int gate_count;
  GateMapping rules[MOST_RULES];
} CellMapping;

enum { CELL_LSTM, CELL_GRU, CELL_RNN, CELL_IRNN, CELL_COUNT };
extern const CellMapping cell_mappings[CELL_COUNT];
