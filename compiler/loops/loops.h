// The loop IR: what each kernel does, as loops over indices and arithmetic on tiles of floats.
//
// It lies between the plan, which says what a kernel computes, and a back end, which knows a processor. It
// has no lanes and no threads. A tile has a constant size, which the target suggests, and `tasks` only
// promises that its turns are independent.
//
// For a GPU it promises more, since there every `tasks` is shared out: what follows one in the same block
// needs nothing of it, unless a `barrier` lies between. The same goes for a `contract` or a `pack`.
//
// A function is a tree of blocks, and each value is assigned once. A pure instruction lies in the block of
// its innermost operand, wherever it was asked for, and equal ones are the same. So an address is worked out
// once, and outside every loop that does not change it.
#pragma once

#include "base/map.h"
#include "ir/ops.h"
#include "seq/gpu.h"

#include <stdio.h>

typedef enum {
  TYPE_NONE = '-',
  TYPE_INDEX = 'i', // 64 bits
  TYPE_FLAG = 'f',
  TYPE_ARRAY = 'l',   // one of the runtime's lists of int32
  TYPE_ADDRESS = 'a', // of floats
  TYPE_TILE = 't',    // `width` floats. One of a single float combines with any other
  TYPE_MATRIX = 'm',  // a block of memory, for products
} LoopType;

typedef enum {
  EFFECT_NONE,  // it depends on its operands alone
  EFFECT_PLACE, // it must stay where it is, but may be dropped if nothing needs it
  EFFECT_WRITE,
} Effect;

// `operands` has a LoopType for each, in capitals if it may be NULL. Those after a `*` repeat. An `e` is the
// EXTENT of a loop whose step is the tile's width: the rest of the tile is then neither read nor written.
// clang-format off
//  id         name        result   operands   effect
#define INSTRUCTIONS(X) \
  X(INTEGER,   "integer",  INDEX,   "",        NONE) \
  X(ARGUMENT,  "argument", INDEX,   "",        NONE)  /* number `integer`, as in SeqTaskField */ \
  X(OPERAND,   "operand",  INDEX,   "",        NONE)  /* `integer`, which is left out of the code so that like kernels can share it */ \
  X(SEED,      "seed",     INDEX,   "",        NONE)  /* the batch's random key */ \
  X(ADD,       "+",        INDEX,   "ii",      NONE) \
  X(SUBTRACT,  "-",        INDEX,   "ii",      NONE) \
  X(MULTIPLY,  "*",        INDEX,   "ii",      NONE) \
  X(DIVIDE,    "/",        INDEX,   "ii",      NONE)  /* of what is not negative, rounding down */ \
  X(MASK,      "&",        INDEX,   "ii",      NONE) \
  X(MIN,       "min",      INDEX,   "ii",      NONE) \
  X(MAX,       "max",      INDEX,   "ii",      NONE) \
  X(SUBKEY,    "subkey",   INDEX,   "ii",      NONE)  /* as in seq/random.h */ \
  X(CHOOSE,    "choose",   INDEX,   "fii",     NONE) \
  X(TRUNCATE,  "truncate", INDEX,   "t",       NONE) \
  X(LESS,      "<",        FLAG,    "ii",      NONE) \
  X(NONZERO,   "nonzero",  FLAG,    "t",       NONE) \
  X(ARRAY,     "array",    ARRAY,   "i",       NONE)  /* of SeqFrame.arrays */ \
  X(LOOKUP,    "lookup",   INDEX,   "li",      NONE) \
  X(BUFFER,    "buffer",   ADDRESS, "i",       NONE)  /* of SeqFrame.buffers */ \
  X(STATE,     "state",    ADDRESS, "",        NONE)  /* a stream's */ \
  X(IMAGE,     "image",    ADDRESS, "",        NONE)  /* a library's constants */ \
  X(WORKSPACE, "workspace", ADDRESS, "",       NONE)  /* on a GPU, as in SeqLaunch */ \
  X(RESIDENT,  "resident", ADDRESS, "i",       NONE)  /* of PANELS: this member of the function's resident number `integer` */ \
  X(SCRATCH,   "scratch",  ADDRESS, "",        PLACE) /* `width` floats of one task's own */ \
  X(OFFSET,    "offset",   ADDRESS, "ai",      NONE) \
  X(EITHER,    "either",   ADDRESS, "faa",     NONE) \
  X(MATRIX,    "matrix",   MATRIX,  "aiii",    NONE)  /* start, stride, rows and columns, before it `is_transposed` */ \
  X(PANELS,    "panels",   MATRIX,  "aiii",    NONE)  /* the same for one that is packed, whose stride is a panel's width */ \
  X(NUMBER,    "number",   TILE,    "",        NONE) \
  X(SCALAR,    "scalar",   TILE,    "",        NONE)  /* number `integer`, as in SeqScalar */ \
  X(COUNT_FROM, "count_from", TILE, "i",       NONE)  /* i, i + 1, ... */ \
  X(RANDOM,    "random",   TILE,    "ii",      NONE)  /* a key's uniform draws, from this one on */ \
  X(MAP,       "map",      TILE,    "*t",      NONE)  /* `op` */ \
  X(PICK,      "pick",     TILE,    "ftt",     NONE) \
  X(REDUCE,    "reduce",   TILE,    "tE",      NONE)  /* to one float, by `op` */ \
  X(SUM_EACH,  "sum_each", TILE,    "*t",      NONE)  /* of as many tiles as it has entries */ \
  X(LOAD,      "load",     TILE,    "aE",      PLACE) \
  X(STORE,     "store",    NONE,    "atE",     WRITE) \
  X(ADD_TO,    "add_to",   NONE,    "atE",     WRITE) /* by `op` */ \
  X(PREFETCH,  "prefetch", NONE,    "a",       WRITE) /* to write it, if `integer` is 1. Only a hint, so it may lie outside its buffer */ \
  X(FOR,       "for",      NONE,    "ii",      WRITE) /* from, to, in steps of `width` */ \
  X(TASKS,     "tasks",    NONE,    "ii",      WRITE) /* the same in any order. With a step of 0, in pieces of any size */ \
  X(BARRIER,   "barrier",  NONE,    "",        WRITE) /* on a GPU, waits for all that its task has begun */ \
  X(IF,        "if",       NONE,    "f",       WRITE) \
  X(INDUCTION, "at",       INDEX,   "",        PLACE) /* where its block's loop is */ \
  X(EXTENT,    "extent",   INDEX,   "",        PLACE) /* how much of this step lies before the loop's end */ \
  X(CARRY,     "carry",    TILE,    "t",       PLACE) /* this at first, and then what was last yielded */ \
  X(YIELD,     "yield",    NONE,    "ttE",     WRITE) /* to a CARRY */ \
  X(RESULT,    "result",   TILE,    "t",       PLACE) /* a CARRY, after its loop */ \
  X(CONTRACT,  "contract", NONE,    "miiI*mMm", WRITE) /* see ContractOperand */ \
  X(PACK,      "pack",     NONE,    "mm",      WRITE) /* copies the first into the second, which on a processor is PANELS */ \
  X(CALL,      "call",     NONE,    "i*?",     WRITE) /* C code, on the rows that its body passes. See CallOperand */ \
  X(PASS,      "pass",     NONE,    "*aA",     WRITE) /* a row of each input and of the result, and of their gradients */ \
  X(INVOKE,    "invoke",   NONE,    "ii",      WRITE) /* a stream's `callee`, on these positions */
// clang-format on

#define AS_ENUM(id, ...) DO_##id,
typedef enum { INSTRUCTIONS(AS_ENUM) } InstructionKind;
#undef AS_ENUM

typedef struct {
  const char *name, *operands;
  LoopType type;
  Effect effect;
} InstructionInfo;

const InstructionInfo *instruction_info(InstructionKind kind);

// c = start + a @ b, for one `a` and any number of the rest. `start` may be NULL, or be `c`.
typedef enum {
  CONTRACT_A,
  CONTRACT_FIRST_PANEL, // if `b` is packed, only the columns of these panels are computed
  CONTRACT_END_PANEL,
  CONTRACT_TURN, // in a stream, the position. Each row must then round alike, however many come at once
  CONTRACT_PARTS,
} ContractOperand;
typedef enum { PART_B, PART_START, PART_C, PART_OPERANDS } PartOperand;

// After the call's number come these for each input, each weight and the result. Only weights have the two
// addresses. Last is a NUMBER or an index for each setting.
typedef enum { CALL_SIZE, CALL_COLUMNS, CALL_VALUE, CALL_GRADIENT, CALL_OPERANDS } CallOperand;

enum { MAX_TILE_WIDTH = 32, MAX_GPU_TILE_WIDTH = 4 * SEQ_WARP };

// Who may write a BUFFER while a GPU's kernel runs.
typedef enum {
  ACCESS_ANY,
  ACCESS_NONE,
  ACCESS_WARP,  // each has a copy, of `integer` floats if that is not 0
  ACCESS_BLOCK, // the same
} Access;

typedef struct Instruction Instruction;
typedef struct Block Block;
typedef struct Function Function;
typedef LIST(Instruction *) Instructions;

struct Instruction {
  InstructionKind kind;
  int width;
  Instruction **operands;
  int operand_count;
  Op op;
  // For CONTRACT, the most rows of a stream's block, or columns of a transposed `b`. For CALL, the inputs,
  // weights and result.
  int64_t integer;
  double number;
  SeqPrecision precision; // of a CONTRACT's operands, or of what PACK writes
  Access access;
  bool is_transposed; // MATRIX
  bool is_padded;     // MATRIX: a product may read a whole tile from any of its entries
  bool is_balanced;   // PANELS, as in SeqPack. It is then its product's only part
  bool is_backward;   // CALL
  bool carries;       // FOR: it is to have a CARRY, and so stays even if it has one turn
  const char *symbol; // CALL
  const Function *callee;
  const char *name; // only for people
  Block *block, *body;
  // Once its function is finished:
  int id, use_count;
  int slot; // an OPERAND's, among the op's
};

struct Block {
  Block *parent;
  Instruction *owner; // NULL for the function's own
  int depth;
  Instructions instructions;
};

struct Function {
  const char *name;
  Block *body;
  int instruction_count;
  Ints operands;
  // A stream's takes its state and two positions. Any other is a SeqKernel.
  bool is_of_stream, is_exported;
  int64_t scratch_offset; // in a stream's state, after which a back end may put what it needs
  // As in SeqGpuKernel. On a processor, there are no warps.
  int warps;
  SeqGrouping grouping;
  LIST(SeqResident) residents;
};

typedef LIST(const Function *) Functions;

static inline LoopType type_of(const Instruction *value) { return instruction_info(value->kind)->type; }
static inline bool is_integer(const Instruction *value, int64_t integer) {
  return value->kind == DO_INTEGER && value->integer == integer;
}
static inline int count_parts(const Instruction *contract) {
  return (contract->operand_count - CONTRACT_PARTS) / PART_OPERANDS;
}
static inline Instruction *const *part_of(const Instruction *contract, int part) {
  return contract->operands + CONTRACT_PARTS + ((ptrdiff_t)part * PART_OPERANDS);
}
static inline Instruction *const *call_operand(const Instruction *call, int64_t operand) {
  return call->operands + 1 + (operand * CALL_OPERANDS);
}

// Words that are equal for two functions if their code is, whatever their names and operands.
typedef LIST(int64_t) Fingerprint;
Fingerprint function_fingerprint(Arena *arena, const Function *function);

// NULL if the function is sound, or else its first flaw.
const char *function_verify(Arena *arena, const Function *function);

void function_print(FILE *out, const Function *function, int indent);
