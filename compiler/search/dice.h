// The search's random draws, which follow from a key alone.
#pragma once

#include "seq/keys.h"

#include <math.h>

// Starts as {key}.
typedef struct {
  uint32_t key, count;
} Dice;

static inline uint32_t roll(Dice *dice) { return seq_subkey(dice->key, dice->count++); }
static inline int roll_below(Dice *dice, int bound) { return seq_draw_below(roll(dice), bound); }
static inline double roll_share(Dice *dice) { return seq_uniform(roll(dice)); }

// Each doubling between the two is as likely as any other.
static inline double roll_scale(Dice *dice, double low, double high) {
  return low * pow(high / low, roll_share(dice));
}
