#include "cli/crash.h"

#include "core/amx.h"
#include "core/machine.h"
#include "seq/instructions.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BUILD_IT_HERE "build it again on this machine, or with --cpu x86-64, and the same weights will serve"

// The processor

#define HAS __builtin_cpu_supports

static int find_instructions(void) {
  return (HAS("ssse3") ? SEQ_SSSE3 : 0) | (HAS("sse4.2") ? SEQ_SSE4_2 : 0) | (HAS("avx") ? SEQ_AVX : 0) |
         (HAS("avx2") && HAS("fma") ? SEQ_AVX2 : 0) |
         (HAS("avx512vl") && HAS("avx512bw") && HAS("avx512dq") ? SEQ_AVX512 : 0) |
         (HAS("avxvnni") ? SEQ_AVX_VNNI : 0) | (HAS("avx512vnni") ? SEQ_AVX512_VNNI : 0) |
         (HAS("avx512bf16") ? SEQ_AVX512_BF16 : 0);
}

bool check_processor(const SeqModel *model, SeqError *error) {
  int missing = model->instructions & ~SEQ_AMX & ~find_instructions();
  if (missing & SEQ_AVX512_BF16)
    return seq_fail(error, SEQ_BAD_FILE,
                    "%s was built with --precision bf16, but this processor lacks the AVX512_BF16 "
                    "instructions; build it again without that flag, and the same weights will serve",
                    model->name);
  if (missing)
    return seq_fail(error, SEQ_BAD_FILE,
                    "%s was built for %s, but this processor lacks the %s instructions; " BUILD_IT_HERE,
                    model->name, model->cpu, seq_instructions_name(missing));
  return !(model->instructions & SEQ_AMX) || seq_claim_amx() ||
         seq_fail(error, SEQ_BAD_FILE,
                  "%s was built for Intel's AMX instructions, which this processor or kernel lacks; build it "
                  "again with --cpu cooperlake, and the same weights will serve",
                  model->name);
}

// Crashes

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
