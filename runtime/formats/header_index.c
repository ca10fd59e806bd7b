// The names go into two hash tables, as they are spelt and in lower case, so that a search of a wide table
// for many columns takes linear time.
#include "formats/header_index.h"

void seq_header_index_release(SeqHeaderIndex *index) {
  for (int folds = 0; folds < 2; folds++) {
    seq_vocabulary_release(&index->names[folds]);
    seq_bytes_release(&index->matches[folds]);
  }
  seq_bytes_release(&index->scratch);
}

// Apart from letter case, `Oil temp` is also `oil_temp` and `oil  temp`.
static bool make_key(SeqText *name, bool folds, SeqBytes *scratch) {
  *name = seq_text_trim(*name);
  SeqBytes normal = {0};
  bool ok = seq_text_normalise(name, folds, &normal);
  scratch->length = 0;
  ok = ok && seq_bytes_reserve(scratch, name->length);
  char *key = scratch->data;
  for (size_t i = 0; ok && i < name->length; i++) {
    bool is_no_break_space = name->length - i >= 2 && memcmp(name->start + i, "\u00A0", 2) == 0;
    char byte = name->start[i];
    if (folds && (is_no_break_space || seq_is_space(byte) || byte == '_')) {
      i += is_no_break_space;
      if (scratch->length > 0 && key[scratch->length - 1] != ' ') key[scratch->length++] = ' ';
    } else {
      key[scratch->length++] = byte;
    }
  }
  seq_bytes_release(&normal);
  *name = seq_text_trim(seq_bytes_text(scratch));
  return ok;
}

bool seq_header_index_build(SeqHeaderIndex *index, SeqRow header) {
  for (int folds = 0; folds < 2; folds++)
    for (int32_t column = 0; column < header.count; column++) {
      SeqText name = header.fields[column];
      // NumPy's savetxt writes a header as a comment.
      if (folds && column == 0 && name.length > 2 && memcmp(name.start, "# ", 2) == 0)
        name = (SeqText){name.start + 2, name.length - 2};
      int32_t size = index->names[folds].size;
      int32_t entry =
          make_key(&name, folds, &index->scratch) ? seq_vocabulary_count(&index->names[folds], name) : -1;
      if (entry < 0) return false;
      if (entry < size)
        ((SeqHeaderMatch *)index->matches[folds].data)[entry].is_repeated = true;
      else if (!seq_bytes_append(&index->matches[folds], &(SeqHeaderMatch){column, false},
                                 sizeof(SeqHeaderMatch)))
        return false;
    }
  return true;
}

// An exact spelling wins, as columns may differ only in case.
SeqHeaderMatch seq_header_look_up(SeqHeaderIndex *index, const char *name) {
  for (int folds = 0; folds < 2; folds++) {
    SeqText key = seq_text(name);
    int32_t entry = make_key(&key, folds, &index->scratch) && key.length > 0
                        ? seq_vocabulary_find(&index->names[folds], key)
                        : -1;
    if (entry >= 0) return ((const SeqHeaderMatch *)index->matches[folds].data)[entry];
  }
  return (SeqHeaderMatch){SEQ_NO_COLUMN, false};
}
