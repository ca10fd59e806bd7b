// Elaborates the model, and gives the graph its results.
#include "elaborate/builtins.h"
#include "ir/flow.h"

static Value port_value(Site site, int index) {
  const Signature *signature = site.e->signature;
  const SeqPort *port = &signature->ports.items[index];
  bool is_token = port->vocabulary >= 0;
  Node *node =
      make(graph_at(site), NODE(OP_PORT, .port = index, .axes = axes_with(EXAMPLE_AXES, port->axis),
                                .shape = is_token ? NUMBER_SHAPE : vector_shape(fixed_size(port->width))));
  return (Value){.kind = is_token ? VALUE_TOKEN : VALUE_TENSOR,
                 .is_output_port = index == signature->ports.count - 1,
                 .node = node,
                 .vocabulary = port->vocabulary};
}

static Node *read_output(Site site, Slot *result, Value target) {
  Elaborator *e = site.e;
  const char *name = output_port(e->signature)->name;
  Value value = read_slot(site, result);
  Node *node = as_tensor(site, value);
  if (!node || target.kind == VALUE_FAILED) return NULL;
  Graph *graph = graph_at(site);
  bool is_token = target.kind == VALUE_TOKEN;
  Shape wanted = is_token ? vector_shape(vocabulary_size(e->arena, target.vocabulary)) : target.node->shape;
  if (shape_is_single(wanted) && !node->shape.rank) node = make_slice(graph, node, fixed_size(0), wanted);
  if (!shape_equal(node->shape, wanted)) {
    Diagnostic *error =
        ERROR(site, "`%s` needs %s%s, but this is %s", name, is_token ? "a logit for each token, " : "",
              shape_text(graph, wanted), describe(site, value));
    if (has_fixed_axes(node->axes))
      advise_joining(e, error, node->axes);
    else
      add_help(error, "end with `dense[size(%s)](...)`", name);
    return NULL;
  }
  node = spread_along(graph, node, wanted, target.node);
  oblige(site, MUST_FIT_OUTPUT, node, target.node, name);
  return node;
}

static Node *read_loss(Elaborator *e, Slot *slot) {
  Site site = {e, slot, slot->expr->span};
  Value value = read_slot(site, slot);
  Node *loss = as_tensor(site, value);
  if (!loss) return NULL;
  if (!shape_is_single(loss->shape)) {
    add_help(ERROR(site, "a `loss` is one number, but this is %s", describe(site, value)),
             "reduce it with `sum` or `mean`");
    return NULL;
  }
  // Even a loss made of weights alone counts once for each example.
  Graph *graph = graph_at(site);
  Node *example = make(graph, NODE(OP_PORT, .shape = NUMBER_SHAPE, .axes = EXAMPLE_AXES));
  return spread_along(graph, make_slice(graph, loss, fixed_size(0), NUMBER_SHAPE), NUMBER_SHAPE, example);
}

// A token is missing only where it is a row of a series, at a time that the data skips.
static Node *where_known(Graph *graph, Value target, Node *value) {
  bool may_be_missing = false;
  EACH(port, graph->signature->ports) may_be_missing |= port.kind == SEQ_PORT_SERIES;
  return target.kind == VALUE_TOKEN && !may_be_missing ? value
                                                       : multiply(graph, known_of(graph, target.node), value);
}

static void set_results(Elaborator *e, Instance *model, Value target) {
  Site site = {e, model->result, model->result->expr->span};
  Node *output = read_output(site, model->result, target), **results = e->graph->results;
  Node *loss = model->loss ? read_loss(e, model->loss) : NULL;
  if (!output) return;
  Graph *graph = graph_at(site);
  results[SEQ_RESULT_OUTPUT] = output;
  if (target.kind == VALUE_TOKEN) {
    Node *entropy = cross_entropy(graph, output, target.node);
    results[SEQ_RESULT_ERROR] = where_known(graph, target, entropy);
    results[SEQ_RESULT_LOG_TOTAL] = log_total(graph, output);
    results[SEQ_RESULT_HIT] = where_known(graph, target, is_likeliest(graph, output, target.node));
    if (!model->loss) loss = where_known(graph, target, smooth_labels(site, entropy, output, target.node));
  } else {
    Node *miss = where_known(graph, target, subtract(graph, output, target.node));
    results[SEQ_RESULT_ERROR] = divide(graph, make_unary(graph, OP_SUM, multiply(graph, miss, miss)),
                                       make_size(graph, miss->shape.sizes[0]));
    if (!model->loss) loss = results[SEQ_RESULT_ERROR];
  }
  results[SEQ_RESULT_LOSS] = loss;
}

static SeqLossKind classify_own_loss(const Graph *graph) {
  bool *needed = NEW_ARRAY(graph->arena, bool, graph->nodes.count), reads = false, masks = false;
  needed[graph->results[SEQ_RESULT_LOSS]->id] = true;
  mark_upstream(graph, needed, NULL);
  EACH(node, graph->nodes)
    if (needed[node->id] && op_reads_port(node->op) && node->port == graph->signature->ports.count - 1)
      *(node->op == OP_KNOWN ? &masks : &reads) = true;
  return reads && !masks ? SEQ_LOSS_UNMASKED : SEQ_LOSS_OWN;
}

static const Instance *elaborate_model(Site top, const Definition *definition) {
  Elaborator *e = top.e;
  Inputs ports = {0};
  EACH(input, definition->inputs) PUSH(e->arena, ports, input);
  PUSH(e->arena, ports, definition->output);
  e->signature->name = definition->name.text;
  const bool *has_error = declare_ports(top, ports);

  PathNode *root = path_root(e->arena);
  Closure *closure = closure_of(e->arena, top.slot->module, definition);
  Instance *model = NEW(e->arena, Instance, .closure = closure, .path = root, .weight_path = root);
  Value value = FAILED;
  EACH(port, ports) {
    top.span = port.name.span;
    value = has_error[port_index] ? FAILED : port_value(top, port_index);
    map_put_name(e->arena, &model->names, port.name.text,
                 slot_new(e, (Slot){.name = port.name, .instance = model, .value = value}));
  }
  declare_equations(e, model);
  set_results(e, model, value);
  return model;
}

Elaborator *elaborator_new(Arena *arena, Program *program, Diagnostics *diagnostics) {
  Signature *signature = NEW(arena, Signature, 0);
  return NEW(arena, Elaborator, arena, diagnostics, .certain = diagnostics, .program = program,
             .graph = graph_new(arena, signature, false), .signature = signature);
}

// Each step goes on past the errors of those before it, and is silent about whatever they have touched.
Graph *elaborate(Arena *arena, Program *program, Diagnostics *diagnostics) {
  Elaborator *e = elaborator_new(arena, program, diagnostics);
  const Definition *model = NULL;
  EACH(module, program->modules) {
    const Definition *found = declare_module(e, module);
    if (module == program->main) model = found;
  }
  if (diagnostics->is_closed) return NULL; // errors of form have then gone unnoticed
  const File *file = program->main->file;
  Site top = {e, slot_new(e, (Slot){.module = program->main}), {file->source, 0, 0}};
  const Instance *instance = model ? elaborate_model(top, model) : NULL;
  EACH(block, file->train_blocks) read_train_block(top, block);
  read_everything(e);
  if (e->halted) return NULL;
  check_inferred_shapes(e);
  if (model) {
    assign_paths(e);
    check_graph(e, solve_axes(e));
    extract_first_values(e);
    if (e->halted) return NULL;
  }
  EACH(module, program->modules)
    EACH(definition, module->file->definitions)
      if (module != program->prelude) look_up_names(e, module, definition);
  check_uncalled(e);
  // A misspelt use would make a name look unused.
  if (diagnostics->error_count) return NULL;
  report_unused(e, instance);
  if (!model || diagnostics->error_count) return NULL;
  e->graph->results[SEQ_RESULT_LOSS] = average_fixed_points(e->graph, e->graph->results[SEQ_RESULT_LOSS]);
  Alignments alignments = find_alignments(e);
  export_alignments(e, alignments);
  list_named_values(e, alignments);
  graph_finish(e->graph);
  if (instance->loss) e->signature->loss_kind = classify_own_loss(e->graph);
  return e->graph;
}
