#include "allocations.h"

#include <stdlib.h>

static _Thread_local Tally *current;

void count_allocations(Tally *tally) { current = tally; }

static void count(long allocated, long freed) {
  if (!current) return;
  current->allocated += allocated;
  current->freed += freed;
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
#ifdef SEQ_SANITIZED

// ASan has the allocator, and tells of each call.
int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t),
                                              void (*)(const volatile void *));

static void on_malloc(const volatile void *block, size_t size) { (void)block, (void)size, count(1, 0); }
static void on_free(const volatile void *block) { (void)block, count(0, 1); }

__attribute__((constructor)) static void install_hooks(void) {
  __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
}

#else

// A program's own definitions take the place of glibc's, which has these other names for them.
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t items, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

void *malloc(size_t size) { return count(1, 0), __libc_malloc(size); }
void *calloc(size_t items, size_t size) { return count(1, 0), __libc_calloc(items, size); }
void *realloc(void *block, size_t size) { return count(1, block != NULL), __libc_realloc(block, size); }
void *aligned_alloc(size_t alignment, size_t size) { return count(1, 0), __libc_memalign(alignment, size); }
void free(void *block) { count(0, block != NULL), __libc_free(block); }

#endif
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
