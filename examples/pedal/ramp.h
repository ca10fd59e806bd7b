// A number that moves to its target in a straight line, since a jump would click.
#pragma once

typedef struct {
  float target, step;
  int steps_left;
} Ramp;

static inline float ramp_value(const Ramp *ramp) {
  return ramp->target - ramp->step * (float)ramp->steps_left;
}

static inline void ramp_aim(Ramp *ramp, float target, int steps) {
  if (target != ramp->target) *ramp = (Ramp){target, (target - ramp_value(ramp)) / (float)steps, steps};
}

static inline float ramp_next(Ramp *ramp) {
  if (ramp->steps_left) ramp->steps_left--;
  return ramp_value(ramp);
}
