// Reads a vocabulary as PyTorch's users save it: a JSON array, a JSON object of tokens and their places, or a
// token a line, with or without numbers beside it.
#pragma once

#include "base/diagnostic.h"
#include "seq/model.h"

// The spellings in PyTorch's order.
bool read_token_list(Arena *arena, const char *path, SeqPortKind kind, Strings *tokens,
                     Diagnostics *diagnostics);
