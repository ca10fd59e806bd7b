// Runs commands as a user would, in a scratch folder of the test's own.
#pragma once

typedef struct {
  int status; // the exit status, or 128 + the signal
  const char *out, *err;
} Outcome;

// A suite's .init and .fini. Between them the scratch folder is the working directory and holds seqc's
// cache, and all the text that this module returns stays valid.
void scratch_enter(void);
void scratch_leave(void);

// Runs a line of sh with no standard input. `seqc` is the one just built.
Outcome shell(const char *format, ...) __attribute__((format(printf, 1, 2)));
// The same, but fails the test unless the command exits 0. Returns its standard output.
const char *shell_ok(const char *format, ...) __attribute__((format(printf, 1, 2)));

void write_file(const char *path, const char *text);
const char *read_file(const char *path);
