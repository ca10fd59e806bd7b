// Growing runs of bytes. Capacity doubles, so appending takes linear time in all.
#include "core/bytes.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 64 };

bool seq_bytes_grow(SeqBytes *bytes, size_t extra) {
  if (extra > (SIZE_MAX / 4) - bytes->length) return false;
  size_t capacity = bytes->capacity ? 2 * bytes->capacity : FIRST_CAPACITY;
  if (capacity < bytes->length + extra) capacity = bytes->length + extra;
  void *data = realloc(bytes->data, capacity);
  if (!data) return false;
  bytes->data = data;
  bytes->capacity = capacity;
  return true;
}

void *seq_bytes_zeros(SeqBytes *bytes, size_t length) {
  bytes->length = 0;
  if (!seq_bytes_reserve(bytes, length)) return NULL;
  bytes->length = length;
  return memset(bytes->data, 0, length);
}

void seq_bytes_drop(SeqBytes *bytes, size_t length) {
  bytes->length = length < bytes->length ? bytes->length - length : 0;
  if (bytes->length > 0 && length > 0) memmove(bytes->data, (char *)bytes->data + length, bytes->length);
}

void seq_bytes_release(SeqBytes *bytes) {
  free(bytes->data);
  *bytes = (SeqBytes){0};
}
