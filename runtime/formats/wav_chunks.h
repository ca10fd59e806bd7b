// Accounts for every byte of a WAV file. libsndfile reads one that was cut short as a shorter sound, and
// ignores what follows the samples that its header counts.
#pragma once

#include "io/spool.h"

// `frames` is what libsndfile found. `frame_bytes` is 0 if they are compressed, and both are 0 if it could
// not open the file.
bool seq_wav_check_whole(SeqSpool *spool, const char *name, int64_t frame_bytes, int64_t frames,
                         SeqError *error);
