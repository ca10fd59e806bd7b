// seqc, used as a user would.
#include "core/amx.h"
#include "support/expect.h"
#include "support/shell.h"

#include <stdbool.h>

static void enter(void) {
  scratch_enter();
  write_file("scale.seq", "const K = 2\nmodel Scale(x: [1]) -> y: [1] = K * x\n");
}

TestSuite(seqc, .init = enter, .fini = scratch_leave);

#define PRONOUNCE "'" SOURCE_DIR "/examples/pronounce/pronounce.seq'"

// What a build of Scale makes of 3.
static const char *scale_three(const char *command) {
  return shell_ok("echo '3\t0' >d.tsv && %s train --data d.tsv --updates 0 --weights w && %s predict "
                  "--weights w --data d.tsv",
                  command, command);
}

Test(seqc, build_names_the_executable_after_the_file) {
  EXPECT_TEXT(shell_ok("seqc build scale.seq 2>&1 && ls"), "scale\nscale.seq\n");
  EXPECT_TEXT(scale_three("./scale"), "[6.0]\n");
}

Test(seqc, an_executable_needs_neither_llvm_nor_the_data_libraries) {
  const char *needed = shell_ok("seqc build scale.seq && readelf --dynamic scale | grep NEEDED");
  EXPECT_PART(needed, "libc.so");
  static const char *const unwanted[] = {"LLVM", "jansson", "utf8proc", "libz.", "blas"};
  for (int i = 0; i < COUNT_OF(unwanted); i++) cr_expect_null(strstr(needed, unwanted[i]), "%s", needed);
}

Test(seqc, paths_may_hold_spaces_and_accents) {
  shell_ok("mkdir 'mes modèles' && cp scale.seq 'mes modèles/à l.seq' && seqc build 'mes modèles/à l.seq' -o "
           "'-é x'");
  EXPECT_TEXT(scale_three("'./-é x'"), "[6.0]\n");
}

Test(seqc, a_constant_is_overridden_with_a_number_or_a_definition) {
  shell_ok("seqc build scale.seq -D K=-0.5 -o m");
  EXPECT_TEXT(scale_three("./m"), "[-1.5]\n");
  write_file("apply.seq", "const F = abs\nfn square(x) = x * x\nmodel Apply(x: [1]) -> y: [1] = F(x)\n");
  EXPECT_TEXT(scale_three("seqc run apply.seq -DF=square"), "[9.0]\n");
}

Test(seqc, run_builds_once_for_each_program) {
  EXPECT_TEXT(scale_three("seqc run scale.seq"), "[6.0]\n");
  // With no linker to be found, only the cache can serve.
  EXPECT_TEXT(scale_three("env PATH= " SEQC " run scale.seq"), "[6.0]\n");
  EXPECT_TEXT(scale_three("seqc run scale.seq -D K=3"), "[9.0]\n");
  shell_ok("sed -i s/2/4/ scale.seq");
  EXPECT_TEXT(scale_three("seqc run scale.seq"), "[12.0]\n");
}

Test(seqc, run_notices_a_change_in_an_import) {
  write_file("main.seq", "import \"k.seq\"\nmodel Scale(x: [1]) -> y: [1] = K * x\n");
  write_file("k.seq", "const K = 5\n");
  EXPECT_TEXT(scale_three("seqc run main.seq"), "[15.0]\n");
  write_file("k.seq", "const K = 6\n");
  EXPECT_TEXT(scale_three("seqc run main.seq"), "[18.0]\n");
}

Test(seqc, without_optimisation_each_operation_is_a_kernel) {
  EXPECT_TEXT(scale_three("seqc run scale.seq -O0"), "[6.0]\n");
  const char *fused = "--emit ir | grep -c '^ *sweep.*%.*%'";
  EXPECT_TEXT(shell("seqc build " PRONOUNCE " -O0 %s", fused).out, "0\n");
  shell_ok("seqc build " PRONOUNCE " %s", fused);
  EXPECT_PART(shell("seqc build scale.seq -O2").err, "fully optimised unless -O0 is given");
}

Test(seqc, emits_each_stage) {
  EXPECT_PART(shell_ok("seqc build scale.seq --emit ast"), "Scale");
  const char *ir = shell_ok("seqc build " PRONOUNCE " --emit ir");
  EXPECT_PART(ir, "\nplan train\n");
  EXPECT_PART(ir, "backward along phones\n");
  EXPECT_PART(ir, "weight writer.context.scores.v");
  EXPECT_PART(shell_ok("seqc build scale.seq --emit llvm --cpu x86-64-v3"), "@seq_model =");
  // The assembly is complete enough to assemble.
  EXPECT_PART(shell_ok("seqc build scale.seq --emit asm -o m.s && cc -c m.s && nm m.o"), " seq_model\n");
}

Test(seqc, each_processor_gets_its_widest_vectors_and_no_calls_to_libm) {
  static const struct {
    const char *cpu, *product, *absent;
  } cases[] = {{"x86-64", "mulps.*%xmm", "%ymm"},
               {"x86-64-v3", "vfmadd.*ps.*%ymm", "%zmm"},
               {"x86-64-v4", "vfmadd.*ps.*%zmm", "\tmulps"}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    shell_ok("seqc build " PRONOUNCE " --emit asm --cpu %s -o m.s && grep -q '%s' m.s", cases[i].cpu,
             cases[i].product);
    EXPECT_TEXT(shell("grep -E -m3 '%s|call.*(exp|tanh|log)' m.s", cases[i].absent).out, "");
  }
}

// Keeping the last instead makes the time to merge them grow with the square of their number.
Test(seqc, of_equal_kernels_the_first_is_kept) {
  write_file("deep.seq", "model Deep(x: [4]) -> y: [4] {\n let h[0] = x\n"
                         " let h[k in 1..30] = tanh(dense[4](h[k - 1]))\n return h[30]\n}\n");
  EXPECT_TEXT(shell_ok("seqc build deep.seq --emit llvm | grep '^define' | grep -o -m1 'outer:h[.0-9]*'"),
              "outer:h.30\n");
}

Test(seqc, bf16_is_built_only_for_a_processor_that_has_it) {
  write_file("layer.seq", "model Layer(x: [40]) -> y: [40] = dense[40](x)\n");
  shell_ok(
      "seqc build layer.seq --cpu znver4 --precision bf16 --emit asm -o m.s && grep -q 'vdpbf16ps.*zmm' m.s");
  shell_ok("seqc build layer.seq --cpu sapphirerapids --precision bf16 --emit asm -o m.s && grep -q "
           "tdpbf16ps m.s");
  Outcome outcome = shell("seqc build layer.seq --cpu x86-64-v4 --precision bf16");
  cr_expect_eq(outcome.status, 1);
  EXPECT_PART(outcome.err,
              "needs the AVX512_BF16 instructions, which the chosen processor (x86-64-v4) lacks");
  outcome = shell("seqc build layer.seq --precision bf61");
  cr_expect_eq(outcome.status, 2);
  EXPECT_PART(outcome.err, "--precision takes f32, bf16, bf16-emulated, tf32 or int8, found `bf61`");

  bool has_it = __builtin_cpu_supports("avx512bf16");
  outcome = shell("seqc run layer.seq --precision bf16 bench --seconds 0");
  cr_expect_eq(outcome.status, !has_it);
  EXPECT_PART(has_it ? outcome.out : outcome.err, has_it ? "positions_per_second" : "which this processor (");
  outcome = shell("seqc run layer.seq --cpu cooperlake --precision bf16 bench --seconds 0");
  cr_expect_eq(outcome.status, !has_it);
  if (!has_it)
    EXPECT_PART(outcome.err, "error: Layer was built with --precision bf16, but this processor lacks");
  outcome = shell("seqc run layer.seq --cpu sapphirerapids --precision bf16 bench --seconds 0");
  cr_expect_eq(outcome.status, !seq_claim_amx());
  if (has_it && outcome.status)
    EXPECT_PART(outcome.err, "error: Layer was built for Intel's AMX instructions");
}

Test(seqc, run_keeps_a_build_for_each_precision_and_weights_pass_between_them) {
  write_file("third.seq", "model Third(x: [1]) -> y: [3] = dense[3](x, init: 1 / 3)\n");
  shell_ok("seqc run third.seq --precision bf16-emulated train --updates 0 --weights w");
  EXPECT_PART(shell_ok("echo 1 | seqc run third.seq predict --weights w"), "[0.333333343, ");
  EXPECT_PART(shell_ok("echo 1 | seqc run third.seq --precision bf16-emulated predict --weights w"),
              "[0.333984375, ");
}

Test(seqc, an_error_shows_its_place_its_line_and_a_caret) {
  write_file("bad.seq", "model M(x: [2]) -> y: [2] {\n  let σ = tahn(x)\n  return σ\n}\n");
  const char *message = "bad.seq:2:11: error: nothing is named `tahn` here\n"
                        "  2 |   let σ = tahn(x)\n"
                        "    |           ^^^^\n"
                        "help: did you mean `tanh`?\n";
  expect_failure(1, "seqc check bad.seq", message);
  expect_failure(1, "seqc run bad.seq gradcheck", message);
  write_file("bad", "\177ELF, an earlier build");
  expect_failure(1, "seqc build bad.seq", message);
  EXPECT_TEXT(read_file("bad"), "\177ELF, an earlier build");
  Outcome outcome = shell("seqc check bad.seq --json");
  cr_expect_eq(outcome.status, 1);
  EXPECT_TEXT(
      outcome.out,
      "{\"severity\": \"error\", \"message\": \"nothing is named `tahn` here\", \"file\": \"bad.seq\", "
      "\"line\": 2, \"column\": 11, \"notes\": [], \"help\": \"did you mean `tanh`?\"}\n");
}

Test(seqc, an_error_inside_the_prelude_is_blamed_on_the_users_call) {
  write_file("bad.seq", "model M(x: series[2], q: [3]) -> y: [2] = Global[Dot](q, x)\n");
  Outcome outcome = shell("seqc check bad.seq");
  cr_expect_eq(outcome.status, 1);
  cr_expect_eq(strstr(outcome.err, "bad.seq:1:43: error: "), outcome.err, "%s", outcome.err);
  EXPECT_PART(outcome.err, "note: in `Dot`, here\n");
}

Test(seqc, check_is_silent_about_a_right_program_and_passes_a_warning) {
  EXPECT_TEXT(shell_ok("seqc check scale.seq 2>&1 && seqc check - <scale.seq 2>&1"), "");
  write_file("gate.seq", "model M(x: [1]) -> y: [1] {\n  gate g = x\n  return g\n}\n");
  Outcome outcome = shell("seqc check gate.seq");
  cr_expect_eq(outcome.status, 0);
  EXPECT_PART(outcome.err, "gate.seq:2:12: warning: ");
}

Test(seqc, a_file_saved_on_windows_is_the_same_program) {
  const char *clean = shell_ok("seqc build " PRONOUNCE " --emit ir");
  shell_ok("{ printf '\\357\\273\\277'; sed 's/$/\\r/; s/^  /\\t/' " PRONOUNCE
           " | head -c -2; } >windows.seq");
  EXPECT_TEXT(shell_ok("seqc build windows.seq --emit ir"), clean);
}

Test(seqc, a_file_that_is_not_utf8_gets_one_message) {
  static const char *const encodings[] = {"UTF-16", "UTF-16BE", "LATIN1"};
  for (int i = 0; i < COUNT_OF(encodings); i++) {
    Outcome outcome = shell("printf 'const é = 1\\nconst è = 2\\n' | iconv -f UTF-8 -t %s >x.seq && seqc "
                            "check x.seq 2>err; echo $?; grep -o 'error: .*' err",
                            encodings[i]);
    EXPECT_TEXT(outcome.out, "1\nerror: this file is not UTF-8 text\n");
  }
}

Test(seqc, files_that_cannot_be_used_exit_1) {
  expect_failure(1, "seqc build none.seq", "seqc: error: cannot read none.seq: No such file or directory\n");
  expect_failure(1, "seqc build scale.seq -o no/m",
                 "seqc: error: cannot write no/m: No such file or directory\n");
  expect_failure(1, "seqc build scale.seq -o ./scale.seq",
                 "seqc: error: cannot write ./scale.seq: it is one of the program's own files\nhelp: name "
                 "another with -o\n");
  EXPECT_PART(shell("touch empty.seq && seqc build empty.seq").err, "this file has no `model` to build");
}

Test(seqc, a_bad_command_line_exits_2_and_suggests_the_nearest) {
  expect_failure(2, "seqc biuld scale.seq",
                 "seqc: error: there is no command `biuld`\nhelp: did you mean `build`?\n");
  expect_failure(2, "seqc build scale.seq --emitt ir",
                 "seqc: error: `seqc build` has no option `--emitt`\nhelp: did you mean `--emit`?\n");
  expect_failure(2, "seqc build scale.seq --cpu haswel",
                 "seqc: error: --cpu: no processor is named `haswel`\nhelp: did you mean `haswell`?\n");
  expect_failure(2, "seqc build scale.seq -D k=1",
                 "seqc: error: -D k=1: scale.seq has no constant `k`\nhelp: did you mean `K`?\n");
  expect_failure(2, "seqc build scale.seq -o", "seqc: error: -o needs a value: -o OUT\n");
  expect_failure(2, "seqc build scale.seq -D K=", "seqc: error: -D takes NAME=VALUE, found `K=`\n");
  cr_expect_eq(shell("seqc").status, 2);
}

Test(seqc, help_has_an_example) {
  static const char *const commands[] = {
      "", "build", "run", "check", "extern", "run scale.seq", "run scale.seq train"};
  for (int i = 0; i < COUNT_OF(commands); i++) EXPECT_PART(shell_ok("seqc %s --help", commands[i]), "xample");
  EXPECT_TEXT(shell_ok("seqc --version"), "seqc " SEQ_VERSION "\n");
}

Test(seqc, the_largest_family_builds_and_runs) {
  write_file("chain.seq", "model Chain(x: [1]) -> y: [1] {\n  let v[0] = x\n  let v[k in 1..4095] = abs(v[k "
                          "- 1]) + 1\n  return v[4095]\n}\n");
  EXPECT_TEXT(scale_three("seqc run chain.seq"), "[4098.0]\n");
}
