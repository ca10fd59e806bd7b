// A sound as a port takes it: one sequence at the port's rate, with a channel for each component.
#pragma once

#include "formats/format.h"

// NULL on failure. One that `is_alone` is all the data, so it must have samples.
SeqSound *seq_sound_open(SeqParser *parser, int32_t port, const char *path, bool is_alone, SeqError *error);
void seq_sound_close(SeqSound *sound);

// The next part, which lasts until the next call. After the last comes SEQ_READ_END.
SeqRead seq_sound_next(SeqSound *sound, SeqCell *cell, SeqError *error);
