// Each limit of docs/limits.md: a program at it passes, and one past it is refused in one message, at little
// cost.
#include "compiler/large_programs.h"
#include "support/expect.h"

TestSuite(limits, .init = scratch_enter, .fini = scratch_leave);

enum { SECONDS = 10, MEBIBYTE = 1 << 20 };

static void expect_accepted(const char *command) {
  Outcome outcome = capped(SECONDS, command);
  cr_expect_eq(outcome.status, 0, "`%s` exited %d: %.500s", command, outcome.status, outcome.err);
}

static void expect_refused(const char *command, const char *message) {
  Outcome outcome = capped(SECONDS, command);
  cr_expect_eq(outcome.status, 1, "`%s` exited %d, not saying \"%s\"", command, outcome.status, message);
  const char *error = strstr(outcome.err, "error: ");
  cr_expect(error && strstr(error, message) && !strstr(error + 1, "error: "), "\nfound:  %.1000s\nwanted: %s",
            outcome.err, message);
}

static void accepts(const char *pattern, int count) {
  write_repeating("p.seq", pattern, count);
  expect_accepted("seqc check p.seq");
}

static void refuses(const char *pattern, int count, const char *message) {
  write_repeating("p.seq", pattern, count);
  expect_refused("seqc build p.seq", message);
}

static void holds_to(const char *pattern, int most, const char *message) {
  accepts(pattern, most);
  refuses(pattern, most + 1, message);
}

Test(limits, bytes_of_source) {
  const char *message = "a program's files may hold at most 4 MiB in all";
  holds_to("<<\n>>", 4 * MEBIBYTE, message);
  expect_refused("seqc check /dev/zero", message);
  expect_refused("yes | seqc check -", message);

  write_repeating("half.seq", "<<\n>>", 2 * MEBIBYTE);
  holds_to("import \"half.seq\"<<\n>>", (2 * MEBIBYTE) - (int)strlen("import \"half.seq\""), message);
}

Test(limits, an_import_is_never_waited_for) {
  shell_ok("mkfifo pipe.seq && echo 'import \"pipe.seq\"' >p.seq");
  expect_refused("timeout 60 seqc check p.seq", "pipe.seq: it is not an ordinary file");
}

Test(limits, files) {
  shell_ok("for i in $(seq 256); do echo \"import \\\"$((i + 1)).seq\\\"\" >$i.seq; done; touch 257.seq");
  expect_accepted("seqc check 2.seq");
  expect_refused("seqc check 1.seq", "a program may have at most 256 files");
}

Test(limits, imports) {
  write_file("empty.seq", "");
  const char *pattern = "<<import \"empty.seq\"\n>>", *message = "a file may have at most 256 imports";
  holds_to(pattern, 256, message);
  refuses(pattern, 200000, message);
}

Test(limits, bytes_of_a_name) { holds_to("const <<a>> = 1", 255, "a name may have at most 255 bytes"); }

Test(limits, depth_of_an_expression) {
  static const char *const patterns[] = {
      "const A = <<(>>1<<)>>",
      "const A = <<abs(>>1<<)>>",
      "const A = 1<< + 1>>",
      "const A = <<1 ^ >>1",
      "const A = <<->>1",
      "const A = <<not >>1",
      "const A = <<if 0 then 1 else >>1",
      "const A = <<if 1 then >>1<< else 0>>",
      "fn f(a) = a\nconst A = <<f(a: >>1<<)>>",
  };
  const char *message = "this expression is more than 2000 deep";
  for (int i = 0; i < COUNT_OF(patterns); i++) {
    holds_to(patterns[i], 2000, message);
    refuses(patterns[i], 200000, message);
  }
  refuses("const A = <<[>>", 4000000, message);
  refuses("const A = b<<.c>>", 2000000, message);
}

Test(limits, ports) {
  holds_to("model M(x: [1]<<, x$: [1]>>) -> y: [1] = x", 1024 - 2, "a model may have at most 1024 ports");
}

Test(limits, inputs_and_settings) {
  holds_to("fn F(x<<, x$>>) = x", 256 - 1, "a definition may have at most 256 inputs");
  holds_to("fn F[N<<, N$>>](x) = x", 256 - 1, "a definition may have at most 256 settings");
  holds_to("extern fn f(x: [1]<<, x$: [1]>>) -> [1] from \"f.c\"", 64 - 1,
           "an `extern` definition may have at most 64 inputs and weights");
}

Test(limits, depth_of_calls) {
  const char *message = "calls may be at most 256 deep";
  holds_to("<<fn F$(x) = F&(x)\n>>fn F#(x) = x\n" ONE_NUMBER "return F0(x)\n}", 256 - 1, message);
  refuses("<<fn F$[N = F&(1)](x) = N\n>>fn F#(x) = x\nconst A = F0(1)", 50000, message);
  refuses("fn F[N = F(1)](x) = N\nconst A = F(1)", 0, message);
}

// Each call adds its equation's name, of 127 bytes, and a dot.
Test(limits, bytes_of_a_path) {
#define SIXTEEN "aaaaaaaaaaaaaaaa"
#define NAME SIXTEEN SIXTEEN SIXTEEN SIXTEEN SIXTEEN SIXTEEN SIXTEEN "aaaaaaaaaaaaaaa"
#define BODY(call) "let " NAME " = " call "\nreturn " NAME "\n}\n"
  holds_to("<<layer L$(x) {\n" BODY("L&(x)") ">>layer L#(x) = x\n" ONE_NUMBER BODY("L0(x)"), (2048 / 128) - 1,
           "a call's path may have at most 2048 bytes");
}

Test(limits, members_of_a_family) {
  const char *message = "a family may have at most 4096 members";
  holds_to(ONE_NUMBER "let v[k in 1..#] = x\nreturn v[1]\n}", 4096, message);
  holds_to(ONE_NUMBER "<<let v[$] = x\n>>return v[1]\n}", 4096, message);
  refuses(ONE_NUMBER "let v[k in -#..#] = x\nreturn v[1]\n}", 1 << 29, message);
}

Test(limits, numbers_in_a_value) {
  const char *message = "a value or weight may hold at most 536870912 numbers";
  holds_to(ONE_NUMBER "param w: [#]\nreturn x * sum(w)\n}", 1 << 29, "a size may be at most 536870912");
  holds_to(ONE_NUMBER "param w: [#, 16384]\nreturn x * sum(w[0])\n}", 1 << 15, message);
  holds_to(ONE_NUMBER "param w: [#]\nreturn x * sum(outer(w, w)[0])\n}", 23170, message);
  holds_to(ONE_NUMBER "let v[0] = x\nlet v[k in 1..#] = concat(v[k - 1], v[k - 1])\nreturn [sum(v[#])]\n}",
           29, message);
}

Test(limits, numbers_in_a_value_that_vocabularies_decide) {
  holds_to("model M(x: label) -> y: [1] {\nparam w: [# * size(x) - # + 1, 16384]\nreturn [sum(w[0])]\n}",
           1 << 15, "a value or weight may hold at most 536870912 numbers");
}

// The last value's size is needed before the first can be evaluated, and would pass 64 bits on the way.
Test(limits, numbers_in_a_value_whose_size_is_foreseen) {
  const char *pattern =
      ONE_NUMBER "let v0 = dense[1](x * size(v#))\n<<let v& = concat(v$, v$)\n>>return [sum(v#)]\n}";
  const char *message = "a value or weight may hold at most 536870912 numbers";
  holds_to(pattern, 29, message);
  refuses(pattern, 80, message);
}

Test(limits, axes_of_a_value) {
  holds_to("model M(<<x$: series[1], >>x: [1]) -> y: [1] = <<sum(>>x<< + x$>><<, over: x$)>>", 8,
           "a value may vary along at most 8 axes");
}

#define TOO_MANY_OPERATIONS "with every call written out, this program has more than 500000 operations"
#define DOUBLING "fn F0(x) = x\n<<fn F&(x) = F$(x) + F$(x)\n>>"

Test(limits, operations) {
  const char *rows = ONE_NUMBER "let v[k in 1..4000] = x<< + x>>\nreturn v[1]\n}";
  accepts(rows, 124);
  refuses(rows, 125, TOO_MANY_OPERATIONS);
  refuses(DOUBLING ONE_NUMBER "return F#(x)\n}", 100, TOO_MANY_OPERATIONS);
  refuses(DOUBLING "const A = F#(1)", 100, TOO_MANY_OPERATIONS);
}

Test(limits, decoding_remembers_no_more_than_the_output_holds) {
  write_file("p.seq",
             "model M(x: [1]) -> y: series[1] = x + shift(previous(y), 2 ^ 29) + shift(previous(y), 1)");
  EXPECT_TEXT(shell_ok("echo 1 | seqc run p.seq predict --max-length 5"),
              "[[1.0], [1.0], [2.0], [2.0], [3.0]]\n");
}

Test(limits, definitions_that_nothing_calls_are_tried_only_so_far) { accepts(DOUBLING, 100); }

// None of these makes many operations.
Test(limits, steps) {
  const char *message = "writing out this program's calls and families takes more than 10000000 steps";
  const char *arithmetic = ONE_NUMBER "let v[k in 1..4000] = k<< + 1>>\nreturn x\n}";
  accepts(arithmetic, 1240);
  refuses(arithmetic, 1250, message);
  refuses(ONE_NUMBER "let v[k in 1..4096] = x\n<<let w$ = concat(v)\n>>return x\n}", 3000, message);
  refuses(ONE_NUMBER "let v0 = dense[1](x)\n<<let v& = v$\nlet w$ = v$.b\n>>return x\n}", 20000, message);
  refuses("model M(<<x$: label, >>x: [1]) -> y: [1] {\nlet n = 0<< + size(x$)>>\n"
          "let m[k in 1..4096] = n<< + n>>\nreturn x\n}",
          1000, message);
  refuses("model M(<<x$: label, >>x: [1]) -> y: [1] {\nlet v = concat(x<<, one_hot(x$)>>)\n"
          "let w[k in 1..4096] = concat(v<<, one_hot(x999)>>)\nreturn x\n}",
          1000, message);
}

// The first value is read first, and needs all the others.
Test(limits, a_chain_of_values) {
  const char *message = "this value depends on a chain of more than 200000 others";
  holds_to("<<const A$=A&\n>>const A#=1", 200000 - 1, message);
  holds_to("<<const A$ = -(-(-(-(-(-(-(-(-A&))))))))\n>>const A# = 1", (200000 / 10) - 1, message);
  holds_to(ONE_NUMBER "return v0\n<<let v$=abs(v&)\n>>let v#=x\n}", (200000 / 2) - 1, message);
  refuses(ONE_NUMBER "return v0.b\n<<let v$=v&\n>>let v# = dense[1](x)\n}", 210000, message);
  refuses(ONE_NUMBER "let a=x*size(v0)\n<<let v$=v&\n>>let v#=dense[1](a)\nreturn a\n}", 210000, message);
}

Test(limits, errors) {
  static const char *const patterns[] = {"<<const = 1\n>>", "<<const A = 1\n>>",
                                         ONE_NUMBER "<<let a$ = b$\n>>return x\n}"};
  for (int i = 0; i < COUNT_OF(patterns); i++) {
    write_repeating("p.seq", patterns[i], 150000);
    Outcome outcome = capped(SECONDS, "seqc check p.seq");
    cr_expect_eq(outcome.status, 1);
    const char *last_line = strstr(outcome.err, "seqc: note: ");
    EXPECT_TEXT(last_line ? last_line : "", "seqc: note: at least 950 more are not shown\n");
  }
}
