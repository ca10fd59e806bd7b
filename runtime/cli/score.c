// `score`: prints the log-probability that the model gives each example's output.
#include "cli/answers.h"
#include "cli/print.h"
#include "train/inference.h"

static bool measure(const AnswerBatch *block, SeqError *error) {
  return seq_score_all(block->instance->shards, block->batch, block->options->batch.count, block->results,
                       error);
}

static bool print_score(const AnswerBatch *block, int32_t index, const AnswerContext *question,
                        SeqError *error) {
  (void)question;
  // Not a negation, which would make -0 of an output with no positions.
  double log_probability = 0 - ((const SeqScore *)block->results)[index].error;
  if (!block->options->json.origin) {
    fprintf(block->stream, "%.9g", log_probability);
    return true;
  }
  const SeqModel *model = block->options->model;
  int32_t positions = seq_position_count(model, &block->batch.examples[index], seq_output_port(model));
  return print_json(block->stream,
                    json_pack("{s:o, s:i}", "score", json_finite(log_probability), "positions", positions),
                    error);
}

static bool score(const Options *options, SeqError *error) {
  const SeqPort *output = &options->model->ports[seq_output_port(options->model)];
  if (!seq_port_has_tokens(output))
    return seq_fail(
        error, SEQ_BAD_REQUEST,
        "`%s` holds numbers, to which the model gives no probability; `eval` measures their error",
        output->name);
  static const Answerer answerer = {SEQ_FOR_SCORING, sizeof(SeqScore), .solve = measure,
                                    .print = print_score};
  return answer_all(options, &answerer, NULL, error);
}

static const SeqFlag flags[] = {
    ENSEMBLE_FLAG,
    ANSWER_FLAGS,
    FLAG(json, SWITCH, NULL, "print a JSON object, with the score and the count of positions"),
    FLAG(seed, WHOLE, NULL, "decides the draws of `noise`"),
    FLAG(batch, COUNT, NULL, "examples that a thread runs together"),
    THREADS_FLAG,
    {0},
};

const Command score_command = {
    .name = "score",
    .summary = "give the log-probability of each example's output",
    .usage = "--weights FILE",
    .details =
        "Prints a line for each example, in order: the natural logarithm of the probability of its output,\n"
        "with the end token if the model generates text. The program's own `loss` plays no part.",
    .example = "--weights model.safetensors --data pairs.tsv",
    .flags = flags,
    .run = score,
    .amend = follow_output_suffix,
};
