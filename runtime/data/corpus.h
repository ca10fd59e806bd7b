// All the examples of a file, in spools, so that there may be more of them than memory holds.
//
// A *track* is the values of one port end to end, or their text. The index has a span of each track for every
// example. So cutting, joining and leaving out examples change only the index, and segments may overlap.
// A nested port's track has a word for each position of its parent's, so the parent's span says what its own
// is.
#pragma once

#include "data/dataset.h"
#include "io/spool.h"

// One of the sequences from which forecasts were cut.
typedef struct {
  int32_t name; // in the corpus's `names`
  int32_t first_example;
  SeqSpan rows;          // of any output's track, which all have as many
  int64_t scaling_count; // its first rows, which are not held out
} SeqSequence;

// Starts as {0}.
typedef struct {
  const SeqModel *model;
  const SeqVocabularies *vocabularies;
  int32_t count;
  uint32_t fingerprint; // a hash of the tokens and numbers
  bool has_texts;
  int32_t track_count; // the ports, as many again if it was opened with texts, and one for any places
  int32_t place_track; // where the file has each output with `ctc`, as SeqLine, while it is loaded. Or -1
  SeqSpool *tracks;
  SeqSpool *missing;   // [ports]: a byte for each value of the track, or none at all if no value is missing
  SeqSpool *word_ends; // [ports]: for each word of a nested one, the int64 bytes of its track up to the next
  SeqSpool index;
  SeqSpan *spans; // [tracks], in bytes: those of the example that was last looked up, or is being added
  SeqField *outline;
  bool is_midway;
  // For forecasts that are to be evaluated:
  SeqBytes sequences;
  SeqVocabulary names; // of their groups
  int32_t season;      // in positions, or 0
} SeqCorpus;

bool seq_corpus_open(SeqCorpus *corpus, const SeqModel *model, bool has_texts, SeqError *error);
void seq_corpus_release(SeqCorpus *corpus);

static inline bool seq_corpus_has_missing(const SeqCorpus *corpus, int32_t port) {
  return seq_spool_length(&corpus->missing[port]) > 0;
}
// The part of a port's `missing` that is for these bytes of its track.
static inline SeqSpan seq_marks_of(SeqSpan bytes) {
  return (SeqSpan){bytes.first / (int64_t)sizeof(float), bytes.count / (int64_t)sizeof(float)};
}
// Reads what is missing of a span of a track, a byte for each value.
bool seq_corpus_read_missing(SeqCorpus *corpus, int32_t port, SeqSpan span, uint8_t *missing,
                             SeqError *error);

// Shows a span of a port's track in pieces of whole positions. `missing` is NULL if nothing is.
typedef bool SeqValuesVisitor(const void *values, const uint8_t *missing, size_t count, void *context,
                              SeqError *error);
bool seq_corpus_visit(SeqCorpus *corpus, int32_t port, SeqSpan span, SeqValuesVisitor *visitor, void *context,
                      SeqError *error);
// Adds values to a port's track.
bool seq_corpus_append(SeqCorpus *corpus, int32_t port, const void *values, const uint8_t *missing,
                       size_t count, SeqError *error);

// Adds a part of an example to the tracks, and to `corpus->spans`.
bool seq_corpus_add(SeqCorpus *corpus, SeqRecord record, SeqError *error);
// Adds an example of values that the tracks have, which ends one that was being added.
bool seq_corpus_list(SeqCorpus *corpus, const SeqSpan *spans, SeqError *error);
// Sets the spans of nested ports to the words that their parents' spans have.
bool seq_corpus_follow_parents(SeqCorpus *corpus, SeqSpan *spans, SeqError *error);
// Sets `corpus->spans`.
bool seq_corpus_look_up(SeqCorpus *corpus, int32_t example, SeqError *error);

static inline int64_t seq_corpus_length(const SeqCorpus *corpus, int32_t port) {
  return corpus->spans[port].count / seq_position_bytes(&corpus->model->ports[port]);
}

// The example that was last looked up, with its lengths and no values.
SeqExample seq_corpus_outline(SeqCorpus *corpus);

// Empties the index, and has `editor` list what each example of the old one becomes. That is in
// `corpus->spans`.
typedef bool SeqCorpusEditor(SeqCorpus *corpus, int32_t example, void *context, SeqError *error);
bool seq_corpus_edit(SeqCorpus *corpus, SeqCorpusEditor *editor, void *context, SeqError *error);

// Leaves out the examples that have a sequence longer than `length`. A nested port does not count.
bool seq_corpus_drop_longer(SeqCorpus *corpus, int32_t length, SeqError *error);

// Adds an example to a dataset, which must not outlive the corpus. Of the ports along the lead it takes
// only the positions in `window`, unless that is NULL, and of those within them only these positions' words.
bool seq_corpus_fetch(SeqCorpus *corpus, int32_t example, const SeqSpan *window, SeqDataset *into,
                      SeqError *error);
// With their texts.
bool seq_corpus_fetch_all(SeqCorpus *corpus, SeqDataset *into, SeqError *error);

// Goes through a corpus in order and in bounded memory: short examples many at a time, and long ones in
// windows.

// An example that is longer than the first is worth no place in a batch, and is best taken so.
enum { SEQ_LONGEST_WHOLE = 1 << 20, SEQ_LONG_WINDOW = 1 << 12 };

typedef struct {
  int64_t longest_whole; // of the lead's positions
  int32_t window;
  bool (*take_block)(void *context, SeqBatch block, SeqError *error);
  // `part` has only the positions of `span` on the ports along the lead.
  bool (*take_window)(void *context, SeqExample part, SeqSpan span, SeqError *error);
  void *context;
} SeqWalk;

bool seq_corpus_walk(SeqCorpus *corpus, SeqWalk walk, SeqError *error);
