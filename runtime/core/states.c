// What one window leaves for the next. An example's state holds each of the plan's exports in turn:
//   a state     its rows
//   a history   for each of a step's rows and fixed points, a ring with position p in place p % steps, and
//               after all those the place that comes next
// The histories that keep every position follow all the others, a period at a time, so that a state grows
// only at its end. A period is the shortest window, in which each history has a whole number of steps.
#include "core/running.h"

#include <math.h>
#include <string.h>

static size_t step_length(const SeqWeights *weights, const SeqPlan *plan, const SeqExport *export,
                          const SeqExample *example) {
  const SeqBuffer *buffer = &plan->buffers[export->buffer];
  const SeqSpace *space = &plan->spaces[buffer->space];
  size_t length = seq_row_length(weights, buffer);
  for (int32_t axis = export->steps > 0; axis < space->rank; axis++)
    length *= (size_t)seq_position_count(weights->model, example, space->sequences[axis]);
  return length;
}

static int32_t sequence_of(const SeqPlan *plan, int32_t buffer) {
  return plan->spaces[plan->buffers[buffer].space].sequences[0];
}

static int32_t steps_in_period(const SeqModel *model, const SeqPlan *plan, int32_t buffer) {
  return seq_window_multiple(model) / seq_framing_of(model, sequence_of(plan, buffer)).hop;
}

size_t seq_state_length(const SeqWeights *weights, SeqPlanKind kind, const SeqExample *example,
                        int64_t positions) {
  const SeqPlan *plan = &weights->model->plans[kind];
  double total = 0; // which cannot overflow
  double periods = ceil((double)positions / seq_window_multiple(weights->model));
  for (const SeqExport *export = plan->exports; export < plan->exports + plan->export_count; export ++) {
    double length = (double)step_length(weights, plan, export, example);
    total += export->steps == SEQ_UNBOUNDED
                 ? length * periods * steps_in_period(weights->model, plan, export->buffer)
             : export->steps ? (length * export->steps) + 1
                             : length;
  }
  return (size_t)fmin(total, (double)(SIZE_MAX >> 24));
}

bool seq_extend_state(SeqBytes *state, const SeqWeights *weights, SeqPlanKind kind, const SeqExample *example,
                      int64_t first, int64_t count) {
  size_t bytes = seq_state_length(weights, kind, example, first + count) * sizeof(float);
  if (!seq_has_working_memory(bytes)) return false;
  if (first == 0) return seq_bytes_zeros(state, bytes);
  if (bytes > state->length && !seq_bytes_reserve(state, bytes - state->length)) return false;
  state->length = bytes;
  return true;
}

bool seq_keeps_whole_past(const SeqPlan *plan) {
  for (int32_t i = 0; i < plan->export_count; i++)
    if (plan->exports[i].steps == SEQ_UNBOUNDED) return true;
  for (int32_t i = 0; i < plan->buffer_count; i++)
    if (plan->buffers[i].keep == SEQ_KEEP_RING && plan->buffers[i].steps > SEQ_UNBOUNDED) return true;
  return false;
}

void seq_find_starts(SeqMachine *machine, SeqBatch batch, bool carries) {
  const SeqModel *model = machine->weights->model;
  SeqBatchShape *shape = &machine->shape;
  int32_t *starts = shape->starts.items;
  shape->latest_start = 0;
  for (int32_t e = 0; e < batch.count; e++) {
    float count = carries && machine->plan->export_count ? batch.examples[e].window->state[0] : 0;
    int32_t start = count > 0 ? (int32_t)fmin(count, SEQ_UNBOUNDED) : 0;
    if (start > shape->latest_start) shape->latest_start = start;
    for (int32_t sequence = 0; sequence < shape->sequence_count; sequence++) {
      SeqFraming framing = seq_framing_of(model, sequence);
      bool is_windowed =
          framing.port == model->ports[model->lead].axis && seq_window_multiple(model) % framing.hop == 0;
      *starts++ = is_windowed ? start / framing.hop : 0;
    }
  }
}

// One example's part of a buffer, which is being filled from its state or else copied to that.
typedef struct {
  const SeqMachine *machine;
  const SeqLayout *layout;
  const SeqBuffer *about;
  int32_t buffer, example;
  SeqExtent extent;
  bool inwards;
} Transfer;

static Transfer start_transfer(const SeqMachine *machine, int32_t buffer, int32_t example, bool inwards) {
  const SeqBuffer *about = &machine->plan->buffers[buffer];
  const SeqLayout *layout = &machine->layouts[about->space];
  return (Transfer){machine, layout,  about,
                    buffer,  example, seq_example_extent(layout->space, &machine->shape, example),
                    inwards};
}

static int32_t count_steps_before(const Transfer *t) {
  return seq_start_in(&t->machine->shape, t->example, sequence_of(t->machine->plan, t->buffer));
}

// The step is negative before the window.
static float *row_at(const Transfer *t, int32_t step, int64_t within) {
  int64_t first =
      step < 0 ? (int64_t)step * t->layout->most[SEQ_MOST_STEP_ROWS] : t->layout->step_first.items[step];
  return t->machine->buffers[t->buffer] +
         ((first + t->layout->offsets.items[t->example] + within) * t->machine->strides[t->buffer]);
}

static void move(const Transfer *t, float *row, float *kept, size_t length) {
  memcpy(t->inwards ? row : kept, t->inwards ? kept : row, length * sizeof(float));
}

// Each of these returns the end of the part of `state` that it has used.

static float *move_state(const Transfer *t, float *state) {
  size_t length = seq_row_length(t->machine->weights, t->about);
  for (int32_t step = 0; step < t->extent.steps; step++)
    for (int64_t i = 0; i < t->extent.rows_a_step; i++, state += length)
      move(t, row_at(t, step, i), state, length);
  return state;
}

static float *move_ring(const Transfer *t, int32_t steps, float *state) {
  size_t points = (size_t)t->about->points, length = seq_row_length(t->machine->weights, t->about) / points;
  float *next = state + ((size_t)t->extent.rows_a_step * points * (size_t)steps * length);
  int64_t turn = *next > 0 && *next < (float)steps ? (int64_t)*next : 0;
  int32_t end = t->inwards ? 0 : t->extent.steps, first = t->inwards ? -count_steps_before(t) : 0;
  for (int32_t step = end - steps > first ? end - steps : first; step < end; step++) {
    float *kept = state + ((size_t)((turn + steps + step) % steps) * length);
    for (int64_t i = 0; i < t->extent.rows_a_step; i++)
      for (size_t point = 0; point < points; point++, kept += (size_t)steps * length)
        move(t, row_at(t, step, i) + (point * length), kept, length);
  }
  *next = (float)((turn + end) % steps);
  return next + 1;
}

// `stride` leads from one period to the next.
static float *move_past(const Transfer *t, size_t stride, float *state) {
  size_t length = seq_row_length(t->machine->weights, t->about);
  size_t step_floats = (size_t)t->extent.rows_a_step * length,
         period = (size_t)steps_in_period(t->machine->weights->model, t->machine->plan, t->buffer);
  int32_t start = count_steps_before(t), seen = start < t->about->history ? start : t->about->history;
  for (int32_t step = t->inwards ? -seen : 0; step < (t->inwards ? 0 : t->extent.steps); step++) {
    size_t position = (size_t)start + (size_t)step;
    float *kept = state + (position / period * stride) + (position % period * step_floats);
    for (int64_t i = 0; i < t->extent.rows_a_step; i++, kept += length)
      move(t, row_at(t, step, i), kept, length);
  }
  return state + (period * step_floats);
}

void seq_move_states(const SeqMachine *machine, SeqBatch batch, bool inwards) {
  const SeqPlan *plan = machine->plan;
  const SeqExport *exports = plan->exports, *end = exports + plan->export_count;
  for (int32_t e = 0; e < batch.count; e++) {
    float *state = batch.examples[e].window->state;
    size_t stride = 0;
    for (const SeqExport *export = exports; export < end; export ++) {
      Transfer t =
          start_transfer(machine, inwards && !export->steps ? export->carried : export->buffer, e, inwards);
      if (export->steps == SEQ_UNBOUNDED)
        stride += step_length(machine->weights, plan, export, &batch.examples[e]) *
                  (size_t)steps_in_period(machine->weights->model, plan, export->buffer);
      else
        state = export->steps ? move_ring(&t, export->steps, state) : move_state(&t, state);
    }
    for (const SeqExport *export = exports; export < end; export ++) {
      if (export->steps != SEQ_UNBOUNDED) continue;
      Transfer t = start_transfer(machine, export->buffer, e, inwards);
      state = move_past(&t, stride, state);
    }
  }
}
