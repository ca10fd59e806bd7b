#include "compiler/files.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void free_files(struct criterion_test_params *parameters) { cr_free(parameters->params); }

struct criterion_test_params find_test_files(const char *patterns) {
  char pattern[sizeof(TestFile)];
  snprintf(pattern, sizeof pattern, "%s/%s", SOURCE_DIR, patterns);
  glob_t found;
  if (glob(pattern, GLOB_BRACE, NULL, &found) != 0) abort(); // or the suite would pass with nothing tested
  size_t count = found.gl_pathc;
  TestFile *files = cr_calloc(count, sizeof *files);
  for (size_t i = 0; i < count; i++) snprintf(files[i].path, sizeof files[i].path, "%s", found.gl_pathv[i]);
  globfree(&found);
  return cr_make_param_array(TestFile, files, count, free_files);
}

int half_of(const TestFile *file) { return (int)(strlen(strrchr(file->path, '/')) % 2); }

char *next_marked(char **cursor, const char *marker, int *line) {
  for (char *text; (text = strsep(cursor, "\n"));) {
    ++*line;
    char *mark = strstr(text, marker);
    if (mark) return mark + strlen(marker);
  }
  return NULL;
}
