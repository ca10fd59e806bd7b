// Libraries that load their weights, and streams that settle.
#include "libraries/common.h"

LIBRARY_SUITE(loading);

// NAME.safetensors, and NAME.f32 with its numbers in the order that the contract gives.
static void make_weights(const char *name, int seed) {
  require_tools("command -v python3");
  write_file("flatten.py", "import json, struct, sys\n"
                           "data = open(sys.argv[1], 'rb').read()\n"
                           "start = 8 + int.from_bytes(data[:8], 'little')\n"
                           "header = json.loads(data[8:start])\nfacts = header.pop('__metadata__')\n"
                           "for path in sorted(header, key=str.encode):\n"
                           "  first, end = header[path]['data_offsets']\n"
                           "  sys.stdout.buffer.write(data[start + first:start + end])\n"
                           "  print(path, *header[path]['shape'], file=sys.stderr)\n"
                           "for path in 'mean.x', 'deviation.x', 'mean.y', 'deviation.y':\n"
                           "  units = json.loads(facts[path])\n"
                           "  sys.stdout.buffer.write(struct.pack(f'{len(units)}f', *units))\n"
                           "  print(path, len(units), file=sys.stderr)\n");
  shell_ok(
      "echo '{\"x\": [[%d, 1], [3, 2], [-2, 6]], \"tone\": [1], \"y\": [[5, 1, 0], [7, 2, %d], [2, 4, 9]]}' "
      ">log.jsonl && seqc run varied.seq train --data log.jsonl --updates 2 --seed %d --weights "
      "%s.safetensors && python3 flatten.py %s.safetensors >%s.f32 2>tensors",
      seed, seed, seed, name, name, name);
}

static void build_swapper(const char *flags) {
  make_weights("one", 1);
  make_weights("two", 2);
  shell_ok("for name in one two; do seqc build varied.seq --emit static %s --weights $name.safetensors "
           "--name $name "
           "-o $name.a || exit; done && seqc build varied.seq --emit static %s --loadable --name m -o m.a",
           flags, flags);
  shell_ok("cc -I. " STRICT " " CALLERS "/swap.c m.a one.a two.a -lm -o swap");
}

Test(loading, gives_the_bits_of_weights_that_are_built_in) {
  build_swapper("");
  shell_ok("./swap streams && ./swap refuses");
  EXPECT_TEXT(shell_ok("./swap tensors"), read_file("tensors"));
  EXPECT_TEXT(shell_ok("nm -uj m.a | grep -v _GLOBAL_OFFSET_TABLE_"), "memcpy\nmemset\n");
}

Test(loading, needs_no_helper_on_32_bit_arm) {
  require_tools("command -v clang-19");
  write_file("m.seq",
             "model M(x: series[9]) -> y: series[9] along x = dense[9](floor(x) % 3 + position(x))\n");
  EXPECT_TEXT(shell_ok("for target in armv7-linux-gnueabihf thumbv7em-none-eabihf; do seqc build m.seq "
                       "--emit static --loadable "
                       "--target $target && llvm-nm-19 -uj libm.a; done | grep -v '^$\\|:' | xargs"),
              "memcpy memset memcpy memset\n");
}

Test(loading, rounds_to_int8_and_bf16_as_seqc_does) {
  build_swapper("--cpu x86-64 --precision int8");
  shell_ok("./swap streams");
  EXPECT_TEXT(shell_ok("nm -uj m.a | grep -v _GLOBAL_OFFSET_TABLE_"), "memcpy\nmemset\n");
  build_swapper("--cpu x86-64 --precision bf16-emulated");
  shell_ok("./swap streams");
}

Test(loading, a_vocabulary_is_built_in_and_whole_sequences_take_the_weights) {
  expect_refusal(1, "seqc build tag.seq --emit static --loadable", "`text` has a vocabulary");
  expect_refusal(2, "seqc build tag.seq --loadable", "--loadable is for a library");
  write_file("vote.seq", "model Vote(text: words) -> kind: label {\n  param b: [size(kind)]\n"
                         "  return b + 0 * length(text)\n}\n");
  write_file("votes.tsv", "a b\tyes\nb\tno\na\tyes\n");
  shell_ok(
      "seqc run vote.seq train --data votes.tsv --updates 0 --weights w && seqc build vote.seq --emit static "
      "--loadable --weights w --calls whole --cpu x86-64");
  write_file("main.c",
             "#include \"libvote.h\"\n#include <stdio.h>\nint main(void) {\n"
             "  static _Alignas(64) char weights[VOTE_WEIGHTS_SIZE];\n  vote_result result;\n"
             "  for (int i = 0; i < 2; i++) {\n    float b[2] = {0, 0};\n"
             "    b[vote_kind_token(i ? \"yes\" : \"no\")] = 1;\n"
             "    if (vote_load(weights, b, 2) || vote_predict(weights, \"a\", NULL, &result)) return 1;\n"
             "    printf(\"%s %.4f \", result.text, result.score);\n    vote_release(&result);\n  }\n}\n");
  EXPECT_TEXT(shell_ok("cc main.c libvote.a -lm && ./a.out"), "no -0.3133 yes -0.3133 ");
}

static void build_formula(const char *formula) {
  shell_ok(
      "printf 'cell Lag[rate](x) {\\n  state h: [1]\\n  h\\047 = h + rate * (x - h)\\n  return h\\047\\n}\\n"
      "attention Total(query, memory: seq) = sum(memory, over: memory) + 0 * query\\n"
      "model M(x: series[1], knob: series[1] along x) -> y: series[1] along x = %%s + 0 * knob + 0 * x\\n' "
      "'%s' "
      ">m.seq && seqc build m.seq --emit static --cpu x86-64 -o m.a",
      formula);
}

// The positions that it took, and the next 40 outputs' least and greatest.
static const char *settle(const char *formula, const char *knob) {
  build_formula(formula);
  write_file(
      "main.c",
      "#include \"m.h\"\n#include <math.h>\n#include <stdio.h>\nint main(void) {\n"
      "  static _Alignas(64) char state[M_STATE_SIZE];\n  float x = 0, knob = KNOB, y, low = 9, high = -9;\n"
      "  m_reset(state);\n  size_t taken = knob ? m_settle_at(state, NULL, &knob) : m_settle(state);\n"
      "  for (int i = 0; i < 40; i++) m_step(state, &x, &knob, &y), low = fminf(low, y), high = fmaxf(high, "
      "y);\n"
      "  printf(\"%s %.4f %.4f\", taken == M_SETTLE_LIMIT ? \"limit\" : taken % 64 ? \"odd\" : \"less\", "
      "low, "
      "high);\n}\n");
  return shell_ok("cc -DKNOB=%s main.c m.a -lm && ./a.out", knob);
}

Test(loading, a_settled_stream_starts_at_rest) {
  EXPECT_TEXT(settle("Lag[0.002](x + 1)", "0"), "less 1.0000 1.0000");
  EXPECT_TEXT(settle("Lag[0.01](x + knob)", "0.25"), "less 0.2500 0.2500");
  // It is still for longer than any rest, before the start comes out of the `shift`.
  EXPECT_TEXT(settle("Lag[0.5](shift(x + 1, 3000))", "0"), "less 1.0000 1.0000");
  EXPECT_TEXT(settle("shift(x + 1, 3000)", "0"), "limit 1.0000 1.0000");
  EXPECT_TEXT(settle("overlap[6, 3](frames[6, 3](Lag[0.01](x + 1)) * range(6), along: x)", "0"),
              "less 3.0000 7.0000");
  EXPECT_TEXT(settle("sin(cumsum(x + 1, over: x) * 0.7853982)", "0"), "limit -1.0000 1.0000");
}

// An impulse is last heard just so many positions later.
Test(loading, the_header_gives_the_latency_and_the_memory) {
  static const char *const cases[][2] = {
      {"2 * x", "0 0 0"},
      {"shift(shift(x, 5) + x, 7) + shift(x, 9)", "0 12 12"},
      {"shift(Total(x, past(x, 10)), 3)", "0 12 12"},
      {"overlap[8, 4](ones(8) * sum(frames[8, 4](x)), along: x)", "7 14 14"},
      {"Lag[0.01](x)", "0 -1 95"},
      {"first(x)", "0 -1 95"},
  };
  write_file("main.c",
             "#include \"m.h\"\n#include <stdio.h>\nint main(void) {\n"
             "  static _Alignas(64) char state[M_STATE_SIZE];\n  int longest = 0;\n"
             "  for (int at = 0; at < 20; at++) {\n    float x[96] = {0}, y[96];\n    x[at] = 1;\n"
             "    m_reset(state);\n    m_process(state, x, x, y, 96);\n"
             "    for (int i = 0; i < 96; i++) if (y[i] && i - at > longest) longest = i - at;\n  }\n"
             "  printf(\"%d %d %d\", M_LATENCY, M_MEMORY, longest);\n}\n");
  for (int i = 0; i < COUNT_OF(cases); i++) {
    build_formula(cases[i][0]);
    EXPECT_TEXT(shell_ok("cc main.c m.a && ./a.out"), cases[i][1]);
  }
}
