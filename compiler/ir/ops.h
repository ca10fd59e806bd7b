// The primitive operations, declared once. The enum, the printer, the type rules, the differentiator, the
// planner and the code generator all expand these tables, so an operation that lacks a part does not compile.
//
// Everything is a float, tokens included. Unless its line says otherwise, an operation applies at each
// position of each axis that an input varies along, and a number combines with any shape.
#pragma once

#include <stdbool.h>

// clang-format off

// Arithmetic on each entry by itself. The row `name` needs RULE(name) in passes/derivatives.c and CODE(name) in
// codegen/vector_math.c. `value` is its meaning, of the doubles x, y and z. One with an `about` is a built-in
// function, and that is what an editor says of it.
//  id           name        inputs form    range   value                     about
#define ARITHMETIC_OPS(X) \
  X(NEGATE,      negate,     1,     CHEAP,  ANY,    -x,                       NULL) \
  X(ABS,         abs,        1,     CHEAP,  ANY,    fabs(x),                  "Each entry without its sign.") \
  X(ADD,         add,        2,     CHEAP,  ANY,    x + y,                    NULL) \
  X(SUBTRACT,    subtract,   2,     CHEAP,  ANY,    x - y,                    NULL) \
  X(MULTIPLY,    multiply,   2,     CHEAP,  ANY,    x * y,                    NULL) \
  X(MIN,         min,        2,     CHEAP,  ANY,    y < x ? y : x,            NULL) \
  X(MAX,         max,        2,     CHEAP,  ANY,    x < y ? y : x,            NULL) \
  X(LESS,        less,       2,     CHEAP,  UNIT,   x < y,                    NULL) \
  X(LESS_EQUAL,  less_equal, 2,     CHEAP,  UNIT,   x <= y,                   NULL) \
  X(EQUAL,       equal,      2,     CHEAP,  UNIT,   x == y,                   NULL) \
  X(SELECT,      select,     3,     CHEAP,  ANY,    x != 0 ? y : z,           NULL) \
  X(FLOOR,       floor,      1,     CHEAP,  ANY,    floor(x),                 "Each entry, rounded down.") \
  X(DIVIDE,      divide,     2,     COSTLY, ANY,    x / y,                    NULL) \
  X(REMAINDER,   remainder,  2,     COSTLY, ANY,    floored_remainder(x, y),  NULL) \
  X(POWER,       power,      2,     COSTLY, ANY,    pow(x, y),                NULL) \
  X(SQRT,        sqrt,       1,     COSTLY, ANY,    sqrt(x),                  "The square root of each entry.") \
  X(EXP,         exp,        1,     COSTLY, ANY,    exp(x),                   "e to the power of each entry.") \
  X(LOG,         log,        1,     COSTLY, ANY,    log(x),                   "The natural logarithm of each entry.") \
  X(LOGADDEXP,   logaddexp,  2,     COSTLY, ANY,    log_add_exp(x, y),        "log(exp(x) + exp(y)), which neither overflows nor rounds the smaller term away.") \
  X(TANH,        tanh,       1,     COSTLY, SIGNED, tanh(x),                  "The hyperbolic tangent of each entry.") \
  X(TANH_OF_SUM, tanh_of_sum, 2,    COSTLY, SIGNED, tanh(term_of(x) + term_of(y)), NULL) /* see passes/split_tanh.c */ \
  X(SIGMOID,     sigmoid,    1,     COSTLY, UNIT,   1 / (1 + exp(-x)),        "1 / (1 + exp(-x)), for each entry.") \
  X(SIN,         sin,        1,     COSTLY, SIGNED, sin(x),                   "The sine of each entry, in radians.") \
  X(COS,         cos,        1,     COSTLY, SIGNED, cos(x),                   "The cosine of each entry, in radians.") \
  X(ERF,         erf,        1,     COSTLY, SIGNED, erf(x),                   "The error function of each entry.")

// All others. `shape` and `axes` name rules in ir/types.c, `work` one in plan/label.c, and `derivative` one in
// passes/derivatives.c. The enums below explain the other columns.
//  id             name           inputs form         reads   sees    payload   shape        axes     work       derivative
#define STRUCTURAL_OPS(X) \
  X(WEIGHT,        "weight",      0,     STORED,      VALUES, HERE,   WEIGHT,   given,       given,   none,      none) \
  X(PORT,          "port",        0,     STORED,      VALUES, HERE,   PORT,     given,       given,   none,      none) \
  X(KNOWN,         "known",       0,     STORED,      VALUES, HERE,   PORT,     given,       given,   none,      none)      /* 1 where the data gave a value */ \
  X(PREVIOUS,      "previous",    0,     STORED,      VALUES, HERE,   PORT,     given,       given,   none,      none)      /* the output, one position back */ \
  X(CARRIED,       "carried",     0,     STORED,      VALUES, HERE,   EXPORT,   given,       given,   none,      none)      /* from the window before, or zeros */ \
  X(GIVEN,         "given",       0,     STORED,      VALUES, HERE,   GIVEN,    given,       given,   none,      none)      /* a tensor of a layer's caller */ \
  X(CONSTANT,      "constant",    0,     GENERATED,   VALUES, HERE,   NUMBER,   given,       given,   none,      none) \
  X(SIZE,          "size",        0,     GENERATED,   VALUES, HERE,   SIZE,     given,       given,   none,      none)      /* as a number */ \
  X(TRAINING,      "training",    0,     GENERATED,   VALUES, HERE,   NONE,     given,       given,   none,      none) \
  X(SMOOTHING,     "smoothing",   0,     GENERATED,   VALUES, HERE,   NONE,     given,       given,   none,      none)      /* of labels, in training */ \
  X(PROGRESS,      "progress",    0,     GENERATED,   VALUES, HERE,   NONE,     given,       given,   none,      none)      /* of training, from 0 to 1 */ \
  X(LOSS_SCALE,    "loss_scale",  0,     GENERATED,   VALUES, HERE,   TERM,     given,       given,   none,      none)      /* the gradient of each row of a term of the loss */ \
  X(ANCHOR,        "anchor",      0,     GENERATED,   VALUES, HERE,   NONE,     given,       given,   none,      none)      /* as in SeqScalar */ \
  X(IOTA,          "iota",        0,     GENERATED,   VALUES, HERE,   NONE,     given,       given,   none,      none)      /* [0, 1, 2, ...] */ \
  X(POSITION,      "position",    0,     GENERATED,   VALUES, HERE,   NONE,     given,       given,   none,      none) \
  X(LAG,           "lag",         0,     GENERATED,   VALUES, HERE,   NONE,     given,       given,   none,      none)      /* how far its past lies behind the query */ \
  X(LENGTH,        "length",      0,     GENERATED,   VALUES, ALL,    NONE,     given,       given,   none,      none) \
  X(RANDOM,        "random",      0,     GENERATED,   VALUES, HERE,   STREAM,   given,       given,   none,      none)      /* uniform; with an axis, as at its start */ \
  X(SPREAD,        "spread",      1,     COPY,        VALUES, HERE,   NONE,     given,       given,   none,      identity)  /* to a larger shape or more axes */ \
  X(COPY,          "copy",        1,     COPY,        VALUES, HERE,   NONE,     elementwise, joined,  none,      identity)  /* into memory of its own */ \
  X(SHOW,          "show",        1,     COPY,        VALUES, HERE,   SHOWN,    elementwise, joined,  none,      none)      /* with its axis outermost */ \
  X(EXPORT,        "export",      1,     COPY,        VALUES, HERE,   EXPORT,   elementwise, joined,  none,      identity)  /* for the runtime, with its axis outermost */ \
  X(ROW_LIST,      "row_list",    1,     COPY,        VALUES, HERE,   WEIGHT,   elementwise, joined,  none,      none)      /* a row's gradient, then its number */ \
  X(CHECKPOINT,    "checkpoint",  1,     COPY,        VALUES, HERE,   NONE,     elementwise, joined,  none,      none)      /* kept only where a chunk starts */ \
  X(HISTORY,       "history",     1,     COPY,        VALUES, HERE,   NONE,     elementwise, joined,  none,      identity)  /* with the positions before the window */ \
  X(DETACH,        "detach",      1,     COPY,        VALUES, HERE,   NONE,     elementwise, joined,  none,      none) \
  X(SUM,           "sum",         1,     REDUCTION,   VALUES, HERE,   NONE,     number,      joined,  input,     sum) \
  X(LARGEST,       "largest",     1,     REDUCTION,   VALUES, HERE,   NONE,     number,      joined,  input,     largest) \
  X(SLICE,         "slice",       1,     VIEW,        FIRST,  HERE,   OFFSET,   given,       joined,  none,      slice)     /* also reshapes */ \
  X(ROW,           "row",         2,     VIEW,        FIRST,  HERE,   NONE,     row,         joined,  none,      row)       /* of a matrix, by a number in range */ \
  X(BROADCAST,     "broadcast",   1,     VIEW,        FIRST,  HERE,   DIMENSION, given,      joined,  none,      broadcast) /* a vector as each row, or each column */ \
  X(SUM_ACROSS,    "sum_across",  1,     ASSEMBLED,   VALUES, HERE,   DIMENSION, across,     joined,  input,     sum_across) /* the sum of the rows, or of the columns */ \
  X(LARGEST_DOWN,  "largest_down", 1,    ASSEMBLED,   VALUES, HERE,   DIMENSION, across,     joined,  input,     none)      /* in each column */ \
  X(CONCAT,        "concat",      ANY,   ASSEMBLED,   VALUES, HERE,   NONE,     concat,      joined,  none,      concat) \
  X(CUMSUM,        "cumsum",      1,     ASSEMBLED,   MEMORY, HERE,   DISTANCE, first,       joined,  result,    cumsum) \
  X(MATMUL,        "matmul",      2,     ASSEMBLED,   MEMORY, HERE,   NONE,     matmul,      joined,  product,   matmul)    /* either side may be a vector */ \
  X(OUTER,         "outer",       2,     ASSEMBLED,   MEMORY, HERE,   NONE,     outer,       joined,  result,    outer)     /* simplified to two broadcasts */ \
  X(TRANSPOSE,     "transpose",   1,     ASSEMBLED,   MEMORY, HERE,   NONE,     transpose,   joined,  none,      transpose) \
  X(SHIFT,         "shift",       1,     VIEW,        FIRST,  BEHIND, DISTANCE, first,       joined,  none,      shift)     /* or else zeros */ \
  X(DELAY,         "delay",       2,     VIEW,        FIRST,  BEHIND, DISTANCE, given,       given,   none,      delay)     /* a shift by ±1, or else input 1 */ \
  X(REVERSE,       "reverse",     1,     VIEW,        FIRST,  ALL,    NONE,     first,       joined,  none,      reverse) \
  X(FIRST,         "first",       1,     VIEW,        FIRST,  BEHIND, NONE,     first,       dropped, none,      end) \
  X(LAST,          "last",        1,     VIEW,        FIRST,  ALL,    NONE,     first,       dropped, none,      end) \
  X(RENAME,        "rename",      1,     VIEW,        FIRST,  ALL,    AXIS,     first,       renamed, none,      rename) \
  X(SPLIT,         "split",       1,     VIEW,        FIRST,  HERE,   NONE,     given,       added,   none,      split)     /* an equal run for each position of a fixed axis */ \
  X(JOIN,          "join",        1,     SCATTERED,   VALUES, ALL,    NONE,     given,       dropped, none,      join)      /* those runs, end to end */ \
  X(FRAMES,        "frames",      1,     VIEW,        FIRST,  ALL,    FRAMING,  first,       framed,  none,      frames)    /* by frame and strip, or else its number */ \
  X(OVERLAP,       "overlap",     1,     VIEW,        FIRST,  ALL,    FRAMING,  given,       overlapped, none,   overlap)   /* a position's part of each frame that holds it */ \
  X(DECAY,         "decay",       3,     ASSEMBLED,   MEMORY, HERE,   DISTANCE, first,       joined,  result,    decay)     /* row r + 1 is x[r] * row r + y[r], but every zth is its number */ \
  X(RESOLVENT,     "resolvent",   1,     ASSEMBLED,   MEMORY, HERE,   NONE,     first,       joined,  resolvent, resolvent) /* the inverse of I - x, where x is strictly lower triangular */ \
  X(CUMSUM_OVER,   "cumsum_over", 1,     ASSEMBLED,   VALUES, BEHIND, DISTANCE, first,       joined,  result,    cumsum) \
  X(SUM_OVER,      "sum_over",    1,     ACCUMULATED, VALUES, ALL,    NONE,     first,       given,   input,     spread)    /* all that the result lacks */ \
  X(MAX_OVER,      "max_over",    1,     ACCUMULATED, VALUES, ALL,    NONE,     first,       given,   input,     max_over)  /* -inf over nothing */ \
  X(ROW_SUM,       "row_sum",     2,     ACCUMULATED, VALUES, ALL,    NONE,     given,       given,   input,     none)      /* adds vectors to the rows that numbers name */ \
  X(GRADIENT,      "gradient",    1,     ACCUMULATED, VALUES, ALL,    WEIGHT,   first,       given,   input,     none)      /* adds to the weight's */ \
  X(BLOCK,         "block",       1,     PRODUCT,     MEMORY, HERE,   BLOCK,    given,       joined,  none,      none)      /* of a matrix, packed */ \
  X(PRODUCT,       "product",     2,     PRODUCT,     MEMORY, HERE,   NONE,     matmul,      joined,  product,   product)   /* vector @ block */ \
  X(OUTER_SUM,     "outer_sum",   2,     PRODUCT,     MEMORY, ALL,    BLOCK,    given,       given,   outer_sum, none)      /* over all that the result lacks */ \
  X(DOTS,          "dots",        2,     PRODUCT,     MEMORY, HERE,   NONE,     number,      joined,  dots,      none)      /* of a query's vector and a key's */ \
  X(WEIGHTED_SUM,  "weighted_sum", 2,    PRODUCT,     MEMORY, ALL,    NONE,     elementwise, summed,  weighted_sum, none)   /* of vectors along its axis, by a number for each pair */ \
  X(FOREIGN,       "extern",      ANY,   FOREIGN,     MEMORY, HERE,   CALL,     given,       joined,  none,      foreign) \
  X(FOREIGN_BACKWARD, "extern_backward", \
                                  ANY,   FOREIGN,     MEMORY, HERE,   CALL,     given,       joined,  none,      none)      /* of those inputs, y, dy and sum(abs(dy)) */ \
  X(FOREIGN_GRADIENT, "extern_gradient", \
                                  1,     ACCUMULATED, VALUES, ALL,    OPERAND,  given,       given,   none,      none)      /* what that adds to one operand's */ \
  X(DRAW,          "draw",        0,     NOTE,        VALUES, HERE,   NUMBER,   given,       given,   none,      none)      /* an initialiser of the kind `init` */ \
  X(UNKNOWN,       "unknown",     ANY,   NOTE,        VALUES, HERE,   NONE,     given,       given,   none,      none)      /* stands for a value that has an error */ \
  X(AXIS,          "axis",        ANY,   NOTE,        VALUES, HERE,   USE,      given,       given,   none,      none)      /* the one that its inputs vary along */

#define AS_ENUM(id, ...) OP_##id,
typedef enum { STRUCTURAL_OPS(AS_ENUM) ARITHMETIC_OPS(AS_ENUM) OP_COUNT } Op;
#undef AS_ENUM
// clang-format on

// How it is computed, which is most of what the planner asks.
typedef enum {
  FORM_STORED,      // the runtime provides it
  FORM_GENERATED,   // follows from where it is read
  FORM_COPY,        // its input's own numbers
  FORM_CHEAP,       // arithmetic of an instruction or two
  FORM_COSTLY,      // all other arithmetic
  FORM_VIEW,        // numbers that its first input has elsewhere in memory
  FORM_REDUCTION,   // a vector to a number
  FORM_ASSEMBLED,   // written to memory in pieces
  FORM_SCATTERED,   // each point of its input writes a part of the result
  FORM_ACCUMULATED, // many points add to, or compete for, each one of the result
  FORM_PRODUCT,     // a kernel to itself
  FORM_FOREIGN,     // a call of C code
  FORM_NOTE,        // only elaboration sees it
} OpForm;

// Which inputs it needs in memory. The others may be computed entry by entry, as it goes.
typedef enum { READS_VALUES, READS_FIRST, READS_MEMORY } OpReads;

// Which positions it needs, along its axis.
typedef enum {
  SEES_HERE,
  SEES_BEHIND, // or ahead, if its distance is negative
  SEES_ALL,
} OpSees;

// Which of a node's members say more about it.
typedef enum {
  PAYLOAD_NONE,
  PAYLOAD_NUMBER,
  PAYLOAD_SIZE,   // offset[0]
  PAYLOAD_OFFSET, // the same
  PAYLOAD_BLOCK,  // `offset`, is_transposed and is_uneven
  PAYLOAD_WEIGHT,
  PAYLOAD_PORT,
  PAYLOAD_GIVEN,
  PAYLOAD_EXPORT,
  PAYLOAD_SHOWN,
  PAYLOAD_TERM,
  PAYLOAD_STREAM,
  PAYLOAD_DISTANCE,
  PAYLOAD_DIMENSION,
  PAYLOAD_AXIS,    // to_axis
  PAYLOAD_FRAMING, // the same, with the size and the hop in `offset`
  PAYLOAD_CALL,
  PAYLOAD_OPERAND,
  PAYLOAD_USE,
} OpPayload;

// Where its results lie, whatever its inputs are.
typedef enum {
  RANGE_ANY,
  RANGE_UNIT,   // 0 to 1
  RANGE_SIGNED, // -1 to 1
} OpRange;

enum { ANY_COUNT = -1 };

typedef struct {
  const char *name;
  int input_count;
  OpForm form;
  OpReads reads;
  OpSees sees;
  OpPayload payload;
  OpRange range;
  const char *about;
} OpInfo;

const OpInfo *op_info(Op op);
static inline const char *op_name(Op op) { return op_info(op)->name; }
static inline OpForm op_form(Op op) { return op_info(op)->form; }
// Whether it makes a vector of a matrix.
static inline bool op_reduces_across(Op op) { return op == OP_SUM_ACROSS || op == OP_LARGEST_DOWN; }

static inline bool op_is_arithmetic(Op op) { return op_form(op) == FORM_CHEAP || op_form(op) == FORM_COSTLY; }
static inline bool op_is_elementwise(Op op) { return op_is_arithmetic(op) || op_form(op) == FORM_COPY; }
static inline bool op_reads_port(Op op) { return op == OP_PORT || op == OP_KNOWN; }

// Copies that the runtime reads, and that no pass may therefore take away.
static inline bool op_is_read_outside(Op op) {
  return op == OP_SHOW || op == OP_EXPORT || op == OP_ROW_LIST || op == OP_HISTORY;
}

// All copies that are there for their memory.
static inline bool op_is_stored_copy(Op op) {
  return op_is_read_outside(op) || op == OP_COPY || op == OP_CHECKPOINT;
}

// An elementwise operation, in double precision.
double op_compute(Op op, const double *inputs);
