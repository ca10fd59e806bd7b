// Holds only the rows that a segment or a part still needs.
#include "data/feed.h"

#include <stdlib.h>

typedef struct {
  SeqBytes values, text;
} Held;

struct SeqFeed {
  SeqReader *reader;
  const SeqVocabularies *vocabularies;
  const SeqModel *row_model;
  SeqCut cut;
  bool gives_parts, may_lack_output;
  SeqRecord last; // from the reader
  SeqRowsSoFar rows;
  int64_t dropped; // rows, from the front of those that are held
  int64_t given;   // segments, or else rows
  Held *held;      // these three are [ports]
  SeqField *fields;
  SeqText *texts;
};

SeqFeed *seq_feed_open(SeqSource source, SeqPurpose purpose, SeqVocabularies *vocabularies, bool gives_parts,
                       SeqError *error) {
  size_t count = (size_t)vocabularies->model->port_count;
  SeqFeed *feed = calloc(1, sizeof *feed);
  if (feed)
    *feed = (SeqFeed){.vocabularies = vocabularies,
                      .cut = source.cut,
                      .gives_parts = gives_parts,
                      .may_lack_output = purpose == SEQ_FOR_INSPECTION,
                      .held = calloc(count, sizeof *feed->held),
                      .fields = calloc(count, sizeof *feed->fields),
                      .texts = calloc(count, sizeof *feed->texts)};
  if ((feed && feed->held && feed->fields && feed->texts) || seq_out_of_memory(error))
    feed->reader = seq_reader_open(source, purpose, vocabularies, error);
  if (feed && feed->reader) {
    feed->row_model = seq_reader_model(feed->reader);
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
  }
  seq_reader_close(feed->reader);
  free(feed->held);
  free(feed->fields);
  free(feed->texts);
  free(feed);
}

const SeqTraits *seq_feed_traits(const SeqFeed *feed) { return seq_reader_traits(feed->reader); }

static int32_t count_ports_read(const SeqFeed *feed) {
  return seq_output_port(feed->row_model) + feed->last.has_output;
}

static bool hold(SeqFeed *feed, bool ends) {
  feed->rows = (SeqRowsSoFar){INT64_MAX, ends, feed->last.has_output};
  for (int32_t index = 0; index < count_ports_read(feed); index++) {
    const SeqPort *port = &feed->row_model->ports[index];
    SeqField field = feed->last.fields[index];
    SeqText text = feed->last.texts ? feed->last.texts[index] : (SeqText){0};
    Held *held = &feed->held[index];
    size_t before = held->values.length, count = (size_t)field.length * (size_t)port->width;
    if (!seq_bytes_append(&held->values, field.numbers, count * sizeof(float)) ||
        !seq_bytes_append(&held->text, text.start, text.length))
      return false;
    seq_standardise(&feed->vocabularies->units[index], port->width,
                    (float *)held->values.data + (before / sizeof(float)), count);
    int64_t rows = feed->dropped + ((int64_t)held->values.length / seq_position_bytes(port));
    if (port->axis >= 0 && rows < feed->rows.count) feed->rows.count = rows;
  }
  // A series that is too short to hold both a past and its future is all past.
  SeqCut cut = feed->cut;
  if (feed->may_lack_output && ends && cut.horizon && feed->rows.count < (int64_t)cut.segment + cut.horizon)
    feed->rows.has_output = feed->last.has_output = false;
  return true;
}

static void drop_rows_before(SeqFeed *feed, int64_t row) {
  for (int32_t index = 0; row > feed->dropped && index < count_ports_read(feed); index++) {
    const SeqPort *port = &feed->row_model->ports[index];
    Held *held = &feed->held[index];
    if (port->axis < 0) continue;
    size_t bytes = (size_t)((row - feed->dropped) * seq_position_bytes(port));
    held->values.length -= bytes;
    held->text.length = 0;
    memmove(held->values.data, (char *)held->values.data + bytes, held->values.length);
  }
  if (row > feed->dropped) feed->dropped = row;
}

static void make_room(SeqFeed *feed) {
  if (feed->rows.is_whole) {
    for (int32_t port = 0; port < feed->row_model->port_count; port++)
      feed->held[port].values.length = feed->held[port].text.length = 0;
    feed->rows = (SeqRowsSoFar){0};
    feed->dropped = feed->given = 0;
  } else if (feed->cut.segment) {
    int64_t next = feed->given * feed->cut.stride, last = feed->rows.count - feed->cut.segment;
    drop_rows_before(feed, next < last ? next : last);
  } else {
    drop_rows_before(feed, feed->given);
  }
}

// `rows` is NULL for all that is held. A segment's text is spelt anew from its tokens.
static bool give(SeqFeed *feed, const SeqSpan *rows, SeqRecord *record) {
  const SeqModel *model = feed->vocabularies->model;
  memset(feed->fields, 0, (size_t)model->port_count * sizeof *feed->fields);
  for (int32_t port = 0; port < count_ports_read(feed); port++) {
    Held *held = &feed->held[port];
    SeqSpan bytes = rows ? seq_cut_bytes(feed->cut, model, feed->row_model, port,
                                         (SeqSpan){rows->first - feed->dropped, rows->count})
                         : (SeqSpan){0, (int64_t)held->values.length};
    SeqField *field = &feed->fields[port];
    *field = (SeqField){.tokens = (const int32_t *)((const char *)held->values.data + bytes.first),
                        .length = (int32_t)(bytes.count / seq_position_bytes(&model->ports[port]))};
    if (rows) held->text.length = 0;
    if (rows && seq_port_has_tokens(&model->ports[port]) &&
        !seq_vocabularies_spell(feed->vocabularies, port, field->tokens, field->length, &held->text))
      return false;
    feed->texts[port] = seq_bytes_text(&held->text);
  }
  *record = feed->last;
  record->fields = feed->fields;
  record->texts = record->texts ? feed->texts : NULL;
  record->rows = rows ? *rows : (SeqSpan){0};
  return true;
}

static SeqRead given(bool ok, SeqRead read, SeqError *error) {
  return ok || seq_out_of_memory(error) ? read : SEQ_READ_FAILED;
}

// A label that a later row gives has yet to come.
static bool has_all_values(const SeqFeed *feed) {
  for (int32_t port = 0; port < count_ports_read(feed); port++)
    if (feed->row_model->ports[port].axis < 0 && feed->held[port].values.length == 0) return false;
  return true;
}

SeqRead seq_feed_next(SeqFeed *feed, bool wait, SeqRecord *record, SeqError *error) {
  for (;;) {
    SeqSpan rows;
    if (feed->cut.segment && seq_cut_segment(feed->cut, feed->given, feed->rows, &rows)) {
      feed->given++;
      return given(give(feed, &rows, record), SEQ_READ_ONE, error);
    }
    make_room(feed);
    SeqRead read = seq_reader_next(feed->reader, wait, &feed->last, error);
    if (read != SEQ_READ_ONE && read != SEQ_READ_PART) return read;
    if (!hold(feed, read == SEQ_READ_ONE)) return given(false, read, error);
    if (feed->cut.segment) continue;
    if (read == SEQ_READ_ONE && feed->given == 0) return given(give(feed, NULL, record), read, error);
    rows = (SeqSpan){feed->given, feed->rows.count - feed->given};
    if (!feed->gives_parts || (read == SEQ_READ_PART && (rows.count == 0 || !has_all_values(feed)))) continue;
    feed->given += rows.count;
    return given(give(feed, &rows, record), read, error);
  }
}
