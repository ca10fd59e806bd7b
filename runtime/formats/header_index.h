// Finds a header's columns by name, in any letter case.
#pragma once

#include "formats/columns.h"

typedef struct {
  int32_t column;
  bool is_repeated;
} SeqHeaderMatch;

// Starts as {0}.
typedef struct {
  SeqVocabulary names[2]; // by whether letter case is ignored
  SeqBytes matches[2];
  SeqBytes scratch;
} SeqHeaderIndex;

// False when memory runs out.
bool seq_header_index_build(SeqHeaderIndex *index, SeqRow header);
// Its column is SEQ_NO_COLUMN if there is none.
SeqHeaderMatch seq_header_look_up(SeqHeaderIndex *index, const char *name);
void seq_header_index_release(SeqHeaderIndex *index);
