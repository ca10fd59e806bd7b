#include "codegen/records.h"

#include "seq/gpu.h"

#include <stdalign.h>
#include <string.h>

#define PRIMITIVE(name, Type, kind)                                                                          \
  static const Record name##_record = {#Type, kind, sizeof(Type), alignof(Type), NULL, 0}
PRIMITIVE(int, int32_t, RECORD_INT32);
PRIMITIVE(long, int64_t, RECORD_INT64);
PRIMITIVE(float, float, RECORD_FLOAT);
PRIMITIVE(text, const char *, RECORD_TEXT);
PRIMITIVE(address, void *, RECORD_ADDRESS);

// A struct's list has each field in order, as one of these:
//   ONE(record, field)            a number, a text or an address
//   MANY(record, field)           a struct, or an array
//   LIST_OF(record, field, count) a pointer to as many as that field says
//   POINTS_TO(record, field, how) a pointer to ONE_OR_NONE, or the like
// It also makes an initialiser with a zero for each, so that the compiler warns if a field is left out.
// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-sizeof-expression)
#define FIELD(S, record, field, count)                                                                       \
  {#field, offsetof(S, field), sizeof(((S *)0)->field), &record##_record, count},
#define FIELD_ONE(S, record, field) FIELD(S, record, field, NOT_A_LIST)
#define FIELD_MANY FIELD_ONE
#define FIELD_LIST_OF(S, record, field, count) FIELD(S, record, field, offsetof(S, count))
#define FIELD_POINTS_TO FIELD
#define AS_FIELD(S, form, ...) FIELD_##form(S, __VA_ARGS__)
#define ZERO_ONE 0,
#define ZERO_MANY {0},
#define ZERO_LIST_OF 0,
#define ZERO_POINTS_TO 0,
#define AS_ZERO(S, form, ...) ZERO_##form
#define RECORD(linkage, name, S, FIELDS)                                                                     \
  static const RecordField name##_fields[] = {FIELDS(AS_FIELD, S)};                                          \
  linkage const Record name##_record = {#S,         RECORD_STRUCT, sizeof((S){FIELDS(AS_ZERO, S)}),          \
                                        alignof(S), name##_fields, COUNT_OF(name##_fields)}

// clang-format off
#pragma GCC diagnostic error "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wmissing-braces"

#define SIZE(X, S) X(S, ONE, long, fixed) X(S, POINTS_TO, int, per_entry, ONE_FOR_EACH_PORT)
RECORD(static, size, SeqSize, SIZE);

#define PORT(X, S) \
  X(S, ONE, text, name) X(S, ONE, int, kind) X(S, ONE, int, width) X(S, ONE, int, axis) X(S, ONE, int, vocabulary) \
  X(S, ONE, int, min_count) X(S, ONE, int, max_size) X(S, ONE, int, lowercase) X(S, ONE, int, continuous) \
  X(S, ONE, int, standardize) X(S, ONE, int, from_count) X(S, LIST_OF, text, from, from_count) X(S, ONE, text, missing) \
  X(S, ONE, float, missing_number) X(S, ONE, int, expects_missing) X(S, ONE, int, holds_horizon) \
  X(S, ONE, int, is_nested) X(S, ONE, int, parent) X(S, ONE, int, is_cut_by_word) X(S, ONE, int, form) \
  X(S, ONE, int, frames) X(S, ONE, int, level_count) X(S, LIST_OF, float, levels, level_count)
RECORD(static, port, SeqPort, PORT);

#define SPELLING(X, S) X(S, ONE, int, port) X(S, ONE, text, text)
RECORD(static, spelling, SeqSpelling, SPELLING);

#define LOSS_TERM(X, S) X(S, ONE, text, name) X(S, ONE, int, kind) X(S, ONE, int, port) X(S, ONE, int, unmasked)
RECORD(static, loss_term, SeqLossTerm, LOSS_TERM);

#define FRAMING(X, S) X(S, ONE, int, port) X(S, ONE, int, hop)
RECORD(static, framing, SeqFraming, FRAMING);

#define WEIGHT(X, S) \
  X(S, ONE, text, path) X(S, ONE, int, rank) X(S, ONE, int, stack) X(S, MANY, size, shape) X(S, ONE, int, init) \
  X(S, ONE, float, init_amount) X(S, ONE, int, is_computed) X(S, ONE, float, rate_factor) X(S, ONE, float, decay_factor)
RECORD(static, weight, SeqWeight, WEIGHT);

#define PACK(X, S) \
  X(S, ONE, int, weight) X(S, ONE, int, transposed) X(S, ONE, int, is_balanced) X(S, ONE, int, panel) \
  X(S, ONE, int, only_trains)  X(S, ONE, int, precision) X(S, MANY, size, row) X(S, MANY, size, column) X(S, MANY, size, depth) X(S, MANY, size, width)
RECORD(static, pack, SeqPack, PACK);

#define SPACE(X, S) \
  X(S, ONE, int, kind) X(S, ONE, int, rank) X(S, MANY, int, sequences) X(S, MANY, int, bands) \
  X(S, ONE, int, chunk) X(S, ONE, int, needs_positions) X(S, ONE, int, history)
RECORD(static, space, SeqSpace, SPACE);

#define BUFFER(X, S) \
  X(S, ONE, int, role) X(S, ONE, int, index) X(S, ONE, int, space) X(S, ONE, int, keep) X(S, ONE, int, steps) \
  X(S, ONE, int, step_rows) X(S, ONE, int, history) X(S, ONE, int, only_aligns) X(S, ONE, int, points) \
  X(S, MANY, size, shape)
RECORD(static, buffer, SeqBuffer, BUFFER);

#define OPERAND(X, S) X(S, ONE, address, value) X(S, ONE, address, gradient) X(S, ONE, int, size) X(S, ONE, int, columns)
RECORD(, operand, SeqOperand, OPERAND);

#define FOREIGN(X, S) \
  X(S, ONE, text, name) X(S, ONE, text, file) X(S, ONE, text, path) X(S, ONE, address, forward) X(S, ONE, address, backward) \
  X(S, LIST_OF, text, operands, operand_count) X(S, LIST_OF, int, learns, operand_count) X(S, ONE, int, input_count) \
  X(S, ONE, int, operand_count) X(S, ONE, int, setting_count)
RECORD(static, foreign, SeqForeign, FOREIGN);

#define FRAME(X, S) \
  X(S, ONE, address, buffers) X(S, ONE, address, arrays) X(S, ONE, address, watcher) X(S, ONE, address, scratch) \
  X(S, ONE, int, random_key) X(S, MANY, float, scalars)
RECORD(, frame, SeqFrame, FRAME);

#define WORK(X, S) X(S, ONE, long, count) X(S, MANY, size, sizes)
RECORD(static, work, SeqWork, WORK);

#define LABEL(X, S) \
  X(S, ONE, text, kind) X(S, ONE, text, paths) X(S, ONE, text, file) X(S, ONE, int, line) X(S, ONE, int, is_backward) \
  X(S, LIST_OF, work, work, work_count) X(S, ONE, int, work_count)
RECORD(static, label, SeqLabel, LABEL);

#define KEYS(X, S) X(S, ONE, int, sequence) X(S, ONE, int, behind) X(S, ONE, int, ahead)
RECORD(static, keys, SeqKeys, KEYS);

#define OP(X, S) \
  X(S, ONE, address, kernel) X(S, LIST_OF, int, operands, operand_count) X(S, POINTS_TO, label, label, ONE_OR_NONE) \
  X(S, LIST_OF, int, adds_to, adds_to_count) X(S, LIST_OF, int, needs, need_count) \
  X(S, ONE, int, operand_count) X(S, ONE, int, adds_to_count) X(S, ONE, int, need_count) X(S, ONE, int, gives_result) \
  X(S, ONE, int, space) X(S, ONE, int, optional) X(S, ONE, int, foreign) X(S, ONE, int, grid) \
  X(S, ONE, int, splits_rows) X(S, ONE, int, splits_slices) X(S, ONE, int, slice_columns) X(S, MANY, size, columns) \
  X(S, MANY, size, cost) X(S, MANY, keys, keys) X(S, ONE, int, gpu_kernel)
RECORD(static, op, SeqOp, OP);

#define SECTION(X, S) \
  X(S, ONE, int, run) X(S, ONE, int, sequence) X(S, ONE, int, first_op) X(S, ONE, int, op_count) \
  X(S, ONE, int, has_persistent_op)
RECORD(static, section, SeqSection, SECTION);

#define STAGE(X, S) X(S, ONE, int, run) X(S, ONE, int, sequence) X(S, ONE, int, first_section) X(S, ONE, int, section_count)
RECORD(static, stage, SeqStage, STAGE);

#define ROW_LIST(X, S) X(S, ONE, int, weight) X(S, ONE, int, buffer) X(S, ONE, int, op)
RECORD(static, row_list, SeqRowList, ROW_LIST);

#define EXPORT(X, S) \
  X(S, ONE, text, path) X(S, ONE, int, buffer) X(S, ONE, int, sequence) X(S, ONE, int, carried) X(S, ONE, int, steps) \
  X(S, ONE, int, op)
RECORD(static, export, SeqExport, EXPORT);

#define PLAN(X, S) \
  X(S, LIST_OF, space, spaces, space_count) X(S, LIST_OF, buffer, buffers, buffer_count) X(S, LIST_OF, op, ops, op_count) \
  X(S, LIST_OF, section, sections, section_count) X(S, LIST_OF, stage, stages, stage_count) \
  X(S, LIST_OF, row_list, row_lists, row_list_count) X(S, LIST_OF, export, exports, export_count) \
  X(S, LIST_OF, int, results, result_count) \
  X(S, ONE, int, space_count) X(S, ONE, int, buffer_count) X(S, ONE, int, op_count) X(S, ONE, int, section_count) \
  X(S, ONE, int, stage_count) X(S, ONE, int, row_list_count) X(S, ONE, int, export_count) \
  X(S, ONE, int, result_count) X(S, ONE, int, slot_count) X(S, ONE, int, deferred_stages)
RECORD(static, plan, SeqPlan, PLAN);

#define NAMED(X, S) \
  X(S, ONE, text, path) X(S, ONE, text, type) X(S, ONE, int, buffer) X(S, ONE, int, rank) X(S, ONE, int, vocabulary) \
  X(S, ONE, int, reversed) X(S, ONE, int, fixed_count) X(S, MANY, int, fixed_lengths)
RECORD(static, named, SeqNamed, NAMED);

#define PART(X, S) X(S, ONE, int, kind) X(S, MANY, named, value) X(S, ONE, int, memory)
RECORD(static, part, SeqPart, PART);

#define ALIAS(X, S) X(S, ONE, text, path) X(S, ONE, text, target)
RECORD(static, alias, SeqAlias, ALIAS);

#define SETTING(X, S) X(S, ONE, text, name) X(S, ONE, text, value)
RECORD(static, setting, SeqSetting, SETTING);

#define WORD(X, S) X(S, ONE, int, kind) X(S, ONE, int, operand) X(S, ONE, int, number)
RECORD(static, word, SeqWord, WORD);

#define RESIDENT(X, S) X(S, ONE, int, panels) X(S, ONE, int, panel_floats)
RECORD(static, resident, SeqResident, RESIDENT);

#define GPU_KERNEL(X, S) \
  X(S, ONE, text, name) X(S, ONE, address, emulated) X(S, LIST_OF, word, words, word_count) \
  X(S, LIST_OF, resident, residents, resident_count) X(S, ONE, int, word_count) X(S, ONE, int, resident_count) \
  X(S, ONE, int, grouping) X(S, ONE, int, warps) X(S, ONE, int, shared_bytes)
RECORD(static, gpu_kernel, SeqGpuKernel, GPU_KERNEL);

#define GPU_CODE(X, S) \
  X(S, ONE, text, ptx) X(S, ONE, address, emulator) X(S, LIST_OF, gpu_kernel, kernels, kernel_count) \
  X(S, ONE, int, kernel_count) X(S, ONE, int, step_kernel) X(S, ONE, int, squares_kernel) X(S, ONE, int, move_kernel)
RECORD(static, gpu_code, SeqGpuCode, GPU_CODE);

#define MODEL(X, S) \
  X(S, ONE, text, name) X(S, LIST_OF, port, ports, port_count) X(S, LIST_OF, framing, framings, framing_count) \
  X(S, LIST_OF, spelling, spellings, spelling_count) X(S, LIST_OF, loss_term, losses, loss_count) \
  X(S, LIST_OF, weight, weights, weight_count) \
  X(S, LIST_OF, pack, packs, pack_count) X(S, LIST_OF, setting, settings, setting_count) \
  X(S, LIST_OF, named, named, named_count) X(S, LIST_OF, part, parts, part_count) X(S, LIST_OF, alias, aliases, alias_count) \
  X(S, LIST_OF, foreign, foreigns, foreign_count) X(S, ONE, text, window_obstacle) X(S, ONE, text, layer) \
  X(S, ONE, text, cpu) X(S, POINTS_TO, gpu_code, gpu, ONE_OR_NONE) \
  X(S, ONE, int, port_count) X(S, ONE, int, input_count) X(S, ONE, int, framing_count) X(S, ONE, int, spelling_count) \
  X(S, ONE, int, loss_count) X(S, ONE, int, weight_count) X(S, ONE, int, pack_count) X(S, ONE, int, setting_count) \
  X(S, ONE, int, named_count) X(S, ONE, int, part_count) X(S, ONE, int, alias_count) X(S, ONE, int, foreign_count) \
  X(S, ONE, int, lead) X(S, ONE, int, window_multiple) X(S, ONE, int, looks_ahead) X(S, ONE, int, detaches) X(S, ONE, int, smooths) \
  X(S, ONE, int, given_count) X(S, ONE, int, scratch_floats) X(S, ONE, int, precision) X(S, ONE, int, instructions) X(S, MANY, plan, plans)
RECORD(, model, SeqModel, MODEL);
// clang-format on
// NOLINTEND(bugprone-macro-parentheses, bugprone-sizeof-expression)

enum { MOST_FIELDS = 48 };

// Types

static size_t count_inline(const RecordField *field) { return field->size / field->record->size; }

LLVMTypeRef record_type(Emitter *e, const Record *record) {
  switch (record->kind) {
  case RECORD_INT32: return e->i32;
  case RECORD_INT64: return e->i64;
  case RECORD_FLOAT: return e->f32;
  case RECORD_TEXT:
  case RECORD_ADDRESS: return e->ptr;
  case RECORD_STRUCT: break;
  }
  LLVMTypeRef types[MOST_FIELDS];
  for (int i = 0; i < record->field_count; i++) {
    const RecordField *field = &record->fields[i];
    types[i] = field->count == NOT_A_LIST ? record_type(e, field->record) : e->ptr;
    if (field->count == NOT_A_LIST && count_inline(field) > 1)
      types[i] = LLVMArrayType2(types[i], count_inline(field));
  }
  return LLVMStructTypeInContext(e->context, types, (unsigned)record->field_count, false);
}

LLVMValueRef record_field(Emitter *e, const Record *record, LLVMValueRef address, size_t offset) {
  unsigned number = 0;
  while (record->fields[number].offset != offset) number++;
  return LLVMBuildStructGEP2(e->ir, record_type(e, record), address, number, "");
}

// Constants

typedef struct {
  Emitter *e;
  const Map *links;
  int32_t port_count;
  Map globals; // by the constant that each holds
} Writer;

static LLVMValueRef address_of(Writer *w, const char *name, LLVMValueRef constant) {
  void **known = map_place(w->e->arena, &w->globals, &constant, sizeof constant);
  if (*known) return *known;
  LLVMValueRef global = *known = LLVMAddGlobal(w->e->module, LLVMTypeOf(constant), name);
  LLVMSetInitializer(global, constant);
  LLVMSetGlobalConstant(global, true);
  LLVMSetLinkage(global, LLVMPrivateLinkage);
  LLVMSetUnnamedAddress(global, LLVMGlobalUnnamedAddr);
  return global;
}

static LLVMValueRef write_record(Writer *w, const Record *record, const void *at);

static LLVMValueRef write_array(Writer *w, const Record *record, const char *first, size_t count) {
  LLVMValueRef *items = NEW_ARRAY(w->e->arena, LLVMValueRef, count);
  for (size_t i = 0; i < count; i++) items[i] = write_record(w, record, first + (i * record->size));
  return LLVMConstArray2(LLVMTypeOf(items[0]), items, count);
}

static LLVMValueRef write_field(Writer *w, const RecordField *field, const char *owner) {
  const char *at = owner + field->offset, *items = NULL;
  if (field->count == NOT_A_LIST)
    return count_inline(field) > 1 ? write_array(w, field->record, at, count_inline(field))
                                   : write_record(w, field->record, at);
  int32_t count = field->count == ONE_OR_NONE ? 1 : w->port_count;
  if (field->count >= 0) memcpy(&count, owner + field->count, sizeof count);
  memcpy((void *)&items, at, sizeof items);
  return items && count ? address_of(w, field->name, write_array(w, field->record, items, (size_t)count))
                        : ptr_null(w->e).ref;
}

static LLVMValueRef write_record(Writer *w, const Record *record, const void *at) {
  Emitter *e = w->e;
  switch (record->kind) {
  case RECORD_INT32: return LLVMConstInt(e->i32, *(const uint32_t *)at, false);
  case RECORD_INT64: return index_of(e, *(const int64_t *)at).ref;
  case RECORD_FLOAT: return LLVMConstReal(e->f32, *(const float *)at);
  case RECORD_TEXT: {
    const char *text = *(const char *const *)at;
    return text ? address_of(w, "text", LLVMConstStringInContext2(e->context, text, strlen(text), false))
                : ptr_null(e).ref;
  }
  case RECORD_ADDRESS: {
    LLVMValueRef function = map_find(w->links, (const void *)&at, sizeof at);
    return function ? function : ptr_null(e).ref;
  }
  case RECORD_STRUCT: break;
  }
  LLVMValueRef fields[MOST_FIELDS];
  for (int i = 0; i < record->field_count; i++) fields[i] = write_field(w, &record->fields[i], at);
  return LLVMConstStructInContext(e->context, fields, (unsigned)record->field_count, false);
}

void link_field(Emitter *e, Map *links, const void *field, LLVMValueRef function) {
  *map_place(e->arena, links, (const void *)&field, sizeof field) = function;
}

LLVMValueRef emit_model(Emitter *e, const SeqModel *model, const Map *links) {
  Writer w = {e, links, .port_count = model->port_count};
  LLVMValueRef global = address_of(&w, arena_format(e->arena, "seq_model%s", e->suffix),
                                   write_record(&w, &model_record, model));
  LLVMSetLinkage(global, LLVMExternalLinkage);
  return global;
}
