// The sound: gain, then a capture, then level, with a crossfade from one capture to the next. Nothing here
// allocates, frees or waits.
#pragma once

#include "capture.h"

typedef struct {
  float gain, knob, level; // the first and last are factors
} Controls;

typedef struct {
  Capture *playing;
  Capture *leaving; // during a crossfade
  Capture *waiting; // for that to end
  bool has_retired; // a capture, which the worker can now free
  bool has_started;
  int ramp_length; // in samples
  Ramp gain, level;
  Ramp mix; // 0 is all `leaving`, and 1 all `playing`
} Player;

Player player_new(Capture *first, double sample_rate);

// The player uses it until it sets its `is_retired`.
void player_choose(Player *player, Capture *capture);

// Ends any crossfade. The sound then fades in from silence.
void player_restart(Player *player);

// Takes any count, and `out` may be `in`.
void player_process(Player *player, Controls controls, const float *in, float *out, size_t count);
