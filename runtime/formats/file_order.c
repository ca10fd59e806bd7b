// A series with no column of dates stays in the file's order, unless a column that is named as a time speaks
// against that.
#include "formats/time_columns.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_LOOKED_AT = 100, MOST_TRIED = 3 }; // columns

typedef struct {
  const SeqDataTable *table;
  int32_t column;
  double last;
  int64_t rises, falls;
  bool has_text;
  char example[SEQ_LONGEST_DATE + 1];
} Trend;

// Of text, the first four digits that could be a year. NaN if there are none.
static double find_year(SeqText text) {
  for (size_t at = 0, digits = 0; at < text.length; at += digits + 1) {
    digits = seq_text_count_digits((SeqText){text.start + at, text.length - at});
    if (digits == 4 && (text.start[at] == '1' || text.start[at] == '2'))
      return (double)strtol(text.start + at, NULL, 10);
  }
  return NAN;
}

static bool note_trend(void *context, SeqRow row) {
  Trend *trend = context;
  SeqText text = seq_table_field(trend->table, row, trend->column);
  char *end = NULL;
  double key = text.length ? strtod(text.start, &end) : NAN;
  if (text.length && end != text.start + text.length) {
    key = find_year(text);
    trend->has_text |= !isnan(key);
  }
  if (!*trend->example) (void)snprintf(trend->example, sizeof trend->example, "%.*s", SEQ_EXCERPT(text));
  trend->rises += key > trend->last;
  trend->falls += key < trend->last;
  if (!isnan(key)) trend->last = key;
  return true;
}

static bool is_named_as_time(SeqText name) {
  static const char *const names[] = {"date",  "time", "datetime", "timestamp", "year", "quarter",
                                      "month", "week", "day",      "period",    "ds",   "ts"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    if (seq_text_is_name(name, names[i])) return true;
  return false;
}

bool seq_check_file_order(SeqDataTable *table, SeqError *error) {
  const SeqParser *parser = table->parser;
  for (int32_t column = 0, tried = 0;
       column < table->names.count && column < MOST_LOOKED_AT && tried < MOST_TRIED; column++) {
    SeqText name = seq_text_trim(table->names.fields[column]);
    if (!seq_table_is_unread(table, column) || !is_named_as_time(name)) continue;
    tried++;
    Trend trend = {table, column, .last = NAN};
    (void)seq_table_preview(table, SEQ_HEAD_BYTES, false, note_trend, &trend);
    bool falls = trend.falls > 4 * trend.rises;
    if (trend.has_text && (falls || (parser->trained->has_step && !parser->finds_step)))
      return seq_fail_at(error, table->names.line, NULL,
                         "`%.*s` has dates such as `%s`, which cannot be read, and %s; write them as "
                         "2024-03-05, or if the oldest "
                         "row is first, pass --time none",
                         SEQ_EXCERPT(name), trend.example,
                         falls ? "seem to run backwards" : "training followed its dates");
    if (falls)
      return seq_fail_at(error, table->names.line, NULL,
                         "`%.*s` falls from row to row; pass --time '%.*s' to put the rows in its order, or "
                         "--time none to take them as they are",
                         SEQ_EXCERPT(name), SEQ_EXCERPT(name));
  }
  return true;
}
