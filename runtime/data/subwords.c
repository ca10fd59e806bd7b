// Data is read once, as it may come from a pipe. So its text waits in the corpus, a byte to a token, and is
// cut once the pieces are known.
#include "data/subwords.h"

#include "weights/sentencepiece.h"

enum {
  FIRST_BYTE = SEQ_END_TOKEN + 1, // a line of a stream has an end token after it
  SAMPLE_BYTES = 1 << 25, // SentencePiece takes some twenty times the memory of the text that it learns from
  // Its sums of floats over one word lose all precision when that is far longer, and it then aborts.
  MOST_WORD_BYTES = 1 << 12,
};

bool seq_subwords_cut(const SeqVocabulary *vocabulary, SeqText text, SeqBytes *tokens) {
  if (text.length == 0) return true;
  if (!seq_bytes_reserve(tokens, (text.length + 1) * sizeof(int32_t))) return false;
  int32_t *end = (int32_t *)tokens->data + (tokens->length / sizeof *end);
  int64_t count = (int64_t)text.length + 1;
  if (vocabulary->pieces) {
    count = seq_pieces_encode(vocabulary->pieces, text.start, text.length, end);
  } else {
    // The mark before the first word may become a piece of its own.
    end[0] = FIRST_BYTE + ' ';
    for (size_t i = 0; i < text.length; i++) end[i + 1] = FIRST_BYTE + (unsigned char)text.start[i];
  }
  if (count > 0) tokens->length += (size_t)count * sizeof *end;
  return count >= 0;
}

bool seq_subwords_cut_word(const SeqVocabulary *vocabulary, SeqText word, SeqBytes *tokens,
                           SeqBytes *is_later) {
  size_t first = tokens->length;
  bool ok =
      seq_subwords_cut(vocabulary, word, tokens) &&
      (tokens->length > first || seq_bytes_append(tokens, &(int32_t){SEQ_UNKNOWN_TOKEN}, sizeof(int32_t)));
  for (size_t at = first; ok && at < tokens->length; at += sizeof(int32_t))
    ok = seq_bytes_append(is_later, &(uint8_t){at > first}, 1);
  return ok;
}

typedef struct {
  SeqBytes text;
  bool has_end;
} Waiting;

static bool take_bytes(void *bytes, size_t length, void *context, SeqError *error) {
  Waiting *waiting = context;
  const int32_t *tokens = bytes;
  for (size_t i = 0; i < length / sizeof *tokens; i++) {
    waiting->has_end = tokens[i] == SEQ_END_TOKEN;
    if (!waiting->has_end && !seq_bytes_append(&waiting->text, &(char){(char)(tokens[i] - FIRST_BYTE)}, 1))
      return seq_out_of_memory(error);
  }
  return true;
}

// The text of the example in `corpus->spans`, which lasts until the next call.
static bool take_text(SeqCorpus *corpus, int32_t port, Waiting *waiting, SeqText *text, SeqError *error) {
  *waiting = (Waiting){.text = {waiting->text.data, 0, waiting->text.capacity}};
  if (!seq_spool_visit(&corpus->tracks[port], corpus->spans[port], sizeof(int32_t), false, take_bytes,
                       waiting, error))
    return false;
  *text = seq_text_trim(seq_bytes_text(&waiting->text));
  return true;
}

// Ends a line within a word that is too long.
static bool add_lines(SeqBytes *lines, SeqText text) {
  size_t word = 0;
  bool ok = true;
  for (SeqText character; ok && seq_text_take_character(&text, &character);) {
    bool breaks = word >= MOST_WORD_BYTES;
    word = *character.start == ' ' ? 0 : (breaks ? 0 : word) + character.length;
    ok = seq_bytes_append(lines, "", breaks) && seq_bytes_append(lines, character.start, character.length);
  }
  return ok && seq_bytes_append(lines, "", 1);
}

// From examples spread evenly over a large corpus. Each line ends with a NUL.
static bool gather_lines(SeqCorpus *corpus, int32_t owner, SeqBytes *lines, SeqError *error) {
  const SeqModel *model = corpus->model;
  int64_t bytes = 0;
  for (int32_t port = owner; port < model->port_count; port++)
    if (model->ports[port].vocabulary == owner)
      bytes += seq_spool_length(&corpus->tracks[port]) / (int64_t)sizeof(int32_t);
  Waiting waiting = {0};
  bool ok = true;
  for (int64_t example = 0; ok && example < corpus->count; example += 1 + (bytes / SAMPLE_BYTES)) {
    ok = seq_corpus_look_up(corpus, (int32_t)example, error);
    for (int32_t port = owner; ok && port < model->port_count; port++) {
      SeqText text = {0};
      ok = model->ports[port].vocabulary != owner || take_text(corpus, port, &waiting, &text, error);
      if (ok && text.length > 0) ok = add_lines(lines, text) || seq_out_of_memory(error);
    }
  }
  seq_bytes_release(&waiting.text);
  return ok;
}

// SentencePiece aborts on nothing but spaces, and the two characters that stand for them here.
static bool holds_text(SeqText lines) {
  for (SeqText character; seq_text_take_character(&lines, &character);)
    if (*character.start != '\0' && *character.start != ' ' && !seq_piece_starts_word(character) &&
        !seq_text_equal(character, seq_text(SEQ_PIECES_RESERVED)))
      return true;
  return false;
}

static bool learn(SeqVocabulary *vocabulary, const SeqPort *port, SeqText lines, const char *source,
                  SeqError *error) {
  if (!holds_text(lines))
    return seq_fail(error, SEQ_BAD_DATA, "%s holds no text for `%s` to learn its pieces from", source,
                    port->name);
  SeqError cause = {0};
  vocabulary->pieces = seq_pieces_learn(lines.start, lines.length, port->max_size, &cause);
  if (!vocabulary->pieces && strstr(cause.message, "smaller than required_chars"))
    return seq_fail(error, SEQ_BAD_DATA,
                    "`%s` is `pieces[%d]`, but %s has more characters than that, and each needs a piece",
                    port->name, port->max_size, source);
  if (!vocabulary->pieces)
    return seq_fail(error, SEQ_BAD_DATA, "SentencePiece cannot learn `%s` from %s: %s", port->name, source,
                    cause.message);
  return true;
}

static bool list_pieces(SeqVocabulary *vocabulary, SeqError *error) {
  for (int32_t piece = vocabulary->size; piece < seq_pieces_count(vocabulary->pieces); piece++)
    if (seq_vocabulary_count(vocabulary, seq_text(seq_pieces_spelling(vocabulary->pieces, piece))) < 0)
      return seq_out_of_memory(error);
  return true;
}

bool seq_subwords_learn(SeqCorpus *corpus, SeqVocabularies *vocabularies, int32_t owner, const char *source,
                        SeqError *error) {
  SeqBytes lines = {0};
  SeqVocabulary *vocabulary = seq_vocabulary_of(vocabularies, owner);
  bool ok = vocabulary->pieces ||
            (gather_lines(corpus, owner, &lines, error) &&
             learn(vocabulary, &corpus->model->ports[owner], seq_bytes_text(&lines), source, error));
  seq_bytes_release(&lines);
  return ok && list_pieces(vocabulary, error);
}

typedef struct {
  const SeqVocabulary *vocabulary;
  int32_t port;
  SeqSpool track, marks; // the new ones
  Waiting waiting;
  SeqBytes tokens, is_later;
} Recutting;

// The reader has left no space within a word.
static bool cut_words(Recutting *job, SeqText text) {
  for (SeqText word; seq_text_take_word(&text, &word);)
    if (!seq_subwords_cut_word(job->vocabulary, word, &job->tokens, &job->is_later)) return false;
  return seq_bytes_append(&job->is_later, &(uint8_t){0}, job->waiting.has_end);
}

static bool recut_example(SeqCorpus *corpus, int32_t example, void *context, SeqError *error) {
  (void)example;
  Recutting *job = context;
  SeqText text;
  job->tokens.length = job->is_later.length = 0;
  if (!take_text(corpus, job->port, &job->waiting, &text, error)) return false;
  if (!(corpus->model->ports[job->port].is_cut_by_word
            ? cut_words(job, text)
            : seq_subwords_cut(job->vocabulary, text, &job->tokens)) ||
      !seq_bytes_append(&job->tokens, &(int32_t){SEQ_END_TOKEN}, job->waiting.has_end * sizeof(int32_t)))
    return seq_out_of_memory(error);
  corpus->spans[job->port] = (SeqSpan){seq_spool_length(&job->track), (int64_t)job->tokens.length};
  return seq_spool_append(&job->track, job->tokens.data, job->tokens.length, error) &&
         seq_spool_append(&job->marks, job->is_later.data, job->is_later.length, error) &&
         seq_corpus_list(corpus, corpus->spans, error);
}

bool seq_subwords_recut(SeqCorpus *corpus, const SeqVocabularies *vocabularies, int32_t owner,
                        SeqError *error) {
  bool ok = true;
  for (int32_t port = owner; ok && port < corpus->model->port_count; port++) {
    if (corpus->model->ports[port].vocabulary != owner) continue;
    Recutting job = {.vocabulary = seq_vocabulary_of(vocabularies, owner), .port = port};
    ok = seq_corpus_edit(corpus, recut_example, &job, error);
    seq_spool_release(&corpus->tracks[port]);
    seq_spool_release(&corpus->missing[port]);
    corpus->tracks[port] = job.track;
    corpus->missing[port] = job.marks;
    seq_bytes_release(&job.is_later);
    seq_bytes_release(&job.waiting.text);
    seq_bytes_release(&job.tokens);
  }
  return ok;
}
