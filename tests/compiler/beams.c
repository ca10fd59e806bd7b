#include "compiler/beams.h"

#include <criterion/criterion.h>
#include <math.h>

// An output is held to its own score, as if it were the reference. A prefix search sums only some paths.
static const char *compare_answer(const Trial *trial, int index, const SeqHypothesis *found,
                                  SeqOutputScore score) {
  const SeqModel *model = trial->compiled->model;
  const SeqPort *port = &model->ports[index];
  double gap = found->log_probability + score.error, allowed = 1e-4 * fmax(1, score.error);
  if (!(gap <= allowed && (port->form == SEQ_FORM_CTC || gap >= -allowed)))
    return arena_format(trial->arena, "a hypothesis has %.9g for `%s`, but scores %.9g",
                        found->log_probability, port->name, -score.error);
  bool is_greedy = index != model->lead && port->vocabulary >= 0 && port->form == SEQ_FORM_PLAIN;
  return is_greedy && score.hits < found->output.length
             ? arena_format(trial->arena, "`%s` is not the likeliest", port->name)
             : NULL;
}

static const char *compare_levels(const Trial *trial, SeqExample example, int port,
                                  const SeqHypothesis *found) {
  Values wanted = evaluate_everywhere(reference_evaluation(trial, example),
                                      *result_of(trial->model, port, SEQ_RESULT_DETAIL), NO_AXIS);
  for (int i = 0; i < found->output.length * wanted.width; i++)
    if (!(fabs(found->levels[i] - wanted.numbers[i]) <= 1e-4 * fmax(1, fabs(wanted.numbers[i]))))
      return arena_format(trial->arena, "quantile %d is %.9g, not %.9g", i, found->levels[i],
                          wanted.numbers[i]);
  return NULL;
}

static const char *compare_hypothesis(const Trial *trial, SeqMachine *machine, SeqExample example,
                                      const SeqHypothesis *found) {
  const Signature *signature = trial->model->signature;
  SeqField *fields =
      arena_copy(trial->arena, example.fields, (size_t)signature->ports.count * sizeof(SeqField));
  const SeqModel *model = trial->compiled->model;
  for (int port = model->input_count; port < model->port_count; port++)
    fields[port] = seq_answer(model, found, port)->output;
  example.fields = fields;
  SeqScore score;
  cr_assert(seq_machine_score(machine, (SeqBatch){&example, 1, 0}, &score));
  for (int port = model->input_count; port < model->port_count; port++) {
    const SeqHypothesis *answer = seq_answer(model, found, port);
    const char *difference = compare_answer(trial, port, answer, score.outputs[port - model->input_count]);
    if (!difference && model->ports[port].level_count)
      difference = compare_levels(trial, example, port, answer);
    if (difference) return difference;
  }
  if (!found->alignment) return NULL;
  const Node *weights = trial->model->exports.items[0]->inputs[0];
  Values wanted =
      evaluate_everywhere(reference_evaluation(trial, example), weights, lead_port(signature)->axis);
  // Fixed axes lie innermost, and an alignment is the mean over them.
  int heads = (int)count_fixed_points(signature, weights->axes);
  for (int i = 0; i < found->output.length * found->memory_length; i++) {
    double mean = 0;
    for (int head = 0; head < heads; head++) mean += wanted.numbers[i * heads + head] / heads;
    if (!(fabs(found->alignment[i] - mean) <= 1e-4))
      return arena_format(trial->arena, "weight %d of an alignment is %.9g, not %.9g", i, found->alignment[i],
                          mean);
  }
  return NULL;
}

const char *compare_beams(const Trial *trial) {
  const SeqPort *lead = lead_port(trial->model->signature);
  if (lead->vocabulary < 0 && !lead->level_count && count_outputs(trial->model->signature) == 1) return NULL;
  bool *attentions = trial->model->exports.count && lead->form == SEQ_FORM_PLAIN
                         ? NEW_ARRAY(trial->arena, bool, trial->model->exports.count)
                         : NULL;
  if (attentions) attentions[0] = true;
  SeqMachine *machine = trial_machine(trial);
  SeqFound *found = NEW_ARRAY(trial->arena, SeqFound, trial->examples.count);
  SeqSearch search = {.max_length = 4, .beam = 3, .n_best = 3, .length_penalty = 1, .attentions = attentions};
  cr_assert(seq_search((SeqEnsemble){&machine, 1},
                       (SeqBatch){trial->examples.items, trial->examples.count, 0}, &search, found));
  const char *difference = NULL;
  EACH(example, trial->examples) {
    SeqFound *own = &found[example_index];
    if (own->count == 0) difference = "a beam found nothing";
    // The evaluator is slow, and the last is the likeliest to have changed places on the way.
    if (!difference) difference = compare_hypothesis(trial, machine, example, &own->each[own->count - 1]);
    seq_found_release(own);
  }
  seq_machine_free(machine);
  return difference;
}
