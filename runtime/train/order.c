// A list is shuffled as Fisher and Yates did. Past that, a place's example is worked out when it is asked
// for, by a Feistel network, which mixes poorly only when there are few bits.
#include "train/order.h"

#include "seq/keys.h"

enum { ROUNDS = 6 };

bool seq_order_shuffle(SeqOrder *order, int32_t count, uint32_t key) {
  *order = (SeqOrder){count, key, order->list};
  if (count > SEQ_MOST_LISTED_EXAMPLES) return true;
  if (!seq_bytes_reserve(&order->list, (size_t)count * sizeof(int32_t))) return false;
  int32_t *list = order->list.data;
  for (int32_t i = 0; i < count; i++) list[i] = i;
  for (int32_t i = count - 1; i > 0; i--) {
    int32_t other = seq_draw_below(seq_subkey(key, (uint32_t)i), i + 1), held = list[i];
    list[i] = list[other];
    list[other] = held;
  }
  return true;
}

// The network permutes a range of up to four times the count. Following it until it comes back below the
// count leaves a permutation of those.
int32_t seq_order_at(const SeqOrder *order, int32_t place) {
  if (order->count <= SEQ_MOST_LISTED_EXAMPLES) return ((const int32_t *)order->list.data)[place];
  int half = (33 - __builtin_clz((uint32_t)order->count - 1)) / 2;
  uint32_t mask = (1U << half) - 1, bits = (uint32_t)place;
  do {
    for (uint32_t round = 0; round < ROUNDS; round++)
      bits = (bits & mask) << half |
             (((bits >> half) ^ seq_subkey(seq_subkey(order->key, round), bits & mask)) & mask);
  } while (bits >= (uint32_t)order->count);
  return (int32_t)bits;
}

void seq_order_release(SeqOrder *order) { seq_bytes_release(&order->list); }
