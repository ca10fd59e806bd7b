#include "layer/tensors.h"

#include <string.h>

enum {
  LEAST_SHARED_FLOATS = 1 << 16,
  // Narrow rows of several examples share a line of cache, which should still be there for the next.
  STEPS_AT_A_TIME = 64,
};

// In the buffer's order of axes.
typedef struct {
  const SeqMachine *machine;
  const SeqLayout *layout;
  float *rows, *tensor;
  int64_t width, stride;
  int64_t steps, within;                              // that the tensor has
  int64_t example_stride, step_stride, within_stride; // the tensor's
  int64_t step_count;                                 // that are written
  int32_t parts;
  bool is_inward;
} Move;

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

// A NULL source has zeros.
static inline void copy_row(float *to, const float *from, int64_t width) {
  if (width == 1)
    *to = from ? *from : 0;
  else if (from)
    memcpy(to, from, (size_t)width * sizeof *to);
  else
    memset(to, 0, (size_t)width * sizeof *to);
}

static void move_steps(const Move *m, int32_t example, int64_t first, int64_t end) {
  SeqExtent own = seq_example_extent(m->layout->space, &m->machine->shape, example);
  const int32_t *step_first = m->layout->step_first.items;
  int64_t start = m->machine->shape.ids.items[example] * m->example_stride,
          offset = m->layout->offsets.items[example];
  int64_t count = m->is_inward ? own.rows_a_step : m->within;
  for (int64_t step = first; step < (m->is_inward ? least(end, own.steps) : end); step++)
    for (int64_t i = 0; i < count; i++) {
      float *row = step < own.steps && i < own.rows_a_step
                       ? m->rows + ((step_first[step] + offset + i) * m->stride)
                       : NULL;
      float *theirs = step < m->steps && i < m->within
                          ? m->tensor + start + (step * m->step_stride) + (i * m->within_stride)
                          : NULL;
      float *to = m->is_inward ? row : theirs;
      if (to) copy_row(to, m->is_inward ? theirs : row, m->width);
    }
}

static void move_part(void *context, int32_t part) {
  const Move *m = context;
  int64_t end = m->step_count * (part + 1) / m->parts;
  for (int64_t first = m->step_count * part / m->parts; first < end; first += STEPS_AT_A_TIME)
    for (int32_t example = 0; example < m->machine->shape.example_count; example++)
      move_steps(m, example, first, least(first + STEPS_AT_A_TIME, end));
}

void seq_move_rows(const SeqMachine *machine, int32_t buffer, const SeqTensor *tensor, bool is_inward) {
  const SeqBuffer *about = &machine->plan->buffers[buffer];
  const SeqLayout *layout = &machine->layouts[about->space];
  int turned = seq_is_turned(layout->space);
  Move m = {.machine = machine,
            .layout = layout,
            .rows = machine->buffers[buffer],
            .tensor = tensor->data,
            .width = (int64_t)seq_row_length(machine->weights, about),
            .stride = machine->strides[buffer],
            .steps = tensor->data ? tensor->sizes[turned] : 0,
            .within = tensor->sizes[!turned],
            .example_stride = tensor->strides[0],
            .step_stride = tensor->strides[1 + turned],
            .within_stride = tensor->strides[2 - turned],
            .parts = 1,
            .is_inward = is_inward};
  m.step_count = is_inward ? layout->step_count : m.steps;
  if (machine->team && layout->row_count * m.width >= LEAST_SHARED_FLOATS) {
    m.parts = machine->team->count;
    machine->team->run(machine->team, m.parts, move_part, &m);
  } else {
    move_part(&m, 0);
  }
}
