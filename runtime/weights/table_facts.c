// They are one JSON object, under the key `table` of the metadata.
#include "weights/table_facts.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_STEP (INT64_MAX / 4)
enum { MOST_MONTHS = 12 * 10000 };

static const char *const order_names[] = {NULL, "dmy", "mdy", "ymd"};
enum { ORDER_COUNT = sizeof order_names / sizeof *order_names };

void seq_table_facts_release(SeqTableFacts *facts) {
  free(facts->columns);
  free(facts->header);
  free(facts->time);
  free(facts->group);
  *facts = (SeqTableFacts){0};
}

static bool load_step(json_t *json, SeqStep *step) {
  json_int_t length = 0;
  json_t *closed = NULL;
  int has_holidays = 0;
  if (json_unpack(json, "{s?I s?i s?i s?o s?b}", "microseconds", &length, "months", &step->months,
                  "day_of_month", &step->day_of_month, "closed", &closed, "holidays", &has_holidays) != 0 ||
      length < 0 || length > LONGEST_STEP || step->months < 0 || step->months > MOST_MONTHS ||
      (length && step->months) || step->day_of_month > 31)
    return false;
  step->length = length;
  step->has_holidays = has_holidays;
  for (size_t i = 0; i < json_array_size(closed); i++) {
    int first = 0, last = 0;
    if (json_unpack(json_array_get(closed, i), "[ii]", &first, &last) != 0 || first < 0 ||
        last >= SEQ_WEEK_SLOTS || !length)
      return false;
    while (first <= last) seq_close_slot(step, first++);
  }
  return true;
}

static bool copy_string(const char *text, char **copy) { return !text || (*copy = strdup(text)); }

bool seq_table_facts_load(const SeqTensorFile *file, SeqTableFacts *facts, SeqError *error) {
  const char *text = json_string_value(json_object_get(file->metadata, "table"));
  if (!text) return true;
  json_t *json = json_loads(text, 0, NULL), *step = NULL;
  const char *columns = NULL, *header = NULL, *time = NULL, *group = NULL, *dates = "";
  int is_conll = 0, has_plain_times = 0;
  bool is_sound = json_unpack(json, "{s?s s?s s?b s?s s?i s?s s?s s?o s?b s?F}", "group", &group, "dates",
                              &dates, "plain_times", &has_plain_times, "columns", &columns, "fields",
                              &facts->field_count, "header", &header, "time", &time, "step", &step, "conll",
                              &is_conll, "valid_share", &facts->valid_share) == 0 &&
                  facts->valid_share >= 0 && facts->valid_share < 1 &&
                  (!step || load_step(step, &facts->step));
  facts->has_step = step;
  facts->is_conll = is_conll;
  facts->has_plain_times = has_plain_times;
  for (int32_t order = 1; order < ORDER_COUNT; order++)
    if (strcmp(dates, order_names[order]) == 0) facts->date_order = order;
  bool ok = is_sound ? (copy_string(columns, &facts->columns) && copy_string(header, &facts->header) &&
                        copy_string(time, &facts->time) && copy_string(group, &facts->group)) ||
                           seq_out_of_memory(error)
                     : seq_fail(error, SEQ_BAD_WEIGHTS, "`table` in %s is damaged", file->path);
  json_decref(json);
  return ok;
}

// Each run of closed slots, as its first and last.
static json_t *list_closed(const SeqStep *step) {
  json_t *runs = json_array();
  for (int32_t first = 0, end = 0; runs && first < SEQ_WEEK_SLOTS; first = end + 1) {
    for (end = first; end < SEQ_WEEK_SLOTS && seq_slot_is_closed(step, end);) end++;
    if (end == first || json_array_append_new(runs, json_pack("[ii]", first, end - 1)) == 0) continue;
    json_decref(runs);
    runs = NULL;
  }
  return runs;
}

static json_t *describe_step(const SeqStep *step) {
  if (step->months) return json_pack("{si si}", "months", step->months, "day_of_month", step->day_of_month);
  if (!step->has_closed) return json_pack("{sI}", "microseconds", (json_int_t)step->length);
  return json_pack("{sI so sb}", "microseconds", (json_int_t)step->length, "closed", list_closed(step),
                   "holidays", step->has_holidays);
}

bool seq_table_facts_store(json_t *metadata, const SeqTableFacts *facts) {
  json_t *json =
      json_pack("{ss* ss* so* ss* ss* ss*}", "group", facts->group, "dates", order_names[facts->date_order],
                "plain_times", facts->has_plain_times ? json_true() : NULL, "columns", facts->columns,
                "header", facts->header, "time", facts->time);
  bool ok = json &&
            (!facts->columns || json_object_set_new(json, "fields", json_integer(facts->field_count)) == 0) &&
            (!facts->has_step || json_object_set_new(json, "step", describe_step(&facts->step)) == 0) &&
            (!facts->is_conll || json_object_set_new(json, "conll", json_true()) == 0) &&
            (facts->valid_share == 0 ||
             json_object_set_new(json, "valid_share", json_real(facts->valid_share)) == 0);
  char *text = ok && json_object_size(json) > 0 ? json_dumps(json, JSON_COMPACT) : NULL;
  ok = ok && (json_object_size(json) == 0 ||
              (text && json_object_set_new(metadata, "table", json_string(text)) == 0));
  free(text);
  json_decref(json);
  return ok;
}
