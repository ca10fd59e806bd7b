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
void seq_block_release(SeqBlock *block);
