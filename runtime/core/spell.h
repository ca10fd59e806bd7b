// Joins the spellings of tokens into text.
#pragma once

#include "core/text.h"
#include "seq/model.h"

bool seq_piece_starts_word(SeqText spelling);

// Appends one token's text, and the space that it takes before it. False when memory runs out.
bool seq_spell_token(const SeqPort *port, SeqText spelling, bool is_first, SeqBytes *text);

typedef SeqText SeqSpeller(const void *vocabulary, int32_t token);

// The same for all the tokens of a text. In a stream, the end token ends a line.
bool seq_spell_tokens(const SeqPort *port, SeqSpeller *speller, const void *vocabulary, const int32_t *tokens,
                      int32_t count, SeqBytes *text);
