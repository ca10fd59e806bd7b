// A library's streaming calls: they move numbers between the caller's arrays and the rings in its state, and
// run the kernels a block at a time. It is all inline, as each library has one constant SeqStream.
//
// A state starts with its position, and holds no pointer, so it can be copied.
#pragma once

#include "core/float_mode.h"
#include "library/baked.h"

#include <math.h>
#include <string.h>

// The generated code: what runs at a reset, and for some positions within one block.
void seq_stream_start(void *state, int64_t first, int64_t end);
void seq_stream_run(void *state, int64_t first, int64_t end);

// The latest rows of a value, in floats from the start of the state. An offset of 0 stands for none.
typedef struct {
  size_t offset, stride, rows;
} SeqRing;

typedef struct {
  SeqRing ring, known;
  const SeqBakedPort *port;
  int32_t width;
  bool is_sequence; // or else it is given once, at a reset
  bool expects_missing;
  float missing_number; // as in SeqPort
} SeqInlet;

typedef struct {
  size_t state_bytes, block_rows;
  const SeqInlet *inlets; // the inputs, and last `previous`
  int32_t input_count;
  float first_previous;
  SeqRing output, log_total;
} SeqStream;

#define SEQ_INLINE static inline __attribute__((always_inline))

SEQ_INLINE float *seq_ring_row(void *state, SeqRing ring, int64_t position) {
  return (float *)state + ring.offset + (((size_t)position & (ring.rows - 1)) * ring.stride);
}

// The row before holds the last numbers that were known. At first it is zeros, which is the training mean.
SEQ_INLINE void seq_inlet_fill(const SeqInlet *inlet, void *state, int64_t position, const float *given) {
  const SeqUnits *units = &inlet->port->units;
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
SEQ_INLINE void seq_inlet_take(const SeqInlet *inlet, void *state, int64_t position, const void *given,
                               size_t at) {
  float *row = seq_ring_row(state, inlet->ring, position);
  size_t width = (size_t)inlet->width;
  if (inlet->port->size) {
    int32_t token = ((const int32_t *)given)[at];
    if (inlet->ring.offset) *row = token >= 0 && token < inlet->port->size ? (float)token : 0;
    if (inlet->known.offset) *seq_ring_row(state, inlet->known, position) = 1;
  } else if (inlet->expects_missing) {
    seq_inlet_fill(inlet, state, position, (const float *)given + (at * width));
  } else if (inlet->ring.offset) {
    memcpy(row, (const float *)given + (at * width), width * sizeof(float));
    seq_standardise(&inlet->port->units, inlet->width, row, width);
  }
}

// Clearing all of the state also has the system map its pages now, and not while a deadline runs.
SEQ_INLINE void seq_stream_reset(const SeqStream *stream, void *state, const void *const *inputs) {
  SeqFloatMode mode = seq_enter_float_mode();
  memset(state, 0, stream->state_bytes);
  for (int32_t i = 0; i < stream->input_count; i++)
    if (!stream->inlets[i].is_sequence) seq_inlet_take(&stream->inlets[i], state, 0, inputs[i], 0);
  seq_stream_start(state, 0, 1);
  seq_leave_float_mode(mode);
}

// The caller says which token came before. Numbers are the model's own, and then a block is one row.
SEQ_INLINE void seq_stream_take_previous(const SeqStream *stream, void *state, int64_t position,
                                         const void *given, size_t at) {
  const SeqInlet *inlet = &stream->inlets[stream->input_count];
  float *row = seq_ring_row(state, inlet->ring, position);
  if (position == 0)
    *row = stream->first_previous;
  else if (inlet->port->size)
    seq_inlet_take(inlet, state, position, given, at);
  else
    memcpy(row, seq_ring_row(state, stream->output, position - 1), (size_t)inlet->width * sizeof(float));
}

// Returns the end of what it has written.
SEQ_INLINE float *seq_stream_give(const SeqStream *stream, void *state, int64_t position, float *out) {
  const SeqInlet *output = &stream->inlets[stream->input_count];
  const float *row = seq_ring_row(state, stream->output, position);
  if (output->port->size) {
    float log_total = *seq_ring_row(state, stream->log_total, position);
    for (int32_t token = 0; token < output->port->size; token++) out[token] = row[token] - log_total;
    return out + output->port->size;
  }
  memcpy(out, row, (size_t)output->width * sizeof(float));
  seq_restore_units(&output->port->units, output->width, out, (size_t)output->width);
  return out + output->width;
}

SEQ_INLINE void seq_stream_process(const SeqStream *stream, void *state, const void *const *inputs,
                                   float *out, size_t count) {
  SeqFloatMode mode = seq_enter_float_mode();
  int64_t position = 0;
  memcpy(&position, state, sizeof position);
  for (size_t done = 0, rows = 0; done < count; done += rows, position += (int64_t)rows) {
    rows = stream->block_rows - ((size_t)position % stream->block_rows);
    if (rows > count - done) rows = count - done;
    for (size_t row = 0; row < rows; row++) {
      for (int32_t i = 0; i < stream->input_count; i++)
        if (stream->inlets[i].is_sequence)
          seq_inlet_take(&stream->inlets[i], state, position + (int64_t)row, inputs[i], done + row);
      if (stream->inlets[stream->input_count].ring.offset)
        seq_stream_take_previous(stream, state, position + (int64_t)row, inputs[stream->input_count],
                                 done + row);
    }
    seq_stream_run(state, position, position + (int64_t)rows);
    for (size_t row = 0; row < rows; row++)
      out = seq_stream_give(stream, state, position + (int64_t)row, out);
  }
  memcpy(state, &position, sizeof position);
  seq_leave_float_mode(mode);
}
