#include "lower/model.h"

#include "ir/directions.h"
#include "lower/lowering.h"
#include "lower/needs.h"
#include "plan/label.h"

typedef struct {
  Arena *arena;
  Arena *scratch; // lasts for one kernel
  const Signature *signature;
  const Packs *packs;
  LoweredModel *lowered;
  Map function_numbers; // by fingerprint
} ModelLowering;

static SeqSize describe_size(const ModelLowering *m, Size size) {
  return runtime_size(m->arena, m->signature, size);
}

// Kernels

// A region's buffers need only know how many keys there can be. No layout is made for its pairs, which may be
// more than any batch has rows.
static Axes space_of_buffer(const Plan *plan, const Buffer *buffer) {
  const Region *region = region_of(plan, buffer->node);
  bool is_own = region && (buffer->keep == SEQ_KEEP_TILE || buffer->keep == SEQ_KEEP_TASK);
  return is_own ? axes_with(EXAMPLE_AXES, region->key) : placement_of(plan, buffer->node)->space;
}

// Decoding must be told how far back its hypotheses are looked for, and so must its kernels.
static Spaces start_spaces(Arena *arena, const Plan *plan) {
  Spaces spaces = {arena, plan->graph->signature, {0}};
  EACH(buffer, plan->buffers) {
    Axes axes = space_of_buffer(plan, &buffer);
    int number = space_number(&spaces, axes), steps = (int)count_ring_steps(&buffer, 1);
    SeqSpace *space = &spaces.list.items[number];
    if (axes.kind == SEQ_SPACE_HYPOTHESES && steps > 1 && steps > space->history) space->history = steps;
  }
  return spaces;
}

// What becomes one op: a kernel, or all those of a scan, a region or a persistent loop.
typedef struct {
  Section section;
  Kernel kernel; // for those three, one with all their nodes, or those that work on pairs
} Routine;

typedef LIST(Routine) Routines;

static Routines list_routines(const Plan *plan, Section section) {
  Arena *arena = plan->graph->arena;
  Routines routines = {0};
  const Kernel *kernels = plan->kernels.items + section.first_kernel;
  const Region *region = region_in(plan, section);
  KernelKind kind = region ? KERNEL_REGION : is_scan(plan, section) ? KERNEL_SCAN : KERNEL_LOOP;
  for (int k = 0; k < section.kernel_count && kind == KERNEL_LOOP; k++)
    PUSH(arena, routines, (Routine){section, kernels[k]});
  if (kind == KERNEL_LOOP && !is_persistent(plan, section)) return routines;
  Kernel all = {kind, scan_space(plan, section), {0}};
  for (int k = 0; k < section.kernel_count; k++)
    EACH(node, kernels[k].nodes)
      if (kernels[k].kind != KERNEL_FILL && (!region || kernels[k].space.ragged_count > 1))
        PUSH(arena, all.nodes, node);
  PUSH(arena, routines, (Routine){section, all});
  return routines;
}

static bool is_whole_section(const Kernel *kernel) {
  return kernel->kind == KERNEL_SCAN || kernel->kind == KERNEL_REGION || kernel->kind == KERNEL_LOOP;
}

// A block of more warps takes larger tiles of a product, which pays only where there are many rows.
static void shape_blocks(Function *function, const Plan *plan, const Routine *routine) {
  enum { FEW_WARPS = 4, MANY_WARPS = 8 };
  KernelKind kind = routine->kernel.kind;
  bool has_many_rows =
      kind == KERNEL_OUTER || (kind == KERNEL_PRODUCT && routine->section.run == SEQ_RUN_ONCE);
  function->warps = has_many_rows || kind == KERNEL_LOOP ? MANY_WARPS : FEW_WARPS;
  bool is_of_block = kind == KERNEL_REGION ||
                     (kind == KERNEL_SCAN && !is_scanned_by_warps(&plan->loops.items[routine->section.loop]));
  function->grouping = is_of_block            ? SEQ_GROUP_BLOCK
                       : kind == KERNEL_OUTER ? SEQ_GROUP_GRID
                       : kind == KERNEL_LOOP  ? SEQ_GROUP_CHOSEN
                                              : SEQ_GROUP_NONE;
}

// `l` has all but a builder and what belongs to one kernel.
static const Function *lower_function(Arena *arena, Arena *scratch, Lowering l, const Routine *routine) {
  const Kernel *kernel = &routine->kernel;
  const char *path = kernel->nodes.items[kernel->nodes.count - 1]->path;
  LoopBuilder b = start_function(
      arena, scratch,
      (Function){.name = arena_format(arena, "%s:%.200s", kernel_kind_name(kernel->kind), path ? path : "")});
  bool has_one_row = kernel->space.kind == SEQ_SPACE_SINGLE;
  if (l.plan->is_for_gpu) shape_blocks(b.function, l.plan, routine);
  l.b = &b;
  l.kernels =
      is_whole_section(kernel)
          ? (Kernels){l.plan->kernels.items + routine->section.first_kernel, routine->section.kernel_count, 0}
          : (Kernels){NEW(scratch, Kernel, kernel->kind, kernel->space, kernel->nodes), 1, 0};
  l.space = kernel->space;
  l.first = has_one_row ? integer(&b, 0) : argument(&l, SEQ_TASK_FIRST);
  l.end = has_one_row ? integer(&b, 1) : argument(&l, SEQ_TASK_END);
  l.step = routine->section.run != SEQ_RUN_ONCE ? argument(&l, SEQ_TASK_STEP) : NULL;
  l.first_member = argument(&l, SEQ_TASK_FIRST_SLICE);
  l.end_member = argument(&l, SEQ_TASK_END_SLICE);
  if (kernel->kind == KERNEL_SCAN || kernel->kind == KERNEL_LOOP)
    lower_scan(&l, routine->section);
  else if (kernel->kind == KERNEL_REGION)
    lower_region(&l, routine->section);
  else
    lower_kernel(&l, kernel);
  return finish_function(&b);
}

// Most kernels of a large model are like an earlier one. So each is first lowered only to be compared.
static int find_function(ModelLowering *m, Lowering l, const Routine *routine, SeqOp *op) {
  arena_clear(m->scratch);
  const Function *function = lower_function(m->scratch, m->scratch, l, routine);
  op->operands =
      arena_copy(m->arena, function->operands.items, (size_t)function->operands.count * sizeof(int32_t));
  op->operand_count = function->operands.count;
  Fingerprint words = function_fingerprint(m->scratch, function);
  void **number =
      map_place(m->arena, &m->function_numbers, words.items, (size_t)words.count * sizeof *words.items);
  if (!*number) {
    *number = NEW(m->arena, int, m->lowered->functions.count);
    PUSH(m->arena, m->lowered->functions, lower_function(m->arena, m->scratch, l, routine));
  }
  return *(int *)*number;
}

static const SeqLabel *describe_label(const ModelLowering *m, const Plan *plan, const Kernel *kernel) {
  Label label = label_kernel(plan, kernel);
  SeqWork *work = NEW_ARRAY(m->arena, SeqWork, label.work.count);
  EACH(term, label.work) {
    work[term_index].count = term.count;
    for (int i = 0; i < COUNT_OF(term.sizes); i++)
      work[term_index].sizes[i] = describe_size(m, term.sizes[i]);
  }
  return NEW(m->arena, SeqLabel, kernel_kind_name(kernel->kind), arena_join(m->arena, label.paths, " "),
             label.file, label.line, label.is_backward, work, label.work.count);
}

// If a region calls C code both ways, the forward call has already been made once.
static int find_foreign(const Kernel *kernel) {
  int foreign = -1;
  EACH(node, kernel->nodes)
    if (op_form(node->op) == FORM_FOREIGN && foreign < 2 * node->call + 1)
      foreign = (2 * node->call) + (node->op == OP_FOREIGN_BACKWARD);
  return foreign;
}

static int find_optional_buffer(const Plan *plan, const Kernel *kernel) {
  EACH(node, kernel->nodes) {
    const Placement *placement = placement_of(plan, node);
    if ((node->op == OP_SHOW || placement->only_aligns) && placement->buffer != NO_BUFFER)
      return placement->buffer;
  }
  return -1;
}

static SeqKeys describe_keys(const Signature *signature, const Region *region) {
  if (!region) return (SeqKeys){-1, 0, 0};
  Axis key = axis_in(signature, region->key);
  return key.kind == AXIS_BAND && key.band.query == region->query
             ? (SeqKeys){key.sequence, key.band.behind, key.band.ahead}
             : (SeqKeys){key.sequence, SEQ_UNBOUNDED, SEQ_UNBOUNDED};
}

static SeqOp describe_op(const ModelLowering *m, const Lowering *l, const Routine *routine) {
  const Kernel *kernel = &routine->kernel;
  bool scans = kernel->kind == KERNEL_SCAN || kernel->kind == KERNEL_LOOP;
  const Region *region = region_in(l->plan, routine->section);
  Traversal traversal = scans    ? choose_scan_traversal(l->plan, routine->section)
                        : region ? choose_region_traversal(l->plan, routine->section)
                                 : choose_traversal(l->plan, l->tiling, kernel, false);
  Size columns;
  int slice = slice_columns(l->plan, l->tiling, kernel, &columns);
  SeqTaskGrid grid = scans                                              ? SEQ_GRID_SCAN
                     : region                                           ? SEQ_GRID_REGION
                     : slice                                            ? SEQ_GRID_COLUMNS
                     : goes_by_steps(l->plan, kernel->space, traversal) ? SEQ_GRID_STEPS
                                                                        : SEQ_GRID_ROWS;
  Ints adds_to = {0};
  EACH(sum, kernel->nodes) {
    int buffer = placement_of(l->plan, sum)->buffer;
    if (buffer != NO_BUFFER && l->plan->buffers.items[buffer].role == SEQ_BUFFER_GRADIENT)
      PUSH(m->arena, adds_to, l->plan->buffers.items[buffer].index);
  }
  return (SeqOp){.adds_to = adds_to.items,
                 .adds_to_count = adds_to.count,
                 .space = space_number(l->spaces, kernel->space),
                 .optional = find_optional_buffer(l->plan, kernel),
                 .foreign = find_foreign(kernel),
                 .keys = describe_keys(m->signature, region),
                 .grid = grid,
                 .splits_rows = traversal.splits_rows,
                 .splits_slices = traversal.splits_slices && grid != SEQ_GRID_ROWS,
                 .slice_columns = slice,
                 .columns = describe_size(m, columns),
                 .cost = describe_size(m, estimate_row_cost(l->plan, kernel))};
}

// Plans

static int sequence_of(const Signature *signature, int axis) {
  return axis == NO_AXIS ? -1 : axis_in(signature, axis).sequence;
}

static SeqBuffer describe_buffer(const ModelLowering *m, const Lowering *l, Buffer buffer) {
  Shape shape = stored_shape(l->tiling, buffer.node);
  SeqBuffer described = {
      .role = buffer.role,
      .index = buffer.role == SEQ_BUFFER_PACKED ? pack_number(m->packs, l->plan, buffer.node) : buffer.index,
      .space = space_number(l->spaces, space_of_buffer(l->plan, &buffer)),
      .keep = buffer.keep,
      .steps = buffer.keep == SEQ_KEEP_RING ? (int32_t)count_ring_steps(&buffer, 1) : 0,
      .history = buffer.history,
      .only_aligns = placement_of(l->plan, buffer.node)->only_aligns,
      .points = (int32_t)count_fixed_points(m->signature, axes_in_row(l->plan, &buffer)),
      .shape = {describe_size(m, shape.sizes[0]), describe_size(m, shape.sizes[1])}};
  if (buffer.keep != SEQ_KEEP_TILE) return described;
  const Region *region = region_of(l->plan, buffer.node);
  SeqKeys keys = describe_keys(m->signature, region);
  int64_t queries = axes_hold(buffer.node->axes, region->query) ? l->tiling->query_tile : 1,
          seen = (int64_t)keys.behind + keys.ahead + queries, rows = queries * described.points;
  described.steps = !axes_hold(buffer.node->axes, region->key) ? 1
                    : queries > 1 && seen < SEQ_UNBOUNDED      ? (int32_t)seen
                                                               : SEQ_UNBOUNDED;
  described.step_rows = rows < INT32_MAX ? (int32_t)rows : INT32_MAX;
  described.points = 1;
  return described;
}

// A ring is allocated whole, so a very long past is kept as an endless one is, which grows as it fills.
static int count_kept_steps(const Plan *plan, const Node *reader) {
  enum { MOST_PAST_IN_RING = 1 << 16 };
  int reach = reach_of(plan, reader);
  return reader->op == OP_RENAME && reach > MOST_PAST_IN_RING ? SEQ_UNBOUNDED : reach;
}

static SeqExport *describe_exports(const ModelLowering *m, const Plan *plan, bool aligns) {
  SeqExport *exports = NEW_ARRAY(m->arena, SeqExport, plan->graph->exports.count);
  EACH(node, plan->graph->exports) {
    const Placement *placement = placement_of(plan, node);
    exports[node_index] = is_history_export(node)
                              ? (SeqExport){NULL,
                                            placement_of(plan, node->inputs[0])->buffer,
                                            -1,
                                            -1,
                                            count_kept_steps(plan, node),
                                            0}
                              : (SeqExport){aligns ? m->signature->alignments.items[node_index] : NULL,
                                            placement->buffer,
                                            aligns ? sequence_of(m->signature, placement->space.list[1]) : -1,
                                            -1,
                                            0,
                                            0};
  }
  EACH(node, plan->graph->nodes)
    if (node->op == OP_CARRIED) exports[node->export].carried = placement_of(plan, node)->buffer;
  return exports;
}

typedef LIST(SeqOp) Ops;

// To the runtime, a scan is a section of one op that runs once.
static SeqSection describe_section(ModelLowering *m, const Lowering *l, Section section, bool has_labels,
                                   Ops *ops, Ints *functions, KernelRanges *ranges) {
  Routines routines = list_routines(l->plan, section);
  bool persists = is_persistent(l->plan, section);
  SeqSection described = {is_scan(l->plan, section) ? SEQ_RUN_ONCE : section.run,
                          sequence_of(m->signature, section.axis), ops->count, routines.count - persists,
                          persists};
  EACH(routine, routines) {
    SeqOp op = describe_op(m, l, &routine);
    if (has_labels) op.label = describe_label(m, l->plan, &routine.kernel);
    op.gpu_kernel = find_function(m, *l, &routine, &op);
    PUSH(m->arena, *functions, op.gpu_kernel);
    PUSH(m->arena, *ops, op);
    PUSH(m->arena, *ranges,
         is_whole_section(&routine.kernel) ? (KernelRange){section.first_kernel, section.kernel_count}
                                           : (KernelRange){section.first_kernel + routine_index, 1});
  }
  return described;
}

static SeqPlan describe_plan(ModelLowering *m, const Plan *plan, SeqPlanKind kind) {
  Arena *arena = m->arena;
  Spaces spaces = start_spaces(arena, plan);
  Lowering l = {.plan = plan, .tiling = &m->packs->tiling, .spaces = &spaces};
  SeqBuffer *buffers = NEW_ARRAY(arena, SeqBuffer, plan->buffers.count);
  SeqSection *sections = NEW_ARRAY(arena, SeqSection, plan->sections.count);
  SeqStage *stages = NEW_ARRAY(arena, SeqStage, plan->stages.count);
  LIST(SeqRowList) lists = {0};
  Ops ops = {0};
  Ints functions = {0};
  KernelRanges ranges = {0};
  EACH(section, plan->sections)
    sections[section_index] =
        describe_section(m, &l, section, kind == SEQ_PLAN_TRAIN, &ops, &functions, &ranges);
  m->lowered->function_of[kind] = functions.items;
  EACH(buffer, plan->buffers) buffers[buffer_index] = describe_buffer(m, &l, buffer);
  EACH(stage, plan->stages)
    stages[stage_index] = (SeqStage){stage.run, sequence_of(m->signature, stage.axis), stage.first_section,
                                     stage.section_count};
  EACH(list, plan->graph->gradients)
    if (list->op == OP_ROW_LIST)
      PUSH(arena, lists, (SeqRowList){list->weight, placement_of(plan, list)->buffer, 0});
  SeqExport *exports = describe_exports(m, plan, kind == SEQ_PLAN_PREDICT);
  if (seq_plan_trains(kind)) describe_needs(arena, plan, ranges, ops.items, lists.items, exports);
  Ints results = {0};
  EACH(result, plan->graph->results) PUSH(arena, results, result ? placement_of(plan, result)->buffer : -1);

  SeqPlan described = {.spaces = spaces.list.items,
                       .buffers = buffers,
                       .ops = ops.items,
                       .sections = sections,
                       .stages = stages,
                       .row_lists = lists.items,
                       .exports = exports,
                       .results = results.items,
                       .result_count = results.count,
                       .space_count = spaces.list.count,
                       .buffer_count = plan->buffers.count,
                       .op_count = ops.count,
                       .section_count = plan->sections.count,
                       .stage_count = plan->stages.count,
                       .row_list_count = lists.count,
                       .export_count = plan->graph->exports.count,
                       .slot_count = plan->slot_count,
                       .deferred_stages = plan->deferred_stages};
  return described;
}

// What `inspect` shows

static int reversed_axes(const Plan *inspection, const Directions *directions, Named named) {
  const Node *value = inspection->graph->shown.items[named.shown];
  Axes space = placement_of(inspection, value)->space;
  int reversed = 0;
  for (int i = 0; i < space.ragged_count; i++)
    reversed |= runs_backward(directions, value, space.list[i]) << i;
  return reversed;
}

static SeqNamed describe_named(const ModelLowering *m, const Plan *plan, Named named, const Node *node,
                               int reversed) {
  const Placement *placement = placement_of(plan, node);
  const char *type = named.vocabulary < 0 ? shape_text(plan->graph, node->shape) : "token";
  for (int i = 0; i < placement->space.count; i++)
    type = arena_format(m->arena, "%s%s%s", type, i ? ", " : " along ",
                        axis_in(m->signature, placement->space.list[i]).name);
  Axes fixed = fixed_axes(node->axes);
  SeqNamed described = {named.path,       type,     placement->buffer,         node->shape.rank,
                        named.vocabulary, reversed, .fixed_count = fixed.count};
  for (int i = 0; i < fixed.count; i++)
    described.fixed_lengths[i] = axis_in(m->signature, fixed.list[i]).length;
  return described;
}

// A state that the plan for tracing lacks is left out.
static void describe_parts(const ModelLowering *m, const Plan *inspection, const Directions *directions,
                           const Plan *tracing) {
  SeqModel *model = &m->lowered->model;
  Nodes values = inspection->graph->shown;
  const Node **gradients = NEW_ARRAY(m->arena, const Node *, values.count);
  EACH(show, tracing->graph->shown) gradients[show->shown] = show;
  SeqPart *parts = NEW_ARRAY(m->arena, SeqPart, m->signature->parts.count);
  EACH(part, m->signature->parts) {
    bool is_state = part.kind == SEQ_PART_STATE;
    const Node *value = values.items[part.value.shown],
               *shown = is_state ? gradients[part.value.shown] : value;
    int memory = axis_is_band(m->signature, part.memory) && !axes_hold(value->axes, part.memory)
                     ? axis_in(m->signature, part.memory).band.whole
                     : part.memory;
    if (shown)
      parts[model->part_count++] =
          (SeqPart){part.kind,
                    describe_named(m, is_state ? tracing : inspection, part.value, shown,
                                   reversed_axes(inspection, directions, part.value)),
                    axes_find(placement_of(inspection, value)->space, memory)};
  }
  model->parts = parts;
}

static void describe_shown(const ModelLowering *m, const Plan *inspection, const Plan *tracing) {
  SeqModel *model = &m->lowered->model;
  const Directions *directions = find_directions(inspection->graph);
  SeqNamed *named = NEW_ARRAY(m->arena, SeqNamed, m->signature->named.count);
  EACH(value, m->signature->named)
    named[value_index] = describe_named(m, inspection, value, inspection->graph->shown.items[value.shown],
                                        reversed_axes(inspection, directions, value));
  model->named = named;
  model->named_count = m->signature->named.count;
  model->aliases = m->signature->aliases.items;
  model->alias_count = m->signature->aliases.count;
  describe_parts(m, inspection, directions, tracing);
}

// The model

static const SeqForeign *describe_foreigns(const ModelLowering *m, const Graph *training) {
  SeqForeign *foreigns = NEW_ARRAY(m->arena, SeqForeign, m->signature->foreigns.count);
  int32_t **learns = NEW_ARRAY(m->arena, int32_t *, m->signature->foreigns.count);
  EACH(foreign, m->signature->foreigns) {
    learns[foreign_index] = NEW_ARRAY(m->arena, int32_t, foreign.operands.count);
    foreigns[foreign_index] = (SeqForeign){foreign.name,
                                           foreign.file,
                                           "",
                                           .operands = foreign.operands.items,
                                           .learns = learns[foreign_index],
                                           .input_count = foreign.input_count,
                                           .operand_count = foreign.operands.count,
                                           .setting_count = foreign.settings.count};
  }
  EACH(node, training->nodes) {
    if (node->op != OP_FOREIGN_GRADIENT) continue;
    learns[node->inputs[0]->call][node->operand] = true;
    if (node->path) foreigns[node->inputs[0]->call].path = node->path;
  }
  return foreigns;
}

bool foreign_learns(const SeqForeign *foreign) {
  for (int i = 0; i < foreign->operand_count; i++)
    if (foreign->learns[i]) return true;
  return false;
}

LoweredModel *lower_model(Arena *arena, Plan *const plans[SEQ_PLAN_COUNT], const Packs *packs) {
  const Signature *signature = plans[0]->graph->signature;
  ModelLowering m = {arena, arena_new(), signature, packs, .lowered = NEW_ARRAY(arena, LoweredModel, 1)};
  SeqWeight *weights = NEW_ARRAY(arena, SeqWeight, signature->weights.count);
  EACH(weight, signature->weights) weights[weight_index] = runtime_weight(arena, signature, &weight);
  SeqModel *model = &m.lowered->model;
  *model = (SeqModel){.name = signature->name,
                      .ports = signature->ports.items,
                      .framings = signature->framings.items,
                      .weights = weights,
                      .packs = packs->list.items,
                      .settings = signature->settings.items,
                      .foreigns = describe_foreigns(&m, plans[SEQ_PLAN_TRAIN]->graph),
                      .window_obstacle = signature->window_obstacle,
                      .layer = signature->layer ? signature->layer->description : NULL,
                      .given_count = signature->layer ? signature->layer->givens.count : 0,
                      .port_count = signature->ports.count,
                      .framing_count = signature->framings.count,
                      .weight_count = signature->weights.count,
                      .pack_count = packs->list.count,
                      .setting_count = signature->settings.count,
                      .foreign_count = signature->foreigns.count,
                      .window_multiple = signature->window_multiple,
                      .looks_ahead = signature->looks_ahead,
                      .detaches = signature->detaches,
                      .smooths = signature->smooths,
                      .input_count = signature->input_count,
                      .lead = signature->lead,
                      .spellings = signature->spellings.items,
                      .spelling_count = signature->spellings.count,
                      .losses = signature->losses.items,
                      .loss_count = signature->losses.count,
                      .precision = packs->tiling.precision};
  for (SeqPlanKind kind = 0; kind < SEQ_PLAN_COUNT; kind++)
    model->plans[kind] = describe_plan(&m, plans[kind], kind);
  if (plans[SEQ_PLAN_INSPECT]->graph->shown.count)
    describe_shown(&m, plans[SEQ_PLAN_INSPECT], plans[SEQ_PLAN_TRACE]);
  arena_free(m.scratch);
  return m.lowered;
}

void print_loops(FILE *out, const Plan *plan, const Tiling *tiling) {
  Arena *scratch = arena_new();
  Spaces spaces = start_spaces(plan->graph->arena, plan);
  Lowering l = {.plan = plan, .tiling = tiling, .spaces = &spaces, .names_buffers = true};
  EACH(section, plan->sections) {
    fprintf(out, "  %s\n", section_text(plan, section));
    Routines routines = list_routines(plan, section);
    EACH(routine, routines) {
      function_print(out, lower_function(scratch, scratch, l, &routine), 4);
      arena_clear(scratch);
    }
  }
  arena_free(scratch);
}
