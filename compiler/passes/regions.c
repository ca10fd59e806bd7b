// Gathers the work on pairs into regions, so that nothing is stored for each pair.
//   before:  s = dots(q, k)   m = max_over(s)   o = weighted_sum(exp(s - m), v)   ...   dv = f(s, m, do)
//   after:   region 1 { copy q, k, v;  s;  m;  o;  copy out m, o }   ...   region 2 { copy q, k, m, do;  s;
//   dv }
// Sums over pairs share a region unless one needs another by way of work that a tile cannot do. What only
// goes from one sum to the next pass over the keys, such as a softmax's reciprocal, stays inside. Each region
// computes the pairs that it needs for itself, and so the backward pass computes the scores again.
#include "ir/flow.h"
#include "ir/rewrite.h"
#include "passes/pairs.h"
#include "passes/passes.h"

// Regions of one round need nothing of each other.
typedef struct {
  int round;
  const PairGroup *home; // for a sum over pairs, and for what follows it within a tile
} Schedule;

typedef struct {
  Rewriter rewriter;
  PairGroup **groups;
  Schedule *schedules; // by id
  bool *feeds_pairs;
  Map numbers; // of the regions, by schedule
  Map copies;  // by region and node
} Former;

// Scheduling

static bool is_local_to_row(const Node *node) {
  return node->axes.ragged_count == 1 && !op_is_stored_copy(node->op) &&
         (op_is_elementwise(node->op) || op_form(node->op) == FORM_REDUCTION);
}

static bool *find_feeding_pairs(const Graph *graph, PairGroup *const *groups) {
  bool *feeds = NEW_ARRAY(graph->arena, bool, graph->nodes.count);
  for (int id = graph->nodes.count - 1; id >= 0; id--) {
    const Node *node = graph->nodes.items[id];
    for (int i = 0; i < node->input_count && (groups[id] || feeds[id]); i++)
      feeds[node->inputs[i]->id] = is_local_to_row(node->inputs[i]);
  }
  return feeds;
}

// The first round in which a node has its input: within a region of `group`, or with NULL outside them all.
static int round_with(const Former *f, const Node *input, const PairGroup *group) {
  Schedule schedule = f->schedules[input->id];
  if (!schedule.home) return schedule.round + (f->groups[input->id] && f->groups[input->id] != group);
  return schedule.round + !(schedule.home == group && axes_hold(input->axes, schedule.home->region.query));
}

static int first_round(const Former *f, const Node *node, const PairGroup *group) {
  int round = 0;
  for (int i = 0; i < node->input_count; i++)
    if (round_with(f, node->inputs[i], group) > round) round = round_with(f, node->inputs[i], group);
  return round;
}

static Schedule schedule_node(const Former *f, const Node *node) {
  // A layer's passes run apart, so they can share no region.
  if (is_given_gradient(f->rewriter.from->signature, node))
    return (Schedule){f->rewriter.from->nodes.count, NULL};
  const PairGroup *group = f->groups[node->id];
  if (group) return (Schedule){first_round(f, node, group), sums_pairs(node) ? group : NULL};
  int outside = first_round(f, node, NULL);
  for (int i = 0; i < node->input_count && f->feeds_pairs[node->id]; i++) {
    const PairGroup *home = f->schedules[node->inputs[i]->id].home;
    if (home && first_round(f, node, home) < outside) return (Schedule){outside - 1, home};
  }
  return (Schedule){outside, NULL};
}

// All of a cycle has one round.
static void schedule_all(Former *f) {
  const Graph *graph = f->rewriter.from;
  Components components = find_components(graph);
  Nodes *members = NEW_ARRAY(graph->arena, Nodes, components.count);
  EACH(node, graph->nodes) PUSH(graph->arena, members[components.of[node->id]], node);
  for (int component = 0; component < components.count; component++) {
    Schedule schedule = {0};
    EACH(node, members[component]) {
      Schedule own = components.cyclic[component] ? (Schedule){first_round(f, node, NULL), NULL}
                                                  : schedule_node(f, node);
      if (own.round >= schedule.round) schedule = own;
    }
    EACH(node, members[component]) f->schedules[node->id] = schedule;
  }
}

// Copying

static int region_number(Former *f, Schedule schedule) {
  Graph *graph = f->rewriter.to;
  intptr_t key[] = {schedule.round, (intptr_t)schedule.home};
  void **number = map_place(graph->arena, &f->numbers, key, sizeof key);
  if (!*number) {
    PUSH(graph->arena, graph->regions, schedule.home->region);
    *number = NEW(graph->arena, int, graph->regions.count);
  }
  return *(int *)*number;
}

static Node *copy_in(Graph *graph, Node *value, int region) {
  return make(graph, NODE(OP_COPY, INPUTS(value), .region = region));
}

// The node as a region has it. What that reads from outside, it first copies together.
static Node *within(Former *f, Node *node, Schedule schedule) {
  Graph *graph = f->rewriter.to;
  int region = region_number(f, schedule), key[] = {region, node->id};
  Node *copy = map_find(&f->copies, key, sizeof key);
  if (copy) return copy;
  Schedule own = f->schedules[node->id];
  if (own.home ? own.home != schedule.home || own.round != schedule.round
               : f->groups[node->id] != schedule.home) {
    copy = f->rewriter.mapped[node->id];
    rewriter_visit(&f->rewriter, node);
    if (node->axes.ragged_count && node->op != OP_POSITION) copy = copy_in(graph, copy, region);
  } else {
    Node inside = *node;
    inside.region = region;
    inside.inputs = NEW_ARRAY(graph->arena, Node *, node->input_count);
    for (int i = 0; i < node->input_count; i++) inside.inputs[i] = within(f, node->inputs[i], schedule);
    rewriter_visit(&f->rewriter, node);
    // A product needs its weights side by side, which a part of a wider value's are not.
    if (node->op == OP_WEIGHTED_SUM && op_form(inside.inputs[0]->op) == FORM_VIEW)
      inside.inputs[0] = copy_in(graph, inside.inputs[0], region);
    copy = make_along(graph, node->axis, inside);
  }
  return *map_place(graph->arena, &f->copies, key, sizeof key) = copy;
}

// Pairs are also kept as they were, for whatever a region cannot compute. Mostly nothing needs those.
static Node *outside(Former *f, Node *node) {
  Rewriter *rewriter = &f->rewriter;
  Graph *graph = rewriter->to;
  Schedule schedule = f->schedules[node->id];
  Node *sum = schedule.home ? within(f, node, schedule) : NULL;
  rewriter_visit(rewriter, node);
  if (sum) return node->axes.ragged_count ? copy_in(graph, sum, sum->region) : sum;
  if (node->op != OP_DOTS && node->op != OP_WEIGHTED_SUM) return rewriter_copy(rewriter, node);
  Node *terms = multiply(graph, mapped_input(rewriter, node, 0), mapped_input(rewriter, node, 1));
  return make(graph, NODE(node->op == OP_DOTS ? OP_SUM : OP_SUM_OVER, INPUTS(terms), .axes = node->axes));
}

Graph *form_regions(const Graph *from) {
  Former f = {rewriter_new(from, true), find_pair_groups(from, false),
              .schedules = NEW_ARRAY(from->arena, Schedule, from->nodes.count)};
  f.feeds_pairs = find_feeding_pairs(from, f.groups);
  schedule_all(&f);
  EACH(node, from->nodes) f.rewriter.mapped[node->id] = outside(&f, node);
  graph_finish(rewriter_close(&f.rewriter));
  return f.rewriter.to;
}
