// Watches and limits the memory of batches with the library `m`, which takes one text. It is linked with
// --wrap for malloc, calloc, realloc and free, and prints what goes wrong.
#include "m.h"

#include <malloc.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static size_t held, peak, largest = SIZE_MAX;
static int64_t allocations, failing = -1;

static bool refuses(size_t bytes) { return allocations++ == failing || bytes > largest; }

static void *noted(void *block) {
  held += malloc_usable_size(block);
  if (held > peak) peak = held;
  return block;
}

// NOLINTBEGIN(bugprone-reserved-identifier,misc-use-internal-linkage): the linker's names
void *__real_malloc(size_t bytes), *__wrap_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t bytes), *__wrap_realloc(void *block, size_t bytes);
void __real_free(void *block), __wrap_free(void *block);

void *__wrap_malloc(size_t bytes) { return refuses(bytes) ? NULL : noted(__real_malloc(bytes)); }
void *__wrap_calloc(size_t count, size_t size) {
  return refuses(count * size) ? NULL : noted(__real_calloc(count, size));
}
void *__wrap_realloc(void *block, size_t bytes) {
  if (refuses(bytes)) return NULL;
  held -= malloc_usable_size(block);
  return noted(__real_realloc(block, bytes));
}
void __wrap_free(void *block) {
  held -= malloc_usable_size(block);
  __real_free(block);
}
// NOLINTEND(bugprone-reserved-identifier,misc-use-internal-linkage)

enum { MOST = 1000, BEST = 2, FEW = 3 };
static const char *lines[MOST];
static m_result results[MOST * BEST], wanted[FEW * BEST];
static const m_request request = {{.beam = 4, .max_length = 3}, BEST, 0};

// Without the results.
static size_t working_memory(size_t count) {
  peak = held;
  if (m_predict_batch(lines, count, &request, results)) puts("a batch failed");
  size_t bytes = peak - held;
  for (size_t i = 0; i < count * BEST; i++) m_release(&results[i]);
  return bytes;
}

// Releases the results. Each must be the wanted one, or an error.
static int count_failures(void) {
  int failures = 0;
  for (int i = 0; i < FEW * BEST; i++) {
    const m_result *own = &results[i];
    if (own->error ? own->text || own->tokens
                   : !own->text || strcmp(own->text, wanted[i].text) != 0 ||
                         fabs(own->score - wanted[i].score) > 1e-4)
      printf("result %d is wrong\n", i);
    failures += own->error != NULL;
    m_release(&results[i]);
  }
  return failures / BEST;
}

int main(void) {
  for (int i = 0; i < MOST; i++) lines[i] = &"ab lan"[i % FEW];
  size_t one = working_memory(1), some = working_memory(100), all = working_memory(MOST);
  if (some < 4 * one)
    printf("100 examples took %zu bytes and one %zu, so they did not run together\n", some, one);
  if (all > some + (some / 4)) printf("%d examples took %zu bytes, and 100 took %zu\n", MOST, all, some);

  allocations = 0;
  if (m_predict_batch(lines, FEW, &request, wanted)) return 1;
  size_t before = held;
  for (int64_t total = allocations, at = 0; at < total; at++) {
    allocations = 0, failing = at;
    int status = m_predict_batch(lines, FEW, &request, results), failures = count_failures();
    if (failures > 1 || status != (failures ? M_NO_MEMORY : M_OK) || held != before)
      printf("without allocation %d: status %d, %d failed, %zu bytes lost\n", (int)at, status, failures,
             held - before);
  }

  static char vast[20000];
  lines[1] = memset(vast, 'a', sizeof vast - 1);
  failing = -1, largest = 1 << 20;
  int status = m_predict_batch(lines, FEW, &request, results);
  printf("%d %s\n", status, results[BEST].error);
  printf("%d failed\n", count_failures());
  for (int i = 0; i < FEW * BEST; i++) m_release(&wanted[i]);
  return held != 0;
}
