// Reads tokens and numbers from cells. Values from JSON have no place in their line, so their errors
// give the port's name and no column.
#include "data/values.h"

#include "data/subwords.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

json_t *seq_json_parse(const SeqLine *line, SeqText text, SeqError *error) {
  // As reals, integers too large for 64 bits are no error in a key that nothing reads.
  size_t flags = JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES;
  json_error_t flaw;
  json_t *value = json_loadb(text.start, text.length, flags, &flaw);
  if (value) return value;
  const char *at = text.start + (flaw.position > 0 ? flaw.position - 1 : 0);
  if (json_error_code(&flaw) == json_error_null_character) {
    seq_line_error(error, line, at, "a string holds \\u0000, which is no text");
  } else {
    seq_line_error(error, line, at, "invalid JSON: %s", flaw.text);
  }
  return NULL;
}

static const char *kind_of(const json_t *value) {
  if (json_is_object(value)) return "an object";
  if (json_is_array(value)) return "an array";
  if (json_is_string(value)) return "a string";
  if (json_is_number(value)) return "a number";
  return json_is_null(value) ? "null" : "a boolean";
}

static bool wrong_kind(const SeqCell *cell, const SeqPort *port, const char *wanted, const json_t *found,
                       SeqError *error) {
  return seq_fail_at(error, cell->line, cell->text.start, "`%s` needs %s, found %s", port->name, wanted,
                     kind_of(found));
}

// Tokens

static bool record_spelling(const SeqTokenSink *sink, SeqText spelling) {
  if (!sink->text) return true;
  bool spaced = sink->port->kind != SEQ_PORT_CHARS && sink->tokens->length > 0;
  return (!spaced || seq_bytes_append(sink->text, " ", 1)) &&
         seq_bytes_append(sink->text, spelling.start, spelling.length);
}

// Only text has a token for what its vocabulary lacks.
static bool add_token(const SeqCell *cell, const char *at, SeqText spelling, const SeqTokenSink *sink,
                      SeqError *error) {
  int32_t token = sink->counting ? seq_vocabulary_count(sink->vocabulary, spelling)
                                 : seq_vocabulary_find(sink->vocabulary, spelling);
  if (token < 0 && sink->counting) return seq_out_of_memory(error);
  if (token < 0 && !seq_port_is_text(sink->port))
    return seq_fail_at(error, cell->line, at, "`%s` has the label `%.*s`, which the training data did not",
                       sink->port->name, SEQ_EXCERPT(spelling));
  if (token < 0) token = SEQ_UNKNOWN_TOKEN;
  return (record_spelling(sink, spelling) && seq_bytes_append(sink->tokens, &token, sizeof token)) ||
         seq_out_of_memory(error);
}

// Adds all of `text` as one token.
static bool add_whole(const SeqCell *cell, SeqText text, const SeqTokenSink *sink, SeqError *error) {
  const char *at = cell->json ? NULL : text.start;
  text = seq_text_trim(text);
  if (text.length == 0)
    return seq_fail_at(error, cell->line, at, "`%s` has an empty %s", sink->port->name,
                       seq_port_is_text(sink->port) ? "word" : "label");
  if (!seq_text_normalise(&text, sink->port->lowercase, sink->scratch)) return seq_out_of_memory(error);
  return add_token(cell, at, text, sink, error);
}

static bool add_characters(const SeqCell *cell, SeqText text, const SeqTokenSink *sink, SeqError *error) {
  if (!sink->port->continuous) text = seq_text_trim(text);
  if (!seq_text_normalise(&text, sink->port->lowercase, sink->scratch)) return seq_out_of_memory(error);
  for (SeqText character; seq_text_take_character(&text, &character);)
    if (!add_token(cell, NULL, character, sink, error)) return false;
  return true;
}

static bool add_pieces(SeqText text, const SeqTokenSink *sink, SeqError *error) {
  SeqBytes own = {0}, *spaced = sink->text ? sink->text : &own;
  bool ok = seq_text_normalise(&text, sink->port->lowercase, sink->scratch);
  for (SeqText word; ok && seq_text_take_word(&text, &word);)
    ok = (!spaced->length || seq_bytes_append(spaced, " ", 1)) &&
         seq_bytes_append(spaced, word.start, word.length);
  ok = ok && seq_subwords_cut(sink->vocabulary, seq_bytes_text(spaced), sink->tokens);
  seq_bytes_release(&own);
  return ok || seq_out_of_memory(error);
}

bool seq_add_line_end(const SeqCell *cell, const SeqTokenSink *sink, SeqError *error) {
  if (sink->port->kind == SEQ_PORT_CHARS) return add_token(cell, NULL, seq_text("\n"), sink, error);
  return seq_bytes_append(sink->tokens, &(int32_t){SEQ_END_TOKEN}, sizeof(int32_t)) ||
         seq_out_of_memory(error);
}

static bool split_text(const SeqCell *cell, SeqText text, const SeqTokenSink *sink, SeqError *error) {
  if (sink->port->kind == SEQ_PORT_CHARS) return add_characters(cell, text, sink, error);
  if (sink->port->kind == SEQ_PORT_PIECES) return add_pieces(text, sink, error);
  if (sink->port->kind == SEQ_PORT_LABEL) return add_whole(cell, text, sink, error);
  for (SeqText word; seq_text_take_word(&text, &word);)
    if (!add_whole(cell, word, sink, error)) return false;
  return true;
}

static SeqText string_text(const json_t *string) {
  return (SeqText){json_string_value(string), json_string_length(string)};
}

// Classes are often saved as numbers or booleans, which are spelt as they would be in TSV.
static bool add_json_token(const SeqCell *cell, const json_t *value, const SeqTokenSink *sink,
                           SeqError *error) {
  if (json_is_string(value)) return add_whole(cell, string_text(value), sink, error);
  if (json_is_boolean(value))
    return add_whole(cell, seq_text(json_is_true(value) ? "true" : "false"), sink, error);
  if (!json_is_number(value)) return wrong_kind(cell, sink->port, "a string", value, error);
  char digits[32];
  (void)snprintf(digits, sizeof digits, "%.15g", json_number_value(value));
  return add_whole(cell, seq_text(digits), sink, error);
}

bool seq_read_tokens(const SeqCell *cell, const SeqTokenSink *sink, SeqError *error) {
  const json_t *json = cell->json;
  if (!json) return split_text(cell, cell->text, sink, error);
  if (json_is_string(json)) return split_text(cell, string_text(json), sink, error);

  SeqPortKind kind = sink->port->kind;
  if (kind == SEQ_PORT_LABEL) return add_json_token(cell, json, sink, error);
  if (kind == SEQ_PORT_CHARS || kind == SEQ_PORT_PIECES || !json_is_array(json))
    return wrong_kind(cell, sink->port, kind == SEQ_PORT_LABELS ? "an array of strings" : "a string", json,
                      error);
  for (size_t i = 0; i < json_array_size(json); i++)
    if (!add_json_token(cell, json_array_get(json, i), sink, error)) return false;
  return true;
}

// Numbers

static bool wrong_width(const SeqCell *cell, const char *at, const SeqPort *port, size_t position,
                        size_t count, SeqError *error) {
  if (port->kind == SEQ_PORT_VECTOR)
    return seq_fail_at(error, cell->line, at, "`%s` needs %d number%s, found %zu", port->name, port->width,
                       seq_plural(port->width), count);
  return seq_fail_at(error, cell->line, at,
                     "`%s` needs %d number%s at each position, found %zu at position %zu", port->name,
                     port->width, seq_plural(port->width), count, position + 1);
}

static bool add_json_number(const SeqCell *cell, const SeqPort *port, const json_t *value, SeqBytes *numbers,
                            SeqError *error) {
  if (!json_is_number(value)) return wrong_kind(cell, port, "a number", value, error);
  float number = (float)json_number_value(value);
  if (!isfinite(number))
    return seq_fail_at(error, cell->line, cell->text.start,
                       "`%s` holds %g, which is not finite as a 32-bit float", port->name,
                       json_number_value(value));
  return seq_bytes_append(numbers, &number, sizeof number) || seq_out_of_memory(error);
}

// A vector of one may be a bare number.
static bool add_json_vector(const SeqCell *cell, const SeqPort *port, const json_t *vector, size_t position,
                            SeqBytes *numbers, SeqError *error) {
  if (port->width == 1 && json_is_number(vector)) return add_json_number(cell, port, vector, numbers, error);
  if (!json_is_array(vector))
    return wrong_kind(cell, port,
                      port->kind == SEQ_PORT_VECTOR ? "an array of numbers"
                                                    : "an array of numbers at each position",
                      vector, error);
  size_t count = json_array_size(vector);
  if (count != (size_t)port->width) return wrong_width(cell, cell->text.start, port, position, count, error);
  for (size_t i = 0; i < count; i++)
    if (!add_json_number(cell, port, json_array_get(vector, i), numbers, error)) return false;
  return true;
}

static bool add_json_numbers(const SeqCell *cell, const SeqPort *port, const json_t *value, SeqBytes *numbers,
                             SeqError *error) {
  if (port->kind == SEQ_PORT_VECTOR) return add_json_vector(cell, port, value, 0, numbers, error);
  if (!json_is_array(value)) return wrong_kind(cell, port, "an array of positions", value, error);
  for (size_t i = 0; i < json_array_size(value); i++)
    if (!add_json_vector(cell, port, json_array_get(value, i), i, numbers, error)) return false;
  return true;
}

// The line's closing NUL keeps strtof within bounds.
static bool add_plain_number(const SeqCell *cell, const SeqPort *port, SeqText text, SeqBytes *numbers,
                             SeqError *error) {
  if (text.length == 0)
    return seq_fail_at(error, cell->line, text.start, "`%s` lacks a number here", port->name);
  char *end = NULL;
  float number = strtof(text.start, &end);
  if (end != text.start + text.length) {
    // Such as `1,5 2,5`, in which commas are decimal points.
    bool mixed = seq_is_space(*end);
    return seq_fail_at(error, cell->line, text.start, "`%s` needs a number, found `%.*s`%s", port->name,
                       SEQ_EXCERPT(text),
                       mixed ? "; separate by commas or by spaces, and write decimals as 1.5" : "");
  }
  if (!isfinite(number))
    return seq_fail_at(error, cell->line, text.start,
                       "`%s` holds %.*s, which is not finite as a 32-bit float", port->name,
                       SEQ_EXCERPT(text));
  return seq_bytes_append(numbers, &number, sizeof number) || seq_out_of_memory(error);
}

// Numbers with commas between them, or else spaces. Sets *count to how many there were.
static bool add_plain_run(const SeqCell *cell, const SeqPort *port, SeqText run, SeqBytes *numbers,
                          size_t *count, SeqError *error) {
  bool has_commas = memchr(run.start, ',', run.length);
  SeqText text;
  for (*count = 0; has_commas ? seq_text_take_until(&run, ',', &text) : seq_text_take_word(&run, &text);
       ++*count)
    if (!add_plain_number(cell, port, seq_text_trim(text), numbers, error)) return false;
  return true;
}

// A series is one run of numbers, or has `;` between its positions.
static bool add_plain_numbers(const SeqCell *cell, const SeqPort *port, SeqText text, SeqBytes *numbers,
                              SeqError *error) {
  size_t width = (size_t)port->width;
  size_t count = 0;
  if (port->kind == SEQ_PORT_VECTOR)
    return add_plain_run(cell, port, text, numbers, &count, error) &&
           (count == width || wrong_width(cell, text.start, port, 0, count, error));
  if (!memchr(text.start, ';', text.length))
    return add_plain_run(cell, port, text, numbers, &count, error) &&
           (count % width == 0 || wrong_width(cell, text.start, port, count / width, count % width, error));
  SeqText run;
  for (size_t position = 0; seq_text_take_until(&text, ';', &run); position++) {
    if (!add_plain_run(cell, port, run, numbers, &count, error)) return false;
    if (count != width) return wrong_width(cell, seq_text_trim(run).start, port, position, count, error);
  }
  return true;
}

bool seq_read_numbers(const SeqCell *cell, const SeqPort *port, SeqBytes *numbers, SeqError *error) {
  if (cell->json) return add_json_numbers(cell, port, cell->json, numbers, error);
  SeqText text = seq_text_trim(cell->text);
  if (text.length == 0 || text.start[0] != '[') return add_plain_numbers(cell, port, text, numbers, error);
  json_t *value = seq_json_parse(cell->line, text, error);
  bool ok = value && add_json_numbers(cell, port, value, numbers, error);
  json_decref(value);
  return ok;
}
