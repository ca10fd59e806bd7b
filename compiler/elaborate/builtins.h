// The functions that the language has built in. Each is written with the primitive operations, so none has
// a kernel or a derivative of its own.
#pragma once

#include "elaborate/elaborator.h"

enum { MAX_OPTIONS = 3, NO_LIMIT = 1 << 30 };

typedef struct {
  Site site;
  const Builtin *builtin;
  const Value *settings;
  Instance *instance; // for one that holds weights
  LIST(const Expr *) arguments;
  const Expr *options[MAX_OPTIONS]; // in the builtin's order, NULL where left out
  Nodes pieces;                     // what join_arguments has found
} Call;

// How the shape of a result can be told without the values of the inputs.
typedef enum {
  GIVES_OTHER, // it cannot
  GIVES_NUMBER,
  GIVES_ALIKE,    // that of its inputs
  GIVES_REDUCED,  // a number from one argument alone, and otherwise alike
  GIVES_SETTINGS, // the sizes in its brackets
  GIVES_LISTED,   // a vector as long as its argument says
  GIVES_DIAGONAL,
  GIVES_JOINED,
  GIVES_ALONG_AXIS, // what its `op` gives along the fixed axis that it names
  GIVES_FRAMED,     // the same, with the size in its brackets
  GIVES_AS_OP,      // what its `op` gives
} Gives;

struct Builtin {
  const char *name;
  Value (*run)(Call *call);
  Gives gives;
  int least, most; // arguments without a name
  const char *options[MAX_OPTIONS];
  Op op;                             // for a `run` that serves several, and GIVES_AS_OP
  int least_settings, most_settings; // all are sizes
  bool holds_weights;
  const char *setting_names[2]; // if they may be given by name
  const char *usage;            // for a call that gives an input as a setting or an option
  const char *excess_help;      // for a call with too many inputs, as another library would have them
};

// FAILED, with nothing reported, if nothing has that name.
Value builtin_value(Site site, const char *name);
void offer_builtins(Suggestion *nearest);
// Ends with a FAILED value, and starts with one if any has an error. NULL if their count is wrong.
const Value *builtin_settings(Site site, const Builtin *builtin, Arguments arguments);
static inline bool has_sizes(const Value *settings) { return settings && settings[0].kind == VALUE_SIZE; }
Shape shape_in_settings(const Value *sizes);
Value call_builtin(Site site, const Expr *expr, const Closure *closure, Instance *instance);

static inline Site argument_site(const Call *call, int index) {
  return site_of(call->site, call->arguments.items[index]);
}
Value argument_value(const Call *call, int index);
Node *argument_tensor(const Call *call, int index);
// One with exactly this rank.
Node *argument_of_rank(const Call *call, int index, int rank);
// FAILED unless it is a token.
Value argument_token(const Call *call, int index);
// All the arguments, and all members of those that are families, end to end.
Node *join_arguments(Call *call);

// vectors.c
Value run_elementwise(Call *call), run_relu(Call *call), run_dot(Call *call), run_outer(Call *call),
    run_concat(Call *call), run_transpose(Call *call), run_reshape(Call *call), run_one_hot(Call *call),
    run_size(Call *call), run_dense(Call *call), run_embed(Call *call), run_dropout(Call *call),
    run_noise(Call *call), run_range(Call *call), run_ones(Call *call);
// Standard normal draws, from two sets of uniform ones.
Node *make_normal(Graph *graph, Node *distance, Node *angle);

// initialisers.c
Value run_uniform(Call *call), run_normal(Call *call);

// diagonals.c
Value run_diag(Call *call);
Node *make_identity(Graph *graph, Shape shape);

// bands.c
Value run_past(Call *call), run_near(Call *call);

// wrappers.c
Value run_crf(Call *call), run_ctc(Call *call), run_quantiles(Call *call);

// frames.c
Value run_framing(Call *call);

// fixed_axes.c
Value run_split_or_join(Call *call);

// reductions.c
Value run_sum(Call *call), run_mean(Call *call), run_extreme(Call *call), run_softmax(Call *call),
    run_log_softmax(Call *call), run_cumsum(Call *call), run_cross_entropy(Call *call), run_move(Call *call),
    run_measure(Call *call), run_previous(Call *call), run_known(Call *call), run_logsumexp(Call *call),
    run_logmatmulexp(Call *call), run_argmax(Call *call);
// A cell may not look ahead along the axis that it steps along, and nor may anything that it calls.
void note_look_ahead(const Call *call, Node *axis);
Node *known_of(Graph *graph, const Node *port);
Node *cross_entropy(Graph *graph, Node *logits, Node *token);
Node *smooth_labels(Site site, Node *entropy, Node *logits, Node *token);
Node *log_total(Graph *graph, Node *logits);
// 1 if the first of the largest logits is the token's.
Node *is_likeliest(Graph *graph, Node *logits, Node *token);
