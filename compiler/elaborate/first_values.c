// Makes the graph that computes the first values of weights, which is then compiled like any other.
//
// Each initialiser is copied out of the model, with two changes. Another weight becomes that weight's own
// initialiser. And a DRAW becomes random numbers, for each entry of whatever it is combined with and in the
// end of the weight. Their streams follow from the weight's path, so a change elsewhere leaves them alone.
#include "base/bounds.h"
#include "elaborate/builtins.h"
#include "ir/flow.h"
#include "seq/random.h"

// One weight's initialiser.
typedef struct {
  ComputedWeight source;
  bool is_open, is_done;
  Node *value; // NULL after an error
  Map streams; // by the id of a DRAW
  const Node *orthogonal;
} FirstValue;

typedef struct {
  Elaborator *e;
  Graph *to;
  const bool *is_drawn; // by node id
  FirstValue *values;   // by weight
  Map copies;
} Extractor;

// What a draw has to fill.
typedef struct {
  Shape shape;
  Axes axes;
} Extent;

bool *find_drawn(const Graph *graph) {
  bool *is_drawn = NEW_ARRAY(graph->arena, bool, graph->nodes.count);
  EACH(node, graph->nodes) is_drawn[node->id] = node->op == OP_DRAW;
  mark_downstream(graph, is_drawn, NULL);
  return is_drawn;
}

static Weight *entry_of(const Extractor *x, const FirstValue *first) {
  return &x->e->signature->weights.items[first->source.weight->weight];
}

// Draws

static uint32_t stream_of(const Extractor *x, FirstValue *first, const Node *draw) {
  void **known = map_place(x->e->arena, &first->streams, &draw->id, sizeof draw->id);
  if (!*known) {
    uint32_t key = seq_mix((uint32_t)first->streams.count);
    for (const char *byte = entry_of(x, first)->path; *byte; byte++)
      key = seq_subkey(key, (unsigned char)*byte);
    *known = NEW(x->e->arena, uint32_t, key);
  }
  return *(const uint32_t *)*known;
}

static Node *make_random(Graph *graph, Extent extent, uint32_t stream) {
  return make(graph,
              NODE(OP_RANDOM, .shape = extent.shape, .axes = extent.axes, .stream = (int)(stream >> 1)));
}

// That takes more than arithmetic, so the runtime first fills the weight itself with one.
static Node *borrow_orthogonal(const Extractor *x, FirstValue *first, const Node *draw, Extent extent) {
  const Node *weight = first->source.weight;
  if ((first->orthogonal && first->orthogonal != draw) || !shape_equal(extent.shape, weight->shape) ||
      !axes_equal(extent.axes, weight->axes)) {
    add_help(error_at(x->e->diagnostics, draw->origin,
                      "an initialiser may hold one `orthogonal`, of the weight's own shape"),
             "declare another `param` for this one, and read that");
    return NULL;
  }
  first->orthogonal = draw;
  entry_of(x, first)->init = SEQ_INIT_ORTHOGONAL;
  return make(x->to, *weight);
}

static Node *copy_draw(const Extractor *x, FirstValue *first, const Node *draw, Extent extent) {
  Graph *graph = x->to;
  const Size *sizes = extent.shape.sizes;
  if (!suits_draw(x->e, first->source.origin, draw->init, extent.shape)) return NULL;
  if (draw->init == SEQ_INIT_ORTHOGONAL) return borrow_orthogonal(x, first, draw, extent);
  if (draw->init == SEQ_INIT_IDENTITY) return make_identity(graph, extent.shape);
  uint32_t stream = stream_of(x, first, draw);
  Node *unit = make_random(graph, extent, seq_subkey(stream, 0)),
       *spread = make_constant(graph, draw->number);
  if (draw->init == SEQ_INIT_NORMAL)
    return multiply(graph, spread,
                    make_normal(graph, unit, make_random(graph, extent, seq_subkey(stream, 1))));
  if (draw->init == SEQ_INIT_GLOROT) {
    Node *fans = make_size(graph, size_plus(graph->arena, sizes[0], 1, sizes[1]));
    spread = make_unary(graph, OP_SQRT, divide(graph, make_constant(graph, 6), fans));
  }
  return multiply(graph, spread, subtract(graph, add(graph, unit, unit), make_constant(graph, 1)));
}

// Expressions

static Node *first_value_of(Extractor *x, FirstValue *first);

static Node *copy_weight(Extractor *x, const FirstValue *reader, const Node *weight) {
  FirstValue *first = &x->values[weight->weight];
  if (!first->source.weight) return make(x->to, *weight);
  if (first->is_open) {
    const char *path = entry_of(x, first)->path;
    Diagnostic *error =
        error_at(x->e->diagnostics, reader->source.origin, "the first value of `%s` depends on itself", path);
    if (reader != first)
      add_help(error, "it needs that of `%s`, which reads it here", entry_of(x, reader)->path);
    return NULL;
  }
  Node *value = first_value_of(x, first);
  if (!value || axes_equal(value->axes, weight->axes)) return value;
  // Calls that share a weight may each have their own axis for it.
  return make_along(x->to, value->axes.list[0],
                    NODE(OP_RENAME, INPUTS(value), .to_axis = weight->axes.list[0]));
}

static bool is_known_beforehand(const Extractor *x, const FirstValue *first, const Node *node) {
  const char *obstacle = node->op == OP_RANDOM                 ? "`noise` or `dropout`"
                         : node->op == OP_FOREIGN              ? "C code"
                         : node->op == OP_TRAINING             ? "`training`"
                         : node->op == OP_PROGRESS             ? "`progress`"
                         : node->axes.kind != SEQ_SPACE_SINGLE ? "the data"
                                                               : NULL;
  if (obstacle)
    add_help(
        error_at(x->e->diagnostics, first->source.origin, "an initialiser cannot depend on %s", obstacle),
        "it is made of constants, sizes, `uniform`, `normal` and the first values of other weights");
  return !obstacle;
}

static Extent extent_of_inputs(const Node *node, Extent own) {
  Axes axes = axes_union(own.axes, node->axes);
  Shape shape = !op_is_elementwise(node->op)                ? NUMBER_SHAPE
                : node->shape.rank || node->op == OP_SPREAD ? node->shape
                                                            : own.shape;
  return (Extent){shape, node->op == OP_SPLIT ? axes_without(axes, node->axis) : axes};
}

// A draw can give a value more axes than it had when its size was checked.
static bool is_within_limits(const Extractor *x, const FirstValue *first, Shape shape, Axes axes) {
  double numbers = count_numbers(shape);
  for (int i = 0; i < axes.count; i++) numbers *= axis_in(x->e->signature, axes.list[i]).length;
  if (axes.count <= SEQ_MAX_AXES && numbers <= MAX_TENSOR_LENGTH) return true;
  error_at(x->e->diagnostics, first->source.origin,
           "with a draw for each entry, a value in this initialiser has more than %d axes or %d numbers",
           SEQ_MAX_AXES, MAX_TENSOR_LENGTH);
  return false;
}

static Node *copy_of(Extractor *x, FirstValue *first, const Node *node, Extent extent);

static Node *make_copy(Extractor *x, FirstValue *first, const Node *node, Extent extent) {
  if (!is_known_beforehand(x, first, node)) return NULL;
  if (node->op == OP_WEIGHT) return copy_weight(x, first, node);
  Node copy = *node;
  copy.along = NULL;
  copy.inputs = NEW_ARRAY(x->e->arena, Node *, node->input_count);
  Extent inner = extent_of_inputs(node, extent);
  for (int i = 0; i < node->input_count; i++)
    if (!(copy.inputs[i] = copy_of(x, first, node->inputs[i], inner))) return NULL;
  x->to->origin = node->origin;
  x->to->path = entry_of(x, first)->path;
  if (node->op == OP_SPREAD) copy.axes = axes_union(copy.axes, copy.inputs[0]->axes);
  if (op_form(node->op) == FORM_ACCUMULATED) copy.axes = axes_without(copy.inputs[0]->axes, node->axis);
  Node *made = node->op == OP_DRAW ? copy_draw(x, first, node, extent) : make_along(x->to, node->axis, copy);
  return made && is_within_limits(x, first, made->shape, made->axes) ? made : NULL;
}

// NULL after an error.
static Node *copy_of(Extractor *x, FirstValue *first, const Node *node, Extent extent) {
  Site site = {x->e, NULL, outside_prelude(first->source.origin).span};
  DESCEND(site);
  if (!take_steps(site, 1) || x->e->spoilt[node->id]) return NULL;
  bool is_drawn = x->is_drawn[node->id];
  if (!is_drawn) extent = (Extent){NUMBER_SHAPE, SINGLE_AXES};
  const Size *sizes = extent.shape.sizes;
  enum { KEY_HEAD = 7 };
  int64_t key[KEY_HEAD + SEQ_MAX_AXES + 1] = {node->id,
                                              is_drawn ? first - x->values : -1,
                                              extent.shape.rank,
                                              sizes[0].fixed,
                                              (intptr_t)sizes[0].terms,
                                              sizes[1].fixed,
                                              (intptr_t)sizes[1].terms};
  for (int i = 0; i < extent.axes.count; i++) key[KEY_HEAD + i] = extent.axes.list[i];
  Node *copy = map_find(&x->copies, key, sizeof key);
  if (!copy && (copy = make_copy(x, first, node, extent)))
    *map_place(x->e->arena, &x->copies, key, sizeof key) = copy;
  return copy;
}

static Node *first_value_of(Extractor *x, FirstValue *first) {
  if (first->is_done) return first->value;
  const Node *weight = first->source.weight;
  first->is_open = true;
  entry_of(x, first)->init = SEQ_INIT_CONSTANT;
  Node *value = copy_of(x, first, first->source.value, (Extent){weight->shape, weight->axes});
  first->is_open = false;
  first->is_done = true;
  if (!value) return NULL;
  Axes stray = axes_beyond(value->axes, weight->axes);
  if (!stray.count) return first->value = make_spread(x->to, value, weight->shape, weight->axes);
  const char *name = axis_in(x->e->signature, stray.list[0]).name;
  add_help(error_at(x->e->diagnostics, first->source.origin,
                    "this initialiser varies along `%s`, but the weight does not", name),
           "declare the weight `along %s`, or bring the positions together with `join(..., %s)`", name, name);
  return NULL;
}

static void refuse_draws_in_model(Elaborator *e) {
  const Graph *graph = e->graph;
  const bool *needed = find_upstream(graph, graph->results);
  EACH(node, graph->nodes)
    if (node->op == OP_DRAW && needed[node->id])
      add_help(error_at(e->diagnostics, node->origin,
                        "this is an initialiser, but the model's equations read it as numbers"),
               node->init == SEQ_INIT_IDENTITY
                   ? "in an equation, the identity matrix is `diag(ones(N))`"
                   : "give it to a `param` and read that; for new draws each time, use `noise(x)`");
}

void extract_first_values(Elaborator *e) {
  refuse_draws_in_model(e);
  int count = e->signature->weights.count;
  Extractor x = {e, graph_new(e->arena, e->signature, false), find_drawn(e->graph),
                 .values = NEW_ARRAY(e->arena, FirstValue, count)};
  EACH(computed, e->computed_weights) x.values[computed.weight->weight].source = computed;
  for (FirstValue *first = x.values; first < x.values + count; first++) {
    Node *value = first->source.weight ? first_value_of(&x, first) : NULL;
    if (!value) continue;
    entry_of(&x, first)->is_computed = true;
    x.to->origin = first->source.origin;
    x.to->path = entry_of(&x, first)->path;
    PUSH(e->arena, x.to->exports, make(x.to, NODE(OP_EXPORT, INPUTS(value), .export = x.to->exports.count)));
  }
  graph_finish(x.to);
  e->signature->first_values = x.to;
}
