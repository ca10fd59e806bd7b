// The processes that train one model together. Each has all the data and all the weights, and takes a share
// of every batch.
#pragma once

#include "common/error.h"
#include "mpi/transport.h"

#include <stdint.h>

// {0} is a process that works alone.
typedef struct {
  int32_t rank, others;
  int32_t local_rank, local_others; // on this machine
  bool uses_mpi;
} SeqRanks;

bool seq_ranks_start(SeqRanks *ranks, SeqError *error);
// For a run that succeeded. A rank that exits without this makes mpirun stop the others.
void seq_ranks_finish(const SeqRanks *ranks);

static inline int32_t seq_rank_count(const SeqRanks *ranks) { return ranks->others + 1; }

// All ranks call these together.
void seq_ranks_combine(const SeqRanks *ranks, void *values, size_t count, SeqCombination how);
// Gives every rank the first one's bytes.
void seq_ranks_follow_first(const SeqRanks *ranks, void *bytes, size_t count);

// This rank's part of its machine's cores.
int32_t seq_ranks_thread_count(const SeqRanks *ranks);
