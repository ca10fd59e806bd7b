#include "time/dates.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { FIRST_YEAR = 1000, FIRST_COMPACT_YEAR = 1700, LAST_COMPACT_YEAR = 2199 };

typedef struct {
  const char *format;
  SeqDateOrder order;
} Form;

#define IN_ORDER(order, a, b, c)                                                                             \
  {a "/" b "/" c, order}, {a "." b "." c, order}, { a "-" b "-" c, order }
#define ANY(format) {format, SEQ_DATES_DETECT}

static const Form forms[] = {
    ANY("%Y-%m-%d"),
    ANY("%Y/%m/%d"),
    ANY("%Y.%m.%d"),
    ANY("%Y%m%d"),
    IN_ORDER(SEQ_DATES_DMY, "%d", "%m", "%Y"),
    IN_ORDER(SEQ_DATES_DMY, "%d", "%m", "%y"),
    IN_ORDER(SEQ_DATES_MDY, "%m", "%d", "%Y"),
    IN_ORDER(SEQ_DATES_MDY, "%m", "%d", "%y"),
    IN_ORDER(SEQ_DATES_YMD, "%y", "%m", "%d"),
    ANY("%d %b %Y"),
    ANY("%d %b %y"),
    ANY("%d %b, %Y"),
    ANY("%d. %b %Y"),
    ANY("%d-%b-%Y"),
    ANY("%d-%b-%y"),
    ANY("%d/%b/%Y"),
    ANY("%d/%b/%y"),
    ANY("%b %d, %Y"),
    ANY("%b %d %Y"),
    ANY("%b. %d, %Y"),
    ANY("%b-%d-%Y"),
    ANY("%b %d, %y"),
    ANY("%Y-%b-%d"),
    ANY("%Y %b %d"),
    ANY("%Y年%m月%d日"),
    ANY("%Y年%m月"),
    ANY("%Y%m"),
    ANY("%Y-%m"),
    ANY("%Y/%m"),
    ANY("%YM%m"),
    ANY("%m/%Y"),
    ANY("%m-%Y"),
    ANY("%b %Y"),
    ANY("%b-%Y"),
    ANY("%b-%y"),
    ANY("%Y %b"),
    ANY("%Y-%b"),
};

// The later ones could be numbers, and count only after a date.
static const char *const clock_forms[] = {"%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%I %p", "%H.%M.%S",
                                          "%I-%p",    "%H.%M", "%H%M%S",      "%H%M",     "%H"};
enum {
  FORM_COUNT = sizeof forms / sizeof *forms,
  CLOCK_COUNT = sizeof clock_forms / sizeof *clock_forms,
  LONE_CLOCKS = 6,
  LAST_MARKED_CLOCK = 7
};

static bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

static const char *skip_spaces(const char *at) {
  while (*at == ' ') at++;
  return at;
}

static bool copy_trimmed(SeqText text, char *copy) {
  text = seq_text_trim(text);
  if (text.length == 0 || text.length > SEQ_LONGEST_DATE) return false;
  memcpy(copy, text.start, text.length);
  copy[text.length] = '\0';
  return true;
}

bool seq_midnight_of(struct tm parts, int64_t *local) {
  struct tm day = {.tm_year = parts.tm_year, .tm_mon = parts.tm_mon, .tm_mday = parts.tm_mday};
  *local = timegm(&day) * SEQ_SECOND;
  return day.tm_mon == parts.tm_mon && day.tm_mday == parts.tm_mday;
}

// Times of day

// What may follow one: an offset, or a zone's name. A name gives no offset, as many stand for several.
static bool read_zone(const char *at, SeqTime *time, bool *has_offset) {
  at = skip_spaces(at);
  if (strncmp(at, "UTC", 3) == 0 || strncmp(at, "GMT", 3) == 0) at += 3;
  struct tm parts = {0};
  const char *end = *at ? strptime(at, "%z", &parts) : NULL;
  *has_offset = end;
  time->offset = (int32_t)parts.tm_gmtoff;
  at = skip_spaces(end ? end : at);
  size_t letters = 0;
  while (isupper((unsigned char)at[letters])) letters++;
  return !at[letters] && (letters == 0 || (letters >= 3 && letters <= 5));
}

static bool try_clock(SeqDateReader *reader, const char *at, int32_t form, SeqTime *time) {
  struct tm parts = {0};
  const char *start = at;
  if (!(at = strptime(at, clock_forms[form], &parts))) return false;
  // With no marks between them, each part has its two digits.
  if (form > LAST_MARKED_CLOCK && (size_t)(at - start) != strlen(clock_forms[form])) return false;
  int64_t clock = (parts.tm_hour * SEQ_HOUR) + (parts.tm_min * SEQ_MINUTE) + (parts.tm_sec * SEQ_SECOND);
  bool has_seconds = strchr(clock_forms[form], 'S'), has_offset = false;
  if (has_seconds && (*at == '.' || *at == ',') && is_digit(at[1]))
    for (int64_t unit = SEQ_SECOND / 10; is_digit(*++at); unit /= 10) clock += (*at - '0') * unit;
  if (!read_zone(at, time, &has_offset)) return false;
  time->local += clock;
  reader->clock_form = form;
  reader->style.has_clock = true;
  reader->style.has_offset |= has_offset;
  return true;
}

static bool add_clock(SeqDateReader *reader, char *at, int32_t form_count, SeqTime *time) {
  // Meters often end a day so.
  bool ends_day = strncmp(at, "24:00", 5) == 0;
  if (ends_day) at[0] = at[1] = '0';
  bool ok = reader->clock_form < form_count && try_clock(reader, at, reader->clock_form, time);
  for (int32_t form = 0; !ok && form < form_count; form++) ok = try_clock(reader, at, form, time);
  if (ends_day) memcpy(at, (char[]){'2', '4'}, 2);
  if (ok && ends_day) time->local += SEQ_DAY;
  return ok;
}

bool seq_read_clock(SeqDateReader *reader, SeqText text, SeqTime *time) {
  char copy[SEQ_LONGEST_DATE + 1];
  return copy_trimmed(text, copy) && add_clock(reader, copy, LONE_CLOCKS, time);
}

// Dates

// How many digits a form without marks has, or 0.
static ptrdiff_t count_compact_digits(int32_t form) {
  return strcmp(forms[form].format, "%Y%m%d") == 0 ? 8 : strcmp(forms[form].format, "%Y%m") == 0 ? 6 : 0;
}

// What follows a date.
static bool read_rest(SeqDateReader *reader, char *at, int32_t form, SeqTime *time) {
  if (!*at) return true;
  if (!strchr(forms[form].format, 'd')) return false;
  if (is_digit(*at))
    return count_compact_digits(form) && strlen(at) % 2 == 0 && add_clock(reader, at, CLOCK_COUNT, time);
  bool has_t = *at == 'T';
  if (!strchr("T ,:_", *at) || !add_clock(reader, (char *)skip_spaces(at + 1), CLOCK_COUNT, time))
    return false;
  reader->style.has_t |= has_t;
  return true;
}

// A year of two digits is the one nearest to that of the date before, or at first to 2000.
static void choose_century(const SeqDateReader *reader, struct tm *parts) {
  int near = reader->date_length ? reader->parts.tm_year : 100;
  while (parts->tm_year - near >= 49) parts->tm_year -= 100;
  while (near - parts->tm_year > 51) parts->tm_year += 100;
}

static bool try_date(SeqDateReader *reader, char *text, int32_t form, SeqTime *time) {
  if (forms[form].order && forms[form].order != reader->order) return false;
  struct tm parts = {.tm_mday = 1};
  char *end = strptime(text, forms[form].format, &parts);
  int year = parts.tm_year + 1900;
  ptrdiff_t digits = count_compact_digits(form);
  // strptime takes fewer digits than a part should have.
  if (!end || year < FIRST_YEAR ||
      (digits && (end - text != digits || (ptrdiff_t)strspn(text, "0123456789") < digits ||
                  year < FIRST_COMPACT_YEAR || year > LAST_COMPACT_YEAR)))
    return false;
  if (strchr(forms[form].format, 'y')) choose_century(reader, &parts);
  int64_t midnight = 0;
  if (!seq_midnight_of(parts, &midnight)) return false;
  *time = (SeqTime){.local = midnight};
  if (!read_rest(reader, end, form, time)) return false;
  reader->form = form;
  reader->date_length = (size_t)(end - text);
  memcpy(reader->date, text, reader->date_length);
  reader->parts = parts;
  reader->midnight = midnight;
  reader->style.has_month = true;
  reader->style.has_day |= strchr(forms[form].format, 'd') != NULL;
  return true;
}

// Spellings that strptime does not know

static void remove_text(char *at, size_t length) { memmove(at, at + length, strlen(at + length) + 1); }

// `2020Q2` and `Q2 2020` become their first month.
static void respell_quarter(char *text) {
  char *mark = strchr(text, 'Q'), year[5] = "";
  size_t length = strlen(text);
  if (!mark || mark[1] < '1' || mark[1] > '4' || length < sizeof "2020Q2" - 1 ||
      length > sizeof "2020-Q2" - 1 || (mark != text && mark[2]))
    return;
  memcpy(year, mark == text ? text + length - 4 : text, 4);
  (void)snprintf(text, sizeof "2020-10", "%s-%d", year, (3 * ((mark[1] - '1') & 3)) + 1);
}

// `2021-W24` becomes its Monday. The fourth of January is always in the first week.
static void respell_week(char *text) {
  struct tm parts = {.tm_mday = 4};
  const char *end = strchr(text, 'W') ? strptime(text, "%Y-W", &parts) : NULL;
  int64_t midnight = 0;
  if (!end || strlen(end) != 2 || strspn(end, "0123456789") != 2 || !seq_midnight_of(parts, &midnight))
    return;
  int64_t week = strtol(end, NULL, 10),
          day = seq_day_of(midnight) - seq_weekday(seq_day_of(midnight)) + (7 * (week - 1));
  parts = seq_calendar_of(day * SEQ_DAY);
  if (week >= 1 && week <= 53) (void)strftime(text, sizeof "2020-01-01", "%Y-%m-%d", &parts);
}

// `1st`, `Sept`, and a year that follows the time, as `date` prints it.
static void respell_words(char *text) {
  static const char *const endings[] = {"st", "nd", "rd", "th"};
  for (char *at = text; *at; at++) {
    for (size_t i = 0; is_digit(*at) && i < sizeof endings / sizeof *endings; i++)
      if (strncmp(at + 1, endings[i], 2) == 0) remove_text(at + 1, 2);
    if (strncasecmp(at, "Sept", 4) == 0 && !isalpha((unsigned char)at[4])) remove_text(at + 3, 1);
  }
  char *clock = strptime(text, "%b %d ", &(struct tm){0}), *year = strrchr(text, ' '),
       copy[SEQ_LONGEST_DATE + 1];
  if (!clock || !year || year < clock || strlen(year) != sizeof " 2020" - 1 || !is_digit(year[1]) ||
      clock[strspn(clock, "0123456789")] != ':')
    return;
  (void)snprintf(copy, sizeof copy, "%.*s%s %.*s", (int)(clock - text), text, year + 1, (int)(year - clock),
                 clock);
  memcpy(text, copy, strlen(text));
}

static bool try_forms(SeqDateReader *reader, char *text, SeqTime *time) {
  for (int32_t form = 0; form < FORM_COUNT; form++)
    if (try_date(reader, text, form, time)) return true;
  return false;
}

bool seq_read_date(SeqDateReader *reader, SeqText text, SeqTime *time) {
  char copy[SEQ_LONGEST_DATE + sizeof "2020-01-01"], *date = copy; // with room to be respelt
  if (!copy_trimmed(text, copy)) return false;
  char *after_weekday = is_digit(*copy) ? NULL : strptime(copy, "%a", &(struct tm){0});
  if (after_weekday) date = after_weekday + strspn(after_weekday, ",. ");
  *time = (SeqTime){.local = reader->midnight};
  if (reader->date_length && strncmp(date, reader->date, reader->date_length) == 0 &&
      read_rest(reader, date + reader->date_length, reader->form, time))
    return true;
  if (try_date(reader, date, reader->form, time)) return true;
  respell_quarter(date);
  respell_week(date);
  respell_words(date);
  return try_forms(reader, date, time);
}

int32_t seq_read_month(SeqText text) {
  char copy[SEQ_LONGEST_DATE + 1];
  struct tm parts = {0};
  const char *end = copy_trimmed(text, copy) ? strptime(copy, "%b", &parts) : NULL;
  return end && !*end ? parts.tm_mon + 1 : 0;
}

unsigned seq_try_date_orders(SeqText text, SeqTime *times) {
  if (text.length < sizeof "1/2/03" - 1 || text.length > SEQ_LONGEST_DATE) return 0;
  if (seq_read_date(&(SeqDateReader){0}, text, times)) {
    times[SEQ_DATES_DMY] = times[SEQ_DATES_MDY] = times[SEQ_DATES_YMD] = *times;
    return SEQ_ALL_DATE_ORDERS;
  }
  unsigned orders = 0;
  for (SeqDateOrder order = SEQ_DATES_DMY; order <= SEQ_DATES_YMD; order++)
    if (seq_read_date(&(SeqDateReader){.order = order}, text, &times[order])) orders |= 1U << order;
  return orders;
}
