#include "lower/move.h"

#include "loops/build.h"

enum { WARPS = 4, WIDTH = MAX_GPU_TILE_WIDTH };

static Ref field(LoopBuilder *b, SeqMoveField which) {
  return build(b, DO(ARGUMENT, .integer = which, .name = "field"));
}
static Ref is_set(LoopBuilder *b, SeqMoveField which) { return is_less(b, integer(b, 0), field(b, which)); }
static Ref quotient(LoopBuilder *b, Ref x, Ref y) { return build(b, DO(DIVIDE, ON(x, y))); }

static Ref look_up(LoopBuilder *b, SeqMoveArray array, Ref at) {
  return build(b, DO(LOOKUP, ON(build(b, DO(ARRAY, ON(integer(b, array)))), at)));
}

static Ref length_along(LoopBuilder *b, int axis, Ref example) {
  Ref own = look_up(b, (SeqMoveArray)(SEQ_MOVE_STEP_LENGTHS + axis),
                    times(b, example, field(b, SEQ_MOVE_SEQUENCES)));
  return choose(b, is_less(b, integer(b, axis), field(b, SEQ_MOVE_RANK)), own, integer(b, 1));
}

static void copy_row(LoopBuilder *b, Ref in_tensor, Ref in_buffer) {
  Ref is_inward = is_set(b, SEQ_MOVE_IS_INWARD);
  Ref from = offset(b, build(b, DO(BUFFER, ON(integer(b, 0)), .access = ACCESS_NONE)),
                    choose(b, is_inward, in_tensor, in_buffer));
  Ref to = offset(b, build(b, DO(BUFFER, ON(integer(b, 1)), .access = ACCESS_ANY)),
                  choose(b, is_inward, in_buffer, in_tensor));
  WITHIN(b, column, LOOP(DO_FOR, integer(b, 0), field(b, SEQ_MOVE_WIDTH), WIDTH, "column")) {
    Ref tile = build(b, DO(LOAD, ON(offset(b, from, column.at), column.extent), .width = WIDTH));
    build(b, DO(STORE, ON(offset(b, to, column.at), tile, column.extent), .width = WIDTH));
  }
}

// A task is a row that the tensor has room for.
const Function *lower_move(Arena *arena) {
  LoopBuilder builder = start_function(arena, arena, (Function){.name = "move", .warps = WARPS}),
              *b = &builder;
  Ref steps = field(b, SEQ_MOVE_STEPS), room = field(b, SEQ_MOVE_WITHIN), cells = times(b, steps, room);
  WITHIN(b, task, LOOP(DO_TASKS, integer(b, 0), times(b, field(b, SEQ_MOVE_EXAMPLES), cells), 1, "row")) {
    Ref example = quotient(b, task.at, cells), first = times(b, example, cells),
        cell = minus(b, task.at, first);
    Ref step = quotient(b, cell, room), within = minus(b, cell, times(b, step, room));
    Ref spare =
        least(b, minus(b, length_along(b, 0, example), step), minus(b, length_along(b, 1, example), within));
    // A look-up is made as soon as its operands are known, so it must lie in its list even where there is no
    // such row.
    Ref exists = is_less(b, integer(b, 0), spare);
    Ref row = plus(b, look_up(b, SEQ_MOVE_STEP_FIRST, choose(b, exists, step, integer(b, 0))),
                   plus(b, look_up(b, SEQ_MOVE_OFFSETS, example), within));
    Ref place = choose(b, is_set(b, SEQ_MOVE_IS_TURNED),
                       plus(b, first, plus(b, times(b, within, steps), step)), task.at);
    WITHIN(b, present, DO(IF, ON(exists)))
    copy_row(b, times(b, place, field(b, SEQ_MOVE_WIDTH)), times(b, row, field(b, SEQ_MOVE_STRIDE)));
  }
  return finish_function(b);
}
