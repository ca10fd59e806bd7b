// ASCII, which is most of most data, never reaches utf8proc.
#include "data/text.h"

#include <stdlib.h>
#include <utf8proc.h>

static bool needs_normalising(SeqText text, bool lowercase) {
  for (size_t i = 0; i < text.length; i++) {
    char byte = text.start[i];
    if ((unsigned char)byte >= 0x80 || (lowercase && byte >= 'A' && byte <= 'Z')) return true;
  }
  return false;
}

static utf8proc_int32_t to_lower(utf8proc_int32_t code, void *context) {
  (void)context;
  return utf8proc_tolower(code);
}

bool seq_text_normalise(SeqText *text, bool lowercase, SeqBytes *scratch) {
  if (!needs_normalising(*text, lowercase)) return true;
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the enum is a set of flags
  utf8proc_option_t nfc = UTF8PROC_STABLE | UTF8PROC_COMPOSE;
  utf8proc_uint8_t *normal = NULL;
  utf8proc_ssize_t length =
      utf8proc_map_custom((const utf8proc_uint8_t *)text->start, (utf8proc_ssize_t)text->length, &normal, nfc,
                          lowercase ? to_lower : NULL, NULL);
  scratch->length = 0;
  bool ok = length >= 0 && seq_bytes_append(scratch, normal, (size_t)length);
  free(normal);
  if (ok) *text = seq_bytes_text(scratch);
  return ok;
}

bool seq_text_is_name(SeqText text, const char *name) {
  SeqText given = seq_text_trim(text);
  SeqText wanted = seq_text(name);
  SeqBytes given_scratch = {0};
  SeqBytes wanted_scratch = {0};
  bool same = seq_text_normalise(&given, true, &given_scratch) &&
              seq_text_normalise(&wanted, true, &wanted_scratch) && seq_text_equal(given, wanted);
  seq_bytes_release(&given_scratch);
  seq_bytes_release(&wanted_scratch);
  return same;
}
