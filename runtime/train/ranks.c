#include "train/ranks.h"

#include "train/pool.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool seq_ranks_start(SeqRanks *ranks, SeqError *error) {
  if (!seq_mpi_start) {
    // Each copy would train alone, and all would write the same files.
    const char *copies = getenv("OMPI_COMM_WORLD_SIZE");
    return !copies || strcmp(copies, "1") == 0 ||
           seq_fail(error, SEQ_BAD_FILE,
                    "mpirun started %s copies of a model that works alone; build it with `seqc build --mpi`",
                    copies);
  }
  int rank = 0, count = 1, local_count = 1;
  seq_mpi_start(&rank, &count, &local_count);
  *ranks = (SeqRanks){rank, count - 1, local_count - 1, true};
  return true;
}

void seq_ranks_finish(const SeqRanks *ranks) {
  if (ranks->uses_mpi) seq_mpi_finish();
}

void seq_ranks_combine(const SeqRanks *ranks, void *values, size_t count, SeqCombination how) {
  if (ranks->others) seq_mpi_combine(values, count, how);
}

void seq_ranks_follow_first(const SeqRanks *ranks, void *bytes, size_t count) {
  if (ranks->rank > 0) memset(bytes, 0, count);
  seq_ranks_combine(ranks, bytes, count, SEQ_OR_OF_BYTES);
}

// mpirun may have bound the rank to fewer already.
int32_t seq_ranks_thread_count(const SeqRanks *ranks) {
  long allowed = seq_allowed_cores(), share = sysconf(_SC_NPROCESSORS_ONLN) / (ranks->local_others + 1);
  return (int32_t)(share < 1 ? 1 : share < allowed ? share : allowed);
}
