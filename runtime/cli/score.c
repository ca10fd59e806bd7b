// `score`: prints the log-probability that the model gives each example's outputs of tokens.
#include "cli/answers.h"
#include "cli/outputs.h"
#include "cli/print.h"
#include "core/pieces.h"
#include "train/inference.h"

static bool measure(const AnswerBatch *block, SeqError *error) {
  return seq_score_all(block->instance->shards, block->batch, block->options->batch.count, block->results,
                       error);
}

typedef struct {
  double log_probability;
  int64_t positions;
} Score;

// The end token of `ctc` is its blank, which is no position.
static Score score_of(const AnswerBatch *block, int32_t index, int32_t port) {
  const SeqModel *model = block->options->model;
  const SeqExample *example = &block->batch.examples[index];
  const SeqField *pieces = seq_pieces_under(model, example, port);
  // Not a negation, which would make -0 of an output with no positions.
  return (Score){
      0 - ((const SeqScore *)block->results)[index].outputs[port - model->input_count].error,
      seq_port_has_classes(&model->ports[port]) ? (int64_t)seq_known_positions(model, example, port)
      : pieces                                  ? seq_count_words(pieces)
               : seq_position_count(model, example, port) - (model->ports[port].form == SEQ_FORM_CTC)};
}

static json_t *json_score(Score score, const char *score_key, const char *positions_key) {
  return json_pack("{s:o, s:I}", score_key, json_finite(score.log_probability), positions_key,
                   (json_int_t)score.positions);
}

static json_t *json_scores(const AnswerBatch *block, int32_t index, Score total) {
  const SeqModel *model = block->options->model;
  if (seq_output_count(model) == 1) return json_score(total, "score", "positions");
  json_t *object = json_score(total, key_beside_outputs(model, "score", "total_score").text,
                              key_beside_outputs(model, "positions", "total_positions").text);
  for (int32_t port = model->input_count; port < model->port_count; port++)
    if (seq_port_has_tokens(&model->ports[port]))
      object = with_key(object, model->ports[port].name,
                        json_score(score_of(block, index, port), "score", "positions"));
  return object;
}

static bool print_score(const AnswerBatch *block, int32_t index, const AnswerContext *question,
                        SeqError *error) {
  const SeqModel *model = block->options->model;
  Score total = {0};
  for (int32_t port = model->input_count; port < model->port_count; port++) {
    if (!seq_port_has_tokens(&model->ports[port])) continue;
    Score own = score_of(block, index, port);
    total = (Score){total.log_probability + own.log_probability, total.positions + own.positions};
  }
  if (block->options->json.origin)
    return print_json(block->stream, with_file(json_scores(block, index, total), block, question), error);
  fprintf(block->stream, "%.9g", total.log_probability);
  return true;
}

static bool score(const Options *options, SeqError *error) {
  const SeqModel *model = options->model;
  if (!some_output(model, seq_port_has_tokens))
    return seq_fail(
        error, SEQ_BAD_REQUEST,
        "`%s` holds numbers, to which the model gives no probability; `eval` measures their error",
        model->ports[model->input_count].name);
  static const Answerer answerer = {SEQ_FOR_SCORING, sizeof(SeqScore), .solve = measure, .print = print_score,
                                    .answers_errors = true};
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
        "with the end token if the model generates text. The program's own `loss` plays no part.\n"
        "With several outputs it is the sum over those of text and labels.",
    .example = "--weights model.safetensors --data pairs.tsv",
    .flags = flags,
    .run = score,
    .amend = follow_output_suffix,
};
