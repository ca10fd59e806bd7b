// Lets another thread end long work: reading, scoring and decoding look at a flag as they go.
#pragma once

#include "common/error.h"

#include <stdatomic.h>

// That of the work which this thread has been given, or NULL.
extern _Thread_local const atomic_bool *seq_interrupt;

static inline bool seq_is_raised(const atomic_bool *interrupt) { return interrupt && *interrupt; }

static inline bool seq_check_interrupt(SeqError *error) {
  return !seq_is_raised(seq_interrupt) || seq_fail(error, SEQ_STOPPED, "stopped");
}
