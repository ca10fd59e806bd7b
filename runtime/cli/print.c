// The one place that knows how messages and figures look.
#include "cli/print.h"

#include "common/text.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool is_terminal(FILE *stream) {
  const char *kind = getenv("TERM");
  return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}

const char *colour_code(FILE *stream, Colour colour) {
  static const char *const codes[] = {
      [PLAIN] = "\033[0m", [RED] = "\033[1;31m", [GREEN] = "\033[32m", [YELLOW] = "\033[1;33m"};
  const char *no_colour = getenv("NO_COLOR");
  return is_terminal(stream) && !(no_colour && *no_colour) ? codes[colour] : "";
}

// What a terminal would obey, and what would turn the rest of the line around.
static bool is_control(int32_t code) {
  return code < ' ' || (code >= 0x7F && code <= 0x9F) || (code >= 0x202A && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

static size_t plain_length(SeqText text) {
  size_t at = 0;
  for (size_t length; at < text.length; at += length) {
    int32_t code = 0;
    length = seq_text_decode((SeqText){text.start + at, text.length - at}, &code);
    if (length == 0 || is_control(code)) break;
  }
  return at;
}

// JSON has escaped all below a space itself, so it stays JSON.
static void print_escaped(FILE *stream, SeqText text) {
  while (text.length > 0) {
    int32_t code = 0;
    size_t plain = plain_length(text), length = plain ? plain : seq_text_decode(text, &code);
    if (plain)
      fwrite(text.start, 1, plain, stream);
    else if (length && code >= ' ')
      fprintf(stream, "\\u%04x", (unsigned)code);
    else if (*text.start == '\n' || *text.start == '\r' || *text.start == '\t')
      fprintf(stream, "\\%c", *text.start == '\n' ? 'n' : *text.start == '\r' ? 'r' : 't');
    else
      fprintf(stream, "\\x%02x", (unsigned char)*text.start);
    length += length == 0;
    text = (SeqText){text.start + length, text.length - length};
  }
}

void print_text(FILE *stream, SeqText text) {
  if (plain_length(text) < text.length && isatty(fileno(stream)))
    print_escaped(stream, text);
  else if (text.length > 0)
    fwrite(text.start, 1, text.length, stream);
}

static void print_message(FILE *stream, const SeqError *error, const char *kind, Colour colour) {
  print_escaped(stream, seq_text(error->place));
  fprintf(stream, "%s%s%s:%s ", *error->place ? ": " : "", colour_code(stderr, colour), kind,
          colour_code(stderr, PLAIN));
  print_escaped(stream, seq_text(error->message));
  fputc('\n', stream);
}

// In one write if memory allows, since ranks share standard error.
void print_to_terminal(const SeqError *error, const char *kind, Colour colour) {
  char line[6 * sizeof *error] = ""; // the longest escape is six times its byte
  FILE *stream = fmemopen(line, sizeof line, "w");
  print_message(stream ? stream : stderr, error, kind, colour);
  if (stream) fclose(stream);
  fputs(line, stderr);
}

// The readers' warnings come with no context.
static _Thread_local Host *listener;

Host *direct_messages(Host *host) {
  Host *before = listener;
  listener = host;
  return before;
}

void print_note(const char *format, ...) {
  char line[3 * PATH_MAX];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  listener->say(listener, seq_text(line));
}

json_t *json_escaped(SeqText text) {
  char *escaped = NULL;
  size_t length = 0;
  FILE *stream = open_memstream(&escaped, &length);
  if (stream) print_escaped(stream, text);
  json_t *string = stream && fclose(stream) == 0 ? json_stringn(escaped, length) : NULL;
  free(escaped);
  return string;
}

void print_line(SeqText text) {
  json_t *escaped = json_escaped(text);
  if (escaped) listener->say(listener, seq_text(json_string_value(escaped)));
  json_decref(escaped);
}

void print_warning(const SeqError *doubt) { listener->warn(listener, doubt); }

void print_doubt(const char *format, ...) {
  SeqError doubt = {0};
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(doubt.message, sizeof doubt.message, format, arguments);
  va_end(arguments);
  print_warning(&doubt);
}

json_t *with_key(json_t *object, const char *key, json_t *value) {
  if (json_object_set_new(object, key, value) == 0) return object;
  json_decref(object);
  return NULL;
}

json_t *with_item(json_t *array, json_t *item) {
  if (json_array_append_new(array, item) == 0) return array;
  json_decref(array);
  return NULL;
}

// Escaped, since a path or an excerpt need not be UTF-8.
json_t *json_failure(const char *key, const SeqError *error) {
  char text[sizeof *error];
  snprintf(text, sizeof text, "%s%s%s", error->place, *error->place ? ": " : "", error->message);
  return json_pack("{so}", key, json_escaped(seq_text(text)));
}

// Nine digits tell every float from its neighbours.
bool print_json(FILE *stream, json_t *value, SeqError *error) {
  char *text = value ? json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9)) : NULL;
  json_decref(value);
  if (!text) return seq_out_of_memory(error);
  print_text(stream, seq_text(text));
  free(text);
  return true;
}

bool print_json_line(FILE *stream, json_t *value, SeqError *error) {
  if (!print_json(stream, value, error)) return false;
  fputc('\n', stream);
  return true;
}

int count_columns(const char *name) { return (int)seq_text_character_count(seq_text(name)); }

static void print_figure(FILE *stream, const json_t *value, int digits, int width) {
  if (json_is_string(value)) {
    print_text(stream, seq_text(json_string_value(value)));
    fprintf(stream, "%*s",
            width > count_columns(json_string_value(value)) ? width - count_columns(json_string_value(value))
                                                            : 0,
            "");
  } else if (json_is_integer(value)) {
    fprintf(stream, "%-*" JSON_INTEGER_FORMAT, width, json_integer_value(value));
  } else {
    fprintf(stream, "%-*.*g", width, digits, json_is_real(value) ? json_real_value(value) : NAN);
  }
}

// Objects with the same keys, of which the first names the row.
static void print_table(FILE *stream, json_t *rows) {
  enum { DIGITS = 5, NUMBER_COLUMNS = 10 };
  int first_width = 0;
  for (size_t i = 0; i < json_array_size(rows); i++) {
    const char *name = json_string_value(json_object_iter_value(json_object_iter(json_array_get(rows, i))));
    if (name && count_columns(name) > first_width) first_width = count_columns(name);
  }
  fputc('\n', stream);
  for (size_t line = 0; line <= json_array_size(rows); line++) {
    json_t *row = json_array_get(rows, line ? line - 1 : 0), *value = NULL;
    const char *name = NULL;
    size_t column = 0;
    json_object_foreach(row, name, value) {
      int width = column++ ? NUMBER_COLUMNS : first_width;
      width = column == json_object_size(row) ? 0 : width > count_columns(name) ? width : count_columns(name);
      if (line) print_figure(stream, value, DIGITS, width);
      if (!line) fprintf(stream, "%-*s", width, name);
      fputs(width ? "  " : "\n", stream);
    }
  }
}

static void print_lines(FILE *stream, json_t *figures) {
  const char *name = NULL;
  json_t *value = NULL;
  int width = 0;
  json_object_foreach(figures, name, value) {
    if (!json_is_object(value) && count_columns(name) > width) width = count_columns(name);
  }
  json_object_foreach(figures, name, value) {
    if (json_is_array(value)) print_table(stream, value);
    if (json_is_array(value) || json_is_object(value)) continue;
    fprintf(stream, "%s%*s  ", name, width - count_columns(name), "");
    print_figure(stream, value, 9, 0);
    fputc('\n', stream);
  }
}

bool print_figures(FILE *stream, json_t *figures, bool as_json, SeqError *error) {
  if (as_json || !figures) return print_json_line(stream, figures, error);
  print_lines(stream, figures);
  const char *name = NULL;
  json_t *value = NULL;
  json_object_foreach(figures, name, value) {
    if (!json_is_object(value)) continue;
    fprintf(stream, "\n%s:\n", name);
    print_lines(stream, value);
  }
  json_decref(figures);
  return true;
}

bool flush_results(FILE *stream, const char *name, SeqError *error) {
  if (fflush(stream) == 0 && !ferror(stream)) return true;
  return seq_fail(error, SEQ_BAD_FILE, "cannot write %s: %s", name, strerror(errno));
}
