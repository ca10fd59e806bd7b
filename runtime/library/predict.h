// A library's calls for whole sequences. They keep nothing from one call to the next.
#pragma once

#include "library/call.h"
#include "library/results.h"

// `request` is a SeqCallRequest or NULL. For each output, `results` has NULL or [count][n_best, or 1] of
// SeqCallResult. An example that fails has its error in all of its own, and the first such gives the status.
int seq_library_predict_batch(const SeqLibrary *library, const SeqGiven *inputs, size_t count,
                              const void *request, void *const *results);
// For one example. `options` is a SeqCallOptions or NULL.
int seq_library_predict(const SeqLibrary *library, const SeqGiven *inputs, const void *options,
                        void *const *results);
