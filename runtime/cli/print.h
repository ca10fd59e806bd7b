// Messages for people, and results for people or machines.
#pragma once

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

// Each is a line on standard error. Whatever is said of a path or of data goes through these, which spell out
// control characters and bytes that are not UTF-8.
void print_error(const SeqError *error);
void print_warning(const SeqError *doubt);
void print_line(SeqText text);
void print_doubt(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Text of a result. Only a terminal has its control characters spelt out.
void print_text(FILE *stream, SeqText text);

// These three take over the reference to `value`, which is NULL if memory ran out.
bool print_json(FILE *stream, json_t *value, SeqError *error);
bool print_json_line(FILE *stream, json_t *value, SeqError *error);
// An object of numbers and words, to standard output: as JSON, or as a line for each. An array of such
// objects is a table, and such an object within it comes last, under its name.
bool print_figures(json_t *figures, bool as_json, SeqError *error);

// Takes over both, and gives the object with that key added. NULL if either is, or when memory runs out.
json_t *with_key(json_t *object, const char *key, json_t *value);

// An object with its place and message under `error`. NULL when memory runs out.
json_t *json_failure(const char *key, const SeqError *error);

// For lining up names.
int count_columns(const char *name);

// Fails if anything written to the stream so far did not get out.
bool flush_results(FILE *stream, const char *name, SeqError *error);
