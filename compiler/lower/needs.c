#include "lower/needs.h"

// By node id. What is accumulated has a fill too.
static Ints *find_writers(Arena *arena, const Plan *plan, KernelRanges ranges) {
  Ints *writers = NEW_ARRAY(arena, Ints, plan->graph->nodes.count);
  EACH(range, ranges)
    for (int k = range.first; k < range.first + range.count; k++)
      EACH(node, plan->kernels.items[k].nodes) PUSH(arena, writers[node->id], range_index);
  return writers;
}

typedef struct {
  Arena *arena;
  const Ints *writers;
  int *listed_for; // by op, 1 + the op whose list has it
  int op;
  Ints needs;
} Lister;

static void need_writers(Lister *lister, const Node *node) {
  EACH(writer, lister->writers[node->id]) {
    if (writer != lister->op && lister->listed_for[writer] != lister->op + 1)
      PUSH(lister->arena, lister->needs, writer);
    lister->listed_for[writer] = lister->op + 1;
  }
}

void describe_needs(Arena *arena, const Plan *plan, KernelRanges ranges, SeqOp *ops, SeqRowList *lists,
                    SeqExport *exports) {
  Lister lister = {arena, find_writers(arena, plan, ranges),
                   .listed_for = NEW_ARRAY(arena, int, ranges.count)};
  EACH(range, ranges) {
    lister.op = range_index;
    lister.needs = (Ints){0};
    for (int k = range.first; k < range.first + range.count; k++)
      EACH(node, plan->kernels.items[k].nodes) {
        need_writers(&lister, node);
        EACH(read, placement_of(plan, node)->reads) need_writers(&lister, read.source);
      }
    ops[range_index].needs = lister.needs.items;
    ops[range_index].need_count = lister.needs.count;
  }
  EACH(result, plan->graph->results)
    if (result)
      EACH(writer, lister.writers[result->id]) ops[writer].gives_result = true;
  EACH(export, plan->graph->exports)
    exports[export_index].op =
        lister.writers[(is_history_export(export) ? export->inputs[0] : export)->id].items[0];
  EACH(list, plan->graph->gradients)
    if (list->op == OP_ROW_LIST) lists++->op = lister.writers[list->id].items[0];
}
