// The primitive operations, declared once. The enum, the printer, the type rules, the differentiator and
// the planner all expand this table, so an operation that lacks one of them does not compile.
//
// Everything is a float, tokens included. Unless its line says otherwise, an operation applies at each
// position of each axis that an input varies along, and a number combines with any shape.
#pragma once

typedef enum {
  FORM_STORED,      // the runtime provides it
  FORM_GENERATED,   // follows from where it is read
  FORM_CHEAP,       // elementwise, and an instruction or two
  FORM_COSTLY,      // elementwise
  FORM_VIEW,        // numbers that its first input has elsewhere in memory
  FORM_REDUCTION,   // a vector to a number
  FORM_ASSEMBLED,   // written to memory in pieces
  FORM_ACCUMULATED, // many rows add to, or compete for, each row of the result
  FORM_PRODUCT,     // a kernel to itself
  FORM_FOREIGN,     // a call of C code
  FORM_NOTE,        // only elaboration sees it
} OpForm;

enum { ANY_COUNT = -1 };
// The `number` of a BLOCK that multiplies vectors whose entries no one scale would suit.
enum { UNEVEN_BLOCK = 1 };

// clang-format off
//  id           name           inputs     form         shape        axes      derivative
#define OPS(X) \
  X(WEIGHT,      "weight",      0,         STORED,      given,       given,    none)        /* [index] */ \
  X(PORT,        "port",        0,         STORED,      given,       given,    none)        /* [index] */ \
  X(KNOWN,       "known",       0,         STORED,      given,       given,    none)        /* 1 where the data gave port [index] a value */ \
  X(PREVIOUS,    "previous",    0,         STORED,      given,       given,    none)        /* the output, one position back */ \
  X(CARRIED,     "carried",     0,         STORED,      given,       given,    none)        /* export [index] of the window before, or zeros */ \
  X(CONSTANT,    "constant",    0,         GENERATED,   given,       given,    none)        /* number */ \
  X(SIZE,        "size",        0,         GENERATED,   given,       given,    none)        /* offset[0], as a number */ \
  X(TRAINING,    "training",    0,         GENERATED,   given,       given,    none) \
  X(SMOOTHING,   "smoothing",   0,         GENERATED,   given,       given,    none)        /* of labels, in training */ \
  X(LOSS_SCALE,  "loss_scale",  0,         GENERATED,   given,       given,    none)        /* the gradient of each term of the loss */ \
  X(ANCHOR,      "anchor",      0,         GENERATED,   given,       given,    none)        /* as in SeqFrame */ \
  X(IOTA,        "iota",        0,         GENERATED,   given,       given,    none)        /* [0, 1, 2, ...] */ \
  X(POSITION,    "position",    0,         GENERATED,   given,       given,    none)        /* along axis */ \
  X(LENGTH,      "length",      0,         GENERATED,   given,       given,    none)        /* of axis */ \
  X(RANDOM,      "random",      0,         GENERATED,   given,       given,    none)        /* uniform, from stream [index]; with axis, as at its start */ \
  X(SPREAD,      "spread",      1,         CHEAP,       given,       given,    identity)    /* to a larger shape or more axes */ \
  X(COPY,        "copy",        1,         CHEAP,       elementwise, joined,   identity)    /* into memory of its own */ \
  X(SHOW,        "show",        1,         CHEAP,       elementwise, joined,   none)        /* as value [index], with axis outermost */ \
  X(EXPORT,      "export",      1,         CHEAP,       elementwise, joined,   none)        /* for the runtime, with axis outermost if given */ \
  X(ROW_LIST,    "row_list",    1,         CHEAP,       elementwise, joined,   none)        /* for weight [index]: a row's gradient, then its number */ \
  X(DETACH,      "detach",      1,         CHEAP,       elementwise, joined,   none) \
  X(NEGATE,      "negate",      1,         CHEAP,       elementwise, joined,   negate) \
  X(ABS,         "abs",         1,         CHEAP,       elementwise, joined,   abs) \
  X(ADD,         "add",         2,         CHEAP,       elementwise, joined,   identity) \
  X(SUBTRACT,    "subtract",    2,         CHEAP,       elementwise, joined,   subtract) \
  X(MULTIPLY,    "multiply",    2,         CHEAP,       elementwise, joined,   multiply) \
  X(MIN,         "min",         2,         CHEAP,       elementwise, joined,   min) \
  X(MAX,         "max",         2,         CHEAP,       elementwise, joined,   max) \
  X(LESS,        "less",        2,         CHEAP,       elementwise, joined,   none) \
  X(LESS_EQUAL,  "less_equal",  2,         CHEAP,       elementwise, joined,   none) \
  X(EQUAL,       "equal",       2,         CHEAP,       elementwise, joined,   none) \
  X(SELECT,      "select",      3,         CHEAP,       elementwise, joined,   select)      /* index is 1 for a program's `if` */ \
  X(FLOOR,       "floor",       1,         CHEAP,       elementwise, joined,   none) \
  X(DIVIDE,      "divide",      2,         COSTLY,      elementwise, joined,   divide) \
  X(REMAINDER,   "remainder",   2,         COSTLY,      elementwise, joined,   remainder)   /* with the sign of the divisor */ \
  X(POWER,       "power",       2,         COSTLY,      elementwise, joined,   power) \
  X(SQRT,        "sqrt",        1,         COSTLY,      elementwise, joined,   sqrt) \
  X(EXP,         "exp",         1,         COSTLY,      elementwise, joined,   exp) \
  X(LOG,         "log",         1,         COSTLY,      elementwise, joined,   log) \
  X(TANH,        "tanh",        1,         COSTLY,      elementwise, joined,   tanh) \
  X(SIGMOID,     "sigmoid",     1,         COSTLY,      elementwise, joined,   sigmoid) \
  X(SIN,         "sin",         1,         COSTLY,      elementwise, joined,   sin) \
  X(COS,         "cos",         1,         COSTLY,      elementwise, joined,   cos) \
  X(ERF,         "erf",         1,         COSTLY,      elementwise, joined,   erf) \
  X(SUM,         "sum",         1,         REDUCTION,   number,      joined,   sum) \
  X(LARGEST,     "largest",     1,         REDUCTION,   number,      joined,   largest) \
  X(SLICE,       "slice",       1,         VIEW,        given,       joined,   slice)       /* from offset[0]; also reshapes */ \
  X(ROW,         "row",         2,         VIEW,        row,         joined,   row)         /* of a matrix, by a number in range */ \
  X(CONCAT,      "concat",      ANY_COUNT, ASSEMBLED,   concat,      joined,   concat) \
  X(CUMSUM,      "cumsum",      1,         ASSEMBLED,   first,       joined,   cumsum)      /* in direction index */ \
  X(MATMUL,      "matmul",      2,         ASSEMBLED,   matmul,      joined,   matmul)      /* either side may be a vector */ \
  X(OUTER,       "outer",       2,         ASSEMBLED,   outer,       joined,   outer) \
  X(TRANSPOSE,   "transpose",   1,         ASSEMBLED,   transpose,   joined,   transpose) \
  X(SHIFT,       "shift",       1,         VIEW,        first,       joined,   shift)       /* index positions earlier on axis */ \
  X(REVERSE,     "reverse",     1,         VIEW,        first,       joined,   reverse) \
  X(FIRST,       "first",       1,         VIEW,        first,       dropped,  end) \
  X(LAST,        "last",        1,         VIEW,        first,       dropped,  end) \
  X(RENAME,      "rename",      1,         VIEW,        first,       renamed,  rename)      /* what lay along axis lies along index */ \
  X(DELAY,       "delay",       2,         VIEW,        given,       given,    delay)       /* shift by index, ±1, or else input 1 */ \
  X(CUMSUM_OVER, "cumsum_over", 1,         ASSEMBLED,   first,       joined,   cumsum)      /* in direction index */ \
  X(SUM_OVER,    "sum_over",    1,         ACCUMULATED, first,       given,    spread)      /* all that the result lacks */ \
  X(MAX_OVER,    "max_over",    1,         ACCUMULATED, first,       given,    max_over)    /* -inf over nothing */ \
  X(ROW_SUM,     "row_sum",     2,         ACCUMULATED, given,       given,    none)        /* adds vectors to the rows that numbers name */ \
  X(GRADIENT,    "gradient",    1,         ACCUMULATED, first,       given,    none)        /* adds to that of weight [index] */ \
  X(BLOCK,       "block",       1,         PRODUCT,     given,       joined,   none)        /* of a matrix, at offset; index 1 transposes; see UNEVEN_BLOCK */ \
  X(PRODUCT,     "product",     2,         PRODUCT,     matmul,      joined,   product)     /* vector @ block */ \
  X(OUTER_SUM,   "outer_sum",   2,         PRODUCT,     given,       given,    none)        /* over all rows, placed at offset */ \
  X(FOREIGN,     "extern",      ANY_COUNT, FOREIGN,     given,       joined,   foreign)     /* call [index] */ \
  X(FOREIGN_BACKWARD, "extern_backward", \
                                ANY_COUNT, FOREIGN,     given,       joined,   none)        /* of those inputs, y, dy and sum(abs(dy)) */ \
  X(FOREIGN_SHARE, "extern_share", \
                                1,         ACCUMULATED, given,       given,    none)        /* what that adds to operand [index] */ \
  X(UNKNOWN,     "unknown",     ANY_COUNT, NOTE,        given,       given,    none)        /* stands for a value that has an error */ \
  X(AXIS,        "axis",        ANY_COUNT, NOTE,        given,       given,    none)        /* the one that its inputs vary along */
// clang-format on

#define AS_ENUM(id, ...) OP_##id,
typedef enum { OPS(AS_ENUM) OP_COUNT } Op;
#undef AS_ENUM

const char *op_name(Op op);
int op_input_count(Op op);
OpForm op_form(Op op);

static inline int op_is_elementwise(Op op) { return op_form(op) == FORM_CHEAP || op_form(op) == FORM_COSTLY; }

static inline int op_reads_port(Op op) { return op == OP_PORT || op == OP_KNOWN; }

// Copies that the runtime reads, and that no pass may therefore take away.
static inline int op_is_read_outside(Op op) { return op == OP_SHOW || op == OP_EXPORT || op == OP_ROW_LIST; }

// An elementwise operation, in double precision.
double op_compute(Op op, const double *inputs);
