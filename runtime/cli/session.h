// Runs a model's commands within another program, on weights that stay loaded from one to the next. It never
// prints, exits or handles a signal, and heeds no locale. python/seqc/_session.py calls it.
//
// Sessions are independent. One thread at a time may use each, and any other may call seq_session_stop.
#pragma once

#include "formats/memory.h"

typedef struct SeqSession SeqSession;

// NULL on failure. It has no weights yet.
SeqSession *seq_session_new(const SeqModel *model, SeqError *error);
void seq_session_free(SeqSession *session);

// What the last call gave as text. Like the numbers, it lasts until the next.
const char *seq_session_text(const SeqSession *session);
// Those that `predict --json` gave for an output, where its text has [first, count].
const float *seq_session_numbers(const SeqSession *session, int32_t output, size_t *count);

// Gives a JSON object with the model's `name`, `ports` and `paths` of weights, and the `flags` of each
// command. Once there are weights, it has their `shapes`, and the `metadata` that their file would have.
bool seq_session_describe(SeqSession *session, SeqError *error);

// Weights. After a failure the session has those that it had.

// Initialises new ones as training would, for the vocabularies and any units in such metadata.
bool seq_session_initialise(SeqSession *session, const char *metadata, SeqError *error);
bool seq_session_load(SeqSession *session, const char *path, SeqError *error);
// Keeps a file that it did not write as PATH.old, and gives as text a line that says so.
bool seq_session_save(SeqSession *session, const char *path, SeqError *error);
void seq_session_get(const SeqSession *session, int32_t weight, float *values);
// Packs the weight again only if the values differ.
bool seq_session_put(SeqSession *session, int32_t weight, const float *values, SeqError *error);

// Commands

typedef struct {
  char **words;                      // the command and its flags, ending with NULL
  const SeqMemoryData *data, *valid; // or NULL
  const char *run_path;              // where `train` saves without --weights
  int32_t bar_columns;               // 0 for no progress bar
  // Gets a JSON object with a `line`, a `warning`, or a `bar` that is null once it is to go.
  void (*hear)(const char *event);
} SeqCall;

// Gives what the executable would print to standard output. `train` leaves its result as the weights.
// An answer to rows that were read by their times or groups is followed by a tab and an object of those.
bool seq_session_run(SeqSession *session, const SeqCall *call, SeqError *error);
// While this is set, a command soon fails with SEQ_STOPPED. `train` first saves its run.
void seq_session_stop(SeqSession *session, bool stops);
