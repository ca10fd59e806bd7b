// `eval`: prints the figures that fit the model's outputs.
#include "cli/command.h"
#include "cli/decoding.h"
#include "cli/number_figures.h"
#include "cli/outputs.h"
#include "cli/print.h"
#include "report/report.h"
#include "seq/keys.h"
#include "train/judge.h"
#include "train/metrics.h"

#include <jansson.h>
#include <math.h>

enum { DYNAMIC_WINDOW = 10 };

static bool add(json_t *figures, const char *name, double value, SeqError *error) {
  return json_object_set_new(figures, name, json_finite(value)) == 0 || seq_out_of_memory(error);
}

static double mean(double sum, double count) { return count > 0 ? sum / count : NAN; }

// `<unk>` is easy to predict, being many words in one. Each of those has only its share of that probability.
static bool add_unknowns(json_t *figures, const SeqVocabulary *vocabulary, SeqOutputSums totals,
                         SeqError *error) {
  int32_t merged = vocabulary->merged;
  if (totals.unknowns == 0 && merged <= 0) return true;
  return add(figures, "unknown_rate", mean((double)totals.unknowns, totals.positions), error) &&
         (merged <= 0 ||
          add(figures, "shared_perplexity",
              exp(mean(totals.error + ((double)totals.unknowns * log(merged)), totals.positions)), error));
}

// Leaves *tokenizer alone unless the flag is given.
static bool read_tokenizer(const OptionValue *flag, SeqTokenizer *tokenizer, SeqError *error) {
  for (SeqTokenizer each = 0; flag->origin && each < SEQ_TOKENIZER_COUNT; each++) {
    *tokenizer = each;
    if (strcmp(flag->text, seq_tokenizer_name(each)) == 0) return true;
  }
  return !flag->origin || seq_fail(error, SEQ_BAD_REQUEST,
                                   "--bleu-tokenizer needs one of: 13a zh char, found `%s`", flag->text);
}

static bool add_overlap(json_t *figures, SeqJudgement found, SeqError *error) {
  return add(figures, "bleu", found.bleu, error) &&
         (json_object_set_new(figures, "bleu_tokenizer", json_string(seq_tokenizer_name(found.tokenizer))) ==
              0 ||
          seq_out_of_memory(error)) &&
         add(figures, "chrf", found.chrf, error);
}

static bool add_judgement(json_t *figures, const SeqPort *output, const SeqJudgement *found, int32_t count,
                          SeqError *error) {
  report_cut_outputs(found->cut_count, count);
  return (seq_port_has_hits(output) || add(figures, "accuracy", found->accuracy, error)) &&
         add(figures, "exact", found->exact, error) &&
         (!found->cut_count || add(figures, "cut_off", mean(found->cut_count, count), error)) &&
         (!seq_port_is_text(output) || add_overlap(figures, *found, error)) &&
         (output->axis < 0 || (add(figures, "word_error_rate", found->word_error_rate, error) &&
                               add(figures, "token_error_rate", found->token_error_rate, error))) &&
         (!seq_port_has_classes(output) || seq_report_class_figures(figures, &found->classes, error));
}

static bool measure_dynamically(const Options *options, const SeqInstance *instance, SeqCorpus *data,
                                SeqMetricSums *totals, SeqError *error) {
  SeqOptimizer optimizer = seq_optimizer(SEQ_OPTIMIZER_SGD, options->rate.amount);
  optimizer.clip = options->clip.amount;
  int32_t window = options->window.origin == BY_FLAG   ? options->window.count
                   : seq_is_continuous(options->model) ? seq_round_window(options->model, DYNAMIC_WINDOW)
                                                       : 0;
  bool ok = seq_measure_dynamically(instance->shards, data, window, &optimizer, totals, error);
  seq_optimizer_release(&optimizer);
  return ok;
}

// After --dynamic, the model has seen the answers.
static bool decodes(const Options *options) {
  return some_output(options->model, seq_port_has_tokens) && seq_can_judge(options->model) &&
         !options->dynamic.origin;
}

static bool compares_numbers(const Options *options) {
  return some_output(options->model, holds_numbers) && !options->dynamic.origin;
}

typedef struct {
  SeqMetricSums totals;
  SeqJudgements judgements;
  SeqResiduals residuals;
} Findings;

static bool measure(const Options *options, const SeqInstance *instance, const Decoding *decoding,
                    SeqCorpus *data, Findings *found, SeqError *error) {
  if (options->dynamic.origin) return measure_dynamically(options, instance, data, &found->totals, error);
  uint32_t random_key = seq_seed_key(options->seed.whole, SEQ_KEY_SAMPLES);
  SeqTokenizer tokenizer = SEQ_TOKENIZER_13A;
  found->residuals.cut = prediction_cut(options, instance->vocabularies);
  found->residuals.season = options->season.origin ? options->season.count : data->season;
  return read_tokenizer(&options->bleu_tokenizer, &tokenizer, error) &&
         seq_measure(instance->shards, data, options->batch.count, chosen_window(options), &found->totals,
                     error) &&
         (!decodes(options) ||
          seq_judge(&decoding->decoder, data, options->bleu_tokenizer.origin ? &tokenizer : NULL, random_key,
                    &found->judgements, error)) &&
         (!compares_numbers(options) ||
          seq_measure_residuals(instance->shards, data, options->batch.count, decoding->decoder.search,
                                random_key, &found->residuals, error));
}

static bool add_output(json_t *figures, const Options *options, const SeqCorpus *data, const Findings *found,
                       int32_t port, SeqError *error) {
  const SeqPort *output = &options->model->ports[port];
  int32_t index = port - options->model->input_count;
  const SeqOutputSums *sums = &found->totals.outputs[index];
  double mean_error = mean(sums->error, sums->positions);
  if (holds_numbers(output))
    return compares_numbers(options)
               ? add_number_figures(figures, data->vocabularies, port, &found->residuals.outputs[index]) ||
                     seq_out_of_memory(error)
               : add(figures, output->standardize ? "standardized_mse" : "mse", mean_error, error);
  return add(figures, "perplexity", exp(mean_error), error) &&
         add_unknowns(figures, seq_vocabulary_of(data->vocabularies, port), *sums, error) &&
         (!seq_port_has_hits(output) || add(figures, "accuracy", seq_accuracy(sums), error)) &&
         (!decodes(options) ||
          add_judgement(figures, output, &found->judgements.outputs[index], data->count, error));
}

static bool add_findings(json_t *figures, const Options *options, const SeqCorpus *data,
                         const Findings *found, SeqError *error) {
  const SeqModel *model = options->model;
  const SeqLoss *loss = &found->totals.loss;
  bool nests = seq_output_count(model) > 1;
  bool ok = add(figures, nests ? key_beside_outputs(model, "loss", "total_loss").text : "loss",
                seq_loss_has_rows(loss) ? seq_loss_mean(loss) : NAN, error) &&
            (seq_put_loss_terms(figures, "loss", model, loss, options->weights.count > 1) ||
             seq_out_of_memory(error));
  for (int32_t port = model->input_count; ok && port < model->port_count; port++) {
    json_t *own = nests ? json_object() : figures;
    ok = (!nests || json_object_set_new(figures, model->ports[port].name, own) == 0 ||
          seq_out_of_memory(error)) &&
         add_output(own, options, data, found, port, error);
  }
  return ok;
}

static bool check_request(const Options *options, SeqError *error) {
  const char *flag = options->rate.origin == BY_FLAG                                           ? "rate"
                     : options->clip.origin == BY_FLAG                                         ? "clip"
                     : options->window.origin == BY_FLAG && !seq_is_continuous(options->model) ? "window"
                                                                                               : NULL;
  if (flag && !options->dynamic.origin) return seq_fail(error, SEQ_BAD_REQUEST, "--%s needs --dynamic", flag);
  flag = flag_that_decodes(options) ? flag_that_decodes(options) : flag_that_sets_length(options);
  if (flag && !decodes(options))
    return seq_fail(error, SEQ_BAD_REQUEST, "--%s has no effect, since `eval` decodes nothing %s", flag,
                    options->dynamic.origin ? "with --dynamic" : "for this model");
  if (options->bleu_tokenizer.origin && !(decodes(options) && some_output(options->model, holds_text)))
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "--bleu-tokenizer has no effect, since `eval` decodes no text here");
  if (options->dynamic.origin && !check_trains(options, error)) return false;
  if (options->dynamic.origin && options->weights.count > 1)
    return seq_fail(error, SEQ_BAD_REQUEST, "--dynamic trains one model, and takes one file of --weights");
  return read_tokenizer(&options->bleu_tokenizer, &(SeqTokenizer){0}, error) &&
         require_weights(options, error) && require_file(options, &options->data, "data", error) &&
         check_window(options, error) && check_decoding(options, error);
}

static bool load_data(const Options *options, SeqVocabularies *vocabularies, SeqCorpus *data,
                      SeqError *error) {
  SeqLoading loading = {data_source(options, &options->data, prediction_cut(options, vocabularies)),
                        .purpose = SEQ_FOR_EVALUATION};
  if (options->season.origin && (!loading.source.cut.horizon || !compares_numbers(options)))
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "--season has no effect, since `eval` compares no forecast of numbers here");
  if (options->valid_share.origin == BY_FLAG)
    loading.share = options->valid_share.amount;
  else if (options->held_out.origin && (loading.share = vocabularies->table.valid_share) == 0)
    return seq_fail(
        error, SEQ_BAD_REQUEST,
        "the weights do not say that training held anything out; give the share with --valid-share");
  // Where segments were only a way to train, the ends of sequences were held out all the same.
  loading.holding_cut = training_cut(options, vocabularies);
  return seq_corpus_load(data, loading, vocabularies, error);
}

static bool eval(const Options *options, SeqError *error) {
  SeqInstance instance = {0};
  Decoding decoding = {0};
  SeqCorpus data = {0};
  Findings found = {0};
  json_t *figures = json_object();
  bool ok = check_request(options, error) && instance_load(&instance, options, error) &&
            decoding_open(&decoding, options, &instance, error) &&
            load_data(options, instance.vocabularies, &data, error) &&
            measure(options, &instance, &decoding, &data, &found, error) &&
            add_findings(figures, options, &data, &found, error) &&
            print_figures(options->host->results, json_incref(figures), options->json.origin, error);
  json_decref(figures);
  seq_judgements_release(&found.judgements);
  seq_residuals_release(&found.residuals);
  seq_corpus_release(&data);
  decoding_release(&decoding);
  instance_unload(&instance, options);
  return ok;
}

static const SeqFlag flags[] = {
    FLAG(data, DATA, NULL,
         "the examples, with their outputs; - is standard input. Or PORT=FILE, for each port"),
    ENSEMBLE_FLAG,
    FORMAT_FLAGS,
    CUT_FLAGS,
    NAMED_FLAG("held-out", held_out, SWITCH, NULL, "score only what `train` held out of this data"),
    FLAG(valid_share, SHARE, NULL, "score only what `train` would hold out with this share"),
    FLAG(season, COUNT, NULL,
         "positions in a season, for forecasts (default: a day, a week or a year, by the step)"),
    FLAG(json, SWITCH, NULL, "print one JSON object"),
    DECODING_FLAGS,
    FLAG(bleu_tokenizer, TEXT, NULL, "sacreBLEU's 13a, zh or char (default: by the references' script)"),
    FLAG(seed, WHOLE, NULL, "decides the random draws"),
    FLAG(dynamic, SWITCH, NULL, "learn from each window or example once it is scored; no file changes"),
    FLAG(rate, AMOUNT, "1", "of the SGD steps of --dynamic"),
    FLAG(clip, AMOUNT, "0.25", "the largest norm of their gradient; 0 turns clipping off"),
    FLAG(window, COUNT, NULL,
         "positions of a stream to take together (default: as in training, or 10 with --dynamic)"),
    FLAG(batch, COUNT, NULL, "examples that a thread runs together"),
    THREADS_FLAG,
    {0},
};

const Command eval_command = {
    .name = "eval",
    .summary = "measure the loss and the errors on examples",
    .usage = "--weights FILE --data FILE",
    .details =
        "Prints the mean loss. For numbers it prints the errors of what `predict` gives, in the "
        "data's units.\n"
        "For forecasts it adds those of the last value and of the season before, by step and by group.\n"
        "For quantiles it adds the pinball loss, and how much of the data each level and the band cover.\n"
        "For tokens it prints the perplexity and the accuracy by position, with the reference as "
        "`previous`.\n"
        "Then it decodes as `predict` does, and prints the share of exact outputs, BLEU, chrF and "
        "error rates.\n"
        "For labels it adds precision, recall and F1: by class, and by span where they are BIO or BIOES "
        "tags.\nSeveral outputs have their figures under their names.",
    .example = "--weights model.safetensors --data test.tsv --json",
    .flags = flags,
    .run = eval,
};
