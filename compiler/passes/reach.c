#include "passes/reach.h"

#include "ir/flow.h"
#include "ir/waits.h"

static const Reach unbounded = {0, true};

// What a node adds to the reach of its inputs. A frame's is counted from its last position.
static Reach own_reach(const Signature *signature, const Node *node) {
  if (node->op == OP_PORT) { // a missing number is the last one known
    const SeqPort *port = &signature->ports.items[node->port];
    return (Reach){0, port->expects_missing && port->axis != NO_AXIS};
  }
  if (node->op == OP_PREVIOUS) return (Reach){0, signature->ports.items[node->port].vocabulary < 0};
  if (node->axis == NO_AXIS || axis_is_fixed(node->axis)) return (Reach){0};
  int64_t hop = hop_of_axis(signature, node->axis);
  if (node->op == OP_FRAMES) return (Reach){(framing_of(node).size - 1) * hop, false};
  if (node->op == OP_RENAME && enters_band(signature, node))
    return (Reach){axis_in(signature, node->to_axis).band.behind * hop, false};
  if (axis_is_band(signature, node->axis)) return (Reach){0};
  if (node->op == OP_SHIFT || node->op == OP_DELAY)
    return (Reach){node->distance > 0 ? node->distance * hop : 0, false};
  return node->op == OP_FIRST || node->op == OP_CUMSUM_OVER || is_summary(node) ? unbounded : (Reach){0};
}

static Reach further_of(Reach a, Reach b) {
  return (Reach){a.positions > b.positions ? a.positions : b.positions, a.is_unbounded || b.is_unbounded};
}

// A recurrence over a band starts afresh at each position, and one along a fixed axis cannot be.
static bool carries_on(const Signature *signature, Components components, const Node *node) {
  return in_cycle(components, node) && node->op == OP_DELAY && !axis_is_band(signature, node->axis);
}

Reach find_reach(const Graph *model) {
  Arena *arena = model->arena;
  Components components = find_components(model);
  Nodes *members = NEW_ARRAY(arena, Nodes, components.count);
  EACH(node, model->nodes) PUSH(arena, members[components.of[node->id]], node);
  Reach *reaches = NEW_ARRAY(arena, Reach, components.count), found = {0};
  for (int i = 0; i < components.count; i++) {
    Reach before = {0}, own = {0};
    EACH(node, members[i]) {
      for (int input = 0; input < node->input_count; input++)
        before = further_of(before, reaches[components.of[node->inputs[input]->id]]);
      Reach added = own_reach(model->signature, node);
      own.positions += added.positions;
      own.is_unbounded |= added.is_unbounded || carries_on(model->signature, components, node);
    }
    reaches[i] = (Reach){before.positions + own.positions, before.is_unbounded || own.is_unbounded};
  }
  const bool *predicts = find_predicting(model, ALL_OUTPUTS);
  for (int port = model->signature->input_count; port < model->signature->ports.count; port++)
    found.is_unbounded |= model->signature->ports.items[port].form == SEQ_FORM_CTC;
  EACH(node, model->nodes)
    if (predicts[node->id]) found = further_of(found, reaches[components.of[node->id]]);
  return found;
}
