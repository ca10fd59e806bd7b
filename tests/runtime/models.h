// Models made by hand, with ports and weights but no kernels, and ways to look at what is read for them.
#pragma once

#include "data/load.h"
#include "runtime/ports.h"
#include "support/expect.h"

extern const SeqModel pronouncer; // (word: chars) -> phones: words
extern const SeqModel tagger;     // (text: words) -> tags: labels along text
extern const SeqModel classifier; // (text: words) -> kind: label
extern const SeqModel translator; // (text: words) -> reply: words
extern const SeqModel regressor;  // (x: series[2]) -> y: [3]
extern const SeqModel generator;  // () -> text: chars

// (x: series[2](from: ["temp", "débit"])) -> y: series[1] along x
extern const SeqModel sensor;
// (text: words(from: "form")) -> tags: labels(from: "upos") along text
extern const SeqModel treebank;

// As MODEL_OF, with so many inputs. The first output leads.
#define MODEL_WITH_INPUTS(ports_, count, ...)                                                                \
  {.name = "Test",                                                                                           \
   .ports = (ports_),                                                                                        \
   .port_count = COUNT_OF(ports_),                                                                           \
   .input_count = (count),                                                                                   \
   .lead = (count),                                                                                          \
   __VA_ARGS__}

// A model with these weights, whose only port holds a number.
SeqModel model_with_weights(const SeqWeight *weights, int32_t count);
// All zeros.
SeqWeights *weights_for(const SeqModel *model);

// The strings below last until the next call.

// "PLACE: MESSAGE", or the message alone if there is no place.
const char *error_text(const SeqError *error);
// A vocabulary's spellings in order, with spaces between.
const char *spellings(const SeqVocabularies *vocabularies, int32_t port);
// Each example as `[a b|1 2]`, with a bar between the ports, and `?` for what is missing.
const char *show_corpus(SeqCorpus *corpus);
// The same for some positions of the first example.
const char *show_window(SeqCorpus *corpus, SeqSpan window);
// A file's examples, or else the error.
const char *read_with(SeqVocabularies *vocabularies, SeqSource source, SeqPurpose purpose);
// The same with new vocabularies, from a file that is first written unless `content` is NULL.
const char *read_source(const SeqModel *model, SeqSource source, SeqPurpose purpose, const char *content);
// What that last warned of, as error_text spells it.
extern char last_warning[4096];
// The same for training.
const char *read_as(const SeqModel *model, const char *path, const char *content);
// The examples that a feed gives, or else the error.
const char *feed_with(SeqVocabularies *vocabularies, SeqSource source, SeqPurpose purpose);
// Vocabularies made from lines of TSV.
SeqVocabularies *vocabularies_from(const SeqModel *model, const char *content);
