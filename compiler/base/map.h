// A hash table from byte strings to pointers.
#pragma once

#include "base/arena.h"

#include <stdint.h>

// Starts as {0}.
typedef struct {
  struct MapEntry *entries;
  size_t count, capacity;
} Map;

// Where the key's value is kept, NULL at first. The key is copied. The place moves when another key is added.
void **map_place(Arena *arena, Map *map, const void *key, size_t key_bytes);
void *map_find(const Map *map, const void *key, size_t key_bytes);

void map_put_name(Arena *arena, Map *map, const char *name, const void *value);
void *map_find_name(const Map *map, const char *name);

// FNV-1a. Pass HASH_START, or an earlier result to go on from it.
#define HASH_START 0xcbf29ce484222325U
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count);
// With its NUL, so that two texts in a row differ from one.
uint64_t hash_text(uint64_t hash, const char *text);
