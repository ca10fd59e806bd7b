// Libraries for whole tasks: answers so far, latency, several outputs, spellings, crf, ctc and quantiles.
// Their numbers are held to the reference evaluator in tests/compiler/shipped_test.c.
#include "libraries/common.h"

LIBRARY_SUITE(tasks);

// The library is `m`, and has a `state` if it streams.
static const char *run_main(const char *build, const char *body) {
  write_file("body.c", body);
  write_file("main.c", "#include \"m.h\"\n#include <stdio.h>\nint main(void) {\n#ifdef M_STATE_SIZE\n"
                       "static _Alignas(64) char state[M_STATE_SIZE];\n#endif\n#include \"body.c\"\n}\n");
  return shell_ok("seqc build %s --emit static --name m -o m.a && cc " STRICT " main.c m.a -lm && ./a.out",
                  build);
}

Test(tasks, a_summary_gets_both_kinds_of_call_and_answers_for_the_samples_so_far) {
  write_file("loud.seq", "model Loud(x: series[1]) -> y: [2] {\n  let pairs = frames[3, 2](x)\n"
                         "  return concat(max(sum(pairs), over: pairs), length(pairs))\n}\n");
  EXPECT_TEXT(run_main("loud.seq",
                       "float x[] = {1, 2, 4, -8, 16}, y[M_Y_WIDTH];\nm_result whole;\nm_reset(state);\n"
                       "for (size_t n = 0; n <= 5; n++) {\n  m_answer(state, y);\n"
                       "  if (m_predict(x, n, NULL, &whole)) return 1;\n"
                       "  printf(\"%g=%g of %g, \", y[0], whole.numbers[0], y[1]);\n"
                       "  m_release(&whole);\n  if (n < 5) m_feed(state, x + n, 1);\n}\n"),
              "0=0 of 0, 1=1 of 1, 3=3 of 1, 6=6 of 2, 3=3 of 2, 8=8 of 3, ");
  EXPECT_TEXT(shell_ok("seqc build loud.seq --emit shared --calls stream && nm -Du libloud.so | "
                       "awk '$1 == \"U\" && $2 !~ /^mem(set|cpy)@/'"),
              "");
}

Test(tasks, quantiles_have_every_level_in_the_units_of_the_data) {
  write_file("band.seq", "model Band(x: series[1]) -> y: series[2](standardize: true) along x =\n"
                         "  quantiles([0.1, 0.9], reshape[2, 2](concat(x, -x, 0 * x, x)))\n");
  write_file("log.jsonl", "{\"x\": [[0], [0]], \"y\": [[90, 1], [110, 5]]}\n");
  shell_ok("seqc run band.seq train --data log.jsonl --updates 0 --weights w");
  EXPECT_TEXT(
      run_main(
          "band.seq --weights w --calls both",
          "float x = 2, y[M_Y_LEVEL_COUNT * M_Y_WIDTH], levels[] = M_Y_LEVELS;\nm_result whole;\n"
          "m_reset(state);\nm_step(state, &x, y);\nif (m_predict(&x, 1, NULL, &whole)) return 1;\n"
          "for (int i = 0; i < 4; i++) printf(\"%g: %g=%g, \", levels[i / 2], y[i], whole.numbers[i]);\n"),
      "0.1: 100=100, 0.1: -1=-1, 0.9: 120=120, 0.9: 7=7, ");
}

// The paths pp, pq, qp and qq weigh 9, 0.25, 6.75 and 3.
Test(tasks, ports_along_pieces_go_by_word) {
  write_file("d.jsonl", "{\"text\": [\"a b\", \"b\"], \"x\": [[1, 3], [9, 1]], \"tags\": \"p q\", "
                        "\"plain\": \"p q\", \"sums\": [[0, 0], [0, 0]]}\n");
  shell_ok("seqc build piece_paths.seq -o paths && ./paths train --data d.jsonl --updates 0 --weights w");
  EXPECT_PART(shell_ok("./paths predict --data d.jsonl --weights w --scores"),
              "p p\tq p\t[[0.0, 1.0], [4.0, 13.0]]\t-0.747");
  EXPECT_TEXT(
      run_main("piece_paths.seq --weights w",
               "const char *spelt[] = {\"▁\", \"a\", \"_\", \"b\", \"▁\", \"b\"};\nint32_t text[6];\n"
               "for (int i = 0; i < 6; i++) text[i] = m_text_token(spelt[i]);\n"
               "float x[] = {1, 3, 9, 1};\nm_result tags, plain, sums;\n"
               "if (m_predict(text, 6, x, 2, NULL, &tags, &plain, &sums)) return 1;\n"
               "printf(\"%s, %.3f, %s, %zu: %g %g\\n\", tags.text, tags.score, plain.text, sums.length,\n"
               "       sums.numbers[2], sums.numbers[3]);\n"
               "m_result best[5];\nm_predict_batch((const int32_t *[]){text}, (size_t[]){6}, (const float "
               "*[]){x}, (size_t[]){2}, 1,\n"
               "                &(m_request){.n_best = 5, .probabilities = 1}, best, NULL, NULL);\n"
               "for (int i = 0; best[i].text; i++)\n"
               "  printf(\"%s %.2f %.2f\\n\", best[i].text, 19 * m_probabilities(&best[i])[0], 19 * "
               "m_probabilities(&best[i])[2]);\n"
               "if (m_predict(text, 6, x, 1, NULL, &tags, NULL, NULL)) puts(tags.error);\n"
               "if (m_predict(text + 1, 5, x, 2, NULL, &tags, NULL, NULL)) puts(tags.error);\n"
               "if (!m_predict(NULL, 0, NULL, 0, NULL, &tags, NULL, NULL)) printf(\"%zu\", tags.length);\n"),
      "p p, -0.747, q p, 2: 4 13\np p 9.25 15.75\nq p 9.25 15.75\nq q 9.25 15.75\np q 9.25 15.75\nan input "
      "along pieces needs one value for each word\n"
      "the first piece starts no word\n0");
  expect_refusal(1, "seqc build piece_paths.seq --weights w --emit static --calls stream",
                 "ports lie along the words of `text`, and a stream takes only its pieces");
}

// The blank is the likeliest in both frames, but three paths spell `a`.
Test(tasks, ctc_takes_a_beam_and_refuses_options_without_a_meaning) {
  write_file("say.seq",
             "model Say(x: series[1]) -> total: [1], said: chars {\n  return total = sum(x, over: x)\n"
             "  let token = range(size(said))\n"
             "  return said = ctc(log(0.6 * (token == 1) + 0.4 * (token == 2)) + x[0])\n}\n");
  write_file("said.jsonl", "{\"x\": [[0], [0]], \"total\": [1], \"said\": \"a\"}\n");
  shell_ok("seqc run say.seq train --data said.jsonl --updates 0 --weights said");
  EXPECT_TEXT(
      run_main(
          "say.seq --weights said --calls whole",
          "m_options each[] = {{0}, {.beam = 3}, {.temperature = 1}, {.prefix = \"a\"}, {.max_length = 2}};\n"
          "for (int i = 0; i < 5; i++) {\n  m_result total, said;\n"
          "  int status = m_predict((float[]){1, 2}, 2, &each[i], i ? &total : NULL, &said);\n"
          "  if (status) printf(\"%d %d %s\\n\", status, total.error == said.error, said.error);\n"
          "  else printf(\"%g `%s` %.3f\\n\", i ? total.numbers[0] : 0, said.text, said.score);\n}\n"
          "m_result best[2];\nm_predict_batch((const float *[]){(float[]){1, 2}}, (size_t[]){2}, 1, "
          "&(m_request){.n_best = 2}, NULL, best);\n"
          "printf(\"`%s` %.3f `%s` %.3f\", best[0].text, best[0].score, best[1].text, best[1].score);\n"),
      "0 `` -1.022\n3 `a` -0.446\n2 1 an output of crf or ctc is searched for, and never drawn\n"
      "2 1 an output of crf or ctc takes no prefix, min_length or max_length\n"
      "2 1 an output of crf or ctc takes no prefix, min_length or max_length\n`a` -0.446 `` -1.022");
}

Test(tasks, an_overlap_comes_late_by_the_latency_in_the_header) {
  write_file(
      "twice.seq",
      "model Twice(x: series[1]) -> y: series[1] along x = overlap[4, 2](frames[4, 2](x), along: x) + 10\n");
  EXPECT_TEXT(run_main("twice.seq",
                       "float x[] = {1, 2, 3, 4, 5, 6, 7};\nm_reset(state);\nm_process(state, x, x, 7);\n"
                       "printf(\"%d:\", M_LATENCY);\nfor (int i = 0; i < 7; i++) printf(\" %g\", x[i]);\n"),
              "3: 0 0 0 12 14 16 18");
}

Test(tasks, what_cannot_stream_says_why) {
  static const char *const cases[][2] = {
      {"(x: words) -> y: labels along x { param m: [size(y), size(y)]\n return "
       "crf(dense[size(y)](embed[2](x)), m) }",
       "M cannot stream, as `crf` chooses the labels of `y` only once it has seen them all"},
      {"(x: words, c: chars within x) -> y: series[2] along x = last(embed[2](c))",
       "M cannot stream, as `c` needs the spelling of each word"},
      {"(x: series[1], z: series[1]) -> y: [1] = last(x) + last(z)", "as `x` does not lie along `z`"},
      {"(x: series[1]) -> y: [1] =\nlast(GRU[1](x - last(x)))",
       "m.seq:2:17: error: `last` here looks ahead along `x`"},
      {"(x: series[1]) -> y: [1] =\nmax(x * mean(x, over: x), over: x)",
       "m.seq:2:9: error: a reduction here looks ahead"},
      {"(x: series[1]) -> y: [1] =\nlast(reverse(frames[2](x)))[0:1]",
       "m.seq:2:6: error: `reverse` here looks ahead"},
      {"(x: series[1]) -> y: series[1] along x =\nx + first(frames[2](x))[0]",
       "m.seq:2:5: error: `first` here looks ahead"},
      {"(x: series[1]) -> y: [1] =\nlast(overlap[2](frames[2](x), along: x))",
       "m.seq:2:1: error: `last` here needs a value that `overlap` makes late"},
      {"(x: series[1]) -> y: series[1] along x =\nprevious(y) + overlap[2](frames[2](x), along: x)",
       "m.seq:2:1: error: `previous` here needs a value that `overlap` makes late"},
      {"(x: series[1]) -> y: series[1] along x =\nGlobal[Dot](x, past(overlap[2](frames[2](x), along: x), "
       "2))",
       "error: `past` here needs a value that `overlap` makes late"},
      {"(x: series[1]) -> y: chars =\nctc(dense[size(y)](overlap[2](frames[2](x), along: x)))",
       "error: `ctc` here needs a value that `overlap` makes late"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    write_file("rest", cases[i][0]);
    shell_ok("(printf 'model M'; cat rest; echo) >m.seq");
    expect_refusal(1, "seqc build m.seq --emit static --calls stream", cases[i][1]);
  }
}
