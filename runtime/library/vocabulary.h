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

// As seq_text_compare. A library that only streams has neither memcmp nor strlen.
static inline int seq_baked_compare(SeqText a, SeqText b) {
  for (size_t i = 0; i < a.length && i < b.length; i++)
    if (a.start[i] != b.start[i]) return (unsigned char)a.start[i] - (unsigned char)b.start[i];
  return (a.length > b.length) - (a.length < b.length);
}

// -1 if there is none.
static inline int32_t seq_baked_find(const SeqBakedPort *port, SeqText spelling) {
  for (int32_t low = 0, high = port->size; low < high;) {
    int32_t middle = low + ((high - low) / 2);
    int order = seq_baked_compare(spelling, seq_baked_spelling(port, port->order[middle]));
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
  if (!spelling) return -1;
  size_t length = 0;
  while (((const volatile char *)spelling)[length]) length++; // or the compiler would make it a call
  return seq_baked_find(port, (SeqText){spelling, length});
}

static inline const char *seq_baked_string(const SeqBakedPort *port, int32_t token) {
  return token >= 0 && token < port->size ? seq_baked_spelling(port, token).start : NULL;
}
