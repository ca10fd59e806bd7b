// Settles how long each output may be, and hands the batch to the search for its kind of output.
#include "core/search.h"

#include "core/beam.h"
#include "core/follow.h"
#include "core/readout.h"
#include "core/running.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void seq_output_free(SeqField *output) {
  free((void *)output->tokens);
  *output = (SeqField){0};
}

void seq_hypothesis_release(SeqHypothesis *hypothesis) {
  seq_output_free(&hypothesis->output);
  free(hypothesis->alignment);
  free(hypothesis->probabilities);
  free(hypothesis->levels);
  for (int32_t port = 0; port < hypothesis->other_count; port++)
    seq_hypothesis_release(&hypothesis->others[port]);
  free(hypothesis->others);
}

void seq_found_release(SeqFound *found) {
  for (int32_t i = 0; i < found->count; i++) seq_hypothesis_release(&found->each[i]);
  free(found->each);
  *found = (SeqFound){0};
}

int32_t seq_alignment_port(const SeqModel *model, const bool *attentions) {
  const SeqPlan *plan = &model->plans[SEQ_PLAN_PREDICT];
  for (int32_t i = 0; attentions && i < plan->export_count; i++)
    if (attentions[i]) return plan->exports[i].sequence;
  return -1;
}

static int32_t most_positions(const SeqModel *model, const SeqExample *example, const SeqSearch *settings) {
  int32_t output = model->lead;
  if (settings->is_forced || settings->takes_length || !seq_port_is_generated(model, output))
    return seq_position_count(model, example, output);
  int64_t length = seq_default_length(model, settings->longest_seen);
  for (int32_t port = 0; port < model->input_count; port++)
    if (!model->ports[port].is_nested && 3 * (int64_t)example->fields[port].length > length)
      length = 3 * (int64_t)example->fields[port].length;
  length += settings->prefix.length;
  if (settings->min_length > length) length = settings->min_length;
  if (settings->max_length) length = settings->max_length;
  length += seq_port_has_end(model, output);
  return length < INT32_MAX ? (int32_t)length : INT32_MAX;
}

double seq_length_divisor(const SeqSearch *settings, int32_t positions) {
  return pow((5.0 + positions) / 6, settings->length_penalty);
}

bool seq_search_by_steps(SeqEnsemble ensemble, SeqBatch batch, const SeqSearch *settings, SeqFound *found) {
  const SeqModel *model = ensemble.machines[0]->weights->model;
  int32_t *lengths = calloc((size_t)batch.count, sizeof *lengths);
  if (!lengths) return false;
  for (int32_t e = 0; e < batch.count; e++) lengths[e] = most_positions(model, &batch.examples[e], settings);
  bool ok = model->ports[model->lead].vocabulary < 0
                ? seq_follow_numbers(ensemble, batch, settings->is_forced, lengths, found)
                : seq_search_tokens(ensemble, batch, settings, lengths, found);
  free(lengths);
  return ok;
}

bool seq_search(SeqEnsemble ensemble, SeqBatch batch, const SeqSearch *settings, SeqFound *found) {
  if (batch.count == 0) return true;
  const SeqModel *model = ensemble.machines[0]->weights->model;
  for (int32_t i = 0; i < ensemble.count; i++) ensemble.machines[i]->aligns = settings->attentions;
  SeqOutputForm form = model->ports[model->lead].form;
  bool is_whole = form == SEQ_FORM_CRF || form == SEQ_FORM_CTC;
  return (is_whole ? seq_read_lead : seq_search_by_steps)(ensemble, batch, settings, found) &&
         seq_read_others(ensemble, batch, settings, found);
}

bool seq_machine_predict(SeqMachine *machine, SeqBatch batch, SeqSearch settings, SeqField *outputs) {
  memset(outputs, 0, (size_t)batch.count * sizeof *outputs);
  SeqFound *found = calloc((size_t)batch.count + 1, sizeof *found);
  bool ok = found && seq_search((SeqEnsemble){&machine, 1}, batch, &settings, found);
  for (int32_t e = 0; found && e < batch.count; e++) {
    if (ok) {
      outputs[e] = found[e].each->output;
      found[e].each->output = (SeqField){0};
    }
    seq_found_release(&found[e]);
  }
  free(found);
  return ok;
}
