#include "train/decoder.h"

#include "core/candidates.h"
#include "core/ranking.h"
#include "data/values.h"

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

// Searching

typedef struct {
  const SeqDecoder *decoder;
  SeqError *error;
  bool has_error; // any other failure is for lack of memory
} Job;

static bool search_all(void *context, SeqBatch batch, const SeqSearch *settings, SeqFound *found) {
  Job *job = context;
  job->has_error =
      !seq_search_all(job->decoder->shards, batch, job->decoder->batch_size, settings, found, job->error);
  return !job->has_error;
}

static bool read_back(void *context, SeqField output, SeqBytes *tokens) {
  Job *job = context;
  const SeqVocabularies *vocabularies = job->decoder->vocabularies;
  SeqBytes text = {0};
  bool ok = seq_bytes_reserve(&text, 0) && seq_vocabularies_spell(vocabularies, vocabularies->model->lead,
                                                                  output.tokens, output.length, &text);
  job->has_error = ok && !seq_read_output(vocabularies, seq_bytes_text(&text), false, tokens, job->error);
  seq_bytes_release(&text);
  return ok && !job->has_error;
}

bool seq_decode(const SeqDecoder *decoder, SeqBatch batch, SeqFound *found, SeqError *error) {
  Job job = {decoder, error, false};
  SeqRanking ranking = {decoder->vocabularies->model, decoder->shows_scores, &job, search_all,
                        .read_back = read_back};
  return seq_search_texts(&ranking, batch, &decoder->search, found) ||
         (!job.has_error && seq_out_of_memory(error));
}
