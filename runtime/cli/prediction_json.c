#include "cli/outputs.h"
#include "cli/prediction.h"
#include "cli/print.h"

static json_t *json_text(SeqText text) { return json_stringn(text.start, text.length); }

static json_t *json_rows(const float *numbers, int32_t count, int32_t width) {
  json_t *rows = json_array();
  for (int32_t i = 0; rows && i < count; i++)
    rows = with_item(rows, json_vector(numbers + ((size_t)i * (size_t)width), width));
  return rows;
}

json_t *json_position(const SeqPort *port, const float *numbers) {
  return port->level_count ? json_rows(numbers, port->level_count, port->width)
                           : json_vector(numbers, port->width);
}

static json_t *json_tokens(Prediction prediction, int32_t port, SeqField field) {
  json_t *tokens = json_array();
  for (int32_t i = 0; tokens && i < field.length; i++)
    tokens =
        with_item(tokens, json_text(seq_vocabulary_spelling(tokens_of(prediction, port), field.tokens[i])));
  return tokens;
}

bool hand_over_numbers(Prediction prediction, int32_t port) {
  const SeqHypothesis *answer = answer_for(prediction, port);
  return seq_bytes_append(
      &prediction.block->outputs[port - prediction.model->input_count].numbers, seq_shown_numbers(answer),
      (size_t)answer->output.length * seq_shown_width(&prediction.model->ports[port]) * sizeof(float));
}

static json_t *json_handed_over(Prediction prediction, int32_t port) {
  if (!hand_over_numbers(prediction, port)) return NULL;
  OutputNumbers *output = &prediction.block->outputs[port - prediction.model->input_count];
  size_t first = output->answered;
  output->answered = output->numbers.length;
  return json_pack("[II]", (json_int_t)(first / sizeof(float)),
                   (json_int_t)((output->answered - first) / sizeof(float)));
}

// An output as JSON Lines data would give it.
static json_t *json_output(Prediction prediction, int32_t index) {
  const SeqPort *port = &prediction.model->ports[index];
  const SeqHypothesis *answer = answer_for(prediction, index);
  if (port->kind == SEQ_PORT_LABELS) return json_tokens(prediction, index, answer->output);
  if (seq_port_has_tokens(port)) {
    const SeqBytes *text = spell_output(prediction, index);
    return text ? json_text(seq_bytes_text(text)) : NULL;
  }
  if (prediction.block->outputs) return json_handed_over(prediction, index);
  if (port->kind == SEQ_PORT_VECTOR) return json_position(port, seq_shown_numbers(answer));
  json_t *positions = json_array();
  for (int32_t at = 0; positions && at < answer->output.length; at++)
    positions = with_item(
        positions, json_position(port, seq_shown_numbers(answer) + ((size_t)at * seq_shown_width(port))));
  return positions;
}

// Probabilities

static json_t *json_distribution(Prediction prediction, int32_t port, int32_t position) {
  json_t *object = json_object();
  for (int32_t label = 0; label < tokens_of(prediction, port)->size; label++) {
    SeqText name = seq_vocabulary_spelling(tokens_of(prediction, port), label);
    if (json_object_setn_new(object, name.start, name.length,
                             json_finite(probability_at(prediction, port, position, label))) == 0)
      continue;
    json_decref(object);
    return NULL;
  }
  return object;
}

static json_t *json_distributions(Prediction prediction, int32_t port) {
  if (prediction.model->ports[port].kind == SEQ_PORT_LABEL) return json_distribution(prediction, port, 0);
  json_t *positions = json_array();
  for (int32_t at = 0; positions && at < answer_for(prediction, port)->output.length; at++)
    positions = with_item(positions, json_distribution(prediction, port, at));
  return positions;
}

static json_t *json_probabilities(Prediction prediction) {
  const SeqModel *model = prediction.model;
  if (seq_output_count(model) == 1) return json_distributions(prediction, model->input_count);
  json_t *object = json_object();
  for (int32_t port = model->input_count; port < model->port_count; port++)
    if (seq_port_has_classes(&model->ports[port]))
      object = with_key(object, model->ports[port].name, json_distributions(prediction, port));
  return object;
}

// Alignments

// The text does not show which pieces an alignment's rows and columns stand for.
static json_t *with_pieces(json_t *object, const char *key, Prediction prediction, int32_t port,
                           SeqField field) {
  if (prediction.model->ports[port].kind != SEQ_PORT_PIECES) return object;
  return with_key(object, key_beside_outputs(prediction.model, key, NULL).text,
                  json_tokens(prediction, port, field));
}

static json_t *with_alignment(json_t *object, Prediction prediction) {
  const SeqHypothesis *lead = prediction.hypothesis;
  SeqFraming memory = seq_attended(prediction.decoder);
  object = with_pieces(object, "input_pieces", prediction, memory.port,
                       prediction.block->batch.examples[prediction.example].fields[memory.port]);
  object = with_pieces(object, "output_pieces", prediction, prediction.model->lead, lead->output);
  if (memory.hop > 1)
    object = with_key(object, key_beside_outputs(prediction.model, "alignment_hop", NULL).text,
                      json_integer(memory.hop));
  return with_key(object, key_beside_outputs(prediction.model, "alignment", "alignments").text,
                  json_rows(lead->alignment, lead->output.length, lead->memory_length));
}

// Forecasts

static bool has_horizon_rows(const SeqPort *port) { return port->kind != SEQ_PORT_LABEL; }

// The keys that say what a forecast is of. A label is that of the horizon's last row.
static json_t *with_forecast_place(json_t *object, Prediction prediction) {
  const AnswerBatch *block = prediction.block;
  const AnswerContext *question = prediction.question;
  int32_t horizon = prediction_cut(block->options, block->instance->vocabularies).horizon;
  if (!horizon || !question->times) return object;
  const SeqTime *ahead = question->times + question->rows.count;
  json_t *times = some_output(prediction.model, has_horizon_rows)
                      ? json_array()
                      : json_time(ahead[horizon - 1], block->traits->time_style);
  for (int32_t i = 0; json_is_array(times) && i < horizon; i++)
    times = with_item(times, json_time(ahead[i], block->traits->time_style));
  object = with_key(object, key_beside_outputs(prediction.model, "time", "times").text, times);
  if (!block->traits->facts.group) return object;
  return with_key(object, key_beside_outputs(prediction.model, "group", "groups").text,
                  json_text(question->origin));
}

// The whole

json_t *json_prediction(Prediction prediction) {
  const SeqModel *model = prediction.model;
  const Options *options = prediction.block->options;
  const SeqHypothesis *lead = prediction.hypothesis;
  json_t *object = json_object();
  for (int32_t port = model->input_count; port < model->port_count; port++)
    object = with_key(object, model->ports[port].name, json_output(prediction, port));
  object = with_file(with_forecast_place(object, prediction), prediction.block, prediction.question);
  if (prediction.decoder->shows_scores) {
    object = with_key(object, key_beside_outputs(model, "score", "scores").text, json_finite(lead->score));
    object = with_key(object, key_beside_outputs(model, "log_probability", NULL).text,
                      json_finite(lead->log_probability));
    if (lead->is_cut) object = with_key(object, key_beside_outputs(model, "cut_off", NULL).text, json_true());
  }
  if (options->probabilities.origin)
    object = with_key(object, key_beside_outputs(model, "probabilities", "class_probabilities").text,
                      json_probabilities(prediction));
  return options->alignments.origin ? with_alignment(object, prediction) : object;
}

// With unknown words replaced, two outputs may have become one.
json_t *json_predictions(Prediction prediction, const SeqFound *found) {
  json_t *list = json_array(), *seen = json_object();
  for (int32_t i = 0; list && i < found->count; i++) {
    prediction.hypothesis = &found->each[i];
    json_t *item = json_prediction(prediction);
    const char *text =
        json_string_value(json_object_get(item, prediction.model->ports[prediction.model->lead].name));
    if (text && json_object_get(seen, text)) {
      json_decref(item);
      continue;
    }
    if (text) json_object_set_new(seen, text, json_true());
    list = with_item(list, item);
  }
  json_decref(seen);
  return list;
}
