// Turns a cell of any format into a port's tokens or numbers.
#pragma once

#include "formats/format.h"
#include "weights/vocabulary.h"

// Where one port's tokens go.
typedef struct {
  const SeqPort *port;
  SeqVocabulary *vocabulary;
  bool counting;     // new spellings join the vocabulary
  bool follows;      // the example has tokens already
  SeqBytes *tokens;  // of int32_t
  SeqBytes *text;    // if not NULL, gets the tokens as they were spelt, the unknown ones too
  SeqBytes *scratch; // for normalising
} SeqTokenSink;

// Both append to what is there.
bool seq_read_tokens(const SeqCell *cell, const SeqTokenSink *sink, SeqError *error);
bool seq_read_numbers(const SeqCell *cell, const SeqPort *port, SeqNumerals *numerals, SeqBytes *numbers,
                      SeqError *error);

// For a stream: the character that ends a line, or else the end token.
bool seq_add_line_end(const SeqCell *cell, const SeqTokenSink *sink, SeqError *error);

// Sets the error that a JSON value is not what is `wanted`, and is false.
bool seq_wrong_kind(const SeqCell *cell, const SeqPort *port, const char *wanted, const json_t *found,
                    SeqError *error);
