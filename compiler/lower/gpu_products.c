// Products with shared matrices, and their gradients, as a GPU takes them: from where the matrices lie, or in
// a persistent loop from shared memory.
#include "lower/lowering.h"

// A part of a sum over fewer rows would spend its time on writing its result.
enum { LEAST_PART_ROWS = 256, PART_ROWS_UNIT = 16 };

static void contract(Lowering *l, Ref left, Ref right, Ref start, Ref result) {
  Ref zero = integer(l->b, 0);
  build(l->b,
        DO(CONTRACT, ON(left, zero, zero, NULL, right, start, result), .precision = l->tiling->precision));
}

// Resident matrices

static int find_resident(const Lowering *l, const Node *block) {
  EACH(resident, l->residents)
    if (resident == block) return resident_index;
  return -1;
}

static Ref resident_panels(Lowering *l, const Point *point, const Node *block) {
  Ref start = build(l->b, DO(RESIDENT, ON(fixed_point_at(l, point, fixed_axes(block->axes))),
                             .integer = find_resident(l, block)));
  Ref depth = size_of(l, block->shape.sizes[0]);
  return build(l->b,
               DO(PANELS, ON(start, integer(l->b, SEQ_PANEL), depth, size_of(l, block->shape.sizes[1]))));
}

// One that could never fit is given a size that does not, and does not overflow either.
static SeqResident describe_resident(const Lowering *l, const Node *block) {
  enum { TOO_MANY = 1 << 20 };
  const Size *sizes = block->shape.sizes;
  int64_t panels = (sizes[1].fixed + SEQ_PANEL - 1) / SEQ_PANEL *
                   count_fixed_points(l->plan->graph->signature, block->axes),
          floats = (sizes[0].fixed + SEQ_PANEL - 1) / SEQ_PANEL * SEQ_PANEL * SEQ_PANEL /
                   (l->tiling->precision == SEQ_BF16 ? 2 : 1);
  return (SeqResident){panels < TOO_MANY ? (int32_t)panels : TOO_MANY,
                       floats < TOO_MANY ? (int32_t)floats : TOO_MANY};
}

void load_residents(Lowering *l) {
  LoopBuilder *b = l->b;
  Axes space = l->space;
  EACH(kernel, l->kernels) {
    if (kernel.kind != KERNEL_PRODUCT) continue;
    Node *block = placement_of(l->plan, kernel.nodes.items[0])->product->inputs[1];
    if (find_resident(l, block) >= 0) continue;
    PUSH(b->scratch, l->residents, block);
    PUSH(b->arena, b->function->residents, describe_resident(l, block));
    l->space = block->axes;
    Points points = {.is_in_order = true};
    open_fixed_axes(l, &points, (Traversal){.descending_axis = NO_AXIS});
    Ref matrix = unpacked_block(l, &points.point, block);
    build(b,
          DO(PACK, ON(matrix, resident_panels(l, &points.point, block)), .precision = l->tiling->precision));
    close_points(l, &points);
  }
  l->space = space;
  add_barrier(l);
}

// Y = addend + X @ W
void lower_gpu_product(Lowering *l, const Node *node, Traversal traversal) {
  const Placement *placement = placement_of(l->plan, node);
  Points points = open_points(l, traversal);
  Ref x = rows_of(l, &points, placement->product->inputs[0]);
  Ref w = (l->residents.count ? resident_panels : unpacked_block)(l, &points.point,
                                                                  placement->product->inputs[1]);
  Ref start = placement->addend ? rows_of(l, &points, placement->addend) : NULL;
  contract(l, x, w, start, rows_of(l, &points, node));
  close_points(l, &points);
}

// Gradients

// One matrix's, and the rows that it is a sum over.
typedef struct {
  RowAddress left, right, total;
  Ref height, width;
} OuterSum;

static void sum_rows(Lowering *l, const OuterSum *sum, Ref first, Ref count, Ref start, Ref result) {
  LoopBuilder *b = l->b;
  Ref left = offset(b, sum->left.start, times(b, first, sum->left.stride)),
      right = offset(b, sum->right.start, times(b, first, sum->right.stride));
  Ref turned = build(b, DO(MATRIX, ON(left, sum->left.stride, count, sum->height), .is_transposed = true));
  contract(l, turned, matrix_at(l, right, sum->right.stride, count, sum->width), start, result);
}

static Ref part_at(Lowering *l, const OuterSum *sum, Ref part) {
  LoopBuilder *b = l->b;
  return offset(b, build(b, DO(WORKSPACE)), times(b, part, times(b, sum->height, sum->width)));
}

static void add_parts(Lowering *l, const OuterSum *sum, Ref count) {
  LoopBuilder *b = l->b;
  Ref zero = integer(b, 0), total = NULL;
  int width = l->tiling->width;
  WITHIN(b, line, LOOP(DO_TASKS, zero, sum->height, 1, "line"))
  WITHIN(b, column, LOOP(DO_TASKS, zero, sum->width, width, "column")) {
    FOR_EACH(b, part, count) {
      total = build(b, DO(CARRY, ON(number(b, 0)), .width = width));
      Ref from = offset(b, part_at(l, sum, part.at), plus(b, times(b, line.at, sum->width), column.at));
      Ref tile = build(b, DO(LOAD, ON(from, column.extent), .width = width));
      build(b, DO(YIELD, ON(total, map2(b, OP_ADD, total, tile), NULL), .width = width));
    }
    Ref to = offset(b, sum->total.start, plus(b, times(b, line.at, sum->total.stride), column.at));
    build(b, DO(ADD_TO, ON(to, build(b, DO(RESULT, ON(total), .width = width)), column.extent),
                .width = width, .op = OP_ADD));
  }
}

static Ref quotient(LoopBuilder *b, Ref x, Ref y) { return build(b, DO(DIVIDE, ON(x, y))); }

// dW += transpose(L) @ R. A small matrix has too few tiles for all the blocks, so the rows are cut into parts
// too. The first adds to dW, and the others go to the workspace, to be added in order. How they are cut
// follows from the batch alone, so the sum does not depend on the device.
void lower_gpu_outer(Lowering *l, const Kernel *kernel, Traversal traversal) {
  LoopBuilder *b = l->b;
  Points points = open_points(l, traversal);
  Ref zero = integer(b, 0), one = integer(b, 1), rows = points.run.extent;
  EACH(node, kernel->nodes) {
    OuterSum sum = {0};
    sum.left = address_at(l, &points.point, node->inputs[0], NULL);
    sum.right = address_at(l, &points.point, node->inputs[1], NULL);
    sum.total = address_of_block(l, &points.point, node, node);
    sum.height = size_of(l, node->inputs[0]->shape.sizes[0]);
    sum.width = size_of(l, node->inputs[1]->shape.sizes[0]);
    Ref room = quotient(b, integer(b, SEQ_WORKSPACE_FLOATS), most(b, times(b, sum.height, sum.width), one));
    Ref wanted = most(b, least(b, room, quotient(b, rows, integer(b, LEAST_PART_ROWS))), one);
    Ref span = times(b, plus(b, quotient(b, quotient(b, rows, wanted), integer(b, PART_ROWS_UNIT)), one),
                     integer(b, PART_ROWS_UNIT));
    Ref others = quotient(b, most(b, minus(b, rows, one), zero), span);
    Ref total = matrix_at(l, sum.total.start, sum.total.stride, sum.height, sum.width);
    sum_rows(l, &sum, zero, least(b, span, rows), total, total);
    if (!is_integer(others, 0)) WITHIN(b, is_cut, DO(IF, ON(is_less(b, zero, others)))) {
        FOR_EACH(b, part, others) {
          Ref first = times(b, plus(b, part.at, one), span), count = least(b, span, minus(b, rows, first));
          sum_rows(l, &sum, first, count, NULL,
                   matrix_at(l, part_at(l, &sum, part.at), sum.width, sum.height, sum.width));
        }
        add_barrier(l);
        add_parts(l, &sum, others);
      }
    add_barrier(l);
  }
  close_points(l, &points);
}
