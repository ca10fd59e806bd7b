#include "base/source.h"

#include <string.h>

const char *base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

Location locate(Span span) {
  const char *text = span.source->text;
  Location at = {.line = 1, .column = 1, .line_start = strncmp(text, "\xEF\xBB\xBF", 3) ? 0 : 3};
  for (int i = at.line_start; i < span.start; i++) {
    if (text[i] == '\n')
      at = (Location){.line = at.line + 1, .column = 1, .line_start = i + 1};
    else if (((unsigned char)text[i] & 0xC0) != 0x80)
      at.column++;
  }
  at.line_end = at.line_start;
  while (at.line_end < span.source->length && text[at.line_end] != '\n') at.line_end++;
  if (at.line_end > at.line_start && text[at.line_end - 1] == '\r') at.line_end--;
  return at;
}

Origin outside_prelude(Origin origin) {
  while (origin.span.source && origin.span.source->is_prelude && origin.call)
    origin = (Origin){origin.call->span, origin.call->caller};
  return origin;
}
