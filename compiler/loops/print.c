// The loop IR as text, for `--emit loops`.
//
// What is only a name, and any index or address that is used once and in its own block, is written where it
// is used. So each line is something that the kernel does at that depth.
#include "loops/loops.h"

#include <ctype.h>
#include <inttypes.h>

typedef struct {
  FILE *out;
  bool *is_used_elsewhere; // by id: in another block than its own
} Printer;

static void find_far_uses(const Printer *p, const Block *block) {
  EACH(at, block->instructions) {
    for (int i = 0; i < at->operand_count; i++)
      if (at->operands[i] && at->operands[i]->block != block)
        p->is_used_elsewhere[at->operands[i]->id] = true;
    if (at->body) find_far_uses(p, at->body);
  }
}

static bool has_own_line(const Printer *p, const Instruction *at) {
  LoopType type = type_of(at);
  if (type == TYPE_NONE || at->kind == DO_SCRATCH) return true;
  if (!at->operand_count || type == TYPE_ARRAY || type == TYPE_MATRIX || at->kind == DO_BUFFER) return false;
  return type == TYPE_TILE || at->use_count > 1 || p->is_used_elsewhere[at->id];
}

static void print_expression(const Printer *p, const Instruction *at, bool is_nested);

static void print_use(const Printer *p, const Instruction *at, bool is_nested) {
  if (has_own_line(p, at))
    fprintf(p->out, "v%d", at->id);
  else
    print_expression(p, at, is_nested);
}

// Those from `first` on that it has, each after a separator.
static void print_operands(const Printer *p, const Instruction *at, int first, const char *separator) {
  for (int i = first; i < at->operand_count; i++) {
    if (!at->operands[i]) continue;
    fputs(separator, p->out);
    print_use(p, at->operands[i], false);
    separator = ", ";
  }
}

// As NAME[INDEX]. Offsets of offsets are added up.
static void print_terms(const Printer *p, const Instruction *address) {
  const Instruction *base = address->operands[0];
  bool goes_on = base->kind == DO_OFFSET && !has_own_line(p, base);
  if (goes_on)
    print_terms(p, base);
  else
    print_use(p, base, false);
  fputs(goes_on ? " + " : "[", p->out);
  print_use(p, address->operands[1], false);
}

static void print_matrix(const Printer *p, const Instruction *at) {
  static const char *const before[] = {"", " by ", "(", " x "};
  fputs(at->is_transposed ? "transpose " : "", p->out);
  for (int i = 0; i < at->operand_count; i++) {
    int shown = (int[]){0, 2, 3, 1}[i];
    fputs(shown == 1 && at->kind == DO_PANELS ? " in panels of " : before[shown], p->out);
    print_use(p, at->operands[shown], shown > 0);
  }
  fputc(')', p->out);
}

static bool print_leaf(const Printer *p, const Instruction *at) {
  if (at->kind == DO_INTEGER)
    fprintf(p->out, "%" PRId64, at->integer);
  else if (at->kind == DO_NUMBER)
    fprintf(p->out, "%.9g", at->number);
  else if (at->kind == DO_EXTENT)
    fprintf(p->out, "%ss", at->name);
  else if (at->name || (!at->operand_count && at->kind != DO_SCRATCH))
    fputs(at->name ? at->name : instruction_info(at->kind)->name, p->out);
  else
    return false;
  return true;
}

static void print_expression(const Printer *p, const Instruction *at, bool is_nested) {
  const char *name = instruction_info(at->kind)->name;
  if (print_leaf(p, at)) return;
  if (type_of(at) == TYPE_MATRIX) {
    print_matrix(p, at);
  } else if (at->kind == DO_OFFSET || at->kind == DO_LOOKUP) {
    print_terms(p, at);
    fputc(']', p->out);
  } else if (!isalpha(*name)) {
    fputs(is_nested ? "(" : "", p->out);
    print_use(p, at->operands[0], true);
    fprintf(p->out, " %s ", name);
    print_use(p, at->operands[1], true);
    fputs(is_nested ? ")" : "", p->out);
  } else {
    bool is_index = type_of(at) == TYPE_INDEX || type_of(at) == TYPE_FLAG;
    bool has_op = at->kind == DO_REDUCE || (at->kind == DO_ADD_TO && at->op != OP_ADD);
    fprintf(p->out, "%s%s%s", at->kind == DO_MAP ? op_name(at->op) : name, has_op ? "." : "",
            has_op ? op_name(at->op) : "");
    if (at->symbol || at->callee) fprintf(p->out, " %s", at->symbol ? at->symbol : at->callee->name);
    print_operands(p, at, 0, is_index ? "(" : " ");
    fputs(is_index ? ")" : "", p->out);
  }
}

static void print_loop(const Printer *p, const Instruction *at) {
  fprintf(p->out, "%s %s", instruction_info(at->kind)->name, at->name);
  if (at->width != 1) fprintf(p->out, ", %ss", at->name);
  fputs(" in ", p->out);
  print_use(p, at->operands[0], true);
  fputs("..", p->out);
  print_use(p, at->operands[1], true);
  if (at->width > 1) fprintf(p->out, " step %d", at->width);
}

static void print_contract(const Printer *p, const Instruction *at, int indent) {
  static const char *const precisions[] = {[SEQ_F32] = "",
                                           [SEQ_BF16] = ".bf16",
                                           [SEQ_BF16_EMULATED] = ".bf16",
                                           [SEQ_TF32] = ".tf32",
                                           [SEQ_INT8] = ".int8"};
  fprintf(p->out, "contract%s ", precisions[at->precision]);
  print_use(p, at->operands[CONTRACT_A], false);
  for (int i = 0; i < count_parts(at); i++) {
    Instruction *const *part = part_of(at, i);
    fprintf(p->out, "\n%*s@ ", indent + 4, "");
    print_use(p, part[PART_B], false);
    bool adds = part[PART_START] && part[PART_START] == part[PART_C];
    if (part[PART_START] && !adds) {
      fputs(" + ", p->out);
      print_use(p, part[PART_START], false);
    }
    fputs(adds ? " added to " : " into ", p->out);
    print_use(p, part[PART_C], false);
  }
}

static void print_block(const Printer *p, const Block *block, int indent) {
  EACH(at, block->instructions) {
    if (!has_own_line(p, at)) continue;
    fprintf(p->out, "%*s", indent, "");
    if (type_of(at) != TYPE_NONE)
      fprintf(p->out, at->width > 1 ? "v%d: [%d] = " : "v%d = ", at->id, at->width);
    if (at->kind == DO_OFFSET) fputc('&', p->out);
    if (at->kind == DO_FOR || at->kind == DO_TASKS)
      print_loop(p, at);
    else if (at->kind == DO_CONTRACT)
      print_contract(p, at, indent);
    else
      print_expression(p, at, false);
    fputc('\n', p->out);
    if (at->body) print_block(p, at->body, indent + 2);
  }
}

void function_print(FILE *out, const Function *function, int indent) {
  Arena *arena = arena_new();
  Printer printer = {out, NEW_ARRAY(arena, bool, function->instruction_count)};
  find_far_uses(&printer, function->body);
  fprintf(out, "%*s%s\n", indent, "", function->name);
  print_block(&printer, function->body, indent + 2);
  arena_free(arena);
}
