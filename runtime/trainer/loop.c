// Runs updates until a limit, patience or the caller ends them, and saves what is worth keeping on the way.
//
// A checkpoint holds only what a longer run would also have had at that update. So the validation that ends a
// run between two of its regular ones comes after the checkpoint, and may change the weights file but not the
// run.
#include "common/clock.h"
#include "common/outputs.h"
#include "train/validation.h"
#include "trainer/files.h"

#include <inttypes.h>
#include <math.h>

static int64_t updates_done(const SeqTrainer *trainer) { return seq_updates_done(&trainer->updater); }
static bool validates(const SeqTrainer *trainer) { return trainer->valid.count > 0; }

// Stopping

static void begin_long_work(const SeqTrainer *trainer) {
  if (trainer->callbacks.begin_long_work) trainer->callbacks.begin_long_work(trainer->callbacks.context);
}

static void end_long_work(const SeqTrainer *trainer) {
  if (trainer->callbacks.end_long_work) trainer->callbacks.end_long_work(trainer->callbacks.context);
}

// All ranks call this after long work and before they change anything, so a run stops as it may have been
// saved.
static bool check_goes_on(const SeqTrainer *trainer, SeqError *error) {
  bool stops = trainer->callbacks.should_stop && trainer->callbacks.should_stop(trainer->callbacks.context);
  seq_ranks_combine(&trainer->instance.ranks, &stops, sizeof stops, SEQ_OR_OF_BYTES);
  return !stops || seq_fail(error, SEQ_STOPPED, "stopped after update %" PRId64, updates_done(trainer));
}

// Validation

static bool find_figure(SeqTrainer *trainer, const SeqMetricSums *totals, SeqValidation *validation,
                        SeqError *error) {
  const SeqModel *model = trainer->settings.model;
  const SeqVocabularies *vocabularies = trainer->instance.vocabularies;
  SeqDecoder decoder = {
      .shards = trainer->instance.shards,
      .vocabularies = vocabularies,
      .batch_size = trainer->settings.batch,
      .search = {.beam = trainer->settings.valid_beam, .longest_seen = vocabularies->longest_output}};
  SeqJudgements judgements = {0};
  bool ok = (!seq_validation_decodes(model, validation->metric) ||
             seq_judge(&decoder, &trainer->valid, NULL, 0, &judgements, error)) &&
            (seq_validation_figure(model, validation->metric, totals, &judgements, &validation->figure) ||
             seq_out_of_memory(error));
  validation->cut_count = judgements.outputs[model->lead - model->input_count].cut_count;
  seq_judgements_release(&judgements);
  return ok;
}

static bool measure(SeqTrainer *trainer, SeqValidation *validation, SeqError *error) {
  const SeqTrainerSettings *settings = &trainer->settings;
  SeqMetricSums totals;
  if (!seq_measure(trainer->instance.shards, &trainer->valid, settings->batch, settings->window, &totals,
                   error))
    return false;
  validation->terms = totals.loss;
  validation->figure = validation->loss = seq_loss_mean(&totals.loss);
  if (!isfinite(validation->loss))
    return seq_fail(error, SEQ_NOT_FINITE, "the loss on %s is not finite after update %" PRId64,
                    settings->valid.path ? seq_file_name(settings->valid.path) : "the held-out data",
                    seq_updates_done(&trainer->updater));
  return validation->metric == SEQ_METRIC_LOSS || find_figure(trainer, &totals, validation, error);
}

// Early on, BLEU and its like stay at 0 while the model learns, so the loss breaks a tie.
static bool beats(SeqValidation validation, const SeqBest *best) {
  if (!best->is_known) return true;
  if (validation.metric == SEQ_METRIC_LOSS || validation.figure == best->figure)
    return validation.loss < best->loss;
  return seq_metric_seeks_least(validation.metric) ? validation.figure < best->figure
                                                   : validation.figure > best->figure;
}

// Measures the weights as they would be saved, and says whether they beat the best. Every rank gets the
// result. If `can_stop`, it counts as long work.
static bool validate_weights(SeqTrainer *trainer, bool can_stop, SeqValidation *validation, SeqError *error) {
  *validation = (SeqValidation){.metric = trainer->settings.metric};
  if (seq_trainer_is_leader(trainer)) {
    seq_updater_swap_average(&trainer->updater);
    if (can_stop) begin_long_work(trainer);
    bool ok = measure(trainer, validation, error);
    if (can_stop) end_long_work(trainer);
    seq_updater_swap_average(&trainer->updater);
    if (!ok) return false;
  }
  seq_ranks_follow_first(&trainer->instance.ranks, validation, sizeof *validation);
  validation->is_best = beats(*validation, &trainer->best);
  return true;
}

// Weights

static bool save_weights(SeqTrainer *trainer, float *values, int64_t update, double valid_loss,
                         const char *last_logged, SeqError *error) {
  trainer->saved_update = update;
  trainer->valid_loss = valid_loss;
  if (!seq_trainer_is_leader(trainer)) return true;
  SeqWeights view = *trainer->instance.weights;
  view.values = values;
  return seq_updater_check_weights(&trainer->updater, error) &&
         seq_write_run_weights(trainer, &view, last_logged, error);
}

static bool save_latest(SeqTrainer *trainer, double valid_loss, SeqError *error) {
  return save_weights(trainer, seq_updater_result(&trainer->updater), updates_done(trainer), valid_loss, NULL,
                      error);
}

// These weights may have no line of their own in the log.
static bool save_between_lines(SeqTrainer *trainer, SeqError *error) {
  return save_weights(trainer, seq_updater_result(&trainer->updater), updates_done(trainer), NAN,
                      trainer->log.stream ? trainer->log.latest.text : NULL, error);
}

float *seq_trainer_saved_values(SeqTrainer *trainer) {
  bool is_best = trainer->best.is_known && trainer->saved_update == trainer->best.update;
  float *latest = seq_updater_result(&trainer->updater);
  return is_best ? trainer->best.weights.floats : latest;
}

static bool remember_best(SeqTrainer *trainer, SeqValidation validation, SeqError *error) {
  SeqBlock kept = trainer->best.weights;
  size_t length = trainer->instance.weights->length;
  if (seq_trainer_is_leader(trainer)) {
    if (!kept.floats && !seq_block_of_zeros(&kept, length)) return seq_out_of_memory(error);
    memcpy(kept.floats, seq_updater_result(&trainer->updater), length * sizeof(float));
  }
  trainer->best = (SeqBest){.is_known = true,
                            .update = updates_done(trainer),
                            .loss = validation.loss,
                            .figure = validation.figure,
                            .weights = kept};
  return true;
}

// Steps of the run

// Weights that are trained further in their own file are replaced only by better ones. A resumed run's file
// may be ahead of its checkpoint.
static bool begin(SeqTrainer *trainer, SeqError *error) {
  const SeqTrainerSettings *settings = &trainer->settings;
  const SeqBest *best = &trainer->best;
  if (best->is_known)
    return save_weights(trainer, best->weights.floats, best->update, best->loss, NULL, error);
  bool is_in_place = validates(trainer) && !settings->resumes &&
                     seq_is_same_file(settings->weights_path, settings->from_path);
  seq_ranks_follow_first(&trainer->instance.ranks, &is_in_place, sizeof is_in_place);
  if (!is_in_place) return true;
  SeqValidation validation;
  if (!validate_weights(trainer, false, &validation, error)) return false;
  trainer->valid_loss = validation.loss;
  return remember_best(trainer, validation, error);
}

static bool is_out_of_patience(const SeqTrainer *trainer) {
  return trainer->settings.patience && trainer->best.stale_count >= trainer->settings.patience;
}

static bool is_finished(const SeqTrainer *trainer) {
  return updates_done(trainer) >= trainer->settings.updates ||
         trainer->updater.batcher.next.epoch >= trainer->settings.epochs || is_out_of_patience(trainer);
}

static bool is_due(int32_t every, int64_t update) { return update % every == 0; }
static bool has_ended_epoch(const SeqTrainer *trainer) { return trainer->updater.batcher.next.update == 0; }

static bool is_time_to_validate(const SeqTrainer *trainer) {
  int32_t every = trainer->settings.valid_every;
  return validates(trainer) && (every ? is_due(every, updates_done(trainer)) : has_ended_epoch(trainer));
}

static bool validate_regularly(SeqTrainer *trainer, SeqValidation *validation, SeqError *error) {
  if (!validate_weights(trainer, true, validation, error)) return false;
  if (!check_goes_on(trainer, error)) return false;
  trainer->is_validation_due = false;
  trainer->best.stale_count++;
  if (validation->is_best &&
      !(remember_best(trainer, *validation, error) && save_latest(trainer, validation->loss, error)))
    return false;
  seq_schedule_notice(&trainer->updater.schedule, trainer->best.stale_count);
  return true;
}

static void sum_up(SeqTrainer *trainer, const SeqValidation *validation) {
  if (!seq_loss_has_rows(&trainer->recent) && !validation) return;
  trainer->loss = seq_loss_mean(&trainer->recent);
  if (trainer->callbacks.summed_up)
    trainer->callbacks.summed_up(trainer->callbacks.context, trainer->loss, validation, is_finished(trainer));
  trainer->recent = (SeqLoss){0};
}

static bool take_update(SeqTrainer *trainer, SeqError *error) {
  SeqUpdater *updater = &trainer->updater;
  SeqUpdate update;
  double started = seconds_now();
  begin_long_work(trainer);
  bool ok = seq_updater_find_gradient(updater, &update, error);
  end_long_work(trainer);
  if (!ok) return false;
  if (!check_goes_on(trainer, error)) return false;
  if (!seq_updater_step(updater, &update, error) || !seq_batcher_mark(&updater->batcher, error)) return false;
  double seconds = seconds_now() - started;
  seq_add_loss(&trainer->recent, &update.loss);
  if (trainer->callbacks.updated) trainer->callbacks.updated(trainer->callbacks.context, &update, seconds);
  seq_log_add(&trainer->log, updater, &update, seconds);
  trainer->is_validation_due = is_time_to_validate(trainer);
  return true;
}

static bool review_update(SeqTrainer *trainer, SeqError *error) {
  SeqValidation found;
  const SeqValidation *validation = trainer->is_validation_due ? &found : NULL;
  if (validation && !validate_regularly(trainer, &found, error)) return false;
  if (validation || (has_ended_epoch(trainer) && !is_finished(trainer))) sum_up(trainer, validation);
  if (!validation && !is_due(trainer->settings.log_every, updates_done(trainer))) return true;
  return seq_log_write(&trainer->log, &trainer->updater, validation, error);
}

// Checkpoints take a fiftieth of the time at most, and a kill loses a tenth of the run, up to ten minutes.
static bool save_on_the_way(SeqTrainer *trainer, bool is_stopping, SeqError *error) {
  double started = seconds_now();
  bool keeps_latest = validates(trainer) ? is_stopping && !trainer->best.is_known
                                         : is_stopping || trainer->files.checkpoint_path;
  keeps_latest &= updates_done(trainer) > 0;
  if ((keeps_latest && !save_between_lines(trainer, error)) ||
      !seq_write_run_checkpoint(trainer, false, error))
    return false;
  double now = seconds_now();
  trainer->next_checkpoint =
      now + fmax(fmax(1, 50 * (now - started)), fmin(600, (now - trainer->started) / 10));
  return true;
}

bool seq_trainer_save(SeqTrainer *trainer, SeqError *error) { return save_on_the_way(trainer, true, error); }

static bool save_if_due(SeqTrainer *trainer, SeqError *error) {
  int32_t every = trainer->settings.save_every;
  bool is_time = every ? is_due(every, updates_done(trainer)) : seconds_now() >= trainer->next_checkpoint;
  return !is_time || is_finished(trainer) || save_on_the_way(trainer, false, error);
}

bool seq_trainer_run(SeqTrainer *trainer, SeqError *error) {
  trainer->started = seconds_now();
  trainer->next_checkpoint = trainer->started + 1;
  if (!seq_batcher_mark(&trainer->updater.batcher, error)) return false;
  bool ok = (is_finished(trainer) && !trainer->settings.resumes) || begin(trainer, error);
  if (ok && trainer->is_validation_due) ok = review_update(trainer, error);
  while (ok && !is_finished(trainer))
    ok = take_update(trainer, error) && review_update(trainer, error) && save_if_due(trainer, error);

  return ok;
}

bool seq_trainer_finish(SeqTrainer *trainer, SeqError *error) {
  bool has_trained = updates_done(trainer) > 0;
  if (!validates(trainer) && !save_latest(trainer, NAN, error)) return false;
  if (has_trained && !seq_write_run_checkpoint(trainer, true, error)) return false;
  SeqValidation found;
  const SeqValidation *validation =
      validates(trainer) && !(has_trained && is_time_to_validate(trainer)) ? &found : NULL;
  if (validation && (!validate_weights(trainer, false, &found, error) ||
                     (found.is_best && !save_latest(trainer, found.loss, error))))
    return false;
  if (has_trained) sum_up(trainer, validation);
  if (is_out_of_patience(trainer))
    seq_trainer_inform(trainer, "Stopped early, after %" PRId64 " validation%s without a new best",
                       trainer->best.stale_count, seq_plural(trainer->best.stale_count));
  return seq_log_write(&trainer->log, &trainer->updater, validation, error);
}
