#include "train/ranks.h"

#include "train/pool.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The innermost launcher comes first, as mpirun may run within Slurm. A batch script has SLURM_NTASKS too,
// though it runs once.
static const struct {
  const char *variable, *launcher;
} launchers[] = {
    {"OMPI_COMM_WORLD_SIZE", "mpirun"}, {"PMI_SIZE", "MPI's launcher"}, {"SLURM_STEP_NUM_TASKS", "srun"}};

// Copies that each work alone would all do the same work, into the same files.
static bool check_alone(SeqError *error) {
  for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
    const char *variable = launchers[i].variable, *copies = getenv(variable);
    if (!copies) continue;
    // With --pty, srun gives a shell to the first task alone.
    bool is_shell = getenv("SLURM_PTY_PORT") && strcmp(launchers[i].launcher, "srun") == 0;
    if (strtol(copies, NULL, 10) <= 1 || is_shell) return true;
    return seq_fail(
        error, SEQ_BAD_FILE,
        "%s started %s copies of a model that works alone; %s. For separate runs, each with files "
        "of its own, start each with `env %s=1`",
        launchers[i].launcher, copies,
        seq_mpi_start ? "its MPI did not join them, so start it with that MPI's own mpirun"
                      : "build it with `seqc build --mpi`",
        variable);
  }
  return true;
}

bool seq_ranks_start(SeqRanks *ranks, SeqError *error) {
  if (seq_mpi_start) {
    int rank = 0, count = 1, local_rank = 0, local_count = 1;
    seq_mpi_start(&rank, &count, &local_rank, &local_count);
    *ranks = (SeqRanks){rank, count - 1, local_rank, local_count - 1, true};
  }
  return ranks->others || check_alone(error);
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
