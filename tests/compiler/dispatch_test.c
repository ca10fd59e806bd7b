// A default x86-64 library on processors of each kind, for which it has kernels over one copy of the weights.
#include "compiler/shipped.h"
#include "support/expect.h"
#include "support/shell.h"
#include "support/tools.h"

TestSuite(dispatch, .init = scratch_enter, .fini = scratch_leave);

// QEMU has no AVX-512, so that is left to this machine.
static const Platform processors[] = {ON_X86 ":qemu64", ON_X86 ":Haswell", ON_X86};

static void expect_choice(Platform platform, const char *instructions) {
  write_file("choice.c",
             "#include \"caller.h\"\n#include \"libm_.h\"\nint main(void) { puts(m_instructions()); }\n");
  const char *found = shell_ok(RUN_ON " %s choice.c libm_.a", platform);
  cr_expect_str_eq(found, instructions, "%s gets %s", platform, found);
}

static void expect_each_within(const Trial *trial, const char *flags, double most) {
  require_tools("command -v qemu-x86_64");
  ship_library(trial, (Shipping){ON_X86, flags, true});
  for (int i = 0; i < COUNT_OF(processors); i++)
    for (int streams = 0; streams < 2; streams++) {
      Shipping shipping = {processors[i], flags, streams};
      double gap = measure_gap(trial, shipping, call_library(trial, shipping));
      cr_expect_leq(gap, most, "%s is %g off on %s", streams ? "a stream" : "a prediction", gap,
                    processors[i]);
    }
}

Test(dispatch, each_processor_gets_its_widest_kernels_and_they_agree) {
  Trial *trial = open_for_shipping(SOURCE_DIR "/tests/systems/amplifier.seq");
  expect_each_within(trial, "--calls both", 1e-4);
  trial_close(trial);
  expect_choice(processors[0], "SSE2\n");
  expect_choice(processors[1], "AVX2\n");
  if (machine_runs("x86-64-v4")) expect_choice(ON_X86, "AVX-512\n");
  // AVX2 is not enough without FMA, nor where the system does not save its registers.
  expect_choice(ON_X86 ":IvyBridge", "SSE2\n");
  expect_choice(ON_X86 ":Haswell,-fma", "SSE2\n");
  expect_choice(ON_X86 ":Haswell,-xsave", "SSE2\n");
}

Test(dispatch, int8_is_exact_on_each) {
  Trial *trial = open_exact_product();
  expect_each_within(trial, "--calls both --precision int8", 0);
  trial_close(trial);
}
