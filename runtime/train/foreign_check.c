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
} Sample;

struct SeqSamples {
  SeqWatcher watcher; // first, so that it leads back here
  const SeqModel *model;
  SeqMachine *machine;
  bool failed;
  Sample each[];
};

static size_t bytes_of_inputs(const SeqForeign *foreign) {
  return ((size_t)foreign->operand_count * sizeof(SeqOperand)) +
         ((size_t)foreign->setting_count * sizeof(double));
}

static bool start_sample(Sample *sample, const SeqForeign *foreign, const SeqOperand *in,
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
  Sample *sample = &samples->each[index];
  if (!samples->failed && !sample->operands) samples->failed = !start_sample(sample, foreign, in, out);
  for (int32_t row = 0; !samples->failed && row < rows && sample->rows < SAMPLE_ROWS; row++, sample->rows++)
    for (int32_t i = 0; i < foreign->input_count; i++)
      memcpy((float *)sample->operands[i].value + ((size_t)sample->rows * (size_t)in[i].size),
             ((float *const *)in[i].value)[row], (size_t)in[i].size * sizeof(float));
}

SeqSamples *seq_samples_new(const SeqModel *model, SeqMachine *machine) {
  SeqSamples *samples = calloc(1, sizeof *samples + ((size_t)model->foreign_count * sizeof(Sample)));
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
} Rows;

// A call, set up to be made again and again.
typedef struct {
  const SeqForeign *foreign;
  const Sample *sample;
  SeqWeight *tensors; // [operands]; one whose gradient is not needed has no numbers, and so stays as it is
  SeqModel model;
  SeqWeights *weights;
  float *gradient, *spare, *results, *shares; // `spare` takes the gradients that are not needed
  SeqOperand *in, out;
  Rows *rows; // [operands + 1]
} Bench;

static size_t count_numbers(const Bench *bench, int32_t operand) {
  int32_t rows = operand < bench->foreign->input_count ? bench->sample->rows : 1;
  return (size_t)rows * (size_t)bench->sample->operands[operand].size;
}

static size_t count_results(const Bench *bench) {
  return (size_t)bench->sample->rows * (size_t)bench->sample->result.size;
}

static void point_at(SeqOperand *operand, Rows *rows, float *values, float *gradients, int32_t count) {
  for (size_t row = 0; row < (size_t)count; row++) {
    rows->value[row] = values + (row * (size_t)operand->size);
    rows->gradient[row] = gradients + (row * (size_t)operand->size);
  }
  operand->value = count ? (void *)rows->value : values;
  operand->gradient = count ? (void *)rows->gradient : gradients;
}

static bool allocate(Bench *bench) {
  const SeqForeign *foreign = bench->foreign;
  size_t count = (size_t)foreign->operand_count, largest = 1;
  bench->tensors = calloc(count, sizeof *bench->tensors);
  if (!bench->tensors) return false;
  for (int32_t i = 0; i < foreign->operand_count; i++) {
    size_t length = count_numbers(bench, i);
    bench->tensors[i] = (SeqWeight){.shape = {{foreign->learns[i] ? (int64_t)length : 0, NULL}, {1, NULL}}};
    if (length > largest) largest = length;
  }
  bench->model =
      (SeqModel){.weights = bench->tensors, .weight_count = foreign->operand_count, .port_count = 1};
  bench->weights = seq_weights_new(&bench->model, (int32_t[]){0});
  if (!bench->weights) return false;
  bench->gradient =
      calloc((2 * bench->weights->length) + largest + (2 * count_results(bench)), sizeof(float));
  bench->in = malloc(bytes_of_inputs(foreign));
  bench->rows = calloc(count + 1, sizeof *bench->rows);
  if (!bench->gradient || !bench->in || !bench->rows) return false;
  bench->spare = bench->gradient + (2 * bench->weights->length);
  bench->results = bench->spare + largest;
  bench->shares = bench->results + count_results(bench);
  return true;
}

static void wire_up(Bench *bench, int64_t seed) {
  const SeqForeign *foreign = bench->foreign;
  const Sample *sample = bench->sample;
  memcpy(bench->in, sample->operands, bytes_of_inputs(foreign));
  for (int32_t i = 0; i < foreign->operand_count; i++) {
    float *values = sample->operands[i].value, *gradients = bench->spare;
    if (foreign->learns[i]) {
      size_t offset = bench->weights->offsets[i];
      values = memcpy(bench->weights->values + offset, values, count_numbers(bench, i) * sizeof(float));
      gradients = bench->gradient + offset;
    }
    point_at(&bench->in[i], &bench->rows[i], values, gradients, i < foreign->input_count ? sample->rows : 0);
  }
  bench->out = sample->result;
  point_at(&bench->out, &bench->rows[foreign->operand_count], bench->results, bench->shares, sample->rows);
  for (size_t i = 0; i < count_results(bench); i++)
    bench->shares[i] = seq_draw_signed(seq_subkey(seq_seed_key(seed, SEQ_KEY_SAMPLES), (uint32_t)i));
}

static bool weigh_results(void *context, double *loss, SeqError *error) {
  (void)error;
  Bench *bench = context;
  for (size_t i = 0; i < count_results(bench); i++) bench->results[i] = NAN;
  bench->foreign->forward(bench->sample->rows, bench->in, &bench->out);
  *loss = 0;
  for (size_t i = 0; i < count_results(bench); i++) *loss += (double)bench->shares[i] * bench->results[i];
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

static bool examine(Bench *bench, int64_t seed, SeqForeignFinding *findings, SeqError *error) {
  const SeqForeign *foreign = bench->foreign;
  size_t length = bench->weights->length;
  float *once = bench->gradient + length;
  SeqGradcheck check = {bench->weights, once, weigh_results, bench, .seed = seed};
  weigh_results(bench, &check.loss, error);
  if (!isfinite(check.loss))
    return seq_fail(error, SEQ_NOT_FINITE,
                    "`%s_forward` in %s leaves a result unset or not finite; it must set "
                    "out->value[row][i] for every row and i",
                    foreign->name, foreign->file);
  foreign->backward(bench->sample->rows, bench->in, &bench->out);
  memcpy(once, bench->gradient, length * sizeof(float));
  foreign->backward(bench->sample->rows, bench->in, &bench->out);
  if (!seq_gradcheck_begin(&check, error)) return false;
  for (int32_t i = 0; i < foreign->operand_count; i++) {
    if (!foreign->learns[i]) continue;
    size_t offset = bench->weights->offsets[i];
    findings[i].is_checked = true;
    findings[i].overwrites =
        was_overwritten(once + offset, bench->gradient + offset, count_numbers(bench, i));
    if (!seq_gradcheck_tensor(&check, i, &findings[i].finding, error)) return false;
    if (findings[i].overwrites) findings[i].finding.verdict = SEQ_GRADIENT_WRONG;
  }
  return true;
}

bool seq_check_foreign(const SeqSamples *samples, int32_t index, int64_t seed, SeqForeignFinding *findings,
                       SeqError *error) {
  if (samples->failed) return seq_out_of_memory(error);
  Bench bench = {.foreign = &samples->model->foreigns[index], .sample = &samples->each[index]};
  if (bench.sample->rows == 0) return true;
  bool ok = allocate(&bench) || seq_out_of_memory(error);
  if (ok) wire_up(&bench, seed);
  ok = ok && examine(&bench, seed, findings, error);
  free(bench.rows);
  free(bench.in);
  free(bench.gradient);
  seq_weights_free(bench.weights);
  free(bench.tensors);
  return ok;
}
