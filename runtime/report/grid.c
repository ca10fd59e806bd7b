#include "report/grid.h"

#include <math.h>
#include <stdlib.h>

// page/maps.js has the same. The count of levels is odd, so the middle of the range is one of them.
enum { LOWEST_LEVEL = '>', TOP_LEVEL = 64, NOT_FINITE = '!' };

json_t *seq_grid_json(SeqGrid grid) {
  size_t count = (size_t)(grid.rows * grid.columns);
  float *entries = malloc((count + 1) * sizeof *entries);
  char *levels = malloc(count + 1);
  for (size_t i = 0; entries && i < count; i++) {
    entries[i] = (float)grid.entry(grid.context, (int64_t)i / grid.columns, (int64_t)i % grid.columns);
    if (!isfinite(entries[i])) continue;
    grid.low = fmin(grid.low, entries[i]);
    grid.high = fmax(grid.high, entries[i]);
  }
  if (grid.high == grid.low) grid.high++;
  for (size_t i = 0; entries && levels && i < count; i++)
    levels[i] =
        (char)(isfinite(entries[i])
                   ? LOWEST_LEVEL + lrint((entries[i] - grid.low) / (grid.high - grid.low) * TOP_LEVEL)
                   : NOT_FINITE);
  json_t *json = entries && levels ? json_pack("{sI sI sf sf ss%}", "rows", (json_int_t)grid.rows, "columns",
                                               (json_int_t)grid.columns, "low", grid.low, "high", grid.high,
                                               "levels", levels, count)
                                   : NULL;
  free(entries);
  free(levels);
  return json;
}
