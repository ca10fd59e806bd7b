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
  // What the last search of a header found.
  int32_t named_count;
  const char *named;              // the first name that it has
  const char *missing, *repeated; // among those of the ports that are needed
} SeqColumns;

// These two are false when memory runs out. A port that is not needed is left out unless it has every column.
bool seq_columns_by_name(SeqColumns *columns, const SeqParser *parser, SeqRow header);
bool seq_columns_in_order(SeqColumns *columns, const SeqParser *parser);
void seq_columns_release(SeqColumns *columns);

// Fails if the header lacks a name or repeats it.
bool seq_columns_check(const SeqColumns *columns, SeqRow header, SeqError *error);
// The field that has a name, or SEQ_NO_COLUMN. What is wrong with it is left for that check.
int32_t seq_columns_find_other(SeqColumns *columns, SeqRow header, const char *name);

// How many fields a row needs for the port, or 0 if that was left out.
int32_t seq_columns_needed(const SeqColumns *columns, int32_t port);
// The same for the first so many ports.
int32_t seq_columns_width(const SeqColumns *columns, int32_t port_count);
// The port's cell, which is empty if the row lacks a field of it, and lasts until the next is made.
SeqCell seq_columns_cell(SeqColumns *columns, int32_t port, SeqRow row);

// The field of a row that holds one of a cell's columns.
static inline SeqText seq_cell_field(const SeqCell *cell, size_t column) {
  return cell->parts ? cell->parts[column].text : cell->text;
}
static inline size_t seq_cell_field_count(const SeqCell *cell) { return cell->parts ? cell->count : 1; }

// Replaces `fields` with the pieces of a line between tabs.
bool seq_split_at_tabs(const SeqLine *line, SeqBytes *fields, SeqRow *row, SeqError *error);
bool seq_check_field_count(const SeqLine *line, size_t count, SeqError *error);
