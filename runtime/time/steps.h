// The step from one row of a series to the next, and the positions that lie in a gap between two rows.
#pragma once

#include "time/times.h"

enum { SEQ_WEEK_SLOTS = 7 * 24 * 60 };

// {0} is for events with no usual step, whose rows are all neighbours.
typedef struct {
  int64_t length; // or 0, where it is months
  int32_t months;
  int32_t day_of_month; // on which those fall, or the last before it
  // The week is cut into slots of one step, from a minute to a day. A *closed* one is in a gap that recurs,
  // as nights and weekends are for a market.
  uint8_t closed[SEQ_WEEK_SLOTS / 8];
  bool has_closed;
  bool has_holidays; // whole days of the week are closed, so a day without rows is no gap either
} SeqStep;

static inline bool seq_step_is_usual(const SeqStep *step) { return step->length || step->months; }
static inline bool seq_slot_is_closed(const SeqStep *step, int32_t slot) {
  return step->closed[slot / 8] & (1 << (slot % 8));
}
static inline void seq_close_slot(SeqStep *step, int32_t slot) {
  step->closed[slot / 8] |= (uint8_t)(1 << (slot % 8));
  step->has_closed = true;
}

// Two rows of one sequence that follow each other.
typedef struct {
  SeqTime earlier, later;
} SeqInterval;

// False when memory runs out. Plain numbers have no calendar.
bool seq_find_step(const SeqInterval *intervals, size_t count, bool has_calendar, SeqStep *step);
// The step of these two rows alone.
void seq_step_between(SeqInterval interval, bool has_calendar, SeqStep *step);
// Whether the later row is about where the next position would be.
bool seq_is_one_step(const SeqStep *step, SeqInterval interval);

// Gives the positions after `earlier` one by one, and is false once it has come to `later`. That is NULL past
// the data's end. *steps starts at 0.
bool seq_step_on(const SeqStep *step, SeqTime earlier, const SeqTime *later, int64_t *steps, SeqTime *time);

// The positions in a day, or for longer steps in a week or a year. 0 if there is no such period.
int32_t seq_season_of(const SeqStep *step, bool has_calendar);
// As `15 minutes`.
SeqTimeText seq_spell_step(const SeqStep *step, SeqTimeStyle style);
