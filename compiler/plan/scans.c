// Decides which loops are scans or persistent, what a task of each is, and in what order it runs.
#include "plan/plan.h"

enum {
  MOST_SCAN_OPERATIONS = 2048, // all are in one function, and LLVM's time grows with the square of that
  TASK_STATE_FLOATS = 2048,    // a quarter of the smallest first-level cache
};

static void mark_recomputed(Plan *plan, const Node *node, const TimeLoop *loop) {
  Placement *placement = placement_of(plan, node);
  if (loop_of(plan, node) != loop || placement->is_recomputed) return;
  placement->is_recomputed = true;
  for (int i = 0; i < node->input_count; i++) mark_recomputed(plan, node->inputs[i], loop);
}

// With the states go the sums that need nothing else of the loop, as each entry is then still in a register.
void order_recomputation(Plan *plan) {
  bool *waits = NEW_ARRAY(plan->graph->arena, bool, plan->graph->nodes.count);
  EACH(node, plan->graph->nodes) {
    const TimeLoop *loop = loop_of(plan, node);
    if (!loop || !loop->recurrence.recomputes) continue;
    waits[node->id] = node->op == OP_DELAY && !is_resumed(node);
    for (int i = 0; i < node->input_count && node->op != OP_DELAY; i++)
      waits[node->id] |= loop_of(plan, node->inputs[i]) == loop && waits[node->inputs[i]->id];
    bool is_sum = node->op == OP_SUM || node->op == OP_SUM_ACROSS;
    if (is_resumed(node) || (is_sum && !waits[node->id])) mark_recomputed(plan, node, loop);
  }
}

// Whether each position of a fixed axis can go through the steps by itself.
static bool is_independent_along(const Plan *plan, const Unit *unit, int axis) {
  EACH(kernel, unit->kernels)
    EACH(node, kernel.nodes) {
      bool is_of_step = axes_hold(node->axes, plan->loops.items[unit->loop].axis);
      if (!axes_hold(kernel.space, axis) || (is_of_step && !axes_hold(node->axes, axis))) return false;
      if (node->op == OP_CUMSUM_OVER && node->axis == axis) return false;
      EACH(read, placement_of(plan, node)->reads)
        if (read.through && read.through->axis == axis && placement_of(plan, read.source)->loop == unit->loop)
          return false;
    }
  return true;
}

// A small state would leave the processor waiting for each step's result, so a task has several examples.
static int count_task_examples(const Plan *plan, const Unit *unit) {
  int64_t floats = 1;
  EACH(kernel, unit->kernels) {
    if (kernel.space.ragged_count > 1) return 1;
    EACH(node, kernel.nodes) {
      const Size *sizes = node->shape.sizes;
      if (sizes[0].terms || sizes[1].terms) return 1;
      int64_t own = sizes[0].fixed * sizes[1].fixed * count_fixed_points(plan->graph->signature, node->axes);
      if (own > floats) floats = own;
    }
  }
  return floats < TASK_STATE_FLOATS ? (int)(TASK_STATE_FLOATS / floats) : 1;
}

// Shared memory is laid out beforehand, so no resident matrix can have a vocabulary's size.
static bool has_fixed_matrices(const Plan *plan, const Unit *unit) {
  EACH(kernel, unit->kernels) {
    const Node *product = placement_of(plan, kernel.nodes.items[0])->product;
    if (product && (product->inputs[1]->shape.sizes[0].terms || product->inputs[1]->shape.sizes[1].terms))
      return false;
  }
  return true;
}

void choose_scans(Plan *plan, Units units) {
  EACH(unit, units) {
    if (unit.loop == NO_LOOP) continue;
    TimeLoop *loop = &plan->loops.items[unit.loop];
    if (!loop->recurrence.delay) continue;
    int operations = 0;
    EACH(kernel, unit.kernels)
      EACH(node, kernel.nodes) operations += placement_of(plan, node)->operations;
    if (loop->recurrence.obstacle) {
      loop->is_persistent =
          plan->is_for_gpu && operations <= MOST_SCAN_OPERATIONS && has_fixed_matrices(plan, &unit);
      continue;
    }
    loop->is_scan = operations <= MOST_SCAN_OPERATIONS || loop->recurrence.recomputes;
    loop->task_examples =
        loop->recurrence.has_matrices || plan->is_for_gpu ? 1 : count_task_examples(plan, &unit);
    loop->task_axes = SINGLE_AXES;
    Axes fixed = fixed_axes(loop->recurrence.delay->axes);
    for (int i = 0; i < fixed.count && loop->task_examples == 1; i++)
      if (is_independent_along(plan, &unit, fixed.list[i]))
        loop->task_axes = axes_with(loop->task_axes, fixed.list[i]);
  }
}

// Within a pass, a sweep writes such a state last of all.
bool is_updated_in_place(const Plan *plan, const Node *next) {
  const Placement *written = placement_of(plan, next);
  const TimeLoop *scan = scan_of(plan, next);
  if (!scan || !scan->recurrence.has_matrices || !is_large_matrix(next) || !op_is_elementwise(next->op))
    return false;
  // An answer takes a step for the unfinished frame, and must leave the state before it as it was.
  if (written->moment.hop > 1) return false;
  for (int k = written->kernel;
       k < plan->kernels.count && scan_of(plan, plan->kernels.items[k].nodes.items[0]) == scan; k++)
    EACH(reader, plan->kernels.items[k].nodes)
      EACH(read, placement_of(plan, reader)->reads)
        if (read.source == next && is_carried(plan, reader, read) &&
            (k > written->kernel || placement_of(plan, reader)->phase > written->phase))
          return false;
  return true;
}
