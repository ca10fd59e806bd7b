// Growing runs of bytes. Capacity doubles, so appending takes linear time in all.
#include "core/bytes.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 64 };

bool seq_bytes_reserve(SeqBytes *bytes, size_t extra) {
  if (bytes->data && extra <= bytes->capacity - bytes->length) return true;
  if (extra > (SIZE_MAX / 4) - bytes->length) return false;
  size_t capacity = bytes->capacity ? 2 * bytes->capacity : FIRST_CAPACITY;
  if (capacity < bytes->length + extra) capacity = bytes->length + extra;
  void *data = realloc(bytes->data, capacity);
  if (!data) return false;
  bytes->data = data;
  bytes->capacity = capacity;
  return true;
}

bool seq_bytes_append(SeqBytes *bytes, const void *source, size_t length) {
  if (!seq_bytes_reserve(bytes, length)) return false;
  if (length > 0) memcpy((char *)bytes->data + bytes->length, source, length);
  bytes->length += length;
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
