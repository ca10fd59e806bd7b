#include "train/decoder.h"

#include "core/candidates.h"
#include "data/values.h"

#include <stdlib.h>

static const SeqPort *lead_of(const SeqVocabularies *vocabularies) {
  return &vocabularies->model->ports[vocabularies->model->lead];
}

bool seq_read_output(const SeqVocabularies *vocabularies, SeqText text, bool keeps_spaces, SeqBytes *tokens,
                     SeqError *error) {
  SeqPort port = *lead_of(vocabularies);
  port.continuous |= keeps_spaces;
  SeqBytes scratch = {0};
  SeqLine line = {.file = "", .text = text};
  SeqTokenSink sink = {.port = &port,
                       .vocabulary = seq_vocabulary_of(vocabularies, port.vocabulary),
                       .tokens = tokens,
                       .scratch = &scratch};
  SeqCell cell = {.line = &line, .text = text};
  bool ok = true, has_lines = lead_of(vocabularies)->continuous && seq_port_is_text(&port);
  for (const char *end; ok && has_lines && (end = memchr(text.start, '\n', text.length));) {
    cell.text = (SeqText){text.start, (size_t)(end - text.start)};
    ok = seq_read_tokens(&cell, &sink, error) && seq_add_line_end(&cell, &sink, error);
    cell.text = text = (SeqText){end + 1, text.length - cell.text.length - 1};
  }
  ok = ok && seq_read_tokens(&cell, &sink, error);
  seq_bytes_release(&scratch);
  return ok;
}

// Spelling

SeqFraming seq_attended(const SeqDecoder *decoder) {
  const SeqModel *model = decoder->vocabularies->model;
  return seq_framing_of(model, seq_alignment_port(model, decoder->search.attentions));
}

int32_t seq_most_attended(const SeqDecoder *decoder, const SeqHypothesis *hypothesis, int32_t position) {
  return seq_attended(decoder).hop *
         seq_likeliest(hypothesis->alignment + ((size_t)position * (size_t)hypothesis->memory_length),
                       hypothesis->memory_length);
}

int32_t seq_word_position(const SeqVocabularies *vocabularies, int32_t port, SeqField field,
                          int32_t position) {
  if (vocabularies->model->ports[port].kind != SEQ_PORT_PIECES) return position;
  int32_t word = 0;
  for (int32_t at = 1; at <= position; at++)
    word += seq_piece_starts_word(
        seq_vocabulary_spelling(seq_vocabulary_of(vocabularies, port), field.tokens[at]));
  return word;
}

// As the input spelt it, since it may well be unknown there too. For a piece it is the whole word.
static SeqText input_token(const SeqDecoder *decoder, int32_t port, const SeqExample *example, SeqText text,
                           int32_t position) {
  const SeqPort *about = &decoder->vocabularies->model->ports[port];
  SeqText token = seq_vocabulary_spelling(seq_vocabulary_of(decoder->vocabularies, port),
                                          example->fields[port].tokens[position]);
  position = seq_word_position(decoder->vocabularies, port, example->fields[port], position);
  for (int32_t i = 0; i <= position && seq_port_is_text(about); i++)
    (about->kind == SEQ_PORT_CHARS ? seq_text_take_character : seq_text_take_word)(&text, &token);
  return token;
}

bool seq_spell_output(const SeqDecoder *decoder, const SeqHypothesis *hypothesis, int32_t port,
                      const SeqExample *example, const SeqText *texts, SeqBytes *text) {
  const SeqVocabularies *vocabularies = decoder->vocabularies;
  hypothesis = seq_answer(vocabularies->model, hypothesis, port);
  const int32_t *tokens = hypothesis->output.tokens;
  if (!seq_bytes_reserve(text, 0)) return false;
  if (!decoder->replaces_unknown || hypothesis->memory_length == 0)
    return seq_vocabularies_spell(vocabularies, port, tokens, hypothesis->output.length, text);
  int32_t memory = seq_attended(decoder).port;
  for (int32_t at = 0; at < hypothesis->output.length; at++) {
    SeqText spelling =
        tokens[at] == SEQ_UNKNOWN_TOKEN && at >= decoder->search.prefix.length
            ? input_token(decoder, memory, example, texts[memory], seq_most_attended(decoder, hypothesis, at))
            : seq_vocabulary_spelling(seq_vocabulary_of(vocabularies, port), tokens[at]);
    if (!seq_spell_token(lead_of(vocabularies), spelling, at == 0, text)) return false;
  }
  return true;
}

// Outputs that spell one text

// Pieces can cut a word in several ways, and generated characters can have spaces around them or an accent
// apart. Where another output lies along them, each run of tokens is an answer of its own.
static bool is_ambiguous(const SeqVocabularies *vocabularies) {
  const SeqModel *model = vocabularies->model;
  for (int32_t port = model->input_count; port < model->port_count; port++)
    if (port != model->lead && model->ports[port].axis == model->lead) return false;
  const SeqPort *lead = lead_of(vocabularies);
  return (lead->kind == SEQ_PORT_PIECES || (lead->kind == SEQ_PORT_CHARS && lead->form != SEQ_FORM_CTC)) &&
         seq_port_has_end(model, model->lead);
}

// The search for `ctc` sums only the paths that it has kept.
static bool has_partial_scores(const SeqDecoder *decoder) {
  return lead_of(decoder->vocabularies)->form == SEQ_FORM_CTC && decoder->shows_scores;
}

static bool has_tokens(SeqField output, SeqBytes tokens) {
  return seq_text_equal((SeqText){(const char *)output.tokens, (size_t)output.length * sizeof(int32_t)},
                        seq_bytes_text(&tokens));
}

// `<unk>` would be read back as five characters, so an output that holds it is left as it is.
static bool read_back(const SeqDecoder *decoder, SeqField output, SeqBytes *tokens, SeqError *error) {
  bool has_unknown = false;
  for (int32_t at = 0; at < output.length; at++) has_unknown |= output.tokens[at] == SEQ_UNKNOWN_TOKEN;
  if (has_unknown || !is_ambiguous(decoder->vocabularies))
    return seq_bytes_append(tokens, output.tokens, (size_t)output.length * sizeof(int32_t)) ||
           seq_out_of_memory(error);
  SeqBytes text = {0};
  bool ok = seq_bytes_reserve(&text, 0) &&
            seq_vocabularies_spell(decoder->vocabularies, decoder->vocabularies->model->lead, output.tokens,
                                   output.length, &text);
  ok = ok ? seq_read_output(decoder->vocabularies, seq_bytes_text(&text), false, tokens, error)
          : seq_out_of_memory(error);
  seq_bytes_release(&text);
  return ok;
}

// The outputs whose scores are not yet those to show, as examples to score.
typedef struct {
  SeqDataset examples;
  SeqBytes owners; // of SeqHypothesis *
  SeqField *fields;
} Rereading;

static bool note_rereading(Rereading *all, const SeqExample *example, SeqField lead, SeqHypothesis *owner,
                           SeqError *error) {
  const SeqModel *model = all->examples.model;
  memcpy(all->fields, example->fields, (size_t)model->port_count * sizeof *all->fields);
  for (int32_t port = model->input_count; port < model->port_count; port++)
    all->fields[port] = seq_answer(model, owner, port)->output;
  all->fields[model->lead] = lead;
  all->examples.first_id = example->id - (uint32_t)all->examples.count; // so that it keeps its `noise`
  return seq_dataset_add(&all->examples, (SeqRecord){.fields = all->fields}, error) &&
         (seq_bytes_append(&all->owners, (const void *)&owner, sizeof owner) || seq_out_of_memory(error));
}

static int32_t count_wanted(const SeqDecoder *decoder) {
  return decoder->search.n_best ? decoder->search.n_best : 1;
}

// `ctc` keeps the search's own choice and tokens: the text as it is read may not even fit the frames.
static bool drop_repeats(const SeqDecoder *decoder, const SeqExample *example, SeqFound *found,
                         Rereading *all, SeqError *error) {
  SeqVocabulary seen = {0}; // a set of any bytes
  SeqBytes tokens = {0};
  int32_t kept = 0;
  bool ok = true, is_ctc = lead_of(decoder->vocabularies)->form == SEQ_FORM_CTC;
  for (int32_t i = 0; i < found->count; i++) {
    tokens.length = 0;
    ok = ok && read_back(decoder, found->each[i].output, &tokens, error);
    int32_t number = ok ? seq_vocabulary_count(&seen, seq_bytes_text(&tokens)) : -1;
    ok = ok && (number >= 0 || seq_out_of_memory(error));
    if (number < kept || (is_ctc && kept == count_wanted(decoder))) {
      seq_hypothesis_release(&found->each[i]);
      continue;
    }
    SeqHypothesis *place = &found->each[kept++];
    *place = found->each[i];
    SeqField read = {.tokens = tokens.data, .length = (int32_t)(tokens.length / sizeof(int32_t))};
    if (is_ctc ? decoder->shows_scores : !has_tokens(place->output, tokens))
      ok = note_rereading(all, example, is_ctc ? place->output : read, place, error);
  }
  found->count = kept;
  seq_bytes_release(&tokens);
  seq_vocabulary_release(&seen);
  return ok;
}

static bool score_again(const SeqDecoder *decoder, const Rereading *all, uint32_t random_key,
                        SeqError *error) {
  const SeqSearch *search = &decoder->search;
  SeqSearch forced = {.is_forced = true,
                      .length_penalty = search->length_penalty,
                      .coverage_penalty = search->coverage_penalty,
                      .attentions = search->attentions};
  SeqBatch batch = {seq_dataset_examples(&all->examples), all->examples.count, random_key};
  SeqFound *found = calloc((size_t)batch.count + 1, sizeof *found);
  if (!found) return seq_out_of_memory(error);
  bool ok = seq_search_all(decoder->shards, batch, decoder->batch_size, &forced, found, error);
  for (int32_t i = 0; i < batch.count; i++) {
    SeqHypothesis *owner = ((SeqHypothesis **)all->owners.data)[i];
    if (ok && found[i].each) {
      owner->log_probability = found[i].each->log_probability;
      owner->score = found[i].each->score;
      if (lead_of(decoder->vocabularies)->form == SEQ_FORM_CTC)
        owner->score = owner->log_probability / seq_length_divisor(search, found[i].each->output.length);
    }
    seq_found_release(&found[i]);
  }
  free(found);
  return ok;
}

// An insertion sort, since few have moved.
static void keep_best(SeqFound *found, int32_t count) {
  for (int32_t i = 1; i < found->count; i++) {
    SeqHypothesis moved = found->each[i];
    int32_t at = i;
    for (; at > 0 && found->each[at - 1].score < moved.score; at--) found->each[at] = found->each[at - 1];
    found->each[at] = moved;
  }
  while (found->count > count) seq_hypothesis_release(&found->each[--found->count]);
}

bool seq_decode(const SeqDecoder *decoder, SeqBatch batch, SeqFound *found, SeqError *error) {
  SeqSearch search = decoder->search;
  bool rereads = has_partial_scores(decoder) ||
                 (is_ambiguous(decoder->vocabularies) && (search.beam > 1 || decoder->shows_scores));
  if (rereads) search.n_best = search.beam;
  if (!seq_search_all(decoder->shards, batch, decoder->batch_size, &search, found, error)) return false;
  if (!rereads) return true;

  const SeqModel *model = decoder->vocabularies->model;
  Rereading all = {.examples = {.model = model},
                   .fields = calloc((size_t)model->port_count, sizeof(SeqField))};
  bool ok = all.fields || seq_out_of_memory(error);
  for (int32_t e = 0; ok && e < batch.count; e++)
    ok = drop_repeats(decoder, &batch.examples[e], &found[e], &all, error);
  ok = ok && score_again(decoder, &all, batch.random_key, error);
  for (int32_t e = 0; e < batch.count; e++) keep_best(&found[e], count_wanted(decoder));
  seq_dataset_release(&all.examples);
  seq_bytes_release(&all.owners);
  free(all.fields);
  return ok;
}
