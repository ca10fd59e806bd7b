// The flags that say how outputs are searched for, which `predict` and `eval` share.
#pragma once

#include "cli/command.h"
#include "train/decoder.h"

#define MAX_LENGTH_FLAG                                                                                      \
  NAMED_FLAG("max-length", max_output, COUNT, NULL,                                                          \
             "end generated outputs here (default: twice the longest in training, and at least 100 or "      \
             "three times the input)")
#define DECODING_FLAGS                                                                                       \
  FLAG(beam, COUNT, NULL, "hypotheses to keep for each example (default: 1, which is greedy)"),              \
      FLAG(length_penalty, AMOUNT, NULL,                                                                     \
           "favour longer outputs: GNMT's alpha, often 0.6 to 1 (default: 0)"),                              \
      FLAG(coverage_penalty, AMOUNT, NULL,                                                                   \
           "favour outputs that attend to all the input: GNMT's beta (default: 0)"),                         \
      MAX_LENGTH_FLAG, FLAG(min_length, WHOLE, NULL, "allow no generated output to end sooner"),             \
      FLAG(prefix, TEXT, NULL, "begin every output with this"),                                              \
      FLAG(temperature, AMOUNT, NULL,                                                                        \
           "above 0, tokens are drawn at random (default: 0, or 1 with no input)"),                          \
      FLAG(top_k, COUNT, NULL, "draw only from so many of the likeliest tokens"),                            \
      FLAG(top_p, AMOUNT, NULL, "draw only from the likeliest tokens that together have this probability"),  \
      FLAG(replace_unk, SWITCH, NULL, "replace <unk> with the input's token that is most attended to"),      \
      FLAG(attention, PATH, NULL, "the attention to align by (default: the mean of all)")

// All but the prefix and the attentions. `vocabularies` is NULL before the weights are loaded.
SeqSearch chosen_search(const Options *options, const SeqVocabularies *vocabularies);
// The first that was given of those that choose among tokens, and of those that bound a length. Or NULL.
const char *flag_that_decodes(const Options *options);
const char *flag_that_sets_length(const Options *options);
// Fails if the flags contradict each other or the model.
bool check_decoding(const Options *options, SeqError *error);

// Says that so many outputs did not end by themselves, if any.
void report_cut_outputs(int64_t count, int64_t total);

// Starts as {0}, and is released after a failure too.
typedef struct {
  SeqDecoder decoder;
  SeqBytes prefix;
  bool *attentions;
} Decoding;

bool decoding_open(Decoding *decoding, const Options *options, const SeqInstance *instance, SeqError *error);
void decoding_release(Decoding *decoding);
