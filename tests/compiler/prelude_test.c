// A definition cannot join the prelude without a recording from PyTorch to hold it to. The modern cells,
// whose recordings are of series, also decode text and ship here.
#include "compiler/agreement.h"
#include "compiler/shipped.h"
#include "elaborate/elaborate.h"
#include "support/shell.h"

#include <criterion/criterion.h>

Test(agreement, every_definition_of_the_prelude_is_recorded) {
  Arena *arena = arena_new();
  Diagnostics diagnostics = {.arena = arena};
  const Program *program = load_program(arena, SOURCE_DIR "/tests/recorded/lstm.seq", &diagnostics);
  cr_assert_not_null(program);
  const File *prelude = program->prelude->file;
  cr_assert_gt(prelude->definitions.count, 0);
  shell_ok("sed 's/#.*//' '%s'/tests/recorded/*.seq > uncommented", SOURCE_DIR);
  EACH(definition, prelude->definitions)
    cr_expect_eq(shell("grep -qwF '%s' uncommented", definition->name.text).status, 0,
                 "the prelude's %s is named in no tests/recorded/*.seq", definition->name.text);
  arena_free(arena);
}

#define MIXERS SOURCE_DIR "/tests/runtime/programs/mixers.seq"

Test(agreement, the_modern_cells_decode_greedily_and_with_a_beam) {
  Trial *trial = trial_open(MIXERS, "");
  trial_fill_at_random(trial, 1);
  expect_compiled_to_agree(trial, reference_learning(trial), "native");
  trial_close(trial);
}

Test(shipped, the_modern_cells_stream_and_predict_in_a_library) {
  Trial *trial = trial_open(MIXERS, "");
  trial_fill_at_random(trial, 7);
  prepare_shipping(trial);
  cr_assert(can_stream(trial));
  for (int streams = 0; streams < 2; streams++) {
    Shipping shipping = {ON_X86, "--cpu x86-64", streams};
    cr_expect_leq(ship_and_measure(trial, shipping), 1e-4);
  }
  trial_close(trial);
}
