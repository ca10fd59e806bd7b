#include "time/steps.h"

#include "time/dates.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define WEEK (7 * SEQ_DAY)
#define MONTH (2629746 * SEQ_SECOND) // on average
#define LONGEST_HOLIDAY (14 * SEQ_DAY)

enum {
  JITTER = 10,             // a row may be a step over this early or late
  DRIFT = 200,             // and most rows by a step over this
  FINEST_GRID = 48,        // steps in a usual interval of a timetable
  TIMETABLE_INTERVALS = 6, // that it takes to show one
  RARE = 10,               // a slot is closed if it lacks a row so many times as often as it has one
};

// Where the clocks change, days are still whole.
static int64_t distance(SeqInterval interval) {
  int64_t local = interval.later.local - interval.earlier.local;
  return local > 0 && local % SEQ_DAY == 0 ? local
                                           : seq_instant(interval.later) - seq_instant(interval.earlier);
}

static int64_t length_of(const SeqStep *step) { return step->months ? step->months * MONTH : step->length; }
static bool is_near(int64_t length, int64_t usual) { return llabs(length - usual) <= usual / JITTER; }

bool seq_is_one_step(const SeqStep *step, SeqInterval interval) {
  SeqTime next;
  if (is_near(distance(interval), length_of(step))) return true;
  return step->has_closed && seq_step_on(step, interval.earlier, NULL, &(int64_t){0}, &next) &&
         llabs(next.local - interval.later.local) <= step->length / JITTER;
}

// The months that a length could be, or 0. A month's first working day may come a few days late.
static int32_t count_months(int64_t length) {
  int64_t months = (length + (MONTH / 2)) / MONTH;
  return llabs(length - (months * MONTH)) < 3 * SEQ_DAY ? (int32_t)months : 0;
}

// Slots

static int64_t slot_length(const SeqStep *step) {
  int64_t minutes = (step->length + (SEQ_MINUTE / 2)) / SEQ_MINUTE;
  return minutes == 0 ? SEQ_MINUTE : minutes * SEQ_MINUTE > SEQ_DAY ? SEQ_DAY : minutes * SEQ_MINUTE;
}

static int32_t slots_a_day(const SeqStep *step) {
  return (int32_t)((SEQ_DAY + slot_length(step) - 1) / slot_length(step));
}

static int32_t slot_of(const SeqStep *step, int64_t local) {
  return (seq_weekday(seq_day_of(local)) * slots_a_day(step)) +
         (int32_t)(seq_time_of_day(local) / slot_length(step));
}

typedef struct {
  int64_t rows, gaps;
  int64_t first_gap_day;
  bool recurs; // it was in a gap on two days
} GapCounts;

static void tally_gap(GapCounts *tally, int64_t day) {
  if (tally->gaps++ == 0) tally->first_gap_day = day;
  tally->recurs |= day != tally->first_gap_day;
}

static bool is_recurring_gap(GapCounts tally) { return tally.recurs && tally.rows * RARE <= tally.gaps; }

// `weekly` is [slots], and `daily` [slots a day].
static void tally_interval(const SeqStep *step, SeqInterval interval, GapCounts *weekly, GapCounts *daily) {
  int32_t a_day = slots_a_day(step), slot = slot_of(step, interval.later.local);
  weekly[slot].rows++;
  daily[slot % a_day].rows++;
  int64_t gap = distance(interval), stride = step->length > SEQ_MINUTE ? step->length : SEQ_MINUTE;
  for (int64_t gone = stride; gap <= WEEK && gone < gap - (step->length / 2); gone += stride) {
    int64_t local = interval.earlier.local + gone;
    slot = slot_of(step, local);
    tally_gap(&weekly[slot], seq_day_of(local));
    tally_gap(&daily[slot % a_day], seq_day_of(local));
  }
}

static bool find_closed_slots(const SeqInterval *intervals, size_t count, SeqStep *step) {
  int32_t a_day = slots_a_day(step);
  GapCounts *weekly = calloc((size_t)a_day * (7 + 1), sizeof *weekly);
  if (!weekly) return false;
  GapCounts *daily = weekly + ((size_t)a_day * 7);
  weekly[slot_of(step, intervals->earlier.local)].rows++;
  daily[slot_of(step, intervals->earlier.local) % a_day].rows++;
  for (size_t i = 0; i < count; i++) tally_interval(step, intervals[i], weekly, daily);
  for (int32_t day = 0; day < 7; day++) {
    int32_t closed_count = 0;
    for (int32_t slot = day * a_day; slot < (day + 1) * a_day; slot++) {
      if (!is_recurring_gap(weekly[slot]) && !(a_day > 1 && is_recurring_gap(daily[slot % a_day]))) continue;
      seq_close_slot(step, slot);
      closed_count++;
    }
    step->has_holidays |= closed_count == a_day;
  }
  free(weekly);
  return true;
}

// Finding the step

static int compare_lengths(const void *left, const void *right) {
  int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
  return (a > b) - (a < b);
}

// The round length that a jittering clock was aiming at, if one is within a `share` of this.
static int64_t round_off(int64_t length, int64_t share) {
  static const int64_t units[] = {SEQ_DAY,        SEQ_HOUR,   5 * SEQ_MINUTE,   SEQ_MINUTE,
                                  5 * SEQ_SECOND, SEQ_SECOND, SEQ_SECOND / 100, 1000};
  for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
    int64_t rounded = (length + (units[i] / 2)) / units[i] * units[i];
    if (llabs(rounded - length) <= length / share) return rounded;
  }
  return length;
}

// The commonest of the sorted lengths, or where a clock jitters their median. 0 unless half are near it.
static int64_t find_usual(const int64_t *lengths, size_t count) {
  size_t most = 0, near_count = 0;
  int64_t commonest = 0, median = lengths[(count - 1) / 2];
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && lengths[end] == lengths[first]) near_count += is_near(lengths[end++], median);
    if (end - first > most) commonest = lengths[first];
    if (end - first > most) most = end - first;
  }
  if (most * JITTER >= count * (JITTER - 1)) return commonest;
  if (2 * most >= count) return near_count > most ? round_off(commonest, DRIFT) : commonest;
  return 2 * near_count >= count ? round_off(median, JITTER) : 0;
}

// Four weeks, or thirty days, are no month if they never vary.
static bool are_months(const SeqInterval *intervals, size_t count, int64_t usual, SeqStep *step) {
  size_t same_count = 0, on_day_count = 0;
  int32_t last_day = 0;
  for (size_t i = 0; i < count; i++) {
    int32_t earlier = seq_calendar_of(intervals[i].earlier.local).tm_mday,
            later = seq_calendar_of(intervals[i].later.local).tm_mday;
    same_count += distance(intervals[i]) == usual;
    on_day_count += earlier == later || (earlier >= 28 && later >= 28);
    last_day = later > last_day ? later : last_day;
    last_day = earlier > last_day ? earlier : last_day;
  }
  bool is_on_day = 2 * on_day_count > count;
  if (!is_on_day && same_count * JITTER >= count * (JITTER - 1)) return false;
  step->day_of_month = last_day >= 28 ? last_day : seq_calendar_of(intervals->earlier.local).tm_mday;
  return true;
}

static void set_usual(const SeqInterval *intervals, size_t count, int64_t usual, bool has_calendar,
                      SeqStep *step) {
  *step = (SeqStep){.length = usual};
  if (!has_calendar || !count_months(usual) || !are_months(intervals, count, usual, step)) return;
  step->months = count_months(usual);
  step->length = 0;
}

void seq_step_between(SeqInterval interval, bool has_calendar, SeqStep *step) {
  set_usual(&interval, 1, distance(interval), has_calendar, step);
}

// What divides all the sorted lengths that are not rare.
static int64_t find_divisor(const int64_t *lengths, size_t count) {
  int64_t divisor = 0;
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && lengths[end] == lengths[first]) end++;
    for (int64_t other = (end - first) * RARE >= count ? lengths[first] : 0, rest = 0; other; other = rest) {
      rest = divisor % other;
      divisor = other;
    }
  }
  return divisor;
}

// Rows at 8:00 and 18:00, or on Mondays, Wednesdays and Fridays, lie on a finer grid, most of which is
// closed.
static bool try_timetable(const SeqInterval *intervals, size_t count, int64_t grid, SeqStep *step) {
  SeqStep finer = {.length = grid};
  if (!find_closed_slots(intervals, count, &finer)) return false;
  size_t kept_count = 0;
  for (size_t i = 0; finer.has_closed && i < count; i++) kept_count += seq_is_one_step(&finer, intervals[i]);
  if (5 * kept_count >= 4 * count) *step = finer;
  return true;
}

bool seq_find_step(const SeqInterval *intervals, size_t count, bool has_calendar, SeqStep *step) {
  *step = (SeqStep){0};
  if (count == 0) return true;
  int64_t *lengths = malloc(count * sizeof *lengths);
  if (!lengths) return false;
  for (size_t i = 0; i < count; i++) lengths[i] = distance(intervals[i]);
  qsort(lengths, count, sizeof *lengths, compare_lengths);
  int64_t usual = find_usual(lengths, count), grid = find_divisor(lengths, count),
          median = lengths[(count - 1) / 2];
  free(lengths);
  set_usual(intervals, count, usual, has_calendar, step);
  if (!has_calendar || step->months || median >= WEEK) return true;
  if (step->length && step->length < WEEK && !find_closed_slots(intervals, count, step)) return false;
  bool may_be_timetable = count >= TIMETABLE_INTERVALS && grid >= SEQ_MINUTE && SEQ_DAY % grid == 0 &&
                          grid != usual && grid * FINEST_GRID >= median;
  return !may_be_timetable || try_timetable(intervals, count, grid, step);
}

// Stepping

static int64_t add_months(const SeqStep *step, int64_t local, int64_t steps) {
  struct tm parts = seq_calendar_of(local);
  int64_t months = parts.tm_mon + (steps * step->months), midnight = 0;
  parts.tm_year += (int)(months / 12);
  parts.tm_mon = (int)(months % 12);
  // Weights remember the day of their own data, and other data may keep to another.
  if (parts.tm_mday >= 28 && step->day_of_month > parts.tm_mday) parts.tm_mday = step->day_of_month;
  while (!seq_midnight_of(parts, &midnight) && parts.tm_mday > 28) parts.tm_mday--;
  return midnight + seq_time_of_day(local);
}

// With steps of under a minute, the slots at a gap's two ends are open though the gap recurs.
static bool touches_closed_slot(const SeqStep *step, int64_t from, int64_t gap) {
  for (int64_t gone = SEQ_MINUTE; gone < gap && gone <= WEEK; gone += SEQ_MINUTE)
    if (seq_slot_is_closed(step, slot_of(step, from + gone))) return true;
  return false;
}

static bool is_holiday(const SeqStep *step, SeqInterval interval, int64_t local) {
  int64_t day = seq_day_of(local);
  return step->has_holidays && distance(interval) <= LONGEST_HOLIDAY &&
         day != seq_day_of(interval.earlier.local) && day != seq_day_of(interval.later.local);
}

bool seq_step_on(const SeqStep *step, SeqTime earlier, const SeqTime *later, int64_t *steps, SeqTime *time) {
  int64_t length = length_of(step), gap = later ? distance((SeqInterval){earlier, *later}) : INT64_MAX / 2;
  bool is_fine = step->has_closed && length < SEQ_MINUTE;
  if (!length || (later && is_fine && *steps == 0 && touches_closed_slot(step, earlier.local, gap)))
    return false;
  for (int64_t first = ++*steps; *steps * length < gap - (length / 2); ++*steps) {
    int64_t local =
        step->months ? add_months(step, earlier.local, *steps) : earlier.local + (*steps * length);
    *time = (SeqTime){local, earlier.offset, SEQ_TIME_SKIPPED};
    if (!step->has_closed) return true;
    // A row in a closed slot may lead only to others.
    if (!later && (*steps - first) * length > 7 * WEEK) return false;
    if (!seq_slot_is_closed(step, slot_of(step, local)) &&
        !(later && is_holiday(step, (SeqInterval){earlier, *later}, local)))
      return true;
    if (is_fine) *steps += (SEQ_MINUTE - 1 - (seq_time_of_day(local) % SEQ_MINUTE)) / length;
  }
  return false;
}

static int32_t count_open_slots(const SeqStep *step, int32_t first, int32_t count) {
  int32_t open_count = 0;
  for (int32_t slot = first; slot < first + count; slot++) open_count += !seq_slot_is_closed(step, slot);
  return open_count;
}

int32_t seq_season_of(const SeqStep *step, bool has_calendar) {
  if (!has_calendar || !seq_step_is_usual(step)) return 0;
  if (step->months) return step->months < 12 && 12 % step->months == 0 ? 12 / step->months : 0;
  if (step->length == WEEK) return 52;
  if (step->length == SEQ_DAY) return count_open_slots(step, 0, 7);
  if (step->length > SEQ_DAY || step->length < SEQ_SECOND) return 0;
  int64_t most = 0;
  for (int32_t day = 0, a_day = slots_a_day(step); day < 7; day++)
    if (count_open_slots(step, day * a_day, a_day) > most) most = count_open_slots(step, day * a_day, a_day);
  return (int32_t)(((most * slot_length(step)) + (step->length / 2)) / step->length);
}

SeqTimeText seq_spell_step(const SeqStep *step, SeqTimeStyle style) {
  static const struct {
    int64_t length;
    const char *name;
  } units[] = {{12 * MONTH, "year"},   {MONTH, "month"},      {WEEK, "week"},
               {SEQ_DAY, "day"},       {SEQ_HOUR, "hour"},    {SEQ_MINUTE, "minute"},
               {SEQ_SECOND, "second"}, {1000, "millisecond"}, {1, "microsecond"}};
  if (style.scale) return seq_spell_time((SeqTime){.local = step->length}, style);
  size_t unit = step->months ? 0 : 2;
  while (length_of(step) % units[unit].length != 0) unit++;
  int64_t count = length_of(step) / units[unit].length;
  SeqTimeText spelt;
  (void)snprintf(spelt.text, sizeof spelt.text, "%" PRId64 " %s%s", count, units[unit].name,
                 seq_plural(count));
  return spelt;
}
