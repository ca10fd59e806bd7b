// Small kernels that each use one or two of a GPU's primitives. write_probes.c makes them, and primitives.c
// runs them. Each thread has PROBE_WORDS of the first buffer to read, and as many of the second to write.
#pragma once

enum { PROBE_WORDS = 12, PROBE_WARPS = 4 };

typedef enum {
  // These call their primitive on the first of the thread's words, and write what it returns.
  PROBE_THREAD,
  PROBE_BLOCK,
  PROBE_BLOCKS,
  PROBE_SHUFFLE,
  PROBE_TO_TF32,
  PROBE_TO_BF16,
  PROBE_MMA_TF32,
  PROBE_MMA_BF16,
  // Each thread hands its first word to the one that mirrors it in its warp, its block or the grid. It then
  // hands on what it got, plus one, and so on for PROBE_ROUNDS.
  PROBE_SYNC_WARP,
  PROBE_SYNC_BLOCK,
  PROBE_SYNC_GROUP,
  // Each copies as many bytes of its words as the last says, over ones in shared memory, and writes those
  // out.
  PROBE_COPY_WORD,
  PROBE_COPY_QUAD,
  PROBE_COUNT
} Probe;

enum { PROBE_ROUNDS = 101 };
