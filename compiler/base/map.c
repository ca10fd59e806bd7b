#include "base/map.h"

#include <string.h>

typedef struct MapEntry {
  const void *key;
  size_t key_bytes;
  uint64_t hash;
  void *value;
} MapEntry;

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count) {
  for (size_t i = 0; i < count; i++) hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
  return hash;
}

// Most keys are whole words, which this takes in one step each.
static uint64_t hash_key(const char *key, size_t count) {
  uint64_t hash = HASH_START, word = 0;
  for (; count >= sizeof word; key += sizeof word, count -= sizeof word) {
    memcpy(&word, key, sizeof word);
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    hash ^= hash >> 29;
  }
  return hash_bytes(hash, key, count);
}

// The key's entry, or the empty one where it belongs.
static MapEntry *probe(const Map *map, const void *key, size_t key_bytes, uint64_t hash) {
  for (size_t at = hash ^ (hash >> 32);; at++) {
    MapEntry *entry = &map->entries[at & (map->capacity - 1)];
    if (!entry->key) return entry;
    if (entry->hash == hash && entry->key_bytes == key_bytes && !memcmp(entry->key, key, key_bytes))
      return entry;
  }
}

static void grow(Arena *arena, Map *map) {
  Map old = *map;
  map->capacity = old.capacity ? 2 * old.capacity : 8;
  map->entries = NEW_ARRAY(arena, MapEntry, map->capacity);
  for (size_t i = 0; i < old.capacity; i++) {
    MapEntry entry = old.entries[i];
    if (entry.key) *probe(map, entry.key, entry.key_bytes, entry.hash) = entry;
  }
}

void **map_place(Arena *arena, Map *map, const void *key, size_t key_bytes) {
  if (2 * map->count >= map->capacity) grow(arena, map);
  uint64_t hash = hash_key(key, key_bytes);
  MapEntry *entry = probe(map, key, key_bytes, hash);
  if (!entry->key) {
    *entry = (MapEntry){arena_copy(arena, key, key_bytes), key_bytes, hash, NULL};
    map->count++;
  }
  return &entry->value;
}

void *map_find(const Map *map, const void *key, size_t key_bytes) {
  return map->count ? probe(map, key, key_bytes, hash_key(key, key_bytes))->value : NULL;
}

void map_put_name(Arena *arena, Map *map, const char *name, const void *value) {
  *map_place(arena, map, name, strlen(name)) = (void *)value;
}

void *map_find_name(const Map *map, const char *name) { return map_find(map, name, strlen(name)); }

uint64_t hash_text(uint64_t hash, const char *text) { return hash_bytes(hash, text, strlen(text) + 1); }
