#include "import/save.h"

#include "common/lock.h"
#include "common/outputs.h"

// The metadata of --from is passed on, since seqc cannot write a model of pieces itself.
static bool write_weights(Arena *arena, const char *path, const Stored *stored, json_t *metadata,
                          SeqError *error) {
  if (!metadata) return seq_weights_save(path, stored->weights, stored->vocabularies, error);
  json_object_del(metadata, SEQ_LAST_LOGGED);
  SeqTensor *tensors = NEW_ARRAY(arena, SeqTensor, stored->model.weight_count);
  for (int i = 0; i < stored->model.weight_count; i++) tensors[i] = seq_weight_tensor(stored->weights, i);
  return seq_tensor_file_write(path, metadata, tensors, stored->model.weight_count, error);
}

// Weights that an import wrote can be made again, but not those that were trained since.
bool save_imported(Arena *arena, const char *path, const Stored *stored, json_t *metadata,
                   Diagnostics *diagnostics) {
  SeqError error = {0};
  SeqLock lock = {0};
  SeqKept kept = {0};
  bool ok = seq_lock(&lock, path, &error) &&
            (!seq_may_be_only_copy(path) || seq_keep(&kept, path, 0, &error)) &&
            write_weights(arena, path, stored, metadata, &error);
  if (ok) seq_stamp(path);
  if (seq_settle_kept(&kept, ok)) fprintf(stderr, SEQ_KEPT_FORMAT "\n", kept.path, kept.old_name);
  seq_unlock(&lock);
  return ok || report_failure(&error, diagnostics);
}
