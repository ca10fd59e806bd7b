// A matrix for a heat map, as a character for each entry. That is as fine as a colour can show, and keeps a
// page with millions of entries small and quick to open.
#pragma once

#include <jansson.h>
#include <stdint.h>

typedef struct {
  int64_t rows, columns;
  double (*entry)(const void *context, int64_t row, int64_t column);
  const void *context;
  double low, high; // the range is widened to hold every entry
} SeqGrid;

// NULL when memory runs out.
json_t *seq_grid_json(SeqGrid grid);
