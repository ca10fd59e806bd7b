// What the emulated GPU is asked beyond agreement_test.c and random_test.c: large products, tensor cores, and
// whether it notices a kernel that is wrong.
#include "compiler/agreement.h"
#include "gpu/primitives.h"
#include "support/expect.h"
#include "support/shell.h"
#include "train/gradients.h"

#include <criterion/parameterized.h>

TestSuite(gpu, .init = scratch_enter, .fini = scratch_leave);

static Trial *open_model(const char *body, int length) {
  shell_ok("echo 'model M(x: series[3]) -> y: series[2] along x = dense[2](%s)' > m.seq", body);
  Trial *trial = trial_open("m.seq", "");
  trial_fill_at_random(trial, 1);
  SeqField *fields = (SeqField *)trial->examples.items[trial->examples.count - 1].fields;
  for (int port = 0; port < 2; port++) fields[port] = random_field(trial, port, length);
  return trial;
}

// The sanitisers get the whole way to a GPU from this one.
Test(gpu, a_decoder_agrees) {
  Trial *trial = trial_open(SOURCE_DIR "/tests/models/input_feeding.seq", "");
  trial_fill_at_random(trial, 1);
  expect_compiled_to_agree(trial, reference_learning(trial), EMULATOR);
  trial_close(trial);
}

typedef struct {
  char body[96];
  int length;
} Case;

ParameterizedTestParameters(gpu, each_precision_has_its_own_error) {
  static Case cases[] = {
      {"tanh(dense[150](tanh(dense[37](x))))", 800}, // several tiles each way, and a sum in three parts
      {"GRU[37](x)", 9},
      {"GatedDeltaNet[16, N = 1](x)", 40},
      {"CausalAttention[MultiHead[16, 2]](dense[16](x))", 70},
  };
  return cr_make_param_array(Case, cases, IS_SANITIZED ? 1 : COUNT_OF(cases));
}

// A rounding is up to 2^-11 of an operand in tf32, and 2^-8 in bf16.
ParameterizedTest(const Case *each, gpu, each_precision_has_its_own_error) {
  static const struct {
    SeqPrecision precision;
    double most, least;
  } precisions[] = {{SEQ_F32, 1e-4, 0}, {SEQ_TF32, 1e-2, 1e-4}, {SEQ_BF16, 8e-2, 2e-3}};
  Trial *trial = open_model(each->body, each->length);
  Learning reference = reference_learning(trial);
  for (int i = 0; i < COUNT_OF(precisions); i++) {
    trial->precision = precisions[i].precision;
    trial_compile(trial, EMULATOR);
    for (LoopForm form = 0; form <= (strstr(each->body, "GRU") ? STEP_BY_STEP : 0); form++) {
      trial_choose_form(trial, form);
      Learning found = compiled_learning(trial, 1);
      const char *difference = find_difference(trial, reference, found, precisions[i].most);
      cr_expect_null(difference, "%s in precision %d and form %d: %s", each->body, i, form, difference);
      cr_expect_not_null(find_difference(trial, reference, found, precisions[i].least), "%s %d", each->body,
                         i);
    }
  }
  trial_close(trial);
}

// Planted faults

static Primitive removed;

static void remove_calls(GpuModule *module) {
  LLVMValueRef function = find_primitive(&module->e, removed);
  cr_assert_not_null(function);
  for (LLVMUseRef use; (use = LLVMGetFirstUse(function));) LLVMInstructionEraseFromParent(LLVMGetUser(use));
}

// Each tile that is copied to shared memory comes from a kilobyte further on.
static void copy_too_far(GpuModule *module) {
  Emitter *e = &module->e;
  for (LLVMUseRef use = LLVMGetFirstUse(find_primitive(e, GPU_COPY_WORD)); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef call = LLVMGetUser(use);
    LLVMPositionBuilderBefore(e->ir, call);
    LLVMSetOperand(call, 1, ptr_add(e, (Ptr){LLVMGetOperand(call, 1)}, index_of(e, 256)).ref);
  }
}

static void expect_fault(Trial *trial, void (*tamper)(GpuModule *module), LoopForm form, const char *words) {
  trial->tamper = tamper;
  trial_compile(trial, EMULATOR);
  trial_choose_form(trial, form);
  SeqError error = {0};
  SeqShards *shards = seq_shards_new(trial->compiled, 1, &error);
  cr_expect_not(seq_shards_backward(shards, (SeqBatch){trial->examples.items, trial->examples.count, 0},
                                    &(SeqLoss){0}, &error));
  EXPECT_PART(error.message, words);
  seq_shards_free(shards);
}

Test(gpu, planted_faults_are_caught) {
  Trial *trial = open_model("norm(GRU[32](x))", 9);
  removed = GPU_SYNC_BLOCK;
  expect_fault(trial, remove_calls, IN_ONE_BLOCK, "with no barrier between");
  removed = GPU_SYNC_GROUP;
  expect_fault(trial, remove_calls, IN_GROUPS, "with no barrier between");
  removed = GPU_SYNC_WARP;
  expect_fault(trial, remove_calls, IN_ONE_BLOCK, "with no barrier between");
  removed = GPU_WAIT_COPIES;
  expect_fault(trial, remove_calls, IN_ONE_BLOCK, "with no wait");
  expect_fault(trial, copy_too_far, IN_ONE_BLOCK, "out of bounds");
  trial_close(trial);
}
