// What the prelude and the built-in functions leave to chance, and the first weights of the prelude's cells.
#include "runtime/compiled.h"

TestSuite(chance, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

// The mean of an expression in training, over 100 entries at each of 2,000 positions. `ones` is all 1.
static double mean_in_training(const char *expression) {
  char program[512];
  snprintf(program, sizeof program,
           "model M(x: series[1]) -> y: [1] {\n param w: [100] = 0\n let ones = 0 * w + x[0]\n"
           "let value = %s\n return 0\n loss mean(value)\n}\n",
           expression);
  write_file("m.seq", program);
  return figure(shell_ok("yes '1 1 1 1\t0' | head -500 | seqc run m.seq -O0 train --data - --weights w "
                         "--updates 1 --batch 500 --json"),
                "loss");
}

Test(chance, zoneout_keeps_each_entry_or_replaces_it_whole) {
  cr_expect_float_eq(mean_in_training("abs(zoneout(ones, 3 * ones, 0.3) - 1) < 1e-6"), 0.3, 0.005);
  cr_expect_float_eq(mean_in_training("abs(zoneout(ones, 3 * ones, 0.3) - 3) < 1e-6"), 0.7, 0.005);
}

Test(chance, a_locked_mask_is_the_same_at_every_position) {
  cr_expect_float_eq(mean_in_training("dropout(ones, 0.5, locked: true) == 0"), 0.5, 0.01);
  cr_expect_eq(mean_in_training("abs(d - first(d))\n let d = dropout(ones, 0.5, locked: true)"), 0);
  cr_expect_float_eq(mean_in_training("abs(d - first(d))\n let d = dropout(ones, 0.5)"), 0.75, 0.01);
}

Test(chance, noise_is_standard_normal) {
  cr_expect_float_eq(mean_in_training("noise(ones) ^ 2"), 1, 0.015);
  cr_expect_float_eq(mean_in_training("noise(ones) < 1"), 0.8413, 0.005);
}

Test(chance, the_preludes_cells_start_as_their_papers_say) {
  write_file("m.seq",
             "model M(x: series[1]) -> y: [2] {\n  let a = IRNN[2](x)\n  let b = LayerNormLSTM[2](a)\n"
             "  let c = PeepholeLSTM[2](b)\n  let d = CoupledLSTM[2, 3](c)\n  let e = ZoneoutLSTM[2](d)\n  "
             "return last(e)\n}\n");
  EXPECT_TEXT(
      shell_ok("seqc build m.seq -O0 && ./m train --updates 0 --weights w && for path in a.U a.fresh.b "
               "b.b_forget b.b_input "
               "b.c_norm.gain b.c_norm.shift c.forget.b c.p_output d.forget.b e.forget.b; do "
               "echo 1 | ./m inspect --weights w --show $path; done | sed 's/\\.0//g' | tr -d ' \\n'"),
      "[[1,0],[0,1]][0,0][1,1][0,0][1,1][0,0][1,1][0,0][3,3][1,1]");
}
