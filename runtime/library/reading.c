#include "library/reading.h"

#include "library/vocabulary.h"

typedef struct {
  const SeqPort *port;
  const SeqBakedPort *baked;
  SeqBytes *tokens;
  SeqCallResult *result;
} Reader;

static SeqCallStatus add_token(const Reader *reader, int32_t token) {
  if (token < 0 && !seq_port_is_text(reader->port))
    return seq_refuse(reader->result, SEQ_CALL_BAD_INPUT, "a label is none that the training data had");
  if (token < 0) token = SEQ_UNKNOWN_TOKEN;
  return seq_bytes_append(reader->tokens, &token, sizeof token) ? SEQ_CALL_OK
                                                                : seq_lack_memory(reader->result);
}

static SeqCallStatus add_characters(const Reader *reader, SeqText text) {
  SeqCallStatus status = SEQ_CALL_OK;
  for (SeqText character; !status && seq_text_take_character(&text, &character);)
    status = add_token(reader, seq_baked_find(reader->baked, character));
  return status;
}

// A nested port is given its parent's text, and spells each word of that.
static SeqCallStatus add_word(const Reader *reader, SeqText word) {
  if (!reader->port->is_nested) return add_token(reader, seq_baked_find(reader->baked, word));
  SeqCallStatus status = add_characters(reader, word);
  return status ? status : add_token(reader, SEQ_END_TOKEN);
}

static SeqCallStatus add_words(const Reader *reader, SeqText text) {
  SeqCallStatus status = SEQ_CALL_OK;
  for (SeqText word; !status && seq_text_take_word(&text, &word);) status = add_word(reader, word);
  return status;
}

static SeqCallStatus split(const Reader *reader, SeqText text, SeqSplitting splitting) {
  const SeqPort *port = reader->port;
  if (splitting == SEQ_SPLIT_NOT && seq_text_trim(text).length == 0)
    return seq_refuse(reader->result, SEQ_CALL_BAD_INPUT, "a token is empty");
  if (port->kind == SEQ_PORT_LABEL || splitting == SEQ_SPLIT_NOT)
    return add_word(reader, seq_text_trim(text));
  if (port->kind == SEQ_PORT_CHARS && !port->is_nested)
    return add_characters(reader,
                          splitting == SEQ_SPLIT_PREFIX || port->continuous ? text : seq_text_trim(text));
  if (!port->continuous || !seq_port_is_text(port)) return add_words(reader, text);
  SeqCallStatus status = SEQ_CALL_OK;
  for (SeqText line; !status && seq_text_take_until(&text, '\n', &line);) {
    status = add_words(reader, line);
    if (!status && text.start) status = add_token(reader, SEQ_END_TOKEN);
  }
  return status;
}

SeqCallStatus seq_library_read(const SeqLibrary *library, int32_t port, const char *string,
                               SeqSplitting splitting, SeqBytes *tokens, SeqCallResult *result) {
  Reader reader = {&library->weights->model->ports[port], &library->ports[port], tokens, result};
  SeqText text = seq_text(string);
  if (seq_text_find_flaw(text)) return seq_refuse(result, SEQ_CALL_BAD_INPUT, "a text is not valid UTF-8");
  SeqBytes normal = {0};
  SeqCallStatus status = seq_library_normalise(&library->unicode, text, reader.baked->casing, &normal)
                             ? split(&reader, seq_bytes_text(&normal), splitting)
                             : seq_lack_memory(result);
  seq_bytes_release(&normal);
  return status;
}
