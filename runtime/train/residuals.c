#include "train/residuals.h"

#include "train/inference.h"
#include "train/series.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  SeqShards *shards;
  int32_t batch_size;
  SeqSearch search;
  const SeqVocabularies *vocabularies;
  SeqSeriesRun run;
  SeqResiduals *residuals;
} Comparing;

static void compare_levels(SeqOutputResiduals *sums, const SeqPort *port, const SeqHypothesis *answer,
                           size_t at, float wanted, double scale) {
  SeqLevelSums *levels = sums->levels.data;
  for (int32_t level = 0; level < port->level_count; level++) {
    float found = seq_quantile_at(port, answer->levels, at, level);
    levels[level].pinball += scale * seq_pinball(port->levels[level], found, wanted);
    levels[level].covered += wanted <= found;
  }
  sums->in_band += seq_quantile_at(port, answer->levels, at, 0) <= wanted &&
                   wanted <= seq_quantile_at(port, answer->levels, at, port->level_count - 1);
}

static void compare_output(SeqOutputResiduals *sums, const SeqPort *port, const SeqUnits *units,
                           const SeqField *wanted, const SeqHypothesis *answer) {
  size_t width = (size_t)port->width;
  for (size_t at = 0; at < (size_t)answer->output.length * width; at++) {
    if (!seq_is_known(wanted, at)) continue;
    double gap = (double)answer->output.numbers[at] - wanted->numbers[at],
           scale = units->means ? units->deviations[at % width] : 1;
    double reference = (wanted->numbers[at] * scale) + (units->means ? units->means[at % width] : 0);
    sums->standardised += gap * gap;
    sums->squared += gap * scale * gap * scale;
    sums->absolute += fabs(gap * scale);
    sums->signal += reference * reference;
    sums->count++;
    if (port->level_count) compare_levels(sums, port, answer, at, wanted->numbers[at], scale);
  }
}

static bool compare(Comparing *comparing, const SeqExample *example, const SeqHypothesis *found,
                    SeqError *error) {
  const SeqModel *model = comparing->vocabularies->model;
  for (int32_t port = model->input_count; port < model->port_count; port++) {
    if (seq_port_has_tokens(&model->ports[port])) continue;
    SeqOutputResiduals *sums = &comparing->residuals->outputs[port - model->input_count];
    const SeqHypothesis *answer = seq_answer(model, found, port);
    compare_output(sums, &model->ports[port], &comparing->vocabularies->units[port], &example->fields[port],
                   answer);
    if (sums->forecasts.cut.horizon &&
        !seq_compare_forecast(&sums->forecasts, example, answer->output.numbers, error))
      return false;
  }
  return true;
}

static bool compare_block(void *context, SeqBatch block, SeqError *error) {
  Comparing *comparing = context;
  SeqFound *found = calloc((size_t)block.count, sizeof *found);
  if (!found) return seq_out_of_memory(error);
  block.random_key = comparing->run.random_key;
  bool ok = seq_search_all(comparing->shards, block, comparing->batch_size, &comparing->search, found, error);
  for (int32_t i = 0; i < block.count; i++) {
    ok = ok && compare(comparing, &block.examples[i], found[i].each, error);
    seq_found_release(&found[i]);
  }
  free(found);
  return ok;
}

static bool compare_window(void *context, SeqExample part, SeqSpan span, SeqError *error) {
  Comparing *comparing = context;
  comparing->run.position = span.first;
  return seq_series_predict(&comparing->run, &part, error) &&
         compare(comparing, &part, &comparing->run.answer, error);
}

// Of the outputs of numbers, those that lie along the lead's axis or those that do not.
static bool has_numbers(const SeqModel *model, bool along_lead) {
  for (const SeqPort *port = model->ports + model->input_count; port < model->ports + model->port_count;
       port++)
    if (!seq_port_has_tokens(port) && (port->axis == model->ports[model->lead].axis) == along_lead)
      return true;
  return false;
}

static SeqSearch choose_search(const SeqModel *model, SeqSearch asked) {
  if (!seq_port_has_tokens(&model->ports[model->lead])) return (SeqSearch){.takes_length = true};
  bool has_own_length = seq_port_is_generated(model, model->lead) && has_numbers(model, true);
  return has_own_length || !seq_has_input(model) || seq_is_continuous(model) ? (SeqSearch){.is_forced = true}
                                                                             : asked;
}

bool seq_measure_residuals(SeqShards *shards, SeqCorpus *data, int32_t batch_size, SeqSearch search,
                           uint32_t random_key, SeqResiduals *residuals, SeqError *error) {
  const SeqModel *model = data->model;
  for (int32_t port = model->input_count; port < model->port_count; port++) {
    SeqOutputResiduals *sums = &residuals->outputs[port - model->input_count];
    sums->forecasts = (SeqForecastComparison){data, port, residuals->cut, .season = residuals->season};
    if (!seq_bytes_zeros(&sums->levels, ((size_t)model->ports[port].level_count + 1) * sizeof(SeqLevelSums)))
      return seq_out_of_memory(error);
  }
  Comparing comparing = {shards,
                         batch_size,
                         choose_search(model, search),
                         data->vocabularies,
                         {.shards = shards, .random_key = random_key},
                         residuals};
  bool is_forced = !model->window_obstacle && !has_numbers(model, false) &&
                   (seq_is_continuous(model) || !seq_has_input(model));
  int64_t longest_whole = is_forced                                                 ? 0
                          : seq_predicts_in_parts(model) && !residuals->cut.horizon ? SEQ_LONGEST_WHOLE
                                                                                    : INT64_MAX;
  bool ok = seq_corpus_walk(data,
                            (SeqWalk){longest_whole, seq_round_window(model, SEQ_LONG_WINDOW), compare_block,
                                      compare_window, &comparing},
                            error);
  seq_series_release(&comparing.run);
  return ok;
}

void seq_residuals_release(SeqResiduals *residuals) {
  for (int32_t i = 0; i < SEQ_MAX_LOSSES; i++) {
    seq_bytes_release(&residuals->outputs[i].levels);
    seq_forecast_comparison_release(&residuals->outputs[i].forecasts);
  }
}
