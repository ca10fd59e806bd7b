// Whether a sound file is whole.
#pragma once

#include "io/spool.h"

// Accounts for every byte. `frames` is what libsndfile found. `frame_bytes` is 0 if they are compressed, and
// both are 0 if it could not open the file.
bool seq_wav_check_whole(SeqSpool *spool, const char *name, int64_t frame_bytes, int64_t frames,
                         SeqError *error);
bool seq_ogg_check_whole(SeqSpool *spool, const char *name, SeqError *error);
// For the log that libsndfile keeps of a header, the only place where it tells of a size that it cut down.
bool seq_sound_check_log(const char *log, const char *name, SeqError *error);
