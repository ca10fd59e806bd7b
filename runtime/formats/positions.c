// Rows are gathered in a spool, since the last may belong first. Only a pipe whose rows come in order is
// passed on as it arrives, with the step of those that came together at its start.
#include "formats/intervals.h"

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
  if (positions->time && !seq_find_rows_step(positions, error)) return false;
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
  return !positions->time || seq_check_order(positions, pair, error) ? SEQ_READ_PART : SEQ_READ_FAILED;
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
  return ends || positions->is_gathered || seq_count_skip(positions, pair, error) ? SEQ_READ_PART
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
  positions->empty_line = (SeqLine){row->line->file, row->line->number, seq_text("")};
  return SEQ_READ_PART;
}

void seq_positions_release(SeqPositions *positions) {
  seq_groups_release(&positions->groups);
  seq_bytes_release(&positions->empty_fields);
}
