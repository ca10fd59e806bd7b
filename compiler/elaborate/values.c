// Takes a value as what its place calls for, or says why it cannot be.
#include "base/bounds.h"
#include "elaborate/elaborator.h"

#include <math.h>

const char *describe(Site site, Value value) {
  Arena *arena = site.e->arena;
  switch (value.kind) {
  case VALUE_CONSTANT: return arena_format(arena, "%.10g", value.number);
  case VALUE_SIZE: return arena_format(arena, "`%s`", size_text(site.e->graph, value.size));
  case VALUE_TENSOR:
    return value.node->shape.rank ? shape_text(site.e->graph, value.node->shape) : "a computed number";
  case VALUE_DIAGONAL: return "a `diag`";
  case VALUE_TOKEN: return "a token";
  case VALUE_AXIS: return arena_format(arena, "the axis `%s`", axis_in(site.e->signature, value.axis).name);
  case VALUE_FAMILY: return arena_format(arena, "the family `%s`", value.family->name.text);
  case VALUE_DEFINITION: return arena_format(arena, "the definition `%s`", value.closure->name);
  case VALUE_INITIALISER: return "an initialiser";
  case VALUE_WRAPPED: return arena_format(arena, "a `%s`", value.wrapper->name);
  case VALUE_NONE: return "`none`";
  case VALUE_STRING: return "a string";
  case VALUE_FAILED: break;
  }
  return "unknown";
}

Value unknown_of_shape(Site site, Shape shape) {
  return tensor_value(make(graph_at(site), NODE(OP_UNKNOWN, .shape = shape)));
}

bool is_unknown(Value value) {
  return value.kind == VALUE_FAILED || (value.kind == VALUE_TENSOR && value.node->op == OP_UNKNOWN);
}

Shape shape_of(Value value) {
  Shape shape = value.node->shape;
  return value.kind == VALUE_DIAGONAL ? matrix_shape(shape.sizes[0], shape.sizes[0]) : shape;
}

Node *as_tensor(Site site, Value value) {
  if (value.kind == VALUE_FAILED) return NULL;
  if (value.kind == VALUE_TENSOR || value.kind == VALUE_INITIALISER) return value.node;
  if (value.kind == VALUE_CONSTANT) return make_constant(graph_at(site), value.number);
  if (value.kind == VALUE_SIZE) return make_size(graph_at(site), value.size);
  if (value.kind == VALUE_DIAGONAL)
    return check_length(site, shape_of(value)) ? make_diagonal(graph_at(site), value) : NULL;
  Diagnostic *error = ERROR(site, "expected numbers, found %s", describe(site, value));
  if (value.kind == VALUE_TOKEN)
    add_help(error, "tokens have no arithmetic; turn it into a vector with `embed[N]` or `one_hot`");
  if (value.kind == VALUE_WRAPPED)
    add_help(error, "it can only be returned by the model, and has the member `loss`");
  if (value.kind == VALUE_AXIS)
    add_help(
        error,
        "an axis goes to `split`, `join`, `over:` and `along`; for numbers, take its `position` or `length`");
  if (value.kind == VALUE_DEFINITION) add_help(error, "call it: `%s(...)`", value.closure->name);
  if (value.kind == VALUE_FAMILY)
    add_help(error, "pick a member, `%s[k]`, or join them all, `concat(%s)`", value.family->name.text,
             value.family->name.text);
  return NULL;
}

bool as_constant(Site site, Value value, const char *what, double *number) {
  if (value.kind == VALUE_CONSTANT)
    *number = value.number;
  else if (value.kind != VALUE_FAILED) {
    Diagnostic *error =
        ERROR(site, "%s must be a number known at compile time, but this is %s", what, describe(site, value));
    if (value.kind == VALUE_SIZE)
      add_help(error, "a vocabulary's size is not known until the weights are first made");
    if (value.kind == VALUE_AXIS)
      add_help(error, "its number of positions is `length(%s)`", axis_in(site.e->signature, value.axis).name);
  }
  return value.kind == VALUE_CONSTANT;
}

bool as_whole(Site site, Value value, const char *what, int *whole) {
  double number = 0;
  if (!as_constant(site, value, what, &number)) return false;
  // 0.1 * 30 is meant to be 3.
  double nearest = round(number);
  if (fabs(nearest) > MAX_TENSOR_LENGTH)
    ERROR(site, "%s may be at most %d, but this is %.10g", what, MAX_TENSOR_LENGTH, number);
  else if (fabs(number - nearest) <= 1e-12 * fabs(nearest)) {
    *whole = (int)nearest;
    return true;
  } else
    ERROR(site, "%s must be a whole number, but this is %.10g", what, number);
  return false;
}

// Every vocabulary has at least one entry.
static int64_t least_size(Size size) {
  int64_t least = size.fixed;
  for (const SizeTerm *term = size.terms; term; term = term->next)
    least += term->scale > 0 ? term->scale : INT32_MIN;
  return least;
}

bool as_size(Site site, Value value, Size *size) {
  int whole = 0;
  if (value.kind != VALUE_SIZE && !as_whole(site, value, "a size", &whole)) return false;
  *size = value.kind == VALUE_SIZE ? value.size : fixed_size(whole);
  if (least_size(*size) >= 1) return true;
  ERROR(site, "a size must be at least 1, but this %s %s", size->terms ? "may not be:" : "is",
        describe(site, value));
  return false;
}

// `N * size(text) - N + 1` is 1 for a vocabulary of one, but it has to count as N.
static double extent(Size size) { return fmax((double)least_size(size), (double)size_magnitude(size)); }

double count_numbers(Shape shape) { return extent(shape.sizes[0]) * extent(shape.sizes[1]); }

bool check_length(Site site, Shape shape) {
  if (count_numbers(shape) <= MAX_TENSOR_LENGTH) return true;
  ERROR(site, "a value or weight may hold at most %d numbers, but this is %s", MAX_TENSOR_LENGTH,
        shape_text(site.e->graph, shape));
  return false;
}

bool evaluate_shape(Site site, const Expr *expr, Shape *shape) {
  site = site_of(site, expr);
  if (expr->arguments.count > 2) {
    ERROR(site, "a shape has at most two sizes");
    return false;
  }
  *shape = NUMBER_SHAPE;
  EACH(size, expr->arguments)
    if (!as_size(site_of(site, size.value), evaluate(site, size.value), &shape->sizes[shape->rank++]))
      return false;
  return check_length(site, *shape);
}

bool index_within(Arena *arena, Size index, Size end) {
  return least_size(index) >= 0 && least_size(size_plus(arena, end, -1, index)) >= 0;
}
