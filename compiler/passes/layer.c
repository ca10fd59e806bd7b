// Has a layer read its inputs from its caller's tensors, and leave its results as such a tensor holds them.
#include "passes/layer.h"

#include "ir/rewrite.h"
#include "passes/passes.h"

static Node *given_node(Graph *graph, int number) {
  const Given *given = &graph->signature->layer->givens.items[number];
  return make(graph, NODE(OP_GIVEN, .shape = given->shape, .axes = given->axes, .given = number));
}

Node *add_given(Graph *graph, Given given) {
  LayerSignature *layer = graph->signature->layer;
  PUSH(graph->arena, layer->givens, given);
  return given_node(graph, layer->givens.count - 1);
}

static Node *read_given(Rewriter *rewriter, Node *node, void *context) {
  (void)context;
  Graph *graph = rewriter->to;
  if (node->op == OP_KNOWN) return make_spread(graph, make_constant(graph, 1), node->shape, node->axes);
  return node->op == OP_PORT ? given_node(graph, node->port) : NULL;
}

// A plain vector can be read where it lies. Passes may cut up or turn any other value.
static Node *as_result(Graph *graph, Node *value, int number) {
  graph->origin = value->origin;
  graph->path = value->path;
  value = make_spread(graph, value, value->shape, axes_union(value->axes, EXAMPLE_AXES));
  bool is_plain = value->shape.rank < 2 && value->axes.count <= 1 && !has_fixed_axes(value->axes);
  return is_plain ? value : make(graph, NODE(OP_EXPORT, INPUTS(value), .export = -1 - number));
}

Graph *for_layer(const Graph *elaborated, bool carries, Diagnostics *diagnostics) {
  const Signature *signature = elaborated->signature;
  EACH(port, signature->ports)
    PUSH(elaborated->arena, signature->layer->givens,
         (Given){GIVEN_INPUT, port_index, .shape = vector_shape(fixed_size(port.width)),
                 axes_with(EXAMPLE_AXES, port.axis)});
  Graph *graph = rewrite(elaborated, read_given, NULL);
  if (carries && !(graph = carry_states(sink_renames(for_training(graph)), diagnostics))) return NULL;
  EACH(result, graph->results) graph->results.items[result_index] = as_result(graph, result, result_index);
  graph_finish(graph);
  return graph;
}
