// Neighbours in time are alike, so what is held out of a series, of windows on one, or of a stream is its
// end. Other examples are drawn from all over the file, which may be sorted by its output. No seed has a say,
// so that runs compare.
#include "data/holdout.h"

#include "data/spreading.h"
#include "seq/random.h"

#include <math.h>

enum { PAIRS_TRIED = 16, MOST_COMPARED = 1 << 12 };

typedef struct {
  SeqCorpus *held;
  double share;
  SeqCut cut;
  int32_t count, held_count; // of examples
  bool takes_last;           // of them
} HoldoutSplit;

static bool append_text(void *bytes, size_t length, void *spool, SeqError *error) {
  return seq_spool_append(spool, bytes, length, error);
}

typedef struct {
  SeqCorpus *held;
  int32_t port;
} Copy;

static bool append_values(const void *values, const uint8_t *missing, size_t count, void *context,
                          SeqError *error) {
  const Copy *copy = context;
  return seq_corpus_append(copy->held, copy->port, values, missing, count, error);
}

// Copies the spans that are in `held->spans`.
static bool copy_example(SeqCorpus *corpus, SeqCorpus *held, SeqError *error) {
  for (int32_t track = 0; track < corpus->track_count; track++) {
    SeqSpan from = held->spans[track];
    held->spans[track].first = seq_spool_length(&held->tracks[track]);
    if (track < corpus->model->port_count
            ? !seq_corpus_visit(corpus, track, from, append_values, &(Copy){held, track}, error)
            : !seq_spool_visit(&corpus->tracks[track], from, 1, false, append_text, &held->tracks[track],
                               error))
      return false;
  }
  return seq_corpus_list(held, held->spans, error);
}

// The file is cut into as many runs as there are to be examples, and one is drawn from each.
static bool is_drawn(const HoldoutSplit *split, int64_t example) {
  int64_t count = split->count, runs = split->held_count, run = example * runs / count;
  int64_t first = (run * count + runs - 1) / runs, end = ((run + 1) * count + runs - 1) / runs;
  return example == first + (seq_subkey(0, (uint32_t)run) % (end - first));
}

static bool move_example(SeqCorpus *corpus, int32_t example, void *context, SeqError *error) {
  const HoldoutSplit *split = context;
  if (!(split->takes_last ? example >= split->count - split->held_count : is_drawn(split, example)))
    return seq_corpus_list(corpus, corpus->spans, error);
  memcpy(split->held->spans, corpus->spans, (size_t)corpus->track_count * sizeof(SeqSpan));
  return copy_example(corpus, split->held, error);
}

int64_t seq_count_kept(int64_t length, double share) { return length - llround((double)length * share); }

// A forecast's past may lie in the training rows, as it will in use. What is foretold does not.
// Pieces are parted between two words, which an output along them counts.
static bool move_end(SeqCorpus *corpus, int32_t example, void *context, SeqError *error) {
  (void)example;
  const HoldoutSplit *split = context;
  const SeqModel *model = corpus->model;
  int64_t length = seq_corpus_length(corpus, model->lead);
  int64_t kept = seq_count_kept(length, split->share);
  int64_t past = split->cut.horizon ? split->cut.segment : 0, first = kept > past ? kept - past : 0;
  SeqSpan *held = split->held->spans;
  for (int32_t track = 0; track < corpus->track_count; track++) {
    held[track] = corpus->spans[track];
    if (track >= model->port_count || !seq_port_has_rows(&model->ports[track])) continue;
    int64_t bytes = seq_position_bytes(&model->ports[track]);
    int64_t end = kept;
    if (model->ports[track].is_cut_by_word && !seq_corpus_find_word(corpus, track, kept, &end, error))
      return false;
    int64_t start = end - (kept - first);
    held[track] = (SeqSpan){held[track].first + (start * bytes), held[track].count - (start * bytes)};
    corpus->spans[track].count = end * bytes;
  }
  return seq_corpus_follow_parents(corpus, held, error) &&
         seq_corpus_follow_parents(corpus, corpus->spans, error) &&
         (kept == length || copy_example(corpus, split->held, error)) &&
         (kept == 0 || seq_corpus_list(corpus, corpus->spans, error));
}

bool seq_holds_out_positions(const SeqModel *row_model, SeqCut cut, int32_t example_count) {
  int32_t axis = seq_first_sequence(row_model);
  bool has_one_axis = seq_outputs_are_sequences(row_model);
  for (int32_t port = 0; port < row_model->port_count; port++)
    has_one_axis &= !seq_port_has_rows(&row_model->ports[port]) || row_model->ports[port].axis == axis;
  return has_one_axis && (cut.segment || example_count == 1);
}

// Windows that were cut beforehand

// The first numbers of an example's input.
typedef struct {
  uint32_t numbers[MOST_COMPARED]; // as bits
  int64_t count;
} Start;

static bool read_start(SeqCorpus *corpus, int32_t example, int32_t port, Start *start, SeqError *error) {
  if (!seq_corpus_look_up(corpus, example, error)) return false;
  SeqSpan span = corpus->spans[port];
  start->count = span.count / (int64_t)sizeof(float);
  if (start->count > MOST_COMPARED) start->count = MOST_COMPARED;
  return seq_spool_read(&corpus->tracks[port], span.first, start->numbers,
                        (size_t)start->count * sizeof(float), error);
}

static bool varies(const uint32_t *numbers, int64_t count, int64_t step) {
  return count > step && memcmp(numbers, numbers + step, (size_t)(count - step) * sizeof *numbers) != 0;
}

// By how many numbers the later has moved on, or 0 unless they share half of theirs, and those vary.
static int64_t find_shift(const Start *earlier, const Start *later, int64_t step) {
  int64_t count = earlier->count;
  size_t size = sizeof *earlier->numbers;
  if (later->count != count || memcmp(earlier->numbers, later->numbers, (size_t)count * size) == 0) return 0;
  for (int64_t shift = step; 2 * shift <= count; shift += step)
    if (memcmp(earlier->numbers + shift, later->numbers, (size_t)(count - shift) * size) == 0)
      return varies(later->numbers, count - shift, step) ? shift : 0;
  return 0;
}

// Whether most examples are the one before, moved on alike. Any that is drawn then lies within its
// neighbours.
static bool find_overlap(SeqCorpus *corpus, int32_t port, bool *overlaps, SeqError *error) {
  const SeqPort *about = &corpus->model->ports[port];
  int32_t pair_count = corpus->count - 1 < PAIRS_TRIED ? corpus->count - 1 : PAIRS_TRIED;
  int64_t shifts[PAIRS_TRIED];
  Start earlier, later;
  for (int32_t pair = 0; pair < pair_count; pair++) {
    int32_t example = (int32_t)((int64_t)pair * (corpus->count - 1) / pair_count), alike = 0;
    if (!read_start(corpus, example, port, &earlier, error) ||
        !read_start(corpus, example + 1, port, &later, error))
      return false;
    shifts[pair] = find_shift(&earlier, &later, about->axis >= 0 ? about->width : 1);
    for (int32_t other = 0; other <= pair; other++) alike += shifts[other] == shifts[pair];
    *overlaps |= shifts[pair] > 0 && 2 * alike > pair_count;
  }
  return true;
}

// Labels are drawn even from windows, since recordings tend to come one class after another.
static bool choose_examples(SeqCorpus *corpus, bool takes_last_numbers, bool *takes_last, SeqError *error) {
  const SeqModel *model = corpus->model;
  bool gives_numbers = false;
  for (int32_t port = model->input_count; port < model->port_count; port++)
    gives_numbers |= !seq_port_has_tokens(&model->ports[port]);
  *takes_last = seq_is_continuous(model) || (gives_numbers && takes_last_numbers);
  for (int32_t port = 0; gives_numbers && !*takes_last && port < model->input_count; port++)
    if (!seq_port_has_tokens(&model->ports[port]) && !find_overlap(corpus, port, takes_last, error))
      return false;
  return true;
}

bool seq_hold_out(SeqCorpus *corpus, SeqCorpus *held, double share, SeqCut cut, bool takes_last_numbers,
                  SeqError *error) {
  HoldoutSplit split = {held, share, cut, corpus->count,
                        .held_count = (int32_t)fmax(1, round(corpus->count * share))};
  if (seq_holds_out_positions(corpus->model, cut, corpus->count))
    return seq_corpus_edit(corpus, move_end, &split, error);
  return choose_examples(corpus, takes_last_numbers, &split.takes_last, error) &&
         seq_corpus_edit(corpus, move_example, &split, error);
}
