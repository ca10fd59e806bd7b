// Copies a batch's values into the buffers of a plan's ports.
#include "core/running.h"

#include <string.h>

static void put_character(void *buffer, int32_t row, const SeqField *field, int32_t at) {
  ((float *)buffer)[row] = (float)field->tokens[at];
}

static void fill_port(const SeqMachine *machine, int32_t buffer, SeqBatch batch) {
  int32_t index = machine->plan->buffers[buffer].index;
  const SeqPort *port = &machine->weights->model->ports[index];
  const SeqLayout *layout = &machine->layouts[machine->plan->buffers[buffer].space];
  if (port->is_nested) {
    seq_visit_characters(machine, batch, layout, put_character, machine->buffers[buffer]);
    return;
  }
  size_t width = (size_t)port->width;
  for (int32_t e = 0; e < batch.count; e++) {
    const SeqField *field = &batch.examples[e].fields[index];
    int32_t count = *seq_length_in(&machine->shape, e, index);
    const SeqWindow *window = seq_window_on(machine->weights->model, &batch.examples[e], index);
    // A lone example's narrow rows lie end to end, as its numbers do.
    if (batch.count == 1 && port->vocabulary < 0 && machine->strides[buffer] == port->width && count > 0) {
      memcpy(machine->buffers[buffer], field->numbers + ((size_t)(window ? window->first : 0) * width),
             (size_t)count * width * sizeof(float));
      return;
    }
    const int32_t *step_first = layout->step_first.items;
    float *first = seq_machine_row(machine, buffer, layout->offsets.items[e]);
    size_t stride = (size_t)machine->strides[buffer];
    for (int32_t step = 0, at = window ? window->first : 0; step < count; step++, at++) {
      float *row = first + ((size_t)step_first[step] * stride);
      if (port->vocabulary < 0 && at >= field->length) // beside an end token
        memset(row, 0, width * sizeof(float));
      else if (port->vocabulary >= 0)
        *row = (float)(at < field->length ? field->tokens[at] : port->axis == index ? SEQ_END_TOKEN : 0);
      else if (width == 1)
        *row = field->numbers[at];
      else
        memcpy(row, field->numbers + ((size_t)at * width), width * sizeof(float));
    }
  }
}

// Nearly all is known, so the buffer is filled with ones, and then loses those that are not.
static void fill_known(const SeqMachine *machine, int32_t buffer, SeqBatch batch) {
  const SeqModel *model = machine->weights->model;
  const SeqBuffer *about = &machine->plan->buffers[buffer];
  const SeqLayout *layout = &machine->layouts[about->space];
  float *ones = machine->buffers[buffer];
  for (size_t i = 0, count = machine->sizes[buffer].floats; i < count; i++) ones[i] = 1;
  if (model->ports[about->index].is_cut_by_word) return;
  size_t width = (size_t)model->ports[about->index].width;
  bool lacks_end = seq_port_has_end(model, about->index) && model->ports[about->index].axis != about->index;
  for (int32_t e = 0; e < batch.count; e++) {
    const SeqField *field = &batch.examples[e].fields[about->index];
    const SeqWindow *window = seq_window_on(model, &batch.examples[e], about->index);
    // A prediction that stands in for an output has no marks of its own.
    const SeqField *pieces =
        about->index >= model->input_count ? seq_pieces_under(model, &batch.examples[e], about->index) : NULL;
    int32_t count = field->missing || lacks_end || pieces
                        ? seq_position_count(model, &batch.examples[e], about->index)
                        : 0;
    for (int32_t step = 0, at = window ? window->first : 0; step < count; step++, at++) {
      float *row =
          seq_machine_row(machine, buffer, layout->step_first.items[step] + layout->offsets.items[e]);
      for (size_t i = 0; i < width; i++) {
        bool is_known = at < field->length ? seq_is_known(field, ((size_t)at * width) + i) : !lacks_end;
        row[i] = is_known && !seq_is_later_piece(pieces, at) ? 1 : 0;
      }
    }
  }
}

void seq_fill_ports(const SeqMachine *machine, SeqBatch batch) {
  for (int32_t i = 0; i < machine->plan->buffer_count; i++) {
    if (machine->plan->buffers[i].role == SEQ_BUFFER_PORT) fill_port(machine, i, batch);
    if (machine->plan->buffers[i].role == SEQ_BUFFER_KNOWN) fill_known(machine, i, batch);
  }
}
