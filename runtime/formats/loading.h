// Shared libraries that are loaded when they are first needed. A model that never needs one runs without it,
// and no executable holds any of their code, which is under the LGPL.
#pragma once

#include "common/error.h"

#include <stddef.h>

typedef struct {
  const char *name;
  void *pointer; // where its address goes
} SeqImport;

typedef struct {
  const char *file;
  const char *need; // the error's first words: what needs it, and where it comes from
  const SeqImport *imports;
  size_t import_count;
} SeqSharedLibrary;

bool seq_load_library(SeqSharedLibrary library, SeqError *error);
