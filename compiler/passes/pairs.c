#include "passes/pairs.h"

#include "ir/flow.h"

// A word has too few pairs of characters to be worth a region.
static bool works_on_pairs(const Node *node) {
  Axes work = work_axes(node);
  return work.ragged_count == 2 && work.kind == SEQ_SPACE_EXAMPLES && !is_nested(work);
}

static int find_root(int *parents, int id) {
  while (parents[id] != id) id = parents[id] = parents[parents[id]];
  return id;
}

static PairGroup **join_into_groups(const Graph *graph) {
  Arena *arena = graph->arena;
  int *parents = NEW_ARRAY(arena, int, graph->nodes.count);
  EACH(node, graph->nodes) parents[node->id] = node->id;
  EACH(node, graph->nodes)
    for (int i = 0; i < node->input_count && works_on_pairs(node); i++)
      if (same_rows(node->inputs[i]->axes, work_axes(node)))
        parents[find_root(parents, node->id)] = find_root(parents, node->inputs[i]->id);
  PairGroup **groups = NEW_ARRAY(arena, PairGroup *, graph->nodes.count),
            **by_root = NEW_ARRAY(arena, PairGroup *, graph->nodes.count);
  EACH(node, graph->nodes) {
    if (!works_on_pairs(node)) continue;
    PairGroup **root = &by_root[find_root(parents, node->id)];
    if (!*root) *root = NEW(arena, PairGroup, {NO_AXIS, NO_AXIS, fixed_axes(work_axes(node))}, .call = -1);
    groups[node->id] = *root;
  }
  return groups;
}

// The queries are those of a band, or else what the first sum leaves.
static void choose_query(const Signature *signature, Region *region, const Node *node) {
  Axes pair = work_axes(node);
  int band = find_band(signature, pair);
  if (band == NO_AXIS && node->axes.ragged_count != 1) return;
  region->query = band == NO_AXIS ? node->axes.list[0] : axis_in(signature, band).band.query;
  region->key = axes_without(pair, region->query).list[0];
}

// A crash in a region can be blamed on only one call. And a call that is made again must not add to a
// weight's gradient again, as it would if its gradient for a pair were needed twice.
static void note_c_code(PairGroup *group, const Node *node) {
  if (node->op == OP_FOREIGN_GRADIENT) group->leaves_c_code |= !sums_pairs(node);
  if (op_form(node->op) != FORM_FOREIGN) return;
  group->leaves_c_code |= group->call >= 0 && group->call != node->call;
  group->call = node->call;
}

static bool may_be_weighted_sum(const Node *node) {
  return node->op == OP_SUM_OVER && node->axes.ragged_count == 1 && node->shape.rank;
}

// A tile holds some queries only, so nothing may move along those.
static bool fits_region(const PairGroup *group, const Node *node, bool is_cyclic, bool keeps_candidates) {
  OpForm form = op_form(node->op);
  if (group->region.query == NO_AXIS || op_is_stored_copy(node->op)) return false;
  if (group->is_in_cycle)
    return !is_cyclic && (node->op == OP_WEIGHTED_SUM || (keeps_candidates && may_be_weighted_sum(node)));
  if (form == FORM_FOREIGN || node->op == OP_FOREIGN_GRADIENT) return !group->leaves_c_code;
  for (int i = 0; i < node->input_count; i++)
    if (!axes_within(ragged_axes(node->inputs[i]->axes), work_axes(node))) return false;
  return node->axis != group->region.query || is_accumulated(node) || form == FORM_GENERATED;
}

// Each task must have its own part of every sum, and need no other task's pairs.
static void narrow_tasks(Region *region, const Node *node) {
  Axes work = work_axes(node), *tasks = &region->task_axes;
  bool can_be_widened = node->op == OP_SUM_OVER || node->op == OP_MAX_OVER;
  if (sums_pairs(node)) *tasks = axes_beyond(*tasks, axes_beyond(*tasks, work));
  if (!sums_pairs(node) || (node->axes.ragged_count && !can_be_widened))
    *tasks = axes_beyond(*tasks, axes_beyond(work, node->axes));
  if (!sums_pairs(node) && op_info(node->op)->sees != SEES_HERE) *tasks = axes_without(*tasks, node->axis);
}

PairGroup **find_pair_groups(const Graph *graph, bool keeps_candidates) {
  PairGroup **groups = join_into_groups(graph);
  Components components = find_components(graph);
  EACH(node, graph->nodes) {
    PairGroup *group = groups[node->id];
    if (!group) continue;
    group->is_in_cycle |= in_cycle(components, node);
    group->region.task_axes = axes_union(group->region.task_axes, fixed_axes(work_axes(node)));
    if (group->region.query == NO_AXIS) choose_query(graph->signature, &group->region, node);
    note_c_code(group, node);
  }
  EACH(node, graph->nodes) {
    if (groups[node->id] &&
        !fits_region(groups[node->id], node, in_cycle(components, node), keeps_candidates))
      groups[node->id] = NULL;
    if (groups[node->id]) narrow_tasks(&groups[node->id]->region, node);
  }
  return groups;
}
