// Runs each probe, and holds it to what the PTX manual says. It shares no code with the emulator, and needs
// no test framework, so that it can be carried to a GPU.
#include "gpu/gpu.h"
#include "gpu/probes.h"
#include "seq/random.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = PROBE_WARPS * SEQ_WARP, SUMS = 8 };

typedef union {
  float number;
  uint32_t bits;
} Word;

typedef struct {
  Word words[PROBE_WORDS];
} Row;

typedef struct {
  Probe probe;
  int blocks;
  Row *in, *out;
} Run;

static uint32_t draw(int thread, int word) {
  return seq_subkey(seq_subkey(1, (uint32_t)thread), (uint32_t)word);
}

// Small whole numbers make every sum exact, in whatever order it is taken.
static Word small_number(int thread, int word) { return (Word){(float)(draw(thread, word) % 31) - 15}; }

static Word input(Probe probe, int thread, int word) {
  uint32_t random = draw(thread, word);
  if (probe == PROBE_SHUFFLE && word == 1)
    return (Word){.bits = (uint32_t)(thread / SEQ_WARP * 5 + 1) % SEQ_WARP};
  if (probe == PROBE_MMA_BF16 && word < SUMS)
    return (Word){.bits =
                      small_number(thread, word).bits | small_number(thread, word + PROBE_WORDS).bits >> 16};
  if (probe >= PROBE_COPY_WORD && word == PROBE_WORDS - 1)
    return (Word){.bits = 4 * (random % (probe == PROBE_COPY_WORD ? 2 : 5))};
  if (probe != PROBE_TO_TF32 && probe != PROBE_TO_BF16) return small_number(thread, word);
  // Between 2^-63 and 2^65, of either sign. Half of them are ties.
  uint32_t bits = (random & 0xbfffffff) + 0x20000000, half = probe == PROBE_TO_TF32 ? 1 << 12 : 1 << 15;
  return (Word){.bits = thread % 2 ? bits : (bits & ~((2 * half) - 1)) | half};
}

static Word rounded(float number, int digits, double (*to_whole)(double)) {
  int exponent = 0;
  double fraction = frexp((double)number, &exponent);
  return (Word){(float)ldexp(to_whole(ldexp(fraction, digits)), exponent - digits)};
}

// Of the manual's fragments for m16n8k8 and m16n8k16. `first` is where the operand's words start, and `words`
// how many lie between the two halves of the depth.
static float operand(const Run *run, int warp, int first, int words, int line, int depth) {
  int each = run->probe == PROBE_MMA_BF16 ? 2 : 1, pair = depth / each;
  Word word =
      run->in[(warp * SEQ_WARP) + (line % 8 * 4) + (pair % 4)].words[first + (line / 8) + (pair / 4 * words)];
  if (each == 2) word.bits = depth % 2 ? word.bits & 0xffff0000 : word.bits << 16;
  return word.number;
}

static Word multiplied(const Run *run, int thread, int word) {
  int warp = thread / SEQ_WARP, lane = thread % SEQ_WARP;
  int row = (lane / 4) + (word / 2 * 8), column = (lane % 4 * 2) + (word % 2);
  Word sum = run->in[thread].words[SUMS + word];
  for (int k = 0; k < (run->probe == PROBE_MMA_BF16 ? 16 : 8); k++)
    sum.number += operand(run, warp, 0, 2, row, k) * operand(run, warp, 4, 1, column, k);
  return sum;
}

static Word handed(const Run *run, int thread, int span) {
  return (Word){run->in[(thread / span * span) + span - 1 - (thread % span)].words[0].number + PROBE_ROUNDS};
}

static Word wanted(const Run *run, int thread, int word) {
  const Word *own = run->in[thread].words;
  switch (run->probe) {
  case PROBE_THREAD: return (Word){.bits = (uint32_t)thread % THREADS};
  case PROBE_BLOCK: return (Word){.bits = (uint32_t)thread / THREADS};
  case PROBE_BLOCKS: return (Word){.bits = (uint32_t)run->blocks};
  case PROBE_SHUFFLE: return run->in[(uint32_t)thread ^ own[1].bits].words[0];
  case PROBE_TO_TF32: return rounded(own[0].number, 11, round);
  case PROBE_TO_BF16:
    return (Word){.bits = rounded(own[0].number, 8, rint).bits >> 16 | rounded(own[1].number, 8, rint).bits};
  case PROBE_MMA_TF32:
  case PROBE_MMA_BF16: return multiplied(run, thread, word);
  case PROBE_SYNC_WARP: return handed(run, thread, SEQ_WARP);
  case PROBE_SYNC_BLOCK: return handed(run, thread, THREADS);
  case PROBE_SYNC_GROUP: return handed(run, thread, run->blocks * THREADS);
  case PROBE_COPY_WORD:
  case PROBE_COPY_QUAD:
  case PROBE_COUNT: break;
  }
  if (run->probe == PROBE_COPY_WORD && word) return (Word){1};
  return 4 * (uint32_t)word < own[PROBE_WORDS - 1].bits ? own[word] : (Word){0};
}

// The manual leaves tf32's low bits open, and a sum of zero may have either sign.
static bool agrees(Probe probe, Word found, Word right) {
  if (probe == PROBE_MMA_TF32 || probe == PROBE_MMA_BF16) return found.number == right.number;
  return (found.bits ^ right.bits) >> (probe == PROBE_TO_TF32 ? 13 : 0) == 0;
}

static bool check(const Run *run) {
  bool has_quad =
      run->probe == PROBE_MMA_TF32 || run->probe == PROBE_MMA_BF16 || run->probe >= PROBE_COPY_WORD;
  for (int thread = 0; thread < run->blocks * THREADS; thread++)
    for (int word = 0; word < (has_quad ? 4 : 1); word++) {
      Word found = run->out[thread].words[word], right = wanted(run, thread, word);
      if (agrees(run->probe, found, right)) continue;
      printf("word %d of thread %d is %08x (%g), not %08x (%g)\n", word, thread, found.bits, found.number,
             right.bits, right.number);
      return false;
    }
  puts("ok");
  return true;
}

static bool launch(SeqGpu *gpu, const Run *run, SeqGpuBlock blocks[2]) {
  size_t bytes = (size_t)run->blocks * THREADS * sizeof(Row);
  for (int thread = 0; thread < run->blocks * THREADS; thread++)
    for (int word = 0; word < PROBE_WORDS; word++)
      run->in[thread].words[word] = input(run->probe, thread, word);
  for (int i = 0; i < 2; i++) {
    if (!seq_gpu_reserve(gpu, &blocks[i], bytes, "a probe")) return false;
    seq_gpu_upload(gpu, gpu->stream, blocks[i].address, run->in, bytes);
  }
  seq_gpu_launch(gpu, (int32_t)run->probe,
                 (SeqBindings){.buffers = (CUdeviceptr[]){blocks[0].address, blocks[1].address}}, run->blocks,
                 0);
  seq_gpu_download(gpu, run->out, blocks[1].address, bytes);
  return seq_gpu_wait(gpu);
}

int main(void) {
  static const char *const names[PROBE_COUNT] = {
      "thread",   "block",     "blocks",     "shuffle",    "to_tf32",   "to_bf16",  "mma_tf32",
      "mma_bf16", "sync_warp", "sync_block", "sync_group", "copy_word", "copy_quad"};
  SeqError error;
  SeqGpu *gpu = seq_gpu_open(&seq_model, 0, &error);
  if (!gpu) {
    fprintf(stderr, "error: %s\n", error.message);
    return 1;
  }
  printf("%s, with %d multiprocessors\n", gpu->name, gpu->multiprocessors);
  size_t threads = (size_t)gpu->multiprocessors * THREADS;
  Run run = {0, gpu->multiprocessors, calloc(threads, sizeof(Row)), calloc(threads, sizeof(Row))};
  SeqGpuBlock blocks[2] = {{0}};
  int failures = 0;
  for (; run.in && run.out && run.probe < PROBE_COUNT && launch(gpu, &run, blocks); run.probe++) {
    printf("%-12s", names[run.probe]);
    failures += !check(&run);
  }
  if (run.probe < PROBE_COUNT) printf("%-12s%s\n", names[run.probe], gpu->failure.message);
  for (int i = 0; i < 2; i++) seq_gpu_release(gpu, &blocks[i]);
  free(run.in);
  free(run.out);
  seq_gpu_close(gpu);
  return failures || run.probe < PROBE_COUNT;
}
