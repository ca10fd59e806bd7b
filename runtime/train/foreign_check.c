// The operands of the sampled rows are taken as the weights of a small model, whose loss is a random sum of
// the results. The check for tensors then does the rest.
#include "train/foreign_check.h"

#include "seq/keys.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLE_ROWS = 32 };

typedef struct {
  int32_t rows;
  SeqOperand *operands; // and then the settings. Each `value` is a copy, with its rows end to end.
  SeqOperand result;    // only its shape
} ForeignSample;

struct SeqSamples {
  SeqWatcher watcher; // first, so that it leads back here
  const SeqModel *model;
  SeqMachine *machine;
  bool failed;
  ForeignSample each[];
};

static size_t bytes_of_inputs(const SeqForeign *foreign) {
  return ((size_t)foreign->operand_count * sizeof(SeqOperand)) +
         ((size_t)foreign->setting_count * sizeof(double));
}

static bool start_sample(ForeignSample *sample, const SeqForeign *foreign, const SeqOperand *in,
                         const SeqOperand *out) {
  sample->result = *out;
  sample->operands = malloc(bytes_of_inputs(foreign));
  if (!sample->operands) return false;
  memcpy(sample->operands, in, bytes_of_inputs(foreign));
  bool ok = true;
  for (int32_t i = 0; i < foreign->operand_count; i++) {
    bool is_weight = i >= foreign->input_count;
    float *copy = sample->operands[i].value =
        calloc((size_t)in[i].size * (is_weight ? 1 : SAMPLE_ROWS), sizeof(float));
    if (copy && is_weight) memcpy(copy, in[i].value, (size_t)in[i].size * sizeof(float));
    ok = ok && copy;
  }
  return ok;
}

static void take_rows(SeqWatcher *watcher, int32_t index, int32_t rows, const SeqOperand *in,
                      const SeqOperand *out) {
  SeqSamples *samples = (SeqSamples *)watcher;
  const SeqForeign *foreign = &samples->model->foreigns[index];
  ForeignSample *sample = &samples->each[index];
  if (!samples->failed && !sample->operands) samples->failed = !start_sample(sample, foreign, in, out);
  for (int32_t row = 0; !samples->failed && row < rows && sample->rows < SAMPLE_ROWS; row++, sample->rows++)
    for (int32_t i = 0; i < foreign->input_count; i++)
      memcpy((float *)sample->operands[i].value + ((size_t)sample->rows * (size_t)in[i].size),
             ((float *const *)in[i].value)[row], (size_t)in[i].size * sizeof(float));
}

SeqSamples *seq_samples_new(const SeqModel *model, SeqMachine *machine) {
  SeqSamples *samples = calloc(1, sizeof *samples + ((size_t)model->foreign_count * sizeof(ForeignSample)));
  if (!samples) return NULL;
  *samples = (SeqSamples){{take_rows}, model, machine, false};
  seq_machine_watch(machine, &samples->watcher);
  return samples;
}

void seq_samples_free(SeqSamples *samples) {
  if (!samples) return;
  seq_machine_watch(samples->machine, NULL);
  for (int32_t index = 0; index < samples->model->foreign_count; index++) {
    SeqOperand *operands = samples->each[index].operands;
    for (int32_t i = 0; operands && i < samples->model->foreigns[index].operand_count; i++)
      free(operands[i].value);
    free(operands);
  }
  free(samples);
}

// Row addresses for one operand.
typedef struct {
  float *value[SAMPLE_ROWS], *gradient[SAMPLE_ROWS];
} OperandRows;

// A call, set up to be made again and again.
typedef struct {
  const SeqForeign *foreign;
  const ForeignSample *sample;
  SeqWeight *tensors; // [operands]; one whose gradient is not needed has no numbers, and so stays as it is
  SeqModel model;
  SeqWeights *weights;
  float *gradient, *spare, *results, *shares; // `spare` takes the gradients that are not needed
  SeqOperand *in, out;
  OperandRows *rows; // [operands + 1]
} Fixture;

static size_t count_numbers(const Fixture *fixture, int32_t operand) {
  int32_t rows = operand < fixture->foreign->input_count ? fixture->sample->rows : 1;
  return (size_t)rows * (size_t)fixture->sample->operands[operand].size;
}

static size_t count_results(const Fixture *fixture) {
  return (size_t)fixture->sample->rows * (size_t)fixture->sample->result.size;
}

static void point_at(SeqOperand *operand, OperandRows *rows, float *values, float *gradients, int32_t count) {
  for (size_t row = 0; row < (size_t)count; row++) {
    rows->value[row] = values + (row * (size_t)operand->size);
    rows->gradient[row] = gradients + (row * (size_t)operand->size);
  }
  operand->value = count ? (void *)rows->value : values;
  operand->gradient = count ? (void *)rows->gradient : gradients;
}

static bool allocate(Fixture *fixture) {
  const SeqForeign *foreign = fixture->foreign;
  size_t count = (size_t)foreign->operand_count, largest = 1;
  fixture->tensors = calloc(count, sizeof *fixture->tensors);
  if (!fixture->tensors) return false;
  for (int32_t i = 0; i < foreign->operand_count; i++) {
    size_t length = count_numbers(fixture, i);
    fixture->tensors[i] = (SeqWeight){.shape = {{foreign->learns[i] ? (int64_t)length : 0, NULL}, {1, NULL}}};
    if (length > largest) largest = length;
  }
  fixture->model =
      (SeqModel){.weights = fixture->tensors, .weight_count = foreign->operand_count, .port_count = 1};
  fixture->weights = seq_weights_new(&fixture->model, (int32_t[]){0});
  if (!fixture->weights) return false;
  fixture->gradient =
      calloc((2 * fixture->weights->length) + largest + (2 * count_results(fixture)), sizeof(float));
  fixture->in = malloc(bytes_of_inputs(foreign));
  fixture->rows = calloc(count + 1, sizeof *fixture->rows);
  if (!fixture->gradient || !fixture->in || !fixture->rows) return false;
  fixture->spare = fixture->gradient + (2 * fixture->weights->length);
  fixture->results = fixture->spare + largest;
  fixture->shares = fixture->results + count_results(fixture);
  return true;
}

static void wire_up(Fixture *fixture, int64_t seed) {
  const SeqForeign *foreign = fixture->foreign;
  const ForeignSample *sample = fixture->sample;
  memcpy(fixture->in, sample->operands, bytes_of_inputs(foreign));
  for (int32_t i = 0; i < foreign->operand_count; i++) {
    float *values = sample->operands[i].value, *gradients = fixture->spare;
    if (foreign->learns[i]) {
      size_t offset = fixture->weights->offsets[i];
      values = memcpy(fixture->weights->values + offset, values, count_numbers(fixture, i) * sizeof(float));
      gradients = fixture->gradient + offset;
    }
    point_at(&fixture->in[i], &fixture->rows[i], values, gradients,
             i < foreign->input_count ? sample->rows : 0);
  }
  fixture->out = sample->result;
  point_at(&fixture->out, &fixture->rows[foreign->operand_count], fixture->results, fixture->shares,
           sample->rows);
  for (size_t i = 0; i < count_results(fixture); i++)
    fixture->shares[i] = seq_draw_signed(seq_subkey(seq_seed_key(seed, SEQ_KEY_SAMPLES), (uint32_t)i));
}

static bool weigh_results(void *context, double *loss, SeqError *error) {
  (void)error;
  Fixture *fixture = context;
  for (size_t i = 0; i < count_results(fixture); i++) fixture->results[i] = NAN;
  fixture->foreign->forward(fixture->sample->rows, fixture->in, &fixture->out);
  *loss = 0;
  for (size_t i = 0; i < count_results(fixture); i++)
    *loss += (double)fixture->shares[i] * fixture->results[i];
  return true;
}

// Whether a second call left the gradient nearer to the first's than to twice that.
static bool was_overwritten(const float *once, const float *twice, size_t count) {
  double from_same = 0, from_double = 0;
  for (size_t i = 0; i < count; i++) {
    from_same += fabsf(twice[i] - once[i]);
    from_double += fabsf(twice[i] - (2 * once[i]));
  }
  return from_same < from_double;
}

static bool examine(Fixture *fixture, int64_t seed, SeqForeignFinding *findings, SeqError *error) {
  const SeqForeign *foreign = fixture->foreign;
  size_t length = fixture->weights->length;
  float *once = fixture->gradient + length;
  SeqGradcheck check = {fixture->weights, once, weigh_results, fixture, .seed = seed};
  weigh_results(fixture, &check.loss, error);
  if (!isfinite(check.loss))
    return seq_fail(error, SEQ_NOT_FINITE,
                    "`%s_forward` in %s leaves a result unset or not finite; it must set "
                    "out->value[row][i] for every row and i",
                    foreign->name, foreign->file);
  foreign->backward(fixture->sample->rows, fixture->in, &fixture->out);
  memcpy(once, fixture->gradient, length * sizeof(float));
  foreign->backward(fixture->sample->rows, fixture->in, &fixture->out);
  if (!seq_gradcheck_begin(&check, error)) return false;
  for (int32_t i = 0; i < foreign->operand_count; i++) {
    if (!foreign->learns[i]) continue;
    size_t offset = fixture->weights->offsets[i];
    findings[i].is_checked = true;
    findings[i].overwrites =
        was_overwritten(once + offset, fixture->gradient + offset, count_numbers(fixture, i));
    if (!seq_gradcheck_tensor(&check, i, &findings[i].finding, error)) return false;
    if (findings[i].overwrites) findings[i].finding.verdict = SEQ_GRADIENT_WRONG;
  }
  return true;
}

bool seq_check_foreign(const SeqSamples *samples, int32_t index, int64_t seed, SeqForeignFinding *findings,
                       SeqError *error) {
  if (samples->failed) return seq_out_of_memory(error);
  Fixture fixture = {.foreign = &samples->model->foreigns[index], .sample = &samples->each[index]};
  if (fixture.sample->rows == 0) return true;
  bool ok = allocate(&fixture) || seq_out_of_memory(error);
  if (ok) wire_up(&fixture, seed);
  ok = ok && examine(&fixture, seed, findings, error);
  free(fixture.rows);
  free(fixture.in);
  free(fixture.gradient);
  seq_weights_free(fixture.weights);
  free(fixture.tensors);
  return ok;
}
