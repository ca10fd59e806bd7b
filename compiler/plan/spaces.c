// Finds the loops, and orders each value's axes.
//
// Each cycle is a loop over time, and little else runs in one: input projections, attention's
// keys, the output layer and the weights' gradients all run once, over all positions. While decoding, all
// that varies by hypothesis is one loop.
//
// Inside a loop the stepped axis is outermost, so that a step is one range of rows. Outside, a value takes
// the order of the first loop with the same axes, so that it mostly finds what that loop wrote
// in its own rows.
#include "ir/rewrite.h"
#include "ir/windows.h"
#include "plan/plan.h"

typedef struct {
  Map usual; // from ragged axes to the one that goes outermost
  Recurrences loops;
} Orders;

static Axes usual_order(const Orders *orders, Axes axes) {
  Axes ragged = ragged_axes(axes);
  const int *outermost = map_find(&orders->usual, &ragged, sizeof ragged);
  return outermost ? axes_led_by(axes, *outermost) : axes;
}

// One call of C code adds to the gradients of all its operands, so they run where it does, in a cycle or not.
static int component_that_runs(const Orders *orders, const Node *node) {
  return orders->loops.components.of[(node->op == OP_FOREIGN_GRADIENT ? node->inputs[0] : node)->id];
}

// How `axes` are ordered where `node` is computed.
static Axes order_at(const Orders *orders, const Graph *graph, const Node *node, Axes axes) {
  if (axes.kind == SEQ_SPACE_HYPOTHESES) return axes_led_by(axes, lead_port(graph->signature)->axis);
  if (node->op == OP_HISTORY) return axes_led_by(axes, find_windowed(graph->signature, axes));
  if (node->region) return axes_led_by(axes, graph->regions.items[node->region - 1].query);
  if (node->op == OP_SHOW || (node->op == OP_EXPORT && node->axis != NO_AXIS))
    return axes_led_by(axes, node->axis);
  const Node *delay = orders->loops.of[component_that_runs(orders, node)].delay;
  return delay ? axes_led_by(axes, delay->axis) : usual_order(orders, axes);
}

// Product kernels read whole rows in their own order.
static Node *copy_where_needed(Rewriter *rewriter, Node *node, void *context) {
  const Orders *orders = context;
  if (op_form(node->op) != FORM_PRODUCT || node->region) return NULL;
  Node copy = *node, *inputs[2];
  copy.inputs = inputs;
  for (int i = 0; i < node->input_count; i++) {
    const Node *stored = under_views(node->inputs[i]);
    bool fits = same_rows(order_at(orders, rewriter->from, stored, stored->axes),
                          order_at(orders, rewriter->from, node, stored->axes));
    inputs[i] = mapped_input(rewriter, node, i);
    if (!fits || enters_band(rewriter->to->signature, stored))
      inputs[i] = make_unary(rewriter->to, OP_COPY, inputs[i]);
  }
  return make(rewriter->to, copy);
}

static int add_loop(Plan *plan, TimeLoop loop) {
  PUSH(plan->graph->arena, plan->loops, loop);
  return plan->loops.count - 1;
}

// By all but the alignments, which are the exports that have an axis.
static bool *find_needed(const Graph *graph) {
  bool *is_needed = NEW_ARRAY(graph->arena, bool, graph->nodes.count);
  EACH(result, graph->results)
    if (result) is_needed[result->id] = true;
  EACH(gradient, graph->gradients) is_needed[gradient->id] = true;
  EACH(shown, graph->shown) is_needed[shown->id] = true;
  EACH(export, graph->exports) is_needed[export->id] |= export->op != OP_EXPORT || export->axis == NO_AXIS;
  mark_upstream(graph, is_needed, NULL);
  return is_needed;
}

Plan *choose_spaces(Arena *arena, const Graph *graph, Strategy strategy) {
  Recurrences (*find_loops)(const Graph *) = strategy.optimises ? find_recurrences : find_cycles;
  Orders orders = {.loops = find_loops(graph)};
  EACH(node, graph->nodes) {
    if (!recurrence_of(orders.loops, node)->delay) continue;
    Axes ragged = ragged_axes(node->axes);
    void **usual = map_place(arena, &orders.usual, &ragged, sizeof ragged);
    if (!*usual) *usual = NEW(arena, int, order_at(&orders, graph, node, ragged).list[0]);
  }
  graph = graph_copy(arena, rewrite(graph, copy_where_needed, &orders));
  orders.loops = find_loops(graph);

  Plan *plan = NEW(arena, Plan, graph, strategy.is_for_gpu, strategy.optimises,
                   NEW_ARRAY(arena, Placement, graph->nodes.count), .order = orders.loops.components);
  int *loop_numbers = NEW_ARRAY(arena, int, plan->order.count), decoded = NO_LOOP;
  for (int component = 0; component < plan->order.count; component++) {
    const Node *delay = orders.loops.of[component].delay;
    bool loops = delay && delay->axes.kind != SEQ_SPACE_HYPOTHESES;
    loop_numbers[component] =
        loops ? add_loop(plan, (TimeLoop){delay->distance > 0 ? SEQ_RUN_FORWARD : SEQ_RUN_BACKWARD,
                                          delay->axis, .recurrence = orders.loops.of[component]})
              : NO_LOOP;
  }
  bool *is_needed = find_needed(graph);
  int first_region = plan->loops.count;
  EACH(region, graph->regions)
    add_loop(plan, (TimeLoop){SEQ_RUN_ONCE, region.query, .task_axes = region.task_axes,
                              .region = &graph->regions.items[region_index]});
  EACH(node, graph->nodes) {
    plan->is_of_window |= node->op == OP_CARRIED;
    bool waits = node->axes.kind == SEQ_SPACE_HYPOTHESES;
    if (waits && decoded == NO_LOOP)
      decoded = add_loop(plan, (TimeLoop){SEQ_RUN_DECODED, .axis = lead_port(graph->signature)->axis});
    *placement_of(plan, node) =
        (Placement){.space = order_at(&orders, graph, node, node->axes),
                    .work_space = order_at(&orders, graph, node, work_axes(node)),
                    .loop = node->region ? first_region + node->region - 1
                            : waits      ? decoded
                                         : loop_numbers[component_that_runs(&orders, node)],
                    .only_aligns = !is_needed[node->id] && node->axes.ragged_count > 1 && !node->region &&
                                   (waits || !in_cycle(plan->order, node)),
                    .kernel = -1,
                    .buffer = NO_BUFFER};
  }
  return plan;
}
