// What tests need of a C library on a board that has none. Compile it with -ffreestanding, or these loops
// become calls of themselves.
#include "../../runtime/library/libc.h"

void *memcpy(void *restrict to, const void *restrict from, size_t bytes) { return memmove(to, from, bytes); }

void *memmove(void *to, const void *from, size_t bytes) {
  for (size_t i = 0; i < bytes; i++) {
    size_t at = to < from ? i : bytes - 1 - i;
    ((char *)to)[at] = ((const char *)from)[at];
  }
  return to;
}

void *memset(void *to, int byte, size_t bytes) {
  for (size_t i = 0; i < bytes; i++) ((char *)to)[i] = (char)byte;
  return to;
}

int memcmp(const void *a, const void *b, size_t bytes) {
  for (size_t i = 0; i < bytes; i++) {
    int difference = ((const unsigned char *)a)[i] - ((const unsigned char *)b)[i];
    if (difference) return difference;
  }
  return 0;
}

void *memchr(const void *within, int byte, size_t bytes) {
  for (const unsigned char *at = within; bytes--; at++)
    if (*at == (unsigned char)byte) return (void *)at;
  return NULL;
}

size_t strlen(const char *text) {
  size_t length = 0;
  while (text[length]) length++;
  return length;
}

int strcmp(const char *a, const char *b) { return memcmp(a, b, strlen(a) + 1); }

// Blocks lie one after another, each behind its size, and are taken back when all have been freed. They are
// aligned to only 8 bytes, as newlib's are.
enum { HEAP_WORDS = 3 << 17 };
static unsigned long long heap[HEAP_WORDS];
static size_t used_words, live_blocks;

void *malloc(size_t bytes) {
  size_t words = 2 + (bytes / sizeof *heap);
  if (words > HEAP_WORDS - used_words) return NULL;
  unsigned long long *block = heap + used_words;
  used_words += words;
  live_blocks++;
  *block = bytes;
  return block + 1;
}

void free(void *block) {
  if (block && --live_blocks == 0) used_words = 0;
}

void *calloc(size_t count, size_t bytes) {
  void *block = malloc(count * bytes);
  return block ? memset(block, 0, count * bytes) : NULL;
}

void *realloc(void *block, size_t bytes) {
  void *moved = malloc(bytes);
  if (!moved || !block) return moved;
  size_t had = (size_t)((unsigned long long *)block)[-1];
  memcpy(moved, block, had < bytes ? had : bytes);
  free(block);
  return moved;
}

void qsort(void *items, size_t count, size_t bytes, int (*compare)(const void *, const void *)) {
  for (size_t i = 1; i < count; i++)
    for (char *at = (char *)items + (i * bytes); at != items && compare(at - bytes, at) > 0; at -= bytes)
      for (char *low = at - bytes, *high = at; low < at; low++, high++) {
        char kept = *low;
        *low = *high;
        *high = kept;
      }
}
