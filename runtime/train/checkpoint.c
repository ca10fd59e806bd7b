// The weights and vocabularies are stored as in a weights file. Whatever else has the weights' layout is
// stored by path too, after a prefix, unless the weight is frozen. `/carried` holds the states of a batch
// that is between two windows, `resting/` how far each row of a table has fallen behind, and the metadata's
// `run` all the counts.
#include "train/checkpoint.h"

#include "weights/weights_file.h"

#include <math.h>
#include <stdlib.h>

#define FORMAT SEQ_CHECKPOINT_FAMILY "1"
#define RUN_FIELDS "{s:I, s:I, s:I, s:i, s:I, s:I, s:b, s:I, s:f, s:f, s:I, s:o}"

enum { COPY_COUNT = 4 };
static const char *const prefixes[COPY_COUNT] = {"first/", "second/", "average/", "best/"};

typedef struct {
  float *each[COPY_COUNT]; // NULL for one that the run does not have
} Copies;

static Copies copies_of(const SeqOptimizer *optimizer, const SeqBest *best) {
  return (Copies){
      {optimizer->first.floats, optimizer->second.floats, optimizer->average.floats, best->weights.floats}};
}

// Its name is to be freed, and is NULL if memory ran out.
static SeqTensor copy_tensor(const SeqWeights *weights, int32_t index, const char *prefix, float *values) {
  SeqTensor tensor = seq_weight_tensor(weights, index);
  char *name = NULL;
  tensor.name = asprintf(&name, "%s%s", prefix, tensor.name) < 0 ? NULL : name;
  tensor.values = values + weights->offsets[index];
  return tensor;
}

// The same goes for this one's name.
static SeqTensor resting_tensor(const SeqWeights *weights, int32_t index, float *values) {
  SeqTensor tensor = copy_tensor(weights, index, "resting/", weights->values);
  return (SeqTensor){tensor.name, 1, {tensor.shape[0], 1}, values, 0};
}

static SeqTensor state_tensor(SeqBytes states) {
  return (SeqTensor){"/carried", 1, {(int64_t)(states.length / sizeof(float)), 1}, states.data, 0};
}

// Saving

static json_t *describe(const SeqUpdater *updater, const SeqVocabularies *vocabularies, const SeqBest *best,
                        json_t *notes) {
  SeqEpochCursor next = updater->batcher.mark;
  // clang-format off
  json_t *run = json_pack(RUN_FIELDS,
      "updates", (json_int_t)seq_updates_done(updater),
      "epoch", (json_int_t)next.epoch,
      "update_in_epoch", (json_int_t)next.update,
      "example", next.example,
      "position", (json_int_t)next.position,
      "plateaus", (json_int_t)updater->schedule.plateau_count,
      "has_best", best->is_known,
      "best_update", (json_int_t)best->update,
      "best_loss", best->loss,
      "best_figure", best->figure,
      "stale", (json_int_t)best->stale_count,
      "notes", json_incref(notes));
  // clang-format on
  char *text = run ? json_dumps(run, JSON_COMPACT) : NULL;
  json_t *metadata = text ? seq_weights_metadata(FORMAT, vocabularies) : NULL;
  bool ok = metadata && json_object_set_new(metadata, "run", json_string(text)) == 0;
  free(text);
  json_decref(run);
  if (ok) return metadata;
  json_decref(metadata);
  return NULL;
}

static bool write_tensors(const char *path, json_t *metadata, const SeqUpdater *updater, Copies copies,
                          SeqBytes states, SeqError *error) {
  SeqWeights trained = *updater->shards->weights, *weights = &trained;
  trained.values = trained.storage.floats; // and not the average, which a validation puts in their place
  int32_t weight_count = weights->model->weight_count, count = 0;
  SeqTensor *tensors = calloc(((size_t)weight_count * (2 + COPY_COUNT)) + 1, sizeof *tensors);
  if (!tensors) return seq_out_of_memory(error);
  for (; count < weight_count; count++) tensors[count] = seq_weight_tensor(weights, count);
  bool ok = true;
  for (int copy = 0; copy < COPY_COUNT; copy++)
    for (int32_t i = 0; ok && copies.each[copy] && i < weight_count; i++) {
      if (seq_is_frozen(updater->shards, i)) continue;
      tensors[count] = copy_tensor(weights, i, prefixes[copy], copies.each[copy]);
      ok = tensors[count++].name;
    }
  int32_t first_resting = count;
  for (int32_t i = 0; ok && i < updater->optimizer.table_count; i++) {
    const SeqLazyRows *table = &updater->optimizer.tables[i];
    if (!table->rows || !(updater->optimizer.first.floats || updater->optimizer.average.floats)) continue;
    SeqTensor *tensor = &tensors[count++];
    *tensor = resting_tensor(weights, i, calloc((size_t)table->rows, sizeof(float)));
    ok = tensor->name && tensor->values;
    if (ok) seq_lazy_rows_save(table, seq_updates_done(updater), tensor->values);
  }
  tensors[count] = state_tensor(states);
  ok = ok ? seq_tensor_file_write(path, metadata, tensors, count + (states.length > 0), error)
          : seq_out_of_memory(error);
  for (int32_t i = weight_count; i < count; i++) free((void *)tensors[i].name);
  for (int32_t i = first_resting; i < count; i++) free(tensors[i].values);
  free(tensors);
  return ok;
}

bool seq_checkpoint_save(const char *path, const SeqUpdater *updater, const SeqVocabularies *vocabularies,
                         const SeqBest *best, json_t *notes, SeqError *error) {
  json_t *metadata = describe(updater, vocabularies, best, notes);
  bool ok = (metadata || seq_out_of_memory(error)) && seq_updater_check_weights(updater, error) &&
            write_tensors(path, metadata, updater, copies_of(&updater->optimizer, best),
                          updater->batcher.marked_states, error);
  json_decref(metadata);
  return ok;
}

// Loading

bool seq_checkpoint_is_damaged(const SeqCheckpoint *checkpoint, SeqError *error) {
  return seq_fail(error, SEQ_BAD_WEIGHTS, "%s is damaged: its record of the run makes no sense",
                  checkpoint->file.path);
}

bool seq_checkpoint_open(SeqCheckpoint *checkpoint, const char *path, SeqError *error) {
  *checkpoint = (SeqCheckpoint){0};
  if (!seq_tensor_file_open(&checkpoint->file, path, error)) return false;
  const char *format = json_string_value(json_object_get(checkpoint->file.metadata, "format"));
  if (!format || strncmp(format, SEQ_CHECKPOINT_FAMILY, strlen(SEQ_CHECKPOINT_FAMILY)) != 0)
    return seq_fail(error, SEQ_BAD_WEIGHTS, "%s is not a checkpoint", path);
  if (strcmp(format, FORMAT) != 0)
    return seq_fail(error, SEQ_BAD_WEIGHTS,
                    "%s has format %s, which is newer than this model's " FORMAT
                    "; build it with a newer seqc",
                    path, format);
  const char *run = json_string_value(json_object_get(checkpoint->file.metadata, "run"));
  checkpoint->run = run ? json_loads(run, 0, NULL) : NULL;
  checkpoint->notes = json_object_get(checkpoint->run, "notes");
  return checkpoint->notes || seq_checkpoint_is_damaged(checkpoint, error);
}

static bool take(SeqTensorFile *file, SeqTensor tensor, SeqError *error) {
  if (!tensor.name) return seq_out_of_memory(error);
  bool ok = seq_tensor_file_read(file, &tensor, error);
  json_object_del(file->tensors, tensor.name);
  return ok;
}

static bool restore_counts(const SeqCheckpoint *checkpoint, SeqUpdater *updater, SeqBest *best,
                           SeqError *error) {
  json_int_t updates = 0, epoch = 0, update = 0, position = 0, plateaus = 0, best_update = 0, stale = 0;
  int example = 0, has_best = 0;
  json_t *notes = NULL;
  if (json_unpack(checkpoint->run, RUN_FIELDS, "updates", &updates, "epoch", &epoch, "update_in_epoch",
                  &update, "example", &example, "position", &position, "plateaus", &plateaus, "has_best",
                  &has_best, "best_update", &best_update, "best_loss", &best->loss, "best_figure",
                  &best->figure, "stale", &stale, "notes", &notes) != 0 ||
      updates < 0)
    return seq_checkpoint_is_damaged(checkpoint, error);
  updater->optimizer.step_count = updates;
  updater->schedule.plateau_count = plateaus;
  best->is_known = has_best;
  best->update = best_update;
  best->stale_count = stale;
  if (!seq_batcher_seek(&updater->batcher, (SeqEpochCursor){epoch, update, example, position}, error))
    return false;
  return seq_batcher_is_on_course(&updater->batcher) || seq_checkpoint_is_damaged(checkpoint, error);
}

// A build that lists no rows, as with -O0, has none that rest. So it may save no such tensor, or have no use
// for one.
static bool restore_resting(SeqCheckpoint *checkpoint, SeqUpdater *updater, int32_t index, SeqError *error) {
  const SeqWeights *weights = updater->shards->weights;
  SeqOptimizer *optimizer = &updater->optimizer;
  int64_t rows = seq_row_count(weights, index),
          coasting = seq_optimizer_coasting(optimizer, weights->model, index);
  if (coasting < 0) return true;
  SeqTensor left = resting_tensor(weights, index, calloc((size_t)rows + 1, sizeof(float)));
  bool ok = (left.name && left.values) || seq_out_of_memory(error);
  for (int64_t row = 0; ok && row < rows; row++) left.values[row] = (float)coasting;
  ok = ok && (!json_object_get(checkpoint->file.tensors, left.name) || take(&checkpoint->file, left, error));
  for (int64_t row = 0; ok && row < rows; row++)
    ok = fabsf(left.values[row]) <= SEQ_MOST_IDLE_STEPS || seq_checkpoint_is_damaged(checkpoint, error);
  if (ok) seq_lazy_rows_restore(&optimizer->tables[index], optimizer->step_count, left.values);
  for (int64_t row = 0; ok && !optimizer->tables[index].rows && row < rows; row++)
    if (left.values[row] < 0)
      seq_optimizer_catch_up(optimizer, weights, (SeqSlice){index, row, row + 1}, (int64_t)-left.values[row],
                             optimizer->step_count);
  free((void *)left.name);
  free(left.values);
  return ok;
}

bool seq_checkpoint_restore(SeqCheckpoint *checkpoint, SeqUpdater *updater, SeqBest *best, SeqError *error) {
  const SeqWeights *weights = updater->shards->weights;
  if (!restore_counts(checkpoint, updater, best, error)) return false;
  if ((seq_updates_done(updater) > 0 && !seq_optimizer_prepare(&updater->optimizer, updater->shards)) ||
      (best->is_known && !seq_block_of_zeros(&best->weights, weights->length)))
    return seq_out_of_memory(error);
  if (best->is_known) memcpy(best->weights.floats, weights->values, weights->length * sizeof(float));
  Copies copies = copies_of(&updater->optimizer, best);
  for (int copy = 0; copy < COPY_COUNT; copy++)
    for (int32_t i = 0; copies.each[copy] && i < weights->model->weight_count; i++) {
      SeqTensor tensor = copy_tensor(weights, i, prefixes[copy], copies.each[copy]);
      bool ok = true;
      if (tensor.name && seq_is_frozen(updater->shards, i))
        json_object_del(checkpoint->file.tensors, tensor.name); // which 0.1.0 saved
      else
        ok = take(&checkpoint->file, tensor, error);
      free((void *)tensor.name);
      if (!ok) return false;
    }
  for (int32_t i = 0; i < updater->optimizer.table_count; i++)
    if (!restore_resting(checkpoint, updater, i, error)) return false;
  if (updater->batcher.next.position > 0) {
    if (!take(&checkpoint->file, state_tensor(updater->batcher.states), error)) return false;
    seq_batcher_keep_own_states(&updater->batcher);
  }
  return seq_check_all_taken(&checkpoint->file, weights->model, error);
}

void seq_checkpoint_close(SeqCheckpoint *checkpoint) {
  seq_tensor_file_close(&checkpoint->file);
  json_decref(checkpoint->run);
  *checkpoint = (SeqCheckpoint){0};
}
