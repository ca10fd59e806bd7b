// Series from end to end: units, segments, forecasts, and a share to validate on.
#include "runtime/compiled.h"

TestSuite(series_command, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

// Its mean is 100 and its deviation 10.
static void write_levels(void) { write_file("d.csv", "day,level\n1,90\n2,110\n3,90\n4,110\n5,110\n6,90\n"); }

Test(series_command, the_model_sees_standard_units_and_the_user_the_datas) {
  build("forecast", "");
  write_levels();
  expect_failure(2, "./m train --weights w --updates 0",
                 "error: `train` needs --data FILE\nSee `./m train --help`.\n");
  cr_expect_eq(figure(shell_ok("./m train --data d.csv --weights w --updates 0 --json"), "examples"), 2);
  EXPECT_TEXT(shell_ok("./m inspect --weights w --data d.csv --show past"),
              "[[-1.0], [1.0], [-1.0]]\n[[1.0], [-1.0], [1.0]]\n");
  EXPECT_TEXT(shell_ok("head -4 d.csv | ./m inspect --weights w --format csv --show future"),
              "[-1.0, -1.0]\n");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d.csv"),
              "[90.0, 90.0]\n[110.0, 110.0]\n[110.0, 110.0]\n[90.0, 90.0]\n");
  // The errors are 20, 20, 0 and 20.
  EXPECT_PART(shell_ok("./m eval --weights w --data d.csv --json"),
              "{\"loss\": 3.0, \"mse\": 300.0, \"mae\": 15.0, \"standardized_mse\": 3.0, ");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d.csv --stride 2 --output-format csv"),
              "example,row,level\n1,4,90\n1,5,90\n2,6,110\n2,7,110\n3,7,90\n3,8,90\n");
  EXPECT_TEXT(
      shell_ok("echo '{\"level\": [1, 2, 3, 4, 150]}' | ./m predict --weights w --format jsonl --whole"),
      "[150.0, 150.0]\n");
}

Test(series_command, weights_keep_their_units_and_their_cut) {
  build("forecast", "");
  write_levels();
  // It was trained on that file, with --segment 2 --stride 4, for no updates.
  shell_ok("cp '" SOURCE_DIR "/tests/runtime/programs/forecast.safetensors' w");
  EXPECT_TEXT(shell_ok("./m inspect --weights w --data d.csv --show past"), "[[-1.0], [1.0]]\n");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d.csv"), "[110.0, 110.0]\n[90.0, 90.0]\n");
  shell_ok("sed 's/,90/,0/' d.csv > other.csv && ./m train --data other.csv --from w --weights tuned "
           "--updates 0");
  EXPECT_TEXT(shell_ok("./m inspect --weights tuned --data d.csv --show past"), "[[-1.0], [1.0]]\n");
  EXPECT_TEXT(shell_ok("./m predict --weights tuned --data d.csv"), "[110.0, 110.0]\n[90.0, 90.0]\n");

  EXPECT_PART(shell("./m predict --weights w --data d.csv --horizon 1").err,
              "`future` was trained to hold --horizon 2, and cannot hold 1");
  shell_ok("./m train --data other.csv --weights other --updates 0");
  expect_failure(1, "./m predict --weights w --weights other --data d.csv",
                 "error: w and other have different units for `past`; an ensemble's members are trained on "
                 "the same data\n");
  shell_ok("sed 's/, standardize: true//g' '" SOURCE_DIR
           "/tests/runtime/programs/forecast.seq' > plain.seq && "
           "seqc build plain.seq -o plain && ./plain train --weights bare --updates 0");
  expect_failure(1, "./plain predict --weights w",
                 "error: w was trained with `past` standardised, but the model has no `standardize: true` "
                 "there; add that, or train new weights for this program\n");
  expect_failure(1, "./m predict --weights bare",
                 "error: `past` has `standardize: true`, but bare has no mean for it; drop that option, or "
                 "train new weights for this program\n");
}

Test(series_command, a_generated_forecast_runs_on_its_own_outputs_for_the_horizon) {
  build("climb", "");
  write_file("d.csv", "x\n0\n0\n5\n5\n");
  EXPECT_TEXT(shell_ok("./m predict --data d.csv --segment 4 --horizon 3"), "[[1.0], [2.0], [3.0]]\n");
  // It gives 1 and 2, and with the reference as `previous`, 1 and 6.
  const char *figures = shell_ok("./m eval --data d.csv --segment 2 --horizon 2 --json");
  cr_expect_eq(figure(figures, "mse"), (16 + 9) / 2.0);
  cr_expect_eq(figure(figures, "loss"), (16 + 1) / 2.0);
}

Test(series_command, training_learns_a_trend_and_validates_on_the_end) {
  build("forecast", "");
  shell_ok("(echo level; seq 100) > d.csv");
  const char *run = "./m train --data d.csv --valid-share 0.2 --rate 0.003 --epochs 60 --batch 8 --json";
  const char *figures = shell_ok("%s --weights w", run);
  cr_expect_eq(figure(figures, "examples"), 80 - 4);
  cr_expect_lt(figure(figures, "valid_loss"), 1e-6);
  expect_numbers(shell_ok("./m predict --weights w --data d.csv | tail -1"), "101 102", 0.05);
  shell_ok("%s --weights parted --epochs 7 && %s --weights parted --resume && cmp w parted", run, run);
  EXPECT_PART(shell("%s --weights w --valid d.csv", run).err, "--valid-share 0.2 needs no --valid");
  EXPECT_PART(shell("%s --weights w --valid-share 0.01", run).err,
              "the held-out end of d.csv has 4 positions");
}

Test(series_command, held_out_text_can_be_decoded) {
  build("reverse", "");
  write_words("d.tsv", 0, 1000);
  Outcome run = shell("./m train --data d.tsv --valid-share 0.1 --valid-metric exact --epochs 5 --weights w "
                      "--json --log log");
  cr_expect_eq(figure(run.out, "examples"), 900);
  cr_expect_gt(figure(shell_ok("grep exact log | tail -1"), "valid_exact"), 0.8, "%s", run.err);
}

// A running sum shows any state that is lost between two parts.
Test(series_command, segments_are_for_training_and_a_prediction_runs_through) {
  build("fading", "");
  shell_ok("(echo x,y; seq 150000 | sed 's/.*/1,&/') > d.csv && ./m train --data d.csv --segment 10 "
           "--updates 0 --weights w");
  const char *wanted = shell_ok("(echo y; seq 150000) | cksum");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d.csv --output o.csv && cksum < o.csv"), wanted);
  EXPECT_TEXT(
      shell_ok("cat d.csv | ./m predict --weights w --weights w --format csv --output-format csv | cksum"),
      wanted);
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d.csv --json | tr -d '\\n' | tail -c 24"),
              "[149999.0], [150000.0]]}");
  cr_expect_eq(figure(shell_ok("./m eval --weights w --data d.csv --json"), "mse"), 0);
  EXPECT_TEXT(shell_ok("head -6 d.csv | ./m predict --weights w --format csv --segment 2"),
              "[[1.0], [2.0]]\n[[1.0], [2.0]]\n[[1.0]]\n");
  // Each long group starts afresh, and short ones keep their places between them.
  EXPECT_TEXT(shell_ok("(echo g,x; yes a,1 | head -70000; echo b,5; yes c,2 | head -70000) | ./m predict "
                       "--weights w --group g"
                       " --output-format csv | sed -n '1p;70001,70003p;$p'"),
              "g,row,y\na,70000,70000\nb,1,5\nc,1,2\nc,70000,140000\n");
}

Test(series_command, a_row_is_answered_before_the_next_is_given) {
  build("fading", "");
  EXPECT_TEXT(
      shell_ok(
          "./m train --updates 0 --weights w && mkfifo in out && "
          "{ ./m predict --weights w --format csv --output-format csv < in > out & } && exec 3> in 4< out && "
          "printf 'x\\n2\\n' >&3 && read name <&4 && read a <&4 && echo 3 >&3 && read b <&4 && echo $name $a "
          "$b"),
      "y 2 5\n");
}

Test(series_command, a_flag_leaves_lines_out) {
  build("sensor", "");
  write_file("d.csv", "temp,débit\n\xB0"
                      "C,l/s\navg,avg\n1,2\n");
  EXPECT_TEXT(shell_ok("./m predict --data d.csv --ignore-lines 2-3"), "[[1.0, 2.0]]\n");
  EXPECT_PART(shell("./m predict --data d.csv --ignore-lines 2").err,
              "d.csv:3: error: `temp` needs a number");
  EXPECT_PART(shell("./m predict --ignore-lines 3-2").err,
              "--ignore-lines needs a line's number, or a range");
}

Test(series_command, ordinary_paths_and_locales_change_nothing) {
  build("sensor", "");
  shell_ok("mkdir 'mes données' && printf 'Débit;Temp\\r\\n2,5;1\\r\\n' | iconv -f UTF-8 -t latin1 > 'mes "
           "données/été 1.CSV'");
  EXPECT_TEXT(shell_ok("LC_ALL=de_DE.UTF-8 ./m predict --data 'mes données/été 1.CSV' --encoding latin1 "
                       "--output 'mes données/ré s.csv'"
                       " && LC_ALL=C ./m predict --data 'mes données/ré s.csv'"),
              "[[1.0, 2.5]]\n");
}
