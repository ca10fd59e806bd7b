// The file is read once, as it may be a pipe. Tokens are numbered as they are met and numbers kept as they
// are, and both are rewritten in the spools once their counts and moments are known.
#include "data/load.h"

#include "core/missing.h"
#include "data/checks.h"
#include "data/holdout.h"
#include "data/spreading.h"
#include "data/subwords.h"
#include "data/summary.h"
#include "data/targets.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <zlib.h>

// Cutting
//
// Cuts the sequences of a corpus into segments, which changes only its index.

// Whether the corpus keeps a SeqSequence for each, so that forecasts can be compared with baselines.
static inline bool seq_lists_sequences(const SeqLoading *asked) {
  return asked->source.cut.horizon && asked->purpose == SEQ_FOR_EVALUATION;
}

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
  int32_t port = seq_first_sequence(corpus->model);
  sequence->rows =
      (SeqSpan){corpus->spans[port].first / seq_position_bytes(&corpus->model->ports[port]), length};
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
      if (corpus->model->ports[port].is_nested) continue;
      cutting->spans[port] = seq_cut_bytes(asked->source.cut, cutting->model, corpus->model, port, segment);
      cutting->spans[port].first += corpus->spans[port].first;
    }
    if (!seq_corpus_follow_parents(corpus, cutting->spans, error) ||
        !seq_corpus_list(corpus, cutting->spans, error))
      return false;
  }
  cutting->short_count += number == 0;
  return true;
}

// The corpus has the row model, and `model` is the declared one.
static bool cut_corpus(SeqCorpus *corpus, const SeqLoading *asked, const SeqModel *model, SeqError *error) {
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

// Loading

typedef struct {
  SeqLoading asked;
  const char *name;
  SeqVocabularies *vocabularies;
  SeqCorpus *all[2]; // the second is NULL if nothing is held out
  const SeqTraits *traits;
  int64_t *missing_counts; // [ports]
  int32_t port;            // that a visitor is at
  void *context;           // and what else it needs
} CorpusLoader;

#define EACH_CORPUS(corpus, loader)                                                                          \
  for (SeqCorpus **each = (loader)->all, *(corpus) = NULL; each < (loader)->all + 2 && ((corpus) = *each);   \
       each++)

// Reading

// A forecast's last rows without an output are a horizon, from which nothing can be learned.
static bool end_sequence(const CorpusLoader *loader, SeqCorpus *corpus, SeqRecord record, SeqError *error) {
  const SeqModel *model = corpus->model;
  for (int32_t port = 0; record.known_count >= 0 && port < model->port_count; port++)
    if (seq_port_has_rows(&model->ports[port]))
      corpus->spans[port].count = record.known_count * seq_position_bytes(&model->ports[port]);
  if ((record.known_count >= 0 && !seq_corpus_follow_parents(corpus, corpus->spans, error)) ||
      !seq_corpus_list(corpus, corpus->spans, error))
    return false;
  if (!seq_lists_sequences(&loader->asked)) return true;
  SeqSequence sequence = {
      .name = loader->traits->facts.group ? seq_vocabulary_count(&corpus->names, record.origin) : 0};
  return (sequence.name >= 0 && seq_bytes_append(&corpus->sequences, &sequence, sizeof sequence)) ||
         seq_out_of_memory(error);
}

static bool read_all(CorpusLoader *loader, SeqReader *reader, SeqError *error) {
  SeqCorpus *corpus = loader->all[0];
  while (!loader->asked.limit || corpus->count < loader->asked.limit) {
    SeqRecord record;
    SeqRead read = seq_reader_next(reader, true, &record, error);
    if (read == SEQ_READ_END) break;
    if (read == SEQ_READ_BLANK) continue;
    if (read == SEQ_READ_FAILED || !seq_corpus_add(corpus, record, error) ||
        (read == SEQ_READ_ONE && !end_sequence(loader, corpus, record, error)))
      return false;
  }
  return corpus->count > 0 || seq_fail(error, SEQ_BAD_DATA, "%s holds no examples", loader->name);
}

static bool count_marks(const void *values, const uint8_t *missing, size_t count, void *total,
                        SeqError *error) {
  (void)values, (void)error;
  for (size_t i = 0; missing && i < count; i++) *(int64_t *)total += missing[i] != 0;
  return true;
}

// Of a port's values in the corpus's examples.
static bool count_missing_of(SeqCorpus *corpus, int32_t port, int64_t *count, bool *lacks_all,
                             SeqError *error) {
  int64_t total = 0;
  *count = 0;
  for (int32_t example = 0; seq_corpus_has_missing(corpus, port) &&
                            !corpus->model->ports[port].is_cut_by_word && example < corpus->count;
       example++) {
    if (!seq_corpus_look_up(corpus, example, error) ||
        !seq_corpus_visit(corpus, port, corpus->spans[port], count_marks, count, error))
      return false;
    total += seq_marks_of(corpus->spans[port]).count;
  }
  *lacks_all = *count > 0 && *count == total;
  return true;
}

// A stand-in is no answer to learn from. Training needs every port, and measuring some output.
static bool count_missing(CorpusLoader *loader, SeqError *error) {
  const SeqModel *model = loader->all[0]->model;
  for (int32_t port = 0, lacking = 0; port < model->port_count; port++) {
    bool lacks_all = false;
    if (!count_missing_of(loader->all[0], port, &loader->missing_counts[port], &lacks_all, error))
      return false;
    lacking += lacks_all && port >= model->input_count;
    if (lacks_all && (loader->asked.purpose == SEQ_FOR_TRAINING || lacking == seq_output_count(model)))
      return seq_fail(error, SEQ_BAD_DATA, "%s lacks every value of `%s`%s", loader->name,
                      model->ports[port].name, lacking > 1 ? " and of the other outputs" : "");
  }
  for (int32_t port = model->input_count; port < model->port_count; port++) {
    int64_t count = loader->missing_counts[port];
    const char *name = model->ports[port].name;
    if (count > 0 && seq_is_read_unmasked(model, port))
      return seq_fail(error, SEQ_BAD_DATA,
                      "%s lacks %" PRId64
                      " value%s of `%s`, which the program's `loss` reads; multiply its terms by `known(%s)`",
                      loader->name, count, seq_plural(count), name, name);
  }
  return true;
}

static bool hold_out(CorpusLoader *loader, SeqCorpus *held, SeqError *error) {
  SeqCorpus *corpus = loader->all[0];
  if (!seq_corpus_open(held, corpus->model, corpus->has_texts, error)) return false;
  SeqCut cut = loader->asked.source.cut.segment ? loader->asked.source.cut : loader->asked.holding_cut;
  bool keeps_texts = !seq_holds_out_positions(corpus->model, cut, corpus->count);
  if (!seq_hold_out(corpus, held, loader->asked.share, cut, loader->asked.takes_last_numbers, error))
    return false;
  held->has_texts &= keeps_texts;
  return (corpus->count > 0 && held->count > 0) ||
         seq_fail(error, SEQ_BAD_DATA, "%s is too small for --valid-share %g to leave something to %s on",
                  loader->name, loader->asked.share, corpus->count ? "validate" : "train");
}

static bool check_outputs_left(const CorpusLoader *loader, SeqError *error) {
  const SeqModel *model = loader->all[0]->model;
  for (int32_t port = model->input_count; port < model->port_count; port++) {
    int64_t count = 0;
    bool lacks_all = false;
    if (!count_missing_of(loader->all[0], port, &count, &lacks_all, error)) return false;
    if (lacks_all)
      return seq_fail(error, SEQ_BAD_DATA,
                      "--valid-share %g holds out every value of `%s` in %s; lower it, or pass --valid FILE",
                      loader->asked.share, model->ports[port].name, loader->name);
  }
  return true;
}

// Forecasts are left whole, and cut only where they are held out, so that their baselines have all the past.
static bool divide(CorpusLoader *loader, SeqError *error) {
  if (loader->asked.held)
    return hold_out(loader, loader->all[1] = loader->asked.held, error) && check_outputs_left(loader, error);
  if (seq_lists_sequences(&loader->asked)) return true;
  SeqCorpus held = {0};
  bool ok = hold_out(loader, &held, error);
  seq_corpus_release(loader->all[0]);
  *loader->all[0] = held;
  return ok;
}

// Vocabularies and units

static bool visit_track(CorpusLoader *loader, SeqCorpus *corpus, bool rewrites, SeqSpoolVisitor *visitor,
                        SeqError *error) {
  SeqSpool *track = &corpus->tracks[loader->port];
  return seq_spool_visit(track, (SeqSpan){0, seq_spool_length(track)},
                         (size_t)seq_position_bytes(&corpus->model->ports[loader->port]), rewrites, visitor,
                         loader, error);
}

static bool discount(void *tokens, size_t length, void *context, SeqError *error) {
  (void)error;
  const CorpusLoader *loader = context;
  for (size_t i = 0; i < length / sizeof(int32_t); i++)
    seq_vocabulary_discount(seq_vocabulary_of(loader->vocabularies, loader->port), ((int32_t *)tokens)[i]);
  return true;
}

// The commonest label stands in for missing ones that nothing comes before.
static bool renumber(void *bytes, size_t length, void *context, SeqError *error) {
  (void)error;
  const int32_t *numbers = ((const CorpusLoader *)context)->context;
  int32_t *tokens = bytes;
  for (size_t i = 0; i < length / sizeof *tokens; i++) tokens[i] = tokens[i] < 0 ? 0 : numbers[tokens[i]];
  return true;
}

static bool visit_sharers(CorpusLoader *loader, SeqCorpus *corpus, int32_t owner, SeqSpoolVisitor *visitor,
                          SeqError *error) {
  for (loader->port = owner; loader->port < corpus->model->port_count; loader->port++)
    if (corpus->model->ports[loader->port].vocabulary == owner &&
        !visit_track(loader, corpus, visitor == renumber, visitor, error))
      return false;
  return true;
}

// A label that only the held-out data has is kept, since there is no `<unk>` to stand for it.
static bool rank_vocabulary(CorpusLoader *loader, int32_t owner, const SeqVocabulary *offered,
                            SeqError *error) {
  const SeqPort *port = &loader->vocabularies->model->ports[owner];
  if (port->kind == SEQ_PORT_PIECES)
    return seq_subwords_learn(loader->all[0], loader->vocabularies, owner, loader->name, error) &&
           seq_subwords_recut(loader->all[0], loader->vocabularies, owner, error) &&
           (!loader->all[1] || seq_subwords_recut(loader->all[1], loader->vocabularies, owner, error));
  if (loader->all[1] && seq_port_is_text(port) &&
      !visit_sharers(loader, loader->all[1], owner, discount, error))
    return false;
  loader->context = seq_vocabulary_rank(seq_vocabulary_of(loader->vocabularies, owner), port, offered);
  bool ok = loader->context || seq_out_of_memory(error);
  EACH_CORPUS(corpus, loader) ok = ok && visit_sharers(loader, corpus, owner, renumber, error);
  free(loader->context);
  return ok;
}

static bool make_vocabulary(CorpusLoader *loader, int32_t owner, SeqError *error) {
  const SeqLoading *asked = &loader->asked;
  SeqVocabulary offered = {0};
  bool ok = (!asked->helper || asked->helper(asked->helper_context, owner, &offered, error)) &&
            rank_vocabulary(loader, owner, &offered, error);
  seq_vocabulary_release(&offered);
  return ok;
}

static int32_t row_width(const CorpusLoader *loader) {
  return loader->all[0]->model->ports[loader->port].width;
}

static bool add_moments(const void *numbers, const uint8_t *missing, size_t count, void *context,
                        SeqError *error) {
  (void)error;
  const CorpusLoader *loader = context;
  seq_moments_add(loader->context, row_width(loader), numbers, missing, count);
  return true;
}

static bool measure_units(CorpusLoader *loader, int32_t port, SeqError *error) {
  SeqCorpus *corpus = loader->all[0];
  SeqUnits *units = &loader->vocabularies->units[port];
  int32_t width = loader->vocabularies->model->ports[port].width;
  loader->port = port;
  loader->context = calloc((size_t)row_width(loader), sizeof(SeqMoments));
  bool ok = (loader->context && seq_units_reserve(units, width)) || seq_out_of_memory(error);
  for (int32_t example = 0; ok && example < corpus->count; example++)
    ok = seq_corpus_look_up(corpus, example, error) &&
         seq_corpus_visit(corpus, port, corpus->spans[port], add_moments, loader, error);
  if (ok) seq_units_set(units, width, loader->context, row_width(loader));
  free(loader->context);
  return ok;
}

// Weights that were assigned may have their vocabularies, and no units yet.
static bool measure_unknown_units(CorpusLoader *loader, SeqError *error) {
  const SeqVocabularies *vocabularies = loader->vocabularies;
  for (int32_t port = 0; port < vocabularies->model->port_count; port++)
    if (vocabularies->model->ports[port].standardize && !vocabularies->units[port].means &&
        !measure_units(loader, port, error))
      return false;
  return true;
}

static bool settle(CorpusLoader *loader, SeqError *error) {
  const SeqModel *model = loader->vocabularies->model;
  for (int32_t port = 0; port < model->port_count; port++)
    if (model->ports[port].vocabulary == port && !make_vocabulary(loader, port, error)) return false;
  return seq_vocabularies_settle(loader->vocabularies, loader->name, error) &&
         (loader->asked.purpose != SEQ_FOR_TRAINING ||
          seq_check_spellings(loader->vocabularies, loader->name, error));
}

static bool standardise(void *numbers, size_t length, void *context, SeqError *error) {
  (void)error;
  const CorpusLoader *loader = context;
  seq_standardise(&loader->vocabularies->units[loader->port], row_width(loader), numbers,
                  length / sizeof(float));
  if (seq_corpus_has_missing(loader->context, loader->port))
    seq_zero_unfilled(numbers, length / sizeof(float));
  return true;
}

// Examples

// The examples lie end to end, so the stream is one span from the first to the last.
static bool join_stream(SeqCorpus *corpus, const char *name, SeqError *error) {
  if (!seq_corpus_look_up(corpus, corpus->count - 1, error)) return false;
  for (SeqSpan *span = corpus->spans; span < corpus->spans + corpus->track_count; span++)
    *span = (SeqSpan){0, span->first + span->count};
  seq_spool_release(&corpus->index);
  corpus->count = 0;
  return corpus->spans->count > 0 ? seq_corpus_list(corpus, corpus->spans, error)
                                  : seq_fail(error, SEQ_BAD_DATA, "%s holds no examples", name);
}

static bool add_to_hash(void *bytes, size_t length, void *hash, SeqError *error) {
  (void)error;
  *(uint32_t *)hash = (uint32_t)crc32_z(*(uint32_t *)hash, bytes, length);
  return true;
}

static bool take_fingerprint(SeqCorpus *corpus, SeqError *error) {
  for (int32_t example = 0; example < corpus->count; example++) {
    if (!seq_corpus_look_up(corpus, example, error)) return false;
    for (int32_t port = 0; port < corpus->model->port_count; port++)
      if (!add_to_hash(&(uint32_t){(uint32_t)seq_corpus_length(corpus, port)}, sizeof(uint32_t),
                       &corpus->fingerprint, error) ||
          !seq_spool_visit(&corpus->tracks[port], corpus->spans[port], 1, false, add_to_hash,
                           &corpus->fingerprint, error))
        return false;
  }
  for (SeqSpool *marks = corpus->missing; marks < corpus->missing + corpus->model->port_count; marks++)
    if (!seq_spool_visit(marks, (SeqSpan){0, seq_spool_length(marks)}, 1, false, add_to_hash,
                         &corpus->fingerprint, error))
      return false;
  return true;
}

// Weights that are trained further keep what they saw before. A forecast has its horizon instead.
static bool note_longest_output(const CorpusLoader *loader, SeqCorpus *corpus, SeqError *error) {
  const SeqModel *model = corpus->model;
  int32_t output = model->lead, *longest = &loader->vocabularies->longest_output;
  if (loader->asked.purpose != SEQ_FOR_TRAINING || !seq_port_is_generated(model, output) ||
      seq_is_continuous(model) || loader->asked.source.cut.segment)
    return true;
  for (int32_t example = 0; example < corpus->count; example++) {
    if (!seq_corpus_look_up(corpus, example, error)) return false;
    if (seq_corpus_length(corpus, output) > *longest) *longest = (int32_t)seq_corpus_length(corpus, output);
  }
  return true;
}

static bool finish(CorpusLoader *loader, SeqCorpus *corpus, SeqError *error) {
  loader->context = corpus;
  for (loader->port = 0; loader->port < corpus->model->port_count; loader->port++) {
    const SeqPort *port = &corpus->model->ports[loader->port];
    if ((port->standardize || (!seq_port_has_tokens(port) && seq_corpus_has_missing(corpus, loader->port))) &&
        !visit_track(loader, corpus, true, standardise, error))
      return false;
  }
  return seq_corpus_spread(corpus, error) && seq_check_corpus_targets(corpus, error) &&
         (!seq_is_continuous(corpus->model) || loader->asked.limit ||
          join_stream(corpus, loader->name, error)) &&
         take_fingerprint(corpus, error) && note_longest_output(loader, corpus, error) &&
         (!loader->asked.source.cut.segment ||
          cut_corpus(corpus, &loader->asked, loader->vocabularies->model, error));
}

static bool read_corpus(CorpusLoader *loader, SeqReader *reader, SeqError *error) {
  const SeqLoading *asked = &loader->asked;
  SeqCorpus *corpus = loader->all[0];
  const SeqTraits *traits = loader->traits = seq_reader_traits(reader);
  bool has_texts = (asked->purpose == SEQ_FOR_EVALUATION || asked->source.keeps_texts) &&
                   !asked->source.cut.segment && !seq_is_continuous(loader->vocabularies->model);
  if (!seq_corpus_open(corpus, seq_reader_model(reader), has_texts, error) ||
      !read_all(loader, reader, error))
    return false;
  corpus->season = seq_season_of(&traits->facts.step, !traits->time_style.scale);
  return (!asked->summary || asked->is_trusted ||
          seq_check_reading(corpus, loader->vocabularies, &asked->source, traits, error)) &&
         count_missing(loader, error);
}

bool seq_corpus_load(SeqCorpus *corpus, SeqLoading loading, SeqVocabularies *vocabularies, SeqError *error) {
  CorpusLoader loader = {loading, seq_file_name(loading.source.path), vocabularies, .all = {corpus},
                         .missing_counts = calloc((size_t)vocabularies->model->port_count, sizeof(int64_t))};
  SeqReader *reader = loader.missing_counts || seq_out_of_memory(error)
                          ? seq_reader_open(loading.source, loading.purpose, vocabularies, error)
                          : NULL;
  bool ok = reader && read_corpus(&loader, reader, error) && (loading.share == 0 || divide(&loader, error)) &&
            (vocabularies->settled || settle(&loader, error)) && measure_unknown_units(&loader, error);
  EACH_CORPUS(part, &loader) ok = ok && finish(&loader, part, error);
  EACH_CORPUS(part, &loader) {
    part->model = vocabularies->model;
    part->vocabularies = vocabularies;
  }
  if (ok && loading.summary) {
    ok = (*loading.summary =
              seq_summarise_reading(corpus, seq_reader_traits(reader), loader.missing_counts, error));
    seq_table_facts_release(&vocabularies->table);
    vocabularies->table = seq_reader_take_facts(reader);
    vocabularies->table.valid_share = loading.share;
  }
  seq_reader_close(reader);
  free(loader.missing_counts);
  malloc_trim(0); // a long line's parse leaves many small blocks, which training's large buffers cannot reuse
  return ok;
}
