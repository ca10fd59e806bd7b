#include "loops/build.h"

#include "seq/random.h"

#include <string.h>

#define AS_INFO(id, name, type, operands, effect) {name, operands, TYPE_##type, EFFECT_##effect},

const InstructionInfo *instruction_info(InstructionKind kind) {
  static const InstructionInfo infos[] = {INSTRUCTIONS(AS_INFO)};
  return &infos[kind];
}

LoopBuilder start_function(Arena *arena, Arena *scratch, Function description) {
  description.body = NEW(arena, Block, 0);
  return (LoopBuilder){arena, scratch, arena_copy(arena, &description, sizeof description),
                       .block = description.body};
}

// Simplifying

static bool fold(const Instruction *at, int64_t *result) {
  if (at->operand_count != 2 || type_of(at) != TYPE_INDEX || at->operands[0]->kind != DO_INTEGER ||
      at->operands[1]->kind != DO_INTEGER)
    return false;
  int64_t x = at->operands[0]->integer, y = at->operands[1]->integer;
  InstructionKind kind = at->kind;
  *result = kind == DO_ADD        ? x + y
            : kind == DO_SUBTRACT ? x - y
            : kind == DO_MULTIPLY ? x * y
            : kind == DO_DIVIDE   ? x / y
            : kind == DO_MASK     ? x & y
            : kind == DO_MIN      ? (x < y ? x : y)
            : kind == DO_MAX      ? (x < y ? y : x)
                                  : (int32_t)seq_subkey((uint32_t)x, (uint32_t)y);
  return true;
}

// NULL if there is nothing simpler.
static Ref simplify_index(LoopBuilder *b, const Instruction *at) {
  int64_t folded = 0;
  if (fold(at, &folded)) return integer(b, folded);
  InstructionKind kind = at->kind;
  if (kind == DO_CHOOSE) return at->operands[1] == at->operands[2] ? at->operands[1] : NULL;
  if (at->operand_count != 2 || !at->operands[1]) return NULL;
  Ref x = at->operands[0], y = at->operands[1];
  if ((kind == DO_ADD || kind == DO_SUBTRACT || kind == DO_OFFSET) && is_integer(y, 0)) return x;
  if ((kind == DO_MULTIPLY || kind == DO_DIVIDE) && is_integer(y, 1)) return x;
  if ((kind == DO_ADD && is_integer(x, 0)) || (kind == DO_MULTIPLY && is_integer(x, 1))) return y;
  if ((kind == DO_MULTIPLY || kind == DO_MASK) && (is_integer(x, 0) || is_integer(y, 0)))
    return integer(b, 0);
  if (kind == DO_SUBTRACT && y->kind == DO_INTEGER && y->integer < 0)
    return plus(b, x, integer(b, -y->integer));
  if (kind == DO_SUBTRACT && x == y) return integer(b, 0);
  if (kind == DO_SUBTRACT && x->kind == DO_ADD && x->operands[0] == y) return x->operands[1];
  return NULL;
}

// Making

// All that tells it from another of its kind, but for its operands.
static void describe(Arena *arena, const Instruction *at, Fingerprint *words) {
  int64_t bits = 0;
  memcpy(&bits, &at->number, sizeof bits);
  PUSH(arena, *words,
       at->kind | at->op << 8 | at->precision << 16 | at->is_transposed << 20 | at->is_backward << 21 |
           at->is_padded << 22 | at->is_balanced << 23 | at->access << 24 | (int64_t)at->operand_count << 32);
  PUSH(arena, *words, at->width);
  PUSH(arena, *words, at->kind == DO_NUMBER ? bits : at->integer);
}

static void **find_equal(LoopBuilder *b, const Instruction *at) {
  int64_t room[16];
  Fingerprint words = {room, 0, COUNT_OF(room)};
  describe(b->scratch, at, &words);
  for (int i = 0; i < at->operand_count; i++) PUSH(b->scratch, words, (intptr_t)at->operands[i]);
  // Two operands that only happen to be equal must stay two, or like kernels would come out unlike.
  if (at->kind == DO_OPERAND) PUSH(b->scratch, words, (int64_t)hash_text(HASH_START, at->name));
  return map_place(b->scratch, &b->pure, words.items, (size_t)words.count * sizeof(int64_t));
}

static Instruction *copy_instruction(LoopBuilder *b, Instruction description, Block *block) {
  Instruction *made = arena_copy(b->arena, &description, sizeof description);
  made->operands = arena_copy(b->arena, made->operands, (size_t)made->operand_count * sizeof(Ref));
  made->block = block;
  return made;
}

static Ref append(LoopBuilder *b, Instruction description, Block *block) {
  Instruction *made = copy_instruction(b, description, block);
  PUSH(b->arena, block->instructions, made);
  return made;
}

// Where a tile is one float, a loop over tiles may have vanished. Its extent is then 1, and leaves out
// nothing.
static void drop_whole_extent(Instruction *at) {
  if (!at->operands || !strchr(instruction_info(at->kind)->operands, 'E')) return;
  Ref *extent = &at->operands[at->operand_count - 1];
  if (*extent && at->width == 1 && is_integer(*extent, 1)) *extent = NULL;
}

Ref build(LoopBuilder *b, Instruction description) {
  drop_whole_extent(&description);
  if (instruction_info(description.kind)->effect != EFFECT_NONE) return append(b, description, b->block);
  Ref simpler = simplify_index(b, &description);
  if (simpler) return simpler;
  Block *innermost = b->function->body;
  for (int i = 0; i < description.operand_count; i++) {
    Ref operand = description.operands[i];
    if (operand && operand->block->depth > innermost->depth) innermost = operand->block;
    bool spreads = description.kind == DO_MAP || description.kind == DO_PICK;
    if (spreads && operand && operand->width > description.width) description.width = operand->width;
  }
  void **equal = find_equal(b, &description);
  if (!*equal) *equal = append(b, description, innermost);
  return *equal;
}

Ref divide_up(LoopBuilder *b, Ref x, int64_t divisor) {
  return build(b, DO(DIVIDE, ON(plus(b, x, integer(b, divisor - 1)), integer(b, divisor))));
}

Nest open_nest(LoopBuilder *b, Instruction description) {
  bool is_loop = description.kind == DO_FOR || description.kind == DO_TASKS;
  // On a GPU even one task says something: that one warp does it.
  bool may_vanish = description.kind == DO_FOR || (is_loop && !b->function->warps);
  if (may_vanish && description.width <= 1 && !description.carries &&
      is_integer(minus(b, description.operands[1], description.operands[0]), 1))
    return (Nest){NULL, description.operands[0], integer(b, 1), true};
  Nest nest = {copy_instruction(b, description, b->block), .is_open = true};
  b->block = nest.instruction->body =
      NEW(b->arena, Block, b->block, nest.instruction, .depth = b->block->depth + 1);
  if (!is_loop) return nest;
  nest.at = build(b, DO(INDUCTION, .name = description.name));
  nest.extent = build(b, DO(EXTENT, .name = description.name));
  return nest;
}

void close_nest(LoopBuilder *b, Nest *nest) {
  nest->is_open = false;
  if (!nest->instruction) return;
  b->block = nest->instruction->block;
  PUSH(b->arena, b->block->instructions, nest->instruction);
}

int64_t slope_along(Ref value, Ref induction) {
  if (value == induction) return 1;
  if (value->block->depth < induction->block->depth) return 0;
  if (type_of(value) == TYPE_TILE || value->kind == DO_SCRATCH) return NO_SLOPE;
  int64_t slopes[3] = {0};
  for (int i = 0; i < value->operand_count && i < COUNT_OF(slopes); i++)
    if ((slopes[i] = slope_along(value->operands[i], induction)) == NO_SLOPE) return NO_SLOPE;
  if (!slopes[0] && !slopes[1] && !slopes[2]) return 0;
  InstructionKind kind = value->kind;
  if (kind == DO_ADD || kind == DO_OFFSET) return slopes[0] + slopes[1];
  if (kind == DO_SUBTRACT) return slopes[0] - slopes[1];
  if (kind == DO_CHOOSE && !slopes[0] && slopes[1] == slopes[2]) return slopes[1];
  if (kind == DO_MULTIPLY && value->operands[1]->kind == DO_INTEGER)
    return slopes[0] * value->operands[1]->integer;
  return NO_SLOPE;
}

// Finishing

// Users come after what they use, so one walk backwards finds all that is needed.
static void drop_unused(Block *block) {
  Instructions *list = &block->instructions;
  int kept = list->count;
  for (int i = list->count - 1; i >= 0; i--) {
    Instruction *at = list->items[i];
    if (at->body) drop_unused(at->body);
    if (!at->use_count && instruction_info(at->kind)->effect != EFFECT_WRITE) continue;
    for (int k = 0; k < at->operand_count; k++)
      if (at->operands[k]) at->operands[k]->use_count++;
    list->items[--kept] = at;
  }
  if (kept) *list = (Instructions){list->items + kept, list->count - kept, 0};
}

static void number_instructions(LoopBuilder *b, const Block *block) {
  Function *function = b->function;
  EACH(at, block->instructions) {
    at->id = function->instruction_count++;
    if (at->kind == DO_OPERAND) {
      at->slot = function->operands.count;
      PUSH(b->arena, function->operands, (int)at->integer);
    }
    if (at->body) number_instructions(b, at->body);
  }
}

Function *finish_function(LoopBuilder *b) {
  drop_unused(b->function->body);
  number_instructions(b, b->function->body);
  return b->function;
}

static void add_block(Arena *arena, const Block *block, Fingerprint *words) {
  PUSH(arena, *words, block->instructions.count);
  EACH(at, block->instructions) {
    describe(arena, at->kind == DO_OPERAND ? &DO(OPERAND) : at, words);
    for (int i = 0; i < at->operand_count; i++)
      PUSH(arena, *words, at->operands[i] ? at->operands[i]->id : -1);
    for (const char *letter = at->symbol; letter && *letter; letter++)
      PUSH(arena, *words, (unsigned char)*letter);
    if (at->callee) PUSH(arena, *words, (intptr_t)at->callee);
    if (at->body) add_block(arena, at->body, words);
  }
}

Fingerprint function_fingerprint(Arena *arena, const Function *function) {
  Fingerprint words = {0};
  PUSH(arena, words, function->warps << 8 | function->grouping);
  add_block(arena, function->body, &words);
  return words;
}
