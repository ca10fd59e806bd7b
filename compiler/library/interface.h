// The C names and parameters of a library's functions, which its header and its glue must agree on.
#pragma once

#include "library/library.h"

// As fprintf, with the library's prefix for each @ and its macros' prefix for each $.
void print_named(FILE *out, const Library *library, const char *format, ...) PRINTS(3);
const char *macro_name(const Library *library, int port);

typedef enum {
  CALL_RESET,
  CALL_STEP,
  CALL_PROCESS,
  CALL_FEED, // in place of those two, where no output has a value for each position
  CALL_ANSWER,
  CALL_PREDICT,
  CALL_PREDICT_TOKENS,
  CALL_PREDICT_BATCH, // these two take an array in place of each parameter for an input
  CALL_PREDICT_TOKENS_BATCH,
} EntryPoint;

static inline bool is_batch(EntryPoint call) {
  return call == CALL_PREDICT_BATCH || call == CALL_PREDICT_TOKENS_BATCH;
}

bool has_call(const Library *library, EntryPoint call);
// CALL_PROCESS or CALL_FEED.
EntryPoint feeding_call(const Library *library);
// Whether the call has a parameter for a port's values. The lead's stands for `previous`.
bool takes_port(const Library *library, EntryPoint call, int port);
// Whether it has one for where an output is to go.
bool gives_port(const Library *library, EntryPoint call, int port);
// Whether `predict` takes it as UTF-8.
static inline bool is_given_as_text(const SeqPort *port) {
  return port->vocabulary >= 0 && port->kind != SEQ_PORT_PIECES;
}
// Whether `predict` splits it at spaces, and so `predict_tokens` takes it as an array of strings.
static inline bool is_split_at_spaces(const SeqPort *port) {
  return port->kind == SEQ_PORT_WORDS || port->kind == SEQ_PORT_LABELS;
}
bool takes_length(EntryPoint call, const SeqPort *port);
const char *parameter_name(const Library *library, EntryPoint call, int port);
const char *length_name(const Library *library, EntryPoint call, int port);
const char *destination_name(const Library *library, EntryPoint call, int port);
// Without a semicolon or a body.
void print_prototype(FILE *out, const Library *library, EntryPoint call);
void declare_call(FILE *out, const Library *library, EntryPoint call);

void declare_whole_calls(FILE *out, const Library *library);
// They reach the SeqLibrary as THE_LIBRARY, which may use their parameter `weights`.
void define_whole_calls(FILE *out, const Library *library);
