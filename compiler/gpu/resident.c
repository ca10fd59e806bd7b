// Products with a matrix that stays in shared memory through a whole loop over time.
//
// A group's blocks hold its panels of 16 columns in turn. A warp takes one panel and eight rows through the
// whole depth, and reads the rows from where they lie. So a product needs no barrier of its own, and each sum
// is made alike however many blocks there are.
//
// A panel is [slabs][16 columns][4 quads of depth], already in the products' precision.
#include "gpu/kernel.h"

enum { QUAD = 4, OCTET = 8 };

static int64_t count_slabs(Resident matrix) { return (matrix.depth + SEQ_PANEL - 1) / SEQ_PANEL; }
static int64_t count_panels(Resident matrix) { return (matrix.width + SEQ_PANEL - 1) / SEQ_PANEL; }
static int quad_words(SeqPrecision precision) { return precision == SEQ_BF16 ? 2 : QUAD; }

static int64_t count_panels_before(const KernelEmitter *k, int number) {
  int64_t count = 0;
  for (int i = 0; i < number; i++) count += k->source->residents.items[i].panels;
  return count;
}

// The runtime adds these up in the same way, to see whether they fit.
void place_residents(KernelEmitter *k) {
  Emitter *e = k->e;
  k->resident_starts = NEW_ARRAY(e->scratch, Index, k->source->residents.count);
  Index start = launch_int(k, offsetof(SeqLaunch, resident_start));
  EACH(resident, k->source->residents) {
    k->resident_starts[resident_index] = start;
    Index first = turns_after(e, k->blocks, index_of(e, count_panels_before(k, resident_index)));
    Index rest = index_sub(e, plus_constant(e, k->blocks.count, resident.panels - 1), first);
    start = index_add(e, start,
                      times_constant(e, short_quotient(e, rest, k->blocks.count), resident.panel_floats));
  }
}

// Over those of a member's panels that this block has.
static Loop begin_own_panels(const KernelEmitter *k, Resident matrix) {
  Emitter *e = k->e;
  Index before = plus_constant(e, times_constant(e, matrix.member, count_panels(matrix)),
                               count_panels_before(k, matrix.number));
  return loop_begin(e, turns_after(e, k->blocks, before), index_of(e, count_panels(matrix)), k->blocks.count,
                    true);
}

static Ptr panel_at(const KernelEmitter *k, Resident matrix, Index panel) {
  Emitter *e = k->e;
  Index place = short_quotient(e, index_add(e, times_constant(e, matrix.member, count_panels(matrix)), panel),
                               k->blocks.count);
  Index above = times_constant(e, place, k->source->residents.items[matrix.number].panel_floats);
  return ptr_add(e, k->shared, index_add(e, k->resident_starts[matrix.number], above));
}

void emit_resident_copy(const KernelEmitter *k, Strided from, Resident to, SeqPrecision precision) {
  Emitter *e = k->e;
  Index four = index_of(e, QUAD), sixteen = index_of(e, SEQ_PANEL);
  for (Loop panel = begin_own_panels(k, to); panel.open; loop_end(e, &panel))
    EMIT_FOR(e, at, k->thread, index_of(e, count_slabs(to) * SEQ_PANEL * QUAD),
             index_of(e, (int64_t)k->source->warps * SEQ_WARP)) {
      Index line = short_quotient(e, at.at, four), slab = short_quotient(e, line, sixteen);
      Index column = index_add(e, index_mul(e, panel.at, sixteen), short_remainder(e, line, sixteen));
      Index first =
          index_add(e, index_mul(e, slab, sixteen), index_mul(e, short_remainder(e, at.at, four), four));
      Vec quad = vec_constant(e, 0, QUAD);
      for (int i = 0; i < QUAD; i++) {
        Index depth = plus_constant(e, first, i);
        Flag has_depth = index_less(e, depth, from.sizes[0]),
             is_there = both(e, has_depth, index_less(e, column, from.sizes[1]));
        quad =
            with_lane(e, quad, i, load_float_if(e, is_there, strided_entry(e, from, depth, column), false));
      }
      Vec words = narrow_quad(e, quad, precision);
      store_floats(e, ptr_add(e, panel_at(k, to, panel.at), times_constant(e, at.at, quad_words(precision))),
                   words);
    }
}

// What one warp multiplies. Lane 4g + t has the quad t of row g, in each slab.
typedef struct {
  Emitter *e;
  Product product;
  Resident matrix;
  Ptr panel;
  Index first_row, first_column;
  Index group, place; // g and t
} Piece;

// A lane that is past the last row takes that one again.
static Vec row_quad(const Piece *p, Index slab) {
  Emitter *e = p->e;
  Strided a = p->product.a;
  Index row = index_min(e, index_add(e, p->first_row, p->group), plus_constant(e, a.sizes[0], -1));
  Index first = index_add(e, times_constant(e, slab, SEQ_PANEL), times_constant(e, p->place, QUAD));
  Vec quad = vec_constant(e, 0, QUAD);
  for (int i = 0; i < QUAD; i++) {
    Index depth = plus_constant(e, first, i);
    Flag is_there = p->matrix.depth % SEQ_PANEL ? index_less(e, depth, a.sizes[1]) : ALL_LANES;
    quad = with_lane(e, quad, i, load_float_if(e, is_there, strided_entry(e, a, row, depth), false));
  }
  return narrow_quad(e, quad, p->product.precision);
}

static Vec column_quad(const Piece *p, Index slab, Index column) {
  Emitter *e = p->e;
  int words = quad_words(p->product.precision);
  Index line = index_add(e, times_constant(e, slab, SEQ_PANEL), column);
  return load_floats(
      e,
      ptr_add(e, p->panel, times_constant(e, index_add(e, times_constant(e, line, QUAD), p->place), words)),
      words);
}

// Lanes that differ in this bit each keep half of their numbers, and add the other's to those.
static void halve_sums(const Piece *p, Vec *sums, int count, int bit) {
  Emitter *e = p->e;
  Flag is_upper = {
      LLVMBuildIsNotNull(e->ir, LLVMBuildAnd(e->ir, p->place.ref, index_of(e, bit).ref, ""), "")};
  for (int i = 0; i < count / 2; i++) {
    Vec low = sums[i], high = sums[i + (count / 2)], kept = vec_select(e, is_upper, high, low);
    sums[i] = vec_add(e, kept, shuffle_number(e, vec_select(e, is_upper, low, high), bit));
  }
}

// Each lane sums its quads for all sixteen columns, and is left with columns 4t to 4t + 3 of its row.
static Vec multiply_floats(const Piece *p) {
  Emitter *e = p->e;
  Ptr variables[SEQ_PANEL];
  for (int i = 0; i < SEQ_PANEL; i++) variables[i] = new_variable(e, vec_constant(e, 0, 1).ref);
  EMIT_FOR(e, slab, index_of(e, 0), index_of(e, count_slabs(p->matrix)), index_of(e, 1)) {
    Vec row = row_quad(p, slab.at);
    for (int i = 0; i < SEQ_PANEL; i++) {
      Vec column = column_quad(p, slab.at, index_of(e, i)), sum = {variable_get(e, variables[i])};
      for (int d = 0; d < QUAD; d++) sum = vec_fma(e, one_lane(e, row, d), one_lane(e, column, d), sum);
      variable_set(e, variables[i], sum.ref);
    }
  }
  Vec sums[SEQ_PANEL], quad = vec_constant(e, 0, QUAD);
  for (int i = 0; i < SEQ_PANEL; i++) sums[i].ref = variable_get(e, variables[i]);
  halve_sums(p, sums, SEQ_PANEL, 2);
  halve_sums(p, sums, SEQ_PANEL / 2, 1);
  for (int i = 0; i < QUAD; i++) quad = with_lane(e, quad, i, sums[i]);
  return quad;
}

static Vec multiply_on_tensor_cores(const Piece *p) {
  Emitter *e = p->e;
  Ptr sums = new_variable(e, vec_constant(e, 0, QUAD).ref);
  EMIT_FOR(e, slab, index_of(e, 0), index_of(e, count_slabs(p->matrix)), index_of(e, 1)) {
    Vec rows = row_quad(p, slab.at), columns[2];
    for (int half = 0; half < 2; half++)
      columns[half] = column_quad(p, slab.at, plus_constant(e, p->group, (int64_t)half * OCTET));
    variable_set(
        e, sums,
        multiply_fragments(e, p->product.precision, columns, rows, (Vec){variable_get(e, sums)}).ref);
  }
  return (Vec){variable_get(e, sums)};
}

// The start is asked for first, as it may have far to come.
static void emit_piece(const Piece *p) {
  Emitter *e = p->e;
  Strided c = p->product.c;
  bool is_f32 = p->product.precision == SEQ_F32;
  Index rows[QUAD], columns[QUAD];
  Flag is_there[QUAD];
  Vec start = vec_constant(e, 0, QUAD);
  for (int i = 0; i < QUAD; i++) {
    rows[i] = index_add(e, p->first_row,
                        is_f32 ? p->group : plus_constant(e, times_constant(e, p->place, 2), i % 2));
    columns[i] = index_add(e, p->first_column,
                           is_f32 ? plus_constant(e, times_constant(e, p->place, QUAD), i)
                                  : plus_constant(e, p->group, (int64_t)(i / 2) * OCTET));
    Flag has_row = index_less(e, rows[i], c.sizes[0]);
    is_there[i] = both(e, has_row, index_less(e, columns[i], c.sizes[1]));
    if (!LLVMIsNull(p->product.start.start.ref))
      start = with_lane(
          e, start, i,
          load_float_if(e, is_there[i], strided_entry(e, p->product.start, rows[i], columns[i]), false));
  }
  Vec sums = vec_add(e, start, (is_f32 ? multiply_floats : multiply_on_tensor_cores)(p));
  for (int i = 0; i < QUAD; i++)
    EMIT_IF(e, is_there[i]) store_floats(e, strided_entry(e, c, rows[i], columns[i]), one_lane(e, sums, i));
}

void emit_resident_product(const KernelEmitter *k, Product product, Resident b) {
  Emitter *e = k->e;
  Workers warps = {k->warp, index_of(e, k->source->warps)};
  Index octets = index_div_up(e, product.c.sizes[0], index_of(e, OCTET));
  Piece piece = {e, product, b, .group = short_quotient(e, k->lane, index_of(e, QUAD))};
  piece.place = short_remainder(e, k->lane, index_of(e, QUAD));
  for (Loop panel = begin_own_panels(k, b); panel.open; loop_end(e, &panel)) {
    Index dealt = {variable_get(e, k->dealt)};
    piece.panel = panel_at(k, b, panel.at);
    piece.first_column = times_constant(e, panel.at, SEQ_PANEL);
    EMIT_FOR(e, octet, turns_after(e, warps, dealt), octets, warps.count) {
      piece.first_row = times_constant(e, octet.at, OCTET);
      emit_piece(&piece);
    }
    variable_set(e, k->dealt, short_remainder(e, index_add(e, dealt, octets), warps.count).ref);
  }
}
