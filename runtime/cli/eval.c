// `eval`: prints the figures that fit the model's output.
#include "cli/command.h"
#include "cli/print.h"
#include "train/metrics.h"

#include <math.h>

static bool add(json_t *figures, const char *name, double value, SeqError *error) {
  return json_object_set_new(figures, name, json_finite(value)) == 0 || seq_out_of_memory(error);
}

static double mean(double sum, int64_t count) { return count > 0 ? sum / (double)count : NAN; }

static bool measure(const Options *options, const Instance *instance, const SeqDataset *data, json_t *figures,
                    SeqError *error) {
  SeqTotals totals;
  if (!seq_measure(instance->shards, data, options->batch.count, &totals, error) ||
      !add(figures, "loss", mean(totals.loss.sum, totals.loss.terms), error))
    return false;
  int32_t output = seq_output_port(options->model);
  double mean_error = mean(totals.error, totals.positions);
  if (!seq_port_has_tokens(&options->model->ports[output])) return add(figures, "mse", mean_error, error);
  if (!add(figures, "perplexity", exp(mean_error), error) ||
      !add(figures, "accuracy", mean((double)totals.hits, totals.positions), error))
    return false;

  // With no input, nothing says which example the model is to give.
  if (!seq_has_input(options->model)) return true;
  int64_t exact = 0;
  SeqSearch greedy = {.max_length = options->max_length.count};
  return seq_count_exact(instance->shards, data, instance->vocabularies, options->batch.count, greedy, &exact,
                         error) &&
         add(figures, "exact", mean((double)exact, data->count), error);
}

static bool eval(const Options *options, SeqError *error) {
  Instance instance = {0};
  SeqDataset data = {.model = options->model};
  json_t *figures = json_object();
  bool ok = require_weights(options, error) && require_file(options, &options->data, "data", error) &&
            instance_open(&instance, options, options->weights.text, error) &&
            seq_dataset_load(&data, data_source(options, &options->data), SEQ_FOR_EVALUATION,
                             SEQ_ALL_EXAMPLES, instance.vocabularies, error) &&
            instance_initialise(&instance, options, error) && instance_start(&instance, options, error) &&
            measure(options, &instance, &data, figures, error) &&
            print_figures(json_incref(figures), options->json.origin, error);
  json_decref(figures);
  seq_dataset_release(&data);
  instance_release(&instance);
  return ok;
}

static const Flag flags[] = {
    FLAG(data, FILE, NULL, "the examples, with their outputs; - is standard input"),
    FLAG(weights, FILE, NULL, "the trained weights"),
    FORMAT_FLAGS,
    FLAG(json, SWITCH, NULL, "print one JSON object"),
    MAX_LENGTH_FLAG,
    FLAG(batch, COUNT, NULL, "examples that a thread runs together"),
    THREADS_FLAG,
    {0},
};

const Command eval_command = {
    .name = "eval",
    .summary = "measure the loss and the errors on examples",
    .usage = "--weights FILE --data FILE",
    .details =
        "Prints the mean loss, and for numbers the mean squared error. For tokens it prints the perplexity,\n"
        "the accuracy by position with the reference as `previous`, and the share of outputs that\n"
        "`predict` gets exactly right.",
    .example = "--weights model.safetensors --data test.tsv --json",
    .flags = flags,
    .run = eval,
};
