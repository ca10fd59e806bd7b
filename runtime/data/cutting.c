#include "data/cutting.h"

#include "data/holdout.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
  const SeqLoading *asked;
  const SeqModel *model;
  SeqSpan *spans; // [tracks]
  int64_t longest;
  int32_t short_count; // of sequences that gave no segment
} Cutting;

// Gives the first row of its first forecast's past.
static int64_t note_sequence(SeqCorpus *corpus, int32_t example, int64_t length, const SeqLoading *asked) {
  SeqSequence *sequence = (SeqSequence *)corpus->sequences.data + example;
  sequence->first_example = corpus->count;
  sequence->output = corpus->spans[seq_output_port(corpus->model)];
  sequence->scaling_count = seq_count_kept(length, asked->share);
  int64_t first = sequence->scaling_count - asked->source.cut.segment;
  return asked->share > 0 && first > 0 ? first : 0;
}

static bool list_segments(SeqCorpus *corpus, int32_t example, void *context, SeqError *error) {
  Cutting *cutting = context;
  const SeqLoading *asked = cutting->asked;
  SeqRowsSoFar rows = {seq_corpus_length(corpus, seq_first_sequence(corpus->model)), true, true};
  int64_t first = seq_lists_sequences(asked) ? note_sequence(corpus, example, rows.count, asked) : 0;
  rows.count -= first;
  if (rows.count > cutting->longest) cutting->longest = rows.count;
  int64_t number = 0;
  for (SeqSpan segment; seq_cut_segment(asked->source.cut, number, rows, &segment); number++) {
    if (asked->limit && corpus->count == asked->limit) return true;
    segment.first += first;
    for (int32_t port = 0; port < corpus->model->port_count; port++) {
      cutting->spans[port] = seq_cut_bytes(asked->source.cut, cutting->model, corpus->model, port, segment);
      cutting->spans[port].first += corpus->spans[port].first;
    }
    if (!seq_corpus_list(corpus, cutting->spans, error)) return false;
  }
  cutting->short_count += number == 0;
  return true;
}

bool seq_cut_corpus(SeqCorpus *corpus, const SeqLoading *asked, const SeqModel *model, SeqError *error) {
  const char *name = seq_file_name(asked->source.path);
  SeqCut cut = asked->source.cut;
  Cutting cutting = {asked, model, .spans = calloc((size_t)corpus->track_count, sizeof(SeqSpan))};
  bool ok =
      cutting.spans ? seq_corpus_edit(corpus, list_segments, &cutting, error) : seq_out_of_memory(error);
  free(cutting.spans);
  if (!ok || cutting.short_count == 0) return ok;
  const char *part = asked->share == 0                      ? ""
                     : asked->held && corpus != asked->held ? "what is left of "
                                                            : "the held-out end of ";
  int64_t needed = (int64_t)cut.segment + cut.horizon;
  if (corpus->count == 0)
    return seq_fail(error, SEQ_BAD_DATA,
                    "%s%s has %s%" PRId64 " position%s, and --segment %d with --horizon %d needs %" PRId64,
                    part, name, cutting.short_count > 1 ? "sequences of at most " : "", cutting.longest,
                    seq_plural(cutting.longest), cut.segment, cut.horizon, needed);
  SeqError doubt;
  seq_error_set(&doubt, SEQ_BAD_DATA, "left out %d sequence%s of %s%s, as shorter than %" PRId64 " positions",
                cutting.short_count, seq_plural(cutting.short_count), part, name, needed);
  if (asked->source.warn) asked->source.warn(&doubt);
  return true;
}
