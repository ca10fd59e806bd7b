// Precision, recall and F1 of an output of labels: by class as in scikit-learn, and by span as in seqeval.
#pragma once

#include "core/search.h"
#include "weights/vocabulary.h"

// Starts as {vocabularies, .port = port}.
typedef struct {
  const SeqVocabularies *vocabularies;
  int32_t port;
  SeqVocabulary pairs; // counts the bytes of each SeqConfusion's two classes
  // These count spans by their type.
  SeqVocabulary wanted_spans, found_spans, hit_spans;
} SeqClassCounts;

// The positions at which a reference has a label that training did not see.
int32_t seq_count_new_labels(const SeqField *reference);

// Compares one example's output with its reference, at each position that the reference has. One that
// `found` does not reach is missed. False when memory runs out.
bool seq_classes_add(SeqClassCounts *counts, SeqField reference, SeqField found);
void seq_classes_release(SeqClassCounts *counts);

// A class is a token of the port, or after those a label that training did not see.
SeqText seq_class_name(const SeqClassCounts *counts, int32_t label);

typedef struct {
  int32_t wanted, found; // the second is -1 where nothing was
  int64_t count;
} SeqConfusion;

// `index` is below `counts->pairs.size`.
SeqConfusion seq_confusion_at(const SeqClassCounts *counts, int32_t index);
// Of all positions, or NaN if there are none.
double seq_share_right(const SeqClassCounts *classes);

// A share of nothing is 0.
typedef struct {
  double precision, recall, f1;
} SeqRates;

// Of a class, or of a type of span.
typedef struct {
  SeqText name; // lasts as long as the counts and the vocabularies
  int64_t wanted, found, hits;
} SeqTally;

SeqRates seq_tally_rates(SeqTally tally);

typedef struct {
  // Of SeqTally, by name. They have what was either wanted or found.
  SeqBytes by_class, by_span;
  bool has_spans;
  SeqRates macro;   // the means over `by_class`
  SeqRates overall; // of all spans together, or else `macro`
} SeqClassFigures;

// False when memory runs out. The figures are to be released then too.
bool seq_class_figures(const SeqClassCounts *counts, SeqClassFigures *figures);
void seq_class_figures_release(SeqClassFigures *figures);
