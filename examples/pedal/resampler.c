// SpeexDSP does the filtering, and allocates only when a converter is made.
//
// A converter rounds up the number of samples that it owes. So the way there and back never gives fewer than
// went in, and the few more wait for the next call.
#include "resampler.h"

#include <speex/speex_resampler.h>
#include <stdlib.h>
#include <string.h>

struct Resampler {
  SpeexResamplerState *there, *back;
  Block for_capture; // its count is the most that it holds
  size_t ready_count, most_ready;
  float ready[]; // for the host
};

static SpeexResamplerState *new_converter(int from, int to) {
  return speex_resampler_init(1, (spx_uint32_t)from, (spx_uint32_t)to, SPEEX_RESAMPLER_QUALITY_DESKTOP, NULL);
}

Resampler *resampler_new(int host_rate, int capture_rate, size_t most_count) {
  // A converter stops at a full buffer, even with input left, so each has room to spare.
  size_t most_ready = most_count + (size_t)(host_rate / capture_rate) + 2;
  size_t most_for_capture = (most_count * (size_t)capture_rate / (size_t)host_rate) + 2;
  Resampler *resampler = calloc(1, sizeof *resampler + (most_ready * sizeof(float)));
  if (!resampler) return NULL;
  resampler->there = new_converter(host_rate, capture_rate);
  resampler->back = new_converter(capture_rate, host_rate);
  resampler->for_capture = (Block){calloc(most_for_capture, sizeof(float)), most_for_capture};
  resampler->most_ready = most_ready;
  if (resampler->there && resampler->back && resampler->for_capture.samples) return resampler;
  resampler_free(resampler);
  return NULL;
}

void resampler_free(Resampler *resampler) {
  if (resampler->there) speex_resampler_destroy(resampler->there);
  if (resampler->back) speex_resampler_destroy(resampler->back);
  free(resampler->for_capture.samples);
  free(resampler);
}

void resampler_reset(Resampler *resampler) {
  speex_resampler_reset_mem(resampler->there);
  speex_resampler_reset_mem(resampler->back);
  resampler->ready_count = 0;
}

int resampler_latency(const Resampler *resampler) {
  return speex_resampler_get_input_latency(resampler->there) +
         speex_resampler_get_output_latency(resampler->back);
}

static size_t convert(SpeexResamplerState *converter, const float *in, size_t count, Block room) {
  spx_uint32_t taken = (spx_uint32_t)count, given = (spx_uint32_t)room.count;
  speex_resampler_process_float(converter, 0, in, &taken, room.samples, &given);
  return given;
}

Block resampler_to_capture(Resampler *resampler, const float *in, size_t count) {
  return (Block){resampler->for_capture.samples,
                 convert(resampler->there, in, count, resampler->for_capture)};
}

void resampler_to_host(Resampler *resampler, Block block, float *out, size_t count) {
  float *ready = resampler->ready;
  size_t waiting = resampler->ready_count;
  Block room = {ready + waiting, resampler->most_ready - waiting};
  resampler->ready_count = waiting + convert(resampler->back, block.samples, block.count, room) - count;
  memcpy(out, ready, count * sizeof *out);
  memmove(ready, ready + count, resampler->ready_count * sizeof *ready);
}
