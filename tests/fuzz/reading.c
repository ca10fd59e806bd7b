#include "fuzz/reading.h"

#include "data/feed.h"
#include "data/load.h"
#include "runtime/ports.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const SeqPort tagger[] = {TOKENS("form", WORDS, 0, 0, .lowercase = 1), TOKENS("upos", LABELS, 0, 1)},
                     classifier[] = {TOKENS("text", CHARS, 0, 0, FROM("text", "form")),
                                     TOKENS("y", LABEL, -1, 1)},
                     stream[] = {TOKENS("text", CHARS, 0, 0, .continuous = 1)},
                     mono[] = {NUMBERS("x", SERIES, 1, 0)},
                     pair[] = {NUMBERS("x", SERIES, 2, 0, .standardize = 1)},
                     labels[] = {TOKENS("y", LABELS, 0, 0)}, vector[] = {NUMBERS("x", VECTOR, 2, -1)},
                     sensor[] = {NUMBERS("s", SERIES, 2, 0, FROM("x", "y")), TOKENS("text", LABEL, -1, 1)},
                     forecast[] = {NUMBERS("x", SERIES, 1, 0), NUMBERS("z", VECTOR, 2, -1, FROM("x"))},
                     planned[] = {NUMBERS("x", SERIES, 1, 0),
                                  NUMBERS("h", SERIES, 1, 1, FROM("date.hour"), .holds_horizon = 1),
                                  TOKENS("y", LABELS, 1, 2)};
static const SeqModel models[] = {
    MODEL_OF(tagger), MODEL_OF(classifier), MODEL_OF(stream), MODEL_OF(mono),     MODEL_OF(pair),
    MODEL_OF(labels), MODEL_OF(vector),     MODEL_OF(sensor), MODEL_OF(forecast), MODEL_OF(planned)};

static const SeqSource sources[] = {
    {0},
    {.header = SEQ_HEADER_ABSENT},
    {.header = SEQ_HEADER_PRESENT},
    {.group = "g"},
    {.separator = ';'},
    {.quoting = SEQ_QUOTES_ENCLOSE},
    {.quoting = SEQ_QUOTES_ARE_TEXT},
    {.decimal_mark = SEQ_DECIMAL_COMMA},
    {.decimal_mark = SEQ_DECIMAL_POINT},
    {.encoding = "UTF-16"},
    {.encoding = "windows-1258"},
    {.cut = {3, 2, 0}},
    {.cut = {2, 1, 2}},
    {.cut = {1, 3, 1}, .group = "g"},
    {.ignored_lines = {2, 2}},
    {.columns = "y,x*"},
    {.columns = "text,-,x,y", .header = SEQ_HEADER_PRESENT},
    {.columns = "form,-*,upos"},
    {.rows = SEQ_ROWS_POSITIONS},
    {.rows = SEQ_ROWS_EXAMPLES},
    {.as_read = true},
    {.time = "t", .cut = {2, 1, 2}},
    {.time = "t,g"},
    {.time = "none", .cut = {2, 1, 2}},
    {.date_order = SEQ_DATES_MDY, .cut = {2, 2, 2}, .group = "g"},
    {.keeps_texts = true, .keeps_case = true},
};

const char *file_holding(const uint8_t *bytes, size_t count) {
  static int descriptor = -1;
  static char path[32];
  if (descriptor < 0) descriptor = memfd_create("input", 0);
  if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, bytes, count, 0) != (ssize_t)count) abort();
  (void)snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  return path;
}

static void require(bool holds) {
  if (!holds) abort();
}

static void check_field(const SeqVocabularies *vocabularies, int32_t index, const SeqField *stored,
                        SeqField fed) {
  const SeqPort *port = &vocabularies->model->ports[index];
  SeqField field = stored[index];
  require(field.length == (port->axis < 0 ? 1 : stored[port->axis].length) && field.length == fed.length);
  require(field.length == 0 ||
          memcmp(field.tokens, fed.tokens, (size_t)(field.length * seq_position_bytes(port))) == 0);
  for (size_t at = 0; at < (size_t)field.length * (size_t)port->width; at++)
    require(seq_is_known(&field, at) == seq_is_known(&fed, at) &&
            (seq_port_has_tokens(port) || !isnan(field.numbers[at])));
  for (int32_t at = 0; seq_port_has_tokens(port) && at < field.length; at++)
    require(field.tokens[at] >= 0 && field.tokens[at] < vocabularies->sizes[index]);
}

static void compare_with_feed(SeqSource source, SeqVocabularies *vocabularies, const SeqDataset *data) {
  SeqError error;
  SeqFeed *feed = seq_feed_open(source, SEQ_FOR_SCORING, vocabularies, false, &error);
  require(feed);
  int32_t count = 0;
  SeqRecord record;
  for (SeqRead read; (read = seq_feed_next(feed, true, &record, &error)) != SEQ_READ_END;) {
    if (read == SEQ_READ_BLANK) continue;
    // A feed cannot wait for the numbers that would show -9999 to be a reading.
    if (read == SEQ_READ_FAILED && strstr(error.message, "`missing: none`")) {
      count = data->count;
      break;
    }
    require(read == SEQ_READ_ONE && count < data->count);
    for (int32_t port = 0; port < data->model->port_count; port++)
      check_field(vocabularies, port, seq_dataset_examples(data)[count].fields, record.fields[port]);
    count++;
  }
  require(count == data->count);
  seq_feed_close(feed);
}

// Each forecast must have its whole past, and times that rise.
static void check_forecasts(SeqSource source, SeqPurpose purpose, SeqVocabularies *vocabularies) {
  SeqError error;
  SeqFeed *feed = seq_feed_open(source, purpose, vocabularies, false, &error);
  require(feed);
  SeqRecord record;
  for (SeqRead read;
       (read = seq_feed_next(feed, true, &record, &error)) != SEQ_READ_END && read != SEQ_READ_FAILED;) {
    if (read == SEQ_READ_BLANK) continue;
    require(record.rows.count == source.cut.segment &&
            (!record.times || record.time_count == source.cut.segment + source.cut.horizon));
    if (!record.times) continue;
    for (int64_t at = 1; at < record.time_count; at++)
      require(record.times[at].kind != SEQ_TIME_OF_ROW || record.times[at - 1].kind != SEQ_TIME_OF_ROW ||
              seq_instant(record.times[at - 1]) < seq_instant(record.times[at]));
    for (int64_t at = 0; at < record.time_count; at++)
      (void)seq_spell_time(record.times[at], seq_feed_traits(feed)->time_style);
  }
  seq_feed_close(feed);
}

static void read_for(const SeqModel *model, SeqSource source) {
  SeqVocabularies *vocabularies = seq_vocabularies_new(model);
  SeqCorpus corpus = {0};
  SeqDataset data = {.model = model};
  SeqError error = {0};
  char *summary = NULL;
  if (seq_corpus_load(&corpus, (SeqLoading){source, .purpose = SEQ_FOR_TRAINING, .summary = &summary},
                      vocabularies, &error)) {
    require(seq_corpus_fetch_all(&corpus, &data, &error));
    if (!seq_is_continuous(model)) compare_with_feed(source, vocabularies, &data);
    for (int32_t i = 0; source.cut.horizon && i < 3; i++) {
      source.is_latest = i == 2;
      check_forecasts(source, i ? SEQ_FOR_PREDICTION : SEQ_FOR_INSPECTION, vocabularies);
    }
  } else {
    require(error.status != SEQ_OK && error.status != SEQ_NO_MEMORY && *error.message);
  }
  free(summary);
  seq_dataset_release(&data);
  seq_corpus_release(&corpus);
  seq_vocabularies_free(vocabularies);
}

int fuzz_format(const SeqFormat *format, const uint8_t *bytes, size_t count) {
  SeqSource source =
      count > 0 && !format->array ? sources[(bytes[--count] ^ '\n') % COUNT_OF(sources)] : sources[0];
  source.path = file_holding(bytes, count);
  source.format = format;
  for (int32_t i = 0; i < COUNT_OF(models); i++) {
    read_for(&models[i], source);
    SeqSource aligned = source;
    aligned.port_paths = (const char *[]){source.path, source.path};
    if (models[i].port_count == 2 && (format->array || format == &seq_tsv_format))
      read_for(&models[i], aligned);
  }
  return 0;
}
