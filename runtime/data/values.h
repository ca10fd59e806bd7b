// Turns a cell of any format into a port's tokens or numbers.
#pragma once

#include "formats/format.h"
#include "weights/vocabulary.h"

// Labels that training did not see, where they are no error.
typedef struct {
  SeqVocabulary *spellings;
  int64_t count, known_count; // of the labels that were read
  SeqError first;             // the error that it would have been
} SeqNewLabels;

// Where one port's tokens go.
typedef struct {
  const SeqPort *port;
  SeqVocabulary *vocabulary;
  bool counting;            // new spellings join the vocabulary
  bool follows;             // the example has tokens already
  SeqBytes *tokens;         // of int32_t
  SeqBytes *is_later;       // as in SeqField, if the port is cut by word
  SeqBytes *text;           // if not NULL, gets the tokens as they were spelt, the unknown ones too
  SeqBytes *scratch;        // for normalising
  SeqNewLabels *new_labels; // may be NULL
  bool is_read_unmasked;    // which is why it has no `new_labels`
  int64_t *null_count;      // of the positions that JSON leaves missing. NULL if none may be
} SeqTokenSink;

// Where `pieces` are cut by word, it takes the place of a space within a word, and of a missing word.
#define SEQ_WORD_JOINER "_"

// Both append to what is there. A nested port takes its parent's cell, once the parent has.
bool seq_read_tokens(const SeqCell *cell, const SeqTokenSink *sink, SeqError *error);
bool seq_read_numbers(const SeqCell *cell, const SeqPort *port, SeqNumerals *numerals, SeqBytes *numbers,
                      SeqError *error);

// For a stream: the character that ends a line, or else the end token, which a nested port has as an
// empty word.
bool seq_add_line_end(const SeqCell *cell, const SeqTokenSink *sink, SeqError *error);

// Sets the error that a JSON value is not what is `wanted`, and is false.
bool seq_wrong_kind(const SeqCell *cell, const SeqPort *port, const char *wanted, const json_t *found,
                    SeqError *error);
