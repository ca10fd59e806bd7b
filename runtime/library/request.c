#include "library/request.h"

#include "library/reading.h"

#include <math.h>

// These two choose all their tokens at once.
static const char *find_idle_option(SeqOutputForm form, const SeqCallOptions *options) {
  if (form != SEQ_FORM_CRF && form != SEQ_FORM_CTC) return NULL;
  if (options->temperature > 0 || options->top_k || options->top_p > 0)
    return "an output of crf or ctc is searched for, and never drawn";
  if (options->prefix || options->min_length || options->max_length)
    return "an output of crf or ctc takes no prefix, min_length or max_length";
  return form == SEQ_FORM_CRF && options->length_penalty > 0 ? "an output of crf takes no length_penalty"
                                                             : NULL;
}

static const char *find_flaw(const SeqPort *lead, const SeqCallOptions *options) {
  if (options->beam < 0 || options->max_length < 0 || options->min_length < 0 || options->top_k < 0 ||
      !(options->length_penalty >= 0 && options->temperature >= 0 && options->top_p >= 0) ||
      isinf(options->length_penalty) || isinf(options->temperature))
    return "an option is negative or not finite";
  const char *idle = find_idle_option(lead->form, options);
  if (idle) return idle;
  if (options->top_p > 1) return "top_p is above 1";
  if (options->beam > 1 && options->temperature > 0)
    return "a beam searches and a temperature draws; choose one";
  if ((options->top_k || options->top_p > 0) && options->temperature == 0)
    return "top_k and top_p need a temperature";
  if (options->max_length && options->min_length > options->max_length)
    return "min_length is above max_length";
  if (options->prefix && (lead->kind == SEQ_PORT_PIECES || lead->vocabulary < 0))
    return "an output of pieces or numbers takes no prefix";
  return NULL;
}

static const char *find_flaw_in_request(const SeqModel *model, const SeqCallRequest *request) {
  const SeqPort *lead = &model->ports[model->lead];
  if (request->n_best < 0) return "n_best is negative";
  if (request->n_best && lead->vocabulary < 0) return "an output of numbers takes no n_best";
  if (request->n_best > 1 && request->options.temperature > 0)
    return "n_best searches and a temperature draws; choose one";
  if (request->options.beam > 0 && request->n_best > request->options.beam && lead->form != SEQ_FORM_CRF)
    return "n_best needs a beam of at least as many";
  bool has_classes = false;
  for (int32_t port = model->input_count; port < model->port_count; port++)
    has_classes |= seq_port_has_classes(&model->ports[port]);
  if (request->probabilities && !has_classes) return "probabilities are for an output of labels";
  return find_flaw(lead, &request->options);
}

// Outputs could not begin with what the model cannot spell. The word `<unk>` itself can be spelt.
static bool is_spellable(const SeqPort *port, const char *prefix, const SeqBytes *tokens) {
  size_t unknowns = 0, meant = 0;
  for (size_t i = 0; i < tokens->length / sizeof(int32_t); i++)
    unknowns += seq_port_is_text(port) && ((const int32_t *)tokens->data)[i] == SEQ_UNKNOWN_TOKEN;
  for (SeqText rest = seq_text(prefix), word;
       port->kind == SEQ_PORT_WORDS && seq_text_take_word(&rest, &word);)
    meant += seq_text_equal(word, seq_text("<unk>"));
  return unknowns == meant;
}

SeqCallStatus seq_request_take(const SeqLibrary *library, const SeqCallRequest *request, SeqSearch *search,
                               SeqBytes *prefix, SeqCallResult *failure) {
  const SeqModel *model = library->weights->model;
  const SeqPort *lead = &model->ports[model->lead];
  const SeqCallOptions *options = &request->options;
  const char *flaw = find_flaw_in_request(model, request);
  if (flaw) return seq_refuse(failure, SEQ_CALL_BAD_OPTIONS, flaw);
  if (options->prefix && *options->prefix) {
    SeqCallStatus status =
        seq_library_read(library, model->lead, options->prefix, SEQ_SPLIT_PREFIX, prefix, failure);
    if (status) return status;
    if (!is_spellable(lead, options->prefix, prefix))
      return seq_refuse(failure, SEQ_CALL_BAD_OPTIONS,
                        "the prefix holds something that the vocabulary lacks");
  }
  size_t length = prefix->length / sizeof(int32_t);
  if (length > (size_t)(options->max_length ? options->max_length : SEQ_MOST_GIVEN_POSITIONS))
    return seq_refuse(failure, SEQ_CALL_BAD_OPTIONS, "the prefix is longer than max_length");
  *search = (SeqSearch){.max_length = options->max_length ? options->max_length : library->horizon,
                        .min_length = options->min_length,
                        .longest_seen = library->longest_output,
                        .prefix = {.tokens = prefix->data, .length = (int32_t)length},
                        .beam = options->beam ? options->beam : request->n_best,
                        .n_best = request->n_best,
                        .length_penalty = options->length_penalty,
                        .temperature = options->temperature,
                        .top_p = options->top_p,
                        .top_k = options->top_k,
                        .keeps_probabilities = request->probabilities != 0};
  return SEQ_CALL_OK;
}
