// A run of bytes that grows at its end, for text and for arrays of any type.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Starts as {0}. Setting `length` lower cuts it short and keeps the memory.
typedef struct {
  void *data;
  size_t length, capacity;
} SeqBytes;

// Makes room for `extra` more bytes, which may move `data`. Both are false when memory runs out.
bool seq_bytes_reserve(SeqBytes *bytes, size_t extra);
bool seq_bytes_append(SeqBytes *bytes, const void *source, size_t length);
// Replaces them with zeros. Returns `data`, or NULL when memory runs out.
void *seq_bytes_zeros(SeqBytes *bytes, size_t length);
// Takes so many from the front, or all that there are.
void seq_bytes_drop(SeqBytes *bytes, size_t length);
void seq_bytes_release(SeqBytes *bytes);
