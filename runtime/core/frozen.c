// Finds the ops of a plan for training that serve only the gradients of frozen weights.
#include "core/running.h"

void seq_machine_freeze(SeqMachine *machine, const bool *frozen) { machine->frozen = frozen; }

// Returns how many are then on the stack.
static int32_t keep(SeqMachine *machine, int32_t op, int32_t height) {
  if (!machine->op_sizes[op].is_left_out) return height;
  machine->op_sizes[op].is_left_out = false;
  machine->kept_ops.items[height] = op;
  return height + 1;
}

static bool is_wanted(const SeqMachine *machine, const SeqOp *op) {
  for (int32_t i = 0; i < op->adds_to_count; i++)
    if (!machine->frozen[op->adds_to[i]]) return true;
  return op->gives_result;
}

bool seq_leave_out_frozen(SeqMachine *machine, const bool *is_unwanted) {
  const SeqPlan *plan = machine->plan;
  if (!seq_ints_reserve(&machine->kept_ops, (size_t)plan->op_count)) return false;
  int32_t height = 0;
  for (int32_t op = 0; op < plan->op_count; op++) {
    machine->op_sizes[op].is_left_out = true;
    if (is_wanted(machine, &plan->ops[op])) height = keep(machine, op, height);
  }
  for (const SeqRowList *list = plan->row_lists; list < plan->row_lists + plan->row_list_count; list++)
    if (!machine->frozen[list->weight]) height = keep(machine, list->op, height);
  for (int32_t i = 0; i < plan->export_count; i++)
    if (!is_unwanted || !is_unwanted[i]) height = keep(machine, plan->exports[i].op, height);
  while (height > 0) {
    const SeqOp *op = &plan->ops[machine->kept_ops.items[--height]];
    for (int32_t i = 0; i < op->need_count; i++) height = keep(machine, op->needs[i], height);
  }
  return true;
}
