// Examples' numbers go to their ports as they lie. A table's rows are spelt one at a time, since dates,
// groups and the rest are settled on fields of text.
#include "formats/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static int32_t form_at(const SeqMemoryColumn *column, int64_t row) {
  return column->forms ? column->forms[row] : SEQ_MEMORY_PLAIN;
}

static SeqSpan span_at(const SeqMemoryColumn *column, int64_t row) {
  return column->starts ? (SeqSpan){column->starts[row], column->starts[row + 1] - column->starts[row]}
                        : (SeqSpan){row, 1};
}

static bool find_text(const SeqMemoryColumn *column, const SeqLine *line, SeqText *text, SeqError *error) {
  SeqSpan span = span_at(column, line->number - 1);
  *text = (SeqText){(const char *)column->values + span.first, (size_t)span.count - 1};
  const char *flaw = seq_text_find_flaw(*text);
  return !flaw || seq_fail_at(error, line, NULL, "`%s` holds %s, which is no text", column->name,
                              *flaw ? "bytes that are not UTF-8, or a lone surrogate" : "a NUL");
}

// Examples

typedef struct {
  int64_t part; // the next of the example, counted from 0
  int32_t port_count;
  json_t *parsed[]; // [ports]
} Examples;

static void close_examples(void *state) {
  Examples *examples = state;
  for (int32_t port = 0; port < examples->port_count; port++) json_decref(examples->parsed[port]);
  free(examples);
}

static bool check_shape(const SeqLine *line, const SeqPort *port, int64_t count, int32_t form,
                        SeqError *error) {
  bool is_vector = port->kind == SEQ_PORT_VECTOR;
  if (is_vector ? count == port->width : count == 0 || (form ? form : 1) == port->width)
    return count / port->width <= SEQ_MAX_POSITIONS ||
           seq_fail_at(error, line, NULL, "`%s` has more than %d positions", port->name, SEQ_MAX_POSITIONS);
  if (is_vector)
    return seq_fail_at(error, line, NULL, "`%s` needs %d number%s, found %" PRId64, port->name, port->width,
                       seq_plural(port->width), count);
  return seq_fail_at(error, line, NULL, "`%s` needs the shape (positions, %d), found (%" PRId64 ",%s%.0d)",
                     port->name, port->width, count / (form ? form : 1), form ? " " : "", form);
}

// Sets *goes_on if a series has more than this part.
static bool take_numbers(const SeqParser *parser, int32_t index, SeqCell *cell, bool *goes_on,
                         SeqError *error) {
  const SeqMemoryColumn *column = &parser->source.memory->columns[index];
  const SeqPort *port = &parser->model->ports[index];
  int64_t row = parser->line.number - 1, part = ((const Examples *)parser->state)->part;
  SeqSpan span = span_at(column, row);
  if (part == 0 && !check_shape(&parser->line, port, span.count, form_at(column, row), error)) return false;
  int64_t most = (int64_t)(1 + (SEQ_PART_VALUES / port->width)) * port->width, first = part * most;
  if (part > 0 && first >= span.count) return true;
  int64_t count = span.count - first < most ? span.count - first : most;
  const float *numbers = (const float *)column->values + span.first + first;
  *cell = (SeqCell){.line = &parser->line, .numbers = numbers, .count = (size_t)count};
  *goes_on |= first + count < span.count;
  for (int64_t i = 0; i < count; i++)
    if (isinf(numbers[i]))
      return seq_fail_at(error, &parser->line, NULL,
                         "`%s` holds a number that is not finite as a 32-bit float, at [%" PRId64 "]",
                         port->name, port->kind == SEQ_PORT_VECTOR ? i : (first + i) / port->width);
  return true;
}

static bool take_cell(SeqParser *parser, int32_t port, SeqCell *cell, bool *goes_on, SeqError *error) {
  Examples *examples = parser->state;
  const SeqMemoryColumn *column = &parser->source.memory->columns[port];
  if (!column->values)
    return port >= parser->port_count || parser->model->ports[port].is_nested ||
           seq_fail(error, SEQ_BAD_DATA, "%s has no values for `%s`", parser->line.file, column->name);
  int32_t form = form_at(column, parser->line.number - 1);
  if (column->kind == SEQ_MEMORY_FLOATS && form != SEQ_MEMORY_MISSING)
    return take_numbers(parser, port, cell, goes_on, error);
  if (examples->part > 0) return true;
  *cell = (SeqCell){.line = &parser->line, .json = form == SEQ_MEMORY_MISSING ? json_null() : NULL};
  if (cell->json) return true;
  if (!find_text(column, cell->line, &cell->text, error)) return false;
  if (form == SEQ_MEMORY_PLAIN) return true;
  json_decref(examples->parsed[port]);
  return (cell->json = examples->parsed[port] = seq_json_parse(cell->line, cell->text, error));
}

static bool open_examples(SeqParser *parser, SeqError *error) {
  int32_t count = parser->model->port_count;
  Examples *examples = parser->state = calloc(1, sizeof *examples + ((size_t)count * sizeof(json_t *)));
  if (!examples) return seq_out_of_memory(error);
  examples->port_count = count;
  parser->line = (SeqLine){.file = parser->source.memory->name, .text = seq_text("")};
  parser->traits.is_one_sequence = parser->source.memory->layout == SEQ_MEMORY_ONE_SEQUENCE;
  return true;
}

static SeqRead next_example(SeqParser *parser, bool wait, SeqCell *cells, SeqError *error) {
  (void)wait;
  if (!parser->state && !open_examples(parser, error)) return SEQ_READ_FAILED;
  Examples *examples = parser->state;
  if (examples->part == 0 && parser->line.number == parser->source.memory->row_count) return SEQ_READ_END;
  parser->line.number += examples->part == 0;
  bool goes_on = false;
  // A forecast's output shows where the data ends.
  int32_t count = parser->source.cut.horizon ? examples->port_count : seq_count_wanted(parser);
  for (int32_t port = 0; port < count; port++)
    if (!take_cell(parser, port, &cells[port], &goes_on, error)) return SEQ_READ_FAILED;
  examples->part = goes_on ? examples->part + 1 : 0;
  return goes_on ? SEQ_READ_PART : SEQ_READ_ONE;
}

const SeqFormat seq_memory_format = {{NULL}, next_example, close_examples, NULL};

// Tables

enum { NUMERAL_BYTES = 32 };

static bool add_text(SeqBytes *bytes, const char *text) {
  return seq_bytes_append(bytes, text, strlen(text));
}

// Nine digits tell every float from its neighbours. With no decimal mark, no flag or other field can change
// how they are read.
static bool add_float(SeqBytes *bytes, float number, const char *missing) {
  if (isnan(number)) return add_text(bytes, missing);
  char text[NUMERAL_BYTES];
  if (isinf(number) || (number == floorf(number) && fabsf(number) < 1e9F)) {
    (void)snprintf(text, sizeof text, "%.0f", number);
  } else {
    int exponent = (int)floor(log10(fabs((double)number))) - 8;
    (void)snprintf(text, sizeof text, "%llde%d", llround(number / pow(10, exponent)), exponent);
  }
  return add_text(bytes, text);
}

static bool add_array(SeqBytes *bytes, const float *numbers, int64_t count, int32_t width) {
  bool ok = add_text(bytes, "[");
  for (int64_t i = 0; ok && i < count; i += width ? width : 1)
    ok = add_text(bytes, i ? "," : "") &&
         (width ? add_array(bytes, numbers + i, width, 0) : add_float(bytes, numbers[i], "null"));
  return ok && add_text(bytes, "]");
}

static bool add_double(SeqBytes *bytes, double number) {
  char text[NUMERAL_BYTES];
  (void)snprintf(text, sizeof text, "%.15g", number);
  if (strtod(text, NULL) != number) (void)snprintf(text, sizeof text, "%.17g", number);
  return isnan(number) || add_text(bytes, text);
}

static bool add_number(SeqBytes *bytes, const SeqMemoryColumn *column, int64_t row) {
  SeqSpan span = span_at(column, row);
  if (column->kind == SEQ_MEMORY_DOUBLES) return add_double(bytes, ((const double *)column->values)[row]);
  if (column->kind == SEQ_MEMORY_FLOATS) {
    const float *numbers = (const float *)column->values + span.first;
    int32_t width = form_at(column, row);
    return span.count == 1 && !width ? add_float(bytes, *numbers, "")
                                     : add_array(bytes, numbers, span.count, width);
  }
  char text[NUMERAL_BYTES];
  (void)snprintf(text, sizeof text, "%" PRId64, ((const int64_t *)column->values)[row]);
  return add_text(bytes, text);
}

static bool add_field(SeqBytes *bytes, const SeqMemoryColumn *column, const SeqLine *line, SeqError *error) {
  if (line->number == 0) return add_text(bytes, column->name) || seq_out_of_memory(error);
  if (form_at(column, line->number - 1) == SEQ_MEMORY_MISSING) return true;
  if (column->kind != SEQ_MEMORY_TEXTS)
    return add_number(bytes, column, line->number - 1) || seq_out_of_memory(error);
  SeqText text;
  return find_text(column, line, &text, error) &&
         (seq_bytes_append(bytes, text.start, text.length) || seq_out_of_memory(error));
}

bool seq_spell_memory_row(SeqSpeltRow *spelt, const SeqMemoryData *data, SeqLine *line, SeqRow *row,
                          SeqError *error) {
  SeqText *fields = seq_bytes_zeros(&spelt->fields, (size_t)data->column_count * sizeof *fields);
  if (!fields) return seq_out_of_memory(error);
  spelt->text.length = 0;
  for (int32_t i = 0; i < data->column_count; i++) {
    size_t before = spelt->text.length;
    if (!add_field(&spelt->text, &data->columns[i], line, error)) return false;
    fields[i].length = spelt->text.length - before;
    if (!seq_bytes_append(&spelt->text, "", 1)) return seq_out_of_memory(error);
  }
  const char *next = spelt->text.data;
  for (int32_t i = 0; i < data->column_count; next += fields[i++].length + 1) fields[i].start = next;
  line->text = (SeqText){spelt->text.data, spelt->text.length - 1};
  line->is_in_memory = true;
  *row = (SeqRow){line, fields, data->column_count};
  return true;
}
