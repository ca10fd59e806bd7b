// A library's streaming calls: they move numbers between the caller's arrays and the rings in its state, and
// run the kernels a block at a time. It is all inline, as each library has one constant SeqStream.
#pragma once

#include "core/float_mode.h"
#include "library/baked.h"
#include "seq/model.h"

#include <math.h>
#include <string.h>

// What a state starts with. Nothing points into a state, so it can be copied.
typedef struct __attribute__((may_alias)) {
  int64_t position;
  const void *weights; // if they were loaded
} SeqStreamHead;

// The generated code: what runs at a reset, for some positions within one block, and for an answer.
typedef void SeqStreamKernel(void *state, int64_t first, int64_t end);
typedef struct {
  SeqStreamKernel *start, *run, *finish;
} SeqStreamKernels;

// The latest rows of a value, in floats from the start of the state. An offset of 0 stands for none.
typedef struct {
  size_t offset, stride, rows;
} SeqRing;

typedef struct {
  SeqRing ring, known;
  size_t units;   // as seq_units_among takes them
  int32_t tokens; // in its vocabulary, or 0
  int32_t width;
  bool is_sequence; // or else it is given once, at a reset
  bool expects_missing;
  float missing_number; // as in SeqPort
} SeqInlet;

typedef struct {
  SeqRing ring, log_total;
  size_t units;
  int32_t tokens;
  int32_t width, rows; // of numbers. Quantiles have a row for each level
  bool is_sequence;    // or else it is given only in an answer
  int32_t hop;         // with `ctc`, whose ring has the token that each frame adds. Otherwise 0
} SeqOutlet;

// Where the caller wants an output.
typedef struct {
  void *values;
  size_t *length; // of the tokens of `ctc`
} SeqWanted;

typedef struct {
  size_t state_bytes, block_rows;
  int64_t latency;
  const SeqInlet *inlets; // the inputs, and last `previous`
  const SeqOutlet *outlets;
  int32_t input_count, output_count;
  float first_previous;
  SeqRing lead; // from which numbers are fed back
  const SeqStreamKernels *(*kernels)(void);
  const void *weights; // that are built in, or NULL
} SeqStream;

#define SEQ_INLINE static inline __attribute__((always_inline))

SEQ_INLINE float *seq_ring_row(void *state, SeqRing ring, int64_t position) {
  return (float *)state + ring.offset + (((size_t)position & (ring.rows - 1)) * ring.stride);
}

SEQ_INLINE SeqUnits seq_stream_units(const SeqStream *stream, const SeqStreamHead *state, size_t offset,
                                     int32_t width) {
  return seq_units_among(stream->weights ? stream->weights : state->weights, offset, width);
}

// The row before holds the last numbers that were known. At first it is zeros, which is the training mean.
SEQ_INLINE void seq_inlet_fill(const SeqInlet *inlet, const SeqUnits *units, void *state, int64_t position,
                               const float *given) {
  for (int32_t i = 0; i < inlet->width; i++) {
    float number = given[i];
    bool is_known = !isnan(number) && number != inlet->missing_number;
    if (inlet->known.offset) seq_ring_row(state, inlet->known, position)[i] = is_known ? 1 : 0;
    if (!inlet->ring.offset) continue;
    if (units->means) seq_standardise(&(SeqUnits){units->means + i, units->deviations + i, 0}, 1, &number, 1);
    seq_ring_row(state, inlet->ring, position)[i] =
        is_known ? number : seq_ring_row(state, inlet->ring, position - 1)[i];
  }
}

// A token that is out of range becomes the first, which in text is `<unk>`.
SEQ_INLINE void seq_inlet_take(const SeqStream *stream, const SeqInlet *inlet, void *state, int64_t position,
                               const void *given, size_t at) {
  float *row = seq_ring_row(state, inlet->ring, position);
  size_t width = (size_t)inlet->width;
  SeqUnits units = seq_stream_units(stream, state, inlet->units, inlet->width);
  if (inlet->tokens) {
    int32_t token = ((const int32_t *)given)[at];
    if (inlet->ring.offset) *row = token >= 0 && token < inlet->tokens ? (float)token : 0;
    if (inlet->known.offset) *seq_ring_row(state, inlet->known, position) = 1;
  } else if (inlet->expects_missing) {
    seq_inlet_fill(inlet, &units, state, position, (const float *)given + (at * width));
  } else if (inlet->ring.offset) {
    memcpy(row, (const float *)given + (at * width), width * sizeof(float));
    seq_standardise(&units, inlet->width, row, width);
  }
}

// Clearing all of the state also has the system map its pages now, and not while a deadline runs.
SEQ_INLINE void seq_stream_reset(const SeqStream *stream, SeqStreamHead *state, const void *weights,
                                 const void *const *inputs) {
  SeqFloatMode mode = seq_enter_float_mode();
  memset(state, 0, stream->state_bytes);
  state->weights = weights;
  for (int32_t i = 0; i < stream->input_count; i++)
    if (!stream->inlets[i].is_sequence) seq_inlet_take(stream, &stream->inlets[i], state, 0, inputs[i], 0);
  stream->kernels()->start(state, 0, 1);
  seq_leave_float_mode(mode);
}

// The caller says which token came before. Numbers are the model's own, and then a block is one row.
SEQ_INLINE void seq_stream_take_previous(const SeqStream *stream, void *state, int64_t position,
                                         const void *given, size_t at) {
  const SeqInlet *inlet = &stream->inlets[stream->input_count];
  float *row = seq_ring_row(state, inlet->ring, position);
  if (position == 0)
    *row = stream->first_previous;
  else if (inlet->tokens)
    seq_inlet_take(stream, inlet, state, position, given, at);
  else
    memcpy(row, seq_ring_row(state, stream->lead, position - 1), (size_t)inlet->width * sizeof(float));
}

SEQ_INLINE size_t seq_outlet_floats(const SeqOutlet *outlet) {
  return outlet->tokens ? (size_t)outlet->tokens : (size_t)outlet->width * (size_t)outlet->rows;
}

SEQ_INLINE void seq_outlet_give(const SeqStream *stream, const SeqOutlet *outlet, void *state,
                                int64_t position, float *out) {
  const float *row = seq_ring_row(state, outlet->ring, position);
  if (outlet->tokens) {
    float log_total = *seq_ring_row(state, outlet->log_total, position);
    for (int32_t token = 0; token < outlet->tokens; token++) out[token] = row[token] - log_total;
    return;
  }
  memcpy(out, row, seq_outlet_floats(outlet) * sizeof(float));
  SeqUnits units = seq_stream_units(stream, state, outlet->units, outlet->width);
  seq_restore_units(&units, outlet->width, out, seq_outlet_floats(outlet));
}

SEQ_INLINE void seq_outlet_append(const SeqOutlet *outlet, void *state, int64_t first_frame,
                                  int64_t end_frame, SeqWanted wanted) {
  for (int64_t frame = first_frame; frame < end_frame; frame++) {
    int32_t token = (int32_t)*seq_ring_row(state, outlet->ring, frame);
    if (token != SEQ_END_TOKEN) ((int32_t *)wanted.values)[(*wanted.length)++] = token;
  }
}

// For the block that has just run, before which the call has taken `done` positions.
SEQ_INLINE void seq_stream_give(const SeqStream *stream, const SeqOutlet *outlet, void *state, int64_t first,
                                int64_t end, SeqWanted wanted, size_t done) {
  if (outlet->hop) {
    seq_outlet_append(outlet, state, first / outlet->hop, end / outlet->hop, wanted);
    return;
  }
  for (int64_t position = first; outlet->is_sequence && position < end; position++) {
    float *out = (float *)wanted.values + (done++ * seq_outlet_floats(outlet));
    if (stream->latency && position < stream->latency)
      memset(out, 0, seq_outlet_floats(outlet) * sizeof(float));
    else
      seq_outlet_give(stream, outlet, state, position, out);
  }
}

SEQ_INLINE size_t seq_rows_of_block(const SeqStream *stream, const SeqStreamHead *state, size_t most) {
  size_t rows = stream->block_rows - ((size_t)state->position % stream->block_rows);
  return rows < most ? rows : most;
}

// Runs some rows of one block. The inputs' positions for them start at `first`, and lie `step` apart.
SEQ_INLINE void seq_stream_advance(const SeqStream *stream, SeqStreamHead *state, const void *const *inputs,
                                   size_t first, size_t step, size_t rows) {
  int64_t position = state->position;
  for (size_t row = 0, at = first; row < rows; row++, at += step) {
    for (int32_t i = 0; i < stream->input_count; i++)
      if (stream->inlets[i].is_sequence)
        seq_inlet_take(stream, &stream->inlets[i], state, position + (int64_t)row, inputs[i], at);
    if (stream->inlets[stream->input_count].ring.offset)
      seq_stream_take_previous(stream, state, position + (int64_t)row, inputs[stream->input_count], at);
  }
  stream->kernels()->run(state, position, position + (int64_t)rows);
  state->position = position + (int64_t)rows;
}

SEQ_INLINE void seq_stream_process(const SeqStream *stream, SeqStreamHead *state, const void *const *inputs,
                                   const SeqWanted *outputs, size_t count) {
  SeqFloatMode mode = seq_enter_float_mode();
  for (int32_t i = 0; i < stream->output_count; i++)
    if (stream->outlets[i].hop) *outputs[i].length = 0;
  for (size_t done = 0, rows = 0; done < count; done += rows) {
    int64_t first = state->position;
    rows = seq_rows_of_block(stream, state, count - done);
    seq_stream_advance(stream, state, inputs, done, 1, rows);
    for (int32_t i = 0; i < stream->output_count; i++)
      seq_stream_give(stream, &stream->outlets[i], state, first, first + (int64_t)rows, outputs[i], done);
  }
  seq_leave_float_mode(mode);
}

// The stream can go on afterwards, as if it had not been asked.
SEQ_INLINE void seq_stream_answer(const SeqStream *stream, SeqStreamHead *state, const SeqWanted *outputs) {
  SeqFloatMode mode = seq_enter_float_mode();
  int64_t end = state->position;
  stream->kernels()->finish(state, 0, end);
  for (int32_t i = 0; i < stream->output_count; i++) {
    const SeqOutlet *outlet = &stream->outlets[i];
    if (!outlet->is_sequence) seq_outlet_give(stream, outlet, state, 0, outputs[i].values);
    if (!outlet->hop) continue;
    *outputs[i].length = 0;
    seq_outlet_append(outlet, state, end / outlet->hop, (end + outlet->hop - 1) / outlet->hop, outputs[i]);
  }
  seq_leave_float_mode(mode);
}
