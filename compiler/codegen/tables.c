// Each function here writes one struct of seq/model.h, with its fields in the same order.
#include "codegen/tables.h"

#include "codegen/kernels.h"
#include "codegen/panels.h"
#include "ir/directions.h"
#include "plan/label.h"

#include <string.h>

typedef LIST(LLVMValueRef) Constants;

typedef struct {
  Emitter *e;
  const Signature *signature;
  const Packs *packs;
  SeqPlanKind kind; // of the plan being written
} Writer;

#define RECORD(w, ...) record(w, (LLVMValueRef[]){__VA_ARGS__}, COUNT_OF(((LLVMValueRef[]){__VA_ARGS__})))

static LLVMValueRef record(const Writer *w, LLVMValueRef *fields, int count) {
  return LLVMConstStructInContext(w->e->context, fields, (unsigned)count, false);
}

static LLVMValueRef integer(const Writer *w, int64_t value) {
  return LLVMConstInt(w->e->i32, (uint64_t)value, true);
}

static LLVMValueRef integers(const Writer *w, const int32_t *values, int count) {
  LLVMValueRef *items = NEW_ARRAY(w->e->arena, LLVMValueRef, count);
  for (int i = 0; i < count; i++) items[i] = integer(w, values[i]);
  return LLVMConstArray2(w->e->i32, items, (uint64_t)count);
}

static LLVMValueRef address_of(const Writer *w, const char *name, LLVMValueRef constant) {
  void **known = map_place(w->e->arena, &w->e->globals, &constant, sizeof constant);
  if (*known) return *known;
  LLVMValueRef global = *known = LLVMAddGlobal(w->e->module, LLVMTypeOf(constant), name);
  LLVMSetInitializer(global, constant);
  LLVMSetGlobalConstant(global, true);
  LLVMSetLinkage(global, LLVMPrivateLinkage);
  LLVMSetUnnamedAddress(global, LLVMGlobalUnnamedAddr);
  return global;
}

static LLVMValueRef array(const Writer *w, const char *name, Constants items) {
  if (!items.count) return LLVMConstNull(w->e->ptr);
  return address_of(w, name, LLVMConstArray2(LLVMTypeOf(items.items[0]), items.items, (uint64_t)items.count));
}

static LLVMValueRef string(const Writer *w, const char *text) {
  return address_of(w, "text", LLVMConstStringInContext2(w->e->context, text, strlen(text), false));
}

static LLVMValueRef write_runtime_size(const Writer *w, SeqSize size) {
  return RECORD(w, index_of(w->e, size.fixed).ref,
                size.per_entry
                    ? address_of(w, "per_entry", integers(w, size.per_entry, w->signature->ports.count))
                    : LLVMConstNull(w->e->ptr));
}

static LLVMValueRef write_size(const Writer *w, Size size) {
  return write_runtime_size(w, runtime_size(w->e->arena, w->signature, size));
}

static LLVMValueRef write_shape(const Writer *w, Shape shape) {
  LLVMValueRef sizes[] = {write_size(w, shape.sizes[0]), write_size(w, shape.sizes[1])};
  return LLVMConstArray2(LLVMTypeOf(sizes[0]), sizes, 2);
}

static LLVMValueRef write_pack(const Writer *w, SeqPack pack) {
  return RECORD(w, integer(w, pack.source), integer(w, pack.transposed), integer(w, pack.panel),
                integer(w, pack.only_trains), integer(w, pack.precision),
                write_runtime_size(w, pack.source_width), write_runtime_size(w, pack.row),
                write_runtime_size(w, pack.column), write_runtime_size(w, pack.depth),
                write_runtime_size(w, pack.width));
}

static LLVMValueRef write_label(Writer *w, const Plan *plan, const Kernel *kernel) {
  if (w->kind != SEQ_PLAN_TRAIN) return LLVMConstNull(w->e->ptr);
  Label label = label_kernel(plan, kernel);
  Constants work = {0};
  EACH(term, label.work) {
    LLVMValueRef sizes[COUNT_OF(term.sizes)];
    for (int i = 0; i < COUNT_OF(sizes); i++) sizes[i] = write_size(w, term.sizes[i]);
    PUSH(w->e->arena, work,
         RECORD(w, index_of(w->e, term.count).ref,
                LLVMConstArray2(LLVMTypeOf(sizes[0]), sizes, COUNT_OF(sizes))));
  }
  return address_of(w, "label",
                    RECORD(w, string(w, kernel_kind_name(kernel->kind)),
                           string(w, arena_join(w->e->arena, label.paths, " ")), string(w, label.file),
                           integer(w, label.line), integer(w, label.is_backward), array(w, "work", work),
                           integer(w, work.count)));
}

static LLVMValueRef write_buffer(Writer *w, PlanCode *code, Buffer buffer) {
  Shape shape = buffer.node->shape;
  if (buffer.role == SEQ_BUFFER_PACKED) buffer.index = pack_number(w->packs, code->plan, buffer.node);
  // Room for the last panel's padding.
  if (buffer.node->op == OP_BLOCK) shape.sizes[1].fixed += panel_width(w->e->unit, shape.sizes[1]);
  return RECORD(w, integer(w, buffer.role), integer(w, buffer.index),
                integer(w, space_number(code, placement_of(code->plan, buffer.node)->space)),
                integer(w, buffer.keep), write_shape(w, shape));
}

static LLVMValueRef write_op(Writer *w, PlanCode *code, const Kernel *kernel) {
  const Node *node = kernel->nodes.items[0];
  LLVMValueRef nothing = LLVMConstNull(w->e->ptr), space = integer(w, space_number(code, kernel->space)),
               shown = integer(w, node->op == OP_SHOW ? placement_of(code->plan, node)->buffer : -1),
               foreign = integer(w, kernel->kind == KERNEL_FOREIGN
                                        ? (2 * node->payload) + (node->op == OP_FOREIGN_BACKWARD)
                                        : -1);
  LLVMValueRef label = write_label(w, code->plan, kernel),
               rereads = integer(w, rereads_vectors(code->plan, kernel));
  if (kernel->kind == KERNEL_PACK)
    return RECORD(w, nothing,
                  address_of(w, "pack",
                             write_pack(w, describe_pack(w->packs, code->plan, node,
                                                         placement_of(code->plan, node->inputs[0])->buffer))),
                  address_of(w, "operands", integers(w, &placement_of(code->plan, node)->buffer, 1)), label,
                  space, shown, foreign, rereads);

  Frame frame = begin_kernel(code, kernel);
  emit_kernel(&frame, kernel);
  return RECORD(w, end_kernel(&frame), nothing,
                address_of(w, "operands", integers(w, frame.operands.items, frame.operands.count)), label,
                space, shown, foreign, rereads);
}

static LLVMValueRef write_course(const Writer *w, SeqRun run, int axis, int first, int count) {
  return RECORD(w, integer(w, run), integer(w, axis == NO_AXIS ? -1 : w->signature->axes.items[axis].port),
                integer(w, first), integer(w, count));
}

static LLVMValueRef write_exports(const Writer *w, const Plan *plan) {
  Nodes exports = plan->graph->exports;
  int *carried = NEW_ARRAY(w->e->arena, int, exports.count);
  EACH(node, plan->graph->nodes)
    if (node->op == OP_CARRIED) carried[node->payload] = placement_of(plan, node)->buffer;
  Constants records = {0};
  bool aligns = w->kind == SEQ_PLAN_PREDICT;
  EACH(node, exports) {
    const Placement *placement = placement_of(plan, node);
    PUSH(w->e->arena, records,
         RECORD(w, aligns ? string(w, w->signature->alignments.items[node_index]) : LLVMConstNull(w->e->ptr),
                integer(w, placement->buffer),
                integer(w, aligns ? w->signature->axes.items[placement->space.list[1]].port : -1),
                integer(w, aligns ? -1 : carried[node_index])));
  }
  return array(w, "exports", records);
}

static LLVMValueRef write_plan(Writer *w, const Plan *plan) {
  Arena *arena = w->e->arena;
  PlanCode code = {.e = w->e, .plan = plan};
  Constants ops = {0}, buffers = {0}, sections = {0}, stages = {0}, lists = {0}, spaces = {0}, tables = {0};
  EACH(kernel, plan->kernels) PUSH(arena, ops, write_op(w, &code, &kernel));
  EACH(buffer, plan->buffers) PUSH(arena, buffers, write_buffer(w, &code, buffer));
  EACH(section, plan->sections)
    PUSH(arena, sections,
         write_course(w, section.run, section.axis, section.first_kernel, section.kernel_count));
  EACH(stage, plan->stages)
    PUSH(arena, stages, write_course(w, stage.run, stage.axis, stage.first_section, stage.section_count));
  EACH(list, plan->graph->gradients)
    if (list->op == OP_ROW_LIST)
      PUSH(arena, lists, RECORD(w, integer(w, list->payload), integer(w, placement_of(plan, list)->buffer)));
  EACH(space, code.spaces)
    PUSH(arena, spaces,
         RECORD(w, integer(w, space.kind), integer(w, space.rank), integers(w, space.ports, SEQ_MAX_AXES)));
  EACH(table, code.tables)
    PUSH(arena, tables,
         RECORD(w, integer(w, table.kind), integer(w, table.space), integer(w, table.target),
                integers(w, table.from, SEQ_MAX_AXES), integer(w, table.axis), integer(w, table.amount)));
  int32_t results[SEQ_RESULT_COUNT];
  for (int i = 0; i < SEQ_RESULT_COUNT; i++)
    results[i] = plan->graph->results[i] ? placement_of(plan, plan->graph->results[i])->buffer : -1;
  return RECORD(w, array(w, "spaces", spaces), array(w, "tables", tables), array(w, "buffers", buffers),
                array(w, "ops", ops), array(w, "sections", sections), array(w, "stages", stages),
                array(w, "row_lists", lists), write_exports(w, plan), integer(w, spaces.count),
                integer(w, tables.count), integer(w, buffers.count), integer(w, ops.count),
                integer(w, sections.count), integer(w, stages.count), integer(w, lists.count),
                integer(w, plan->graph->exports.count), integer(w, plan->slot_count),
                integers(w, results, SEQ_RESULT_COUNT));
}

static LLVMValueRef write_port(const Writer *w, SeqPort port) {
  Constants from = {0};
  for (int i = 0; i < port.from_count; i++) PUSH(w->e->arena, from, string(w, port.from[i]));
  return RECORD(w, string(w, port.name), integer(w, port.kind), integer(w, port.width), integer(w, port.axis),
                integer(w, port.vocabulary), integer(w, port.min_count), integer(w, port.max_size),
                integer(w, port.lowercase), integer(w, port.continuous), integer(w, port.standardize),
                integer(w, port.from_count), array(w, "from", from),
                port.missing ? string(w, port.missing) : LLVMConstNull(w->e->ptr),
                LLVMConstReal(w->e->f32, port.missing_number), integer(w, port.expects_missing),
                integer(w, port.holds_horizon));
}

static int reversed_axes(const Plan *inspection, const Directions *directions, Named named) {
  const Node *value = inspection->graph->shown.items[named.shown];
  Axes space = placement_of(inspection, value)->space;
  int reversed = 0;
  for (int i = 0; i < space.count; i++) reversed |= runs_backward(directions, value, space.list[i]) << i;
  return reversed;
}

static LLVMValueRef write_named(const Writer *w, const Plan *plan, Named named, const Node *node,
                                int reversed) {
  const Graph *graph = plan->graph;
  const Placement *placement = placement_of(plan, node);
  const char *type = named.vocabulary < 0 ? shape_text(graph, node->shape) : "token";
  for (int i = 0; i < placement->space.count; i++)
    type =
        arena_format(w->e->arena, "%s%s%s", type, i ? ", " : " along ",
                     w->signature->ports.items[w->signature->axes.items[placement->space.list[i]].port].name);
  return RECORD(w, string(w, named.path), string(w, type), integer(w, placement->buffer),
                integer(w, node->shape.rank), integer(w, named.vocabulary), integer(w, reversed));
}

// A state that the plan for tracing lacks is left out.
static Constants write_parts(const Writer *w, const Plan *inspection, const Directions *directions,
                             const Plan *tracing) {
  Nodes values = inspection->graph->shown;
  const Node **gradients = NEW_ARRAY(w->e->arena, const Node *, values.count);
  EACH(show, tracing->graph->shown) gradients[show->payload] = show;
  Constants records = {0};
  EACH(part, w->signature->parts) {
    bool is_state = part.kind == SEQ_PART_STATE;
    const Node *value = values.items[part.value.shown],
               *shown = is_state ? gradients[part.value.shown] : value;
    if (!shown) continue;
    Axes space = placement_of(inspection, value)->space;
    PUSH(w->e->arena, records,
         RECORD(w, integer(w, part.kind),
                write_named(w, is_state ? tracing : inspection, part.value, shown,
                            reversed_axes(inspection, directions, part.value)),
                integer(w, axes_find(space, part.memory))));
  }
  return records;
}

static LLVMValueRef write_foreigns(const Writer *w, const Graph *training) {
  Arena *arena = w->e->arena;
  const char **paths = NEW_ARRAY(arena, const char *, w->signature->foreigns.count);
  int32_t **learns = NEW_ARRAY(arena, int32_t *, w->signature->foreigns.count);
  EACH(foreign, w->signature->foreigns)
    learns[foreign_index] = NEW_ARRAY(arena, int32_t, foreign.operands.count);
  EACH(node, training->nodes) {
    if (node->op != OP_FOREIGN_GRADIENT) continue;
    learns[node->inputs[0]->payload][node->payload] = true;
    paths[node->inputs[0]->payload] = node->path ? node->path : "";
  }
  Constants records = {0};
  EACH(foreign, w->signature->foreigns) {
    Constants names = {0};
    EACH(name, foreign.operands) PUSH(arena, names, string(w, name));
    const char *path = paths[foreign_index];
    LLVMValueRef nothing = LLVMConstNull(w->e->ptr);
    PUSH(arena, records,
         RECORD(w, string(w, foreign.name), string(w, foreign.file), string(w, path ? path : ""),
                path ? foreign_function(w->e, &foreign, false) : nothing,
                path ? foreign_function(w->e, &foreign, true) : nothing, array(w, "operands", names),
                address_of(w, "learns", integers(w, learns[foreign_index], names.count)),
                integer(w, foreign.input_count), integer(w, names.count),
                integer(w, foreign.settings.count)));
  }
  return array(w, "foreigns", records);
}

void emit_model(Emitter *e, Plan *const plans[SEQ_PLAN_COUNT], const Packs *all_packs) {
  const Signature *signature = plans[0]->graph->signature;
  Writer *w = &(Writer){.e = e, .signature = signature, .packs = all_packs};
  LLVMValueRef written[SEQ_PLAN_COUNT];
  for (int i = 0; i < SEQ_PLAN_COUNT; i++) {
    w->kind = (SeqPlanKind)i;
    written[i] = write_plan(w, plans[i]);
  }

  Constants ports = {0}, weights = {0}, packs = {0}, settings = {0}, named = {0}, parts = {0}, aliases = {0};
  EACH(pack, all_packs->list) PUSH(e->arena, packs, write_pack(w, pack));
  EACH(port, signature->ports) PUSH(e->arena, ports, write_port(w, port));
  EACH(weight, signature->weights)
    PUSH(e->arena, weights,
         RECORD(w, string(w, weight.path), integer(w, weight.shape.rank), write_shape(w, weight.shape),
                integer(w, weight.init), LLVMConstReal(e->f32, weight.init_amount)));
  EACH(setting, signature->settings)
    PUSH(e->arena, settings, RECORD(w, string(w, setting.name), string(w, setting.value)));
  const Plan *inspection = plans[SEQ_PLAN_INSPECT];
  if (inspection->graph->shown.count) {
    const Directions *directions = find_directions(inspection->graph);
    EACH(value, signature->named)
      PUSH(e->arena, named,
           write_named(w, inspection, value, inspection->graph->shown.items[value.shown],
                       reversed_axes(inspection, directions, value)));
    parts = write_parts(w, inspection, directions, plans[SEQ_PLAN_TRACE]);
    EACH(alias, signature->aliases)
      PUSH(e->arena, aliases, RECORD(w, string(w, alias.path), string(w, alias.target)));
  }

  LLVMValueRef foreigns = write_foreigns(w, plans[SEQ_PLAN_TRAIN]->graph);
  LLVMValueRef model = address_of(
      w, "seq_model",
      RECORD(w, string(w, signature->name), array(w, "ports", ports), array(w, "weights", weights),
             array(w, "packs", packs), array(w, "settings", settings), array(w, "named", named),
             array(w, "parts", parts), array(w, "aliases", aliases), foreigns,
             signature->window_obstacle ? string(w, signature->window_obstacle) : LLVMConstNull(e->ptr),
             string(w, e->target->cpu), integer(w, ports.count), integer(w, weights.count),
             integer(w, packs.count), integer(w, settings.count), integer(w, named.count),
             integer(w, parts.count), integer(w, aliases.count), integer(w, signature->foreigns.count),
             integer(w, signature->looks_ahead), integer(w, signature->detaches),
             integer(w, signature->smooths), integer(w, signature->loss_kind), integer(w, e->scratch_floats),
             integer(w, e->target->precision), integer(w, e->instructions),
             LLVMConstArray2(LLVMTypeOf(written[0]), written, SEQ_PLAN_COUNT)));
  LLVMSetLinkage(model, LLVMExternalLinkage);
  if (e->target->is_library) LLVMSetVisibility(model, LLVMHiddenVisibility);
}
