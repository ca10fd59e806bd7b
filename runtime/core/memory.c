#include "core/memory.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifndef SEQ_LIBRARY
#include <sys/mman.h>
#endif

static size_t allowance = SIZE_MAX;
static atomic_size_t claimed;

void seq_allow_working_memory(size_t bytes) { allowance = bytes; }

bool seq_has_working_memory(size_t bytes) {
  return bytes <= allowance && atomic_load(&claimed) <= allowance - bytes;
}

bool seq_claim_working_memory(size_t *held, size_t bytes) {
  if (bytes > allowance) return false;
  size_t change = bytes - *held; // which wraps around if it is less
  if (atomic_fetch_add(&claimed, change) + change > allowance && bytes > *held) {
    atomic_fetch_sub(&claimed, change);
    return false;
  }
  *held = bytes;
  return true;
}

#ifdef SEQ_GUARD_PAGES

#include <unistd.h>

bool seq_block_reserve(SeqBlock *block, size_t count) {
  if (count > SIZE_MAX / 8) return false;
  size_t page = (size_t)sysconf(_SC_PAGESIZE), bytes = count * sizeof(float);
  if (!block->allocation || bytes + page > block->capacity_bytes) {
    seq_block_release(block);
    size_t usable = (bytes / page + 1) * page;
    char *pages = mmap(NULL, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return false;
    *block = (SeqBlock){.allocation = pages, .capacity_bytes = usable + page};
    if (mprotect(pages + usable, page, PROT_NONE) != 0) return false;
  }
  block->floats = (float *)((char *)block->allocation + block->capacity_bytes - page - bytes);
  memset(block->floats, 0xff, bytes);
  return true;
}

void seq_block_release(SeqBlock *block) {
  if (block->allocation) munmap(block->allocation, block->capacity_bytes);
  *block = (SeqBlock){0};
}

bool seq_block_of_zeros(SeqBlock *block, size_t count) {
  if (!seq_block_reserve(block, count)) return false;
  memset(block->floats, 0, count * sizeof(float));
  return true;
}

static bool place_parts(SeqRegion *region, const size_t *counts, bool zeros) {
  for (size_t i = 0; i < region->part_count; i++)
    if (counts[i] && !(zeros ? seq_block_of_zeros : seq_block_reserve)(&region->parts[i], counts[i]))
      return false;
  return true;
}

#else

enum {
  LINE_BYTES = 64,
  HUGE_PAGE_BYTES = 1 << 21,
  // Huge pages spare the TLB, and spread a matrix evenly over a cache that it nearly fills.
  LEAST_MAPPED_BYTES = HUGE_PAGE_BYTES / 4,
};

static size_t round_up(size_t count, size_t multiple) { return (count + multiple - 1) / multiple * multiple; }

// A library's memory lasts for one call, and WebAssembly cannot map any.
#ifdef SEQ_LIBRARY

static bool is_mapped(size_t bytes) { return (void)bytes, false; }
static bool map_pages(SeqBlock *block, size_t bytes) { return (void)block, (void)bytes, false; }
static void unmap_pages(const SeqBlock *block) { (void)block; }

#else

static bool is_mapped(size_t bytes) { return bytes >= LEAST_MAPPED_BYTES; }

static bool map_pages(SeqBlock *block, size_t bytes) {
  bytes = round_up(bytes, HUGE_PAGE_BYTES);
  char *pages =
      mmap(NULL, bytes + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return false;
  void *start = pages + (round_up((uintptr_t)pages, HUGE_PAGE_BYTES) - (uintptr_t)pages);
  madvise(start, bytes, MADV_HUGEPAGE); // only a wish
  *block = (SeqBlock){start, pages, bytes};
  return true;
}

static void unmap_pages(const SeqBlock *block) {
  munmap(block->allocation, block->capacity_bytes + HUGE_PAGE_BYTES);
}

#endif

static bool allocate(SeqBlock *block, size_t bytes) {
  bytes = round_up(bytes + 1, LINE_BYTES);
  if (is_mapped(bytes)) return map_pages(block, bytes);
  char *start = malloc(bytes + LINE_BYTES); // Windows and older phones have no aligned_alloc
  if (start) *block = (SeqBlock){(void *)(start + (-(uintptr_t)start % LINE_BYTES)), start, bytes};
  return start != NULL;
}

bool seq_block_reserve(SeqBlock *block, size_t count) {
  if (count > SIZE_MAX / 8) return false;
  size_t bytes = count * sizeof(float);
  if (block->allocation && bytes <= block->capacity_bytes) return true;
  // A block that has grown once follows the batches' lengths, and will again.
  if (block->allocation) bytes += bytes / 4;
  seq_block_release(block);
  return allocate(block, bytes);
}

void seq_block_release(SeqBlock *block) {
  if (is_mapped(block->capacity_bytes))
    unmap_pages(block);
  else
    free(block->allocation);
  *block = (SeqBlock){0};
}

bool seq_block_of_zeros(SeqBlock *block, size_t count) {
  if (!seq_block_reserve(block, count)) return false;
  if (!is_mapped(block->capacity_bytes)) memset(block->floats, 0, count * sizeof(float));
  return true;
}

static bool place_parts(SeqRegion *region, const size_t *counts, bool zeros) {
  size_t total = 0, line = LINE_BYTES / sizeof(float);
  for (size_t i = 0; i < region->part_count; i++)
    if (__builtin_add_overflow(total, round_up(counts[i], line), &total)) return false;
  if (!(zeros ? seq_block_of_zeros : seq_block_reserve)(&region->whole, total)) return false;
  float *next = region->whole.floats;
  for (size_t i = 0; i < region->part_count; i++) {
    region->parts[i].floats = next;
    next += round_up(counts[i], line);
  }
  return true;
}

#endif

bool seq_region_reserve(SeqRegion *region, const size_t *counts, size_t part_count, bool zeros) {
  if (!region->parts) region->parts = calloc(part_count + 1, sizeof *region->parts);
  if (!region->parts) return false;
  region->part_count = part_count;
  return place_parts(region, counts, zeros);
}

void seq_region_release(SeqRegion *region) {
  for (size_t i = 0; i < region->part_count; i++) seq_block_release(&region->parts[i]);
  seq_block_release(&region->whole);
  free(region->parts);
  *region = (SeqRegion){0};
}
