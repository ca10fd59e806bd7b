#include "runtime/models.h"

#include "data/feed.h"
#include "support/shell.h"

static const SeqPort pronouncer_ports[] = {TOKENS("word", CHARS, 0, 0), TOKENS("phones", WORDS, 1, 1)};
static const SeqPort tagger_ports[] = {TOKENS("text", WORDS, 0, 0), TOKENS("tags", LABELS, 0, 1)};
static const SeqPort classifier_ports[] = {TOKENS("text", WORDS, 0, 0), TOKENS("kind", LABEL, -1, 1)};
static const SeqPort translator_ports[] = {TOKENS("text", WORDS, 0, 0), TOKENS("reply", WORDS, 1, 1)};
static const SeqPort regressor_ports[] = {NUMBERS("x", SERIES, 2, 0), NUMBERS("y", VECTOR, 3, -1)};
static const SeqPort generator_ports[] = {TOKENS("text", CHARS, 0, 0)};
static const SeqPort sensor_ports[] = {NUMBERS("x", SERIES, 2, 0, FROM("temp", "débit")),
                                       NUMBERS("y", SERIES, 1, 0)};
static const SeqPort treebank_ports[] = {TOKENS("text", WORDS, 0, 0, FROM("form")),
                                         TOKENS("tags", LABELS, 0, 1, FROM("upos"))};

const SeqModel sensor = MODEL_OF(sensor_ports);
const SeqModel treebank = MODEL_OF(treebank_ports);
const SeqModel pronouncer = MODEL_OF(pronouncer_ports);
const SeqModel tagger = MODEL_OF(tagger_ports);
const SeqModel classifier = MODEL_OF(classifier_ports);
const SeqModel translator = MODEL_OF(translator_ports);
const SeqModel regressor = MODEL_OF(regressor_ports);
const SeqModel generator = MODEL_OF(generator_ports);

SeqModel model_with_weights(const SeqWeight *weights, int32_t count) {
  static const SeqPort ports[] = {NUMBERS("y", VECTOR, 1, -1)};
  SeqModel model = MODEL_OF(ports);
  model.weights = weights;
  model.weight_count = count;
  return model;
}

SeqWeights *weights_for(const SeqModel *model) {
  SeqWeights *weights = seq_weights_new(model, (int32_t[]){0});
  cr_assert_not_null(weights);
  return weights;
}

static char shown[4096];

static FILE *begin_showing(void) {
  shown[0] = '\0';
  FILE *stream = fmemopen(shown, sizeof shown, "w");
  if (!stream) abort();
  return stream;
}

static const char *end_showing(FILE *stream) {
  cr_assert_eq(fclose(stream), 0);
  return shown;
}

const char *error_text(const SeqError *error) {
  FILE *stream = begin_showing();
  fprintf(stream, "%s%s%s", error->place, *error->place ? ": " : "", error->message);
  return end_showing(stream);
}

static void show_token(FILE *stream, const SeqVocabularies *vocabularies, int32_t port, int32_t token) {
  SeqText spelling = seq_vocabulary_spelling(seq_vocabulary_of(vocabularies, port), token);
  fwrite(spelling.start, 1, spelling.length, stream);
}

const char *spellings(const SeqVocabularies *vocabularies, int32_t port) {
  FILE *stream = begin_showing();
  for (int32_t token = 0; token < vocabularies->sizes[port]; token++) {
    if (token > 0) fputc(' ', stream);
    show_token(stream, vocabularies, port, token);
  }
  return end_showing(stream);
}

static void show_example(FILE *stream, const SeqVocabularies *vocabularies, const SeqExample *example) {
  const SeqModel *model = vocabularies->model;
  for (int32_t port = 0; port < model->port_count; port++) {
    fputc(port == 0 ? '[' : '|', stream);
    const SeqField *field = &example->fields[port];
    for (int32_t i = 0; i < field->length * model->ports[port].width; i++) {
      if (i > 0) fputc(' ', stream);
      if (!seq_is_known(field, (size_t)i)) {
        fputc('?', stream);
      } else if (seq_port_has_tokens(&model->ports[port])) {
        show_token(stream, vocabularies, port, field->tokens[i]);
      } else {
        fprintf(stream, "%g", field->numbers[i]);
      }
    }
  }
  fputc(']', stream);
}

const char *show_corpus(SeqCorpus *corpus) {
  SeqDataset data = {.model = corpus->model};
  SeqError error;
  cr_assert(seq_corpus_fetch_all(corpus, &data, &error));
  FILE *stream = begin_showing();
  for (int32_t i = 0; i < data.count; i++)
    show_example(stream, corpus->vocabularies, &seq_dataset_examples(&data)[i]);
  seq_dataset_release(&data);
  return end_showing(stream);
}

const char *show_window(SeqCorpus *corpus, SeqSpan window) {
  SeqDataset data = {.model = corpus->model};
  SeqError error;
  cr_assert(seq_corpus_fetch(corpus, 0, &window, &data, &error));
  FILE *stream = begin_showing();
  show_example(stream, corpus->vocabularies, seq_dataset_examples(&data));
  seq_dataset_release(&data);
  return end_showing(stream);
}

const char *read_with(SeqVocabularies *vocabularies, SeqSource source, SeqPurpose purpose) {
  SeqError error;
  SeqCorpus corpus = {0};
  bool ok = seq_corpus_load(&corpus, (SeqLoading){source, .purpose = purpose}, vocabularies, &error);
  const char *result = ok ? show_corpus(&corpus) : error_text(&error);
  seq_corpus_release(&corpus);
  return result;
}

char last_warning[4096];

static void note_warning(const SeqError *doubt) {
  snprintf(last_warning, sizeof last_warning, "%s", error_text(doubt));
}

const char *read_source(const SeqModel *model, SeqSource source, SeqPurpose purpose, const char *content) {
  if (content) write_file(source.path, content);
  last_warning[0] = '\0';
  source.warn = note_warning;
  SeqVocabularies *vocabularies = seq_vocabularies_new(model);
  const char *result = read_with(vocabularies, source, purpose);
  seq_vocabularies_free(vocabularies);
  return result;
}

const char *read_as(const SeqModel *model, const char *path, const char *content) {
  return read_source(model, (SeqSource){.path = path}, SEQ_FOR_TRAINING, content);
}

const char *feed_with(SeqVocabularies *vocabularies, SeqSource source, SeqPurpose purpose) {
  SeqError error;
  last_warning[0] = '\0';
  source.warn = note_warning;
  SeqFeed *feed = seq_feed_open(source, purpose, vocabularies, false, &error);
  SeqDataset data = {.model = vocabularies->model};
  SeqRead read = SEQ_READ_FAILED;
  for (SeqRecord record; feed && (read = seq_feed_next(feed, true, &record, &error)) == SEQ_READ_ONE;)
    cr_assert(seq_dataset_add(&data, record, &error));
  seq_feed_close(feed);
  FILE *stream = begin_showing();
  for (int32_t i = 0; i < data.count; i++)
    show_example(stream, vocabularies, &seq_dataset_examples(&data)[i]);
  seq_dataset_release(&data);
  end_showing(stream);
  return read == SEQ_READ_END ? shown : error_text(&error);
}

SeqVocabularies *vocabularies_from(const SeqModel *model, const char *content) {
  write_file("counted.tsv", content);
  SeqVocabularies *vocabularies = seq_vocabularies_new(model);
  const char *result = read_with(vocabularies, (SeqSource){.path = "counted.tsv"}, SEQ_FOR_TRAINING);
  cr_assert(vocabularies->settled, "%s", result);
  return vocabularies;
}
