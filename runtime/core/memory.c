#include "core/memory.h"

#include <stdint.h>
#include <stdlib.h>

#ifdef SEQ_GUARD_PAGES

#include <string.h>
#include <sys/mman.h>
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

#else

enum { LINE_BYTES = 64 };

bool seq_block_reserve(SeqBlock *block, size_t count) {
  if (count > SIZE_MAX / 8) return false;
  size_t bytes = count * sizeof(float);
  if (block->allocation && bytes <= block->capacity_bytes) return true;
  // A block that has grown once follows the batches' lengths, and will again.
  if (block->allocation) bytes += bytes / 4;
  seq_block_release(block);
  bytes = (bytes / LINE_BYTES + 1) * LINE_BYTES;
  float *floats = aligned_alloc(LINE_BYTES, bytes);
  if (floats) *block = (SeqBlock){floats, floats, bytes};
  return floats != NULL;
}

void seq_block_release(SeqBlock *block) {
  free(block->allocation);
  *block = (SeqBlock){0};
}

#endif
