#include "data/numerals.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_NUMERAL = 127, GROUP_DIGITS = 3 };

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

// Spells it again as C does.
static float respell(SeqText text, SeqDecimalMark mark) {
  char plain[LONGEST_NUMERAL + 1], *next = plain, *end = NULL;
  if (text.length > LONGEST_NUMERAL) return NAN;
  if (take_sign(&text)) *next++ = '-';
  size_t leading = copy_digits(&text, &next);
  bool may_group = leading >= 1 && leading <= GROUP_DIGITS && *(next - leading) != '0';
  while (may_group && take_grouping(&text, mark))
    if (copy_digits(&text, &next) != GROUP_DIGITS) return NAN;
  if (take_prefix(&text, mark == SEQ_DECIMAL_COMMA ? "," : ".")) *next++ = '.';
  (void)copy_digits(&text, &next);
  if (text.length > 0 && text.start[0] != 'e' && text.start[0] != 'E') return NAN;
  memcpy(next, text.start, text.length);
  next[text.length] = '\0';
  float number = strtof(plain, &end);
  return end != plain && *end == '\0' ? number : NAN;
}

static void note_doubt(SeqDoubt *doubt, const SeqLine *line, SeqText text) {
  if (doubt->line.file) return;
  size_t offset = (uintptr_t)text.start - (uintptr_t)line->text.start;
  doubt->line = (SeqLine){.file = line->file, .number = line->number};
  doubt->column =
      1 + (offset < line->text.length ? seq_text_character_count((SeqText){line->text.start, offset}) : 0);
  (void)snprintf(doubt->text, sizeof doubt->text, "%.*s", SEQ_EXCERPT(text));
}

static bool report(const SeqDoubt *doubt, SeqDecimalMark mark, const char *other_use, SeqError *error) {
  bool is_comma = mark == SEQ_DECIMAL_COMMA;
  seq_line_error(error, &doubt->line, NULL,
                 "the %s in %s may mark decimals or %s; pass --decimal %s or --decimal %s, whichever "
                 "marks the decimals",
                 is_comma ? "comma" : "point", doubt->text, other_use, is_comma ? "comma" : "point",
                 is_comma ? "point" : "comma");
  size_t length = strlen(error->place);
  (void)snprintf(error->place + length, sizeof error->place - length, ":%zu", doubt->column);
  return false;
}

static bool report_doubt(const SeqNumerals *numerals, SeqDecimalMark mark, SeqError *error) {
  return report(&numerals->first_doubt[mark], mark, "thousands", error);
}

static bool has_doubt(const SeqNumerals *numerals, SeqDecimalMark mark) {
  return numerals->first_doubt[mark].line.file;
}

static bool note_mark(SeqNumerals *numerals, const SeqLine *line, SeqText text, SeqDecimalMark mark,
                      SeqError *error) {
  if (is_doubtful(text))
    note_doubt(&numerals->first_doubt[mark], line, text);
  else
    numerals->is_proven[mark] = true;
  if (has_doubt(numerals, SEQ_DECIMAL_COMMA) &&
      (numerals->is_proven[SEQ_DECIMAL_POINT] || has_doubt(numerals, SEQ_DECIMAL_POINT)))
    return report_doubt(numerals, SEQ_DECIMAL_COMMA, error);
  return !(has_doubt(numerals, SEQ_DECIMAL_POINT) && numerals->is_proven[SEQ_DECIMAL_COMMA]) ||
         report_doubt(numerals, SEQ_DECIMAL_POINT, error);
}

// Accounts write a negative number as (3.25) or 3.25-. Leaves its size.
static bool take_accounting_sign(SeqText *text) {
  if (text->length < 2) return false;
  char last = text->start[text->length - 1];
  size_t opening = last == ')' && text->start[0] == '(';
  SeqText size = {text->start + opening, text->length - opening - 1};
  if ((!opening && last != '-') || seq_text_count_digits(size) == 0) return false;
  *text = size;
  return true;
}

bool seq_numerals_read(SeqNumerals *numerals, const SeqLine *line, SeqText text, float *number,
                       SeqError *error) {
  bool is_negative = take_accounting_sign(&text);
  SeqDecimalMark mark = numerals->given ? numerals->given : find_mark(text);
  char *end = NULL;
  if (mark != SEQ_DECIMAL_COMMA) *number = strtof(text.start, &end);
  if (end != text.start + text.length) *number = respell(text, mark);
  if (is_negative) *number = -*number;
  numerals->has_begun |= !isnan(*number);
  return numerals->given || !mark || isnan(*number) || note_mark(numerals, line, text, mark, error);
}

// Whether it is like 1,5 or -20,25.
static bool has_decimal_comma(SeqText text) {
  (void)take_sign(&text);
  size_t whole = seq_text_count_digits(text);
  text = (SeqText){text.start + whole, text.length - whole};
  return whole > 0 && take_prefix(&text, ",") && text.length > 0 &&
         seq_text_count_digits(text) == text.length;
}

void seq_numerals_note_list(SeqNumerals *numerals, const SeqLine *line, SeqText text) {
  if (numerals->given || !has_decimal_comma(text))
    numerals->has_lists = true;
  else
    note_doubt(&numerals->first_pair, line, text);
}

bool seq_numerals_check_lists(const SeqNumerals *numerals, SeqError *error) {
  return !numerals->first_pair.line.file || numerals->has_lists || numerals->is_proven[SEQ_DECIMAL_POINT] ||
         report(&numerals->first_pair, SEQ_DECIMAL_COMMA, "part two numbers", error);
}

void seq_numerals_glimpse(SeqNumerals *numerals, SeqText field) {
  if (numerals->given || numerals->is_proven[SEQ_DECIMAL_POINT] || numerals->has_glimpsed_comma) return;
  numerals->has_glimpsed_comma = has_decimal_comma(seq_text_trim(field));
}

bool seq_numerals_finish(const SeqNumerals *numerals, SeqError *error) {
  if (has_doubt(numerals, SEQ_DECIMAL_POINT) && !numerals->is_proven[SEQ_DECIMAL_POINT] &&
      (numerals->expects_commas || numerals->has_glimpsed_comma))
    return report_doubt(numerals, SEQ_DECIMAL_POINT, error);
  if (has_doubt(numerals, SEQ_DECIMAL_COMMA) && !numerals->is_proven[SEQ_DECIMAL_COMMA] &&
      !numerals->expects_commas)
    return report_doubt(numerals, SEQ_DECIMAL_COMMA, error);
  return seq_numerals_check_lists(numerals, error);
}
