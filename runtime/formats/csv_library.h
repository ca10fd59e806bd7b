// libcsv, which is loaded when CSV is first met.
#pragma once

#include "common/error.h"

#include <csv.h>

#define SEQ_CSV_FUNCTIONS(X)                                                                                 \
  X(init) X(fini) X(free) X(parse) X(error) X(fwrite) X(set_delim) X(set_blk_size) X(set_term_func)

#define SEQ_AS_CSV_POINTER(name) __typeof__(csv_##name) *name; // NOLINT(bugprone-macro-parentheses)
typedef struct {
  SEQ_CSV_FUNCTIONS(SEQ_AS_CSV_POINTER)
} SeqCsvLibrary;

// NULL on failure.
const SeqCsvLibrary *seq_csv_library(SeqError *error);
