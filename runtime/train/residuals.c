#include "train/residuals.h"

#include "data/walk.h"
#include "train/inference.h"
#include "train/series.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  SeqShards *shards;
  int32_t batch_size;
  const SeqUnits *units;
  SeqSeriesRun run;
  SeqResiduals sums;
  double count;
  SeqForecastComparison *forecasts;
} Comparing;

static void compare(Comparing *comparing, const SeqExample *example, SeqField found) {
  const SeqModel *model = comparing->shards->weights->model;
  const SeqUnits *units = comparing->units;
  const SeqField *field = &example->fields[seq_output_port(model)];
  const float *wanted = field->numbers;
  size_t width = (size_t)model->ports[seq_output_port(model)].width;
  for (size_t at = 0; at < (size_t)found.length * width; at++) {
    if (!seq_is_known(field, at)) continue;
    double gap = (double)found.numbers[at] - wanted[at],
           scale = units->means ? units->deviations[at % width] : 1;
    double reference = (wanted[at] * scale) + (units->means ? units->means[at % width] : 0);
    comparing->sums.standardised += gap * gap;
    comparing->sums.squared += gap * scale * gap * scale;
    comparing->sums.absolute += fabs(gap * scale);
    comparing->sums.signal += reference * reference;
    comparing->count++;
  }
}

static bool compare_block(void *context, SeqBatch block, SeqError *error) {
  Comparing *comparing = context;
  SeqFound *found = calloc((size_t)block.count, sizeof *found);
  if (!found) return seq_out_of_memory(error);
  block.random_key = comparing->run.random_key;
  bool ok = seq_search_all(comparing->shards, block, comparing->batch_size,
                           &(SeqSearch){.takes_length = true}, found, error);
  for (int32_t i = 0; i < block.count; i++) {
    if (ok) compare(comparing, &block.examples[i], found[i].each->output);
    ok = ok && (!comparing->forecasts || seq_compare_forecast(comparing->forecasts, &block.examples[i],
                                                              found[i].each->output.numbers, error));
    seq_found_release(&found[i]);
  }
  free(found);
  return ok;
}

static bool compare_window(void *context, SeqExample part, SeqSpan span, SeqError *error) {
  Comparing *comparing = context;
  SeqField found;
  comparing->run.position = span.first;
  if (!seq_series_predict(&comparing->run, &part, &found, error)) return false;
  compare(comparing, &part, found);
  return true;
}

bool seq_measure_residuals(SeqShards *shards, SeqCorpus *data, int32_t batch_size, uint32_t random_key,
                           SeqResiduals *residuals, SeqForecastComparison *forecasts, SeqError *error) {
  const SeqModel *model = data->model;
  Comparing comparing = {shards, batch_size, &data->vocabularies->units[seq_output_port(model)],
                         .run = {.shards = shards, .random_key = random_key}, .forecasts = forecasts};
  bool is_forced = !model->window_obstacle && (seq_is_continuous(model) || !seq_has_input(model));
  int64_t longest_whole = is_forced                                    ? 0
                          : seq_predicts_in_parts(model) && !forecasts ? SEQ_LONGEST_WHOLE
                                                                       : INT64_MAX;
  bool ok = seq_corpus_walk(
      data, (SeqWalk){longest_whole, SEQ_LONG_WINDOW, compare_block, compare_window, &comparing}, error);
  seq_series_release(&comparing.run);
  SeqResiduals sums = comparing.sums;
  double count = comparing.count > 0 ? comparing.count : NAN;
  *residuals = (SeqResiduals){sums.squared / count, sums.absolute / count, sums.standardised / count,
                              sums.signal / count};
  return ok;
}
