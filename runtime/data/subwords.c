// Data is read once, as it may come from a pipe. So its text waits in the examples, a byte to a token, and is
// cut in place once the pieces are known.
#include "data/subwords.h"

#include "data/sentencepiece.h"

enum { FIRST_BYTE = SEQ_END_TOKEN + 1 }; // a stream has end tokens between its lines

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

// Appends the text that waits from *at up to an end token, and a NUL.
static bool take_line(const SeqField *field, int32_t *at, SeqBytes *text) {
  int32_t first = *at;
  for (; *at < field->length && field->tokens[*at] != SEQ_END_TOKEN; ++*at)
    if (*at > first && !seq_bytes_append(text, &(char){(char)(field->tokens[*at] - FIRST_BYTE)}, 1))
      return false;
  return *at == first || seq_bytes_append(text, "", 1);
}

static bool gather_lines(const SeqField *field, SeqBytes *lines) {
  for (int32_t at = 0; at < field->length; at++)
    if (!take_line(field, &at, lines)) return false;
  return true;
}

static bool cut_in_place(const SeqVocabulary *vocabulary, SeqField *field, SeqBytes *line) {
  int32_t *tokens = (int32_t *)field->tokens, length = 0; // in the dataset's own memory
  for (int32_t at = 0; at < field->length; at++) {
    line->length = 0;
    if (!take_line(field, &at, line)) return false;
    int64_t count = line->length
                        ? seq_pieces_encode(vocabulary->pieces, line->data, line->length - 1, tokens + length)
                        : 0;
    if (count < 0) return false;
    length += (int32_t)count;
    if (at < field->length) tokens[length++] = SEQ_END_TOKEN;
  }
  field->length = length;
  return true;
}

// Gathers the lines of all ports that share the vocabulary, or once that is learned, cuts them.
static bool visit_fields(SeqDataset *data, const SeqVocabulary *vocabulary, int32_t owner, SeqBytes *text) {
  const SeqModel *model = data->model;
  for (int32_t i = 0; i < data->count; i++)
    for (int32_t port = owner; port < model->port_count; port++) {
      SeqField *field = (SeqField *)&seq_dataset_examples(data)[i].fields[port];
      if (model->ports[port].vocabulary != owner) continue;
      if (!(vocabulary->pieces ? cut_in_place(vocabulary, field, text) : gather_lines(field, text)))
        return false;
    }
  return true;
}

static bool learn(SeqVocabulary *vocabulary, const SeqPort *port, SeqText lines, const char *source,
                  SeqError *error) {
  if (lines.length == 0)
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
  for (int32_t piece = vocabulary->size; piece < seq_pieces_count(vocabulary->pieces); piece++)
    if (seq_vocabulary_count(vocabulary, seq_text(seq_pieces_spelling(vocabulary->pieces, piece))) < 0)
      return seq_out_of_memory(error);
  return true;
}

bool seq_subwords_learn(SeqDataset *data, SeqVocabularies *vocabularies, int32_t owner, const char *source,
                        SeqError *error) {
  SeqVocabulary *vocabulary = seq_vocabulary_of(vocabularies, owner);
  SeqBytes text = {0};
  bool ok = (visit_fields(data, vocabulary, owner, &text) || seq_out_of_memory(error)) &&
            learn(vocabulary, &data->model->ports[owner], seq_bytes_text(&text), source, error) &&
            (visit_fields(data, vocabulary, owner, &text) || seq_out_of_memory(error));
  seq_bytes_release(&text);
  return ok;
}
