#include "formats/sound_library.h"

#include <dlfcn.h>
#include <string.h>

static bool find(void *library, const char *name, void *pointer) {
  void *function = dlsym(library, name);
  memcpy(pointer, (const void *)&function, sizeof function);
  return function;
}

const SeqSoundLibrary *seq_sound_library(SeqError *error) {
  static SeqSoundLibrary functions;
  void *library = dlopen("libsndfile.so.1", RTLD_NOW);
#define AND_FIND(name) &&find(library, "sf_" #name, (void *)&functions.name)
  if (library SEQ_SOUND_FUNCTIONS(AND_FIND)) return &functions;
  seq_error_set(error, SEQ_BAD_FILE, "WAV files need libsndfile, which on Debian is libsndfile1: %s",
                dlerror());
  return NULL;
}
