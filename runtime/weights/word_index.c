#include "weights/word_index.h"

bool seq_word_index_add(SeqWordIndex *index, SeqText spelling, int32_t *entry) {
  SeqText word = spelling;
  if (!seq_text_normalise(&word, index->casing, &index->scratch)) return false;
  bool is_exact = seq_text_equal(word, spelling);
  int32_t known_count = index->words.size;
  *entry = seq_vocabulary_count(&index->words, word);
  if (*entry < 0) return false;
  if (*entry == known_count) return seq_bytes_append(&index->is_exact, &is_exact, sizeof is_exact);
  bool *was_exact = (bool *)index->is_exact.data + *entry;
  if (is_exact && !*was_exact)
    *was_exact = true;
  else
    *entry = -1;
  return true;
}

bool seq_word_index_find(SeqWordIndex *index, SeqText token, int32_t *entry) {
  *entry = seq_vocabulary_find(&index->words, token);
  if (*entry >= 0 || !seq_port_is_text(index->port)) return true;
  if (!seq_text_normalise(&token, SEQ_LOWER, &index->scratch)) return false;
  *entry = seq_vocabulary_find(&index->words, token);
  return true;
}

void seq_word_index_release(SeqWordIndex *index) {
  seq_vocabulary_release(&index->words);
  seq_bytes_release(&index->is_exact);
  seq_bytes_release(&index->scratch);
}
