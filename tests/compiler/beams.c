#include "compiler/beams.h"

#include <criterion/criterion.h>
#include <math.h>

static const char *compare_hypothesis(const Trial *trial, SeqMachine *machine, SeqExample example,
                                      const SeqHypothesis *found) {
  const Signature *signature = trial->model->signature;
  SeqField *fields =
      arena_copy(trial->arena, example.fields, (size_t)signature->ports.count * sizeof(SeqField));
  fields[signature->ports.count - 1] = found->output;
  example.fields = fields;
  SeqScore score;
  cr_assert(seq_machine_score(machine, (SeqBatch){&example, 1, 0}, &score));
  if (!(fabs(found->log_probability + score.error) <= 1e-4 * fmax(1, score.error)))
    return arena_format(trial->arena, "a hypothesis has %.9g, but scores %.9g", found->log_probability,
                        -score.error);
  if (!found->alignment) return NULL;
  const Node *weights = trial->model->exports.items[0]->inputs[0];
  Values wanted =
      evaluate_everywhere(reference_evaluation(trial, example), weights, output_port(signature)->axis);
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
  if (output_port(trial->model->signature)->vocabulary < 0) return NULL;
  bool *attentions =
      trial->model->exports.count ? NEW_ARRAY(trial->arena, bool, trial->model->exports.count) : NULL;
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
