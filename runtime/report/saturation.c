// How often each unit of each gate is nearly shut or nearly open, as Karpathy, Johnson and Fei-Fei (2015)
// plot it.
#include "report/parts.h"
#include "report/report.h"

#include <stdlib.h>

typedef struct {
  int64_t shut, open;
} UnitCounts;

typedef struct {
  UnitCounts *units; // made once the gate's width is known
  int64_t width, rows;
} GateCounts;

typedef struct {
  const SeqSurvey *survey;
  SeqParts gates;
  GateCounts *tallies; // [threads][gates]
} Counting;

static bool count_view(GateCounts *tally, const SeqView *view, const SeqField *spelling) {
  tally->width = seq_view_width(view);
  if (!tally->units && !(tally->units = calloc((size_t)tally->width, sizeof(UnitCounts)))) return false;
  for (int64_t at = 0, rows = seq_view_rows_within(view, 0); at < rows; at++) {
    if (spelling && spelling->tokens[at] == SEQ_END_TOKEN) continue;
    const float *row = view->rows + (at * view->stride);
    tally->rows++;
    for (int64_t i = 0; i < tally->width; i++) {
      tally->units[i].shut += row[i] < 0.1F;
      tally->units[i].open += row[i] > 0.9F;
    }
  }
  return true;
}

static void count_share(void *context, int32_t thread) {
  const Counting *counting = context;
  const SeqSurvey *survey = counting->survey;
  const SeqShards *shards = survey->subject->shards;
  int32_t count = counting->gates.count;
  SeqView *views = calloc((size_t)count, sizeof *views);
  bool ok = views;
  for (int32_t i = thread; ok && i < survey->sample.count; i += shards->count) {
    const SeqExample *example = &seq_kept_example_at(&survey->sample, i)->example;
    ok = seq_machine_inspect(shards->each[thread].machine, example, survey->subject->random_key,
                             counting->gates.wanted, views);
    for (int32_t gate = 0; ok && gate < count; gate++)
      ok = count_view(&counting->tallies[((size_t)thread * (size_t)count) + (size_t)gate], &views[gate],
                      seq_view_spelling(&views[gate], shards->weights->model, example));
  }
  shards->each[thread].failed = !ok;
  free(views);
}

// The first thread has had the first example, and so knows the width.
static bool add_gate(json_t *gates, const Counting *counting, int32_t gate, SeqError *error) {
  size_t step = (size_t)counting->gates.count;
  const GateCounts *first = &counting->tallies[gate],
                   *end = first + ((size_t)counting->survey->subject->shards->count * step);
  int64_t rows = 0;
  for (const GateCounts *tally = first; tally < end; tally += step) rows += tally->rows;
  json_t *shut = json_array(), *open = json_array();
  bool ok = seq_append(gates,
                       json_pack("{ss sI so so}", "path", counting->gates.wanted[gate]->path, "positions",
                                 (json_int_t)rows, "shut", shut, "open", open),
                       error);
  for (int64_t i = 0; ok && i < first->width; i++) {
    UnitCounts total = {0};
    for (const GateCounts *tally = first; tally < end; tally += step)
      if (tally->units)
        total = (UnitCounts){total.shut + tally->units[i].shut, total.open + tally->units[i].open};
    ok = seq_append(shut, json_real(rows ? (double)total.shut / (double)rows : 0), error) &&
         seq_append(open, json_real(rows ? (double)total.open / (double)rows : 0), error);
  }
  return ok;
}

bool seq_report_saturation(json_t *report, const SeqSurvey *survey, SeqError *error) {
  SeqShards *shards = survey->subject->shards;
  Counting counting = {.survey = survey};
  json_t *gates = json_array();
  bool ok = seq_put(report, "gates", gates, error) &&
            (seq_parts_list(&counting.gates, shards->weights->model, 1 << SEQ_PART_GATE) ||
             seq_out_of_memory(error));
  size_t count = (size_t)shards->count * (size_t)counting.gates.count;
  if (ok && count) {
    counting.tallies = calloc(count + (size_t)counting.gates.count, sizeof(GateCounts));
    if (counting.tallies) seq_pool_run(shards->pool, shards->count, count_share, &counting);
    ok = counting.tallies ? seq_shards_succeeded(shards, shards->count, error) : seq_out_of_memory(error);
    for (int32_t gate = 0; ok && gate < counting.gates.count; gate++)
      ok = add_gate(gates, &counting, gate, error);
  }
  for (size_t i = 0; counting.tallies && i < count; i++) free(counting.tallies[i].units);
  free(counting.tallies);
  seq_parts_release(&counting.gates);
  return ok;
}
