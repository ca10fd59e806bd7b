#include "weights/facts.h"

#include <stdlib.h>

// To be freed. NULL when memory runs out.
static char *port_key(const char *fact, const SeqPort *port) {
  char *key = NULL;
  return asprintf(&key, "%s.%s", fact, port->name) < 0 ? NULL : key;
}

bool seq_find_fact(const SeqTensorFile *file, const char *fact, const SeqPort *port, const char **text) {
  char *key = port_key(fact, port);
  if (!key) return false;
  *text = json_string_value(json_object_get(file->metadata, key));
  free(key);
  return true;
}

bool seq_store_fact(json_t *metadata, const char *fact, const SeqPort *port, const char *text) {
  char *key = port_key(fact, port);
  bool ok = key && json_object_set_new(metadata, key, json_string(text)) == 0;
  free(key);
  return ok;
}
