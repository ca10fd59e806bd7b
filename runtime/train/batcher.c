#include "train/batcher.h"

#include "seq/keys.h"

// Shuffling
//
// A list is shuffled as Fisher and Yates did. Past that, a place's example is worked out when it is asked
// for, by a Feistel network, which mixes poorly only when there are few bits.

enum { ROUNDS = 6 };

bool seq_order_shuffle(SeqOrder *order, int32_t count, uint32_t key) {
  *order = (SeqOrder){count, key, order->list};
  if (count > SEQ_MOST_LISTED_EXAMPLES) return true;
  if (!seq_bytes_reserve(&order->list, (size_t)count * sizeof(int32_t))) return false;
  int32_t *list = order->list.data;
  for (int32_t i = 0; i < count; i++) list[i] = i;
  for (int32_t i = count - 1; i > 0; i--) {
    int32_t other = seq_draw_below(seq_subkey(key, (uint32_t)i), i + 1), held = list[i];
    list[i] = list[other];
    list[other] = held;
  }
  return true;
}

// The network permutes a range of up to four times the count. Following it until it comes back below the
// count leaves a permutation of those.
int32_t seq_order_at(const SeqOrder *order, int32_t place) {
  if (order->count <= SEQ_MOST_LISTED_EXAMPLES) return ((const int32_t *)order->list.data)[place];
  int half = (33 - __builtin_clz((uint32_t)order->count - 1)) / 2;
  uint32_t mask = (1U << half) - 1, bits = (uint32_t)place;
  do {
    for (uint32_t round = 0; round < ROUNDS; round++)
      bits = (bits & mask) << half |
             (((bits >> half) ^ seq_subkey(seq_subkey(order->key, round), bits & mask)) & mask);
  } while (bits >= (uint32_t)order->count);
  return (int32_t)bits;
}

void seq_order_release(SeqOrder *order) { seq_bytes_release(&order->list); }

// Batches

// An example, or a part of a stream.
typedef struct {
  int32_t example;
  SeqSpan span; // along the lead
  size_t state_length;
} Lane;

static bool cuts_stream(const SeqBatcher *batcher) {
  return batcher->window && seq_is_continuous(batcher->data->model);
}

static int64_t counted_positions(const SeqCorpus *data) {
  const SeqModel *model = data->model;
  int32_t output = model->lead;
  if (model->ports[output].axis >= 0 && model->ports[output].form != SEQ_FORM_CTC)
    return seq_corpus_length(data, output) + seq_port_has_end(model, output);
  int64_t longest = 1;
  for (int32_t port = 0; port < model->input_count; port++)
    if (!model->ports[port].is_nested && seq_corpus_length(data, port) > longest)
      longest = seq_corpus_length(data, port);
  return longest;
}

// A lane starts where every hop does, so that it has the frames that the whole stream would.
static int64_t count_periods(const SeqCorpus *data) {
  int64_t multiple = seq_window_multiple(data->model);
  return (counted_positions(data) + multiple - 1) / multiple;
}

static bool find_lane(SeqBatcher *batcher, int32_t place, Lane *lane, SeqError *error) {
  *lane = (Lane){.example = cuts_stream(batcher) ? 0 : seq_order_at(&batcher->order, place)};
  if (!seq_corpus_look_up(batcher->data, lane->example, error)) return false;
  int64_t length = lane->span.count = counted_positions(batcher->data), lanes = batcher->lane_count;
  if (cuts_stream(batcher)) {
    int64_t multiple = seq_window_multiple(batcher->data->model), periods = count_periods(batcher->data),
            end = (place + 1) * periods / lanes * multiple;
    lane->span.first = place * periods / lanes * multiple;
    lane->span.count = (end < length ? end : length) - lane->span.first;
  }
  SeqExample outline = seq_corpus_outline(batcher->data);
  if (batcher->window)
    lane->state_length =
        seq_state_length(batcher->weights, SEQ_PLAN_TRAIN_WINDOW, &outline, lane->span.count);
  return true;
}

static int32_t count_members(const SeqBatcher *batcher) {
  return (int32_t)(batcher->lanes.length / sizeof(Lane));
}

// Nothing is padded, so a batch of mixed lengths costs no more than its positions, and needs no sorting.
static bool find_batch(SeqBatcher *batcher, int32_t first, SeqError *error) {
  batcher->lanes.length = 0;
  batcher->longest = 0;
  int64_t positions = 0;
  for (int32_t place = first; place < batcher->lane_count; place++) {
    if (!batcher->positions && place - first == batcher->size) break;
    Lane lane;
    if (!find_lane(batcher, place, &lane, error)) return false;
    positions += batcher->window && batcher->window < lane.span.count ? batcher->window : lane.span.count;
    if (batcher->positions && place > first && positions > batcher->positions) break;
    if (lane.span.count > batcher->longest) batcher->longest = lane.span.count;
    if (!seq_bytes_append(&batcher->lanes, &lane, sizeof lane)) return seq_out_of_memory(error);
  }
  return true;
}

static bool count_updates(SeqBatcher *batcher, SeqError *error) {
  bool is_even = !batcher->window && !batcher->positions;
  batcher->updates_in_epoch = is_even ? ((batcher->lane_count - 1) / batcher->size) + 1 : 0;
  for (int32_t first = 0; !is_even && first < batcher->lane_count; first += count_members(batcher)) {
    if (!find_batch(batcher, first, error)) return false;
    batcher->updates_in_epoch +=
        batcher->window && batcher->longest ? ((batcher->longest - 1) / batcher->window) + 1 : 1;
  }
  return true;
}

static bool arrange(SeqBatcher *batcher, int64_t epoch, SeqError *error) {
  if (batcher->arranged == epoch + 1) return true;
  batcher->arranged = epoch + 1;
  batcher->lane_count = batcher->data->count;
  if (cuts_stream(batcher)) {
    if (!seq_corpus_look_up(batcher->data, 0, error)) return false;
    int64_t periods = count_periods(batcher->data),
            most = batcher->size < INT32_MAX ? batcher->size : INT32_MAX;
    batcher->lane_count = (int32_t)(most < periods ? most : periods);
  }
  uint32_t key = seq_subkey(seq_seed_key(batcher->seed, SEQ_KEY_ORDER), (uint32_t)epoch);
  return seq_order_shuffle(&batcher->order, batcher->data->count, key) ? count_updates(batcher, error)
                                                                       : seq_out_of_memory(error);
}

static bool is_own(const SeqBatcher *batcher, int32_t member) {
  return member % seq_rank_count(&batcher->ranks) == batcher->ranks.rank;
}

bool seq_batcher_seek(SeqBatcher *batcher, SeqEpochCursor cursor, SeqError *error) {
  batcher->next = cursor;
  batcher->has_looked_ahead = false;
  if (!arrange(batcher, cursor.epoch, error) ||
      !find_batch(batcher, cursor.example > 0 ? cursor.example : 0, error))
    return false;
  const Lane *lanes = batcher->lanes.data;
  size_t bytes = 0;
  for (int32_t i = 0; i < count_members(batcher); i++) bytes += lanes[i].state_length * sizeof(float);
  if (seq_keeps_whole_past(&batcher->data->model->plans[SEQ_PLAN_TRAIN_WINDOW]) &&
      !seq_has_working_memory(3 * bytes))
    return seq_fail(error, SEQ_NO_MEMORY, SEQ_PAST_TOO_LARGE); // a checkpoint and the machines each copy it
  return (seq_bytes_zeros(&batcher->states, bytes) &&
          seq_bytes_reserve(&batcher->windows, (size_t)count_members(batcher) * sizeof(SeqWindow))) ||
         seq_fail(error, SEQ_NO_MEMORY, SEQ_BATCH_TOO_LARGE);
}

bool seq_batcher_is_on_course(const SeqBatcher *batcher) {
  SeqEpochCursor next = batcher->next;
  return next.epoch >= 0 && next.update >= 0 && next.update < batcher->updates_in_epoch &&
         next.example >= 0 && next.example < batcher->lane_count &&
         (next.position == 0 || (batcher->window && next.position > 0 && next.position < batcher->longest));
}

bool seq_batcher_mark(SeqBatcher *batcher, SeqError *error) {
  SeqBytes *states = &batcher->marked_states;
  batcher->mark = batcher->next;
  states->length = 0;
  if (batcher->next.position > 0 && !seq_bytes_append(states, batcher->states.data, batcher->states.length))
    return seq_out_of_memory(error);
  seq_ranks_combine(&batcher->ranks, states->data, states->length, SEQ_OR_OF_BYTES);
  return true;
}

void seq_batcher_keep_own_states(SeqBatcher *batcher) {
  const Lane *lanes = batcher->lanes.data;
  float *state = batcher->states.data;
  for (int32_t i = 0; i < count_members(batcher); state += lanes[i++].state_length)
    if (!is_own(batcher, i)) memset(state, 0, lanes[i].state_length * sizeof *state);
}

static void move_on(SeqBatcher *batcher) {
  SeqEpochCursor *next = &batcher->next;
  next->update++;
  if (batcher->window && batcher->longest - next->position > batcher->window) {
    next->position += batcher->window;
    return;
  }
  next->position = 0;
  next->example += count_members(batcher);
  if (next->example == batcher->lane_count) *next = (SeqEpochCursor){.epoch = next->epoch + 1};
}

// Every rank counts the member's terms, which takes its values only if some are missing.
static bool take_member(SeqBatcher *batcher, int32_t member, float *state, SeqLocalBatch *local,
                        SeqError *error) {
  const Lane *lane = (const Lane *)batcher->lanes.data + member;
  SeqSpan span = {lane->span.first + batcher->next.position, lane->span.count - batcher->next.position};
  SeqWindow *window = batcher->window ? (SeqWindow *)batcher->windows.data + member : NULL;
  if (window && span.count <= 0) return true;
  if (window && span.count > batcher->window) span.count = batcher->window;
  if (window) {
    *window = (SeqWindow){.count = (int32_t)span.count};
    window->state = state;
  }

  SeqCorpus *data = batcher->data;
  SeqDataset other = {.model = data->model}, *into = is_own(batcher, member) ? &batcher->own : &other;
  bool fetches = into != &other;
  for (int32_t port = data->model->input_count; port < data->model->port_count; port++)
    fetches |= seq_corpus_has_missing(data, port);
  bool ok = fetches ? seq_corpus_fetch(data, lane->example, window ? &span : NULL, into, error)
                    : seq_corpus_look_up(data, lane->example, error);
  if (ok) {
    SeqExample outline = seq_corpus_outline(data);
    SeqExample *example = fetches ? (SeqExample *)into->examples.data + into->count - 1 : &outline;
    example->window = window;
    if (cuts_stream(batcher)) example->id = (uint32_t)(batcher->next.example + member);
    seq_count_loss(data->model, example, &local->loss);
    local->positions += span.count;
  }
  seq_dataset_release(&other);
  return ok;
}

bool seq_batcher_next(SeqBatcher *batcher, SeqLocalBatch *local, SeqError *error) {
  if (batcher->has_looked_ahead) {
    batcher->has_looked_ahead = false;
    batcher->next = batcher->after_ahead;
    *local = batcher->ahead;
    return true;
  }
  if (batcher->next.position == 0 && !seq_batcher_seek(batcher, batcher->next, error)) return false;
  seq_dataset_release(&batcher->own);
  *local = (SeqLocalBatch){0};
  const Lane *lanes = batcher->lanes.data;
  float *state = batcher->states.data;
  for (int32_t i = 0; i < count_members(batcher); state += lanes[i++].state_length)
    if (!take_member(batcher, i, state, local, error)) return false;
  local->examples = seq_dataset_examples(&batcher->own);
  local->count = batcher->own.count;
  move_on(batcher);
  return true;
}

const SeqLocalBatch *seq_batcher_look_ahead(SeqBatcher *batcher) {
  SeqEpochCursor next = batcher->next;
  SeqError ignored;
  if (batcher->window || next.update == 0) return NULL;
  batcher->has_looked_ahead = seq_batcher_next(batcher, &batcher->ahead, &ignored);
  batcher->after_ahead = batcher->next;
  batcher->next = next;
  return batcher->has_looked_ahead ? &batcher->ahead : NULL;
}

double seq_batcher_epochs_done(const SeqBatcher *batcher) {
  SeqEpochCursor next = batcher->next;
  return (double)next.epoch + (next.update ? (double)next.update / (double)batcher->updates_in_epoch : 0);
}

void seq_batcher_release(SeqBatcher *batcher) {
  seq_bytes_release(&batcher->states);
  seq_bytes_release(&batcher->marked_states);
  seq_bytes_release(&batcher->lanes);
  seq_bytes_release(&batcher->windows);
  seq_order_release(&batcher->order);
  seq_dataset_release(&batcher->own);
}
