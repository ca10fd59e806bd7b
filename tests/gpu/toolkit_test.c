// What NVIDIA's toolkit can say of the back end with no GPU, and the script that is for a real one.
#include "compiler/files.h"
#include "support/expect.h"
#include "support/shell.h"
#include "support/tools.h"

#include <stdlib.h>

TestSuite(toolkit, .init = scratch_enter, .fini = scratch_leave);

// `edit` is a script for sed, which is applied to our header first.
static Outcome compile_beside_cuda_h(const char *edit) {
  write_file(
      "check.c",
      "#include <cuda.h>\n#include \"driver.h\"\n"
      "#define EXPANDED(name) #name\n"
      "#define CALL(name, suffix, ...) \\\n"
      "  _Static_assert(__builtin_types_compatible_p(__typeof__(name), CUresult(__VA_ARGS__)), #name); \\\n"
      "  _Static_assert(!__builtin_strcmp(EXPANDED(name), #name #suffix), #name);\n"
      "#define CONSTANT(name, value) _Static_assert(name == value, #name);\n"
      "SEQ_DRIVER_CALLS(CALL)\nSEQ_DRIVER_CONSTANTS(CONSTANT)\n"
      "_Static_assert(sizeof(CUresult) == 4 && sizeof(CUdevice_attribute) == 4 && "
      "sizeof(CUfunction_attribute) == 4, \"enums\");\n");
  return shell("sed '%s' '" SOURCE_DIR "/runtime/gpu/driver.h' > driver.h && "
               "cc -fsyntax-only -I \"$CUDA_HOME\"/targets/*/include check.c",
               edit);
}

Test(toolkit, each_call_of_the_driver_is_as_its_header_has_it) {
  require_tools(HAS_CUDA_TOOLKIT);
  Outcome outcome = compile_beside_cuda_h("");
  cr_expect_eq(outcome.status, 0, "%s", outcome.err);
  EXPECT_PART(compile_beside_cuda_h("/cuMemAlloc,/s/_v2//").err, "\"cuMemAlloc\"");
  EXPECT_PART(compile_beside_cuda_h("/cuDeviceGetName,/s/int,/size_t,/").err, "\"cuDeviceGetName\"");
  EXPECT_PART(compile_beside_cuda_h("s/NO_DEVICE, 100/NO_DEVICE, 101/").err, "\"CUDA_ERROR_NO_DEVICE\"");
}

static void assemble(const char *path, const char *precision, const char *target, const char *options) {
  shell_ok("seqc build '%s' --device cuda --precision %s --emit ptx -o m.ptx && grep -q '^.visible .entry' "
           "m.ptx && "
           "! grep -E '\\b(atom|red)\\..*\\.(f32|f64|bf16)' m.ptx",
           path, precision);
  shell_ok(
      "\"$CUDA_HOME/bin/ptxas\" -arch %s -Werror %s m.ptx -o m.cubin || { echo '%s' in %s >&2; exit 1; }",
      target, options, path, precision);
}

ParameterizedTestParameters(toolkit, examples_assemble) { return find_test_files("examples/*/*.seq"); }

// With -c, what the kernels call is assembled once, and not anew for each. That still takes seconds, so an
// example meets one target. For a virtual target, ptxas checks the code and generates none.
ParameterizedTest(TestFile *file, toolkit, examples_assemble) {
  require_tools(HAS_CUDA_TOOLKIT);
  bool calls_c = strstr(read_file(file->path), "\nextern ") &&
                 strstr(shell("seqc explain '%s' --device cuda", file->path).err, "cannot run on a GPU");
  const char *target = getenv("SEQ_PTX_TARGET");
  if (!target) target = half_of(file) ? "sm_80" : "sm_90";
  if (!calls_c) assemble(file->path, "f32", target, "-c -O0");
}

ParameterizedTestParameters(toolkit, benchmarks_do_not_spill) {
  return find_test_files(
      "bench/workloads/{bahdanau,attention,gla,delta,mamba,lstm,gru,normlstm,smallcustom}.seq");
}

ParameterizedTest(TestFile *file, toolkit, benchmarks_do_not_spill) {
  require_tools(HAS_CUDA_TOOLKIT);
  const char *strict = "--warn-on-spills --warn-on-local-memory-usage";
  assemble(file->path, "f32", "sm_90", strict);
  assemble(file->path, "tf32", "sm_80", strict);
  assemble(file->path, "bf16", "sm_90", strict);
}

Test(toolkit, a_layer_assembles_with_its_kernel_for_tensors) {
  require_tools(HAS_CUDA_TOOLKIT);
  shell_ok("touch m.seq && module=$(seqc module m.seq --device cuda --layer 'GRU[8]' --input x=4 --state) && "
           "grep -az '[.]visible [.]entry k[0-9]*_move' \"$module\" | tr -d '\\0' >m.ptx && test -s m.ptx && "
           "\"$CUDA_HOME/bin/ptxas\" -arch sm_80 -Werror -c -O0 m.ptx -o m.cubin");
}

#define TEST_GPU "'" SOURCE_DIR "/scripts/test-gpu' "

// The second time, the processor's executable has been swapped for one of a slightly different model.
Test(toolkit, the_script_for_a_real_gpu_runs_on_an_emulated_one) {
  require_tools("command -v python3");
  shell_ok("BUILD_DIR=$(dirname '" SEQC "') " TEST_GPU
           "--build --emulated --archive \"$PWD/a.tar.xz\" input_feeding");
  const char *said = shell_ok(TEST_GPU "--archive \"$PWD/a.tar.xz\"");
  EXPECT_PART(said, "copy_quad   ok\n");
  EXPECT_PART(said, "input_feeding-f32: ok");
  shell_ok("mkdir x && tar -xf a.tar.xz -C x && sed 's/tanh(/1.01 * tanh(/' '" SOURCE_DIR
           "/tests/models/input_feeding.seq' > other.seq && seqc build other.seq -o x/input_feeding-cpu && "
           "tar -cf b.tar -C x .");
  Outcome outcome = shell(TEST_GPU "--archive \"$PWD/b.tar\"");
  cr_expect_eq(outcome.status, 1);
  EXPECT_PART(outcome.out, "input_feeding-f32: FAILED");
}
