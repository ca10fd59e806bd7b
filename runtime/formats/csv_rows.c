// libcsv gives no positions, so it is fed up to one separator at a time. That also lets it be strict within
// quotes, where a stray one would swallow the rows that follow, and lenient outside them, as in `5" disk`.
#include "formats/csv_rows.h"

enum { GROWTH_BYTES = 1 << 16 };

typedef struct {
  size_t start, length;
} Span;

// The lines have lost their ends already, so a CR that is left is text.
static int is_line_feed(unsigned char byte) { return byte == '\n'; }

static size_t skip_spaces(const SeqCsvRows *rows, size_t at) {
  const char *text = rows->text.data;
  while (at < rows->text.length && (text[at] == ' ' || text[at] == '\t') &&
         text[at] != (char)rows->parser.delim_char)
    at++;
  return at;
}

// A value is never longer than its spelling, and spaces after it keep every later column where it was.
static void take_field(void *value, size_t length, void *context) {
  SeqCsvRows *rows = context;
  char *text = rows->text.data;
  Span span = {skip_spaces(rows, rows->field_start) + rows->is_quoted, length};
  if (rows->is_quoted) {
    memset(text + span.start, ' ', rows->fed - 1 - span.start);
    memcpy(text + span.start, value, length);
  }
  rows->has_failed |= !seq_bytes_append(&rows->spans, &span, sizeof span);
  rows->field_start = rows->fed;
}

static void end_row(int ending, void *context) {
  (void)ending;
  ((SeqCsvRows *)context)->is_begun = false;
}

static void begin_row(SeqCsvRows *rows, const SeqLine *line, char separator) {
  if (!rows->parser.blk_size) {
    csv_init(&rows->parser, 0);
    csv_set_blk_size(&rows->parser, GROWTH_BYTES);
    csv_set_term_func(&rows->parser, is_line_feed);
  }
  csv_fini(&rows->parser, NULL, NULL, NULL);
  csv_set_delim(&rows->parser, (unsigned char)separator);
  rows->line = *line;
  rows->text.length = rows->spans.length = rows->field_start = rows->fed = 0;
  rows->is_begun = true;
}

static bool feed(SeqCsvRows *rows, char separator, SeqError *error) {
  const char *text = rows->text.data;
  while (rows->fed < rows->text.length) {
    size_t start = rows->fed;
    if (start == rows->field_start) rows->is_quoted = text[skip_spaces(rows, start)] == '"';
    const char *end = memchr(text + start, separator, rows->text.length - start);
    rows->fed = end ? (size_t)(end + 1 - text) : rows->text.length;
    csv_set_opts(&rows->parser, CSV_REPALL_NL | (rows->is_quoted ? CSV_STRICT : 0));
    size_t done =
        start + csv_parse(&rows->parser, text + start, rows->fed - start, take_field, end_row, rows);
    if (done < rows->fed && csv_error(&rows->parser) == CSV_EPARSE)
      return seq_fail_at(
          error, &rows->line, text + skip_spaces(rows, rows->field_start),
          "this field goes on after its closing quote; within quotes, a quote is written twice");
    if (done < rows->fed || rows->has_failed) return seq_out_of_memory(error);
    if (!seq_check_field_count(&rows->line, rows->spans.length / sizeof(Span), error)) return false;
  }
  return true;
}

static bool add_text(SeqCsvRows *rows, SeqText text, SeqError *error) {
  if (rows->text.length > SEQ_MAX_LINE_BYTES)
    return seq_fail_at(error, &rows->line, NULL, "the row is longer than %d MiB; a quote may be unclosed",
                       SEQ_MAX_LINE_BYTES >> 20);
  if (!seq_bytes_append(&rows->text, text.start, text.length) || !seq_bytes_append(&rows->text, "\n", 1))
    return seq_out_of_memory(error);
  rows->line.text = (SeqText){rows->text.data, rows->text.length - 1};
  return true;
}

SeqRead seq_csv_add_line(SeqCsvRows *rows, const SeqLine *line, char separator, SeqRow *row,
                         SeqError *error) {
  if (!rows->is_begun) begin_row(rows, line, separator);
  if (!add_text(rows, line->text, error) || !feed(rows, separator, error)) {
    rows->is_begun = false;
    return SEQ_READ_FAILED;
  }
  if (rows->is_begun) return SEQ_READ_PART;
  size_t count = rows->spans.length / sizeof(Span);
  if (!seq_bytes_reserve(&rows->fields, count * sizeof(SeqText))) {
    seq_out_of_memory(error);
    return SEQ_READ_FAILED;
  }
  const Span *spans = rows->spans.data;
  SeqText *fields = rows->fields.data;
  for (size_t i = 0; i < count; i++)
    fields[i] = (SeqText){rows->line.text.start + spans[i].start, spans[i].length};
  *row = (SeqRow){&rows->line, fields, (int32_t)count};
  return SEQ_READ_ONE;
}

bool seq_csv_check_closed(SeqCsvRows *rows, SeqError *error) {
  if (!rows->is_begun) return true;
  rows->is_begun = false;
  return seq_fail_at(error, &rows->line, rows->line.text.start + skip_spaces(rows, rows->field_start),
                     "this quote is never closed");
}

void seq_csv_rows_release(SeqCsvRows *rows) {
  csv_free(&rows->parser);
  seq_bytes_release(&rows->text);
  seq_bytes_release(&rows->spans);
  seq_bytes_release(&rows->fields);
}

bool seq_row_is_empty(SeqRow row) {
  for (int32_t i = 0; i < row.count; i++)
    if (seq_text_trim(row.fields[i]).length > 0) return false;
  return true;
}
