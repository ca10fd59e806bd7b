// Reads tokens from cells. Values from JSON have no place in their line, so their errors
// give the port's name and no column.
#include "data/values.h"

#include "data/gaps.h"
#include "data/subwords.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char *kind_of(const json_t *value) {
  if (json_is_object(value)) return "an object";
  if (json_is_array(value)) return "an array";
  if (json_is_string(value)) return "a string";
  if (json_is_number(value)) return "a number";
  return json_is_null(value) ? "null" : "a boolean";
}

bool seq_wrong_kind(const SeqCell *cell, const SeqPort *port, const char *wanted, const json_t *found,
                    SeqError *error) {
  return seq_fail_at(error, cell->line, cell->text.start, "`%s` needs %s, found %s", port->name, wanted,
                     kind_of(found));
}

static bool record_spelling(const SeqTokenSink *sink, SeqText spelling) {
  if (!sink->text) return true;
  bool spaced = sink->port->kind != SEQ_PORT_CHARS && (sink->follows || sink->text->length > 0);
  return (!spaced || seq_bytes_append(sink->text, " ", 1)) &&
         seq_bytes_append(sink->text, spelling.start, spelling.length);
}

// Gives the token that stands for its mark.
static bool take_new_label(const SeqCell *cell, const char *at, SeqText spelling, const SeqTokenSink *sink,
                           int32_t *token, SeqError *error) {
  if (sink->is_read_unmasked)
    return seq_fail_at(
        error, cell->line, at,
        "`%s` has the label `%.*s`, which the training data did not, so the program's `loss` has "
        "no value for it; multiply the terms that read `%s` by `known(%s)`, or leave out this example",
        sink->port->name, SEQ_EXCERPT(spelling), sink->port->name, sink->port->name);
  SeqNewLabels *labels = sink->new_labels;
  int32_t number = labels ? seq_vocabulary_count(labels->spellings, spelling) : SEQ_MOST_NEW_LABELS;
  if (number < 0) return seq_out_of_memory(error);
  bool fits = number < SEQ_MOST_NEW_LABELS;
  if (!fits || labels->count++ == 0)
    seq_line_error(fits ? &labels->first : error, cell->line, at,
                   "`%s` has the label `%.*s`, which the training data did not%s", sink->port->name,
                   SEQ_EXCERPT(spelling), labels && !fits ? ", and too many others like it" : "");
  *token = -(SEQ_FIRST_NEW_LABEL + number);
  return fits;
}

// Only text has a token for what its vocabulary lacks.
static bool add_token(const SeqCell *cell, const char *at, SeqText spelling, const SeqTokenSink *sink,
                      SeqError *error) {
  int32_t token = sink->counting ? seq_vocabulary_count(sink->vocabulary, spelling)
                                 : seq_vocabulary_find(sink->vocabulary, spelling);
  if (token < 0 && sink->counting) return seq_out_of_memory(error);
  if (token < 0 && seq_port_is_text(sink->port)) token = SEQ_UNKNOWN_TOKEN;
  if (token >= 0 && sink->new_labels) sink->new_labels->known_count++;
  if (token < 0 && !take_new_label(cell, at, spelling, sink, &token, error)) return false;
  return (record_spelling(sink, spelling) && seq_bytes_append(sink->tokens, &token, sizeof token)) ||
         seq_out_of_memory(error);
}

static bool add_characters(const SeqCell *cell, SeqText text, const SeqTokenSink *sink, SeqError *error) {
  if (!sink->port->continuous) text = seq_text_trim(text);
  if (!seq_text_normalise(&text, seq_casing(sink->port, sink->vocabulary), sink->scratch))
    return seq_out_of_memory(error);
  for (SeqText character; seq_text_take_character(&text, &character);)
    if (!add_token(cell, NULL, character, sink, error)) return false;
  return true;
}

static bool add_end(const SeqTokenSink *sink, SeqError *error) {
  return (seq_bytes_append(sink->tokens, &(int32_t){SEQ_END_TOKEN}, sizeof(int32_t)) &&
          (!sink->port->is_cut_by_word || seq_bytes_append(sink->is_later, &(uint8_t){0}, 1))) ||
         seq_out_of_memory(error);
}

// SentencePiece would start another word at a space, or at the character that it has for one, and would drop
// a word of only those. Without them, a library can tell the words from the pieces alone.
static bool add_word_of_pieces(SeqText word, const SeqTokenSink *sink, SeqError *error) {
  SeqBytes joined = {0};
  bool ok = true;
  for (SeqText character; ok && seq_text_take_character(&word, &character);) {
    if (seq_text_trim(character).length == 0 || seq_piece_starts_word(character))
      character = seq_text(SEQ_WORD_JOINER);
    ok = seq_bytes_append(&joined, character.start, character.length);
  }
  ok = ok && record_spelling(sink, seq_bytes_text(&joined)) &&
       seq_subwords_cut_word(sink->vocabulary, seq_bytes_text(&joined), sink->tokens, sink->is_later);
  seq_bytes_release(&joined);
  return ok || seq_out_of_memory(error);
}

// Adds all of `text` as one token, or as one word to a port of its characters or pieces.
static bool add_whole(const SeqCell *cell, SeqText text, const SeqTokenSink *sink, SeqError *error) {
  const char *at = cell->json ? NULL : text.start;
  text = seq_text_trim(text);
  if (sink->port->is_nested) return add_characters(cell, text, sink, error) && add_end(sink, error);
  if (text.length == 0)
    return seq_fail_at(error, cell->line, at, "`%s` has an empty %s", sink->port->name,
                       seq_port_is_text(sink->port) ? "word" : "label");
  if (!seq_text_normalise(&text, seq_casing(sink->port, sink->vocabulary), sink->scratch))
    return seq_out_of_memory(error);
  return sink->port->is_cut_by_word ? add_word_of_pieces(text, sink, error)
                                    : add_token(cell, at, text, sink, error);
}

// A nested port cuts its parent's cell as the parent does.
static SeqPortKind kind_of_cell(const SeqTokenSink *sink) {
  return sink->port->is_nested || sink->port->is_cut_by_word ? SEQ_PORT_WORDS : sink->port->kind;
}

static bool add_pieces(SeqText text, const SeqTokenSink *sink, SeqError *error) {
  SeqBytes own = {0}, *spaced = sink->text ? sink->text : &own;
  bool ok = seq_text_normalise(&text, seq_casing(sink->port, sink->vocabulary), sink->scratch);
  for (SeqText word; ok && seq_text_take_word(&text, &word);)
    ok = (!spaced->length || seq_bytes_append(spaced, " ", 1)) &&
         seq_bytes_append(spaced, word.start, word.length);
  ok = ok && seq_subwords_cut(sink->vocabulary, seq_bytes_text(spaced), sink->tokens);
  seq_bytes_release(&own);
  return ok || seq_out_of_memory(error);
}

bool seq_add_line_end(const SeqCell *cell, const SeqTokenSink *sink, SeqError *error) {
  return kind_of_cell(sink) == SEQ_PORT_CHARS ? add_token(cell, NULL, seq_text("\n"), sink, error)
                                              : add_end(sink, error);
}

static bool split_text(const SeqCell *cell, SeqText text, const SeqTokenSink *sink, SeqError *error) {
  if (kind_of_cell(sink) == SEQ_PORT_CHARS) return add_characters(cell, text, sink, error);
  if (kind_of_cell(sink) == SEQ_PORT_PIECES) return add_pieces(text, sink, error);
  if (sink->port->kind == SEQ_PORT_LABEL || cell->is_position) return add_whole(cell, text, sink, error);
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
  if (json_is_null(value) && sink->null_count) {
    ++*sink->null_count;
    return seq_bytes_append(sink->tokens, &(int32_t){SEQ_MISSING_TOKEN}, sizeof(int32_t)) ||
           seq_out_of_memory(error);
  }
  if (json_is_boolean(value))
    return add_whole(cell, seq_text(json_is_true(value) ? "true" : "false"), sink, error);
  if (!json_is_number(value)) return seq_wrong_kind(cell, sink->port, "a string", value, error);
  if (fabs(json_number_value(value)) >= 1e15)
    return seq_fail_at(error, cell->line, NULL,
                       "`%s` has a number of more than 15 digits; write it as a string, so that none is lost",
                       sink->port->name);
  char digits[32];
  (void)snprintf(digits, sizeof digits, "%.15g", json_number_value(value));
  return add_whole(cell, seq_text(digits), sink, error);
}

// Several columns are one text, with a space between two.
static bool add_joined(const SeqCell *cell, const SeqTokenSink *sink, SeqError *error) {
  SeqBytes joined = {0};
  bool ok = seq_bytes_reserve(&joined, 0) || seq_out_of_memory(error);
  for (const SeqCell *part = cell->parts; ok && part < cell->parts + cell->count; part++) {
    ok = !part->json || json_is_string(part->json) ||
         seq_wrong_kind(part, sink->port, "a string", part->json, error);
    SeqText text = seq_text_trim(part->json ? string_text(part->json) : part->text);
    if (ok && text.length > 0)
      ok = (seq_bytes_append(&joined, " ", joined.length > 0) &&
            seq_bytes_append(&joined, text.start, text.length)) ||
           seq_out_of_memory(error);
  }
  ok = ok && split_text(cell, seq_bytes_text(&joined), sink, error);
  seq_bytes_release(&joined);
  return ok;
}

bool seq_read_tokens(const SeqCell *cell, const SeqTokenSink *sink, SeqError *error) {
  const json_t *json = cell->json;
  if (cell->parts) return add_joined(cell, sink, error);
  if (!json) return split_text(cell, cell->text, sink, error);
  if (json_is_string(json)) return split_text(cell, string_text(json), sink, error);

  SeqPortKind kind = kind_of_cell(sink);
  if (kind == SEQ_PORT_LABEL) return add_json_token(cell, json, sink, error);
  if (kind == SEQ_PORT_CHARS || kind == SEQ_PORT_PIECES || !json_is_array(json))
    return seq_wrong_kind(cell, sink->port, kind == SEQ_PORT_LABELS ? "an array of strings" : "a string",
                          json, error);
  for (size_t i = 0; i < json_array_size(json); i++)
    if (!add_json_token(cell, json_array_get(json, i), sink, error)) return false;
  return true;
}
