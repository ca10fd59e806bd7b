#include "codegen/panels.h"

static int64_t divide_up(int64_t count, int64_t divisor) { return (count + divisor - 1) / divisor; }

// Instructions for each row and word of depth: the multiplications, a broadcast, and a share of the loads and
// of the loop.
static double cost_of_panel(const VectorUnit *unit, int vectors) {
  return vectors ? vectors + 1 + ((vectors + 3.0) / unit->tile_rows[vectors]) : 0;
}

// The cheapest, counting the narrower panel at the end: 13 vectors are 5 + 5 + 3, not 4 + 4 + 4 + 1.
int panel_width(const VectorUnit *unit, int64_t columns) {
  int best = unit->tile_vectors;
  if (!columns) return best * unit->lanes;
  int64_t count = divide_up(columns, unit->lanes);
  if (count <= best) return (int)count * unit->lanes;
  double least = 0;
  for (int vectors = best; vectors <= MAX_TILE_VECTORS && unit->tile_rows[vectors]; vectors++) {
    int64_t whole_panels = count / vectors;
    double cost =
        ((double)whole_panels * cost_of_panel(unit, vectors)) + cost_of_panel(unit, (int)(count % vectors));
    // Each kind of panel is more code to compile, so another must clearly be better.
    if (vectors > unit->tile_vectors && cost > 0.97 * least) continue;
    least = cost;
    best = vectors;
  }
  return best * unit->lanes;
}

void for_each_panel(Emitter *e, int panel, Index columns, Index first, Index end, PanelBody *body,
                    void *context) {
  int64_t fixed = 0;
  bool is_known = index_is_constant(columns, &fixed);
  int lanes = e->unit->lanes, vectors = panel / lanes, rest = (int)(fixed % panel);
  Index step = index_of(e, panel), whole = index_mul(e, index_div(e, columns, step), step);
  if (!is_known || fixed >= panel)
    EMIT_FOR(e, column, first, index_min(e, whole, end), step) body(context, column.at, vectors, vectors);
  if (!is_known || rest)
    EMIT_IF(e, index_less(e, whole, index_min(e, columns, end)))
      body(context, whole, is_known ? (int)divide_up(rest, lanes) : vectors, rest / lanes);
}

Index even_block(Emitter *e, Index total, int largest) {
  Index two = index_of(e, 2), most = index_of(e, largest);
  int64_t known = 0;
  if (index_is_constant(total, &known))
    return index_of(e, known ? 2 * divide_up(known, 2 * divide_up(known, largest)) : largest);
  // A loop's step is one block, and too quick to wait for a division.
  Ptr size = new_variable(e, most.ref);
  EMIT_IF(e, index_less(e, most, total))
    variable_set(
        e, size,
        index_mul(e, two, index_div_up(e, total, index_mul(e, two, index_div_up(e, total, most)))).ref);
  return (Index){variable_get(e, size)};
}

Index block_at(Emitter *e, const Loop *blocks) {
  return index_min(e, blocks->step, index_sub(e, blocks->end, blocks->at));
}

int copy_stride(int depth) { return (int)seq_row_stride(divide_up(depth, MAX_LANES) * MAX_LANES); }
