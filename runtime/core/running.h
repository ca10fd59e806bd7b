// The inside of a machine, for the parts of the core that drive a plan and read its results.
#pragma once

#include "core/layout.h"
#include "core/machine.h"

// Worked out for each batch, since a step of a small cell cannot afford to divide.
typedef struct {
  int32_t slice_count;
  float threads_a_row; // its cost, in what is worth waking one for
  bool is_left_out;    // as only frozen weights need it
} SeqOpSizes;

// What a buffer takes for this batch, in floats.
typedef struct {
  int32_t slot;   // or -1 if it has none of the machine's memory
  size_t floats;  // for all threads
  size_t earlier; // of those, before its first step
  size_t copy;    // from one thread's copy to the next, or 0 if they share one
} SeqBufferSize;

// The words of a batch, for a port that lies within them.
typedef struct {
  SeqSpace along_parent;
  SeqLayout rows; // of that space, which number the words
  SeqBatchShape words;
} SeqNesting;

// Each array is as long as the largest of the model's plans needs.
struct SeqMachine {
  const SeqWeights *weights;
  const SeqPlan *plan;
  const SeqNamed *const *wanted; // while inspecting
  const bool *frozen;            // [weights], or NULL
  SeqInts kept_ops;              // a stack, for finding those that are not left out
  bool aligns;                   // while predicting, whether the alignments are wanted
  int32_t block_rows, least_shared_rows, least_shared_cost; // for each thread. Tests lower them
  SeqBatchShape shape;
  SeqLayout *layouts;      // [spaces]
  int32_t *block_capacity; // [spaces], the most rows that a block has
  SeqBlocks *blocks;       // [sequences]
  SeqNesting *nestings;    // [ports]
  const int32_t **arrays;  // as in SeqFrame
  SeqRegion slots;
  size_t *slot_lengths;
  size_t claimed_bytes; // the most that the slots have needed
  float **buffers;      // [threads][buffers]
  int32_t *strides;
  SeqBufferSize *sizes;  // [buffers]
  SeqOpSizes *op_sizes;  // [ops]
  size_t scratch_floats; // for each thread
  int32_t space_limit, nesting_limit, buffer_limit, slot_limit, thread_limit;
  SeqTeam *team;           // or NULL
  SeqStopwatch *stopwatch; // or NULL
  SeqFrame frame;
  SeqBytes spelt; // while inspecting, the values within words in the order of their characters
  // With a device:
  struct SeqOffload *offload;     // its part of the machine
  SeqInterlude *interlude;        // or NULL
  const SeqExample *loaded_ahead; // or NULL
};

// Sets up the batch's shape, with the output's length as the data has it.
bool seq_machine_admit(SeqMachine *machine, SeqBatch batch);
// Lays out the admitted batch for a plan, and runs all its sections but a decoded one.
bool seq_machine_run(SeqMachine *machine, SeqPlanKind kind, SeqBatch batch, float *gradients);
// The three parts of that. A device may be at work between the last two.
bool seq_machine_load(SeqMachine *machine, SeqPlanKind kind, SeqBatch batch, float *gradients);
bool seq_machine_start(SeqMachine *machine, uint32_t random_key);
bool seq_machine_finish(SeqMachine *machine, SeqBatch batch);
// Runs the decoded section for the shape's hypotheses, which are no more than it had in seq_machine_run.
// `previous` is [hypotheses][the output's width].
bool seq_machine_step(SeqMachine *machine, const float *previous);

// `is_unwanted` has a flag for each export, or is NULL.
bool seq_leave_out_frozen(SeqMachine *machine, const bool *is_unwanted);
void seq_fill_ports(const SeqMachine *machine, SeqBatch batch);

// Numbers the words of the admitted batch for a nested port, and measures them.
bool seq_nest(SeqMachine *machine, SeqBatch batch, int32_t port);
// Calls `visit` with the row that each character has in a layout along that port, and its place in its field.
typedef void SeqCharacterVisitor(void *context, int32_t row, const SeqField *field, int32_t at);
void seq_visit_characters(const SeqMachine *machine, SeqBatch batch, const SeqLayout *layout,
                          SeqCharacterVisitor *visit, void *context);
void seq_nesting_release(SeqNesting *nesting);
static inline bool seq_is_nested(const SeqModel *model, const SeqSpace *space) {
  return space->rank && space->sequences[0] < model->port_count &&
         model->ports[space->sequences[0]].is_nested;
}
// The example's window, if it cuts this port.
const SeqWindow *seq_window_on(const SeqModel *model, const SeqExample *example, int32_t port);

// Sets the shape's starts, which are 0 unless the plan `carries` on from the windows' states.
void seq_find_starts(SeqMachine *machine, SeqBatch batch, bool carries);
// Copies the windows' states into the plan's buffers, or else out of them.
void seq_move_states(const SeqMachine *machine, SeqBatch batch, bool inwards);

// Run the kernels of a plan that is laid out: some stages but for a decoded section, or one step of that.
void seq_execute_stages(SeqMachine *machine, int32_t first, int32_t end);
void seq_execute_decoding(SeqMachine *machine);

static inline size_t seq_row_length(const SeqWeights *weights, const SeqBuffer *buffer) {
  return (size_t)(buffer->points * seq_size(weights, buffer->shape[0]) * seq_size(weights, buffer->shape[1]));
}

static inline SeqCursor seq_machine_rows(const SeqMachine *machine, int32_t buffer) {
  return seq_cursor(&machine->layouts[machine->plan->buffers[buffer].space], &machine->shape);
}

static inline float *seq_machine_row(const SeqMachine *machine, int32_t buffer, int32_t row) {
  const SeqBuffer *about = &machine->plan->buffers[buffer];
  if (about->keep == SEQ_KEEP_RING)
    row += machine->shape.position % about->steps * machine->layouts[about->space].most[SEQ_MOST_STEP_ROWS];
  return machine->buffers[buffer] + ((size_t)row * (size_t)machine->strides[buffer]);
}
