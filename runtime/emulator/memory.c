// An emulated GPU's memory, and the checks on each access to it.
//
// Two accesses to a word race if one is a write, and no barrier that both threads take part in lies between
// them. Each word remembers its last write, and its reads since then as one: the latest, with the smallest
// set of threads that holds all the readers.
#include "emulator/emulator.h"

#include <stdlib.h>
#include <string.h>

// An address is an allocation's number and an offset. Kernels pass through addresses before the start on
// their way to one within, so an allocation starts in the middle of its range.
enum { OFFSET_BITS = 38, SHARED_ALLOCATION = 1 << 24, MOST_ALLOCATIONS = 1 << 16 };
#define MIDDLE ((CUdeviceptr)1 << (OFFSET_BITS - 1))
#define NAN_WORD UINT32_MAX

typedef enum { ONE_THREAD, ONE_WARP, ONE_BLOCK, ONE_GROUP, ALL_THREADS, COPYING } Scope;

// A time, then a thread's number, then a Scope.
typedef uint64_t Access;
enum { SCOPE_BITS = 3, THREAD_BITS = 21 };

struct Shadow {
  Access write, read;
};

static Access access_now(uint32_t thread, Scope scope) {
  return (((seq_running.now << THREAD_BITS) | thread) << SCOPE_BITS) | scope;
}
static Time time_of(Access access) { return access >> (THREAD_BITS + SCOPE_BITS); }
static uint32_t thread_of(Access access) {
  return (uint32_t)(access >> SCOPE_BITS) & ((1 << THREAD_BITS) - 1);
}
static Scope scope_of(Access access) { return (Scope)(access & ((1 << SCOPE_BITS) - 1)); }

// Allocations

// The first stands for the shared memory of whichever block is running.
static Memory allocations[MOST_ALLOCATIONS];

bool seq_memory_open(Memory *memory, size_t bytes) {
  size_t count = bytes / sizeof(uint32_t);
  *memory = (Memory){malloc(bytes + 1), calloc(count + 1, sizeof(Shadow)), count, ++seq_running.now};
  if (!memory->words || !memory->shadows) seq_memory_close(memory);
  return memory->words;
}

void seq_memory_close(Memory *memory) {
  free(memory->words);
  free(memory->shadows);
  *memory = (Memory){0};
}

static CUdeviceptr start_of(size_t number) {
  return ((CUdeviceptr)(SHARED_ALLOCATION + number) << OFFSET_BITS) + MIDDLE;
}
static CUdeviceptr number_of(CUdeviceptr address) { return (address >> OFFSET_BITS) - SHARED_ALLOCATION; }

// Numbers are used in turn, so that an address which has been freed is not soon good again.
CUdeviceptr seq_emulated_allocate(size_t bytes) {
  static size_t last;
  for (int tried = 0; tried < MOST_ALLOCATIONS && bytes < MIDDLE; tried++) {
    last = (last % (MOST_ALLOCATIONS - 1)) + 1;
    if (!allocations[last].words) return seq_memory_open(&allocations[last], bytes) ? start_of(last) : 0;
  }
  return 0;
}

// Where some words lie.
typedef struct {
  Memory *memory; // NULL if they lie in none
  size_t first;
} Place;

static inline Place find(CUdeviceptr address, size_t count) {
  CUdeviceptr number = number_of(address), first = (address - start_of(number)) / sizeof(uint32_t);
  Memory *memory = number >= MOST_ALLOCATIONS      ? NULL
                   : number || !seq_running.thread ? &allocations[number]
                                                   : &seq_running.thread->block->shared;
  return (Place){memory && first + count <= memory->count ? memory : NULL, first};
}

bool seq_emulated_holds(CUdeviceptr address, size_t bytes) {
  return (address | bytes) % sizeof(uint32_t) == 0 && find(address, bytes / sizeof(uint32_t)).memory;
}

size_t seq_emulated_free(CUdeviceptr address) {
  Place place = find(address, 1);
  if (!place.memory || place.first) return 0;
  size_t bytes = place.memory->count * sizeof(uint32_t);
  seq_memory_close(place.memory);
  return bytes;
}

void seq_emulated_store(CUdeviceptr to, const void *from, uint32_t word, size_t bytes) {
  Place place = find(to, bytes / sizeof word);
  for (size_t i = 0; place.memory && i < bytes / sizeof word; i++) {
    if (from) memcpy(&word, (const uint32_t *)from + i, sizeof word);
    place.memory->words[place.first + i] = word;
    place.memory->shadows[place.first + i] = (Shadow){.write = access_now(0, ALL_THREADS)};
  }
}

void seq_emulated_fetch(void *to, CUdeviceptr from, size_t bytes) {
  Place place = find(from, bytes / sizeof(uint32_t));
  for (size_t i = 0; place.memory && i < bytes / sizeof(uint32_t); i++) {
    bool is_written = time_of(place.memory->shadows[place.first + i].write) >= place.memory->born;
    memcpy((uint32_t *)to + i, is_written ? &place.memory->words[place.first + i] : &(uint32_t){NAN_WORD},
           sizeof(uint32_t));
  }
}

void seq_emulated_copy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  for (size_t at = 0; at < bytes; at += sizeof(uint32_t)) {
    uint32_t word = NAN_WORD;
    seq_emulated_fetch(&word, from + at, sizeof word);
    seq_emulated_store(to + at, NULL, word, sizeof word);
  }
}

// Races

// The smallest that holds this thread and those of the access.
static inline Scope scope_with(Access access) {
  uint32_t own = seq_running.thread->number, other = thread_of(access);
  Scope scope = own == other                         ? ONE_THREAD
                : (own ^ other) < SEQ_WARP           ? ONE_WARP
                : (own ^ other) < MOST_BLOCK_THREADS ? ONE_BLOCK
                : own / MOST_BLOCK_THREADS / seq_running.group_blocks ==
                        other / MOST_BLOCK_THREADS / seq_running.group_blocks
                    ? ONE_GROUP
                    : ALL_THREADS;
  return scope > scope_of(access) ? scope : scope_of(access);
}

static inline bool is_past(const Memory *memory, Access access) {
  Time time = time_of(access);
  if (time < seq_running.start || time < memory->born) return true;
  const Thread *thread = seq_running.thread;
  Scope scope = scope_with(access);
  return scope == ONE_THREAD || time < (scope == ONE_WARP    ? thread->warp->synced
                                        : scope == ONE_BLOCK ? thread->block->synced
                                        : scope == ONE_GROUP ? thread->block->group_synced
                                                             : 0);
}

static _Noreturn void report_race(const Place *place, const char *does, Access other, const char *did) {
  const char *memory = place->memory == &seq_running.thread->block->shared ? "shared" : "global";
  if (scope_of(other) == COPYING)
    seq_fault("%s %s memory that a copy is filling, with no wait between", does, memory);
  seq_fault("%s %s memory that thread %u of block %u %s, with no barrier between", does, memory,
            thread_of(other) % MOST_BLOCK_THREADS, thread_of(other) / MOST_BLOCK_THREADS, did);
}

static inline Place reach(CUdeviceptr address, uint32_t count, uint32_t alignment, const char *does) {
  Place place = find(address, count);
  if (!place.memory) seq_fault("%s out of bounds", does);
  if (address & ((alignment * sizeof(uint32_t)) - 1))
    seq_fault("%s %u words at an address that is not aligned", does, alignment);
  return place;
}

static inline uint32_t *read_words(Place place, uint32_t count, Scope least) {
  Memory *memory = place.memory;
  for (size_t at = place.first; at < place.first + count; at++) {
    Shadow *shadow = &memory->shadows[at];
    Time written = time_of(shadow->write);
    if (written < memory->born)
      memory->words[at] = NAN_WORD;
    else if (least == ALL_THREADS && written >= seq_running.start)
      seq_fault("reads as a constant what its own launch has written");
    else if (!is_past(memory, shadow->write))
      report_race(&place, "reads", shadow->write, "wrote");
    Scope scope = is_past(memory, shadow->read) ? ONE_THREAD : scope_with(shadow->read);
    shadow->read = access_now(seq_running.thread->number, scope > least ? scope : least);
  }
  return memory->words + place.first;
}

static inline uint32_t *write_words(Place place, uint32_t count, Scope scope) {
  for (Shadow *shadow = place.memory->shadows + place.first, *end = shadow + count; shadow < end; shadow++) {
    if (!is_past(place.memory, shadow->write)) report_race(&place, "writes", shadow->write, "wrote");
    if (!is_past(place.memory, shadow->read)) report_race(&place, "writes", shadow->read, "or another read");
    *shadow = (Shadow){.write = access_now(seq_running.thread->number, scope)};
  }
  return place.memory->words + place.first;
}

void *seq_gpu_read(CUdeviceptr address, uint32_t count) {
  return read_words(reach(address, count, count, "reads"), count, ONE_THREAD);
}

void *seq_gpu_read_constant(CUdeviceptr address, uint32_t count) {
  return read_words(reach(address, count, count, "reads"), count, ALL_THREADS);
}

void *seq_gpu_write(CUdeviceptr address, uint32_t count) {
  return write_words(reach(address, count, count, "writes"), count, ONE_THREAD);
}

CUdeviceptr seq_gpu_shared(void) { return start_of(0); }

// Copies

static void begin_copy(CUdeviceptr to, CUdeviceptr from, uint32_t bytes, uint32_t count) {
  Thread *thread = seq_running.thread;
  uint32_t given = bytes / sizeof(uint32_t);
  if (number_of(to) || !number_of(from)) seq_fault("copies other than from global to shared memory");
  if (given > count || thread->copy_count == MOST_COPIES) seq_fault("copies more than it may at a time");
  Place place = reach(to, count, count, "copies");
  Copy *copy = &thread->copies[thread->copy_count++];
  *copy =
      (Copy){write_words(place, count, COPYING), place.memory->shadows + place.first, .count = (int)count};
  const uint32_t *words = read_words(reach(from, given, given ? count : 1, "reads"), given, ONE_THREAD);
  for (uint32_t i = 0; i < given; i++) copy->words[i] = words[i];
}

void seq_gpu_copy_word(CUdeviceptr to, CUdeviceptr from, uint32_t bytes) { begin_copy(to, from, bytes, 1); }
void seq_gpu_copy_quad(CUdeviceptr to, CUdeviceptr from, uint32_t bytes) { begin_copy(to, from, bytes, 4); }

void seq_gpu_wait_copies(void) {
  Thread *thread = seq_running.thread;
  for (const Copy *copy = thread->copies; copy < thread->copies + thread->copy_count; copy++)
    for (int i = 0; i < copy->count; i++) {
      copy->to[i] = copy->words[i];
      copy->shadows[i].write = access_now(thread->number, ONE_THREAD);
    }
  thread->copy_count = 0;
}
