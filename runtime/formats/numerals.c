#include "formats/numerals.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

enum { LONGEST_NUMERAL = 127, GROUP_DIGITS = 3, EXACT_DIGITS = 15 };

static bool take_prefix(SeqText *text, const char *prefix) {
  size_t length = strlen(prefix);
  if (text->length < length || memcmp(text->start, prefix, length) != 0) return false;
  *text = (SeqText){text->start + length, text->length - length};
  return true;
}

// Whether it was a minus.
static bool take_sign(SeqText *text) {
  return !take_prefix(text, "+") && (take_prefix(text, "-") || take_prefix(text, "\u2212"));
}

// Whether it is like 1,234 or 12.345, in which the mark may as well stand for thousands.
static bool is_doubtful(SeqText text) {
  (void)take_sign(&text);
  size_t whole = seq_text_count_digits(text);
  return whole >= 1 && whole <= GROUP_DIGITS && text.start[0] != '0' &&
         text.length == whole + 1 + GROUP_DIGITS &&
         seq_text_count_digits((SeqText){text.start + whole + 1, GROUP_DIGITS}) == GROUP_DIGITS;
}

// The last mark is the decimal one, unless it comes twice. DETECT if there is none.
static SeqDecimalMark find_mark(SeqText text) {
  const char *point = memrchr(text.start, '.', text.length), *comma = memrchr(text.start, ',', text.length);
  if (!point && !comma) return SEQ_DECIMAL_DETECT;
  const char *last = !comma || (point && point > comma) ? point : comma;
  bool is_repeated = memchr(text.start, *last, (size_t)(last - text.start));
  return (last == point) != is_repeated ? SEQ_DECIMAL_POINT : SEQ_DECIMAL_COMMA;
}

static bool take_grouping(SeqText *text, SeqDecimalMark mark) {
  static const char *const spaces[] = {" ", "\u00A0", "\u202F", "\u2009", "'", "\u2019"};
  for (size_t i = 0; i < sizeof spaces / sizeof *spaces; i++)
    if (take_prefix(text, spaces[i])) return true;
  return take_prefix(text, mark == SEQ_DECIMAL_COMMA ? "." : ",");
}

static size_t copy_digits(SeqText *text, char **into) {
  size_t count = seq_text_count_digits(*text);
  memcpy(*into, text->start, count);
  *into += count;
  *text = (SeqText){text->start + count, text->length - count};
  return count;
}

// Spells it again as C does. `exponent` is that of a suffix such as K, or empty.
static float respell(SeqText text, SeqDecimalMark mark, const char *exponent) {
  char plain[LONGEST_NUMERAL + sizeof "e12"], *next = plain, *end = NULL;
  if (text.length > LONGEST_NUMERAL) return NAN;
  if (take_sign(&text)) *next++ = '-';
  size_t leading = copy_digits(&text, &next);
  bool may_group = leading >= 1 && leading <= GROUP_DIGITS && *(next - leading) != '0';
  size_t group = GROUP_DIGITS;
  // In India, all groups but the last have two digits.
  for (const char *before = text.start; may_group && take_grouping(&text, mark); before = text.start)
    if ((group = copy_digits(&text, &next)) != GROUP_DIGITS &&
        !(group == 2 && *before == ',' && leading <= 2))
      return NAN;
  if (group != GROUP_DIGITS) return NAN;
  if (take_prefix(&text, mark == SEQ_DECIMAL_COMMA ? "," : ".")) *next++ = '.';
  (void)copy_digits(&text, &next);
  if (text.length > 0 && text.start[0] != 'e' && text.start[0] != 'E') return NAN;
  memcpy(next, text.start, text.length);
  memcpy(next + text.length, exponent, strlen(exponent) + 1);
  float number = strtof(plain, &end);
  return end != plain && *end == '\0' ? number : NAN;
}

// What stands around a number's digits.
typedef struct {
  bool is_negative;
  const char *exponent;
} Affixes;

static bool take_suffix(SeqText *text, const char *suffix) {
  size_t length = strlen(suffix);
  if (text->length <= length || memcmp(text->start + text->length - length, suffix, length) != 0)
    return false;
  *text = seq_text_trim((SeqText){text->start, text->length - length});
  return true;
}

// Accounts write a negative number as (3.25) or 3.25-. A share in per cent stays as it is written.
static Affixes take_trimmings(SeqText *text) {
  static const char *const units[] = {"$", "€", "£", "¥", "₹", "%"};
  static const char *const multiples[][2] = {{"K", "e3"}, {"M", "e6"}, {"B", "e9"}};
  SeqText rest = *text;
  bool is_negative =
      take_prefix(&rest, "(") ? take_suffix(&rest, ")") : take_suffix(&rest, "-") || take_sign(&rest);
  if (*text->start == '(' && !is_negative) return (Affixes){.exponent = ""};
  for (size_t i = 0; i < sizeof units / sizeof *units; i++)
    if (take_prefix(&rest, units[i]) || take_suffix(&rest, units[i])) {
      rest = seq_text_trim(rest);
      is_negative = is_negative || take_sign(&rest);
      break;
    }
  Affixes found = {is_negative, ""};
  // After a space, K is a unit.
  for (size_t i = 0; i < sizeof multiples / sizeof *multiples && !*found.exponent; i++)
    if (rest.length > 1 && rest.start[rest.length - 2] != ' ' && take_suffix(&rest, multiples[i][0]))
      found.exponent = multiples[i][1];
  bool is_signed_again = rest.length > 0 && (*rest.start == '-' || *rest.start == '+');
  if (is_signed_again || rest.length == 0) return (Affixes){.exponent = ""};
  *text = rest;
  return found;
}

// Nearly all numbers are like -12.5, and strtof would take most of a table's time. One division of two exact
// doubles rounds as it does, unless the quotient lies halfway between two floats.
static bool scan_plain(SeqText text, SeqNumeral *numeral) {
  static const double powers[EXACT_DIGITS + 1] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  size_t first = *text.start == '-', point = 0;
  if (text.length == first || text.length - first > EXACT_DIGITS) return false;
  int64_t digits = 0;
  for (size_t at = first; at < text.length; at++) {
    unsigned digit = (unsigned)(text.start[at] - '0');
    if (digit <= 9)
      digits = (digits * 10) + digit;
    else if (text.start[at] != '.' || point || at == first)
      return false;
    else
      point = at;
  }
  size_t decimals = point ? text.length - point - 1 : 0;
  union {
    double value;
    uint64_t bits;
  } quotient = {(double)digits / powers[decimals]};
  *numeral = (SeqNumeral){
      (float)(first ? -quotient.value : quotient.value), point ? SEQ_DECIMAL_POINT : SEQ_DECIMAL_DETECT,
      decimals == GROUP_DIGITS && point - first <= GROUP_DIGITS && text.start[first] != '0'};
  return (quotient.bits & 0x1FFFFFFF) != 0x10000000;
}

SeqNumeral seq_scan_numeral(SeqText text, SeqDecimalMark given) {
  SeqNumeral numeral = {.number = NAN};
  if (text.length == 0 || (given != SEQ_DECIMAL_COMMA && scan_plain(text, &numeral))) return numeral;
  Affixes affixes = take_trimmings(&text);
  SeqDecimalMark mark = find_mark(text), decimal = given ? given : mark;
  char *end = NULL;
  float number = decimal != SEQ_DECIMAL_COMMA && !*affixes.exponent ? strtof(text.start, &end) : NAN;
  if (end != text.start + text.length) number = respell(text, decimal, affixes.exponent);
  if (isnan(number)) return (SeqNumeral){.number = NAN};
  return (SeqNumeral){affixes.is_negative ? -number : number, mark, mark && is_doubtful(text)};
}

// Another column's 1,5 may be two numbers, so it makes no thousands of a point. It only raises the doubt.
SeqDecimalMark seq_numerals_settle(const SeqNumerals *numerals, SeqDecimalMark mark) {
  unsigned evidence = numerals->shown            ? numerals->shown
                      : numerals->expects_commas ? SEQ_DECIMAL_COMMA
                                                 : numerals->hinted;
  if (!evidence) return mark == SEQ_DECIMAL_POINT ? mark : SEQ_DECIMAL_DETECT;
  if (evidence == SEQ_DECIMAL_POINT) return SEQ_DECIMAL_POINT;
  return evidence == SEQ_DECIMAL_COMMA && (numerals->shown || mark == SEQ_DECIMAL_COMMA) ? SEQ_DECIMAL_COMMA
                                                                                         : SEQ_DECIMAL_DETECT;
}

#define SETTLE_MARKS "pass --decimal comma or --decimal point, whichever marks the decimals"

bool seq_numerals_read(SeqNumerals *numerals, const SeqLine *line, SeqText text, float *number,
                       SeqError *error) {
  SeqNumeral numeral = seq_scan_numeral(text, numerals->given);
  *number = numeral.number;
  if (numerals->given || !numeral.mark) return true;
  const char *name = numeral.mark == SEQ_DECIMAL_COMMA ? "comma" : "point";
  SeqDecimalMark mark = numeral.is_doubtful ? seq_numerals_settle(numerals, numeral.mark) : numeral.mark;
  if (!mark)
    return seq_doubt_at(error, line, text.start,
                        "the %s in %.*s may mark decimals or thousands; " SETTLE_MARKS, name,
                        SEQ_EXCERPT(text));
  if (numerals->assumed && numerals->assumed != mark)
    return seq_doubt_at(
        error, line, text.start,
        "%.*s shows decimal %ss, but numbers above it were read with the other mark; " SETTLE_MARKS,
        SEQ_EXCERPT(text), name);
  if (numeral.is_doubtful)
    numerals->assumed = mark;
  else
    numerals->shown |= mark;
  if (mark != numeral.mark) *number = seq_scan_numeral(text, mark).number;
  return true;
}

bool seq_spells_missing(SeqText text, const char *further) {
  static const char *const usual[] = {"", "NA", "N/A", "#N/A", "NaN", "-NaN", "null", "?"};
  for (size_t i = 0; i < sizeof usual / sizeof *usual; i++)
    if (text.length == strlen(usual[i]) &&
        (text.length == 0 || strncasecmp(text.start, usual[i], text.length) == 0))
      return true;
  return further && seq_text_equal(text, seq_text(further));
}

size_t seq_count_numerals(SeqText text, const char *marks) {
  size_t count = 0;
  for (size_t first = 0, end = 0; first < text.length; first = end + 1) {
    for (end = first; end < text.length && !strchr(marks, text.start[end]);) end++;
    SeqText piece = {text.start + first, end - first};
    if (piece.length == 0) continue;
    if (isnan(seq_scan_numeral(piece, SEQ_DECIMAL_DETECT).number) && !seq_spells_missing(piece, NULL))
      return 0;
    count++;
  }
  return count;
}
