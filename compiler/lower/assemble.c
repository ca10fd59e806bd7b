// The work of a sweep that is no pass over columns: on matrices that differ from row to row, and running
// sums.
#include "lower/lowering.h"

// A vector's product with a matrix has become a broadcast and a sum.
static void multiply_matrices(Lowering *l, const Node *node, Ref left, Ref right, Ref result) {
  Ref zero = integer(l->b, 0), rows = size_of(l, node->shape.sizes[0]),
      depth = size_of(l, node->inputs[1]->shape.sizes[0]), columns = size_of(l, node->shape.sizes[1]);
  build(l->b, DO(CONTRACT, ON(matrix_at(l, left, depth, rows, depth), zero, zero, NULL,
                              matrix_at(l, right, columns, depth, columns), NULL,
                              matrix_at(l, result, columns, rows, columns))));
}

static void transpose(Lowering *l, Shape shape, Ref from, Ref to) {
  LoopBuilder *b = l->b;
  Ref height = size_of(l, shape.sizes[0]), width = size_of(l, shape.sizes[1]);
  FOR_EACH(b, m, height)
  FOR_EACH(b, n, width) {
    Ref entry = load_one(b, offset(b, offset(b, from, m.at), times(b, n.at, height)));
    store_one(b, offset(b, offset(b, to, times(b, m.at, width)), n.at), entry);
  }
}

static void add_up_entries(Lowering *l, const Node *node, Ref from, Ref to) {
  LoopBuilder *b = l->b;
  Ref length = length_of(l, node->shape), last = minus(b, length, integer(b, 1));
  FOR_EACH(b, entry, length) {
    Ref at = node->distance > 0 ? entry.at : minus(b, last, entry.at);
    Ref before = entry.instruction ? build(b, DO(CARRY, ON(number(b, 0)), .width = 1)) : number(b, 0);
    Ref sum = map2(b, OP_ADD, before, load_one(b, offset(b, from, at)));
    store_one(b, offset(b, to, at), sum);
    if (entry.instruction) build(b, DO(YIELD, ON(before, sum, NULL), .width = 1));
  }
}

// Both of these go down a matrix's rows, with a tile of its columns.

static Ref load_tile(Lowering *l, Ref matrix, Ref row_start, Nest column) {
  return build(l->b, DO(LOAD, ON(offset(l->b, matrix, plus(l->b, row_start, column.at)), column.extent),
                        .width = l->tiling->width));
}

static void store_tile(Lowering *l, Ref matrix, Ref row_start, Nest column, Ref tile) {
  build(l->b, DO(STORE, ON(offset(l->b, matrix, plus(l->b, row_start, column.at)), tile, column.extent),
                 .width = l->tiling->width));
}

// The span divides the rows.
static void decay_down_rows(Lowering *l, const Point *point, const Node *node, Ref factors, Ref to) {
  LoopBuilder *b = l->b;
  Ref terms = address_at(l, point, node->inputs[1], NULL).start, one = integer(b, 1);
  Ref span = build(b, DO(TRUNCATE, ON(load_one(b, address_at(l, point, node->inputs[2], NULL).start))));
  Ref height = size_of(l, node->shape.sizes[0]), width = size_of(l, node->shape.sizes[1]);
  WITHIN(b, column, LOOP(DO_FOR, integer(b, 0), width, l->tiling->width, "column"))
  FOR_EACH(b, run, build(b, DO(DIVIDE, ON(height, span))))
  FOR_EACH(b, turn, span) {
    Ref own = build(b, DO(CARRY, ON(number(b, node->number)), .width = l->tiling->width));
    Ref done = plus(b, times(b, run.at, span), turn.at),
        row = times(b, node->distance > 0 ? done : minus(b, minus(b, height, one), done), width);
    Ref decayed = map2(b, OP_MULTIPLY, load_tile(l, factors, row, column), own),
        next = map2(b, OP_ADD, decayed, load_tile(l, terms, row, column));
    store_tile(l, to, row, column, own);
    build(b, DO(YIELD, ON(own, next, NULL), .width = l->tiling->width));
  }
}

// By forward substitution: row r of the result is that of I, plus x[r] @ the rows above it.
static void resolve(Lowering *l, const Node *node, Ref from, Ref to) {
  LoopBuilder *b = l->b;
  int width = l->tiling->width;
  Ref side = size_of(l, node->shape.sizes[0]), total = NULL;
  WITHIN(b, column, LOOP(DO_FOR, integer(b, 0), side, width, "column"))
  FOR_EACH(b, row, side) {
    Ref numbers = build(b, DO(COUNT_FROM, ON(column.at), .width = width));
    Ref unit = map2(b, OP_EQUAL, numbers, build(b, DO(COUNT_FROM, ON(row.at), .width = 1)));
    FOR_EACH(b, above, row.at) {
      total = build(b, DO(CARRY, ON(unit), .width = width));
      Ref factor = load_one(b, offset(b, from, plus(b, times(b, row.at, side), above.at)));
      Ref term = map2(b, OP_MULTIPLY, factor, load_tile(l, to, times(b, above.at, side), column));
      build(b, DO(YIELD, ON(total, map2(b, OP_ADD, total, term), NULL), .width = width));
    }
    store_tile(l, to, times(b, row.at, side), column, build(b, DO(RESULT, ON(total), .width = width)));
  }
}

// On a GPU

// A warp takes a square of this side at a time.
enum { WARP_TILE = 32 };

// The entries of a matrix in a range of each dimension. Its memory may hold its transpose.
static Ref part_of_matrix(Lowering *l, const Point *point, const Node *node, Range first, Range second) {
  LoopBuilder *b = l->b;
  bool is_view = node->op == OP_TRANSPOSE && placement_of(l->plan, node)->kind == PLACED_INLINE;
  const Node *stored = is_view ? node->inputs[0] : node;
  Range down = is_view ? second : first, along = is_view ? first : second;
  Ref stride = size_of(l, stored->shape.sizes[1]), start = address_at(l, point, stored, NULL).start;
  start = offset(b, start, plus(b, times(b, down.first, stride), along.first));
  Ref height = minus(b, down.end, down.first);
  return build(
      b, DO(MATRIX, ON(start, stride, height, minus(b, along.end, along.first)), .is_transposed = is_view));
}

static void assemble_tile(Lowering *l, const Point *point, const Node *node, Range rows, Range columns) {
  LoopBuilder *b = l->b;
  Ref zero = integer(b, 0), result = part_of_matrix(l, point, node, rows, columns);
  if (node->op == OP_TRANSPOSE) {
    Ref from = part_of_matrix(l, point, node->inputs[0], columns, rows);
    Instruction turned =
        DO(MATRIX, .operands = from->operands, .operand_count = from->operand_count, .is_transposed = true);
    build(b, DO(PACK, ON(build(b, turned), result)));
    return;
  }
  Range depth = {zero, size_of(l, node->inputs[1]->shape.sizes[0])};
  Ref left = part_of_matrix(l, point, node->inputs[0], rows, depth),
      right = part_of_matrix(l, point, node->inputs[1], depth, columns);
  build(b, DO(CONTRACT, ON(left, zero, zero, NULL, right, NULL, result),
              .precision = node->keeps_f32 ? SEQ_F32 : l->tiling->precision));
}

// With a constant size where it can have one, so that the back end need not compute a whole square.
static Range tile_of(Lowering *l, Nest tile, Ref length) {
  if (length->kind == DO_INTEGER && length->integer <= WARP_TILE) return (Range){integer(l->b, 0), length};
  return (Range){tile.at, plus(l->b, tile.at, tile.extent)};
}

static void assemble_by_tiles(Lowering *l, const Point *point, const Node *node, InstructionKind loop) {
  LoopBuilder *b = l->b;
  Ref zero = integer(b, 0), height = size_of(l, node->shape.sizes[0]),
      width = size_of(l, node->shape.sizes[1]);
  WITHIN(b, line, LOOP(loop, zero, height, WARP_TILE, "line"))
  WITHIN(b, column, LOOP(loop, zero, width, WARP_TILE, "column")) {
    Range rows = tile_of(l, line, height);
    assemble_tile(l, point, node, rows, tile_of(l, column, width));
  }
}

void assemble(Lowering *l, const Point *point, const Node *node, InstructionKind loop) {
  if (l->plan->is_for_gpu && (node->op == OP_MATMUL || node->op == OP_TRANSPOSE)) {
    assemble_by_tiles(l, point, node, loop);
    return;
  }
  Ref from = address_at(l, point, node->inputs[0], NULL).start, to = address_at(l, point, node, NULL).start;
  if (node->op == OP_CUMSUM)
    add_up_entries(l, node, from, to);
  else if (node->op == OP_DECAY)
    decay_down_rows(l, point, node, from, to);
  else if (node->op == OP_RESOLVENT)
    resolve(l, node, from, to);
  else if (node->op == OP_TRANSPOSE)
    transpose(l, node->shape, from, to);
  else
    multiply_matrices(l, node, from, address_at(l, point, node->inputs[1], NULL).start, to);
}
