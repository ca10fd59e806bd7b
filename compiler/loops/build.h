// Builds the loop IR, so that a lowering reads like the loops that it makes.
#pragma once

#include "loops/loops.h"

typedef Instruction *Ref;

typedef struct {
  Arena *arena;   // for the function
  Arena *scratch; // for what is needed only while it is built
  Function *function;
  Block *block; // where what is not pure goes. It may be set to any that is still open
  Map pure;
} LoopBuilder;

LoopBuilder start_function(Arena *arena, Arena *scratch, Function description);
// Drops what nothing needs, and numbers the rest.
Function *finish_function(LoopBuilder *b);

// The start of an instruction's description, as in DO(LOAD, .width = 8).
#define DO(id, ...) ((Instruction){.kind = DO_##id, __VA_ARGS__})
#define ON(...) .operands = (Ref[]){__VA_ARGS__}, .operand_count = COUNT_OF(((Ref[]){__VA_ARGS__}))

// A FOR or TASKS.
#define LOOP(loop, first, end, step, title)                                                                  \
  ((Instruction){.kind = (loop), ON(first, end), .width = (step), .name = (title)})

// The operands are copied. What comes back for a pure one may be simpler, or made before.
Ref build(LoopBuilder *b, Instruction description);

static inline Ref integer(LoopBuilder *b, int64_t value) { return build(b, DO(INTEGER, .integer = value)); }
static inline Ref plus(LoopBuilder *b, Ref x, Ref y) { return build(b, DO(ADD, ON(x, y))); }
static inline Ref minus(LoopBuilder *b, Ref x, Ref y) { return build(b, DO(SUBTRACT, ON(x, y))); }
static inline Ref times(LoopBuilder *b, Ref x, Ref y) { return build(b, DO(MULTIPLY, ON(x, y))); }
static inline Ref least(LoopBuilder *b, Ref x, Ref y) { return build(b, DO(MIN, ON(x, y))); }
static inline Ref most(LoopBuilder *b, Ref x, Ref y) { return build(b, DO(MAX, ON(x, y))); }
static inline Ref is_less(LoopBuilder *b, Ref x, Ref y) { return build(b, DO(LESS, ON(x, y))); }
static inline Ref choose(LoopBuilder *b, Ref flag, Ref yes, Ref no) {
  return build(b, DO(CHOOSE, ON(flag, yes, no)));
}
static inline Ref offset(LoopBuilder *b, Ref address, Ref floats) {
  return build(b, DO(OFFSET, ON(address, floats)));
}
static inline Ref number(LoopBuilder *b, double value) {
  return build(b, DO(NUMBER, .width = 1, .number = value));
}
static inline Ref map2(LoopBuilder *b, Op op, Ref x, Ref y) { return build(b, DO(MAP, ON(x, y), .op = op)); }
static inline Ref load_one(LoopBuilder *b, Ref address) {
  return build(b, DO(LOAD, ON(address, NULL), .width = 1));
}
static inline void store_one(LoopBuilder *b, Ref address, Ref value) {
  build(b, DO(STORE, ON(address, value, NULL), .width = 1));
}
static inline Ref map1(LoopBuilder *b, Op op, Ref x) { return build(b, DO(MAP, ON(x), .op = op)); }
Ref divide_up(LoopBuilder *b, Ref x, int64_t divisor);

// An instruction with a body. It joins its own block only when it is closed, so until then whatever goes into
// that block comes before it.
typedef struct {
  Instruction *instruction; // NULL for a loop that is known to have one turn
  Ref at, extent;
  bool is_open;
} Nest;

Nest open_nest(LoopBuilder *b, Instruction description);
void close_nest(LoopBuilder *b, Nest *nest);
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define WITHIN(b, nest, ...) for (Nest nest = open_nest(b, __VA_ARGS__); nest.is_open; close_nest(b, &nest))
#define FOR_EACH(b, nest, end) WITHIN(b, nest, DO(FOR, ON(integer(b, 0), end), .width = 1, .name = #nest))

// By how much an index or an address grows as a loop's variable does by 1, or else NO_SLOPE.
#define NO_SLOPE INT64_MIN
int64_t slope_along(Ref value, Ref induction);
