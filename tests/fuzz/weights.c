// Takes the bytes for a weights file and for a checkpoint, of the program in seeds/weights/.
#include "fuzz/reading.h"
#include "runtime/ports.h"
#include "train/checkpoint.h"
#include "train/synthetic.h"
#include "weights/weights_file.h"

#include <stdlib.h>

static const SeqPort ports[] = {TOKENS("text", WORDS, 0, 0), NUMBERS("x", SERIES, 2, 0, .standardize = 1),
                                TOKENS("tags", LABELS, 0, 2)};
static const SeqWeight tensors[] = {{"w", 2, .shape = {{0, (const int32_t[]){0, 0, 1}}, {2, NULL}}}};
static const SeqModel model = {.name = "Test",
                               .ports = ports,
                               .port_count = COUNT_OF(ports),
                               .input_count = COUNT_OF(ports) - 1,
                               .lead = COUNT_OF(ports) - 1,
                               .weights = tensors,
                               .weight_count = 1};

static void restore(SeqCheckpoint *checkpoint, SeqWeights *weights, const SeqVocabularies *vocabularies) {
  SeqError error;
  SeqCorpus data = {0};
  SeqBest best = {0};
  SeqUpdater updater = {.shards = seq_shards_new(weights, 1, &error),
                        .batcher = {.data = &data, .weights = weights, .size = 2, .window = 2},
                        .optimizer = seq_optimizer(SEQ_OPTIMIZER_ADAM, 0.1)};
  if (!updater.shards ||
      !seq_synthesise(&data, vocabularies, (SeqSynthesis){.count = 5, .length = 5}, &error))
    abort();
  (void)seq_checkpoint_restore(checkpoint, &updater, &best, &error);
  seq_block_release(&best.weights);
  seq_updater_release(&updater);
  seq_shards_free(updater.shards);
  seq_corpus_release(&data);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
  const char *path = file_holding(bytes, count);
  SeqError error;
  SeqVocabularies *vocabularies = seq_vocabularies_new(&model);
  seq_weights_free(seq_weights_load(path, vocabularies, &error));
  seq_vocabularies_free(vocabularies);

  vocabularies = seq_vocabularies_new(&model);
  SeqCheckpoint checkpoint;
  SeqWeights *weights = seq_checkpoint_open(&checkpoint, path, &error)
                            ? seq_weights_take(&checkpoint.file, vocabularies, &error)
                            : NULL;
  if (weights) restore(&checkpoint, weights, vocabularies);
  seq_checkpoint_close(&checkpoint);
  seq_weights_free(weights);
  seq_vocabularies_free(vocabularies);
  return 0;
}
