// Decides which values are computed once and which are inlined into whatever uses them.
//
// Inlining costs nothing where a value is a view of another, or has one user. It costs a little arithmetic,
// and saves a buffer, for the likes of `1 - gate`, `x - mean(x)` and a dropout mask: the backward pass then
// computes them again from the one vector that is kept. A vector that varies along two axes is inlined even
// at the price of another `tanh`: stored, it would make attention's memory grow as source length x target
// length x width.
#include "plan/plan.h"

// How long a chain of values may be computed again for each of several users.
enum { MAX_REPEATED_CHAIN = 32 };
// LLVM's time grows with the square of a function's length, so a very long expression is computed in parts.
enum { MAX_INLINED_OPERATIONS = 128 };

typedef struct {
  Plan *plan;
  Nodes *users;
  bool *addressed; // something needs it in memory
  int *repeats;    // 0 if it is computed once, or else the length of the repeated chain that it ends
  int *visited_for;
} Chooser;

static bool has_one_user(const Chooser *chooser, const Node *node) {
  Nodes users = chooser->users[node->id];
  for (int i = 1; i < users.count; i++)
    if (users.items[i] != users.items[0]) return false;
  return users.count && !is_result(chooser->plan->graph, node);
}

// In a GPU's loop, a chain of products would take a barrier for each, where they could all run at once.
static bool waits_for_addend(const Plan *plan, const Node *sum, const Node *addend) {
  return plan->is_for_gpu && loop_of(plan, sum) && loop_of(plan, addend) == loop_of(plan, sum);
}

// `addend + product` is one kernel, if that can read the addend as it reads its own rows.
static void absorb_product(Chooser *chooser, Node *sum) {
  Placement *placement = placement_of(chooser->plan, sum);
  for (int i = 1; i >= 0 && !placement->product; i--) {
    Node *product = sum->inputs[i], *addend = sum->inputs[!i];
    Placement *inner = placement_of(chooser->plan, product);
    bool lines_up = addend->axes.kind == SEQ_SPACE_SINGLE ||
                    same_rows(placement_of(chooser->plan, under_views(addend))->space, placement->space);
    if (product->op != OP_PRODUCT || product == addend || !has_one_user(chooser, product) ||
        inner->loop != placement->loop || waits_for_addend(chooser->plan, sum, addend) ||
        !axes_equal(inner->space, placement->space) || !shape_equal(addend->shape, sum->shape) || !lines_up ||
        enters_band(chooser->plan->graph->signature, under_views(addend)))
      continue;
    inner->kind = PLACED_IN_USER;
    placement->product = product;
    placement->addend = addend;
    chooser->addressed[addend->id] = true;
  }
}

static bool addresses_input(const Node *node, int input) {
  OpReads reads = op_info(node->op)->reads;
  return reads == READS_MEMORY ||
         (reads == READS_FIRST && (input ? has_stored_start(node) : !is_reshape(node)));
}

// A GPU's products copy their operands to shared memory, and can take them from any layout on the way.
static bool is_read_where_it_lies(const Chooser *chooser, const Node *node) {
  if (!chooser->plan->is_for_gpu || is_result(chooser->plan->graph, node)) return false;
  if (node->op != OP_TRANSPOSE) return node->op == OP_BLOCK;
  EACH(user, chooser->users[node->id])
    if (user->op != OP_MATMUL) return false;
  return true;
}

static void find_needs(Chooser *chooser, Node *node) {
  Placement *placement = placement_of(chooser->plan, node);
  if (op_form(node->op) == FORM_STORED || (node->op == OP_BLOCK && node->inputs[0]->op == OP_WEIGHT))
    placement->kind = PLACED_BY_RUNTIME;
  if (is_read_where_it_lies(chooser, node)) placement->kind = PLACED_INLINE;
  if (node->op == OP_PRODUCT) placement->product = node;
  if (node->op == OP_ADD && chooser->plan->fuses) absorb_product(chooser, node);
  if (node->op == OP_GRADIENT && has_one_user(chooser, node->inputs[0])) {
    Op op = node->inputs[0]->op;
    if (op == OP_SUM_OVER || op == OP_ROW_SUM || op == OP_OUTER_SUM || op == OP_FOREIGN_GRADIENT)
      placement->kind = PLACED_IN_USER;
  }
  for (int i = 0; i < node->input_count; i++)
    chooser->addressed[node->inputs[i]->id] |= addresses_input(node, i);
}

static bool is_nearly_free(const Node *node) {
  if (op_form(node->op) == FORM_GENERATED || op_form(node->op) == FORM_VIEW) return true;
  const Node *varying = NULL;
  for (int i = 0; i < node->input_count; i++) {
    const Node *input = node->inputs[i];
    bool is_slight =
        input->op == OP_BROADCAST || (!shape_is_single(node->shape) && shape_is_single(input->shape));
    if (op_form(input->op) == FORM_GENERATED || is_slight || input == varying) continue;
    if (varying) return false;
    varying = input;
  }
  return op_form(node->op) == FORM_CHEAP || op_form(node->op) == FORM_COPY;
}

// A view that left the loop would have the matrix stored for all positions, for the sake of a part of it, or
// of an inspection that may not ask for it.
static bool takes_part_from_scan(const Chooser *chooser, const Node *view) {
  int loop = placement_of(chooser->plan, view)->loop;
  if (loop == NO_LOOP || !chooser->plan->loops.items[loop].recurrence.has_matrices ||
      !is_large_matrix(view->inputs[0]))
    return false;
  EACH(user, chooser->users[view->id])
    if (placement_of(chooser->plan, user)->loop != loop && (view->shape.rank < 2 || user->op == OP_SHOW))
      return true;
  return false;
}

// Its users have been decided.
static void decide(Chooser *chooser, Node *node) {
  Plan *plan = chooser->plan;
  Placement *placement = placement_of(plan, node);
  OpForm form = op_form(node->op);
  if (placement->product || op_is_stored_copy(node->op) || is_result(plan->graph, node) ||
      (form == FORM_VIEW && takes_part_from_scan(chooser, node)))
    return;
  if (form != FORM_GENERATED && form != FORM_VIEW && !op_is_elementwise(node->op)) return;
  // A band has no rows of its own while its sequence is still growing.
  bool is_address = is_offset_view(node) || enters_band(plan->graph->signature, node);
  if (chooser->addressed[node->id]) {
    if (!is_address) return;
    chooser->addressed[node->inputs[0]->id] = true;
  }

  int repeats = 0;
  EACH(user, chooser->users[node->id])
    if (chooser->repeats[user->id] > repeats) repeats = chooser->repeats[user->id];
  bool once = !repeats && has_one_user(chooser, node);
  if (once) {
    Axes rows = placement_of(plan, chooser->users[node->id].items[0])->work_space;
    once = rows.kind == node->axes.kind && rows.count == node->axes.count &&
           is_nested(rows) == is_nested(node->axes);
  }
  bool too_large = node->axes.ragged_count > 1 && !shape_is_single(node->shape);
  bool is_leaf = form == FORM_GENERATED || is_address || node->op == OP_BROADCAST;
  if (!plan->fuses && !is_leaf) return;
  // A table's entry for a pair is fetched by itself, so the heads had better share it.
  if (!once && node->op == OP_ROW && node->axes.ragged_count > 1 && !too_large) return;
  if (!once && !is_leaf && (repeats >= MAX_REPEATED_CHAIN || !(too_large || is_nearly_free(node)))) return;
  placement->kind = PLACED_INLINE;
  chooser->repeats[node->id] = once ? 0 : repeats + 1;
}

// Its inputs have been counted.
static void count_operations(Plan *plan, const Node *node) {
  Placement *placement = placement_of(plan, node);
  placement->operations = node->op == OP_CONCAT ? node->input_count : 1;
  for (int i = 0; i < node->input_count; i++) {
    const Placement *input = placement_of(plan, node->inputs[i]);
    bool is_square = i > 0 && node->inputs[i] == node->inputs[i - 1];
    if (input->kind == PLACED_INLINE && !is_square) placement->operations += input->operations;
  }
  if (placement->kind == PLACED_INLINE && placement->operations > MAX_INLINED_OPERATIONS &&
      !is_offset_view(node))
    placement->kind = PLACED_IN_KERNEL;
}

static void read_inputs(Chooser *chooser, const Node *reader, Node *node);

static void read_value(Chooser *chooser, const Node *reader, Node *node) {
  if (chooser->visited_for[node->id] == reader->id + 1) return;
  chooser->visited_for[node->id] = reader->id + 1;
  if (placement_of(chooser->plan, node)->kind == PLACED_INLINE)
    read_inputs(chooser, reader, node);
  else
    PUSH(chooser->plan->graph->arena, placement_of(chooser->plan, reader)->reads, (Read){.source = node});
}

static void read_memory(Chooser *chooser, const Node *reader, Node *node, Node *through) {
  for (; placement_of(chooser->plan, node)->kind == PLACED_INLINE; node = node->inputs[0]) // views
    if (node->op == OP_RENAME) through = node;
  PUSH(chooser->plan->graph->arena, placement_of(chooser->plan, reader)->reads, (Read){node, through, true});
}

static void read_inputs(Chooser *chooser, const Node *reader, Node *node) {
  Placement *placement = placement_of(chooser->plan, reader);
  placement->has_broadcast |= node->op == OP_BROADCAST;
  if (op_form(node->op) == FORM_COSTLY)
    *(shape_is_single(node->shape) ? &placement->has_costly_number : &placement->has_costly_vector) = true;
  for (int i = 0; i < node->input_count; i++) {
    if (!addresses_input(node, i))
      read_value(chooser, reader, node->inputs[i]);
    else
      read_memory(chooser, reader, node->inputs[i],
                  node->axis == NO_AXIS || is_offset_view(node) || (node->op == OP_DELAY && i) ? NULL : node);
  }
}

void choose_placements(Plan *plan) {
  const Graph *graph = plan->graph;
  int count = graph->nodes.count;
  Chooser chooser = {plan, find_users(graph), NEW_ARRAY(graph->arena, bool, count),
                     NEW_ARRAY(graph->arena, int, count), NEW_ARRAY(graph->arena, int, count)};
  EACH(node, graph->nodes) find_needs(&chooser, node);
  for (int id = count - 1; id >= 0; id--) decide(&chooser, graph->nodes.items[id]);
  EACH(node, graph->nodes) count_operations(plan, node);
  EACH(node, graph->nodes) {
    const Placement *placement = placement_of(plan, node);
    if (placement->kind != PLACED_IN_KERNEL) continue;
    read_inputs(&chooser, node, placement->product ? placement->product : node);
    if (placement->addend) read_memory(&chooser, node, placement->addend, NULL);
  }
}
