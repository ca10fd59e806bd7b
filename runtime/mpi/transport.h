// What training needs of MPI. `seqc build --mpi` compiles transport.c with the user's own mpicc, so neither
// seqc nor any other model depends on it. An error in any of these ends all ranks.
#pragma once

#include <stddef.h>

typedef enum { SEQ_SUM_OF_FLOATS, SEQ_SUM_OF_DOUBLES, SEQ_OR_OF_BYTES } SeqCombination;

// The last two are among the ranks on this machine.
__attribute__((weak)) void seq_mpi_start(int *rank, int *count, int *local_rank, int *local_count);
// Leaves the result in every rank's `values`.
__attribute__((weak)) void seq_mpi_combine(void *values, size_t count, SeqCombination how);
__attribute__((weak)) void seq_mpi_finish(void);
