// What `train` checks and shows of its data, and what the weights remember of it.
#include "runtime/compiled.h"

TestSuite(table_command, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

#define TRAIN "./m train --weights w --overwrite --updates 0 --json --data "

static void build_from(const char *program) {
  write_file("p.seq", program);
  shell_ok("seqc build p.seq -O0 -o m");
}

Test(table_command, labels_that_all_differ_are_in_the_wrong_column) {
  build("classify", "-O0");
  shell_ok("seq 20 | awk '{ print ($1 %% 2 ? \"odd\" : \"even\") \"\\tthe number \" $1 }' > d.tsv");
  expect_refusal(1, TRAIN "d.tsv", "`kind` has 20 different labels in the 20 examples of d.tsv");
  shell_ok("head -19 d.tsv > few.tsv && " TRAIN "few.tsv && " TRAIN "d.tsv --as-read");
  shell_ok("awk -F '\\t' '{ print \"{\\\"text\\\": \\\"\" $1 \" one\\\", \\\"kind\\\": \\\"\" $2 \"\\\"}\" "
           "}' d.tsv > d.jsonl");
  expect_refusal(1, TRAIN "d.jsonl", "20 different labels");

  EXPECT_PART(shell(TRAIN "d.tsv --columns kind,text").err,
              "The first example, as the model sees it:\n"
              "  text  from column 2 `text`: the number 1 (3 positions)\n"
              "  kind  from column 1 `kind`: odd (one of 2)\n");
  const char *answers = shell_ok("cut -f 2 d.tsv | ./m inspect --weights w --show text");
  EXPECT_PART(answers, "[\"the\", \"number\", \"20\"]");
  EXPECT_TEXT(shell_ok("./m inspect --weights w --show text --data d.tsv"), answers);
  expect_refusal(1, "sed 's/$/\\t1/' d.tsv | ./m predict --weights w", "name them all with --columns");
}

Test(table_command, a_header_of_other_names_is_no_example) {
  build("classify", "-O0");
  shell_ok(
      "(printf 'Review\\tLiked\\n'; seq 30 | awk '{ print \"the number \" $1 \"\\t\" $1 %% 2 }') > d.tsv");
  expect_refusal(1, TRAIN "d.tsv",
                 "with `Liked` for `kind`, looks like a header of other names; pass --header");
  cr_expect_eq(figure(shell_ok(TRAIN "d.tsv --no-header"), "examples"), 31);
  cr_expect_eq(figure(shell_ok(TRAIN "d.tsv --header"), "examples"), 30);
  cr_expect_eq(NUMBER("./m predict --weights w --data d.tsv | wc -l"), 30);
  shell_ok("sed '1s/Liked/1/' d.tsv > plain.tsv && " TRAIN "plain.tsv");

  build("reverse", "-O0");
  shell_ok("(printf 'English\\tFrench\\n'; seq 30 | awk '{ print \"Number \" $1 \".\\tNuméro \" $1 \".\" }') "
           "> d.tsv");
  expect_refusal(1, TRAIN "d.tsv", "with `French` for");
}

Test(table_command, sequences_of_one_position_stop_training) {
  build("tag", "-O0");
  shell_ok("seq 20 | awk '{ print \"w\" $1 \"\\t\" $1 %% 2 }' > d.tsv");
  expect_refusal(1, TRAIN "d.tsv", "every sequence in d.tsv has one position");
  cr_expect_eq(figure(shell_ok(TRAIN "d.tsv --as-read"), "examples"), 20);
  shell_ok("sed '0~5G' d.tsv > blocks.tsv");
  cr_expect_eq(figure(shell_ok(TRAIN "blocks.tsv"), "examples"), 4);
  EXPECT_TEXT(shell_ok("cut -f 1 blocks.tsv | ./m predict --weights w | awk '{ print NF }' | xargs"),
              "5 5 5 5\n");
}

Test(table_command, answers_stay_beside_their_rows) {
  build_from("model Twice(x: [1]) -> y: [1] = 2 * x\n");
  write_file("d.csv", "id,x\na,1\n,\nc,3\n\nd,4\n,\n,\n");
  EXPECT_TEXT(shell_ok("./m predict --data d.csv"), "[2.0]\n\n[6.0]\n[8.0]\n");
  write_file("d.csv", "id,x\na,1\nb,\"1,234\"\nc,980\n");
  expect_failure(1, "./m predict --data d.csv",
                 "d.csv:3:4: error: the comma in 1,234 may mark decimals or thousands; pass --decimal comma "
                 "or --decimal point, whichever marks the decimals\n");

  build_from("model Sum(x: series[1]) -> y: series[1] along x = cumsum(x, over: x)\n");
  write_file("d.csv", "day,x\n2020-01-01,1\n2020-01-02,2\n");
  EXPECT_TEXT(shell_ok("./m predict --data d.csv --output-format csv"), "y\n1\n3\n");
  write_file("d.csv", "day,x\n2020-01-04,4\n2020-01-02,2\n2020-01-01,1\n");
  const char *wanted = "day,y\n2020-01-01,1\n2020-01-02,3\n2020-01-03,5\n2020-01-04,9\n";
  EXPECT_TEXT(shell_ok("./m predict --data d.csv --output-format csv"), wanted);
  EXPECT_TEXT(shell_ok("cat d.csv | ./m predict --format csv --output-format csv"), wanted);
}

Test(table_command, a_pipe_with_dates_is_answered_row_by_row) {
  build_from("model Sum(x: series[1]) -> y: series[1] along x = cumsum(x, over: x)\n");
  write_file("d.csv", "day,x,y\n2020-01-01,1,1\n2020-01-02,1,1\n");
  Outcome run = shell(
      TRAIN
      "d.csv >/dev/null 2>&1 && mkfifo in out && "
      "{ ./m predict --weights w --format csv --output-format csv < in > out & } && exec 3> in 4< out && "
      "printf 'day,x\\n2020-02-01,2\\n' >&3 && read name <&4 && read a <&4 && echo 2020-02-03,3 >&3 && read "
      "b <&4 && "
      "echo $name $a $b && echo 2020-02-02,1 >&3 && wait");
  EXPECT_TEXT(run.out, "y 2 7\n");
  EXPECT_PART(run.err, "<stdin>:4: error: 2020-02-02 is earlier than the row before");
}

Test(table_command, training_says_if_it_has_learned_nothing) {
  build_from("model Level(x: series[1]) -> y: series[1] along x = dense[1](tanh(dense[4](x)))\n");
  shell_ok("(echo x,y; seq 1000 1200 | sed 's/.*/&,&/') > big.csv && (echo x,y; seq -1 0.01 1 | sed "
           "'s/.*/&,&/') > small.csv");
  const char *train = "./m train --weights w --overwrite --segment 10 --rate 0.02 --epochs 60 --data";
  const char *said = shell("%s big.csv", train).err;
  EXPECT_PART(said, "On the training data, the model is no better than always giving the mean");
  EXPECT_PART(said, "try `standardize: true`");
  cr_expect_null(strstr(shell("%s small.csv", train).err, "no better"));

  build_from("model Guess(text: words) -> kind: label = dense[size(kind)](last(embed[2](text)))\n");
  shell_ok("seq 40 | awk '{ print \"a b\\t\" ($1 %% 4 ? \"usual\" : \"rare\") }' > d.tsv");
  said = shell("./m train --weights w --overwrite --rate 0.1 --data d.tsv --valid d.tsv").err;
  EXPECT_PART(said, "On the validation data, the model is no better than always giving the commonest label, "
                    "`usual`: it is right 75.0% of the time, against 75.0%\n");
  cr_expect_null(strstr(said, "standardize"));
}
