#include "library/inputs.h"

#include "core/missing.h"
#include "core/pieces.h"
#include "core/spell.h"
#include "library/reading.h"
#include "library/vocabulary.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  const SeqLibrary *library;
  const SeqModel *model;
  SeqField *fields;
  SeqBytes *values;
  SeqCallResult *result; // holds any error
} Intake;

// One example's part of a SeqGiven.
typedef struct {
  const void *data;
  size_t length;
  bool is_split;
} Value;

static bool fill_missing(const Intake *call, int32_t index, size_t count) {
  const SeqPort *port = &call->model->ports[index];
  float *last = malloc((size_t)port->width * sizeof *last);
  uint8_t *missing = seq_bytes_zeros(&call->values[call->model->port_count + index], count);
  bool ok = last && missing;
  for (int32_t i = 0; ok && i < port->width; i++) last[i] = NAN;
  if (ok) seq_fill_missing(port, call->values[index].data, count, last, missing);
  free(last);
  return ok;
}

static SeqCallStatus take_array(const Intake *call, int32_t index, Value given) {
  const SeqPort *port = &call->model->ports[index];
  const SeqBakedPort *baked = &call->library->ports[index];
  SeqBytes *value = &call->values[index];
  size_t count = 0;
  if (given.length > SEQ_MOST_GIVEN_POSITIONS ||
      __builtin_mul_overflow(given.length, (size_t)port->width, &count) || count > SIZE_MAX / sizeof(float) ||
      !seq_bytes_append(value, given.data, count * sizeof(float)))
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

static SeqCallStatus take_text(const Intake *call, int32_t index, Value given) {
  SeqBytes *value = &call->values[index];
  if (!given.is_split)
    return seq_library_read(call->library, index, given.data, SEQ_SPLIT_TEXT, value, call->result);
  if (given.length > SEQ_MOST_GIVEN_POSITIONS) return seq_lack_memory(call->result);
  const char *const *spellings = (const char *const *)given.data;
  SeqCallStatus status = SEQ_CALL_OK;
  for (size_t i = 0; !status && i < given.length; i++)
    status = spellings[i]
                 ? seq_library_read(call->library, index, spellings[i], SEQ_SPLIT_NOT, value, call->result)
                 : seq_refuse(call->result, SEQ_CALL_BAD_INPUT, "a token is NULL");
  return status;
}

// The executable cuts words so that just their first pieces have SentencePiece's space.
static SeqCallStatus find_words(const Intake *call, int32_t index) {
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

static SeqCallStatus spread(const Intake *call, int32_t index) {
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

static SeqCallStatus take_input(const Intake *call, int32_t index, const SeqGiven *all, size_t example) {
  const SeqPort *port = &call->model->ports[index];
  const SeqBytes *value = &call->values[index];
  bool is_text = port->vocabulary >= 0 && port->kind != SEQ_PORT_PIECES;
  bool has_length = is_text ? all->is_split : port->axis >= 0;
  if (!all->values || (has_length && !all->lengths))
    return seq_refuse(call->result, SEQ_CALL_BAD_INPUT, "an input is NULL");
  Value given = {NULL, has_length ? all->lengths[example] : 1, all->is_split};
  memcpy((void *)&given.data, (const char *)all->values + (example * sizeof given.data), sizeof given.data);
  if (!given.data && given.length) return seq_refuse(call->result, SEQ_CALL_BAD_INPUT, "an input is NULL");
  SeqCallStatus status = (is_text ? take_text : take_array)(call, index, given);
  if (status) return status;
  size_t length = value->length / sizeof(float) / (size_t)port->width;
  if (length > SEQ_MOST_GIVEN_POSITIONS) return seq_lack_memory(call->result);
  call->fields[index] = (SeqField){.tokens = value->data,
                                   .length = (int32_t)length,
                                   .missing = call->values[call->model->port_count + index].data};
  if (port->is_cut_by_word) return find_words(call, index);
  if (seq_lies_along_pieces(call->model->ports, index)) return spread(call, index);
  if (port->axis >= 0 && call->fields[port->axis].length != (int32_t)length)
    return seq_refuse(call->result, SEQ_CALL_BAD_INPUT, "inputs that lie along each other differ in length");
  return SEQ_CALL_OK;
}

SeqCallStatus seq_inputs_take(SeqInputs *inputs, const SeqLibrary *library, const SeqGiven *given,
                              size_t example, SeqCallResult *failure) {
  const SeqModel *model = library->weights->model;
  inputs->fields = calloc((size_t)model->port_count, sizeof *inputs->fields);
  inputs->values = calloc(2 * (size_t)model->port_count, sizeof *inputs->values);
  if (!inputs->fields || !inputs->values) return seq_lack_memory(failure);
  Intake call = {library, model, inputs->fields, inputs->values, failure};
  SeqCallStatus status = SEQ_CALL_OK;
  for (int32_t index = 0; !status && index < model->input_count; index++) {
    const SeqPort *port = &model->ports[index];
    status = take_input(&call, index, &given[port->is_nested ? port->parent : index], example);
  }
  return status;
}

void seq_inputs_release(SeqInputs *inputs, const SeqModel *model) {
  for (int32_t i = 0; inputs->values && i < 2 * model->port_count; i++) seq_bytes_release(&inputs->values[i]);
  free(inputs->values);
  free(inputs->fields);
  *inputs = (SeqInputs){0};
}
