// Splits, checks and normalises UTF-8 text. ASCII, which is most of most data, never reaches utf8proc.
#include "data/text.h"

#include <stdlib.h>
#include <utf8proc.h>

enum { EXCERPT_BYTES = 60 };

static bool is_ascii(char byte) { return (unsigned char)byte < 0x80; }
static bool continues_character(char byte) { return ((unsigned char)byte & 0xC0) == 0x80; }

static SeqText take(SeqText *rest, size_t length) {
  SeqText front = {rest->start, length};
  *rest = (SeqText){rest->start + length, rest->length - length};
  return front;
}

// The length of the space that starts at `at`, or 0. Text from the web and from spreadsheets has no-break
// spaces where people see ordinary ones.
static size_t space_length(SeqText text, size_t at) {
  if (is_ascii(text.start[at])) return seq_is_space(text.start[at]);
  utf8proc_int32_t code = 0;
  utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text.start + at,
                                             (utf8proc_ssize_t)(text.length - at), &code);
  return length > 0 && utf8proc_category(code) == UTF8PROC_CATEGORY_ZS ? (size_t)length : 0;
}

static void skip_spaces(SeqText *text) {
  for (size_t length; text->length > 0 && (length = space_length(*text, 0)) > 0;) take(text, length);
}

SeqText seq_text_trim(SeqText text) {
  skip_spaces(&text);
  while (text.length > 0) {
    size_t last = text.length - 1;
    while (last > 0 && continues_character(text.start[last])) last--;
    if (space_length(text, last) != text.length - last) break;
    text.length = last;
  }
  return text;
}

bool seq_text_take_word(SeqText *rest, SeqText *word) {
  skip_spaces(rest);
  if (rest->length == 0) return false;
  size_t length = 1;
  while (length < rest->length && space_length(*rest, length) == 0) length++;
  *word = take(rest, length);
  return true;
}

bool seq_text_take_character(SeqText *rest, SeqText *character) {
  if (rest->length == 0) return false;
  size_t length = 1;
  while (length < rest->length && continues_character(rest->start[length])) length++;
  *character = take(rest, length);
  return true;
}

bool seq_text_take_until(SeqText *rest, char separator, SeqText *piece) {
  if (!rest->start) return false;
  const char *found = memchr(rest->start, separator, rest->length);
  if (found) {
    *piece = take(rest, (size_t)(found - rest->start));
    take(rest, 1);
  } else {
    *piece = *rest;
    *rest = (SeqText){0};
  }
  return true;
}

size_t seq_text_character_count(SeqText text) {
  size_t count = 0;
  for (size_t i = 0; i < text.length; i++) count += !continues_character(text.start[i]);
  return count;
}

const char *seq_text_find_flaw(SeqText text) {
  while (text.length > 0) {
    utf8proc_ssize_t length = 1;
    utf8proc_int32_t code = (unsigned char)text.start[0];
    if (!is_ascii(text.start[0]))
      length = utf8proc_iterate((const utf8proc_uint8_t *)text.start, (utf8proc_ssize_t)text.length, &code);
    if (length < 0 || code == 0) return text.start;
    take(&text, (size_t)length);
  }
  return NULL;
}

static bool needs_normalising(SeqText text, bool lowercase) {
  for (size_t i = 0; i < text.length; i++) {
    char byte = text.start[i];
    if (!is_ascii(byte) || (lowercase && byte >= 'A' && byte <= 'Z')) return true;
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

int seq_text_excerpt_length(SeqText text) {
  if (text.length <= EXCERPT_BYTES) return (int)text.length;
  int length = EXCERPT_BYTES;
  while (length > 0 && continues_character(text.start[length])) length--;
  return length;
}
