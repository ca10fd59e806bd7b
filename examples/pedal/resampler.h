// Takes the host's sound to a capture's sample rate, and the capture's sound back.
#pragma once

#include <stddef.h>

enum { RESAMPLER_MOST_RATIO = 64 };

typedef struct Resampler Resampler;

typedef struct {
  float *samples;
  size_t count;
} Block;

// For calls of up to `most_count` samples. NULL if memory runs out.
Resampler *resampler_new(int host_rate, int capture_rate, size_t most_count);
void resampler_free(Resampler *resampler);

// The rest are safe in the audio thread.

void resampler_reset(Resampler *resampler);
// Of the way there and back, in the host's samples.
int resampler_latency(const Resampler *resampler);
// Gives `in` at the capture's rate, to be changed in place and passed to the next call with the same `count`.
Block resampler_to_capture(Resampler *resampler, const float *in, size_t count);
void resampler_to_host(Resampler *resampler, Block block, float *out, size_t count);
