// Counts, ranks and looks up the spellings of tokens.
#include "weights/vocabulary.h"

#include "seq/random.h"
#include "weights/sentencepiece.h"

#include <stdlib.h>

enum { FIRST_SLOT_COUNT = 256, RESERVED_TOKENS = SEQ_END_TOKEN + 1 };

typedef struct {
  size_t offset; // into `spellings`
  uint32_t length, hash;
  int64_t uses;
} VocabularyEntry;

static VocabularyEntry *entry_of(const SeqVocabulary *vocabulary, int32_t token) {
  return (VocabularyEntry *)vocabulary->entries.data + token;
}

SeqText seq_vocabulary_spelling(const SeqVocabulary *vocabulary, int32_t token) {
  const VocabularyEntry *entry = entry_of(vocabulary, token);
  return (SeqText){(const char *)vocabulary->spellings.data + entry->offset, entry->length};
}

// FNV-1a, mixed once more because the table uses only the low bits.
static uint32_t hash_of(SeqText spelling) {
  uint32_t hash = 2166136261U;
  for (size_t i = 0; i < spelling.length; i++) hash = (hash ^ (unsigned char)spelling.start[i]) * 16777619U;
  return seq_mix(hash);
}

// The slot that holds a spelling, or the free one where it would go.
static int32_t *slot_of(const SeqVocabulary *vocabulary, SeqText spelling, uint32_t hash) {
  for (size_t i = hash;; i++) {
    int32_t *slot = &vocabulary->slots[i & (vocabulary->slot_count - 1)];
    if (*slot == 0) return slot;
    int32_t token = *slot - 1;
    if (entry_of(vocabulary, token)->hash == hash &&
        seq_text_equal(seq_vocabulary_spelling(vocabulary, token), spelling))
      return slot;
  }
}

// Keeps the table at most half full.
static bool make_room(SeqVocabulary *vocabulary) {
  if (2 * (size_t)vocabulary->size < vocabulary->slot_count) return true;
  size_t slot_count = vocabulary->slot_count ? 2 * vocabulary->slot_count : FIRST_SLOT_COUNT;
  int32_t *slots = slot_count <= INT32_MAX ? calloc(slot_count, sizeof *slots) : NULL;
  if (!slots) return false;
  free(vocabulary->slots);
  vocabulary->slots = slots;
  vocabulary->slot_count = slot_count;
  for (int32_t token = 0; token < vocabulary->size; token++)
    *slot_of(vocabulary, seq_vocabulary_spelling(vocabulary, token), entry_of(vocabulary, token)->hash) =
        token + 1;
  return true;
}

int32_t seq_vocabulary_find(const SeqVocabulary *vocabulary, SeqText spelling) {
  return vocabulary->size == 0 ? -1 : *slot_of(vocabulary, spelling, hash_of(spelling)) - 1;
}

int32_t seq_vocabulary_count(SeqVocabulary *vocabulary, SeqText spelling) {
  if (!make_room(vocabulary)) return -1;
  uint32_t hash = hash_of(spelling);
  int32_t *slot = slot_of(vocabulary, spelling, hash);
  if (*slot == 0) {
    VocabularyEntry entry = {
        .offset = vocabulary->spellings.length, .length = (uint32_t)spelling.length, .hash = hash};
    if (!seq_bytes_append(&vocabulary->spellings, spelling.start, spelling.length) ||
        !seq_bytes_append(&vocabulary->entries, &entry, sizeof entry))
      return -1;
    *slot = ++vocabulary->size;
  }
  entry_of(vocabulary, *slot - 1)->uses++;
  return *slot - 1;
}

void seq_vocabulary_discount(SeqVocabulary *vocabulary, int32_t token) {
  entry_of(vocabulary, token)->uses--;
}

int64_t seq_vocabulary_uses(const SeqVocabulary *vocabulary, int32_t token) {
  return entry_of(vocabulary, token)->uses;
}

void seq_vocabulary_release(SeqVocabulary *vocabulary) {
  seq_bytes_release(&vocabulary->spellings);
  seq_bytes_release(&vocabulary->entries);
  free(vocabulary->slots);
  if (vocabulary->pieces) seq_pieces_free(vocabulary->pieces);
}

typedef struct {
  SeqText spelling;
  int64_t uses;
  int32_t token;
} Ranked;

static int compare_ranked(const void *left, const void *right) {
  const Ranked *a = left;
  const Ranked *b = right;
  if (a->uses != b->uses) return a->uses > b->uses ? -1 : 1;
  return seq_text_compare(a->spelling, b->spelling);
}

// Labels are all kept, since they have no `<unk>` to fall back on.
static bool is_kept(const SeqPort *port, int32_t rank, int64_t uses) {
  if (!seq_port_is_text(port) || rank < RESERVED_TOKENS) return true;
  return uses > 0 && uses >= port->min_count && (port->max_size == 0 || rank < port->max_size);
}

static bool join(SeqVocabulary *kept, const SeqPort *port, SeqText spelling) {
  return (port->max_size > 0 && kept->size >= port->max_size) || seq_vocabulary_count(kept, spelling) >= 0;
}

int32_t *seq_vocabulary_rank(SeqVocabulary *vocabulary, const SeqPort *port, const SeqVocabulary *offered) {
  int32_t size = vocabulary->size;
  Ranked *ranked = calloc((size_t)size + 1, sizeof *ranked);
  int32_t *numbers = calloc((size_t)size + 1, sizeof *numbers);
  SeqVocabulary kept = {0};
  bool ok = ranked && numbers;
  if (ok) {
    for (int32_t token = 0; token < size; token++)
      ranked[token] =
          (Ranked){seq_vocabulary_spelling(vocabulary, token), entry_of(vocabulary, token)->uses, token};
    int32_t reserved = seq_port_is_text(port) ? RESERVED_TOKENS : 0;
    qsort(ranked + reserved, (size_t)(size - reserved), sizeof *ranked, compare_ranked);
  }
  for (int32_t rank = 0; ok && rank < size; rank++) {
    const Ranked *old = &ranked[rank];
    if (is_kept(port, rank, old->uses))
      ok = seq_vocabulary_count(&kept, old->spelling) >= 0;
    else if (old->uses > 0 && seq_vocabulary_find(offered, old->spelling) >= 0)
      ok = join(&kept, port, old->spelling);
  }
  for (int32_t token = 0; ok && token < offered->size; token++)
    ok = join(&kept, port, seq_vocabulary_spelling(offered, token));
  for (int32_t rank = 0; ok && rank < size; rank++) {
    int32_t token = seq_vocabulary_find(&kept, ranked[rank].spelling);
    numbers[ranked[rank].token] = token < 0 ? SEQ_UNKNOWN_TOKEN : token;
    kept.merged += ranked[rank].uses > 0 && token < 0;
  }
  free(ranked);
  if (!ok) {
    seq_vocabulary_release(&kept);
    free(numbers);
    return NULL;
  }
  seq_vocabulary_release(vocabulary);
  *vocabulary = kept;
  return numbers;
}

SeqVocabularies *seq_vocabularies_new(const SeqModel *model) {
  SeqVocabularies *vocabularies = calloc(1, sizeof *vocabularies);
  if (!vocabularies) return NULL;
  vocabularies->model = model;
  vocabularies->by_owner = calloc((size_t)model->port_count, sizeof *vocabularies->by_owner);
  vocabularies->sizes = calloc((size_t)seq_size_count(model), sizeof *vocabularies->sizes);
  vocabularies->units = calloc((size_t)model->port_count, sizeof *vocabularies->units);
  bool ok = vocabularies->by_owner && vocabularies->sizes && vocabularies->units;
  for (int32_t port = 0; ok && port < model->port_count; port++) {
    if (model->ports[port].vocabulary != port || !seq_port_is_text(&model->ports[port])) continue;
    ok = seq_vocabulary_count(&vocabularies->by_owner[port], seq_text("<unk>")) == SEQ_UNKNOWN_TOKEN &&
         seq_vocabulary_count(&vocabularies->by_owner[port], seq_text("</s>")) == SEQ_END_TOKEN;
  }
  if (ok) return vocabularies;
  seq_vocabularies_free(vocabularies);
  return NULL;
}

void seq_vocabularies_free(SeqVocabularies *vocabularies) {
  if (!vocabularies) return;
  for (int32_t port = 0; port < vocabularies->model->port_count; port++) {
    if (vocabularies->by_owner) seq_vocabulary_release(&vocabularies->by_owner[port]);
    if (vocabularies->units) seq_units_release(&vocabularies->units[port]);
  }
  seq_vocabulary_release(&vocabularies->new_labels);
  seq_table_facts_release(&vocabularies->table);
  free(vocabularies->units);
  free(vocabularies->by_owner);
  free(vocabularies->sizes);
  free(vocabularies);
}

// Each is normalised as its port's data is.
static bool number_spellings(SeqVocabularies *vocabularies) {
  const SeqModel *model = vocabularies->model;
  SeqBytes scratch = {0};
  bool ok = true;
  for (int32_t i = 0; ok && i < model->spelling_count; i++) {
    int32_t port = model->spellings[i].port;
    const SeqVocabulary *vocabulary = seq_vocabulary_of(vocabularies, port);
    SeqText text = seq_text(model->spellings[i].text);
    ok = seq_text_normalise(&text, seq_casing(&model->ports[port], vocabulary), &scratch);
    int32_t token = ok ? seq_vocabulary_find(vocabulary, text) : -1;
    vocabularies->sizes[model->port_count + i] = token < 0 ? SEQ_NO_SUCH_TOKEN : token;
  }
  seq_bytes_release(&scratch);
  return ok;
}

bool seq_vocabularies_settle(SeqVocabularies *vocabularies, const char *source, SeqError *error) {
  const SeqModel *model = vocabularies->model;
  for (int32_t port = 0; port < model->port_count; port++) {
    if (!seq_port_has_tokens(&model->ports[port])) continue;
    const char *name = model->ports[port].name;
    int32_t size = seq_vocabulary_of(vocabularies, port)->size;
    if (size == 0) return seq_fail(error, SEQ_BAD_DATA, "%s holds no label for `%s`", source, name);
    if (size > SEQ_MAX_VOCABULARY)
      return seq_fail(error, SEQ_BAD_DATA,
                      "%s gives `%s` a vocabulary of %d, and the limit is %d; set `max_size`", source, name,
                      size, SEQ_MAX_VOCABULARY);
    vocabularies->sizes[port] = size;
  }
  if (!number_spellings(vocabularies)) return seq_out_of_memory(error);
  vocabularies->settled = true;
  return true;
}

static SeqText spell(const void *vocabulary, int32_t token) {
  return seq_vocabulary_spelling(vocabulary, token);
}

bool seq_vocabularies_spell(const SeqVocabularies *vocabularies, int32_t port, const int32_t *tokens,
                            int32_t count, SeqBytes *text) {
  return seq_spell_tokens(&vocabularies->model->ports[port], spell, seq_vocabulary_of(vocabularies, port),
                          tokens, count, text);
}

bool seq_spell_known(const SeqVocabularies *vocabularies, int32_t port, const int32_t *tokens,
                     const SeqField *reference, SeqBytes *text) {
  if (!reference->missing || vocabularies->model->ports[port].is_cut_by_word)
    return seq_vocabularies_spell(vocabularies, port, tokens, reference->length, text);
  int32_t *known = calloc((size_t)reference->length + 1, sizeof *known), count = 0;
  for (int32_t at = 0; known && at < reference->length; at++)
    if (!reference->missing[at]) known[count++] = tokens[at];
  bool ok = known && seq_vocabularies_spell(vocabularies, port, known, count, text);
  free(known);
  return ok;
}
