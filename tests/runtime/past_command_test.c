// Attention over a model's own past, in each command.
#include "runtime/compiled.h"

TestSuite(past_command, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

static void expect_windows_to_carry_on(const char *options) {
  build("recall", options);
  const char *train = "./m train --data d.txt";
  shell_ok("seq 100 > d.txt && %s --weights whole --updates 31 && %s --weights w --updates 7", train, train);
  shell_ok("! cmp -s w whole && %s --weights w --updates 31 --resume && cmp w whole", train);
  double narrow = figure(shell_ok("./m eval --weights w --data d.txt --window 3 --json"), "loss");
  cr_expect_float_eq(narrow,
                     figure(shell_ok("./m eval --weights w --data d.txt --window 500 --json"), "loss"), 1e-5);
}

Test(past_command, a_whole_past_carries_on_across_windows_and_stops) { expect_windows_to_carry_on(""); }
Test(past_command, so_does_one_of_a_billion) { expect_windows_to_carry_on("-D W=1e9"); }
Test(past_command, so_does_a_bounded_one) { expect_windows_to_carry_on("-D W=7"); }

Test(past_command, a_past_that_outgrows_memory_is_refused_and_a_bounded_one_is_not) {
  write_file("p.seq", "const W = inf\nmodel P() -> text: chars {\n  let x = embed[4096](previous(text))\n"
                      "  return dense[size(text)](Global[Dot](x, past(x, W)))\n}\n");
  shell_ok("echo aaaa > d.txt && seqc build p.seq -o m && ./m train --data d.txt --weights w --updates 20");
  Outcome refused = shell("./m predict --weights w --max-length 1000000000");
  cr_expect_eq(refused.status, 1);
  EXPECT_PART(refused.err, "what `past(x)` keeps of so many positions does not fit in memory");
  shell_ok("seqc build p.seq -D W=4 -o m && ./m predict --weights w --max-length 3");
}

Test(past_command, only_a_bounded_past_streams) {
  build("recall", "");
  shell_ok("seq 100 > d.txt && ./m train --data d.txt --weights w --updates 1");
  const char *library =
      "seqc build '" SOURCE_DIR "/tests/runtime/programs/recall.seq' --emit static --weights w "
      "--calls stream -o librecall.a";
  Outcome refused = shell("%s", library);
  cr_expect_eq(refused.status, 1);
  EXPECT_PART(refused.err, "this `past` keeps every position, so the model cannot stream in fixed memory");
  shell_ok("%s -D W=7", library);
}

Test(past_command, every_head_is_shown_with_zeros_outside_its_window) {
  write_file("p.seq", "model P(x: series[1]) -> y: series[1] along x {\n"
                      "  let read = MultiHead[4, 2](x, past(x, 2))\n  return dense[1](read)\n}\n");
  write_file("d.jsonl", "{\"x\": [[1], [2], [3]], \"y\": [[0], [1], [0]]}\n");
  shell_ok("seqc build p.seq -o m && ./m train --data d.jsonl --as-read --weights w --updates 0 --init 0");
  EXPECT_TEXT(shell_ok("./m inspect --weights w --data d.jsonl --show read.weights.2"),
              "[[1.0, 0.0, 0.0], [0.5, 0.5, 0.0], [0.0, 0.5, 0.5]]\n");
  shell_ok("./m inspect --weights w --data d.jsonl --output r.html && grep -q read.weights.1 r.html && "
           "grep -q read.weights.2 r.html");
}

// Its square would be more rows than a batch may have.
Test(past_command, a_window_costs_only_its_pairs) {
  write_file("p.seq", "model P(x: series[4]) -> y: series[4] along x = MultiHead[4, 1](x, past(x, 8))\n");
  shell_ok("seqc build p.seq -o m && ./m bench --length 100000 --batch 1 --seconds 0.01");
}

// `eval` takes so long an example in windows where it can, and this model cannot.
Test(past_command, a_state_along_a_past_is_evaluated_whole) {
  write_file("p.seq",
             "attention Ages(_query, memory: seq) {\n  state age: [] along memory\n  age' = age + 1\n"
             "  return sum(age, over: memory)\n}\n"
             "model P(x: series[1]) -> y: series[1] along x = Ages(x, past(x, 2)) + dense[1](x)\n");
  shell_ok("(echo x,y; yes 0,0 | head -1100000) > d.csv && seqc build p.seq -o m && "
           "./m train --data d.csv --as-read --weights w --updates 0");
  cr_expect_float_eq(figure(shell_ok("./m eval --weights w --data d.csv --json"), "loss"), 1, 1e-3);
}
