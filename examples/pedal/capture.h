// A capture: one model's weights, and a stream that runs on them.
#pragma once

#include "models.h"
#include "problem.h"
#include "ramp.h"
#include "resampler.h"

#include <stdatomic.h>

enum { CAPTURE_BLOCK = 256 };

typedef struct Capture {
  const Model *model; // NULL passes the sound through
  void *weights, *state;
  int sample_rate;      // 0 if the file does not say
  Resampler *resampler; // NULL unless the host has another rate
  int latency;          // which that adds, in the host's samples
  Ramp knob;
  atomic_bool is_retired; // the player will not touch it again
  struct Capture *next;   // in the worker's list
  char path[];
} Capture;

// These take time, so the audio thread must not call them.

// One without a model. NULL if memory runs out.
Capture *capture_new(const char *path);
// Reads its file, with whichever model fits that.
bool capture_load(Capture *capture, int host_rate, Problem *problem);
// Starts its stream afresh, at rest for this position of the knob.
void capture_restart(Capture *capture, float knob);
void capture_free(Capture *capture);

// Takes at most CAPTURE_BLOCK samples, and is safe in the audio thread.
void capture_process(Capture *capture, const float *in, float *out, size_t count);
