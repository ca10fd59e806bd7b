#include "data/walk.h"

enum { BLOCK_EXAMPLES = 1 << 14, BLOCK_BYTES = 1 << 24 };

static bool give_block(SeqWalk walk, SeqDataset *block, SeqError *error) {
  bool ok = block->count == 0 || walk.take_block(walk.context, seq_dataset_batch(block), error);
  seq_dataset_release(block);
  return ok;
}

static bool give_windows(SeqCorpus *corpus, SeqWalk walk, int32_t example, int64_t length, SeqError *error) {
  SeqDataset part = {.model = corpus->model};
  bool ok = true;
  for (SeqSpan span = {0}; ok && span.first < length; span.first += span.count) {
    span.count = length - span.first < walk.window ? length - span.first : walk.window;
    ok = seq_corpus_fetch(corpus, example, &span, &part, error) &&
         walk.take_window(walk.context, *seq_dataset_examples(&part), span, error);
    seq_dataset_release(&part);
  }
  return ok;
}

bool seq_corpus_walk(SeqCorpus *corpus, SeqWalk walk, SeqError *error) {
  int32_t output = seq_output_port(corpus->model);
  SeqDataset block = {.model = corpus->model};
  int64_t bytes = 0;
  bool ok = true;
  for (int32_t example = 0; ok && example < corpus->count; example++) {
    ok = seq_corpus_look_up(corpus, example, error);
    int64_t length = seq_corpus_length(corpus, output) + seq_port_has_end(corpus->model, output);
    if (ok && length > walk.longest_whole) {
      ok = give_block(walk, &block, error) && give_windows(corpus, walk, example, length, error);
      continue;
    }
    if (block.count == 0) bytes = 0;
    for (int32_t port = 0; port <= output; port++) bytes += corpus->spans[port].count;
    ok = ok && seq_corpus_fetch(corpus, example, NULL, &block, error) &&
         ((block.count < BLOCK_EXAMPLES && bytes < BLOCK_BYTES) || give_block(walk, &block, error));
  }
  ok = ok && give_block(walk, &block, error);
  seq_dataset_release(&block);
  return ok;
}
