#include "time/times.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct tm seq_calendar_of(int64_t local) {
  struct tm parts = {0};
  time_t seconds =
      ((seq_day_of(local) * SEQ_DAY) + (seq_time_of_day(local) / SEQ_SECOND * SEQ_SECOND)) / SEQ_SECOND;
  (void)gmtime_r(&seconds, &parts);
  return parts;
}

#define APPEND(spelt, ...)                                                                                   \
  (void)snprintf((spelt).text + strlen((spelt).text), sizeof(spelt).text - strlen((spelt).text), __VA_ARGS__)

SeqTimeText seq_spell_time(SeqTime time, SeqTimeStyle style) {
  SeqTimeText spelt = {""};
  if (time.kind == SEQ_TIME_UNKNOWN) return spelt;
  if (style.scale) {
    APPEND(spelt, "%.19Lg", (long double)time.local / (long double)style.scale);
    return spelt;
  }
  struct tm parts = seq_calendar_of(time.local);
  if (style.has_month) APPEND(spelt, "%04d-%02d", parts.tm_year + 1900, parts.tm_mon + 1);
  if (style.has_day) APPEND(spelt, "-%02d%s", parts.tm_mday, !style.has_clock ? "" : style.has_t ? "T" : " ");
  if (!style.has_clock) return spelt;
  APPEND(spelt, "%02d:%02d:%02d", parts.tm_hour, parts.tm_min, parts.tm_sec);
  int fraction = (int)(seq_time_of_day(time.local) % SEQ_SECOND);
  if (fraction)
    APPEND(spelt, fraction % 1000 ? ".%06d" : ".%03d", fraction % 1000 ? fraction : fraction / 1000);
  int minutes = abs(time.offset) / 60;
  if (style.has_offset) APPEND(spelt, "%c%02d:%02d", time.offset < 0 ? '-' : '+', minutes / 60, minutes % 60);
  return spelt;
}

const char *const seq_calendar_names[SEQ_CALENDAR_PARTS] = {"minute", "hour",  "weekday",
                                                            "day",    "month", "dayofyear"};

void seq_calendar_numbers(SeqTime time, int32_t numbers[SEQ_CALENDAR_PARTS]) {
  struct tm parts = seq_calendar_of(time.local);
  int32_t found[] = {parts.tm_min,  parts.tm_hour,    seq_weekday(seq_day_of(time.local)),
                     parts.tm_mday, parts.tm_mon + 1, parts.tm_yday + 1};
  memcpy(numbers, found, sizeof found);
}
