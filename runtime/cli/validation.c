// Measures the weights on the validation data, by the loss and by the figure that decides which are best.
#include "cli/training.h"
#include "train/judge.h"
#include "train/metrics.h"

#include <inttypes.h>
#include <math.h>

static bool measure(Training *training, Verdict *verdict, SeqError *error) {
  const Options *options = training->options;
  SeqTotals totals;
  if (!seq_measure(training->instance.shards, &training->valid, options->batch.count, chosen_window(options),
                   &totals, error))
    return false;
  verdict->figure = verdict->loss = seq_loss_mean(totals.loss);
  if (!isfinite(verdict->loss))
    return seq_fail(error, SEQ_NOT_FINITE, "the loss on %s is not finite after update %" PRId64,
                    options->valid.origin ? seq_file_name(options->valid.text) : "the held-out data",
                    seq_updates_done(&training->trainer));
  if (verdict->metric == SEQ_METRIC_ACCURACY)
    verdict->figure = totals.positions > 0 ? (double)totals.hits / totals.positions : 0;
  if (verdict->metric == SEQ_METRIC_LOSS || verdict->metric == SEQ_METRIC_ACCURACY) return true;
  SeqDecoder decoder = {.shards = training->instance.shards,
                        .vocabularies = training->instance.vocabularies,
                        .batch_size = options->batch.count,
                        .search = {.beam = options->valid_beam.count,
                                   .longest_seen = training->instance.vocabularies->longest_output}};
  SeqJudgement judgement;
  if (!seq_judge(&decoder, &training->valid, NULL, 0, &judgement, error)) return false;
  verdict->cut_count = judgement.cut_count;
  verdict->figure = verdict->metric == SEQ_METRIC_BLEU   ? judgement.bleu
                    : verdict->metric == SEQ_METRIC_CHRF ? judgement.chrf
                                                         : judgement.exact;
  return true;
}

// Early on, BLEU and its like stay at 0 while the model learns, so the loss breaks a tie.
static bool beats(Verdict verdict, const SeqBest *best) {
  if (!best->is_known) return true;
  if (verdict.metric == SEQ_METRIC_LOSS || verdict.figure == best->figure) return verdict.loss < best->loss;
  return verdict.figure > best->figure;
}

bool validate_weights(Training *training, bool can_stop, Verdict *verdict, SeqError *error) {
  *verdict = (Verdict){.metric = (SeqMetric)training->options->valid_metric.choice};
  if (is_leader(training)) {
    seq_trainer_swap_average(&training->trainer);
    if (can_stop) begin_long_work();
    bool ok = measure(training, verdict, error);
    if (can_stop) end_long_work();
    seq_trainer_swap_average(&training->trainer);
    if (!ok) return false;
  }
  seq_ranks_follow_first(&training->instance.ranks, verdict, sizeof *verdict);
  verdict->is_best = beats(*verdict, &training->best);
  return true;
}
