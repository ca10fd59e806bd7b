// Runs a stream on inputs that do not change, until its outputs do not either.
#pragma once

#include "library/stream.h"

enum {
  SEQ_LEAST_REST = 512, // positions for which outputs must hold still
  SEQ_REST_SHARE = 4, // and so many times as long as that may have gone before, as a slow state moves little
};

typedef struct {
  size_t period; // outputs at rest repeat after so many positions, which is more than 1 with frames
  size_t grain;  // a multiple of that, to which it rounds up what it runs
  size_t reach;  // a multiple of the grain, which the start takes to pass out of every `shift` and `past`
  size_t limit;  // another. It is the reach if the model has no state that could move for longer
  size_t floats; // that the outputs have at one position
} SeqSettling;

// Each input is one position's numbers.
static inline void seq_stream_hold(const SeqStream *stream, SeqStreamHead *state, const void *const *inputs,
                                   size_t count) {
  for (size_t rows = 0; count; count -= rows) {
    rows = seq_rows_of_block(stream, state, count);
    seq_stream_advance(stream, state, inputs, 0, 0, rows);
  }
}

// The sum of each output number's sizes over the next period.
static inline void seq_measure_period(const SeqStream *stream, const SeqSettling *settling,
                                      SeqStreamHead *state, const void *const *inputs, float *levels) {
  memset(levels, 0, settling->floats * sizeof *levels);
  for (size_t step = 0; step < settling->period; step++) {
    seq_stream_hold(stream, state, inputs, 1);
    float *level = levels;
    for (const SeqOutlet *outlet = stream->outlets; outlet < stream->outlets + stream->output_count; outlet++)
      for (size_t i = 0; i < seq_outlet_floats(outlet); i++)
        *level++ += __builtin_fabsf(seq_ring_row(state, outlet->ring, state->position - 1)[i]);
  }
}

static inline bool seq_has_moved(const SeqSettling *settling, const float *levels, const float *earlier) {
  const float tolerance = 1e-6F, full_scale = (float)settling->period;
  for (size_t i = 0; i < settling->floats; i++)
    if (!(__builtin_fabsf(levels[i] - earlier[i]) <=
          tolerance * (levels[i] > full_scale ? levels[i] : full_scale)))
      return true;
  return false;
}

// `levels` has room for twice the outputs' floats. Returns the positions that it has run.
static inline size_t seq_stream_settle(const SeqStream *stream, const SeqSettling *settling, void *state,
                                       const void *const *inputs, float *levels) {
  SeqFloatMode mode = seq_enter_float_mode();
  float *earlier = levels + settling->floats;
  memset(earlier, 0, settling->floats * sizeof *earlier);
  seq_stream_hold(stream, state, inputs, settling->reach);
  size_t done = settling->reach, moved = done;
  while (done < settling->limit &&
         done - moved < SEQ_LEAST_REST + settling->reach + (moved / SEQ_REST_SHARE)) {
    seq_measure_period(stream, settling, state, inputs, levels);
    done += settling->period;
    if (!seq_has_moved(settling, levels, earlier)) continue;
    memcpy(earlier, levels, settling->floats * sizeof *levels);
    moved = done;
  }
  size_t rest = (settling->grain - (done % settling->grain)) % settling->grain;
  seq_stream_hold(stream, state, inputs, rest);
  seq_leave_float_mode(mode);
  return done + rest;
}
