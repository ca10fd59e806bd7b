// `eval`: prints the figures that fit the model's output.
#include "cli/command.h"
#include "cli/decoding.h"
#include "cli/print.h"
#include "seq/keys.h"
#include "train/forecasts.h"
#include "train/judge.h"
#include "train/metrics.h"

#include <jansson.h>
#include <math.h>

// Forecasts
//
// What `eval` says of forecasts, beside their errors.

static bool add_mean(json_t *figures, const char *name, double sum, double count) {
  return json_object_set_new(figures, name, json_finite(count > 0 ? sum / count : NAN)) == 0;
}

static bool add_errors(json_t *figures, const SeqForecastErrors *errors, bool has_season) {
  return add_mean(figures, "mse", errors->model.squared, errors->model.count) &&
         add_mean(figures, "mae", errors->model.absolute, errors->model.count) &&
         add_mean(figures, "mase", errors->scaled.absolute, errors->scaled.count) &&
         add_mean(figures, "last_value_mse", errors->last_value.squared, errors->last_value.count) &&
         add_mean(figures, "last_value_mae", errors->last_value.absolute, errors->last_value.count) &&
         (!has_season ||
          (add_mean(figures, "seasonal_mse", errors->seasonal.squared, errors->seasonal.count) &&
           add_mean(figures, "seasonal_mae", errors->seasonal.absolute, errors->seasonal.count)));
}

static bool add_table(json_t *figures, const SeqForecastComparison *comparison, bool is_by_group) {
  const SeqVocabulary *names = &comparison->data->names;
  const SeqForecastErrors *errors = is_by_group ? comparison->by_group.data : comparison->by_step.data;
  json_t *table = json_array();
  bool ok = json_object_set_new(figures, is_by_group ? "by_group" : "by_step", table) == 0;
  for (int32_t i = 0; ok && i < (is_by_group ? names->size : comparison->cut.horizon); i++) {
    SeqText name = is_by_group ? seq_vocabulary_spelling(names, i) : seq_text("");
    json_t *row =
        is_by_group ? json_pack("{ss%}", "group", name.start, name.length) : json_pack("{si}", "step", i + 1);
    ok = json_array_append_new(table, row) == 0 && add_errors(row, &errors[i], comparison->season);
  }
  return ok;
}

// Adds the baselines and MASE, and the tables `by_step` and `by_group`. False when memory runs out.
static bool add_forecast_figures(json_t *figures, const SeqForecastComparison *comparison) {
  return add_errors(figures, &comparison->all, comparison->season) &&
         (!comparison->season ||
          json_object_set_new(figures, "season", json_integer(comparison->season)) == 0) &&
         add_table(figures, comparison, false) &&
         (comparison->data->names.size == 0 || add_table(figures, comparison, true));
}

// The command

enum { DYNAMIC_WINDOW = 10 };

static bool add(json_t *figures, const char *name, double value, SeqError *error) {
  return json_object_set_new(figures, name, json_finite(value)) == 0 || seq_out_of_memory(error);
}

static double mean(double sum, double count) { return count > 0 ? sum / count : NAN; }

// `<unk>` is easy to predict, being many words in one. Each of those has only its share of that probability.
static bool add_unknowns(json_t *figures, const SeqInstance *instance, SeqMetricSums totals,
                         SeqError *error) {
  int32_t merged =
      seq_vocabulary_of(instance->vocabularies, seq_output_port(instance->weights->model))->merged;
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

static bool add_judgement(json_t *figures, const Options *options, const Decoding *decoding, SeqCorpus *data,
                          SeqError *error) {
  const SeqPort *output = &options->model->ports[seq_output_port(options->model)];
  SeqTokenizer tokenizer = SEQ_TOKENIZER_13A;
  SeqJudgement found;
  if (!read_tokenizer(&options->bleu_tokenizer, &tokenizer, error) ||
      !seq_judge(&decoding->decoder, data, options->bleu_tokenizer.origin ? &tokenizer : NULL,
                 seq_seed_key(options->seed.whole, SEQ_KEY_SAMPLES), &found, error))
    return false;
  report_cut_outputs(found.cut_count, data->count);
  return add(figures, "exact", found.exact, error) &&
         (!found.cut_count || add(figures, "cut_off", mean(found.cut_count, data->count), error)) &&
         (!seq_port_is_text(output) || add_overlap(figures, found, error)) &&
         (output->axis < 0 || (add(figures, "word_error_rate", found.word_error_rate, error) &&
                               add(figures, "token_error_rate", found.token_error_rate, error)));
}

static bool add_residuals(json_t *figures, const Options *options, const SeqInstance *instance,
                          SeqCorpus *data, SeqError *error) {
  SeqResiduals found;
  SeqForecastComparison forecasts = {data, prediction_cut(options, instance->vocabularies),
                                     .season = options->season.origin ? options->season.count : data->season};
  bool ok = seq_measure_residuals(instance->shards, data, options->batch.count,
                                  seq_seed_key(options->seed.whole, SEQ_KEY_SAMPLES), &found,
                                  forecasts.cut.horizon ? &forecasts : NULL, error) &&
            add(figures, "mse", found.squared, error) && add(figures, "mae", found.absolute, error) &&
            (!options->model->ports[seq_output_port(options->model)].standardize ||
             add(figures, "standardized_mse", found.standardised, error)) &&
            (!instance->vocabularies->units[seq_output_port(options->model)].sample_rate ||
             add(figures, "error_to_signal", found.squared / found.signal, error)) &&
            (!forecasts.cut.horizon || add_forecast_figures(figures, &forecasts) || seq_out_of_memory(error));
  seq_forecast_comparison_release(&forecasts);
  return ok;
}

static bool measure_dynamically(const Options *options, const SeqInstance *instance, SeqCorpus *data,
                                SeqMetricSums *totals, SeqError *error) {
  SeqOptimizer optimizer = seq_optimizer(SEQ_OPTIMIZER_SGD, options->rate.amount);
  optimizer.clip = options->clip.amount;
  int32_t window = options->window.origin == BY_FLAG   ? options->window.count
                   : seq_is_continuous(options->model) ? DYNAMIC_WINDOW
                                                       : 0;
  bool ok = seq_measure_dynamically(instance->shards, data, window, &optimizer, totals, error);
  seq_optimizer_release(&optimizer);
  return ok;
}

// With no input, nothing says which example the model is to give. After --dynamic, it has seen the answers.
static bool decodes(const Options *options) {
  const SeqModel *model = options->model;
  return seq_port_has_tokens(&model->ports[seq_output_port(model)]) && seq_has_input(model) &&
         !seq_is_continuous(model) && !options->dynamic.origin;
}

static bool measure(const Options *options, const SeqInstance *instance, const Decoding *decoding,
                    SeqCorpus *data, json_t *figures, SeqError *error) {
  const SeqModel *model = options->model;
  SeqMetricSums totals;
  bool ok = options->dynamic.origin ? measure_dynamically(options, instance, data, &totals, error)
                                    : seq_measure(instance->shards, data, options->batch.count,
                                                  chosen_window(options), &totals, error);
  if (!ok || !add(figures, "loss", mean(totals.loss.sum, totals.loss.terms), error)) return false;
  double mean_error = mean(totals.error, totals.positions);
  const SeqPort *output = &model->ports[seq_output_port(model)];
  if (!seq_port_has_tokens(output))
    return options->dynamic.origin
               ? add(figures, output->standardize ? "standardized_mse" : "mse", mean_error, error)
               : add_residuals(figures, options, instance, data, error);
  if (!add(figures, "perplexity", exp(mean_error), error) ||
      !add_unknowns(figures, instance, totals, error) ||
      !add(figures, "accuracy", mean((double)totals.hits, totals.positions), error))
    return false;
  return !decodes(options) || add_judgement(figures, options, decoding, data, error);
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
  if (options->bleu_tokenizer.origin &&
      !(decodes(options) && seq_port_is_text(&options->model->ports[seq_output_port(options->model)])))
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
  if (options->season.origin &&
      (!loading.source.cut.horizon || options->dynamic.origin ||
       seq_port_has_tokens(&options->model->ports[seq_output_port(options->model)])))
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
  json_t *figures = json_object();
  bool ok = check_request(options, error) && instance_load(&instance, options, error) &&
            decoding_open(&decoding, options, &instance, error) &&
            load_data(options, instance.vocabularies, &data, error) &&
            measure(options, &instance, &decoding, &data, figures, error) &&
            print_figures(json_incref(figures), options->json.origin, error);
  json_decref(figures);
  seq_corpus_release(&data);
  decoding_release(&decoding);
  seq_instance_release(&instance);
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
        "For tokens it prints the perplexity and the accuracy by position, with the reference as "
        "`previous`.\n"
        "Then it decodes as `predict` does, and prints the share of exact outputs, BLEU, chrF and "
        "error rates.",
    .example = "--weights model.safetensors --data test.tsv --json",
    .flags = flags,
    .run = eval,
};
