// Chooses each kernel's tasks, and lowers fills and calls of C code.
#include "lower/lowering.h"

// Tasks

// A processor's threads can each be given a gradient of their own, but any other result must be one task's
// alone.
bool is_shared_along(const Plan *plan, const Node *node, int axis) {
  int buffer = placement_of(plan, node)->buffer;
  if (node->op == OP_CUMSUM_OVER) return node->axis == axis;
  if (plan->is_for_gpu ? !is_accumulated(node)
                       : !works_at_inputs(node) || plan->buffers.items[buffer].role == SEQ_BUFFER_GRADIENT)
    return false;
  if (axis != NO_AXIS) return !axes_hold(node->axes, axis);
  return node->axes.kind == SEQ_SPACE_SINGLE || sums_members(work_axes(node), node->axes);
}

static Traversal choose_gpu_traversal(const Plan *plan, const Tiling *tiling, const Kernel *kernel) {
  const Node *first = kernel->nodes.items[0];
  Axes space = kernel->space;
  Traversal traversal = {true, true, .descending_axis = NO_AXIS};
  if (kernel->kind == KERNEL_FILL) return traversal;
  if (kernel->kind != KERNEL_SWEEP) {
    // A group of blocks has only some examples of a step, whose pairs it finds one example at a time.
    const TimeLoop *loop = loop_of(plan, first);
    return (Traversal){.descending_axis = NO_AXIS,
                       .by_members = loop && loop->is_persistent && space.ragged_count > 1,
                       .is_joint = true};
  }
  traversal.tile_rows = 1;
  if (!is_kernel_of_sums(plan, kernel)) choose_sweep_tile(plan, tiling, kernel, &traversal);
  EACH(node, kernel->nodes) traversal.places_in_order |= summed_places(plan, node);
  if (first->op == OP_CUMSUM_OVER) traversal.places_in_order |= 1 << axes_find(space, first->axis);
  if (first->op == OP_CUMSUM_OVER && first->distance < 0) traversal.descending_axis = first->axis;
  traversal.splits_slices = !(traversal.places_in_order & ACROSS_EXAMPLES);
  traversal.splits_rows = traversal.splits_slices && !(space.ragged_count && traversal.places_in_order & 1);
  traversal.by_members = space.ragged_count && !traversal.splits_rows;
  return traversal;
}

Traversal choose_traversal(const Plan *plan, const Tiling *tiling, const Kernel *kernel, bool is_of_stream) {
  if (plan->is_for_gpu) return choose_gpu_traversal(plan, tiling, kernel);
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

// Fills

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
    WITHIN(b, column, LOOP(independent_loop(l, &(Points){0}), zero, length, width, "column"))
    fill_run(l, (Point){.row = row.at}, column.at, node, column.extent);
  }
}

// A task of a scan or a region has only some points of a row, and a band only some rows.
static void lower_fill_by_points(Lowering *l, const Node *node) {
  LoopBuilder *b = l->b;
  int width = l->tiling->width;
  Points points = open_points(l, (Traversal){true, true, .tile_rows = 1, .descending_axis = NO_AXIS});
  Ref start = address_at(l, &points.point, node, NULL).start;
  WITHIN(b, column,
         LOOP(independent_loop(l, &points), integer(b, 0), length_of(l, node->shape), width, "column"))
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
  bool is_for_gpu = l->plan->is_for_gpu;
  wait_for_operands(l, kernel);
  switch (kernel->kind) {
  case KERNEL_SWEEP:
    (is_kernel_of_sums(l->plan, kernel) ? lower_sums : lower_sweep)(l, kernel, traversal);
    break;
  case KERNEL_FILL:
    (l->scan || l->tile || has_band(l->plan, l->space) ? lower_fill_by_points
                                                       : lower_fill)(l, kernel->nodes.items[0]);
    break;
  case KERNEL_PRODUCT:
    if (is_for_gpu)
      lower_gpu_product(l, kernel->nodes.items[0], traversal);
    else
      lower_products(l, kernel->nodes);
    break;
  case KERNEL_OUTER: (is_for_gpu ? lower_gpu_outer : lower_outer)(l, kernel, traversal); break;
  case KERNEL_PACK: lower_pack(l, kernel->nodes.items[0], traversal); break;
  case KERNEL_FOREIGN: lower_foreign(l, kernel, traversal); break;
  case KERNEL_CONTRACT: lower_contraction(l, kernel->nodes.items[0]); break;
  case KERNEL_SCAN:
  case KERNEL_LOOP:
  case KERNEL_REGION: break; // these are lowered from their sections
  }
}
