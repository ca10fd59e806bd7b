#include "passes/streamable.h"

#include "ir/flow.h"
#include "ir/waits.h"
#include "passes/passes.h"
#include "passes/retime.h"

#include <string.h>

enum { MOST_LAG = 1 << 24 }; // it is compared with a position, as a float

typedef struct {
  Arena *arena; // for the messages
  const Signature *signature;
  const Graph *model;
  Streamability found;
} Examiner;

// Ports

static bool is_stepped(const SeqPort *port) { return port->axis != NO_AXIS && port->form != SEQ_FORM_CTC; }

// Why the ports cannot be taken a position at a time, or NULL.
static const char *choose_axis(Examiner *e) {
  const Signature *signature = e->signature;
  const SeqPort *ports = signature->ports.items, *guide = NULL;
  EACH(port, signature->ports) {
    if (port.is_nested)
      return arena_format(e->arena, "`%s` needs the spelling of each word, and a stream takes only tokens",
                          port.name);
    if (port.is_cut_by_word)
      return arena_format(e->arena, "ports lie along the words of `%s`, and a stream takes only its pieces",
                          port.name);
    if (port.form == SEQ_FORM_CRF)
      return arena_format(e->arena, "`crf` chooses the labels of `%s` only once it has seen them all",
                          port.name);
    if (is_stepped(&port) && (!guide || port_index == signature->lead)) guide = &ports[port_index];
  }
  if (!guide) return arena_format(e->arena, "`%s` is no sequence", lead_port(signature)->name);
  EACH(port, signature->ports)
    if (is_stepped(&port) && port.axis != guide->axis)
      return arena_format(e->arena, "`%s` does not lie along `%s`", guide->name, port.name);
  e->found.axis = guide->axis;
  return NULL;
}

// Operations

static bool is_streamed(const Examiner *e, int axis) {
  Axis about = axis_in(e->signature, axis);
  return (about.kind == AXIS_FRAMES ? about.original : axis) == e->found.axis;
}

static bool is_streamed_past(const Examiner *e, int axis) {
  return is_past(axis_in(e->signature, axis)) && is_streamed(e, axis_in(e->signature, axis).band.query);
}

// A copy of an axis does no harm until something works along it, and a band that ends at the present never.
static bool needs_future(const Examiner *e, const Node *node) {
  if (node->axis == NO_AXIS || axis_is_fixed(node->axis) || node->op == OP_POSITION ||
      op_form(node->op) == FORM_NOTE)
    return false;
  if (node->op == OP_RENAME && node->axes.ragged_count > 1)
    return !is_streamed_past(e, node->axis) || !is_streamed_past(e, node->to_axis);
  if (node->op == OP_RENAME)
    return axis_is_band(e->signature, node->to_axis) && !is_streamed_past(e, node->to_axis);
  if (!is_streamed(e, node->axis)) return is_overlap_tap(node) || !is_streamed_past(e, node->axis);
  return looks_ahead(node) && !is_summary(node) && !is_overlap_tap(node) &&
         op_info(node->op)->payload != PAYLOAD_FRAMING;
}

// A mean is also a length, and a running form a `last`, but users know them as reductions.
static const char *words_for(const Examiner *e, const Node *node) {
  bool is_reduction = op_form(node->op) == FORM_ACCUMULATED;
  EACH(other, e->model->nodes)
    is_reduction |= is_summary(other) && is_accumulated(other) &&
                    !memcmp(&other->origin.span, &node->origin.span, sizeof(Span));
  if (is_reduction) return "a reduction";
  if (node->op != OP_RENAME)
    return arena_format(e->arena, "`%s`", op_name(node->op == OP_CUMSUM_OVER ? OP_CUMSUM : node->op));
  if (!axis_is_band(e->signature, node->to_axis)) return "a `seq` input";
  return is_past(axis_in(e->signature, node->to_axis)) ? "`past`" : "`near`";
}

static bool refuse(Examiner *e, const Node *node, const char *obstacle, const char *help) {
  e->found = (Streamability){e->found.axis, 0, obstacle, help, node->origin};
  return false;
}

static bool refuse_look_ahead(Examiner *e, const Node *node) {
  return refuse(e, node,
                arena_format(e->arena, "%s here looks ahead along `%s`, so the model cannot stream",
                             words_for(e, node), e->signature->ports.items[e->found.axis].name),
                is_summary(node)
                    ? "in a stream, what is made of a whole sequence can go only into an output "
                      "that is no sequence"
                    : "a stream may have states, and use `first`, `position`, `cumsum`, `frames`, "
                      "`overlap`, `past(x, W)` and `shift` by 0 or more");
}

// As they are written, so that no optimisation decides which calls a library has.
static bool check_operations(Examiner *e) {
  const bool *needed = find_predicting(e->model, ALL_OUTPUTS);
  EACH(node, e->model->nodes)
    if (needed[node->id] && needs_future(e, node)) return refuse_look_ahead(e, node);
  EACH(node, e->model->nodes)
    if (needed[node->id] && node->op == OP_RENAME && node->axis != NO_AXIS &&
        axis_is_band(e->signature, node->to_axis) &&
        axis_in(e->signature, node->to_axis).band.behind == SEQ_UNBOUNDED)
      return refuse(e, node, "this `past` keeps every position, so the model cannot stream in fixed memory",
                    "`past(x, W)` keeps only the last W");
  return true;
}

// A value along an axis can use only what is there when its own first position is.
static bool check_feedback(Examiner *e, const Graph *graph) {
  const Node **awaited = find_awaited(graph);
  EACH(node, graph->nodes)
    for (int i = 0; i < node->input_count && node->axes.ragged_count; i++) {
      const Node *culprit = awaited[node->inputs[i]->id];
      if (count_awaited(e->signature, culprit) > hop_of_axis(e->signature, node->axes.list[0]))
        return refuse_look_ahead(e, culprit);
    }
  return true;
}

static bool refuse_lateness(Examiner *e, const Node *node, const char *words) {
  return refuse(e, node,
                arena_format(e->arena,
                             "%s here needs a value that `overlap` makes late, so the model cannot stream",
                             words),
                "after `overlap`, a stream may have states, and use `position`, `cumsum`, `frames` and "
                "`shift` by 0 or more");
}

static bool check_lags(Examiner *e, const Graph *graph) {
  const int64_t *lags = find_lags(graph);
  int64_t latency = find_latency(graph, lags);
  EACH(node, graph->nodes) {
    if (node->op == OP_PREVIOUS && latency) return refuse_lateness(e, node, "`previous`");
    if (!lags[node->id]) continue;
    if (!node->axes.ragged_count) return refuse_lateness(e, node, words_for(e, node));
    if (node->axes.ragged_count > 1 || !is_streamed(e, node->axes.list[0]))
      return refuse_lateness(e, node, "`past`");
    if (lags[node->id] > MOST_LAG)
      return refuse(e, node, arena_format(e->arena, "a stream can be at most %d positions late", MOST_LAG),
                    NULL);
  }
  EACH(port, e->signature->ports) {
    const Node *tokens = port.form == SEQ_FORM_CTC ? *result_of(graph, port_index, SEQ_RESULT_OUTPUT) : NULL;
    if (tokens && lags[tokens->id]) return refuse_lateness(e, tokens, "`ctc`");
  }
  e->found.latency = (int)latency;
  return true;
}

Streamability examine_for_streaming(const Graph *model) {
  Examiner e = {model->arena, model->signature, model, {.axis = NO_AXIS}};
  const char *reason = choose_axis(&e);
  if (reason) {
    e.found.obstacle = arena_format(e.arena, "%s cannot stream, as %s", e.signature->name, reason);
    return e.found;
  }
  if (!check_operations(&e)) return e.found;
  Graph borrowed = *model;
  borrowed.arena = arena_new();
  const Graph *running = form_running(for_streaming(&borrowed));
  if (check_feedback(&e, running)) check_lags(&e, running);
  arena_free(borrowed.arena);
  return e.found;
}
