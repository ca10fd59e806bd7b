// `seqc search`. tests/compiler/cells_test.c has its mutations.
#include "search/rng.h"
#include "tools/common.h"

static void enter_with_task(void) {
  scratch_enter();
  shell_ok("cp " TOOLS "/parity.seq . && printf "
           "'0\\teven\\n1\\todd\\n01\\todd\\n11\\teven\\n10\\todd\\n00\\teven\\n' >train.tsv &&"
           "printf '011\\teven\\n001\\todd\\n' >valid.tsv && printf '110\\teven\\n100\\todd\\n' >test.tsv");
}

TestSuite(search, .init = enter_with_task, .fini = scratch_leave, .timeout = 600);

#define SEARCH                                                                                               \
  "seqc search parity.seq --data train.tsv --valid valid.tsv --test test.tsv --trials 1 --keep 1 "
#define WITHOUT_TIMES "sed 's/, \"seconds\".*//' "
// A search that was begun with this format. Its lag is cut to 2, so that a few rounds already build on each
// other.
#define STORED(folder)                                                                                       \
  "mkdir -p " folder "/tasks && cp " TOOLS "/search/journal.jsonl " folder " && cp " TOOLS                   \
  "/search/memory.seq " folder "/tasks && "

Test(search, threads_and_stops_change_nothing) {
  shell_ok(STORED("one") SEARCH "-o one --resume --candidates 6 --threads 1");
  Outcome stopped =
      shell(STORED("two") "{ " SEARCH "-o two --resume --candidates 6 --threads 3 & } &&"
                          "until [ $(wc -l <two/journal.jsonl) -gt 9 ]; do sleep 0.02; done;" SEARCH
                          "-o two --resume; kill $!; wait $!");
  cr_expect_eq(stopped.status, 128 + 15);
  EXPECT_PART(stopped.err, "another search is writing two/journal.jsonl");
  EXPECT_PART(stopped.err, "Stopped; the same command with --resume");
  shell_ok("test ! -e two/work && printf '{\"cell\": \"Cel' >>two/journal.jsonl &&" SEARCH
           "-o two --resume --candidates 6 --threads 2");
  EXPECT_TEXT(shell_ok(WITHOUT_TIMES "two/journal.jsonl; cat two/ranking.tsv"),
              shell_ok(WITHOUT_TIMES "one/journal.jsonl; cat one/ranking.tsv"));
  cr_expect_eq(NUMBER("grep -c definition one/journal.jsonl"), 6);
  EXPECT_TEXT(shell_ok("head -8 one/journal.jsonl"), shell_ok("cat " TOOLS "/search/journal.jsonl"));
}

Test(search, the_best_cell_gives_its_figure_again_in_the_users_own_program) {
  const char *summary = shell_ok(STORED("s") SEARCH "-o s --resume --candidates 4 --json");
  cr_expect_eq(figure(summary, "tried"), 4);
  shell_ok("awk -F '\\t' '$2 ~ /^Cell/ && $3 != \"\"' s/ranking.tsv >row && name=$(cut -f 2 row) && seqc fmt "
           "--check s/$name.seq &&"
           "{ echo \"import \\\"s/$name.seq\\\"\"; sed \"s/GRU/$name/; s/rate: 0.05/$(cut -f 12 row)/\" "
           "parity.seq; } >found.seq &&"
           "seqc build found.seq -o m 2>warnings && test ! -s warnings");
  // The five seeds of the finals, for the first task after the filter, in a search with the seed 1.
  Rng rng = {.key = seq_subkey(seq_seed_key(1, SEQ_KEY_SAMPLES), 1)};
  double mean = 0;
  for (int i = 0; i < 5; i++)
    mean +=
        figure(shell_ok("./m train --data train.tsv --valid valid.tsv --weights w --threads 1 --seed %lld &&"
                        "./m eval --data test.tsv --weights w --json",
                        (1LL << 32) + draw_bits(&rng)),
               "loss") /
        5;
  cr_expect_float_eq(NUMBER("cut -f 9 row"), mean, 1e-6 * mean);
}

#define RANKED(line, column) NUMBER("sed -n %dp search/ranking.tsv | cut -f %d", line, column)

Test(search, a_lower_error_rate_is_fitter) {
  write_file("running.seq", "const Cell = GRU[6]\n"
                            "model Running(bits: chars) -> odd: labels along bits =\n"
                            "  dense[size(odd)](Cell(embed[3](bits)))\n"
                            "train {\n  rate: 0.05\n  epochs: 8\n  valid_metric: token_error_rate\n}\n");
  write_file("a.tsv", "0110\te o e e\n1011\to o e o\n1101\to e e o\n0011\te e o e\n");
  write_file("b.tsv", "11101001\to e o o o o o e\n01011110\te o o e o e o o\n");
  EXPECT_PART(shell_ok("seqc search running.seq --data a.tsv --valid b.tsv --test b.tsv --trials 1 --keep 1 "
                       "--candidates 0"),
              " token_error_rate\n");
  double best = RANKED(2, 9), next = RANKED(3, 9);
  cr_expect_lt(best, next);
  cr_expect_float_eq(RANKED(2, 3) / RANKED(3, 3), next / best, 1e-6);
}

Test(search, it_stops_after_the_opening_if_the_gru_only_diverges) {
  expect_refusal(1, SEARCH "--candidates 50 -- --optimizer sgd --rate 1e300 --clip 0",
                 "error: the GRU diverged in every trial on parity.seq, so no cell can be compared with it");
  cr_expect_leq(NUMBER("grep -c definition search/journal.jsonl"), 1);
  shell_ok("grep -q '\"figure\": *null' search/journal.jsonl && ! ls search/ranking.tsv");
}

Test(search, the_built_in_tasks_are_sound_and_both_ancestors_pass_the_filter) {
  shell_ok("seqc search --time 0 && cd search/tasks && sed -i -E 's/(updates|valid_every): .*/\\1: 20/' "
           "arithmetic.seq xml.seq");
  EXPECT_TEXT(
      shell_ok("tr -d 'a-z_' <search/tasks/arithmetic-test.tsv | awk -F '\\t' '{ split($1, n, /[-+=]/);"
               "right += ($1 ~ /\\+/ ? n[1] + n[2] : n[1] - n[2]) \".\" == $2 } END { print right }'"),
      "4000\n");
  EXPECT_TEXT(
      shell_ok("sed -E ':a; s/<([a-h]+)><\\/\\1>//; ta' search/tasks/xml-test.tsv | uniq -c | tr -d ' '"),
      "4000\n");
  const char *table = shell_ok("seqc search --candidates 0 --trials 1");
  EXPECT_PART(table, "arithmetic accuracy          xml accuracy\n");
  EXPECT_PART(table, "\nGRU          1.000     1.000 ");
  cr_expect_eq(NUMBER("grep -cE '\"task\": \"memory\"[^}]*\"figure\": (1|0.9[5-9])' search/journal.jsonl"),
               2);
}

Test(search, mistakes_are_named_before_any_time_is_spent) {
  expect_refusal(2, "seqc search parity.seq --data train.tsv", "needs --data to train on, and --test");
  expect_refusal(2, "seqc search --data train.tsv", "name its .seq file");
  expect_refusal(2, "seqc search --time 5x", "--time takes a time");
  expect_refusal(2, "seqc search --task xlm", "did you mean `xml`?");
  expect_refusal(1, SEARCH "--constant Rnn", "has no constant `Rnn`");
  expect_refusal(1, SEARCH "--test missing.tsv", "cannot read missing.tsv");
  expect_refusal(1, SEARCH "-- --seed 3", "--seed cannot follow `--`");
  expect_refusal(1, SEARCH "--resume", "there is no search/journal.jsonl");
  expect_refusal(1, SEARCH "-o .", "holds no search");
  shell_ok("test ! -e search && cp parity.seq kept");
  expect_refusal(1, "sed 's/last(rnn)/last(rnn.c)/' kept >parity.seq &&" SEARCH, "and the state `h`");
  expect_refusal(1, "sed 's/Cell(/GRU[6](/' kept >parity.seq &&" SEARCH, "does not use `Cell`");
  expect_refusal(1, "sed 's/GRU.6./Stack[GRU[6], 2]/' kept >parity.seq &&" SEARCH, "must name one cell");
  shell_ok("sed 's/GRU.6./LSTM[forget_bias = 0, H = 6]/' kept >parity.seq &&" SEARCH "-o named --time 0");
  shell_ok("cp kept parity.seq &&" STORED("s") "true");
  expect_refusal(1, SEARCH "-o s", "adding --resume");
  expect_refusal(1, SEARCH "-o s --resume --seed 2", "another --seed");
  expect_refusal(1, SEARCH "-o s --resume -- --epochs 2", "another program, other data or other flags");
  expect_refusal(1, "sed -i '8s/tanh/cos/' s/journal.jsonl &&" SEARCH "-o s --resume", "damaged at line 8");
  expect_refusal(1, "echo 'no label' >>test.tsv &&" SEARCH, "test.tsv:3");
  cr_expect_eq(NUMBER("wc -l <search/journal.jsonl"), 1);
  expect_refusal(1, "echo 'no label' >>train.tsv &&" SEARCH, "train.tsv:7");
}
