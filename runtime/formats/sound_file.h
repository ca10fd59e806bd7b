// The samples of a sound file as it has them, through libsndfile.
#pragma once

#include "formats/shared_libraries.h"
#include "io/location.h"
#include "io/spool.h"

// Starts as {0}, and must not move once it is open.
typedef struct {
  const SeqSoundLibrary *library;
  SNDFILE *handle;
  SF_INFO info;
  SeqSpool spool;
  int64_t offset; // libsndfile's, in the spool
  SeqError failure;
  SeqLine place;
  int64_t position;           // in frames, which have a sample for each channel
  bool has_length, has_ended; // without the first, `info.frames` is at best a guess
} SeqSoundFile;

// Whether it ends in the suffix of a sound, in any letter case.
bool seq_names_sound(SeqText name);

// `path` must outlast the file, which is to be released even if this fails.
bool seq_sound_file_open(SeqSoundFile *file, const char *path, SeqError *error);
void seq_sound_file_release(SeqSoundFile *file);

// How many to write such samples with, or SEQ_FLOAT_SAMPLES.
int32_t seq_sound_file_bits(const SeqSoundFile *file);

// Replaces `samples` with those of the next frames: `most` of them, unless the file ends.
bool seq_sound_file_read(SeqSoundFile *file, int64_t most, SeqBytes *samples, SeqError *error);
