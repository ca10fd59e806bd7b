// Chooses a model's outputs. The lead is searched for greedily, with a beam or at random, and the others
// follow from it.
#pragma once

#include "core/machine.h"

// {0} is greedy. An output of numbers heeds only `max_length`, `is_forced` and `takes_length`.
typedef struct {
  // Where a generated output is ended. 0 means the largest of seq_default_length and three times its longest
  // input, after the prefix. No length counts the end token.
  int32_t max_length, min_length;
  int32_t longest_seen; // in training, or 0
  SeqField prefix;      // tokens that every output starts with
  bool is_forced;       // each example's own output is taken, so as to score it
  bool takes_length;    // only its length is

  int32_t beam, n_best;                   // 0 is as 1
  float length_penalty, coverage_penalty; // GNMT's alpha and beta

  // Above 0, tokens are drawn, with no beam. Then only the `top_k` likeliest can be, and of those only the
  // fewest that have a share `top_p` of their probability. 0 turns either off.
  float temperature, top_p;
  int32_t top_k;

  // For each export of the plan for prediction, whether it is among those whose mean is the alignment. They
  // have one port. NULL for no alignment, which the coverage penalty needs.
  const bool *attentions;
  bool keeps_probabilities; // of the outputs that have classes
  bool sums_all_paths;      // for the scores of `ctc`, and not just those that its search has kept
} SeqSearch;

static inline bool seq_port_has_classes(const SeqPort *port) {
  return port->kind == SEQ_PORT_LABEL || port->kind == SEQ_PORT_LABELS;
}

// How many examples to search together, of `most`. The logits of all their hypotheses should stay in cache.
static inline int32_t seq_search_batch_size(const SeqSearch *settings, int32_t most) {
  enum { MOST_HYPOTHESES = 256 };
  int32_t fitting = settings->beam > 1 ? ((MOST_HYPOTHESES - 1) / settings->beam) + 1 : most;
  return fitting < most ? fitting : most;
}

typedef struct SeqHypothesis {
  SeqField output; // tokens have room for one more, which is 0
  // With the end token, if the model generates text. For forced numbers it is less the sum of their mean
  // squared errors instead.
  double log_probability;
  double score;     // with the penalties
  int64_t hits;     // if forced, the positions at which the token was the likeliest
  float *alignment; // [output.length][memory_length], or NULL
  int32_t memory_length;
  bool is_cut; // at the greatest length, where the model would have gone on
  // [output.length][tokens], or NULL. They are given the hypothesis's earlier tokens, or are a CRF's
  // marginals.
  float *probabilities;
  float *levels;                // [output.length][levels][width], of quantiles. Otherwise NULL
  struct SeqHypothesis *others; // [ports], if there are several outputs. Only theirs are filled
  int32_t other_count;
} SeqHypothesis;

// What a hypothesis for the lead has for any output.
static inline SeqHypothesis *seq_answer(const SeqModel *model, const SeqHypothesis *hypothesis,
                                        int32_t port) {
  return port == model->lead ? (SeqHypothesis *)hypothesis : &hypothesis->others[port];
}

// One example's outputs, the best first: at least one, and at most `n_best`.
typedef struct {
  SeqHypothesis *each;
  int32_t count;
} SeqFound;

// Machines of one model and one set of vocabularies. Their probabilities, or their numbers, are averaged.
typedef struct {
  SeqMachine *const *machines;
  int32_t count;
} SeqEnsemble;

// `found` starts as zeros, and each is the caller's to release, after a failure too.
bool seq_search(SeqEnsemble ensemble, SeqBatch batch, const SeqSearch *settings,
                SeqFound *found /* [batch.count] */);
// Its first half, for a lead without `crf` or `ctc`. A library that needs no more is spared the other
// decoders.
bool seq_search_by_steps(SeqEnsemble ensemble, SeqBatch batch, const SeqSearch *settings, SeqFound *found);
void seq_found_release(SeqFound *found);
void seq_hypothesis_release(SeqHypothesis *hypothesis);

// GNMT's, by which a log-probability is divided.
double seq_length_divisor(const SeqSearch *settings, int32_t positions);

// Just the best lead of one machine. Each is the caller's to pass to seq_output_free, after a failure too.
bool seq_machine_predict(SeqMachine *machine, SeqBatch batch, SeqSearch settings,
                         SeqField *outputs /* [batch.count] */);
void seq_output_free(SeqField *output);

// Text that ends by itself has room to be longer than any in training. Other outputs always take their full
// length.
static inline int64_t seq_default_length(const SeqModel *model, int32_t longest_seen) {
  int64_t length = (int64_t)longest_seen * (seq_port_has_end(model, model->lead) ? 2 : 1);
  return length > 100 ? length : 100;
}

// The sequence that the chosen attentions attend to, or -1 if there are none.
int32_t seq_alignment_port(const SeqModel *model, const bool *attentions);
