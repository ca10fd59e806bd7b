// The numbers of `inspect`'s report, on models whose answers can be worked out on paper.
#include "runtime/reported.h"

#include <jansson.h>
#include <math.h>

static json_t *report;

static void leave(void) {
  json_decref(report);
  scratch_leave();
}

TestSuite(report_command, .init = scratch_enter, .fini = leave, .timeout = 300);

static void read_report(const char *command) {
  json_decref(report);
  report = json_loads(shell_ok("%s --json", command), 0, NULL);
  cr_assert_not_null(report);
}

// On d.tsv.
static void report_on(const char *program) {
  write_file("m.seq", program);
  shell_ok("seqc build m.seq -o m && ./m train --data d.tsv --weights w --updates 0");
  read_report("./m inspect --data d.tsv --weights w");
}

// Keys and indices, with spaces between them.
static json_t *at(const char *path) {
  json_t *value = report;
  for (size_t length = 0; *path; path += length + (path[length] == ' ')) {
    length = strcspn(path, " ");
    value = json_is_array(value) ? json_array_get(value, strtoul(path, NULL, 10))
                                 : json_object_getn(value, path, length);
  }
  return value;
}

static const char *text_at(const char *path) {
  static char text[4096];
  size_t length =
      json_dumpb(at(path), text, sizeof text - 1, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(6));
  text[length < sizeof text ? length : 0] = '\0';
  return text;
}

static void write_series(int length) {
  shell_ok("seq %d | awk '{ printf \"1 \" } END { print \"\\t0\" }' >d.tsv", length);
}

#define CELL(equations) "cell C(x) {\n" equations "}\n"
#define LAST_OF(call) "model M(x: series[1]) -> y: [1] {\n  let rnn = " call "\n  return last(rnn)\n}\n"

Test(report_command, a_gradient_shrinks_or_grows_by_the_states_factor_until_a_float_ends) {
  write_series(300);
  report_on("cell C[a](x) {\n  state h: [1]\n  h' = a * h + x\n  return h'\n}\n" LAST_OF("C[-4](C[0.5](x))"));
  EXPECT_TEXT(text_at("states 0 path"), "\"rnn.1.h\"");
  cr_expect_float_eq(json_real_value(at("states 0 median 50")), 50 * log10(4), 1e-4);
  EXPECT_TEXT(text_at("states 0 ending"), "\"overflow\"");
  cr_expect_float_eq(json_real_value(at("states 1 median 0")), 0, 1e-6);
  cr_expect_float_eq(json_real_value(at("states 1 median 120")), 120 * log10(0.5), 1e-4);
  EXPECT_TEXT(text_at("states 1 ending"), "\"zero\"");
}

// The slope of each step is 1 - h'^2, and the first run starts from the last of four positions.
Test(report_command, a_gradient_follows_the_slopes_of_this_very_example) {
  write_series(4);
  report_on(CELL("  state h: [1]\n  h' = tanh(h + x)\n  return h'\n") LAST_OF("C(x)"));
  double slopes = 1, h = 0;
  for (int step = 0; step < 3; step++) {
    h = tanh(h + 1);
    slopes *= 1 - h * h;
  }
  cr_expect_float_eq(json_real_value(at("states 0 median 3")), log10(slopes), 1e-4);
}

Test(report_command, a_gradient_passes_between_the_states_of_a_loop_and_stops_at_detach) {
  write_series(9);
  report_on(CELL("  state a: [1]\n  state b: [1]\n  state c: [1]\n  a' = 100 * b + x\n  b' = a / 10\n  c' = "
                 "detach(c) + a\n  return c'\n") LAST_OF("C(x)"));
  expect_numbers(text_at("states 0 median"), "0 -1 1 0 2 1 3 2 4", 1e-5);
  expect_numbers(text_at("states 1 median"), "0 2 1 3 2 4 3 5 4", 1e-5);
  EXPECT_TEXT(text_at("states 2"), "{\"path\":\"rnn.c\",\"runs\":4,\"low\":[0.0],\"median\":[0.0],\"high\":["
                                   "0.0],\"reached\":[4],\"ending\":\"zero\"}");
}

Test(report_command, saturation_counts_each_units_positions_on_any_number_of_threads) {
  write_file("d.tsv", "0.05 0.5 0.95\t0\n0.99\t0\n\t0\n");
  report_on("model M(x: series[1]) -> y: [1] {\n  gate g = min(max(concat(x, 1 - x, 0.5), 0), 1)\n  return "
            "sum(last(g))\n}\n");
  static const char wanted[] =
      "[{\"path\":\"g\",\"positions\":4,\"shut\":[0.25,0.5,0.0],\"open\":[0.5,0.25,0.0]}]";
  EXPECT_TEXT(text_at("gates"), wanted);
  read_report("./m inspect --data d.tsv --weights w --threads 5");
  EXPECT_TEXT(text_at("gates"), wanted);
}

Test(report_command, what_runs_over_a_reversed_sequence_is_shown_in_the_datas_order) {
  write_file("d.tsv", "0 0 1\t0\n");
  report_on("model M(x: series[1]) -> y: [1] {\n  gate back = x[0] * 0 + reverse(x)[0] > 0.5\n  gate "
            "backward = reverse(x) > 0.5\n"
            "  gate again = reverse(backward)\n  let pool = Global[Dot]([99], reverse(x))\n  return pool + "
            "last(back + again)\n}\n");
  static const char *const found[][3] = {{"gates 1", "false", "\"~>>\""},
                                         {"gates 2", "true", "\">>~\""},
                                         {"gates 0", "false", "\">>~\""},
                                         {"alignments 0", "true", "\">>~\""}};
  for (int i = 0; i < COUNT_OF(found); i++) {
    EXPECT_TEXT(text_at(shell_ok("printf 'examples 0 inside %s reversed'", found[i][0])), found[i][1]);
    EXPECT_TEXT(text_at(shell_ok("printf 'examples 0 inside %s grid levels'", found[i][0])), found[i][2]);
  }
  EXPECT_TEXT(shell_ok("./m inspect --data d.tsv --show backward --show again --show pool.weights | tr -d "
                       "'[]' | sed 's/[0-9.]*e-[0-9]*/0.0/g'"),
              "{\"backward\": 0.0, 0.0, 1.0, \"again\": 0.0, 0.0, 1.0, \"pool.weights\": 0.0, 0.0, 1.0}\n");
  EXPECT_PART(shell_ok("./m inspect --list | grep '^backward '"), "along x (computed in reverse)\n");
  // As `predict` gives it.
  write_file("back.seq", "model M(x: series[1]) -> y: series[1] along x = reverse(x)\n");
  EXPECT_TEXT(shell_ok("echo 1 2 | seqc run back.seq inspect --show result"), "[[2.0], [1.0]]\n");
}

Test(report_command, every_head_and_every_softmax_along_an_axis_has_a_map) {
  write_file("d.tsv", "0 1 0\t1 -1\t0\n");
  report_on("attention Unnamed(query, memory: seq) = sum(softmax(dot(query, memory), over: memory) * memory, "
            "over: memory)\n"
            "model M(a: series[1], b: series[1]) -> y: [1] {\n  let heads = MultiHead[2, 2](a, a)\n  let "
            "plain = Unnamed(b, a)\n"
            "  let shares = softmax(99 * a * b, over: a)\n"
            "  return last(heads)[0] + last(plain) + last(last(shares, over: a))\n}\n");
  static const char *const maps[] = {
      "\"shares\",\"row_port\":1,\"column_port\":0", "\"heads.weights.1\",\"row_port\":0,\"column_port\":0",
      "\"heads.weights.2\",", "\"plain.result\",\"row_port\":1,\"column_port\":0"};
  for (int i = 0; i < COUNT_OF(maps); i++) EXPECT_PART(text_at("examples 0 inside alignments"), maps[i]);
  cr_expect_eq(json_array_size(at("examples 0 inside alignments")), 4);
  EXPECT_TEXT(text_at("examples 0 inside alignments 3 grid"),
              "{\"rows\":2,\"columns\":3,\"low\":0.0,\"high\":1.0,\"levels\":\">~>^>^\"}");
}

Test(report_command, the_worst_examples_are_found_among_all) {
  shell_ok("seq 70000 | awk '{ print 1 \"\\t\" ($1 == 69999 ? 12 : $1 == 3 ? 7 : 2) }' >d.tsv");
  report_on("model M(x: [1]) -> y: [1] {\n  param w: [2, 2] = identity\n  return 2 * x * w[0][0]\n}\n");
  EXPECT_TEXT(text_at("worst"), "[8,2,0,1,3,4,5,6,7,9,10,11]");
  EXPECT_PART(text_at("examples 8"), "{\"number\":69999,\"start\":null,\"loss\":100.0,");
  EXPECT_TEXT(text_at("examples 8 prediction curves"), "[[2.0]]");
  cr_expect_float_eq(json_real_value(at("totals loss")), 125.0 / 70000, 1e-9);
  EXPECT_PART(text_at("weights 0"),
              "\"path\":\"w\",\"shape\":[2,2],\"mean\":0.5,\"deviation\":0.5,\"least\":0.0,\"most\":1.0,");
  EXPECT_TEXT(text_at("weights 0 picture levels"), "\"~^^~\"");
}

Test(report_command, the_losses_are_the_models_though_an_equation_has_that_name) {
  write_file("d.tsv", "[[1], [2]]\t[[2], [5]]\n");
  report_on(
      "model M(x: series[1]) -> y: series[1] along x {\n  param w: [] = 1\n  let loss = sum(abs(w * x - y))\n"
      "  return w * x\n  loss loss + 10\n}\n");
  EXPECT_TEXT(text_at("examples 0 losses"), "[11.0,13.0]");
}

Test(report_command, a_stream_or_a_long_series_is_cut_into_passages) {
  build("stream", "");
  shell_ok("seq 1000 1219 >d.txt && ./m train --data d.txt --weights w --updates 0");
  read_report("./m inspect --data d.txt --weights w");
  EXPECT_PART(text_at("totals"), "{\"examples\":1,\"passages\":3,");
  EXPECT_TEXT(text_at("examples 2 start"), "1024");
  EXPECT_PART(text_at("examples 2 ports 0"),
              "{\"length\":76,\"tokens\":[\"\\n\",\"1\",\"2\",\"0\",\"5\",\"\\n\",");
  cr_expect_float_eq(json_real_value(at("totals loss")),
                     figure(shell_ok("./m eval --data d.txt --weights w --json"), "loss"), 1e-6);
  read_report("./m inspect --count 3 --max-length 7 --weights w");
  EXPECT_TEXT(text_at("examples 2 ports 0 length"), "7");

  write_file("m.seq", "model M(x: series[1]) -> y: series[1] along x = 2 * x\n");
  shell_ok("{ echo x,y; seq 200000 | awk '{ print 1 \",\" ($1 == 150000 ? 9 : 2) }'; } >d.csv");
  read_report("seqc run m.seq inspect --data d.csv");
  EXPECT_PART(text_at("totals"), "{\"examples\":1,\"passages\":391,");
  EXPECT_TEXT(text_at("examples 8 start"), "149504");
  EXPECT_TEXT(text_at("examples 8 losses 495"), "49.0");
}

Test(report_command, a_passage_is_scored_and_predicted_from_the_state_before_it) {
  write_file("m.seq", "model M(x: series[1]) -> y: series[1] along x = cumsum(x, over: x)\n");
  shell_ok("{ echo x,y; seq 5000 | awk '{ print 1 \",\" $1 + 2 * ($1 == 4700) }'; } >d.csv");
  read_report("seqc run m.seq inspect --data d.csv");
  cr_expect_float_eq(json_real_value(at("totals loss")), 4.0 / 5000, 1e-9);
  EXPECT_TEXT(text_at("examples 1 prediction curves 0 0"), "513.0");
  EXPECT_TEXT(text_at("examples 8 start"), "4608");
}

Test(report_command, a_forecast_has_a_curve_for_each_column_in_the_datas_units) {
  write_file("m.seq", "model M(x: series[1](from: \"a\")) -> y: [4](from: [\"a\", \"b\"], standardize: true) "
                      "= dense[4](last(x))\n");
  write_file("d.csv", "a,b\n1,10\n2,20\n3,0.107\n");
  shell_ok("seqc build m.seq -o m && ./m train --data d.csv --weights w --segment 1 --horizon 2 --updates 0");
  read_report("./m inspect --data d.csv --weights w");
  cr_expect_float_eq(json_real_value(at("examples 0 ports 1 curves 1 1")), 0.107, 1e-9);
  expect_numbers(text_at("examples 0 ports 1 curves"), "2 3 20 0.107", 0);
}

Test(report_command, every_output_has_its_figures_and_values_lie_along_frames_and_within_words) {
  train_every_form();
  read_report("./m inspect --data d.tsv --weights w --log log");
  static const char *const found[][2] = {
      {"totals outputs",
       "{\"topic\":{\"accuracy\":0.0},\"tags\":{\"accuracy\":0.8},\"said\":{\"accuracy\":null,"
       "\"token_error_rate\":0.5},\"band\":{\"accuracy\":null}}"},
      {"classes 0 confusion", "[[0,1],[0,0]]"},
      {"classes 1 confusion", "[[1,0,0],[0,2,0],[1,0,1]]"},
      {"totals loss.band", "0.233333"},
      {"examples 0 loss.band", "0.233333"},
      {"log curves loss.band 1 0", "100"},
      {"examples 0 outputs topic prediction tokens", "[\"up\"]"},
      {"examples 0 outputs tags",
       "{\"losses\":null,\"prediction\":{\"length\":5,\"tokens\":[\"N\",\"N\",\"P\",\"P\",\"V\"]}}"},
      {"examples 0 outputs said prediction tokens", "[\"<b>\",\"S\"]"},
      {"examples 0 outputs said frames preferred", "[\"<b>\",null,\"S\"]"},
      {"examples 0 outputs said frames grid levels", "\">~>~>>>>~\""},
      {"examples 0 outputs band losses 1", "0.1"},
      {"examples 0 outputs band prediction levels 0", "[[8.0,10.0,8.0,8.0,10.0]]"},
      {"examples 0 outputs band prediction levels 2", "[[14.0,16.0,14.0,14.0,16.0]]"},
      // Each word is turned back on its own, and what parts the words counts for nothing.
      {"examples 0 inside gates 0 grid levels", "\"~>!~>!>!>!>>>!\""},
      {"gates 0", "{\"path\":\"backward\",\"positions\":9,\"shut\":[0.777778],\"open\":[0.222222]}"},
      {"examples 0 inside gates 2 column_hop", "2"},
      {"states 0 median", "[0.0,-0.30103,-0.60206]"},
      {"states 0 reached", "[4,4,1]"},
      {"states 1 hop", "2"},
  };
  for (int i = 0; i < COUNT_OF(found); i++) EXPECT_TEXT(text_at(found[i][0]), found[i][1]);

  read_report("cut -f 1,2 d.tsv | ./m inspect --weights w");
  EXPECT_TEXT(text_at("examples 0 ports 4 tokens 1"), "\"N\"");
  EXPECT_TEXT(text_at("examples 0 ports 6 levels 2 0 1"), "16.0");
  EXPECT_TEXT(
      shell_ok("printf 'on sea\\t0 1\\n' | ./m inspect --weights w --show spelling --show backward --show "
               "tags --show pair"),
      "{\"spelling\": [[\"o\", \"n\"], [\"s\", \"e\", \"a\"]], \"backward\": [[[1.0], [0.0]], [[0.0], [0.0], "
      "[0.0]]], \"tags\": [\"N\", \"V\"], \"pair\": [[1.0]]}\n");
}

Test(report_command, several_series_are_predicted_by_passages_and_results_are_not_turned_back) {
  write_file("m.seq", "model M(x: series[1]) -> y: series[1] along x, z: series[1] along x {\n"
                      "  let c = cumsum(x, over: x)\n  return y = 2 * x\n"
                      "  return z = quantiles([0.25, 0.5], reshape[2, 1](concat(c - 1, c)))\n}\n");
  shell_ok("{ echo x,y,z; seq 5000 | awk '{ print 1 \",\" 5 \",\" $1 }'; } >d.csv");
  read_report("seqc run m.seq inspect --data d.csv");
  EXPECT_TEXT(text_at("examples 1 outputs y losses 0"), "9.0");
  EXPECT_TEXT(text_at("examples 0 outputs z losses 0"), "0.125");
  EXPECT_TEXT(text_at("examples 1 outputs z prediction levels 0 0 0"), "512.0");
  write_file("back.seq", "model M(x: series[1]) -> y: series[1] along x, z: [1] {\n  return y = reverse(x)\n "
                         " return z = last(x)\n}\n");
  EXPECT_TEXT(shell_ok("echo 1 2 | seqc run back.seq inspect --show y.result"), "[[2.0], [1.0]]\n");
}

Test(report_command, a_sound_is_outlined_and_named_by_its_file) {
  write_long_sounds();
  read_report("./sound inspect --data sounds --weights sound.w");
  EXPECT_TEXT(text_at("examples 1 file"), "\"sounds/b/2.wav\"");
  EXPECT_TEXT(text_at("examples 0 ports 0 step"), "20");
  cr_expect_eq(json_array_size(at("examples 0 ports 0 curves 0")), 1001);
  EXPECT_TEXT(text_at("examples 0 ports 0 curves 0 999"), "0.125");
  EXPECT_TEXT(text_at("examples 0 ports 0 curves 0 1000"), "0.5");
  EXPECT_TEXT(text_at("examples 0 ports 0 levels 0 0 999"), "-0.25");
  EXPECT_TEXT(text_at("examples 0 ports 0 levels 1 0 999"), "0.5");
  EXPECT_TEXT(text_at("examples 0 inside gates 0 grid columns"), "251");
  read_report("for i in 3 4 5 6; do cp sounds/b/2.wav sounds/b/$i.wav; done; ./sound inspect --data sounds "
              "--weights sound.w");
  EXPECT_TEXT(text_at("totals sampled"), "6");
}

Test(report_command, a_log_is_thinned_and_only_its_last_run_is_drawn) {
  write_series(2);
  report_on("model M(x: series[1]) -> y: [1] = last(x)\n");
  shell_ok("{ printf '\\357\\273\\277{\"update\": 9, \"loss\": 7}\\r\\n\\nepoch 1/2\\n'; seq 4000 | awk '{ "
           "print \"{\\\"update\\\": \" $1 \", \\\"loss\\\": \" $1 "
           "\", \\\"max_gradient_norm\\\": \" $1 %% 4 \"}\" }'; printf '{\"update\": 4000, \"valid_loss\": "
           "1, \"best\": true}\\n{\"upd'; } >log");
  read_report("./m inspect --data d.tsv --log log");
  cr_expect_eq(json_array_size(at("log curves loss")), 1000);
  EXPECT_TEXT(text_at("log curves loss 0"), "[4,2.5]");
  EXPECT_TEXT(text_at("log curves loss 999"), "[4000,3998.5]");
  EXPECT_TEXT(text_at("log curves max_gradient_norm 500"), "[2004,3.0]");
  EXPECT_TEXT(text_at("log best_update"), "4000.0");
  EXPECT_TEXT(text_at("log is_checked"), "false");
  EXPECT_PART(shell("./m inspect --data d.tsv --log log").err,
              "log breaks off in line 4005, so the curves end before that");
  expect_failure(1, "sed -i '9s/}//' log && ./m inspect --data d.tsv --log log",
                 "error: line 9 of log is damaged; delete it, or leave out --log\n");
  shell_ok("sed -i 9d log && ./m inspect --data d.tsv --log log");
  expect_failure(1, "./m inspect --data d.tsv --log d.tsv",
                 "error: d.tsv has no line such as `train --log` writes\n");
}

#define TRAIN_LINE "./m train --data d.tsv --optimizer sgd --rate "
#define INSPECT_LINE "./m inspect --data d.tsv "

static void expect_foreign(const char *weights, const char *log) {
  Outcome outcome = shell(INSPECT_LINE "--weights %s --log %s", weights, log);
  cr_expect_eq(outcome.status, 1, "%s was drawn for %s", log, weights);
  EXPECT_PART(outcome.err, "is the log of another model or another run, which did not save");
}

Test(report_command, a_log_must_be_that_of_the_run_which_saved_the_weights) {
  build("line", "");
  write_file("d.tsv", "1 0\t2\n0 1\t4\n");
  write_file("v.tsv", "1 0\t1\n");
  write_file("other.seq", "model Other(x: [2]) -> y: [1] = dense[1](x)\n");
  shell_ok(TRAIN_LINE
           "0.25 --updates 5 --log-every 2 --weights w --log w.log && " TRAIN_LINE
           "0.25 --updates 4 --weights short --log short.log && " TRAIN_LINE
           "0.125 --updates 5 --log-every 2 --average 0.5 --weights slow --log slow.log && " TRAIN_LINE
           "0.25 --updates 5 --valid v.tsv --weights best --log best.log &&"
           "seqc run other.seq train --data d.tsv --weights other --log other.log");
  expect_foreign("w", "other.log");
  expect_foreign("w", "slow.log");
  expect_foreign("w", "short.log");
  read_report(INSPECT_LINE "--weights slow --log slow.log");
  read_report(INSPECT_LINE "--weights best --log best.log");
  EXPECT_TEXT(text_at("log weights_update"), "2.0");

  // The updates rise from the first run to the second, so only their names part them.
  shell_ok("{ head -1 slow.log; tail -2 w.log; cat other.log; } >all.log");
  read_report(INSPECT_LINE "--weights w --log all.log");
  expect_numbers(text_at("log curves rate"), "4 0.25 5 0.25", 0);
  EXPECT_TEXT(text_at("log is_checked"), "true");

  // A run that is killed has saved its weights between two lines.
  shell_ok(
      ": >cut.log; " TRAIN_LINE
      "1e-6 --updates 1e9 --log-every 50 --save-every 7 --weights cut --log cut.log &\n"
      "while [ $(cat cut.log | wc -l) -lt 2 ] && kill -0 $!; do sleep 0.01; done; kill -KILL $!; wait; true");
  read_report(INSPECT_LINE "--weights cut --log cut.log");
  expect_foreign("cut", "w.log");
}

Test(report_command, it_writes_one_file_and_never_over_an_input) {
  build("reverse", "--precision int8");
  write_words("d.tsv", 0, 5);
  shell_ok("seqc run '" SOURCE_DIR "/tests/runtime/programs/reverse.seq' train --data d.tsv --weights w "
           "--updates 1 --log log && cp d.tsv d");
  read_report("cut -f 1 d.tsv | ./m inspect --weights w --examples 2 --max-length 3 --log log");
  EXPECT_TEXT(text_at("log is_checked"), "true");
  EXPECT_TEXT(text_at("states"), "[]");
  EXPECT_TEXT(text_at("worst"), "[]");
  cr_expect_eq(json_array_size(at("examples")), 2);
  EXPECT_TEXT(shell_ok("./m inspect --weights w --data d.tsv && ./m inspect --weights w --data d.tsv "
                       "--output - | cmp - report.html &&"
                       "grep -c -e ' src=' -e '<link' report.html || true"),
              "0\n");
  expect_failure(1, "./m inspect --weights w --data d --format tsv --output d",
                 "error: will not write d: it is also an input\n");
  expect_failure(1, "./m inspect --weights w </dev/null", "error: <stdin> holds no examples\n");
  expect_refusal(2, "./m inspect --weights w --data d.tsv --output a.pdf", "the report is .html");
  expect_refusal(2, "./m inspect --weights w --data d.tsv --show x --log d", "--log is for the report");
}
