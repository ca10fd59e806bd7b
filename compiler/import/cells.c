#include "import/cells.h"

#include <stddef.h>

const CellMapping cell_mappings[CELL_COUNT] = {
    {"LSTM",
     "an LSTM",
     4,
     {{"input.W", "input.b", 0, BOTH, BOTH},
      {"forget.W", "forget.b", 1, BOTH, BOTH},
      {"candidate.W", "candidate.b", 2, BOTH, BOTH},
      {"output.W", "output.b", 3, BOTH, BOTH}}},
    {"GRU",
     "a GRU",
     3,
     {{"reset.W", "reset.b", 0, BOTH, BOTH},
      {"update.W", "update.b", 1, BOTH, BOTH},
      {"fresh.W", "fresh.b", 2, INPUT, INPUT},
      {"recalled.W", "recalled.b", 2, HIDDEN, HIDDEN}}},
    {"RNN", "an RNN", 1, {{"h.W", "h.b", 0, BOTH, BOTH}}},
    {"IRNN", "an RNN", 1, {{"fresh.W", "fresh.b", 0, INPUT, BOTH}, {"U", NULL, 0, HIDDEN, 0}}},
};
