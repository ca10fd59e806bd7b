#include "plan/plan.h"

#include <stdlib.h>

Plan *make_plan(Arena *arena, const Graph *graph, Strategy strategy) {
  Plan *plan = choose_spaces(arena, graph, strategy);
  if (strategy.is_of_stream) choose_moments(plan);
  order_recomputation(plan);
  choose_placements(plan);
  if (plan->fuses) sink_accumulations(plan);
  if (graph->signature->layer) defer_backward(plan);
  Units units = fuse_kernels(plan);
  if (plan->fuses) choose_scans(plan, units);
  form_stages(plan, units);
  assign_buffers(plan);
  return plan;
}

const TimeLoop *loop_of(const Plan *plan, const Node *node) {
  int loop = placement_of(plan, node)->loop;
  return loop == NO_LOOP ? NULL : &plan->loops.items[loop];
}

const TimeLoop *scan_of(const Plan *plan, const Node *node) {
  const TimeLoop *loop = loop_of(plan, node);
  return loop && loop->is_scan ? loop : NULL;
}

Axes axes_in_row(const Plan *plan, const Buffer *buffer) {
  Axes fixed = fixed_axes(buffer->node->axes);
  if (buffer->keep == SEQ_KEEP_CHUNK || buffer->keep == SEQ_KEEP_TILE)
    return fixed_axes(axes_beyond(fixed, loop_of(plan, buffer->node)->task_axes));
  return buffer->keep == SEQ_KEEP_TASK ? SINGLE_AXES : fixed;
}

bool is_carried(const Plan *plan, const Node *reader, Read read) {
  int loop = placement_of(plan, reader)->loop;
  return read.through && read.through->op == OP_DELAY && loop != NO_LOOP &&
         placement_of(plan, read.through)->loop == loop;
}

bool is_row_local(const Plan *plan, const Node *reader, Read read) {
  return !read.through && !works_at_inputs(read.source) &&
         axes_equal(placement_of(plan, read.source)->space, placement_of(plan, reader)->work_space);
}

bool is_stepped_by(Axes space, int axis) {
  return space.kind == SEQ_SPACE_EXAMPLES && space.ragged_count && space.list[0] == axis;
}

bool is_step_local(const Plan *plan, const Node *reader, Read read, int axis) {
  const Node *through = read.through;
  if (through && (through->axis == axis || (through->op == OP_RENAME && through->to_axis == axis)))
    return false;
  return is_stepped_by(placement_of(plan, read.source)->space, axis) &&
         is_stepped_by(placement_of(plan, reader)->work_space, axis);
}

int reach_of(const Plan *plan, const Node *through) {
  const Signature *signature = plan->graph->signature;
  if (!through || axis_is_fixed(through->axis) || axis_is_band(signature, through->axis)) return 0;
  // A window starts with a hop, so only the rest of a frame lies before it.
  if (through->op == OP_FRAMES)
    return framing_of(through).size - (is_history_export(through) ? framing_of(through).hop : 1);
  if (enters_band(signature, through)) return axis_in(signature, through->to_axis).band.behind;
  return op_info(through->op)->payload == PAYLOAD_DISTANCE ? abs(through->distance) : 0;
}

int64_t count_ring_steps(const Buffer *buffer, int written) {
  int64_t steps = 1;
  while (steps < written + (int64_t)buffer->reach) steps *= 2;
  return steps;
}

int summed_places(const Plan *plan, const Node *node) {
  if (!is_accumulated(node)) return 0;
  Axes work = placement_of(plan, node)->work_space;
  const TimeLoop *loop = loop_of(plan, node);
  int stepped = loop && !loop->region ? loop->axis : NO_AXIS,
      places = sums_members(work, node->axes) ? ACROSS_EXAMPLES : 0;
  for (int i = 0; i < work.count; i++)
    if (work.list[i] != stepped && !axes_hold(node->axes, work.list[i])) places |= 1 << i;
  return places;
}

KernelKind kernel_kind_for(const Plan *plan, const Node *node) {
  if (placement_of(plan, node)->product) return KERNEL_PRODUCT;
  if (op_form(node->op) == FORM_FOREIGN) return KERNEL_FOREIGN;
  if (node->op == OP_DOTS || node->op == OP_WEIGHTED_SUM) return KERNEL_CONTRACT;
  return node->op == OP_OUTER_SUM ? KERNEL_OUTER : node->op == OP_BLOCK ? KERNEL_PACK : KERNEL_SWEEP;
}

const char *kernel_kind_name(KernelKind kind) {
  return (const char *[]){"sweep",  "fill",     "product", "outer",  "pack",
                          "extern", "contract", "scan",    "region", "loop"}[kind];
}

static const char *keep_text(const Plan *plan, int number) {
  if (number == NO_BUFFER) return ":register";
  const Buffer *buffer = &plan->buffers.items[number];
  if (buffer->keep == SEQ_KEEP_RING && buffer->reach == SEQ_UNBOUNDED) return ":all-steps";
  if (buffer->keep == SEQ_KEEP_RING && buffer->reach)
    return arena_format(plan->graph->arena, ":%d-steps", (int)count_ring_steps(buffer, 1));
  return (const char *[]){[SEQ_KEEP_ALL] = "",
                          [SEQ_KEEP_BLOCK] = ":block",
                          [SEQ_KEEP_RING] = ":step",
                          [SEQ_KEEP_TASK] = ":task",
                          [SEQ_KEEP_TILE] = ":tile",
                          [SEQ_KEEP_CHUNK] = ":chunk",
                          [SEQ_KEEP_CHECKPOINTS] = ":checkpoints"}[buffer->keep];
}

static void print_kernel(FILE *out, const Plan *plan, const Kernel *kernel) {
  fprintf(out, "      %s %s:", kernel_kind_name(kernel->kind), axes_text(plan->graph, kernel->space));
  EACH(node, kernel->nodes)
    fprintf(out, " %%%d%s", node->id, keep_text(plan, placement_of(plan, node)->buffer));
  const char *path = kernel->nodes.items[kernel->nodes.count - 1]->path;
  fprintf(out, "%s%s\n", path ? "  # " : "", path ? path : "");
}

const char *run_text(const Plan *plan, SeqRun run, int axis) {
  static const char *const runs[] = {"once", "forward along", "backward along", "decoding"};
  if (run == SEQ_RUN_ONCE) return runs[run];
  return arena_format(plan->graph->arena, "%s %s", runs[run], axis_text(plan->graph, axis));
}

const char *section_text(const Plan *plan, Section section) {
  const Region *region = region_in(plan, section);
  if (region)
    return arena_format(plan->graph->arena, "tiles of %s against %s", axis_text(plan->graph, region->query),
                        axis_text(plan->graph, region->key));
  const char *run = run_text(plan, section.run, section.axis);
  if (is_persistent(plan, section)) return arena_format(plan->graph->arena, "%s, persistent if it fits", run);
  return is_scan(plan, section) ? arena_format(plan->graph->arena, "scan %s", run) : run;
}

void plan_print(FILE *out, const Plan *plan) {
  graph_print(out, plan->graph);
  EACH(stage, plan->stages) {
    fprintf(out, "  stage %s%s\n", stage.run == SEQ_RUN_ONCE ? "" : "in blocks, ",
            run_text(plan, stage.run, stage.axis));
    for (int s = 0; s < stage.section_count; s++) {
      Section section = plan->sections.items[stage.first_section + s];
      fprintf(out, "    %s\n", section_text(plan, section));
      for (int k = 0; k < section.kernel_count; k++)
        print_kernel(out, plan, &plan->kernels.items[section.first_kernel + k]);
    }
  }
}
