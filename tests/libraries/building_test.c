// The files that `--emit static|shared` makes, and what it refuses.
#include "libraries/common.h"

LIBRARY_SUITE(building);

#define AMPLIFIER "seqc build amplifier.seq --weights amplifier.safetensors "

Test(building, an_lstm_of_32_is_small_and_exports_only_its_own_names) {
  make_amplifier_weights();
  shell_ok(AMPLIFIER "--emit shared && " AMPLIFIER "--emit static && strip libamplifier.so");
  cr_expect_lt(NUMBER("wc -c <libamplifier.so"), 100000);
  const char *names = "amplifier_instructions\namplifier_process\namplifier_reset\namplifier_"
                      "settle\namplifier_settle_at\namplifier_state_size\namplifier_step\n";
  EXPECT_TEXT(shell_ok("nm -D --defined-only -j libamplifier.so"), names);
  EXPECT_TEXT(shell_ok("nm -g --defined-only -j libamplifier.a"), names);
  EXPECT_TEXT(shell_ok("objdump -d libamplifier.so | grep -o '%%[xyz]mm' | sort -u | xargs"),
              "%xmm %ymm %zmm\n");
  EXPECT_TEXT(shell_ok(AMPLIFIER
                       "--emit shared --cpu x86-64 && objdump -d libamplifier.so | grep -c '%%[yz]mm'; true"),
              "0\n");
}

Test(building, every_set_of_kernels_reads_one_copy_of_the_weights) {
  write_file("wide.seq", "model Wide(x: series[500]) -> y: series[500] along x = dense[500](x)\n");
  shell_ok("for port in x y; do seq -s , 500 | sed \"s/.*/\\\"$port\\\": [[&]]/\"; done | paste -sd , | sed "
           "'s/.*/{&}/' >wide.jsonl &&"
           "seqc run wide.seq train --data wide.jsonl --updates 0 --weights w && seqc build wide.seq --emit "
           "static --weights w");
  cr_expect_lt(NUMBER("wc -c <libwide.a"), 1.1 * 500 * 500 * sizeof(float));
}

Test(building, an_lstm_of_32_fits_a_cortex_m7) {
  require_tools("command -v clang-19");
  make_amplifier_weights();
  shell_ok(AMPLIFIER "--emit static --target thumbv7em-none-eabihf --cpu cortex-m7");
  cr_expect_lt(NUMBER("llvm-size-19 libamplifier.a | awk 'NR == 2 { print $4 }'"), 40000);
  cr_expect_lt(NUMBER("awk '$2 == \"AMPLIFIER_STATE_SIZE\" { print $3 }' libamplifier.h"), 1800);
}

Test(building, a_library_that_predicts_needs_only_libc_and_libm_and_cannot_print_or_exit) {
  shell_ok("seqc build tag.seq --weights tag.safetensors --emit shared");
  EXPECT_TEXT(shell_ok("objdump -p libtag.so | awk '$1 == \"NEEDED\" { print $2 }' | sort"),
              "libc.so.6\nlibm.so.6\n");
  EXPECT_TEXT(shell_ok("nm -D --defined-only -j libtag.so | grep -v '^tag_'; true"), "");
  EXPECT_TEXT(shell_ok("nm -Du libtag.so | awk '$1 == \"U\" { print $2 }' | cut -d @ -f 1 |"
                       " grep -Ev "
                       "'^(mem.*|strlen|bsearch|.*alloc|free|expf?|f(max|min)|log.*|nextafterf|pow|__stack_"
                       "chk_fail)$'; true"),
              "");
}

Test(building, models_link_into_one_program_of_c_or_cpp) {
  require_tools("command -v c++");
  make_amplifier_weights();
  shell_ok(AMPLIFIER "--emit static && seqc build fade.seq --emit static && seqc build tag.seq --weights "
                     "tag.safetensors --emit static &&"
                     "seqc build tag.seq --weights tag.safetensors --emit static --name twin -o libtwin.a");
  write_file("main.c", "#include \"libamplifier.h\"\n#include \"libfade.h\"\n#include \"libtag.h\"\n#include "
                       "\"libtwin.h\"\n#include \"libtag.h\"\n"
                       "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\nint main(void) {\n"
                       "  void *one = aligned_alloc(64, amplifier_state_size()), *two = aligned_alloc(64, "
                       "fade_state_size());\n"
                       "  float x[3] = {0.5f, -0.25f, 1}, y[3], z[3];\n  tag_result a;\n  twin_result b;\n"
                       "  amplifier_reset(one), fade_reset(two), amplifier_process(one, x, y, 3), "
                       "fade_process(two, x, z, 3);\n"
                       "  for (int i = 0; i < 6; i++) printf(\"%.9g \", (double)(i < 3 ? y[i] : z[i - 3]));\n"
                       "  return tag_predict(\"the cat\", NULL, &a) || twin_predict(\"the cat\", NULL, &b) "
                       "|| strcmp(a.text, b.text);\n}\n");
  const char *wanted = shell_ok("seqc run amplifier.seq predict --weights amplifier.safetensors --data "
                                "signal.jsonl; echo 0.5 0.245 1.24255");
  expect_numbers(shell_ok("cc -std=c11 " STRICT " main.c lib*.a -lm && ./a.out"), wanted, 1e-6);
  expect_numbers(shell_ok("c++ -std=c++11 " STRICT " -x c++ main.c -x none lib*.a && ./a.out"), wanted, 1e-6);
}

Test(building, any_names_give_a_header_that_compiles) {
  write_file("names.seq", "model Verstärker(σ: series[1], state: [1], State: [1]) -> out: series[1] along σ "
                          "= σ + state + State\n");
  expect_refusal(1, "seqc build names.seq --emit static",
                 "`Verstärker` cannot start the names of a C library");
  expect_refusal(1, "seqc build names.seq --emit static --name 'a;b'", "`a;b` cannot start");
  shell_ok(
      "seqc build names.seq --emit static --calls both --name amp -o './-my lib.a' && cc -std=c99 " STRICT
      " -x c -fsyntax-only './-my lib.h'");
}

Test(building, a_port_may_be_named_state) {
  write_file("sleep.seq", "model Sleep(x: series[1]) -> state: labels along x = dense[size(state)](x)\n");
  write_file("night.jsonl", "{\"x\": [[1], [2]], \"state\": [\"awake\", \"asleep\"]}\n");
  shell_ok("seqc run sleep.seq train --data night.jsonl --weights w && seqc build sleep.seq --emit static "
           "--calls stream --weights w");
  shell_ok("cc " STRICT " -x c -fsyntax-only libsleep.h && grep -q 'SLEEP_STATE_TOKEN_COUNT 2$' libsleep.h");
  expect_refusal(1, "seqc build fade.seq --emit static --name seq_stream", "`seq_` is taken");
}

Test(building, a_depfile_lists_what_was_read_and_replaces_nothing_that_was_built) {
  shell_ok("cp fade.seq 'my #1.seq' && seqc build 'my #1.seq' --emit static -o x.a --depfile x.d");
  EXPECT_TEXT(read_file("x.d"), "x.a: my\\ \\#1.seq\n");
  expect_refusal(1, "seqc build fade.seq --emit static -o y.a --depfile ./y.h", "--depfile cannot be ./y.h");
  shell_ok("cp fade.seq fade.txt && for twice in 1 2; do seqc build fade.txt --emit ir -o ir --depfile x.d "
           "|| exit; done");
  expect_refusal(1, "seqc build fade.seq -o x --depfile x", "--depfile cannot be x");
  shell_ok("grep -q fade_step y.h && ./x --version");
}

Test(building, nothing_that_was_there_is_lost) {
  make_amplifier_weights();
  write_file("mine.h", "int mine;\n");
  expect_refusal(1, AMPLIFIER "--emit shared -o mine.so",
                 "will not write mine.h: it holds text, not source that seqc wrote");
  expect_refusal(1, AMPLIFIER "--emit shared -o amplifier.safetensors", "it is also an input");
  expect_refusal(1, AMPLIFIER "--emit shared -o fade.seq", "it is a Seq program");
  expect_refusal(1, AMPLIFIER "--emit shared -o lib.h", "the library itself is to have that name");
  shell_ok(AMPLIFIER "--emit shared -o a.so && " AMPLIFIER
                     "--emit shared -o a.so && cp a.so kept && ls >before");
  expect_refusal(1, "seqc build amplifier.seq --emit shared -o a.so --weights tag.safetensors",
                 "tag.safetensors has no tensor `rnn.");
  expect_refusal(1, "seqc build amplifier.seq --emit shared -o a.so", "needs --weights FILE");
  shell_ok("cmp a.so kept && ls | cmp - before && grep -q mine mine.h");
}

Test(building, flags_that_do_not_fit_are_a_bad_command_line) {
  static const char *const cases[][2] = {
      {"--emit shared --target arch64-linux-gnu", "did you mean `aarch64-linux-gnu`?"},
      {"--emit shared --target riscv64-linux-gnu",
       "it takes x86_64-linux-gnu, wasm32-wasi, aarch64-linux-gnu, arm64-apple-macos"},
      {"--emit shared --target x86_64-windows-msvc", "takes that system's linker; give it --emit static"},
      {"--emit static --cpu cortex-m7", "add --target thumbv7em-none-eabihf"},
      {"--emit shared --cpu cortex-a72", "that is an ARM processor; add --target aarch64-linux-gnu"},
      {"--emit shared --target aarch64-linux-gnu --cpu native",
       "no processor of aarch64-linux-gnu is named `native`"},
      {"--emit wasm --cpu znver4", "WebAssembly has only `generic`"},
      {"--emit wasm --target aarch64-linux-gnu", "--emit wasm goes with --target wasm32-wasi"},
      {"--emit wasm --target x86_64-linux-gnu", "--emit wasm goes with --target wasm32-wasi"},
      {"--emit static --target wasm32-wasi", "--emit wasm goes with --target wasm32-wasi"},
      {"--target aarch64-linux-gnu", "--target is for a library"},
      {"--weights w", "--weights is for a library"},
      {"--emit static --mpi", "--mpi is for training"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++)
    expect_refusal(2, shell_ok("printf %%s 'seqc build fade.seq %s'", cases[i][0]), cases[i][1]);
}

Test(building, bf16_is_refused_for_other_architectures) {
  expect_refusal(1, "seqc build fade.seq --emit wasm --precision bf16", "bf16 is only for x86-64");
}

Test(building, a_missing_tool_is_named_with_its_package) {
  expect_refusal(1, "PATH=. " SEQC " build fade.seq --emit static --target aarch64-linux-gnu",
                 "gcc-aarch64-linux-gnu and libc6-dev-arm64-cross");
  expect_refusal(1, "PATH=. " SEQC " build fade.seq --emit wasm",
                 "clang-19, lld-19, wasi-libc and libclang-rt-19-dev-wasm32");
  shell_ok("! ls libfade* && ! ls fade.wasm*");
}

// LLVM aborts on an instruction that a processor lacks, so this holds the table of processors to its own.
Test(building, each_processor_gets_the_dot_products_that_it_has) {
  write_file("dense.seq", "model Dense(x: [32]) -> y: [32] = dense[32](tanh(dense[32](x)))\n");
  static const char *const cases[][3] = {
      {"x86_64", "x86-64 ", "pmaddwd"},
      {"x86_64", "core2 nehalem goldmont sandybridge x86-64-v3 skylake znver3 x86-64-v4 skylake-avx512",
       "pmaddubsw"},
      {"x86_64", "alderlake raptorlake meteorlake arrowlake sierraforest", "vpdpbusd.*ymm"},
      {"x86_64", "cascadelake cooperlake icelake-client tigerlake rocketlake sapphirerapids znver4 znver5",
       "vpdpbusd.*zmm"},
      {"aarch64", "generic cortex-a53 cortex-a57 cortex-a72 cortex-a73", "sadalp"},
      {"aarch64",
       "cortex-a55 cortex-a75 cortex-a76 cortex-a77 cortex-a78 cortex-x1 neoverse-n1 neoverse-n2 neoverse-v1 "
       "neoverse-v2 apple-m1 apple-m2",
       "sdot"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++)
    EXPECT_TEXT(shell_ok("for cpu in %s; do seqc build dense.seq --emit asm --precision int8 --target "
                         "%s-linux-gnu --cpu $cpu 2>&1 | grep -q '%s' ||"
                         " echo $cpu; done",
                         cases[i][1], cases[i][0], cases[i][2]),
                "");
}

#ifndef SEQ_SANITIZED // qemu cannot map AddressSanitizer's shadow
Test(building, an_executable_says_which_instructions_the_processor_lacks) {
  require_tools("command -v qemu-x86_64");
  write_file("signal.jsonl", "{\"x\": [[1], [0]]}\n");
  shell_ok("seqc build fade.seq --cpu x86-64-v3 -o v3 && seqc build fade.seq --cpu x86-64-v4 -o v4 && seqc "
           "build fade.seq --cpu x86-64 -o v1");
  expect_refusal(1, "qemu-x86_64 -cpu Nehalem ./v3 predict --data signal.jsonl",
                 "Fade was built for x86-64-v3, but this processor lacks the AVX2 instructions");
  expect_refusal(1, "qemu-x86_64 -cpu max ./v4 predict --data signal.jsonl",
                 "lacks the AVX-512 instructions");
  expect_numbers(shell_ok("qemu-x86_64 -cpu Nehalem ./v1 predict --data signal.jsonl"), "1 0.99", 1e-7);
}
#endif

Test(building, an_illegal_instruction_that_was_not_foreseen_is_explained) {
  shell_ok("seqc build fade.seq --cpu x86-64 -o fade && mkfifo pipe.jsonl");
  expect_refusal(1, "./fade predict --data pipe.jsonl & exec 3>pipe.jsonl; kill -ILL $!; wait $!",
                 "Fade was built for x86-64, and uses an instruction that this processor lacks");
}

// The other tests rely on this. Each build differs from the first in one thing, and so must not be given its
// code.
Test(building, the_object_cache_changes_no_byte) {
  make_amplifier_weights();
  shell_ok("mkdir objects && sed 's/^model Amplifier/model Other/' amplifier.seq >other.seq");
  static const char *const builds[] = {"amplifier.seq", "amplifier.seq -O0", "amplifier.seq --cpu x86-64-v3",
                                       "other.seq"};
  for (size_t i = 0; i < COUNT_OF(builds); i++)
    shell_ok("build() { SEQC_OBJECT_CACHE=$1 seqc build %s --weights amplifier.safetensors --emit shared "
             "--name m -o $2.so; };"
             "build '' plain && build objects first && ls objects >listed && build objects again && ls "
             "objects | cmp - listed && "
             "cmp plain.so first.so && cmp plain.so again.so",
             builds[i]);
  cr_expect_geq(NUMBER("wc -l <listed"), 4);
}
