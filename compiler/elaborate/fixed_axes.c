// Fixed axes: declaring one, naming one, and moving between one and a shape.
//
// Such an axis is known as soon as its equation is read, so unlike a sequence's it needs no solving. Each
// call of a definition makes its own.
#include "base/bounds.h"
#include "elaborate/builtins.h"

#include <string.h>

Value read_axis(Site site, const Slot *slot) {
  int length = 0;
  site = site_of(site, slot->expr);
  int errors = site.e->diagnostics->error_count;
  Value value = evaluate(site, slot->expr);
  if (site.e->diagnostics->error_count > errors && value.kind == VALUE_TENSOR)
    return FAILED; // its own length
  if (!as_whole(site, value, "an axis's length", &length)) return FAILED;
  if (length < 1) {
    ERROR(site, "an axis has at least one position, but this is %d", length);
    return FAILED;
  }
  Elaborator *e = site.e;
  int axis = add_axis(e->arena, e->signature, (Axis){AXIS_FIXED, slot->name.text, -1, .length = length});
  while (e->axis_declarations.count <= axis_index(axis))
    PUSH(e->arena, e->axis_declarations, slot->name.span);
  return (Value){.kind = VALUE_AXIS, .axis = axis};
}

void advise_joining(Elaborator *e, Diagnostic *error, Axes axes) {
  int axis = fixed_axes(axes).list[0];
  const char *name = axis_in(e->signature, axis).name;
  bool has_namesake = false;
  EACH(other, e->signature->axes)
    has_namesake |= other_index != axis_index(axis) && !strcmp(other.name, name);
  if (!has_namesake) {
    add_help(error, "bring its positions together with `join(..., %s)` or `sum(..., over: %s)`", name, name);
    return;
  }
  add_note(error, e->axis_declarations.items[axis_index(axis)], "it varies along this `%s`", name);
  add_help(error,
           "each call has axes of its own; `join` it where it is declared, or pass one axis in as an input");
}

int evaluate_fixed_axis(Site site, const Expr *expr, const char *what) {
  if (expr->kind == EXPR_VECTOR) {
    ERROR(site_of(site, expr), "%s takes one fixed axis, by its name", what);
    return NO_AXIS;
  }
  Value value = evaluate(site, expr);
  if (value.kind == VALUE_AXIS) return value.axis;
  if (!is_unknown(value))
    add_help(ERROR(site_of(site, expr), "%s needs a fixed axis, but this is %s", what, describe(site, value)),
             "declare one, as in `axis head: 4`, and give its name; a sequence cannot serve, as its length "
             "varies");
  return NO_AXIS;
}

int find_fixed_axis(Site site, const Expr *expr) {
  for (int hops = 0; expr && expr->kind == EXPR_NAME && !expr->primed && hops < MAX_CALL_DEPTH; hops++) {
    Slot *slot = find_slot(site, expr->name.text, false);
    if (slot && slot->kind == SLOT_AXIS) {
      Value value = read_slot(site, slot);
      return value.kind == VALUE_AXIS ? value.axis : NO_AXIS;
    }
    if (!slot || (slot->kind != SLOT_INPUT && slot->kind != SLOT_EXPRESSION)) break;
    site.slot = slot->written_in;
    expr = slot->expr;
  }
  return NO_AXIS;
}

Node *mark_fixed_axis(Graph *graph, int axis) { return make_position(graph, axis); }
bool marks_fixed_axis(const Node *node) { return node->op == OP_POSITION && !node->along; }

// split and join

bool shape_along(const Graph *graph, Op op, Shape shape, int axis, Shape *result) {
  int length = axis_in(graph->signature, axis).length;
  Size part = shape.sizes[1];
  if (op == OP_JOIN) {
    if (shape_has_length(shape))
      *result =
          vector_shape(size_plus(graph->arena, fixed_size(0), length, shape_length(graph->arena, shape)));
    return shape_has_length(shape);
  }
  bool fits = shape.rank == 2 ? size_is(shape.sizes[0], length)
                              : shape.rank && divide_size(graph->arena, shape.sizes[0], length, &part);
  *result = shape.rank == 1 && size_is(part, 1) ? NUMBER_SHAPE : vector_shape(part);
  return fits;
}

static void report_misfit(const Call *call, Shape shape, int axis) {
  const Graph *graph = call->site.e->graph;
  Axis about = axis_in(graph->signature, axis);
  const char *found = shape.rank ? shape_text(graph, shape) : "a number";
  if (call->builtin->op == OP_JOIN)
    ERROR(argument_site(call, 0), "`join` takes no matrix with two vocabulary sizes, but this is %s", found);
  else if (shape.rank == 2)
    add_help(ERROR(argument_site(call, 0),
                   "`split` needs a row for each of the %d positions of `%s`, but this is %s", about.length,
                   about.name, found),
             "to cut it into equal runs, first make it a vector with `reshape[N]`");
  else
    add_help(ERROR(argument_site(call, 0),
                   "`split` needs a vector of %d equal runs, one for each position of `%s`, but this is %s",
                   about.length, about.name, found),
             shape.sizes[0].terms
                 ? "a vocabulary's size is not known to be a multiple of %d; split a vector of a fixed size"
                 : "make its size a multiple of %d",
             about.length);
}

Value run_split_or_join(Call *call) {
  Op op = call->builtin->op;
  Node *x = argument_tensor(call, 0);
  int axis = evaluate_fixed_axis(call->site, call->arguments.items[1], op == OP_SPLIT ? "`split`" : "`join`");
  if (!x || axis == NO_AXIS) return FAILED;
  Shape shape;
  if (!shape_along(call->site.e->graph, op, x->shape, axis, &shape)) {
    report_misfit(call, x->shape, axis);
    return FAILED;
  }
  if (!check_length(call->site, shape)) return FAILED;
  Graph *graph = graph_at(call->site);
  if (op == OP_JOIN) x = spread_along(graph, x, x->shape, mark_fixed_axis(graph, axis));
  return tensor_value(make_along(graph, axis, NODE(op, INPUTS(x), .shape = shape)));
}

// For what knows only sequences

Nodes pick_fixed_points(Graph *graph, Node *node, int most) {
  Shape shape = node->shape, joined = shape;
  Size length = shape_length(graph->arena, shape);
  int64_t count = count_fixed_points(graph->signature, node->axes);
  while (has_fixed_axes(node->axes)) {
    int axis = node->axes.list[node->axes.count - 1];
    shape_along(graph, OP_JOIN, node->shape, axis, &joined);
    node = make_along(graph, axis, NODE(OP_JOIN, INPUTS(node), .shape = joined));
  }
  Nodes points = {0};
  for (int i = 0; i < count && i < most; i++)
    PUSH(graph->arena, points,
         make_slice(graph, node, size_plus(graph->arena, fixed_size(0), i, length), shape));
  return points;
}

Node *average_fixed_points(Graph *graph, Node *node) {
  if (!has_fixed_axes(node->axes)) return node;
  graph->origin = node->origin;
  graph->path = node->path;
  Node *total = make(graph, NODE(OP_SUM_OVER, INPUTS(node), .axes = ragged_axes(node->axes)));
  return divide(graph, total, make_constant(graph, (double)count_fixed_points(graph->signature, node->axes)));
}
