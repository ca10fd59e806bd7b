#include "io/location.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

const char *seq_file_name(const char *path) { return strcmp(path, "-") == 0 ? "<stdin>" : path; }

static void set_place(SeqError *error, const SeqLine *line, const char *at) {
  int64_t number = line->number;
  size_t offset = (uintptr_t)at - (uintptr_t)line->text.start;
  if (number == 0) {
    (void)snprintf(error->place, sizeof error->place, "%s", line->file);
  } else if (!at || offset > line->text.length || line->is_in_memory) {
    (void)snprintf(error->place, sizeof error->place, "%s:%" PRId64, line->file, number);
  } else {
    SeqText before = {line->text.start, offset}, last = before;
    while (seq_text_take_until(&before, '\n', &last) && before.start) number++;
    (void)snprintf(error->place, sizeof error->place, "%s:%" PRId64 ":%zu", line->file, number,
                   1 + seq_text_character_count(last));
  }
}

void seq_line_error(SeqError *error, const SeqLine *line, const char *at, const char *format, ...) {
  error->status = SEQ_BAD_DATA;
  set_place(error, line, at);
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
}
