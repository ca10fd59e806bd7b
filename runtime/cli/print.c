// The one place that knows how messages and figures look.
#include "cli/print.h"

#include "data/text.h"

#include <errno.h>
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

static void print_message(const SeqError *error, const char *kind, Colour colour) {
  fprintf(stderr, "%s%s%s%s:%s %s\n", error->place, *error->place ? ": " : "", colour_code(stderr, colour),
          kind, colour_code(stderr, PLAIN), error->message);
}

void print_error(const SeqError *error) { print_message(error, "error", RED); }
void print_warning(const SeqError *doubt) { print_message(doubt, "warning", YELLOW); }

void print_doubt(const char *format, ...) {
  SeqError doubt = {0};
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(doubt.message, sizeof doubt.message, format, arguments);
  va_end(arguments);
  print_warning(&doubt);
}

json_t *json_finite(double number) { return isfinite(number) ? json_real(number) : json_null(); }

json_t *json_vector(const float *numbers, int32_t count) {
  json_t *array = json_array();
  for (int32_t i = 0; array && i < count; i++) {
    if (json_array_append_new(array, json_finite(numbers[i])) == 0) continue;
    json_decref(array);
    return NULL;
  }
  return array;
}

// Nine digits tell every float from its neighbours.
bool print_json(FILE *stream, json_t *value, SeqError *error) {
  char *text = value ? json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9)) : NULL;
  json_decref(value);
  if (!text) return seq_out_of_memory(error);
  fputs(text, stream);
  free(text);
  return true;
}

bool print_json_line(FILE *stream, json_t *value, SeqError *error) {
  if (!print_json(stream, value, error)) return false;
  fputc('\n', stream);
  return true;
}

int count_columns(const char *name) { return (int)seq_text_character_count(seq_text(name)); }

bool print_figures(json_t *figures, bool as_json, SeqError *error) {
  if (as_json || !figures) return print_json_line(stdout, figures, error);
  const char *name = NULL;
  json_t *value = NULL;
  int width = 0;
  json_object_foreach(figures, name, value) {
    if ((int)strlen(name) > width) width = (int)strlen(name);
  }
  json_object_foreach(figures, name, value) {
    if (json_is_integer(value)) {
      printf("%-*s  %" JSON_INTEGER_FORMAT "\n", width, name, json_integer_value(value));
    } else {
      printf("%-*s  %.9g\n", width, name, json_is_real(value) ? json_real_value(value) : NAN);
    }
  }
  json_decref(figures);
  return true;
}

bool flush_results(FILE *stream, const char *name, SeqError *error) {
  if (fflush(stream) == 0 && !ferror(stream)) return true;
  return seq_fail(error, SEQ_BAD_FILE, "cannot write %s: %s", name, strerror(errno));
}
