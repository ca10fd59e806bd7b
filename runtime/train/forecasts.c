// MASE is that of Hyndman and Koehler (2006), with a scale for each column of each sequence.
#include "train/forecasts.h"

#include <math.h>

enum { BLOCK_ROWS = 1 << 12 };

static int64_t row_width(const SeqForecastComparison *comparison) {
  const SeqPort *port = &comparison->data->model->ports[comparison->port];
  return port->kind == SEQ_PORT_VECTOR ? port->width / comparison->cut.horizon : port->width;
}

static int64_t season_of(const SeqForecastComparison *comparison) {
  return comparison->season ? comparison->season : 1;
}

// Adds rows of the output's track to `past` and `missing`.
static bool read_rows(SeqForecastComparison *comparison, int64_t offset, int64_t rows, SeqError *error) {
  size_t count = (size_t)(rows * row_width(comparison));
  SeqBytes *past = &comparison->past, *missing = &comparison->missing;
  if (!seq_bytes_reserve(past, count * sizeof(float)) || !seq_bytes_reserve(missing, count))
    return seq_out_of_memory(error);
  SeqSpan span = {offset, (int64_t)(count * sizeof(float))};
  bool ok = seq_spool_read(&comparison->data->tracks[comparison->port], offset,
                           (char *)past->data + past->length, (size_t)span.count, error) &&
            seq_corpus_read_missing(comparison->data, comparison->port, span,
                                    (uint8_t *)missing->data + missing->length, error);
  past->length += (size_t)span.count;
  missing->length += count;
  return ok;
}

static bool measure_scales(SeqForecastComparison *comparison, const SeqSequence *sequence, SeqError *error) {
  int64_t width = row_width(comparison), row_bytes = width * (int64_t)sizeof(float),
          season = season_of(comparison);
  SeqErrors *scales = seq_bytes_zeros(&comparison->scales, (size_t)width * sizeof *scales);
  if (!scales) return seq_out_of_memory(error);
  for (int64_t row = season, count = 0; row < sequence->scaling_count; row += count) {
    count = sequence->scaling_count - row < BLOCK_ROWS ? sequence->scaling_count - row : BLOCK_ROWS;
    comparison->past.length = comparison->missing.length = 0;
    if (!read_rows(comparison, (sequence->rows.first + row - season) * row_bytes, count, error) ||
        !read_rows(comparison, (sequence->rows.first + row) * row_bytes, count, error))
      return false;
    const float *numbers = comparison->past.data;
    const uint8_t *missing = comparison->missing.data;
    for (int64_t earlier = 0, later = count * width; earlier < count * width; earlier++, later++) {
      if (missing[earlier] || missing[later]) continue;
      scales[earlier % width].count++;
      scales[earlier % width].absolute += fabs((double)numbers[later] - numbers[earlier]);
    }
  }
  return true;
}

static const SeqSequence *find_sequence(SeqForecastComparison *comparison, int32_t example, SeqError *error) {
  const SeqSequence *sequences = comparison->data->sequences.data;
  int32_t count = (int32_t)(comparison->data->sequences.length / sizeof *sequences),
          before = comparison->sequence;
  while (comparison->sequence + 1 < count && sequences[comparison->sequence + 1].first_example <= example)
    comparison->sequence++;
  const SeqSequence *found = &sequences[comparison->sequence];
  return (comparison->scales.length && comparison->sequence == before) ||
                 measure_scales(comparison, found, error)
             ? found
             : NULL;
}

static void add_error(SeqErrors *errors, double error) {
  errors->count++;
  errors->squared += error * error;
  errors->absolute += fabs(error);
}

// Reads the rows before the horizon that the baselines repeat, and then the last one. Where the sequence is
// too short for the first of those, *absent counts them.
static bool read_past(SeqForecastComparison *comparison, const SeqSequence *sequence, int64_t *absent,
                      SeqError *error) {
  int64_t row_bytes = row_width(comparison) * (int64_t)sizeof(float), season = season_of(comparison);
  int64_t start = comparison->data->spans[comparison->port].first,
          before = (start / row_bytes) - sequence->rows.first;
  int64_t wanted = season < comparison->cut.horizon ? season : comparison->cut.horizon;
  *absent = season <= before ? 0 : season - before < wanted ? season - before : wanted;
  comparison->past.length = comparison->missing.length = 0;
  return (*absent == wanted ||
          read_rows(comparison, start - ((season - *absent) * row_bytes), wanted - *absent, error)) &&
         read_rows(comparison, start - row_bytes, 1, error);
}

bool seq_compare_forecast(SeqForecastComparison *comparison, const SeqExample *example, const float *forecast,
                          SeqError *error) {
  SeqCorpus *data = comparison->data;
  size_t size = sizeof(SeqForecastErrors);
  if (!comparison->by_step.length &&
      !(seq_bytes_zeros(&comparison->by_step, (size_t)comparison->cut.horizon * size) &&
        seq_bytes_zeros(&comparison->by_group, ((size_t)data->names.size + 1) * size)))
    return seq_out_of_memory(error);
  const SeqSequence *sequence = find_sequence(comparison, (int32_t)example->id, error);
  int64_t width = row_width(comparison), absent = 0;
  if (!sequence || !seq_corpus_look_up(data, (int32_t)example->id, error) ||
      !read_past(comparison, sequence, &absent, error))
    return false;
  const SeqField *wanted = &example->fields[comparison->port];
  const SeqUnits *units = &data->vocabularies->units[comparison->port];
  const float *past = comparison->past.data, *last = past + (comparison->past.length / sizeof *past) - width;
  for (int64_t at = 0; at < comparison->cut.horizon * width; at++) {
    if (!seq_is_known(wanted, (size_t)at)) continue;
    int64_t step = at / width, column = at % width, row = (step % season_of(comparison)) - absent;
    double truth = wanted->numbers[at], unit = units->means ? units->deviations[column] : 1;
    SeqErrors scale = ((const SeqErrors *)comparison->scales.data)[column];
    SeqForecastErrors *all[] = {&comparison->all, (SeqForecastErrors *)comparison->by_step.data + step,
                                (SeqForecastErrors *)comparison->by_group.data + sequence->name};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
      add_error(&all[i]->model, (forecast[at] - truth) * unit);
      add_error(&all[i]->last_value, (last[column] - truth) * unit);
      add_error(&all[i]->seasonal, ((row < 0 ? last[column] : past[(row * width) + column]) - truth) * unit);
      if (scale.absolute > 0)
        add_error(&all[i]->scaled, (forecast[at] - truth) * scale.count / scale.absolute);
    }
  }
  return true;
}

void seq_forecast_comparison_release(SeqForecastComparison *comparison) {
  seq_bytes_release(&comparison->by_step);
  seq_bytes_release(&comparison->by_group);
  seq_bytes_release(&comparison->scales);
  seq_bytes_release(&comparison->past);
  seq_bytes_release(&comparison->missing);
}
