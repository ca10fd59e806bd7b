// A library's call for whole sequences gives what the executable's `predict` does.
#include "libraries/answers.h"

#include <math.h>

LIBRARY_SUITE(predicting);

// The sanitisers watch the library's allocations, though not its code.
#ifdef SEQ_SANITIZED
#define CC "cc -fsanitize=address"
#else
#define CC "cc"
#endif

static void build_say(const char *program, const char *c_flags) {
  shell_ok("seqc build %s -o exe && seqc build %s --emit static --cpu native --weights w --name m -o m.a",
           program, program);
  shell_ok(CC " -I. %s " CALLERS "/say.c m.a -lm -o say", c_flags);
}

static void expect_same_answers(const char *arguments, const char *flags) {
  shell_ok("./say %s <lines >own && ./exe predict --weights w --scores %s <lines >theirs", arguments, flags);
  EXPECT_TEXT(shell_ok("cut -f 1 own"), shell_ok("cut -f 1 theirs"));
  expect_numbers(shell_ok("cut -f 2 own"), shell_ok("cut -f 2 theirs"), 1e-5);
}

static void build_list(const char *c_flags) {
  shell_ok(CC " -I. %s " CALLERS "/list.c m.a -lm -o list", c_flags);
}

static void expect_same_batch(const char *arguments, const char *flags) {
  expect_same_json(shell_ok("./list %s <lines", arguments),
                   shell_ok("./exe predict --weights w --json --scores %s <lines", flags));
}

static void expect_refused_batch(const char *arguments, const char *error) {
  Outcome outcome = shell("printf 'a\\nb\\n' | ./list %s", arguments);
  cr_expect_eq(outcome.status, 2);
  EXPECT_TEXT(outcome.out, shell_ok("printf '[\"%%s\"]\\n' '%s' '%s'", error, error));
}

Test(predicting, words_come_out_greedily_and_by_beam_alone_or_in_batches) {
  write_words("train.tsv", 0, 300);
  write_words("test.tsv", 300, 60);
  shell_ok("seqc run reverse.seq train --data train.tsv --weights w && cut -f 1 test.tsv >lines && echo ' "
           "xyz ' >>lines");
  build_say("reverse.seq", "");
  expect_same_answers("", "");
  const char *greedy = read_file("own");
  expect_same_answers("5 0.8", "--beam 5 --length-penalty 0.8");
  cr_expect_str_neq(read_file("own"), greedy);
  expect_same_answers("3 0 2 0 0 D", "--beam 3 --max-length 2 --prefix D");
  EXPECT_TEXT(
      shell_ok("printf 'a\\377\\n' | ./say; echo a | ./say -1; echo a | ./say 2 0 0 1; echo a | ./say 0 0 1 "
               "0 0 'A B'"),
      "1: a text is not valid UTF-8\n2: an option is negative or not finite\n"
      "2: a beam searches and a temperature draws; choose one\n2: the prefix is longer than max_length\n");

  build_list("");
  expect_same_batch("", "");
  expect_same_batch("3", "--n-best 3");
  expect_same_batch("4 20 0.8", "--n-best 4 --beam 20 --length-penalty 0.8");
  expect_same_batch("50 0 0 1", "--n-best 50 --max-length 1"); // more than there are
  expect_same_batch("0 0 0 0 1.5", "--temperature 1.5");
  EXPECT_TEXT(shell_ok("./list 2"), "");
  Outcome spoilt = shell("printf 'abc\\na\\377\\n\\ndcb\\n' | ./list 2");
  cr_expect_eq(spoilt.status, 1);
  expect_same_json(spoilt.out, shell_ok("echo abc | ./list 2; echo '[\"a text is not valid UTF-8\"]'; "
                                        "echo | ./list 2; echo dcb | ./list 2"));
  expect_refused_batch("-1", "n_best is negative");
  expect_refused_batch("3 2", "n_best needs a beam of at least as many");
  expect_refused_batch("2 0 0 0 1", "n_best searches and a temperature draws; choose one");
  build_list("-DCLASSES=1");
  expect_refused_batch("", "probabilities are for an output of labels");
}

// Half trained, it gives outputs with spaces around them, which a beam must rank as they would be read.
Test(predicting, characters_are_lowered_and_split_as_the_executable_does) {
  write_file("train.tsv", "élan\té l\nσοφός\tσ ο\nǰa\tǰ a\nisß\ti s\n𐐨𐐩\t𐐨 𐐩\nⱥ b\tⱥ b\nậ한\tậ\n");
  write_file("lines", "ÉLAN\nΣΟΦΌΣ\nJ̌A\nİSẞ\n𐐀𐐁\nȺ B\n\u00a0élan\u3000\n字\n"
                      "E\u0301LAN\n\u00c2\u0323\u1112\u1161\u11ab\nΣ Σ\u0301Ο.Σ\n");
  shell_ok("seqc run spelling.seq train --data train.tsv --weights w --updates 6");
  build_say("spelling.seq", "");
  expect_same_answers("", "");
  EXPECT_TEXT(shell_ok("sed -n '2p;9,10p' own"), shell_ok("printf 'σοφός\\nélan\\nậ한\\n' | ./say"));
  expect_same_answers("8 2 6", "--beam 8 --length-penalty 2 --max-length 6");
  build_list("");
  expect_same_batch("8 0 2 6", "--n-best 8 --length-penalty 2 --max-length 6");
  expect_same_batch("3 40 0 3", "--n-best 3 --beam 40 --max-length 3");
  EXPECT_TEXT(shell_ok(CC " -I. " CALLERS "/frugal.c m.a -lm "
                          "-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free && ./a.out"),
              "3 out of memory\n1 failed\n");
  shell_ok("./exe train --data train.tsv --weights w --updates 80");
  build_say("spelling.seq", "");
  EXPECT_TEXT(shell_ok("head -7 lines | ./say | cut -f 1"), "é l\nσ ο\nǰ a\ni s\n𐐨 𐐩\nⱥ b\né l\n");
}

Test(predicting, weights_of_format_1_make_a_tagger) {
  shell_ok("cp tag.safetensors w");
  write_file("lines", "The  CAT\u2009sat\nunheard of\n");
  build_say("tag.seq", "");
  expect_same_answers("", "");
  build_list("-DCLASSES=M_TAGS_TOKEN_COUNT");
  expect_same_batch("", "--probabilities");
  expect_same_batch("5", "--n-best 5 --probabilities");
  shell_ok("grep -q 'm_step(void .state, int32_t text_token, float .out)' m.h");
}

Test(predicting, tokens_may_hold_spaces) {
  write_file("vi.seq", "model Tagger(text: words(lowercase: true)) -> tags: labels along text = "
                       "dense[size(tags)](embed[8](text))\n");
  write_file("vi.jsonl",
             "{\"text\": [\"Hà Nội\", \"10 000\", \"đẹp\"], \"tags\": [\"PROPN\", \"NUM\", \"ADJ\"]}\n");
  shell_ok("seqc run vi.seq train --data vi.jsonl --weights w --rate 0.1 --updates 30 && seqc build vi.seq "
           "--emit static --weights w");
  write_file("main.c",
             "#include \"libvi.h\"\n#include <stdio.h>\n"
             "static void call(const char *const *words, size_t count) {\n  tagger_result result;\n"
             "  puts(tagger_predict_tokens(words, count, NULL, &result) ? result.error : result.text);\n  "
             "tagger_release(&result);\n}\n"
             "int main(void) {\n  const char *words[] = {\"HÀ NỘI\", \"10 000\", \"đẹp\", \" \", NULL};\n"
             "  call(words, 3), call(NULL, 0), call(words, 4), call(words + 4, 1), call(NULL, 1);\n"
             "  tagger_result all[3];\n  const char *const *texts[] = {words + 1, words + 3, words};\n"
             "  int status = tagger_predict_tokens_batch(texts, (size_t[]){2, 1, 1}, 3, NULL, all);\n"
             "  printf(\"%d %s, %s, %s\\n\", status, all[0].text, all[1].error, all[2].text);\n"
             "  for (int i = 0; i < 3; i++) tagger_release(&all[i]);\n"
             "  if (tagger_predict_tokens_batch(texts, NULL, 1, NULL, all)) puts(all[0].error);\n}\n");
  EXPECT_TEXT(shell_ok(CC " " STRICT " main.c libvi.a -lm && ./a.out"),
              "PROPN NUM ADJ\n\na token is empty\na token is NULL\nan input is NULL\n"
              "1 NUM ADJ, a token is empty, PROPN\nan input is NULL\n");
  require_tools(HAS_WASM);
  write_file(
      "main.mjs",
      "import load from './vi.mjs';\nconst model = await load();\n"
      "console.log(model.predict(['Hà Nội'.normalize('NFD'), '10 000', 'đẹp']).text);\n"
      "try { model.predict([7]); } catch (error) { console.log(error.message); }\n"
      "console.log(model.predictBatch([['10 000'], [' '], []]).map((got) => got.text ?? got.message));\n");
  EXPECT_TEXT(
      shell_ok("seqc build vi.seq --emit wasm --weights w && node main.mjs"),
      "PROPN NUM ADJ\neach token of text needs a string without NUL\n[ 'NUM', 'a token is empty', '' ]\n");
}

Test(predicting, text_may_be_as_long_as_in_training_and_tells_of_a_cut) {
  shell_ok("printf 'a\\t%%s\\n' \"$(seq -s ' ' 150)\" >d.tsv && seqc run count.seq train --data d.tsv "
           "--updates 60 --rate 0.1 --weights w");
  write_file(
      "main.c",
      "#include \"libcount.h\"\n#include <stdio.h>\n"
      "static void call(count_options options) {\n  count_result result;\n  int status = "
      "count_predict(\"a\", &options, &result);\n"
      "  printf(\"%d %zu %d\\n\", status, result.length, count_is_cut_off(&result));\n  "
      "count_release(&result);\n}\n"
      "int main(void) {\n  call((count_options){0}), call((count_options){.max_length = 149});\n"
      "  call((count_options){.prefix = \"1 two\"}), call((count_options){.prefix = \"<unk> 149\"});\n}\n");
  EXPECT_TEXT(
      shell_ok("seqc build count.seq --emit static --weights w && " CC " main.c libcount.a -lm && ./a.out"),
      "0 150 0\n0 149 1\n2 0 0\n0 3 0\n");
}

Test(predicting, a_seed_draws_the_executables_sample) {
  write_file("text.txt", "abc cab\nbca\nabba cc\n");
  shell_ok("seqc run stream.seq train --data text.txt --weights w --updates 20");
  build_say("stream.seq", "-DNO_INPUT");
  const char *sample =
      shell_ok("./exe predict --weights w --length 60 --temperature 0.9 --seed 5 --prefix 'ab '");
  EXPECT_TEXT(shell_ok("echo | ./say 0 0 60 0.9 5 'ab ' | sed 's/\t.*//'"), sample);
  write_file("main.c", "#include \"m.h\"\n#include <stdio.h>\nint main(void) {\n  m_result all[40];\n"
                       "  if (m_predict_batch(40, &(m_request){.options = {.max_length = 9, .temperature = "
                       "1}}, all)) return 1;\n"
                       "  for (int i = 0; i < 40; i++) puts(all[i].text), m_release(&all[i]);\n}\n");
  EXPECT_TEXT(shell_ok(CC " main.c m.a -lm && ./a.out"),
              shell_ok("./exe predict --weights w --length 9 --count 40"));
}

Test(predicting, a_forecast_has_its_units_and_its_horizon) {
  write_file("levels.csv", "level\n10\n20\n40\n30\n50\n70\n60\n");
  write_file("next.seq", "model Next(past: series[1](from: \"level\", standardize: true)) -> future: "
                         "series[1](from: \"level\", standardize: true) {\n"
                         "  return dense[1](GRU[4](previous(future), h: dense[4](last(past))))\n}\n");
  shell_ok("seqc run next.seq train --data levels.csv --segment 3 --horizon 2 --weights w && seqc build "
           "next.seq --emit shared --weights w");
  write_file("main.c",
             "#include \"libnext.h\"\n#include <stdio.h>\nint main(void) {\n  next_result result;\n"
             "  if (next_predict(NULL, 3, NULL, &result) != NEXT_BAD_INPUT) return 1;\n"
             "  if (next_predict((float[]){0.0F / 0}, 1, NULL, &result) != NEXT_BAD_INPUT) return 1;\n"
             "  if (next_predict((float[]){50, 70, 60}, 3, NULL, &result)) return 1;\n"
             "  for (size_t i = 0; i < result.length; i++) printf(\"%.9g \", result.numbers[i]);\n}\n");
  expect_numbers(shell_ok("cc main.c ./libnext.so && ./a.out"),
                 shell_ok("seqc run next.seq predict --weights w --data levels.csv | tail -1"), 1e-4);
}

Test(predicting, inputs_that_do_not_fit_are_refused) {
  write_file("pair.seq", "model Pair(class: label, x: series[1], tags: labels along x) -> y: [1] =\n"
                         "  dense[1](mean(concat(x, embed[2](tags)), over: x), embed[2](class))\n");
  write_file("train.jsonl",
             "{\"class\": \"New York\", \"x\": [[1], [2]], \"tags\": [\"a\", \"b\"], \"y\": [1]}\n");
  shell_ok("seqc run pair.seq train --data train.jsonl --weights w && seqc build pair.seq --emit static "
           "--weights w");
  write_file(
      "main.cc",
      "#include \"libpair.h\"\n#include <cstdio>\n"
      "static void call(const char *kind, size_t length, const char *tags) {\n  const float x[] = {1, 2};\n  "
      "pair_result result;\n"
      "  int status = pair_predict(kind, x, length, tags, nullptr, &result);\n"
      "  std::printf(\"%d %s\\n\", status, status ? result.error : \"\");\n  pair_release(&result);\n}\n"
      "int main() {\n  call(\" New York\", 2, \"b a\"), call(\"York\", 2, \"b a\"), call(\"New York\", 1, "
      "\"b a\");\n"
      "  call(nullptr, 2, \"b a\"), call(\"New York\", SIZE_MAX, \"\");\n"
      "  std::printf(\"%d %d %s %d\", pair_tags_token(\"b\"), pair_tags_token(\"c\"), "
      "pair_class_spelling(0), !pair_class_spelling(1));\n}\n");
  require_tools("command -v c++");
  EXPECT_TEXT(shell_ok("c++ " STRICT " main.cc libpair.a && ./a.out"),
              "0 \n1 a label is none that the training data had\n1 inputs that lie along each other differ "
              "in length\n"
              "1 an input is NULL\n3 out of memory\n1 -1 New York 1");
}

Test(predicting, pieces_are_taken_by_number_and_their_model_is_given_back) {
  require_tools("pkg-config --exists sentencepiece && command -v c++");
  shell_ok("seqc build subwords.seq --emit static --weights subwords.safetensors");
  write_file(
      "main.cc",
      "#include \"libsubwords.h\"\n#include <iostream>\n#include <set>\n#include "
      "<sentencepiece_processor.h>\nint main() {\n"
      "  size_t size = 0;\n  const void *bytes = subwords_source_sentencepiece(&size);\n"
      "  sentencepiece::SentencePieceProcessor cutter;\n"
      "  if (!cutter.LoadFromSerializedProto({static_cast<const char *>(bytes), size}).ok()) return 1;\n"
      "  subwords_result result;\n  int32_t outside = SUBWORDS_SOURCE_TOKEN_COUNT;\n"
      "  if (subwords_predict(&outside, 1, nullptr, &result) != SUBWORDS_BAD_INPUT) return 1;\n"
      "  for (std::string line; std::getline(std::cin, line); subwords_release(&result)) {\n"
      "    std::vector<int> tokens = cutter.EncodeAsIds(line);\n"
      "    if (subwords_predict(tokens.data(), tokens.size(), nullptr, &result)) return 1;\n"
      "    std::cout << result.text << '\\n';\n"
      "    const int32_t *pieces = tokens.data();\n    size_t length = tokens.size();\n"
      "    subwords_request request = {{0, 3}, 300};\n    subwords_result best[300];\n    "
      "std::set<std::string> texts;\n"
      "    if (subwords_predict_batch(&pieces, &length, 1, &request, best)) return 1;\n"
      "    for (subwords_result &each : best)\n      if (each.text && !texts.insert(each.text).second) "
      "return 1;\n"
      "    if (texts.size() < 100 || texts.size() == 300) return 1;\n  }\n}\n");
  write_file("lines", "the cat sat\na dog\nmat\n");
  EXPECT_TEXT(shell_ok("c++ -std=c++17 main.cc libsubwords.a -lsentencepiece && ./a.out <lines"),
              shell_ok("seqc run subwords.seq predict --weights subwords.safetensors <lines"));
}

// The weights are stored, since the last bits of training depend on the processor and the number of threads,
// and decide which way thousands of them round. They are from the first 600 words.
Test(predicting, int8_serves_an_executable_and_a_library_alike_but_does_not_train) {
  write_words("train.tsv", 0, 600);
  write_words("test.tsv", 600, 100);
  shell_ok("cp reverse.safetensors w && cut -f 1 test.tsv >lines");
  build_say("reverse.seq --precision int8", "");
  expect_same_answers("3", "--beam 3");
  double exact = figure(shell_ok("seqc run reverse.seq eval --weights w --data test.tsv --json"), "loss"),
         rounded = figure(shell_ok("./exe eval --weights w --data test.tsv --json"), "loss");
  cr_expect(rounded != exact && fabs(rounded / exact - 1) < 0.02, "the loss is %g in int8, and %g in f32",
            rounded, exact);
  static const char *const commands[] = {"./exe train --data train.tsv --weights new", "./exe gradcheck",
                                         "./exe bench", "./exe eval --dynamic --weights w --data test.tsv"};
  for (int i = 0; i < COUNT_OF(commands); i++)
    expect_refusal(1, commands[i], "built with --precision int8, which is for inference only");
}

Test(predicting, a_library_fills_missing_numbers_as_the_executable_does) {
  write_file("gaps.seq", "model Gaps(x: series[1](standardize: true, missing: -9999)) -> y: series[2] along "
                         "x = concat(x, known(x))\n");
  write_file("d.jsonl", "{\"x\": [10, 30], \"y\": [[0, 0], [0, 0]]}\n");
  write_file("call.c", "#include \"m.h\"\n#include <math.h>\n#include <stdio.h>\n"
                       "int main(void) {\n"
                       "  _Alignas(64) static char state[M_STATE_SIZE];\n"
                       "  float x[40] = {NAN, 30, -9999}, y[80];\n"
                       "  for (int i = 3; i < 39; i++) x[i] = NAN;\n"
                       "  m_result whole;\n"
                       "  m_reset(state);\n"
                       "  m_process(state, x, y, 40);\n"
                       "  if (m_predict(x, 40, NULL, &whole)) return 1;\n"
                       "  for (int i = 0; i < 80; i += 2) printf(\"%g %g %g %g\\n\", y[i], y[i + 1], "
                       "whole.numbers[i], whole.numbers[i + 1]);\n"
                       "  m_release(&whole);\n"
                       "}\n");
  shell_ok("seqc run gaps.seq train --data d.jsonl --updates 0 --weights w && "
           "seqc build gaps.seq --weights w --emit shared --calls both --name m -o m.so && cc call.c ./m.so "
           "-o call");
  EXPECT_TEXT(shell_ok("./call | uniq"), "0 0 0 0\n1 1 1 1\n1 0 1 0\n-2 1 -2 1\n");
}
