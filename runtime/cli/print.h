// Messages for people, and results for people or machines.
#pragma once

#include "cli/host.h"
#include "common/error.h"
#include "core/text.h"

#include "common/json.h"
#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

// Whether a stream is a terminal on which a line can be drawn again.
bool is_terminal(FILE *stream);

typedef enum { PLAIN, RED, GREEN, YELLOW } Colour;
// The escape code that switches to a colour, or "" if the stream is not to have any.
const char *colour_code(FILE *stream, Colour colour);

// A line on standard error, which only the executable may write.
void print_to_terminal(const SeqError *error, const char *kind, Colour colour);
static inline void print_error(const SeqError *error) { print_to_terminal(error, "error", RED); }

// Sends this thread's messages to a host, and gives the one that had them.
Host *direct_messages(Host *host);

// Each is a line for that host. Whatever is said of data goes through the last three, which spell out
// control characters and bytes that are not UTF-8.
void print_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void print_warning(const SeqError *doubt);
void print_line(SeqText text);
void print_doubt(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Text of a result. Only a terminal has its control characters spelt out.
void print_text(FILE *stream, SeqText text);

// These three take over the reference to `value`, which is NULL if memory ran out.
bool print_json(FILE *stream, json_t *value, SeqError *error);
bool print_json_line(FILE *stream, json_t *value, SeqError *error);
// An object of numbers and words: as JSON, or as a line for each. An array of such
// objects is a table, and such an object within it comes last, under its name.
bool print_figures(FILE *stream, json_t *figures, bool as_json, SeqError *error);

// Takes over both, and gives the object with that key added. NULL if either is, or when memory runs out.
json_t *with_key(json_t *object, const char *key, json_t *value);
// The same for an array.
json_t *with_item(json_t *array, json_t *item);

// A string that is escaped as messages are, or NULL when memory runs out.
json_t *json_escaped(SeqText text);
// An object with its place and message under `error`. NULL when memory runs out.
json_t *json_failure(const char *key, const SeqError *error);

// For lining up names.
int count_columns(const char *name);

// Fails if anything written to the stream so far did not get out.
bool flush_results(FILE *stream, const char *name, SeqError *error);
