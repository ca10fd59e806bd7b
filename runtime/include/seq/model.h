// What the compiler hands to the runtime: a model's kernels, and constant tables that say how to run them.
//
// Every value is a matrix of floats with one row for each point of a space. Kernels work on a range of
// tasks. The runtime owns the rest: which rows exist in a batch, where they lie, and the loops over time.
// compiler/codegen/records.c lists each struct's fields, and does not compile if one is left out.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
  SEQ_MAX_AXES = 8,
  SEQ_MAX_LOSSES = 32,   // terms, and so outputs
  SEQ_UNKNOWN_TOKEN = 0, // `<unk>` in a text vocabulary
  SEQ_END_TOKEN = 1,     // `</s>`
  // A scan keeps its large states only at every so many positions, and computes those between again.
  SEQ_CHUNK_STEPS = 16,
  // A count of positions that no sequence reaches, and so stands for all.
  SEQ_UNBOUNDED = (1 << 30) - 1,
  // Kernels hold a token as a float, which is exact up to here.
  SEQ_MAX_VOCABULARY = 1 << 24,
};

// fixed + the sum over ports p of per_entry[p] * (p's vocabulary size). NULL stands for all zeros.
typedef struct {
  int64_t fixed;
  const int32_t *per_entry;
} SeqSize;

typedef enum {
  SEQ_PORT_CHARS,
  SEQ_PORT_WORDS,
  SEQ_PORT_PIECES,
  SEQ_PORT_LABEL,
  SEQ_PORT_LABELS,
  SEQ_PORT_VECTOR,
  SEQ_PORT_SERIES,
} SeqPortKind;

// As a program spells it. Weights files record these names too.
static inline const char *seq_port_kind_name(SeqPortKind kind) {
  return (const char *[]){
      [SEQ_PORT_CHARS] = "chars",  [SEQ_PORT_WORDS] = "words",   [SEQ_PORT_PIECES] = "pieces",
      [SEQ_PORT_LABEL] = "label",  [SEQ_PORT_LABELS] = "labels", [SEQ_PORT_VECTOR] = "[N]",
      [SEQ_PORT_SERIES] = "series"}[kind];
}

// What a `return` has wrapped an output in.
typedef enum { SEQ_FORM_PLAIN, SEQ_FORM_CRF, SEQ_FORM_CTC, SEQ_FORM_QUANTILES } SeqOutputForm;

typedef struct {
  const char *name;
  SeqPortKind kind;
  int32_t width;      // numbers at each position; 1 for tokens
  int32_t axis;       // the first port on the same axis, so often this one; -1 if it is no sequence
  int32_t vocabulary; // the first port with the same vocabulary; -1 if it holds numbers
  int32_t min_count;  // these three are alike on all ports that share a vocabulary
  int32_t max_size;   // 0 for no limit; for `pieces[N]`, N
  int32_t lowercase;
  int32_t continuous; // the data is one stream. If one port is, all are, and they lie along one axis
  int32_t standardize;
  int32_t from_count;
  const char *const *from; // the data's columns or fields, or NULL for the one of the port's own name
  const char *missing;     // a further spelling of a missing number. Empty for `none`, and NULL if not given
  float missing_number;    // the same, or NaN if it is no number
  int32_t expects_missing; // it has `missing:`, or the program asks what is `known` of it
  int32_t holds_horizon;   // in a forecast, this input has the rows of the output and not those of the past
  int32_t is_nested;       // it holds the characters of each word
  int32_t parent;          // of this port
  int32_t is_cut_by_word;  // it holds `pieces`, and other ports lie along its words
  SeqOutputForm form;
  int32_t frames; // with `ctc`, the sequence that its logits lie along
  int32_t level_count;
  const float *levels; // of `quantiles`, ascending
} SeqPort;

// A token that the program names. Its number follows the ports' sizes in any list of the vocabularies' sizes.
typedef struct {
  int32_t port;
  const char *text;
} SeqSpelling;
enum { SEQ_NO_SUCH_TOKEN = -2 }; // -1 stands for no token at all

// A sequence with a position for each `hop` of a port's, and one for any that are left. Sequences are
// numbered with the ports first, and then these.
typedef struct {
  int32_t port, hop;
} SeqFraming;

typedef enum {
  SEQ_INIT_DEFAULT, // uniform in ±1/sqrt(last size), or ±1 for a number, unless `init` replaces it
  SEQ_INIT_CONSTANT,
  SEQ_INIT_UNIFORM,
  SEQ_INIT_NORMAL,
  SEQ_INIT_GLOROT,
  SEQ_INIT_ORTHOGONAL,
  SEQ_INIT_IDENTITY,
} SeqInitKind;

typedef struct {
  const char *path;
  int32_t rank;     // 0, 1 or 2
  int32_t stack;    // along a fixed axis, its length: the weight is so many of that rank. Otherwise 0
  SeqSize shape[2]; // of the whole, with a stack's members one below another. Sizes past the rank are 1
  SeqInitKind init;
  float init_amount;   // the constant, the bound or the deviation
  int32_t is_computed; // its first values are the next export of the plan for those, which runs after `init`
  float rate_factor, decay_factor; // on the optimiser's rate and its weight decay
} SeqWeight;

static inline int32_t seq_member_count(const SeqWeight *weight) { return weight->stack ? weight->stack : 1; }

// Of the operands of products. Their sums, and all other values, are floats.
typedef enum {
  SEQ_F32,
  SEQ_BF16,
  SEQ_BF16_EMULATED, // the same numbers, without the processor's instructions for them
  SEQ_TF32,          // only on a GPU
  SEQ_INT8,          // for inference only
} SeqPrecision;

// A block of a row-major matrix, laid out for the product kernels as [panels][depth][panel] with zeros
// past `width`. Entry (k, n) is source[row + k][column + n], or source[row + n][column + k] if transposed.
// In bf16 the layout is [panels][depth / 2][panel][2], with zeros past an odd depth. In int8 it is
// [panels][depth / 4][panel][4], and each panel ends with two more rows: its columns' scales as floats, and
// 128 times their sums as int32. A stack has the same block of each member, one after another.
//
// A block in int8 may be *balanced*. Each k then has had its entries' mean taken off, and been divided by
// their deviation. The deviations and then the means follow the panels, and a product makes up for both.
typedef struct {
  int32_t weight;
  int32_t transposed;
  int32_t is_balanced;
  int32_t panel;
  int32_t only_trains; // only a backward pass reads it
  SeqPrecision precision;
  SeqSize row, column, depth, width;
} SeqPack;

enum { SEQ_INT8_EXTRA_ROWS = 2 };

// The rows that a panel has, of 32 bits for each column.
static inline int64_t seq_packed_depth(SeqPrecision precision, int64_t depth) {
  if (precision == SEQ_INT8) return ((depth + 3) / 4) + SEQ_INT8_EXTRA_ROWS;
  return precision == SEQ_F32 ? depth : (depth + 1) / 2;
}

typedef enum {
  SEQ_SPACE_SINGLE,     // one row, for values made of weights alone
  SEQ_SPACE_EXAMPLES,   // a row for each example and each position of its axes, the first axis outermost
  SEQ_SPACE_HYPOTHESES, // the same for hypotheses, but holds only the position now being decoded
} SeqSpaceKind;

// The ragged axes of a value. Its fixed ones lie within a row. Where they are nested, each word takes the
// place of an example, and is numbered by its row along the parent.
typedef struct {
  SeqSpaceKind kind;
  int32_t rank;
  int32_t sequences[SEQ_MAX_AXES]; // whose length each axis has
  int32_t bands[SEQ_MAX_AXES];     // the most of its positions that have rows in one step, or 0 for all
  int32_t chunk;                   // if not 0, a step is for so many of the sequence's positions
  int32_t needs_positions;         // a kernel asks for SEQ_ARRAY_POSITIONS
  int32_t history; // of hypotheses: the most steps that a buffer keeps, if that is more than one
} SeqSpace;

// The lists of int32 from which kernels work out where a row lies. In a space of examples that is
//   step_first[first position] + offsets[example] + its place among the other axes' positions
typedef enum {
  SEQ_ARRAY_STRIDES,          // [buffers], as seq_row_stride
  SEQ_ARRAY_VOCABULARY_SIZES, // [ports + spellings]
  SEQ_ARRAY_LENGTHS,          // [examples][sequences]
  SEQ_ARRAY_IDS,              // [examples], for random draws
  SEQ_ARRAY_EXAMPLE_OF,       // [hypotheses]
  SEQ_ARRAY_STARTS,           // [examples][sequences], the positions that earlier windows have had
  SEQ_BATCH_ARRAY_COUNT
} SeqBatchArray;

// After those, each space has these. A member is an example, a hypothesis or a word.
typedef enum {
  SEQ_ARRAY_STEP_FIRST,   // [steps + 1]
  SEQ_ARRAY_CHUNK_FIRST,  // [chunks], the same if only each chunk's first step had rows
  SEQ_ARRAY_OFFSETS,      // [members], the first row within a step
  SEQ_ARRAY_ORDER,        // [examples], the longest first
  SEQ_ARRAY_POSITIONS,    // [rows], in a space of one axis
  SEQ_ARRAY_ANCESTORS,    // [position % history][most members], the offset of a hypothesis's ancestor there
  SEQ_ARRAY_WORD_LENGTHS, // [words], in a nested space
  SEQ_ARRAY_MOST,         // as SeqMost
  SEQ_SPACE_ARRAY_COUNT
} SeqSpaceArray;

typedef enum { SEQ_MOST_STEP_ROWS, SEQ_MOST_MEMBERS, SEQ_MOST_COUNT } SeqMost;

static inline int32_t seq_array_number(int32_t space, SeqSpaceArray array) {
  return SEQ_BATCH_ARRAY_COUNT + (space * SEQ_SPACE_ARRAY_COUNT) + (int32_t)array;
}

typedef enum {
  SEQ_BUFFER_WORK,     // `index` is a slot; buffers that are never live together share one
  SEQ_BUFFER_PORT,     // filled from the batch; `index` is the port
  SEQ_BUFFER_KNOWN,    // the same, with 1 for each value that the data gave, and 0 for a missing one
  SEQ_BUFFER_PREVIOUS, // filled by the search with each hypothesis's last choice
  SEQ_BUFFER_WEIGHT,   // `index` is the weight
  SEQ_BUFFER_GRADIENT, // the same; kernels add to it
  SEQ_BUFFER_PACKED,   // `index` is into SeqModel.packs
  SEQ_BUFFER_SHOWN,    // a copy of a named value, made only when it is asked for; `index` counts these
  SEQ_BUFFER_CARRIED,  // filled with what the window before left, or with zeros; `index` counts these
  SEQ_BUFFER_GIVEN,    // filled from a tensor of a layer's caller; `index` is its number
} SeqBufferRole;

typedef enum {
  SEQ_KEEP_ALL,         // every row of the space
  SEQ_KEEP_BLOCK,       // the rows of this block of steps; as it begins, still those of the step before
  SEQ_KEEP_RING,        // the rows of the latest steps, with position p in place p % steps
  SEQ_KEEP_TASK,        // the one point that a kernel is working on, so each thread has its own
  SEQ_KEEP_CHUNK,       // the same for each step of the chunk that a scan is working on
  SEQ_KEEP_CHECKPOINTS, // the rows of each chunk's first step
  SEQ_KEEP_TILE, // each thread's, for the part of a region that it is working on. Its space is the keys'
} SeqKeep;

typedef struct {
  SeqBufferRole role;
  int32_t index;
  int32_t space;
  SeqKeep keep;
  int32_t steps;       // of a ring: a power of two. Of a tile: the most keys,
  int32_t step_rows;   // and the rows for each
  int32_t history;     // in a window: the most steps before the first that it has rows for
  int32_t only_aligns; // it has memory only if alignments are asked for
  int32_t points;      // the product of the lengths of the fixed axes that it has room for
  SeqSize shape[2];    // a row holds so many of this
} SeqBuffer;

// Floats from one row to the next. Wide rows start on cache lines, an odd number apart, so that a column
// of them spreads over all the cache's sets.
static inline int64_t seq_row_stride(int64_t width) {
  if (width <= 8) return width;
  int64_t lines = (width + 15) / 16;
  return (lines % 4 == 0 ? lines + 1 : lines) * 16;
}

// An input, weight or result of C code, which seqc's header for that code declares with exact types. For a
// weight the two pointers lead to its numbers, and otherwise to the address of each row.
typedef struct {
  void *value, *gradient;
  int32_t size, columns;
} SeqOperand;

// `in` has the inputs, then the weights, and then each setting as a double.
typedef void SeqForeignFunction(int32_t rows, const SeqOperand *in, const SeqOperand *out);

// One call of an `extern` definition.
typedef struct {
  const char *name, *file, *path;
  SeqForeignFunction *forward, *backward; // both NULL if no gradient passes through it
  const char *const *operands;            // their names
  const int32_t *learns;                  // for each, whether its gradient is needed
  int32_t input_count, operand_count, setting_count;
} SeqForeign;

// Is shown the operands of each backward function before that is called.
typedef struct SeqWatcher {
  void (*see)(struct SeqWatcher *self, int32_t foreign, int32_t rows, const SeqOperand *in,
              const SeqOperand *out);
} SeqWatcher;

typedef enum {
  SEQ_SCALAR_TRAINING,   // what a plan for training takes for `training`,
  SEQ_SCALAR_SMOOTHING,  // and for label smoothing
  SEQ_SCALAR_PROGRESS,   // the share of the run that is done
  SEQ_SCALAR_ANCHOR,     // how far along its axis each state gets the gradient that is traced, from 0 to 1
  SEQ_SCALAR_LOSS_SCALE, // one for each term
} SeqScalar;
enum { SEQ_SCALAR_COUNT = SEQ_SCALAR_LOSS_SCALE + SEQ_MAX_LOSSES };

// What a thread's kernels see of a batch.
typedef struct {
  float *const *buffers;
  const int32_t *const *arrays; // as SeqBatchArray and SeqSpaceArray
  SeqWatcher *watcher;          // or NULL
  float *scratch;               // [SeqModel.scratch_floats], for a kernel's own use while it runs
  uint32_t random_key;
  float scalars[SEQ_SCALAR_COUNT];
} SeqFrame;

// An op's tasks are a grid, of which one call does a rectangle.
typedef enum {
  SEQ_GRID_ROWS,    // rows, by one slice
  SEQ_GRID_COLUMNS, // rows, by slices of a matrix
  SEQ_GRID_STEPS,   // steps, by examples in the order of their lengths or by hypotheses
  SEQ_GRID_SCAN,    // examples in that order, by the points of some fixed axes. Each goes through many steps
  SEQ_GRID_REGION,  // all examples as the batch has them, by the points of some fixed axes
} SeqTaskGrid;

typedef enum {
  SEQ_TASK_FIRST,
  SEQ_TASK_END,
  SEQ_TASK_FIRST_SLICE,
  SEQ_TASK_END_SLICE,
  SEQ_TASK_STEP,         // in a loop, its position. In a scan, the first of those that are due,
  SEQ_TASK_END_STEP,     // and their end
  SEQ_TASK_BLOCK,        // in a stage, the first step of the block,
  SEQ_TASK_BLOCK_BEFORE, // and of the one that holds the step before
  SEQ_TASK_GROUP,        // in a persistent kernel, the examples that each group of blocks takes
  SEQ_TASK_FIELD_COUNT
} SeqTaskField;

// `operands` says which buffers and arrays to use, so that one function serves every like op.
typedef void SeqKernel(const SeqFrame *frame, const int32_t *operands,
                       const int32_t tasks[SEQ_TASK_FIELD_COUNT]);

// `count` arithmetic operations, times the three sizes.
typedef struct {
  int64_t count;
  SeqSize sizes[3];
} SeqWork;

// What a profile says of an op.
typedef struct {
  const char *kind;
  const char *paths; // of the equations that it works on, the costliest first, with a space between two
  const char *file;  // that one's
  int32_t line, is_backward;
  const SeqWork *work; // for each row, summed
  int32_t work_count;
} SeqLabel;

// The positions of a sequence that a query at t sees: from t - behind to t + ahead.
typedef struct {
  int32_t sequence, behind, ahead;
} SeqKeys;

typedef struct {
  SeqKernel *kernel;
  const int32_t *operands;
  const SeqLabel *label;  // NULL outside the plan for training
  const int32_t *adds_to; // the weights whose gradients it adds to
  const int32_t *needs;   // in a plan for training, the ops whose results it reads
  int32_t operand_count, adds_to_count, need_count;
  int32_t gives_result;
  int32_t space;
  int32_t optional; // a buffer that it fills, if it is to be skipped when that has no memory. Otherwise -1
  int32_t foreign;  // if it calls C code: twice the call's number, plus 1 going backward. Otherwise -1
  SeqTaskGrid grid;
  // Whether threads may share out each side of the grid. They must then each have their own gradients.
  int32_t splits_rows, splits_slices;
  int32_t slice_columns; // a slice has so many
  SeqSize columns;       // of these: a matrix's columns, or a scan's points
  SeqSize cost;          // of a row, in the time of a product's operations
  SeqKeys keys;          // of a region, whose space is the queries'. Each pair then counts as a row
  int32_t gpu_kernel;    // in a model for a GPU, which has no `kernel`: its place in SeqGpuCode.kernels
} SeqOp;

typedef enum { SEQ_RUN_ONCE, SEQ_RUN_FORWARD, SEQ_RUN_BACKWARD, SEQ_RUN_DECODED } SeqRun;

typedef struct {
  SeqRun run;
  int32_t sequence; // whose positions a loop steps through
  int32_t first_op, op_count;
  int32_t has_persistent_op; // after those: one that runs the whole loop on a GPU, if its weights fit
} SeqSection;

// Sections that go through a sequence's positions together, a block of steps at a time, so that what one
// writes is still in cache when the next reads it. With SEQ_RUN_ONCE, each has all positions at once.
typedef struct {
  SeqRun run;
  int32_t sequence;
  int32_t first_section, section_count;
} SeqStage;

// A table's gradient as a list: each row of `buffer` is to be added to one row of the table, whose number
// follows it.
typedef struct {
  int32_t weight, buffer;
  int32_t op; // that fills it
} SeqRowList;

// What a plan may give for each output.
typedef enum {
  SEQ_RESULT_ERROR,  // for each position: its part of the negative log-probability, or the mean squared error
  SEQ_RESULT_HIT,    // for each position of plain tokens: 1 if the largest logit is the reference's
  SEQ_RESULT_OUTPUT, // the logits, the scores or the numbers. Of quantiles, the level that is nearest to 0.5
  SEQ_RESULT_LOG_TOTAL, // for logits, in prediction: one less this is a log-probability
  SEQ_RESULT_DETAIL,    // in prediction: the moves of a CRF, or all the quantiles in order
  SEQ_RESULT_COUNT,
} SeqResult;

// A plan's results are those of each output in turn, and then the terms of the loss.
static inline int32_t seq_result_number(int32_t output, SeqResult result) {
  return (output * SEQ_RESULT_COUNT) + (int32_t)result;
}

// A value that a plan leaves for the runtime, beside its results.
//
// In prediction it is an attention's alignment: a number for each head, in a space whose two axes are the
// output's and then that of `sequence`, the memory. In a plan for windows it is a state, which the next
// window finds in the buffer `carried`, or else the last `steps` of `buffer`, which it finds before that
// one's first step. The first is always the count of positions. In the plan for first values it is those of a
// weight, and in a layer's plan for training the gradient of a tensor that it was given.
typedef struct {
  const char *path;
  int32_t buffer, sequence, carried, steps;
  int32_t op; // in a plan for training, one that fills it
} SeqExport;

typedef struct {
  const SeqSpace *spaces;
  const SeqBuffer *buffers;
  const SeqOp *ops;
  const SeqSection *sections; // a decoded one comes last
  const SeqStage *stages;
  const SeqRowList *row_lists;
  const SeqExport *exports;
  const int32_t *results; // buffers, or -1
  int32_t space_count, buffer_count, op_count, section_count, stage_count, row_list_count, export_count,
      result_count, slot_count;
  int32_t deferred_stages; // of a layer: the last so many are its backward pass
} SeqPlan;

typedef enum {
  SEQ_PLAN_TRAIN,
  SEQ_PLAN_EVAL,
  SEQ_PLAN_PREDICT,
  SEQ_PLAN_FOLLOW, // where the lead is decoded by steps: all else that is predicted, once that is chosen
  SEQ_PLAN_INSPECT,
  SEQ_PLAN_TRACE,        // follows a gradient back through each loop of states
  SEQ_PLAN_FIRST_VALUES, // of the weights whose initialisers are expressions. It takes no example
  // These take a part of the lead's axis, and carry on from the part before.
  SEQ_PLAN_TRAIN_WINDOW,
  SEQ_PLAN_EVAL_WINDOW,
  SEQ_PLAN_COUNT
} SeqPlanKind;

static inline int seq_plan_trains(SeqPlanKind kind) {
  return kind == SEQ_PLAN_TRAIN || kind == SEQ_PLAN_TRAIN_WINDOW;
}

// A value that has a path.
typedef struct {
  const char *path;
  const char *type; // its shape and axes, for people
  int32_t buffer;   // in the plan for inspection
  int32_t rank;
  int32_t vocabulary; // a token's port, or -1
  int32_t reversed;   // a bit for each of its axes along which it runs against the data
  int32_t fixed_count, fixed_lengths[SEQ_MAX_AXES]; // of its fixed axes, the outermost first
} SeqNamed;

// The loss is a part, since an equation or a port may have its path.
typedef enum { SEQ_PART_GATE, SEQ_PART_STATE, SEQ_PART_ALIGNMENT, SEQ_PART_LOSS } SeqPartKind;

// A value that a report has figures for.
typedef struct {
  SeqPartKind kind;
  SeqNamed
      value; // for a state, the buffer is in the plan for tracing, and holds its gradient or the norm of that
  int32_t memory; // which of an alignment's axes it is spread over
} SeqPart;

// An equation or an input that is only another name for a call or a path, and so has its members.
typedef struct {
  const char *path, *target;
} SeqAlias;

typedef enum {
  SEQ_LOSS_DEFAULT, // counts only what is known of the output
  SEQ_LOSS_OWN,     // the program's
} SeqLossKind;

// The loss is the sum of its terms' means.
typedef struct {
  const char *name;
  SeqLossKind kind;
  int32_t port;      // the output whose default it is, or the first that it reads unmasked. Otherwise -1
  uint32_t unmasked; // a bit for each output that it reads without asking what is `known` of it
} SeqLossTerm;

// An entry of the program's `train` block, spelt as on the command line.
typedef struct {
  const char *name, *value;
} SeqSetting;

typedef struct SeqGpuCode SeqGpuCode; // in seq/gpu.h

typedef struct {
  const char *name;
  const SeqPort *ports; // the inputs, then the outputs, in declared order
  const SeqFraming *framings;
  const SeqSpelling *spellings;
  const SeqLossTerm *losses;
  const SeqWeight *weights;
  const SeqPack *packs;
  const SeqSetting *settings;
  const SeqNamed *named;
  const SeqPart *parts;
  const SeqAlias *aliases;
  const SeqForeign *foreigns;
  const char *window_obstacle; // why the plans for windows are empty, or NULL
  const char *layer;           // NULL unless it is a layer, whose tensors this describes in JSON
  const char *cpu;             // that it was built for
  const SeqGpuCode *gpu;       // or NULL if it runs on the processor
  int32_t port_count, input_count, framing_count, spelling_count, loss_count, weight_count, pack_count,
      setting_count, named_count, part_count, alias_count, foreign_count;
  // The output that is searched for, and whose axis windows cut: the one that is generated or that `previous`
  // reads, or else the first with `ctc`, or else the first. The others follow from it.
  int32_t lead;
  int32_t window_multiple; // of the hops along the lead that the outputs depend on, the least common one
  int32_t looks_ahead;     // along the lead, if only in the loss, which then differs in windows
  int32_t detaches;        // the program calls `detach`, so some gradients are not the loss's true slope
  int32_t smooths;         // the loss holds a cross-entropy with the output, to which label smoothing applies
  int32_t given_count;     // of a layer. The gradients of its results have the numbers after these
  int32_t scratch_floats;
  SeqPrecision precision; // in int8, the plans for training are empty
  int32_t instructions;   // the SeqInstructions that its kernels use
  SeqPlan plans[SEQ_PLAN_COUNT];
} SeqModel;

// The one symbol that a compiled model defines.
extern const SeqModel seq_model;

static inline int32_t seq_output_count(const SeqModel *model) {
  return model->port_count - model->input_count;
}
static inline int seq_has_input(const SeqModel *model) { return model->input_count > 0; }
// These two give a buffer, or -1.
static inline int32_t seq_result(const SeqModel *model, const SeqPlan *plan, int32_t port, SeqResult result) {
  return plan->result_count ? plan->results[seq_result_number(port - model->input_count, result)] : -1;
}
static inline int32_t seq_loss_result(const SeqModel *model, const SeqPlan *plan, int32_t term) {
  return plan->results[seq_result_number(seq_output_count(model), 0) + term];
}
// Whether a term of the loss reads this output without asking what is `known` of it.
static inline int seq_is_read_unmasked(const SeqModel *model, int32_t port) {
  for (int32_t term = 0; term < model->loss_count; term++)
    if (port >= model->input_count && (model->losses[term].unmasked >> (port - model->input_count) & 1))
      return 1;
  return 0;
}
// A term of the loss is a mean over the rows of this.
static inline const SeqSpace *seq_loss_space(const SeqModel *model, int32_t term) {
  const SeqPlan *plan = &model->plans[model->precision == SEQ_INT8 ? SEQ_PLAN_EVAL : SEQ_PLAN_TRAIN];
  return &plan->spaces[plan->buffers[seq_loss_result(model, plan, term)].space];
}
// Of a list of the vocabularies' sizes.
static inline int32_t seq_size_count(const SeqModel *model) {
  return model->port_count + model->spelling_count;
}
static inline int32_t seq_sequence_count(const SeqModel *model) {
  return model->port_count + model->framing_count;
}
// A port is its own, with a hop of 1.
static inline SeqFraming seq_framing_of(const SeqModel *model, int32_t sequence) {
  return sequence < model->port_count ? (SeqFraming){sequence, 1}
                                      : model->framings[sequence - model->port_count];
}
static inline int32_t seq_count_frames(int32_t length, int32_t hop) {
  return (length / hop) + (length % hop > 0);
}
// Every window but an example's last must be a multiple of this, so that it ends where its frames do.
static inline int32_t seq_window_multiple(const SeqModel *model) {
  return model->window_multiple > 1 ? model->window_multiple : 1;
}
// The shortest such window that holds so many positions.
static inline int32_t seq_round_window(const SeqModel *model, int32_t positions) {
  return seq_count_frames(positions, seq_window_multiple(model)) * seq_window_multiple(model);
}
static inline int32_t seq_column_count(const SeqPort *port) { return port->from ? port->from_count : 1; }

static inline const char *seq_column_name(const SeqPort *port, int32_t column) {
  return port->from ? port->from[column] : port->name;
}

static inline int seq_port_is_text(const SeqPort *port) {
  return port->kind == SEQ_PORT_CHARS || port->kind == SEQ_PORT_WORDS || port->kind == SEQ_PORT_PIECES;
}

// Whether the data gives it word by word.
static inline int seq_port_takes_words(const SeqPort *port) {
  return port->kind == SEQ_PORT_WORDS || port->is_cut_by_word;
}

// The `pieces` are then the first port on its axis.
static inline int seq_lies_along_pieces(const SeqPort *ports, int32_t port) {
  return ports[port].axis >= 0 && ports[port].axis != port && ports[ports[port].axis].is_cut_by_word;
}

// Whether the model chooses this port's length itself, as no input gives it.
static inline int seq_port_is_generated(const SeqModel *model, int32_t port) {
  return model->ports[port].axis >= model->input_count;
}

static inline int seq_is_continuous(const SeqModel *model) { return model->ports[0].continuous; }

// Whether a port has one more position than tokens, for the end token of the text that it is or lies along.
// A stream has no end.
static inline int seq_port_has_end(const SeqModel *model, int32_t port) {
  return seq_port_is_generated(model, port) && seq_port_is_text(&model->ports[model->ports[port].axis]) &&
         !seq_is_continuous(model);
}

// Which of its quantiles is nearest to the median.
static inline int32_t seq_middle_level(const SeqPort *port) {
  int32_t level = 0;
  while (level + 1 < port->level_count && port->levels[level] + port->levels[level + 1] < 1) level++;
  return level;
}
// What `previous` holds at the first position: the end token for text, no class at all for `labels`,
// and zeros for numbers.
static inline float seq_first_previous(const SeqPort *port) {
  if (seq_port_is_text(port)) return SEQ_END_TOKEN;
  return port->kind == SEQ_PORT_LABELS ? -1.0F : 0.0F;
}
