// Examples as a model takes them, one by one as they arrive: standardised, and cut into segments.
#pragma once

#include "data/reader.h"

typedef struct SeqFeed SeqFeed;

// With `gives_parts`, a long example that is not cut comes in parts, with the same positions of each port.
// All but the last end where the model's frames do. NULL on failure.
SeqFeed *seq_feed_open(SeqSource source, SeqPurpose purpose, SeqVocabularies *vocabularies, bool gives_parts,
                       SeqError *error);
void seq_feed_close(SeqFeed *feed);

const SeqTraits *seq_feed_traits(const SeqFeed *feed);

// The record lasts until the next call.
SeqRead seq_feed_next(SeqFeed *feed, bool wait, SeqRecord *record, SeqError *error);
// After that has failed: if the fault was in one line of a pipe or a terminal, drops it and is true.
bool seq_feed_pass_over(SeqFeed *feed, const SeqError *failure);
