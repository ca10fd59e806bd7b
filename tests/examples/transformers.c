// The examples with attention over their own past, on small stand-ins for their data and weights.
#include "support/expect.h"
#include "support/shell.h"
#include "support/tools.h"

TestSuite(transformers, .init = scratch_enter, .fini = scratch_leave);

static double figure(const char *name) {
  return strtod(shell_ok("sed -nE 's/^%s +([-+.e0-9]+).*/\\1/p' said | tail -1", name), NULL);
}

// The copy is smaller, and its run shorter.
static void shrink(const char *name, const char *edits) {
  shell_ok("cp -r '" SOURCE_DIR
           "/examples' . && sed -i 's/^const H = .*/const H = 16/; %s' examples/%s/%s.seq",
           edits, name, name);
}

// Which letter follows an `a` shows only in earlier ones, so without a past the loss is about ln(2) / 2.
Test(transformers, nanogpt_learns_from_the_past) {
  shell_ok("mkdir data && for run in $(seq 10); do yes ab | head -250; yes ac | head -250; done | tr -d "
           "'\\n' >data/input.txt");
  shrink("nanogpt",
         "s/^const Layers = .*/const Layers = 1/; s/updates: .*/updates: 300/; s/ rate: .*/ rate: 0.01/");
  shell_ok("examples/reproduce nanogpt data >said");
  cr_expect(figure("loss") > 0 && figure("loss") < 0.2, "%s", read_file("said"));
}

Test(transformers, the_hybrid_learns_samples_and_streams) {
  require_tools("/usr/bin/python3 -c 'import numpy'");
  // A stream of `chars` ends each line with a line feed, which the library's caller must see too.
  shell_ok("mkdir data && (yes abac | head -4000 | tr -d '\\n'; echo) >data/input.txt");
  shrink("hybrid", "s/epochs: .*/epochs: 10/");
  shell_ok("examples/reproduce hybrid data >said");
  cr_expect(figure("loss") > 0 && figure("loss") < 0.2, "%s", read_file("said"));
  cr_expect_float_eq(figure("streamed loss"), figure("loss"), 1e-5);
  EXPECT_PART(read_file("said"), "abacabacabacabac");
}

// The script fails unless the beam's scores are those of `score`.
Test(transformers, the_translator_learns_and_its_beam_scores_as_score_does) {
  shell_ok("mkdir data && cd data && for part in train valid test; do"
           "  printf 'a b c\\nc b a\\nb a\\n%%.0s' 1 2 >$part.de; printf 'x y z w\\nz y x w v\\ny x\\n%%.0s' "
           "1 2 >$part.en;"
           "done");
  shrink("multi30k-transformer",
         "s/^const Layers = .*/const Layers = 1/; s/epochs: .*/epochs: 400/; s/warmup: .*/valid_every: 400/");
  shell_ok("examples/reproduce multi30k-transformer data >said");
  cr_expect_eq(figure("exact"), 1, "%s", read_file("said"));
  EXPECT_PART(read_file("said"), "\n6 scores differ by at most ");
}
