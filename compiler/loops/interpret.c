#include "loops/interpret.h"

#include "seq/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// What an instruction last gave. An address is a number, since on the way to one in a buffer there may be
// others outside it.
typedef struct {
  int64_t index;
  float tile[MAX_TILE_WIDTH];
  float *scratch;
} Cell;

typedef struct {
  const Invocation *given;
  Cell *cells; // by id
  const Instruction *call;
} Interpreter;

static int64_t index_in(const Interpreter *m, const Instruction *at, int operand) {
  return m->cells[at->operands[operand]->id].index;
}

static void *pointer_in(const Interpreter *m, const Instruction *value) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return value ? (void *)(intptr_t)m->cells[value->id].index : NULL;
}

static float entry_in(const Interpreter *m, const Instruction *at, int operand, int i) {
  const Instruction *tile = at->operands[operand];
  return m->cells[tile->id].tile[tile->width > 1 ? i : 0];
}

// How much of its tile an instruction works on.
static int count_entries(const Interpreter *m, const Instruction *at, int width) {
  const Instruction *extent = at->operands[at->operand_count - 1];
  return extent ? (int)m->cells[extent->id].index : width;
}

static float combine(Op op, float x, float y) { return (float)op_compute(op, (double[]){x, y}); }

// Matrices

static int64_t side_of(const Interpreter *m, const Instruction *matrix, bool columns) {
  return index_in(m, matrix, 2 + (columns != matrix->is_transposed));
}

static float *entry_of(const Interpreter *m, const Instruction *matrix, int64_t row, int64_t column) {
  float *start = pointer_in(m, matrix->operands[0]);
  int64_t stride = index_in(m, matrix, 1);
  if (matrix->kind == DO_PANELS)
    return start + (column / stride * stride * side_of(m, matrix, false)) + (row * stride) +
           (column % stride);
  return matrix->is_transposed ? start + (column * stride) + row : start + (row * stride) + column;
}

static void contract(const Interpreter *m, const Instruction *at, Instruction *const *part) {
  const Instruction *a = at->operands[CONTRACT_A], *b = part[PART_B], *start = part[PART_START];
  int64_t first = 0, end = side_of(m, b, true), depth = side_of(m, a, true);
  if (b->kind == DO_PANELS) {
    int64_t panel = index_in(m, b, 1), last = index_in(m, at, CONTRACT_END_PANEL) * panel;
    first = index_in(m, at, CONTRACT_FIRST_PANEL) * panel;
    if (last < end) end = last;
  }
  for (int64_t row = 0; row < side_of(m, a, false); row++)
    for (int64_t column = first; column < end; column++) {
      double sum = start ? *entry_of(m, start, row, column) : 0;
      for (int64_t k = 0; k < depth; k++) sum += (double)*entry_of(m, a, row, k) * *entry_of(m, b, k, column);
      *entry_of(m, part[PART_C], row, column) = (float)sum;
    }
}

static void pack(const Interpreter *m, const Instruction *from, const Instruction *to) {
  for (int64_t row = 0; row < side_of(m, to, false); row++)
    for (int64_t column = 0; column < side_of(m, to, true); column++)
      *entry_of(m, to, row, column) = *entry_of(m, from, row, column);
}

// C code is called for each row by itself.
static void pass_row(const Interpreter *m, const Instruction *pass) {
  const Instruction *call = m->call;
  int count = (int)call->integer, first_setting = 1 + (count * CALL_OPERANDS);
  SeqOperand *out = calloc((size_t)call->operand_count, sizeof *out), *in = out + 1;
  void **rows = (void **)calloc((size_t)pass->operand_count, sizeof *rows), **next = rows;
  if (!out || !rows) abort();
  for (int i = 0; i < pass->operand_count; i++) rows[i] = pointer_in(m, pass->operands[i]);
  for (int i = 0; i < count; i++) {
    Instruction *const *about = call_operand(call, i);
    SeqOperand *operand = i + 1 < count ? &in[i] : out;
    *operand = (SeqOperand){pointer_in(m, about[CALL_VALUE]), pointer_in(m, about[CALL_GRADIENT]),
                            (int32_t)m->cells[about[CALL_SIZE]->id].index,
                            (int32_t)m->cells[about[CALL_COLUMNS]->id].index};
    if (about[CALL_VALUE]) continue;
    operand->value = (void *)next++;
    operand->gradient = call->is_backward ? (void *)next : NULL;
    next++;
  }
  double *settings = (double *)&in[count - 1];
  for (int i = first_setting; i < call->operand_count; i++)
    *settings++ =
        call->operands[i]->kind == DO_NUMBER ? call->operands[i]->number : (double)index_in(m, call, i);
  m->given->find_foreign(call->symbol)(1, in, out);
  free((void *)rows);
  free(out);
}

// Control

static void run_block(Interpreter *m, const Block *block);

// Tasks go from the last to the first, and one at a time where they could go together. So a result that
// depends on their order comes out wrong.
static void run_loop(Interpreter *m, const Instruction *loop) {
  int64_t first = index_in(m, loop, 0), end = index_in(m, loop, 1), step = loop->width ? loop->width : 1;
  int64_t turns = (end - first + step - 1) / step;
  EACH(at, loop->body->instructions)
    for (int i = 0; at->kind == DO_CARRY && i < at->width; i++)
      m->cells[at->id].tile[i] = entry_in(m, at, 0, i);
  for (int64_t turn = 0; turn < turns; turn++) {
    int64_t start = first + (step * (loop->kind == DO_TASKS ? turns - 1 - turn : turn));
    EACH(at, loop->body->instructions) {
      if (at->kind == DO_INDUCTION) m->cells[at->id].index = start;
      if (at->kind == DO_EXTENT) m->cells[at->id].index = end - start < step ? end - start : step;
    }
    run_block(m, loop->body);
  }
}

static void invoke(const Interpreter *m, const Instruction *at) {
  Invocation invocation = *m->given;
  invocation.arguments[SEQ_TASK_FIRST] = index_in(m, at, 0);
  invocation.arguments[SEQ_TASK_END] = index_in(m, at, 1);
  interpret(at->callee, &invocation);
}

// Instructions

static float map_entry(const Interpreter *m, const Instruction *at, int i) {
  double inputs[3] = {0};
  for (int k = 0; k < at->operand_count; k++) inputs[k] = entry_in(m, at, k, i);
  return (float)op_compute(at->op, inputs);
}

static float reduce(const Interpreter *m, const Instruction *at) {
  float total = entry_in(m, at, 0, 0);
  for (int i = 1; i < count_entries(m, at, at->operands[0]->width); i++)
    total = combine(at->op, total, entry_in(m, at, 0, i));
  return total;
}

static float sum_tile(const Interpreter *m, const Instruction *at, int operand) {
  float total = 0;
  for (int i = 0; i < at->width; i++) total += entry_in(m, at, operand, i);
  return total;
}

static float *ready_scratch(Cell *cell, int width) {
  if (!cell->scratch) cell->scratch = malloc((size_t)width * sizeof(float));
  if (!cell->scratch) abort();
  for (int i = 0; i < width; i++) cell->scratch[i] = NAN;
  return cell->scratch;
}

static void write_tile(const Interpreter *m, const Instruction *at, float *to) {
  for (int i = 0; i < count_entries(m, at, at->width); i++)
    to[i] = at->kind == DO_ADD_TO ? combine(at->op, to[i], entry_in(m, at, 1, i)) : entry_in(m, at, 1, i);
}

#define EACH_ENTRY(value)                                                                                    \
  for (int i = 0; i < at->width; i++) cell->tile[i] = (value)

// The first two operands, where those are indices, flags or addresses.
#define X index_in(m, at, 0)
#define Y index_in(m, at, 1)

static void run_instruction(Interpreter *m, const Instruction *at) {
  const Invocation *given = m->given;
  Cell *cell = &m->cells[at->id];
  switch (at->kind) {
  case DO_INTEGER: cell->index = at->integer; break;
  case DO_ARGUMENT: cell->index = given->arguments[at->integer]; break;
  case DO_OPERAND: cell->index = given->operands[at->slot]; break;
  case DO_SEED: cell->index = given->frame->random_key; break;
  case DO_ADD: cell->index = X + Y; break;
  case DO_SUBTRACT: cell->index = X - Y; break;
  case DO_MULTIPLY: cell->index = X * Y; break;
  case DO_DIVIDE: cell->index = Y ? X / Y : 0; break;
  case DO_MASK: cell->index = X & Y; break;
  case DO_MIN: cell->index = X < Y ? X : Y; break;
  case DO_MAX: cell->index = X < Y ? Y : X; break;
  case DO_SUBKEY: cell->index = seq_subkey((uint32_t)X, (uint32_t)Y); break;
  case DO_EITHER:
  case DO_CHOOSE: cell->index = X ? Y : index_in(m, at, 2); break;
  case DO_TRUNCATE: cell->index = (int64_t)entry_in(m, at, 0, 0); break;
  case DO_LESS: cell->index = X < Y; break;
  case DO_NONZERO: cell->index = entry_in(m, at, 0, 0) != 0; break;
  case DO_ARRAY: cell->index = (intptr_t)given->frame->arrays[X]; break;
  case DO_LOOKUP: cell->index = ((const int32_t *)pointer_in(m, at->operands[0]))[Y]; break;
  case DO_BUFFER: cell->index = (intptr_t)given->frame->buffers[X]; break;
  case DO_STATE: cell->index = (intptr_t)given->state; break;
  case DO_IMAGE: cell->index = (intptr_t)given->image; break;
  case DO_SCRATCH: cell->index = (intptr_t)ready_scratch(cell, at->width); break;
  case DO_OFFSET: cell->index = X + (Y * (int64_t)sizeof(float)); break;
  case DO_NUMBER: cell->tile[0] = (float)at->number; break;
  case DO_SCALAR: cell->tile[0] = given->frame->scalars[at->integer]; break;
  case DO_COUNT_FROM: EACH_ENTRY((float)(X + i)); break;
  case DO_RANDOM: EACH_ENTRY(seq_uniform(seq_subkey((uint32_t)X, (uint32_t)(Y + i)))); break;
  case DO_MAP: EACH_ENTRY(map_entry(m, at, i)); break;
  case DO_PICK: EACH_ENTRY(entry_in(m, at, X ? 1 : 2, i)); break;
  case DO_REDUCE: cell->tile[0] = reduce(m, at); break;
  case DO_SUM_EACH: EACH_ENTRY(sum_tile(m, at, i)); break;
  case DO_LOAD:
    EACH_ENTRY(i < count_entries(m, at, at->width) ? ((float *)pointer_in(m, at->operands[0]))[i] : NAN);
    break;
  case DO_STORE:
  case DO_ADD_TO: write_tile(m, at, pointer_in(m, at->operands[0])); break;
  case DO_YIELD: write_tile(m, at, m->cells[at->operands[0]->id].tile); break;
  case DO_RESULT: EACH_ENTRY(entry_in(m, at, 0, i)); break;
  case DO_FOR:
  case DO_TASKS: run_loop(m, at); break;
  case DO_IF:
    if (X) run_block(m, at->body);
    break;
  case DO_CONTRACT:
    for (int part = 0; part < count_parts(at); part++) contract(m, at, part_of(at, part));
    break;
  case DO_PACK: pack(m, at->operands[0], at->operands[1]); break;
  case DO_CALL:
    m->call = at;
    run_block(m, at->body);
    break;
  case DO_PASS: pass_row(m, at); break;
  case DO_INVOKE: invoke(m, at); break;
  case DO_WORKSPACE:
  case DO_RESIDENT:
  case DO_BARRIER:
    abort(); // a GPU's functions are emulated instead
  // What uses these looks at their operands, and a loop sets its own.
  case DO_MATRIX:
  case DO_PANELS:
  case DO_INDUCTION:
  case DO_EXTENT:
  case DO_CARRY:
  case DO_PREFETCH: break;
  }
}

static void run_block(Interpreter *m, const Block *block) {
  EACH(at, block->instructions) run_instruction(m, at);
}

void interpret(const Function *function, const Invocation *invocation) {
  Interpreter m = {invocation, calloc((size_t)function->instruction_count + 1, sizeof(Cell)), NULL};
  if (!m.cells) abort();
  run_block(&m, function->body);
  for (int i = 0; i < function->instruction_count; i++) free(m.cells[i].scratch);
  free(m.cells);
}
