// Holds only the rows that a segment or a part still needs.
#include "data/feed.h"

#include "core/missing.h"
#include "core/pieces.h"
#include "data/targets.h"
#include "seq/sharing.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
  SeqBytes values, text;
  SeqBytes missing; // empty until a value is
  SeqSpread spread; // along `pieces`, what is given out
  // Of a nested port, counted in bytes from the sequence's start:
  SeqBytes word_ends; // of int64_t, for each word that is held
  int64_t dropped;
} Held;

struct SeqFeed {
  SeqReader *reader;
  const SeqVocabularies *vocabularies;
  const SeqModel *row_model;
  SeqSource source;
  bool gives_parts, may_lack_output;
  bool has_refused;        // the last example, which was well read
  bool needs_horizon_rows; // for an input
  SeqRecord last;          // from the reader
  int64_t total;           // rows of the sequence so far
  SeqRowsSoFar rows;       // those of them that may be cut
  int64_t dropped;         // rows, from the front of those that are held
  int64_t given;           // segments, or else rows
  SeqBytes times, given_times;
  Held *held; // these three are [ports]
  SeqField *fields;
  SeqText *texts;
};

SeqFeed *seq_feed_open(SeqSource source, SeqPurpose purpose, SeqVocabularies *vocabularies, bool gives_parts,
                       SeqError *error) {
  size_t count = (size_t)vocabularies->model->port_count;
  // A part's rows would be words for some ports, and pieces for another.
  for (size_t port = 0; port < count; port++) gives_parts &= !vocabularies->model->ports[port].is_cut_by_word;
  source.may_stream = (gives_parts || source.cut.segment) && !source.is_latest;
  SeqFeed *feed = calloc(1, sizeof *feed);
  if (feed)
    *feed = (SeqFeed){.vocabularies = vocabularies,
                      .source = source,
                      .gives_parts = gives_parts,
                      .may_lack_output = purpose == SEQ_FOR_INSPECTION,
                      .held = calloc(count, sizeof *feed->held),
                      .fields = calloc(count, sizeof *feed->fields),
                      .texts = calloc(count, sizeof *feed->texts)};
  if ((feed && feed->held && feed->fields && feed->texts) || seq_out_of_memory(error))
    feed->reader =
        seq_reader_open(source, source.is_latest ? SEQ_FOR_PREDICTION : purpose, vocabularies, error);
  if (feed && feed->reader) {
    feed->row_model = seq_reader_model(feed->reader);
    for (size_t port = 0; port < count; port++)
      feed->needs_horizon_rows |= feed->row_model->ports[port].holds_horizon;
    return feed;
  }
  seq_feed_close(feed);
  return NULL;
}

void seq_feed_close(SeqFeed *feed) {
  if (!feed) return;
  for (int32_t port = 0; feed->held && port < feed->vocabularies->model->port_count; port++) {
    seq_bytes_release(&feed->held[port].values);
    seq_bytes_release(&feed->held[port].text);
    seq_bytes_release(&feed->held[port].missing);
    seq_bytes_release(&feed->held[port].word_ends);
    seq_spread_release(&feed->held[port].spread);
  }
  seq_reader_close(feed->reader);
  seq_bytes_release(&feed->times);
  seq_bytes_release(&feed->given_times);
  free(feed->held);
  free(feed->fields);
  free(feed->texts);
  free(feed);
}

const SeqTraits *seq_feed_traits(const SeqFeed *feed) { return seq_reader_traits(feed->reader); }

static int32_t count_ports_read(const SeqFeed *feed) {
  return feed->last.has_output ? feed->row_model->port_count : feed->row_model->input_count;
}

// Holding

static bool add_zeros(SeqBytes *bytes, size_t length) {
  if (!seq_bytes_reserve(bytes, length - bytes->length)) return false;
  memset((char *)bytes->data + bytes->length, 0, length - bytes->length);
  bytes->length = length;
  return true;
}

// For a nested port's tokens from `first` on.
static bool note_word_ends(Held *held, size_t first) {
  const int32_t *tokens = held->values.data;
  for (size_t at = first; at < held->values.length / sizeof *tokens; at++) {
    int64_t end = held->dropped + (int64_t)((at + 1) * sizeof *tokens);
    if (tokens[at] == SEQ_END_TOKEN && !seq_bytes_append(&held->word_ends, &end, sizeof end)) return false;
  }
  return true;
}

// Of those that are held.
static int64_t bytes_before_word(const Held *held, int64_t word) {
  return word == 0 ? 0 : ((const int64_t *)held->word_ends.data)[word - 1] - held->dropped;
}

static bool hold_port(SeqFeed *feed, int32_t index) {
  const SeqPort *port = &feed->row_model->ports[index];
  SeqField field = feed->last.fields[index];
  SeqText text = feed->last.texts ? feed->last.texts[index] : (SeqText){0};
  Held *held = &feed->held[index];
  size_t before = held->values.length / sizeof(float), count = (size_t)field.length * (size_t)port->width;
  if (!seq_bytes_append(&held->values, field.numbers, count * sizeof(float)) ||
      !seq_bytes_append(&held->text, text.start, text.length))
    return false;
  if (port->is_nested) return note_word_ends(held, before);
  float *numbers = (float *)held->values.data + before;
  seq_standardise(&feed->vocabularies->units[index], port->width, numbers, count);
  if (!field.missing) return held->missing.length == 0 || add_zeros(&held->missing, before + count);
  if (!seq_port_has_tokens(port)) seq_zero_unfilled(numbers, count);
  return add_zeros(&held->missing, before) && seq_bytes_append(&held->missing, field.missing, count);
}

// One output may begin in an earlier part than another, so all are held.
static bool hold(SeqFeed *feed) {
  feed->total = INT64_MAX;
  for (int32_t index = 0; index < feed->row_model->port_count; index++) {
    const SeqPort *port = &feed->row_model->ports[index];
    if (!hold_port(feed, index)) return false;
    int64_t rows = feed->dropped + ((int64_t)feed->held[index].values.length / seq_position_bytes(port));
    if (index < count_ports_read(feed) && seq_port_has_rows(port) && rows < feed->total) feed->total = rows;
  }
  return seq_bytes_append(&feed->times, feed->last.times, (size_t)feed->last.time_count * sizeof(SeqTime));
}

static void drop_rows_before(SeqFeed *feed, int64_t row) {
  if (row <= feed->dropped) return;
  size_t count = (size_t)(row - feed->dropped);
  for (int32_t index = 0; index < feed->row_model->port_count; index++) {
    const SeqPort *port = &feed->row_model->ports[index];
    Held *held = &feed->held[index];
    if (port->axis < 0) continue;
    int64_t bytes =
        port->is_nested ? bytes_before_word(held, (int64_t)count) : (int64_t)count * seq_position_bytes(port);
    held->dropped += bytes;
    seq_bytes_drop(&held->values, (size_t)bytes);
    seq_bytes_drop(&held->word_ends, count * sizeof(int64_t));
    seq_bytes_drop(&held->missing, count * (size_t)port->width);
    held->text.length = 0;
  }
  seq_bytes_drop(&feed->times, count * sizeof(SeqTime));
  feed->dropped = row;
}

static void make_room(SeqFeed *feed) {
  SeqCut cut = feed->source.cut;
  if (feed->rows.is_whole) {
    for (Held *held = feed->held; held < feed->held + feed->row_model->port_count; held++) {
      held->values.length = held->text.length = held->missing.length = held->word_ends.length = 0;
      held->dropped = 0;
    }
    feed->rows = (SeqRowsSoFar){0};
    feed->total = feed->dropped = feed->given = 0;
    feed->times.length = 0;
  } else if (cut.segment) {
    int64_t next = feed->given * cut.stride, last = feed->rows.count - cut.segment;
    drop_rows_before(feed, next < last && !feed->source.is_latest ? next : last);
  } else {
    drop_rows_before(feed, feed->given);
  }
}

// Forecasts

// The rows that are the past of some forecast. Last rows that lack the output are the horizon of the last
// one. But an output that is no input need not be given at all, so more of those than a horizon say nothing.
static int64_t count_past_rows(const SeqFeed *feed, bool ends) {
  const SeqModel *model = feed->row_model;
  int64_t count = feed->total - seq_feed_traits(feed)->spare_count, known = feed->last.known_count;
  for (int32_t port = model->input_count; port < model->port_count; port++)
    if (seq_past_of_output(model->ports, model->input_count, port) >= 0)
      return known > 0 || (known == 0 && !ends) ? known : count;
  return known > 0 && count - known <= feed->source.cut.horizon ? known : count;
}

static bool refuse_past(const SeqFeed *feed, int64_t past, SeqError *error) {
  const SeqModel *model = feed->row_model;
  SeqCut cut = feed->source.cut;
  SeqText group = seq_feed_traits(feed)->facts.group ? feed->last.origin : (SeqText){0};
  char subject[256];
  (void)snprintf(subject, sizeof subject, group.length ? "`%.*s` in" : "%.*sa series in",
                 SEQ_EXCERPT(group.length ? group : seq_text("")));
  const char *file = seq_file_name(feed->source.path);
  if (past < cut.segment)
    return seq_fail(error, SEQ_DOUBTFUL_DATA,
                    "%s %s has %" PRId64
                    " position%s, and a forecast needs the %d of --segment; give it a longer past",
                    subject, file, past, seq_plural(past), cut.segment);
  const SeqPort *input = model->ports;
  while (!input->holds_horizon) input++;
  return seq_fail(error, SEQ_DOUBTFUL_DATA,
                  "`%s` needs the %d rows that follow the end of %s %s, which has %" PRId64
                  " of them; add those rows, with `%s`%s left empty",
                  input->name, cut.horizon, subject, file, feed->total - past,
                  seq_column_name(&model->ports[model->input_count], 0),
                  seq_output_count(model) > 1 ? " and the other outputs" : "");
}

static bool count_rows(SeqFeed *feed, bool ends, SeqError *error) {
  SeqCut cut = feed->source.cut;
  feed->rows = (SeqRowsSoFar){feed->total, ends, feed->last.has_output};
  if (!cut.horizon) return true;
  if (feed->last.has_output) feed->rows.count = feed->last.known_count;
  // A series that is too short to hold both a past and its future is all past.
  if (feed->may_lack_output && ends && feed->rows.count < (int64_t)cut.segment + cut.horizon)
    feed->rows.has_output = feed->last.has_output = false;
  if (feed->last.has_output) return true;
  const SeqTraits *traits = seq_feed_traits(feed);
  int64_t past = count_past_rows(feed, ends), most = feed->total - cut.horizon;
  // Only its rows show on which days a horizon falls.
  bool awaits_horizon = feed->needs_horizon_rows || (!ends && traits->facts.has_step && !traits->is_streamed);
  feed->rows.count = awaits_horizon && most < past ? most : past;
  return !ends ||
         (feed->rows.count >= cut.segment && (!feed->source.is_latest || feed->rows.count == past)) ||
         refuse_past(feed, past, error);
}

static bool find_segment(const SeqFeed *feed, SeqSpan *rows) {
  SeqCut cut = feed->source.cut;
  if (!feed->source.is_latest) return cut.segment && seq_cut_segment(cut, feed->given, feed->rows, rows);
  *rows = (SeqSpan){feed->rows.count - cut.segment, cut.segment};
  return feed->rows.is_whole && feed->given == 0;
}

// Giving out

// A horizon that has no rows goes on by the step.
static bool give_times(SeqFeed *feed, const SeqSpan *rows, SeqRecord *record) {
  const SeqTime *held = feed->times.data;
  int64_t held_count = (int64_t)(feed->times.length / sizeof *held),
          first = rows ? rows->first - feed->dropped : 0;
  record->time_count = held_count == 0 ? 0 : rows ? rows->count + feed->source.cut.horizon : held_count;
  record->times = held_count == 0 ? NULL : held + first;
  if (first + record->time_count <= held_count || held_count == 0) return true;
  SeqTime *times = seq_bytes_zeros(&feed->given_times, (size_t)record->time_count * sizeof *times);
  if (!(record->times = times)) return false;
  memcpy(times, held + first, (size_t)(held_count - first) * sizeof *times);
  bool goes_on = true;
  for (int64_t at = held_count - first, steps = 0; at < record->time_count; at++) {
    goes_on = goes_on &&
              seq_step_on(&seq_feed_traits(feed)->facts.step, held[held_count - 1], NULL, &steps, &times[at]);
    if (!goes_on) times[at].kind = SEQ_TIME_UNKNOWN;
  }
  return true;
}

// The bytes that these rows take of what a port holds.
static SeqSpan bytes_of_rows(const SeqFeed *feed, int32_t index, SeqSpan rows) {
  const SeqPort *port = &feed->row_model->ports[index];
  SeqSpan bytes = seq_cut_bytes(feed->source.cut, feed->vocabularies->model, feed->row_model,
                                port->is_nested ? port->parent : index,
                                (SeqSpan){rows.first - feed->dropped, rows.count});
  if (!port->is_nested) return bytes;
  int64_t size = sizeof(int32_t), first = bytes_before_word(&feed->held[index], bytes.first / size);
  return (SeqSpan){first, bytes_before_word(&feed->held[index], (bytes.first + bytes.count) / size) - first};
}

// `rows` is NULL for all that is held. A segment's text is spelt anew from its tokens.
static bool give(SeqFeed *feed, const SeqSpan *rows, SeqRecord *record) {
  const SeqModel *model = feed->vocabularies->model;
  memset(feed->fields, 0, (size_t)model->port_count * sizeof *feed->fields);
  for (int32_t port = 0; port < count_ports_read(feed); port++) {
    Held *held = &feed->held[port];
    SeqSpan bytes = rows ? bytes_of_rows(feed, port, *rows) : (SeqSpan){0, (int64_t)held->values.length};
    SeqField *field = &feed->fields[port];
    *field = (SeqField){.tokens = (const int32_t *)((const char *)held->values.data + bytes.first),
                        .length = (int32_t)(bytes.count / seq_position_bytes(&model->ports[port])),
                        .missing = held->missing.length
                                       ? (uint8_t *)held->missing.data + ((size_t)bytes.first / sizeof(float))
                                       : NULL};
    if (seq_lies_along_pieces(model->ports, port) &&
        !seq_spread_over_pieces(model, port, &feed->fields[model->ports[port].axis], field, &held->spread))
      return false;
    if (rows) held->text.length = 0;
    if (rows && seq_port_has_tokens(&model->ports[port]) && !model->ports[port].is_nested &&
        !seq_vocabularies_spell(feed->vocabularies, port, field->tokens, field->length, &held->text))
      return false;
    feed->texts[port] = seq_bytes_text(&held->text);
  }
  *record = feed->last;
  record->fields = feed->fields;
  record->texts = record->texts ? feed->texts : NULL;
  record->rows = rows ? *rows : (SeqSpan){0};
  return give_times(feed, rows, record);
}

static SeqRead given(bool ok, SeqRead read, SeqError *error) {
  return ok || seq_out_of_memory(error) ? read : SEQ_READ_FAILED;
}

static SeqRead give_whole(SeqFeed *feed, SeqRecord *record, SeqError *error) {
  if (!give(feed, NULL, record)) return given(false, SEQ_READ_ONE, error);
  feed->has_refused = record->has_output && !seq_check_targets(feed->vocabularies->model, record, error);
  return feed->has_refused ? SEQ_READ_FAILED : SEQ_READ_ONE;
}

// A label that a later row gives has yet to come.
static bool has_all_values(const SeqFeed *feed) {
  for (int32_t port = 0; port < count_ports_read(feed); port++)
    if (feed->row_model->ports[port].axis < 0 && feed->held[port].values.length == 0) return false;
  return true;
}

bool seq_feed_pass_over(SeqFeed *feed, const SeqError *failure) {
  // A bad file is then one that the line names.
  bool is_of_line = feed->has_refused ||
                    (*failure->place && (failure->status == SEQ_BAD_DATA || failure->status == SEQ_BAD_FILE));
  if (!is_of_line || !seq_reader_can_go_on(feed->reader)) return false;
  feed->has_refused = false;
  feed->rows.is_whole = true;
  make_room(feed);
  return true;
}

SeqRead seq_feed_next(SeqFeed *feed, bool wait, SeqRecord *record, SeqError *error) {
  for (;;) {
    SeqSpan rows;
    if (find_segment(feed, &rows)) {
      feed->given++;
      return given(give(feed, &rows, record), SEQ_READ_ONE, error);
    }
    make_room(feed);
    SeqRead read = seq_reader_next(feed->reader, wait, &feed->last, error);
    if (read != SEQ_READ_ONE && read != SEQ_READ_PART) return read;
    if (!hold(feed)) return given(false, read, error);
    if ((feed->has_refused = !count_rows(feed, read == SEQ_READ_ONE, error))) return SEQ_READ_FAILED;
    if (feed->source.cut.segment) continue;
    if (read == SEQ_READ_ONE && feed->given == 0) return give_whole(feed, record, error);
    rows = (SeqSpan){feed->given, feed->rows.count - feed->given};
    if (read == SEQ_READ_PART) rows.count -= rows.count % seq_window_multiple(feed->vocabularies->model);
    if (!feed->gives_parts || (read == SEQ_READ_PART && (rows.count == 0 || !has_all_values(feed)))) continue;
    feed->given += rows.count;
    return given(give(feed, &rows, record), read, error);
  }
}
