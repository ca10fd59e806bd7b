// A scan: all of a loop's kernels in one function, with the steps inside the tasks.
//   tasks examples, and points of the fixed axes
//     for step
//       each kernel, on that step of those
// A task's part of the state then stays in the nearest cache. A scan that recomputes goes back a chunk at a
// time: first forward through it from its checkpoint, and then backward.
#include "lower/lowering.h"

Axes scan_space(const Plan *plan, Section section) {
  Axes space = axes_with(EXAMPLE_AXES, section.axis), fixed = plan->loops.items[section.loop].task_axes;
  return axes_union(space, fixed);
}

// Only sums over time are left for tasks to share.
Traversal choose_scan_traversal(const Plan *plan, Section section) {
  Traversal traversal = {true, true, .descending_axis = NO_AXIS};
  Axes fixed = plan->loops.items[section.loop].task_axes;
  for (int k = 0; k < section.kernel_count; k++)
    EACH(node, kernel_in(plan, section, k)->nodes) {
      traversal.splits_rows &= !is_shared_along(plan, node, NO_AXIS);
      for (int i = 0; i < fixed.count; i++)
        traversal.splits_slices &= !is_shared_along(plan, node, fixed.list[i]);
    }
  return traversal;
}

// The examples of one task, by their places in the order of lengths.
typedef struct {
  Ref first, end;
  bool is_one;
} Members;

static void lower_step(Lowering *l, Section section, Members members, Ref step, bool recomputed) {
  LoopBuilder *b = l->b;
  Axes rows = axes_with(EXAMPLE_AXES, section.axis);
  Ref first_row = step_first(l, rows, step);
  l->step = step;
  l->first_member = members.first;
  l->end_member = members.end;
  if (!members.is_one)
    l->end_member =
        least(b, members.end, minus(b, step_first(l, rows, plus(b, step, integer(b, 1))), first_row));
  l->first = plus(b, first_row, members.first);
  l->end = plus(b, l->first, minus(b, l->end_member, members.first));
  for (int k = 0; k < section.kernel_count; k++) {
    const Kernel *kernel = kernel_in(l->plan, section, k);
    l->space = kernel->space;
    if (placement_of(l->plan, kernel->nodes.items[0])->is_recomputed == recomputed) lower_kernel(l, kernel);
  }
}

static void lower_steps(Lowering *l, Section section, Members members, Ref first, Ref end, bool recomputed) {
  LoopBuilder *b = l->b;
  bool descends = section.run == SEQ_RUN_BACKWARD && !recomputed;
  WITHIN(b, turn, DO(FOR, ON(first, end), .width = 1, .name = descends ? "turn" : "step")) {
    Ref one = integer(b, 1),
        step = descends ? minus(b, minus(b, plus(b, first, end), one), turn.at) : turn.at;
    if (l->scan->recurrence.has_matrices)
      prefetch_step(l, section, members.first,
                    descends ? minus(b, step, least(b, step, one)) : plus(b, step, one), recomputed);
    lower_step(l, section, members, step, recomputed);
  }
}

static void lower_task(Lowering *l, Section section, Members members) {
  LoopBuilder *b = l->b;
  // The first example is the longest.
  Point longest = {.member = member_in_order(l, members.first)};
  Ref first = argument(l, SEQ_TASK_STEP),
      end = least(b, argument(l, SEQ_TASK_END_STEP), axis_length_at(l, &longest, section.axis));
  if (!l->scan->recurrence.recomputes) {
    lower_steps(l, section, members, first, end, false);
    return;
  }
  Ref chunk_steps = integer(b, SEQ_CHUNK_STEPS), count = divide_up(b, minus(b, end, first), SEQ_CHUNK_STEPS);
  FOR_EACH(b, chunk, count) {
    Ref start = plus(b, first, times(b, minus(b, minus(b, count, integer(b, 1)), chunk.at), chunk_steps));
    Ref stop = least(b, plus(b, start, chunk_steps), end);
    lower_steps(l, section, members, start, stop, true);
    lower_steps(l, section, members, start, stop, false);
  }
}

void place_task(Lowering *l, Axes fixed, Ref slice) {
  LoopBuilder *b = l->b;
  for (int i = fixed.count - 1; i >= 0; i--) {
    Ref length = integer(b, axis_in(l->plan->graph->signature, fixed.list[i]).length);
    Ref outer = i ? build(b, DO(DIVIDE, ON(slice, length))) : integer(b, 0);
    l->task_at[i] = minus(b, slice, times(b, outer, length));
    slice = outer;
  }
}

void lower_scan(Lowering *l, Section section) {
  LoopBuilder *b = l->b;
  l->scan = &l->plan->loops.items[section.loop];
  l->space = scan_space(l->plan, section);
  Traversal traversal = choose_scan_traversal(l->plan, section);
  int examples = l->scan->task_examples;
  Ref first = argument(l, SEQ_TASK_FIRST), end = argument(l, SEQ_TASK_END), size = integer(b, examples);
  Ref groups[] = {integer(b, 0), divide_up(b, minus(b, end, first), examples)},
      slices[] = {argument(l, SEQ_TASK_FIRST_SLICE), argument(l, SEQ_TASK_END_SLICE)};
  WITHIN(b, group, (Instruction){traversal.splits_rows ? DO_TASKS : DO_FOR, 1, groups, 2, .name = "group"})
  WITHIN(b, slice,
         (Instruction){traversal.splits_slices ? DO_TASKS : DO_FOR, 1, slices, 2, .name = "slice"}) {
    Ref member = plus(b, first, times(b, group.at, size)), next = plus(b, member, size);
    place_task(l, l->scan->task_axes, slice.at);
    lower_task(l, section, (Members){member, examples == 1 ? next : least(b, next, end), examples == 1});
  }
}
