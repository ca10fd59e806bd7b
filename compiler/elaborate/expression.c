// Evaluates expressions: at compile time where the operands allow it, and otherwise into nodes.
#include "base/bounds.h"
#include "elaborate/builtins.h"

#include <math.h>
#include <string.h>

static bool as_symbolic(Value value, Size *size) {
  bool whole = value.kind == VALUE_CONSTANT && fabs(value.number) <= MAX_TENSOR_LENGTH &&
               value.number == floor(value.number);
  if (value.kind == VALUE_SIZE || whole) *size = whole ? fixed_size((int64_t)value.number) : value.size;
  return value.kind == VALUE_SIZE || whole;
}

// Sums and whole multiples of vocabulary sizes are still sizes.
static bool combine_sizes(Arena *arena, Op op, const Value *values, Size *result) {
  Size a, b;
  if ((op != OP_ADD && op != OP_SUBTRACT && op != OP_MULTIPLY) || !as_symbolic(values[0], &a) ||
      !as_symbolic(values[1], &b))
    return false;
  if (op != OP_MULTIPLY)
    *result = size_plus(arena, a, op == OP_ADD ? 1 : -1, b);
  else if (a.terms && b.terms)
    return false;
  else
    *result = size_plus(arena, fixed_size(0), a.terms ? b.fixed : a.fixed, a.terms ? a : b);
  return size_magnitude(*result) <= MAX_TENSOR_LENGTH;
}

static bool is_vector_of_one(Shape shape) { return shape.rank == 1 && shape_is_single(shape); }

static bool can_scale(Shape vector, Shape matrix) {
  return vector.rank == 1 && matrix.rank == 2 &&
         (size_equal(vector.sizes[0], matrix.sizes[0]) || size_equal(vector.sizes[0], matrix.sizes[1]));
}

static void report_shapes(Diagnostics *diagnostics, Site site, const char *name, const char *needs,
                          const Value *values, const Span *spans, int a, int b) {
  Shape shapes[] = {shape_of(values[a]), shape_of(values[b])};
  Axes axes[] = {values[a].node->axes, values[b].node->axes};
  const char *left = shape_text(site.e->graph, shapes[0]), *right = shape_text(site.e->graph, shapes[1]);
  Diagnostic *error =
      error_at(diagnostics, site_origin(site), "`%s` needs %s, found %s and %s", name, needs, left, right);
  add_label(error, spans[a], "%s", left);
  add_label(error, spans[b], "%s", right);
  if (is_vector_of_one(shapes[0]) || is_vector_of_one(shapes[1]))
    add_help(error, "a vector of one is not a number; take its entry with `[0]`");
  else if (!strcmp(name, "*") && (can_scale(shapes[0], shapes[1]) || can_scale(shapes[1], shapes[0])))
    add_help(error, "a vector scales a matrix's rows in `diag(v) @ S`, and its columns in `S @ diag(v)`");
  else if (has_fixed_axes(axes[0]) != has_fixed_axes(axes[1]))
    advise_joining(site.e, error, axes_union(axes[0], axes[1]));
}

static bool are_sizes_and_constants(int count, const Value *values) {
  for (int i = 0; i < count; i++)
    if (values[i].kind != VALUE_CONSTANT && values[i].kind != VALUE_SIZE) return false;
  return true;
}

static bool makes_initialiser(int count, const Value *values) {
  bool draws = false;
  for (int i = 0; i < count; i++) {
    if (values[i].kind == VALUE_TENSOR || values[i].kind == VALUE_DIAGONAL) return false;
    draws |= values[i].kind == VALUE_INITIALISER;
  }
  return draws;
}

Value combine(Site site, Op op, const char *name, int count, const Value *values, const Span *spans) {
  double numbers[3] = {0};
  int constants = 0;
  for (; constants < count && values[constants].kind == VALUE_CONSTANT; constants++)
    numbers[constants] = values[constants].number;
  if (constants == count) return constant_value(op_compute(op, numbers));
  Size size;
  if (count == 2 && combine_sizes(site.e->arena, op, values, &size)) return size_value(size);
  // Any real call would know this at compile time.
  if (site.e->is_trial && are_sizes_and_constants(count, values)) return FAILED;
  if (keeps_diagonal(op, values)) return scale_diagonal(site, op, values);
  if (op == OP_MULTIPLY || op == OP_DIVIDE) // what has failed may have been a number
    for (int i = 0; i < count; i++)
      if (values[i].kind == VALUE_DIAGONAL && values[!i].kind == VALUE_FAILED) return FAILED;

  if (op == OP_MULTIPLY && (values[0].kind == VALUE_DIAGONAL) != (values[1].kind == VALUE_DIAGONAL)) {
    add_help(ERROR(site, "`*` works entry by entry, so with a `diag` it would leave only a diagonal"),
             "`diag(v) @ S` scales the rows of S, and `S @ diag(v)` its columns");
    return FAILED;
  }

  Node *nodes[3] = {0};
  Value tensors[3];
  bool failed = false;
  for (int i = 0; i < count; i++) {
    failed |= !(nodes[i] = as_tensor((Site){site.e, site.slot, spans[i]}, values[i]));
    tensors[i] = tensor_value(nodes[i]);
  }
  if (failed) return FAILED;
  for (int a = 0; a < count; a++)
    for (int b = a + 1; b < count; b++)
      if (nodes[a]->shape.rank && nodes[b]->shape.rank && !shape_equal(nodes[a]->shape, nodes[b]->shape)) {
        report_shapes(for_mismatch(site.e, nodes[a]->shape, nodes[b]->shape), site, name, "equal shapes",
                      tensors, spans, a, b);
        return FAILED;
      }
  Node *node =
      make(graph_at(site), NODE(op, .inputs = nodes, .input_count = count, .is_branch = op == OP_SELECT));
  return (Value){.kind = makes_initialiser(count, values) ? VALUE_INITIALISER : VALUE_TENSOR, .node = node};
}

static Value apply2(Site site, Op op, Value a, Value b) {
  return combine(site, op, "", 2, (Value[]){a, b}, (Span[]){site.span, site.span});
}

static Value logical_not(Site site, Value value) { return apply2(site, OP_EQUAL, value, constant_value(0)); }

static Value multiply_matrices(Site site, const Value *values, const Span *spans) {
  Value sides[2];
  for (int i = 0; i < 2; i++)
    sides[i] = values[i].kind == VALUE_DIAGONAL
                   ? values[i]
                   : tensor_value(as_tensor((Site){site.e, site.slot, spans[i]}, values[i]));
  if (sides[0].kind == VALUE_FAILED || sides[1].kind == VALUE_FAILED) return FAILED;
  Node *nodes[] = {sides[0].node, sides[1].node};
  Shape left = shape_of(sides[0]), right = shape_of(sides[1]);
  if (!left.rank || !right.rank || !size_equal(left.sizes[left.rank - 1], right.sizes[0])) {
    Shape inner = vector_shape(left.sizes[left.rank == 2]);
    report_shapes(for_mismatch(site.e, inner, vector_shape(right.sizes[0])), site, "@",
                  "the left's last size to be the right's first", sides, spans, 0, 1);
    return FAILED;
  }
  if (sides[0].kind == VALUE_DIAGONAL || sides[1].kind == VALUE_DIAGONAL)
    return multiply_by_diagonal(site, sides[0], sides[1]);
  Graph *graph = graph_at(site);
  if (left.rank == 1 && right.rank == 1)
    return tensor_value(make_unary(graph, OP_SUM, multiply(graph, nodes[0], nodes[1])));
  Node *product = make_binary(graph, OP_MATMUL, nodes[0], nodes[1]);
  return check_length(site, product->shape) ? tensor_value(product) : FAILED;
}

// A token's number is not known until the weights are made, just as a vocabulary's size is not.
static Value number_of_spelling(Site site, int port, const char *text) {
  Elaborator *e = site.e;
  const char *key = arena_format(e->arena, "%d %s", port, text);
  const int *known = map_find_name(&e->spellings, key);
  if (!known) {
    map_put_name(e->arena, &e->spellings, key, known = NEW(e->arena, int, e->signature->spellings.count));
    PUSH(e->arena, e->signature->spellings, (SeqSpelling){port, text});
  }
  return tensor_value(
      make_size(graph_at(site), vocabulary_size(e->arena, e->signature->ports.count + *known)));
}

// A token is equal to its spelling, or to another of its vocabulary. This puts numbers in their place.
static void number_tokens(Site site, Value *values) {
  int own = values[0].kind == VALUE_TOKEN ? 0 : 1;
  Value token = values[own], *other = &values[!own];
  bool is_alike = other->kind == VALUE_TOKEN && other->vocabulary == token.vocabulary;
  if (token.kind == VALUE_FAILED || other->kind == VALUE_FAILED) values[0] = values[1] = FAILED;
  if (token.kind != VALUE_TOKEN || other->kind == VALUE_FAILED) return;
  if (!is_alike && other->kind != VALUE_STRING) {
    add_help(ERROR(site,
                   "a token is compared with a spelling or with a token of its vocabulary, but this is %s",
                   other->kind == VALUE_TOKEN ? "one of another" : describe(site, *other)),
             "a spelling goes in quotes, as in `kind == \"ABBR\"`");
    values[0] = values[1] = FAILED;
    return;
  }
  *other = is_alike           ? tensor_value(other->node)
           : site.e->is_trial ? FAILED
                              : number_of_spelling(site, token.vocabulary, other->text);
  values[own] = tensor_value(token.node);
}

static Value evaluate_binary(Site site, const Expr *expr) {
  static const Op direct[] = {[OPERATOR_LESS] = OP_LESS,          [OPERATOR_LESS_EQUAL] = OP_LESS_EQUAL,
                              [OPERATOR_EQUAL] = OP_EQUAL,        [OPERATOR_PLUS] = OP_ADD,
                              [OPERATOR_MINUS] = OP_SUBTRACT,     [OPERATOR_TIMES] = OP_MULTIPLY,
                              [OPERATOR_DIVIDE] = OP_DIVIDE,      [OPERATOR_POWER] = OP_POWER,
                              [OPERATOR_REMAINDER] = OP_REMAINDER};
  const char *name = operator_spelling(expr->op);
  Value values[2] = {evaluate(site, expr->operands[0])};
  values[1] = evaluate(site, expr->operands[1]);
  Span spans[2] = {expr->operands[0]->span, expr->operands[1]->span};
  if (expr->op == OPERATOR_MATMUL) return multiply_matrices(site, values, spans);
  if (expr->op == OPERATOR_EQUAL || expr->op == OPERATOR_NOT_EQUAL) number_tokens(site, values);
  if (expr->op < COUNT_OF(direct) && direct[expr->op])
    return combine(site, direct[expr->op], name, 2, values, spans);

  // The rest are written with others. This checks the operands once, in the order written.
  if (combine(site, OP_EQUAL, name, 2, values, spans).kind == VALUE_FAILED) return FAILED;
  Value a = values[0], b = values[1];
  if (expr->op == OPERATOR_GREATER) return apply2(site, OP_LESS, b, a);
  if (expr->op == OPERATOR_GREATER_EQUAL) return apply2(site, OP_LESS_EQUAL, b, a);
  if (expr->op == OPERATOR_NOT_EQUAL) return logical_not(site, apply2(site, OP_EQUAL, a, b));
  Op of_negations = expr->op == OPERATOR_AND ? OP_MAX : OP_MIN;
  return logical_not(site, apply2(site, of_negations, logical_not(site, a), logical_not(site, b)));
}

static Value evaluate_if(Site site, const Expr *expr) {
  Value values[3] = {evaluate(site, expr->operands[0])};
  int taken = branch_for(site, values[0]);
  if (taken == BRANCH_FAILED) return FAILED;
  if (taken) return evaluate(site, expr->operands[taken]);
  Span spans[3];
  for (int i = 0; i < 3; i++) {
    spans[i] = expr->operands[i]->span;
    if (i) values[i] = evaluate(site, expr->operands[i]);
  }
  Value token = values[1];
  bool picks_token = token.kind == VALUE_TOKEN && values[2].kind == VALUE_TOKEN &&
                     token.vocabulary == values[2].vocabulary && values[0].kind == VALUE_TENSOR &&
                     !values[0].node->shape.rank;
  if (!picks_token) return combine(site, OP_SELECT, "if", 3, values, spans);
  Node *picked = make_select(graph_at(site), values[0].node, token.node, values[2].node);
  return (Value){.kind = VALUE_TOKEN,
                 .may_be_absent = token.may_be_absent || values[2].may_be_absent,
                 .node = picked,
                 .vocabulary = token.vocabulary};
}

static Value evaluate_vector(Site site, const Expr *expr) {
  Nodes entries = {0};
  EACH(entry, expr->arguments) {
    Site here = site_of(site, entry.value);
    Node *node = as_tensor(here, evaluate(here, entry.value));
    if (!node) return FAILED;
    if (node->shape.rank == 2 || (entries.count && !shape_equal(node->shape, entries.items[0]->shape))) {
      add_help(ERROR(here, "`[...]` lists numbers, or vectors of one size, but this is %s",
                     shape_text(site.e->graph, node->shape)),
               "`concat` joins vectors and numbers end to end");
      return FAILED;
    }
    PUSH(site.e->arena, entries, node);
  }
  if (!entries.count) {
    ERROR(site, "a vector has at least one entry");
    return FAILED;
  }
  Graph *graph = graph_at(site);
  Node *joined = make_concat(graph, entries);
  Shape row = entries.items[0]->shape;
  if (!check_length(site, joined->shape)) return FAILED;
  return tensor_value(row.rank ? make_slice(graph, joined, fixed_size(0),
                                            matrix_shape(fixed_size(entries.count), row.sizes[0]))
                               : joined);
}

Node *unless_absent(Graph *graph, Value token, Node *found) {
  if (token.kind != VALUE_TOKEN || !token.may_be_absent) return found;
  Node *zero = make_constant(graph, 0);
  return make_select(graph, make_binary(graph, OP_LESS, token.node, zero), zero, found);
}

Node *pick_entry(Graph *graph, Node *vector, Node *index) {
  Node *is_picked = make_binary(graph, OP_EQUAL, make(graph, NODE(OP_IOTA, .shape = vector->shape)), index);
  return make_unary(graph, OP_SUM, make_select(graph, is_picked, vector, make_constant(graph, 0)));
}

static Node *indexable(Site site, Value value) {
  Node *node = as_tensor(site, value);
  if (node && !node->shape.rank) ERROR(site, "a number has no entries to index");
  return node && node->shape.rank ? node : NULL;
}

static bool as_index(Site site, Value value, const char *what, Size *index) {
  int whole = 0;
  if (value.kind != VALUE_SIZE && !as_whole(site, value, what, &whole)) return false;
  *index = value.kind == VALUE_SIZE ? value.size : fixed_size(whole);
  return true;
}

// Entries of a vector, or rows of a matrix, from `first` on.
static Value take_range(Site site, Node *whole, Size first, Shape shape) {
  Shape skipped = matrix_shape(first, whole->shape.sizes[1]);
  if (shape_has_length(skipped) && shape_has_length(whole->shape))
    return tensor_value(make_slice(graph_at(site), whole, shape_length(site.e->arena, skipped), shape));
  ERROR(site, "a matrix with two vocabulary sizes takes only a computed index");
  return FAILED;
}

static Value index_by_constant(Site site, Node *whole, Value value) {
  Arena *arena = site.e->arena;
  Size index, count = whole->shape.sizes[0];
  if (!as_index(site, value, "an index", &index)) return FAILED;
  if (index_within(arena, index, size_plus(arena, count, -1, fixed_size(1))))
    return take_range(site, whole, index,
                      whole->shape.rank == 2 ? vector_shape(whole->shape.sizes[1]) : NUMBER_SHAPE);
  ERROR(site, "the index %s is outside %s, whose indices go from 0 to %s", describe(site, value),
        shape_text(site.e->graph, whole->shape),
        size_text(site.e->graph, size_plus(arena, count, -1, fixed_size(1))));
  return FAILED;
}

static Value index_once(Site site, Value target, const Expr *expr) {
  Node *whole = indexable(site, target);
  site = site_of(site, expr);
  Value value = evaluate(site, expr);
  if (!whole) return FAILED;
  Size count = whole->shape.sizes[0];
  // Against a size that is not known yet, even a constant has to be clamped.
  bool unknown =
      value.kind == VALUE_SIZE || (count.terms && value.kind == VALUE_CONSTANT && value.number >= 0);
  if (value.kind == VALUE_CONSTANT && !unknown) return index_by_constant(site, whole, value);

  Node *index = value.kind == VALUE_TOKEN ? value.node : as_tensor(site, value);
  if (!index) return FAILED;
  if (index->shape.rank) {
    ERROR(site, "an index is one number, but this is %s", describe(site, value));
    return FAILED;
  }
  // Written so that NaN becomes 0.
  Graph *graph = graph_at(site);
  index = make_binary(graph, OP_MAX, make_constant(graph, 0), make_unary(graph, OP_FLOOR, index));
  index =
      make_binary(graph, OP_MIN, index, make_size(graph, size_plus(graph->arena, count, -1, fixed_size(1))));
  Node *found =
      whole->shape.rank == 2 ? make_binary(graph, OP_ROW, whole, index) : pick_entry(graph, whole, index);
  return tensor_value(unless_absent(graph, value, found));
}

static Value evaluate_brackets(Site site, const Expr *expr) {
  Value value = evaluate(site, expr->operands[0]);
  if (value.kind == VALUE_DEFINITION) return apply_settings(site, value.closure, expr->arguments);
  if (value.kind == VALUE_FAMILY) {
    Slot *member = family_member(site, value.family, expr->arguments);
    return member ? through_view(site, read_slot(site, member), value.view) : FAILED;
  }
  EACH(index, expr->arguments) {
    if (index.name.text && value.kind != VALUE_FAILED) {
      ERROR(site, "only a definition takes settings, and this is %s", describe(site, value));
      return FAILED;
    }
    value = index_once(site_of(site, expr->operands[0]), value, index.value);
  }
  return value;
}

bool evaluate_bounds(Site site, const Expr *slice, Shape whole, Size *first, Shape *part) {
  Arena *arena = site.e->arena;
  Size bounds[2] = {fixed_size(0), whole.sizes[0]};
  for (int i = 0; i < 2; i++) {
    const Expr *bound = slice->operands[i + 1];
    if (bound && !as_index(site_of(site, bound), evaluate(site, bound), "a slice's bound", &bounds[i]))
      return false;
  }
  *first = bounds[0];
  *part = whole;
  part->sizes[0] = size_plus(arena, bounds[1], -1, bounds[0]);
  if (index_within(arena, bounds[0], size_plus(arena, bounds[1], -1, fixed_size(1))) &&
      index_within(arena, bounds[1], whole.sizes[0]))
    return true;
  const Graph *graph = site.e->graph;
  ERROR(site, "the slice %s:%s is empty or reaches outside %s", size_text(graph, bounds[0]),
        size_text(graph, bounds[1]), shape_text(graph, whole));
  return false;
}

static Value evaluate_slice(Site site, const Expr *expr) {
  Node *whole = indexable(site_of(site, expr->operands[0]), evaluate(site, expr->operands[0]));
  Size first;
  Shape part;
  return whole && evaluate_bounds(site, expr, whole->shape, &first, &part)
             ? take_range(site, whole, first, part)
             : FAILED;
}

static Value evaluate_call(Site site, const Expr *expr) {
  Value callee = evaluate_callee(site, expr->operands[0]);
  const Closure *closure = callee.kind == VALUE_FAILED ? NULL : callee.closure;
  if (closure && closure->builtin && !closure->builtin->holds_weights)
    return call_builtin(site, expr, closure, NULL);
  Instance *instance = closure ? instantiate(site, expr, closure) : NULL;
  if (instance) return read_slot(site, instance->result);
  check_arguments_later(site, expr);
  return FAILED;
}

static Value evaluate_by_kind(Site site, const Expr *expr) {
  switch (expr->kind) {
  case EXPR_NUMBER: return constant_value(expr->number);
  case EXPR_STRING: return (Value){.kind = VALUE_STRING, .text = expr->name.text};
  case EXPR_NAME:
  case EXPR_BUILTIN: return read_name(site, expr, false);
  case EXPR_MEMBER: return read_member(site, expr);
  case EXPR_BINARY: return evaluate_binary(site, expr);
  case EXPR_IF: return evaluate_if(site, expr);
  case EXPR_VECTOR: return evaluate_vector(site, expr);
  case EXPR_CALL: return evaluate_call(site, expr);
  case EXPR_BRACKETS: return evaluate_brackets(site, expr);
  case EXPR_SLICE: return evaluate_slice(site, expr);
  case EXPR_UNARY: break;
  }
  Value operand = evaluate(site, expr->operands[0]);
  if (expr->op == OPERATOR_NOT) return logical_not(site_of(site, expr->operands[0]), operand);
  return combine(site, OP_NEGATE, "-", 1, &operand, &expr->operands[0]->span);
}

Value evaluate(Site site, const Expr *expr) {
  site = site_of(site, expr);
  DESCEND(site);
  if (!take_steps(site, 1)) return FAILED;
  Value value = evaluate_by_kind(site, expr);
  watch_value(site.e, expr, value);
  return take_steps(site, steps_for_sizes(&value)) ? value : FAILED;
}
