// JSON Lines: an object a line, with a key for each port.
#include "formats/format.h"
#include "formats/json_members.h"

#include <ctype.h>
#include <stdlib.h>

// Members
//
// Only strings and brackets are followed, to find where each value ends. Jansson checks all that is kept.

typedef struct {
  SeqText key;       // with its quotes
  const char *after; // the comma or brace that follows the value
} Member;

static const char *skip_spaces(const char *at, const char *end) {
  while (at < end && seq_is_space(*at)) at++;
  return at;
}

// These two give what follows, or `end` if there is no whole one.
static const char *skip_string(const char *at, const char *end) {
  for (at++; at < end && *at != '"'; at++) at += *at == '\\' && at + 1 < end;
  return at < end ? at + 1 : end;
}

static const char *skip_value(const char *at, const char *end) {
  const char *start = at;
  while (at < end && (isalnum((unsigned char)*at) || *at == '+' || *at == '-' || *at == '.')) at++;
  if (at > start) return at;
  if (at == end || !strchr("\"[{", *at)) return end;
  int64_t depth = 0;
  do {
    depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
    at = *at == '"' ? skip_string(at, end) : at + 1;
  } while (at < end && depth > 0);
  return at;
}

// Moves from a member to the next. The first is after one whose `after` is the object's start.
static bool next_member(Member *member, const char *end) {
  const char *at = member->after;
  if (at == end || *at != (member->key.start ? ',' : '{')) return false;
  const char *key = skip_spaces(at + 1, end);
  if (key == end || *key != '"') return false;
  const char *key_end = skip_string(key, end);
  at = skip_spaces(key_end, end);
  if (at == end || *at != ':') return false;
  at = skip_spaces(skip_value(skip_spaces(at + 1, end), end), end);
  *member = (Member){{key, (size_t)(key_end - key)}, at};
  return at < end && (*at == ',' || *at == '}');
}

// Fills an empty vocabulary with the keys that the ports read, in lower case. False when memory runs out.
static bool json_list_keys(const SeqParser *parser, SeqVocabulary *keys) {
  const SeqPort *ports = parser->model->ports;
  SeqBytes scratch = {0};
  bool ok = true;
  for (const SeqPort *port = ports; port < ports + seq_count_wanted(parser); port++)
    for (int32_t i = 0; ok && !port->is_nested && i < seq_column_count(port); i++) {
      SeqText key = seq_text_trim(seq_text(seq_column_name(port, i)));
      ok = seq_text_normalise(&key, SEQ_LOWER, &scratch) && seq_vocabulary_count(keys, key) >= 0;
    }
  seq_bytes_release(&scratch);
  return ok;
}

static bool is_read(const SeqVocabulary *keys, SeqText quoted_key) {
  json_t *string = json_loadb(quoted_key.start, quoted_key.length, JSON_DECODE_ANY, NULL);
  if (!string) return false;
  SeqText key = seq_text_trim(seq_text(json_string_value(string)));
  SeqBytes scratch = {0};
  bool found = !seq_text_normalise(&key, SEQ_LOWER, &scratch) || seq_vocabulary_find(keys, key) >= 0;
  seq_bytes_release(&scratch);
  json_decref(string);
  return found;
}

bool seq_json_has_port_key(const SeqParser *parser, SeqText text) {
  const char *end = text.start + text.length;
  SeqVocabulary keys = {0};
  bool found = false;
  if (json_list_keys(parser, &keys))
    for (Member member = {.after = skip_spaces(text.start, end)}; !found && next_member(&member, end);)
      found = is_read(&keys, member.key);
  seq_vocabulary_release(&keys);
  return found;
}

// A space for each character, and a NUL for its other bytes.
static void blank(char *at, const char *end) {
  for (; at < end; at++) *at = (*at & 0xC0) == 0x80 ? '\0' : ' ';
}

// Writes spaces over the members of other keys, as far as the object is well formed. All else keeps its
// column. Gives the new length.
static size_t json_blank_unread(const SeqVocabulary *keys, char *text, size_t length) {
  const char *end = text + length;
  Member member = {.after = skip_spaces(text, end)};
  bool keeps_any = false;
  // A member goes with the comma before it, and so does the comma before the first that is kept.
  for (char *before = text + (member.after - text); next_member(&member, end);
       before = text + (member.after - text)) {
    bool is_kept = is_read(keys, member.key);
    if (*before == ',' && !(is_kept && keeps_any)) *before = ' ';
    if (!is_kept) blank(before + 1, member.after);
    keeps_any |= is_kept;
  }
  size_t kept = 0;
  for (size_t i = 0; i < length; i++)
    if (text[i]) text[kept++] = text[i];
  return kept;
}

// Lines

typedef struct {
  json_t *object;
  SeqVocabulary keys;
  SeqBytes copy;   // of a line, without what no port reads
  SeqCell parts[]; // [the columns of all ports]
} JsonlFile;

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

// Like a header's names, a key may be in another letter case.
static const json_t *find_value(json_t *object, const char *name) {
  json_t *value = json_object_get(object, name);
  if (value) return value;
  const char *key = NULL;
  json_object_foreach(object, key, value) {
    if (seq_text_is_name(seq_text(key), name)) return value;
  }
  return NULL;
}

static bool find_cells(SeqParser *parser, JsonlFile *file, SeqCell *cells, SeqError *error) {
  SeqCell *parts = file->parts;
  for (int32_t index = 0; index < parser->model->port_count; index++) {
    const SeqPort *port = &parser->model->ports[index];
    int32_t count = seq_column_count(port);
    bool is_given = !port->is_nested;
    for (int32_t i = 0; is_given && i < count; i++) {
      parts[i] = (SeqCell){.line = &parser->line, .json = find_value(file->object, seq_column_name(port, i))};
      is_given = parts[i].json;
      if (!is_given && index < parser->port_count)
        return seq_fail_at(error, &parser->line, NULL, "the object has no key `%s`",
                           seq_column_name(port, i));
    }
    if (!is_given) continue;
    cells[index] =
        count == 1 ? *parts : (SeqCell){.line = &parser->line, .parts = parts, .count = (size_t)count};
    parts += count;
  }
  return true;
}

// Jansson refuses some valid JSON, such as \u0000, and the NaN that Python writes. Only what a port reads
// may be refused.
static json_t *parse_line(const SeqParser *parser, JsonlFile *file, SeqError *error) {
  SeqLine line = parser->line;
  json_t *object = seq_json_parse(&line, line.text, error);
  if (object) return object;
  file->copy.length = 0;
  if (!seq_bytes_append(&file->copy, line.text.start, line.text.length)) {
    seq_out_of_memory(error);
    return NULL;
  }
  line.text = (SeqText){file->copy.data, json_blank_unread(&file->keys, file->copy.data, line.text.length)};
  return seq_json_parse(&line, line.text, error);
}

static bool split_line(SeqParser *parser, SeqCell *cells, SeqError *error) {
  const SeqLine *line = &parser->line;
  char first = seq_text_trim(line->text).start[0];
  if (first != '{')
    return seq_fail_at(error, line, NULL, "each line must be one JSON object, with a key for each port%s",
                       first == '[' ? "; `jq -c '.[]'` makes such lines of an array" : "");
  if (!parser->state) {
    size_t count = 0;
    for (int32_t port = 0; port < parser->model->port_count; port++)
      count += (size_t)seq_column_count(&parser->model->ports[port]);
    JsonlFile *file = parser->state = calloc(1, sizeof(JsonlFile) + (count * sizeof(SeqCell)));
    if (!file || !json_list_keys(parser, &file->keys)) return seq_out_of_memory(error);
  }
  JsonlFile *file = parser->state;
  json_decref(file->object);
  file->object = parse_line(parser, file, error);
  return file->object && find_cells(parser, file, cells, error);
}

static SeqRead next_example(SeqParser *parser, bool wait, SeqCell *cells, SeqError *error) {
  parser->is_between_examples = true;
  for (;;) {
    SeqRead read = seq_lines_next(parser->lines, wait, &parser->line, error);
    if (read != SEQ_READ_ONE) return read;
    if (seq_text_trim(parser->line.text).length > 0)
      return split_line(parser, cells, error) ? SEQ_READ_ONE : SEQ_READ_FAILED;
    if (seq_answers_every_line(parser)) return SEQ_READ_BLANK;
  }
}

static void close_file(void *state) {
  JsonlFile *file = state;
  json_decref(file->object);
  seq_vocabulary_release(&file->keys);
  seq_bytes_release(&file->copy);
  free(file);
}

const SeqFormat seq_jsonl_format = {{"jsonl", "ndjson"}, next_example, close_file, NULL};
