// JSON Lines: an object a line, with a key for each port.
#include "formats/format.h"
#include "formats/json_members.h"

#include <stdlib.h>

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
    for (int32_t i = 0; i < count; i++) {
      parts[i] = (SeqCell){.line = &parser->line, .json = find_value(file->object, seq_column_name(port, i))};
      if (!parts[i].json)
        return index >= parser->port_count ||
               seq_fail_at(error, &parser->line, NULL, "the object has no key `%s`",
                           seq_column_name(port, i));
    }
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
  line.text =
      (SeqText){file->copy.data, seq_json_blank_unread(&file->keys, file->copy.data, line.text.length)};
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
    if (!file || !seq_json_list_keys(parser, &file->keys)) return seq_out_of_memory(error);
  }
  JsonlFile *file = parser->state;
  json_decref(file->object);
  file->object = parse_line(parser, file, error);
  return file->object && find_cells(parser, file, cells, error);
}

static SeqRead next_example(SeqParser *parser, bool wait, SeqCell *cells, SeqError *error) {
  for (;;) {
    SeqRead read = seq_lines_next(parser->lines, wait, &parser->line, error);
    if (read != SEQ_READ_ONE) return read;
    if (seq_text_trim(parser->line.text).length > 0)
      return split_line(parser, cells, error) ? SEQ_READ_ONE : SEQ_READ_FAILED;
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
