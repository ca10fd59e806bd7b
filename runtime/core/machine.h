// Runs a model's plans on a batch. A machine holds one thread's working memory, which it keeps from call to
// call; any number of machines may share one set of packed weights.
//
// Calls that return false ran out of memory, met a batch of more than 2^30 rows, or were failed by a device.
#pragma once

#include "core/bytes.h"
#include "core/weights.h"

// One port's value in one example.
typedef struct {
  union {
    const int32_t *tokens; // [length], without an end token. In a nested port, one follows each word
    const float *numbers;  // [length][the port's width]
  };
  int32_t length; // 1 for a port that is no sequence
  // A port has marks of one kind, and whatever stores or copies a field need not ask which.
  union {
    const uint8_t *missing;  // [length][width], not 0 where the value is a stand-in. May be NULL if none is
    const uint8_t *is_later; // [length], of `pieces` that are cut by word: 0 at the first of each word
  };
} SeqField;

// A stand-in's mark is 1 if the data has no value. From here on, it numbers a label that training did not
// see.
enum { SEQ_FIRST_NEW_LABEL = 2, SEQ_MOST_NEW_LABELS = UINT8_MAX + 1 - SEQ_FIRST_NEW_LABEL };

// Its number in SeqVocabularies.new_labels, or below 0 if the position has none.
static inline int32_t seq_new_label(const SeqField *field, size_t at) {
  return (field->missing ? field->missing[at] : 0) - SEQ_FIRST_NEW_LABEL;
}

static inline bool seq_is_known(const SeqField *field, size_t at) {
  return !field->missing || !field->missing[at];
}

// `pieces` may be NULL.
static inline bool seq_is_later_piece(const SeqField *pieces, int32_t at) {
  return pieces && pieces->is_later && pieces->is_later[at];
}

// Some positions of the lead's axis, at least one. Inputs along other axes stay whole.
typedef struct {
  int32_t first, count;
  float *state; // [seq_state_length]: zeros before the first window. Running one leaves it ready for the next
} SeqWindow;

typedef struct {
  const SeqField *fields;  // [ports]; in prediction the outputs' may be all zeros
  uint32_t id;             // random draws follow from this, not from the example's place in a batch
  const SeqWindow *window; // NULL for the whole example. In a batch, all have one or none
} SeqExample;

// The pieces along whose words a port lies, or NULL.
static inline const SeqField *seq_pieces_under(const SeqModel *model, const SeqExample *example,
                                               int32_t port) {
  return seq_lies_along_pieces(model->ports, port) ? &example->fields[model->ports[port].axis] : NULL;
}

typedef struct {
  const SeqExample *examples;
  int32_t count; // may be 0
  uint32_t random_key;
} SeqBatch;

// The SeqOp.foreign of what this thread is running, so that a crash in C code can be blamed on it.
extern _Thread_local int32_t seq_running_foreign;

SeqMachine *seq_machine_new(const SeqWeights *weights);
void seq_machine_free(SeqMachine *machine);
// What training takes for `training`, which is at first true, and its label smoothing, at first 0.
void seq_machine_set_mode(SeqMachine *machine, bool training, float smoothing);
// And for `progress`, which is at first 1.
void seq_machine_set_progress(SeqMachine *machine, float progress);
// Training then leaves out what only these weights need, and their gradients mean nothing. The list is
// borrowed.
void seq_machine_freeze(SeqMachine *machine, const bool *frozen /* [weights] */);
void seq_machine_watch(SeqMachine *machine, SeqWatcher *watcher);

// Threads that help one machine, by sharing out each kernel that is large enough.
typedef struct SeqTeam {
  // Runs task(context, i) for each i below `count`, and waits for all.
  void (*run)(struct SeqTeam *self, int32_t count, void (*task)(void *context, int32_t index), void *context);
  int32_t count;
  // In training, each thread after the first has a gradient of its own, which starts as zeros. The machine
  // marks the weights that they may have added to, so that the rest is never touched.
  float **gradients; // [count]
  bool *is_added_to; // [weights]
} SeqTeam;

// With NULL it works alone again. The team must last until then, and its count stay as it is.
void seq_machine_join(SeqMachine *machine, SeqTeam *team);

// Is told as each op of a plan ends, and with an `op` of -1 just before the first begins.
typedef struct SeqStopwatch {
  void (*lap)(struct SeqStopwatch *self, int32_t op, int64_t rows);
} SeqStopwatch;

void seq_machine_time(SeqMachine *machine, SeqStopwatch *stopwatch);

// The positions that an example has in a sequence, generated text's end token included.
int32_t seq_position_count(const SeqModel *model, const SeqExample *example, int32_t sequence);
// How many floats a plan for windows carries along for this example, up to so many positions. A state grows
// only at its end, and only if the program keeps its whole past.
size_t seq_state_length(const SeqWeights *weights, SeqPlanKind kind, const SeqExample *example,
                        int64_t positions);
// Readies a state for a window of `count` positions from `first` on: zeros at the start, and otherwise room.
bool seq_extend_state(SeqBytes *state, const SeqWeights *weights, SeqPlanKind kind, const SeqExample *example,
                      int64_t first, int64_t count);
// Whether what a plan for windows carries, or what prediction keeps, grows with the positions.
bool seq_keeps_whole_past(const SeqPlan *plan);
// The one that it has last run or tried to, or NULL.
const SeqPlan *seq_machine_plan(const SeqMachine *machine);
// The positions of an output, each counting by the share of it that is known. Those of `ctc` are its tokens.
double seq_known_positions(const SeqModel *model, const SeqExample *example, int32_t port);

// Each term of the loss is a mean: a sum over the rows of a batch, divided by their count.
typedef struct {
  double sums[SEQ_MAX_LOSSES], counts[SEQ_MAX_LOSSES];
} SeqLoss;

// Adds the example's rows to the counts.
void seq_count_loss(const SeqModel *model, const SeqExample *example, SeqLoss *loss);
void seq_add_loss(SeqLoss *total, const SeqLoss *more);
// The empty texts of `ctc` have a loss, but no token to divide it by.
static inline double seq_term_divisor(const SeqLoss *loss, int32_t term) {
  return loss->counts[term] > 0 ? loss->counts[term] : 1;
}
static inline bool seq_term_has_rows(const SeqLoss *loss, int32_t term) {
  return loss->counts[term] > 0 || loss->sums[term] != 0;
}
static inline double seq_term_mean(const SeqLoss *loss, int32_t term) {
  return loss->sums[term] / seq_term_divisor(loss, term);
}
double seq_loss_mean(const SeqLoss *loss);
bool seq_loss_has_rows(const SeqLoss *loss);

// Runs forward and backward in training mode, on a part of the batch whose counts `loss` has. Adds this part
// to its sums, and the gradient of what that adds to its mean to `gradients`, which has the layout of
// SeqWeights.values. A table that the plan has row lists for is left out.
bool seq_machine_train(SeqMachine *machine, SeqBatch batch, float *gradients, SeqLoss *loss);

// Is called by the next seq_machine_train once a device has all its work, and before that is waited for.
typedef struct SeqInterlude {
  void (*run)(struct SeqInterlude *self, SeqMachine *machine);
} SeqInterlude;

void seq_machine_set_interlude(SeqMachine *machine, SeqInterlude *interlude);
// For an interlude: lays out the batch that is to be trained on next, and starts it on its way to the device.
// Its examples must have no windows, and stay as they are. If that fails, it is left for seq_machine_train to
// report.
void seq_machine_load_ahead(SeqMachine *machine, SeqBatch batch);

typedef struct {
  const float *first;
  int32_t stride, count;
} SeqRows;

// What the last seq_machine_train left in one of the plan's row lists, until the machine runs again.
SeqRows seq_machine_row_list(const SeqMachine *machine, const SeqRowList *list);

// Sums for one example, with the reference as `previous` and without dropout.
typedef struct {
  double error; // over its positions: the negative log-probability, or the squared error averaged over
                // components
  int64_t hits; // positions of plain tokens at which the largest logit is the reference's
} SeqOutputScore;
typedef struct {
  SeqLoss loss;
  SeqOutputScore outputs[SEQ_MAX_LOSSES]; // in the order of their ports
} SeqScore;

bool seq_machine_score(SeqMachine *machine, SeqBatch batch, SeqScore *scores /* [batch.count] */);

// The same for one window of series, which gives their predictions. They last until the machine runs again.
bool seq_machine_forecast(SeqMachine *machine, const SeqExample *example, uint32_t random_key);
// An output's SEQ_RESULT_OUTPUT or SEQ_RESULT_DETAIL after that.
SeqRows seq_machine_forecast_rows(const SeqMachine *machine, int32_t port, SeqResult result);

// Runs the plan for first values, which needs no packed weights. Each of its exports is then one row.
bool seq_machine_first_values(SeqMachine *machine, uint32_t random_key);
const float *seq_machine_first_value(const SeqMachine *machine, int32_t export);

// A named value of one example: a row for each position of its axes, the last axis innermost. Within
// words, it has a row for each token of the port, and zeros for the end tokens.
typedef struct {
  const float *rows;
  int32_t stride;
  int32_t axis_count, lengths[SEQ_MAX_AXES], ports[SEQ_MAX_AXES];
  int32_t hops[SEQ_MAX_AXES]; // how many of its port's positions each stands for
  int32_t shape[2];           // of a row, with the values along its fixed axes one below another
} SeqView;

// Runs as seq_machine_score does, and gives a view for each of `wanted`, which ends with NULL. The views last
// until the machine runs again.
bool seq_machine_inspect(SeqMachine *machine, const SeqExample *example, uint32_t random_key,
                         const SeqNamed *const *wanted, SeqView *views);
// The same for the gradients of states, as SeqPart has them, with `anchor` as in SeqFrame. C code adds to
// `gradients`, which has the layout of the weights. They must be packed for training.
bool seq_machine_trace(SeqMachine *machine, const SeqExample *example, uint32_t random_key, float anchor,
                       float *gradients, const SeqNamed *const *wanted, SeqView *views);
