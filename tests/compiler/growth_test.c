// Programs below the limits, and so large that work which grew with the square of their size would run into
// the caps. bench/growth.py measures the growth itself.
#include "compiler/large_programs.h"
#include "support/expect.h"

TestSuite(growth, .init = scratch_enter, .fini = scratch_leave);

static void expect_within_caps(int seconds, const char *command, const char *pattern, int count) {
  write_repeating("p.seq", pattern, count);
  Outcome outcome = capped(seconds, command);
  cr_expect_eq(outcome.status, 0, "`%s` exited %d on %d of:\n%s\n%.500s", command, outcome.status, count,
               pattern, outcome.err);
}

static void checks(const char *pattern, int count) {
  expect_within_caps(10, "seqc check p.seq", pattern, count);
}

static void builds(const char *pattern, int count) {
  expect_within_caps(20, "seqc build p.seq", pattern, count);
}

Test(growth, of_axes_to_solve) {
  checks("cell C(x) {\n<<state h$: [4]\nh$' = h& + x\n>>state h#: [4]\nh#' = h0\nreturn h0\n}\n" SERIES
         "return C(x)\n}",
         20000);
  checks("attention Pool(query, memory: seq) = sum(query * memory, over: memory)\n" SERIES
         "let v0 = first(x)\n<<let v& = Pool(v$, x)\n>>return x + v#\n}",
         10000);
}

Test(growth, of_calls_in_one_equation) { checks(ONE_NUMBER "return dense[1](x<<, dense[1](x)>>)\n}", 50000); }

Test(growth, of_starts_in_one_call) {
  checks("cell C(x) {\n<<state h$: [4]\nh$' = h$\n>>return x\n}\n" SERIES "return C(x<<, h$: 1>>)\n}", 50000);
}

Test(growth, of_shared_weights) {
  checks(ONE_NUMBER "<<shared s$ = dense[1]\nlet v$ = s$(x) + s$.b\n>>return v0\n}", 25000);
}

Test(growth, of_gates_whose_range_is_worked_out) {
  checks(ONE_NUMBER "let v0 = sigmoid(x)\n<<gate v& = v$ * v$\n>>return v#\n}", 90000);
}

Test(growth, of_warnings) {
  expect_within_caps(10, "seqc check p.seq --json", "<<const A$ = 1\n>>" ONE_NUMBER "return x\n}", 100000);
}

Test(growth, of_layers) {
  builds(SERIES "let v[0] = x\nlet v[k in 1..#] = LSTM[4](v[k - 1])\nreturn v[#]\n}", 300);
}

Test(growth, of_one_expression) { builds(SERIES "param w: [4]\nreturn x<< + tanh(w * x + $)>>\n}", 1900); }

Test(growth, of_vocabularies_in_one_size) {
  expect_within_caps(10, "seqc build p.seq --emit ir",
                     "model M(<<x$: label, >>x: [1]) -> y: [1] {\nlet v[0] = concat(x<<, one_hot(x$)>>)\n"
                     "let v[k in 1..40] = tanh(v[k - 1])\nreturn [sum(v[40])]\n}",
                     1000);
}

// More products than may each have the pieces apart: the answer is 3 * 64 * (1 + 2 + ... + 300).
Test(growth, of_the_users_of_a_wide_value) {
  builds(ONE_NUMBER "let piece[k in 1..64] = x\nlet v = concat(piece)\n<<param w$: [1, 64] = &\n>>"
                    "return 0<< + w$ @ v>>\n}",
         300);
  EXPECT_TEXT(shell_ok("echo '3\t0' >d.tsv && ./p train --data d.tsv --updates 0 --weights w && "
                       "./p predict --weights w --data d.tsv"),
              "[8668800.0]\n");
}
