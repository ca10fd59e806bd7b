// The formulas are those of runtime/train/loops.c, and a test holds the two to each other.
#include "lower/optimizer.h"

#include "loops/build.h"

enum { WARPS = 4, WIDTH = MAX_GPU_TILE_WIDTH };

// One tile of a segment.
typedef struct {
  LoopBuilder *b;
  Ref first, count; // the segment's floats
  Ref settings;
  Nest column;
} Stepping;

static LoopBuilder start_kernel(Arena *arena, const char *name) {
  return start_function(arena, arena, (Function){.name = name, .warps = WARPS});
}

static Nest open_segments(LoopBuilder *b) {
  Ref end = build(b, DO(ARGUMENT, .integer = SEQ_TASK_END, .name = "end"));
  return open_nest(b, LOOP(DO_TASKS, integer(b, 0), end, 1, "segment"));
}

static Ref buffer(LoopBuilder *b, SeqStepBuffer which) {
  return build(
      b, DO(BUFFER, ON(integer(b, which)), .access = which == SEQ_STEP_SETTINGS ? ACCESS_NONE : ACCESS_ANY));
}

static Ref segment_field(LoopBuilder *b, Ref segment, size_t field) {
  Ref start = times(b, segment, integer(b, sizeof(SeqSegment) / sizeof(int32_t)));
  Ref at = plus(b, start, integer(b, (int64_t)(field / sizeof(int32_t))));
  return build(b, DO(LOOKUP, ON(build(b, DO(ARRAY, ON(integer(b, 0)))), at)));
}

static Stepping find_segment(LoopBuilder *b, Ref segment) {
  Stepping s = {.b = b};
  s.first = times(b, segment_field(b, segment, offsetof(SeqSegment, line)), integer(b, 16));
  s.count = segment_field(b, segment, offsetof(SeqSegment, count));
  Ref weight = segment_field(b, segment, offsetof(SeqSegment, weight));
  Ref above = times(b, weight, integer(b, sizeof(SeqStepSettings) / sizeof(float)));
  s.settings = offset(b, buffer(b, SEQ_STEP_SETTINGS), above);
  return s;
}

#define SETTING(s, field)                                                                                    \
  load_one((s)->b,                                                                                           \
           offset((s)->b, (s)->settings, integer((s)->b, offsetof(SeqStepSettings, field) / sizeof(float))))

static Ref tile_address(const Stepping *s, SeqStepBuffer which) {
  Ref start = buffer(s->b, which);
  return offset(s->b, start, plus(s->b, s->first, s->column.at));
}

static Ref get(const Stepping *s, SeqStepBuffer which) {
  return build(s->b, DO(LOAD, ON(tile_address(s, which), s->column.extent), .width = WIDTH));
}

// Returns the value.
static Ref set(const Stepping *s, SeqStepBuffer which, Ref value) {
  build(s->b, DO(STORE, ON(tile_address(s, which), value, s->column.extent), .width = WIDTH));
  return value;
}

static Ref sum(const Stepping *s, Ref x, Ref y) { return map2(s->b, OP_ADD, x, y); }
static Ref product(const Stepping *s, Ref x, Ref y) { return map2(s->b, OP_MULTIPLY, x, y); }
static Ref ratio(const Stepping *s, Ref x, Ref y) { return map2(s->b, OP_DIVIDE, x, y); }
static Ref root(const Stepping *s, Ref x) { return map1(s->b, OP_SQRT, x); }
static Ref either(const Stepping *s, Ref condition, Ref yes, Ref no) {
  return build(s->b, DO(MAP, ON(condition, yes, no), .op = OP_SELECT));
}

// Moves a running mean a share of the way.
static Ref approach(const Stepping *s, SeqStepBuffer which, Ref aim, Ref share) {
  Ref mean = get(s, which);
  return set(s, which, sum(s, mean, product(s, share, map2(s->b, OP_SUBTRACT, aim, mean))));
}

static Ref follow_square(const Stepping *s, SeqStepBuffer which, Ref x) {
  Ref share = SETTING(s, sizes.square_rate);
  return approach(s, which, product(s, x, x), share);
}

static Ref speed_up(const Stepping *s, Ref push) {
  Ref momentum = SETTING(s, sizes.momentum);
  return set(s, SEQ_STEP_FIRST, sum(s, product(s, momentum, get(s, SEQ_STEP_FIRST)), push));
}

// What the rate multiplies.
static Ref find_change(const Stepping *s, SeqStepRule rule, Ref g) {
  if (rule == SEQ_RULE_SGD) return g;
  if (rule == SEQ_RULE_MOMENTUM) return speed_up(s, g);
  Ref epsilon = SETTING(s, sizes.epsilon), square = follow_square(s, SEQ_STEP_SECOND, g);
  if (rule == SEQ_RULE_RMSPROP) return speed_up(s, ratio(s, g, sum(s, root(s, square), epsilon)));
  if (rule == SEQ_RULE_ADAM) {
    Ref mean = approach(s, SEQ_STEP_FIRST, g, SETTING(s, sizes.mean_rate)),
        scale = SETTING(s, sizes.root_scale);
    return ratio(s, mean, sum(s, product(s, scale, root(s, square)), epsilon));
  }
  Ref usual = root(s, sum(s, get(s, SEQ_STEP_FIRST), epsilon));
  Ref change = product(s, ratio(s, usual, root(s, sum(s, square, epsilon))), g);
  follow_square(s, SEQ_STEP_FIRST, change);
  return change;
}

// A weight that is declared infinite stays so, and so does its average.
static void step_tile(const Stepping *s, SeqStepRule rule) {
  LoopBuilder *b = s->b;
  Ref weights = get(s, SEQ_STEP_WEIGHTS), scale = SETTING(s, sizes.gradient_scale), decay = SETTING(s, decay);
  Ref g = product(s, scale, get(s, SEQ_STEP_GRADIENT));
  g = either(s, decay, sum(s, g, product(s, decay, weights)), g);
  Ref kept = product(s, SETTING(s, kept), weights), rate = SETTING(s, sizes.rate);
  weights = set(s, SEQ_STEP_WEIGHTS, map2(b, OP_SUBTRACT, kept, product(s, rate, find_change(s, rule, g))));
  Ref share = SETTING(s, average_share);
  WITHIN(b, averages, DO(IF, ON(build(b, DO(NONZERO, ON(share)))))) {
    Ref average = get(s, SEQ_STEP_AVERAGE), way = product(s, share, map2(b, OP_SUBTRACT, weights, average));
    set(s, SEQ_STEP_AVERAGE, either(s, map2(b, OP_EQUAL, average, weights), average, sum(s, average, way)));
  }
}

const Function *lower_step(Arena *arena) {
  LoopBuilder builder = start_kernel(arena, "step"), *b = &builder;
  Nest segment = open_segments(b);
  Stepping s = find_segment(b, segment.at);
  WITHIN(b, column, LOOP(DO_FOR, integer(b, 0), s.count, WIDTH, "column")) {
    s.column = column;
    Ref chosen = SETTING(&s, rule);
    for (SeqStepRule rule = SEQ_RULE_FROZEN + 1; rule < SEQ_RULE_COUNT; rule++)
      WITHIN(b, applies, DO(IF, ON(build(b, DO(NONZERO, ON(map2(b, OP_EQUAL, chosen, number(b, rule))))))))
    step_tile(&s, rule);
    set(&s, SEQ_STEP_GRADIENT, number(b, 0));
  }
  close_nest(b, &segment);
  return finish_function(b);
}

const Function *lower_squares(Arena *arena) {
  LoopBuilder builder = start_kernel(arena, "squares"), *b = &builder;
  Nest segment = open_segments(b);
  Stepping s = find_segment(b, segment.at);
  Ref total = NULL;
  WITHIN(b, column, LOOP(DO_FOR, integer(b, 0), s.count, WIDTH, "column")) {
    s.column = column;
    total = build(b, DO(CARRY, ON(number(b, 0)), .width = WIDTH));
    Ref g = get(&s, SEQ_STEP_GRADIENT);
    build(b, DO(YIELD, ON(total, sum(&s, total, product(&s, g, g)), column.extent), .width = WIDTH));
  }
  total = build(
      b, DO(REDUCE, ON(build(b, DO(RESULT, ON(total), .width = WIDTH)), NULL), .width = 1, .op = OP_ADD));
  store_one(b, offset(b, buffer(b, SEQ_STEP_SQUARES), segment.at), total);
  close_nest(b, &segment);
  return finish_function(b);
}
