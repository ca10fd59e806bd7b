#include "passes/linear_forms.h"

#define NOT_LINEAR "is not linear in the state"
#define ON_BOTH_SIDES "multiplies the state from both sides"

Node *add_if_any(Graph *graph, Node *a, Node *b) { return a && b ? add(graph, a, b) : a ? a : b; }

static const LinearForm *refuse(FormFinder *f, const char *reason) {
  f->reason = reason;
  return NULL;
}

static const LinearForm *kept(const FormFinder *f, LinearForm form) {
  form.state = f->state;
  return arena_copy(f->rewriter->to->arena, &form, sizeof form);
}

// NULL unless the node depends on the state.
static const LinearForm *known(const FormFinder *f, const Node *node) {
  const LinearForm *form = f->known[node->id];
  return form && form->state == f->state ? form : NULL;
}

static Node *one(const FormFinder *f) { return make_constant(f->rewriter->to, 1); }

static const LinearForm *one_write(const FormFinder *f, Node *key, AffineVector value) {
  return kept(f, (LinearForm){.writes = {{key, value}}, .write_count = 1});
}

// Arithmetic

static AffineVector add_vectors(Graph *graph, AffineVector a, AffineVector b) {
  return (AffineVector){add_if_any(graph, a.given, b.given), add_if_any(graph, a.query, b.query)};
}

static Node *scale_if_any(Graph *graph, Op op, Node *x, Node *factor) {
  return x ? make_binary(graph, op, x, factor) : NULL;
}

static AffineVector scale_vector(Graph *graph, Op op, AffineVector x, Node *factor) {
  return (AffineVector){scale_if_any(graph, op, x.given, factor), scale_if_any(graph, op, x.query, factor)};
}

// By a number, or a matrix by a number for each key.
static const LinearForm *scale(const FormFinder *f, Op op, const LinearForm *form, Node *factor) {
  Graph *graph = f->rewriter->to;
  if (!form) return NULL;
  LinearForm scaled = *form;
  scaled.decay = scale_if_any(graph, op, form->decay, factor);
  scaled.vector = scale_vector(graph, op, form->vector, factor);
  for (int i = 0; i < form->write_count; i++)
    scaled.writes[i].key = make_binary(graph, op, form->writes[i].key, factor);
  return kept(f, scaled);
}

static const LinearForm *negate(const FormFinder *f, const LinearForm *form) {
  return scale(f, OP_MULTIPLY, form, make_constant(f->rewriter->to, -1));
}

static Node *keep_if_any(Graph *graph, Node *x, Node *condition, bool is_else) {
  Node *zero = make_constant(graph, 0);
  return x ? make(graph, NODE(OP_SELECT, INPUTS(condition, is_else ? zero : x, is_else ? x : zero),
                              .is_branch = true))
           : NULL;
}

static AffineVector keep_vector(Graph *graph, AffineVector x, Node *condition, bool is_else) {
  return (AffineVector){keep_if_any(graph, x.given, condition, is_else),
                        keep_if_any(graph, x.query, condition, is_else)};
}

// One side of an `if`. Where that is not taken it may be NaN, so every factor becomes zero.
static const LinearForm *keep_side(const FormFinder *f, const LinearForm *form, Node *condition,
                                   bool is_else) {
  Graph *graph = f->rewriter->to;
  if (!form) return NULL;
  LinearForm side = *form;
  side.decay = keep_if_any(graph, form->decay, condition, is_else);
  side.vector = keep_vector(graph, form->vector, condition, is_else);
  for (int i = 0; i < form->write_count; i++)
    side.writes[i] = (Write){keep_if_any(graph, form->writes[i].key, condition, is_else),
                             keep_vector(graph, form->writes[i].value, condition, is_else)};
  return kept(f, side);
}

static const LinearForm *add_forms(FormFinder *f, const LinearForm *a, const LinearForm *b) {
  Graph *graph = f->rewriter->to;
  if (!b) return NULL;
  if (a->write_count + b->write_count > MOST_WRITES) return refuse(f, "adds more than four outer products");
  LinearForm sum = *a;
  sum.decay = add_if_any(graph, a->decay, b->decay);
  sum.vector = add_vectors(graph, a->vector, b->vector);
  for (int i = 0; i < b->write_count; i++) sum.writes[sum.write_count++] = b->writes[i];
  return kept(f, sum);
}

// A read, q @ M, has become the sum of the rows of diag(q) @ M.
static const LinearForm *sum_over_keys(const FormFinder *f, const LinearForm *matrix, Shape key_shape) {
  Graph *graph = f->rewriter->to;
  AffineVector sum = {NULL, matrix->decay};
  for (int i = 0; i < matrix->write_count; i++) {
    Node *key = matrix->writes[i].key,
         *total = make_unary(graph, OP_SUM, make_spread(graph, key, key_shape, key->axes));
    sum = add_vectors(graph, sum, scale_vector(graph, OP_MULTIPLY, matrix->writes[i].value, total));
  }
  return kept(f, (LinearForm){.vector = sum});
}

// Operations

// NULL if it depends on the state.
static Node *as_given(const FormFinder *f, const Node *node) {
  return known(f, node) ? NULL : f->rewriter->mapped[node->id];
}

// What `scale` can take, or NULL.
static Node *as_factor(const FormFinder *f, const Node *node) {
  if (node->op == OP_BROADCAST && node->dimension == f->key_dimension) return as_given(f, node->inputs[0]);
  return node->shape.rank ? NULL : as_given(f, node);
}

// A matrix that does not depend on the state has a form if it is a sum of outer products.
static const LinearForm *form_of_input(FormFinder *f, const Node *node, int number) {
  Node *input = node->inputs[number];
  if (known(f, input)) return known(f, input);
  if (is_constant(without_spread(input), 0) && node->op != OP_BROADCAST) return kept(f, (LinearForm){0});
  AffineVector given = {as_given(f, input), NULL};
  if (input->shape.rank == 2) return find_linear_form(f, input);
  bool is_vector = node->shape.rank < 2 || node->op == OP_BROADCAST;
  return is_vector ? kept(f, (LinearForm){.vector = given}) : one_write(f, one(f), given);
}

static const LinearForm *form_of_product(FormFinder *f, const Node *node) {
  for (int side = 1; side >= (node->op == OP_DIVIDE); side--) {
    Node *factor = as_factor(f, without_spread(node->inputs[side]));
    if (factor) return scale(f, node->op, form_of_input(f, node, !side), factor);
  }
  bool is_linear = !known(f, node->inputs[1]) || (node->op == OP_MULTIPLY && !known(f, node->inputs[0]));
  return refuse(f, !is_linear              ? NOT_LINEAR
                   : node->shape.rank == 2 ? ON_BOTH_SIDES
                                           : "scales a read of the state by a vector, and not by a number");
}

static const LinearForm *form_of_sum(FormFinder *f, const Node *node) {
  const LinearForm *first = form_of_input(f, node, 0), *second = first ? form_of_input(f, node, 1) : NULL;
  return add_forms(f, first, node->op == OP_SUBTRACT ? negate(f, second) : second);
}

static const LinearForm *form_of_choice(FormFinder *f, const Node *node) {
  Node *condition = as_factor(f, without_spread(node->inputs[0]));
  if (!condition || condition->shape.rank) return refuse(f, "chooses by more than one number");
  const LinearForm *yes = keep_side(f, form_of_input(f, node, 1), condition, false);
  return add_forms(f, yes, yes ? keep_side(f, form_of_input(f, node, 2), condition, true) : NULL);
}

static const LinearForm *form_of_broadcast(FormFinder *f, const Node *node) {
  if (node->dimension != f->key_dimension) return one_write(f, one(f), form_of_input(f, node, 0)->vector);
  Node *key = as_factor(f, node);
  return key ? one_write(f, key, (AffineVector){one(f), NULL}) : refuse(f, "makes a key from the state");
}

const LinearForm *find_linear_form(FormFinder *f, const Node *node) {
  Op op = node->op;
  if (node == f->state) return kept(f, (LinearForm){.decay = one(f)});
  if (op == OP_SPREAD) return form_of_input(f, node, 0);
  if (op == OP_NEGATE) return negate(f, form_of_input(f, node, 0));
  if (op == OP_ADD || op == OP_SUBTRACT) return form_of_sum(f, node);
  if (op == OP_MULTIPLY || op == OP_DIVIDE) return form_of_product(f, node);
  if (op == OP_SELECT) return form_of_choice(f, node);
  if (op == OP_BROADCAST) return form_of_broadcast(f, node);
  if (op == OP_SUM_ACROSS && node->dimension == f->key_dimension) return refuse(f, ON_BOTH_SIDES);
  if (op == OP_SUM_ACROSS)
    return sum_over_keys(f, known(f, node->inputs[0]),
                         vector_shape(node->inputs[0]->shape.sizes[f->key_dimension]));
  for (int i = 0; i < node->input_count; i++)
    if (known(f, node->inputs[i]))
      return refuse(f, op_is_arithmetic(op)
                           ? NOT_LINEAR
                           : "does more with the state than scale it, add to it and read it");
  return refuse(f, "adds a matrix that is no outer product");
}
