// What is decided before a file is opened: its format, and whether the model's ports can be read from it so.
#pragma once

#include "formats/format.h"

// Sets the parser's format. `paths` is [ports], and lasts as long as the parser.
bool seq_choose_format(SeqParser *parser, const char **paths, SeqError *error);
// For the parser's model, once it is laid out by rows.
bool seq_check_column_counts(const SeqParser *parser, SeqError *error);
// For training the model as it is declared.
bool seq_check_target(const SeqModel *model, const SeqSource *source, SeqError *error);
