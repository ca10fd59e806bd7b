#include "formats/time_columns.h"

#include <math.h>
#include <stdlib.h>

// The order within a date
//
// Finds from a column's dates which of their parts is the day, the month and the year.

enum { TELLING_DATES = 100 }; // that show which part changes most often

typedef struct {
  const SeqDataTable *table;
  int32_t column;
  unsigned orders; // that all dates so far allow
  bool differ;     // some date is another in two of them
  bool has_dots;
  // With a year of two digits, it comes first only if that is the part which changes less often.
  int64_t changes[2];
  long last_ends[2];
  int64_t row_count;
  SeqLine first;
  char text[SEQ_LONGEST_DATE + 1], last[SEQ_LONGEST_DATE + 1];
} DateOrders;

static unsigned count_likely(const DateOrders *found) {
  unsigned others = found->orders & ~(1U << SEQ_DATES_YMD);
  return others && found->changes[0] >= found->changes[1] ? others : found->orders;
}

static void note_ends(DateOrders *found, const char *date) {
  char *end = NULL;
  long ends[2] = {strtol(date, &end, 10)};
  for (int i = 0; i < 2 && *end; i++) ends[1] = strtol(end + 1, &end, 10);
  for (int i = 0; i < 2; i++) {
    found->changes[i] += found->row_count > 0 && ends[i] != found->last_ends[i];
    found->last_ends[i] = ends[i];
  }
  found->row_count++;
}

static bool narrow_orders(void *context, SeqRow row) {
  DateOrders *found = context;
  SeqText text = seq_table_field(found->table, row, found->column), date = text;
  if (text.length > SEQ_LONGEST_DATE || text.length == 0) return true;
  (void)seq_text_take_word(&(SeqText){text.start, text.length}, &date);
  if (seq_text_equal(date, seq_text(found->last))) return true;
  (void)snprintf(found->last, sizeof found->last, "%.*s", (int)date.length, date.start);
  SeqTime times[SEQ_DATES_YMD + 1] = {0};
  unsigned orders = seq_try_date_orders(text, times);
  if (orders == SEQ_ALL_DATE_ORDERS && times->local == times[SEQ_DATES_DMY].local &&
      times->local == times[SEQ_DATES_YMD].local && found->row_count == 0)
    return false;
  // What fits no order that is left is an error at its own row.
  if (!(orders & found->orders)) return true;
  found->orders &= orders;
  note_ends(found, found->last);
  found->has_dots = seq_text_holds(date, '.');
  if (!found->differ && times[SEQ_DATES_DMY].local != times[SEQ_DATES_MDY].local) {
    found->differ = true;
    found->first = (SeqLine){.file = row.line->file, .number = row.line->number};
    memcpy(found->text, found->last, sizeof found->text);
  }
  return __builtin_popcount(found->row_count < TELLING_DATES ? found->orders : count_likely(found)) > 1;
}

bool seq_settle_dates(SeqTimeColumns *time, SeqDataTable *table, SeqError *error) {
  SeqTableFacts *facts = &table->parser->traits.facts;
  time->dates.order = table->parser->source.date_order;
  facts->date_order = (int32_t)time->dates.order;
  if (time->form != SEQ_TIME_AS_DATE || time->dates.order) return true;
  DateOrders found = {table, *time->columns, .orders = SEQ_ALL_DATE_ORDERS};
  (void)seq_table_preview(table, SEQ_FAR_BYTES, seq_table_is_read_whole(table), narrow_orders, &found);
  if (found.row_count == 0) return true;
  unsigned orders = count_likely(&found);
  // Nobody puts the month first between dots.
  if (found.has_dots && (orders & (1U << SEQ_DATES_DMY))) orders &= ~(1U << SEQ_DATES_MDY);
  unsigned trained = (1U << table->parser->trained->date_order) & orders;
  if (trained) orders = trained;
  time->dates.order = (SeqDateOrder)__builtin_ctz(orders);
  if (__builtin_popcount(orders) == 1) facts->date_order = (int32_t)time->dates.order;
  if (__builtin_popcount(orders) == 1 || !found.differ) return true;
  return seq_fail_at(error, &found.first, NULL,
                     "no row shows which part of %s is the day; pass --dates dmy if it is the first, or "
                     "--dates mdy if the second%s",
                     found.text, orders & (1U << SEQ_DATES_YMD) ? ", or --dates ymd if the last" : "");
}

enum {
  SAMPLED_ROWS = 100,
  FEW_ROWS = 3,
  DATE_PARTS = 3,
};

// Well within 64 bits, so that no difference overflows.
static const long double largest_time = 2e18L;

// Finding the columns

typedef struct {
  const SeqDataTable *table;
  int32_t column;
  int32_t row_count, date_count, clock_count, timed_count; // the last, of dates with a time of day
  bool is_all_digits;
  // Whether a row has the same text as the one before, and whether one has another.
  bool repeats, varies;
  char last[SEQ_LONGEST_DATE + 1];
} TimeSample;

static bool sample_row(void *context, SeqRow row) {
  TimeSample *sample = context;
  SeqText text = seq_table_field(sample->table, row, sample->column);
  SeqTime times[SEQ_DATES_YMD + 1] = {0};
  unsigned orders = seq_try_date_orders(text, times);
  sample->date_count += orders != 0;
  sample->timed_count += orders && seq_time_of_day(times[__builtin_ctz(orders)].local) != 0;
  sample->clock_count += !orders && seq_read_clock(&(SeqDateReader){0}, text, times);
  sample->is_all_digits &= seq_text_count_digits(text) == text.length;
  if (sample->row_count > 0)
    *(seq_text_equal(text, seq_text(sample->last)) ? &sample->repeats : &sample->varies) = true;
  (void)snprintf(sample->last, sizeof sample->last, "%.*s", SEQ_EXCERPT(text));
  return ++sample->row_count < SAMPLED_ROWS;
}

static TimeSample sample_column(SeqDataTable *table, int32_t column) {
  TimeSample sample = {table, column, .is_all_digits = true};
  (void)seq_table_preview(table, SEQ_HEAD_BYTES, false, sample_row, &sample);
  return sample;
}

// A few numbers may be dates by chance, as 20210304 is.
static bool holds_dates(TimeSample sample) {
  return sample.is_all_digits ? sample.date_count > 0 && sample.date_count == sample.row_count
                              : 2 * sample.date_count > sample.row_count;
}
static bool holds_clocks(TimeSample sample) { return 2 * sample.clock_count > sample.row_count; }

enum { MOST_TRIED = 16, FIRST_ROWS = 3 };

// The columns that have a date in one of the first rows, so that a wide table is not sampled for each.
typedef struct {
  const SeqDataTable *table;
  int32_t row_count, count, columns[MOST_TRIED];
} DateColumns;

static bool find_candidates(void *context, SeqRow row) {
  DateColumns *found = context;
  for (int32_t column = 0; column < found->table->names.count && found->count < MOST_TRIED; column++) {
    SeqText text =
        seq_table_is_unread(found->table, column) ? seq_table_field(found->table, row, column) : seq_text("");
    bool is_number =
        seq_text_count_digits(text) < text.length && !isnan(seq_scan_numeral(text, SEQ_DECIMAL_POINT).number);
    SeqTime times[SEQ_DATES_YMD + 1];
    if (!is_number && seq_try_date_orders(text, times)) found->columns[found->count++] = column;
  }
  return ++found->row_count < FIRST_ROWS;
}

static void find_default(SeqTimeColumns *time, SeqDataTable *table) {
  DateColumns found = {.table = table};
  if (table->columns.calendar_column >= 0)
    found.columns[found.count++] = table->columns.calendar_column;
  else
    (void)seq_table_preview(table, SEQ_HEAD_BYTES, false, find_candidates, &found);
  TimeSample first = {.column = INT32_MAX};
  for (int32_t i = 0; i < found.count; i++) {
    TimeSample sample = found.columns[i] < first.column ? sample_column(table, found.columns[i]) : first;
    if (holds_dates(sample)) first = sample;
  }
  if (!first.table) return;
  time->columns[time->count++] = first.column;
  for (int32_t side = 1; side >= -1 && time->count == 1 && first.timed_count == 0; side -= 2) {
    TimeSample beside = seq_table_is_unread(table, first.column + side)
                            ? sample_column(table, first.column + side)
                            : (TimeSample){0};
    // Beside a row a day, a time that varies is a reading, such as that of sunrise.
    if (holds_clocks(beside) &&
        (first.repeats || !beside.varies || first.row_count < FEW_ROWS || table->columns.calendar_name))
      time->columns[time->count++] = beside.column;
  }
}

static bool find_listed(SeqTimeColumns *time, SeqDataTable *table, const char *list, SeqError *error) {
  if (table->names.count == 0)
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "--time names a column, so the file needs a header that has it, or --columns");
  for (SeqText rest = seq_text(list), name; seq_text_take_until(&rest, ',', &name); time->count++) {
    if (time->count == SEQ_MOST_TIME_COLUMNS)
      return seq_fail(error, SEQ_BAD_REQUEST, "--time takes at most %d columns, from the year to the second",
                      SEQ_MOST_TIME_COLUMNS);
    if (!seq_find_column(table->names, name, &time->columns[time->count], error)) return false;
  }
  TimeSample sample = sample_column(table, *time->columns);
  time->form = holds_dates(sample)    ? SEQ_TIME_AS_DATE
               : time->count > 1      ? SEQ_TIME_AS_PARTS
               : holds_clocks(sample) ? SEQ_TIME_AS_CLOCK
                                      : SEQ_TIME_AS_NUMBER;
  return time->is_asked_for = true;
}

static bool check_calendar(const SeqTimeColumns *time, const SeqDataTable *table, SeqError *error) {
  const char *name = table->columns.calendar_name;
  return !name || (time->count > 0 && time->form != SEQ_TIME_AS_NUMBER) ||
         seq_fail(error, SEQ_BAD_DATA,
                  "`%s` needs a column of dates, and %s has none; if its year, month and day have a column "
                  "each, name "
                  "those with --time",
                  name, seq_file_name(table->parser->source.path));
}

bool seq_find_time_columns(SeqTimeColumns *time, SeqDataTable *table, bool is_wanted, SeqError *error) {
  SeqParser *parser = table->parser;
  const char *given = parser->source.time, *list = given ? given : parser->trained->time;
  time->is_refused = list && seq_text_is_name(seq_text(list), "none");
  // Another file may call its time otherwise than that of training did.
  if (list && !time->is_refused && !find_listed(time, table, list, error)) {
    if (given) return false;
    time->count = 0;
  }
  if (list && (time->is_asked_for || time->is_refused) && !(parser->traits.facts.time = strdup(list)))
    return seq_out_of_memory(error);
  bool looks = time->count == 0 && table->names.count > 0 &&
               ((is_wanted && !time->is_refused) || table->columns.calendar_name);
  if (looks) find_default(time, table);
  if (time->count == 0) return check_calendar(time, table, error);
  bool is_one = time->count == 1 || (time->count == 2 && time->form == SEQ_TIME_AS_DATE);
  SeqText name = is_one ? seq_text_trim(table->names.fields[*time->columns]) : (SeqText){0};
  (void)snprintf(parser->traits.time_name, sizeof parser->traits.time_name, "%.*s",
                 SEQ_EXCERPT(name.length ? name : seq_text("time")));
  return check_calendar(time, table, error);
}

// Reading

static bool read_whole(SeqText text, int least, int most, int *whole) {
  float number = seq_scan_numeral(text, SEQ_DECIMAL_POINT).number;
  if (!(number >= (float)least && number <= (float)most && number == floorf(number))) return false;
  *whole = (int)number;
  return true;
}

// Very large ones count nanoseconds already.
static bool read_number(SeqTimeStyle *style, SeqText text, SeqTime *time) {
  char copy[SEQ_LONGEST_DATE + 1], *end = NULL;
  if (text.length == 0 || text.length > SEQ_LONGEST_DATE) return false;
  (void)snprintf(copy, sizeof copy, "%.*s", (int)text.length, text.start);
  char *comma = strchr(copy, ',');
  if (comma) *comma = '.';
  long double number = strtold(copy, &end);
  if (!style->scale) style->scale = fabsl(number) < 1e11L ? SEQ_SECOND : 1;
  number *= (long double)style->scale;
  if (*end || !(fabsl(number) < largest_time)) return false;
  time->local = llroundl(number);
  return true;
}

// Part 0 is the year, and part 5 the second. A date or a time of day stands for three.
static bool read_part(SeqTimeColumns *time, SeqText text, int32_t *part, struct tm *date, SeqTime *found) {
  static const struct {
    int most;
    int64_t length;
  } clock[] = {{24, SEQ_HOUR}, {59, SEQ_MINUTE}, {60, SEQ_SECOND}};
  SeqTimeStyle *style = &time->dates.style;
  int whole = 0;
  int32_t own = (*part)++;
  if (own >= SEQ_MOST_TIME_COLUMNS) return false;
  if (own == DATE_PARTS && seq_text_count_digits(text) < text.length &&
      seq_read_clock(&time->dates, text, found))
    return (*part = SEQ_MOST_TIME_COLUMNS);
  if (own >= DATE_PARTS) {
    style->has_clock = true;
    if (!read_whole(text, 0, clock[own - DATE_PARTS].most, &whole)) return false;
    found->local += whole * clock[own - DATE_PARTS].length;
    return true;
  }
  if (!(own == 1 && (whole = seq_read_month(text))) && !read_whole(text, own > 0,
                                                                   own == 0   ? 9999
                                                                   : own == 1 ? 12
                                                                              : 31,
                                                                   &whole))
    return false;
  *(own == 0   ? &date->tm_year
    : own == 1 ? &date->tm_mon
               : &date->tm_mday) = whole - (own == 0 ? 1900 : own == 1);
  style->has_month = true;
  style->has_day |= own == 2;
  return seq_midnight_of(*date, &found->local);
}

static bool read_first(SeqTimeColumns *time, SeqText text, SeqTime *found) {
  if (time->form == SEQ_TIME_AS_NUMBER) return read_number(&time->dates.style, text, found);
  if (time->form == SEQ_TIME_AS_CLOCK) return seq_read_clock(&time->dates, text, found);
  return seq_read_date(&time->dates, text, found);
}

bool seq_read_time(SeqTimeColumns *time, const SeqDataTable *table, SeqRow row, SeqTime *found,
                   SeqError *error) {
  *found = (SeqTime){0};
  struct tm date = {.tm_mday = 1};
  for (int32_t i = 0, part = time->form == SEQ_TIME_AS_PARTS ? 0 : DATE_PARTS; i < time->count; i++) {
    SeqText text = seq_table_field(table, row, time->columns[i]);
    if (i == 0 && time->form != SEQ_TIME_AS_PARTS ? read_first(time, text, found)
                                                  : read_part(time, text, &part, &date, found))
      continue;
    SeqText name = seq_text_trim(table->names.fields[time->columns[i]]);
    return seq_fail_at(
        error, row.line, text.start,
        "`%.*s` gives each row's time, but `%.*s` is none; if this row is no data, %s, and to take the rows "
        "in the file's order, pass --time none",
        SEQ_EXCERPT(name), SEQ_EXCERPT(text),
        seq_advise_leaving_out(table->parser, row.line->number, row.line->number).text);
  }
  return true;
}

// Series without dates
//
// A series with no column of dates stays in the file's order, unless a column that is named as a time speaks
// against that.

enum { MOST_LOOKED_AT = 100, MOST_FOLLOWED = 3 }; // columns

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
       column < table->names.count && column < MOST_LOOKED_AT && tried < MOST_FOLLOWED; column++) {
    SeqText name = seq_text_trim(table->names.fields[column]);
    if (!seq_table_is_unread(table, column) || !is_named_as_time(name)) continue;
    tried++;
    Trend trend = {table, column, .last = NAN};
    (void)seq_table_preview(table, SEQ_HEAD_BYTES, false, note_trend, &trend);
    bool falls = trend.falls > 4 * trend.rises;
    if (trend.has_text && (falls || (parser->trained->has_step && !parser->is_training)))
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
