#include "base/code.h"

#include <stdlib.h>

Code print_to_memory(Arena *arena, void (*print)(FILE *out, const void *context), const void *context) {
  char *text = NULL;
  size_t length = 0;
  FILE *out = open_memstream(&text, &length);
  print(out, context);
  fclose(out);
  Code code = {arena_copy(arena, text, length + 1), length};
  free(text);
  return code;
}
