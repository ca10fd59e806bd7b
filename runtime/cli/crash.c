#include "cli/crash.h"

#include "cli/processor.h"
#include "core/machine.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const SeqModel *crashing_model;

// A signal handler may not use stdio.
static void say(const char *const *texts) {
  while (*texts && write(STDERR_FILENO, *texts, strlen(*texts)) >= 0) texts++;
}

static void blame_c_code(void) {
  const SeqForeign *foreigns = crashing_model->foreigns;
  if (seq_running_foreign >= 0) {
    const SeqForeign *foreign = &foreigns[seq_running_foreign / 2];
    say((const char *[]){"error: `", foreign->name, seq_running_foreign % 2 ? "_backward" : "_forward",
                         "` in ", foreign->file, " crashed", NULL});
  } else {
    say((const char *[]){"error: the model crashed, most likely because C code such as ", foreigns->file,
                         " wrote outside its operands", NULL});
  }
  say((const char *[]){
      "; see that an index is [row][i] with i below that operand's own `size`, and that only a "
      "backward function uses `gradient`\n",
      NULL});
}

static void report_crash(int signal) {
  static _Atomic bool is_reported;
  if (atomic_exchange(&is_reported, true)) pause(); // another thread is about to end the process
  // C code may have trapped on purpose, which is an illegal instruction too.
  if (signal == SIGILL && seq_running_foreign < 0)
    say((const char *[]){"error: ", crashing_model->name, " was built for ", crashing_model->cpu,
                         ", and uses an instruction that this processor lacks; ", BUILD_IT_HERE, "\n", NULL});
  else
    blame_c_code();
  _exit(EXIT_FAILURE);
}

void explain_crashes(const SeqModel *model) {
  static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
  crashing_model = model;
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
    if (model->foreign_count || signals[i] == SIGILL)
      sigaction(signals[i], &(struct sigaction){.sa_handler = report_crash}, NULL);
}
