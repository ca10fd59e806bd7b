// What the reader and the writer of CoNLL-U share. https://universaldependencies.org/format.html
#pragma once

#include "formats/columns.h"

#define SEQ_CONLLU_FIELD_NAMES "id, form, lemma, upos, xpos, feats, head, deprel, deps and misc"

// The field that has this name, or SEQ_NO_COLUMN.
int32_t seq_conllu_field(const char *name);

// Whether a line is a word, and no comment, range such as `1-2`, or empty node such as `8.1`.
bool seq_conllu_is_word(SeqText line);
