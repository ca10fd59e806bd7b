// Sets the weights that were saved beside the simplest model there is: the mean, or the commonest label. Both
// are measured on a sample, which is small beside the work of training.
#include "cli/print.h"
#include "cli/train.h"
#include "train/inference.h"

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
  bool can_cut = !model->window_obstacle && !seq_port_has_end(model, seq_output_port(model));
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

static double score_mean(const SeqDataset *learned, const SeqDataset *tested) {
  int32_t output = seq_output_port(learned->model), width = learned->model->ports[output].width;
  SeqMoments *means = measure_moments(learned, output), *own = measure_moments(tested, output);
  double sum = means && own ? 0 : NAN;
  for (int32_t i = 0; means && own && i < width; i++)
    sum += (own[i].squares + (own[i].count * pow(own[i].mean - means[i].mean, 2))) / width;
  free(means);
  free(own);
  return sum;
}

static void count_tokens(const SeqDataset *sample, int64_t *counts) {
  int32_t output = seq_output_port(sample->model);
  for (int32_t i = 0; i < sample->count; i++) {
    const SeqField *field = &seq_dataset_examples(sample)[i].fields[output];
    for (int32_t at = 0; at < field->length; at++)
      counts[field->tokens[at]] += seq_is_known(field, (size_t)at);
    if (seq_port_has_end(sample->model, output)) counts[SEQ_END_TOKEN]++;
  }
}

static double score_commonest(const SeqDataset *learned, const SeqDataset *tested, int32_t size,
                              int32_t *commonest) {
  int64_t *counts = calloc(2 * (size_t)size, sizeof *counts);
  if (!counts) return NAN;
  count_tokens(learned, counts);
  count_tokens(tested, counts + size);
  for (int32_t token = 0; token < size; token++)
    if (counts[token] > counts[*commonest]) *commonest = token;
  double hits = (double)counts[size + *commonest];
  free(counts);
  return hits;
}

static void judge(const SeqTrainer *trainer, const SeqDataset *learned, const SeqDataset *tested,
                  SeqScore total, double positions) {
  const SeqVocabularies *vocabularies = trainer->instance.vocabularies;
  int32_t output = seq_output_port(vocabularies->model), commonest = 0;
  const SeqPort *port = &vocabularies->model->ports[output];
  char finding[512];
  if (seq_port_has_tokens(port)) {
    double hits = score_commonest(learned, tested, vocabularies->sizes[output], &commonest);
    if (!((double)total.hits <= hits) || hits == positions) return;
    (void)snprintf(finding, sizeof finding,
                   "always giving the commonest %s, `%.*s`: it is right %.1f%% of the time, against %.1f%%",
                   seq_port_is_text(port) ? "token" : "label",
                   SEQ_EXCERPT(seq_vocabulary_spelling(seq_vocabulary_of(vocabularies, output), commonest)),
                   100 * (double)total.hits / positions, 100 * hits / positions);
  } else {
    double error = score_mean(learned, tested);
    if (!(total.error >= (1 - least_gain) * error) || error == 0) return;
    (void)snprintf(finding, sizeof finding, "always giving the mean: its squared error is %.4g, against %.4g",
                   total.error / positions, error / positions);
  }
  const char *unscaled = find_unscaled(learned);
  char line[1024];
  (void)snprintf(line, sizeof line, "On the %s data, the model is no better than %s",
                 learned == tested ? "training" : "validation", finding);
  print_line(seq_text(line));
  if (unscaled)
    fprintf(
        stderr,
        "The numbers of `%s` are far from 1 in size, so try `standardize: true` on each port of numbers\n",
        unscaled);
}

static bool score_saved(SeqTrainer *trainer, const SeqDataset *sample, SeqScore *scores, SeqError *error) {
  SeqWeights *weights = trainer->instance.weights;
  float *own = weights->values;
  bool is_best = trainer->best.is_known && trainer->saved_update == trainer->best.update;
  float *latest = seq_updater_result(&trainer->updater);
  weights->values = is_best ? trainer->best.weights.floats : latest;
  seq_shards_pack(trainer->instance.shards);
  bool ok = seq_score_all(trainer->instance.shards, seq_dataset_batch(sample), trainer->settings.batch,
                          scores, error);
  weights->values = own;
  return ok;
}

void compare_with_baseline(SeqTrainer *trainer) {
  const SeqModel *model = trainer->settings.model;
  if (!seq_trainer_is_leader(trainer) || seq_updates_done(&trainer->updater) == 0) return;
  SeqDataset learned = {.model = model}, valid = {.model = model},
             *tested = trainer->valid.count ? &valid : &learned;
  SeqError ignored; // the run has succeeded, and a sample that does not fit in memory takes nothing from that
  SeqScore *scores = calloc(MOST_EXAMPLES, sizeof *scores), total = {0};
  if (scores && draw_sample(&trainer->data, &learned, &ignored) &&
      (tested == &learned || draw_sample(&trainer->valid, &valid, &ignored)) &&
      score_saved(trainer, tested, scores, &ignored)) {
    double positions = 0;
    for (int32_t i = 0; i < tested->count; i++) {
      total = (SeqScore){.error = total.error + scores[i].error, .hits = total.hits + scores[i].hits};
      positions += seq_known_positions(model, &seq_dataset_examples(tested)[i]);
    }
    if (positions > 0) judge(trainer, &learned, tested, total, positions);
  }
  free(scores);
  seq_dataset_release(&learned);
  seq_dataset_release(&valid);
}
