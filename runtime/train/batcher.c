#include "train/batcher.h"

#include "train/keys.h"

// An example, or a part of a stream.
typedef struct {
  SeqExample example;
  int32_t first, length; // along the output
} Lane;

static int32_t count_lanes(const SeqBatcher *batcher) {
  return (int32_t)(batcher->lanes.length / sizeof(Lane));
}

static int32_t counted_positions(const SeqModel *model, const SeqExample *example) {
  int32_t output = seq_output_port(model);
  if (model->ports[output].axis >= 0) return seq_position_count(model, example, output);
  int32_t longest = 1;
  for (int32_t port = 0; port < output; port++)
    if (example->fields[port].length > longest) longest = example->fields[port].length;
  return longest;
}

static bool cuts_stream(const SeqBatcher *batcher) {
  return batcher->window && seq_is_continuous(batcher->data->model);
}

static bool cut_stream(SeqBatcher *batcher) {
  SeqExample stream = *seq_dataset_examples(batcher->data);
  int64_t length = stream.fields->length, count = batcher->size < length ? batcher->size : length;
  for (int64_t i = 0; i < count; i++) {
    int32_t first = (int32_t)(i * length / count), end = (int32_t)((i + 1) * length / count);
    stream.id = (uint32_t)i;
    if (!seq_bytes_append(&batcher->lanes, &(Lane){stream, first, end - first}, sizeof(Lane))) return false;
  }
  return true;
}

// Fisher and Yates's shuffle, of the data's own order, so that no epoch depends on those before it.
static bool shuffle(SeqBatcher *batcher, int64_t epoch) {
  const SeqDataset *data = batcher->data;
  for (int32_t i = 0; i < data->count; i++) {
    const SeqExample *example = &seq_dataset_examples(data)[i];
    if (!seq_bytes_append(&batcher->lanes, &(Lane){*example, 0, counted_positions(data->model, example)},
                          sizeof(Lane)))
      return false;
  }
  Lane *lanes = batcher->lanes.data;
  uint32_t key = seq_subkey(seq_seed_key(batcher->seed, SEQ_KEY_ORDER), (uint32_t)epoch);
  for (int32_t i = data->count - 1; i > 0; i--) {
    int32_t other = seq_draw_below(seq_subkey(key, (uint32_t)i), i + 1);
    Lane held = lanes[i];
    lanes[i] = lanes[other];
    lanes[other] = held;
  }
  return true;
}

typedef struct {
  const Lane *lanes;
  int32_t count, longest;
} Batch;

// Nothing is padded, so a batch of mixed lengths costs no more than its positions, and needs no sorting.
static Batch batch_from(const SeqBatcher *batcher, int32_t first) {
  Batch batch = {.lanes = (const Lane *)batcher->lanes.data + first};
  for (int64_t positions = 0; first + batch.count < count_lanes(batcher); batch.count++) {
    int32_t length = batch.lanes[batch.count].length;
    positions += batcher->window && batcher->window < length ? batcher->window : length;
    if (batcher->positions ? batch.count > 0 && positions > batcher->positions : batch.count == batcher->size)
      break;
    if (length > batch.longest) batch.longest = length;
  }
  return batch;
}

static int64_t count_updates(const SeqBatcher *batcher, Batch batch) {
  return batcher->window && batch.longest ? ((batch.longest - 1) / batcher->window) + 1 : 1;
}

static bool arrange(SeqBatcher *batcher, int64_t epoch) {
  if (batcher->arranged == epoch + 1) return true;
  batcher->lanes.length = 0;
  if (!(cuts_stream(batcher) ? cut_stream(batcher) : shuffle(batcher, epoch))) return false;
  batcher->arranged = epoch + 1;
  batcher->updates_in_epoch = 0;
  for (int32_t first = 0; first < count_lanes(batcher);) {
    Batch batch = batch_from(batcher, first);
    batcher->updates_in_epoch += count_updates(batcher, batch);
    first += batch.count;
  }
  return true;
}

static size_t state_length(const SeqBatcher *batcher, const Lane *lane) {
  return batcher->window ? seq_state_length(batcher->weights, SEQ_PLAN_TRAIN_WINDOW, &lane->example) : 0;
}

static bool is_own(const SeqBatcher *batcher, int32_t member) {
  return member % seq_rank_count(&batcher->ranks) == batcher->ranks.rank;
}

bool seq_batcher_seek(SeqBatcher *batcher, SeqBookmark bookmark) {
  batcher->next = bookmark;
  if (!arrange(batcher, bookmark.epoch)) return false;
  Batch batch = batch_from(batcher, seq_batcher_is_on_course(batcher) ? bookmark.example : 0);
  size_t bytes = 0;
  for (int32_t i = 0; i < batch.count; i++) bytes += state_length(batcher, &batch.lanes[i]) * sizeof(float);
  batcher->states.length = 0;
  if (!seq_bytes_reserve(&batcher->states, bytes) ||
      !seq_bytes_reserve(&batcher->windows, (size_t)batch.count * sizeof(SeqWindow)) ||
      !seq_bytes_reserve(&batcher->share, (size_t)batch.count * sizeof(SeqExample)))
    return false;
  memset(batcher->states.data, 0, bytes);
  batcher->states.length = bytes;
  return true;
}

bool seq_batcher_is_on_course(const SeqBatcher *batcher) {
  SeqBookmark next = batcher->next;
  return next.epoch >= 0 && next.update >= 0 && next.update < batcher->updates_in_epoch &&
         next.example >= 0 && next.example < count_lanes(batcher) && next.position >= 0 &&
         (batcher->window || next.position == 0);
}

void seq_batcher_keep_own_states(SeqBatcher *batcher) {
  Batch batch = batch_from(batcher, batcher->next.example);
  float *state = batcher->states.data;
  for (int32_t i = 0; i < batch.count; i++) {
    size_t length = state_length(batcher, &batch.lanes[i]);
    if (!is_own(batcher, i)) memset(state, 0, length * sizeof *state);
    state += length;
  }
}

static void move_on(SeqBatcher *batcher, Batch batch) {
  SeqBookmark *next = &batcher->next;
  next->update++;
  if (batcher->window && batch.longest - next->position > batcher->window) {
    next->position += batcher->window;
    return;
  }
  next->position = 0;
  next->example += batch.count;
  if (next->example == count_lanes(batcher)) *next = (SeqBookmark){.epoch = next->epoch + 1};
}

bool seq_batcher_next(SeqBatcher *batcher, SeqShare *share) {
  int32_t position = batcher->next.position;
  if (position == 0 && !seq_batcher_seek(batcher, batcher->next)) return false;
  Batch batch = batch_from(batcher, batcher->next.example);
  SeqExample *own = batcher->share.data;
  SeqWindow *windows = batcher->windows.data;
  float *state = batcher->states.data;
  *share = (SeqShare){.examples = own};
  for (int32_t i = 0; i < batch.count; state += state_length(batcher, &batch.lanes[i++])) {
    SeqExample example = batch.lanes[i].example;
    int32_t length = batch.lanes[i].length - position;
    if (batcher->window) {
      if (length <= 0) continue;
      if (length > batcher->window) length = batcher->window;
      windows[i] = (SeqWindow){batch.lanes[i].first + position, length, state};
      example.window = &windows[i];
    }
    share->terms += seq_loss_terms(batcher->data->model, &example);
    share->positions += length;
    if (is_own(batcher, i)) own[share->count++] = example;
  }
  move_on(batcher, batch);
  return true;
}

double seq_batcher_epochs_done(const SeqBatcher *batcher) {
  SeqBookmark next = batcher->next;
  return (double)next.epoch + (next.update ? (double)next.update / (double)batcher->updates_in_epoch : 0);
}

void seq_batcher_release(SeqBatcher *batcher) {
  seq_bytes_release(&batcher->states);
  seq_bytes_release(&batcher->lanes);
  seq_bytes_release(&batcher->windows);
  seq_bytes_release(&batcher->share);
}
