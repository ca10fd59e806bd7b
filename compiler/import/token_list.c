#include "import/token_list.h"

#include "core/text.h"
#include "driver/tools.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>

typedef struct {
  const char *spelling;
  double number; // its place or its count, or -1
} ListedToken;

typedef struct {
  Arena *arena;
  const char *path;
  SeqPortKind kind;
  Diagnostics *diagnostics;
  LIST(SeqText) lines;
  LIST(ListedToken) entries;
  bool are_places; // the numbers can be nothing else
} VocabularyFile;

static const char *copy_text(Arena *arena, SeqText text) {
  return arena_format(arena, "%.*s", (int)text.length, text.start);
}

static bool read_number(Arena *arena, SeqText text, double *number) {
  const char *digits = copy_text(arena, seq_text_trim(text));
  char *end = NULL;
  *number = strtod(digits, &end);
  return *digits && !*end && strchr("-0123456789", *digits);
}

// JSON

// Classes are often numbers.
static const char *spell_json(Arena *arena, const json_t *value) {
  if (json_is_integer(value)) return arena_format(arena, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
  return json_is_string(value) ? arena_format(arena, "%s", json_string_value(value)) : NULL;
}

static bool take_json(VocabularyFile *list, json_t *json) {
  for (size_t i = 0; i < json_array_size(json); i++)
    PUSH(list->arena, list->entries,
         (ListedToken){spell_json(list->arena, json_array_get(json, i)), (double)i});
  for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
    const json_t *value = json_object_iter_value(at);
    SeqText key = seq_text(json_object_iter_key(at));
    ListedToken entry = {copy_text(list->arena, key), json_number_value(value)};
    if (!json_is_integer(value))
      entry.spelling = read_number(list->arena, key, &entry.number) ? spell_json(list->arena, value) : NULL;
    PUSH(list->arena, list->entries, entry);
  }
  list->are_places = true;
  EACH(entry, list->entries)
    if (!entry.spelling) return false;
  return true;
}

// Lines

// A token may itself be a space.
static const char *spell(const VocabularyFile *list, SeqText token, bool may_be_quoted) {
  if (seq_text_trim(token).length) token = seq_text_trim(token);
  if (!may_be_quoted || token.length < 3 || token.start[0] != '"' || token.start[token.length - 1] != '"')
    return copy_text(list->arena, token);
  char *bare = arena_alloc(list->arena, token.length), *end = bare;
  for (size_t at = 1; at + 1 < token.length; at += token.start[at] == '"' ? 2 : 1) *end++ = token.start[at];
  return bare;
}

// Where a table has its number. People join the two without quoting, so in the last two a token may hold
// separators.
typedef enum { SECOND_OF_MANY, NUMBER_LAST, NUMBER_FIRST } NumberColumn;

typedef struct {
  const char *separator;
  NumberColumn order;
} ListLayout;

static int count_separators(SeqText text, char separator) {
  int count = 0;
  for (size_t i = 0; i < text.length; i++) count += text.start[i] == separator;
  return count;
}

// Returns how many columns follow the two, or -1 if the line does not fit.
static int split_line(const VocabularyFile *list, SeqText line, ListLayout layout, ListedToken *entry) {
  bool is_csv = strchr(",;", *layout.separator);
  while (layout.order != NUMBER_FIRST && line.length && line.start[line.length - 1] == ' ') line.length--;
  size_t skipped =
      is_csv && line.length > 2 && line.start[0] == '"' ? 2 : 0; // a separator in quotes is a common token
  const char *end = line.start + line.length,
             *at = layout.order == NUMBER_LAST
                       ? memrchr(line.start, *layout.separator, line.length)
                       : memchr(line.start + skipped, *layout.separator, line.length - skipped);
  size_t gap = strlen(layout.separator);
  if (!at || at == line.start || at + gap >= end || strncmp(at, layout.separator, gap) != 0) return -1;
  SeqText before = {line.start, (size_t)(at - line.start)}, after = {at + gap, (size_t)(end - at) - gap};
  int more = layout.order == SECOND_OF_MANY ? count_separators(after, *layout.separator) : 0;
  if (more) after.length = strcspn(after.start, layout.separator);
  entry->spelling = spell(list, layout.order == NUMBER_FIRST ? after : before, is_csv);
  return read_number(list->arena,
                     seq_text(spell(list, layout.order == NUMBER_FIRST ? before : after, is_csv)),
                     &entry->number)
             ? more
             : -1;
}

// Every line after a title and a header must fit, since a lone token such as `1,000` may look as if it did.
static bool take_table(VocabularyFile *list, ListLayout layout) {
  enum { MOST_HEADING_LINES = 8 };
  list->entries.count = 0;
  list->are_places = layout.order == NUMBER_FIRST;
  int columns = 0, headings = 0;
  EACH(line, list->lines) {
    if (count_separators(line, *layout.separator) == (int)line.length) continue; // a spreadsheet's empty row
    ListedToken entry = {0};
    int more = split_line(list, line, layout, &entry);
    if (!list->entries.count) columns = more;
    if (more != columns || (more < 0 && line_index >= MOST_HEADING_LINES)) return false;
    if (more < 0) headings = line_index + 1;
    if (more >= 0) PUSH(list->arena, list->entries, entry);
  }
  return list->entries.count > headings &&
         (!headings || seq_text_holds(seq_text_trim(list->lines.items[headings - 1]), *layout.separator));
}

static void take_lines(VocabularyFile *list, SeqText text) {
  char line_end = seq_text_holds(text, '\n') ? '\n' : '\r';
  for (SeqText line; seq_text_take_until(&text, line_end, &line);) {
    if (line.length && line.start[line.length - 1] == '\r') line.length--;
    if (line.length > (list->kind == SEQ_PORT_CHARS ? 0 : strspn(line.start, " \t")))
      PUSH(list->arena, list->lines, line);
  }
  // A `label` may well be "Class 1".
  static const char *const separators[] = {"\t", ",", ";", ": ", " "};
  for (int i = 0; i < COUNT_OF(separators) - (list->kind == SEQ_PORT_LABEL); i++)
    for (NumberColumn order = SECOND_OF_MANY; order <= NUMBER_FIRST; order++)
      if (take_table(list, (ListLayout){separators[i], order})) return;
  list->entries.count = 0;
  list->are_places = false;
  EACH(line, list->lines) PUSH(list->arena, list->entries, (ListedToken){spell(list, line, false), -1});
}

// What no text could ever match is a line of some other layout.
static bool check_spellings(const VocabularyFile *list) {
  EACH(entry, list->entries) {
    if (!seq_text_trim(seq_text(entry.spelling)).length ||
        !strpbrk(entry.spelling, list->kind == SEQ_PORT_LABEL ? "\t" : " \t"))
      continue;
    add_help(error_at(list->diagnostics, NOWHERE, "%s has `%s`, which is not one token", list->path,
                      entry.spelling),
             "give each line a token alone, or every line a token and its number; or save the tokens as a "
             "JSON array");
    return false;
  }
  return true;
}

// Order

// The lowest number from `first` on that no entry has, or -1 if they have just as many as there are entries.
static int find_gap(const VocabularyFile *list, int first) {
  bool *is_given = NEW_ARRAY(list->arena, bool, list->entries.count);
  EACH(entry, list->entries) {
    double place = entry.number - first;
    if (place >= 0 && place < list->entries.count && place == (int)place) is_given[(int)place] = true;
  }
  for (int place = 0; place < list->entries.count; place++)
    if (!is_given[place]) return first + place;
  return -1;
}

static bool is_falling(const VocabularyFile *list) {
  for (int i = 1; i < list->entries.count; i++)
    if (list->entries.items[i].number > list->entries.items[i - 1].number) return false;
  return true;
}

// Numbers that run from 0 without a gap are places. Those that run from 1 may leave row 0 for padding, or may
// not.
static bool put_in_order(const VocabularyFile *list, Strings *tokens) {
  int gap = find_gap(list, 0), count = list->entries.count;
  if (gap >= 0 && (list->are_places || (find_gap(list, 1) < 0 && !is_falling(list)))) {
    add_help(
        error_at(list->diagnostics, NOWHERE, "%s numbers its tokens, but none is number %d", list->path, gap),
        "PyTorch's rows count from 0, and each needs a token; add one such as <pad> for a row that is not "
        "used");
    return false;
  }
  *tokens = (Strings){NEW_ARRAY(list->arena, const char *, count), count, count};
  EACH(entry, list->entries) tokens->items[gap < 0 ? (int)entry.number : entry_index] = entry.spelling;
  return true;
}

static bool take_text(VocabularyFile *list, SeqText text) {
  json_error_t flaw;
  json_t *json = json_loadb(text.start, text.length, JSON_REJECT_DUPLICATES, &flaw);
  const char *suffix = strrchr(list->path, '.');
  if (!json && !(suffix && !strcasecmp(suffix, ".json"))) {
    take_lines(list, text);
    return check_spellings(list);
  }
  bool ok = json && take_json(list, json);
  if (!ok)
    error_at(list->diagnostics, NOWHERE,
             "%s is neither an array of tokens, nor an object of tokens and their numbers%s%s", list->path,
             json ? "" : ": ", json ? "" : flaw.text);
  json_decref(json);
  return ok;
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
  VocabularyFile list = {arena, path, kind, diagnostics, .are_places = false};
  return take_text(&list, text) && put_in_order(&list, tokens);
}
