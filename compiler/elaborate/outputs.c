// A model's outputs and the terms of its loss, which become the graph's results.
#include "elaborate/builtins.h"
#include "ir/flow.h"

#include <string.h>

// Outputs

Node *fit_to_output(Site site, Value value, Value target, bool spreads) {
  Elaborator *e = site.e;
  const char *name = e->signature->ports.items[target.node->port].name;
  Node *node = as_tensor(site, value);
  if (!node) return NULL;

  Graph *graph = graph_at(site);
  bool is_token = target.kind == VALUE_TOKEN;
  Shape wanted = is_token ? vector_shape(vocabulary_size(e->arena, target.vocabulary)) : target.node->shape;
  if (shape_is_single(wanted) && !node->shape.rank) node = make_slice(graph, node, fixed_size(0), wanted);
  if (!shape_equal(node->shape, wanted)) {
    Diagnostic *error =
        ERROR(site, "`%s` needs %s%s, but this is %s", name, is_token ? "a logit for each token, " : "",
              shape_text(graph, wanted), describe(site, value));
    if (has_fixed_axes(node->axes))
      advise_joining(e, error, node->axes);
    else
      add_help(error, "end with `dense[size(%s)](...)`", name);
    return NULL;
  }
  if (!spreads) return node;
  node = spread_along(graph, node, wanted, target.node);
  oblige(site, MUST_FIT_OUTPUT, node, target.node, name);
  return node;
}

// NULL if all is. Text is missing only where it is a row of a series at a time that the data skips, or lies
// beside the end token of another, or beside a later piece of a word.
static Node *find_known(Graph *graph, Value target) {
  const Signature *signature = graph->signature;
  const SeqPort *own = &signature->ports.items[target.node->port];
  bool may_be_missing = !seq_port_is_text(own) ||
                        (own->axis >= signature->input_count && own->axis != target.node->port) ||
                        seq_lies_along_pieces(signature->ports.items, target.node->port);
  EACH(port, signature->ports) may_be_missing |= port.kind == SEQ_PORT_SERIES;
  return may_be_missing ? known_of(graph, target.node) : NULL;
}

static Node *where_known(Graph *graph, Node *known, Node *value) {
  return known ? multiply(graph, known, value) : value;
}

Node *mean_squared_error(Graph *graph, Node *output, Node *target, Node *known) {
  Node *miss = where_known(graph, known, subtract(graph, output, target));
  return divide(graph, make_unary(graph, OP_SUM, multiply(graph, miss, miss)),
                make_size(graph, miss->shape.sizes[0]));
}

// Returns its default loss if that `is_wanted`. NULL after an error.
static Node *read_output(Slot *slot, Elaborator *e, Value target, bool is_wanted) {
  Site site = {e, slot, slot->expr->span};
  Value value = read_slot(site, slot);
  if (target.kind == VALUE_FAILED) return NULL;
  Node *known = find_known(graph_at(site), target);
  if (value.kind == VALUE_WRAPPED) return unwrap_output(site, value.wrapper, target, known);
  Node *output = fit_to_output(site, value, target, true);
  if (!output) return NULL;

  Graph *graph = graph_at(site);
  Node **results = result_of(graph, target.node->port, 0);
  results[SEQ_RESULT_OUTPUT] = output;
  if (target.kind != VALUE_TOKEN)
    return results[SEQ_RESULT_ERROR] = mean_squared_error(graph, output, target.node, known);
  Node *entropy = cross_entropy(graph, output, target.node);
  results[SEQ_RESULT_ERROR] = where_known(graph, known, entropy);
  results[SEQ_RESULT_LOG_TOTAL] = log_total(graph, output);
  results[SEQ_RESULT_HIT] = where_known(graph, known, is_likeliest(graph, output, target.node));
  return is_wanted ? where_known(graph, known, smooth_labels(site, entropy, output, target.node)) : NULL;
}

// The definition has been checked, so there is one.
static Slot *find_return(const Instance *model, const char *output) {
  EACH(slot, model->returns)
    if (!slot->equation->is_named || !strcmp(slot->name.text, output)) return slot;
  return NULL;
}

bool has_outputs(const Graph *graph) {
  for (int port = graph->signature->input_count; port < graph->signature->ports.count; port++)
    if (!*result_of(graph, port, SEQ_RESULT_OUTPUT)) return false;
  return !graph->signature->layer;
}

// The loss

static Node *read_loss(Elaborator *e, Slot *slot) {
  Site site = {e, slot, slot->expr->span};
  Value value = read_slot(site, slot);
  Node *loss = as_tensor(site, value);
  if (!loss) return NULL;
  if (!shape_is_single(loss->shape)) {
    add_help(ERROR(site, "a `loss` is one number, but this is %s", describe(site, value)),
             "reduce it with `sum` or `mean`");
    return NULL;
  }
  // Even a loss made of weights alone counts once for each example.
  Graph *graph = graph_at(site);
  Node *example = make(graph, NODE(OP_PORT, .shape = NUMBER_SHAPE, .axes = EXAMPLE_AXES));
  loss = spread_along(graph, make_slice(graph, loss, fixed_size(0), NUMBER_SHAPE), NUMBER_SHAPE, example);
  oblige(site, MUST_LEAVE_WORDS, loss, NULL, NULL);
  return loss;
}

static void add_term(Elaborator *e, SeqLossTerm term, Node *loss) {
  PUSH(e->arena, e->signature->losses, term);
  PUSH(e->arena, e->graph->results, loss);
}

// The output whose default a `loss` is, as `path.loss` may be. Otherwise -1.
static int find_default(const Slot *loss, Node *const *defaults, const Signature *signature) {
  for (int port = signature->input_count; port < signature->ports.count; port++)
    if (loss->value.kind == VALUE_TENSOR && loss->value.node == defaults[port]) return port;
  return -1;
}

void read_outputs(Elaborator *e, Instance *model, const Value *ports) {
  const Signature *signature = e->signature;
  for (int i = 0; i < seq_result_number(count_outputs(signature), 0); i++)
    PUSH(e->arena, e->graph->results, NULL);
  Node **defaults = NEW_ARRAY(e->arena, Node *, signature->ports.count);
  for (int port = signature->input_count; port < signature->ports.count; port++) {
    const char *name = signature->ports.items[port].name;
    defaults[port] = read_output(find_return(model, name), e, ports[port], !model->losses.count);
    if (!model->losses.count)
      add_term(e, (SeqLossTerm){name, SEQ_LOSS_DEFAULT, .port = port}, defaults[port]);
  }
  EACH(slot, model->losses) {
    Node *loss = read_loss(e, slot);
    int port = find_default(slot, defaults, signature);
    add_term(e, (SeqLossTerm){slot->name.text, port < 0 ? SEQ_LOSS_OWN : SEQ_LOSS_DEFAULT, .port = port},
             loss);
  }
}

// Whether the node is a multiple of `factor`. The depth keeps shared parts from taking exponential time.
static bool is_multiple(const Node *node, const Node *factor, int depth) {
  if (node == factor) return true;
  return depth > 0 && (node->op == OP_MULTIPLY || node->op == OP_DIVIDE) &&
         (is_multiple(node->inputs[0], factor, depth - 1) ||
          (node->op == OP_MULTIPLY && is_multiple(node->inputs[1], factor, depth - 1)));
}

// Whether a loss reads an output without asking what is `known` of it. The loss of `crf` asks for itself, and
// is 0 where the output is missing, but that masks nothing which is added to it.
static bool reads_unmasked(const Graph *graph, Node *loss, int port) {
  enum { DEEPEST = 6 };
  const Node *path_loss = graph->signature->ports.items[port].form == SEQ_FORM_CRF
                              ? *result_of(graph, port, SEQ_RESULT_ERROR)
                              : NULL;
  bool *is_seen = NEW_ARRAY(graph->arena, bool, graph->nodes.count), reads = false;
  Nodes waiting = {0};
  PUSH(graph->arena, waiting, loss);
  while (waiting.count) {
    const Node *node = waiting.items[--waiting.count];
    if (is_seen[node->id] || (path_loss && is_multiple(node, path_loss, DEEPEST))) continue;
    is_seen[node->id] = true;
    if (node->op == OP_KNOWN && node->port == port) return false;
    reads |= reads_output(graph->signature, node) && node->port == port;
    for (int i = 0; i < node->input_count; i++) PUSH(graph->arena, waiting, node->inputs[i]);
  }
  return reads;
}

static void note_unmasked(Elaborator *e, SeqLossTerm *term, Node *loss) {
  const Signature *signature = e->signature;
  const SeqPort *ports = signature->ports.items;
  for (int port = signature->input_count; port < signature->ports.count; port++) {
    if (!reads_unmasked(e->graph, loss, port)) continue;
    if (!term->unmasked) term->port = port;
    term->unmasked |= 1U << (port - signature->input_count);
    if (seq_lies_along_pieces(ports, port))
      add_help(error_at(e->diagnostics, loss->origin,
                        "this `loss` reads `%s` at every piece, but only a word's first piece has a value",
                        ports[port].name),
               "multiply its terms by `known(%s)`", ports[port].name);
  }
}

void finish_losses(Elaborator *e) {
  Nodes losses = losses_of(e->graph);
  EACH(loss, losses) {
    SeqLossTerm *term = &e->signature->losses.items[loss_index];
    losses.items[loss_index] = average_fixed_points(e->graph, loss);
    if (term->kind == SEQ_LOSS_OWN) note_unmasked(e, term, loss);
  }
}

// The lead

static bool is_generated(const Signature *signature, int port) {
  return signature->ports.items[port].axis == port && signature->ports.items[port].form != SEQ_FORM_CTC;
}

static void refuse_second_lead(Elaborator *e, Origin origin, int port) {
  const SeqPort *ports = e->signature->ports.items;
  add_help(error_at(e->diagnostics, origin,
                    "both `%s` and `%s` would be decoded step by step, and only one output can be",
                    ports[e->signature->lead].name, ports[port].name),
           "lay one `along` the other or along an input, and let `previous` read only the first");
}

void choose_lead(Elaborator *e) {
  Signature *signature = e->signature;
  const Graph *graph = e->graph;
  signature->lead = signature->input_count;
  if (!has_outputs(graph)) return;
  for (int port = signature->ports.count - 1; port >= signature->input_count; port--)
    if (signature->ports.items[port].form == SEQ_FORM_CTC) signature->lead = port;

  bool is_settled = false;
  for (int port = signature->input_count; port < signature->ports.count; port++) {
    if (!is_generated(signature, port)) continue;
    if (is_settled)
      refuse_second_lead(e, (*result_of(graph, port, SEQ_RESULT_OUTPUT))->origin, port);
    else
      signature->lead = port;
    is_settled = true;
  }
  const bool *needed = find_predicting(graph, ALL_OUTPUTS);
  EACH(node, graph->nodes) {
    if (node->op != OP_PREVIOUS || !needed[node->id]) continue;
    const SeqPort *port = &signature->ports.items[node->port];
    if (port->form == SEQ_FORM_CRF || port->form == SEQ_FORM_CTC)
      add_help(error_at(e->diagnostics, node->origin,
                        "`%s` is chosen all at once, so no `return` can read `previous(%s)`", port->name,
                        port->name),
               "leave out either `previous` or `%s`", port->form == SEQ_FORM_CRF ? "crf" : "ctc");
    else if (is_settled && node->port != signature->lead)
      refuse_second_lead(e, node->origin, node->port);
    else
      signature->lead = node->port;
    is_settled = true;
  }
}
