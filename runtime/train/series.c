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
  for (int32_t index = 0; index < model->port_count; index++) {
    const SeqPort *port = &model->ports[index];
    if (port->axis >= 0 && port->axis != model->ports[model->lead].axis) return false;
    if (index >= model->input_count && port->kind != SEQ_PORT_SERIES) return false;
  }
  return !seq_port_is_generated(model, model->lead) && !model->window_obstacle && !seq_reads_previous(model);
}

static void add_rows(SeqRows rows, size_t width, float share, float *sums, int32_t first) {
  sums += (size_t)first * width;
  for (const float *row = rows.first; rows.count-- > 0; row += rows.stride)
    for (size_t i = 0; i < width; i++) *sums++ += share * row[i];
}

static bool run_member(SeqMachine *machine, const SeqSeriesRun *run, SeqExample part, int32_t length,
                       float *state, float share) {
  const SeqModel *model = run->shards->weights->model;
  SeqWindow window = {0};
  window.state = state;
  part.window = &window;
  int32_t most = seq_round_window(model, WINDOW_POSITIONS);
  for (int32_t first = 0; first < length; first += most) {
    window.first = first;
    window.count = length - first < most ? length - first : most;
    if (!seq_machine_forecast(machine, &part, seq_subkey(run->random_key, (uint32_t)(run->position + first))))
      return false;
    for (int32_t port = model->input_count; port < model->port_count; port++) {
      const SeqHypothesis *answer = seq_answer(model, &run->answer, port);
      size_t width = (size_t)model->ports[port].width;
      if (answer->output.numbers)
        add_rows(seq_machine_forecast_rows(machine, port, SEQ_RESULT_OUTPUT), width, share,
                 (float *)answer->output.numbers, first);
      if (answer->levels)
        add_rows(seq_machine_forecast_rows(machine, port, SEQ_RESULT_DETAIL),
                 width * (size_t)model->ports[port].level_count, share, answer->levels, first);
    }
  }
  return true;
}

// Gives each output of numbers zeros to add to, and zeros for a reference if the part has none.
static bool ready_outputs(SeqSeriesRun *run, const SeqExample *part, int32_t length) {
  const SeqModel *model = run->shards->weights->model;
  size_t ports = (size_t)model->port_count, bytes = 0;
  for (int32_t port = model->input_count; port < model->port_count; port++)
    bytes += (size_t)length * (size_t)model->ports[port].width *
             (1 + (size_t)model->ports[port].level_count) * sizeof(float);
  run->fields.length = 0;
  run->answer = (SeqHypothesis){.others = seq_bytes_zeros(&run->answers, ports * sizeof(SeqHypothesis))};
  float *room = seq_bytes_zeros(&run->numbers, bytes);
  const float *zeros = seq_bytes_zeros(&run->zeros, bytes);
  if (!run->answer.others || !room || !zeros ||
      !seq_bytes_append(&run->fields, part->fields, ports * sizeof(SeqField)))
    return false;
  SeqField *fields = run->fields.data;
  for (int32_t port = model->input_count; port < model->port_count; port++) {
    const SeqPort *about = &model->ports[port];
    if (fields[port].length == 0) fields[port].numbers = zeros;
    if (about->kind != SEQ_PORT_SERIES) continue;
    size_t count = (size_t)length * (size_t)about->width;
    SeqHypothesis *answer = seq_answer(model, &run->answer, port);
    answer->output = (SeqField){.numbers = room, .length = length};
    if (about->level_count) answer->levels = room + count;
    room += count * (1 + (size_t)about->level_count);
  }
  return true;
}

bool seq_series_predict(SeqSeriesRun *run, const SeqExample *part, SeqError *error) {
  const SeqWeights *weights = run->shards->weights;
  int32_t length = seq_position_count(weights->model, part, weights->model->lead);
  size_t members = 0;
  for (const SeqShards *member = run->shards; member; member = member->partner) members++;
  bool ok = ready_outputs(run, part, length) &&
            (run->states.length > 0 || seq_bytes_zeros(&run->states, members * sizeof(SeqBytes)));

  SeqBytes *state = run->states.data;
  if (!seq_shards_form_teams(run->shards, 1, error)) return false;
  for (const SeqShards *member = run->shards; ok && member; member = member->partner, state++)
    ok = seq_extend_state(state, weights, SEQ_PLAN_EVAL_WINDOW, part, run->position, length) &&
         run_member(member->each->machine, run, (SeqExample){.fields = run->fields.data, .id = part->id},
                    length, state->data, 1 / (float)members);
  seq_shards_form_teams(run->shards, 0, error);
  run->position += length;
  return ok || seq_lacks_memory(weights, &weights->model->plans[SEQ_PLAN_EVAL_WINDOW], SEQ_EXAMPLE_TOO_LARGE,
                                error);
}

void seq_series_release(SeqSeriesRun *run) {
  SeqBytes *states = run->states.data;
  for (size_t i = 0; i < run->states.length / sizeof *states; i++) seq_bytes_release(&states[i]);
  seq_bytes_release(&run->states);
  seq_bytes_release(&run->fields);
  seq_bytes_release(&run->answers);
  seq_bytes_release(&run->numbers);
  seq_bytes_release(&run->zeros);
}
