// Shared libraries that are loaded when they are first needed. A model that never needs one runs without it,
// and no executable holds any of their code, which is under the LGPL.
#pragma once

#include "common/error.h"

#include <csv.h>
#include <sndfile.h>
#include <soxr.h>
#include <stddef.h>

// libcsv, which is loaded when CSV is first met.

#define SEQ_CSV_FUNCTIONS(X)                                                                                 \
  X(init) X(fini) X(free) X(parse) X(error) X(fwrite) X(set_delim) X(set_blk_size) X(set_term_func)

#define SEQ_AS_CSV_POINTER(name) __typeof__(csv_##name) *name; // NOLINT(bugprone-macro-parentheses)
typedef struct {
  SEQ_CSV_FUNCTIONS(SEQ_AS_CSV_POINTER)
} SeqCsvLibrary;

// NULL on failure.
const SeqCsvLibrary *seq_csv_library(SeqError *error);

// libsndfile, which Debian has only as a shared library. It is loaded when a sound is first met, so that a
// model that meets none runs without it.

// In place of a count of bits.
enum { SEQ_FLOAT_SAMPLES = -1 };

// clang-format off
#define SEQ_SOUND_FUNCTIONS(X) \
  X(open_virtual) X(open_fd) X(close) X(error) X(strerror) X(command) X(readf_float) \
  X(writef_float) X(writef_int)
// clang-format on

#define SEQ_AS_SOUND_POINTER(name) __typeof__(sf_##name) *name; // NOLINT(bugprone-macro-parentheses)
typedef struct {
  SEQ_SOUND_FUNCTIONS(SEQ_AS_SOUND_POINTER)
} SeqSoundLibrary;

// NULL on failure.
const SeqSoundLibrary *seq_sound_library(SeqError *error);

// libsoxr, which is loaded when a sound first needs another rate.

#define SEQ_RESAMPLING_FUNCTIONS(X) X(create) X(set_input_fn) X(output) X(error) X(delete)

#define SEQ_AS_RESAMPLING_POINTER(name) __typeof__(soxr_##name) *name; // NOLINT(bugprone-macro-parentheses)
typedef struct {
  SEQ_RESAMPLING_FUNCTIONS(SEQ_AS_RESAMPLING_POINTER)
} SeqResamplingLibrary;

// NULL on failure.
const SeqResamplingLibrary *seq_resampling_library(SeqError *error);
