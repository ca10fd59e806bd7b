// The commands of a model that is built for a GPU, here an emulated one, beside the same on the processor.
#include "runtime/compiled.h"
#include "support/tools.h"

TestSuite(gpu_command, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

static void build_both(const char *name, const char *options) {
  build(name, "");
  shell_ok("mv m cpu");
  build(name, shell_ok("printf %%s '--device cuda-emulated %s'", options));
}

// `line` calls the model $m.
static void expect_alike(const char *line, double tolerance) {
  expect_numbers(shell_ok("m=./m; %s", line), shell_ok("m=./cpu; %s", line), tolerance);
}

static void expect_to_train_alike(const char *flags) {
  expect_alike(
      shell_ok(
          "printf %%s '$m train --data d --weights w --overwrite %s && ./cpu score --weights w --data d'",
          flags),
      2e-4);
}

Test(gpu_command, every_command_gives_what_the_processor_does) {
  build_both("reverse", "");
  write_words("d", 0, 7);
  EXPECT_PART(shell_ok("./m --version"), " for an emulated GPU\n");
  EXPECT_PART(shell("./m train --data d --weights w --updates 1").err, "1 update, on emulated GPU 0\n");
  expect_to_train_alike("--valid d --batch 4 --updates 3 --optimizer sgd --rate 0.3 --label-smoothing 0.1");
  shell_ok("./cpu train --data d --weights w --overwrite --updates 60");
  expect_alike("$m eval --weights w --data d --json", 1e-4);
  expect_alike("$m score --weights w --data d", 1e-4);
  const char *beams = "predict --weights w --data d --beam 3";
  EXPECT_TEXT(shell_ok("./m %s", beams), shell_ok("./cpu %s", beams));
  expect_alike("$m predict --weights w --data d --beam 3 --n-best 2 --json", 1e-4);
  expect_alike("$m inspect --weights w --data d --show memory --json", 1e-4);
  shell_ok("./m inspect --weights w --data d --output page.html && grep -q writer.rnn page.html");
  cr_expect_gt(figure(shell_ok("./m bench --seconds 0 --length 3 --batch 2 --json"), "seconds_per_update"),
               0);
  EXPECT_TEXT(
      shell_ok("./m bench --seconds 0 --length 3 --batch 2 --profile | awk '$6 == \"yes\" { print $4 }'"),
      "loop\nloop\nloop\nloop\n");
}

Test(gpu_command, every_rule_steps_as_on_the_processor) {
  build_both("stream", "");
  shell_ok("seq 30 > d && ./m gradcheck");
  static const char *const rules[] = {
      "--optimizer sgd --rate 0.3 --weight-decay 0.01 --clip 0.1",
      "--optimizer sgd --momentum 0.9 --freeze x --accumulate 2",
      "--optimizer adam --average 0.5 --valid d --valid-every 3",
      "--optimizer adamw --weight-decay 0.5 --no-decay x --rate-scale rnn=3",
      "--optimizer rmsprop --rate 0.002",
      "--optimizer adadelta --rate 1",
  };
  for (int i = 0; i < COUNT_OF(rules); i++)
    expect_to_train_alike(shell_ok("printf %%s '--updates 7 %s'", rules[i]));
}

#define TRAIN " train --data d --average 0.5 --updates "

Test(gpu_command, a_run_resumes_with_the_same_bits_and_moves_to_the_processor_and_back) {
  build_both("stream", "");
  shell_ok("seq 30 > d && ./m" TRAIN "9 --weights whole && ./m" TRAIN "4 --weights w");
  // How many multiprocessors there are changes no sum.
  shell_ok("SEQ_EMULATED_GPU=multiprocessors=7 ./m" TRAIN "9 --weights w --resume && cmp w whole");
  shell_ok("./cpu" TRAIN "3 --weights v && ./m" TRAIN "6 --weights v --resume && ./cpu" TRAIN
           "9 --weights v --resume");
  expect_numbers(shell_ok("./cpu score --weights v --data d"),
                 shell_ok("./cpu score --weights whole --data d"), 2e-4);

  shell_ok("touch log; ./m" TRAIN "1e9 --weights cut --log log --log-every 1 2> said &\n"
           "while [ $(wc -l < log) -le 3 ] && kill -0 $!; do sleep 0.01; done; kill $! && ! wait $!");
  int updates = (int)NUMBER("sed -n 's/^Stopped after update //p' said") + 2;
  shell_ok("./m" TRAIN "%d --weights cut --resume && ./m" TRAIN "%d --weights all && cmp cut all", updates,
           updates);
}

#define PROCESSOR "the same program and weights also run on the processor, if it is built without --device\n"

Test(gpu_command, a_device_that_will_not_do_is_one_error_and_loses_nothing) {
  build("stream", "--device cuda-emulated");
  shell_ok(
      "seq 30 > d && ./m train --data d --weights w --updates 1 && mkdir kept && cp w w.checkpoint kept");
  static const char *const cases[][2] = {
      {"count=0", "error: Stream was built for a GPU, but the driver finds none; " PROCESSOR},
      {"capability=7.5",
       "error: emulated GPU 0 is too old, with compute capability 7.5 where 8.0 is needed (an "
       "A100, an RTX 30 or later); " PROCESSOR},
      {"cuda=11.8",
       "error: the GPU's driver is too old, with CUDA 11.8; install NVIDIA's driver 530 or later, "
       "which has CUDA 12.1\n"},
      {"megabyte=10", "error: the GPU has failed: SEQ_EMULATED_GPU takes count, capability, cuda, "
                      "multiprocessors, shared and "
                      "megabytes, as in count=2, and shared from 49152 on (CUDA's error 1)\n"},
      {"megabytes=10", "error: emulated GPU 0, with 9 of its 10 MB free, cannot find 16 MB for a model\n"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    setenv("SEQ_EMULATED_GPU", cases[i][0], true);
    expect_failure(1, "./m train --data d --weights w", cases[i][1]);
    expect_failure(1, "./m eval --data d --weights w", cases[i][1]);
  }
  EXPECT_TEXT(shell_ok("cmp w kept/w && cmp w.checkpoint kept/w.checkpoint && ls w*"), "w\nw.checkpoint\n");
}

Test(gpu_command, a_run_that_meets_a_batch_too_large_is_saved) {
  build_both("classify", "");
  shell_ok("printf 'a b\\tx\\nb\\ty\\n' > d && seq 40000 | tr -d 0-9 | sed 's/^/a/' | paste -s -d ' ' | sed "
           "'s/$/\\tx/' >> d");
  const char *train = "train --data d --as-read --batch 1 --seed 2 --updates 3 --max-length 50000";
  Outcome outcome = shell("SEQ_EMULATED_GPU=megabytes=17 ./m %s --weights w", train);
  cr_expect_eq(outcome.status, 1);
  EXPECT_PART(outcome.err, "Stopped after update ");
  EXPECT_PART(outcome.err, " MB for a batch; use a larger GPU or the processor");
  expect_numbers(shell_ok("./cpu %s --weights w --resume && ./cpu score --weights w --data d", train),
                 shell_ok("./cpu %s --weights v && ./cpu score --weights v --data d", train), 1e-4);
}

// The toolkit's stub has every name that the driver has, so this also shows that none is misspelt.
Test(gpu_command, a_real_build_needs_the_driver_and_nothing_else) {
  require_tools(HAS_CUDA_TOOLKIT);
  build("line", "--device cuda");
  shell_ok("! ldd m | grep -i cuda && mkdir stub && ln -s $CUDA_HOME/targets/*/lib/stubs/libcuda.so "
           "stub/libcuda.so.1");
  expect_failure(
      1, "LD_LIBRARY_PATH=stub ./m gradcheck",
      "error: Line was built for a GPU, but the libcuda.so.1 that it found is the toolkit's stub, not "
      "NVIDIA's driver; take the folder `stubs` out of LD_LIBRARY_PATH\n");
  if (shell("/sbin/ldconfig -p | grep libcuda.so.1").status)
    expect_refusal(1, "./m gradcheck",
                   "error: Line was built for a GPU, but NVIDIA's driver is not installed");
}

Test(gpu_command, c_code_and_libraries_are_refused) {
#define BUILD(name) "seqc build '" SOURCE_DIR "/tests/runtime/programs/" name ".seq' "
  expect_refusal(1, BUILD("held") "--device cuda",
                 ":2:11: error: `hold` is C code, which cannot run on a GPU");
  expect_refusal(2, BUILD("line") "--device gpu", "error: for an NVIDIA GPU, write --device cuda");
  expect_refusal(2, BUILD("line") "--device cuda --emit static", "error: --device is for an executable");
  expect_refusal(1, BUILD("line") "--device cuda --precision int8",
                 "error: --precision int8 is only for processors");
  expect_refusal(1, BUILD("line") "--precision tf32", "error: --precision tf32 is only for GPUs");
}
