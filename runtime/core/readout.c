#include "core/readout.h"

#include "core/candidates.h"
#include "core/crf.h"
#include "core/ctc.h"
#include "core/logs.h"
#include "core/running.h"

#include <stdlib.h>
#include <string.h>

// One output of one example.
typedef struct {
  SeqEnsemble ensemble;
  const SeqModel *model;
  const SeqSearch *settings;
  int32_t example, port;
  const SeqField *given;  // if it is forced, and otherwise NULL
  const SeqField *pieces; // that it lies along, or NULL
} Readout;

// Results

static const float *row_at(const SeqMachine *machine, int32_t buffer, int32_t example, int32_t position) {
  const SeqLayout *layout = &machine->layouts[machine->plan->buffers[buffer].space];
  if (layout->space->kind == SEQ_SPACE_SINGLE) return seq_machine_row(machine, buffer, 0);
  return seq_machine_row(machine, buffer,
                         layout->step_first.items[layout->space->rank ? position : 0] +
                             layout->offsets.items[example]);
}

static int32_t count_positions(const Readout *r) {
  const SeqPort *port = &r->model->ports[r->port];
  const SeqBatchShape *shape = &r->ensemble.machines[0]->shape;
  if (port->form == SEQ_FORM_CTC) return *seq_length_in(shape, r->example, port->frames);
  return *seq_length_in(shape, r->example, r->port) - seq_port_has_end(r->model, r->port);
}

// The ensemble's first `length` rows of a result. Logits become log-probabilities, and those are mixed. All
// else is averaged. NULL when memory runs out.
static float *gather(const Readout *r, SeqResult result, int32_t length, size_t *width) {
  const SeqMachine *first = r->ensemble.machines[0];
  int32_t buffer = seq_result(r->model, first->plan, r->port, result), count = r->ensemble.count;
  int32_t total =
      result == SEQ_RESULT_OUTPUT ? seq_result(r->model, first->plan, r->port, SEQ_RESULT_LOG_TOTAL) : -1;
  *width = seq_row_length(first->weights, &first->plan->buffers[buffer]);
  float *rows = calloc(((size_t)length * *width) + 1, sizeof *rows);
  for (int32_t member = 0; rows && member < count; member++)
    for (int32_t at = 0; at < length; at++) {
      const SeqMachine *machine = r->ensemble.machines[member];
      const float *own = row_at(machine, buffer, r->example, at);
      float *row = rows + ((size_t)at * *width),
            less = total < 0 ? 0 : *row_at(machine, total, r->example, at) + logf((float)count);
      for (size_t i = 0; i < *width; i++)
        row[i] = total < 0 ? row[i] + (own[i] / (float)count)
                 : member  ? (float)seq_add_logs(row[i], own[i] - less)
                           : own[i] - less;
    }
  return rows;
}

static SeqHypothesis *find_one(SeqFound *found, int32_t length) {
  found->each = calloc(1, sizeof *found->each);
  found->count = found->each != NULL;
  if (!found->each) return NULL;
  found->each->output = (SeqField){.tokens = calloc((size_t)length + 1, sizeof(int32_t)), .length = length};
  return found->each->output.tokens ? found->each : NULL;
}

// The forms

static bool read_numbers(const Readout *r, SeqFound *found) {
  size_t width = 0;
  SeqHypothesis *hypothesis = find_one(found, 0);
  if (!hypothesis) return false;
  seq_output_free(&hypothesis->output);
  int32_t length = count_positions(r);
  const float *numbers = gather(r, SEQ_RESULT_OUTPUT, length, &width);
  hypothesis->output = (SeqField){.numbers = numbers, .length = length};
  for (size_t i = 0; numbers && r->given && i < (size_t)length * width; i++)
    if (seq_is_known(r->given, i))
      hypothesis->log_probability -= pow((double)numbers[i] - r->given->numbers[i], 2) / (double)width;
  return numbers;
}

static bool read_tokens(const Readout *r, SeqFound *found) {
  size_t width = 0;
  int32_t length = count_positions(r);
  SeqHypothesis *hypothesis = find_one(found, length);
  float *rows = hypothesis ? gather(r, SEQ_RESULT_OUTPUT, length, &width) : NULL;
  if (!rows) return false;
  for (int32_t at = 0; at < length; at++) {
    const float *row = rows + ((size_t)at * width);
    int32_t likeliest = seq_likeliest(row, (int32_t)width),
            token = r->given ? r->given->tokens[at] : likeliest;
    ((int32_t *)hypothesis->output.tokens)[at] = token;
    if (r->given ? !seq_is_known(r->given, (size_t)at) : seq_is_later_piece(r->pieces, at)) continue;
    hypothesis->log_probability += row[token];
    hypothesis->hits += r->given && token == likeliest;
  }
  hypothesis->score = hypothesis->log_probability;
  bool keeps_rows = r->settings->keeps_probabilities && seq_port_has_classes(&r->model->ports[r->port]);
  for (size_t i = 0; keeps_rows && i < (size_t)length * width; i++) rows[i] = expf(rows[i]);
  if (keeps_rows)
    hypothesis->probabilities = rows;
  else
    free(rows);
  return true;
}

static bool take_given(const Readout *r, SeqFound *found, double log_probability) {
  SeqHypothesis *hypothesis = find_one(found, r->given->length);
  if (!hypothesis || isnan(log_probability)) return false;
  if (r->given->length)
    memcpy((int32_t *)hypothesis->output.tokens, r->given->tokens,
           (size_t)r->given->length * sizeof(int32_t));
  hypothesis->score = hypothesis->log_probability = log_probability;
  return true;
}

static bool read_path(const Readout *r, int32_t count, SeqFound *found) {
  const SeqPlan *plan = r->ensemble.machines[0]->plan;
  bool moves_vary =
      plan->spaces[plan->buffers[seq_result(r->model, plan, r->port, SEQ_RESULT_DETAIL)].space].rank;
  size_t labels = 0, moves_width = 0;
  int32_t length = count_positions(r);
  float *scores = gather(r, SEQ_RESULT_OUTPUT, length, &labels),
        *moves = gather(r, SEQ_RESULT_DETAIL, moves_vary ? length : 1, &moves_width);
  const uint8_t *skipped = r->given ? r->given->missing : r->pieces ? r->pieces->is_later : NULL;
  SeqLattice lattice = {scores, moves, moves_vary ? moves_width : 0, length, (int32_t)labels, skipped};
  bool ok = scores && moves &&
            (r->given ? take_given(r, found, seq_crf_log_probability(&lattice, r->given->tokens))
                      : seq_crf_search(&lattice, count, r->settings->keeps_probabilities, found));
  free(scores);
  free(moves);
  return ok;
}

static bool read_text(const Readout *r, int32_t count, SeqFound *found) {
  size_t width = 0;
  int32_t length = count_positions(r);
  float *rows = gather(r, SEQ_RESULT_OUTPUT, length, &width);
  SeqFrames frames = {rows, length, (int32_t)width};
  bool ok = rows && (r->given ? take_given(r, found, seq_ctc_log_probability(frames, *r->given))
                              : seq_ctc_search(frames, r->settings, count, found));
  for (int32_t i = 0; ok && r->settings->sums_all_paths && i < found->count; i++) {
    SeqHypothesis *text = &found->each[i];
    text->log_probability = seq_ctc_log_probability(frames, text->output);
    text->score = text->log_probability / seq_length_divisor(r->settings, text->output.length);
    ok = !isnan(text->log_probability);
  }
  free(rows);
  return ok;
}

// Gives at least one hypothesis, and at most `count`.
static bool read_output(const Readout *r, int32_t count, SeqFound *found) {
  const SeqPort *port = &r->model->ports[r->port];
  if (port->form == SEQ_FORM_CRF) return read_path(r, count, found);
  if (port->form == SEQ_FORM_CTC) return read_text(r, count, found);
  return (port->vocabulary < 0 ? read_numbers : read_tokens)(r, found);
}

// Batches

static bool run_all(SeqEnsemble ensemble, SeqPlanKind plan, SeqBatch batch) {
  for (int32_t i = 0; i < ensemble.count; i++)
    if (!seq_machine_admit(ensemble.machines[i], batch) ||
        !seq_machine_run(ensemble.machines[i], plan, batch, NULL))
      return false;
  return true;
}

static Readout start_readout(SeqEnsemble ensemble, const SeqSearch *settings, SeqBatch batch, int32_t example,
                             int32_t port) {
  const SeqModel *model = ensemble.machines[0]->weights->model;
  const SeqExample *own = &batch.examples[example];
  return (Readout){ensemble,
                   model,
                   settings,
                   example,
                   port,
                   .given = settings->is_forced ? &own->fields[port] : NULL,
                   .pieces = seq_pieces_under(model, own, port)};
}

bool seq_read_lead(SeqEnsemble ensemble, SeqBatch batch, const SeqSearch *settings, SeqFound *found) {
  bool ok = run_all(ensemble, SEQ_PLAN_PREDICT, batch);
  for (int32_t e = 0; ok && e < batch.count; e++) {
    Readout r = start_readout(ensemble, settings, batch, e, ensemble.machines[0]->weights->model->lead);
    ok = read_output(&r, settings->n_best ? settings->n_best : 1, &found[e]);
  }
  return ok;
}

static bool complete(SeqEnsemble ensemble, const SeqSearch *settings, SeqBatch batch, int32_t example,
                     SeqHypothesis *hypothesis) {
  const SeqModel *model = ensemble.machines[0]->weights->model;
  if (seq_output_count(model) > 1) {
    hypothesis->others = calloc((size_t)model->port_count, sizeof *hypothesis->others);
    if (!hypothesis->others) return false;
    hypothesis->other_count = model->port_count;
  }
  for (int32_t port = model->input_count; port < model->port_count; port++) {
    Readout r = start_readout(ensemble, settings, batch, example, port);
    SeqHypothesis *answer = seq_answer(model, hypothesis, port);
    SeqFound found = {0};
    bool ok = port == model->lead || read_output(&r, 1, &found);
    if (found.count) *answer = *found.each;
    free(found.each);
    size_t width = 0;
    if (!ok || (model->ports[port].level_count &&
                !(answer->levels = gather(&r, SEQ_RESULT_DETAIL, count_positions(&r), &width))))
      return false;
  }
  return true;
}

// Runs the plan for following on each example's hypothesis of this rank, or on its last if it has fewer.
static bool follow(SeqEnsemble ensemble, SeqBatch batch, const SeqFound *found, int32_t rank) {
  const SeqModel *model = ensemble.machines[0]->weights->model;
  size_t ports = (size_t)model->port_count;
  SeqExample *examples = calloc((size_t)batch.count, sizeof *examples);
  SeqField *fields = calloc((size_t)batch.count * ports, sizeof *fields);
  bool ok = examples && fields;
  for (int32_t e = 0; ok && e < batch.count; e++) {
    SeqField *own = memcpy(fields + ((size_t)e * ports), batch.examples[e].fields, ports * sizeof *fields);
    own[model->lead] = found[e].each[rank < found[e].count ? rank : found[e].count - 1].output;
    examples[e] = (SeqExample){own, batch.examples[e].id, NULL};
  }
  ok = ok && run_all(ensemble, SEQ_PLAN_FOLLOW, (SeqBatch){examples, batch.count, batch.random_key});
  free(examples);
  free(fields);
  return ok;
}

bool seq_read_others(SeqEnsemble ensemble, SeqBatch batch, const SeqSearch *settings, SeqFound *found) {
  const SeqModel *model = ensemble.machines[0]->weights->model;
  if (seq_output_count(model) == 1 && !model->ports[model->lead].level_count) return true;
  int32_t ranks = 0;
  for (int32_t e = 0; e < batch.count; e++)
    if (found[e].count > ranks) ranks = found[e].count;
  for (int32_t rank = 0; rank < ranks; rank++) {
    if (model->plans[SEQ_PLAN_FOLLOW].buffer_count && !follow(ensemble, batch, found, rank)) return false;
    for (int32_t e = 0; e < batch.count; e++)
      if (rank < found[e].count && !complete(ensemble, settings, batch, e, &found[e].each[rank]))
        return false;
  }
  return true;
}
