// The bytes of a file or of standard input, unpacked if they are gzipped.
#pragma once

#include "io/location.h"

typedef struct SeqInput SeqInput;

// "-" is standard input. If `live`, a pipe or a terminal gives what has come, and no more is waited for.
// NULL on failure.
SeqInput *seq_input_open(const char *path, bool live, SeqError *error);
void seq_input_close(SeqInput *input);

// Reads up to `room` bytes, which from a live input may be none. All that is whole comes before a failure,
// which is then repeated at every call. `place` is for its message.
bool seq_input_read(SeqInput *input, void *into, size_t room, size_t *length, const SeqLine *place,
                    SeqError *error);
bool seq_input_is_live(const SeqInput *input);
// If `is_patient`, it first waits a moment, until those moments add up to a fifth of a second.
bool seq_input_would_wait(SeqInput *input, bool is_patient);
// Whether the last read found the end.
bool seq_input_has_ended(const SeqInput *input);
