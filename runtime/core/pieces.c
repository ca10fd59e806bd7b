#include "core/pieces.h"

#include <string.h>

int32_t seq_count_words(const SeqField *pieces) {
  int32_t count = 0;
  for (int32_t at = 0; at < pieces->length; at++) count += !seq_is_later_piece(pieces, at);
  return count;
}

bool seq_spread_over_pieces(const SeqModel *model, int32_t port, const SeqField *pieces, SeqField *field,
                            SeqSpread *room) {
  size_t width = (size_t)model->ports[port].width, count = (size_t)pieces->length * width;
  bool is_output = port >= model->input_count;
  float *values = seq_bytes_zeros(&room->values, (count + 1) * sizeof *values); // or tokens, of the same size
  uint8_t *missing = seq_bytes_zeros(&room->missing, count + 1);
  if (!values || !missing) return false;
  size_t from = 0;
  for (int32_t at = 0; at < pieces->length; at++) {
    bool is_later = seq_is_later_piece(pieces, at);
    size_t to = (size_t)at * width;
    if (at > 0 && !is_later) from += width;
    memcpy(values + to, field->numbers + from, width * sizeof *values);
    if (is_later && is_output)
      memset(missing + to, 1, width);
    else if (field->missing)
      memcpy(missing + to, field->missing + from, width);
  }
  *field = (SeqField){
      .numbers = values, .length = pieces->length, .missing = is_output || field->missing ? missing : NULL};
  return true;
}

void seq_spread_release(SeqSpread *room) {
  seq_bytes_release(&room->values);
  seq_bytes_release(&room->missing);
}

// `rows` may be NULL.
static void keep_rows(float *rows, int32_t width, const SeqField *pieces) {
  float *to = rows;
  for (int32_t at = 0; rows && at < pieces->length; at++) {
    if (seq_is_later_piece(pieces, at)) continue;
    memmove(to, rows + ((size_t)at * (size_t)width), (size_t)width * sizeof *rows);
    to += width;
  }
}

void seq_keep_first_pieces(const SeqWeights *weights, const SeqExample *example, SeqHypothesis *hypothesis) {
  const SeqModel *model = weights->model;
  for (int32_t index = model->input_count; index < model->port_count; index++) {
    const SeqField *pieces = seq_pieces_under(model, example, index);
    if (!pieces) continue;
    const SeqPort *port = &model->ports[index];
    SeqHypothesis *answer = seq_answer(model, hypothesis, index);
    keep_rows((float *)answer->output.numbers, port->width, pieces);
    keep_rows(answer->levels, port->level_count * port->width, pieces);
    keep_rows(answer->probabilities, weights->vocabulary_sizes[index], pieces);
    keep_rows(answer->alignment, answer->memory_length, pieces);
    answer->output.length = seq_count_words(pieces);
    if (port->vocabulary >= 0) ((int32_t *)answer->output.tokens)[answer->output.length] = 0;
  }
}
