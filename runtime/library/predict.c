#include "library/predict.h"

#include "core/float_mode.h"
#include "core/missing.h"
#include "core/pieces.h"
#include "core/spell.h"
#include "library/reading.h"
#include "library/vocabulary.h"
#include "seq/keys.h"

#include <math.h>
#include <stdlib.h>

enum {
  MOST_POSITIONS = 1 << 28,
  // After a result's last token. Other languages declare that struct for themselves, so it cannot grow.
  CUT_MARK = -1,
};

typedef struct {
  const SeqLibrary *library;
  const SeqModel *model;
  int32_t lead;
  SeqCallResult *result;  // holds any error
  SeqCallResult *answers; // [ports]
  SeqBytes *values;       // [ports], with the prefix as the lead's. Then as many again, for what is missing
  SeqField *fields;
  SeqMachine *machine;
  uint32_t random_key;
} Prediction;

static bool fill_missing(const Prediction *call, int32_t index, size_t count) {
  const SeqPort *port = &call->model->ports[index];
  float *last = malloc((size_t)port->width * sizeof *last);
  uint8_t *missing = seq_bytes_zeros(&call->values[call->model->port_count + index], count);
  bool ok = last && missing;
  for (int32_t i = 0; ok && i < port->width; i++) last[i] = NAN;
  if (ok) seq_fill_missing(port, call->values[index].data, count, last, missing);
  free(last);
  return ok;
}

static SeqCallStatus take_array(const Prediction *call, int32_t index, SeqGiven given) {
  const SeqPort *port = &call->model->ports[index];
  const SeqBakedPort *baked = &call->library->ports[index];
  SeqBytes *value = &call->values[index];
  size_t count = 0;
  if (given.length > MOST_POSITIONS || __builtin_mul_overflow(given.length, (size_t)port->width, &count) ||
      count > SIZE_MAX / sizeof(float) || !seq_bytes_append(value, given.data, count * sizeof(float)))
    return seq_lack_memory(call->result);
  bool fills = !baked->size && port->expects_missing;
  if (fills && !fill_missing(call, index, count)) return seq_lack_memory(call->result);
  for (const float *number = value->data; !baked->size && number < (const float *)value->data + count;
       number++)
    if (isinf(*number) || (isnan(*number) && !fills))
      return seq_refuse(call->result, SEQ_CALL_BAD_INPUT, "a number is not finite");
  seq_standardise(&baked->units, port->width, value->data, count);
  if (fills) seq_zero_unfilled(value->data, count);
  for (const int32_t *token = value->data; baked->size && count > 0; count--, token++)
    if (*token < 0 || *token >= baked->size)
      return seq_refuse(call->result, SEQ_CALL_BAD_INPUT, "a token is outside its vocabulary");
  return SEQ_CALL_OK;
}

static SeqCallStatus take_text(const Prediction *call, int32_t index, SeqGiven given) {
  SeqBytes *value = &call->values[index];
  if (!given.is_split)
    return seq_library_read(call->library, index, given.data, SEQ_SPLIT_TEXT, value, call->result);
  if (given.length > MOST_POSITIONS) return seq_lack_memory(call->result);
  const char *const *spellings = (const char *const *)given.data;
  SeqCallStatus status = SEQ_CALL_OK;
  for (size_t i = 0; !status && i < given.length; i++)
    status = spellings[i]
                 ? seq_library_read(call->library, index, spellings[i], SEQ_SPLIT_NOT, value, call->result)
                 : seq_refuse(call->result, SEQ_CALL_BAD_INPUT, "a token is NULL");
  return status;
}

// The executable cuts words so that just their first pieces have SentencePiece's space.
static SeqCallStatus find_words(const Prediction *call, int32_t index) {
  SeqField *pieces = &call->fields[index];
  uint8_t *is_later =
      seq_bytes_zeros(&call->values[call->model->port_count + index], (size_t)pieces->length + 1);
  if (!(pieces->is_later = is_later)) return seq_lack_memory(call->result);
  for (int32_t at = 0; at < pieces->length; at++)
    is_later[at] =
        !seq_piece_starts_word(seq_baked_spelling(&call->library->ports[index], pieces->tokens[at]));
  return is_later[0] ? seq_refuse(call->result, SEQ_CALL_BAD_INPUT, "the first piece starts no word")
                     : SEQ_CALL_OK;
}

static SeqCallStatus spread(const Prediction *call, int32_t index) {
  const SeqField *pieces = &call->fields[call->model->ports[index].axis];
  if (call->fields[index].length != seq_count_words(pieces))
    return seq_refuse(call->result, SEQ_CALL_BAD_INPUT,
                      "an input along pieces needs one value for each word");
  SeqBytes *values = &call->values[index], *missing = values + call->model->port_count;
  SeqSpread room = {0};
  bool ok = seq_spread_over_pieces(call->model, index, pieces, &call->fields[index], &room);
  seq_bytes_release(values);
  seq_bytes_release(missing);
  *values = room.values;
  *missing = room.missing;
  return ok ? SEQ_CALL_OK : seq_lack_memory(call->result);
}

static SeqCallStatus take_input(const Prediction *call, int32_t index, SeqGiven given) {
  const SeqPort *port = &call->model->ports[index];
  const SeqBytes *value = &call->values[index];
  bool is_text = port->vocabulary >= 0 && port->kind != SEQ_PORT_PIECES;
  if (!given.data && ((is_text && !given.is_split) || given.length))
    return seq_refuse(call->result, SEQ_CALL_BAD_INPUT, "an input is NULL");
  SeqCallStatus status = (is_text ? take_text : take_array)(call, index, given);
  if (status) return status;
  size_t length = value->length / sizeof(float) / (size_t)port->width;
  if (length > MOST_POSITIONS) return seq_lack_memory(call->result);
  call->fields[index] = (SeqField){.tokens = value->data,
                                   .length = (int32_t)length,
                                   .missing = call->values[call->model->port_count + index].data};
  if (port->is_cut_by_word) return find_words(call, index);
  if (seq_lies_along_pieces(call->model->ports, index)) return spread(call, index);
  if (port->axis >= 0 && call->fields[port->axis].length != (int32_t)length)
    return seq_refuse(call->result, SEQ_CALL_BAD_INPUT, "inputs that lie along each other differ in length");
  return SEQ_CALL_OK;
}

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

static const char *find_flaw(const Prediction *call, const SeqCallOptions *options) {
  SeqPortKind kind = call->model->ports[call->lead].kind;
  if (options->beam < 0 || options->max_length < 0 || options->min_length < 0 || options->top_k < 0 ||
      !(options->length_penalty >= 0 && options->temperature >= 0 && options->top_p >= 0) ||
      isinf(options->length_penalty) || isinf(options->temperature))
    return "an option is negative or not finite";
  const char *idle = find_idle_option(call->model->ports[call->lead].form, options);
  if (idle) return idle;
  if (options->top_p > 1) return "top_p is above 1";
  if (options->beam > 1 && options->temperature > 0)
    return "a beam searches and a temperature draws; choose one";
  if ((options->top_k || options->top_p > 0) && options->temperature == 0)
    return "top_k and top_p need a temperature";
  if (options->max_length && options->min_length > options->max_length)
    return "min_length is above max_length";
  if (options->prefix && (kind == SEQ_PORT_PIECES || !call->library->ports[call->lead].size))
    return "an output of pieces or numbers takes no prefix";
  return NULL;
}

// Outputs could not begin with what the model cannot spell. The word `<unk>` itself can be spelt.
static bool is_spellable(const Prediction *call, const char *prefix) {
  const SeqPort *port = &call->model->ports[call->lead];
  const SeqBytes *tokens = &call->values[call->lead];
  size_t unknowns = 0, meant = 0;
  for (size_t i = 0; i < tokens->length / sizeof(int32_t); i++)
    unknowns += seq_port_is_text(port) && ((const int32_t *)tokens->data)[i] == SEQ_UNKNOWN_TOKEN;
  for (SeqText rest = seq_text(prefix), word;
       port->kind == SEQ_PORT_WORDS && seq_text_take_word(&rest, &word);)
    meant += seq_text_equal(word, seq_text("<unk>"));
  return unknowns == meant;
}

static SeqCallStatus take_options(Prediction *call, const SeqCallOptions *options, SeqSearch *search) {
  const char *flaw = find_flaw(call, options);
  if (flaw) return seq_refuse(call->result, SEQ_CALL_BAD_OPTIONS, flaw);
  SeqBytes *prefix = &call->values[call->lead];
  SeqCallStatus status = options->prefix && *options->prefix
                             ? seq_library_read(call->library, call->lead, options->prefix, SEQ_SPLIT_PREFIX,
                                                prefix, call->result)
                             : SEQ_CALL_OK;
  if (!status && options->prefix && !is_spellable(call, options->prefix))
    return seq_refuse(call->result, SEQ_CALL_BAD_OPTIONS,
                      "the prefix holds something that the vocabulary lacks");
  size_t length = prefix->length / sizeof(int32_t);
  if (length > (size_t)(options->max_length ? options->max_length : MOST_POSITIONS))
    return seq_refuse(call->result, SEQ_CALL_BAD_OPTIONS, "the prefix is longer than max_length");
  *search = (SeqSearch){.max_length = options->max_length ? options->max_length : call->library->horizon,
                        .min_length = options->min_length,
                        .longest_seen = call->library->longest_output,
                        .prefix = {.tokens = prefix->data, .length = (int32_t)length},
                        .beam = options->beam,
                        .length_penalty = options->length_penalty,
                        .temperature = options->temperature,
                        .top_p = options->top_p,
                        .top_k = options->top_k};
  call->random_key = seq_seed_key(options->seed ? options->seed : 1, SEQ_KEY_SAMPLES);
  return status;
}

// With a NUL after it.
static bool spell(const Prediction *call, int32_t port, SeqField tokens, SeqBytes *text) {
  return seq_spell_tokens(&call->model->ports[port], seq_baked_spelling, &call->library->ports[port],
                          tokens.tokens, tokens.length, text) &&
         seq_bytes_append(text, "", 1);
}

// Characters with spaces around them would be read without, so they get the score of that reading, as they do
// in an executable. One that holds `<unk>` cannot be read back.
static bool score_as_read(const Prediction *call, SeqBatch batch, const SeqSearch *search,
                          SeqHypothesis *hypothesis) {
  SeqField output = hypothesis->output;
  for (int32_t at = 0; at < output.length; at++)
    if (output.tokens[at] == SEQ_UNKNOWN_TOKEN) return true;
  SeqBytes text = {0}, tokens = {0};
  SeqFound again = {0};
  bool ok = spell(call, call->lead, output, &text) &&
            !seq_library_read(call->library, call->lead, text.data, SEQ_SPLIT_TEXT, &tokens, call->result);
  if (ok && !seq_text_equal(seq_bytes_text(&tokens), (SeqText){(const char *)output.tokens,
                                                               (size_t)output.length * sizeof(int32_t)})) {
    call->fields[call->lead] =
        (SeqField){.tokens = tokens.data, .length = (int32_t)(tokens.length / sizeof(int32_t))};
    ok = seq_search_by_steps((SeqEnsemble){&call->machine, 1}, batch,
                             &(SeqSearch){.is_forced = true, .length_penalty = search->length_penalty},
                             &again);
    if (ok) hypothesis->score = again.each->score;
  }
  seq_found_release(&again);
  seq_bytes_release(&text);
  seq_bytes_release(&tokens);
  return ok;
}

// Takes an output away from the hypothesis.
static bool hand_over(const Prediction *call, int32_t index, SeqHypothesis *best) {
  SeqCallResult *result = &call->answers[index];
  const SeqPort *port = &call->model->ports[index];
  const SeqBakedPort *baked = &call->library->ports[index];
  SeqBytes text = {0};
  if (baked->size && !spell(call, index, best->output, &text)) {
    seq_bytes_release(&text);
    return false;
  }
  *result = (SeqCallResult){best->score, (size_t)best->output.length, .text = text.data};
  if (baked->size) {
    result->tokens = (int32_t *)best->output.tokens;
    if (best->is_cut) result->tokens[result->length] = CUT_MARK;
  } else {
    result->numbers = port->level_count ? best->levels : (float *)best->output.numbers;
    size_t rows = result->length * (size_t)(port->level_count ? port->level_count : 1);
    seq_restore_units(&baked->units, port->width, result->numbers, rows * (size_t)port->width);
  }
  if (port->level_count)
    best->levels = NULL;
  else
    best->output = (SeqField){0};
  return true;
}

static bool decode(const Prediction *call, SeqSearch search) {
  const SeqModel *model = call->model;
  const SeqPort *lead = &model->ports[call->lead];
  bool rereads =
      lead->kind == SEQ_PORT_CHARS && lead->form != SEQ_FORM_CTC && seq_port_has_end(model, call->lead);
  if (rereads) search.n_best = search.beam;
  SeqBatch batch = {&(SeqExample){.fields = call->fields}, 1, call->random_key};
  SeqFound found = {0};
  bool ok = call->library->search((SeqEnsemble){&call->machine, 1}, batch, &search, &found);
  SeqHypothesis *best = found.each;
  for (int32_t i = 0; ok && rereads && i < found.count; i++) {
    ok = score_as_read(call, batch, &search, &found.each[i]);
    if (found.each[i].score > best->score) best = &found.each[i];
  }
  if (ok) seq_keep_first_pieces(call->library->weights, batch.examples, best);
  for (int32_t port = model->input_count; ok && port < model->port_count; port++)
    ok = hand_over(call, port, seq_answer(model, best, port));
  seq_found_release(&found);
  return ok;
}

static SeqCallStatus answer(Prediction *call, const SeqGiven *inputs, const SeqCallOptions *options) {
  if (!call->answers || !call->values || !call->fields || !call->machine)
    return seq_lack_memory(call->result);
  SeqSearch search;
  SeqCallStatus status = take_options(call, options, &search);
  for (int32_t index = 0; !status && index < call->model->input_count; index++) {
    const SeqPort *port = &call->model->ports[index];
    status = take_input(call, index, inputs[port->is_nested ? port->parent : index]);
  }
  return status || decode(call, search) ? status : seq_lack_memory(call->result);
}

int seq_library_predict(const SeqLibrary *library, const SeqGiven *inputs, const void *options,
                        void *const *results) {
  SeqFloatMode mode = seq_enter_float_mode();
  const SeqModel *model = library->weights->model;
  SeqCallOptions chosen = {0};
  SeqCallResult failure = {0};
  if (options) memcpy(&chosen, options, sizeof chosen);
  Prediction call = {library,
                     model,
                     model->lead,
                     &failure,
                     calloc((size_t)model->port_count, sizeof(SeqCallResult)),
                     calloc(2 * (size_t)model->port_count, sizeof(SeqBytes)),
                     calloc((size_t)model->port_count, sizeof(SeqField)),
                     .machine = seq_machine_new(library->weights)};
  SeqCallStatus status = answer(&call, inputs, &chosen);
  for (int32_t port = model->input_count; port < model->port_count; port++) {
    void *result = results[port - model->input_count];
    if (result) memcpy(result, status ? &failure : &call.answers[port], sizeof failure);
    if (call.answers && (status || !result)) seq_library_release(&call.answers[port]);
  }
  for (int32_t port = 0; call.values && port < 2 * model->port_count; port++)
    seq_bytes_release(&call.values[port]);
  free(call.answers);
  free(call.values);
  free(call.fields);
  seq_machine_free(call.machine);
  seq_leave_float_mode(mode);
  return (int)status;
}

bool seq_library_is_cut(const void *result) {
  SeqCallResult found;
  memcpy(&found, result, sizeof found);
  return found.tokens && found.tokens[found.length] == CUT_MARK;
}

void seq_library_release(void *result) {
  SeqCallResult found;
  memcpy(&found, result, sizeof found);
  free(found.text);
  free(found.tokens);
  free(found.numbers);
  memset(result, 0, sizeof found);
}
