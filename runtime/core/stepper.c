#include "core/stepper.h"

#include "core/logs.h"
#include "core/running.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const SeqPort *output_of(const SeqStepper *stepper) {
  const SeqModel *model = stepper->ensemble.machines[0]->weights->model;
  return &model->ports[model->lead];
}

static bool decodes(const SeqMachine *machine) {
  const SeqPlan *plan = &machine->weights->model->plans[SEQ_PLAN_PREDICT];
  return plan->section_count && plan->sections[plan->section_count - 1].run == SEQ_RUN_DECODED;
}

static void enrol(const SeqStepper *stepper, SeqBatchShape *shape) {
  shape->position = stepper->position;
  shape->hypothesis_count = stepper->count;
  memcpy(shape->example_of.items, stepper->example_of, (size_t)stepper->count * sizeof(int32_t));
  memcpy(shape->parent_of.items, stepper->parent_of, (size_t)stepper->count * sizeof(int32_t));
}

static bool start_machine(const SeqStepper *stepper, SeqMachine *machine, SeqBatch batch,
                          const int32_t *lengths) {
  const SeqModel *model = machine->weights->model;
  SeqBatchShape *shape = &machine->shape;
  if (!seq_machine_admit(machine, batch) || !seq_ints_reserve(&shape->example_of, (size_t)stepper->count) ||
      !seq_ints_reserve(&shape->parent_of, (size_t)stepper->count))
    return false;
  for (int32_t e = 0; e < batch.count; e++) *seq_length_in(shape, e, model->lead) = lengths[e];
  enrol(stepper, shape);
  return seq_machine_run(machine, SEQ_PLAN_PREDICT, batch, NULL);
}

bool seq_stepper_start(SeqStepper *stepper, SeqEnsemble ensemble, SeqBatch batch, const int32_t *lengths,
                       const int32_t *beams) {
  *stepper = (SeqStepper){.ensemble = ensemble};
  const SeqPort *port = output_of(stepper);
  stepper->width =
      port->vocabulary < 0 ? port->width : ensemble.machines[0]->weights->vocabulary_sizes[port->vocabulary];
  size_t capacity = 1;
  for (int32_t e = 0; e < batch.count; e++) capacity += (size_t)beams[e];
  if (capacity > INT32_MAX / 2) return false;
  stepper->example_of = calloc(capacity, sizeof(int32_t));
  stepper->parent_of = calloc(capacity, sizeof(int32_t));
  stepper->previous = calloc(capacity * (size_t)port->width, sizeof(float));
  stepper->mixed = calloc((size_t)stepper->width, sizeof(float));
  if (!stepper->example_of || !stepper->parent_of || !stepper->previous || !stepper->mixed) return false;

  // A machine sizes its buffers by the hypotheses that it starts with, so it starts with every beam full.
  for (int32_t e = 0; e < batch.count; e++)
    for (int32_t i = 0; lengths[e] > 0 && i < beams[e]; i++) stepper->example_of[stepper->count++] = e;
  for (int32_t i = 0; i < ensemble.count; i++)
    if (!start_machine(stepper, ensemble.machines[i], batch, lengths)) return false;
  stepper->count = 0;
  for (int32_t e = 0; e < batch.count; e++)
    if (lengths[e] > 0) stepper->example_of[stepper->count++] = e;
  for (size_t i = 0; i < (size_t)stepper->count * (size_t)port->width; i++)
    stepper->previous[i] = seq_first_previous(port);
  return true;
}

bool seq_stepper_step(SeqStepper *stepper) {
  for (int32_t i = 0; i < stepper->ensemble.count; i++) {
    SeqMachine *machine = stepper->ensemble.machines[i];
    enrol(stepper, &machine->shape);
    if (decodes(machine) && !seq_machine_step(machine, stepper->previous)) return false;
  }
  stepper->position++;
  return true;
}

void seq_stepper_release(SeqStepper *stepper) {
  free(stepper->example_of);
  free(stepper->parent_of);
  free(stepper->previous);
  free(stepper->mixed);
}

// The first row that a hypothesis has in the last step.
static int32_t first_row(const SeqMachine *machine, int32_t buffer, int32_t hypothesis) {
  const SeqLayout *layout = &machine->layouts[machine->plan->buffers[buffer].space];
  if (layout->space->kind == SEQ_SPACE_HYPOTHESES) return layout->offsets.items[hypothesis];
  return layout->step_first.items[machine->shape.position] +
         layout->offsets.items[machine->shape.example_of.items[hypothesis]];
}

static SeqOutlook outlook_of(const SeqMachine *machine, int32_t hypothesis) {
  const SeqModel *model = machine->weights->model;
  int32_t output = seq_result(model, machine->plan, model->lead, SEQ_RESULT_OUTPUT),
          total = seq_result(model, machine->plan, model->lead, SEQ_RESULT_LOG_TOTAL);
  return (SeqOutlook){seq_machine_row(machine, output, first_row(machine, output, hypothesis)),
                      total < 0 ? 0
                                : *seq_machine_row(machine, total, first_row(machine, total, hypothesis))};
}

SeqOutlook seq_stepper_outlook(const SeqStepper *stepper, int32_t hypothesis) {
  SeqEnsemble ensemble = stepper->ensemble;
  if (ensemble.count == 1) return outlook_of(ensemble.machines[0], hypothesis);
  bool has_tokens = output_of(stepper)->vocabulary >= 0;
  float *mixed = stepper->mixed;
  for (int32_t member = 0; member < ensemble.count; member++) {
    SeqOutlook own = outlook_of(ensemble.machines[member], hypothesis);
    for (int32_t i = 0; i < stepper->width; i++) {
      float part = has_tokens ? own.values[i] - own.log_total : own.values[i] / (float)ensemble.count;
      mixed[i] = member == 0 ? part : has_tokens ? (float)seq_add_logs(mixed[i], part) : mixed[i] + part;
    }
  }
  return (SeqOutlook){mixed, logf((float)ensemble.count)};
}

void seq_stepper_align(const SeqStepper *stepper, int32_t hypothesis, const bool *attentions, float *weights,
                       int32_t length) {
  memset(weights, 0, (size_t)length * sizeof *weights);
  int32_t count = 0;
  for (int32_t member = 0; member < stepper->ensemble.count; member++) {
    const SeqMachine *machine = stepper->ensemble.machines[member];
    for (int32_t i = 0; i < machine->plan->export_count; i++) {
      if (!attentions[i]) continue;
      int32_t buffer = machine->plan->exports[i].buffer, first = first_row(machine, buffer, hypothesis);
      int32_t heads = machine->plan->buffers[buffer].points;
      for (int32_t at = 0; at < length; at++)
        for (int32_t head = 0; head < heads; head++)
          weights[at] += seq_machine_row(machine, buffer, first + at)[head];
      count += heads;
    }
  }
  for (int32_t at = 0; at < length; at++) weights[at] /= (float)count;
}
