// y = addend + x @ W for one row and several W, whose widths are known.
//
// A tile hides the latency of its sums with many rows. One row needs as many vectors of columns instead: a
// bundle, which spans panels, and for narrow matrices several of them.
#include "codegen/contract.h"
#include "codegen/int8.h"
#include "codegen/tile.h"

enum {
  BUNDLE_VECTORS = 8, // four cycles of latency on each of two units
  MOST_BUNDLE_VECTORS = BUNDLE_VECTORS + MAX_TILE_VECTORS,
  SCALAR_UNROLLING = 8,
  FIRST_CACHE_BYTES = 32 << 10,
};

// One vector of a product's columns.
typedef struct {
  Ptr w, start, y; // `w` is its panel's. `start` is NULL if there is no addend
  int panel, within;
  Flag mask;
} Columns;

typedef struct {
  Emitter *e;
  Index row;
  Ptr x;
  int64_t depth, words;
} RowOperand;

// Adds the terms of some words, from the `first` on.
static void add_terms(const RowOperand *row, const Columns *bundle, int count, const Ptr *sums, Index first,
                      int64_t words) {
  Emitter *e = row->e;
  int lanes = e->unit->lanes;
  Ptr x = ptr_add(e, row->x, first), w[MOST_BUNDLE_VECTORS];
  for (int v = 0; v < count; v++)
    w[v] = v && bundle[v].within ? w[v - 1]
                                 : ptr_add(e, bundle[v].w, index_mul(e, first, index_of(e, bundle[v].panel)));
  for (int64_t k = 0; k < words; k++) {
    Vec entry = vec_broadcast(e, ptr_add(e, x, index_of(e, k)), lanes);
    for (int v = 0; v < count; v++) {
      Vec weights = vec_load(e, ptr_add(e, w[v], index_of(e, (k * bundle[v].panel) + bundle[v].within)),
                             lanes, ALL_LANES);
      variable_set(e, sums[v], add_word_products(e, entry, weights, (Vec){variable_get(e, sums[v])}).ref);
    }
  }
}

static void emit_bundle(const RowOperand *row, const Columns *bundle, int count) {
  Emitter *e = row->e;
  int lanes = e->unit->lanes;
  Ptr sums[MOST_BUNDLE_VECTORS];
  for (int v = 0; v < count; v++) sums[v] = new_variable(e, vec_constant(e, 0, lanes).ref);
  // A processor without vectors also runs in order, so a loop's own instructions take time from the work.
  int64_t step = lanes == 1 && e->precision == SEQ_F32 ? SCALAR_UNROLLING : 1,
          rolled = row->words / step * step;
  Index words = index_of(e, row->words);
  if (rolled) EMIT_DO(e, k, index_of(e, 0), index_of(e, rolled), index_of(e, step))
  add_terms(row, bundle, count, sums, k.at, step);
  add_terms(row, bundle, count, sums, index_of(e, rolled), row->words - rolled);
  for (int v = 0; v < count; v++) {
    Vec sum = {variable_get(e, sums[v])};
    Index panel = index_of(e, bundle[v].panel);
    if (e->precision == SEQ_INT8)
      sum = scale_sums(
          e, sum, ptr_add(e, row->x, words),
          ptr_add(e, bundle[v].w, index_of(e, (row->words * bundle[v].panel) + bundle[v].within)), panel);
    if (bundle[v].start.ref) sum = add_start(e, vec_load(e, bundle[v].start, lanes, bundle[v].mask), sum);
    vec_store(e, bundle[v].y, sum, bundle[v].mask);
  }
}

static int64_t known(Index index) {
  int64_t value = 0;
  index_is_constant(index, &value);
  return value;
}

// The vector that lies `past` columns after the panel that starts at `column`.
static Columns find_columns(const RowOperand *row, ContractPart part, Index column, int past) {
  Emitter *e = row->e;
  int panel = (int)known(part.b.stride), within = past % panel;
  Index at = index_of(e, past);
  Index passed = index_mul(e, index_add(e, column, index_of(e, past - within)),
                           index_of(e, seq_packed_depth(e->precision, row->depth)));
  Columns columns = {.w = ptr_add(e, part.b.start, passed),
                     .y = ptr_add(e, matrix_entry(e, part.c, row->row, column), at),
                     .panel = panel,
                     .within = within};
  if (has_start(part)) columns.start = ptr_add(e, matrix_entry(e, part.start, row->row, column), at);
  return columns;
}

typedef LIST(Columns) Leftovers;

static void emit_whole_bundles(const RowOperand *row, ContractPart part, bool backwards,
                               Leftovers *leftovers) {
  Emitter *e = row->e;
  int lanes = e->unit->lanes, panel = (int)known(part.b.stride);
  int span = ((BUNDLE_VECTORS * lanes) + panel - 1) / panel * panel;
  int64_t width = known(part.c.columns), whole = width / span * span;
  if (whole) EMIT_DO(e, done, index_of(e, 0), index_of(e, whole), index_of(e, span)) {
      Index column = backwards ? index_sub(e, index_of(e, whole - span), done.at) : done.at;
      Columns bundle[MOST_BUNDLE_VECTORS];
      for (int v = 0; v < span / lanes; v++) bundle[v] = find_columns(row, part, column, v * lanes);
      emit_bundle(row, bundle, span / lanes);
    }
  for (int past = 0; whole + past < width; past += lanes) {
    Columns columns = find_columns(row, part, index_of(e, whole), past);
    if (whole + past + lanes > width)
      columns.mask = lanes_before(e, index_of(e, whole + past), index_of(e, width), lanes);
    PUSH(e->scratch, *leftovers, columns);
  }
}

static void emit_bundles(const RowOperand *row, const Contraction *product, bool backwards) {
  Leftovers leftovers = {0};
  for (int i = 0; i < product->parts.count; i++)
    emit_whole_bundles(row, product->parts.items[backwards ? product->parts.count - 1 - i : i], backwards,
                       &leftovers);
  // In equal shares, of which none is much short of a whole one.
  int bundles = (leftovers.count + BUNDLE_VECTORS + 1) / (BUNDLE_VECTORS + 2);
  for (int i = 0; i < bundles; i++) {
    int first = leftovers.count * i / bundles, end = leftovers.count * (i + 1) / bundles;
    emit_bundle(row, leftovers.items + first, end - first);
  }
}

void emit_row_product(Emitter *e, const Contraction *product, Index row) {
  Matrix x = product->a;
  Matrix words =
      take_words(e, (Matrix){matrix_entry(e, x, row, index_of(e, 0)), x.stride, index_of(e, 1), x.columns}, 1,
                 known(x.columns), product->balance);
  RowOperand work = {e, row, words.start, known(x.columns), known(words.columns)};
  int64_t bytes = 0;
  EACH(part, product->parts) bytes += 4 * work.words * known(part.c.columns);
  if (bytes <= FIRST_CACHE_BYTES) {
    emit_bundles(&work, product, false);
    return;
  }
  // Weights that overflow a cache would each be gone just before their turn. So every other step starts with
  // those that the last one ended with.
  Index parity = {LLVMBuildAnd(e->ir, index_add(e, product->turn, row).ref, index_of(e, 1).ref, "")};
  EMIT_IF(e, index_less(e, parity, index_of(e, 1))) emit_bundles(&work, product, false);
  EMIT_IF(e, index_less(e, index_of(e, 0), parity)) emit_bundles(&work, product, true);
}
