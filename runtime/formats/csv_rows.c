// Most fields are their own value, or hold it between two quotes, and are taken where they lie. So text and
// TSV can be tried as CSV without libcsv, which reads the fields that hold a doubled quote or a line end. It
// gives no positions, so it is fed up to one separator at a time.
#include "formats/csv_rows.h"

enum { GROWTH_BYTES = 1 << 16 };

typedef struct {
  size_t start, length;
} FieldSpan;

// The lines have lost their ends already, so a CR that is left is text.
static int is_line_feed(unsigned char byte) { return byte == '\n'; }

static bool is_space(char byte, char separator) { return (byte == ' ' || byte == '\t') && byte != separator; }

static size_t skip_spaces(const SeqCsvRows *rows, size_t at) {
  const char *text = rows->text.data;
  while (at < rows->text.length && is_space(text[at], rows->separator)) at++;
  return at;
}

// The quote that closes the one at `open`, if the value lies between the two as it is.
static const char *find_plain_close(const char *open, const char *line_end) {
  const char *close = memchr(open + 1, '"', (size_t)(line_end - open - 1));
  return close && (close + 1 == line_end || close[1] != '"') ? close : NULL;
}

static void add_field(SeqCsvRows *rows, FieldSpan span) {
  rows->has_failed |= !seq_bytes_append(&rows->spans, &span, sizeof span);
  rows->field_start = rows->fed;
  rows->is_begun = rows->fed < rows->text.length;
}

// A value is never longer than its spelling, and spaces after it keep every later column where it was.
static void take_unescaped(void *value, size_t length, void *context) {
  SeqCsvRows *rows = context;
  char *text = rows->text.data;
  FieldSpan span = {skip_spaces(rows, rows->field_start) + 1, length};
  memset(text + span.start, ' ', rows->fed - 1 - span.start);
  memcpy(text + span.start, value, length);
  add_field(rows, span);
}

static bool fail_after_quote(const SeqCsvRows *rows, SeqError *error) {
  return seq_fail_at(error, &rows->line, rows->line.text.start + skip_spaces(rows, rows->field_start),
                     "this field goes on after its closing quote; within quotes, a quote is written twice");
}

// Past the next separator, or else the line's end.
static size_t skip_to_separator(const SeqCsvRows *rows, size_t at) {
  const char *text = rows->text.data, *end = memchr(text + at, rows->separator, rows->text.length - at);
  return end ? (size_t)(end + 1 - text) : rows->text.length;
}

static bool feed_library(SeqCsvRows *rows, SeqError *error) {
  size_t start = rows->fed;
  rows->fed = skip_to_separator(rows, start);
  size_t count = rows->fed - start;
  if (rows->library->parse(&rows->parser, rows->line.text.start + start, count, take_unescaped, NULL, rows) ==
      count)
    return true;
  return rows->library->error(&rows->parser) == CSV_EPARSE ? fail_after_quote(rows, error)
                                                           : seq_out_of_memory(error);
}

static void reset_parser(SeqCsvRows *rows) {
  rows->library->fini(&rows->parser, NULL, NULL, NULL);
  rows->library->set_delim(&rows->parser, (unsigned char)rows->separator);
}

static bool make_parser(SeqCsvRows *rows, SeqError *error) {
  if (!(rows->library = seq_csv_library(error))) return false;
  // Strict, since a stray quote would swallow the rows that follow.
  rows->library->init(&rows->parser, CSV_STRICT);
  rows->library->set_blk_size(&rows->parser, GROWTH_BYTES);
  rows->library->set_term_func(&rows->parser, is_line_feed);
  reset_parser(rows);
  return true;
}

// A quote within it is text, as in `5" disk`.
static void take_unquoted(SeqCsvRows *rows, size_t start) {
  rows->fed = skip_to_separator(rows, start);
  size_t end = rows->fed - 1;
  while (end > start && is_space(rows->line.text.start[end - 1], rows->separator)) end--;
  add_field(rows, (FieldSpan){start, end - start});
}

static bool begin_field(SeqCsvRows *rows, SeqError *error) {
  char *text = rows->text.data;
  size_t start = skip_spaces(rows, rows->fed), line_end = rows->line.text.length;
  rows->is_quoted = text[start] == '"';
  if (!rows->is_quoted) {
    take_unquoted(rows, start);
    // A blank line has no field.
    if (start == line_end && rows->spans.length == sizeof(FieldSpan)) rows->spans.length = 0;
    return true;
  }
  const char *close = find_plain_close(text + start, text + line_end);
  if (!close) return (rows->library || make_parser(rows, error)) && feed_library(rows, error);
  size_t end = (size_t)(close - text), next = skip_spaces(rows, end + 1);
  if (next < line_end && text[next] != rows->separator) return fail_after_quote(rows, error);
  text[end] = ' ';
  rows->fed = next + 1;
  add_field(rows, (FieldSpan){start + 1, end - start - 1});
  return true;
}

static void begin_row(SeqCsvRows *rows, const SeqLine *line, char separator) {
  rows->line = *line;
  rows->separator = separator;
  if (rows->library) reset_parser(rows);
  rows->text.length = rows->spans.length = rows->field_start = rows->fed = 0;
  rows->is_begun = true;
}

static bool feed(SeqCsvRows *rows, SeqError *error) {
  while (rows->fed < rows->text.length) {
    if (!(rows->fed == rows->field_start ? begin_field : feed_library)(rows, error)) return false;
    if (rows->has_failed) return seq_out_of_memory(error);
    if (!seq_check_field_count(&rows->line, rows->spans.length / sizeof(FieldSpan), error)) return false;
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
  if (!add_text(rows, line->text, error) || !feed(rows, error)) {
    rows->is_begun = false;
    return SEQ_READ_FAILED;
  }
  if (rows->is_begun) return SEQ_READ_PART;
  size_t count = rows->spans.length / sizeof(FieldSpan);
  if (!seq_bytes_reserve(&rows->fields, count * sizeof(SeqText))) {
    seq_out_of_memory(error);
    return SEQ_READ_FAILED;
  }
  const FieldSpan *spans = rows->spans.data;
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

bool seq_csv_check_library(const SeqLine *line, SeqError *error) {
  const char *end = line->text.start + line->text.length;
  bool begins_field = true;
  for (const char *at = line->text.start; at < end; at++) {
    if (begins_field && *at == '"' && !find_plain_close(at, end)) {
      SeqError missing;
      return seq_csv_library(&missing) ||
             seq_fail_at(error, line, at,
                         "these quotes may be CSV's, and --quotes text says that they are not; %s",
                         missing.message);
    }
    begins_field = *at == '\t' || (begins_field && *at == ' ');
  }
  return true;
}

void seq_csv_rows_release(SeqCsvRows *rows) {
  if (rows->library) rows->library->free(&rows->parser);
  seq_bytes_release(&rows->text);
  seq_bytes_release(&rows->spans);
  seq_bytes_release(&rows->fields);
}

bool seq_csv_check_returns(const SeqLine *line, char separator, int32_t width, SeqError *error) {
  if (!seq_may_be_lines(line, separator, width)) return true;
  bool is_quoted = false;
  for (const char *at = line->text.start; *at != '\r'; at++) is_quoted ^= *at == '"';
  return is_quoted || seq_refuse_return(line, error);
}
