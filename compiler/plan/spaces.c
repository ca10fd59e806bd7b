// Finds the loops, and orders each value's axes.
//
// Each cycle is a loop over time, and only what is in a cycle runs in one: input projections, attention's
// keys, the output layer and the weights' gradients all run once, over all positions. While decoding, all
// that varies by hypothesis is one loop.
//
// Inside a loop the stepped axis is outermost, so that a step is one range of rows. Outside, a value takes
// the order of the first loop with the same axes, so that it mostly finds what that loop wrote
// in its own rows.
#include "ir/flow.h"
#include "ir/rewrite.h"
#include "plan/plan.h"

typedef struct {
  Map usual; // from ragged axes to the one that goes outermost
  Components components;
  const Node **delays; // by component, one of its delays
} Orders;

static void find_loops(Orders *orders, const Graph *graph) {
  orders->components = find_components(graph);
  orders->delays = NEW_ARRAY(graph->arena, const Node *, orders->components.count);
  EACH(node, graph->nodes)
    if (node->op == OP_DELAY && in_cycle(orders->components, node))
      orders->delays[orders->components.of[node->id]] = node;
}

static Axes usual_order(const Orders *orders, Axes axes) {
  Axes ragged = ragged_axes(axes);
  const int *outermost = map_find(&orders->usual, &ragged, sizeof ragged);
  return outermost ? axes_led_by(axes, *outermost) : axes;
}

// One call of C code adds to the gradients of all its operands, so they run where it does, in a cycle or not.
static int component_that_runs(const Orders *orders, const Node *node) {
  return orders->components.of[(node->op == OP_FOREIGN_GRADIENT ? node->inputs[0] : node)->id];
}

// How `axes` are ordered where `node` is computed.
static Axes order_at(const Orders *orders, const Graph *graph, const Node *node, Axes axes) {
  if (axes.kind == SEQ_SPACE_HYPOTHESES) return axes_led_by(axes, output_port(graph->signature)->axis);
  if (node->op == OP_SHOW || (node->op == OP_EXPORT && node->axis != NO_AXIS))
    return axes_led_by(axes, node->axis);
  const Node *delay = orders->delays[component_that_runs(orders, node)];
  return delay ? axes_led_by(axes, delay->axis) : usual_order(orders, axes);
}

// Product kernels read whole rows in their own order.
static Node *copy_where_needed(Rewriter *rewriter, Node *node, void *context) {
  const Orders *orders = context;
  if (op_form(node->op) != FORM_PRODUCT) return NULL;
  Node copy = *node, *inputs[2];
  copy.inputs = inputs;
  for (int i = 0; i < node->input_count; i++) {
    const Node *stored = under_views(node->inputs[i]);
    bool fits = same_rows(order_at(orders, rewriter->from, stored, stored->axes),
                          order_at(orders, rewriter->from, node, stored->axes));
    inputs[i] = mapped_input(rewriter, node, i);
    if (!fits) inputs[i] = make_unary(rewriter->to, OP_COPY, inputs[i]);
  }
  return make(rewriter->to, copy);
}

static int add_loop(Plan *plan, SeqRun run, int axis) {
  PUSH(plan->graph->arena, plan->loops, (Section){.run = run, .axis = axis});
  return plan->loops.count - 1;
}

Plan *choose_spaces(Arena *arena, const Graph *graph) {
  Orders orders = {0};
  find_loops(&orders, graph);
  EACH(node, graph->nodes) {
    if (!in_cycle(orders.components, node)) continue;
    Axes ragged = ragged_axes(node->axes);
    void **usual = map_place(arena, &orders.usual, &ragged, sizeof ragged);
    if (!*usual) *usual = NEW(arena, int, order_at(&orders, graph, node, ragged).list[0]);
  }
  graph = graph_copy(arena, rewrite(graph, copy_where_needed, &orders));
  find_loops(&orders, graph);

  Plan *plan =
      NEW(arena, Plan, .graph = graph, .placements = NEW_ARRAY(arena, Placement, graph->nodes.count));
  int *loop_of = NEW_ARRAY(arena, int, orders.components.count), decoded = NO_LOOP;
  for (int component = 0; component < orders.components.count; component++) {
    const Node *delay = orders.delays[component];
    bool loops = delay && delay->axes.kind != SEQ_SPACE_HYPOTHESES;
    loop_of[component] =
        loops ? add_loop(plan, delay->distance > 0 ? SEQ_RUN_FORWARD : SEQ_RUN_BACKWARD, delay->axis)
              : NO_LOOP;
  }
  EACH(node, graph->nodes) {
    Axes work = node->axes;
    for (int i = 0; works_at_inputs(node) && i < node->input_count; i++)
      work = axes_union(work, node->inputs[i]->axes);
    bool waits = node->axes.kind == SEQ_SPACE_HYPOTHESES;
    if (waits && decoded == NO_LOOP)
      decoded = add_loop(plan, SEQ_RUN_DECODED, output_port(graph->signature)->axis);
    *placement_of(plan, node) =
        (Placement){.space = order_at(&orders, graph, node, node->axes),
                    .work_space = order_at(&orders, graph, node, work),
                    .loop = waits ? decoded : loop_of[component_that_runs(&orders, node)],
                    .kernel = -1,
                    .buffer = NO_BUFFER};
  }
  return plan;
}
