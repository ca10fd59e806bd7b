// Neighbours in time are alike, so what is held out of a series or a stream is its end. Other examples are
// drawn from all over the file, which may be sorted by label. No seed has a say, so that runs compare.
#include "data/holdout.h"

#include "seq/random.h"

#include <math.h>

typedef struct {
  SeqCorpus *held;
  double share;
  SeqCut cut;
  int32_t count, held_count; // of examples
} Parting;

static bool append_to(void *bytes, size_t length, void *tape, SeqError *error) {
  return seq_tape_append(tape, bytes, length, error);
}

// Copies the spans that are in `held->spans`.
static bool copy_example(SeqCorpus *corpus, SeqCorpus *held, SeqError *error) {
  for (int32_t track = 0; track < corpus->track_count; track++) {
    SeqSpan from = held->spans[track];
    held->spans[track].first = seq_tape_length(&held->tracks[track]);
    if (!seq_tape_visit(&corpus->tracks[track], from, 1, false, append_to, &held->tracks[track], error))
      return false;
  }
  return seq_corpus_list(held, held->spans, error);
}

// The file is cut into as many runs as there are to be examples, and one is drawn from each.
static bool is_drawn(const Parting *parting, int64_t example) {
  int64_t count = parting->count, runs = parting->held_count, run = example * runs / count;
  int64_t first = (run * count + runs - 1) / runs, end = ((run + 1) * count + runs - 1) / runs;
  return example == first + (seq_subkey(0, (uint32_t)run) % (end - first));
}

static bool move_example(SeqCorpus *corpus, int32_t example, void *context, SeqError *error) {
  const Parting *parting = context;
  const SeqModel *model = corpus->model;
  bool is_in_time = seq_is_continuous(model) || !seq_port_has_tokens(&model->ports[seq_output_port(model)]);
  if (!(is_in_time ? example >= parting->count - parting->held_count : is_drawn(parting, example)))
    return seq_corpus_list(corpus, corpus->spans, error);
  memcpy(parting->held->spans, corpus->spans, (size_t)corpus->track_count * sizeof(SeqSpan));
  return copy_example(corpus, parting->held, error);
}

// A forecast's past may lie in the training rows, as it will in use. What is foretold does not.
static bool move_end(SeqCorpus *corpus, int32_t example, void *context, SeqError *error) {
  (void)example;
  const Parting *parting = context;
  const SeqModel *model = corpus->model;
  int64_t length = seq_corpus_length(corpus, seq_first_sequence(model));
  int64_t kept = length - llround((double)length * parting->share);
  int64_t past = parting->cut.horizon ? parting->cut.segment : 0, first = kept > past ? kept - past : 0;
  SeqSpan *held = parting->held->spans;
  for (int32_t track = 0; track < corpus->track_count; track++) {
    held[track] = corpus->spans[track];
    if (track >= model->port_count || model->ports[track].axis < 0) continue;
    int64_t bytes = seq_position_bytes(&model->ports[track]);
    held[track] = (SeqSpan){held[track].first + (first * bytes), held[track].count - (first * bytes)};
    corpus->spans[track].count = kept * bytes;
  }
  return (kept == length || copy_example(corpus, parting->held, error)) &&
         (kept == 0 || seq_corpus_list(corpus, corpus->spans, error));
}

bool seq_holds_out_positions(const SeqModel *row_model, SeqCut cut, int32_t example_count) {
  int32_t axis = row_model->ports[seq_output_port(row_model)].axis;
  bool has_one_axis = axis >= 0;
  for (int32_t port = 0; port < row_model->port_count; port++)
    has_one_axis &= row_model->ports[port].axis < 0 || row_model->ports[port].axis == axis;
  return has_one_axis && (cut.segment || example_count == 1);
}

bool seq_hold_out(SeqCorpus *corpus, SeqCorpus *held, double share, SeqCut cut, SeqError *error) {
  Parting parting = {held, share, cut, corpus->count, (int32_t)fmax(1, round(corpus->count * share))};
  return seq_corpus_edit(corpus,
                         seq_holds_out_positions(corpus->model, cut, corpus->count) ? move_end : move_example,
                         &parting, error);
}
