// How near decoded outputs come to their references.
#pragma once

#include "data/corpus.h"
#include "train/classes.h"
#include "train/decoder.h"
#include "train/overlap.h"

typedef struct {
  double exact;      // the share of examples
  double bleu, chrf; // for text
  SeqTokenizer tokenizer;
  int32_t cut_count; // of outputs that did not end by themselves
  // In these two, examples with the same input are one item with several references. The first is the share
  // of items whose output is none of them. The second is the edits to the nearest one, over its tokens.
  double word_error_rate, token_error_rate;
  // For labels, the share of positions that are right. For text, one less the rate of edits, and at least 0.
  double accuracy;
  SeqClassCounts classes; // for labels
} SeqJudgement;

// Starts as {0}, and is released after a failure too. Outputs of numbers keep their zeros.
typedef struct {
  SeqJudgement outputs[SEQ_MAX_LOSSES]; // in the order of their ports
} SeqJudgements;

// Whether the likeliest token at each position is what the output gives. Otherwise only decoding tells.
static inline bool seq_port_has_hits(const SeqPort *port) {
  return seq_port_has_tokens(port) && port->form == SEQ_FORM_PLAIN;
}

// With no input, nothing says which example the model is to give.
static inline bool seq_can_judge(const SeqModel *model) {
  return seq_has_input(model) && !seq_is_continuous(model);
}

// Decodes data that was read for evaluation. It compares text, since as tokens `<unk>` would match every word
// that the vocabulary lacks. With a NULL `tokenizer`, the references' scripts choose one.
bool seq_judge(const SeqDecoder *decoder, SeqCorpus *corpus, const SeqTokenizer *tokenizer,
               uint32_t random_key, SeqJudgements *judgements, SeqError *error);
void seq_judgements_release(SeqJudgements *judgements);

// Levenshtein's distance between two runs of tokens, without the outer spaces of what was found. Below 0 when
// memory runs out.
int64_t seq_count_edits(const SeqVocabulary *vocabulary, SeqField found, SeqField wanted);
