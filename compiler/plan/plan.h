// A graph made ready to run: which values are computed where, in which loops and kernels, and what memory
// they take. Nothing here knows about LLVM or vector widths.
#pragma once

#include "ir/recurrences.h"

enum { NO_LOOP = -1, NO_BUFFER = -1 };

// A value that computing another one needs, found by looking through all that is inlined into it.
typedef struct {
  Node *source;
  Node *through;  // the SHIFT, DELAY or the like that picks another row of it, if any
  bool by_memory; // it is addressed, not just needed at the column being computed
} Read;

typedef LIST(Read) Reads;

typedef enum {
  PLACED_IN_KERNEL, // computed once, by one kernel
  PLACED_INLINE,    // computed wherever it is used, and never stored
  PLACED_IN_USER, // part of its neighbour's work: a product that a sum adds in, or a gradient added in place
  PLACED_BY_RUNTIME, // the runtime provides it
} PlacementKind;

// When a stream computes a value. In any other plan it is all zeros.
typedef struct {
  enum {
    AT_RESET,  // it reads nothing along the axis
    AT_FIRST,  // it reads the first position, and runs with the block that holds it
    AT_EACH,   // it lies along the axis
    AT_LAST,   // the same, but only an answer reads it, and only its last position
    AT_ANSWER, // it reads all the positions so far
  } when;
  int hop; // of the frames that are its positions, or 1
} Moment;

typedef struct {
  PlacementKind kind;
  Axes space;      // of its rows, outermost axis first
  Axes work_space; // of the rows that its kernel goes through, which differs for what is accumulated
  Node *product;   // for a sum that a product kernel computes, that product,
  Node *addend;    // and the other term
  int loop;
  bool is_recomputed; // in a loop that recomputes, it runs forward through each chunk before the rest runs
                      // back
  bool only_aligns;   // it is needed only if the runtime is asked for an alignment
  bool is_deferred;   // in a layer, the forward pass does not need it
  Reads reads;
  bool has_broadcast; // it is one, or has one inlined, and so is computed by rows and columns
  bool has_costly_vector, has_costly_number; // it, or what is inlined into it, takes a `tanh` or the like
  int operations; // its own, and those that are inlined into it, counted once for each use
  int kernel, stage;
  int phase; // within a sweep: all that is read from an earlier phase is complete for this row
  int buffer;
  Moment moment;
} Placement;

typedef enum {
  KERNEL_SWEEP,    // for each row, passes over its columns
  KERNEL_FILL,     // readies the memory of what is accumulated
  KERNEL_PRODUCT,  // Y = addend + X @ W
  KERNEL_OUTER,    // dW += transpose(L) @ R, for one L and any number of R
  KERNEL_PACK,     // lays out a computed matrix for products
  KERNEL_FOREIGN,  // calls C code
  KERNEL_CONTRACT, // in a region, a product of two matrices that lie along its axes
  KERNEL_SCAN,     // all the sweeps of a scan, once they have been lowered as one
  KERNEL_REGION,   // the same for a region's kernels,
  KERNEL_LOOP,     // and for those of a persistent loop
} KernelKind;

const char *kernel_kind_name(KernelKind kind);

typedef struct {
  KernelKind kind;
  Axes space;
  Nodes nodes; // each after those that it reads
} Kernel;

typedef struct {
  SeqRun run;
  int axis;
  Recurrence recurrence; // all zeros while decoding
  // One kernel runs a scan. A task of that is so many examples, at one point of these fixed axes.
  bool is_scan;
  int task_examples;
  Axes task_axes;
  bool is_persistent;   // on a GPU, it is no scan, but one kernel runs it if its weights fit on the chip
  const Region *region; // if it goes through tiles of queries instead of steps. It then runs once
} TimeLoop;

typedef struct {
  SeqRun run;
  int axis;
  int loop;
  int first_kernel, kernel_count;
} Section;

// As SeqStage.
typedef struct {
  SeqRun run;
  int axis;
  int first_section, section_count;
  int first_kernel, kernel_count;
} Stage;

// A kernel outside the loops, or a whole loop, before it has its place in a stage.
typedef struct {
  int loop;
  LIST(Kernel) kernels;
} Unit;

typedef LIST(Unit) Units;

typedef struct {
  SeqBufferRole role;
  int index;
  SeqKeep keep;
  int reach;   // how many positions back along a sequence its readers look
  Node *node;  // gives the shape and the space
  int history; // as in SeqBuffer
} Buffer;

// How a model is to be planned.
typedef struct {
  bool optimises;
  bool is_for_gpu;
  bool forms_chunks; // on a processor too, where they are slower. Tests set it
  bool is_of_stream;
} Strategy;

typedef struct {
  const Graph *graph;
  bool is_for_gpu;
  bool fuses;            // or else each operation is a kernel, and its value is stored
  Placement *placements; // by node id
  Components order;      // of the nodes, with each loop as one
  LIST(TimeLoop) loops;  // their kernels are in `sections`
  LIST(Stage) stages;
  LIST(Section) sections;
  LIST(Kernel) kernels;
  LIST(Buffer) buffers;
  int slot_count;
  int deferred_stages; // of a layer: the last so many are its backward pass
  bool is_of_window;   // and carries something from the one before
} Plan;

// The plan has a graph of its own, in `arena`.
Plan *make_plan(Arena *arena, const Graph *graph, Strategy strategy);
// As in "forward along text".
const char *run_text(const Plan *plan, SeqRun run, int axis);
const char *section_text(const Plan *plan, Section section);
void plan_print(FILE *out, const Plan *plan);

static inline const Kernel *kernel_in(const Plan *plan, Section section, int number) {
  return &plan->kernels.items[section.first_kernel + number];
}

static inline bool is_scan(const Plan *plan, Section section) {
  return section.loop != NO_LOOP && plan->loops.items[section.loop].is_scan;
}

// On a GPU: whether a task of the scan is one warp's alone, since it keeps its matrices to itself.
static inline bool is_scanned_by_warps(const TimeLoop *loop) {
  return loop->recurrence.has_matrices || loop->recurrence.recomputes;
}

static inline bool is_persistent(const Plan *plan, Section section) {
  return section.loop != NO_LOOP && plan->loops.items[section.loop].is_persistent;
}

static inline Placement *placement_of(const Plan *plan, const Node *node) {
  return &plan->placements[node->id];
}
// Whether a SLICE only gives a single number another shape.
static inline bool is_reshape(const Node *node) {
  return node->op == OP_SLICE && shape_is_single(node->inputs[0]->shape);
}
// Whether a DELAY finds its start in memory, just as it does the step before.
static inline bool has_stored_start(const Node *delay) {
  return delay->op == OP_DELAY && op_is_stored_copy(delay->inputs[1]->op) &&
         shape_equal(delay->inputs[1]->shape, delay->shape);
}
// The loop that computes the node, or NULL; and the same if that is a scan.
const TimeLoop *loop_of(const Plan *plan, const Node *node);
const TimeLoop *scan_of(const Plan *plan, const Node *node);
static inline const Region *region_of(const Plan *plan, const Node *node) {
  return node->region ? &plan->graph->regions.items[node->region - 1] : NULL;
}
static inline const Region *region_in(const Plan *plan, Section section) {
  return section.loop == NO_LOOP ? NULL : plan->loops.items[section.loop].region;
}
// Whether it copies a sum out of its region.
static inline bool leaves_region(const Node *node) {
  return node->op == OP_COPY && node->region && node->inputs[0]->region == node->region;
}
// Whether a scan has read each entry of the step before for the last time when it writes this one's.
bool is_updated_in_place(const Plan *plan, const Node *next);
// The fixed axes that a buffer has room for.
Axes axes_in_row(const Plan *plan, const Buffer *buffer);
// Whether a read takes the step before from within the state's own loop.
bool is_carried(const Plan *plan, const Node *reader, Read read);
// Whether all that it needs of the source lies in the very row being computed.
bool is_row_local(const Plan *plan, const Node *reader, Read read);
// Whether the steps along an axis are ranges of this space's rows.
bool is_stepped_by(Axes space, int axis);
// Whether all that it needs of the source lies at the very step along `axis` that is being computed.
bool is_step_local(const Plan *plan, const Node *reader, Read read, int axis);
// Whether the node is only another address in its input's memory.
static inline bool is_offset_view(const Node *node) { return node->op == OP_SLICE || node->op == OP_SPLIT; }
static inline const Node *under_views(const Node *node) {
  return is_offset_view(node) ? under_views(node->inputs[0]) : node;
}
// How many positions back along a sequence a SHIFT or the like looks. `through` may be NULL.
int reach_of(const Plan *plan, const Node *through);
// The positions that a ring needs room for, if so many are written at a time: a power of two.
int64_t count_ring_steps(const Buffer *buffer, int written);
// Whether several of the examples or words that a kernel goes through add to one row of a sum.
static inline bool sums_members(Axes work, Axes sum) {
  return work.kind != sum.kind || (is_nested(work) && !sum.ragged_count);
}
// The loops of its kernel whose turns add to the same entries of the node: a bit for each place in its work
// space, and ACROSS_EXAMPLES. The axis of a loop over time is not among them.
enum { ACROSS_EXAMPLES = 1 << SEQ_MAX_AXES };
int summed_places(const Plan *plan, const Node *node);
KernelKind kernel_kind_for(const Plan *plan, const Node *node);

// The steps of make_plan, in order.
Plan *choose_spaces(Arena *arena, const Graph *graph, Strategy strategy);
void choose_moments(Plan *plan);
void order_recomputation(Plan *plan);
void choose_placements(Plan *plan);
void sink_accumulations(Plan *plan);
void defer_backward(Plan *plan);
Units fuse_kernels(Plan *plan);
void choose_scans(Plan *plan, Units units);
void form_stages(Plan *plan, Units units);
void assign_buffers(Plan *plan);
