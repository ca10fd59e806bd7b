// JSON Lines: an object a line, with a key for each port.
#include "data/format.h"
#include "data/values.h"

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

static bool split_line(SeqParser *parser, SeqCell *cells, SeqError *error) {
  const SeqLine *line = &parser->line;
  if (seq_text_trim(line->text).start[0] != '{')
    return seq_fail_at(error, line, NULL, "each line must be one JSON object, with a key for each port");
  json_decref(parser->state);
  json_t *object = seq_json_parse(line, line->text, error);
  parser->state = object;
  if (!object) return false;
  for (int32_t port = 0; port < parser->model->port_count; port++) {
    const char *name = parser->model->ports[port].name;
    const json_t *value = find_value(object, name);
    if (value)
      cells[port] = (SeqCell){.line = line, .json = value};
    else if (port < parser->port_count)
      return seq_fail_at(error, line, NULL, "the object has no key `%s`", name);
  }
  return true;
}

static SeqRead next_example(SeqParser *parser, bool wait, SeqCell *cells, SeqError *error) {
  for (;;) {
    SeqRead read = seq_lines_next(parser->lines, wait, &parser->line, error);
    if (read != SEQ_READ_ONE) return read;
    if (seq_text_trim(parser->line.text).length > 0)
      return split_line(parser, cells, error) ? SEQ_READ_ONE : SEQ_READ_FAILED;
  }
}

static void free_object(void *object) { json_decref(object); }

const SeqFormat seq_jsonl_format = {{"jsonl", "ndjson"}, next_example, free_object};
