// The last rows of a table of numbers, if each begins with another of these names, may sum it up or be data.
#include "formats/table.h"

#include <ctype.h>
#include <strings.h>

// The later ones could be a person or an event, so they count only beside one of the first.
static const char *const names[] = {"total", "totals", "grand total", "sum",     "average", "mean", "median",
                                    "min",   "max",    "minimum",     "maximum", "count",   "std",  "stdev"};
enum { PLAIN_NAMES = (1 << 6) - 1 };

// The bit of the row's name, or 0.
static uint32_t name_of(SeqRow row) {
  SeqText field = seq_text_trim(row.fields[0]);
  if (field.length == 0 || !isalpha((unsigned char)*field.start)) return 0;
  field.length -= field.start[field.length - 1] == ':';
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    if (field.length == strlen(names[i]) && strncasecmp(field.start, names[i], field.length) == 0)
      return 1U << i;
  return 0;
}

bool seq_may_be_total(const SeqDataTable *table, SeqRow row) {
  if (!(name_of(row) & ~table->ordinary_names)) return false;
  const SeqModel *model = table->parser->model;
  return seq_has_numbers(model, model->port_count) && table->is_read.length > 0 &&
         !*(const bool *)table->is_read.data && !table->parser->source.as_read;
}

typedef struct {
  uint32_t ordinary, seen;
  SeqLine first;
  char name[16];
  int64_t last;
} SummaryRows;

static bool add_total(void *context, SeqRow row) {
  SummaryRows *totals = context;
  uint32_t name = name_of(row) & ~(totals->seen | totals->ordinary);
  if (name && !totals->seen) {
    totals->first = (SeqLine){.file = row.line->file, .number = row.line->number};
    (void)snprintf(totals->name, sizeof totals->name, "%.*s", SEQ_EXCERPT(seq_text_trim(row.fields[0])));
  }
  totals->seen |= name;
  totals->last = row.line->number;
  return name;
}

bool seq_check_not_total(SeqDataTable *table, SeqError *error) {
  SummaryRows totals = {.ordinary = table->ordinary_names};
  bool are_last = seq_table_preview(table, SEQ_FAR_BYTES, true, add_total, &totals);
  table->ordinary_names |= totals.seen;
  return !are_last || !(totals.seen & PLAIN_NAMES) ||
         seq_doubt_at(error, &totals.first, NULL,
                      "`%s` may sum up the rows above it; if so, %s, and if it is data, pass --as-read",
                      totals.name,
                      seq_advise_leaving_out(table->parser, totals.first.number, totals.last).text);
}
