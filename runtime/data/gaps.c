#include "data/gaps.h"

#include "core/missing.h"

static const float codes[] = {-999, -999.9F, -999.99F, -9999, -9999.9F, -9999.99F, -99999, -999999};
// A code is taken for a reading if the column has others that are half as low.
static const float highest_of_note = -499;

typedef struct {
  float code, least_other;
  SeqLine line; // of the first code, without its text
} Component;

static bool note_low(SeqGaps *gaps, const SeqPort *port, size_t component, float number,
                     const SeqLine *line) {
  if (!gaps->codes.length && !seq_bytes_zeros(&gaps->codes, (size_t)port->width * sizeof(Component)))
    return false;
  Component *own = (Component *)gaps->codes.data + component;
  bool is_code = false;
  for (size_t i = 0; i < sizeof codes / sizeof *codes; i++) is_code |= number == codes[i];
  if (!is_code) own->least_other = fminf(own->least_other, number);
  if (is_code && number < own->code)
    *own = (Component){number, own->least_other, {.file = line->file, .number = line->number}};
  return true;
}

bool seq_gaps_note(SeqGaps *gaps, const SeqPort *port, const float *numbers, size_t first, size_t count,
                   const SeqLine *line) {
  int is_plain = !port->missing;
  for (size_t at = first; at < first + count; at++) is_plain &= numbers[at] > highest_of_note;
  for (size_t at = first; !is_plain && at < first + count; at++) {
    gaps->has_missing |= seq_is_missing(port, numbers[at]);
    if (!port->missing && numbers[at] <= highest_of_note &&
        !note_low(gaps, port, at % (size_t)port->width, numbers[at], line))
      return false;
  }
  return true;
}

bool seq_gaps_check_codes(const SeqGaps *gaps, const SeqPort *port, SeqError *error) {
  const Component *components = gaps->codes.data;
  for (int32_t i = 0; gaps->codes.length && i < port->width; i++)
    if (components[i].code < 2 * components[i].least_other)
      return seq_doubt_at(
          error, &components[i].line, NULL,
          "`%s` holds %g, far below its other numbers; if that stands for a missing one, give each port "
          "that reads it `missing: %g`, and if it is a reading, `missing: none`",
          seq_column_name(port, seq_column_count(port) == port->width ? i : 0), components[i].code,
          components[i].code);
  return true;
}

static void fill_tokens(int32_t *tokens, size_t count, int32_t *last, uint8_t *marks) {
  for (size_t at = 0; at < count; at++) {
    marks[at] = tokens[at] < 0 ? (uint8_t)-tokens[at] : 0;
    // A new label may be a sequence's first.
    tokens[at] = *last = tokens[at] == SEQ_MISSING_TOKEN ? *last : marks[at] ? 0 : tokens[at];
  }
}

bool seq_gaps_fill(SeqGaps *gaps, const SeqPort *port, SeqBytes *values, bool is_first,
                   const uint8_t **marks) {
  size_t count = values->length / sizeof(float), row_bytes = (size_t)port->width * sizeof(float);
  *marks = NULL;
  if (!seq_bytes_reserve(&gaps->last, row_bytes)) return false;
  for (int32_t i = 0; is_first && i < port->width; i++) ((float *)gaps->last.data)[i] = NAN;
  if (is_first && port->vocabulary >= 0) *(int32_t *)gaps->last.data = gaps->stand_in;
  if (!gaps->has_missing) {
    if (count > 0) memcpy(gaps->last.data, (char *)values->data + values->length - row_bytes, row_bytes);
    return true;
  }
  gaps->has_missing = false;
  if (!(*marks = seq_bytes_zeros(&gaps->marks, count))) return false;
  if (port->vocabulary < 0)
    seq_fill_missing(port, values->data, count, gaps->last.data, gaps->marks.data);
  else
    fill_tokens(values->data, count, gaps->last.data, gaps->marks.data);
  return true;
}

void seq_gaps_release(SeqGaps *gaps) {
  seq_bytes_release(&gaps->marks);
  seq_bytes_release(&gaps->last);
  seq_bytes_release(&gaps->codes);
}
