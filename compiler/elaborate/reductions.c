// The built-in functions that work across a vector's entries or along an axis.
#include "elaborate/builtins.h"
#include "ir/flow.h"

#include <math.h>

// What a reduction runs over: an AXIS, or with none all the entries, or each column of a matrix.
typedef struct {
  Graph *graph;
  Node *x, *axis;
  bool is_by_column;
} Reduction;

void note_look_ahead(const Call *call, Node *axis) {
  for (const Instance *at = call->site.slot->instance; at; at = at->caller ? at->caller->instance : NULL)
    if (at->closure->definition->kind == DEFINITION_CELL && take_steps(call->site, 1))
      PUSH(call->site.e->arena, call->site.e->obligations,
           (Obligation){MUST_SPARE_CELL, axis, at->axis, site_origin(call->site), call->builtin->name, at});
}

static bool start_reduction(const Call *call, bool takes_matrix, Reduction *reduction) {
  Value value = argument_value(call, 0);
  Node *x = as_tensor(argument_site(call, 0), value),
       *axis = call->options[0] ? axis_of(call->site, call->options[0]) : NULL;
  if (!x) return false;
  const char *name = call->builtin->name;
  if (!axis && x->shape.rank == 0) {
    Diagnostic *error = ERROR(call->site, "`%s` works within a vector, but this is a number", name);
    if (value.kind == VALUE_INITIALISER)
      add_help(error, "a draw takes the shape of what it is combined with, as in `normal(1) * ones(N)`");
    else
      add_help(error, "to work along a sequence, name it: `%s(..., over: SEQUENCE)`", name);
    return false;
  }
  if (!axis && x->shape.rank == 2 && !takes_matrix) {
    ERROR(argument_site(call, 0), "`%s` needs a vector, but this is %s", name,
          shape_text(call->site.e->graph, x->shape));
    return false;
  }
  if (axis && call->builtin->run != run_cumsum) note_look_ahead(call, axis);
  Graph *graph = graph_at(call->site);
  *reduction = (Reduction){graph, axis ? spread_over(graph, x, axis) : x, .axis = axis};
  return true;
}

static Node *sum_of(Reduction over, Node *x) {
  if (over.is_by_column) return make_sum_across(over.graph, x, 1);
  return make(over.graph, NODE(over.axis ? OP_SUM_OVER : OP_SUM, INPUTS(x), .along = over.axis));
}

static Node *largest_of(Reduction over, Node *x) {
  if (over.is_by_column) return make(over.graph, NODE(OP_LARGEST_DOWN, INPUTS(x), .dimension = 1));
  return make(over.graph, NODE(over.axis ? OP_MAX_OVER : OP_LARGEST, INPUTS(x), .along = over.axis));
}

static Node *length_of(Reduction over) {
  return make(over.graph, NODE(OP_LENGTH, .shape = NUMBER_SHAPE, .along = over.axis));
}

static Node *equals(Graph *graph, Node *x, double number) {
  return make_binary(graph, OP_EQUAL, x, make_constant(graph, number));
}

static Node *unless_empty(Reduction over, Node *x) {
  Graph *graph = over.graph;
  return over.axis ? make_select(graph, equals(graph, length_of(over), 0), make_constant(graph, 0), x) : x;
}

Value run_sum(Call *call) {
  Reduction over;
  return start_reduction(call, true, &over) ? tensor_value(sum_of(over, over.x)) : FAILED;
}

Value run_mean(Call *call) {
  Reduction over;
  if (!start_reduction(call, true, &over)) return FAILED;
  Graph *graph = over.graph;
  const Size *sizes = over.x->shape.sizes;
  Node *count = over.axis ? make_binary(graph, OP_MAX, length_of(over), make_constant(graph, 1))
                          : multiply(graph, make_size(graph, sizes[0]), make_size(graph, sizes[1]));
  return tensor_value(divide(graph, sum_of(over, over.x), count));
}

Value run_extreme(Call *call) {
  if (call->arguments.count == 2 && !call->options[0]) return run_elementwise(call);
  if (call->arguments.count == 2) {
    ERROR(call->site, "`%s` takes two inputs, or one and `over:`", call->builtin->name);
    return FAILED;
  }
  Reduction over;
  if (!start_reduction(call, true, &over)) return FAILED;
  Graph *graph = over.graph;
  bool smallest = call->builtin->op == OP_MIN;
  Node *extreme = largest_of(over, smallest ? make_unary(graph, OP_NEGATE, over.x) : over.x);
  if (smallest) extreme = make_unary(graph, OP_NEGATE, extreme);
  return tensor_value(unless_empty(over, extreme));
}

// The parts of a softmax, with the largest taken off so that nothing overflows. If all are -inf, the powers
// are 0, the total is 1, and `largest` is 0.
typedef struct {
  Node *true_largest, *largest, *shifted, *powers, *total;
} Softmax;

static Softmax softmax_parts(Reduction over) {
  Graph *graph = over.graph;
  Softmax parts = {.true_largest = make_unary(graph, OP_DETACH, largest_of(over, over.x))};
  parts.largest = make_select(graph, equals(graph, parts.true_largest, -INFINITY), make_constant(graph, 0),
                              parts.true_largest);
  parts.shifted =
      subtract(graph, over.x,
               over.is_by_column ? make_broadcast(graph, parts.largest, 1, over.x->shape) : parts.largest);
  parts.powers = make_unary(graph, OP_EXP, parts.shifted);
  parts.total = sum_of(over, parts.powers);
  parts.total = add(graph, parts.total, equals(graph, parts.total, 0));
  return parts;
}

Value run_softmax(Call *call) {
  Reduction over;
  if (!start_reduction(call, false, &over)) return FAILED;
  Softmax parts = softmax_parts(over);
  Node *weights =
      multiply(over.graph, parts.powers, divide(over.graph, make_constant(over.graph, 1), parts.total));
  *map_place(over.graph->arena, &call->site.e->probabilities, &weights, sizeof weights) = weights;
  if (over.axis)
    PUSH(over.graph->arena, call->site.e->softmaxes,
         (AxisSoftmax){weights, over.axis, call->site.slot->instance});
  return tensor_value(weights);
}

Value run_log_softmax(Call *call) {
  Reduction over;
  if (!start_reduction(call, false, &over)) return FAILED;
  Softmax parts = softmax_parts(over);
  return tensor_value(subtract(over.graph, parts.shifted, make_unary(over.graph, OP_LOG, parts.total)));
}

static Node *logsumexp_of(Reduction over) {
  Graph *graph = over.graph;
  Softmax parts = softmax_parts(over);
  Node *total = add(graph, make_unary(graph, OP_LOG, parts.total), parts.true_largest);
  // Taking off an infinite largest has given NaN.
  total = make_select(graph, equals(graph, parts.true_largest, INFINITY), parts.true_largest, total);
  return unless_empty(over, total);
}

Value run_logsumexp(Call *call) {
  Reduction over;
  return start_reduction(call, true, &over) ? tensor_value(logsumexp_of(over)) : FAILED;
}

Value run_logmatmulexp(Call *call) {
  Node *vector = argument_of_rank(call, 0, 1), *matrix = argument_of_rank(call, 1, 2);
  if (!vector || !matrix) return FAILED;
  Graph *graph = graph_at(call->site);
  if (!shape_equal(vector->shape, vector_shape(matrix->shape.sizes[0]))) {
    ERROR(call->site, "`logmatmulexp` needs an entry for each row of %s, but the vector is %s",
          shape_text(graph, matrix->shape), shape_text(graph, vector->shape));
    return FAILED;
  }
  Node *terms = add(graph, make_broadcast(graph, vector, 0, matrix->shape), matrix);
  return tensor_value(logsumexp_of((Reduction){graph, terms, .is_by_column = true}));
}

// The first place that holds the largest, negated.
static Node *minus_argmax(Reduction over, Node *places) {
  Graph *graph = over.graph;
  Node *wins = make_binary(graph, OP_EQUAL, over.x, largest_of(over, over.x));
  Node *earliness = make_unary(graph, OP_NEGATE, places);
  return largest_of(over, make_select(graph, wins, earliness, make_constant(graph, -INFINITY)));
}

Value run_argmax(Call *call) {
  Reduction over;
  if (!start_reduction(call, false, &over)) return FAILED;
  Graph *graph = over.graph;
  Node *places = over.axis ? make(graph, NODE(OP_POSITION, .shape = NUMBER_SHAPE, .along = over.axis))
                           : make(graph, NODE(OP_IOTA, .shape = over.x->shape));
  Node *found = make_unary(graph, OP_DETACH, minus_argmax(over, places));
  // No place wins in an empty sequence, or if the largest is NaN.
  return tensor_value(make_select(graph, equals(graph, found, -INFINITY), make_constant(graph, 0),
                                  make_unary(graph, OP_ABS, found)));
}

Value run_cumsum(Call *call) {
  Reduction over;
  if (!start_reduction(call, false, &over)) return FAILED;
  return tensor_value(make(over.graph, NODE(over.axis ? OP_CUMSUM_OVER : OP_CUMSUM, INPUTS(over.x),
                                            .distance = 1, .along = over.axis)));
}

Node *cross_entropy(Graph *graph, Node *logits, Node *token) {
  Softmax parts = softmax_parts((Reduction){graph, .x = logits});
  return add(graph, make_unary(graph, OP_LOG, parts.total),
             subtract(graph, parts.largest, pick_entry(graph, logits, token)));
}

// PyTorch's: the target is the token, less a share that goes to all entries alike.
Node *smooth_labels(Site site, Node *entropy, Node *logits, Node *token) {
  Graph *graph = graph_at(site);
  site.e->signature->smooths = true;
  Node *share = make(graph, NODE(OP_SMOOTHING, .shape = NUMBER_SHAPE));
  Node *mean = divide(graph, make_unary(graph, OP_SUM, logits), make_size(graph, logits->shape.sizes[0]));
  Node *lead = subtract(graph, pick_entry(graph, logits, token), mean);
  // Without smoothing, a logit of -inf must stay harmless.
  return add(graph, entropy,
             make_select(graph, share, multiply(graph, share, lead), make_constant(graph, 0)));
}

Node *log_total(Graph *graph, Node *logits) {
  Softmax parts = softmax_parts((Reduction){graph, .x = logits});
  return add(graph, make_unary(graph, OP_LOG, parts.total), parts.largest);
}

Node *is_likeliest(Graph *graph, Node *logits, Node *token) {
  Node *places = make(graph, NODE(OP_IOTA, .shape = logits->shape));
  return equals(graph, add(graph, minus_argmax((Reduction){graph, .x = logits}, places), token), 0);
}

Value run_cross_entropy(Call *call) {
  Node *logits = argument_of_rank(call, 0, 1);
  Value token = argument_token(call, 1);
  if (!logits || token.kind == VALUE_FAILED) return FAILED;
  Graph *graph = graph_at(call->site);
  Shape wanted = vector_shape(vocabulary_size(graph->arena, token.vocabulary));
  if (shape_equal(logits->shape, wanted)) {
    Node *entropy = cross_entropy(graph, logits, token.node);
    if (token.is_output_port) entropy = smooth_labels(call->site, entropy, logits, token.node);
    return tensor_value(unless_absent(graph, token, entropy));
  }
  ERROR(argument_site(call, 0), "`cross_entropy` needs a logit for each token, %s, but this is %s",
        shape_text(graph, wanted), shape_text(graph, logits->shape));
  return FAILED;
}

Value run_move(Call *call) {
  Value value = argument_value(call, 0);
  if (value.kind != VALUE_TOKEN) value = tensor_value(as_tensor(argument_site(call, 0), value));
  int distance = 0;
  if (call->builtin->op == OP_SHIFT &&
      !as_whole(argument_site(call, 1), argument_value(call, 1), "a shift", &distance))
    return FAILED;
  if (value.kind == VALUE_FAILED) return FAILED;

  Node *axis = call->options[0] ? axis_of(call->site, call->options[0])
                                : axis_of_node(graph_at(argument_site(call, 0)), value.node);
  if (looks_ahead(&NODE(call->builtin->op, .distance = distance))) note_look_ahead(call, axis);
  Graph *graph = graph_at(call->site);
  // Where there is no such position a value becomes 0, which a token must not: that is a real entry.
  bool may_vanish = value.kind == VALUE_TOKEN && call->builtin->op != OP_REVERSE;
  Node *one = make_constant(graph, 1), *moved = may_vanish ? add(graph, value.node, one) : value.node;
  moved = make(graph, NODE(call->builtin->op, INPUTS(spread_over(graph, moved, axis)), .distance = distance,
                           .along = axis));
  value.node = may_vanish ? subtract(graph, moved, one) : moved;
  value.may_be_absent |= may_vanish;
  value.is_output_port = false;
  return value;
}

Value run_measure(Call *call) {
  // A fixed length may serve as a size.
  int fixed = call->builtin->op == OP_LENGTH && !call->options[0]
                  ? find_fixed_axis(call->site, call->arguments.items[0])
                  : NO_AXIS;
  if (fixed != NO_AXIS) return constant_value(axis_in(call->site.e->signature, fixed).length);
  Node *axis = axis_of(call->site, call->options[0] ? call->options[0] : call->arguments.items[0]);
  if (call->options[0])
    axis_of(call->site, call->arguments.items[0])->use = USE_NONE;
  else
    axis->use = USE_IMPLIED;
  if (call->builtin->op == OP_LENGTH) note_look_ahead(call, axis);
  return tensor_value(
      make(graph_at(call->site), NODE(call->builtin->op, .shape = NUMBER_SHAPE, .along = axis)));
}

Value run_previous(Call *call) {
  Value port = argument_value(call, 0);
  if (port.kind == VALUE_FAILED || call->site.e->is_trial) return FAILED;
  if (!port.is_output_port) {
    add_help(ERROR(argument_site(call, 0), "`previous` reads the model's output port"),
             "for any other sequence, use `shift(x, 1)`");
    return FAILED;
  }
  const SeqPort *output = &call->site.e->signature->ports.items[port.node->port];
  if (output->axis == NO_AXIS) {
    ERROR(call->site, "`%s` is no sequence, so it has no previous position", output->name);
    return FAILED;
  }
  port.is_output_port = false;
  port.may_be_absent = seq_first_previous(output) < 0;
  port.node = make(graph_at(call->site),
                   NODE(OP_PREVIOUS, .shape = port.node->shape, .axes = axes_with(EXAMPLE_AXES, output->axis),
                        .port = port.node->port));
  return port;
}

Node *known_of(Graph *graph, const Node *port) {
  return make(graph, NODE(OP_KNOWN, .shape = port->shape, .axes = port->axes, .port = port->port));
}

Value run_known(Call *call) {
  Value port = argument_value(call, 0);
  if (port.kind == VALUE_FAILED || call->site.e->is_trial) return FAILED;
  if ((port.kind != VALUE_TENSOR && port.kind != VALUE_TOKEN) || port.node->op != OP_PORT) {
    add_help(ERROR(argument_site(call, 0), "`known` reads one of the model's ports"),
             "only the data has missing values, so call it on the port and pass the result on");
    return FAILED;
  }
  call->site.e->signature->ports.items[port.node->port].expects_missing = true;
  return tensor_value(known_of(graph_at(call->site), port.node));
}
