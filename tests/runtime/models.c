#include "runtime/models.h"

#include "support/shell.h"

static const SeqPort pronouncer_ports[] = {TOKENS("word", CHARS, 0, 0), TOKENS("phones", WORDS, 1, 1)};
static const SeqPort tagger_ports[] = {TOKENS("text", WORDS, 0, 0), TOKENS("tags", LABELS, 0, 1)};
static const SeqPort classifier_ports[] = {TOKENS("text", WORDS, 0, 0), TOKENS("kind", LABEL, -1, 1)};
static const SeqPort regressor_ports[] = {NUMBERS("x", SERIES, 2, 0), NUMBERS("y", VECTOR, 3, -1)};
static const SeqPort generator_ports[] = {TOKENS("text", CHARS, 0, 0)};

const SeqModel pronouncer = MODEL_OF(pronouncer_ports);
const SeqModel tagger = MODEL_OF(tagger_ports);
const SeqModel classifier = MODEL_OF(classifier_ports);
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
      if (seq_port_has_tokens(&model->ports[port])) {
        show_token(stream, vocabularies, port, field->tokens[i]);
      } else {
        fprintf(stream, "%g", field->numbers[i]);
      }
    }
  }
  fputc(']', stream);
}

const char *read_with(SeqVocabularies *vocabularies, SeqSource source, SeqPurpose purpose) {
  SeqDataset data = {.model = vocabularies->model};
  SeqError error;
  SeqCorpus corpus = {0};
  bool ok = seq_corpus_load(&corpus, (SeqLoading){source, .purpose = purpose}, vocabularies, &error) &&
            seq_corpus_fetch_all(&corpus, &data, &error);
  FILE *stream = begin_showing();
  for (int32_t i = 0; ok && i < data.count; i++)
    show_example(stream, vocabularies, &seq_dataset_examples(&data)[i]);
  seq_dataset_release(&data);
  seq_corpus_release(&corpus);
  const char *examples = end_showing(stream);
  return ok ? examples : error_text(&error);
}

const char *read_as(const SeqModel *model, const char *path, const char *content) {
  if (content) write_file(path, content);
  SeqVocabularies *vocabularies = seq_vocabularies_new(model);
  const char *result = read_with(vocabularies, (SeqSource){.path = path}, SEQ_FOR_TRAINING);
  seq_vocabularies_free(vocabularies);
  return result;
}

SeqVocabularies *vocabularies_from(const SeqModel *model, const char *content) {
  write_file("counted.tsv", content);
  SeqVocabularies *vocabularies = seq_vocabularies_new(model);
  const char *result = read_with(vocabularies, (SeqSource){.path = "counted.tsv"}, SEQ_FOR_TRAINING);
  cr_assert(vocabularies->settled, "%s", result);
  return vocabularies;
}
