// What the targets for files have in common.
#pragma once

#include "formats/format.h"
#include "fuzz/target.h"

// The path of a file in memory that holds the bytes, until the next call.
const char *file_holding(const uint8_t *bytes, size_t count);

// Reads the bytes for models of every kind of port, first as `train` does and then as `score` does, and
// aborts if what comes out is unsound or the two disagree. In text, the last byte picks flags, and a line
// feed none.
int fuzz_format(const SeqFormat *format, const uint8_t *bytes, size_t count);
