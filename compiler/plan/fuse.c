// Orders the work, and gathers all that is not a product into as few sweeps as it can.
//
// This is list scheduling. Products go as soon as they are ready, and outer products that share their
// left operand go together. Then a sweep takes all that is ready in one
// space, and goes on taking whatever that makes ready within the same row: a reduction within a vector only
// starts another pass, so a layer norm, or a softmax loss with its gradient, is one sweep.
#include "base/heap.h"
#include "plan/plan.h"

// These keep the time that LLVM takes over one function in bounds.
enum { MAX_SWEEP_NODES = 96, MAX_SWEEP_OPERATIONS = 512, MAX_OUTER_NODES = 8 };

typedef struct {
  Node *reader;
  bool row_local;
} Edge;

// A node, or outside the loops a whole loop, for which its first node stands.
typedef struct {
  LIST(Edge) edges;
  int waiting;
  bool is_taken;
} Task;

typedef struct {
  Plan *plan;
  Arena *arena;
  Task *inside, *outside; // by node id
  Nodes *members;         // by loop
  bool *is_late;          // by node id: within its pass, it waits for a `tanh` or the like
  Units units;
  int kernel_count;
} Scheduler;

static Node *outer_task(const Scheduler *scheduler, Node *node) {
  int loop = placement_of(scheduler->plan, node)->loop;
  return loop == NO_LOOP ? node : scheduler->members[loop].items[0];
}

static void add_edge(Scheduler *scheduler, Node *reader, Read read) {
  const Plan *plan = scheduler->plan;
  const Placement *from = placement_of(plan, read.source), *to = placement_of(plan, reader);
  if (from->kind != PLACED_IN_KERNEL || (from->loop == to->loop && is_carried(plan, reader, read))) return;
  bool inside = from->loop != NO_LOOP && from->loop == to->loop;
  Task *tasks = inside ? scheduler->inside : scheduler->outside;
  Edge edge = {inside ? reader : outer_task(scheduler, reader),
               from->loop == to->loop && is_row_local(plan, reader, read)};
  PUSH(scheduler->arena, tasks[(inside ? read.source : outer_task(scheduler, read.source))->id].edges, edge);
  tasks[edge.reader->id].waiting++;
}

// A `tanh` of a `tanh` is one long chain, and the processor cannot see far enough ahead to start the next
// entries' meanwhile. So the second waits for another pass. A GPU has other warps to turn to.
static void choose_phase(Scheduler *scheduler, const Node *node, int kernel) {
  const Plan *plan = scheduler->plan;
  Placement *placement = placement_of(plan, node);
  bool is_costly = placement->has_costly_vector && node->shape.rank == 1 && !plan->is_for_gpu,
       *is_late = scheduler->is_late;
  EACH(read, placement->reads) {
    const Placement *source = placement_of(plan, read.source);
    if (source->kernel != kernel || read.through) continue;
    OpForm form = op_form(read.source->op);
    bool needs_pass = read.by_memory || form == FORM_REDUCTION || form == FORM_ASSEMBLED ||
                      (is_costly && is_late[read.source->id]);
    if (source->phase + needs_pass > placement->phase) placement->phase = source->phase + needs_pass;
  }
  is_late[node->id] = is_costly;
  EACH(read, placement->reads) {
    const Placement *source = placement_of(plan, read.source);
    is_late[node->id] |=
        source->kernel == kernel && source->phase == placement->phase && is_late[read.source->id];
  }
}

// Kernels are numbered for now in the order that they are made.
static void finish_kernel(Scheduler *scheduler, int loop, Kernel kernel) {
  Plan *plan = scheduler->plan;
  EACH(node, kernel.nodes) {
    choose_phase(scheduler, node, scheduler->kernel_count);
    placement_of(plan, node)->kernel = scheduler->kernel_count;
  }
  scheduler->kernel_count++;
  Units *units = &scheduler->units;
  if (loop == NO_LOOP || !units->count || units->items[units->count - 1].loop != loop)
    PUSH(scheduler->arena, *units, (Unit){.loop = loop});
  PUSH(scheduler->arena, units->items[units->count - 1].kernels, kernel);
}

typedef enum { PRIORITY_ALONE, PRIORITY_SWEEP, PRIORITY_LOOP } Priority;

// All the warps of a GPU can share such work if nothing else in its kernel waits for it.
static bool needs_all_warps(const Plan *plan, const Node *task) {
  const TimeLoop *loop = loop_of(plan, task);
  return plan->is_for_gpu && !(loop && is_scanned_by_warps(loop)) &&
         (task->op == OP_MATMUL || task->op == OP_TRANSPOSE || task->op == OP_ROW_SUM);
}

static Priority priority_of(const Plan *plan, int loop, const Node *task) {
  if (placement_of(plan, task)->loop != loop) return PRIORITY_LOOP;
  // A running sum needs its rows in an order of its own, and the other two are often skipped.
  bool stands_alone = !plan->fuses || task->op == OP_CUMSUM_OVER || task->op == OP_SHOW ||
                      task->op == OP_CHECKPOINT || needs_all_warps(plan, task);
  return kernel_kind_for(plan, task) == KERNEL_SWEEP && !stands_alone ? PRIORITY_SWEEP : PRIORITY_ALONE;
}

// What all examples share goes first, or waiting for it would cut a stage in two. So does what a loop
// recomputes, which has its own way through the steps. What a layer defers follows all else.
static int rank_of(const Plan *plan, int loop, const Node *task) {
  const Placement *placement = placement_of(plan, task);
  bool goes_first =
      placement->work_space.kind == SEQ_SPACE_SINGLE || (loop != NO_LOOP && placement->is_recomputed);
  int rank = goes_first ? 0 : 1 + (int)priority_of(plan, loop, task);
  return placement->is_deferred ? rank + PRIORITY_LOOP + 2 : rank;
}

// Ready tasks that may share a kernel, in the order that they became ready.
typedef struct {
  Nodes tasks;
  int looked_at;
} FusionGroup;

// The tasks that are ready, in one loop or outside them all.
typedef struct {
  int loop;
  Task *tasks;
  Heap queue; // each a rank, and below it a node's id
  Map groups;
} ReadyList;

// On a GPU, one warp takes all the turns that add to an entry, which would hold up the rest of a sweep. A
// region has its queries to share out, so there that does no harm along the keys.
static int places_in_order(const Plan *plan, const Node *task) {
  enum { KEYS = 1 << 1 };
  int places = plan->is_for_gpu ? summed_places(plan, task) : 0;
  return task->region && places == KEYS && placement_of(plan, task)->work_space.ragged_count > 1 ? 0 : places;
}

// NULL for a task that goes alone.
static FusionGroup *group_of(Scheduler *scheduler, ReadyList *ready, const Node *task) {
  Priority priority = priority_of(scheduler->plan, ready->loop, task);
  if (priority == PRIORITY_LOOP) return NULL;
  // All share a space. Outer products must also share their left operand, and C code its call.
  struct {
    int op, id, is_recomputed, is_deferred, leaves_region, only_aligns, places_in_order;
    Moment moment;
    Axes space;
  } common = {.is_recomputed = placement_of(scheduler->plan, task)->is_recomputed,
              .is_deferred = placement_of(scheduler->plan, task)->is_deferred,
              .leaves_region = leaves_region(task),
              .only_aligns = placement_of(scheduler->plan, task)->only_aligns,
              .places_in_order = places_in_order(scheduler->plan, task),
              .moment = placement_of(scheduler->plan, task)->moment,
              .space = placement_of(scheduler->plan, task)->work_space};
  if (task->op == OP_OUTER_SUM || task->op == OP_FOREIGN_GRADIENT || task->op == OP_FOREIGN_BACKWARD) {
    common.op = task->op == OP_OUTER_SUM ? OP_OUTER_SUM : OP_FOREIGN_BACKWARD;
    common.id = (task->op == OP_FOREIGN_BACKWARD ? task : task->inputs[0])->id;
  } else if (priority != PRIORITY_SWEEP) {
    return NULL;
  }
  void **group = map_place(scheduler->arena, &ready->groups, &common, sizeof common);
  if (!*group) *group = NEW(scheduler->arena, FusionGroup, 0);
  return *group;
}

static void make_ready(Scheduler *scheduler, ReadyList *ready, Node *task) {
  heap_push(scheduler->arena, &ready->queue,
            ((int64_t)rank_of(scheduler->plan, ready->loop, task) << 32) + task->id);
  FusionGroup *group = group_of(scheduler, ready, task);
  if (group) PUSH(scheduler->arena, group->tasks, task);
}

static void release(Scheduler *scheduler, ReadyList *ready, const Node *node, bool row_local) {
  EACH(edge, ready->tasks[node->id].edges)
    if (edge.row_local == row_local && --ready->tasks[edge.reader->id].waiting == 0)
      make_ready(scheduler, ready, edge.reader);
}

// Returns how many operations that adds to the kernel.
static int take(Scheduler *scheduler, ReadyList *ready, Node *task, Kernel *kernel) {
  if (ready->tasks[task->id].is_taken) return 0;
  ready->tasks[task->id].is_taken = true;
  PUSH(scheduler->arena, kernel->nodes, task);
  release(scheduler, ready, task, true);
  return placement_of(scheduler->plan, task)->operations;
}

static bool has_room(const Kernel *kernel, int operations) {
  if (kernel->kind == KERNEL_OUTER) return kernel->nodes.count < MAX_OUTER_NODES;
  return kernel->kind != KERNEL_SWEEP ||
         (kernel->nodes.count < MAX_SWEEP_NODES && operations < MAX_SWEEP_OPERATIONS);
}

static Kernel gather_kernel(Scheduler *scheduler, ReadyList *ready, Node *first) {
  Kernel kernel = {
      kernel_kind_for(scheduler->plan, first), placement_of(scheduler->plan, first)->work_space, {0}};
  FusionGroup *group = group_of(scheduler, ready, first);
  int operations = 0;
  while (group && group->looked_at < group->tasks.count && has_room(&kernel, operations))
    operations += take(scheduler, ready, group->tasks.items[group->looked_at++], &kernel);
  take(scheduler, ready, first, &kernel);
  return kernel;
}

static void run_loop(Scheduler *scheduler, int loop);

static void run_tasks(Scheduler *scheduler, ReadyList *ready) {
  Plan *plan = scheduler->plan;
  while (ready->queue.count) {
    Node *first = plan->graph->nodes.items[heap_pop(&ready->queue) & INT32_MAX];
    if (ready->tasks[first->id].is_taken) continue;
    Kernel kernel = gather_kernel(scheduler, ready, first);
    if (priority_of(plan, ready->loop, first) == PRIORITY_LOOP)
      run_loop(scheduler, placement_of(plan, first)->loop);
    else
      finish_kernel(scheduler, ready->loop, kernel);
    EACH(node, kernel.nodes) release(scheduler, ready, node, false);
  }
}

static void run_loop(Scheduler *scheduler, int loop) {
  ReadyList ready = {.loop = loop, .tasks = scheduler->inside};
  EACH(member, scheduler->members[loop])
    if (!scheduler->inside[member->id].waiting) make_ready(scheduler, &ready, member);
  run_tasks(scheduler, &ready);
}

// What adds to a weight's gradient has its buffer from the start, and needs no fill.
static void claim_gradients(Plan *plan) {
  EACH(gradient, plan->graph->gradients) {
    if (gradient->op != OP_GRADIENT) continue;
    Node *writer = placement_of(plan, gradient)->kind == PLACED_IN_USER ? gradient->inputs[0] : gradient;
    placement_of(plan, writer)->buffer = plan->buffers.count;
    PUSH(plan->graph->arena, plan->buffers,
         (Buffer){SEQ_BUFFER_GRADIENT, gradient->weight, SEQ_KEEP_ALL, .node = writer});
  }
}

Units fuse_kernels(Plan *plan) {
  const Graph *graph = plan->graph;
  Arena *arena = graph->arena;
  Scheduler scheduler = {plan,
                         arena,
                         NEW_ARRAY(arena, Task, graph->nodes.count),
                         NEW_ARRAY(arena, Task, graph->nodes.count),
                         NEW_ARRAY(arena, Nodes, plan->loops.count),
                         .is_late = NEW_ARRAY(arena, bool, graph->nodes.count)};
  claim_gradients(plan);
  Nodes computed = {0};
  ReadyList ready = {.loop = NO_LOOP, .tasks = scheduler.outside};
  EACH(node, graph->nodes) {
    const Placement *placement = placement_of(plan, node);
    if (placement->kind != PLACED_IN_KERNEL) continue;
    PUSH(arena, computed, node);
    if (placement->loop != NO_LOOP) PUSH(arena, scheduler.members[placement->loop], node);
  }
  EACH(node, computed)
    EACH(read, placement_of(plan, node)->reads) add_edge(&scheduler, node, read);
  EACH(node, computed)
    if (outer_task(&scheduler, node) == node && !scheduler.outside[node->id].waiting)
      make_ready(&scheduler, &ready, node);
  run_tasks(&scheduler, &ready);
  return scheduler.units;
}
