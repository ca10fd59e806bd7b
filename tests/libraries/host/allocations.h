// Counts calls of the C library's allocator, by the program and by all that it loads.
#pragma once

typedef struct {
  long allocated, freed; // realloc adds to both
} Tally;

// Counts this thread's calls in `tally` from now on, or with NULL stops.
void count_allocations(Tally *tally);
