#include "data/spreading.h"

#include "core/pieces.h"

typedef struct {
  int64_t word, seen, position;
} WordSearch;

static bool pass_pieces(const void *tokens, const uint8_t *is_later, size_t count, void *context,
                        SeqError *error) {
  (void)tokens, (void)error;
  WordSearch *search = context;
  for (size_t at = 0; at < count; at++) {
    search->seen += !is_later[at];
    search->position += search->seen <= search->word;
  }
  return true;
}

bool seq_corpus_find_word(SeqCorpus *corpus, int32_t port, int64_t word, int64_t *position, SeqError *error) {
  WordSearch search = {.word = word};
  bool ok = seq_corpus_visit(corpus, port, corpus->spans[port], pass_pieces, &search, error);
  *position = search.position;
  return ok;
}

typedef struct {
  int32_t port;
  SeqSpool track, marks;              // the port's old ones
  SeqBytes values, missing, is_later; // of one example
  SeqSpread room;
} Spreading;

static bool read_span(SeqSpool *spool, SeqSpan span, SeqBytes *into, SeqError *error) {
  return (seq_bytes_zeros(into, (size_t)span.count + 1) || seq_out_of_memory(error)) &&
         (span.count == 0 || seq_spool_read(spool, span.first, into->data, (size_t)span.count, error));
}

static bool spread_example(SeqCorpus *corpus, int32_t example, void *context, SeqError *error) {
  (void)example;
  Spreading *job = context;
  const SeqPort *port = &corpus->model->ports[job->port];
  SeqSpan *span = &corpus->spans[job->port];
  bool has_missing = seq_spool_length(&job->marks) > 0;
  if (!read_span(&job->track, *span, &job->values, error) ||
      (has_missing && !read_span(&job->marks, seq_marks_of(*span), &job->missing, error)) ||
      !read_span(&corpus->missing[port->axis], seq_marks_of(corpus->spans[port->axis]), &job->is_later,
                 error))
    return false;
  SeqField pieces = {.length = (int32_t)seq_corpus_length(corpus, port->axis),
                     .is_later = job->is_later.data},
           field = {.numbers = job->values.data, .missing = job->missing.data};
  if (!seq_spread_over_pieces(corpus->model, job->port, &pieces, &field, &job->room))
    return seq_out_of_memory(error);
  *span = (SeqSpan){seq_spool_length(&corpus->tracks[job->port]), field.length * seq_position_bytes(port)};
  return seq_corpus_append(corpus, job->port, field.numbers, field.missing,
                           (size_t)field.length * (size_t)port->width, error) &&
         seq_corpus_list(corpus, corpus->spans, error);
}

bool seq_corpus_spread(SeqCorpus *corpus, SeqError *error) {
  bool ok = true;
  for (int32_t port = 0; ok && port < corpus->model->port_count; port++) {
    if (!seq_lies_along_pieces(corpus->model->ports, port)) continue;
    Spreading job = {port, corpus->tracks[port], .marks = corpus->missing[port]};
    corpus->tracks[port] = corpus->missing[port] = (SeqSpool){0};
    ok = seq_corpus_edit(corpus, spread_example, &job, error);
    seq_spool_release(&job.track);
    seq_spool_release(&job.marks);
    seq_bytes_release(&job.values);
    seq_bytes_release(&job.missing);
    seq_bytes_release(&job.is_later);
    seq_spread_release(&job.room);
  }
  return ok;
}
