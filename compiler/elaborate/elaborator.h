// The inside of elaboration.
//
// Every call becomes an Instance, and every name in it a Slot that is evaluated when it is first read and
// then remembered. So the order of equations does not matter, and a cycle is a slot that is read while it is
// being evaluated. A state breaks a cycle because its value, a DELAY, needs only its declared shape.
//
// Shapes are checked as nodes are made. Axes may depend on a cycle, so they are solved afterwards.
#pragma once

#include "elaborate/elaborate.h"
#include "ir/build.h"

typedef struct Elaborator Elaborator;
typedef struct Slot Slot;
typedef struct Instance Instance;
typedef struct Builtin Builtin;
typedef struct Closure Closure;
typedef struct PathNode PathNode;
typedef struct Wrapper Wrapper;
typedef LIST(Slot *) Slots;

// The `seq` inputs that a member was read through, the nearest to the member first.
typedef struct View {
  Slot *input;
  const struct View *next;
} View;

typedef enum {
  VALUE_FAILED, // already reported, so whatever uses it stays silent
  VALUE_CONSTANT,
  VALUE_SIZE, // a whole number that depends on a vocabulary
  VALUE_TENSOR,
  VALUE_DIAGONAL, // `diag(v)`, whose node is v
  VALUE_TOKEN,
  VALUE_AXIS, // a fixed one
  VALUE_FAMILY,
  VALUE_DEFINITION,
  VALUE_INITIALISER, // a draw, or a number that is made of draws
  VALUE_WRAPPED,     // by `crf` or the like, for `return`
  VALUE_NONE,
  VALUE_STRING,
} ValueKind;

typedef struct {
  ValueKind kind;
  bool is_output_port;
  bool may_be_absent; // a token that is -1 where there is none, as before the first label
  union {
    Size size;
    int axis;
    double number;
    struct {
      Node *node;
      int vocabulary; // a token's port
    };
    struct {
      Slot *family;
      const View *view;
    };
    const Closure *closure;
    Wrapper *wrapper;
    const char *text; // of a string
  };
} Value;

#define FAILED ((Value){.kind = VALUE_FAILED})
static inline Value constant_value(double number) {
  return (Value){.kind = VALUE_CONSTANT, .number = number};
}
static inline Value tensor_value(Node *node) {
  return node ? (Value){.kind = VALUE_TENSOR, .node = node} : FAILED;
}
static inline Value size_value(Size size) {
  return size.terms ? (Value){.kind = VALUE_SIZE, .size = size} : constant_value((double)size.fixed);
}

// Something that can be called.
struct Closure {
  const char *name;
  const Builtin *builtin; // or else:
  const Definition *definition;
  const Module *module;
  const Value *settings;      // NULL until they are given
  const Value *const *preset; // those that have been given, and before that only by name, or NULL
  const Instance *named_in;   // where its name was written, which is how recursion is told from nesting
  PathNode *shared;           // where its weights are, if not with each call
};

typedef enum {
  SLOT_KNOWN,
  SLOT_EXPRESSION, // a constant, a `let`, a family's member, a state's next value, a `return`
  SLOT_INPUT,
  SLOT_AXIS,
  SLOT_PARAM,
  SLOT_INITIALISER, // read late, since it may need weights that are declared by what reads its own
  SLOT_STATE,
  SLOT_SHARED,
  SLOT_FAMILY,
  SLOT_BUILTIN, // the result of a call of `dense` or `embed`
  SLOT_FOREIGN, // the result of a call of C code
} SlotKind;

typedef struct {
  Node *node;    // NULL after an error
  bool is_first; // of the calls that share it, so that this one's initialiser and options count
} DeclaredWeight;

// A weight whose initialiser is an expression.
typedef struct {
  const Node *weight, *value;
  Origin origin;
} ComputedWeight;

struct Slot {
  SlotKind kind;
  Name name;
  Instance *instance; // NULL at the top level
  const Module *module;
  const Equation *equation;
  const Expr *expr;
  Slot *written_in; // the slot in whose scope `expr` stands, which is this one but for an argument
  const Input *input;
  enum { UNREAD, READING, READ } progress;
  Value value;
  Slot *reader;  // while READING
  bool aliasing; // while its expression is being followed to a member
  bool is_inferred;
  const Shape *inferred; // NULL if the shape cannot be told before the value
  PathNode *path, *weight_path;
  Map calls;          // from Expr * to Instance *
  Slot *next, *start; // a state's
  DeclaredWeight initialised;
  // A family has its equations, and once read its members, in order. A member has its number.
  Equations equations;
  Slots members;
  bool is_member;
  int member;
};

struct Instance {
  const Closure *closure;
  const Expr *call; // NULL for the model
  Slot *caller;
  CallSite site;
  int depth; // how many calls it lies in, itself included
  Map names;
  Slot *result; // NULL for the model, which has
  Slots returns, losses;
  bool is_unnamed; // it is part of a default loss, which has no members
  Slots inputs;
  Slots fixed_axes; // that it declares
  Nodes near_bands; // that it has made so far
  Node *axis;       // for what steps, an AXIS
  PathNode *path, *weight_path;
};

// A call of `crf`, `ctc` or `quantiles`.
struct Wrapper {
  SeqOutputForm form;
  const char *name;
  Node *value, *setting; // the latter is the moves, or the levels
  Span value_span, setting_span;
  Slot *loss; // once it has been returned
};

// A rule that can be checked only once the axes are known. `node` is made for the construct that the rule is
// about, so that a breach spoils nothing else.
typedef enum {
  MUST_BE_SEQUENCE,  // `node` varies along something
  MUST_BE_STATE,     // `node` is a DELAY whose start and next value keep to its axes, and to `other`'s
  MUST_LEAVE_MEMORY, // `node` does not vary along `other`
  MUST_SPARE_CELL,   // `node`, which looks ahead, does not work along `other`, the axis of `cell`
  MUST_LEAVE_WORDS,  // `node`, a loss, varies along no nested axis
  MUST_BE_FRAMES,    // `node` varies along one input or its frames, for the port `other`
  MUST_FIT_OUTPUT,   // `node` varies along no more than `other`
} Rule;

typedef struct {
  Rule rule;
  Node *node, *other;
  Origin origin;
  const char *name;
  const Instance *cell;
} Obligation;

// An input of an AXIS, to be filled in once `source` can be read without closing a cycle.
typedef struct {
  Node **input;
  Slot *source;
} Deferred;

// A shape that was told before the value.
typedef struct {
  Slot *source;
  Shape shape;
} InferredShape;

typedef struct {
  int first_node;
  PathNode *path;
} PathMark;

typedef struct {
  Node *weights, *axis;
  const Instance *instance;
} AxisSoftmax;

// What a call of `past` or `near` asks for.
typedef struct {
  const char *name;
  bool is_past;
  int behind, ahead;
  const Instance *owner;
} BandRequest;

struct Elaborator {
  Arena *arena;
  Diagnostics *diagnostics;
  Diagnostics *certain; // the same, except where uncalled.c drops the others
  bool is_trial; // of definitions that nothing calls, in which every size that is not fixed is a setting
  Program *program;
  Graph *graph;
  Signature *signature;
  Slots slots; // all of them, so that those that nothing reads are checked too
  int slots_read, deferred_read;
  Slot *reading;
  int depth, steps, random_streams;
  bool halted;
  LIST(Deferred) deferred;
  LIST(InferredShape) inferred_shapes;
  LIST(Obligation) obligations;
  LIST(PathNode *) weight_paths;
  LIST(ComputedWeight) computed_weights;
  LIST(PathMark) path_marks;
  LIST(Span) axis_declarations; // of the fixed ones, by their place in the table
  Map foreign_names;
  Map called;                             // by Definition *
  Map calls_by_name;                      // by Definition *, for members.c
  Map bands;                              // by node, its BandRequest
  Map band_axes, band_exits, near_counts; // for bands.c
  Map framings, frames_axes;              // for frames.c
  Map spellings;                          // by port and text
  Map ranges;                             // by node and depth, for state.c
  // By node id, once axes are solved: whether it has an error or depends on one, and what depends on it.
  bool *spoilt;
  Nodes *dependants;
  LIST(AxisSoftmax) softmaxes;
  Map probabilities; // nodes known to be a softmax
};

// Where an expression is evaluated and blamed.
typedef struct {
  Elaborator *e;
  Slot *slot;
  Span span;
} Site;

static inline Site site_of(Site site, const Expr *expr) { return (Site){site.e, site.slot, expr->span}; }
Origin site_origin(Site site);
// The graph, with new nodes blamed on the site. Evaluating anything else undoes that.
Graph *graph_at(Site site);
#define ERROR(site, ...) error_at((site).e->diagnostics, site_origin(site), __VA_ARGS__)
static inline const char *plural(int count) { return count == 1 ? "" : "s"; }
void oblige(Site site, Rule rule, Node *node, Node *other, const char *name);

// model.c
Elaborator *elaborator_new(Arena *arena, Program *program, Diagnostics *diagnostics);
// Returns the main file's model, as declare_module does.
const Definition *declare_program(Elaborator *e);
Site top_of_program(Elaborator *e);
// Declares a model's ports and equations, and gives the ports' values.
Instance *declare_root(Site top, const Definition *definition, Value **values);
// Reads and checks all that is left. `root` may be NULL. False after any error.
bool check_program(Elaborator *e, const Instance *root);

// outputs.c
// Reads the model's `return`s and its `loss`es, and gives the graph its results. `ports` has their values.
void read_outputs(Elaborator *e, Instance *model, const Value *ports);
// For when all has been read, and before any check needs the lead.
void choose_lead(Elaborator *e);
// What a `return` gives a port, spread along its axis if `spreads`. NULL after an error.
Node *fit_to_output(Site site, Value value, Value target, bool spreads);
// Of numbers, over what is `known`, which may be NULL for all.
Node *mean_squared_error(Graph *graph, Node *output, Node *target, Node *known);
// For a graph that has been checked.
void finish_losses(Elaborator *e);
// False for a layer, and after any error that leaves an output without its value.
bool has_outputs(const Graph *graph);

// wrappers.c
// Binds it to its output, and sets that one's results. Returns the default loss, or NULL after an error.
Node *unwrap_output(Site site, Wrapper *wrapper, Value target, Node *known);
// NULL after an error.
Slot *loss_of_wrapper(Site site, const Wrapper *wrapper);
// Also notes which sequence they are.
bool check_frames_of_ctc(Elaborator *e, Obligation rule);

// definitions.c
// Returns the file's model, unless it has none or that has an error of form.
const Definition *declare_module(Elaborator *e, Module *module);
Closure *closure_of(Arena *arena, const Module *module, const Definition *definition);
bool is_seq_input(const Input *input);
static inline bool kind_steps(DefinitionKind kind) {
  return kind == DEFINITION_CELL || kind == DEFINITION_ATTENTION || kind == DEFINITION_DECODER;
}

// effort.c
static inline void ascend(Elaborator *const *e) { (*e)->depth--; }
// Counts a level of recursion, until the function returns. Every cycle of calls has one.
#define DESCEND(site)                                                                                        \
  __attribute__((cleanup(ascend))) Elaborator *const descended = (site).e;                                   \
  descended->depth++
// Whatever is done with a size takes a step for each vocabulary in it.
int steps_for_sizes(const Value *value);
// Counts work, and checks the limits. A step is about what one term of an expression takes. False once
// halted.
bool take_steps(Site site, int steps);
// For a call inside `depth` others.
bool may_call_at(Site site, int depth);
// Reports that a limit is passed.
void halt(Site site, const char *message);

// slots.c
// For a call that has failed before its arguments were looked at. They may have errors of their own.
void check_arguments_later(Site site, const Expr *call);
// A slot for an expression whose value is not needed yet. read_everything gets to it.
Slot *slot_for_later(Site site, const Expr *expr);
Slot *slot_new(Elaborator *e, Slot description);
Value read_slot(Site site, Slot *slot);
Slot *find_slot(Site site, const char *name, bool called);
Value read_name(Site site, const Expr *expr, bool called);
void read_everything(Elaborator *e);
const char *slot_label(Arena *arena, const Slot *slot);
void offer_members(Suggestion *nearest, const Definition *definition);

// settings.c
// Its place in the list, or -1.
int find_setting(Arguments declared, const char *name);
// Whether the setting at that place has been given, and is not left to its default.
bool is_preset(const Closure *closure, int index);
Value apply_settings(Site site, const Closure *closure, Arguments arguments);

// calls.c
Value evaluate_callee(Site site, const Expr *expr);
bool closure_holds_weights(const Closure *closure);
Instance *instantiate(Site site, const Expr *call, const Closure *closure);
// The AXIS that a call's equations step along, if any.
Node *step_axis_of(const Instance *instance);
void declare_equations(Elaborator *e, Instance *instance);
Value read_input(Site site, Slot *input);
Value check_result(Site site, Value result);
void report_wide_score(Site site, const char *found);
// Where the call was written.
Site call_site_of(Site site, const Instance *instance);
bool may_hold(Site site, bool state);

// foreign.c
void check_foreign(Elaborator *e, const Definition *definition);
// For both, the site's slot is a SLOT_FOREIGN.
bool foreign_result_shape(Site site, Shape *shape);
Value read_foreign(Site site);

// state.c
Value read_state(Site site, Slot *state);
void close_state(Elaborator *e, Slot *state);
void check_gate(Site site, Value gate);

// fixed_axes.c
Value read_axis(Site site, const Slot *slot);
// Tells how to be rid of the first fixed one of these.
void advise_joining(Elaborator *e, Diagnostic *error, Axes axes);
// NO_AXIS after an error. `what` needs one.
int evaluate_fixed_axis(Site site, const Expr *expr, const char *what);
// The same for a bare name, with NO_AXIS and no error if it names anything else. It evaluates no value.
int find_fixed_axis(Site site, const Expr *expr);
// What stands for the axis among an AXIS's inputs.
Node *mark_fixed_axis(Graph *graph, int axis);
bool marks_fixed_axis(const Node *node);
// What SPLIT or JOIN gives. False if there is no such shape.
bool shape_along(const Graph *graph, Op op, Shape shape, int axis, Shape *result);
// For use once axes are solved. The first gives each point's value, in the order of `join`.
Nodes pick_fixed_points(Graph *graph, Node *node, int most);
Node *average_fixed_points(Graph *graph, Node *node);

// bands.c
// NULL unless the node is a call of `past` or `near`.
const BandRequest *band_request(const Elaborator *e, const Node *node);
// A member as it is seen from outside `owner`: along the sequences that this took `near` of.
Value out_of_bands(Site site, Instance *owner, Value value);
// These settle the axes of those two kinds of RENAME. The second leaves any other alone.
Axes solve_band(Elaborator *e, Node *node);
void solve_band_exit(const Elaborator *e, Node *node);
// Whether the node is sound. If not, it says why.
bool check_bands(Elaborator *e, const Node *node);

// frames.c
// False if the settings have an error.
bool read_framing(Site site, const char *name, const Value *settings, Framing *framing);
// What FRAMES or OVERLAP makes of a shape in the end. False if there is no such shape.
bool shape_of_framing(Arena *arena, Op op, Shape shape, Framing framing, Shape *result);
// The axis of a port or of its frames, which is no copy.
int axis_of_sequence(Elaborator *e, int sequence);
Axes solve_framing(Elaborator *e, Node *node);
bool check_framing(Elaborator *e, const Node *node);

// nested.c
bool check_nesting(Elaborator *e, const Node *node);
void check_nested_flow(Elaborator *e);

// members.c
Value read_family(Site site, Slot *family);
Slot *family_member(Site site, Slot *family, Arguments index);
// Which of an `if`'s operands its condition picks, or else one of these.
enum { BRANCH_FAILED = -1, BRANCH_COMPUTED = 0 };
int branch_for(Site site, Value condition);
int branch_taken(Site site, const Expr *expr);
// What a name, a member or a call stands for, unread. NULL for anything else, and after an error.
Slot *slot_at_path(Site site, const Expr *expr);
// Where the members of an input or an equation are looked for: in another slot, in a call, or in neither.
Slot *aliased_by(Elaborator *e, Slot *slot, Instance **call);
Value read_member(Site site, const Expr *expr);
Value through_view(Site site, Value value, const View *view);

// expression.c
Value evaluate(Site site, const Expr *expr);
Value combine(Site site, Op op, const char *name, int count, const Value *values, const Span *spans);
// `found` where there is a token, and otherwise zeros.
Node *unless_absent(Graph *graph, Value token, Node *found);
Node *pick_entry(Graph *graph, Node *vector, Node *index);
// Where a slice of something of shape `whole` starts, and its shape.
bool evaluate_bounds(Site site, const Expr *slice, Shape whole, Size *first, Shape *part);

// diagonals.c
// Whether the operation only scales a diagonal by a number, and so gives another.
bool keeps_diagonal(Op op, const Value *values);
Value scale_diagonal(Site site, Op op, const Value *values);
// One side or both is a diagonal, any other is a tensor, and their sizes fit.
Value multiply_by_diagonal(Site site, Value left, Value right);
// The matrix itself.
Node *make_diagonal(Graph *graph, Value diagonal);

// infer_shape.c
// False if only the value can tell.
bool infer_size(Site site, const Expr *expr, Size *size);
void check_inferred_shapes(Elaborator *e);

// lookup.c
void look_up_names(Elaborator *e, const Module *module, const Definition *definition);

// uncalled.c
void check_uncalled(const Elaborator *real);
// Where to report that two shapes differ.
Diagnostics *for_mismatch(const Elaborator *e, Shape a, Shape b);

// watch.c: these do nothing unless `examine` is running.
void watch_value(Elaborator *e, const Expr *expr, Value value);
void watch_slot(Elaborator *e, const Slot *slot);
// `member` is NULL if the owner has none of that name.
void watch_member(Elaborator *e, Name name, const Closure *owner, const Slot *member);

// unused.c
// `model` is NULL if the main file has none.
void report_unused(Elaborator *e, const Instance *model);

// values.c: each reports what does not fit, and is silent about a value that has failed.
const char *describe(Site site, Value value);
// What has an error inside, but a shape that is certain, so that its uses can still be checked.
Value unknown_of_shape(Site site, Shape shape);
bool is_unknown(Value value);
// Of a tensor or a diagonal.
Shape shape_of(Value value);
Node *as_tensor(Site site, Value value);
bool as_constant(Site site, Value value, const char *what, double *number);
bool as_whole(Site site, Value value, const char *what, int *whole);
bool as_size(Site site, Value value, Size *size);
bool evaluate_shape(Site site, const Expr *expr, Shape *shape);
// With the smallest vocabularies.
double count_numbers(Shape shape);
bool check_length(Site site, Shape shape);
// Whether 0 <= index <= end, whatever the vocabularies.
bool index_within(Arena *arena, Size index, Size end);

// paths.c
PathNode *path_root(Arena *arena);
PathNode *path_named(Arena *arena, PathNode *parent, const char *name);
// About how many bytes its path has: the numbers of calls are left out.
int path_length(const PathNode *node);
// For `result`, `loss` and `start`, which an equation may also be named.
PathNode *path_apart(Arena *arena, PathNode *parent, const char *name);
PathNode *path_of_call(Arena *arena, PathNode *equation, const Expr *call);
// `axis` is a fixed one that it lies along, or NO_AXIS.
DeclaredWeight declare_weight(Site site, PathNode *node, Shape shape, int axis);
// These two are for when all calls have been made.
const char *path_text(Arena *arena, PathNode *node);
void assign_paths(Elaborator *e);

// initialisers.c
Value make_draw(Site site, SeqInitKind kind, double amount);
// Whether it is a finite number or a lone draw, which the runtime makes by itself.
bool is_plain_initialiser(Value value, SeqInitKind *kind, double *amount);
bool suits_draw(Elaborator *e, Origin origin, SeqInitKind kind, Shape shape);
void initialise(Site site, DeclaredWeight weight, Value value);
void initialise_later(Site site, DeclaredWeight weight, const Expr *expr);
Value read_initialiser(Site site, const Slot *slot);
void read_factors(Site site, DeclaredWeight weight, Arguments factors);

// first_values.c
// For a graph that has been checked.
void extract_first_values(Elaborator *e);
// By node id, whether it depends on a DRAW.
bool *find_drawn(const Graph *graph);

// alignments.c
typedef struct {
  Node *weights;
  const char *path;
  int memory;       // the axis that they are spread over
  bool is_declared; // they are an `attention`'s, and not just a softmax along an axis
} Alignment;

typedef LIST(Alignment) Alignments;

Alignments find_alignments(Elaborator *e);
void export_alignments(Elaborator *e, Alignments alignments);

// named.c
void list_named_values(Elaborator *e, Alignments alignments);

// ports.c
// Returns, for each, whether its declaration has an error.
const bool *declare_ports(Site site, Inputs declared, int input_count);
// train_block.c
void read_train_block(Site site, TrainBlock block);
// The setting that a name usually stands for, whatever its case and underscores. NULL if there is none.
const char *train_setting_like(const char *name);

// solve.c
Node *axis_of(Site site, const Expr *expr);
Node *axis_of_node(Graph *graph, Node *node);
Node *spread_along(Graph *graph, Node *x, Shape shape, Node *along);
// The same, for an operation along the AXIS.
Node *spread_over(Graph *graph, Node *x, Node *axis);
int add_copy_of_axis(Elaborator *e, int axis);
// Returns all nodes, each after what it needs wherever no cycle prevents that.
Nodes solve_axes(Elaborator *e);
Axes input_axes(const Node *node);
// Those that an AXIS may stand for. After `over:`, a value along a band means that, and not its query.
Axes named_axes(const Signature *signature, const Node *axis);
bool steps_with_caller(const Node *axis);

// check.c
// Is false, for the rule that it reports.
#define BREACH(error, ...) (add_help(error, __VA_ARGS__), false)
void check_graph(Elaborator *e, Nodes order);
// Marks a node that has had its error, so that nothing that follows from it gets another.
void spoil(Elaborator *e, Node *node);
const char *axes_in_words(const Graph *graph, Axes axes);

// check_flow.c
void check_cycles(Elaborator *e);
void check_causality(Elaborator *e);
