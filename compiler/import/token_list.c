#include "import/token_list.h"

#include "core/text.h"
#include "driver/tools.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>

typedef struct {
  const char *spelling;
  int64_t number; // -1 if none was given
} Entry;

typedef LIST(Entry) Entries;

static const char *copy_text(Arena *arena, SeqText text) {
  return arena_format(arena, "%.*s", (int)text.length, text.start);
}

static bool take_json(Arena *arena, json_t *json, Entries *entries) {
  for (size_t i = 0; i < json_array_size(json); i++) {
    const char *spelling = json_string_value(json_array_get(json, i));
    if (!spelling) return false;
    PUSH(arena, *entries, (Entry){copy_text(arena, seq_text(spelling)), (int64_t)i});
  }
  for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
    const char *key = json_object_iter_key(at), *spelling = json_string_value(json_object_iter_value(at));
    if (spelling ? !*key || key[seq_text_count_digits(seq_text(key))]
                 : !json_is_integer(json_object_iter_value(at)))
      return false;
    PUSH(arena, *entries,
         (Entry){copy_text(arena, seq_text(spelling ? spelling : key)),
                 spelling ? strtoll(key, NULL, 10) : json_integer_value(json_object_iter_value(at))});
  }
  return true;
}

// A character may be a space.
static const char *spell(Arena *arena, SeqText token) {
  return copy_text(arena, seq_text_trim(token).length ? seq_text_trim(token) : token);
}

typedef LIST(SeqText) Lines;

// Only if every line has a token, the separator and a number, since a lone token may look like that.
static bool split_lines(Arena *arena, Lines lines, char separator, Entries *entries) {
  entries->count = 0;
  EACH(line, lines) {
    while (line.length && line.start[line.length - 1] == ' ') line.length--;
    const char *at = memrchr(line.start, separator, line.length);
    SeqText number = at && at > line.start
                         ? seq_text_trim((SeqText){at + 1, (size_t)(line.start + line.length - at - 1)})
                         : (SeqText){0};
    if (!number.length || seq_text_count_digits(number) < number.length) return false;
    PUSH(arena, *entries,
         (Entry){spell(arena, (SeqText){line.start, (size_t)(at - line.start)}),
                 strtoll(number.start, NULL, 10)});
  }
  return true;
}

static void take_lines(Arena *arena, SeqText text, SeqPortKind kind, Entries *entries) {
  Lines lines = {0};
  for (SeqText line; seq_text_take_until(&text, '\n', &line);) {
    if (line.length && line.start[line.length - 1] == '\r') line.length--;
    if (kind == SEQ_PORT_CHARS ? line.length : seq_text_trim(line).length) PUSH(arena, lines, line);
  }
  // A `label` may well be "Class 1".
  for (const char *separator = kind == SEQ_PORT_LABEL ? "\t,;" : "\t,; "; *separator; separator++)
    if (split_lines(arena, lines, *separator, entries)) return;
  entries->count = 0;
  EACH(line, lines) PUSH(arena, *entries, (Entry){spell(arena, line), -1});
}

// Numbers are places if they run from 0 without a gap.
static bool place_by_number(Arena *arena, Entries entries, Strings *tokens) {
  *tokens = (Strings){NEW_ARRAY(arena, const char *, entries.count), entries.count, entries.count};
  EACH(entry, entries) {
    if (entry.number < 0 || entry.number >= entries.count || tokens->items[entry.number]) return false;
    tokens->items[entry.number] = entry.spelling;
  }
  return true;
}

bool read_token_list(Arena *arena, const char *path, SeqPortKind kind, Strings *tokens,
                     Diagnostics *diagnostics) {
  Code file = read_bytes(arena, path);
  if (!file.bytes) {
    error_at(diagnostics, NOWHERE, "cannot read %s: %s", path, strerror(errno));
    return false;
  }
  size_t mark = strncmp(file.bytes, "\uFEFF", 3) ? 0 : 3;
  SeqText text = {file.bytes + mark, file.length - mark};
  if (seq_text_find_flaw(text)) {
    add_help(error_at(diagnostics, NOWHERE, "%s is not UTF-8 text", path), "save it again in that encoding");
    return false;
  }
  json_error_t flaw;
  json_t *json = json_loadb(text.start, text.length, JSON_REJECT_DUPLICATES, &flaw);
  const char *suffix = strrchr(path, '.');
  bool is_json = json || (suffix && !strcasecmp(suffix, ".json"));
  Entries entries = {0};
  if (!is_json) take_lines(arena, text, kind, &entries);
  bool is_placed =
      (!is_json || (json && take_json(arena, json, &entries))) && place_by_number(arena, entries, tokens);
  if (is_json && !is_placed)
    error_at(diagnostics, NOWHERE,
             "%s is neither an array of tokens, nor an object that numbers them from 0%s%s", path,
             json ? "" : ": ", json ? "" : flaw.text);
  json_decref(json);
  // Otherwise the numbers are counts.
  if (!is_json && !is_placed)
    EACH(entry, entries) tokens->items[entry_index] = entry.spelling;
  return is_placed || !is_json;
}
