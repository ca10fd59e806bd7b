// Which fields of a table's rows hold each port.
#pragma once

#include "formats/format.h"

enum { SEQ_NO_COLUMN = -1, SEQ_MAX_COLUMNS = 1 << 20 };

typedef struct {
  const SeqLine *line;
  const SeqText *fields;
  int32_t count;
} SeqRow;

// Starts as {0}.
typedef struct {
  SeqBytes ports, places, parts;
  // With --columns NAME*, one name stands for a run of fields, which takes what the other names leave.
  int32_t name_count; // 0 without one
  int32_t run;
  // For ports that read the calendar: the row's numbers, and the column that they name as its source.
  const char *calendar_name;
  int32_t calendar_column;
  char calendar[SEQ_CALENDAR_PARTS][4];
  // What the last search of a header found.
  int32_t named_count;
  const char *named;              // the first name that it has
  const char *missing, *repeated; // among those of the ports that are needed
} SeqColumns;

// These two are false when memory runs out. A port that is not needed is left out unless it has every column.
bool seq_columns_by_name(SeqColumns *columns, const SeqParser *parser, SeqRow header);
bool seq_columns_in_order(SeqColumns *columns, const SeqParser *parser, bool is_csv);
// The list of --columns, from the flag or the weights, for a file without a header that begins with this row.
// NULL if there is none.
const char *seq_columns_listed_for(const SeqParser *parser, SeqRow first);
// Finds the ports in that list, notes it in the traits, and gives its names as a row in `fields`. A port's
// own name serves too.
bool seq_columns_by_list(SeqColumns *columns, SeqParser *parser, SeqRow first, SeqBytes *fields,
                         SeqRow *names, SeqError *error);
void seq_columns_release(SeqColumns *columns);

// Fails if the header lacks a name or repeats it.
bool seq_columns_check(const SeqColumns *columns, SeqRow header, SeqError *error);
// Finds a further column.
bool seq_find_column(SeqRow header, SeqText wanted, int32_t *column, SeqError *error);
// Sets the traits' `wheres`. `names` has no fields if the ports take theirs in order.
void seq_columns_describe(const SeqColumns *columns, SeqParser *parser, SeqRow names);
// Sets is_read[field] for each that a port reads, of the first `count`.
void seq_columns_mark_read(const SeqColumns *columns, bool *is_read, int32_t count);

// How many fields a row needs for the port, or 0 if that was left out.
int32_t seq_columns_needed(const SeqColumns *columns, int32_t port);
// The same for the first so many ports.
int32_t seq_columns_width(const SeqColumns *columns, int32_t port_count);
// Makes room for a row's run. False when memory runs out.
bool seq_columns_fit(SeqColumns *columns, SeqRow row);
void seq_columns_set_time(SeqColumns *columns, SeqTime time);
// The field that lies under a name.
static inline SeqText seq_columns_field(const SeqColumns *columns, SeqRow row, int32_t column) {
  return row.fields[columns->name_count && column > columns->run ? column + row.count - columns->name_count
                                                                 : column];
}
// The port's cell, which is empty if the row lacks a field of it, and lasts until the next is made.
SeqCell seq_columns_cell(SeqColumns *columns, int32_t port, SeqRow row);

// The field of a row that holds one of a cell's columns.
static inline SeqText seq_cell_field(const SeqCell *cell, size_t column) {
  return cell->parts ? cell->parts[column].text : cell->text;
}
static inline size_t seq_cell_field_count(const SeqCell *cell) { return cell->parts ? cell->count : 1; }

// The fields up to the last that is not blank.
int32_t seq_row_filled_width(SeqRow row);
// Whether every field is blank, as in the rows that a spreadsheet saves below its data.
static inline bool seq_row_is_empty(SeqRow row) { return seq_row_filled_width(row) == 0; }

// Replaces `fields` with the pieces of a line between tabs.
bool seq_split_at_tabs(const SeqLine *line, SeqBytes *fields, SeqRow *row, SeqError *error);
bool seq_check_field_count(const SeqLine *line, size_t count, SeqError *error);
