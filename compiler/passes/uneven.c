// Marks the blocks whose operand may have entries of very different sizes.
//
// In int8 a vector has one scale, and so has each output's row of weights. Beside an entry near 1,000 the
// small ones round to nothing, and so does the small weight that the large one has learnt. So a product is
// quantised only where the equations show that its operand is even. Each property below starts at some nodes
// and passes on to their users, around cycles too.
#include "ir/flow.h"
#include "ir/patterns.h"
#include "ir/rewrite.h"
#include "passes/passes.h"

#include <math.h>

// A constant beyond these takes a value out of the order of 1.
static const double least_modest = 1.0 / 16, most_modest = 4;

static bool is_comparison(const Node *node) {
  return node->op == OP_LESS || node->op == OP_LESS_EQUAL || node->op == OP_EQUAL;
}

// Whether it lies within -1 to 1, whatever its inputs are.
static bool is_squashed(const Node *node) {
  return op_info(node->op)->range != RANGE_ANY || is_softmax(node);
}

// A condition or an index only chooses among the others.
static bool gives_entries(const Node *user, int input) {
  return !(user->op == OP_SELECT && input == 0) && !(user->op == OP_ROW && input == 1);
}

static bool *find_marks(const Graph *graph, bool (*starts)(const Graph *, const Node *), Conducts *conducts) {
  bool *marks = NEW_ARRAY(graph->arena, bool, graph->nodes.count);
  EACH(node, graph->nodes) marks[node->id] = starts(graph, node);
  mark_downstream(graph, marks, conducts);
  return marks;
}

// Raw: each entry is in a unit of its own. `tanh` leaves a tiny one tiny, so it takes a product to end that.

static bool starts_raw(const Graph *graph, const Node *node) {
  if (node->op != OP_PORT && node->op != OP_PREVIOUS) return node->op == OP_FOREIGN || node->op == OP_GIVEN;
  const SeqPort *port = &graph->signature->ports.items[node->port];
  return port->vocabulary < 0 && !port->standardize;
}

static bool keeps_raw(const Graph *graph, const Node *user, int input) {
  (void)graph;
  if (user->op == OP_PRODUCT || user->op == OP_MATMUL || user->op == OP_SUM_ACROSS || is_comparison(user) ||
      is_softmax(user))
    return false;
  // One number becomes a gate, or acts on all of a vector's entries alike.
  if (!user->inputs[input]->shape.rank && op_is_elementwise(user->op) &&
      (user->shape.rank || is_squashed(user)))
    return false;
  return gives_entries(user, input);
}

// Scaled: the entries may be alike, but are not known to be of the order of 1. So they cannot be joined to
// others.

static bool starts_scaled(const Graph *graph, const Node *node) {
  (void)graph;
  double size = fabs(node->number);
  if (node->op == OP_CONSTANT) return size > 0 && (size < least_modest || size > most_modest);
  return node->op == OP_WEIGHT || node->op == OP_SIZE || node->op == OP_LENGTH || node->op == OP_SUM ||
         node->op == OP_DIVIDE;
}

static bool keeps_size(const Graph *graph, const Node *user, int input) {
  (void)graph;
  return !is_squashed(user) && gives_entries(user, input);
}

// States that may grow

// What a value may be at most, by the states of its own cycle.
typedef enum { UNRELATED, NO_LARGER, LARGER } Growth;

static bool is_gate(const Node *node) {
  if (node->op == OP_SUBTRACT && is_constant(node->inputs[0], 1)) return node->inputs[1]->op == OP_SIGMOID;
  return is_squashed(node) || (node->op == OP_CONSTANT && fabs(node->number) <= 1);
}

static bool never_enlarges(const Node *node) {
  Op op = node->op;
  if (op == OP_MULTIPLY) return is_gate(node->inputs[0]) || is_gate(node->inputs[1]);
  return op_form(op) == FORM_VIEW || op_form(op) == FORM_COPY || op == OP_JOIN || op == OP_NEGATE ||
         op == OP_ABS || op == OP_MIN || op == OP_MAX || op == OP_SELECT || op == OP_CONCAT;
}

static Growth find_growth(const Node *node, Components components, const Growth *known) {
  if (node->op == OP_DELAY) return NO_LARGER;
  const Node *parts[3];
  bool mixes = is_mixture(node, parts) && is_gate(parts[0]);
  Growth most = UNRELATED;
  for (int i = 0; i < (mixes ? 2 : node->input_count) && !is_squashed(node); i++) {
    const Node *input = mixes ? parts[i + 1] : node->inputs[i];
    if (components.of[input->id] == components.of[node->id] && gives_entries(node, i) &&
        known[input->id] > most)
      most = known[input->id];
  }
  return most == UNRELATED || mixes || never_enlarges(node) ? most : LARGER;
}

static void mark_growing_states(const Graph *graph, bool *marks) {
  Components components = find_components(graph);
  Growth *growth = NEW_ARRAY(graph->arena, Growth, graph->nodes.count);
  EACH(node, graph->nodes) growth[node->id] = find_growth(node, components, growth);
  EACH(node, graph->nodes)
    if (node->op == OP_DELAY && in_cycle(components, node) && growth[node->inputs[0]->id] == LARGER)
      marks[node->id] = true;
}

// Uneven

static bool is_large_constant(const Node *node) {
  return node->op == OP_CONSTANT && fabs(node->number) > most_modest;
}

// A total along an axis counts some things often and others once. Attention and `mean` are averages.
static bool is_average(const Node *total, Nodes users) {
  const Node *term = total->inputs[0];
  for (int i = 0; term->op == OP_MULTIPLY && i < 2; i++)
    if (is_softmax(term->inputs[i])) return true;
  EACH(user, users)
    if (user->op != OP_DIVIDE || user->inputs[0] != total) return false;
  return true;
}

static bool starts_uneven(const Node *node, const bool *scaled, const Nodes *users) {
  Op op = node->op;
  if (op == OP_POWER) return node->shape.rank > 0;
  if (op == OP_DIVIDE) return node->inputs[1]->shape.rank > 0;
  if (op == OP_ADD || op == OP_SUBTRACT)
    return is_large_constant(node->inputs[0]) || is_large_constant(node->inputs[1]);
  if (op == OP_SUM_OVER) return !is_average(node, users[node->id]);
  if (op == OP_CONCAT) return scaled[node->id];
  return op == OP_IOTA || op == OP_POSITION || op == OP_LENGTH || op == OP_EXP || op == OP_CUMSUM ||
         op == OP_CUMSUM_OVER;
}

// Dividing by a number changes all entries alike.
static bool keeps_uneven(const Graph *graph, const Node *user, int input) {
  return keeps_size(graph, user, input) && !(user->op == OP_DIVIDE && input == 1);
}

static bool *find_uneven(const Graph *graph) {
  bool *uneven = find_marks(graph, starts_raw, keeps_raw);
  const bool *scaled = find_marks(graph, starts_scaled, keeps_size);
  const Nodes *users = find_users(graph);
  EACH(node, graph->nodes) uneven[node->id] |= starts_uneven(node, scaled, users);
  mark_growing_states(graph, uneven);
  mark_downstream(graph, uneven, keeps_uneven);
  return uneven;
}

static Node *mark_block(Rewriter *rewriter, Node *node, void *uneven) {
  if (node->op != OP_PRODUCT || !((const bool *)uneven)[node->inputs[0]->id] ||
      node->inputs[1]->inputs[0]->op != OP_WEIGHT)
    return NULL;
  Node block = *mapped_input(rewriter, node, 1);
  block.is_uneven = true;
  return make_binary(rewriter->to, OP_PRODUCT, mapped_input(rewriter, node, 0), make(rewriter->to, block));
}

Graph *mark_uneven(const Graph *graph) { return rewrite(graph, mark_block, find_uneven(graph)); }
