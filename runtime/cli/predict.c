// `predict`: prints each example's outputs as their ports' data would spell them.
#include "cli/answers.h"
#include "cli/decoding.h"
#include "cli/outputs.h"
#include "cli/prediction.h"
#include "cli/print.h"
#include "core/pieces.h"
#include "train/series.h"

#include <inttypes.h>

typedef struct {
  Decoding decoding;
  SeqSeriesRun run;
  SeqBytes texts[SEQ_MAX_LOSSES]; // these two by output
  SeqSpool held[SEQ_MAX_LOSSES];
  int64_t answered, cut; // outputs so far
} Predictor;

static bool begin(const Options *options, const SeqInstance *instance, void *context, SeqError *error) {
  Predictor *predictor = context;
  predictor->run = (SeqSeriesRun){.shards = instance->shards};
  return decoding_open(&predictor->decoding, options, instance, error);
}

static bool decode(const AnswerBatch *block, SeqError *error) {
  Predictor *predictor = block->context;
  predictor->run.random_key = block->batch.random_key;
  return block->is_part ? seq_series_predict(&predictor->run, block->batch.examples, error)
                        : seq_decode(&predictor->decoding.decoder, block->batch, block->results, error);
}

static void release_found(void *found) { seq_found_release(found); }

static void restore_units(const SeqVocabularies *vocabularies, const SeqHypothesis *hypothesis) {
  const SeqModel *model = vocabularies->model;
  for (int32_t index = model->input_count; index < model->port_count; index++) {
    const SeqPort *port = &model->ports[index];
    const SeqHypothesis *answer = seq_answer(model, hypothesis, index);
    seq_restore_units(&vocabularies->units[index], port->width, (float *)seq_shown_numbers(answer),
                      (size_t)answer->output.length * seq_shown_width(port));
  }
}

static bool write_outputs(Prediction prediction, SeqError *error) {
  const SeqModel *model = prediction.model;
  const AnswerContext *question = prediction.question;
  for (int32_t port = model->input_count; port < model->port_count; port++)
    if (seq_port_has_tokens(&model->ports[port]) && !spell_output(prediction, port))
      return seq_out_of_memory(error);
  return seq_writer_add(prediction.block->writer,
                        &(SeqAnswer){prediction.hypothesis, prediction.texts, question->origin,
                                     question->rows, question->times, question->time_count,
                                     question->goes_on},
                        error);
}

// The first is told at once, since a pipe may stay open for long.
static void note_cut(Predictor *predictor, const SeqHypothesis *output) {
  predictor->answered++;
  if (output->is_cut && ++predictor->cut == 1)
    print_doubt("output %" PRId64
                " had not ended after %d token%s, and was cut off; a larger --max-length allows more",
                predictor->answered, output->output.length, seq_plural(output->output.length));
}

static bool is_no_series(const SeqPort *port) { return port->kind != SEQ_PORT_SERIES; }

static bool hand_over_part(Prediction prediction, SeqError *error) {
  for (int32_t port = prediction.model->input_count; port < prediction.model->port_count; port++)
    if (!hand_over_numbers(prediction, port)) return seq_out_of_memory(error);
  return true;
}

static bool print_outputs(const AnswerBatch *block, int32_t index, const AnswerContext *question,
                          SeqError *error) {
  const Options *options = block->options;
  Predictor *predictor = block->context;
  const SeqFound *found = (const SeqFound *)block->results + index;
  SeqFound hypotheses = block->is_part ? (SeqFound){&predictor->run.answer, 1} : *found;
  Prediction prediction = {block,           options->model,  &predictor->decoding.decoder, index, question,
                           hypotheses.each, predictor->texts};
  for (int32_t i = 0; i < hypotheses.count; i++) {
    seq_keep_first_pieces(block->instance->weights, &block->batch.examples[index], &hypotheses.each[i]);
    restore_units(block->instance->vocabularies, &hypotheses.each[i]);
  }
  if (!question->goes_on) predictor->run.position = 0;
  note_cut(predictor, prediction.hypothesis);
  if (block->writer) return write_outputs(prediction, error);
  bool shows_times = options->json.origin && question->times &&
                     prediction_cut(options, block->instance->vocabularies).horizon;
  if (block->outputs && question->goes_on) return hand_over_part(prediction, error);
  if (!block->outputs && !some_output(options->model, is_no_series) && !shows_times)
    return print_series(prediction, predictor->held, error);
  if (options->n_best.origin) return print_json(block->stream, json_predictions(prediction, found), error);
  return options->json.origin ? print_json(block->stream, json_prediction(prediction), error)
                              : print_prediction(prediction, error);
}

static bool predict(const Options *options, SeqError *error) {
  if (!check_count(options, error) || !check_decoding(options, error)) return false;
  if (!seq_has_input(options->model) && options->data.origin == BY_FLAG)
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "%s has no input and reads no --data; --count says how many samples to draw",
                    options->model->name);
  const SeqOutputFormat *format = chosen_writer(options);
  bool is_table = format == &seq_csv_output || format == &seq_tsv_output;
  const char *flag = options->json.origin            ? "json"
                     : options->n_best.origin        ? "n-best"
                     : options->alignments.origin    ? "alignments"
                     : is_table                      ? NULL
                     : options->scores.origin        ? "scores"
                     : options->probabilities.origin ? "probabilities"
                                                     : NULL;
  if (flag && format)
    return seq_fail(error, SEQ_BAD_REQUEST, "an output of .%s has no place for --%s; .jsonl has",
                    options->output_format.format->names[0], flag);
  Answerer answerer = {SEQ_FOR_PREDICTION,
                       sizeof(SeqFound),
                       decode,
                       release_found,
                       print_outputs,
                       begin,
                       .takes_parts = seq_predicts_in_parts(options->model),
                       .takes_writer = true,
                       .answers_errors = true};
  Predictor predictor = {0};
  bool ok = answer_all(options, &answerer, &predictor, error);
  if (ok && predictor.cut > 1) report_cut_outputs(predictor.cut, predictor.answered);
  decoding_release(&predictor.decoding);
  for (int32_t i = 0; i < SEQ_MAX_LOSSES; i++) {
    seq_bytes_release(&predictor.texts[i]);
    seq_spool_release(&predictor.held[i]);
  }
  seq_series_release(&predictor.run);
  return ok;
}

static const SeqFlag flags[] = {
    ENSEMBLE_FLAG,
    ANSWER_FLAGS,
    FLAG(output_format, FORMAT, NULL, SEQ_OUTPUT_FORMAT_NAMES " (default: by the suffix of --output)"),
    LATEST_FLAG,
    FLAG(json, SWITCH, NULL, "print each answer as a JSON object"),
    DECODING_FLAGS,
    FLAG(n_best, COUNT, NULL, "print so many outputs for each example, with their scores, as a JSON array"),
    FLAG(scores, SWITCH, NULL, "add each output's score"),
    FLAG(probabilities, SWITCH, NULL, "add each class's probability, for an output of labels"),
    FLAG(alignments, SWITCH, NULL, "add the position of the input that each token attends to most"),
    FLAG(length, COUNT, NULL, "the same as --max-length"),
    FLAG(count, COUNT, NULL, "samples to draw from a model with no input (default: 1)"),
    FLAG(seed, WHOLE, NULL, "decides the random draws"),
    FLAG(batch, COUNT, NULL, "examples that a thread runs together"),
    THREADS_FLAG,
    {0},
};

const Command predict_command = {
    .name = "predict",
    .summary = "give an output for each example, or draw samples",
    .usage = "--weights FILE",
    .details = "Prints a line for each example, in order: text and labels as text, numbers as a JSON array.\n"
               "Several outputs are parted by tabs.\n"
               "An --output that ends in .csv, .npy, .wav or .conllu is written in that format.\n"
               "Takes the likeliest token at each position, unless --beam searches or --temperature draws.\n"
               "A model with no input draws samples by default.",
    .example = "--weights model.safetensors",
    .flags = flags,
    .run = predict,
    .amend = follow_output_suffix,
};
