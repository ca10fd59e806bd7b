// Reads the fields of a capture's JSON, and names the one that is wrong.
#include "import/captures/reader.h"

#include "core/text.h"

#include <float.h>
#include <limits.h>
#include <math.h>

// Flaws

static Diagnostic *report(Capture *capture, const char *start, const char *text, const char *end) {
  if (capture->has_failed) return NEW(capture->arena, Diagnostic, .arena = capture->arena);
  capture->has_failed = true;
  return error_at(capture->diagnostics, NOWHERE, "%s%s%s%s", capture->options->file, start, text, end);
}

Diagnostic *report_flaw(Capture *capture, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = arena_format_list(capture->arena, format, arguments);
  va_end(arguments);
  return report(capture, ": ", text, "");
}

Diagnostic *refuse_feature(Capture *capture, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = arena_format_list(capture->arena, format, arguments);
  va_end(arguments);
  return report(capture, " has ", text, ", which is not supported");
}

static void expected(Field field, const char *what) {
  if (field.json)
    report_flaw(field.capture, "`%s` must be %s", field.name, what);
  else
    report_flaw(field.capture, "`%s` is missing", field.name);
}

// Fields

static json_t *unless_null(json_t *json) { return json_is_null(json) ? NULL : json; }

Field member_of(Field object, const char *key) {
  if (object.json && !json_is_object(object.json)) expected(object, "an object");
  return (Field){object.capture, unless_null(json_object_get(object.json, key)),
                 arena_format(object.capture->arena, "%s%s%.*s", object.name, *object.name ? "." : "",
                              SEQ_EXCERPT(seq_text(key)))};
}

Field item_of(Field array, int index) {
  return (Field){array.capture, unless_null(json_array_get(array.json, (size_t)index)),
                 arena_format(array.capture->arena, "%s[%d]", array.name, index)};
}

Field item_or_all(Field field, int index, int count) {
  if (!json_is_array(field.json)) return field;
  if (json_array_size(field.json) != (size_t)count)
    report_flaw(field.capture, "`%s` has a length of %zu, but there are %d layers", field.name,
                json_array_size(field.json), count);
  return item_of(field, index);
}

// Values

int field_size(Field field, int most, int otherwise) {
  if (!field.json && otherwise != REQUIRED) return otherwise;
  double number = json_number_value(field.json);
  if (number >= 1 && number <= most && number == floor(number)) return (int)number;
  expected(field, arena_format(field.capture->arena, "a whole number from 1 to %d", most));
  return 1;
}

bool field_switch(Field field, int otherwise) {
  if (!field.json && otherwise != REQUIRED) return otherwise;
  if (json_is_boolean(field.json)) return json_is_true(field.json);
  double number = json_number_value(field.json);
  if (!json_is_number(field.json) || (number != 0 && number != 1))
    expected(field, "true or false, or 1 or 0");
  return number == 1;
}

const char *field_text(Field field, const char *otherwise) {
  if (!field.json && otherwise) return otherwise;
  if (json_is_string(field.json))
    return arena_format(field.capture->arena, "%.*s", SEQ_EXCERPT(seq_text(json_string_value(field.json))));
  expected(field, "a string");
  return "";
}

static bool is_float(const json_t *json) {
  return json_is_number(json) && fabs(json_number_value(json)) <= FLT_MAX;
}

float field_float(Field field, float otherwise) {
  if (is_float(field.json)) return (float)json_number_value(field.json);
  if (field.json) expected(field, "a number that is finite in 32 bits");
  return otherwise;
}

int field_length(Field field, int most) {
  size_t length = json_array_size(field.json);
  if (length >= 1 && length <= (size_t)most) return (int)length;
  expected(field, length ? arena_format(field.capture->arena, "an array of at most %d", most)
                         : "an array that is not empty");
  return 0;
}

static bool copy_floats(Field array, float *to) {
  for (size_t i = 0; i < json_array_size(array.json); i++) {
    const json_t *item = json_array_get(array.json, i);
    if (!is_float(item)) {
      report_flaw(array.capture, "`%s[%zu]` must be a number that is finite in 32 bits", array.name, i);
      return false;
    }
    to[i] = (float)json_number_value(item);
  }
  return true;
}

Numbers field_vector(Field field) {
  int count = field_length(field, INT_MAX);
  float *values = NEW_ARRAY(field.capture->arena, float, count);
  return count && copy_floats(field, values) ? (Numbers){values, count} : (Numbers){0};
}

static bool has_shape(const json_t *json, int rows, int columns) {
  if (json_array_size(json) != (size_t)rows) return false;
  for (int row = 0; row < rows; row++)
    if (json_array_size(json_array_get(json, (size_t)row)) != (size_t)columns) return false;
  return true;
}

Numbers field_tensor(Field field, int rows, int columns) {
  Arena *arena = field.capture->arena;
  if (!has_shape(field.json, rows, columns)) {
    const char *shape =
        columns ? arena_format(arena, "%d, %d", rows, columns) : arena_format(arena, "%d", rows);
    expected(field, arena_format(arena, "of shape [%s], to fit the sizes that the file gives", shape));
    return (Numbers){0};
  }
  if (!columns) return field_vector(field);
  float *values = NEW_ARRAY(arena, float, (int64_t)rows *columns);
  for (int row = 0; row < rows; row++)
    if (!copy_floats(item_of(field, row), values + ((int64_t)row * columns))) return (Numbers){0};
  return (Numbers){values, (int64_t)rows * columns};
}

void read_sample_rate(Field field) {
  enum { UNKNOWN = -1 };
  if (field.json && json_number_value(field.json) != UNKNOWN)
    field.capture->sample_rate = field_size(field, MOST_HERTZ, REQUIRED);
}

// What is not supported

void require_one(Field field, const char *meaning) {
  int size = field_size(field, INT_MAX, 1);
  if (size != 1) refuse_feature(field.capture, "%s (`%s` is %d)", meaning, field.name, size);
}

void refuse_others(Field object, const char *const *known) {
  if (!json_is_object(object.json)) expected(object, "an object");
  const char *key = NULL;
  json_t *value = NULL;
  json_object_foreach(object.json, key, value) {
    const char *const *name = known;
    while (*name && strcmp(*name, key) != 0) name++;
    if (!*name && !json_is_null(value) && !object.capture->has_failed)
      refuse_feature(object.capture, "`%s`", member_of(object, key).name);
  }
}
