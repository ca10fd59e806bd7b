// A run of bytes that grows at its end, for text and for arrays of any type.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

// Starts as {0}. Setting `length` lower cuts it short and keeps the memory.
typedef struct {
  void *data;
  size_t length, capacity;
} SeqBytes;

bool seq_bytes_grow(SeqBytes *bytes, size_t extra);

// Makes room for `extra` more bytes, which may move `data`. Both are false when memory runs out.
static inline bool seq_bytes_reserve(SeqBytes *bytes, size_t extra) {
  return (bytes->data && extra <= bytes->capacity - bytes->length) || seq_bytes_grow(bytes, extra);
}

static inline bool seq_bytes_append(SeqBytes *bytes, const void *source, size_t length) {
  if (!seq_bytes_reserve(bytes, length)) return false;
  if (length > 0) memcpy((char *)bytes->data + bytes->length, source, length);
  bytes->length += length;
  return true;
}

// Replaces them with zeros. Returns `data`, or NULL when memory runs out.
void *seq_bytes_zeros(SeqBytes *bytes, size_t length);
// Takes so many from the front, or all that there are.
void seq_bytes_drop(SeqBytes *bytes, size_t length);
void seq_bytes_release(SeqBytes *bytes);
