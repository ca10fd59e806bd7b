#include "cli/decoding.h"

#include "cli/outputs.h"
#include "cli/print.h"

#include <inttypes.h>
#include <stdlib.h>

static bool limits_draws(const Options *options) { return options->top_k.origin || options->top_p.origin; }

SeqSearch chosen_search(const Options *options, const SeqVocabularies *vocabularies) {
  SeqSearch search = {.max_length = (options->length.origin ? options->length : options->max_output).count,
                      .min_length = options->min_length.whole < INT32_MAX ? (int32_t)options->min_length.whole
                                                                          : INT32_MAX,
                      .beam = (options->beam.origin ? options->beam : options->n_best).count,
                      .n_best = options->n_best.count,
                      .length_penalty = (float)options->length_penalty.amount,
                      .coverage_penalty = (float)options->coverage_penalty.amount,
                      .temperature = (float)options->temperature.amount,
                      .top_p = (float)options->top_p.amount,
                      .top_k = options->top_k.count,
                      .keeps_probabilities = options->probabilities.origin};
  if (!options->temperature.origin &&
      (limits_draws(options) || (!seq_has_input(options->model) && !search.beam)))
    search.temperature = 1;
  if (vocabularies) search.longest_seen = vocabularies->longest_output;
  // Even where the examples come already cut.
  if (vocabularies && !search.max_length)
    search.max_length =
        options->whole.origin ? vocabularies->cut.horizon : training_cut(options, vocabularies).horizon;
  return search;
}

// The first flag that was given, of those that need an alignment.
static const char *flag_that_aligns(const Options *options) {
  return options->coverage_penalty.amount > 0 ? "coverage-penalty"
         : options->replace_unk.origin        ? "replace-unk"
         : options->alignments.origin         ? "alignments"
         : options->attention.origin          ? "attention"
                                              : NULL;
}

const char *flag_that_decodes(const Options *options) {
  return options->beam.count > 1              ? "beam"
         : options->n_best.origin             ? "n-best"
         : options->scores.origin             ? "scores"
         : options->prefix.origin             ? "prefix"
         : options->top_k.origin              ? "top-k"
         : options->top_p.origin              ? "top-p"
         : options->temperature.amount > 0    ? "temperature"
         : options->length_penalty.amount > 0 ? "length-penalty"
                                              : flag_that_aligns(options);
}

const char *flag_that_sets_length(const Options *options) {
  return options->min_length.whole > 0 ? "min-length"
         : options->max_output.origin  ? "max-length"
         : options->length.origin      ? "length"
                                       : NULL;
}

// The first that was given of those that only a search by steps heeds.
static const char *flag_that_steps(const Options *options) {
  return options->prefix.origin            ? "prefix"
         : options->top_k.origin           ? "top-k"
         : options->top_p.origin           ? "top-p"
         : options->temperature.amount > 0 ? "temperature"
         : flag_that_sets_length(options)  ? flag_that_sets_length(options)
                                           : flag_that_aligns(options);
}

static bool check_form(const Options *options, SeqError *error) {
  const SeqPort *lead = &options->model->ports[options->model->lead];
  bool is_crf = lead->form == SEQ_FORM_CRF, has_penalty = options->length_penalty.amount > 0;
  if (!is_crf && lead->form != SEQ_FORM_CTC) return true;
  if (is_crf && options->beam.count > 1)
    return seq_fail(
        error, SEQ_BAD_REQUEST,
        "--beam has no meaning for `%s`, since the search of `crf` is exact; --n-best needs no beam",
        lead->name);
  const char *flag = is_crf && has_penalty ? "length-penalty" : flag_that_steps(options);
  if (flag)
    return seq_fail(error, SEQ_BAD_REQUEST, "--%s has no meaning for `%s`, which `%s` decodes as a whole",
                    flag, lead->name, is_crf ? "crf" : "ctc");
  return !has_penalty || chosen_search(options, NULL).beam > 1 ||
         seq_fail(error, SEQ_BAD_REQUEST,
                  "--length-penalty needs a --beam, since `%s` is otherwise the best path of `ctc`",
                  lead->name);
}

static bool check_fit(const Options *options, SeqError *error) {
  const SeqModel *model = options->model;
  int32_t index = model->lead;
  const SeqPort *output = &model->ports[index];
  const char *flag = flag_that_decodes(options);
  if (flag && holds_numbers(output) && some_output(model, seq_port_has_tokens))
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "--%s applies to the output that is searched for, and that is `%s`, which holds numbers",
                    flag, output->name);
  if (flag && !seq_port_has_tokens(output))
    return seq_fail(error, SEQ_BAD_REQUEST, "--%s is for an output of text or labels, but `%s` holds numbers",
                    flag, output->name);
  if (flag_that_sets_length(options) && !seq_port_is_generated(model, index))
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "--%s is for an output whose length the model chooses, which `%s` is not",
                    flag_that_sets_length(options), output->name);
  if (options->replace_unk.origin && !seq_port_is_text(output))
    return seq_fail(error, SEQ_BAD_REQUEST, "--replace-unk is for an output of text, but `%s` holds labels",
                    output->name);
  if (options->probabilities.origin && !some_output(model, seq_port_has_classes))
    return seq_fail(error, SEQ_BAD_REQUEST, "--probabilities is for an output of labels, but `%s` holds %s",
                    output->name, seq_port_has_tokens(output) ? "text" : "numbers");
  if (flag_that_aligns(options) && model->plans[SEQ_PLAN_PREDICT].export_count == 0)
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "--%s needs an alignment, and %s has no `attention` with `weights` that steps along `%s`",
                    flag_that_aligns(options), model->name, output->name);
  return true;
}

bool check_decoding(const Options *options, SeqError *error) {
  SeqSearch search = chosen_search(options, NULL);
  if (!check_form(options, error)) return false;
  if (search.n_best > search.beam && options->model->ports[options->model->lead].form != SEQ_FORM_CRF)
    return seq_fail(error, SEQ_BAD_REQUEST, "--n-best %d needs a --beam of at least as many", search.n_best);
  if (search.beam > 1 && search.temperature > 0)
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "a beam searches for the best outputs, and --temperature, --top-k and --top-p draw them "
                    "at random; choose one");
  if (limits_draws(options) && search.temperature == 0)
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "--top-k and --top-p limit random draws, and need a --temperature above 0");
  if (options->length.origin && options->max_output.origin &&
      options->length.count != options->max_output.count)
    return seq_fail(error, SEQ_BAD_REQUEST, "--length and --max-length are the same; give one");
  if (options->top_p.origin && !(search.top_p > 0 && search.top_p <= 1))
    return seq_fail(error, SEQ_BAD_REQUEST, "--top-p needs a number above 0 and at most 1, found `%s`",
                    options->top_p.text);
  if (search.max_length && search.min_length > search.max_length)
    return seq_fail(error, SEQ_BAD_REQUEST, "--min-length %d is more than the greatest length, %d",
                    search.min_length, search.max_length);
  return check_fit(options, error);
}

static bool reject_attention(const SeqPlan *plan, const char *problem, SeqError *error) {
  enum { ROOM = 1024 };
  char paths[ROOM] = "";
  for (int32_t i = 0, length = 0; i < plan->export_count && length < ROOM; i++)
    length +=
        snprintf(paths + length, (size_t)(ROOM - length), "%s`%s`", i ? ", " : "", plan->exports[i].path);
  return seq_fail(error, SEQ_BAD_REQUEST, "%s; give --attention one of %s", problem, paths);
}

static bool choose_attentions(Decoding *decoding, const Options *options, SeqError *error) {
  const SeqModel *model = options->model;
  const SeqPlan *plan = &model->plans[SEQ_PLAN_PREDICT];
  bool *chosen = decoding->attentions = calloc((size_t)plan->export_count, sizeof *chosen);
  if (!chosen) return seq_out_of_memory(error);
  for (int32_t given = 0; given < options->attention.count; given++) {
    bool is_known = false;
    for (int32_t i = 0; i < plan->export_count; i++)
      if (seq_path_is_under(plan->exports[i].path, seq_text(options->attention.each[given])))
        is_known = chosen[i] = true;
    if (!is_known) return reject_attention(plan, "that path holds no alignment", error);
  }
  for (int32_t i = 0; i < plan->export_count; i++) {
    chosen[i] |= !options->attention.origin;
    if (chosen[i] && plan->exports[i].sequence != seq_alignment_port(model, chosen))
      return reject_attention(plan, "attentions to different inputs have no mean", error);
  }
  const SeqPort *memory = &model->ports[seq_framing_of(model, seq_alignment_port(model, chosen)).port];
  return !options->replace_unk.origin || seq_port_has_tokens(memory) ||
         seq_fail(error, SEQ_BAD_REQUEST, "--replace-unk has nothing to copy, since `%s` holds numbers",
                  memory->name);
}

static bool has_unknown(SeqBytes tokens) {
  for (size_t i = 0; i < tokens.length / sizeof(int32_t); i++)
    if (((const int32_t *)tokens.data)[i] == SEQ_UNKNOWN_TOKEN) return true;
  return false;
}

// Outputs could not begin with what the model cannot spell.
static bool check_spellable(const SeqVocabularies *vocabularies, SeqText text, SeqError *error) {
  const SeqPort *port = &vocabularies->model->ports[vocabularies->model->lead];
  SeqBytes tokens = {0};
  bool ok = true;
  for (SeqText part; ok && seq_port_is_text(port) && seq_text_take_word(&text, &part); tokens.length = 0) {
    if (port->kind == SEQ_PORT_WORDS && seq_text_equal(part, seq_text("<unk>"))) continue;
    ok = seq_read_output(vocabularies, part, true, &tokens, error) &&
         (!has_unknown(tokens) ||
          seq_fail(error, SEQ_BAD_DATA,
                   "--prefix has `%.*s`, which the vocabulary of `%s` cannot spell; leave it out%s",
                   SEQ_EXCERPT(part), port->name,
                   port->kind == SEQ_PORT_WORDS ? ", or write <unk> in its place" : ""));
  }
  seq_bytes_release(&tokens);
  return ok;
}

static bool read_prefix(Decoding *decoding, const Options *options, SeqError *error) {
  SeqSearch *search = &decoding->decoder.search;
  SeqText text = seq_text(options->prefix.text);
  if (seq_text_find_flaw(text)) return seq_fail(error, SEQ_BAD_REQUEST, "--prefix is not valid UTF-8");
  if (!seq_read_output(decoding->decoder.vocabularies, text, true, &decoding->prefix, error)) {
    *error->place = '\0';
    return false;
  }
  search->prefix = (SeqField){.tokens = decoding->prefix.data,
                              .length = (int32_t)(decoding->prefix.length / sizeof(int32_t))};
  if (search->max_length && search->prefix.length > search->max_length)
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "--prefix has %d tokens, but outputs end at %d, which counts them", search->prefix.length,
                    search->max_length);
  const SeqPort *port = &options->model->ports[options->model->lead];
  return check_spellable(decoding->decoder.vocabularies, text, error) &&
         (port->kind != SEQ_PORT_CHARS || !has_unknown(decoding->prefix) ||
          seq_fail(error, SEQ_BAD_DATA,
                   "--prefix has a kind of space that the vocabulary of `%s` lacks; leave it out",
                   port->name));
}

bool decoding_open(Decoding *decoding, const Options *options, const SeqInstance *instance, SeqError *error) {
  decoding->decoder = (SeqDecoder){instance->shards,
                                   instance->vocabularies,
                                   options->batch.count,
                                   chosen_search(options, instance->vocabularies),
                                   .shows_scores = options->scores.origin || options->n_best.origin,
                                   .replaces_unknown = options->replace_unk.origin};
  if (flag_that_aligns(options) && !choose_attentions(decoding, options, error)) return false;
  decoding->decoder.search.attentions = decoding->attentions;
  return !options->prefix.origin || read_prefix(decoding, options, error);
}

void report_cut_outputs(int64_t count, int64_t total) {
  if (count)
    print_doubt(
        "%" PRId64 " of %" PRId64
        " output%s had not ended at the greatest length, and %s cut off; a larger --max-length allows more",
        count, total, seq_plural(total), count == 1 ? "was" : "were");
}

void decoding_release(Decoding *decoding) {
  seq_bytes_release(&decoding->prefix);
  free(decoding->attentions);
}
