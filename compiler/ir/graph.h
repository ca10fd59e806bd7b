// A model as one flat dataflow graph, with every call inlined.
//
// A node is a value at every point of its axes, for every example. The only cycles pass through the first
// input of a DELAY.
#pragma once

#include "base/map.h"
#include "base/source.h"
#include "ir/axes.h"
#include "ir/ops.h"
#include "ir/shape.h"

#include <stdio.h>

typedef struct Node Node;
typedef LIST(Node *) Nodes;

// What an AXIS is for.
typedef enum { USE_NAMED, USE_IMPLIED, USE_STEPPED, USE_NONE } AxisUse;

struct Node {
  Op op;
  int id; // its place in the graph's list
  Shape shape;
  Axes axes;
  Node **inputs;
  int input_count;
  int axis; // that it works along, or NO_AXIS
  // The operation's row in ops.h says which of these it has.
  union {
    int weight, port;  // their places in the signature's lists
    int export, shown; // and in the graph's
    int given;         // as in LayerSignature
    int call, operand; // of C code
    int term;          // of the loss
    int stream;        // of random draws
    int distance;      // how many positions, or entries, it looks back. For a running sum, 1 or -1
    int dimension;     // of the matrix, that the vector runs along: 0 for an entry a row, 1 for one a column
    int to_axis;       // where what lay along `axis` comes to lie
    AxisUse use;
    SeqInitKind init;
    int payload; // whichever it is
  };
  int region; // 1 + its place in the graph's list of those, or 0
  double number;
  Size offset[2];
  bool is_branch;     // SELECT: it is a program's `if`
  bool is_transposed; // BLOCK
  bool is_uneven;     // BLOCK: it multiplies vectors whose entries no one scale would suit
  bool keeps_f32;     // MATMUL: its operands are not narrowed, whatever the precision
  bool is_recomputed; // the backward pass's own copy of a node, and so not to be shared with that
  bool is_locked;     // RANDOM, while elaborating: the same at all positions of a sequence
  bool is_operand;    // SPREAD, while elaborating: for an operation along the axis, and so a band's query too
  bool is_input;      // while elaborating, a RENAME of a `seq` input itself, a SUM_OVER that only names one's
                      // axis, or an UNKNOWN from a caller
  // While elaborating, before axes are known: the node whose axes will settle `axis` or `axes`.
  Node *along;
  Origin origin;
  const char *path; // of the equation that it is part of
  bool is_backward; // it is part of that equation's derivative
};

// A call of one of the prelude's definitions.
typedef struct {
  const char *definition;
  Strings defaults; // the settings that it does not give
  Origin origin;
} PreludeCall;

typedef struct {
  const char *path;
  Shape shape;
  int stack; // as in SeqWeight
  SeqInitKind init;
  double init_amount;
  bool is_computed; // these three as in SeqWeight
  double rate_factor, decay_factor;
  const PreludeCall *declarer; // NULL unless it is a `param` of the prelude
} Weight;

// A value that has a path.
typedef struct {
  const char *path;
  int shown;      // its place in a graph's `shown`
  int outermost;  // of its axes, or NO_AXIS for the first
  int vocabulary; // a token's port, or -1
} Named;

// As SeqPart.
typedef struct {
  SeqPartKind kind;
  Named value;
  int memory; // an alignment's axis, or NO_AXIS
} ReportPart;

// A number, or else a size that depends on a vocabulary.
typedef struct {
  double number;
  Size size;
} ForeignSetting;

// One call of an `extern` definition.
typedef struct {
  const char *name, *file;
  Strings operands; // the inputs, then the weights
  int input_count;
  LIST(ForeignSetting) settings;
} Foreign;

static inline const char *foreign_symbol(Arena *arena, const char *name, bool backward) {
  return arena_format(arena, "%s_%s", name, backward ? "backward" : "forward");
}

// Nodes that one kernel computes, for a tile of queries at a time against all the keys that those see.
typedef struct {
  int query, key; // axes
  Axes task_axes; // fixed ones, each of whose points can be done by itself
} Region;

typedef LIST(Region) Regions;

typedef struct Graph Graph;

// How a tensor that a layer is given follows from its caller's.
typedef enum {
  GIVEN_INPUT,
  GIVEN_STATE,   // as it is, or else zeros
  GIVEN_FLAG,    // 1 if there is that state, and otherwise 0
  GIVEN_SHIFTED, // what a shift by `distance` finds in that history, at its first positions
} GivenRole;

typedef struct {
  GivenRole role;
  int owner; // the port, or the state
  int distance;
  Shape shape;
  Axes axes;
} Given;

// What one call of a layer leaves for the next.
typedef struct {
  const char *path;
  int reach; // if not 0, it is a history: a value at so many of the last positions, the latest first
} LayerState;

// One definition, compiled for a caller that has the loss. Its model has inputs but no output. The results
// are what it returns and then each state, and take the place of the terms of a loss.
typedef struct {
  LIST(Given) givens; // the numbers after these are for the results' gradients
  LIST(LayerState) states;
  Ints earlier; // the reach of each sequence, after the framings, that holds positions of earlier calls
  const char *description;
} LayerSignature;

// What a model shows to the outside. All of its graphs share one.
typedef struct {
  const char *name;
  LIST(SeqPort) ports; // the inputs, and then the outputs
  int input_count;
  int lead; // as in SeqModel
  LIST(SeqSpelling) spellings;
  LIST(SeqLossTerm) losses;
  LIST(SeqFraming) framings;
  LIST(Weight) weights;
  LIST(SeqSetting) settings;
  LIST(Named) named;
  LIST(ReportPart) parts;
  LIST(SeqAlias) aliases;
  LIST(Foreign) foreigns;
  LIST(Axis) axes;
  Strings alignments;        // their paths
  const Graph *first_values; // exports those of the computed weights, in order
  LayerSignature *layer;     // or NULL
  const char *window_obstacle;
  int window_multiple; // as in SeqModel
  bool looks_ahead;    // along the output, if only in the loss
  bool detaches, smooths;
} Signature;

struct Graph {
  Arena *arena;
  const Signature *signature;
  Nodes nodes;   // after graph_finish: those that a root needs, each after its inputs but for a DELAY's first
  Nodes results; // as in SeqPlan, with NULL for any that it lacks. Or else none at all
  Nodes gradients;
  Nodes exports; // as SeqExport: the alignments, or for windows the states, and the readers of a HISTORY.
                 // A layer has the gradient of each of its givens
  Nodes shown;   // the named values, each once
  Regions regions;
  // New nodes take these.
  Origin origin;
  const char *path;
  bool is_backward;
  // Whether new nodes are simplified, and shared with equal ones.
  bool simplifies;
  Map shared;
  int spare_pieces; // see may_take_apart
};

Graph *graph_new(Arena *arena, const Signature *signature, bool simplifies);
// Drops what no result, gradient, export or shown value needs, and sorts the rest.
void graph_finish(Graph *graph);
// Of a finished graph. The copy still shares its signature, paths and origins.
Graph *graph_copy(Arena *arena, const Graph *graph);

static inline const SeqPort *lead_port(const Signature *signature) {
  return &signature->ports.items[signature->lead];
}
static inline int count_outputs(const Signature *signature) {
  return signature->ports.count - signature->input_count;
}
static inline bool reads_output(const Signature *signature, const Node *node) {
  return op_reads_port(node->op) && node->port >= signature->input_count;
}
static inline Node **result_of(const Graph *graph, int port, SeqResult result) {
  return &graph->results.items[seq_result_number(port - graph->signature->input_count, result)];
}
// The terms, which are a view of the results.
static inline Nodes losses_of(const Graph *graph) {
  int first = seq_result_number(count_outputs(graph->signature), 0);
  return graph->results.count ? (Nodes){graph->results.items + first, graph->results.count - first, 0}
                              : (Nodes){0};
}

static inline Axis axis_in(const Signature *signature, int axis) {
  if (axis_is_strip(axis)) return (Axis){AXIS_FIXED, "strip", -1, .length = axis % STRIP_AXIS_BIT};
  if (!axis_is_chunks(axis)) return signature->axes.items[axis_index(axis)];
  int original = axis - CHUNK_AXIS_BIT;
  return (Axis){AXIS_CHUNKS, "chunk", signature->axes.items[axis_index(original)].sequence,
                .original = original};
}
// The axis that a port's values lie along, or NO_AXIS.
static inline int axis_of_port(const Signature *signature, int index) {
  const SeqPort *port = &signature->ports.items[index];
  return port->is_nested ? nested_axis(signature->ports.items[port->parent].axis, index) : port->axis;
}
static inline int count_sequences(const Signature *signature) {
  return signature->ports.count + signature->framings.count;
}
// A port is its own, with a hop of 1.
static inline SeqFraming framing_in(const Signature *signature, int sequence) {
  int place = sequence - signature->ports.count;
  return place < 0 ? (SeqFraming){sequence, 1} : signature->framings.items[place];
}
// How many of its port's positions each of a ragged axis's stands for.
static inline int hop_of_axis(const Signature *signature, int axis) {
  return framing_in(signature, axis_in(signature, axis).sequence).hop;
}
static inline bool axis_is_band(const Signature *signature, int axis) {
  return axis != NO_AXIS && axis_in(signature, axis).kind == AXIS_BAND;
}
// Whether the axis is a band whose query is among `axes`, and so bounds it there.
static inline bool is_bounded_in(const Signature *signature, Axes axes, int axis) {
  return axis_is_band(signature, axis) && axes_hold(axes, axis_in(signature, axis).band.query);
}
// The first of them that is, or NO_AXIS.
int find_band(const Signature *signature, Axes axes);
// Whether it is the RENAME that shows a sequence along a band.
bool enters_band(const Signature *signature, const Node *node);
// The runtime moves a layer's tensors along at most two sequences, which it tells apart by their numbers.
bool fits_layer_tensor(const Signature *signature, Axes axes);
// Returns its number.
int add_axis(Arena *arena, Signature *signature, Axis axis);
// The product of the fixed axes' lengths.
int64_t count_fixed_points(const Signature *signature, Axes axes);

// Of a FRAMES or an OVERLAP.
typedef struct {
  int size, hop;
} Framing;
static inline Framing framing_of(const Node *node) {
  return (Framing){(int)node->offset[0].fixed, (int)node->offset[1].fixed};
}
// Whether it is one of the SHIFTs that an `overlap` with a hop of 1 is made of.
static inline bool is_overlap_tap(const Node *node) { return node->op == OP_SHIFT && framing_of(node).size; }
// The most frames that hold one position.
static inline int count_overlaps(Framing framing) { return seq_count_frames(framing.size, framing.hop); }

// Whether it is a DELAY that starts again from a checkpoint at each chunk.
static inline bool is_resumed(const Node *node) {
  return node->op == OP_DELAY && node->inputs[1]->op == OP_CHECKPOINT;
}

// Whether one of a graph's exports stands for the rows before the window that it reads.
static inline bool is_history_export(const Node *export) {
  return (export->op == OP_SHIFT || export->op == OP_FRAMES || export->op == OP_RENAME) &&
         export->inputs[0]->op == OP_HISTORY;
}

// Whether a layer is given it only for the backward pass.
static inline bool is_given_gradient(const Signature *signature, const Node *node) {
  return node->op == OP_GIVEN && node->given >= signature->layer->givens.count;
}

// Whether it adds to its result, which must be cleared first.
static inline bool is_accumulated(const Node *node) {
  return op_form(node->op) == FORM_ACCUMULATED || node->op == OP_OUTER_SUM || node->op == OP_WEIGHTED_SUM;
}
// Whether it is computed at the points of its inputs, and not at its own.
static inline bool works_at_inputs(const Node *node) {
  return is_accumulated(node) || op_form(node->op) == FORM_SCATTERED;
}
// Those points.
Axes work_axes(const Node *node);

// The type rules. Where ops.h says "given", they return what the node has.
Shape derive_shape(Arena *arena, const Node *node);
Axes derive_axes(const Node *node);

// NULL if the graph is sound, or else its first flaw.
const char *graph_verify(const Graph *graph);

const char *size_text(const Graph *graph, Size size);
const char *shape_text(const Graph *graph, Shape shape);
const char *axis_text(const Graph *graph, int axis);
const char *axes_text(const Graph *graph, Axes axes);
void node_print(FILE *out, const Graph *graph, const Node *node);
void graph_print(FILE *out, const Graph *graph);
