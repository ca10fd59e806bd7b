// `crf`, `ctc` and `quantiles`, which set an output's default loss and how it is predicted.
//
// Their arithmetic is in the prelude. It is called here once a `return` has said which port is meant.
#include "elaborate/builtins.h"

#include <math.h>

enum { MOST_LEVELS = 999 };

static Value wrap(const Call *call, SeqOutputForm form, int value, int setting) {
  Wrapper wrapper = {form, call->builtin->name, argument_tensor(call, value),
                     .value_span = argument_site(call, value).span};
  if (setting >= 0) {
    wrapper.setting = argument_tensor(call, setting);
    wrapper.setting_span = argument_site(call, setting).span;
  }
  if (!wrapper.value || (setting >= 0 && !wrapper.setting)) return FAILED;
  return (Value){.kind = VALUE_WRAPPED, .wrapper = arena_copy(call->site.e->arena, &wrapper, sizeof wrapper)};
}

Value run_crf(Call *call) { return wrap(call, SEQ_FORM_CRF, 0, 1); }
Value run_ctc(Call *call) { return wrap(call, SEQ_FORM_CTC, 0, -1); }
Value run_quantiles(Call *call) { return wrap(call, SEQ_FORM_QUANTILES, 1, 0); }

Slot *loss_of_wrapper(Site site, const Wrapper *wrapper) {
  if (!wrapper->loss && !site.e->is_trial && !site.e->diagnostics->error_count)
    add_help(ERROR(site, "this `%s` has a loss only once the model has returned it", wrapper->name),
             "write `return path` beside `let path = %s(...)`, and read `path.loss` only in a `loss`",
             wrapper->name);
  return wrapper->loss;
}

// Calls of the prelude

static Expr *name_at(Site site, const char *name) {
  return NEW(site.e->arena, Expr, .kind = EXPR_NAME, .span = site.span, .name = {name, site.span});
}

// The slot of `callee[setting](values...)`, which no program's definition hides. A `setting` of 0 is none.
static Slot *call_prelude(Site site, const char *callee, int setting, const Value *values, int count) {
  Elaborator *e = site.e;
  const Instance *model = site.slot->instance;
  Closure *closure = closure_of(e->arena, e->program->prelude, model->closure->definition);
  Instance *scope = NEW(e->arena, Instance, .closure = closure, .is_unnamed = true);
  Expr *call = NEW(e->arena, Expr, .kind = EXPR_CALL, .span = site.span, .operands = {name_at(site, callee)});
  if (setting) {
    Expr *number = NEW(e->arena, Expr, .kind = EXPR_NUMBER, .span = site.span, .number = setting);
    call->operands[0] =
        NEW(e->arena, Expr, .kind = EXPR_BRACKETS, .span = site.span, .operands = {call->operands[0]});
    PUSH(e->arena, call->operands[0]->arguments, (Argument){.value = number});
  }
  for (int i = 0; i < count; i++) {
    Expr *name = name_at(site, arena_format(e->arena, "%d", i));
    map_put_name(e->arena, &scope->names, name->name.text,
                 slot_new(e, (Slot){.instance = scope, .value = values[i]}));
    PUSH(e->arena, call->arguments, (Argument){.value = name});
  }
  PathNode *path = path_apart(e->arena, site.slot->path, callee);
  return slot_new(e, (Slot){.kind = SLOT_EXPRESSION,
                            .name = {NULL, site.span},
                            .instance = scope,
                            .expr = call,
                            .path = path,
                            .weight_path = path});
}

static Node *read_call(Site site, Slot *call) { return as_tensor(site, read_slot(site, call)); }

// The forms

typedef struct {
  Site site, value_site, setting_site;
  Wrapper *wrapper;
  SeqPort *port;
  Value target, known;
  Node **results;
} Unwrapping;

static bool unwrap_crf(const Unwrapping *u) {
  if (u->port->kind != SEQ_PORT_LABELS || u->port->axis == u->target.node->port)
    return BREACH(
        ERROR(u->site, "`crf` is for labels along another sequence, and `%s` is not that", u->port->name),
        "declare it as in `%s: labels along text`", u->port->name);
  Node *scores = fit_to_output(u->value_site, tensor_value(u->wrapper->value), u->target, true),
       *moves = u->wrapper->setting;
  if (!scores) return false;
  Shape wanted = matrix_shape(scores->shape.sizes[0], scores->shape.sizes[0]);
  if (!shape_equal(moves->shape, wanted))
    return BREACH(ERROR(u->setting_site, "`crf` needs a move from each label to each, %s, but this is %s",
                        shape_text(u->site.e->graph, wanted), describe(u->site, tensor_value(moves))),
                  "declare `param moves: [size(%s), size(%s)] = 0`", u->port->name, u->port->name);

  moves = make_unary(graph_at(u->setting_site), OP_COPY, moves);
  oblige(u->setting_site, MUST_FIT_OUTPUT, moves, u->target.node, u->port->name);
  Value inputs[] = {tensor_value(scores), tensor_value(u->wrapper->setting), u->target, u->known};
  u->wrapper->loss = call_prelude(u->site, "CRFLoss", 0, inputs, COUNT_OF(inputs));
  u->results[SEQ_RESULT_OUTPUT] = scores;
  u->results[SEQ_RESULT_DETAIL] = moves;
  u->results[SEQ_RESULT_ERROR] = read_call(u->site, u->wrapper->loss);
  return true;
}

static bool unwrap_ctc(const Unwrapping *u) {
  int index = u->target.node->port;
  bool is_alone = !u->port->continuous;
  EACH(port, u->site.e->signature->ports) is_alone &= (port.axis == u->port->axis) == (port_index == index);
  if (!seq_port_is_text(u->port) || !is_alone)
    return BREACH(
        ERROR(u->site, "`ctc` is for text of a length of its own, and `%s` is not that", u->port->name),
        "declare it as `chars`, `words` or `pieces[N]`, with no `along` to or from it");
  Node *logits = fit_to_output(u->value_site, tensor_value(u->wrapper->value), u->target, false);
  if (!logits) return false;

  Graph *graph = graph_at(u->value_site);
  logits = u->results[SEQ_RESULT_OUTPUT] = spread_along(graph, logits, logits->shape, NULL);
  u->results[SEQ_RESULT_LOG_TOTAL] = log_total(graph, logits);
  oblige(u->value_site, MUST_BE_FRAMES, logits, u->target.node, u->port->name);
  Value inputs[] = {tensor_value(logits), u->target};
  u->wrapper->loss = call_prelude(u->site, "CTCLoss", 0, inputs, COUNT_OF(inputs));
  u->results[SEQ_RESULT_ERROR] = read_call(u->site, u->wrapper->loss);
  return true;
}

// NaN if it is not made of constants alone. The depth keeps shared parts from taking exponential time.
static double constant_entry(const Node *node, int64_t at, int depth) {
  if (node->op == OP_CONSTANT) return node->number;
  if (node->op == OP_IOTA) return (double)at;
  if (!depth) return NAN;
  if (node->op == OP_SLICE) return constant_entry(node->inputs[0], at + node->offset[0].fixed, depth - 1);
  for (int i = 0; node->op == OP_CONCAT && i < node->input_count;
       at -= node->inputs[i++]->shape.sizes[0].fixed)
    if (at < node->inputs[i]->shape.sizes[0].fixed) return constant_entry(node->inputs[i], at, depth - 1);
  if (!op_is_elementwise(node->op)) return NAN;
  double operands[3] = {0};
  for (int i = 0; i < node->input_count; i++)
    if (isnan(operands[i] = constant_entry(node->inputs[i], node->inputs[i]->shape.rank ? at : 0, depth - 1)))
      return NAN;
  return op_compute(node->op, operands);
}

static bool read_levels(const Unwrapping *u) {
  enum { DEEPEST = 8 };
  const Node *given = u->wrapper->setting;
  Size count = given->shape.sizes[0];
  bool is_sound = given->shape.rank == 1 && !count.terms && count.fixed <= MOST_LEVELS;
  float *levels = NEW_ARRAY(u->site.e->arena, float, is_sound ? count.fixed : 0);
  for (int i = 0; is_sound && i < count.fixed; i++) {
    levels[i] = (float)constant_entry(given, i, DEEPEST);
    is_sound = levels[i] > (i ? levels[i - 1] : 0) && levels[i] < 1;
  }
  if (!is_sound)
    return BREACH(ERROR(u->setting_site,
                        "the levels of `quantiles` are up to %d constants that rise between 0 and 1",
                        MOST_LEVELS),
                  "they come first, as in `quantiles([0.1, 0.5, 0.9], values)`");
  u->port->levels = levels;
  u->port->level_count = (int32_t)count.fixed;
  return true;
}

static bool unwrap_quantiles(const Unwrapping *u) {
  if (u->port->vocabulary >= 0) {
    ERROR(u->site, "`quantiles` is for numbers, but `%s` is `%s`", u->port->name,
          seq_port_kind_name(u->port->kind));
    return false;
  }
  if (!read_levels(u)) return false;
  int count = u->port->level_count, width = u->port->width;
  Node *values = u->wrapper->value;
  Graph *graph = graph_at(u->value_site);
  Shape wanted = matrix_shape(fixed_size(count), fixed_size(width));
  if (width == 1 && shape_equal(values->shape, vector_shape(fixed_size(count))))
    values = make_slice(graph, values, fixed_size(0), wanted);
  if (!shape_equal(values->shape, wanted))
    return BREACH(ERROR(u->value_site, "`%s` needs a row for each level, %s, but this is %s", u->port->name,
                        shape_text(graph, wanted), describe(u->site, tensor_value(values))),
                  "end with `reshape[%d, %d](dense[%d * %d](...))`", count, width, count, width);

  values = spread_along(graph, values, wanted, u->target.node);
  oblige(u->value_site, MUST_FIT_OUTPUT, values, u->target.node, u->port->name);
  Value inputs[] = {tensor_value(values), tensor_value(u->wrapper->setting), u->target, u->known};
  u->wrapper->loss = call_prelude(u->site, "pinball", 0, inputs, COUNT_OF(inputs));
  Node *sorted = read_call(u->site, call_prelude(u->site, "sort_rows", count, inputs, 1));
  if (!sorted) return false;
  graph = graph_at(u->site);
  Node *middle = make_slice(graph, sorted, fixed_size((int64_t)seq_middle_level(u->port) * width),
                            u->target.node->shape);
  u->results[SEQ_RESULT_DETAIL] = sorted;
  u->results[SEQ_RESULT_OUTPUT] = middle;
  u->results[SEQ_RESULT_ERROR] = mean_squared_error(graph, middle, u->target.node, u->known.node);
  return true;
}

Node *unwrap_output(Site site, Wrapper *wrapper, Value target, Node *known) {
  Elaborator *e = site.e;
  int index = target.node->port;
  if (wrapper->loss) {
    ERROR(site, "this `%s` has already been returned, and each output needs its own", wrapper->name);
    return NULL;
  }
  Unwrapping u = {site,
                  {e, site.slot, wrapper->value_span},
                  {e, site.slot, wrapper->setting_span},
                  wrapper,
                  &e->signature->ports.items[index],
                  target,
                  known ? tensor_value(known) : constant_value(1),
                  result_of(e->graph, index, 0)};
  u.port->form = wrapper->form;
  bool is_sound = wrapper->form == SEQ_FORM_CRF   ? unwrap_crf(&u)
                  : wrapper->form == SEQ_FORM_CTC ? unwrap_ctc(&u)
                                                  : unwrap_quantiles(&u);
  return is_sound ? read_call(site, wrapper->loss) : NULL;
}

bool check_frames_of_ctc(Elaborator *e, Obligation rule) {
  Signature *signature = e->signature;
  Axes axes = rule.node->axes;
  if (axes.count == 1 && axes.ragged_count && !is_nested(axes)) {
    Axis axis = axis_in(signature, axes.list[0]);
    int port = axis.kind == AXIS_FRAMES ? axis.original : axes.list[0];
    signature->ports.items[rule.other->port].frames = axis.sequence;
    if (port < signature->input_count) return true;
  }
  return BREACH(error_at(e->diagnostics, rule.origin,
                         "the logits of `ctc` lie along an input or its frames, but these vary along %s",
                         axes_in_words(e->graph, axes)),
                "give it a logit for each token of `%s` at each position of an encoder", rule.name);
}
