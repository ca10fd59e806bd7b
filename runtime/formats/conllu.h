// What the reader and the writer of CoNLL-U share: which columns a file has, and what each line is.
// https://universaldependencies.org/format.html, and ext-format.html there for CoNLL-U Plus.
#pragma once

#include "formats/columns.h"

// Starts as {0}, which is the usual ten.
typedef struct {
  SeqBytes declared; // the names in the last `# global.columns = ...`
  int32_t declared_count, id;
} SeqConlluColumns;

typedef enum {
  SEQ_CONLLU_COMMENT,
  SEQ_CONLLU_WORD,
  SEQ_CONLLU_NO_WORD, // a range such as `1-2`, or an empty node such as `8.1`
  SEQ_CONLLU_UNKNOWN,
} SeqConlluLine;

// The line is not blank.
SeqConlluLine seq_conllu_classify(const SeqConlluColumns *columns, SeqText line);
// Whether a line that is a comment has the form `# name = value`, with this name.
bool seq_conllu_comment_value(SeqText line, const char *name, SeqText *value);
// Whether it is `# global.columns = ...`. If so, `seq_conllu_declare` takes the names.
bool seq_conllu_declares(SeqText line, SeqText *names);
// False when memory runs out.
bool seq_conllu_declare(SeqConlluColumns *columns, SeqText names);
void seq_conllu_columns_release(SeqConlluColumns *columns);

int32_t seq_conllu_count(const SeqConlluColumns *columns);
// The column that has this name, or SEQ_NO_COLUMN.
int32_t seq_conllu_find(const SeqConlluColumns *columns, const char *name);
