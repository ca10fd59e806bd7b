// Data that the caller holds in memory, as columns. python/seqc/_columns.py has the same structs.
#pragma once

#include "formats/columns.h"

typedef enum {
  SEQ_MEMORY_TEXTS, // UTF-8, with a NUL after each
  SEQ_MEMORY_FLOATS,
  SEQ_MEMORY_DOUBLES, // these two only in a table, with one for each row
  SEQ_MEMORY_INTEGERS,
} SeqMemoryKind;

// The form of a cell. One of floats that is a matrix has the width of its rows instead.
enum { SEQ_MEMORY_PLAIN = 0, SEQ_MEMORY_MISSING = -1, SEQ_MEMORY_JSON = -2 };

typedef struct {
  const char *name;
  SeqMemoryKind kind;
  const void *values;    // NULL for a port that the examples do not give
  const int64_t *starts; // [rows + 1], in values. NULL if each row has one
  const int32_t *forms;  // [rows], or NULL if all are plain
} SeqMemoryColumn;

typedef enum {
  SEQ_MEMORY_EXAMPLES,     // a row is an example, and each port has a column, in order
  SEQ_MEMORY_ONE_SEQUENCE, // the same, with one row that holds the whole of a table
  SEQ_MEMORY_TABLE,        // it is read as the same table in CSV would be
} SeqMemoryLayout;

typedef struct SeqMemoryData {
  const char *name; // stands for the file in messages, where rows count from 1
  SeqMemoryLayout layout;
  int64_t row_count;
  int32_t column_count;
  const SeqMemoryColumn *columns;
} SeqMemoryData;

// For the first two layouts, and for the third.
extern const SeqFormat seq_memory_format, seq_memory_table_format;

// Starts as {0}.
typedef struct {
  SeqBytes text, fields;
} SeqSpeltRow;

// Spells the table's row that has the line's number, or for 0 its names, and gives the line that text.
bool seq_spell_memory_row(SeqSpeltRow *spelt, const SeqMemoryData *data, SeqLine *line, SeqRow *row,
                          SeqError *error);
