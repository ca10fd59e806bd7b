// Totals are the last rows of a table of numbers, and each begins with another of the usual names.
#include "formats/totals.h"

#include <ctype.h>
#include <strings.h>

// The later ones could be a person or an event, so they count only beside one of the first.
static const char *const names[] = {"total", "totals", "grand total", "sum",     "average", "mean", "median",
                                    "min",   "max",    "minimum",     "maximum", "count",   "std",  "stdev"};
enum { PLAIN_NAMES = (1 << 6) - 1 };

// The bit of the name, or 0.
static uint32_t name_of(SeqText field) {
  field = seq_text_trim(field);
  if (field.length == 0 || !isalpha((unsigned char)*field.start)) return 0;
  field.length -= field.start[field.length - 1] == ':';
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    if (field.length == strlen(names[i]) && strncasecmp(field.start, names[i], field.length) == 0)
      return 1U << i;
  return 0;
}

// Not where a port reads the first column as text.
static bool may_have_totals(const SeqCsvTable *table, const SeqModel *model) {
  bool has_numbers = false;
  for (int32_t port = 0; port < model->port_count; port++) {
    bool has_tokens = seq_port_has_tokens(&model->ports[port]);
    if (has_tokens && seq_columns_needed(&table->columns, port) == 1) return false;
    has_numbers |= !has_tokens;
  }
  return has_numbers;
}

static bool are_totals_to_the_end(const SeqTotals *totals, const SeqCsvTable *table, SeqParser *parser,
                                  uint32_t seen) {
  SeqCsvRows rows = {0};
  SeqLine line;
  SeqRow row;
  SeqError later; // it comes again in its turn
  SeqRead read = SEQ_READ_ONE;
  seq_lines_mark(parser->lines);
  while ((read = seq_lines_next(parser->lines, true, &line, &later)) == SEQ_READ_ONE &&
         seq_csv_add_line(&rows, &line, table->separator, &row, &later) == SEQ_READ_ONE) {
    if (seq_row_is_empty(row)) continue;
    uint32_t name = name_of(row.fields[0]) & ~(seen | totals->ordinary_names);
    if (!name) break;
    seen |= name;
  }
  seq_lines_unmark(parser->lines, true);
  seq_csv_rows_release(&rows);
  return read == SEQ_READ_END && (seen & PLAIN_NAMES);
}

bool seq_is_total(SeqTotals *totals, const SeqCsvTable *table, SeqParser *parser, SeqRow row) {
  uint32_t name = name_of(row.fields[0]) & ~totals->ordinary_names;
  if (name && !totals->have_begun) {
    totals->have_begun =
        may_have_totals(table, parser->model) && are_totals_to_the_end(totals, table, parser, name);
    if (!totals->have_begun) totals->ordinary_names |= name;
  }
  if (totals->have_begun)
    SEQ_WARN(parser, row.line, NULL, "this row is left out, as `%.*s` is taken to sum up those above it",
             SEQ_EXCERPT(seq_text_trim(row.fields[0])));
  return totals->have_begun;
}
