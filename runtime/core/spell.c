#include "core/spell.h"

static const char mark[] = "\u2581"; // SentencePiece's space, which only ever starts a piece

bool seq_piece_starts_word(SeqText spelling) {
  return spelling.length >= strlen(mark) && !memcmp(spelling.start, mark, strlen(mark));
}

bool seq_spell_token(const SeqPort *port, SeqText spelling, bool is_first, SeqBytes *text) {
  bool is_spaced = port->kind != SEQ_PORT_CHARS;
  if (port->kind == SEQ_PORT_PIECES) {
    is_spaced = seq_piece_starts_word(spelling);
    if (is_spaced) spelling = (SeqText){spelling.start + strlen(mark), spelling.length - strlen(mark)};
  }
  return (!is_spaced || is_first || seq_bytes_append(text, " ", 1)) &&
         seq_bytes_append(text, spelling.start, spelling.length);
}

bool seq_spell_tokens(const SeqPort *port, SeqSpeller *speller, const void *vocabulary, const int32_t *tokens,
                      int32_t count, SeqBytes *text) {
  bool ok = true, is_first = true;
  for (int32_t i = 0; ok && i < count; i++) {
    bool ends_line = port->continuous && seq_port_is_text(port) && tokens[i] == SEQ_END_TOKEN;
    ok = ends_line ? seq_bytes_append(text, "\n", 1)
                   : seq_spell_token(port, speller(vocabulary, tokens[i]), is_first, text);
    is_first = ends_line;
  }
  return ok;
}
