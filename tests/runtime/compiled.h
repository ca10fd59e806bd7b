// For tests that build one of the programs in programs/ and run its commands.
#pragma once

#include "support/expect.h"
#include "support/shell.h"

// Compiles programs/NAME.seq to ./m. Options for seqc may follow the name.
void build(const char *name, const char *options);

// Writes `count` examples for reverse.seq. Ranges that do not overlap have no word in common.
void write_words(const char *path, int first, int count);

// A number in a JSON object, or NAN for null.
double figure(const char *json, const char *key);

// The number that a line of sh prints.
#define NUMBER(...) strtod(shell_ok(__VA_ARGS__), NULL)

// Both texts must hold as many numbers, at least one, and each must be within `tolerance` of the other's.
void expect_numbers(const char *found, const char *wanted, double tolerance);
