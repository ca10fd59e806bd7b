// Reads vectors and series from cells.
#include "data/values.h"

#include "formats/sound_file.h"

#include <math.h>
#include <stdio.h>

// Where one cell's numbers go.
typedef struct {
  const SeqCell *cell;
  const SeqPort *port;
  bool is_vector; // or one position of a series
  SeqNumerals *numerals;
  SeqBytes *numbers;
  SeqError *error;
} Sink;

static bool add(const Sink *sink, float number) {
  return seq_bytes_append(sink->numbers, &number, sizeof number) || seq_out_of_memory(sink->error);
}

static bool add_missing_vector(const Sink *sink) {
  for (int32_t i = 0; i < sink->port->width; i++)
    if (!add(sink, NAN)) return false;
  return true;
}

static bool wrong_width(const Sink *sink, const char *at, size_t position, size_t count) {
  const SeqPort *port = sink->port;
  if (sink->is_vector)
    return seq_fail_at(sink->error, sink->cell->line, at, "`%s` needs %d number%s, found %zu%s", port->name,
                       port->width, seq_plural(port->width), count,
                       count == 1 && !port->from ? "; `from: [\"A\", \"B\"]` gives a port several columns"
                                                 : "");
  return seq_fail_at(sink->error, sink->cell->line, at,
                     "`%s` needs %d number%s at each position, found %zu at position %zu", port->name,
                     port->width, seq_plural(port->width), count, position + 1);
}

// JSON

static bool add_numeral(const Sink *sink, SeqText text);

// Exports from a table often have their numbers as strings.
static bool add_json_number(const Sink *sink, const json_t *value) {
  if (json_is_null(value)) return add(sink, NAN);
  if (json_is_string(value)) return add_numeral(sink, seq_text_trim(seq_text(json_string_value(value))));
  if (!json_is_number(value)) return seq_wrong_kind(sink->cell, sink->port, "a number", value, sink->error);
  float number = (float)json_number_value(value);
  return isfinite(number) ? add(sink, number)
                          : seq_fail_at(sink->error, sink->cell->line, sink->cell->text.start,
                                        "`%s` holds %g, which is not finite as a 32-bit float",
                                        sink->port->name, json_number_value(value));
}

// A vector of one may be a bare number.
static bool add_json_vector(const Sink *sink, const json_t *vector, size_t position) {
  if (sink->port->width == 1 && (json_is_number(vector) || json_is_string(vector)))
    return add_json_number(sink, vector);
  if (json_is_null(vector)) return add_missing_vector(sink);
  if (!json_is_array(vector))
    return seq_wrong_kind(sink->cell, sink->port,
                          sink->is_vector ? "an array of numbers" : "an array of numbers at each position",
                          vector, sink->error);
  size_t count = json_array_size(vector);
  if (count != (size_t)sink->port->width) return wrong_width(sink, sink->cell->text.start, position, count);
  for (size_t i = 0; i < count; i++)
    if (!add_json_number(sink, json_array_get(vector, i))) return false;
  return true;
}

static bool add_json(const Sink *sink, const json_t *value) {
  if (sink->is_vector) return add_json_vector(sink, value, 0);
  if (!json_is_array(value))
    return seq_wrong_kind(sink->cell, sink->port, "an array of positions", value, sink->error);
  for (size_t i = 0; i < json_array_size(value); i++)
    if (!add_json_vector(sink, json_array_get(value, i), i)) return false;
  return true;
}

// Text

static bool refuse_numeral(const Sink *sink, SeqText text) {
  const SeqLine *line = sink->cell->line;
  const char *name = sink->port->name;
  char advice[256] = "";
  bool has_digits = false;
  for (size_t i = 0; i < text.length; i++) has_digits |= text.start[i] >= '0' && text.start[i] <= '9';
  if (seq_names_sound(text))
    (void)snprintf(
        advice, sizeof advice, "; %s",
        sink->port->kind == SEQ_PORT_SERIES
            ? "a sound is a whole series, so it needs a row that is an example, and one column for its port"
            : "only a `series` reads a sound. If the fields are in another order, name them with --columns");
  else if (sink->cell->is_position && seq_text_is_name(text, name))
    (void)snprintf(advice, sizeof advice,
                   "; if this is the header, --ignore-lines 1-%lld leaves out what lies above it",
                   (long long)line->number - 1);
  else if (!has_digits && !seq_text_holds(text, '"'))
    (void)snprintf(advice, sizeof advice,
                   "; if that stands for a missing one, give the port `missing: \"%.*s\"`",
                   SEQ_EXCERPT(text));
  else if (sink->cell->is_position && seq_count_numerals(text, " ,;") > 1)
    (void)snprintf(advice, sizeof advice, "; if each row holds a whole series, pass --rows examples");
  return seq_fail_at(sink->error, line, text.start, "`%s` needs a number, found `%.*s`%s", name,
                     SEQ_EXCERPT(text), advice);
}

static bool add_numeral(const Sink *sink, SeqText text) {
  float number = 0;
  if (!seq_numerals_read(sink->numerals, sink->cell->line, text, &number, sink->error)) return false;
  if (isfinite(number)) return add(sink, number);
  if (seq_spells_missing(text, sink->port->missing)) return add(sink, NAN);
  return isinf(number) ? seq_fail_at(sink->error, sink->cell->line, text.start,
                                     "`%s` holds %.*s, which is not finite as a 32-bit float",
                                     sink->port->name, SEQ_EXCERPT(text))
                       : refuse_numeral(sink, text);
}

// Whether a run such as `1,5 2,5` has commas within its numbers. That shows only in how many a vector has.
static bool has_decimal_commas(const Sink *sink, SeqText run) {
  if (sink->numerals->given) return sink->numerals->given == SEQ_DECIMAL_COMMA;
  size_t count = 0;
  for (SeqText word; sink->is_vector && seq_text_take_word(&run, &word); count++)
    if (word.start[0] == ',' || word.start[word.length - 1] == ',') return false;
  return count == (size_t)sink->port->width;
}

// Numbers with commas between them, or else spaces. Sets *count to how many there were.
static bool add_run(const Sink *sink, SeqText run, size_t *count) {
  bool splits_at_commas = seq_text_holds(run, ',') && !has_decimal_commas(sink, run);
  SeqText text;
  for (*count = 0; splits_at_commas ? seq_text_take_until(&run, ',', &text) : seq_text_take_word(&run, &text);
       ++*count) {
    text = seq_text_trim(text);
    if (splits_at_commas && seq_text_holds(text, ' '))
      return seq_fail_at(
          sink->error, sink->cell->line, text.start,
          "`%s` has both commas and spaces between its numbers; if the commas are decimal, pass "
          "--decimal comma",
          sink->port->name);
    if (!add_numeral(sink, text)) return false;
  }
  return true;
}

// Where the comma is the decimal mark, lists are written with semicolons.
static bool add_vector(const Sink *sink, SeqText text) {
  const char *at = text.start;
  size_t count = 0;
  if (sink->port->width == 1 && (sink->cell->is_position || !seq_text_holds(text, ' ')))
    return add_numeral(sink, text);
  if (seq_spells_missing(text, sink->port->missing)) return add_missing_vector(sink);
  if (seq_text_holds(text, ';')) {
    for (SeqText numeral; seq_text_take_until(&text, ';', &numeral); count++)
      if (!add_numeral(sink, seq_text_trim(numeral))) return false;
  } else if (!add_run(sink, text, &count)) {
    return false;
  }
  return count == (size_t)sink->port->width || wrong_width(sink, at, 0, count);
}

// A series is one run of numbers, or has `;` between its positions.
static bool add_series(const Sink *sink, SeqText text) {
  size_t width = (size_t)sink->port->width, count = 0;
  bool has_semicolons = seq_text_holds(text, ';');
  if (!has_semicolons)
    return add_run(sink, text, &count) &&
           (count % width == 0 || wrong_width(sink, text.start, count / width, count % width));
  Sink one = *sink;
  one.is_vector = true;
  SeqText run;
  for (size_t position = 0; seq_text_take_until(&text, ';', &run); position++) {
    if (!add_run(&one, run, &count)) return false;
    if (count != width) return wrong_width(sink, seq_text_trim(run).start, position, count);
  }
  return true;
}

static bool add_cell(const Sink *sink) {
  const SeqCell *cell = sink->cell;
  if (cell->json) return add_json(sink, cell->json);
  SeqText text = seq_text_trim(cell->text);
  if (text.length == 0 || text.start[0] != '[')
    return (sink->is_vector ? add_vector : add_series)(sink, text);
  json_t *value = seq_json_parse(cell->line, text, sink->error);
  bool ok = value && add_json(sink, value);
  json_decref(value);
  return ok;
}

// Columns

// Each column is a series of one component.
static bool interleave(const Sink *sink, const SeqBytes *components) {
  size_t width = (size_t)sink->port->width, length = components->length / sizeof(float) / width;
  const float *numbers = components->data;
  for (size_t at = 0; at < length; at++)
    for (size_t i = 0; i < width; i++)
      if (!add(sink, numbers[(i * length) + at])) return false;
  return true;
}

static bool add_columns(const Sink *sink) {
  SeqPort narrow = *sink->port;
  narrow.width = 1;
  SeqBytes components = {0};
  size_t first_length = 0;
  bool ok = true;
  for (size_t i = 0; ok && i < sink->cell->count; i++) {
    SeqCell part = sink->cell->parts[i];
    part.is_position = sink->is_vector;
    if (seq_column_count(sink->port) > 1) narrow.name = sink->port->from[i];
    size_t before = components.length;
    ok = add_cell(&(Sink){&part, &narrow, sink->is_vector, sink->numerals,
                          sink->is_vector ? sink->numbers : &components, sink->error});
    size_t length = (components.length - before) / sizeof(float);
    if (i == 0) first_length = length;
    ok = ok && (length == first_length ||
                seq_fail_at(sink->error, part.line, part.text.start,
                            "`%s` has %zu position%s, but `%s` has %zu", narrow.name, length,
                            seq_plural((int64_t)length), seq_column_name(sink->port, 0), first_length));
  }
  ok = ok && interleave(sink, &components);
  seq_bytes_release(&components);
  return ok;
}

// Short series leave empty fields at the end of a wide table's rows.
static bool add_fields(const Sink *sink) {
  const SeqCell *cell = sink->cell;
  size_t count = cell->count, width = (size_t)sink->port->width;
  while (count > (sink->is_vector ? width : 0) && seq_text_trim(cell->parts[count - 1].text).length == 0)
    count--;
  if (!sink->is_vector && count % width && count + width - (count % width) <= cell->count)
    count += width - (count % width);
  for (size_t i = 0; i < count; i++)
    if (!add_numeral(sink, seq_text_trim(cell->parts[i].text))) return false;
  return (sink->is_vector ? count == width : count % width == 0) ||
         wrong_width(sink, cell->text.start, count / width, sink->is_vector ? count : count % width);
}

bool seq_read_numbers(const SeqCell *cell, const SeqPort *port, SeqNumerals *numerals, SeqBytes *numbers,
                      SeqError *error) {
  if (cell->numbers)
    return seq_bytes_append(numbers, cell->numbers, cell->count * sizeof(float)) || seq_out_of_memory(error);
  SeqPort named = *port;
  if (seq_column_count(port) == 1) named.name = seq_column_name(port, 0);
  Sink sink = {cell, &named, port->kind == SEQ_PORT_VECTOR || cell->is_position, numerals, numbers, error};
  return cell->is_run ? add_fields(&sink) : cell->parts ? add_columns(&sink) : add_cell(&sink);
}
