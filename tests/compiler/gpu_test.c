// Models on an emulated GPU, against the reference evaluator.
#include "compiler/agreement.h"
#include "compiler/files.h"
#include "support/shell.h"

#include <criterion/criterion.h>

TestSuite(gpu, .init = scratch_enter, .fini = scratch_leave);

ParameterizedTestParameters(gpu, models) { return find_test_files("tests/models/*.seq"); }

ParameterizedTest(TestFile *file, gpu, models) {
  Trial *trial = trial_open(file->path, "");
  trial_fill_at_random(trial, 1);
  if (!trial->model->signature->foreigns.count)
    expect_compiled_to_agree(trial, reference_learning(trial), EMULATOR);
  trial_close(trial);
}
