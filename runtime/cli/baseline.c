// Sets the weights that were saved beside the simplest model there is: the mean, the commonest label, or for
// `ctc` nothing. Both are measured on a sample, which is small beside the work of training.
#include "cli/outputs.h"
#include "cli/print.h"
#include "cli/train.h"
#include "train/judge.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_EXAMPLES = 1 << 10, MOST_POSITIONS = 1 << 14, SHORTEST_WINDOW = 1 << 9 };

static const double least_gain = 0.01; // in the squared error
static const double largest_unit = 10; // beyond which, or below its inverse, numbers are hard to learn from

// Examples from all over the corpus, since it may be sorted. Of a long one that can be cut, only the start.
static bool draw_sample(SeqCorpus *corpus, SeqDataset *sample, SeqError *error) {
  const SeqModel *model = corpus->model;
  int32_t count = corpus->count < MOST_EXAMPLES ? corpus->count : MOST_EXAMPLES;
  SeqSpan window = {0, MOST_POSITIONS / count > SHORTEST_WINDOW ? MOST_POSITIONS / count : SHORTEST_WINDOW};
  bool can_cut = !model->window_obstacle && !seq_port_has_end(model, model->lead);
  // With its bits reversed, a counter spreads evenly wherever it stops.
  for (int64_t i = 0, positions = 0;
       i < MOST_EXAMPLES && positions < MOST_POSITIONS * (int64_t)model->port_count; i++) {
    int32_t place = 0;
    for (int32_t bit = 1; bit < MOST_EXAMPLES; bit *= 2) place = (2 * place) + ((i & bit) != 0);
    if (place >= count) continue;
    if (!seq_corpus_fetch(corpus, (int32_t)((int64_t)place * corpus->count / count), can_cut ? &window : NULL,
                          sample, error))
      return false;
    for (int32_t port = 0; port < model->port_count; port++)
      positions += seq_dataset_examples(sample)[sample->count - 1].fields[port].length;
  }
  return true;
}

// For a port of numbers, to be freed. NULL when memory runs out.
static SeqMoments *measure_moments(const SeqDataset *sample, int32_t port) {
  int32_t width = sample->model->ports[port].width;
  SeqMoments *moments = calloc((size_t)width, sizeof *moments);
  for (int32_t i = 0; moments && i < sample->count; i++) {
    SeqField field = seq_dataset_examples(sample)[i].fields[port];
    seq_moments_add(moments, width, field.numbers, field.missing, (size_t)field.length * (size_t)width);
  }
  return moments;
}

// The first port whose numbers are far from 1 in size, or NULL.
static const char *find_unscaled(const SeqDataset *sample) {
  const SeqModel *model = sample->model;
  for (int32_t port = 0; port < model->port_count; port++) {
    if (seq_port_has_tokens(&model->ports[port]) || model->ports[port].standardize) continue;
    SeqMoments *moments = measure_moments(sample, port);
    double largest = 0;
    for (int32_t i = 0; moments && i < model->ports[port].width; i++)
      if (moments[i].count > 0)
        largest = fmax(largest, hypot(moments[i].mean, sqrt(moments[i].squares / moments[i].count)));
    free(moments);
    if (largest > largest_unit || (largest > 0 && largest < 1 / (largest_unit * largest_unit)))
      return model->ports[port].name;
  }
  return NULL;
}

// These two give the sum of what the simplest model scores, or NaN when memory runs out.

static double score_mean(const SeqDataset *learned, const SeqDataset *tested, int32_t output) {
  int32_t width = learned->model->ports[output].width;
  SeqMoments *means = measure_moments(learned, output), *own = measure_moments(tested, output);
  double sum = means && own ? 0 : NAN;
  for (int32_t i = 0; means && own && i < width; i++)
    sum += (own[i].squares + (own[i].count * pow(own[i].mean - means[i].mean, 2))) / width;
  free(means);
  free(own);
  return sum;
}

static void count_tokens(const SeqDataset *sample, int32_t output, int64_t *counts) {
  for (int32_t i = 0; i < sample->count; i++) {
    const SeqField *field = &seq_dataset_examples(sample)[i].fields[output];
    for (int32_t at = 0; at < field->length; at++)
      counts[field->tokens[at]] += seq_is_known(field, (size_t)at);
    if (seq_port_has_end(sample->model, output)) counts[SEQ_END_TOKEN]++;
  }
}

static double score_commonest(const SeqDataset *learned, const SeqDataset *tested, int32_t output,
                              int32_t size, int32_t *commonest) {
  int64_t *counts = calloc(2 * (size_t)size, sizeof *counts);
  if (!counts) return NAN;
  count_tokens(learned, output, counts);
  count_tokens(tested, output, counts + size);
  for (int32_t token = 0; token < size; token++)
    if (counts[token] > counts[*commonest]) *commonest = token;
  double hits = (double)counts[size + *commonest];
  free(counts);
  return hits;
}

// False if the output has beaten its baseline.
static bool tell_of_failure(const SeqTrainer *trainer, const SeqDataset *learned, const SeqDataset *tested,
                            int32_t output, SeqOutputScore total, double positions) {
  const SeqVocabularies *vocabularies = trainer->instance.vocabularies;
  int32_t commonest = 0;
  const SeqPort *port = &vocabularies->model->ports[output];
  char finding[512];
  if (port->form == SEQ_FORM_CTC) {
    if (total.hits > 0) return false;
    (void)snprintf(finding, sizeof finding,
                   "always giving nothing: its token error rate is %.1f%%, against 100%%",
                   100 * (1 - ((double)total.hits / positions)));
  } else if (seq_port_has_tokens(port)) {
    double hits = score_commonest(learned, tested, output, vocabularies->sizes[output], &commonest);
    if (!((double)total.hits <= hits) || hits == positions) return false;
    (void)snprintf(finding, sizeof finding,
                   "always giving the commonest %s, `%.*s`: it is right %.1f%% of the time, against %.1f%%",
                   seq_port_is_text(port) ? "token" : "label",
                   SEQ_EXCERPT(seq_vocabulary_spelling(seq_vocabulary_of(vocabularies, output), commonest)),
                   100 * (double)total.hits / positions, 100 * hits / positions);
  } else {
    double error = score_mean(learned, tested, output);
    if (!(total.error >= (1 - least_gain) * error) || error == 0) return false;
    (void)snprintf(finding, sizeof finding, "always giving the mean: its squared error is %.4g, against %.4g",
                   total.error / positions, error / positions);
  }
  char line[1024];
  bool is_alone = seq_output_count(vocabularies->model) == 1;
  (void)snprintf(line, sizeof line,
                 is_alone ? "On the %s data, the model%.0s is no better than %s"
                          : "On the %s data, `%s` is no better than %s",
                 learned == tested ? "training" : "validation", port->name, finding);
  print_line(seq_text(line));
  return true;
}

// For `ctc` they are the reference's tokens, less the edits. False when memory runs out.
static bool count_hits(const SeqVocabularies *vocabularies, int32_t port, SeqField found,
                       const SeqField *wanted, int64_t *hits) {
  if (vocabularies->model->ports[port].form == SEQ_FORM_CTC) {
    int64_t edits = seq_count_edits(seq_vocabulary_of(vocabularies, port), found, *wanted);
    *hits = wanted->length - edits;
    return edits >= 0;
  }
  for (int32_t at = 0; at < wanted->length && at < found.length; at++)
    *hits += seq_is_known(wanted, (size_t)at) && found.tokens[at] == wanted->tokens[at];
  return true;
}

static bool needs_search(const SeqPort *port) {
  return seq_port_has_tokens(port) && !seq_port_has_hits(port);
}

// Gives their hits to the outputs that scoring gives none.
static bool add_decoded_hits(SeqTrainer *trainer, const SeqDataset *sample, SeqScore *scores,
                             SeqError *error) {
  const SeqModel *model = sample->model;
  SeqFound *found = calloc(MOST_EXAMPLES, sizeof *found);
  SeqSearch search = {.longest_seen = trainer->instance.vocabularies->longest_output};
  bool ok = found && seq_search_all(trainer->instance.shards, seq_dataset_batch(sample),
                                    trainer->settings.batch, &search, found, error);
  for (int32_t i = 0; found && i < sample->count; i++) {
    for (int32_t port = model->input_count; ok && port < model->port_count; port++)
      ok = !needs_search(&model->ports[port]) ||
           count_hits(trainer->instance.vocabularies, port, seq_answer(model, found[i].each, port)->output,
                      &seq_dataset_examples(sample)[i].fields[port],
                      &scores[i].outputs[port - model->input_count].hits);
    seq_found_release(&found[i]);
  }
  free(found);
  return ok;
}

static bool score_saved(SeqTrainer *trainer, const SeqDataset *sample, SeqScore *scores, SeqError *error) {
  SeqWeights *weights = trainer->instance.weights;
  float *own = weights->values;
  weights->values = seq_trainer_saved_values(trainer);
  seq_shards_pack(trainer->instance.shards);
  bool ok = seq_score_all(trainer->instance.shards, seq_dataset_batch(sample), trainer->settings.batch,
                          scores, error) &&
            (!some_output(sample->model, needs_search) || add_decoded_hits(trainer, sample, scores, error));
  weights->values = own;
  return ok;
}

static void judge(const SeqTrainer *trainer, const SeqDataset *learned, const SeqDataset *tested,
                  const SeqScore *scores) {
  const SeqModel *model = tested->model;
  bool has_failed = false;
  for (int32_t port = model->input_count; port < model->port_count; port++) {
    SeqOutputScore total = {0};
    double positions = 0;
    for (int32_t i = 0; i < tested->count; i++) {
      SeqOutputScore own = scores[i].outputs[port - model->input_count];
      total = (SeqOutputScore){total.error + own.error, total.hits + own.hits};
      positions += seq_known_positions(model, &seq_dataset_examples(tested)[i], port);
    }
    has_failed |= positions > 0 && tell_of_failure(trainer, learned, tested, port, total, positions);
  }
  const char *unscaled = has_failed ? find_unscaled(learned) : NULL;
  if (unscaled)
    print_note(
        "The numbers of `%s` are far from 1 in size, so try `standardize: true` on each port of numbers",
        unscaled);
}

void compare_with_baseline(SeqTrainer *trainer) {
  const SeqModel *model = trainer->settings.model;
  if (!seq_trainer_is_leader(trainer) || seq_updates_done(&trainer->updater) == 0) return;
  // A trial of `seqc search` may be built without the plan for prediction.
  if (some_output(model, needs_search) && !model->plans[SEQ_PLAN_PREDICT].buffer_count) return;
  SeqDataset learned = {.model = model}, valid = {.model = model},
             *tested = trainer->valid.count ? &valid : &learned;
  SeqError ignored; // the run has succeeded, and a sample that does not fit in memory takes nothing from that
  SeqScore *scores = calloc(MOST_EXAMPLES, sizeof *scores);
  if (scores && draw_sample(&trainer->data, &learned, &ignored) &&
      (tested == &learned || draw_sample(&trainer->valid, &valid, &ignored)) &&
      score_saved(trainer, tested, scores, &ignored))
    judge(trainer, &learned, tested, scores);
  free(scores);
  seq_dataset_release(&learned);
  seq_dataset_release(&valid);
}
