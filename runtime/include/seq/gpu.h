// What the compiler hands to the runtime for a GPU, beside the tables of seq/model.h: the kernels, and what
// each is launched with.
#pragma once

#include "seq/model.h"

enum {
  SEQ_WARP = 32,                     // threads
  SEQ_PANEL = 16,                    // columns of a resident matrix that one block holds together
  SEQ_WORKSPACE_FLOATS = 1 << 22,    // for the partial sums of one kernel
  SEQ_MOST_WORDS = 4000,             // since CUDA 12.1, a kernel's parameters may take 32,764 bytes
  SEQ_SEGMENT_FLOATS = 1 << 12,      // of a tensor, that one warp steps or measures
  SEQ_COUNTER_STRIDE = 32,           // from one group's counter to the next, which is a line of cache
  SEQ_LEAST_SHARED_BYTES = 99 << 10, // that a block may have, on any device from sm_80 on
};

// Which blocks of a launch share a task, and meet at its barriers.
typedef enum {
  SEQ_GROUP_NONE,   // there are no barriers, and all the warps share out the tasks
  SEQ_GROUP_BLOCK,  // each block by itself
  SEQ_GROUP_GRID,   // all of them
  SEQ_GROUP_CHOSEN, // as many as it takes to hold the resident matrices
} SeqGrouping;

// The runtime looks up whatever a kernel's operands stand for, and passes each as a parameter. A GPU then
// reads it as a constant, and spends neither a register on it nor a trip to memory.
typedef enum {
  SEQ_WORD_NUMBER,
  SEQ_WORD_BUFFER,       // its address
  SEQ_WORD_ARRAY,        // the same
  SEQ_WORD_WARP_STRIDE,  // floats from one warp's copy of a buffer to the next,
  SEQ_WORD_BLOCK_STRIDE, // or from one block's
} SeqWordKind;

typedef struct {
  SeqWordKind kind;
  int32_t operand; // its place among the op's, or -1 if it is
  int32_t number;  // this
} SeqWord;

// A kernel's one parameter.
typedef struct {
  uint64_t counters;  // the address of a uint32 for each group's barrier, which starts as 0
  uint64_t workspace; // [SEQ_WORKSPACE_FLOATS]
  int32_t tasks[SEQ_TASK_FIELD_COUNT];
  int32_t group_blocks;
  int32_t resident_start; // in shared memory, in floats
  uint32_t random_key;
  float scalars[SEQ_SCALAR_COUNT];
  uint64_t words[];
} SeqLaunch;

// A matrix that a persistent kernel keeps in shared memory. The panels of all its matrices are dealt to the
// blocks of a group in turn.
typedef struct {
  int32_t panels, panel_floats;
} SeqResident;

typedef void SeqEmulatedKernel(const SeqLaunch *launch);

typedef struct {
  const char *name;            // in the PTX
  SeqEmulatedKernel *emulated; // or NULL
  const SeqWord *words;
  const SeqResident *residents;
  int32_t word_count, resident_count;
  SeqGrouping grouping;
  int32_t warps;        // in a block
  int32_t shared_bytes; // for a block, before the resident matrices
} SeqGpuKernel;

// The optimiser's kernels have these for their buffers. Their one array has a SeqSegment for each task.
typedef enum {
  SEQ_STEP_WEIGHTS,
  SEQ_STEP_GRADIENT,
  SEQ_STEP_FIRST, // as in SeqOptimizer
  SEQ_STEP_SECOND,
  SEQ_STEP_AVERAGE,
  SEQ_STEP_SETTINGS, // [weights] of SeqStepSettings
  SEQ_STEP_SQUARES,  // [segments], the sum of each one's squared gradients
  SEQ_STEP_BUFFER_COUNT
} SeqStepBuffer;

typedef struct {
  int32_t line, count, weight; // it starts at 16 times `line`
} SeqSegment;

typedef enum {
  SEQ_RULE_FROZEN,
  SEQ_RULE_SGD,
  SEQ_RULE_MOMENTUM,
  SEQ_RULE_ADAM,
  SEQ_RULE_RMSPROP,
  SEQ_RULE_ADADELTA,
  SEQ_RULE_COUNT
} SeqStepRule;

typedef struct {
  float gradient_scale;            // from clipping
  float mean_rate, square_rate;    // 1 - beta1 and 1 - beta2
  float rate, root_scale, epsilon; // for Adam, the first two hold the corrections for bias
  float momentum;
} SeqStepSizes;

// For one weight.
typedef struct {
  float rule; // a SeqStepRule
  SeqStepSizes sizes;
  float kept;          // the share of the weight that AdamW's decay leaves,
  float decay;         // or else how much of it is added to the gradient
  float average_share; // 0 if there is no average
} SeqStepSettings;

// A layer's kernel that copies rows between a tensor and a buffer has these for its tasks. Its two buffers
// are the source and the target, and its arrays are those below.
typedef enum {
  SEQ_MOVE_EXAMPLES,
  SEQ_MOVE_STEPS,     // that the tensor has room for, along the space's first axis,
  SEQ_MOVE_WITHIN,    // and along its second
  SEQ_MOVE_IS_TURNED, // the tensor has those two the other way round
  SEQ_MOVE_WIDTH,
  SEQ_MOVE_STRIDE, // of the buffer's rows. The tensor's lie end to end
  SEQ_MOVE_IS_INWARD,
  SEQ_MOVE_SEQUENCES, // that each example has lengths for
  SEQ_MOVE_RANK,      // of the space
} SeqMoveField;
typedef enum {
  SEQ_MOVE_STEP_FIRST,
  SEQ_MOVE_OFFSETS,
  SEQ_MOVE_STEP_LENGTHS, // these two are SEQ_ARRAY_LENGTHS, from the first example's along each axis
  SEQ_MOVE_WITHIN_LENGTHS,
  SEQ_MOVE_ARRAY_COUNT
} SeqMoveArray;

// Finds a function of the driver by its name, as dlsym does.
typedef void *SeqDriverLookup(const char *name);

struct SeqGpuCode {
  const char *ptx;           // NULL if it is emulated,
  SeqDriverLookup *emulator; // and then this stands in for the driver
  const SeqGpuKernel *kernels;
  int32_t kernel_count;
  int32_t step_kernel, squares_kernel; // of a model,
  int32_t move_kernel;                 // and of a layer
};
