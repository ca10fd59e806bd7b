// Finds from a column's dates which of their parts is the day, the month and the year.
#include "formats/time_columns.h"

#include <stdlib.h>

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
