// Fills in errors, without allocating, since one of them is that memory ran out.
#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>

void seq_error_set(SeqError *error, SeqStatus status, const char *format, ...) {
  error->status = status;
  error->place[0] = '\0';
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
}
