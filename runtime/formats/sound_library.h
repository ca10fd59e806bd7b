// libsndfile, which Debian has only as a shared library. It is loaded when a WAV file is first met, so that a
// model that meets none runs without it.
#pragma once

#include "common/error.h"

#include <sndfile.h>

// In place of a count of bits.
enum { SEQ_FLOAT_SAMPLES = -1 };

// clang-format off
#define SEQ_SOUND_FUNCTIONS(X) \
  X(open_virtual) X(open_fd) X(close) X(strerror) X(command) X(readf_float) X(writef_float) X(writef_int)
// clang-format on

#define SEQ_AS_SOUND_POINTER(name) __typeof__(sf_##name) *name; // NOLINT(bugprone-macro-parentheses)
typedef struct {
  SEQ_SOUND_FUNCTIONS(SEQ_AS_SOUND_POINTER)
} SeqSoundLibrary;

// NULL on failure.
const SeqSoundLibrary *seq_sound_library(SeqError *error);
