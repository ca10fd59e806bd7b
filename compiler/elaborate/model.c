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

static const Instance *elaborate_model(Site top, const Definition *definition) {
  Elaborator *e = top.e;
  Inputs ports = {0};
  EACH(input, definition->inputs) PUSH(e->arena, ports, input);
  EACH(output, definition->outputs) PUSH(e->arena, ports, output);
  e->signature->name = definition->name.text;
  const bool *has_error = declare_ports(top, ports, definition->inputs.count);

  PathNode *root = path_root(e->arena);
  Closure *closure = closure_of(e->arena, top.slot->module, definition);
  Instance *model = NEW(e->arena, Instance, .closure = closure, .path = root, .weight_path = root);
  Value *values = NEW_ARRAY(e->arena, Value, ports.count);
  EACH(port, ports) {
    top.span = port.name.span;
    Value value = values[port_index] = has_error[port_index] ? FAILED : port_value(top, port_index);
    map_put_name(e->arena, &model->names, port.name.text,
                 slot_new(e, (Slot){.name = port.name, .instance = model, .value = value}));
  }
  declare_equations(e, model);
  read_outputs(e, model, values);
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
    choose_lead(e);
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
  finish_losses(e);
  Alignments alignments = find_alignments(e);
  export_alignments(e, alignments);
  list_named_values(e, alignments);
  graph_finish(e->graph);
  return e->graph;
}
