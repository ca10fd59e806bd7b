// SentencePiece, in C. Only a model with a `pieces` port is linked with it, and nothing else calls these.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "common/error.h"

#include <stddef.h>
#include <stdint.h>

#define SEQ_IF_LINKED __attribute__((weak))

// The trainer takes this character for its own, and skips a line that holds it. So it gets a space instead,
// and is told that the character is a piece.
#define SEQ_PIECES_RESERVED "\u2585"

struct SeqPieces;

// Learns at most `size` pieces from lines that each end with a NUL. Piece 0 is `<unk>`, and piece 1 `</s>`.
// Both are NULL on failure, with the reason in `error->message`.
SEQ_IF_LINKED struct SeqPieces *seq_pieces_learn(const char *lines, size_t length, int32_t size,
                                                 SeqError *error);
SEQ_IF_LINKED struct SeqPieces *seq_pieces_from_base64(const char *text, SeqError *error);
SEQ_IF_LINKED void seq_pieces_free(struct SeqPieces *pieces);

// To be freed. NULL when memory runs out.
SEQ_IF_LINKED char *seq_pieces_to_base64(const struct SeqPieces *pieces);

SEQ_IF_LINKED int32_t seq_pieces_count(const struct SeqPieces *pieces);
SEQ_IF_LINKED const char *seq_pieces_spelling(const struct SeqPieces *pieces, int32_t piece);

// `tokens` has room for `length` + 1. Returns how many there are, or -1 when memory runs out.
SEQ_IF_LINKED int64_t seq_pieces_encode(const struct SeqPieces *pieces, const char *text, size_t length,
                                        int32_t *tokens);

#ifdef __cplusplus
}
#endif
