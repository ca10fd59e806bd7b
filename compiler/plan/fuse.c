// Orders the work, and gathers all that is not a product into as few sweeps as it can.
//
// This is list scheduling. Products go as soon as they are ready, and outer products that share their
// left operand go together. Then a sweep takes all that is ready in one
// space, and goes on taking whatever that makes ready within the same row: a reduction within a vector only
// starts another pass, so a layer norm, or a softmax loss with its gradient, is one sweep.
#include "plan/plan.h"

// These keep the time that LLVM takes over one function in bounds.
enum { MAX_SWEEP_NODES = 96, MAX_OUTER_NODES = 8 };

typedef struct {
  Node *reader;
  bool row_local;
} Edge;

// A node, or outside the loops a whole loop, for which its first node stands.
typedef struct {
  LIST(Edge) edges;
  int waiting;
} Task;

typedef struct {
  Plan *plan;
  Arena *arena;
  Task *inside, *outside; // by node id
  Nodes *members;         // by loop
  Units units;
  int kernel_count;
} Scheduler;

static Node *outer_task(const Scheduler *scheduler, Node *node) {
  int loop = home_of(scheduler->plan, node)->loop;
  return loop == NO_LOOP ? node : scheduler->members[loop].items[0];
}

static void add_edge(Scheduler *scheduler, Node *reader, Read read) {
  const Plan *plan = scheduler->plan;
  const Home *from = home_of(plan, read.source), *to = home_of(plan, reader);
  if (from->kind != HOME_KERNEL || (from->loop == to->loop && is_carried(plan, reader, read))) return;
  bool inside = from->loop != NO_LOOP && from->loop == to->loop;
  Task *tasks = inside ? scheduler->inside : scheduler->outside;
  Edge edge = {inside ? reader : outer_task(scheduler, reader),
               from->loop == to->loop && is_row_local(plan, reader, read)};
  PUSH(scheduler->arena, tasks[(inside ? read.source : outer_task(scheduler, read.source))->id].edges, edge);
  tasks[edge.reader->id].waiting++;
}

static void release(Scheduler *scheduler, Task *tasks, const Node *node, bool row_local, Nodes *ready) {
  EACH(edge, tasks[node->id].edges)
    if (edge.row_local == row_local && --tasks[edge.reader->id].waiting == 0)
      PUSH(scheduler->arena, *ready, edge.reader);
}

static int phase_in_sweep(const Plan *plan, const Node *node, int kernel) {
  int phase = 0;
  EACH(read, home_of(plan, node)->reads) {
    const Home *source = home_of(plan, read.source);
    if (source->kernel != kernel || read.through) continue;
    OpForm form = op_form(read.source->op);
    int from = source->phase + (read.by_memory || form == FORM_REDUCTION || form == FORM_ASSEMBLED);
    if (from > phase) phase = from;
  }
  return phase;
}

// Kernels are numbered for now in the order that they are made.
static void finish_kernel(Scheduler *scheduler, int loop, Kernel kernel) {
  Plan *plan = scheduler->plan;
  EACH(node, kernel.nodes) {
    home_of(plan, node)->phase = phase_in_sweep(plan, node, scheduler->kernel_count);
    home_of(plan, node)->kernel = scheduler->kernel_count;
  }
  scheduler->kernel_count++;
  if (loop == NO_LOOP) PUSH(scheduler->arena, scheduler->units, (Unit){.loop = NO_LOOP});
  PUSH(scheduler->arena, scheduler->units.items[scheduler->units.count - 1].kernels, kernel);
}

typedef enum { TURN_ALONE, TURN_SWEEP, TURN_LOOP } Turn;

static Turn turn_of(const Plan *plan, int loop, const Node *task) {
  if (home_of(plan, task)->loop != loop) return TURN_LOOP;
  // A running sum needs its rows in an order of its own, and what is shown may be skipped.
  bool stands_alone = !plan->fuses || task->op == OP_CUMSUM_OVER || task->op == OP_SHOW;
  return kernel_kind_for(plan, task) == KERNEL_SWEEP && !stands_alone ? TURN_SWEEP : TURN_ALONE;
}

// What all examples share goes first, or waiting for it would cut a stage in two.
static int rank_of(const Plan *plan, int loop, const Node *task) {
  return home_of(plan, task)->work_space.kind == SEQ_SPACE_SINGLE ? -1 : (int)turn_of(plan, loop, task);
}

static void run_tasks(Scheduler *scheduler, int loop, Nodes ready);

static void run_loop(Scheduler *scheduler, int loop) {
  Nodes ready = {0};
  EACH(member, scheduler->members[loop])
    if (!scheduler->inside[member->id].waiting) PUSH(scheduler->arena, ready, member);
  PUSH(scheduler->arena, scheduler->units, (Unit){.loop = loop});
  run_tasks(scheduler, loop, ready);
}

static void run_tasks(Scheduler *scheduler, int loop, Nodes ready) {
  Plan *plan = scheduler->plan;
  Task *tasks = loop == NO_LOOP ? scheduler->outside : scheduler->inside;
  while (ready.count) {
    Node *first = ready.items[0];
    EACH(task, ready) {
      int later = rank_of(plan, loop, task) - rank_of(plan, loop, first);
      if (later < 0 || (later == 0 && task->id < first->id)) first = task;
    }
    Turn turn = turn_of(plan, loop, first);
    Kernel kernel = {kernel_kind_for(plan, first), home_of(plan, first)->work_space, {0}};
    int kept = 0;
    EACH(task, ready) {
      bool joins = turn == TURN_SWEEP && turn_of(plan, loop, task) == TURN_SWEEP &&
                   kernel.nodes.count < MAX_SWEEP_NODES &&
                   axes_equal(home_of(plan, task)->work_space, kernel.space);
      joins |= task->op == OP_OUTER_SUM && first->op == OP_OUTER_SUM && task->inputs[0] == first->inputs[0] &&
               kernel.nodes.count < MAX_OUTER_NODES;
      joins |= task->op == OP_FOREIGN_SHARE && task->inputs[0] == first;
      if (task != first && !joins) {
        ready.items[kept++] = task;
        continue;
      }
      PUSH(scheduler->arena, kernel.nodes, task);
      release(scheduler, tasks, task, true, &ready);
    }
    ready.count = kept;
    if (turn == TURN_LOOP)
      run_loop(scheduler, home_of(plan, first)->loop);
    else
      finish_kernel(scheduler, loop, kernel);
    EACH(node, kernel.nodes) release(scheduler, tasks, node, false, &ready);
  }
}

// What adds to a weight's gradient has its buffer from the start, and needs no fill.
static void claim_gradients(Plan *plan) {
  EACH(gradient, plan->graph->gradients) {
    if (gradient->op != OP_GRADIENT) continue;
    Node *writer = home_of(plan, gradient)->kind == HOME_ABSORBED ? gradient->inputs[0] : gradient;
    home_of(plan, writer)->buffer = plan->buffers.count;
    PUSH(plan->graph->arena, plan->buffers,
         (Buffer){SEQ_BUFFER_GRADIENT, gradient->index, SEQ_KEEP_ALL, writer});
  }
}

Units fuse_kernels(Plan *plan) {
  const Graph *graph = plan->graph;
  Arena *arena = graph->arena;
  Scheduler scheduler = {plan, arena, NEW_ARRAY(arena, Task, graph->nodes.count),
                         NEW_ARRAY(arena, Task, graph->nodes.count),
                         .members = NEW_ARRAY(arena, Nodes, plan->loops.count)};
  claim_gradients(plan);
  Nodes computed = {0}, ready = {0};
  EACH(node, graph->nodes) {
    const Home *home = home_of(plan, node);
    if (home->kind != HOME_KERNEL) continue;
    PUSH(arena, computed, node);
    if (home->loop != NO_LOOP) PUSH(arena, scheduler.members[home->loop], node);
  }
  EACH(node, computed)
    EACH(read, home_of(plan, node)->reads) add_edge(&scheduler, node, read);
  EACH(node, computed)
    if (outer_task(&scheduler, node) == node && !scheduler.outside[node->id].waiting)
      PUSH(arena, ready, node);
  run_tasks(&scheduler, NO_LOOP, ready);
  return scheduler.units;
}
