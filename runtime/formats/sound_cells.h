// Stands between any format and the reader, and puts a sound's samples in place of a cell that names one.
#pragma once

#include "formats/format.h"

typedef struct SeqNamedSound SeqNamedSound;

// Starts as {0}.
typedef struct {
  SeqNamedSound *named; // [count], or NULL until a cell names a sound
  int32_t count;
  bool is_midway; // through some sound
  SeqRead read;   // what the format gave with those names
} SeqSoundCells;

// As the `next` of the parser's format. An example's other cells come with the first part of its sounds.
SeqRead seq_sound_cells_next(SeqSoundCells *sounds, SeqParser *parser, bool wait, SeqCell *cells,
                             SeqError *error);
void seq_sound_cells_release(SeqSoundCells *sounds);
