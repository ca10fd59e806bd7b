// Tells the size of an expression without evaluating it, so that `size(x)` can stand in what `x` is made
// from.
//
// A shape follows from declarations and settings long before a value does: `tanh(dense[H](...))` is [H]
// whatever it is given. This walk assumes that the expression is right. It is evaluated later all the same,
// which reports its errors, and then what was inferred is checked.
#include "elaborate/builtins.h"

static const Shape *infer_shape(Site site, const Expr *expr);

// A shape that is too large ends elaboration: arithmetic on it might overflow, and to give up on it would be
// taken for a cycle.
static const Shape *keep(Site site, Shape shape) {
  if (!check_length(site, shape)) {
    site.e->halted = true;
    return NULL;
  }
  return arena_copy(site.e->arena, &shape, sizeof shape);
}

static const Shape *shape_of_value(Site site, Value value) {
  if (value.kind == VALUE_TENSOR || value.kind == VALUE_INITIALISER) return &value.node->shape;
  if (value.kind == VALUE_DIAGONAL) return keep(site, shape_of(value));
  return value.kind == VALUE_CONSTANT || value.kind == VALUE_SIZE ? keep(site, NUMBER_SHAPE) : NULL;
}

static const Shape *infer_slot(Site site, Slot *slot) {
  Elaborator *e = site.e;
  bool is_declared = slot->kind == SLOT_PARAM || slot->kind == SLOT_STATE;
  if (slot->progress == READ || is_declared) return shape_of_value(site, read_slot(site, slot));
  if (slot->kind != SLOT_EXPRESSION && slot->kind != SLOT_INPUT && slot->kind != SLOT_FOREIGN) return NULL;
  if (!slot->is_inferred && take_steps(site, 1)) {
    slot->is_inferred = true; // so that a cycle ends here, with nothing known
    Site inside = {e, slot->written_in, slot->name.span};
    Shape declared;
    if (slot->kind != SLOT_FOREIGN)
      slot->inferred = infer_shape(inside, slot->expr);
    else if (foreign_result_shape(inside, &declared))
      slot->inferred = keep(site, declared);
  }
  if (slot->inferred || !slot->equation || slot->equation->kind != EQUATION_NEXT) return slot->inferred;
  return infer_slot(site, map_find_name(&slot->instance->names, slot->name.text));
}

// Any operand that is not a number gives the shape of all.
static const Shape *infer_alike(Site site, const Expr *const *operands, int count) {
  bool all_numbers = true;
  for (int i = 0; i < count; i++) {
    const Shape *shape = operands[i] ? infer_shape(site, operands[i]) : &NUMBER_SHAPE;
    if (shape && shape->rank) return keep(site, *shape);
    all_numbers &= shape != NULL;
  }
  return all_numbers ? keep(site, NUMBER_SHAPE) : NULL;
}

static bool add_length(Site site, const Shape *piece, Size *length) {
  if (piece) *length = size_plus(site.e->arena, *length, 1, piece->sizes[0]);
  return piece && take_steps(site, count_terms(*length));
}

static const Shape *infer_joined(Site site, const Expr *const *pieces, int count) {
  Size length = fixed_size(0);
  for (int i = 0; i < count; i++) {
    Slot *family = slot_at_path(site, pieces[i]);
    if (!family || family->kind != SLOT_FAMILY) {
      if (!add_length(site, infer_shape(site, pieces[i]), &length)) return NULL;
      continue;
    }
    if (read_slot(site, family).kind == VALUE_FAILED || !take_steps(site, family->members.count)) return NULL;
    EACH(member, family->members)
      if (!add_length(site, infer_slot(site, member), &length)) return NULL;
  }
  return size_is(length, 0) ? NULL : keep(site, vector_shape(length));
}

// By the graph's own rule for an operation of one input or two.
static const Shape *infer_operation(Site site, Op op, const Expr *const *operands) {
  Node inputs[2] = {0};
  for (int i = 0; i < op_info(op)->input_count; i++) {
    const Shape *shape = infer_shape(site, operands[i]);
    if (!shape) return NULL;
    inputs[i].shape = *shape;
  }
  // `@` between two vectors is a sum, and no product.
  if (op == OP_MATMUL && inputs[0].shape.rank < 2 && inputs[1].shape.rank < 2)
    return keep(site, NUMBER_SHAPE);
  return keep(site, derive_shape(site.e->arena, &(Node){.op = op, .inputs = (Node *[]){inputs, inputs + 1}}));
}

static const Shape *infer_along_axis(Site site, Op op, const Expr *const *operands) {
  const Shape *shape = infer_shape(site, operands[0]);
  int axis = find_fixed_axis(site, operands[1]);
  Shape result;
  return shape && axis != NO_AXIS && shape_along(site.e->graph, op, *shape, axis, &result)
             ? keep(site, result)
             : NULL;
}

static const Shape *infer_listed(Site site, const Expr *count) {
  Size length;
  return as_size(site_of(site, count), evaluate(site, count), &length) ? keep(site, vector_shape(length))
                                                                       : NULL;
}

static const Shape *infer_diagonal(Site site, const Expr *entries) {
  const Shape *shape = infer_shape(site, entries);
  return shape ? keep(site, matrix_shape(shape->sizes[0], shape->sizes[0])) : NULL;
}

static const Shape *infer_framed(Site site, const Closure *closure, const Expr *operand) {
  const Shape *shape = infer_shape(site, operand);
  Framing framing;
  Shape result;
  return shape && read_framing(site, closure->name, closure->settings, &framing) &&
                 shape_of_framing(site.e->arena, closure->builtin->op, *shape, framing, &result)
             ? keep(site, result)
             : NULL;
}

static const Shape *infer_builtin(Site site, const Expr *call, const Closure *closure) {
  LIST(const Expr *) inputs = {0};
  EACH(argument, call->arguments)
    if (!argument.name.text) PUSH(site.e->arena, inputs, argument.value);
  if (!inputs.items || inputs.count < closure->builtin->least) return NULL;
  switch (closure->builtin->gives) {
  case GIVES_OTHER: return NULL;
  case GIVES_NUMBER: return keep(site, NUMBER_SHAPE);
  case GIVES_REDUCED:
    if (call->arguments.count == 1) return keep(site, NUMBER_SHAPE);
    return infer_alike(site, inputs.items, inputs.count);
  case GIVES_ALIKE: return infer_alike(site, inputs.items, inputs.count);
  case GIVES_LISTED: return infer_listed(site, inputs.items[0]);
  case GIVES_DIAGONAL: return infer_diagonal(site, inputs.items[0]);
  case GIVES_JOINED: return infer_joined(site, inputs.items, inputs.count);
  case GIVES_SETTINGS:
    return has_sizes(closure->settings) ? keep(site, shape_in_settings(closure->settings)) : NULL;
  case GIVES_ALONG_AXIS: return infer_along_axis(site, closure->builtin->op, inputs.items);
  case GIVES_FRAMED: return infer_framed(site, closure, inputs.items[0]);
  case GIVES_AS_OP: return infer_operation(site, closure->builtin->op, inputs.items);
  }
  return NULL;
}

static const Shape *infer_call(Site site, const Expr *call) {
  Value callee = evaluate_callee(site, call->operands[0]);
  if (callee.kind == VALUE_FAILED) return NULL;
  if (callee.closure->builtin) return infer_builtin(site, call, callee.closure);
  if (callee.closure->definition->kind == DEFINITION_SCORER) return keep(site, NUMBER_SHAPE);
  Instance *instance = instantiate(site, call, callee.closure);
  return instance ? infer_slot(site, instance->result) : NULL;
}

static const Shape *infer_brackets(Site site, const Expr *expr) {
  Slot *member = slot_at_path(site, expr);
  if (member) return infer_slot(site, member);
  const Shape *whole = infer_shape(site, expr->operands[0]);
  if (!whole) return NULL;
  return keep(site, whole->rank > expr->arguments.count ? vector_shape(whole->sizes[1]) : NUMBER_SHAPE);
}

static const Shape *infer_shape(Site site, const Expr *expr) {
  site = site_of(site, expr);
  DESCEND(site);
  if (!take_steps(site, 1 + expr->arguments.count)) return NULL;
  const Expr *const *operands = (const Expr *const *)expr->operands;
  switch (expr->kind) {
  case EXPR_NAME:
  case EXPR_MEMBER: {
    Slot *slot = slot_at_path(site, expr);
    if (slot) return infer_slot(site, slot);
    return expr->kind == EXPR_NAME ? shape_of_value(site, evaluate(site, expr)) : NULL;
  }
  case EXPR_IF: {
    int taken = branch_taken(site, expr);
    if (taken == BRANCH_FAILED) return NULL;
    return taken ? infer_shape(site, operands[taken]) : infer_alike(site, operands, 3);
  }
  case EXPR_NUMBER:
  case EXPR_UNARY: return infer_alike(site, operands, 1);
  case EXPR_BINARY:
    return expr->op == OPERATOR_MATMUL ? infer_operation(site, OP_MATMUL, operands)
                                       : infer_alike(site, operands, 2);
  case EXPR_CALL: return infer_call(site, expr);
  case EXPR_BRACKETS: return infer_brackets(site, expr);
  case EXPR_VECTOR: {
    const Shape *row = expr->arguments.count ? infer_shape(site, expr->arguments.items[0].value) : NULL;
    Size count = fixed_size(expr->arguments.count);
    return row ? keep(site, row->rank ? matrix_shape(count, row->sizes[0]) : vector_shape(count)) : NULL;
  }
  case EXPR_SLICE: {
    const Shape *whole = infer_shape(site, operands[0]);
    Size first;
    Shape part;
    return whole && whole->rank && evaluate_bounds(site, expr, *whole, &first, &part) ? keep(site, part)
                                                                                      : NULL;
  }
  case EXPR_STRING:
  case EXPR_BUILTIN: break;
  }
  return NULL;
}

bool infer_size(Site site, const Expr *expr, Size *size) {
  const Shape *shape = infer_shape(site, expr);
  if (!shape || !shape_has_length(*shape) || !check_length(site_of(site, expr), *shape)) return false;
  *size = shape_length(site.e->arena, *shape);
  PUSH(site.e->arena, site.e->inferred_shapes, (InferredShape){slot_for_later(site, expr), *shape});
  return true;
}

void check_inferred_shapes(Elaborator *e) {
  EACH(inferred, e->inferred_shapes) {
    Slot *source = inferred.source;
    Site site = {e, source->written_in, source->expr->span};
    const Node *node = e->diagnostics->error_count ? NULL : as_tensor(site, source->value);
    if (node && !shape_equal(node->shape, inferred.shape))
      ERROR(site, "this was taken to be %s, for the sake of its size, but is %s",
            shape_text(e->graph, inferred.shape), describe(site, source->value));
  }
}
