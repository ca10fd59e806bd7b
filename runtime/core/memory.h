// Memory that kernels read and write.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Starts as {0}.
typedef struct {
  float *floats;
  void *allocation;
  size_t capacity_bytes;
} SeqBlock;

// Makes `floats` hold `count` floats, of no particular value, on a cache line. False when memory runs out.
//
// The sanitisers cannot see into generated code. So with SEQ_GUARD_PAGES the floats instead end at a page
// that faults, and start as NaN: a kernel that overruns a tail or reads what nothing wrote fails a test.
bool seq_block_reserve(SeqBlock *block, size_t count);
// The same for a block that is still empty, with all floats zero. Pages that stay untouched take no memory.
bool seq_block_of_zeros(SeqBlock *block, size_t count);
void seq_block_release(SeqBlock *block);

// Linux grants memory that it does not have, and kills the process that then uses it. So the machines of all
// threads together keep to an allowance, which is at first unlimited.
void seq_allow_working_memory(size_t bytes);
// Whether so much more would still be within it.
bool seq_has_working_memory(size_t bytes);
// Changes the part of it that `*held` counts. False if that would be too much.
bool seq_claim_working_memory(size_t *held, size_t bytes);

// Many blocks that are sized together, and lie one after another unless each needs its guard page. Starts as
// {0}, and `part_count` never changes.
typedef struct {
  SeqBlock whole;
  SeqBlock *parts;
  size_t part_count;
} SeqRegion;

bool seq_region_reserve(SeqRegion *region, const size_t *counts, size_t part_count, bool zeros);
void seq_region_release(SeqRegion *region);
