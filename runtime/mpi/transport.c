#include "transport.h"

#include <mpi.h>

void seq_mpi_start(int *rank, int *count, int *local_rank, int *local_count) {
  int provided = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, rank);
  MPI_Comm_size(MPI_COMM_WORLD, count);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, local_rank);
  MPI_Comm_size(machine, local_count);
  MPI_Comm_free(&machine);
}

// In parts, as MPI counts in ints and takes as much again for its own buffers.
void seq_mpi_combine(void *values, size_t count, SeqCombination how) {
  enum { PART = 1 << 22 };
  MPI_Datatype type = how == SEQ_SUM_OF_FLOATS    ? MPI_FLOAT
                      : how == SEQ_SUM_OF_DOUBLES ? MPI_DOUBLE
                                                  : MPI_BYTE;
  int size = 0;
  MPI_Type_size(type, &size);
  for (size_t done = 0; done < count; done += PART)
    MPI_Allreduce(MPI_IN_PLACE, (char *)values + (done * (size_t)size),
                  (int)(count - done < PART ? count - done : PART), type,
                  how == SEQ_OR_OF_BYTES ? MPI_BOR : MPI_SUM, MPI_COMM_WORLD);
}

void seq_mpi_finish(void) { MPI_Finalize(); }
