#include "formats/intervals.h"

#include <inttypes.h>

enum {
  FREE_SKIPS = 1000, // that any series may have, and then one more for each row
  TELLING_RUN = 8,   // of like intervals, which shows a sequence to have a step of its own
};

static SeqTimeStyle style_of(const SeqPositions *positions) { return positions->time->dates.style; }

static bool has_calendar(const SeqPositions *positions) {
  return positions->time->form != SEQ_TIME_AS_NUMBER;
}

static bool takes_trained_step(const SeqPositions *positions) {
  const SeqParser *parser = positions->table->parser;
  return parser->trained->has_step && !parser->finds_step &&
         parser->trained->has_plain_times != has_calendar(positions);
}

bool seq_check_order(const SeqPositions *positions, SeqRowPair pair, SeqError *error) {
  int64_t earlier = seq_instant(pair.interval.earlier), later = seq_instant(pair.interval.later);
  if (earlier < later) return true;
  SeqTimeText text = seq_spell_time(pair.interval.later, style_of(positions));
  if (earlier > later)
    return seq_fail_at(
        error, pair.line, NULL,
        "%s is earlier than the row before, which has been answered; rows that are out of order need a file "
        "and not a pipe, or --time none",
        text.text);
  return seq_fail_at(
      error, pair.line, NULL,
      "%s is also the time of line %" PRId64 "; if the file holds several series, --group names the column "
      "that tells them apart, and if the time has further columns, --time names them all. To take the rows "
      "in the file's order, pass --time none",
      text.text, pair.earlier_line);
}

// A slip in one year would otherwise make a series of nothing but missing values.
bool seq_count_skip(SeqPositions *positions, SeqRowPair pair, SeqError *error) {
  if (++seq_traits_of(positions)->skipped_count <= positions->row_count + FREE_SKIPS) return true;
  return seq_fail_at(
      error, pair.line, NULL,
      "with the gap from %s to %s, more steps of %s are skipped than there are rows; if the time is right, "
      "part the recordings with --group, or take the rows as neighbours with --time none",
      seq_spell_time(pair.interval.earlier, style_of(positions)).text,
      seq_spell_time(pair.interval.later, style_of(positions)).text,
      seq_spell_step(seq_step_of(positions), style_of(positions)).text);
}

typedef struct {
  SeqBytes intervals;
  // While a sequence has had no usual step: its own, and how often that has come in a row.
  bool has_usual;
  SeqStep own;
  int32_t run;
  SeqLine own_line;
} Walk;

// `pair` is NULL at the end of a sequence. Sets *goes_on to false to stop.
typedef bool PairVisitor(SeqPositions *positions, Walk *walk, const SeqRowPair *pair, bool *goes_on,
                         SeqError *error);

static bool visit_pairs(SeqPositions *positions, Walk *walk, PairVisitor *visit, SeqError *error) {
  SeqRowPair pair = {0};
  bool goes_on = true, ok = true;
  while (ok && goes_on) {
    SeqText name;
    SeqRow row;
    SeqRead read = seq_groups_next(&positions->groups, false, &name, &row, &pair.interval.later, error);
    if (read == SEQ_READ_END) break;
    pair.line = &positions->groups.line;
    ok = read != SEQ_READ_FAILED &&
         (!pair.earlier_line || visit(positions, walk, read == SEQ_READ_ONE ? NULL : &pair, &goes_on, error));
    pair.interval.earlier = pair.interval.later;
    pair.earlier_line = read == SEQ_READ_PART ? pair.line->number : 0;
  }
  seq_groups_rewind(&positions->groups);
  return ok;
}

static bool sample_pair(SeqPositions *positions, Walk *walk, const SeqRowPair *pair, bool *goes_on,
                        SeqError *error) {
  *goes_on = walk->intervals.length < SEQ_MOST_INTERVALS * sizeof(SeqInterval);
  return !pair || (seq_check_order(positions, *pair, error) &&
                   (seq_bytes_append(&walk->intervals, &pair->interval, sizeof(SeqInterval)) ||
                    seq_out_of_memory(error)));
}

static bool refuse_own_step(const SeqPositions *positions, const Walk *walk, SeqError *error) {
  return seq_fail_at(error, &walk->own_line, NULL,
                     "this series has steps of %s, but %s steps of %s; to take its rows as neighbours all "
                     "the same, pass --time none",
                     seq_spell_step(&walk->own, style_of(positions)).text,
                     takes_trained_step(positions) ? "the weights were trained on" : "most have",
                     seq_spell_step(seq_step_of(positions), style_of(positions)).text);
}

static bool check_own_step(SeqPositions *positions, Walk *walk, const SeqRowPair *pair, bool *goes_on,
                           SeqError *error) {
  *goes_on = true;
  if (!pair) {
    bool ok = walk->has_usual || walk->run < TELLING_RUN || refuse_own_step(positions, walk, error);
    walk->has_usual = false;
    walk->run = 0;
    return ok;
  }
  if (!seq_check_order(positions, *pair, error)) return false;
  walk->has_usual = walk->has_usual || !seq_step_is_usual(seq_step_of(positions)) ||
                    seq_is_one_step(seq_step_of(positions), pair->interval);
  if (!walk->has_usual && walk->run < TELLING_RUN) {
    walk->run = walk->run > 0 && seq_is_one_step(&walk->own, pair->interval) ? walk->run + 1 : 1;
    if (walk->run == 1) seq_step_between(pair->interval, has_calendar(positions), &walk->own);
    walk->own_line = (SeqLine){.file = pair->line->file, .number = pair->line->number};
  }
  int64_t gap = seq_instant(pair->interval.later) - seq_instant(pair->interval.earlier);
  seq_traits_of(positions)->early_count += 2 * gap <= seq_step_of(positions)->length;
  SeqTime skipped;
  for (int64_t steps = 0;
       seq_step_on(seq_step_of(positions), pair->interval.earlier, &pair->interval.later, &steps, &skipped);)
    if (!seq_count_skip(positions, *pair, error))
      return !walk->has_usual && walk->run >= TELLING_RUN && refuse_own_step(positions, walk, error);
  return true;
}

bool seq_find_rows_step(SeqPositions *positions, SeqError *error) {
  const SeqParser *parser = positions->table->parser;
  SeqTableFacts *facts = &seq_traits_of(positions)->facts;
  Walk walk = {0};
  bool ok = true;
  facts->has_step = true;
  facts->has_plain_times = !has_calendar(positions);
  if (takes_trained_step(positions))
    facts->step = parser->trained->step;
  else
    ok = visit_pairs(positions, &walk, sample_pair, error) &&
         (seq_find_step(walk.intervals.data, walk.intervals.length / sizeof(SeqInterval),
                        has_calendar(positions), &facts->step) ||
          seq_out_of_memory(error));
  seq_bytes_release(&walk.intervals);
  seq_traits_of(positions)->time_style = style_of(positions);
  const SeqGroups *groups = &positions->groups;
  if (!groups->is_shuffled && groups->least_gap == facts->step.length &&
      groups->largest_gap == facts->step.length && facts->step.length)
    return ok;
  return ok && visit_pairs(positions, &walk, check_own_step, error);
}
