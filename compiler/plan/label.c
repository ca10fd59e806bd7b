#include "plan/label.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// An equation's part in a kernel.
typedef struct {
  const Node *node; // the first met
  const char *path;
  double cost;
  int order;
} EquationCost;

typedef struct {
  const Plan *plan;
  Arena *arena;
  int64_t points; // in a row of the node at hand
  Map counted;    // nodes
  LIST(EquationCost) parts;
  Works work;
} Tally;

void add_work(Arena *arena, Works *works, Work work) {
  Work plain = {work.count, {fixed_size(1), fixed_size(1), fixed_size(1)}};
  for (int i = 0, kept = 0; i < COUNT_OF(work.sizes); i++) {
    if (work.sizes[i].terms)
      plain.sizes[kept++] = work.sizes[i];
    else
      plain.count *= work.sizes[i].fixed;
  }
  EACH(known, *works) {
    bool is_alike = true;
    for (int i = 0; i < COUNT_OF(work.sizes); i++) is_alike &= size_equal(known.sizes[i], plain.sizes[i]);
    if (!is_alike) continue;
    works->items[known_index].count += plain.count;
    return;
  }
  if (plain.count) PUSH(arena, *works, plain);
}

static Work work_over(int count, Shape shape, Size depth) {
  return (Work){count, {shape.sizes[0], shape.sizes[1], depth}};
}

static Work work_none(const Node *node) { return work_over(0, node->shape, fixed_size(1)); }
static Work work_result(const Node *node) { return work_over(1, node->shape, fixed_size(1)); }
static Work work_input(const Node *node) { return work_result(node->inputs[0]); }

static Work work_product(const Node *node) {
  Shape right = node->inputs[1]->shape;
  return node->op == OP_PRODUCT ? work_over(2, right, fixed_size(1))
                                : work_over(2, node->shape, right.sizes[0]);
}

static Work work_resolvent(const Node *node) { return work_over(1, node->shape, node->shape.sizes[0]); }

static Work work_outer_sum(const Node *node) {
  return work_over(2, node->inputs[0]->shape, node->inputs[1]->shape.sizes[0]);
}

static Work work_dots(const Node *node) { return work_over(2, node->inputs[1]->shape, fixed_size(1)); }
static Work work_weighted_sum(const Node *node) { return work_dots(node); }

#define AS_WORK_RULE(id, name, inputs, form, reads, sees, payload, shape, axes, work, ...) work_##work,

static Work work_of(const Node *node) {
  static Work (*const rules[])(const Node *) = {STRUCTURAL_OPS(AS_WORK_RULE)};
  return (op_is_arithmetic(node->op) ? work_result : rules[node->op])(node);
}

// Only to rank a kernel's equations.
static double estimate_cost(const Node *node, Work work) {
  enum { USUAL_VOCABULARY = 1000, CHEAP_FOR_COSTLY = 10 };
  double cost = (double)work.count * (op_form(node->op) == FORM_COSTLY ? CHEAP_FOR_COSTLY : 1);
  for (int i = 0; i < COUNT_OF(work.sizes); i++)
    cost *= work.sizes[i].terms ? USUAL_VOCABULARY : (double)work.sizes[i].fixed;
  return cost;
}

static void credit(Tally *tally, const Node *node, double cost) {
  const char *path = node->path ? node->path : "result";
  int at = 0;
  while (at < tally->parts.count && strcmp(tally->parts.items[at].path, path) != 0) at++;
  if (at == tally->parts.count) PUSH(tally->arena, tally->parts, (EquationCost){node, path, 0, at});
  tally->parts.items[at].cost += cost;
}

// With all that is inlined into it.
static void count_node(Tally *tally, const Node *node, bool is_inlined) {
  void **counted = map_place(tally->arena, &tally->counted, &node->id, sizeof node->id);
  if (*counted) return;
  *counted = tally;
  Work work = work_of(node);
  work.count *= tally->points;
  add_work(tally->arena, &tally->work, work);
  if (work.count || !is_inlined) credit(tally, node, estimate_cost(node, work));
  for (int i = 0; i < node->input_count; i++)
    if (placement_of(tally->plan, node->inputs[i])->kind == PLACED_INLINE)
      count_node(tally, node->inputs[i], true);
}

static int compare_parts(const void *left, const void *right) {
  const EquationCost *a = left, *b = right;
  return a->cost != b->cost ? (a->cost < b->cost) - (a->cost > b->cost) : a->order - b->order;
}

Label label_kernel(const Plan *plan, const Kernel *kernel) {
  Tally tally = {.plan = plan, .arena = plan->graph->arena};
  EACH(node, kernel->nodes) {
    tally.points = count_fixed_points(plan->graph->signature, placement_of(plan, node)->work_space);
    const Node *product = placement_of(plan, node)->product;
    if (kernel->kind == KERNEL_FILL)
      credit(&tally, node, 0);
    else
      count_node(&tally, product ? product : node, false);
  }
  if (!tally.parts.count) return (Label){.file = ""};
  qsort(tally.parts.items, (size_t)tally.parts.count, sizeof(EquationCost), compare_parts);

  const Node *chief = tally.parts.items[0].node;
  Label label = {.file = "", .is_backward = chief->is_backward, .work = tally.work};
  EACH(node, kernel->nodes)
    label.is_backward |= node->region && node->is_backward; // beside what it recomputes
  EACH(part, tally.parts) PUSH(tally.arena, label.paths, part.path);
  Span span = outside_prelude(chief->origin).span;
  if (span.source) {
    label.file = base_name(span.source->name);
    label.line = locate(span).line;
  }
  return label;
}

Size estimate_row_cost(const Plan *plan, const Kernel *kernel) {
  // A sweep waits on memory, and its `tanh` is some twenty instructions.
  enum { CHEAP_COST = 4, COSTLY_COST = 40, SMALL_VOCABULARY = 32 };
  const Graph *graph = plan->graph;
  Size total = fixed_size(0);
  EACH(node, kernel->nodes) {
    const Placement *placement = placement_of(plan, node);
    Work work = work_of(placement->product ? placement->product : node);
    if (kernel->kind == KERNEL_FILL || (!placement->product && op_form(node->op) != FORM_PRODUCT) ||
        node->op == OP_BLOCK) {
      if (!work.count)
        work =
            work_result(works_at_inputs(node) && kernel->kind != KERNEL_FILL && kernel->kind != KERNEL_FOREIGN
                            ? node->inputs[0]
                            : node);
      work.count =
          (CHEAP_COST * (int64_t)placement->operations) + (placement->has_costly_vector ? COSTLY_COST : 0);
    }
    // A Size can depend on a vocabulary only once.
    double factor = (double)work.count * (double)count_fixed_points(graph->signature, placement->work_space);
    Size varying = fixed_size(1);
    for (int i = 0; i < COUNT_OF(work.sizes); i++) {
      if (work.sizes[i].terms && !varying.terms)
        varying = vocabulary_size(graph->arena, work.sizes[i].terms->port);
      else
        factor *= work.sizes[i].terms ? SMALL_VOCABULARY : (double)work.sizes[i].fixed;
    }
    total = size_plus(graph->arena, total, (int64_t)fmin(factor, 1 << 24), varying);
  }
  return total;
}
