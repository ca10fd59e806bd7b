// Splits and checks UTF-8 text. Libraries do so too, and may need nothing but libc, so this is without
// utf8proc.
#include "core/text.h"

enum { EXCERPT_BYTES = 60 };

static bool is_ascii(char byte) { return (unsigned char)byte < 0x80; }
static bool is_visible_ascii(char byte) { return (unsigned char)byte > ' ' && is_ascii(byte); }
static bool continues_character(char byte) { return ((unsigned char)byte & 0xC0) == 0x80; }

static SeqText take(SeqText *rest, size_t length) {
  SeqText front = {rest->start, length};
  *rest = (SeqText){rest->start + length, rest->length - length};
  return front;
}

size_t seq_text_decode(SeqText text, int32_t *code) {
  static const int32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  *code = (unsigned char)text.start[0];
  if (*code < 0x80) return 1;
  size_t length = *code < 0xE0 ? 2 : *code < 0xF0 ? 3 : 4;
  if (*code < 0xC0 || *code > 0xF4 || length > text.length) return 0;
  *code &= 0x7F >> length;
  for (size_t i = 1; i < length; i++) {
    if (!continues_character(text.start[i])) return 0;
    *code = *code << 6 | (text.start[i] & 0x3F);
  }
  bool is_surrogate = *code >= 0xD800 && *code <= 0xDFFF;
  return *code < least[length] || *code > 0x10FFFF || is_surrogate ? 0 : length;
}

// The rest of Unicode's category Zs.
static bool is_wide_space(int32_t code) {
  return code == 0xA0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200A) || code == 0x202F ||
         code == 0x205F || code == 0x3000;
}

// The length of the space that starts at `at`, or 0. Text from the web and from spreadsheets has no-break
// spaces where people see ordinary ones.
static size_t space_length(SeqText text, size_t at) {
  if (is_ascii(text.start[at])) return seq_is_space(text.start[at]);
  int32_t code = 0;
  size_t length = seq_text_decode((SeqText){text.start + at, text.length - at}, &code);
  return is_wide_space(code) ? length : 0;
}

static void skip_spaces(SeqText *text) {
  for (size_t length; text->length > 0 && (length = space_length(*text, 0)) > 0;) take(text, length);
}

SeqText seq_text_trim(SeqText text) {
  if (text.length > 0 && is_visible_ascii(text.start[0]) && is_visible_ascii(text.start[text.length - 1]))
    return text;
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
  // Most text is ASCII without a NUL, which a loop with no branch shows quickly.
  unsigned char high_bits = 0;
  for (size_t at = 0; at < text.length; at++)
    high_bits |= (unsigned char)(text.start[at] | (text.start[at] - 1));
  int32_t code = 0;
  for (size_t length; high_bits >= 0x80 && text.length > 0; take(&text, length))
    if (!(length = seq_text_decode(text, &code)) || code == 0) return text.start;
  return NULL;
}

int seq_text_excerpt_length(SeqText text) {
  if (text.length <= EXCERPT_BYTES) return (int)text.length;
  int length = EXCERPT_BYTES;
  while (length > 0 && continues_character(text.start[length])) length--;
  return length;
}
