// Products with shared matrices, and their gradients, as a processor takes them: on packed panels, in slices.
#include "ir/build.h"
#include "lower/lowering.h"

static const Node *block_of(const Plan *plan, const Node *node) {
  return placement_of(plan, node)->product->inputs[1];
}

int slice_columns(const Plan *plan, const Tiling *tiling, const Kernel *kernel, Size *columns) {
  const Node *first = kernel->nodes.items[0];
  if (kernel->kind == KERNEL_SCAN || kernel->kind == KERNEL_REGION || kernel->kind == KERNEL_LOOP) {
    *columns = fixed_size(count_fixed_points(plan->graph->signature, kernel->space));
    return 1;
  }
  *columns = fixed_size(0);
  if (has_band(plan, kernel->space) || plan->is_for_gpu) return 0;
  if (kernel->kind == KERNEL_PRODUCT) {
    *columns = block_of(plan, first)->shape.sizes[1];
    return block_panel_width(tiling, block_of(plan, first));
  }
  if (kernel->kind == KERNEL_OUTER) *columns = first->inputs[0]->shape.sizes[0];
  return kernel->kind == KERNEL_OUTER ? MAX_TILE_WIDTH : 0;
}

static Nest open_slices(Lowering *l) {
  if (l->stream || l->tile || has_band(l->plan, l->space))
    return (Nest){NULL, integer(l->b, 0), integer(l->b, INT32_MAX), true};
  return open_nest(l->b, DO(TASKS, ON(argument(l, SEQ_TASK_FIRST_SLICE), argument(l, SEQ_TASK_END_SLICE)),
                            .name = "slice"));
}

Ref matrix_at(Lowering *l, Ref start, Ref stride, Ref rows, Ref columns) {
  return build(l->b, DO(MATRIX, ON(start, stride, rows, columns)));
}

Ref rows_of(Lowering *l, const Points *points, const Node *node) {
  RowAddress found = address_at(l, &points->point, node, NULL);
  return matrix_at(l, found.start, found.stride, points->run.extent, size_of(l, node->shape.sizes[0]));
}

static Ref panels_of(Lowering *l, const Point *point, const Node *block) {
  Ref start = address_at(l, point, block, NULL).start,
      panel = integer(l->b, block_panel_width(l->tiling, block));
  Ref depth = size_of(l, block->shape.sizes[0]);
  return build(l->b, DO(PANELS, ON(start, panel, depth, size_of(l, block->shape.sizes[1])),
                        .is_balanced = is_balanced(l->tiling, block)));
}

static void push_part(Lowering *l, Instructions *operands, Ref b, Ref start, Ref c) {
  Ref part[PART_OPERANDS] = {[PART_B] = b, [PART_START] = start, [PART_C] = c};
  for (int i = 0; i < PART_OPERANDS; i++) PUSH(l->b->scratch, *operands, part[i]);
}

static Instructions start_contract(Lowering *l, Ref a, Ref first_panel, Ref end_panel, Ref turn) {
  Ref head[CONTRACT_PARTS] = {a, first_panel, end_panel, turn};
  return (Instructions){arena_copy(l->b->scratch, head, sizeof head), CONTRACT_PARTS, 0};
}

// A stream's step waits for its state. So it reads that where the last step left it, and not from a copy.
static Ref operand_rows(Lowering *l, const Points *points, const Node *x) {
  bool is_in_ring = l->stream && x->op == OP_DELAY && is_integer(points->run.extent, 1) &&
                    axes_equal(x->axes, l->space) && l->space.count == 1 && !axis_is_fixed(x->axis) &&
                    is_constant(x->inputs[1], 0) && shape_equal(x->inputs[0]->shape, x->shape) &&
                    !l->tiling->keeps_denormals && !is_updated_in_place(l->plan, x->inputs[0]);
  if (!is_in_ring) return rows_of(l, points, x);
  RowAddress found = address_at(l, &points->point, x->inputs[0], x);
  return matrix_at(l, found.start, found.stride, points->run.extent, size_of(l, x->shape.sizes[0]));
}

// Y = addend + X @ W
void lower_products(Lowering *l, Nodes nodes) {
  LoopBuilder *b = l->b;
  Points points = open_points(l, (Traversal){true, true, .descending_axis = NO_AXIS});
  Nest slices = open_slices(l);
  // The pairs of one position come together however a stream is split.
  bool takes_positions = l->stream && l->space.ragged_count < 2;
  Ref x = operand_rows(l, &points, placement_of(l->plan, nodes.items[0])->product->inputs[0]);
  Instructions operands = start_contract(l, x, slices.at, plus(b, slices.at, slices.extent),
                                         takes_positions ? points.point.row : NULL);
  EACH(node, nodes) {
    const Node *addend = placement_of(l->plan, node)->addend;
    Ref w = panels_of(l, &points.point, block_of(l->plan, node)),
        start = addend ? rows_of(l, &points, addend) : NULL;
    push_part(l, &operands, w, start, rows_of(l, &points, node));
  }
  build(b, DO(CONTRACT, .operands = operands.items, .operand_count = operands.count,
              .precision = block_precision(l->tiling, block_of(l->plan, nodes.items[0])),
              .integer = takes_positions ? l->stream->block_rows : 0));
  close_nest(b, &slices);
  close_points(l, &points);
}

RowAddress address_of_block(Lowering *l, const Point *point, const Node *block, const Node *matrix) {
  LoopBuilder *b = l->b;
  Ref start = address_at(l, point, matrix, NULL).start, stride = size_of(l, matrix->shape.sizes[1]);
  Ref above = times(b, size_of(l, block->offset[0]), stride);
  return (RowAddress){offset(b, start, plus(b, above, size_of(l, block->offset[1]))), stride, NULL};
}

// dW += transpose(L) @ R, for one L and several R. A slice has some of L's columns, and so of dW's rows.
void lower_outer(Lowering *l, const Kernel *kernel, Traversal traversal) {
  LoopBuilder *b = l->b;
  Size columns = kernel->nodes.items[0]->inputs[0]->shape.sizes[0];
  Ref slice_width = integer(b, MAX_TILE_WIDTH), zero = integer(b, 0);
  Points points = open_points(l, traversal);
  Nest slices = open_slices(l);
  Ref first = times(b, slices.at, slice_width), rest = minus(b, size_of(l, columns), first);
  Ref height = least(b, times(b, slices.extent, slice_width), rest);
  RowAddress left = address_at(l, &points.point, kernel->nodes.items[0]->inputs[0], NULL);
  Ref turned = build(b, DO(MATRIX, ON(offset(b, left.start, first), left.stride, points.run.extent, height),
                           .is_transposed = true));
  Instructions operands = start_contract(l, turned, zero, zero, NULL);
  EACH(sum, kernel->nodes) {
    RowAddress whole = address_of_block(l, &points.point, sum, sum);
    Ref part = matrix_at(l, offset(b, whole.start, times(b, first, whole.stride)), whole.stride, height,
                         size_of(l, sum->inputs[1]->shape.sizes[0]));
    push_part(l, &operands, rows_of(l, &points, sum->inputs[1]), part, part);
  }
  build(b, DO(CONTRACT, .operands = operands.items, .operand_count = operands.count,
              .precision = l->tiling->precision));
  close_nest(b, &slices);
  close_points(l, &points);
}

Ref unpacked_block(Lowering *l, const Point *point, const Node *block) {
  RowAddress from = address_of_block(l, point, block, block->inputs[0]);
  Ref rows = size_of(l, block->shape.sizes[block->is_transposed]),
      columns = size_of(l, block->shape.sizes[!block->is_transposed]);
  return build(l->b,
               DO(MATRIX, ON(from.start, from.stride, rows, columns), .is_transposed = block->is_transposed));
}

void lower_pack(Lowering *l, const Node *block, Traversal traversal) {
  Points points = open_points(l, traversal);
  Ref matrix = unpacked_block(l, &points.point, block);
  build(l->b, DO(PACK, ON(matrix, panels_of(l, &points.point, block)),
                 .precision = block_precision(l->tiling, block)));
  close_points(l, &points);
}
