// Delays what follows an `overlap` until the frames that it needs are complete.
//   before:  y = overlap[size](frames) + x
//   after:   y = overlap[size](frames) + shift(x, size - 1)
// In a stream, row t of an OVERLAP is its position t - (size - 1). Whatever looks back must find nothing in
// the rows before a value's first position, so those are replaced.
#include "passes/retime.h"

#include "ir/rewrite.h"
#include "passes/passes.h"

// The lag that all its inputs are brought to. Frames must start where they would in the whole sequence.
static int64_t lag_of_inputs(const int64_t *lags, const Node *node) {
  int64_t lag = 0, hop = node->op == OP_FRAMES ? framing_of(node).hop : 1;
  for (int i = 0; i < node->input_count; i++)
    if (lags[node->inputs[i]->id] > lag) lag = lags[node->inputs[i]->id];
  return (lag + hop - 1) / hop * hop;
}

static int64_t lag_of(const int64_t *lags, const Node *node) {
  int64_t lag = lag_of_inputs(lags, node);
  if (node->op == OP_FRAMES) return lag / framing_of(node).hop;
  if (node->op == OP_OVERLAP) return (lag * framing_of(node).hop) + framing_of(node).size - 1;
  return is_overlap_tap(node) && !axis_is_fixed(node->axis) ? lag - node->distance : lag;
}

// No cycle holds an `overlap`, so this ends.
const int64_t *find_lags(const Graph *graph) {
  int64_t *lags = NEW_ARRAY(graph->arena, int64_t, graph->nodes.count);
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    EACH(node, graph->nodes) {
      int64_t lag = lag_of(lags, node);
      has_grown |= lag > lags[node->id];
      lags[node->id] = lag;
    }
  }
  return lags;
}

int64_t find_latency(const Graph *graph, const int64_t *lags) {
  int64_t latency = 0;
  EACH(result, graph->results)
    if (result && lags[result->id] > latency) latency = lags[result->id];
  return latency;
}

static Node *delayed(Graph *graph, Node *x, int64_t distance) {
  if (!distance || !without_spread(x)->axes.ragged_count) return x;
  return make_along(graph, x->axes.list[0], NODE(OP_SHIFT, INPUTS(x), .distance = (int)distance));
}

static Node *starting_at(Graph *graph, Node *x, int64_t lag, Node *before) {
  Node *position = make_position(graph, x->axes.list[0]);
  return make_select(graph, make_binary(graph, OP_LESS, position, make_constant(graph, (double)lag)), before,
                     x);
}

static Node *retime_node(Rewriter *rewriter, Node *node, const int64_t *lags) {
  Graph *graph = rewriter->to;
  bool moves = node->axis != NO_AXIS && !axis_is_fixed(node->axis);
  if (moves && is_overlap_tap(node)) return mapped_input(rewriter, node, 0);
  int64_t lag = lag_of_inputs(lags, node);
  if (!lag || node->op == OP_DELAY) return rewriter_copy(rewriter, node);
  Node copy = *node;
  copy.inputs = NEW_ARRAY(graph->arena, Node *, node->input_count);
  for (int i = 0; i < node->input_count; i++)
    copy.inputs[i] = delayed(graph, mapped_input(rewriter, node, i), lag - lags[node->inputs[i]->id]);
  if (moves && node->op != OP_OVERLAP)
    copy.inputs[0] = starting_at(graph, copy.inputs[0], lag, make_constant(graph, 0));
  return make_along(graph, node->axis, copy);
}

Graph *retime(const Graph *from) {
  const int64_t *lags = find_lags(from);
  Rewriter rewriter = rewriter_new(from, true);
  EACH(node, from->nodes) {
    rewriter_visit(&rewriter, node);
    rewriter.mapped[node->id] = retime_node(&rewriter, node, lags);
  }
  Graph *graph = rewriter_close(&rewriter);
  EACH(state, rewriter.delays) {
    Node **inputs = rewriter.mapped[state->id]->inputs;
    rewriter_visit(&rewriter, state);
    if (lags[state->id]) inputs[0] = starting_at(graph, inputs[0], lags[state->id], inputs[1]);
  }
  int64_t latency = find_latency(from, lags);
  EACH(result, from->results) {
    int port = from->signature->input_count + (result_index / SEQ_RESULT_COUNT);
    if (result && from->signature->ports.items[port].form != SEQ_FORM_CTC)
      graph->results.items[result_index] =
          delayed(graph, graph->results.items[result_index], latency - lags[result->id]);
  }
  graph_finish(graph);
  return graph;
}
