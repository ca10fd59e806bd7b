// Libraries for Linux and WebAssembly against the reference evaluator.
#include "compiler/files.h"
#include "compiler/random_program.h"
#include "compiler/shipped.h"
#include "support/shell.h"
#include "support/tools.h"

#include <string.h>

TestSuite(shipped, .init = scratch_enter, .fini = scratch_leave);

// One set of kernels, where the default is three. dispatch_test.c has those.
#define SSE2 "--cpu x86-64"

static void expect_own_calls_to_agree(const char *path, Platform platform) {
  Trial *trial = open_for_shipping(path);
  bool streams = can_stream(trial), on_x86 = !strcmp(platform, ON_X86);
  const char *flags = on_x86 ? SSE2 : "";
  expect_agreement(trial, (Shipping){platform, flags, streams});
  if (streams && lead_port(trial->model->signature)->axis == NO_AXIS)
    expect_agreement(trial, (Shipping){platform, flags, false});
  else if (streams && on_x86) {
    expect_agreement(trial, (Shipping){platform, "--cpu native", true});
    expect_agreement(trial, (Shipping){platform, "--cpu native -O0", true});
  }
  trial_close(trial);
}

// A library that predicts takes seconds to build, and differs from an executable only in its platform.
#ifdef SEQ_SANITIZED // they watch only the compiler here, not the other machine
#define SOME_MODELS "tests/models/{coverage,recent_past,tagger}.seq"
#else
#define SOME_MODELS                                                                                          \
  "tests/{models/"                                                                                           \
  "{c_code,computed_rows,coverage,dilated_stream,elementwise,first_noise,head_states,language_model,"        \
  "looking_back,matrices,norm_lstm,recent_past,tagger,wide},recorded/{activations,pronounce}}.seq"
#endif

ParameterizedTestParameters(shipped, on_x86) { return find_test_files("tests/models/*.seq"); }
ParameterizedTest(const TestFile *file, shipped, on_x86) { expect_own_calls_to_agree(file->path, ON_X86); }

ParameterizedTestParameters(shipped, on_arm) { return find_test_files(SOME_MODELS); }
ParameterizedTest(const TestFile *file, shipped, on_arm) {
  require_tools(HAS_ARM);
  expect_own_calls_to_agree(file->path, ON_ARM);
}

ParameterizedTestParameters(shipped, in_node) { return find_test_files(SOME_MODELS); }
ParameterizedTest(const TestFile *file, shipped, in_node) {
  require_tools(HAS_WASM);
  expect_own_calls_to_agree(file->path, ON_WASM);
}

#define STREAMS "tests/libraries/streams/"

ParameterizedTestParameters(shipped, frames_and_answers) { return find_test_files(STREAMS "*.seq"); }
ParameterizedTest(const TestFile *file, shipped, frames_and_answers) {
  Trial *trial = open_for_shipping(file->path);
  expect_agreement(trial, (Shipping){ON_X86, "--cpu native", true});
  expect_agreement(trial, (Shipping){ON_X86, SSE2 " -O0", true});
  trial_close(trial);
}

Test(shipped, several_outputs_in_node) {
  require_tools(HAS_WASM);
  static const char *const paths[] = {SOURCE_DIR "/" STREAMS "understood.seq",
                                      SOURCE_DIR "/" STREAMS "heard.seq"};
  for (int i = 0; i < COUNT_OF(paths); i++) {
    Trial *trial = open_for_shipping(paths[i]);
    expect_agreement(trial, (Shipping){ON_WASM, "", true});
    if (i == 0) expect_agreement(trial, (Shipping){ON_WASM, "", false});
    trial_close(trial);
  }
}

// In NFC, and before its own port lowers its case.
Test(shipped, a_word_is_spelt_as_it_was_given) {
  write_file(
      "case.seq",
      "model Case(text: words(lowercase: true), letters: chars within text) -> y: series[2] along text =\n"
      "  concat(sum(letters == \"Ă\", over: letters), length(letters))\n");
  Trial *trial = open_for_shipping("case.seq");
  write_file("main.c",
             "#include \"libcase.h\"\n#include <stdio.h>\nint main(void) {\n  case_result a, b;\n"
             "  if (case_predict(\" Ăă  A\\u0306xĂ ă\", NULL, &a) ||\n"
             "      case_predict_tokens((const char *[]){\"Ă Ă \"}, 1, NULL, &b)) return 1;\n"
             "  for (int i = 0; i < 8; i++) printf(\"%g \", i < 6 ? a.numbers[i] : b.numbers[i - 6]);\n}\n");
  cr_expect_str_eq(shell_ok("seqc build case.seq --weights w.safetensors " SSE2
                            " --emit static && cc main.c libcase.a -lm && ./a.out"),
                   "1 2 2 3 0 1 2 3 ");
  trial_close(trial);
}

// SEQ_RANDOM_STREAMS=70 tries more. Beyond that, about one in a hundred is too chaotic for the tolerance.
Test(shipped, random_programs_stream) {
  const char *setting = getenv("SEQ_RANDOM_STREAMS");
  for (uint32_t seed = 0; seed < (setting ? strtoul(setting, NULL, 10) : 12); seed++) {
    Arena *arena = arena_new();
    const char *path = arena_format(arena, "seed-%u.seq", seed);
    write_file(path, seed % 3 == 2 ? random_attention(arena, seed, true) : random_stream(arena, seed));
    Trial *trial = trial_open(path, "");
    trial_fill_at_random(trial, seed);
    // Or a cell may be chaotic over the long example.
    EACH(weight, trial->model->signature->weights)
      for (int i = 0; i < trial_weight_length(trial, weight_index); i++) trial->weights[weight_index][i] /= 2;
    prepare_shipping(trial);
    expect_agreement(trial, (Shipping){ON_X86, seed % 2 ? "--cpu native" : SSE2, true});
    trial_close(trial);
    arena_free(arena);
  }
}

#define DILATED SOURCE_DIR "/tests/models/dilated_stream.seq"

Test(shipped, a_model_that_streams_also_predicts_whole) {
  Trial *trial = open_for_shipping(DILATED);
  expect_agreement(trial, (Shipping){ON_X86, SSE2, false});
  trial_close(trial);
}

// An operand is off by up to 1/254 of its row's or column's largest, and an output has passed through six
// products.
static void expect_near(const char *path, Platform platform, const char *const *flags) {
  Trial *trial = open_for_shipping(path);
  for (; *flags; flags++) {
    Shipping shipping = {platform, *flags, true};
    double gap = ship_and_measure(trial, shipping);
    cr_expect(gap > 1e-4 && gap < 12.0 / 254, "%s is %g off", *flags, gap);
  }
  trial_close(trial);
}

Test(shipped, narrow_streams_are_near_the_evaluator_but_not_as_near_as_in_f32) {
  expect_near(DILATED, ON_X86,
              (const char *[]){"--precision int8 " SSE2, "--precision int8 --cpu native",
                               "--precision bf16-emulated " SSE2, NULL});
  expect_near(SOURCE_DIR "/tests/models/head_states.seq", ON_X86,
              (const char *[]){"--precision int8 " SSE2, "--precision bf16-emulated " SSE2, NULL});
}

// ARM fuses a multiplication into any addition that allows it, and would round a step otherwise than a block.
Test(shipped, int8_streams_split_alike_on_arm_and_in_node) {
  require_tools(HAS_ARM " && " HAS_WASM);
  expect_near(DILATED, ON_ARM,
              (const char *[]){"--precision int8", "--precision int8 --cpu cortex-a76", NULL});
  expect_near(DILATED, ON_WASM, (const char *[]){"--precision int8", NULL});
}

// The large input has the small weight that training would give it. The second product has the same matrix in
// int8, and is too small for its rounding to show.
Test(shipped, int8_keeps_small_inputs_beside_one_near_a_thousand) {
  enum { DEPTH = 20 };
  write_file("mixed.seq", "model Mixed(x: series[20]) -> y: series[5] along x {\n  param W: [5, 20]\n"
                          "  return W @ x + W @ (softmax(x / 1000) / 100)\n}\n");
  Trial *trial = trial_open("mixed.seq", "");
  trial_fill_at_random(trial, 1);
  for (int i = 0; i < trial_weight_length(trial, 0); i += DEPTH) trial->weights[0][i] /= 1000;
  prepare_shipping(trial);
  EACH(example, trial->examples)
    for (int i = 0; i < example.fields->length * DEPTH; i += DEPTH)
      ((float *)example.fields->numbers)[i] += 1000;
  for (int streams = 0; streams < 2; streams++)
    expect_agreement(trial, (Shipping){ON_X86, "--precision int8 " SSE2, streams});
  trial_close(trial);
}

// As in GPT-2, one input is huge, and has nearly the same weight for every token.
Test(shipped, int8_keeps_an_output_layers_small_inputs_beside_one_that_cancels) {
  enum { DEPTH = 20 };
  write_file("common.seq", "model Common(x: words) -> y: labels along x {\n  param W: [size(y), 20]\n"
                           "  param gain: [20]\n  return W @ (gain * embed[20](x))\n}\n");
  Trial *trial = trial_open("common.seq", "");
  trial_fill_at_random(trial, 1);
  EACH(weight, trial->model->signature->weights) {
    double *values = trial->weights[weight_index];
    if (!strcmp(weight.path, "gain")) values[0] = 512;
    for (int i = 0; !strcmp(weight.path, "W") && i < trial_weight_length(trial, weight_index); i += DEPTH)
      values[i] = (float)(0.25 + (values[i] / 512));
  }
  prepare_shipping(trial);
  for (int native = 0; native < 2; native++) {
    Shipping shipping = {ON_X86, native ? "--precision int8 --cpu native" : "--precision int8 " SSE2, true};
    double gap = ship_and_measure(trial, shipping);
    cr_expect(gap > 1e-4 && gap < 3.0 / 254, "it is %g off", gap);
  }
  trial_close(trial);
}

static void expect_exact_int8(Platform platform, const char *const *cpus) {
  Trial *trial = open_exact_product();
  for (; *cpus; cpus++) {
    Shipping shipping = {platform, arena_format(trial->arena, "--precision int8 --cpu %s", *cpus), true};
    cr_expect_eq(ship_and_measure(trial, shipping), 0, "on %s", *cpus);
    shipping.streams = false;
    if (!cpus[1]) cr_expect_eq(ship_and_measure(trial, shipping), 0, "whole on %s", *cpus);
  }
  trial_close(trial);
}

Test(shipped, int8_is_exact_on_x86) {
  expect_exact_int8(ON_X86,
                    (const char *[]){"x86-64", "x86-64-v2", machine_runs("x86-64-v3") ? "x86-64-v3" : "core2",
                                     machine_runs("x86-64-v4") ? "x86-64-v4" : "core2", "native", NULL});
}

Test(shipped, int8_is_exact_on_arm) {
  require_tools(HAS_ARM);
  expect_exact_int8(ON_ARM, (const char *[]){"generic", "cortex-a76", NULL});
}

Test(shipped, int8_is_exact_in_node) {
  require_tools(HAS_WASM);
  expect_exact_int8(ON_WASM, (const char *[]){"generic", NULL});
}
