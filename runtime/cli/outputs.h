// What the commands ask about a model's outputs as a whole.
#pragma once

#include "train/classes.h"

#include <stdio.h>
#include <string.h>

static inline bool holds_numbers(const SeqPort *port) { return !seq_port_has_tokens(port); }
static inline bool holds_text(const SeqPort *port) { return seq_port_is_text(port); }
static inline bool holds_quantiles(const SeqPort *port) { return port->level_count > 0; }

static inline bool some_output(const SeqModel *model, bool (*is_wanted)(const SeqPort *port)) {
  for (int32_t port = model->input_count; port < model->port_count; port++)
    if (is_wanted(&model->ports[port])) return true;
  return false;
}

static inline bool names_output(const SeqModel *model, const char *name) {
  for (int32_t port = model->input_count; port < model->port_count; port++)
    if (strcmp(model->ports[port].name, name) == 0) return true;
  return false;
}

typedef struct {
  char text[32 + SEQ_MAX_LOSSES];
} Key;

// In an object that has the outputs under their names, any other key gives way to an output of its name. It
// becomes `other`, unless that is NULL, and gains underscores until it is free.
static inline Key key_beside_outputs(const SeqModel *model, const char *key, const char *other) {
  Key own = {""};
  (void)snprintf(own.text, sizeof own.text, "%s", other && names_output(model, key) ? other : key);
  while (names_output(model, own.text)) own.text[strlen(own.text)] = '_';
  return own;
}
