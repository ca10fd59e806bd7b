// ASCII, which is most of most data, never reaches utf8proc.
#include "common/text.h"

#include <utf8proc.h>

static bool needs_normalising(SeqText text, bool lowercase) {
  for (size_t i = 0; i < text.length; i++) {
    char byte = text.start[i];
    if ((unsigned char)byte >= 0x80 || (lowercase && byte >= 'A' && byte <= 'Z')) return true;
  }
  return false;
}

// utf8proc has neither of the two properties, which are some categories and these few characters.
SeqCaseRole seq_case_role(int32_t code) {
  static const int32_t within_words[] = {'\'',   '.',    ':',    0xB7,   0x387,  0x55F,
                                         0x5F4,  0x2018, 0x2019, 0x2024, 0x2027, 0xFE13,
                                         0xFE52, 0xFE55, 0xFF07, 0xFF0E, 0xFF1A};
  static const int32_t like_letters[][2] = {{0xAA, 0xAA},      {0xBA, 0xBA},       {0x2160, 0x217F},
                                            {0x24B6, 0x24E9},  {0x1F130, 0x1F149}, {0x1F150, 0x1F169},
                                            {0x1F170, 0x1F189}};
  switch ((int)utf8proc_category(code)) { // few of Unicode's thirty matter here
  case UTF8PROC_CATEGORY_CN: return SEQ_UNCASED;
  case UTF8PROC_CATEGORY_LU:
  case UTF8PROC_CATEGORY_LL:
  case UTF8PROC_CATEGORY_LT: return SEQ_CASED;
  case UTF8PROC_CATEGORY_LM:
  case UTF8PROC_CATEGORY_MN:
  case UTF8PROC_CATEGORY_ME:
  case UTF8PROC_CATEGORY_SK:
  case UTF8PROC_CATEGORY_CF: return SEQ_CASE_IGNORABLE;
  default: break;
  }
  for (size_t i = 0; i < sizeof within_words / sizeof *within_words; i++)
    if (code == within_words[i]) return SEQ_CASE_IGNORABLE;
  for (size_t i = 0; i < sizeof like_letters / sizeof *like_letters; i++)
    if (code >= like_letters[i][0] && code <= like_letters[i][1]) return SEQ_CASED;
  return SEQ_UNCASED;
}

static SeqCaseRole role_of(const void *table, int32_t code) {
  (void)table;
  return seq_case_role(code);
}

static bool decompose(SeqText text, SeqCasing casing, SeqBytes *classed) {
  enum { MOST_PARTS = 4 };
  for (SeqText rest = text, character; seq_text_take_character(&rest, &character);) {
    int32_t code = 0, parts[MOST_PARTS];
    if (seq_text_decode(character, &code) != character.length) return false;
    if (casing == SEQ_LOWER && code == SEQ_CAPITAL_SIGMA && seq_is_final(text, character, role_of, NULL))
      code = SEQ_FINAL_SIGMA;
    utf8proc_ssize_t count = utf8proc_decompose_char(casing ? utf8proc_tolower(code) : code, parts,
                                                     MOST_PARTS, UTF8PROC_DECOMPOSE, NULL);
    if (count < 0 || count > MOST_PARTS) return false;
    for (utf8proc_ssize_t i = 0; i < count; i++)
      parts[i] = seq_classed(parts[i], utf8proc_get_property(parts[i])->combining_class);
    if (!seq_bytes_append(classed, parts, (size_t)count * sizeof *parts)) return false;
  }
  return true;
}

// In steps, since utf8proc's own way to order marks takes quadratic time.
bool seq_text_normalise(SeqText *text, SeqCasing casing, SeqBytes *scratch) {
  if (!needs_normalising(*text, casing)) return true;
  SeqBytes classed = {0};
  bool ok =
      decompose(*text, casing, &classed) && seq_bytes_reserve(&classed, 1); // for the NUL that encoding adds
  int32_t *codes = classed.data;
  size_t count = classed.length / sizeof *codes;
  ok = ok && seq_order_marks(codes, count);
  for (size_t i = 0; ok && i < count; i++) codes[i] = seq_code_of(codes[i]);
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the enum is a set of flags
  utf8proc_option_t options = UTF8PROC_STABLE | UTF8PROC_COMPOSE;
  utf8proc_ssize_t length = ok ? utf8proc_reencode(codes, (utf8proc_ssize_t)count, options) : -1;
  scratch->length = 0;
  ok = length >= 0 && seq_bytes_append(scratch, codes, (size_t)length);
  seq_bytes_release(&classed);
  if (ok) *text = seq_bytes_text(scratch);
  return ok;
}

bool seq_text_is_name(SeqText text, const char *name) {
  SeqText given = seq_text_trim(text);
  SeqText wanted = seq_text(name);
  SeqBytes given_scratch = {0};
  SeqBytes wanted_scratch = {0};
  bool same = seq_text_normalise(&given, SEQ_LOWER, &given_scratch) &&
              seq_text_normalise(&wanted, SEQ_LOWER, &wanted_scratch) && seq_text_equal(given, wanted);
  seq_bytes_release(&given_scratch);
  seq_bytes_release(&wanted_scratch);
  return same;
}
