// Elaborates one definition as a layer: a model whose ports are the definition's inputs, and whose only
// equation calls it.
#include "elaborate/elaborator.h"
#include "syntax/parse.h"

#include <string.h>

static const char *name_of(Arena *arena, const char *input) {
  return arena_format(arena, "%.*s", (int)strcspn(input, "="), input);
}

// NULL if it has a type instead.
static const char *width_of(const char *input) {
  const char *value = input + strcspn(input, "=");
  return *value && !value[1 + strspn(value + 1, "0123456789")] ? value + 1 : NULL;
}

// The request as text, so that errors have a place to point at. NULL after an error.
static Definition *parse_request(Elaborator *e, LayerRequest request) {
  Arena *arena = e->arena;
  Strings ports = {0}, names = {0};
  EACH(input, request.inputs) {
    const char *name = name_of(arena, input), *width = width_of(input), *type = strchr(input, '=');
    PUSH(arena, names, name);
    PUSH(arena, ports,
         width  ? arena_format(arena, "%s: series[%s]", name, width)
         : type ? arena_format(arena, "%s: %s", name, type + 1)
                : name);
  }
  const char *text =
      arena_format(arena, "model Layer(%s) -> _: [1] =\n%s(%s)", arena_join(arena, ports, ", "),
                   request.definition, arena_join(arena, names, ", "));
  const File *file = parse(arena, source_new(arena, "<layer>", text, (int)strlen(text)), e->diagnostics);
  if (!file) return NULL;
  Definition *model = file->definitions.items[0];
  const Expr *call = model->equations.items[0]->value;
  model->outputs = (Inputs){0};
  if (call->kind == EXPR_CALL && model->inputs.count == names.count && call->arguments.count == names.count)
    return model;
  error_at(e->diagnostics, AT(call->span), "a layer is one definition with its settings, as in `LSTM[64]`");
  return NULL;
}

// Inputs

static int find_input(Inputs inputs, const char *name) {
  EACH(input, inputs)
    if (!strcmp(input.name.text, name)) return input_index;
  return -1;
}

static bool check_names(Site site, const Closure *callee, Inputs given) {
  Elaborator *e = site.e;
  Inputs declared = callee->definition->inputs;
  Strings names = {0};
  EACH(input, declared) PUSH(e->arena, names, arena_format(e->arena, "`%s`", input.name.text));
  EACH(input, given)
    if (find_input(declared, input.name.text) < 0 || find_input(given, input.name.text) != input_index)
      return BREACH(error_at(e->diagnostics, AT(input.name.span), "`%s` has no %sinput `%s`", callee->name,
                             find_input(declared, input.name.text) < 0 ? "" : "second ", input.name.text),
                    "it takes %s", arena_join(e->arena, names, ", "));
  EACH(input, declared)
    if (find_input(given, input.name.text) < 0)
      return BREACH(ERROR(site, "the input `%s` of `%s` needs a width", input.name.text, callee->name),
                    "as in %s=16", input.name.text);
  return true;
}

static bool is_series(const Input *port) { return port->type && port->type->kind == EXPR_BRACKETS; }

// Puts the ports and the arguments in the definition's order. Those that have only a width lie along the
// first sequence, but for the later `seq` inputs, which `has_memory` lays along one of their own.
static void arrange_inputs(Arena *arena, Definition *model, Inputs declared, LayerRequest request,
                           bool has_memory) {
  Inputs ports = {0};
  Arguments arguments = {0};
  Expr *call = model->equations.items[0]->value;
  Name firsts[2] = {0};
  EACH(input, declared) {
    int index = find_input(model->inputs, input.name.text);
    Input port = model->inputs.items[index];
    bool has_width = width_of(request.inputs.items[index]);
    Name *first = &firsts[has_memory && firsts[0].text && is_seq_input(&input)];
    if (has_width && first->text) port.along = (Name){first->text, port.name.span};
    if (!first->text && is_series(&port) && (has_width || first == firsts)) *first = port.name;
    PUSH(arena, ports, port);
    PUSH(arena, arguments, call->arguments.items[index]);
  }
  model->inputs = ports;
  call->arguments = arguments;
}

static bool check_ports(Elaborator *e, const Definition *model) {
  EACH(port, e->signature->ports) {
    if (port.vocabulary >= 0 && !e->diagnostics->error_count)
      add_help(error_at(e->diagnostics, AT(model->inputs.items[port_index].name.span),
                        "a layer takes numbers, but `%s` holds tokens", port.name),
               "embed them first");
    if (port.axis >= 0 && lead_port(e->signature)->axis < 0) e->signature->lead = port_index;
  }
  return !e->diagnostics->error_count;
}

// The result

static bool check_output(Elaborator *e, const Node *output, Span call) {
  const Signature *signature = e->signature;
  Axes axes = ragged_axes(output->axes);
  bool fits = fits_layer_tensor(signature, axes);
  for (int i = 0; i < axes.count; i++) fits &= !axis_is_band(signature, axes.list[i]);
  return fits || BREACH(error_at(e->diagnostics, AT(call),
                                 "this result varies along %s, which no tensor of a layer can",
                                 axes_in_words(e->graph, axes)),
                        "reduce it with `over:`");
}

static Graph *elaborate_call(Arena *arena, Program *program, LayerRequest request, bool has_memory,
                             Diagnostics *diagnostics) {
  Elaborator *e = elaborator_new(arena, program, diagnostics);
  *e->signature = (Signature){.layer = NEW(arena, LayerSignature, .description = NULL),
                              .window_obstacle = "it is a layer",
                              .window_multiple = 1};
  declare_program(e);
  Definition *model = diagnostics->is_closed ? NULL : parse_request(e, request);
  if (!model) return NULL;
  Site top = top_of_program(e);
  const Expr *call = model->equations.items[0]->value;
  Site named = site_of(top, call->operands[0]);
  Value callee = evaluate_callee(top, call->operands[0]);
  if (callee.kind == VALUE_FAILED) return NULL;
  const Definition *definition = callee.closure->definition;
  if (definition && !check_names(named, callee.closure, model->inputs)) return NULL;
  arrange_inputs(arena, model, definition ? definition->inputs : model->inputs, request, has_memory);
  if (!model->inputs.count) return ERROR(named, "a layer needs an input, and its width, as in x=16"), NULL;

  Value *ports = NULL;
  Instance *root = declare_root(top, model, &ports);
  if (!check_ports(e, model)) return NULL;
  Slot *result = root->returns.items[0];
  result->path = result->weight_path = root->path;
  Site site = {e, result, call->span};
  Node *output = as_tensor(site, read_slot(site, result));
  PUSH(arena, e->graph->results, output);
  if (!check_program(e, root) || !check_output(e, output, call->span)) return NULL;
  EACH(slot, e->slots)
    if (slot->kind == SLOT_STATE && slot->value.kind == VALUE_TENSOR)
      slot->value.node->path = path_text(arena, slot->path);
  graph_finish(e->graph);
  return e->graph;
}

// Only the equations can tell whether a second `seq` input is a memory, or goes position by position with the
// first.
Graph *elaborate_layer(Arena *arena, Program *program, LayerRequest request, Diagnostics *diagnostics) {
  bool has_memory = true;
  if (request.inputs.count > 1) {
    const Graph *apart =
        elaborate_call(arena, program, request, true, NEW(arena, Diagnostics, .arena = arena));
    has_memory = (apart && apart->results.items[0]->axes.ragged_count < 2) ||
                 !elaborate_call(arena, program, request, false, NEW(arena, Diagnostics, .arena = arena));
  }
  return elaborate_call(arena, program, request, has_memory, diagnostics);
}
