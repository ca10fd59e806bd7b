// The programs and commands in the README and the language's page work as printed.
#include "support/expect.h"
#include "support/shell.h"

TestSuite(documents, .init = scratch_enter, .fini = scratch_leave);

// The page's code block of that number, counted from 1.
static const char *code_block(const char *page, int number) {
  return shell_ok("awk '/^```/ { fences++; next } fences == 2 * %d - 1' '" SOURCE_DIR "/%s'", number, page);
}

Test(documents, the_readmes_model_learns) {
  write_file("agree.seq", code_block("README.md", 2));
  shell_ok("ln -s '" SOURCE_DIR "/examples' . && mkdir build && ln -s '" SEQC "' build");
  EXPECT_TEXT(shell_ok("set -e\n{ %s} >said; tail -1 said", code_block("README.md", 3)), "is\n");
}

Test(documents, the_language_pages_model_has_the_paths_that_it_lists) {
  write_file("tag.seq", code_block("docs/language.md", 1));
  const char *ir = shell_ok("seqc build tag.seq --emit ir");
  EXPECT_PART(ir, "[64, 96] () = weight both.1.forward.keep.W");
  EXPECT_PART(ir, "weight both.2.table");
  EXPECT_PART(ir, "weight result.b");
}
