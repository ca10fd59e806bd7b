// An arena owns everything that one compilation makes, and frees it all at once.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct Arena Arena;

Arena *arena_new(void);
void arena_free(Arena *arena);
// Frees all that is in it, for it to be used again.
void arena_clear(Arena *arena);

// Zeroed. Ends the process when memory runs out.
void *arena_alloc(Arena *arena, size_t wanted) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *bytes, size_t count) __attribute__((returns_nonnull));
char *arena_format(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *arena_format_list(Arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

#define NEW(arena, Type, ...) ((Type *)arena_copy(arena, &(Type){__VA_ARGS__}, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, (size_t)(count) * sizeof(Type)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

// A growing array, which starts as {0}.
#define LIST(Type)                                                                                           \
  struct {                                                                                                   \
    Type *items;                                                                                             \
    int count, capacity;                                                                                     \
  }

void *list_make_room(Arena *arena, void *items, int count, int *capacity, size_t item_bytes)
    __attribute__((returns_nonnull));

#define PUSH(arena, list, ...)                                                                               \
  do {                                                                                                       \
    __typeof__(*(list).items) pushed = (__VA_ARGS__);                                                        \
    (list).items = list_make_room(arena, (list).items, (list).count, &(list).capacity, sizeof pushed);       \
    (list).items[(list).count++] = pushed;                                                                   \
  } while (0)

// Binds `item` to a copy of each item in turn, those that the body pushes included.
#define EACH(item, list)                                                                                     \
  for (int item##_index = 0, item##_done = 0; !item##_done; item##_done = 1)                                 \
    for (__typeof__(*(list).items) item; /* NOLINT(bugprone-macro-parentheses) */                            \
         item##_index < (list).count && ((item) = (list).items[item##_index], (void)(item), true);           \
         item##_index++)

typedef LIST(const char *) Strings;
typedef LIST(int) Ints;

char *arena_join(Arena *arena, Strings parts, const char *separator);
