// A definition cannot join the prelude without a recording from PyTorch to hold it to.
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
