// Moves a sum over time into the loop that makes its terms.
//   before:  loop { dz = ... }   db = sum of dz
//   after:   loop { dz = ...; db += dz }
// The terms are then added while they are still in registers. For attention's keys and memory this also
// spares computing each source-target pair once more.
#include "plan/plan.h"

// The loop that is the last thing `sum` waits for, if it needs only the current step of it.
static int loop_to_join(const Plan *plan, const Node *sum) {
  Components order = plan->order;
  const Placement *placement = placement_of(plan, sum);
  const Node *latest = NULL;
  EACH(read, placement->reads)
    if (placement_of(plan, read.source)->kind == PLACED_IN_KERNEL &&
        (!latest || order.of[read.source->id] > order.of[latest->id]))
      latest = read.source;
  if (!latest || !in_cycle(order, latest)) return NO_LOOP;
  if (plan->graph->signature->layer &&
      sum->is_backward != loop_of(plan, latest)->recurrence.delay->is_backward)
    return NO_LOOP;

  int loop = placement_of(plan, latest)->loop, axis = plan->loops.items[loop].axis;
  if (!axes_hold(placement->work_space, axis) || axes_hold(sum->axes, axis)) return NO_LOOP;
  EACH(read, placement->reads)
    if (placement_of(plan, read.source)->loop == loop && read.through && read.through->axis == axis &&
        placement_of(plan, read.through)->loop != loop)
      return NO_LOOP;
  return loop;
}

void sink_accumulations(Plan *plan) {
  EACH(node, plan->graph->nodes) {
    Placement *placement = placement_of(plan, node);
    if (node->op != OP_SUM_OVER || placement->loop != NO_LOOP) continue;
    placement->loop = loop_to_join(plan, node);
    if (placement->loop != NO_LOOP)
      placement->work_space = axes_led_by(node->inputs[0]->axes, plan->loops.items[placement->loop].axis);
  }
}
