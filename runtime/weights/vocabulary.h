// The spellings of a model's tokens, and their numbers.
#pragma once

#include "common/text.h"
#include "core/machine.h"
#include "core/spell.h"
#include "weights/segments.h"
#include "weights/table_facts.h"
#include "weights/units.h"

// Starts as {0}. Tokens are numbered in the order in which they were added.
typedef struct {
  int32_t size;
  SeqBytes spellings, entries;
  int32_t *slots; // a hash table of token + 1, with 0 for a free slot
  size_t slot_count;
  int32_t merged;           // the spellings in the training data that `<unk>` stands for
  bool lowers_simply;       // as it did when it was counted
  struct SeqPieces *pieces; // of a `pieces` port, once they are learned
} SeqVocabulary;

// The token, or -1 if there is none.
int32_t seq_vocabulary_find(const SeqVocabulary *vocabulary, SeqText spelling);
// Counts one use of a spelling, which is added if it is new. The token, or -1 when memory runs out.
int32_t seq_vocabulary_count(SeqVocabulary *vocabulary, SeqText spelling);
// Takes one use back.
void seq_vocabulary_discount(SeqVocabulary *vocabulary, int32_t token);
int64_t seq_vocabulary_uses(const SeqVocabulary *vocabulary, int32_t token);
SeqText seq_vocabulary_spelling(const SeqVocabulary *vocabulary, int32_t token);
void seq_vocabulary_release(SeqVocabulary *vocabulary);

// All of a model's vocabularies, which take in new spellings until they are settled, and what else it has
// learned of its data.
typedef struct {
  const SeqModel *model;
  SeqVocabulary *by_owner; // [ports], used at the first of the ports that share one
  int32_t *sizes;          // [ports + spellings] once settled, 0 for a port of numbers
  SeqUnits *units;         // [ports]
  SeqCut cut;
  SeqTableFacts table;
  int32_t longest_output; // that the model was trained to generate, or 0
  SeqVocabulary
      new_labels; // of outputs in data to measure on, which training did not see. They are not saved
  bool settled;
} SeqVocabularies;

// Each text vocabulary starts with `<unk>` and `</s>`. NULL when memory runs out.
SeqVocabularies *seq_vocabularies_new(const SeqModel *model);
void seq_vocabularies_free(SeqVocabularies *vocabularies);

static inline bool seq_port_has_tokens(const SeqPort *port) { return port->vocabulary >= 0; }

static inline SeqCasing seq_casing(const SeqPort *port, const SeqVocabulary *vocabulary) {
  return !port->lowercase ? SEQ_KEEP_CASE : vocabulary->lowers_simply ? SEQ_LOWER_SIMPLY : SEQ_LOWER;
}

static inline SeqVocabulary *seq_vocabulary_of(const SeqVocabularies *vocabularies, int32_t port) {
  return &vocabularies->by_owner[vocabularies->model->ports[port].vocabulary];
}

// Orders a counted vocabulary by falling count, then by code point, and drops what the port's `min_count`
// and `max_size` leave out. The `offered` spellings then join it, up to `max_size`: first those that were
// counted, and then the rest in their order. Returns each old token's new number, to be freed, or NULL when
// memory runs out.
int32_t *seq_vocabulary_rank(SeqVocabulary *vocabulary, const SeqPort *port, const SeqVocabulary *offered);

// Fixes the sizes. `source` names where the spellings came from, should there be none or too many.
bool seq_vocabularies_settle(SeqVocabularies *vocabularies, const char *source, SeqError *error);

// As the next, for tokens that lie along `reference`, and without those that it lacks.
bool seq_spell_known(const SeqVocabularies *vocabularies, int32_t port, const int32_t *tokens,
                     const SeqField *reference, SeqBytes *text);
// As seq_spell_tokens.
bool seq_vocabularies_spell(const SeqVocabularies *vocabularies, int32_t port, const int32_t *tokens,
                            int32_t count, SeqBytes *text);
