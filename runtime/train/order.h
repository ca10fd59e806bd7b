// A shuffled order of any number of examples, in bounded memory. It follows from a key alone, so no epoch
// depends on those before it.
#pragma once

#include "core/bytes.h"

#include <stdint.h>

enum { SEQ_MOST_LISTED_EXAMPLES = 1 << 20 };

// Starts as {0}.
typedef struct {
  int32_t count;
  uint32_t key;
  SeqBytes list; // empty if there are more than are ever listed
} SeqOrder;

// False when memory runs out.
bool seq_order_shuffle(SeqOrder *order, int32_t count, uint32_t key);
int32_t seq_order_at(const SeqOrder *order, int32_t place);
void seq_order_release(SeqOrder *order);
