// Gathers kernels and loops into stages, which go along an axis together, a block of steps at a time.
//   before:  z = x @ W for all positions;  loop { h = cell(z, h) };  logits and loss for all positions
//   after:   for each block { z = x @ W;  loop { h = cell(z, h) };  logits and loss }
// Products still get a few hundred rows, but what passes between them and the loop stays in cache, and takes
// memory for one block only. The same puts the weights' gradients just behind the backward loop.
#include "plan/plan.h"

typedef struct {
  int reader; // a unit
  bool is_step_local;
} Use;

typedef struct {
  int axis; // or NO_AXIS, if it needs all its rows at once
  int group;
  LIST(Use) uses;
} Staging;

// A stage in the making.
typedef struct {
  int axis;
  SeqRun run; // its loops', or SEQ_RUN_ONCE until it has one
  bool is_deferred;
  Ints units;
} Group;

typedef struct {
  Plan *plan;
  Arena *arena;
  Units units;
  Staging *stagings; // by unit
  int *unit_of;      // by node id, or -1
  LIST(Group) groups;
} Stager;

static SeqRun run_of(const Plan *plan, const Unit *unit) {
  return unit->loop == NO_LOOP ? SEQ_RUN_ONCE : plan->loops.items[unit->loop].run;
}

static bool is_deferred(const Stager *stager, int unit) {
  return placement_of(stager->plan, stager->units.items[unit].kernels.items[0].nodes.items[0])->is_deferred;
}

static int axis_of(const Plan *plan, const Unit *unit) {
  const Kernel *first = &unit->kernels.items[0];
  const Node *node = first->nodes.items[0];
  if (!plan->fuses || first->space.kind != SEQ_SPACE_EXAMPLES || !first->space.ragged_count || node->region)
    return NO_AXIS;
  bool runs_along = unit->loop == NO_LOOP && node->op == OP_CUMSUM_OVER && !axis_is_fixed(node->axis);
  return runs_along || axis_is_chunks(first->space.list[0]) ? NO_AXIS : first->space.list[0];
}

// Calls `visit` for each value that a unit takes from another.
typedef void ReadVisitor(Stager *stager, int unit, const Node *reader, Read read, void *context);

static void visit_reads(Stager *stager, int unit, ReadVisitor *visit, void *context) {
  EACH(kernel, stager->units.items[unit].kernels)
    EACH(node, kernel.nodes)
      EACH(read, placement_of(stager->plan, node)->reads) {
        int source = stager->unit_of[read.source->id];
        if (source >= 0 && source != unit) visit(stager, unit, node, read, context);
      }
}

// The last group that a unit reads from.
typedef struct {
  int group;
  bool is_step_local; // all that it reads from there
} Latest;

static void note_use(Stager *stager, int unit, const Node *reader, Read read, void *context) {
  Latest *latest = context;
  Staging *source = &stager->stagings[stager->unit_of[read.source->id]];
  int axis = stager->stagings[unit].axis;
  Use use = {unit, axis != NO_AXIS && source->axis == axis &&
                       stager->groups.items[source->group].is_deferred == is_deferred(stager, unit) &&
                       is_step_local(stager->plan, reader, read, axis)};
  PUSH(stager->arena, source->uses, use);
  if (source->group > latest->group) *latest = (Latest){source->group, true};
  if (source->group == latest->group) latest->is_step_local &= use.is_step_local;
}

// Each unit joins the last group that it reads from, if it can keep step with it.
static void place_early(Stager *stager, int unit) {
  Staging *staging = &stager->stagings[unit];
  staging->axis = axis_of(stager->plan, &stager->units.items[unit]);
  SeqRun run = run_of(stager->plan, &stager->units.items[unit]);
  Latest latest = {.group = -1};
  visit_reads(stager, unit, note_use, &latest);
  SeqRun theirs = latest.is_step_local ? stager->groups.items[latest.group].run : SEQ_RUN_ONCE;
  if (latest.is_step_local && (run == SEQ_RUN_ONCE || theirs == SEQ_RUN_ONCE || run == theirs)) {
    staging->group = latest.group;
  } else {
    staging->group = stager->groups.count;
    PUSH(stager->arena, stager->groups,
         (Group){.axis = staging->axis, .is_deferred = is_deferred(stager, unit)});
  }
  if (run != SEQ_RUN_ONCE) stager->groups.items[staging->group].run = run;
}

// A vocabulary counts as wider than any layer.
static double width_of(const Node *node) {
  const Size *sizes = node->shape.sizes;
  return (sizes[0].terms ? 1e6 : (double)sizes[0].fixed) * (sizes[1].terms ? 1e6 : (double)sizes[1].fixed);
}

// Adds up what would have to be kept for all positions if the unit left its group.
static void add_stranded(Stager *stager, int unit, const Node *reader, Read read, void *context) {
  (void)reader;
  if (stager->stagings[stager->unit_of[read.source->id]].group == stager->stagings[unit].group)
    *(double *)context += width_of(read.source);
}

// A kernel that only one later group reads moves there, unless what it reads is wider than what it makes.
static void place_late(Stager *stager, int unit) {
  Staging *staging = &stager->stagings[unit];
  const Unit *about = &stager->units.items[unit];
  if (about->loop != NO_LOOP || !staging->uses.count) return;
  int target = stager->stagings[staging->uses.items[0].reader].group;
  EACH(use, staging->uses)
    if (!use.is_step_local || stager->stagings[use.reader].group != target) return;
  double made = 0, stranded = 0;
  EACH(node, about->kernels.items[0].nodes)
    if (width_of(node) > made) made = width_of(node);
  visit_reads(stager, unit, add_stranded, &stranded);
  if (stranded <= made) staging->group = target;
}

static Stage *last_stage(const Plan *plan) { return &plan->stages.items[plan->stages.count - 1]; }

static void start_stage(Plan *plan, SeqRun run, int axis) {
  PUSH(plan->graph->arena, plan->stages,
       (Stage){run, axis, .first_section = plan->sections.count, .first_kernel = plan->kernels.count});
}

static void start_section(Plan *plan, Section section) {
  section.first_kernel = plan->kernels.count;
  PUSH(plan->graph->arena, plan->sections, section);
  last_stage(plan)->section_count++;
}

static void add_kernel(Plan *plan, int loop, Kernel kernel) {
  bool goes_on =
      last_stage(plan)->section_count && plan->sections.items[plan->sections.count - 1].loop == NO_LOOP;
  if (loop == NO_LOOP && !goes_on) start_section(plan, (Section){SEQ_RUN_ONCE, NO_AXIS, .loop = NO_LOOP});
  EACH(node, kernel.nodes) {
    placement_of(plan, node)->kernel = plan->kernels.count;
    placement_of(plan, node)->stage = plan->stages.count - 1;
  }
  PUSH(plan->graph->arena, plan->kernels, kernel);
  plan->sections.items[plan->sections.count - 1].kernel_count++;
  last_stage(plan)->kernel_count++;
}

// What is accumulated is cleared first: beside its kernel if each step or task has rows of its own, and
// otherwise before the whole stage. A weight's gradient has its buffer already, and is the runtime's to
// clear.
static void add_fills(Plan *plan, const Kernel *kernel, int loop, int axis, bool beside) {
  EACH(node, kernel->nodes) {
    const Placement *placement = placement_of(plan, node);
    if (!is_accumulated(node) || placement->buffer != NO_BUFFER) continue;
    bool each_step = loop == NO_LOOP ? is_stepped_by(placement->space, axis)
                     : node->region  ? node->axes.ragged_count > 0
                                     : axes_hold(node->axes, plan->loops.items[loop].axis);
    if (each_step != beside) continue;
    Kernel fill = {KERNEL_FILL, placement->space, {0}};
    PUSH(plan->graph->arena, fill.nodes, node);
    add_kernel(plan, beside ? loop : NO_LOOP, fill);
  }
}

static void add_group(Stager *stager, const Group *group) {
  Plan *plan = stager->plan;
  if (!plan->stages.count || last_stage(plan)->run != SEQ_RUN_ONCE) start_stage(plan, SEQ_RUN_ONCE, NO_AXIS);
  EACH(unit, group->units)
    EACH(kernel, stager->units.items[unit].kernels)
      add_fills(plan, &kernel, stager->units.items[unit].loop, group->axis, false);
  if (group->units.count > 1) {
    if (!last_stage(plan)->kernel_count) plan->stages.count--;
    start_stage(plan, group->run == SEQ_RUN_ONCE ? SEQ_RUN_FORWARD : group->run, group->axis);
  }
  EACH(number, group->units) {
    const Unit *unit = &stager->units.items[number];
    if (unit->loop != NO_LOOP)
      start_section(plan,
                    (Section){run_of(plan, unit), plan->loops.items[unit->loop].axis, .loop = unit->loop});
    EACH(kernel, unit->kernels) {
      add_fills(plan, &kernel, unit->loop, group->axis, true);
      add_kernel(plan, unit->loop, kernel);
    }
  }
}

void form_stages(Plan *plan, Units units) {
  Arena *arena = plan->graph->arena;
  Stager stager = {plan, arena, units, NEW_ARRAY(arena, Staging, units.count),
                   .unit_of = NEW_ARRAY(arena, int, plan->graph->nodes.count)};
  EACH(node, plan->graph->nodes) stager.unit_of[node->id] = -1;
  EACH(unit, units)
    EACH(kernel, unit.kernels)
      EACH(node, kernel.nodes) stager.unit_of[node->id] = unit_index;
  for (int unit = 0; unit < units.count; unit++) place_early(&stager, unit);
  for (int unit = units.count - 1; unit >= 0; unit--) place_late(&stager, unit);
  for (int unit = 0; unit < units.count; unit++)
    PUSH(arena, stager.groups.items[stager.stagings[unit].group].units, unit);
  int first_deferred = -1;
  EACH(group, stager.groups) {
    if (!group.units.count) continue;
    if (group.is_deferred && first_deferred < 0) {
      first_deferred = plan->stages.count;
      start_stage(plan, SEQ_RUN_ONCE, NO_AXIS);
    }
    add_group(&stager, &group);
  }
  if (first_deferred >= 0) plan->deferred_stages = plan->stages.count - first_deferred;
}
