// The table of built-in names, and what is common to calling them.
#include "elaborate/builtins.h"

#include <string.h>

// Those of ARITHMETIC_OPS are not listed again.
static const Builtin builtins[] = {
    {"dense",
     run_dense,
     GIVES_SETTINGS,
     1,
     NO_LIMIT,
     {"bias", "init", "along"},
     .least_settings = 1,
     .most_settings = 1,
     .holds_weights = true},
    {"embed",
     run_embed,
     GIVES_SETTINGS,
     1,
     1,
     {"init"},
     .least_settings = 1,
     .most_settings = 1,
     .holds_weights = true},
    {"relu", run_relu, GIVES_ALIKE, 1, 1, .op = OP_MAX},
    {"detach", run_elementwise, GIVES_ALIKE, 1, 1, .op = OP_DETACH},
    {"min", run_extreme, GIVES_REDUCED, 1, 2, {"over"}, .op = OP_MIN},
    {"max", run_extreme, GIVES_REDUCED, 1, 2, {"over"}, .op = OP_MAX},
    {"sum", run_sum, GIVES_REDUCED, 1, 1, .options = {"over"}},
    {"mean", run_mean, GIVES_REDUCED, 1, 1, .options = {"over"}},
    {"logsumexp", run_logsumexp, GIVES_REDUCED, 1, 1, .options = {"over"}},
    {"logmatmulexp", run_logmatmulexp, GIVES_AS_OP, 2, 2, .op = OP_MATMUL},
    {"argmax", run_argmax, GIVES_REDUCED, 1, 1, .options = {"over"}},
    {"softmax", run_softmax, GIVES_ALIKE, 1, 1, .options = {"over"}},
    {"log_softmax", run_log_softmax, GIVES_ALIKE, 1, 1, .options = {"over"}},
    {"cumsum", run_cumsum, GIVES_ALIKE, 1, 1, .options = {"over"}},
    {"dot", run_dot, GIVES_NUMBER, .least = 2, .most = 2},
    {"outer", run_outer, GIVES_AS_OP, 2, 2, .op = OP_OUTER},
    {"diag", run_diag, GIVES_DIAGONAL, .least = 1, .most = 1},
    {"range", run_range, GIVES_LISTED, .least = 1, .most = 1,
     .excess_help = "to start from 1, write `range(N) + 1`"},
    {"ones", run_ones, GIVES_LISTED, .least = 1, .most = 1,
     .excess_help = "a matrix of ones is `outer(ones(M), ones(N))`"},
    {"concat", run_concat, GIVES_JOINED, .least = 1, .most = NO_LIMIT},
    {"transpose", run_transpose, GIVES_AS_OP, 1, 1, .op = OP_TRANSPOSE},
    {"reshape", run_reshape, GIVES_SETTINGS, 1, 1, .least_settings = 1, .most_settings = 2},
    {"split", run_split_or_join, GIVES_ALONG_AXIS, 2, 2, .op = OP_SPLIT},
    {"join", run_split_or_join, GIVES_ALONG_AXIS, 2, 2, .op = OP_JOIN},
    {"one_hot", run_one_hot, GIVES_OTHER, .least = 1, .most = 1},
    {"size", run_size, GIVES_NUMBER, .least = 1, .most = 1},
    {"first", run_move, GIVES_ALIKE, 1, 1, {"over"}, .op = OP_FIRST},
    {"last", run_move, GIVES_ALIKE, 1, 1, {"over"}, .op = OP_LAST},
    {"reverse", run_move, GIVES_ALIKE, 1, 1, {"over"}, .op = OP_REVERSE},
    {"shift", run_move, GIVES_ALIKE, 2, 2, {"over"}, .op = OP_SHIFT},
    {"frames", run_framing, GIVES_FRAMED, 1, 1, .op = OP_FRAMES, .least_settings = 1, .most_settings = 2,
     .setting_names = {"size", "hop"}},
    {"overlap",
     run_framing,
     GIVES_FRAMED,
     1,
     1,
     {"along"},
     OP_OVERLAP,
     1,
     2,
     .setting_names = {"size", "hop"}},
    {"past", run_past, GIVES_ALIKE, .least = 1, .most = 2, .usage = "the last W positions are `past(x, W)`"},
    {"near", run_near, GIVES_ALIKE, 2, 2, {"over"}, .usage = "the positions within D are `near(x, D)`"},
    {"length", run_measure, GIVES_NUMBER, 1, 1, {"over"}, .op = OP_LENGTH},
    {"position", run_measure, GIVES_NUMBER, 1, 1, {"over"}, .op = OP_POSITION},
    {"previous", run_previous, GIVES_ALIKE, .least = 1, .most = 1},
    {"known", run_known, GIVES_ALIKE, .least = 1, .most = 1},
    {"dropout", run_dropout, GIVES_ALIKE, 2, 2, .options = {"locked"}},
    {"noise", run_noise, GIVES_ALIKE, .least = 1, .most = 1},
    {"cross_entropy", run_cross_entropy, GIVES_NUMBER, .least = 2, .most = 2},
    {"crf", run_crf, GIVES_OTHER, .least = 2, .most = 2},
    {"ctc", run_ctc, GIVES_OTHER, .least = 1, .most = 1,
     .excess_help = "its text is the output that it is returned for"},
    {"quantiles", run_quantiles, GIVES_OTHER, .least = 2, .most = 2},
    {"uniform", run_uniform, GIVES_ALIKE, .least = 1, .most = 2},
    {"normal", run_normal, GIVES_ALIKE, .least = 1, .most = 1,
     .excess_help = "it takes the deviation; add a mean, as in `1 + normal(0.02)`"},
};

static const struct {
  const char *name;
  Value value;
} constants[] = {
    {"true", {.kind = VALUE_CONSTANT, .number = 1}},
    {"false", {.kind = VALUE_CONSTANT, .number = 0}},
    {"none", {.kind = VALUE_NONE}},
};

static const struct {
  const char *name;
  SeqInitKind kind;
} draws[] = {
    {"glorot", SEQ_INIT_GLOROT}, {"orthogonal", SEQ_INIT_ORTHOGONAL}, {"identity", SEQ_INIT_IDENTITY}};

// What the runtime says of the run.
static const Op scalars[] = {OP_TRAINING, OP_PROGRESS};

static const Builtin *find_builtin(Arena *arena, const char *name) {
  for (int i = 0; i < COUNT_OF(builtins); i++)
    if (!strcmp(builtins[i].name, name)) return &builtins[i];
  for (Op op = 0; op < OP_COUNT; op++) {
    const OpInfo *info = op_info(op);
    if (info->about && !strcmp(info->name, name))
      return NEW(arena, Builtin, info->name, run_elementwise, GIVES_ALIKE, info->input_count,
                 info->input_count, .op = op);
  }
  return NULL;
}

Value builtin_value(Site site, const char *name) {
  const Builtin *builtin = find_builtin(site.e->arena, name);
  if (builtin)
    return (Value){.kind = VALUE_DEFINITION,
                   .closure = NEW(site.e->arena, Closure, .name = builtin->name, .builtin = builtin)};
  for (int i = 0; i < COUNT_OF(constants); i++)
    if (!strcmp(constants[i].name, name)) return constants[i].value;
  for (int i = 0; i < COUNT_OF(draws); i++)
    if (!strcmp(draws[i].name, name)) return make_draw(site, draws[i].kind, 0);
  for (int i = 0; i < COUNT_OF(scalars); i++)
    if (!strcmp(op_name(scalars[i]), name))
      return tensor_value(make(graph_at(site), NODE(scalars[i], .shape = NUMBER_SHAPE)));
  return FAILED;
}

void offer_builtins(Suggestion *nearest) {
  for (int i = 0; i < COUNT_OF(builtins); i++) suggestion_offer(nearest, builtins[i].name);
  for (Op op = 0; op < OP_COUNT; op++)
    if (op_info(op)->about) suggestion_offer(nearest, op_name(op));
  for (int i = 0; i < COUNT_OF(constants); i++) suggestion_offer(nearest, constants[i].name);
  for (int i = 0; i < COUNT_OF(draws); i++) suggestion_offer(nearest, draws[i].name);
  for (int i = 0; i < COUNT_OF(scalars); i++) suggestion_offer(nearest, op_name(scalars[i]));
}

// -1 after an error.
static int place_of_setting(Site site, const Builtin *builtin, Argument argument, int index, int count) {
  if (!argument.name.text || !builtin->setting_names[0]) return index;
  for (int i = 0; i < count; i++)
    if (!strcmp(argument.name.text, builtin->setting_names[i])) return i;
  site.span = argument.name.span;
  ERROR(site, "`%s` takes the setting `%s`, and then perhaps `%s`", builtin->name, builtin->setting_names[0],
        builtin->setting_names[1]);
  return -1;
}

const Value *builtin_settings(Site site, const Builtin *builtin, Arguments arguments) {
  if (arguments.count < builtin->least_settings || arguments.count > builtin->most_settings) {
    if (builtin->usage)
      add_help(ERROR(site, "`%s` takes no settings", builtin->name), "%s", builtin->usage);
    else if (!builtin->most_settings)
      ERROR(site, "`%s` takes no settings", builtin->name);
    else if (builtin->setting_names[0])
      ERROR(site, "`%s` takes a size and perhaps a hop in square brackets: `%s[400, 160](...)`",
            builtin->name, builtin->name);
    else
      ERROR(site, "`%s` takes %s in square brackets: `%s[%s](...)`", builtin->name,
            builtin->most_settings > 1 ? "a shape" : "one size", builtin->name,
            builtin->most_settings > 1 ? "M, N" : "N");
    return NULL;
  }
  Value *values = NEW_ARRAY(site.e->arena, Value, arguments.count + 1);
  EACH(argument, arguments) {
    Size size;
    int place = place_of_setting(site, builtin, argument, argument_index, arguments.count);
    if (place >= 0 && values[place].kind != VALUE_FAILED)
      ERROR(site, "the setting `%s` is given twice", builtin->setting_names[place]);
    else if (place >= 0 && as_size(site_of(site, argument.value), evaluate(site, argument.value), &size))
      values[place] = (Value){.kind = VALUE_SIZE, .size = size};
  }
  EACH(argument, arguments)
    if (values[argument_index].kind == VALUE_FAILED) values[0] = FAILED;
  return values;
}

Shape shape_in_settings(const Value *sizes) {
  return sizes[1].kind == VALUE_SIZE ? matrix_shape(sizes[0].size, sizes[1].size)
                                     : vector_shape(sizes[0].size);
}

static bool names_axis(const char *option) { return !strcmp(option, "over") || !strcmp(option, "along"); }

static bool take_option(Call *call, Argument argument) {
  const Builtin *builtin = call->builtin;
  Site site = {call->site.e, call->site.slot, argument.name.span};
  Suggestion nearest = {.wanted = argument.name.text};
  const char *confused = NULL; // alike in meaning, though not in spelling
  for (int i = 0; i < MAX_OPTIONS && builtin->options[i]; i++) {
    suggestion_offer(&nearest, builtin->options[i]);
    if (names_axis(argument.name.text) && names_axis(builtin->options[i])) confused = builtin->options[i];
    if (strcmp(builtin->options[i], argument.name.text) != 0) continue;
    bool again = call->options[i];
    if (again) ERROR(site, "`%s` is given twice", argument.name.text);
    call->options[i] = argument.value;
    return !again;
  }
  if (confused) nearest.best = confused;
  Diagnostic *error = ERROR(site, "`%s` has no option `%s`", builtin->name, argument.name.text);
  if (builtin->gives == GIVES_REDUCED &&
      (!strcmp(argument.name.text, "dim") || !strcmp(argument.name.text, "axis")))
    add_help(error,
             "`over:` names a sequence or a fixed axis; the sum of each row of a matrix is `S @ ones(N)`");
  else if (builtin->usage)
    add_help(error, "%s", builtin->usage);
  else
    add_suggestion(error, nearest);
  return false;
}

Value call_builtin(Site site, const Expr *expr, const Closure *closure, Instance *instance) {
  const Builtin *builtin = closure->builtin;
  Call call = {.site = site, .builtin = builtin, .settings = closure->settings, .instance = instance};
  if (!call.settings && !(call.settings = builtin_settings(site, builtin, (Arguments){0}))) return FAILED;
  EACH(argument, expr->arguments) {
    if (!argument.name.text)
      PUSH(site.e->arena, call.arguments, argument.value);
    else if (!take_option(&call, argument)) {
      check_arguments_later(site, expr);
      return FAILED;
    }
  }
  int count = call.arguments.count, bound = count < builtin->least ? builtin->least : builtin->most;
  if (count >= builtin->least && count <= builtin->most) return builtin->run(&call);
  check_arguments_later(site, expr);
  const char *side = builtin->least == builtin->most ? "" : count < bound ? "at least " : "at most ";
  Diagnostic *error =
      ERROR(site, "`%s` takes %s%d input%s, found %d", builtin->name, side, bound, plural(bound), count);
  if (count > bound && builtin->options[0])
    add_help(error, "an option is given by name: `%s: ...`", builtin->options[0]);
  if (count > bound && builtin->excess_help) add_help(error, "%s", builtin->excess_help);
  return FAILED;
}

Value argument_value(const Call *call, int index) {
  return evaluate(call->site, call->arguments.items[index]);
}

Node *argument_tensor(const Call *call, int index) {
  return as_tensor(argument_site(call, index), argument_value(call, index));
}

Node *argument_of_rank(const Call *call, int index, int rank) {
  Node *node = argument_tensor(call, index);
  if (!node || node->shape.rank == rank) return node;
  Diagnostic *error = ERROR(argument_site(call, index), "`%s` needs a %s, but this is %s",
                            call->builtin->name, rank == 1 ? "vector" : "matrix",
                            node->shape.rank ? shape_text(call->site.e->graph, node->shape) : "a number");
  if (!node->shape.rank && has_fixed_axes(node->axes))
    add_help(error,
             "`split` gives a number where each position of `%s` has only one, so give each at least two",
             axis_in(call->site.e->signature, fixed_axes(node->axes).list[0]).name);
  return NULL;
}

Value argument_token(const Call *call, int index) {
  Value value = argument_value(call, index);
  if (value.kind == VALUE_TOKEN || value.kind == VALUE_FAILED) return value;
  ERROR(argument_site(call, index), "`%s` needs a token, but this is %s", call->builtin->name,
        describe(call->site, value));
  return FAILED;
}

static bool add_piece(const Call *call, Site site, Value value, Nodes *pieces) {
  if (value.kind == VALUE_FAMILY) {
    if (!take_steps(site, value.family->members.count)) return false;
    EACH(member, value.family->members)
      if (!add_piece(call, site, through_view(site, read_slot(site, member), value.view), pieces))
        return false;
    return true;
  }
  Node *node = as_tensor(site, value);
  if (node && node->shape.rank == 2)
    add_help(ERROR(site, "`%s` takes vectors and numbers, but this is %s", call->builtin->name,
                   describe(site, value)),
             "make it a vector with `reshape[N]`");
  if (!node || node->shape.rank == 2) return false;
  PUSH(site.e->arena, *pieces, node);
  return true;
}

Node *join_arguments(Call *call) {
  bool ok = true;
  for (int i = 0; i < call->arguments.count; i++)
    ok &= add_piece(call, argument_site(call, i), argument_value(call, i), &call->pieces);
  Nodes pieces = call->pieces;
  if (ok && !pieces.count)
    ERROR(call->site, "`%s` has nothing to join, as the family is empty", call->builtin->name);
  if (!ok || !pieces.count) return NULL;
  Size length = fixed_size(0);
  EACH(piece, pieces) {
    length = size_plus(call->site.e->arena, length, 1, piece->shape.sizes[0]);
    if (!take_steps(call->site, count_terms(length))) return NULL;
  }
  Node *joined = make_concat(graph_at(call->site), pieces);
  return check_length(call->site, joined->shape) ? joined : NULL;
}
