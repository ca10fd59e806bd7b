// Training under Open MPI, over the loopback interface.
#include "runtime/compiled.h"
#include "runtime/held.h"

TestSuite(ranks_command, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

// Open MPI keeps memory to the end, which is no leak of ours.
#define MPIRUN                                                                                               \
  "ASAN_OPTIONS=detect_leaks=0 mpirun --allow-run-as-root --oversubscribe --mca btl tcp,self"                \
  " --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1"

// `train` lacks --weights.
static void expect_same_on_ranks(const char *train, int ranks, const char *data) {
  const char *alone =
      shell_ok("./alone %s --weights one && ./alone score --weights one --data %s", train, data);
  Outcome outcome = shell(MPIRUN " -n %d ./m %s --weights w --json", ranks, train);
  cr_assert_eq(outcome.status, 0, "%s", outcome.err);
  cr_expect_eq(figure(outcome.out, "ranks"), ranks); // which also shows that only one has printed
  EXPECT_PART(outcome.err, shell_ok("printf ', %d ranks'", ranks));
  expect_numbers(shell_ok("./alone score --weights w --data %s", data), alone, 2e-4);
}

static void build_both(const char *name) {
  build(name, "");
  shell_ok("mv m alone");
  build(name, "--mpi");
}

Test(ranks_command, ranks_give_the_weights_of_one) {
  build_both("reverse");
  write_words("d.tsv", 0, 33); // the last batch of an epoch has one example
  expect_same_on_ranks(
      "train --data d.tsv --valid d.tsv --optimizer sgd --momentum 0.5 --rate 0.3 --clip 0.5", 3, "d.tsv");
  expect_same_on_ranks("train --data d.tsv --batch 1 --accumulate 2 --updates 20 --optimizer sgd --rate 0.3",
                       3, "d.tsv");

  Outcome outcome = shell(MPIRUN " -n 2 ./alone train --data d.tsv --weights w");
  cr_expect_neq(outcome.status, 0);
  EXPECT_PART(outcome.err,
              "mpirun started 2 copies of a model that works alone; build it with `seqc build --mpi`");
  outcome = shell("head -9 d.tsv > other.tsv && " MPIRUN
                  " -n 1 ./m train --data d.tsv --weights w : -n 1 ./m train --data other.tsv --weights w");
  cr_expect_neq(outcome.status, 0);
  EXPECT_PART(outcome.err, "rank 1 has other data, weights or settings than rank 0");
  EXPECT_PART(shell(MPIRUN " -n 2 ./m train --data - --weights w < d.tsv").err,
              "it must be a file, not standard input");
  cr_expect_gt(figure(shell_ok(MPIRUN " -n 2 ./m bench --seconds 0 --length 4 --json"), "exchange_seconds"),
               0);
}

Test(ranks_command, a_rank_that_dies_stops_all_and_the_run_resumes) {
  build_both("stream");
  shell_ok("seq 100 > d.txt");
  expect_same_on_ranks("train --data d.txt --updates 30 --optimizer sgd --rate 0.3", 2, "d.txt");

  int status = (int)NUMBER(
      "touch log\n" MPIRUN
      " -n 2 sh -c 'echo $$ > pid.$OMPI_COMM_WORLD_RANK; exec ./m train --data d.txt --weights cut"
      " --updates 1e9 --save-every 7 --log log --log-every 1' > said 2>&1 &\n"
      "while [ $(wc -l < log) -le 10 ] && kill -0 $!; do sleep 0.01; done\n"
      "kill -KILL $(cat pid.1); wait $!; echo $?");
  cr_expect_neq(status, 0);
  int updates = (int)NUMBER("wc -l < log") + 10;
  shell_ok(MPIRUN " -n 2 ./m train --data d.txt --weights cut --resume --updates %d && " MPIRUN
                  " -n 2 ./m train --data d.txt --weights whole --updates %d && cmp cut whole",
           updates, updates);
}

Test(ranks_command, a_signal_saves_the_run_before_mpirun_kills_it) {
  build("held", "--mpi");
  expect_stops_while_held(MPIRUN " -n 2 ./m");
}

Test(ranks_command, each_rank_takes_a_gpu) {
  build("stream", "");
  shell_ok("mv m alone && seq 30 > d.txt");
  build("stream", "--mpi --device cuda-emulated");
  setenv("SEQ_EMULATED_GPU", "count=2", 1);
  expect_same_on_ranks("train --data d.txt --updates 5 --optimizer sgd --rate 0.3", 2, "d.txt");
  // A rank but the first names its GPU only when that fails.
  const char *train = "./m train --data d.txt --weights v";
  EXPECT_PART(
      shell(MPIRUN " -n 1 %s : -n 1 env SEQ_EMULATED_GPU='count=2 capability=7' %s", train, train).err,
      "emulated GPU 1 is too old");
}
