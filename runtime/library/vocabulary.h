// Looks up a library's tokens.
#pragma once

#include "core/text.h"
#include "library/baked.h"

// A SeqSpeller for a SeqBakedPort.
static inline SeqText seq_baked_spelling(const void *port, int32_t token) {
  const SeqBakedPort *baked = port;
  return (SeqText){baked->spellings + baked->starts[token],
                   baked->starts[token + 1] - baked->starts[token] - 1};
}

// -1 if there is none.
static inline int32_t seq_baked_find(const SeqBakedPort *port, SeqText spelling) {
  for (int32_t low = 0, high = port->size; low < high;) {
    int32_t middle = low + ((high - low) / 2);
    int order = seq_text_compare(spelling, seq_baked_spelling(port, port->order[middle]));
    if (order == 0) return port->order[middle];
    if (order < 0)
      high = middle;
    else
      low = middle + 1;
  }
  return -1;
}

// These two are what a library exports.
static inline int32_t seq_baked_token(const SeqBakedPort *port, const char *spelling) {
  return spelling ? seq_baked_find(port, seq_text(spelling)) : -1;
}

static inline const char *seq_baked_string(const SeqBakedPort *port, int32_t token) {
  return token >= 0 && token < port->size ? seq_baked_spelling(port, token).start : NULL;
}
