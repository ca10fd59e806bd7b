// Checks a function of the loop IR, so that a faulty lowering is blamed before a back end trips over it.
#include "loops/loops.h"

#include <ctype.h>
#include <string.h>

static bool is_within(const Block *inner, const Block *outer) {
  while (inner && inner != outer) inner = inner->parent;
  return inner;
}

static bool is_loop(const Instruction *at) { return at && (at->kind == DO_FOR || at->kind == DO_TASKS); }

// The letter for operand `i`, or 0 if there can be none.
static char letter_for(const char *signature, int i) {
  int fixed = (int)strcspn(signature, "*"), repeated = (int)strlen(signature) - fixed - 1;
  if (i < fixed) return signature[i];
  if (repeated <= 0) return 0;
  return signature[fixed + 1 + ((i - fixed) % repeated)];
}

static bool has_whole_groups(const char *signature, int count) {
  int fixed = (int)strcspn(signature, "*"), repeated = (int)strlen(signature) - fixed - 1;
  return repeated > 0 ? count > fixed && (count - fixed) % repeated == 0 : count == fixed;
}

static const char *check_operand(const Instruction *at, int i) {
  const Instruction *operand = at->operands[i];
  char letter = letter_for(instruction_info(at->kind)->operands, i);
  if (!operand) return islower(letter) ? "lacks an operand" : NULL;
  // A RESULT looks into the loop that has just ended.
  const Block *scope = at->kind == DO_RESULT ? operand->block->parent : operand->block;
  if (operand->id >= at->id || !is_within(at->block, scope)) return "uses a value that it cannot see";
  if (letter == 'E') {
    int width = at->kind == DO_REDUCE ? at->operands[0]->width : at->width;
    return operand->kind == DO_EXTENT && operand->block->owner->width == width
               ? NULL
               : "has an extent that does not fit its tile";
  }
  if (letter != '?' && (int)type_of(operand) != tolower(letter)) return "has an operand of the wrong type";
  bool may_differ = at->kind == DO_REDUCE || at->kind == DO_CALL;
  bool fits =
      type_of(operand) != TYPE_TILE || may_differ || operand->width == 1 || operand->width == at->width;
  return fits ? NULL : "has tiles of different widths";
}

enum { MATRIX_ROWS = 2, MATRIX_COLUMNS };

static const Instruction *side_of(const Instruction *matrix, int side) {
  return matrix->operands[matrix->is_transposed ? MATRIX_ROWS + MATRIX_COLUMNS - side : side];
}

// Equal sizes are one instruction, as all that is pure is shared.
static bool have_one_size(const Instruction *x, const Instruction *y) {
  return side_of(x, MATRIX_ROWS) == side_of(y, MATRIX_ROWS) &&
         side_of(x, MATRIX_COLUMNS) == side_of(y, MATRIX_COLUMNS);
}

static const char *check_contract(const Function *function, const Instruction *at) {
  const Instruction *a = at->operands[CONTRACT_A];
  for (int i = 0; i < count_parts(at); i++) {
    const Instruction *b = part_of(at, i)[PART_B], *start = part_of(at, i)[PART_START],
                      *c = part_of(at, i)[PART_C];
    if (side_of(a, MATRIX_COLUMNS) != side_of(b, MATRIX_ROWS) ||
        side_of(a, MATRIX_ROWS) != side_of(c, MATRIX_ROWS) ||
        side_of(b, MATRIX_COLUMNS) != side_of(c, MATRIX_COLUMNS) || (start && !have_one_size(start, c)))
      return "has matrices that do not fit each other";
    bool is_packed = b->kind == DO_PANELS;
    if (c->is_transposed) return "is of a form that no back end has";
    if (!function->warps && !b->is_padded &&
        (b->is_transposed || (is_packed ? a->is_transposed : start != (a->is_transposed ? c : NULL))))
      return "is of a form that no back end has";
  }
  return NULL;
}

static bool is_in_call(const Block *block) {
  while (block->owner && block->owner->kind != DO_CALL) block = block->parent;
  return block->owner;
}

static const char *check_meaning(const Function *function, const Instruction *at) {
  InstructionKind kind = at->kind;
  const Instruction *owner = at->block->owner;
  int most_width = function->warps ? MAX_GPU_TILE_WIDTH : MAX_TILE_WIDTH;
  if (type_of(at) == TYPE_TILE && (at->width < 1 || at->width > most_width)) return "has no usable width";
  if (kind == DO_MAP && (!op_is_arithmetic(at->op) || op_info(at->op)->input_count != at->operand_count))
    return "does not fit its operation";
  if (kind == DO_SUM_EACH && at->operand_count != at->width) return "has not one tile for each entry";
  if ((kind == DO_REDUCE || kind == DO_ADD_TO) && at->op != OP_ADD && at->op != OP_MAX)
    return "neither adds nor takes the largest";
  if ((kind == DO_INDUCTION || kind == DO_EXTENT) && !is_loop(owner)) return "belongs to no loop";
  if (kind == DO_CARRY && (!owner || owner->kind != DO_FOR || at->operands[0]->block == at->block))
    return "has no `for` to carry it";
  if ((kind == DO_YIELD || kind == DO_RESULT) && at->operands[0]->kind != DO_CARRY)
    return "has nothing carried";
  if (kind == DO_FOR && at->width < 1) return "has no step";
  if (kind == DO_PASS && !is_in_call(at->block)) return "is in no call";
  if (kind == DO_PACK && ((at->operands[1]->kind != DO_PANELS && !function->warps) ||
                          !have_one_size(at->operands[0], at->operands[1])))
    return "has matrices that do not fit each other";
  bool needs_frame =
      kind == DO_OPERAND || kind == DO_SEED || kind == DO_ARRAY || kind == DO_BUFFER || kind == DO_SCALAR;
  bool needs_stream = kind == DO_STATE || kind == DO_IMAGE || kind == DO_INVOKE;
  if (function->is_of_stream ? needs_frame : needs_stream) return "needs what its function is not given";
  bool needs_gpu = kind == DO_WORKSPACE || kind == DO_RESIDENT || kind == DO_BARRIER;
  bool needs_processor = kind == DO_SUM_EACH || kind == DO_PREFETCH || kind == DO_CALL || kind == DO_PASS;
  if (function->warps ? needs_processor : needs_gpu) return "is not for its function's target";
  if (kind == DO_BARRIER && function->grouping == SEQ_GROUP_NONE) return "has no group to wait for";
  return kind == DO_CONTRACT ? check_contract(function, at) : NULL;
}

static const char *check_block(Arena *arena, const Function *function, const Block *block) {
  EACH(at, block->instructions) {
    const InstructionInfo *info = instruction_info(at->kind);
    const char *flaw =
        has_whole_groups(info->operands, at->operand_count) ? NULL : "has the wrong number of operands";
    for (int i = 0; !flaw && i < at->operand_count; i++) flaw = check_operand(at, i);
    if (!flaw) flaw = check_meaning(function, at);
    if (flaw) return arena_format(arena, "v%d (%s, in %s) %s", at->id, info->name, function->name, flaw);
    if (at->body && (flaw = check_block(arena, function, at->body))) return flaw;
  }
  return NULL;
}

const char *function_verify(Arena *arena, const Function *function) {
  return check_block(arena, function, function->body);
}
