// A GPU on the processor, for tests. It runs the very kernels that a real one would, behind a stand-in for
// the driver, with each thread as a fiber.
//
// It is strict where a GPU forgives. Every load and store is checked against the bounds of its allocation,
// and against the last accesses to that word, so a race is found whatever order the threads happen to run in.
// Copies land only when they are waited for, and memory starts as NaN. It cannot show speed, nor a fault in
// the PTX.
#pragma once

#include "gpu/driver.h"
#include "seq/gpu.h"

#include <stdbool.h>

// Counts the barriers that have been passed, by anyone.
typedef uint64_t Time;

// Memory

typedef struct Shadow Shadow;

typedef struct {
  uint32_t *words;
  Shadow *shadows; // [count]
  size_t count;
  Time born; // what was written before this is gone
} Memory;

bool seq_memory_open(Memory *memory, size_t bytes);
void seq_memory_close(Memory *memory);

// Returns an address that the processor cannot use, or 0.
CUdeviceptr seq_emulated_allocate(size_t bytes);
// Returns its bytes, or 0 if there is no such allocation.
size_t seq_emulated_free(CUdeviceptr address);
bool seq_emulated_holds(CUdeviceptr address, size_t bytes);
// `from` may be NULL, for `word` over and over.
void seq_emulated_store(CUdeviceptr to, const void *from, uint32_t word, size_t bytes);
void seq_emulated_fetch(void *to, CUdeviceptr from, size_t bytes);
void seq_emulated_copy(CUdeviceptr to, CUdeviceptr from, size_t bytes);

// Threads

enum { MOST_BLOCK_THREADS = 1024, MOST_BLOCKS = 2048, MOST_COPIES = 64, MOST_SHARED_WORDS = 10 };

typedef struct {
  uint32_t *to;
  Shadow *shadows;
  uint32_t words[4];
  int count;
} Copy;

typedef struct {
  Memory shared;
  Time synced, group_synced; // when it last passed a barrier of its own, and one of its group
} Block;

typedef struct Warp Warp;

typedef struct {
  void *stack_pointer;
  uint32_t number; // its block's times MOST_BLOCK_THREADS, plus its own in the block
  Warp *warp;
  Block *block;
  uint32_t given[MOST_SHARED_WORDS], taken[4]; // at its warp's meeting
  int copy_count;
  Copy copies[MOST_COPIES];
} Thread;

// What a warp does once all its lanes have come to it.
typedef void Meeting(Warp *warp);

typedef enum { GOES_ON, AT_BLOCK_BARRIER, AT_GROUP_BARRIER, AT_END } Stop;

struct Warp {
  Thread lanes[SEQ_WARP];
  Meeting *meeting;
  Stop stop; // where that has left it
  Time synced;
};

// The launch that is running.
typedef struct {
  Thread *thread;
  Time now, start;
  uint32_t group_blocks;
} Running;

extern Running seq_running;

// Waits for the warp's other lanes, which must all come to the same meeting.
void seq_meet(Meeting *meeting);
// Ends the launch. The message is of the thread that is running.
_Noreturn void seq_fault(const char *format, ...) __attribute__((format(printf, 1, 2)));

typedef struct {
  const SeqGpuKernel *kernel;
  unsigned blocks, threads, shared_bytes;
  bool is_cooperative; // or else a block may not start until another has ended
} Grid;

// NULL, or what went wrong.
const char *seq_run_grid(Grid grid, const SeqLaunch *launch);

// What kernels call. compiler/gpu/primitives.h describes these.

typedef float Quad __attribute__((vector_size(16)));

uint32_t seq_gpu_thread(void), seq_gpu_block(void), seq_gpu_blocks(void);
CUdeviceptr seq_gpu_shared(void);
void seq_gpu_sync_warp(void), seq_gpu_sync_block(void),
    seq_gpu_sync_group(CUdeviceptr counter, uint32_t arrivals);
float seq_gpu_shuffle(float value, uint32_t bits);
uint32_t seq_gpu_to_tf32(float value), seq_gpu_to_bf16(float low, float high);
Quad seq_gpu_mma_tf32(uint32_t a0, uint32_t a1, uint32_t a2, uint32_t a3, uint32_t b0, uint32_t b1, Quad c);
Quad seq_gpu_mma_bf16(uint32_t a0, uint32_t a1, uint32_t a2, uint32_t a3, uint32_t b0, uint32_t b1, Quad c);
void seq_gpu_copy_word(CUdeviceptr to, CUdeviceptr from, uint32_t bytes);
void seq_gpu_copy_quad(CUdeviceptr to, CUdeviceptr from, uint32_t bytes);
void seq_gpu_wait_copies(void);

// Each checks an access of so many words, and returns where they lie.
void *seq_gpu_read(CUdeviceptr address, uint32_t count),
    *seq_gpu_read_constant(CUdeviceptr address, uint32_t count);
void *seq_gpu_write(CUdeviceptr address, uint32_t count);

// As SeqDriverLookup.
void *seq_gpu_emulator(const char *name);
