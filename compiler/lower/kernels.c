// Chooses each kernel's tasks, and lowers all kinds but sweeps.
#include "lower/lowering.h"

// Tasks

// Threads can each be given a gradient of their own, but any other result must be one task's alone.
bool is_shared_along(const Plan *plan, const Node *node, int axis) {
  int buffer = placement_of(plan, node)->buffer;
  if (node->op == OP_CUMSUM_OVER) return node->axis == axis;
  if (!works_at_inputs(node) || plan->buffers.items[buffer].role == SEQ_BUFFER_GRADIENT) return false;
  return axis == NO_AXIS ? node->axes.kind == SEQ_SPACE_SINGLE : !axes_hold(node->axes, axis);
}

Traversal choose_traversal(const Plan *plan, const Tiling *tiling, const Kernel *kernel, bool is_of_stream) {
  KernelKind kind = kernel->kind;
  Axes space = kernel->space;
  const Node *first = kernel->nodes.items[0];
  Traversal traversal = {kind != KERNEL_FOREIGN, kind != KERNEL_FOREIGN,
                         .tile_rows = kind == KERNEL_FOREIGN || kind == KERNEL_SWEEP,
                         .descending_axis = NO_AXIS};
  if (kind == KERNEL_SWEEP && (!is_of_stream || space.ragged_count > 1))
    choose_sweep_tile(plan, tiling, kernel, &traversal);
  if (first->op == OP_CUMSUM_OVER && first->distance < 0) traversal.descending_axis = first->axis;
  if (kind != KERNEL_SWEEP && kind != KERNEL_OUTER) return traversal;
  // Where a row is a point of several axes, only a sweep can keep those of one step together.
  int spanned = goes_by_steps(plan, space, traversal) ? 1 : space.ragged_count;
  EACH(node, kernel->nodes) {
    bool spans_examples = is_shared_along(plan, node, NO_AXIS);
    traversal.splits_slices &= (kind == KERNEL_OUTER && !has_band(plan, space)) || !spans_examples;
    traversal.splits_rows &= !spans_examples;
    for (int i = 0; i < spanned; i++) traversal.splits_rows &= !is_shared_along(plan, node, space.list[i]);
  }
  return traversal;
}

static const Node *block_of(const Plan *plan, const Node *node) {
  return placement_of(plan, node)->product->inputs[1];
}

int slice_columns(const Plan *plan, const Tiling *tiling, const Kernel *kernel, Size *columns) {
  const Node *first = kernel->nodes.items[0];
  if (kernel->kind == KERNEL_SCAN || kernel->kind == KERNEL_REGION) {
    *columns = fixed_size(count_fixed_points(plan->graph->signature, kernel->space));
    return 1;
  }
  *columns = fixed_size(0);
  if (has_band(plan, kernel->space)) return 0;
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

// Products

Ref matrix_at(Lowering *l, Ref start, Ref stride, Ref rows, Ref columns) {
  return build(l->b, DO(MATRIX, ON(start, stride, rows, columns)));
}

// Of a vector, for all the rows at hand.
static Ref rows_of(Lowering *l, const Points *points, const Node *node) {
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

// Y = addend + X @ W
void lower_products(Lowering *l, Nodes nodes) {
  LoopBuilder *b = l->b;
  Points points = open_points(l, (Traversal){true, true, .descending_axis = NO_AXIS});
  Nest slices = open_slices(l);
  // The pairs of one position come together however a stream is split.
  bool takes_positions = l->stream && l->space.ragged_count < 2;
  Ref x = rows_of(l, &points, placement_of(l->plan, nodes.items[0])->product->inputs[0]);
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

// Where a BLOCK or an OUTER_SUM lies within its matrix.
static RowAddress address_of_block(Lowering *l, const Point *point, const Node *block, const Node *matrix) {
  LoopBuilder *b = l->b;
  Ref start = address_at(l, point, matrix, NULL).start, stride = size_of(l, matrix->shape.sizes[1]);
  Ref above = times(b, size_of(l, block->offset[0]), stride);
  return (RowAddress){offset(b, start, plus(b, above, size_of(l, block->offset[1]))), stride, NULL};
}

// dW += transpose(L) @ R, for one L and several R. A slice has some of L's columns, and so of dW's rows.
static void lower_outer(Lowering *l, const Kernel *kernel, Traversal traversal) {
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

static void lower_pack(Lowering *l, const Node *block, Traversal traversal) {
  Points points = open_points(l, traversal);
  RowAddress from = address_of_block(l, &points.point, block, block->inputs[0]);
  Ref rows = size_of(l, block->shape.sizes[block->is_transposed]),
      columns = size_of(l, block->shape.sizes[!block->is_transposed]);
  Ref matrix = build(
      l->b, DO(MATRIX, ON(from.start, from.stride, rows, columns), .is_transposed = block->is_transposed));
  build(l->b, DO(PACK, ON(matrix, panels_of(l, &points.point, block)),
                 .precision = block_precision(l->tiling, block)));
  close_points(l, &points);
}

static void fill_run(Lowering *l, Point point, Ref column, const Node *node, Ref extent) {
  for (int i = l->space.ragged_count; i < l->space.count; i++) point.at[i] = integer(l->b, 0);
  Ref start = offset(l->b, address_at(l, &point, node, NULL).start, column);
  build(l->b, DO(STORE, ON(start, number(l->b, neutral_for(node)), extent), .width = l->tiling->width));
}

// A row's fixed points lie end to end, and so do rows of one number.
static void lower_fill(Lowering *l, const Node *node) {
  LoopBuilder *b = l->b;
  int width = l->tiling->width;
  Ref zero = integer(b, 0),
      length = times(b, length_of(l, node->shape),
                     integer(b, count_fixed_points(l->plan->graph->signature, l->space)));
  bool is_narrow = is_integer(length, 1);
  WITHIN(b, row, DO(TASKS, ON(l->first, l->end), .width = is_narrow ? width : 1, .name = "row")) {
    if (is_narrow) {
      fill_run(l, (Point){.row = row.at}, zero, node, row.extent);
      continue;
    }
    WITHIN(b, column, DO(FOR, ON(zero, length), .width = width, .name = "column"))
    fill_run(l, (Point){.row = row.at}, column.at, node, column.extent);
  }
}

// A task of a scan or a region has only some points of a row, and a band only some rows.
static void lower_fill_by_points(Lowering *l, const Node *node) {
  LoopBuilder *b = l->b;
  int width = l->tiling->width;
  Points points = open_points(l, (Traversal){true, true, .tile_rows = 1, .descending_axis = NO_AXIS});
  Ref start = address_at(l, &points.point, node, NULL).start;
  WITHIN(b, column, DO(FOR, ON(integer(b, 0), length_of(l, node->shape)), .width = width, .name = "column"))
  build(b, DO(STORE, ON(offset(b, start, column.at), number(b, neutral_for(node)), column.extent),
              .width = width));
  close_points(l, &points);
}

// C code

// An input, a weight or the result.
typedef struct {
  const Node *value, *gradient; // the latter is NULL going forward
  bool is_weight;
} CallArgument;

typedef LIST(CallArgument) CallArguments;

static CallArguments list_arguments(Arena *arena, const Foreign *foreign, const Kernel *kernel) {
  const Node *node = kernel->nodes.items[0];
  int count = foreign->operands.count;
  bool is_backward = node->op == OP_FOREIGN_BACKWARD;
  CallArguments arguments = {NEW_ARRAY(arena, CallArgument, count + 1), count + 1, 0};
  // A gradient that nothing needs goes to the backward node's own memory, so C never sees a null pointer.
  for (int i = 0; i < count; i++)
    arguments.items[i] =
        (CallArgument){node->inputs[i], is_backward ? node : NULL, i >= foreign->input_count};
  EACH(gradient, kernel->nodes)
    if (gradient != node) arguments.items[gradient->operand].gradient = gradient;
  arguments.items[count] = (CallArgument){is_backward ? node->inputs[count] : node,
                                          is_backward ? node->inputs[count + 1] : NULL, false};
  return arguments;
}

static void push_addresses(Lowering *l, Instructions *operands, const Point *point, CallArgument argument) {
  PUSH(l->b->scratch, *operands, argument.value ? address_at(l, point, argument.value, NULL).start : NULL);
  PUSH(l->b->scratch, *operands,
       argument.gradient ? address_at(l, point, argument.gradient, NULL).start : NULL);
}

static void pass_row(Lowering *l, const Point *point, CallArguments arguments) {
  Instructions addresses = {0};
  EACH(argument, arguments)
    if (!argument.is_weight) push_addresses(l, &addresses, point, argument);
  build(l->b, DO(PASS, .operands = addresses.items, .operand_count = addresses.count));
}

// C code is given the address of each operand's row, so that nothing is copied: a query that meets many keys
// is one row with many pointers to it, and so is its gradient.
static void lower_foreign(Lowering *l, const Kernel *kernel, Traversal traversal) {
  LoopBuilder *b = l->b;
  const Node *node = kernel->nodes.items[0];
  const Foreign *foreign = &l->plan->graph->signature->foreigns.items[node->call];
  bool is_backward = node->op == OP_FOREIGN_BACKWARD;
  CallArguments arguments = list_arguments(b->scratch, foreign, kernel);
  Instructions operands = {0};
  PUSH(b->scratch, operands, operand(l, "call", node->call));
  EACH(argument, arguments) {
    PUSH(b->scratch, operands, length_of(l, argument.value->shape));
    PUSH(b->scratch, operands, size_of(l, argument.value->shape.sizes[1]));
    push_addresses(l, &operands, &(Point){0}, argument.is_weight ? argument : (CallArgument){0});
  }
  EACH(setting, foreign->settings)
    PUSH(b->scratch, operands, setting.size.terms ? size_of(l, setting.size) : number(b, setting.number));

  WITHIN(b, call,
         DO(CALL, .operands = operands.items, .operand_count = operands.count, .integer = arguments.count,
            .is_backward = is_backward, .symbol = foreign_symbol(b->arena, foreign->name, is_backward))) {
    Points points = open_points(l, traversal);
    if (is_backward) {
      Ref size = load_one(b, address_at(l, &points.point, node->inputs[node->input_count - 1], NULL).start);
      WITHIN(b, has_gradient, DO(IF, ON(build(b, DO(NONZERO, ON(size))))))
      pass_row(l, &points.point, arguments);
    } else {
      pass_row(l, &points.point, arguments);
    }
    close_points(l, &points);
  }
}

void lower_kernel(Lowering *l, const Kernel *kernel) {
  Traversal traversal = choose_traversal(l->plan, l->tiling, kernel, l->stream);
  switch (kernel->kind) {
  case KERNEL_SWEEP: lower_sweep(l, kernel, traversal); break;
  case KERNEL_FILL:
    (l->scan || l->tile || has_band(l->plan, l->space) ? lower_fill_by_points
                                                       : lower_fill)(l, kernel->nodes.items[0]);
    break;
  case KERNEL_PRODUCT: lower_products(l, kernel->nodes); break;
  case KERNEL_OUTER: lower_outer(l, kernel, traversal); break;
  case KERNEL_PACK: lower_pack(l, kernel->nodes.items[0], traversal); break;
  case KERNEL_FOREIGN: lower_foreign(l, kernel, traversal); break;
  case KERNEL_CONTRACT: lower_contraction(l, kernel->nodes.items[0]); break;
  case KERNEL_SCAN:
  case KERNEL_REGION: break; // these are lowered from their sections
  }
}
