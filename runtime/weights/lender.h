// Takes single weights from another model's file, whose vocabularies may have other sizes and orders.
#pragma once

#include "weights/weights_file.h"

// One weight, and the tensor that it starts from.
typedef struct {
  int32_t weight;
  const char *theirs; // lasts as long as the file is open
  // For the rows and the columns that a vocabulary sizes. In a stack, the rows are those of one member.
  struct {
    int64_t length;     // in the file
    int32_t port;       // that owns our vocabulary, or -1 if the length is fixed
    const char *source; // the file's port
    int32_t found;      // of our tokens, once it is copied
  } sides[2];
} SeqLoan;

// Checks that the shapes fit, which needs no vocabulary of ours yet, and fills in `sides`.
bool seq_loan_agree(SeqLoan *loan, const SeqTensorFile *file, const SeqModel *model, SeqError *error);
// If the weight has a row or column for each piece of port `owner`, gives that the file's way to cut text.
bool seq_loan_take_pieces(const SeqLoan *loan, const SeqTensorFile *file, SeqVocabularies *vocabularies,
                          int32_t owner, SeqError *error);
// The rows and columns of tokens that the file lacks stay as they are.
bool seq_loan_copy(SeqLoan *loan, const SeqTensorFile *file, const SeqVocabularies *vocabularies,
                   SeqWeights *weights, SeqError *error);

// The port that owns the vocabulary for each of whose tokens a weight has one row (side 0) or column (1), and
// no others. Otherwise -1.
int32_t seq_side_owner(const SeqModel *model, const SeqWeight *weight, int side);
// Whether any vocabulary has a part in that size.
bool seq_side_varies(const SeqModel *model, const SeqWeight *weight, int side);
// Where two vocabularies are as large, a shape does not tell which it has. So then the metadata does. False
// when memory runs out.
bool seq_sides_store(json_t *metadata, const SeqVocabularies *vocabularies);

// As `[size(text), 64]`.
typedef struct {
  char text[256];
} SeqShapeText;
SeqShapeText seq_spell_shape(const SeqModel *model, const SeqWeight *weight);
