// Fixed axes in each command, and threads that share one example's kernels.
#include "runtime/compiled.h"

TestSuite(axes_command, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

static void build_blocks(void) {
  write_file("p.seq", "model Blocks(x: series[4]) -> y: series[4] along x {\n"
                      "  axis head: 2\n"
                      "  param W: [2, 2] along head = identity\n"
                      "  let parts = split(x, head)\n"
                      "  let mixed = W @ parts * (1 + position(head))\n"
                      "  let rnn = GRU[3](dense[3](mixed, along: head))\n"
                      "  return dense[4](join(rnn, head))\n"
                      "}\n");
  write_file("one.jsonl", "{\"x\": [[1, 2, 3, 4], [5, 6, 7, 8]], \"y\": [[0, 1, 0, 1], [1, 0, 1, 0]]}\n");
  shell_ok("seqc build p.seq -o m && for i in $(seq 12); do sed s/3/$i/ one.jsonl; done > d.jsonl");
}

Test(axes_command, a_value_is_shown_for_each_position_of_a_fixed_axis) {
  build_blocks();
  shell_ok("./m train --data d.jsonl --as-read --weights w --updates 0");
  EXPECT_PART(shell_ok("./m inspect --list | tr -s ' '"), "\nmixed [2] along x, head\n");
  EXPECT_TEXT(shell_ok("./m inspect --weights w --data one.jsonl --show mixed"),
              "[[[1.0, 2.0], [6.0, 8.0]], [[5.0, 6.0], [14.0, 16.0]]]\n");
  EXPECT_TEXT(shell_ok("./m inspect --weights w --data one.jsonl --show W"),
              "[[[1.0, 0.0], [0.0, 1.0]], [[1.0, 0.0], [0.0, 1.0]]]\n");
  shell_ok("./m inspect --weights w --data d.jsonl --output r.html && grep -q rnn.1.update r.html");
}

Test(axes_command, a_weight_along_a_fixed_axis_is_one_tensor) {
  build_blocks();
  shell_ok("./m train --data d.jsonl --as-read --weights w --updates 0");
  EXPECT_TEXT(shell_ok("grep -ao '\"rnn.2.[Wb]\":{[^]]*]' w"),
              "\"rnn.2.W\":{\"dtype\":\"F32\",\"shape\":[2,3,2]\n"
              "\"rnn.2.b\":{\"dtype\":\"F32\",\"shape\":[2,3]\n");
  const char *explained = shell_ok("seqc explain p.seq | tr -s ' '");
  EXPECT_PART(explained, "\n rnn.2.W [2, 3, 2] 12\n");
  EXPECT_PART(explained, "\n mixed [2] position of x, and head\n");
  EXPECT_PART(shell_ok("./m gradcheck"), "13 of 13 tensors ok");
}

Test(axes_command, a_run_with_such_weights_resumes_to_the_same_bits) {
  build_blocks();
  const char *train = "./m train --data d.jsonl --as-read --batch 4 --window 1";
  shell_ok("%s --weights whole --updates 9 && %s --weights w --updates 3", train, train);
  shell_ok("! cmp -s w whole && %s --weights w --updates 9 --resume && cmp w whole", train);
}

Test(axes_command, an_alignment_is_the_mean_of_the_heads) {
  write_file("p.seq", "model P(source: words) -> target: words {\n"
                      "  let read = MultiHead[6, 3](embed[6](previous(target)), embed[6](source))\n"
                      "  return dense[size(target)](read)\n"
                      "}\n");
  write_file("d.tsv", "x y\ta\n");
  shell_ok("seqc build p.seq -o m && ./m train --data d.tsv --weights w --updates 0 --init 'uniform(1)'");
  // A row of two weights for `a`, and one for the end.
  shell_ok("for k in 1 2 3; do ./m inspect --weights w --data d.tsv --show read.1.weights.$k; done | tr -d "
           "'[],' > heads");
  expect_numbers(shell_ok("echo x y | ./m predict --weights w --prefix a --max-length 1 --alignments --json"),
                 shell_ok("awk '{ x += $1 / 3; y += $2 / 3 } END { printf \"%%.9f %%.9f\", x, y }' heads"),
                 1e-6);
  cr_expect_eq(NUMBER("sort -u heads | wc -l"), 3);
}

// Wide and long enough for its products and sweeps to be worth sharing out.
Test(axes_command, threads_that_share_one_example_repeat_themselves_and_agree_with_one) {
  write_file("p.seq", "model P(x: series[1]) -> y: series[1] along x {\n"
                      "  let wide = tanh(dense[192](tanh(dense[192](x))))\n"
                      "  return dense[1](GRU[96](wide), Global[Dot](mean(wide, over: x), wide))\n"
                      "}\n");
  shell_ok("seqc build p.seq -o m && seq 600 | awk 'BEGIN { print \"x,y\" } "
           "{ print sin($1) \",\" cos($1 / 3) }' > d.csv");
  const char *train = "./m train --data d.csv --rows positions --updates 3 --optimizer sgd --rate 0.1";
  shell_ok("%s --threads 3 --weights a && %s --threads 3 --weights b && cmp a b", train, train);
  shell_ok("%s --threads 1 --weights one && ! cmp -s a one", train);
  expect_numbers(shell_ok("./m predict --data d.csv --rows positions --weights a --threads 2"),
                 shell_ok("./m predict --data d.csv --rows positions --weights one --threads 1"), 1e-5);
}
