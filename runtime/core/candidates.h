// Picks tokens from logits: the likeliest, the best few of several rows, or one at random.
#pragma once

#include "core/stepper.h"

// The first of them, in a tie.
int32_t seq_likeliest(const float *logits, int32_t count);

typedef struct {
  double log_probability;
  int32_t hypothesis, token;
} SeqCandidate;

// The best `limit` candidates that it has been offered. In a tie the earlier hypothesis wins, then the lower
// token.
typedef struct {
  SeqCandidate *items;
  int32_t count, limit;
} SeqShortlist;

void seq_shortlist_offer(SeqShortlist *list, SeqCandidate candidate);
// Offers each token that is possible at all, at its logit plus `base`.
void seq_shortlist_offer_all(SeqShortlist *list, const float *logits, int32_t count, double base,
                             int32_t hypothesis);
// Puts the best first, after the last offer.
void seq_shortlist_sort(SeqShortlist *list);

// `uniform` lies between 0 and 1, and `room` holds `count` candidates.
int32_t seq_draw_token(const float *logits, int32_t count, const SeqSearch *settings, float uniform,
                       SeqCandidate *room);

// The paths through so many positions, or `most` if there are more. A long list then costs only what it can
// use.
static inline int32_t seq_count_paths(int32_t length, int32_t choices, int32_t most) {
  int64_t paths = 1;
  for (int32_t at = 0; at < length && paths < most; at++) paths *= choices;
  return paths < most ? (int32_t)paths : most;
}
