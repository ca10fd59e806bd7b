// Forecasts over real times, and missing values from end to end.
#include "runtime/compiled.h"

#include <math.h>

TestSuite(forecast_command, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

static void build_from(const char *program) {
  write_file("p.seq", program);
  shell_ok("seqc build p.seq -o m");
}

// Missing values

Test(forecast_command, a_missing_input_is_the_last_known_or_the_mean) {
  build_from("model Show(x: series[1](standardize: true)) -> y: series[2] along x = concat(x, known(x))\n");
  // The mean of what is known is 20, and its deviation 10.
  write_file("d.csv", "g,x,y.0,y.1\na,10,0,0\na,NA,0,0\na,,0,0\nb,?,0,0\nb,30,0,0\n");
  shell_ok("./m train --data d.csv --group g --weights w --updates 0");
  EXPECT_TEXT(shell_ok("./m predict --data d.csv --group g --weights w"),
              "[[-1.0, 1.0], [-1.0, 0.0], [-1.0, 0.0]]\n[[0.0, 0.0], [1.0, 1.0]]\n");
  EXPECT_TEXT(shell_ok("./m predict --data d.csv --group g --weights w --segment 2 | sed -n 2p"),
              "[[-1.0, 0.0]]\n");
  // (2 + 1 + 1 + 0 + 2) / 10
  cr_expect_float_eq(figure(shell_ok("./m eval --data d.csv --group g --weights w --json"), "mse"), 0.6,
                     1e-6);
  EXPECT_TEXT(shell_ok("(echo x; echo 30; yes NA | head -200000) | ./m predict --weights w --format csv "
                       "--output-format csv | uniq"),
              "y.0,y.1\n1,1\n1,0\n");
}

Test(forecast_command, a_missing_output_counts_for_nothing) {
  build_from("model Mean(x: [1]) -> y: [2] {\n param b: [2] = 0\n return b + 0 * x[0]\n}\n");
  write_file("d.jsonl", "{\"x\": 0, \"y\": [1, null]}\n{\"x\": 0, \"y\": [3, 8]}\n{\"x\": 0, \"y\": null}\n");
  const char *train = "./m train --data d.jsonl --weights w --overwrite --optimizer sgd --rate 0.3 --clip 0";
  shell_ok("%s --updates 0", train);
  for (const char *const *more = (const char *[]){"", "--weights w", NULL}; *more; more++) {
    const char *figures = shell_ok("./m eval --data d.jsonl --weights w --json %s", *more);
    cr_expect_float_eq(figure(figures, "loss"), (1 + 9 + 64) / 3.0, 1e-5);
    cr_expect_float_eq(figure(figures, "mae"), 4, 1e-6);
  }
  // The gradient is -2 (1 + 3) / 3 and -2 (8) / 3.
  shell_ok("%s --updates 1", train);
  expect_numbers(shell_ok("./m predict --data d.jsonl --weights w | head -1"), "0.8 1.6", 1e-6);
  shell_ok("%s --updates 9 --batch 1 && cp w whole && %s --updates 4 --batch 1 && ./m train --data d.jsonl "
           "--weights w --resume --updates 9 && cmp w whole",
           train, train);

  build_from("model Own(x: [1]) -> y: [2] {\n let p = x[0] * [1, 1]\n return p\n loss sum(abs(p - y))\n}\n");
  expect_refusal(
      1, "./m eval --data d.jsonl",
      "d.jsonl lacks 3 values of `y`, which the program's `loss` reads; multiply its terms by `known(y)`");
  shell_ok("sed -i 's/sum(abs/sum(known(y) * abs/' p.seq && seqc build p.seq -o m");
  cr_expect_float_eq(figure(shell_ok("./m eval --data d.jsonl --json"), "loss"), 4, 1e-6);
}

Test(forecast_command, a_label_at_a_skipped_time_counts_for_nothing) {
  build_from(
      "model Sign(x: series[1]) -> y: labels along x {\n param W: [size(y)] = 0\n return W + 0 * x[0]\n}\n");
  write_file("d.csv", "day,x,y\n2020-01-01,1,a\n2020-01-02,1,a\n2020-01-03,1,b\n2020-01-07,1,a\n");
  shell_ok("./m train --data d.csv --weights w --updates 0");
  for (const char *const *more = (const char *[]){"", "--weights w", NULL}; *more; more++) {
    const char *figures = shell_ok("./m eval --data d.csv --weights w --json %s", *more);
    cr_expect_float_eq(figure(figures, "loss"), log(2), 1e-6);
    cr_expect_eq(figure(figures, "accuracy"), 0.75);
    cr_expect_eq(figure(figures, "token_error_rate"), 0.25);
  }
}

// Times

#define LATEST "./m predict --weights w --latest --output-format csv --data d.csv"

Test(forecast_command, a_forecast_has_its_times) {
  build("forecast", "");
  write_file("d.csv", "Month,level\n2020-01-31,4\n2019-12-31,3\n2019-11-30,2\n2019-10-31,1\n2019-09-30,0\n");
  EXPECT_PART(shell("./m train --data d.csv --weights w --updates 0").err,
              "  The rows follow `Month`, and were put in its order. The step is 1 month\n");
  EXPECT_TEXT(shell_ok(LATEST), "example,row,Month,level\n1,6,2020-02-29,4\n1,7,2020-03-31,4\n");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d.csv --json | sed -n '1p;$p'"),
              "{\"future\": [2.0, 2.0], \"time\": [\"2019-12-31\", \"2020-01-31\"]}\n"
              "{\"future\": [4.0, 4.0], \"time\": [\"2020-02-29\", \"2020-03-31\"]}\n");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d.csv --latest"), "[4.0, 4.0]\n");
  EXPECT_PART(shell_ok("./m inspect --weights w --data d.csv --json --latest"),
              "\"times\":[\"2019-11-30\",\"2019-12-31\",\"2020-01-31\",\"2020-02-29\",\"2020-03-31\"]");

  // The weights know the step, which these rows alone would not show.
  write_file("d.csv", "Month,level\n2021-01-31,1\n2021-03-31,3\n");
  EXPECT_TEXT(shell_ok(LATEST), "example,row,Month,level\n1,4,2021-04-30,3\n1,5,2021-05-31,3\n");
  expect_refusal(1, "head -2 d.csv | ./m predict --weights w --format csv",
                 "has 1 position, and a forecast needs the 3 of --segment");
  shell_ok("(echo Month,level; seq -f '2021-01-%%02g,1' 20) > d.csv");
  expect_refusal(1, LATEST,
                 "this series has steps of 1 day, but the weights were trained on steps of 1 month");
}

Test(forecast_command, stored_weights_know_their_table) {
  build("forecast", "");
  // They were trained with --columns level,-,when --time when, on three weeks of working days.
  shell_ok("cp '" SOURCE_DIR "/tests/runtime/programs/weekdays.safetensors' w");
  write_file("d.csv", "1,a,2024-12-23\n2,b,2024-12-24\n3,c,2024-12-26\n5,d,2024-12-27\n");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d.csv --output-format csv | cut -d , -f 2,3 | xargs"),
              "row,when 4,2024-12-27 5,2024-12-30 5,2024-12-30 6,2024-12-31\n");
}

Test(forecast_command, the_weights_remember_the_groups_and_the_order_of_dates) {
  build("forecast", "");
  shell_ok("(echo shop,day,level; seq -f 'a,%%g/01/2020,1' 13; seq -f 'b,%%g/01/2020,2' 13) > d.csv");
  shell_ok("./m train --data d.csv --weights w --updates 0 --group shop");
  write_file(
      "d.csv",
      "shop,day,level\na,1/2/2020,1\na,2/2/2020,1\na,3/2/2020,4\nb,4/2/2020,1\nb,5/2/2020,1\nb,6/2/2020,7\n");
  EXPECT_TEXT(shell_ok(LATEST " | xargs"), "shop,example,row,day,level a,1,4,2020-02-04,4 a,1,5,2020-02-05,4 "
                                           "b,2,4,2020-02-07,7 b,2,5,2020-02-08,7\n");
  const char *as_one = "example,row,day,level\n1,7,2020-02-07,7\n1,8,2020-02-08,7\n";
  EXPECT_TEXT(shell_ok(LATEST " --group none"), as_one);
  EXPECT_TEXT(shell_ok("cut -d , -f 2- d.csv > one.csv && mv one.csv d.csv && " LATEST), as_one);
  write_file("d.csv", "shop,day,level\na,1/2/2020,1\na,2/2/2020,1\na,3/2/2020,4\nb,4/2/2020,1\n");
  expect_failure(
      1, LATEST,
      "error: `b` in d.csv has 1 position, and a forecast needs the 3 of --segment; give it a longer past\n");
}

Test(forecast_command, a_jittering_clock_has_a_round_step) {
  build("forecast", "");
  shell_ok("(echo t,level; seq 0 29 | awk '{ print \"@\" 600 * $1 + $1 %% 3 * 2 }' | date -u -f - '+%%F "
           "%%T,1') > d.csv");
  EXPECT_PART(shell("./m train --data d.csv --weights w --updates 0").err, "The step is 10 minutes\n");
}

Test(forecast_command, training_says_if_it_found_no_dates) {
  build("forecast", "");
  shell_ok("(echo level; seq 9) > d.csv");
  EXPECT_PART(shell("./m train --data d.csv --weights w --updates 0").err,
              "No column of dates was found, so the rows are in the file's order\n");
}

Test(forecast_command, events_have_no_next_time) {
  build("forecast", "");
  write_file("d.csv", "day,level\n2020-01-01,1\n2020-01-02,1\n2020-01-05,1\n2020-01-12,1\n2020-02-01,7\n");
  EXPECT_PART(shell("./m train --data d.csv --weights w --updates 0").err,
              "They have no usual step, so all are neighbours");
  EXPECT_TEXT(shell_ok(LATEST), "example,row,day,level\n1,6,,7\n1,7,,7\n");
  shell_ok("./m train --data d.csv --weights w --updates 0 --time none");
  EXPECT_TEXT(shell_ok(LATEST), "example,row,level\n1,6,7\n1,7,7\n");
}

// Inputs from the horizon

Test(forecast_command, an_input_along_the_output_holds_the_horizon) {
  static const char *const ports[] = {"plan: series[1] along y) -> y: series[1]",
                                      "plan: series[1]) -> y: series[1] along plan"};
  for (int32_t i = 0; i < COUNT_OF(ports); i++) {
    shell_ok("echo 'model F(past: series[1](from: \"y\"), %s = last(past) + plan' > p.seq && seqc build "
             "p.seq -o m",
             ports[i]);
    write_file("d.csv", "y,plan\n1,10\n2,20\n3,30\n4,40\n5,50\n,60\nNA,70\n");
    const char *cut = "--data d.csv --segment 3 --horizon 2 --stride 1";
    EXPECT_TEXT(shell_ok("./m predict %s", cut), "[[43.0], [53.0]]\n[[54.0], [64.0]]\n[[65.0], [75.0]]\n");
    EXPECT_TEXT(shell_ok("./m predict %s --latest", cut), "[[65.0], [75.0]]\n");
    cr_expect_eq(figure(shell_ok("./m eval %s --json", cut), "mae"), (39 + 48) / 2.0);
    shell_ok("sed -i '$d' d.csv");
    EXPECT_PART(shell("./m predict %s --latest", cut).err,
                "`plan` needs the 2 rows that follow the end of a series in d.csv, which has 1 of them");
  }
  build_from("model F(past: series[1](from: \"y\"), leak: series[1](from: \"y\") along y) -> y: series[1] = "
             "leak + last(past)\n");
  expect_refusal(2, "./m eval --data d.csv --segment 2 --horizon 2",
                 "`leak` lies along `y` and reads its column");
  build_from("model F(x: series[1](from: \"y\")) -> y: series[1] along x = x\n");
  EXPECT_TEXT(shell_ok("./m predict --data d.csv --segment 2 --horizon 2 --latest"), "[[4.0], [5.0]]\n");
}

// 0.1.0 trained them on `plan: series[1] along y`, which then held the past, with a segment and a horizon
// of 2.
Test(forecast_command, weights_whose_input_held_the_past_are_not_given_the_horizon) {
  write_file("d.csv", "y,plan\n1,10\n2,20\n");
  shell_ok("cp '" SOURCE_DIR "/tests/runtime/programs/past_plan.safetensors' w");
  build_from("model F(past: series[1](from: \"y\"), plan: series[1] along y) -> y: series[1] {\n"
             " param b: [1] = 5\n return plan + b + 0 * last(past)\n}\n");
  expect_refusal(1, "./m predict --data d.csv --weights w", "w was trained with the past's rows in `plan`");
  shell_ok("sed -i 's/along y) -> y: series.1./along past) -> y: series[1] along past/' p.seq && seqc build "
           "p.seq -o m");
  EXPECT_TEXT(shell_ok("./m predict --data d.csv --weights w"), "[[15.0], [25.0]]\n");
}

Test(forecast_command, the_calendar_goes_on_past_the_data) {
  build_from("model F(past: series[1](from: \"y\"), hour: series[1](from: \"date.hour\") along y) -> y: "
             "series[1] = hour + 0 * last(past)\n");
  write_file("d.csv", "g,t,y\na,2020-01-01 21:00,1\na,2020-01-01 22:00,1\nb,2020-05-05 03:00,1\nb,2020-05-05 "
                      "04:00,1\nb,2020-05-05 05:00,\n");
  EXPECT_TEXT(shell_ok("./m predict --data d.csv --group g --segment 2 --horizon 2 --output-format csv"),
              "g,example,row,t,y\na,1,3,2020-01-01 23:00:00,23\na,1,4,2020-01-02 00:00:00,0\n"
              "b,2,3,2020-05-05 05:00:00,5\nb,2,4,2020-05-05 06:00:00,6\n");
}

Test(forecast_command, an_output_that_is_no_input_may_be_left_out) {
  build_from("model F(x: series[1]) -> y: [1] = last(x)\n");
  static const char *const cases[][2] = {{"x\n1\n2\n3\n4\n", "[4.0]\n"},
                                         {"x,y\n1,\n2,\n3,\n4,\n", "[4.0]\n"},
                                         {"x,y\n1,1\n2,soon\n3,\n4,\n", "[4.0]\n"},
                                         {"x,y\n1,1\n2,1\n3,1\n4,\n", "[3.0]\n"}};
  for (int32_t i = 0; i < COUNT_OF(cases); i++) {
    write_file("d.csv", cases[i][0]);
    EXPECT_TEXT(shell_ok("./m predict --data d.csv --segment 2 --horizon 1 --latest"), cases[i][1]);
  }
}

Test(forecast_command, an_output_from_the_inputs_column_needs_a_horizon) {
  build_from("model F(past: series[1](from: \"y\")) -> y: [1] = dense[1](last(past))\n");
  write_file("d.csv", "y\n1\n2\n3\n");
  expect_refusal(1, "./m train --data d.csv --weights w --segment 2",
                 "set `segment` and `horizon` in the `train` block, or pass --segment N --horizon 1");
}

// Figures

Test(forecast_command, eval_compares_with_the_last_value_and_the_season_before) {
  build_from("model F(past: series[1](from: \"y\")) -> y: [2] = last(past)[0] + [1, 1]\n");
  // Quarters, so the season is 4. From one to the next, `a` grows by 8 and `b` by 4.
  shell_ok("(echo g,day,y; seq 0 9 | awk '{ d = 2020 + int($1 / 4) \"-\" 1 + $1 %% 4 * 3 \"-1\"; print "
           "\"a,\" d \",\" 2 * $1; print \"b,\" d \",\" $1 }') > d.csv");
  const char *eval = "./m eval --data d.csv --group g --segment 4 --horizon 2 --stride 1";
  // The model misses `a` by 1 and 3, and `b` by 0 and 1.
  EXPECT_TEXT(
      shell_ok("%s", eval),
      "loss            2.75\nmse             2.75\nmae             1.25\nmase            "
      "0.1875\nlast_value_mse  6.25\n"
      "last_value_mae  2.25\nseasonal_mse    40\nseasonal_mae    6\nseason          4\n\n"
      "step  mse         mae         mase        last_value_mse  last_value_mae  seasonal_mse  seasonal_mae\n"
      "1     0.5         0.5         0.0625      2.5             1.5             40            6\n"
      "2     5           2           0.3125      10              3               40            6\n\n"
      "group  mse         mae         mase        last_value_mse  last_value_mae  seasonal_mse  "
      "seasonal_mae\n"
      "a      5           2           0.25        10              3               64            8\n"
      "b      0.5         0.5         0.125       2.5             1.5             16            4\n");
  // Only the last two rows are foretold, and the season before them lies outside the segment.
  cr_expect_eq(figure(shell_ok("%s --json --valid-share 0.2 --season 7", eval), "seasonal_mae"),
               (14 + 7) / 2.0);
}

Test(forecast_command, eval_scores_what_training_held_out) {
  build("forecast", "");
  shell_ok("(echo level; seq 60 | awk '{ print $1 %% 11 ? $1 ^ 2 : \"NA\" }') > d.csv");
  const char *trained = shell_ok("./m train --data d.csv --weights w --valid-share 0.25 --stride 2 --json");
  cr_expect_float_eq(figure(shell_ok("./m eval --data d.csv --weights w --held-out --json"), "loss"),
                     figure(trained, "valid_loss"), 1e-7);
  cr_expect_lt(figure(shell_ok("./m eval --data d.csv --weights w --json"), "loss"),
               figure(trained, "valid_loss") / 2);

  build("reverse", "");
  write_words("d.tsv", 0, 50);
  trained = shell_ok("./m train --data d.tsv --weights r --valid-share 0.2 --epochs 1 --json");
  cr_expect_float_eq(figure(shell_ok("./m eval --data d.tsv --weights r --held-out --json"), "loss"),
                     figure(trained, "valid_loss"), 1e-6);
}
