// Checks what each system asks of a library, on the streams of amplifier.seq and deep.seq. Prints each
// promise that is broken.
#include "caller.h"

#include <stdbool.h>

// In place of the headers that seqc writes.
void m_reset(void *state), m_process(void *state, const float *in, float *out, size_t count);
void deep_reset(void *state), deep_process(void *state, const float *in, float *out, size_t count);
size_t m_state_size(void), deep_state_size(void);

enum { COUNT = 1200, LOUD = 100 };

static _Alignas(64) union {
  int64_t position;
  char bytes[1 << 16];
} state;
static float in[COUNT], out[COUNT][2], wanted[COUNT][2];

static void play(void) {
  m_reset(&state);
  m_process(&state, in, *out, COUNT);
}

static bool is_as_wanted(void) { return !memcmp((void *)out, (void *)wanted, sizeof out); }

// Floating-point modes. The odd one rounds up and has the flag of a division by zero, and on x86 it traps.

#if defined(__x86_64__)
static const uint32_t usual_mode = 0x1f80, odd_mode = 0x4004;
static void set_mode(uint32_t mode) { __asm__ volatile("ldmxcsr %0" : : "m"(mode)); }
static uint32_t get_mode(void) {
  uint32_t mode = 0;
  __asm__ volatile("stmxcsr %0" : "=m"(mode));
  return mode;
}
#elif defined(__aarch64__)
static const uint32_t usual_mode = 0, odd_mode = 0x400002;
static void set_mode(uint64_t mode) {
  __asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1" : : "r"(mode & ~0xffULL), "r"(mode & 0xff));
}
static uint32_t get_mode(void) {
  uint64_t control = 0, status = 0;
  __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(control), "=r"(status));
  return (uint32_t)(control | status);
}
#else
static const uint32_t usual_mode = 0, odd_mode = 0x400002;
static void set_mode(uint32_t mode) { __asm__ volatile("vmsr fpscr, %0" : : "r"(mode)); }
static uint32_t get_mode(void) {
  uint32_t mode = 0;
  __asm__ volatile("vmrs %0, fpscr" : "=r"(mode));
  return mode;
}
#endif

static bool keeps_mode(void) {
  set_mode(odd_mode);
  play();
  uint32_t found = get_mode();
  set_mode(usual_mode);
  return found == odd_mode && is_as_wanted();
}

static bool falls_silent(void) {
  for (int i = 0; i < COUNT; i++)
    if (wanted[i][1] > 0 && wanted[i][1] < 0x1p-126F) return false;
  return wanted[LOUD][1] > 0 && wanted[COUNT - 1][1] == 0;
}

// Calling conventions

#ifdef _WIN32
#define EACH_SAVED(instruction) ".irp n, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n" instruction "\n.endr\n"

static bool keeps_registers(void) {
  static float registers[16][4];
  memcpy(registers, in, sizeof registers);
  __asm__ volatile(
      EACH_SAVED("movups \\n * 16(%0), %%xmm\\n") "call *%1\n" EACH_SAVED("movups %%xmm\\n, \\n * 16(%0)")
      :
      : "S"(registers), "D"(play)
      : "rax", "rcx", "rdx", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6",
        "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "memory", "cc");
  return !memcmp(registers, in, sizeof registers);
}
#endif

// From the C code, a debugger must find its way through the kernel and `process` to their caller.
enum { LEAST_FRAMES = 4, MOST_FRAMES = 16 };
static void *outer_return;
static bool found_caller;

void inspect_stack(void);
void inspect_stack(void) {
  void *returns[MOST_FRAMES] = {0};
#if defined(_WIN32)
  unsigned short RtlCaptureStackBackTrace(unsigned long skip, unsigned long most, void **returns, void *hash);
  RtlCaptureStackBackTrace(1, MOST_FRAMES, returns, NULL);
#elif defined(__APPLE__) || defined(__aarch64__)
  void **frame = __builtin_frame_address(0);
  for (int i = 0; i < MOST_FRAMES && (returns[i] = frame[1]) != outer_return; i++) frame = *frame;
#else
  returns[LEAST_FRAMES] = outer_return; // such a system promises nothing
#endif
  found_caller = false;
  for (int i = LEAST_FRAMES; i < MOST_FRAMES; i++) found_caller |= returns[i] == outer_return;
}

// Long streams

// Half way through its loud part, the stream is moved on by whole turns of all its rings.
__attribute__((noinline)) static void play_deep(int64_t skipped) {
  outer_return = __builtin_return_address(0);
  deep_reset(&state);
  deep_process(&state, in, *out, LOUD / 2);
  state.position += skipped;
  for (int i = 0; i < 4; i++) deep_process(&state, in, *out + (LOUD * (i + 1)), LOUD);
}

static bool passes(int64_t position) {
  enum { TURN = 3 * 128 };
  memset(out, 0, sizeof out);
  play_deep(0);
  memcpy(wanted, out, sizeof out);
  play_deep((position - LOUD / 2) / TURN * TURN);
  return state.position > position && wanted[LOUD][0] != 0 && is_as_wanted();
}

int main(void) {
  if (m_state_size() > sizeof state || deep_state_size() > sizeof state) return 1;
  for (int i = 0; i < LOUD; i++) in[i] = (float)(1 + (i * i % 17)) / 19;
  set_mode(usual_mode);
  play();
  memcpy(wanted, out, sizeof out);
  if (!keeps_mode()) puts("the caller's mode matters, or does not come back");
  if (!falls_silent()) puts("denormals are not flushed");
#ifdef _WIN32
  if (!keeps_registers()) puts("xmm6 to xmm15 are not kept");
#endif
  if (!passes(1LL << 31) || !passes(1LL << 32) || !passes(3LL << 32)) puts("a long stream goes wrong");
  if (!found_caller) puts("the stack cannot be walked");
  puts("checked");
  return 0;
}
