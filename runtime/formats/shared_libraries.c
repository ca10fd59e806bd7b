#include "formats/shared_libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  const char *name;
  void *pointer; // where its address goes
} ImportedFunction;

typedef struct {
  const char *file;
  const char *need; // the error's first words: what needs it, and where it comes from
  const ImportedFunction *imports;
  size_t import_count;
} SharedLibrary;

// A wheel's copy comes first, under the name that python/bundle.cmake gives it.
static void *open_library(const char *file) {
  char bundled[NAME_MAX];
  snprintf(bundled, sizeof bundled, "seqc-%s", file);
  void *handle = dlopen(bundled, RTLD_NOW);
  return handle ? handle : dlopen(file, RTLD_NOW);
}

static bool load_library(SharedLibrary library, SeqError *error) {
  void *handle = open_library(library.file);
  bool ok = handle;
  for (size_t i = 0; ok && i < library.import_count; i++) {
    void *function = dlsym(handle, library.imports[i].name);
    memcpy(library.imports[i].pointer, (const void *)&function, sizeof function);
    ok = function;
  }
  return ok || seq_fail(error, SEQ_BAD_FILE, "%s: %s", library.need, dlerror());
}

const SeqCsvLibrary *seq_csv_library(SeqError *error) {
  static SeqCsvLibrary functions;
  static bool is_loaded; // the writer asks for each cell
#define AS_CSV_IMPORT(name) {"csv_" #name, (void *)&functions.name},
  static const ImportedFunction imports[] = {SEQ_CSV_FUNCTIONS(AS_CSV_IMPORT)};
  SharedLibrary library = {"libcsv.so.3", "CSV needs libcsv, which on Debian is libcsv3", imports,
                           sizeof imports / sizeof imports[0]};
  if (!is_loaded) is_loaded = load_library(library, error);
  return is_loaded ? &functions : NULL;
}

const SeqSoundLibrary *seq_sound_library(SeqError *error) {
  static SeqSoundLibrary functions;
  static bool is_loaded;
#define AS_SOUND_IMPORT(name) {"sf_" #name, (void *)&functions.name},
  static const ImportedFunction imports[] = {SEQ_SOUND_FUNCTIONS(AS_SOUND_IMPORT)};
  SharedLibrary library = {"libsndfile.so.1", "sounds need libsndfile, which on Debian is libsndfile1",
                           imports, sizeof imports / sizeof imports[0]};
  if (!is_loaded) is_loaded = load_library(library, error);
  return is_loaded ? &functions : NULL;
}

const SeqResamplingLibrary *seq_resampling_library(SeqError *error) {
  static SeqResamplingLibrary functions;
  static bool is_loaded;
#define AS_RESAMPLING_IMPORT(name) {"soxr_" #name, (void *)&functions.name},
  static const ImportedFunction imports[] = {SEQ_RESAMPLING_FUNCTIONS(AS_RESAMPLING_IMPORT)};
  SharedLibrary library = {"libsoxr.so.0", "resampling needs libsoxr, which on Debian is libsoxr0", imports,
                           sizeof imports / sizeof imports[0]};
  if (!is_loaded) is_loaded = load_library(library, error);
  return is_loaded ? &functions : NULL;
}
