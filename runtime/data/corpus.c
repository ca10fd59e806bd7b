#include "data/corpus.h"

#include "common/interrupt.h"

#include "data/targets.h"

#include <inttypes.h>
#include <stdlib.h>

bool seq_corpus_open(SeqCorpus *corpus, const SeqModel *model, bool has_texts, SeqError *error) {
  size_t count = (size_t)model->port_count * (has_texts ? 2 : 1);
  corpus->place_track = seq_has_ctc(model) ? (int32_t)count++ : -1;
  corpus->model = model;
  corpus->has_texts = has_texts;
  corpus->tracks = calloc(count, sizeof *corpus->tracks);
  corpus->spans = calloc(count, sizeof *corpus->spans);
  corpus->outline = calloc(count, sizeof *corpus->outline);
  corpus->missing = calloc(count, sizeof *corpus->missing);
  corpus->word_ends = calloc(count, sizeof *corpus->word_ends);
  if (!corpus->tracks || !corpus->word_ends || !corpus->missing || !corpus->spans || !corpus->outline)
    return seq_out_of_memory(error);
  corpus->track_count = (int32_t)count;
  return true;
}

void seq_corpus_release(SeqCorpus *corpus) {
  for (int32_t track = 0; track < corpus->track_count; track++) {
    seq_spool_release(&corpus->tracks[track]);
    seq_spool_release(&corpus->missing[track]);
    seq_spool_release(&corpus->word_ends[track]);
  }
  seq_bytes_release(&corpus->sequences);
  seq_vocabulary_release(&corpus->names);
  free(corpus->missing);
  free(corpus->word_ends);
  seq_spool_release(&corpus->index);
  free(corpus->tracks);
  free(corpus->spans);
  free(corpus->outline);
  *corpus = (SeqCorpus){0};
}

static size_t entry_bytes(const SeqCorpus *corpus) { return (size_t)corpus->track_count * sizeof(SeqSpan); }

bool seq_corpus_list(SeqCorpus *corpus, const SeqSpan *spans, SeqError *error) {
  if (corpus->count == INT32_MAX)
    return seq_fail(error, SEQ_BAD_DATA, "the data has more than %d examples", INT32_MAX);
  corpus->count++;
  corpus->is_midway = false;
  return seq_spool_append(&corpus->index, spans, entry_bytes(corpus), error);
}

static bool pad_with_zeros(SeqSpool *spool, int64_t length, SeqError *error) {
  static const char zeros[1 << 12];
  for (int64_t left = 0; (left = length - seq_spool_length(spool)) > 0;)
    if (!seq_spool_append(spool, zeros, left < (int64_t)sizeof zeros ? (size_t)left : sizeof zeros, error))
      return false;
  return true;
}

// For tokens that follow so many others in a nested port's track.
static bool note_word_ends(SeqSpool *ends, int64_t before, const int32_t *tokens, size_t count,
                           SeqError *error) {
  for (size_t at = 0; at < count; at++) {
    int64_t end = (before + (int64_t)at + 1) * (int64_t)sizeof *tokens;
    if (tokens[at] == SEQ_END_TOKEN && !seq_spool_append(ends, &end, sizeof end, error)) return false;
  }
  return true;
}

static bool find_word(SeqSpool *ends, int64_t word, int64_t *first, SeqError *error) {
  *first = 0;
  return word == 0 || seq_spool_read(ends, (word - 1) * (int64_t)sizeof *first, first, sizeof *first, error);
}

// The bytes of a nested port's track for these of its parent's.
static bool span_within(SeqCorpus *corpus, int32_t port, SeqSpan words, SeqSpan *span, SeqError *error) {
  int64_t end = 0, size = sizeof(int32_t);
  if (!find_word(&corpus->word_ends[port], words.first / size, &span->first, error) ||
      !find_word(&corpus->word_ends[port], (words.first + words.count) / size, &end, error))
    return false;
  span->count = end - span->first;
  return true;
}

bool seq_corpus_follow_parents(SeqCorpus *corpus, SeqSpan *spans, SeqError *error) {
  const SeqPort *ports = corpus->model->ports;
  for (int32_t port = 0; port < corpus->model->input_count; port++)
    if (ports[port].is_nested && !span_within(corpus, port, spans[ports[port].parent], &spans[port], error))
      return false;
  return true;
}

bool seq_corpus_append(SeqCorpus *corpus, int32_t port, const void *values, const uint8_t *missing,
                       size_t count, SeqError *error) {
  SeqSpool *track = &corpus->tracks[port], *marks = &corpus->missing[port];
  int64_t before = seq_spool_length(track) / (int64_t)sizeof(float);
  if (!seq_spool_append(track, values, count * sizeof(float), error) ||
      (corpus->model->ports[port].is_nested &&
       !note_word_ends(&corpus->word_ends[port], before, values, count, error)))
    return false;
  if (missing) return pad_with_zeros(marks, before, error) && seq_spool_append(marks, missing, count, error);
  return !seq_corpus_has_missing(corpus, port) || pad_with_zeros(marks, before + (int64_t)count, error);
}

bool seq_corpus_read_missing(SeqCorpus *corpus, int32_t port, SeqSpan span, uint8_t *missing,
                             SeqError *error) {
  span = seq_marks_of(span);
  if (seq_corpus_has_missing(corpus, port))
    return seq_spool_read(&corpus->missing[port], span.first, missing, (size_t)span.count, error);
  memset(missing, 0, (size_t)span.count);
  return true;
}

typedef struct {
  SeqCorpus *corpus;
  int32_t port;
  int64_t offset;
  SeqBytes missing;
  SeqValuesVisitor *visitor;
  void *context;
} Visit;

static bool visit_piece(void *values, size_t length, void *context, SeqError *error) {
  Visit *visit = context;
  size_t count = length / sizeof(float);
  if (seq_corpus_has_missing(visit->corpus, visit->port) &&
      !((seq_bytes_reserve(&visit->missing, count) || seq_out_of_memory(error)) &&
        seq_corpus_read_missing(visit->corpus, visit->port, (SeqSpan){visit->offset, (int64_t)length},
                                visit->missing.data, error)))
    return false;
  visit->offset += (int64_t)length;
  return visit->visitor(values, visit->missing.data, count, visit->context, error);
}

bool seq_corpus_visit(SeqCorpus *corpus, int32_t port, SeqSpan span, SeqValuesVisitor *visitor, void *context,
                      SeqError *error) {
  Visit visit = {corpus, port, span.first, .visitor = visitor, .context = context};
  bool ok =
      seq_spool_visit(&corpus->tracks[port], span, (size_t)seq_position_bytes(&corpus->model->ports[port]),
                      false, visit_piece, &visit, error);
  seq_bytes_release(&visit.missing);
  return ok;
}

static bool add_to_track(SeqCorpus *corpus, int32_t track, const SeqRecord *record, SeqError *error) {
  const SeqModel *model = corpus->model;
  SeqSpool *spool = &corpus->tracks[track];
  if (track < model->port_count) {
    const SeqField *field = &record->fields[track];
    return seq_corpus_append(corpus, track, field->tokens, field->missing,
                             (size_t)field->length * (size_t)model->ports[track].width, error);
  }
  if (track != corpus->place_track) {
    SeqText text = record->texts[track - model->port_count];
    return seq_spool_append(spool, text.start, text.length, error);
  }
  corpus->spans[track].first = seq_spool_length(spool); // a later part knows better
  for (int32_t port = model->input_count; record->places && port < model->port_count; port++)
    if (model->ports[port].form == SEQ_FORM_CTC &&
        !seq_spool_append(spool, &record->places[port], sizeof(SeqLine), error))
      return false;
  return true;
}

bool seq_corpus_add(SeqCorpus *corpus, SeqRecord record, SeqError *error) {
  for (int32_t track = 0; track < corpus->track_count; track++) {
    SeqSpool *spool = &corpus->tracks[track];
    if (!corpus->is_midway) corpus->spans[track] = (SeqSpan){seq_spool_length(spool), 0};
    if (!add_to_track(corpus, track, &record, error)) return false;
    corpus->spans[track].count = seq_spool_length(spool) - corpus->spans[track].first;
  }
  corpus->is_midway = true;
  return true;
}

static bool look_up_in(SeqCorpus *corpus, SeqSpool *index, int32_t example, SeqError *error) {
  return seq_spool_read(index, example * (int64_t)entry_bytes(corpus), corpus->spans, entry_bytes(corpus),
                        error);
}

bool seq_corpus_look_up(SeqCorpus *corpus, int32_t example, SeqError *error) {
  return look_up_in(corpus, &corpus->index, example, error);
}

SeqExample seq_corpus_outline(SeqCorpus *corpus) {
  for (int32_t port = 0; port < corpus->model->port_count; port++) {
    int64_t length = seq_corpus_length(corpus, port);
    corpus->outline[port].length = length < SEQ_MAX_POSITIONS ? (int32_t)length : SEQ_MAX_POSITIONS;
  }
  return (SeqExample){.fields = corpus->outline};
}

bool seq_corpus_edit(SeqCorpus *corpus, SeqCorpusEditor *editor, void *context, SeqError *error) {
  SeqSpool old = corpus->index;
  int32_t count = corpus->count;
  corpus->index = (SeqSpool){0};
  corpus->count = 0;
  bool ok = true;
  for (int32_t example = 0; ok && example < count; example++)
    ok = look_up_in(corpus, &old, example, error) && editor(corpus, example, context, error);
  seq_spool_release(&old);
  return ok;
}

static bool keep_if_short(SeqCorpus *corpus, int32_t example, void *length, SeqError *error) {
  (void)example;
  for (int32_t port = 0; port < corpus->model->port_count; port++)
    if (!corpus->model->ports[port].is_nested && seq_corpus_length(corpus, port) > *(const int32_t *)length)
      return true;
  return seq_corpus_list(corpus, corpus->spans, error);
}

bool seq_corpus_drop_longer(SeqCorpus *corpus, int32_t length, SeqError *error) {
  return seq_corpus_edit(corpus, keep_if_short, &length, error);
}

// Fetching

// NULL on failure.
static const void *fetch_bytes(SeqSpool *track, SeqSpan span, SeqDataset *into, SeqError *error) {
  const void *view = seq_spool_view(track, span.first);
  if (view) return view;
  void *room = seq_dataset_room(into, (size_t)span.count);
  if (!room) seq_error_set(error, SEQ_NO_MEMORY, SEQ_BATCH_TOO_LARGE);
  return room && seq_spool_read(track, span.first, room, (size_t)span.count, error) ? room : NULL;
}

static SeqSpan narrow(SeqSpan bytes, SeqSpan window, int64_t position_bytes) {
  int64_t first = window.first * position_bytes, end = first + (window.count * position_bytes);
  if (end > bytes.count) end = bytes.count;
  return (SeqSpan){bytes.first + (first < end ? first : end), first < end ? end - first : 0};
}

bool seq_corpus_fetch(SeqCorpus *corpus, int32_t example, const SeqSpan *window, SeqDataset *into,
                      SeqError *error) {
  const SeqModel *model = corpus->model;
  if (!seq_corpus_look_up(corpus, example, error)) return false;
  SeqField *fields = seq_dataset_room(into, (size_t)model->port_count * sizeof *fields);
  if (!fields) return seq_out_of_memory(error);
  for (int32_t index = 0; index < model->port_count; index++) {
    const SeqPort *port = &model->ports[index];
    SeqSpan span = corpus->spans[index];
    int32_t outer = port->is_nested ? port->parent : index;
    if (window && model->ports[outer].axis == model->ports[model->lead].axis) {
      span = narrow(corpus->spans[outer], *window, seq_position_bytes(&model->ports[outer]));
      if (port->is_nested && !span_within(corpus, index, span, &span, error)) return false;
    }
    int64_t length = span.count / seq_position_bytes(port);
    if (length > SEQ_MAX_POSITIONS)
      return seq_fail(error, SEQ_BAD_DATA,
                      "`%s` has %" PRId64 " positions, and at most %d can be run at once", port->name, length,
                      SEQ_MAX_POSITIONS);
    fields[index] = (SeqField){.tokens = fetch_bytes(&corpus->tracks[index], span, into, error),
                               .length = (int32_t)length};
    if (!fields[index].tokens ||
        (seq_corpus_has_missing(corpus, index) &&
         !(fields[index].missing = fetch_bytes(&corpus->missing[index], seq_marks_of(span), into, error))))
      return false;
  }
  return seq_dataset_list(into, (SeqExample){.fields = fields, .id = (uint32_t)example}, error);
}

// Where sequences have been cut, the text is spelt from the tokens. A missing one has no text.
static bool fetch_text(SeqCorpus *corpus, int32_t port, SeqDataset *into, SeqBytes *scratch,
                       SeqError *error) {
  int32_t track = corpus->model->port_count + port;
  SeqField field = seq_dataset_examples(into)[into->count - 1].fields[port];
  scratch->length = 0;
  if (corpus->has_texts) {
    SeqSpan span = corpus->spans[track];
    if (!seq_bytes_reserve(scratch, (size_t)span.count)) return seq_out_of_memory(error);
    if (!seq_spool_read(&corpus->tracks[track], span.first, scratch->data, (size_t)span.count, error))
      return false;
    scratch->length = (size_t)span.count;
  } else if (seq_port_has_tokens(&corpus->model->ports[port]) && !corpus->model->ports[port].is_nested &&
             !seq_spell_known(corpus->vocabularies, port, field.tokens, &field, scratch)) {
    return seq_out_of_memory(error);
  }
  return seq_dataset_add_text(into, seq_bytes_text(scratch), error);
}

bool seq_corpus_fetch_all(SeqCorpus *corpus, SeqDataset *into, SeqError *error) {
  SeqBytes scratch = {0};
  bool ok = true;
  for (int32_t example = 0; ok && example < corpus->count; example++) {
    ok = seq_corpus_fetch(corpus, example, NULL, into, error);
    for (int32_t port = 0; ok && port < corpus->model->port_count; port++)
      ok = fetch_text(corpus, port, into, &scratch, error);
  }
  seq_bytes_release(&scratch);
  return ok;
}

// Walking

enum { BLOCK_EXAMPLES = 1 << 14, BLOCK_BYTES = 1 << 24 };

static bool give_block(SeqWalk walk, SeqDataset *block, SeqError *error) {
  bool ok = block->count == 0 || walk.take_block(walk.context, seq_dataset_batch(block), error);
  seq_dataset_release(block);
  return ok;
}

static bool give_windows(SeqCorpus *corpus, SeqWalk walk, int32_t example, int64_t length, SeqError *error) {
  SeqDataset part = {.model = corpus->model};
  bool ok = true;
  for (SeqSpan span = {0}; ok && span.first < length; span.first += span.count) {
    span.count = length - span.first < walk.window ? length - span.first : walk.window;
    ok = seq_check_interrupt(error) && seq_corpus_fetch(corpus, example, &span, &part, error) &&
         walk.take_window(walk.context, *seq_dataset_examples(&part), span, error);
    seq_dataset_release(&part);
  }
  return ok;
}

bool seq_corpus_walk(SeqCorpus *corpus, SeqWalk walk, SeqError *error) {
  int32_t lead = corpus->model->lead;
  SeqDataset block = {.model = corpus->model};
  int64_t bytes = 0;
  bool ok = true;
  for (int32_t example = 0; ok && example < corpus->count; example++) {
    ok = seq_corpus_look_up(corpus, example, error);
    int64_t length = seq_corpus_length(corpus, lead) + seq_port_has_end(corpus->model, lead);
    if (ok && length > walk.longest_whole) {
      ok = give_block(walk, &block, error) && give_windows(corpus, walk, example, length, error);
      continue;
    }
    if (block.count == 0) bytes = 0;
    for (int32_t port = 0; port < corpus->model->port_count; port++) bytes += corpus->spans[port].count;
    ok = ok && seq_corpus_fetch(corpus, example, NULL, &block, error) &&
         ((block.count < BLOCK_EXAMPLES && bytes < BLOCK_BYTES) || give_block(walk, &block, error));
  }
  ok = ok && give_block(walk, &block, error);
  seq_dataset_release(&block);
  return ok;
}
