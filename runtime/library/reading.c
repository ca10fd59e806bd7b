#include "library/reading.h"

#include "library/vocabulary.h"

#include <stdlib.h>

static int compare_rules(const void *left, const void *right) {
  const SeqCaseRule *a = left, *b = right;
  return a->first != b->first ? a->first - b->first : a->second - b->second;
}

// 0 if no rule applies.
static int32_t apply_rule(SeqCaseRules rules, int32_t first, int32_t second) {
  const SeqCaseRule *rule = bsearch(&(SeqCaseRule){first, second, 0}, rules.rules, (size_t)rules.count,
                                    sizeof *rule, compare_rules);
  return rule ? rule->result : 0;
}

static bool append_character(SeqBytes *text, int32_t code) {
  size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  unsigned char bytes[4];
  for (size_t i = length - 1; i > 0; i--, code >>= 6) bytes[i] = (unsigned char)(0x80 | (code & 0x3f));
  bytes[0] = (unsigned char)(length == 1 ? code : (0xff00 >> length) | code);
  return seq_bytes_append(text, bytes, length);
}

static bool lower_case(SeqCaseRules rules, SeqText text, SeqBytes *lowered) {
  bool ok = seq_bytes_reserve(lowered, text.length);
  int32_t held = 0; // until the next one is known not to join it
  for (SeqText character; ok && seq_text_take_character(&text, &character);) {
    int32_t code = 0;
    seq_text_decode(character, &code);
    int32_t lower = apply_rule(rules, code, 0), joined = apply_rule(rules, held, code);
    if (held && !joined) ok = append_character(lowered, held);
    held = joined ? joined : lower ? lower : code;
  }
  return ok && (!held || append_character(lowered, held));
}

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

static SeqCallStatus add_each(const Reader *reader, SeqText text,
                              bool (*take)(SeqText *rest, SeqText *piece)) {
  SeqCallStatus status = SEQ_CALL_OK;
  for (SeqText piece; !status && take(&text, &piece);)
    status = add_token(reader, seq_baked_find(reader->baked, piece));
  return status;
}

static SeqCallStatus split(const Reader *reader, SeqText text, bool keeps_spaces) {
  const SeqPort *port = reader->port;
  if (port->kind == SEQ_PORT_LABEL)
    return add_token(reader, seq_baked_find(reader->baked, seq_text_trim(text)));
  if (port->kind == SEQ_PORT_CHARS)
    return add_each(reader, keeps_spaces || port->continuous ? text : seq_text_trim(text),
                    seq_text_take_character);
  if (!port->continuous || !seq_port_is_text(port)) return add_each(reader, text, seq_text_take_word);
  SeqCallStatus status = SEQ_CALL_OK;
  for (SeqText line; !status && seq_text_take_until(&text, '\n', &line);) {
    status = add_each(reader, line, seq_text_take_word);
    if (!status && text.start) status = add_token(reader, SEQ_END_TOKEN);
  }
  return status;
}

SeqCallStatus seq_library_read(const SeqLibrary *library, int32_t port, const char *string, bool keeps_spaces,
                               SeqBytes *tokens, SeqCallResult *result) {
  Reader reader = {&library->weights->model->ports[port], &library->ports[port], tokens, result};
  SeqText text = seq_text(string);
  if (seq_text_find_flaw(text)) return seq_refuse(result, SEQ_CALL_BAD_INPUT, "a text is not valid UTF-8");
  if (!reader.port->lowercase) return split(&reader, text, keeps_spaces);
  SeqBytes lowered = {0};
  SeqCallStatus status = lower_case(library->case_rules, text, &lowered)
                             ? split(&reader, seq_bytes_text(&lowered), keeps_spaces)
                             : seq_lack_memory(result);
  seq_bytes_release(&lowered);
  return status;
}
