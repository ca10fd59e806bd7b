// Checks one promise of the streaming library `m`, which has one number in and one out. Exits 0 if it holds.
#include "m.h"

#include <fenv.h>
#include <linux/seccomp.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { COUNT = 20000, LOUD = 1000, THREADS = 4 };

typedef struct {
  _Alignas(M_STATE_ALIGNMENT) char state[M_STATE_SIZE];
  float out[COUNT];
} Run;

static float in[COUNT];
static Run runs[THREADS], wanted;

static void *play(void *argument) {
  Run *run = argument;
  m_reset(run->state);
  m_step(run->state, in, run->out);
  m_process(run->state, in + 1, run->out + 1, COUNT - 1);
  return NULL;
}

static bool is_right(const Run *run) {
  for (int i = 0; i < COUNT; i++)
    if (run->out[i] != wanted.out[i]) return false;
  return true;
}

// From here on, the kernel kills a process that calls it for anything but to read, write or end its thread.
static bool works_sealed(bool misbehaves) {
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0) return false;
  play(runs);
  if (misbehaves) syscall(SYS_getpid);
  return syscall(SYS_exit, !is_right(runs));
}

static bool keeps_mode(void) {
  volatile float smallest = 0x1p-126F;
  fesetround(FE_UPWARD);
  feclearexcept(FE_ALL_EXCEPT);
  feraiseexcept(FE_DIVBYZERO);
  feenableexcept(FE_INEXACT | FE_UNDERFLOW); // which ARM may ignore
  int traps = fegetexcept();
  play(runs);
  bool is_kept =
      fegetround() == FE_UPWARD && fetestexcept(FE_ALL_EXCEPT) == FE_DIVBYZERO && fegetexcept() == traps;
  fedisableexcept(FE_ALL_EXCEPT);
  volatile float denormal = smallest / 4, third = 1 / (smallest * 0x3p126F);
  return is_kept && denormal > 0 && third == 0x1.555556p-2F && is_right(runs);
}

static bool falls_silent(void) {
  for (int i = 0; i < COUNT; i++)
    if (fpclassify(wanted.out[i]) == FP_SUBNORMAL) return false;
  return wanted.out[LOUD] != 0 && wanted.out[COUNT - 1] == 0;
}

static bool runs_at_once(void) {
  pthread_t threads[THREADS];
  bool ok = true;
  for (int i = 0; i < THREADS; i++)
    if (pthread_create(&threads[i], NULL, play, &runs[i]) != 0) return false;
  for (int i = 0; i < THREADS; i++) ok &= pthread_join(threads[i], NULL) == 0 && is_right(&runs[i]);
  return ok;
}

// The copy goes on in place, after the original is wiped.
static bool forks(void) {
  enum { FORK = 77 };
  m_reset(runs[0].state);
  m_process(runs[0].state, in, runs[1].out, FORK);
  memcpy(runs[1].state, runs[0].state, m_state_size());
  memset(runs[0].state, 0xff, m_state_size());
  memcpy(runs[1].out + FORK, in + FORK, (COUNT - FORK) * sizeof(float));
  m_process(runs[1].state, runs[1].out + FORK, runs[1].out + FORK, COUNT - FORK);
  return is_right(&runs[1]);
}

int main(int argc, char **argv) {
  for (int i = 0; i < LOUD; i++) in[i] = sinf((float)i * (float)i);
  play(&wanted);
  const char *promise = argc == 2 ? argv[1] : "";
  if (!strcmp(promise, "sealed") || !strcmp(promise, "unsealed")) return !works_sealed(*promise == 'u');
  if (!strcmp(promise, "mode")) return !keeps_mode();
  if (!strcmp(promise, "silence")) return !falls_silent();
  if (!strcmp(promise, "threads")) return !runs_at_once();
  return strcmp(promise, "fork") != 0 || !forks();
}
