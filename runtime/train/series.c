#include "train/series.h"

#include "seq/random.h"

enum { WINDOW_POSITIONS = 4096 };

bool seq_reads_previous(const SeqModel *model) {
  const SeqPlan *plan = &model->plans[SEQ_PLAN_PREDICT];
  for (int32_t i = 0; i < plan->buffer_count; i++)
    if (plan->buffers[i].role == SEQ_BUFFER_PREVIOUS) return true;
  return false;
}

bool seq_predicts_in_parts(const SeqModel *model) {
  const SeqPort *output = &model->ports[seq_output_port(model)];
  for (const SeqPort *port = model->ports; port < output; port++)
    if (port->axis >= 0 && port->axis != output->axis) return false;
  return output->kind == SEQ_PORT_SERIES && !seq_port_is_generated(model, seq_output_port(model)) &&
         !model->window_obstacle && !seq_reads_previous(model);
}

static bool run_member(SeqMachine *machine, const SeqSeriesRun *run, SeqExample part, int32_t length,
                       float *state, float share) {
  const SeqModel *model = run->shards->weights->model;
  size_t width = (size_t)model->ports[seq_output_port(model)].width;
  SeqWindow window = {0};
  window.state = state;
  part.window = &window;
  for (int32_t first = 0; first < length; first += WINDOW_POSITIONS) {
    window.first = first;
    window.count = length - first < WINDOW_POSITIONS ? length - first : WINDOW_POSITIONS;
    SeqRows rows;
    if (!seq_machine_forecast(machine, &part, seq_subkey(run->random_key, (uint32_t)(run->position + first)),
                              &rows))
      return false;
    float *sum = (float *)run->outputs.data + ((size_t)first * width);
    for (const float *row = rows.first; rows.count-- > 0; row += rows.stride)
      for (size_t i = 0; i < width; i++) *sum++ += share * row[i];
  }
  return true;
}

bool seq_series_predict(SeqSeriesRun *run, const SeqExample *part, SeqField *output, SeqError *error) {
  const SeqWeights *weights = run->shards->weights;
  int32_t port = seq_output_port(weights->model), length = seq_position_count(weights->model, part, port);
  size_t bytes = (size_t)length * (size_t)weights->model->ports[port].width * sizeof(float), members = 0;
  for (const SeqShards *member = run->shards; member; member = member->partner) members++;
  run->fields.length = 0;
  bool ok = seq_bytes_append(&run->fields, part->fields, (size_t)(port + 1) * sizeof(SeqField)) &&
            seq_bytes_zeros(&run->outputs, bytes) &&
            (run->states.length > 0 || seq_bytes_zeros(&run->states, members * sizeof(SeqBytes)));
  SeqField *fields = run->fields.data;
  if (ok && fields[port].length == 0) ok = (fields[port].numbers = seq_bytes_zeros(&run->zeros, bytes));

  SeqBytes *state = run->states.data;
  if (!seq_shards_form_teams(run->shards, 1, error)) return false;
  for (const SeqShards *member = run->shards; ok && member; member = member->partner, state++)
    ok = seq_extend_state(state, weights, SEQ_PLAN_EVAL_WINDOW, part, run->position, length) &&
         run_member(member->each->machine, run, (SeqExample){.fields = fields, .id = part->id}, length,
                    state->data, 1 / (float)members);
  seq_shards_form_teams(run->shards, 0, error);
  run->position += length;
  *output = (SeqField){.numbers = run->outputs.data, .length = length};
  return ok || seq_lacks_memory(weights, &weights->model->plans[SEQ_PLAN_EVAL_WINDOW], SEQ_EXAMPLE_TOO_LARGE,
                                error);
}

void seq_series_release(SeqSeriesRun *run) {
  SeqBytes *states = run->states.data;
  for (size_t i = 0; i < run->states.length / sizeof *states; i++) seq_bytes_release(&states[i]);
  seq_bytes_release(&run->states);
  seq_bytes_release(&run->fields);
  seq_bytes_release(&run->outputs);
  seq_bytes_release(&run->zeros);
}
