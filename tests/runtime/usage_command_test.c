// Help, and what a bad command line is told.
#include "runtime/compiled.h"

TestSuite(command_line, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

Test(command_line, help_describes_this_model) {
  build("tag", "");
  const char *overview = shell_ok("./m --help");
  EXPECT_PART(overview, "model Tag(text: words) -> tags: labels along text\n");
  static const char *const commands[] = {"train", "predict", "eval", "gradcheck", "bench"};
  for (int32_t i = 0; i < COUNT_OF(commands); i++) {
    EXPECT_PART(overview, commands[i]);
    const char *help = shell_ok("./m %s --help", commands[i]);
    EXPECT_PART(help, shell_ok("printf 'Example:\\n  ./m %s '", commands[i]));
    EXPECT_TEXT(shell_ok("./m help %s", commands[i]), help);
  }
  EXPECT_PART(shell_ok("./m train --bad -h"), "adadelta 1) (this program: 0.1)\n");
  EXPECT_PART(shell_ok("./m train -h"), "examples in an update, or lanes of a stream (default: 32)\n");
  EXPECT_TEXT(shell_ok("./m --version"), "Tag, compiled by seqc " SEQ_VERSION "\n");
  expect_failure(2, "./m", overview);
  EXPECT_PART(shell_ok("./m train --help"), "\n  --borrow PATH=FILE[:THEIRS] start the weights under PATH ");
  expect_failure(1, "./m --help > /dev/full",
                 "error: cannot write standard output: No space left on device\n");
}

Test(command_line, an_empty_value_does_not_take_the_next_word) {
  expect_failure(
      2, "seqc build --emit= ast line.seq",
      "seqc: error: --emit takes static, shared, wasm, ast, ir, loops, llvm, asm or ptx, found ``\n");
}

Test(command_line, mistakes_exit_2_and_say_what_to_try) {
  build("line", "");
  static const char *const cases[][2] = {
      {"trian", "unknown command `trian`; did you mean `train`?"},
      {"evaluate", "unknown command `evaluate`; did you mean `eval`?"},
      {"dance", "unknown command `dance`"},
      {"--data d train", "a command must come first, before `--data`"},
      {"train --epoch 3", "`train` has no flag --epoch; did you mean --epochs?"},
      {"train --learning-rate=3", "`train` has no flag --learning-rate; did you mean --rate?"},
      {"train --lr 3", "`train` has no flag --lr; did you mean --rate?"},
      {"eval -D H=3", "-D is for seqc, and goes before the command: seqc run FILE -D NAME=VALUE eval"},
      {"train -data d", "`train` has no flag -data; did you mean --data?"},
      {"train --valid_evry 3", "`train` has no flag --valid_evry; did you mean --valid-every?"},
      {"predict --optimizer sgd", "`predict` has no flag --optimizer"},
      {"train d.tsv", "unexpected `d.tsv`: every value follows its flag, as in `--data d.tsv`"},
      {"bench 5", "unexpected `5`: every value follows its flag, as in `--length 5`"},
      {"train --weights w", "`train` needs --data FILE"},
      {"train --data d", "`train` needs --weights FILE"},
      {"eval --weights w", "`eval` needs --data FILE"},
      {"predict", "`predict` needs --weights FILE"},
      {"train --data", "--data needs a value"},
      {"train --data --weights w", "--data needs a value"},
      {"train --data=", "--data needs a file's name, found ``"},
      {"train --data a --data b",
       "--data is given twice, and takes one file, or else PORT=FILE for each port"},
      {"train --data x=a --data x=b", "--data gives `x` two files"},
      {"train --data xx=a", "Line has no port `xx`; did you mean `x`?"},
      {"train --data x=- --data y=-", "only one port can read standard input"},
      {"train --data d --weights w --momentum 0.9", "--momentum 0.9 needs --optimizer sgd or rmsprop"},
      {"train --data d --weights w --patience 2", "--patience 2 needs --valid"},
      {"train --data d --weights w --schedule plateau", "--schedule plateau needs --valid"},
      {"train --data d --weights w --label-smoothing 0.1",
       "--label-smoothing 0.1 needs a loss that holds a cross-entropy with the output"},
      {"train --data d --valid d --weights w --valid-metric bleu",
       "--valid-metric bleu needs an output of text or labels"},
      {"train --average 1", "--average needs a number, 0 or more and less than 1, found `1`"},
      {"predict --beam 2", "--beam is for an output of text or labels, but `y` holds numbers"},
      {"predict --beam 2 --n-best 3", "--n-best 3 needs a --beam of at least as many"},
      {"predict --top-p 2", "--top-p needs a number above 0 and at most 1, found `2`"},
      {"predict --min-length 4 --max-length 3", "--min-length 4 is more than the greatest length, 3"},
      {"eval --rate 1", "--rate needs --dynamic"},
      {"train --data d --weights w --valid-beam 5",
       "--valid-beam 5 needs a --valid-metric that decodes, such as bleu, exact, f1 or token_error_rate"},
      {"train --data d --valid d --weights w --valid-metric f1",
       "--valid-metric f1 needs an output of labels"},
      {"predict --weights w --probabilities",
       "--probabilities is for an output of labels, but `y` holds numbers"},
      {"train --data d --weights w --optimizer sgd --beta2 0.9",
       "--beta2 0.9 needs an --optimizer other than sgd"},
      {"train --data d --weights w --optimizer sgd --epsilon 1",
       "--epsilon 1 needs an --optimizer other than sgd"},
      {"train --data d --weights w --min-rate 1e-9",
       "--min-rate 1e-9 needs a --schedule that lowers the rate"},
      {"train --data d --weights w --schedule cosine --min-rate 1",
       "--min-rate 1 needs a --rate of at least as much"},
      {"train --data d --weights w --batch 4 --batch-tokens 9",
       "--batch 4 needs batches by examples, not --batch-tokens"},
      {"train --data d --weights w --from v --init 0", "--init 0 needs new weights, not --from"},
      {"train --data d --weights w --log-every 3", "--log-every 3 needs --log"},
      {"predict --top-k 3 --temperature 0",
       "--top-k and --top-p limit random draws, and need a --temperature above 0"},
      {"predict --length 1 --max-length 5", "--length and --max-length are the same; give one"},
      {"predict --replace-unknown", "`predict` has no flag --replace-unknown; did you mean --replace-unk?"},
      {"eval --dynamic --beam 5", "--beam has no effect, since `eval` decodes nothing with --dynamic"},
      {"train --json=yes", "--json takes no value"},
      {"train --batch 0", "--batch needs a whole number from 1 to 2147483647, found `0`"},
      {"train --batch 4294967297", "--batch needs a whole number from 1 to 2147483647, found `4294967297`"},
      {"train --epochs -1", "--epochs needs a whole number, 0 or more, found `-1`"},
      {"train --updates 1.5", "--updates needs a whole number, 0 or more, found `1.5`"},
      {"train --rate 0,1", "--rate needs a number, 0 or more, found `0,1`"},
      {"train --clip nan", "--clip needs a number, 0 or more, found `nan`"},
      {"train --optimizer lion", "--optimizer needs one of: adam adamw sgd adadelta rmsprop, found `lion`"},
      {"train --init xavier",
       "--init needs a number, uniform(a), normal(sd), glorot, orthogonal or identity, found `xavier`"},
      {"train --format xlsx",
       "--format needs tsv, txt, jsonl, csv, conll, conllu, fasttext, npy or wav, found `xlsx`"},
      {"train --encoding klingon", "--encoding needs an encoding that `iconv --list` shows, found `klingon`"},
      {"train --separator x", "--separator needs one of: , ; | : tab, found `x`"},
      {"train --decimal x", "--decimal needs point or comma, found `x`"},
      {"train --quotes x", "--quotes needs csv or text, found `x`"},
      {"eval --whole --segment 3", "--whole cuts nothing, so it takes no --segment, --stride or --horizon"},
      {"train --threads 5000", "--threads is at most 1024"},
      {"train --header --no-header", "--header and --no-header contradict each other"},
      {"train --data - --valid - --weights w", "--data and --valid cannot both be standard input"},
      {"train --data d --weights -", "--weights needs a file's name, found `-`"},
      {"predict --weights w --count 2",
       "--count is for a model with no input; Line answers each example once"},
      {"bench --vocabulary 1", "--vocabulary must be from 2 to 16777216"},
  };
  for (int32_t i = 0; i < COUNT_OF(cases); i++) {
    Outcome outcome = shell("./m %s", cases[i][0]);
    cr_expect_eq(outcome.status, 2, "%s", cases[i][0]);
    char wanted[256];
    snprintf(wanted, sizeof wanted, "error: %s\nSee `./m ", cases[i][1]);
    EXPECT_PART(outcome.err, wanted);
  }
}
