// Gives the chunk form to each loop that is linear in a matrix state.
//   before:  S' = d * S + outer(k, v) at each position        o = q @ S'
//   after:   S' = D * S + transpose(K) @ V at each chunk      o = from_chunks(Q @ S + M(Q, K) @ V)
// A loop is known by its algebra alone: all that touches the state must have a linear form, until a query has
// read a vector out of it. The old loop is copied too, and is dropped when nothing is left that reads it.
#include "passes/chunks.h"

#include "ir/recurrences.h"
#include "passes/chunk_form.h"
#include "passes/passes.h"

// The side of a tensor core's tile. A smaller state is as well scanned.
enum { LEAST_SIDE = 16 };

typedef struct {
  ChunkObstacle obstacle; // its `state` is NULL unless the component is a loop with a matrix
  int key_dimension;
  int progress; // how many nodes had a form before the obstacle
  ChunkForm chunks;
} Cell;

typedef struct {
  Rewriter rewriter;
  Recurrences loops;
  Cell *cells;              // by component
  const LinearForm **forms; // by id
} Chunker;

static bool is_viable(const Cell *cell) { return cell->obstacle.state && !cell->obstacle.cause; }
static Cell *cell_of(const Chunker *c, const Node *node) {
  return &c->cells[c->loops.components.of[node->id]];
}

static void obstruct(Cell *cell, const Node *cause, const char *reason) {
  if (is_viable(cell)) cell->obstacle = (ChunkObstacle){cell->obstacle.state, cause, reason};
}

// Forms

// The cell whose state the node takes in, or NULL.
static Cell *find_owner(const Chunker *c, const Node *node) {
  Cell *owner = is_viable(cell_of(c, node)) ? cell_of(c, node) : NULL;
  for (int i = 0; i < node->input_count; i++) {
    const LinearForm *form = c->forms[node->inputs[i]->id];
    Cell *other = form ? cell_of(c, form->state) : NULL;
    if (other && owner && other != owner) {
      obstruct(owner, node, "mixes two states");
      obstruct(other, node, "mixes two states");
    }
    if (other) owner = other;
  }
  return owner && is_viable(owner) ? owner : NULL;
}

static const char *check_place(const Chunker *c, const Cell *cell, const Node *node) {
  const Node *state = cell->obstacle.state;
  if (cell_of(c, node) != cell && in_cycle(c->loops.components, node))
    return "reads the state in another loop";
  if (node->op == OP_DELAY && node != state && cell_of(c, node) == cell)
    return "is a second state in the same loop";
  if (!same_rows(node->axes, state->axes)) return "reads the state along another axis";
  return node->axes.count < SEQ_MAX_AXES ? NULL : "has no axis to spare";
}

static Node *with_keys_down(const Cell *cell, Graph *graph, Node *matrix) {
  return cell->key_dimension && matrix->shape.rank ? make_unary(graph, OP_TRANSPOSE, matrix) : matrix;
}

static void replace(Chunker *c, const Node *node, Node *value) {
  c->rewriter.mapped[node->id] = make_spread(c->rewriter.to, value, node->shape, node->axes);
  c->forms[node->id] = NULL;
}

static void visit(Chunker *c, const Node *node) {
  Graph *graph = c->rewriter.to;
  Cell *cell = find_owner(c, node);
  if (!cell) return;
  const Node *state = cell->obstacle.state;
  bool is_outside = cell_of(c, node) != cell;
  if (is_outside && reads_last_step(node, state) && node->inputs[0] == state->inputs[0]) {
    Node *last = make_along(graph, cell->chunks.state->axis, NODE(OP_LAST, INPUTS(cell->chunks.next)));
    replace(c, node, with_keys_down(cell, graph, last));
    return;
  }
  FormFinder finder = {&c->rewriter, state, cell->key_dimension, c->forms, check_place(c, cell, node)};
  const LinearForm *form = finder.reason ? NULL : find_linear_form(&finder, node);
  if (!form) {
    obstruct(cell, node, finder.reason);
    return;
  }
  cell->progress++;
  c->forms[node->id] = form;
  if (is_outside && node->shape.rank < 2) replace(c, node, read_by_chunks(&cell->chunks, form->vector));
}

// Once the whole step is known, its vectors can be read too.
static void close_loop(Chunker *c, Cell *cell, Nodes members) {
  Graph *graph = c->rewriter.to;
  const Node *state = cell->obstacle.state;
  const LinearForm *step = c->forms[state->inputs[0]->id];
  int queries = 0;
  for (int i = 0; i < step->write_count; i++) queries += step->writes[i].value.query != NULL;
  if (queries > 1) {
    obstruct(cell, state->inputs[0], "writes back more than one read of the state");
    return;
  }
  rewriter_visit(&c->rewriter, state->inputs[0]);
  graph->path = state->path;
  const Size *sizes = state->shape.sizes;
  Node *start = without_spread(mapped_input(&c->rewriter, state, 1));
  cell->chunks =
      make_chunk_form(graph, step, matrix_shape(sizes[cell->key_dimension], sizes[!cell->key_dimension]),
                      state->axes, with_keys_down(cell, graph, start));
  EACH(node, members) {
    rewriter_visit(&c->rewriter, node);
    if (node->shape.rank < 2) replace(c, node, read_by_chunks(&cell->chunks, c->forms[node->id]->vector));
  }
}

// By components, so that all of a loop comes before anything that reads it.
static Graph *rewrite_cells(const Graph *from, Recurrences loops, Cell *cells) {
  Arena *arena = from->arena;
  Chunker c = {rewriter_new(from, true), loops, cells,
               NEW_ARRAY(arena, const LinearForm *, from->nodes.count)};
  Nodes *members = NEW_ARRAY(arena, Nodes, loops.components.count);
  EACH(node, from->nodes) PUSH(arena, members[loops.components.of[node->id]], node);
  for (int i = 0; i < loops.components.count; i++) {
    EACH(node, members[i]) {
      rewriter_visit(&c.rewriter, node);
      c.rewriter.mapped[node->id] = rewriter_copy(&c.rewriter, node);
      visit(&c, node);
    }
    if (is_viable(&cells[i])) close_loop(&c, &cells[i], members[i]);
  }
  return rewriter_close(&c.rewriter);
}

// Choosing

static Cell *list_cells(const Graph *graph, Recurrences loops, int key_dimension, bool *has_any) {
  Cell *cells = NEW_ARRAY(graph->arena, Cell, loops.components.count);
  EACH(node, graph->nodes) {
    Cell *cell = &cells[loops.components.of[node->id]];
    if (node->op != OP_DELAY || !in_cycle(loops.components, node) || !is_large_matrix(node) ||
        node->axes.kind != SEQ_SPACE_EXAMPLES || cell->obstacle.state)
      continue;
    *cell = (Cell){{node, NULL, NULL}, .key_dimension = key_dimension};
    *has_any = true;
    if (node->axes.ragged_count > 1 || node->distance < 0 || axis_is_band(graph->signature, node->axis))
      obstruct(cell, node, "does not run forward along one sequence");
    for (int i = 0; i < 2; i++)
      if (node->shape.sizes[i].terms || node->shape.sizes[i].fixed < LEAST_SIDE)
        obstruct(cell, node,
                 arena_format(graph->arena, "is %s, where each side must be a constant of %d or more",
                              shape_text(graph, node->shape), LEAST_SIDE));
  }
  return cells;
}

// Either dimension may be the keys', so each is tried. If both fail, the one that got further says why. NULL
// if there is no matrix state.
static Cell *choose_cells(const Graph *graph, Recurrences loops) {
  Cell *tried[2];
  for (int dimension = 0; dimension < 2; dimension++) {
    bool has_any = false;
    tried[dimension] = list_cells(graph, loops, dimension, &has_any);
    if (!has_any) return NULL;
    rewrite_cells(graph, loops, tried[dimension]);
  }
  for (int i = 0; i < loops.components.count; i++)
    if (!is_viable(&tried[0][i]) && (is_viable(&tried[1][i]) || tried[1][i].progress > tried[0][i].progress))
      tried[0][i] = tried[1][i];
  return tried[0];
}

Graph *form_chunks(const Graph *from) {
  Recurrences loops = find_cycles(from);
  Cell *cells = choose_cells(from, loops);
  Graph *graph =
      rewrite_cells(from, loops, cells ? cells : NEW_ARRAY(from->arena, Cell, loops.components.count));
  graph_finish(graph);
  return graph;
}

ChunkObstacles find_chunk_obstacles(const Graph *graph) {
  Recurrences loops = find_cycles(graph);
  const Cell *cells = choose_cells(graph, loops);
  ChunkObstacles obstacles = {0};
  for (int i = 0; cells && i < loops.components.count; i++)
    if (cells[i].obstacle.cause) PUSH(graph->arena, obstacles, cells[i].obstacle);
  return obstacles;
}
