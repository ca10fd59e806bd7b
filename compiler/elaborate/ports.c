// A model's ports: their types, options, axes and vocabularies.
#include "elaborate/elaborator.h"
#include "seq/sharing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  Site site;
  Inputs declared;
  SeqPort *ports;
  bool *has_error;
  int input_count;
} Ports;

static bool holds_numbers(const SeqPort *port) {
  return port->kind == SEQ_PORT_VECTOR || port->kind == SEQ_PORT_SERIES;
}

static bool read_size(Site site, const Expr *type, SeqPort *port) {
  Arguments sizes = type->arguments;
  bool has_size = type->kind != EXPR_NAME, is_pieces = port->kind == SEQ_PORT_PIECES;
  if (holds_numbers(port) || is_pieces ? sizes.count != 1 : has_size) {
    ERROR(site, is_pieces             ? "this port needs the size of its vocabulary, as in `pieces[8000]`"
                : holds_numbers(port) ? "this port needs one size, as in `series[3]` or `[3]`"
                                      : "this port takes no size");
    return false;
  }
  if (!has_size) return true;
  site = site_of(site, sizes.items[0].value);
  Value number = evaluate(site, sizes.items[0].value);
  Size size;
  return as_whole(site, number, "a port's size", is_pieces ? &port->max_size : &port->width) &&
         as_size(site, number, &size);
}

static bool read_type(Site site, const Expr *type, SeqPort *port) {
  site = site_of(site, type);
  const Expr *head = type->kind == EXPR_BRACKETS ? type->operands[0] : type;
  const char *name = type->kind == EXPR_VECTOR ? "[N]" : head->kind == EXPR_NAME ? head->name.text : "";
  Suggestion nearest = {.wanted = name};
  for (SeqPortKind kind = 0; kind <= SEQ_PORT_SERIES; kind++) {
    port->kind = kind;
    if (!strcmp(name, seq_port_kind_name(kind))) return read_size(site, type, port);
    suggestion_offer(&nearest, seq_port_kind_name(kind));
  }
  add_suggestion(
      ERROR(site, "a port is `chars`, `words`, `pieces[N]`, `label`, `labels`, `[N]` or `series[N]`"),
      nearest);
  return false;
}

// -1 if there is none, or if it has an error.
static int find_port(const Ports *all, Name name) {
  Suggestion nearest = {.wanted = name.text};
  EACH(port, all->declared) {
    if (!strcmp(port.name.text, name.text)) return all->has_error[port_index] ? -1 : port_index;
    suggestion_offer(&nearest, port.name.text);
  }
  add_suggestion(error_at(all->site.e->diagnostics, AT(name.span), "the model has no port `%s`", name.text),
                 nearest);
  return -1;
}

// Puts two ports, and all that are already with either, into one class that is named by its first port.
static void unite(const Ports *all, size_t field, int a, int b) {
  int32_t left = *(int32_t *)((char *)&all->ports[a] + field),
          right = *(int32_t *)((char *)&all->ports[b] + field);
  for (int i = 0; i < all->declared.count; i++) {
    int32_t *class = (int32_t *)((char *)&all->ports[i] + field);
    if (*class == left || *class == right) *class = left < right ? left : right;
  }
}

static bool share_vocabulary(const Ports *all, int index, const Expr *expr) {
  Site site = site_of(all->site, expr);
  if (expr->kind != EXPR_NAME) {
    ERROR(site, "`vocabulary:` names another port");
    return false;
  }
  int other = find_port(all, expr->name);
  if (other < 0) return false;
  const SeqPort *port = &all->ports[index], *owner = &all->ports[other];
  if (port->kind == SEQ_PORT_PIECES && owner->kind == port->kind && owner->max_size != port->max_size) {
    ERROR(site, "`pieces[%d]` cannot share the vocabulary of `pieces[%d]`", port->max_size, owner->max_size);
    return false;
  }
  bool fits = !holds_numbers(owner) &&
              (seq_port_is_text(port) ? owner->kind == port->kind : !seq_port_is_text(owner));
  if (fits)
    unite(all, offsetof(SeqPort, vocabulary), index, other);
  else
    ERROR(site, "a port of `%s` cannot share the vocabulary of a port of `%s`",
          seq_port_kind_name(port->kind), seq_port_kind_name(owner->kind));
  return fits;
}

static const struct {
  const char *name;
  size_t field;
  int least, unset;
  bool suits_pieces;
} text_options[] = {{"min_count", offsetof(SeqPort, min_count), 1, 1, false},
                    {"max_size", offsetof(SeqPort, max_size), 2, 0, false},
                    {"lowercase", offsetof(SeqPort, lowercase), 0, 0, true}};

static void read_text_option(const Ports *all, int index, int option, const Expr *expr) {
  Site site = site_of(all->site, expr);
  const char *name = text_options[option].name;
  int number = 0;
  if (!as_whole(site, evaluate(site, expr), arena_format(site.e->arena, "`%s`", name), &number)) return;
  if (number < text_options[option].least)
    ERROR(site, "`%s` must be at least %d", name, text_options[option].least);
  for (int i = 0; i < all->declared.count; i++) {
    if (all->ports[i].vocabulary != all->ports[index].vocabulary) continue;
    int32_t *field = (int32_t *)((char *)&all->ports[i] + text_options[option].field);
    if (*field != text_options[option].unset && *field != number)
      ERROR(site, "this vocabulary already has `%s: %d`", name, *field);
    *field = number;
  }
}

// A stream has no examples, so nothing can stand beside it that does not run along with it.
static void read_continuous(const Ports *all, int index, const Expr *expr) {
  Site site = site_of(all->site, expr);
  int is_set = 0;
  if (!as_whole(site, evaluate(site, expr), "`continuous`", &is_set) || !is_set) return;
  for (int i = 0; i < all->declared.count; i++) {
    if (all->has_error[i] || all->ports[i].is_nested || all->ports[i].axis == all->ports[index].axis)
      continue;
    add_help(ERROR(site, "`%s` is one long stream, but `%s` does not lie along it", all->ports[index].name,
                   all->ports[i].name),
             "beside a `continuous` port, every port is a sequence `along` the first");
    return;
  }
  for (int i = 0; i < all->declared.count; i++) all->ports[i].continuous = true;
}

// With a horizon, a vector that is the output holds several rows of its columns.
static bool has_room_for_columns(const Ports *all, int index, int count) {
  const SeqPort *port = &all->ports[index];
  bool may_hold_rows = port->kind == SEQ_PORT_VECTOR && index >= all->input_count;
  return !holds_numbers(port) || count == 1 || count == port->width ||
         (may_hold_rows && port->width % count == 0);
}

static void read_from(const Ports *all, int index, Expr *expr) {
  Site site = site_of(all->site, expr);
  SeqPort *port = &all->ports[index];
  bool is_list = expr->kind == EXPR_VECTOR && expr->arguments.count > 0;
  int count = is_list ? expr->arguments.count : 1;
  const char **names = NEW_ARRAY(site.e->arena, const char *, count);
  for (int i = 0; i < count; i++) {
    const Expr *name = is_list ? expr->arguments.items[i].value : expr;
    if (name->kind != EXPR_STRING || !*name->name.text) {
      ERROR(site_of(site, name),
            "`from:` takes names in quotes, as in `from: \"OT\"` or `from: [\"x\", \"y\"]`");
      return;
    }
    names[i] = name->name.text;
  }
  if (port->from) ERROR(site, "`from:` is given twice");
  if (!has_room_for_columns(all, index, count))
    ERROR(site, "`from:` names %d columns, but `%s` has %d number%s", count, port->name, port->width,
          port->width == 1 ? "" : "s");
  port->from = names;
  port->from_count = count;
}

static void read_missing(const Ports *all, int index, Expr *expr) {
  Site site = site_of(all->site, expr);
  SeqPort *port = &all->ports[index];
  if (port->missing) ERROR(site, "`missing:` is given twice");
  Value value = expr->kind == EXPR_STRING ? (Value){.kind = VALUE_NONE} : evaluate(site, expr);
  if (value.kind != VALUE_NONE && value.kind != VALUE_CONSTANT) {
    if (value.kind != VALUE_FAILED) ERROR(site, "`missing:` takes a number, a spelling in quotes, or `none`");
    return;
  }
  port->missing = value.kind == VALUE_CONSTANT ? arena_format(site.e->arena, "%.9g", value.number)
                  : expr->kind == EXPR_STRING  ? expr->name.text
                                               : "";
  char *end = NULL;
  float number = strtof(port->missing, &end);
  port->missing_number = *port->missing && !*end ? number : NAN;
  port->expects_missing = true;
}

static void read_option(const Ports *all, int index, Argument option) {
  const SeqPort *port = &all->ports[index];
  const char *name = option.name.text;
  Site site = {all->site.e, all->site.slot, name ? option.name.span : option.value->span};
  if (!name) {
    ERROR(site, "a port's options are given by name, as in `words(min_count: 2)`");
    return;
  }
  if (!strcmp(name, "vocabulary") && !holds_numbers(port)) return;
  if (port->is_nested && (!strcmp(name, "from") || !strcmp(name, "continuous"))) {
    ERROR(site, "`%s` is read from `%s`, so give `%s:` to that", port->name, all->ports[port->parent].name,
          name);
    return;
  }
  if (!strcmp(name, "continuous") && port->axis != NO_AXIS) {
    read_continuous(all, index, option.value);
    return;
  }
  if (!strcmp(name, "from")) {
    read_from(all, index, option.value);
    return;
  }
  if (!strcmp(name, "missing") && holds_numbers(port)) {
    read_missing(all, index, option.value);
    return;
  }
  if (!strcmp(name, "standardize") && holds_numbers(port)) {
    site = site_of(site, option.value);
    as_whole(site, evaluate(site, option.value), "`standardize`", &all->ports[index].standardize);
    return;
  }
  Suggestion nearest = {.wanted = name};
  suggestion_offer(&nearest, "from");
  if (holds_numbers(port)) suggestion_offer(&nearest, "missing");
  if (port->axis != NO_AXIS) suggestion_offer(&nearest, "continuous");
  for (int i = 0; i < COUNT_OF(text_options) && seq_port_is_text(port); i++) {
    if (port->kind == SEQ_PORT_PIECES && !text_options[i].suits_pieces) continue;
    suggestion_offer(&nearest, text_options[i].name);
    if (strcmp(name, text_options[i].name) != 0) continue;
    read_text_option(all, index, i, option.value);
    return;
  }
  suggestion_offer(&nearest, holds_numbers(port) ? "standardize" : "vocabulary");
  add_suggestion(ERROR(site, "a port of `%s` has no option `%s`", seq_port_kind_name(port->kind), name),
                 nearest);
}

static bool lay_along(const Ports *all, int index, Name along) {
  int other = find_port(all, along);
  if (other < 0) return false;
  int flat = all->ports[index].axis == NO_AXIS ? index : other;
  if (all->ports[flat].axis == NO_AXIS) {
    error_at(all->site.e->diagnostics, AT(along.span), "`along` joins two sequences, and `%s` is not one",
             all->ports[flat].name);
    return false;
  }
  if (index >= all->input_count && other > index) {
    add_help(error_at(all->site.e->diagnostics, AT(along.span),
                      "an output lies `along` one that is declared before it"),
             "put `%s` first", along.text);
    return false;
  }
  if (all->declared.items[other].is_within) {
    error_at(all->site.e->diagnostics, AT(along.span),
             "nothing can lie `along` `%s`, which lies within words", along.text);
    return false;
  }
  if (all->ports[index].kind == SEQ_PORT_PIECES) {
    Diagnostic *error = error_at(
        all->site.e->diagnostics, AT(along.span),
        "`%s` cannot lie `along` another port, as no data can know into how many `pieces` a text is cut",
        all->ports[index].name);
    if (index < all->input_count && all->ports[other].kind != SEQ_PORT_PIECES)
      add_help(error, "lay `%s` along `%s` instead, with a value for each word", along.text,
               all->ports[index].name);
    return false;
  }
  unite(all, offsetof(SeqPort, axis), index, other);
  return true;
}

static bool nest_within(const Ports *all, int index, Name within) {
  int parent = find_port(all, within);
  if (parent < 0) return false;
  SeqPort *port = &all->ports[index];
  const char *problem = NULL;
  if (port->kind != SEQ_PORT_CHARS || all->ports[parent].kind != SEQ_PORT_WORDS)
    problem = "only `chars` can lie `within` another port, and that must be `words`";
  else if (index >= all->input_count || parent >= all->input_count)
    problem = "`within` is for inputs, as an output's spelling is not known beforehand";
  else if (parent >= PARENT_LIMIT)
    problem = arena_format(all->site.e->arena, "`within` must name one of the first %d ports", PARENT_LIMIT);
  if (problem) error_at(all->site.e->diagnostics, AT(within.span), "%s", problem);
  port->is_nested = !problem;
  port->parent = parent;
  return !problem;
}

static Arguments options_of(Input port) {
  return port.type && port.type->kind == EXPR_CALL ? port.type->arguments : (Arguments){0};
}

static bool declare_port(Site site, Input input) {
  Elaborator *e = site.e;
  int index = e->signature->ports.count;
  SeqPort port = {.name = input.name.text, .width = 1, .min_count = 1};
  bool ok = input.type &&
            read_type(site, input.type->kind == EXPR_CALL ? input.type->operands[0] : input.type, &port);
  if (!input.type)
    add_help(error_at(e->diagnostics, AT(input.name.span), "the port `%s` needs a type", port.name),
             "as in `%s: words`", port.name);
  port.axis = port.kind == SEQ_PORT_LABEL || port.kind == SEQ_PORT_VECTOR ? NO_AXIS : index;
  port.vocabulary = holds_numbers(&port) ? -1 : index;
  PUSH(e->arena, e->signature->ports, port);
  add_axis(e->arena, e->signature, (Axis){AXIS_PORT, port.name, .sequence = index});
  return ok;
}

static bool join_port(const Ports *all, int index) {
  Input input = all->declared.items[index];
  bool ok = !input.along.text || (input.is_within ? nest_within : lay_along)(all, index, input.along);
  Arguments options = options_of(input);
  EACH(option, options)
    if (option.name.text && !strcmp(option.name.text, "vocabulary") && !holds_numbers(&all->ports[index]))
      ok &= share_vocabulary(all, index, option.value);
  return ok;
}

// Once all ports are joined, since one may lie along `pieces` by way of another.
static bool join_pieces(const Ports *all, int index) {
  const SeqPort *port = &all->ports[index];
  int outer = port->is_nested ? port->parent : index, found = -1;
  for (int i = 0; i < all->declared.count; i++)
    if (i != outer && all->ports[i].kind == SEQ_PORT_PIECES && all->ports[i].axis == all->ports[outer].axis)
      found = i;
  if (found < 0) return true;
  Site site = {all->site.e, all->site.slot, all->declared.items[index].along.span};
  const char *name = all->ports[found].name;
  if (found >= all->input_count)
    ERROR(site,
          "nothing can lie `along` the output `%s`, as its words are not known while its `pieces` are "
          "generated",
          name);
  else if (port->is_nested)
    ERROR(site, "nothing can lie `within` words that lie along `%s`, as those are repeated at each piece",
          name);
  else if (port->kind == SEQ_PORT_CHARS)
    ERROR(site, "`chars` cannot lie `along` `%s`, as a port along `pieces` has one value for each word",
          name);
  else if (found > index)
    ERROR(site, "`%s` gives its length to what lies along its `pieces`, so declare it first", name);
  else
    return (all->ports[found].is_cut_by_word = true);
  return false;
}

// How a column spells a missing number does not depend on who reads it.
static void share_missing(const Ports *all, const SeqPort *owner) {
  for (SeqPort *port = all->ports; port < all->ports + all->declared.count; port++) {
    if (port->missing || !holds_numbers(port) ||
        seq_count_shared_columns(port, owner) < seq_column_count(port))
      continue;
    port->missing = owner->missing;
    port->missing_number = owner->missing_number;
    port->expects_missing = true;
  }
}

// For ports that have no errors.
static bool is_declared_along_output(const Ports *all, int index) {
  for (int hops = 0;
       index < all->input_count && all->declared.items[index].along.text && hops < all->input_count; hops++)
    index = find_port(all, all->declared.items[index].along);
  return index >= all->input_count;
}

// An output `along` an input lies beside that input's past, unless the output's own past is elsewhere.
static void find_horizon_inputs(const Ports *all, int output) {
  int axis = all->ports[output].axis,
      past = axis == NO_AXIS ? -1 : seq_past_of_output(all->ports, all->input_count, output);
  for (int i = 0; i < all->input_count; i++)
    all->ports[i].holds_horizon |=
        axis != NO_AXIS && all->ports[i].axis == axis &&
        (is_declared_along_output(all, i) || (past >= 0 && all->ports[past].axis != axis));
}

const bool *declare_ports(Site site, Inputs declared, int input_count) {
  site.e->signature->input_count = input_count;
  Arena *arena = site.e->arena;
  bool *has_error = NEW_ARRAY(arena, bool, declared.count),
       *is_astray = NEW_ARRAY(arena, bool, declared.count);
  EACH(input, declared) has_error[input_index] = !declare_port(site, input);
  Ports all = {site, declared, site.e->signature->ports.items, has_error, input_count};
  EACH(input, declared) is_astray[input_index] = has_error[input_index] || !join_port(&all, input_index);
  EACH(input, declared)
    is_astray[input_index] = is_astray[input_index] || (input.along.text && !join_pieces(&all, input_index));
  EACH(input, declared) {
    Arguments options = has_error[input_index] ? (Arguments){0} : options_of(input);
    int errors = site.e->diagnostics->error_count;
    EACH(option, options) read_option(&all, input_index, option);
    is_astray[input_index] |= site.e->diagnostics->error_count > errors;
  }
  bool is_sound = true;
  EACH(input, declared) is_sound &= !is_astray[input_index];
  for (int output = input_count; is_sound && output < declared.count; output++)
    find_horizon_inputs(&all, output);
  EACH(input, declared)
    if (is_sound && all.ports[input_index].missing) share_missing(&all, &all.ports[input_index]);
  return is_astray;
}
