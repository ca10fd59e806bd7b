#include "library/unicode_rules.h"

#include "common/text.h"

#include <stdlib.h>
#include <utf8proc.h>

typedef LIST(SeqUnicodeRule) Rules;

// What the characters compose, or 0 if that is more than one.
static int32_t compose(const int32_t *parts, int count) {
  utf8proc_int32_t codes[SEQ_MOST_PARTS];
  memcpy(codes, parts, (size_t)count * sizeof *codes);
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the enum is a set of flags
  return utf8proc_normalize_utf32(codes, count, UTF8PROC_STABLE | UTF8PROC_COMPOSE) == 1 ? codes[0] : 0;
}

static void add_decomposition(Arena *arena, Rules *rules, int32_t code) {
  enum { FIRST_SYLLABLE = 0xAC00, LAST_SYLLABLE = 0xD7A3 };
  utf8proc_int32_t parts[SEQ_MOST_PARTS];
  int count = (int)utf8proc_decompose_char(code, parts, SEQ_MOST_PARTS, UTF8PROC_DECOMPOSE, NULL);
  if (parts[0] == code || (code >= FIRST_SYLLABLE && code <= LAST_SYLLABLE)) return;
  for (int i = 0; i < count; i++) PUSH(arena, *rules, seq_unicode_rule(SEQ_TOPIC_PART + i, code, parts[i]));
  if (count > 1 && compose(parts, count) == code)
    PUSH(arena, *rules, seq_unicode_rule(parts[count - 1], compose(parts, count - 1), code));
}

static int compare_rules(const void *left, const void *right) {
  SeqUnicodeRule a = *(const SeqUnicodeRule *)left, b = *(const SeqUnicodeRule *)right;
  return (a > b) - (a < b);
}

SeqUnicodeTable make_unicode_table(Arena *arena, bool lowers) {
  enum { LAST_CODE = 0x10FFFF };
  Rules rules = {0};
  for (int32_t code = 0, last_class = -1, last_role = -1; code <= LAST_CODE; code++) {
    const utf8proc_property_t *about = utf8proc_get_property(code);
    int32_t class = about->combining_class, role = lowers ? (int32_t)seq_case_role(code) : SEQ_UNCASED;
    if (class != last_class) PUSH(arena, rules, seq_unicode_rule(SEQ_TOPIC_CLASS, code, class));
    if (role != last_role) PUSH(arena, rules, seq_unicode_rule(SEQ_TOPIC_CASE_ROLE, code, role));
    last_class = class;
    last_role = role;
    if (about->category == UTF8PROC_CATEGORY_CN) continue;
    if (lowers && utf8proc_tolower(code) != code)
      PUSH(arena, rules, seq_unicode_rule(SEQ_TOPIC_LOWER, code, utf8proc_tolower(code)));
    add_decomposition(arena, &rules, code);
  }
  if (rules.items) qsort(rules.items, (size_t)rules.count, sizeof *rules.items, compare_rules);
  return (SeqUnicodeTable){rules.items, rules.count};
}
