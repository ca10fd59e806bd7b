#include "plan/plan.h"

Plan *make_plan(const Graph *graph, bool fuses) {
  Plan *plan = choose_spaces(graph);
  plan->fuses = fuses;
  choose_homes(plan);
  if (fuses) sink_accumulations(plan);
  fuse_kernels(plan);
  assign_buffers(plan);
  return plan;
}

bool is_reshape(const Graph *graph, const Node *node) {
  return node->op == OP_SLICE && shape_same_length(graph->arena, node->shape, node->inputs[0]->shape);
}

bool is_carried(const Plan *plan, const Node *reader, Read read) {
  int loop = home_of(plan, reader)->loop;
  return read.through && read.through->op == OP_DELAY && loop != NO_LOOP &&
         home_of(plan, read.through)->loop == loop;
}

bool is_row_local(const Plan *plan, const Node *reader, Read read) {
  return !read.through && op_form(read.source->op) != FORM_ACCUMULATED &&
         axes_equal(home_of(plan, read.source)->space, home_of(plan, reader)->work_space);
}

KernelKind kernel_kind_for(const Plan *plan, const Node *node) {
  if (home_of(plan, node)->product) return KERNEL_PRODUCT;
  if (op_form(node->op) == FORM_FOREIGN) return KERNEL_FOREIGN;
  return node->op == OP_OUTER_SUM ? KERNEL_OUTER : node->op == OP_BLOCK ? KERNEL_PACK : KERNEL_SWEEP;
}

const char *kernel_kind_name(KernelKind kind) {
  return (const char *[]){"sweep", "fill", "product", "outer", "pack", "extern"}[kind];
}

static void print_kernel(FILE *out, const Plan *plan, const Kernel *kernel) {
  static const char *const keeps[] = {"", ":step", ":two-steps", ":row"};
  fprintf(out, "    %s %s:", kernel_kind_name(kernel->kind), axes_text(plan->graph, kernel->space));
  EACH(node, kernel->nodes) {
    int buffer = home_of(plan, node)->buffer;
    fprintf(out, " %%%d%s", node->id,
            buffer == NO_BUFFER ? ":register" : keeps[plan->buffers.items[buffer].keep]);
  }
  const char *path = kernel->nodes.items[kernel->nodes.count - 1]->path;
  fprintf(out, "%s%s\n", path ? "  # " : "", path ? path : "");
}

void plan_print(FILE *out, const Plan *plan) {
  static const char *const runs[] = {"once", "forward along", "backward along", "decoding"};
  graph_print(out, plan->graph);
  EACH(section, plan->sections) {
    bool once = section.run == SEQ_RUN_ONCE;
    fprintf(out, "  %s%s%s\n", runs[section.run], once ? "" : " ",
            once ? "" : axis_text(plan->graph, section.axis));
    for (int i = 0; i < section.kernel_count; i++)
      print_kernel(out, plan, &plan->kernels.items[section.first_kernel + i]);
  }
}
