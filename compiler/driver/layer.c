// Describes a layer's tensors for python/seqc/torch/_interface.py, which says what each field means.
#include "driver/layer.h"

#include "passes/layer.h"
#include "passes/passes.h"

#include <jansson.h>
#include <stdlib.h>

static void append(json_t *array, int64_t number) { json_array_append_new(array, json_integer(number)); }

static json_t *with_shape(json_t *sizes, Shape shape) {
  for (int i = 0; i < shape.rank; i++) append(sizes, shape.sizes[i].fixed);
  return sizes;
}

static json_t *with_layout(json_t *tensor, const Signature *signature, Shape shape, Axes axes) {
  json_t *sequences = json_array(), *sizes = json_array();
  for (int sequence = 0; sequence < count_sequences(signature); sequence++)
    for (int i = 0; i < axes.ragged_count; i++)
      if (axis_in(signature, axes.list[i]).sequence == sequence) append(sequences, sequence);
  for (int i = axes.ragged_count; i < axes.count; i++) append(sizes, axis_in(signature, axes.list[i]).length);
  json_object_set_new(tensor, "sequences", sequences);
  json_object_set_new(tensor, "row", with_shape(sizes, shape));
  return tensor;
}

static json_t *describe_weights(const Signature *signature) {
  json_t *all = json_array();
  EACH(weight, signature->weights) {
    json_t *sizes = json_array();
    if (weight.stack) append(sizes, weight.stack);
    json_array_append_new(all, json_pack("{ss so sf sf}", "path", weight.path, "shape",
                                         with_shape(sizes, weight.shape), "rate", weight.rate_factor, "decay",
                                         weight.decay_factor));
  }
  return all;
}

static json_t *describe_sequences(const Signature *signature) {
  json_t *all = json_array();
  Ints earlier = signature->layer->earlier;
  for (int sequence = 0, count = count_sequences(signature); sequence < count; sequence++) {
    SeqFraming framing = framing_in(signature, sequence);
    int place = sequence - (count - earlier.count);
    json_array_append_new(all,
                          json_pack("{si si si}", "port", signature->ports.items[framing.port].axis, "hop",
                                    framing.hop, "earlier", place < 0 ? 0 : earlier.items[place]));
  }
  return all;
}

static json_t *describe_givens(const Signature *signature) {
  static const char *const roles[] = {
      [GIVEN_INPUT] = "input", [GIVEN_STATE] = "state", [GIVEN_FLAG] = "flag", [GIVEN_SHIFTED] = "shifted"};
  json_t *all = json_array();
  EACH(given, signature->layer->givens) {
    const char *name = given.role == GIVEN_INPUT ? signature->ports.items[given.owner].name
                                                 : signature->layer->states.items[given.owner].path;
    json_t *tensor =
        json_pack("{ss ss si}", "name", name, "role", roles[given.role], "reach", given.distance);
    json_array_append_new(all, with_layout(tensor, signature, given.shape, given.axes));
  }
  return all;
}

static json_t *describe_results(const Graph *graph) {
  json_t *all = json_array();
  EACH(result, graph->results) {
    LayerState state =
        result_index ? graph->signature->layer->states.items[result_index - 1] : (LayerState){"", 0};
    json_t *tensor = json_pack("{ss ss si}", "name", state.path, "role", result_index ? "state" : "output",
                               "reach", state.reach);
    json_array_append_new(all, with_layout(tensor, graph->signature, result->shape, result->axes));
  }
  return all;
}

static bool draws(const Graph *graph) {
  EACH(node, graph->nodes)
    if (node->op == OP_RANDOM) return true;
  return false;
}

static bool check_states(const Graph *graph, Diagnostics *diagnostics) {
  const Signature *signature = graph->signature;
  EACH(state, signature->layer->states) {
    const Node *result = graph->results.items[1 + state_index];
    if (fits_layer_tensor(signature, result->axes)) continue;
    error_at(diagnostics, result->origin,
             "this layer cannot take or return a state, as `%s` pairs a sequence with itself", state.path);
    return false;
  }
  return true;
}

Graph *prepare_layer(Arena *arena, Program *program, LayerRequest request, bool carries,
                     Diagnostics *diagnostics) {
  Graph *graph = elaborate_layer(arena, program, request, diagnostics);
  if (!graph || !(graph = for_layer(graph, carries, diagnostics)) || !check_states(graph, diagnostics))
    return NULL;
  const Signature *signature = graph->signature;
  json_t *all = json_pack("{so so so so sb sb}", "weights", describe_weights(signature), "sequences",
                          describe_sequences(signature), "givens", describe_givens(signature), "results",
                          describe_results(graph), "draws_in_training", draws(graph), "draws_otherwise",
                          draws(for_evaluation(graph)));
  char *text = json_dumps(all, JSON_COMPACT);
  signature->layer->description = arena_format(arena, "%s", text);
  free(text);
  json_decref(all);
  return graph;
}
