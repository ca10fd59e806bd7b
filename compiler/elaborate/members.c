// Families, and reading a value by its path.
//
// A path is followed through what was written, without evaluating the values on the way. That is what lets
// `rnn.h` feed the very call that `rnn` names.
#include "base/bounds.h"
#include "elaborate/builtins.h"

#include <stdlib.h>
#include <string.h>

static int compare_members(const void *left, const void *right) {
  const Slot *a = *(Slot *const *)left, *b = *(Slot *const *)right;
  return a->member != b->member ? (a->member > b->member) - (a->member < b->member)
                                : a->name.span.start - b->name.span.start;
}

static bool add_members(Site site, Slot *family, const Equation *equation) {
  Elaborator *e = site.e;
  int first = 0, last = 0;
  if (!as_whole(site_of(site, equation->first), evaluate(site, equation->first), "a member's number", &first))
    return false;
  if (!equation->last)
    last = first;
  else if (!as_whole(site_of(site, equation->last), evaluate(site, equation->last), "a member's number",
                     &last))
    return false;
  if ((int64_t)last - first + family->members.count >= MAX_FAMILY_MEMBERS) {
    ERROR(((Site){e, site.slot, equation->name.span}), "a family may have at most %d members",
          MAX_FAMILY_MEMBERS);
    return false;
  }
  if (!take_steps(site, 1)) return false;
  for (int k = first; k <= last; k++) {
    Slot *member = slot_new(e, (Slot){.kind = SLOT_EXPRESSION,
                                      .name = equation->name,
                                      .instance = family->instance,
                                      .equation = equation,
                                      .expr = equation->value,
                                      .is_member = true,
                                      .member = k,
                                      .path = family->path});
    if (family->weight_path) {
      const char *number = arena_format(e->arena, "%d", k);
      member->path = path_named(e->arena, family->path, number);
      member->weight_path = path_named(e->arena, family->weight_path, number);
    }
    PUSH(e->arena, family->members, member);
  }
  return true;
}

Value read_family(Site site, Slot *family) {
  EACH(equation, family->equations)
    if (!add_members(site, family, equation)) return FAILED;
  Slots members = family->members;
  if (members.count) qsort(members.items, (size_t)members.count, sizeof(Slot *), compare_members);
  for (int i = 1; i < members.count; i++) {
    if (members.items[i]->member != members.items[i - 1]->member) continue;
    site.span = members.items[i]->name.span;
    add_note(ERROR(site, "`%s` is defined twice", slot_label(site.e->arena, members.items[i])),
             members.items[i - 1]->name.span, "it was first defined here");
    return FAILED;
  }
  return (Value){.kind = VALUE_FAMILY, .family = family};
}

static Slot *find_member(Site site, const Slot *family, int wanted) {
  Slots members = family->members;
  for (int low = 0, high = members.count; low < high;) {
    int middle = (low + high) / 2;
    if (members.items[middle]->member == wanted) return members.items[middle];
    if (members.items[middle]->member < wanted)
      low = middle + 1;
    else
      high = middle;
  }
  Diagnostic *error = ERROR(site, "the family `%s` has no member %d", family->name.text, wanted);
  if (members.count)
    add_help(error, "its members go from %d to %d", members.items[0]->member,
             members.items[members.count - 1]->member);
  return NULL;
}

Slot *family_member(Site site, Slot *family, Arguments index) {
  if (read_slot(site, family).kind == VALUE_FAILED) return NULL;
  if (index.count != 1 || index.items[0].name.text) {
    ERROR(site, "a family's member is picked by one number");
    return NULL;
  }
  const Expr *expr = index.items[0].value;
  int wanted = 0;
  return as_whole(site_of(site, expr), evaluate(site, expr), "a member's number", &wanted)
             ? find_member(site, family, wanted)
             : NULL;
}

// An equation or a call. With neither, either an error has been reported or the expression is no path.
typedef struct {
  Slot *slot;
  Instance *instance;
  const View *view;
  bool failed;
  bool is_shared; // it was reached through a `shared` name, which stands for no one call
} Reference;

#define NO_PATH ((Reference){0})
#define BAD_PATH ((Reference){.failed = true})

typedef LIST(Instance *) Instances;

int branch_for(Site site, Value condition) {
  if (condition.kind == VALUE_FAILED || (site.e->is_trial && condition.kind == VALUE_SIZE))
    return BRANCH_FAILED;
  return condition.kind != VALUE_CONSTANT ? BRANCH_COMPUTED : condition.number != 0 ? 1 : 2;
}

int branch_taken(Site site, const Expr *expr) { return branch_for(site, evaluate(site, expr->operands[0])); }

static Reference follow_call(Site site, const Expr *call) {
  Value callee = evaluate_callee(site, call->operands[0]);
  if (callee.kind == VALUE_FAILED) return BAD_PATH;
  if (!closure_holds_weights(callee.closure)) return NO_PATH;
  Instance *instance = instantiate(site, call, callee.closure);
  return (Reference){.instance = instance, .failed = !instance};
}

// The calls that can hold weights, in the order of their names.
static bool find_calls(Site site, const Expr *expr, Instances *calls) {
  DESCEND(site);
  if (!take_steps(site, 1)) return false;
  int taken = expr->kind == EXPR_IF ? branch_taken(site, expr) : 0;
  if (taken) return taken != BRANCH_FAILED && find_calls(site, expr->operands[taken], calls);
  if (expr->kind == EXPR_CALL) {
    Reference call = follow_call(site, expr);
    if (call.failed) return false;
    if (call.instance) PUSH(site.e->arena, *calls, call.instance);
  }
  for (int i = 0; i < COUNT_OF(expr->operands) && expr->kind != EXPR_CALL; i++)
    if (expr->operands[i] && !find_calls(site, expr->operands[i], calls)) return false;
  EACH(argument, expr->arguments)
    if (!find_calls(site, argument.value, calls)) return false;
  return true;
}

static Reference follow(Site site, const Expr *expr);
static Reference member_of(Site site, Reference owner, Name name);

static const View *join_views(Elaborator *e, const View *near, const View *far) {
  if (!near || !far) return near ? near : far;
  e->steps++;
  return NEW(e->arena, View, near->input, join_views(e, near->next, far));
}

static Reference member_of_call(Site site, Instance *instance, Name name) {
  const Closure *closure = instance->closure;
  if (closure->builtin && is_unknown(read_slot(site, instance->result))) return BAD_PATH;
  Slot *slot = map_find_name(&instance->names, name.text);
  if (!slot && !closure->builtin && !strcmp(name.text, "result")) slot = instance->result;
  watch_member(site.e, name, closure, slot);
  if (slot) return (Reference){.slot = slot};
  site.span = name.span;
  Diagnostic *error = ERROR(site, "`%s` has no member `%s`", closure->name, name.text);
  Suggestion nearest = {.wanted = name.text};
  if (!strcmp(name.text, "T")) {
    add_help(error, "a matrix is turned by `transpose(S)`, and a column times a row is `outer(k, v)`");
    return BAD_PATH;
  }
  if (closure->builtin)
    add_help(error, "`dense` has `W` and, unless its bias is `none`, `b`; `embed` has `table`");
  else if (error->wants_help)
    offer_members(&nearest, closure->definition);
  add_suggestion(error, nearest);
  return BAD_PATH;
}

// What an input or an equation stands for, if that is itself a path or a call.
static Reference see_through(Site site, Slot *slot) {
  if (!slot->expr || (slot->kind != SLOT_EXPRESSION && slot->kind != SLOT_INPUT)) return NO_PATH;
  Reference target = follow((Site){site.e, slot->written_in, slot->expr->span}, slot->expr);
  if (slot->kind == SLOT_INPUT && is_seq_input(slot->input))
    target.view = join_views(site.e, target.view, NEW(site.e->arena, View, slot, NULL));
  return target;
}

typedef struct {
  const Equation *equation;
  const Expr *call;
} CallOfName;

typedef LIST(CallOfName) CallsOfName;

// Notes each name's first call in an equation, leaving out those under an `if`.
static void index_calls(Arena *arena, Map *index, const Equation *equation, const Expr *expr) {
  if (!expr || expr->kind == EXPR_IF) return;
  // An inner call comes first, as the outer may be given what is being looked for.
  for (int i = 0; i < COUNT_OF(expr->operands); i++) index_calls(arena, index, equation, expr->operands[i]);
  EACH(argument, expr->arguments) index_calls(arena, index, equation, argument.value);
  const Expr *callee = expr->kind == EXPR_CALL ? expr->operands[0] : NULL;
  if (callee && callee->kind == EXPR_BRACKETS) callee = callee->operands[0];
  if (!callee || callee->kind != EXPR_NAME) return;
  void **known = map_place(arena, index, callee->name.text, strlen(callee->name.text));
  CallsOfName *calls = *known = *known ? *known : NEW(arena, CallsOfName, 0);
  if (!calls->count || calls->items[calls->count - 1].equation != equation)
    PUSH(arena, *calls, (CallOfName){equation, expr});
}

static CallsOfName calls_of_name(Elaborator *e, const Definition *definition, const char *name) {
  void **index = map_place(e->arena, &e->calls_by_name, &definition, sizeof definition);
  if (!*index) {
    *index = NEW(e->arena, Map, 0);
    EACH(equation, definition->equations) index_calls(e->arena, *index, equation, equation->value);
  }
  const CallsOfName *calls = map_find_name(*index, name);
  return calls ? *calls : (CallsOfName){0};
}

// The slot in which an equation's value is evaluated, or for a family the first of them.
static Slot *slot_of_equation(Site site, const Instance *instance, const Equation *equation) {
  EACH(slot, instance->returns)
    if (slot->equation == equation) return slot;
  EACH(slot, instance->losses)
    if (slot->equation == equation) return slot;
  if (equation->kind == EQUATION_RETURN) return instance->result;
  Slot *slot = map_find_name(&instance->names, equation->name.text);
  if (equation->kind == EQUATION_NEXT) return slot->next;
  if (equation->kind == EQUATION_STATE) return slot->start->expr == equation->value ? slot->start : NULL;
  if (!equation->first) return slot;
  if (read_slot(site, slot).kind != VALUE_FAILED)
    EACH(member, slot->members)
      if (take_steps(site, 1) && member->equation == equation) return member;
  return NULL;
}

// Shared weights get their shapes from a call, so they are found through one.
static Reference member_of_shared(Site site, const Slot *shared, Name name) {
  CallsOfName calls = calls_of_name(site.e, shared->instance->closure->definition, shared->name.text);
  EACH(found, calls) {
    if (!take_steps(site, 1)) return BAD_PATH;
    Slot *caller = slot_of_equation(site, shared->instance, found.equation);
    if (!caller) continue;
    Reference member =
        member_of(site, follow_call((Site){site.e, caller, found.call->span}, found.call), name);
    member.is_shared = true;
    return member;
  }
  add_help(ERROR(site, "the weights of `%s` are made by calling it, and no equation beside it does",
                 shared->name.text),
           "read them through a call: after `let a = %s(...)`, `a.%s`", shared->name.text, name.text);
  return BAD_PATH;
}

static Reference member_of_equation(Site site, Slot *slot, Name name) {
  bool numbered = name.text[0] >= '0' && name.text[0] <= '9';
  long number = numbered ? strtol(name.text, NULL, 10) : 0;
  if (slot->kind == SLOT_FAMILY && numbered && number < MAX_NODES) {
    Slot *member = read_slot(site, slot).kind == VALUE_FAILED ? NULL : find_member(site, slot, (int)number);
    return (Reference){.slot = member, .failed = !member};
  }
  if (slot->kind == SLOT_KNOWN && (site.e->is_trial || is_unknown(slot->value))) return BAD_PATH;
  if (slot->kind == SLOT_SHARED) return member_of_shared(site, slot, name);
  if (slot->kind == SLOT_STATE && slot->start && !strcmp(name.text, "start"))
    return (Reference){.slot = slot->start};
  if (slot->kind == SLOT_STATE) slot = slot->next;

  Reference target = see_through(site, slot);
  if (target.failed) return target;
  if (target.slot || (target.instance && !numbered)) return member_of(site, target, name);
  Instances calls = {0};
  if (slot->kind == SLOT_EXPRESSION &&
      !find_calls((Site){site.e, slot->written_in, slot->expr->span}, slot->expr, &calls))
    return BAD_PATH;
  if (numbered && calls.count > 1 && number >= 1 && number <= calls.count)
    return (Reference){.instance = calls.items[number - 1]};
  if (!numbered && calls.count == 1) return member_of_call(site, calls.items[0], name);

  site.span = name.span;
  Diagnostic *error = ERROR(site, "`%s` has no member `%s`", slot_label(site.e->arena, slot), name.text);
  if (calls.count > 1)
    add_help(error, "it holds %d calls, which are `.1` to `.%d`", calls.count, calls.count);
  if (slot->kind == SLOT_FAMILY)
    add_help(error, "pick one of the family first: `%s[k].%s`", slot->name.text, name.text);
  return BAD_PATH;
}

// One that has been returned has been read by now. Another is read only if it is plainly a call of `crf` or
// the like, as any other equation may be waiting for its own member.
static const Wrapper *wrapper_in(Site site, Slot *slot) {
  if (!slot || slot->kind != SLOT_EXPRESSION) return NULL;
  if (slot->progress == UNREAD && slot->expr->kind == EXPR_CALL) {
    Value callee =
        evaluate_callee((Site){site.e, slot->written_in, slot->expr->span}, slot->expr->operands[0]);
    if (callee.kind != VALUE_FAILED && callee.closure->builtin && !closure_holds_weights(callee.closure))
      read_slot(site, slot);
  }
  return slot->progress == READ && slot->value.kind == VALUE_WRAPPED ? slot->value.wrapper : NULL;
}

static Reference member_of(Site site, Reference owner, Name name) {
  DESCEND(site);
  if (owner.failed || !take_steps(site, 1)) return BAD_PATH;
  Reference member = BAD_PATH;
  const Wrapper *wrapper = !strcmp(name.text, "loss") ? wrapper_in(site, owner.slot) : NULL;
  if (wrapper) {
    member.failed = !(member.slot = loss_of_wrapper(site, wrapper));
  } else if (owner.instance) {
    member = member_of_call(site, owner.instance, name);
  } else if (!owner.slot) {
    ERROR(site, "only a call, or a name for one, has members");
  } else if (owner.slot->aliasing) {
    ERROR(site, "finding `%s.%s` needs that very member", owner.slot->name.text, name.text);
  } else {
    owner.slot->aliasing = true;
    member = member_of_equation(site, owner.slot, name);
    owner.slot->aliasing = false;
  }
  member.view = join_views(site.e, member.view, owner.view);
  member.is_shared |= owner.is_shared;
  return member;
}

static Reference with_prime(Site site, Reference reference, const Expr *expr) {
  if (!expr->primed || reference.failed) return reference;
  reference.slot = reference.slot ? reference.slot->next : NULL;
  if (reference.slot) return reference;
  ERROR(site, "`%s` is not a state, so there is no `%s'`", expr->name.text, expr->name.text);
  return BAD_PATH;
}

static Reference follow(Site site, const Expr *expr) {
  site = site_of(site, expr);
  DESCEND(site);
  if (!take_steps(site, 1)) return BAD_PATH;
  switch (expr->kind) {
  case EXPR_NAME: {
    Slot *slot = find_slot(site, expr->name.text, false);
    if (!slot) return read_name(site, expr, false).kind == VALUE_FAILED ? BAD_PATH : NO_PATH;
    return with_prime(site, (Reference){.slot = slot}, expr);
  }
  case EXPR_MEMBER:
    return with_prime(site, member_of(site, follow(site, expr->operands[0]), expr->name), expr);
  case EXPR_CALL: return follow_call(site, expr);
  case EXPR_IF: {
    int taken = branch_taken(site, expr);
    if (taken == BRANCH_FAILED) return BAD_PATH;
    return taken ? follow(site, expr->operands[taken]) : NO_PATH;
  }
  case EXPR_BRACKETS: {
    Reference family = follow(site, expr->operands[0]);
    if (!family.slot || family.slot->kind != SLOT_FAMILY) return (Reference){.failed = family.failed};
    family.slot = family_member(site, family.slot, expr->arguments);
    return family.slot ? family : BAD_PATH;
  }
  case EXPR_NUMBER:
  case EXPR_STRING:
  case EXPR_BUILTIN:
  case EXPR_UNARY:
  case EXPR_BINARY:
  case EXPR_VECTOR:
  case EXPR_SLICE: break;
  }
  return NO_PATH;
}

static Slot *slot_of(Reference reference) {
  return reference.instance ? reference.instance->result : reference.slot;
}

Slot *slot_at_path(Site site, const Expr *expr) { return slot_of(follow(site, expr)); }

Slot *aliased_by(Elaborator *e, Slot *slot, Instance **call) {
  Reference target = see_through((Site){e, slot, slot->name.span}, slot);
  *call = target.instance;
  return target.slot;
}

Value read_member(Site site, const Expr *expr) {
  Reference member = follow(site, expr);
  Value value = slot_of(member) ? read_slot(site, slot_of(member)) : FAILED;
  if (slot_of(member) && slot_of(member)->instance != site.slot->instance)
    value = out_of_bands(site, slot_of(member)->instance, value);
  if (!member.is_shared || value.kind == VALUE_FAILED) return through_view(site, value, member.view);
  if (value.kind == VALUE_TENSOR && value.node->op == OP_WEIGHT) return value;
  add_help(ERROR(site, "only weights are shared, and `%s` is not one", expr->name.text),
           "each call has its own values; read this one through the name of a call");
  return FAILED;
}

Value through_view(Site site, Value value, const View *view) {
  if (value.kind == VALUE_FAMILY) value.view = join_views(site.e, value.view, view);
  bool has_node = value.kind == VALUE_TENSOR || value.kind == VALUE_DIAGONAL || value.kind == VALUE_TOKEN;
  for (; view && has_node; view = view->next) {
    if (view->next && !take_steps(site, 1)) return FAILED;
    Site argument = {site.e, view->input->written_in, view->input->expr->span};
    value.node =
        make(graph_at(argument), NODE(OP_RENAME, INPUTS(value.node), .along = view->input->instance->axis));
  }
  return value;
}
