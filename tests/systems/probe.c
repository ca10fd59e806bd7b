// Runs the stack probe of Windows libraries under Linux, on a stack that grows only as Windows's does: by the
// page below the lowest so far. Exits 0 if the probe makes room for each frame, and keeps the arguments.
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 32 };

static char *volatile lowest;

static void grow(int signal, siginfo_t *fault, void *context) {
  (void)signal, (void)context;
  char *touched = fault->si_addr;
  if (touched < lowest - PAGE || touched >= lowest) _exit(2);
  lowest -= PAGE;
  mprotect(lowest, PAGE, PROT_READ | PROT_WRITE);
}

static int keeps_registers(const char *top, long bytes) {
  long size = bytes, first = 1, second = 2;
  register long third __asm__("r8") = 3, fourth __asm__("r9") = 4;
  __asm__ volatile("xchg %%rsp, %%rbx\n\tcall seq_probe_stack\n\txchg %%rsp, %%rbx"
                   : "+b"(top), "+a"(size), "+c"(first), "+d"(second), "+r"(third), "+r"(fourth)
                   :
                   : "r10", "r11", "memory", "cc");
  return size == bytes && first == 1 && second == 2 && third == 3 && fourth == 4;
}

int main(void) {
  static char handler_stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = grow, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
  char *stack = mmap(NULL, PAGES * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  static const long frames[] = {PAGE, PAGE + 8, 2 * PAGE - 8, 2 * PAGE, 2 * PAGE + 8, 25 * PAGE + 1000};
  static const long used[] = {0, 8, 16, PAGE / 2, PAGE - 8};
  for (size_t i = 0; i < sizeof frames / sizeof *frames; i++)
    for (size_t j = 0; j < sizeof used / sizeof *used; j++) {
      mprotect(stack, PAGES * PAGE, PROT_NONE);
      lowest = stack + (PAGES * PAGE);
      const char *top = lowest - used[j], *bottom = top - frames[i];
      if (!keeps_registers(top, frames[i]) || bottom < lowest || bottom >= lowest + PAGE) return 1;
    }
  return 0;
}
