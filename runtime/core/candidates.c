#include "core/candidates.h"

#include <math.h>

// Few runs of a large vocabulary hold anything of interest, and the others are passed over whole.
enum { RUN = 32 };

// A loop that the C compiler vectorises.
static bool any_exceeds(const float *logits, float bar) {
  int32_t count = 0;
  for (int i = 0; i < RUN; i++) count += logits[i] > bar;
  return count > 0;
}

int32_t seq_likeliest(const float *logits, int32_t count) {
  int32_t best = 0;
  for (int32_t first = 0; first < count; first += RUN) {
    if (first + RUN <= count && !any_exceeds(logits + first, logits[best])) continue;
    for (int32_t i = first; i < first + RUN && i < count; i++)
      if (logits[i] > logits[best]) best = i;
  }
  return best;
}

static bool is_worse(SeqCandidate a, SeqCandidate b) {
  if (a.log_probability != b.log_probability) return a.log_probability < b.log_probability;
  return a.hypothesis != b.hypothesis ? a.hypothesis > b.hypothesis : a.token > b.token;
}

// The list is a heap with the worst on top. This puts a candidate in the top's place.
static void sink(SeqCandidate *heap, int32_t count, SeqCandidate candidate) {
  int32_t at = 0;
  for (int32_t child = 1; child < count; child = (2 * at) + 1) {
    child += child + 1 < count && is_worse(heap[child + 1], heap[child]);
    if (!is_worse(heap[child], candidate)) break;
    heap[at] = heap[child];
    at = child;
  }
  heap[at] = candidate;
}

void seq_shortlist_offer(SeqShortlist *list, SeqCandidate candidate) {
  SeqCandidate *heap = list->items;
  if (list->count == list->limit) {
    if (is_worse(heap[0], candidate)) sink(heap, list->count, candidate);
    return;
  }
  int32_t at = list->count++;
  for (; at > 0 && is_worse(candidate, heap[(at - 1) / 2]); at = (at - 1) / 2) heap[at] = heap[(at - 1) / 2];
  heap[at] = candidate;
}

// Rounded down, so that nothing better is missed.
static float logit_to_beat(const SeqShortlist *list, double base) {
  return list->count < list->limit ? -INFINITY
                                   : nextafterf((float)(list->items->log_probability - base), -INFINITY);
}

void seq_shortlist_offer_all(SeqShortlist *list, const float *logits, int32_t count, double base,
                             int32_t hypothesis) {
  float bar = logit_to_beat(list, base);
  for (int32_t first = 0; first < count; first += RUN) {
    if (first + RUN <= count && !any_exceeds(logits + first, bar)) continue;
    for (int32_t i = first; i < first + RUN && i < count; i++) {
      if (!(logits[i] > bar)) continue;
      seq_shortlist_offer(list, (SeqCandidate){base + logits[i], hypothesis, i});
      bar = logit_to_beat(list, base);
    }
  }
}

void seq_shortlist_sort(SeqShortlist *list) {
  for (int32_t last = list->count - 1; last > 0; last--) {
    SeqCandidate worst = list->items[0];
    sink(list->items, last, list->items[last]);
    list->items[last] = worst;
  }
}

typedef struct {
  const float *logits;
  float largest, temperature;
} Odds;

static float weight_of(Odds odds, SeqCandidate candidate) {
  return expf((odds.logits[candidate.token] - odds.largest) / odds.temperature);
}

int32_t seq_draw_token(const float *logits, int32_t count, const SeqSearch *settings, float uniform,
                       SeqCandidate *room) {
  int32_t best = seq_likeliest(logits, count);
  SeqShortlist list = {room, 0, settings->top_k && settings->top_k < count ? settings->top_k : count};
  bool has_nucleus = settings->top_p > 0 && settings->top_p < 1;
  if (list.limit < count || has_nucleus) {
    seq_shortlist_offer_all(&list, logits, count, 0, 0);
    seq_shortlist_sort(&list);
  } else {
    for (; list.count < count; list.count++) room[list.count].token = list.count;
  }
  Odds odds = {logits, logits[best], settings->temperature};
  double total = 0, nucleus = 0;
  for (int32_t i = 0; i < list.count; i++) total += weight_of(odds, room[i]);
  for (int32_t i = 0; has_nucleus && i < list.count && nucleus < settings->top_p * total; i++)
    nucleus += weight_of(odds, room[i]);
  double left = (has_nucleus ? nucleus : total) * uniform;
  for (int32_t i = 0; i < list.count; i++) {
    left -= weight_of(odds, room[i]);
    if (left < 0) return room[i].token;
  }
  return best;
}
