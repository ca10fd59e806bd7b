// What a streaming library promises to a real-time caller.
#include "libraries/common.h"

LIBRARY_SUITE(streaming);

static void build_caller(const char *program) {
  shell_ok("seqc build %s --emit shared --name m -o m.so && cc -O1 -D_GNU_SOURCE -I. " CALLERS
           "/realtime.c ./m.so -lm -o realtime",
           program);
}

Test(streaming, never_allocates_locks_or_calls_the_system) {
  make_amplifier_weights();
  static const char *const builds[] = {
      "amplifier.seq --weights amplifier.safetensors",
      "amplifier.seq --weights amplifier.safetensors --cpu native --precision int8"};
  for (int i = 0; i < COUNT_OF(builds); i++) {
    build_caller(builds[i]);
    EXPECT_TEXT(shell_ok("nm -Du m.so | awk '$1 == \"U\" { print $2 }' | grep -v '^memcpy@' | cut -d @ -f 1"),
                "memset\n");
    EXPECT_TEXT(shell_ok("objdump -d --no-show-raw-insn m.so | cut -f 2 | grep -Eo '^(lock|syscall|int "
                         "|ldmxcsr)' | sort -u"),
                "ldmxcsr\n");
    shell_ok("./realtime sealed");
  }
  cr_expect_eq(shell("./realtime unsealed").status, 128 + 9, "the seal does not hold");
}

Test(streaming, ignores_the_callers_floating_point_mode_and_restores_it) {
  make_amplifier_weights();
  build_caller("amplifier.seq --weights amplifier.safetensors");
  shell_ok("./realtime mode");
}

Test(streaming, states_run_at_once_and_can_be_copied) {
  make_amplifier_weights();
  build_caller("amplifier.seq --weights amplifier.safetensors --cpu native");
  shell_ok("./realtime threads && ./realtime fork");
}

// Denormals are what would make silence slow.
Test(streaming, a_fading_state_passes_over_the_denormals) {
  build_caller("fade.seq");
  shell_ok("./realtime silence");
}

Test(streaming, keeps_its_promises_on_arm) {
  require_tools(HAS_ARM);
  shell_ok("seqc build fade.seq --emit static --target aarch64-linux-gnu --name m -o m.a");
  shell_ok("aarch64-linux-gnu-gcc -static -O1 -D_GNU_SOURCE -I. " CALLERS "/realtime.c m.a -lm -o realtime");
  shell_ok("for promise in mode silence fork; do qemu-aarch64 ./realtime $promise || exit; done");
}

Test(streaming, takes_and_gives_the_units_of_the_training_data) {
  write_file("units.seq",
             "model Units(x: series[2](standardize: true)) -> y: series[1](standardize: true) along x {\n"
             "  return dense[1](GRU[3](x), previous(y))\n}\n");
  write_file("log.jsonl", "{\"x\": [[100, 1], [300, 2], [200, 6]], \"y\": [[-50], [-70], [-20]]}\n");
  shell_ok("seqc run units.seq train --data log.jsonl --updates 0 --weights w && seqc build units.seq --emit "
           "static --calls both --weights w");
  write_file(
      "main.c",
      "#include \"libunits.h\"\n#include <stdio.h>\nint main(void) {\n"
      "  static _Alignas(64) char state[UNITS_STATE_SIZE];\n  float x[] = {100, 1, 300, 2, 200, 6}, y[3];\n"
      "  units_result whole;\n  units_reset(state);\n  units_process(state, x, y, 3);\n"
      "  if (units_predict(x, 3, NULL, &whole)) return 1;\n"
      "  for (int i = 0; i < 6; i++) printf(\"%.9g \", i < 3 ? y[i] : whole.numbers[i - 3]);\n}\n");
  expect_numbers(
      shell_ok("cc main.c libunits.a -lm && ./a.out"),
      shell_ok("for twice in 1 2; do seqc run units.seq predict --weights w --data log.jsonl; done"), 1e-4);
}

Test(streaming, a_model_that_looks_ahead_is_refused_at_the_equation_that_does) {
  static const char *const cases[][2] = {
      {"Bidirectional[GRU[1]](x)[0:1]",
       "ahead.seq:3:15: error: `reverse` here looks ahead along `x`, so the model cannot stream"},
      {"shift(x, -1)", "ahead.seq:3:15: error: `shift` here looks ahead"},
      {"x - mean(x, over: x)", "ahead.seq:3:19: error: a reduction here looks ahead"},
      {"x / length(x)", "ahead.seq:3:19: error: `length` here looks ahead"},
      {"Global[Dot](x, x)", "ahead.seq:3:"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    shell_ok("printf 'model Ahead(x: series[1]) -> y: series[1] along x {\\n  let early = shift(x, 2)\\n  "
             "let later = %s\\n"
             "  return early + later\\n}\\n' >ahead.seq",
             cases[i][0]);
    expect_refusal(1, "seqc build ahead.seq --emit shared", cases[i][1]);
  }
  shell_ok("! ls libahead.* && seqc build ahead.seq --emit shared --calls whole && grep -q ahead_predict "
           "libahead.h");
  expect_refusal(1, "seqc build reverse.seq --emit shared --calls stream",
                 "Reverse cannot stream, as `letters` does not lie along `word`");
}

Test(streaming, a_loss_may_look_ahead) {
  write_file("smooth.seq", "model Smooth(x: series[1]) -> y: series[1] along x {\n  return 2 * x\n"
                           "  loss sum((2 * x - y) ^ 2) / mean(sum(y ^ 2), over: x)\n}\n");
  shell_ok("seqc build smooth.seq --emit static && grep -q smooth_process libsmooth.h");
}

Test(streaming, a_state_past_the_limit_is_refused) {
  write_file("echo.seq", "model Echo(x: series[512]) -> y: series[512] along x = shift(x, 1000000)\n");
  expect_refusal(1, "seqc build echo.seq --emit static",
                 "a stream's state would take 2112 MiB, and the limit is 1024");
  write_file("end.seq", "model End(x: series[512]) -> y: [512] = last(shift(x, 1000000))\n");
  EXPECT_TEXT(
      shell_ok("seqc build end.seq --emit static && grep -Eo 'end_(reset|predict)' libend.h | sort -u"),
      "end_predict\n");
}
