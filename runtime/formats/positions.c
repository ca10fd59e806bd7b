// Rows are gathered in a spool, since the last may belong first. Only a pipe whose rows come in order is
// passed on as it arrives, with the step of those that came together at its start.
#include "formats/positions.h"

#include <inttypes.h>

// Intervals
//
// Checks the times between a table's rows, and finds their step.

enum { SEQ_MOST_INTERVALS = 1 << 17 }; // from which the step is found

static inline SeqTraits *seq_traits_of(const SeqPositions *positions) {
  return &positions->table->parser->traits;
}
static inline const SeqStep *seq_step_of(const SeqPositions *positions) {
  return &seq_traits_of(positions)->facts.step;
}

typedef struct {
  SeqInterval interval;
  const SeqLine *line; // of the later row
  int64_t earlier_line;
} SeqRowPair;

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
  return parser->trained->has_step && !parser->is_training &&
         parser->trained->has_plain_times != has_calendar(positions);
}

// These two are for rows that come later.
static bool check_order(const SeqPositions *positions, SeqRowPair pair, SeqError *error) {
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
static bool count_skip(SeqPositions *positions, SeqRowPair pair, SeqError *error) {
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
  return !pair || (check_order(positions, *pair, error) &&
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
  if (!check_order(positions, *pair, error)) return false;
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
    if (!count_skip(positions, *pair, error))
      return !walk->has_usual && walk->run >= TELLING_RUN && refuse_own_step(positions, walk, error);
  return true;
}

// For all the rows that are gathered. Sets the traits' step, and counts those that are skipped.
static bool find_rows_step(SeqPositions *positions, SeqError *error) {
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

// Positions

static SeqRead read_row(SeqPositions *positions, bool wait, SeqRow *row, SeqTime *time, SeqError *error) {
  SeqRead read = seq_table_next_row(positions->table, wait, row, error);
  positions->has_ended = read == SEQ_READ_END;
  *time = (SeqTime){0};
  return read != SEQ_READ_ONE || !positions->time ||
                 seq_read_time(positions->time, positions->table, *row, time, error)
             ? read
             : SEQ_READ_FAILED;
}

// Gathering

// Where no name comes twice, each stands only on the first of its rows.
typedef struct {
  SeqBytes last, joined;
  SeqLine unnamed; // the first row without one
  bool has_repeat;
} Names;

static bool name_row(SeqPositions *positions, Names *names, SeqRow row, SeqText *name, SeqError *error) {
  *name = seq_text("");
  const int32_t *columns = positions->table->group_columns.data;
  size_t count = positions->table->group_columns.length / sizeof *columns;
  if (count == 0) return true;
  SeqText own = seq_text_trim(row.fields[*columns]);
  names->joined.length = 0;
  for (size_t i = 0, filled = 0; count > 1 && i < count; i++) {
    SeqText part = seq_text_trim(row.fields[columns[i]]);
    if (!seq_bytes_append(&names->joined, ", ", i ? 2 : 0) ||
        !seq_bytes_append(&names->joined, part.start, part.length))
      return seq_out_of_memory(error);
    filled += part.length;
    if (filled > 0) own = seq_bytes_text(&names->joined);
  }
  if (own.length == 0 && !names->unnamed.file)
    names->unnamed = (SeqLine){.file = row.line->file, .number = row.line->number};
  if (own.length > 0 && !names->has_repeat) {
    names->has_repeat = seq_vocabulary_find(&positions->groups.names, own) >= 0;
    names->last.length = 0;
    if (!seq_bytes_append(&names->last, own.start, own.length)) return seq_out_of_memory(error);
  }
  *name = own.length > 0 ? own : seq_bytes_text(&names->last);
  return !names->unnamed.file || (name->length > 0 && !names->has_repeat) ||
         seq_fail_at(error, &names->unnamed, NULL, "this row has no `%s` to say which sequence it is part of",
                     positions->table->parser->source.group);
}

static bool gather(SeqPositions *positions, SeqError *error) {
  SeqGroups *groups = &positions->groups;
  bool may_stream =
      !seq_table_is_read_whole(positions->table) && seq_lines_are_live(positions->table->parser->lines);
  Names names = {0};
  seq_lines_be_patient(positions->table->parser->lines, true);
  SeqRead read = SEQ_READ_ONE;
  while (read == SEQ_READ_ONE &&
         !(may_stream && !groups->is_unsorted && groups->row_count > SEQ_MOST_INTERVALS)) {
    SeqRow row;
    SeqTime time;
    SeqText name;
    read =
        read_row(positions, !may_stream || groups->is_unsorted || groups->row_count == 0, &row, &time, error);
    if (read == SEQ_READ_ONE &&
        !(name_row(positions, &names, row, &name, error) && seq_groups_add(groups, name, row, time, error)))
      read = SEQ_READ_FAILED;
  }
  seq_lines_be_patient(positions->table->parser->lines, false);
  seq_bytes_release(&names.last);
  seq_bytes_release(&names.joined);
  positions->is_gathered = true;
  positions->row_count = groups->row_count;
  seq_traits_of(positions)->is_reordered = groups->is_unsorted;
  seq_traits_of(positions)->is_streamed = !positions->has_ended;
  return read != SEQ_READ_FAILED && (!groups->is_shuffled || seq_groups_sort(groups, error));
}

// A forecast that needs nothing of its horizon but the calendar can do without rows for it.
static int32_t count_spare(const SeqPositions *positions) {
  const SeqParser *parser = positions->table->parser;
  bool needs_calendar = false;
  for (int32_t port = 0; port < parser->port_count; port++) {
    if (!parser->model->ports[port].holds_horizon) continue;
    if (seq_columns_needed(&positions->table->columns, port) > 0) return 0;
    needs_calendar = true;
  }
  return needs_calendar && parser->ignores_output && seq_step_is_usual(seq_step_of(positions))
             ? parser->source.cut.horizon
             : 0;
}

bool seq_positions_open(SeqPositions *positions, SeqError *error) {
  SeqDataTable *table = positions->table;
  const char *group = table->parser->source.group;
  size_t width = table->width ? (size_t)table->width : table->is_read.length;
  SeqText *fields = seq_bytes_zeros(&positions->empty_fields, width * sizeof *fields);
  if (!fields) return seq_out_of_memory(error);
  for (size_t i = 0; i < width; i++) fields[i] = seq_text("");
  if ((group || positions->time) && !gather(positions, error)) return false;
  if (positions->time && !find_rows_step(positions, error)) return false;
  if (positions->time) seq_traits_of(positions)->spare_count = count_spare(positions);
  return true;
}

// Giving out

// SEQ_READ_PART for a row, and SEQ_READ_ONE at the end of a sequence.
static SeqRead fetch(SeqPositions *positions, bool wait, SeqError *error) {
  SeqParser *parser = positions->table->parser;
  if (positions->is_gathered) {
    SeqRead read = seq_groups_next(&positions->groups, true, &parser->origin, &positions->row,
                                   &positions->row_time, error);
    if (read != SEQ_READ_ONE || positions->has_ended) return read;
    positions->is_gathered = false;
  }
  SeqRead read = positions->has_ended
                     ? SEQ_READ_END
                     : read_row(positions, wait, &positions->row, &positions->row_time, error);
  if (read == SEQ_READ_END) return positions->count > 0 ? SEQ_READ_ONE : read;
  if (read != SEQ_READ_ONE) return read;
  positions->row_count++;
  SeqRowPair pair = {{positions->last, positions->row_time}, positions->row.line, positions->last_line};
  return !positions->time || check_order(positions, pair, error) ? SEQ_READ_PART : SEQ_READ_FAILED;
}

// In a lone column, a missing value looks like any empty line. Gives SEQ_READ_BLANK if none is due.
static SeqRead add_for_empty_row(SeqPositions *positions, SeqError *error) {
  SeqDataTable *table = positions->table;
  SeqSpan *empty = &table->empty_rows;
  if ((table->width != 1 && table->parser->source.rows != SEQ_ROWS_POSITIONS) ||
      table->parser->source.group || positions->count == 0 || positions->waiting != SEQ_READ_PART)
    empty->count = 0;
  if (empty->count == 0) return SEQ_READ_BLANK;
  empty->count--;
  if (table->parser->source.rows == SEQ_ROWS_POSITIONS) return SEQ_READ_PART;
  seq_line_error(error, &(SeqLine){.file = positions->row.line->file, .number = empty->first}, NULL,
                 "this row of the series is empty; if its value is missing, pass --rows positions, and if it "
                 "is no row, %s",
                 seq_advise_leaving_out(table->parser, empty->first, positions->row.line->number - 1).text);
  return SEQ_READ_FAILED;
}

static SeqRead add_for_skipped_step(SeqPositions *positions, SeqError *error) {
  bool ends = positions->waiting == SEQ_READ_ONE;
  if (positions->count == 0 || (ends && positions->added_count == seq_traits_of(positions)->spare_count))
    return SEQ_READ_BLANK;
  SeqTime *time = &positions->table->parser->time;
  if (!seq_step_on(seq_step_of(positions), positions->last, ends ? NULL : &positions->row_time,
                   &positions->steps, time)) {
    if (!ends) return SEQ_READ_BLANK;
    time->kind = SEQ_TIME_UNKNOWN;
  }
  positions->added_count++;
  SeqRowPair pair = {{positions->last, positions->row_time}, positions->row.line, positions->last_line};
  return ends || positions->is_gathered || count_skip(positions, pair, error) ? SEQ_READ_PART
                                                                              : SEQ_READ_FAILED;
}

SeqRead seq_positions_next(SeqPositions *positions, bool wait, SeqRow *row, bool *is_empty, SeqError *error) {
  if (!positions->is_waiting) {
    positions->waiting = fetch(positions, wait, error);
    if (positions->waiting != SEQ_READ_PART && positions->waiting != SEQ_READ_ONE) return positions->waiting;
    positions->steps = positions->added_count = 0;
  }
  SeqRead added = (positions->time ? add_for_skipped_step : add_for_empty_row)(positions, error);
  *is_empty = positions->is_waiting = added == SEQ_READ_PART;
  if (added == SEQ_READ_FAILED) return added;
  positions->count = positions->waiting == SEQ_READ_ONE && !*is_empty ? 0 : positions->count + 1;
  if (*is_empty) {
    *row = (SeqRow){&positions->empty_line, positions->empty_fields.data,
                    (int32_t)(positions->empty_fields.length / sizeof(SeqText))};
    return SEQ_READ_PART;
  }
  if (positions->waiting == SEQ_READ_ONE) return SEQ_READ_ONE;
  *row = positions->row;
  positions->table->parser->time = positions->last = positions->row_time;
  positions->last_line = row->line->number;
  positions->empty_line = (SeqLine){row->line->file, row->line->number, .text = seq_text("")};
  return SEQ_READ_PART;
}

void seq_positions_release(SeqPositions *positions) {
  seq_groups_release(&positions->groups);
  seq_bytes_release(&positions->empty_fields);
}
