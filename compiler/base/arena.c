#include "base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// ASan knows only whole chunks, unless it is told which of their bytes are in use.
#ifdef SEQ_SANITIZED
#include <sanitizer/asan_interface.h>
enum { GAP_BYTES = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)0)
enum { GAP_BYTES = 0 };
#endif

enum { CHUNK_BYTES = 1 << 18 };

typedef struct Chunk {
  struct Chunk *next;
  size_t used, capacity;
  alignas(max_align_t) char bytes[];
} Chunk;

struct Arena {
  Chunk *chunks;
};

static void *allocate_or_exit(size_t bytes) {
  void *memory = calloc(1, bytes);
  if (memory) return memory;
  fputs("seqc: error: out of memory\n", stderr);
  exit(1);
}

Arena *arena_new(void) { return allocate_or_exit(sizeof(Arena)); }

static void free_chunks(Chunk *chunk) {
  while (chunk) {
    Chunk *next = chunk->next;
    free(chunk);
    chunk = next;
  }
}

void arena_free(Arena *arena) {
  free_chunks(arena->chunks);
  free(arena);
}

void arena_clear(Arena *arena) {
  Chunk *kept = arena->chunks;
  if (!kept) return;
  free_chunks(kept->next);
  ASAN_UNPOISON_MEMORY_REGION(kept->bytes, kept->used);
  memset(kept->bytes, 0, kept->used);
  ASAN_POISON_MEMORY_REGION(kept->bytes, kept->used);
  kept->next = NULL;
  kept->used = 0;
}

void *arena_alloc(Arena *arena, size_t wanted) {
  size_t bytes =
      (wanted + GAP_BYTES + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);
  Chunk *chunk = arena->chunks;
  if (!chunk || chunk->capacity - chunk->used < bytes) {
    // A large block gets a chunk to itself, behind the one that is being filled.
    bool large = bytes > CHUNK_BYTES / 4;
    Chunk **link = large && chunk ? &chunk->next : &arena->chunks;
    size_t capacity = large ? bytes : CHUNK_BYTES;
    chunk = allocate_or_exit(sizeof(Chunk) + capacity);
    chunk->capacity = capacity;
    chunk->next = *link;
    *link = chunk;
    ASAN_POISON_MEMORY_REGION(chunk->bytes, capacity);
  }
  char *start = chunk->bytes + chunk->used;
  chunk->used += bytes;
  ASAN_UNPOISON_MEMORY_REGION(start, wanted);
  return start;
}

void *arena_copy(Arena *arena, const void *bytes, size_t count) {
  void *copy = arena_alloc(arena, count);
  return count ? memcpy(copy, bytes, count) : copy;
}

char *arena_format_list(Arena *arena, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  size_t bytes = (size_t)vsnprintf(NULL, 0, format, again) + 1;
  va_end(again);
  char *text = arena_alloc(arena, bytes);
  vsnprintf(text, bytes, format, arguments);
  return text;
}

char *arena_format(Arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = arena_format_list(arena, format, arguments);
  va_end(arguments);
  return text;
}

char *arena_join(Arena *arena, Strings parts, const char *separator) {
  size_t bytes = 1;
  EACH(part, parts) bytes += strlen(separator) + strlen(part);
  char *text = arena_alloc(arena, bytes), *end = text;
  EACH(part, parts) end = stpcpy(stpcpy(end, part_index ? separator : ""), part);
  return text;
}

void *list_make_room(Arena *arena, void *items, int count, int *capacity, size_t item_bytes) {
  if (items && count < *capacity) return items;
  *capacity = count ? 2 * count : 4;
  void *larger = arena_alloc(arena, (size_t)*capacity * item_bytes);
  return items ? memcpy(larger, items, (size_t)count * item_bytes) : larger;
}
