// Elaborates the model.
#include "elaborate/builtins.h"
#include "ir/flow.h"

static Value port_value(Site site, int index) {
  const Signature *signature = site.e->signature;
  const SeqPort *port = &signature->ports.items[index];
  bool is_token = port->vocabulary >= 0;
  Node *node =
      make(graph_at(site),
           NODE(OP_PORT, .port = index, .axes = axes_with(EXAMPLE_AXES, axis_of_port(signature, index)),
                .shape = is_token ? NUMBER_SHAPE : vector_shape(fixed_size(port->width))));
  return (Value){.kind = is_token ? VALUE_TOKEN : VALUE_TENSOR,
                 .is_output_port = index >= signature->input_count,
                 .node = node,
                 .vocabulary = port->vocabulary};
}

Instance *declare_root(Site top, const Definition *definition, Value **values) {
  Elaborator *e = top.e;
  Inputs ports = {0};
  EACH(input, definition->inputs) PUSH(e->arena, ports, input);
  EACH(output, definition->outputs) PUSH(e->arena, ports, output);
  e->signature->name = definition->name.text;
  const bool *has_error = declare_ports(top, ports, definition->inputs.count);

  PathNode *root = path_root(e->arena);
  Closure *closure = closure_of(e->arena, top.slot->module, definition);
  Instance *model = NEW(e->arena, Instance, .closure = closure, .path = root, .weight_path = root);
  *values = NEW_ARRAY(e->arena, Value, ports.count);
  EACH(port, ports) {
    top.span = port.name.span;
    Value value = (*values)[port_index] = has_error[port_index] ? FAILED : port_value(top, port_index);
    map_put_name(e->arena, &model->names, port.name.text,
                 slot_new(e, (Slot){.name = port.name, .instance = model, .value = value}));
  }
  declare_equations(e, model);
  return model;
}

static const Instance *elaborate_model(Site top, const Definition *definition) {
  Value *ports = NULL;
  Instance *model = declare_root(top, definition, &ports);
  read_outputs(top.e, model, ports);
  return model;
}

Elaborator *elaborator_new(Arena *arena, Program *program, Diagnostics *diagnostics) {
  Signature *signature = NEW(arena, Signature, 0);
  return NEW(arena, Elaborator, arena, diagnostics, .certain = diagnostics, .program = program,
             .graph = graph_new(arena, signature, false), .signature = signature);
}

const Definition *declare_program(Elaborator *e) {
  const Definition *model = NULL;
  EACH(module, e->program->modules) {
    module->names = module->imported = (Map){0};
    const Definition *found = declare_module(e, module);
    if (module == e->program->main) model = found;
  }
  return model;
}

Site top_of_program(Elaborator *e) {
  const Module *main = e->program->main;
  return (Site){e, slot_new(e, (Slot){.module = main}), {main->file->source, 0, 0}};
}

// Each step goes on past the errors of those before it, and is silent about whatever they have touched.
bool check_program(Elaborator *e, const Instance *root) {
  read_everything(e);
  if (e->halted) return false;
  check_inferred_shapes(e);
  bool is_model = root && !e->signature->layer;
  if (root) {
    assign_paths(e);
    if (is_model) choose_lead(e);
    check_graph(e, solve_axes(e));
    extract_first_values(e);
    if (e->halted) return false;
  }
  EACH(module, e->program->modules)
    EACH(definition, module->file->definitions)
      if (module != e->program->prelude) look_up_names(e, module, definition);
  check_uncalled(e);
  // A misspelt use would make a name look unused.
  if (e->diagnostics->error_count) return false;
  report_unused(e, is_model ? root : NULL);
  return !e->diagnostics->error_count;
}

Graph *elaborate(Arena *arena, Program *program, Diagnostics *diagnostics) {
  Elaborator *e = elaborator_new(arena, program, diagnostics);
  const Definition *model = declare_program(e);
  if (diagnostics->is_closed) return NULL; // errors of form have then gone unnoticed
  Site top = top_of_program(e);
  const Instance *instance = model ? elaborate_model(top, model) : NULL;
  EACH(block, program->main->file->train_blocks) read_train_block(top, block);
  if (!check_program(e, instance) || !model) return NULL;

  finish_losses(e);
  Alignments alignments = find_alignments(e);
  export_alignments(e, alignments);
  list_named_values(e, alignments);
  graph_finish(e->graph);
  return e->graph;
}
