// A scan: all of a loop's kernels in one function, with the steps inside the tasks.
//   tasks examples, and points of the fixed axes
//     for step
//       each kernel, on that step of those
// A task's part of the state then stays in the nearest cache. A scan that recomputes goes back a chunk at a
// time: first forward through it from its checkpoint, and then backward.
//
// On a GPU a task is a block's, or a warp's if it has matrices of its own. A persistent loop is the same with
// products in it, and its task is a group of blocks that hold the weights between them.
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
  traversal.splits_slices &= traversal.splits_rows || !plan->is_for_gpu;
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
  add_barrier(l);
}

static void lower_steps(Lowering *l, Section section, Members members, Ref first, Ref end, bool recomputed) {
  LoopBuilder *b = l->b;
  bool descends = section.run == SEQ_RUN_BACKWARD && !recomputed;
  WITHIN(b, turn, DO(FOR, ON(first, end), .width = 1, .name = descends ? "turn" : "step")) {
    Ref one = integer(b, 1),
        step = descends ? minus(b, minus(b, plus(b, first, end), one), turn.at) : turn.at;
    if (l->scan->recurrence.has_matrices && !l->plan->is_for_gpu)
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
  bool is_one = l->scan->task_examples == 1;
  l->is_one_warp = l->plan->is_for_gpu && is_scanned_by_warps(l->scan);
  if (l->scan->is_persistent) load_residents(l);
  Ref zero = integer(b, 0), one = integer(b, 1), first = argument(l, SEQ_TASK_FIRST),
      end = argument(l, SEQ_TASK_END);
  Ref size = l->scan->is_persistent ? argument(l, SEQ_TASK_GROUP) : integer(b, l->scan->task_examples);
  Ref groups = build(b, DO(DIVIDE, ON(plus(b, minus(b, end, first), minus(b, size, one)), size)));
  Points outer = {0};
  if (!traversal.splits_rows) keep_to_one_worker(l, &outer);
  WITHIN(b, group, LOOP(traversal.splits_rows ? DO_TASKS : DO_FOR, zero, groups, 1, "group"))
  WITHIN(b, slice,
         LOOP(traversal.splits_slices ? DO_TASKS : DO_FOR, argument(l, SEQ_TASK_FIRST_SLICE),
              argument(l, SEQ_TASK_END_SLICE), 1, "slice")) {
    Ref member = plus(b, first, times(b, group.at, size)), next = plus(b, member, size);
    place_task(l, l->scan->task_axes, slice.at);
    lower_task(l, section, (Members){member, is_one ? next : least(b, next, end), is_one});
  }
  close_points(l, &outer);
}
