// The time of a row, and how it is written out again.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

// Times count microseconds.
#define SEQ_SECOND INT64_C(1000000)
#define SEQ_MINUTE (60 * SEQ_SECOND)
#define SEQ_HOUR (60 * SEQ_MINUTE)
#define SEQ_DAY (24 * SEQ_HOUR)

typedef enum {
  SEQ_TIME_OF_ROW,
  SEQ_TIME_SKIPPED, // the data has no row for it
  SEQ_TIME_UNKNOWN, // past the end of data that has no usual step
} SeqTimeKind;

typedef struct {
  int64_t local;  // since 1970, by the clock that the file shows
  int32_t offset; // of that clock from UTC, in seconds
  SeqTimeKind kind;
} SeqTime;

static inline int64_t seq_instant(SeqTime time) { return time.local - (time.offset * SEQ_SECOND); }

// These two round down, also before 1970.
static inline int64_t seq_day_of(int64_t local) { return (local / SEQ_DAY) - (local % SEQ_DAY < 0); }
static inline int64_t seq_time_of_day(int64_t local) { return local - (seq_day_of(local) * SEQ_DAY); }
// Monday is 0.
static inline int32_t seq_weekday(int64_t day) { return (int32_t)(((day % 7) + 10) % 7); }

struct tm seq_calendar_of(int64_t local);

// Which parts a file's times have.
typedef struct {
  int64_t scale; // if they are plain numbers, what 1 counts as. Otherwise 0
  bool has_month, has_day, has_clock, has_offset;
  bool has_t; // between the date and the clock
} SeqTimeStyle;

typedef struct {
  char text[64];
} SeqTimeText;

// As ISO 8601 has it, with only the parts of the style. Empty for an unknown time.
SeqTimeText seq_spell_time(SeqTime time, SeqTimeStyle style);

// The numbers that `from: "date.hour"` and its like give.
enum { SEQ_CALENDAR_PARTS = 6 };
extern const char *const seq_calendar_names[SEQ_CALENDAR_PARTS];
void seq_calendar_numbers(SeqTime time, int32_t numbers[SEQ_CALENDAR_PARTS]);
