// The inside of lowering, which turns each of a plan's kernels into the loop IR.
//
// A kernel goes through the points of its space. addressing.c says where a value lies at a point, and is all
// that knows how a batch or a stream is laid out. The other files each have the recipe for a kind of kernel.
#pragma once

#include "loops/build.h"
#include "lower/stream.h"

enum { LINE_FLOATS = 16 }; // of a cache

// The spaces of a plan, numbered as its kernels and buffers turn out to need them.
typedef struct {
  Arena *arena;
  const Signature *signature;
  LIST(SeqSpace) list;
} Spaces;

int space_number(Spaces *spaces, Axes space);

typedef struct {
  Ref first, end;
} Range;

// Where a region's task is.
typedef struct {
  const Region *region;
  Ref member;
  Range all_keys;      // that any of the example's queries sees
  Range queries, keys; // of the tile at hand
} RegionTask;

typedef LIST(Kernel) Kernels;

typedef struct {
  LoopBuilder *b;
  const Plan *plan;
  const Tiling *tiling;
  Spaces *spaces;               // for a batch,
  const Stream *stream;         // or else this
  bool names_buffers;           // for people to read
  Axes space;                   // the kernel's
  Ref first, end;               // its rows, or in a grid of steps those
  Ref step;                     // in a loop, the one position that it is at. Otherwise NULL
  Ref first_member, end_member; // in a grid of steps
  const TimeLoop *scan;         // that the kernel is part of,
  const RegionTask *tile;       // or else this,
  Ref task_at[SEQ_MAX_AXES];    // and the task's place along that one's fixed axes
  // On a GPU:
  Kernels kernels;    // all of the function's
  bool is_one_warp;   // the task at hand has no more
  Kernels unfinished; // since the last barrier
  Nodes residents;    // the BLOCKs that lie in shared memory
} Lowering;

// Where a kernel is. What is NULL follows from the rest.
typedef struct {
  Ref row;
  Ref member;           // the example or hypothesis
  Ref at[SEQ_MAX_AXES]; // in the order of the space
} Point;

// addressing.c

Ref argument(Lowering *l, SeqTaskField field);
// A constant that like kernels differ in.
Ref operand(Lowering *l, const char *kind, int value);
Ref size_of(Lowering *l, Size size);
Ref length_of(Lowering *l, Shape shape);
Ref step_first(Lowering *l, Axes space, Ref position);
// The example or hypothesis that has this place in each step.
Ref member_in_order(Lowering *l, Ref place);
// The position modulo `steps`, which is a power of two.
Ref place_in_ring(Lowering *l, Ref position, int64_t steps);
Ref position_at(Lowering *l, const Point *point, int axis);
Ref axis_length_at(Lowering *l, const Point *point, int axis);

// Where the band lies along its own axis when its query is at this position, and the positions that it holds.
Ref band_centre(Lowering *l, const Point *point, int axis, Ref query);
Range band_at(Lowering *l, const Point *point, int axis, Ref query);
// The positions that one of the kernel's axes has, given those before it.
Range axis_range_at(Lowering *l, const Point *point, int axis);
// Among the points of these fixed axes, with the last innermost.
Ref fixed_point_at(Lowering *l, const Point *point, Axes fixed);
Ref random_key_at(Lowering *l, const Point *point, const Node *draw);

// A value in memory, and the floats from there to the next row. A stride of 0 repeats one row.
typedef struct {
  Ref start, stride;
  Ref exists; // NULL if it always does; otherwise `start` is only safe to read
} RowAddress;

// Where `node` lies as the point needs it, directly or `through` a SHIFT or the like.
RowAddress address_at(Lowering *l, const Point *point, const Node *node, const Node *through);

// points.c

// How a kernel goes through its points.
typedef struct {
  bool splits_rows, splits_slices; // as in SeqOp
  int tile_rows;                   // of the innermost ragged axis at a time, or 0 for all the rows at once
  int tile_points;                 // if not 0, so many of the innermost fixed axis at a time
  int descending_axis;             // or NO_AXIS
  // On a GPU:
  int places_in_order; // as summed_places has them. All other loops are tasks
  bool by_members;     // it goes example by example, even with one ragged axis
  bool is_joint;       // all the warps go through every point together, as for a product
} Traversal;

// The open loops. `run` is the one that goes a tile at a time: over rows, or over an innermost axis.
typedef struct {
  Nest nests[SEQ_MAX_AXES + 4];
  int count;
  Nest run;
  Point point;
  bool is_in_order; // on a GPU, nothing within them can be shared out any more
} Points;

enum { ALL_PLACES = -1 };

Points open_points(Lowering *l, Traversal traversal);
// The same for only some of the loops, as summed_places has them.
void open_places(Lowering *l, Points *points, Traversal traversal, int places);
// On a GPU, has one warp or one group do all that follows, as it must a loop that is in order.
void keep_to_one_worker(Lowering *l, Points *points);
// For a loop within those whose turns are independent.
static inline InstructionKind independent_loop(const Lowering *l, const Points *points) {
  return l->plan->is_for_gpu && !points->is_in_order ? DO_TASKS : DO_FOR;
}
// Opens a loop over those of the kernel's fixed axes that are not its task's.
void open_fixed_axes(Lowering *l, Points *points, Traversal traversal);
void close_points(Lowering *l, Points *points);
// So many rows further on, or if `is_within_row`, so many positions of the innermost fixed axis.
Point point_after(Lowering *l, Point point, Ref count, bool is_within_row);
// A band leaves some rows unused, so its rows cannot be taken as one run.
static inline bool has_band(const Plan *plan, Axes space) {
  return find_band(plan->graph->signature, space) != NO_AXIS;
}
static inline bool goes_by_steps(const Plan *plan, Axes space, Traversal traversal) {
  return traversal.by_members || (space.ragged_count > 1 && (traversal.tile_rows || has_band(plan, space)));
}

// kernels.c

// Whether tasks that differ along the axis, or with NO_AXIS in their example, would write the same result.
bool is_shared_along(const Plan *plan, const Node *node, int axis);
Traversal choose_traversal(const Plan *plan, const Tiling *tiling, const Kernel *kernel, bool is_of_stream);
void lower_kernel(Lowering *l, const Kernel *kernel);

// products.c

// The matrix whose columns a kernel's slices share out, and how many each has. 0 if it has no such slices.
int slice_columns(const Plan *plan, const Tiling *tiling, const Kernel *kernel, Size *columns);
// Products that share their left operand and their precision, and need none of each other.
void lower_products(Lowering *l, Nodes nodes);
void lower_outer(Lowering *l, const Kernel *kernel, Traversal traversal);
void lower_pack(Lowering *l, const Node *block, Traversal traversal);
Ref matrix_at(Lowering *l, Ref start, Ref stride, Ref rows, Ref columns);
// Of a vector, for all the rows at hand.
Ref rows_of(Lowering *l, const Points *points, const Node *node);
// Where a BLOCK or an OUTER_SUM lies within its matrix.
RowAddress address_of_block(Lowering *l, const Point *point, const Node *block, const Node *matrix);
// A BLOCK, as it lies in its matrix.
Ref unpacked_block(Lowering *l, const Point *point, const Node *block);

// gpu_products.c

// Copies the matrices of a persistent loop's products into shared memory.
void load_residents(Lowering *l);
void lower_gpu_product(Lowering *l, const Node *node, Traversal traversal);
void lower_gpu_outer(Lowering *l, const Kernel *kernel, Traversal traversal);

// barriers.c

// Does nothing on a processor, or within one warp's task.
void add_barrier(Lowering *l);
// The same, if the kernel must not overlap one that is unfinished.
void wait_for_operands(Lowering *l, const Kernel *kernel);
Access access_to(const Lowering *l, const Buffer *buffer);

// assemble.c

// An operation that reads its inputs from memory. `loop` is the kind that its independent loops get.
void assemble(Lowering *l, const Point *point, const Node *node, InstructionKind loop);

// sums.c

// Whether a GPU's sweep is nothing but sums that a warp can keep in its registers.
bool is_kernel_of_sums(const Plan *plan, const Kernel *kernel);
void lower_sums(Lowering *l, const Kernel *kernel, Traversal traversal);

// scan.c

// It has a row for each step of each example, and its fixed axes are those of the tasks.
Axes scan_space(const Plan *plan, Section section);
Traversal choose_scan_traversal(const Plan *plan, Section section);
void lower_scan(Lowering *l, Section section);

// A slice numbers the points of these fixed axes, with the last innermost.
void place_task(Lowering *l, Axes fixed, Ref slice);

// region.c

// The queries of the tile at hand that see this key.
Range queries_of_key(Lowering *l, const Point *point, Ref key);
Traversal choose_region_traversal(const Plan *plan, Section section);
void lower_contraction(Lowering *l, const Node *node);
void lower_region(Lowering *l, Section section);

// prefetch.c

// For one example's task, and the scan's kernels that are recomputed or else the others.
void prefetch_step(Lowering *l, Section section, Ref member, Ref step, bool recomputed);
// For a region's kernel over its queries or its keys alone.
void prefetch_copies(Lowering *l, const Kernel *kernel, Point point);

// sweep.c

// Sets how many points a sweep does best to take at a time, and along which axis.
void choose_sweep_tile(const Plan *plan, const Tiling *tiling, const Kernel *kernel, Traversal *traversal);
void lower_sweep(Lowering *l, const Kernel *kernel, Traversal traversal);
// What an accumulated value starts from, and how it grows.
double neutral_for(const Node *node);
