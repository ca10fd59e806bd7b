// `train --borrow`. Each test builds one model, and has a function for each thing that it checks with that.
#include "runtime/compiled.h"

#include <jansson.h>
#include <stdarg.h>

TestSuite(borrow_command, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

// Files

// Takes a name and a shape for each tensor, and then NULL. The values count up from 1 in the first, from 101
// in the second, and so on. In `metadata`, ' stands for " and ` for \".
static void write_lender(const char *path, const char *metadata, ...) {
  json_t *header = json_loads(
      shell_ok("sed -e \"s/'/\\\"/g\" -e 's/`/\\\\\"/g' <<'END'\n{'__metadata__':{%s}}\nEND", metadata), 0,
      NULL);
  cr_assert_not_null(header);
  float values[256];
  int count = 0, first = 1;
  va_list tensors;
  va_start(tensors, metadata);
  for (const char *name; (name = va_arg(tensors, const char *)); first += 100) {
    json_t *shape = json_loads(va_arg(tensors, const char *), 0, NULL);
    int length = 1;
    for (size_t i = 0; i < json_array_size(shape); i++)
      length *= (int)json_integer_value(json_array_get(shape, i));
    json_object_set_new(header, name,
                        json_pack("{s:s, s:o, s:[ii]}", "dtype", "F32", "shape", shape, "data_offsets",
                                  4 * count, 4 * (count + length)));
    for (int i = 0; i < length; i++) values[count++] = (float)(first + i);
  }
  va_end(tensors);
  char *text = json_dumps(header, 0);
  FILE *file = fopen(path, "w");
  if (!file) abort();
  fwrite(&(uint64_t){strlen(text)}, sizeof(uint64_t), 1, file);
  fputs(text, file);
  fwrite(values, sizeof *values, (size_t)count, file);
  cr_assert_eq(fclose(file), 0);
  free(text);
  json_decref(header);
}

// A tensor's numbers, or else the metadata of that name, or else "none". It lasts for one more call.
static const char *stored(const char *path, const char *name) {
  static char texts[2][1 << 12];
  static int turn;
  char *text = texts[turn ^= 1];
  FILE *file = fopen(path, "r");
  uint64_t length = 0;
  if (!file || fread(&length, sizeof length, 1, file) != 1) abort();
  json_t *header = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL);
  const char *fact = json_string_value(json_object_get(json_object_get(header, "__metadata__"), name));
  snprintf(text, sizeof *texts, "%s", fact ? fact : "none");
  int begin = 0, end = 0;
  if (json_unpack(json_object_get(header, name), "{s:[ii]}", "data_offsets", &begin, &end) == 0)
    cr_assert_eq(fseek(file, (long)(sizeof length + length) + begin, SEEK_SET), 0);
  for (size_t used = 0; begin < end && used < sizeof *texts; begin += 4) {
    float value = 0;
    if (fread(&value, sizeof value, 1, file) != 1) abort();
    used += (size_t)snprintf(text + used, sizeof *texts - used, used ? " %g" : "%g", value);
  }
  json_decref(header);
  fclose(file);
  return text;
}

#define START "./m train --data d.tsv --as-read --updates 0 --overwrite --weights w "

// What it says.
static const char *start(const char *flags) {
  Outcome outcome = shell(START "%s", flags);
  cr_assert_eq(outcome.status, 0, "%s", outcome.err);
  return outcome.err;
}

// Another model's weights

#define VOCABULARIES                                                                                         \
  "'vocabulary.word':'[`<unk>`,`</s>`,`paris`,`b`,`other`,`a`]','vocabulary.class':'[`maybe`,`no`,`yes`]'"

static void tokens_are_matched_by_spelling(void) {
  write_lender("lm", VOCABULARIES, "enc.table", "[6,2]", "bag.W", "[2,6]", "bag.b", "[2]", "out.W", "[3,2]",
               "out.b", "[3]", "scores", "[2,3]", NULL);
  const char *said = start("--borrow x=lm:enc --borrow bag=lm --borrow out=lm --borrow scores=lm");
  EXPECT_TEXT(stored("w", "vocabulary.text"), "[\"<unk>\",\"</s>\",\"a\",\"Paris\",\"b\",\"new\"]");
  EXPECT_TEXT(stored("w", "x.table"), "1 2 3 4 11 12 5 6 7 8 0.5 0.5");
  EXPECT_TEXT(stored("w", "bag.W"), "101 102 106 103 104 0.25 107 108 112 109 110 0.25");
  EXPECT_TEXT(stored("w", "bag.b"), "201 202");
  EXPECT_TEXT(stored("w", "vocabulary.kind"), "[\"yes\",\"no\"]");
  EXPECT_TEXT(stored("w", "out.W"), "305 306 303 304");
  EXPECT_TEXT(stored("w", "out.b"), "403 402");
  EXPECT_TEXT(stored("w", "scores"), "503 502 506 505");
  EXPECT_PART(said, "Borrowed 1 weight for `x` from lm\n  x.table: found 5 of the 6 tokens of `text`\n");
  EXPECT_PART(said, "  out.b: found 2 of the 2 tokens of `kind`\n");
}

static void the_rest_starts_as_it_would_have(void) {
  shell_ok(START "&& mv w alone");
  write_lender("a:b", "'type.level':'[N]'", "plain", "[2]", "second", "[2]", NULL);
  EXPECT_PART(start("--borrow plain=a:b"), "`level` is standardised here but not in a:b");
  EXPECT_TEXT(stored("w", "plain"), "1 2");
  EXPECT_TEXT(stored("w", "doubled"), stored("alone", "doubled"));
  EXPECT_TEXT(stored("w", "mean.level"), "[2.0]");
  start("--borrow plain=a:b --borrow plain=a:b:second");
  EXPECT_TEXT(stored("w", "plain"), "101 102");

  start("--seed 2 --from alone --borrow x=lm:enc --borrow mixed=alone");
  EXPECT_TEXT(stored("w", "x.table"), "1 2 3 4 11 12 5 6 7 8 0.5 0.5");
  EXPECT_TEXT(stored("w", "plain"), stored("alone", "plain"));
  start("--seed 2 --borrow mixed=alone");
  EXPECT_TEXT(stored("w", "mixed.W"), stored("alone", "mixed.W"));

  write_lender("part", "", "bag.b", "[2]", "bag.gain", "[2]", NULL);
  const char *said = start("--borrow bag=part");
  EXPECT_PART(said, "part has nothing to lend to `bag.W`\n");
  EXPECT_PART(said, "part has weights that this model has no place for: `bag.gain`\n");
  EXPECT_TEXT(stored("w", "bag.b"), "1 2");
  EXPECT_TEXT(stored("w", "bag.W"), stored("alone", "bag.W"));
}

static void vocabularies_of_one_size_are_told_apart(void) {
  EXPECT_TEXT(stored("alone", "sides"), "none");
  write_file("even.tsv", "a\t1\tyes\na a\t2\tno\na\t3\ta\n");
  shell_ok("./m train --data even.tsv --as-read --updates 0 --weights even");
  EXPECT_PART(stored("even", "sides"), "\"bag.W\":[null,\"text\"]");
  EXPECT_PART(start("--borrow out=even"), "out.W: found 2 of the 2 tokens of `kind`");
  write_lender("old", "'vocabulary.p':'[`no`,`yes`]','vocabulary.q':'[`yes`,`no`]'", "out.b", "[2]", NULL);
  expect_refusal(1, START "--borrow out.b=old",
                 "old has two vocabularies of one size, and does not say which `out.b` has");
}

static void what_does_not_fit_is_refused(void) {
  write_lender("odd", VOCABULARIES, "x.table", "[6,3]", "out.b", "[4]", "mixed.W", "[2,7]", "plain", "[2,1]",
               "short.b", "[6]", NULL);
  static const struct {
    int status;
    const char *flags, *message;
  } cases[] = {
      {1, "x=odd",
       "cannot borrow `x.table`: its shape is [size(text), 2], but `x.table` in odd has [6, 3]\n"},
      {1, "plain=odd", "its shape is [2], but `plain` in odd has [2, 1]\n"},
      {1, "out=odd", "[size(kind)], but `out.b` in odd has [4], which fits none of that file's vocabularies"},
      {1, "mixed=odd", "[2, size(text) + 1], but `mixed.W` in odd has [2, 7] and another vocabulary"},
      {1, "out.b=odd:short.b", "cannot borrow `out.b`: odd has no token of `kind` for it"},
      {2, "mixes=lm", "there is no weight to borrow at or under `mixes`; did you mean `mixed`?"},
      {1, "x=lm:emc", "lm has no weight at or under `emc`; did you mean `x=lm:enc`?"},
      {1, "x=lm", "lm has no weight at or under `x`; it has `enc`, `bag`, `out`, `scores`"},
      {1, "x=lm:bag", "this model has `x.table`, and that one `bag.W`"},
      {1, "x=nowhere:enc", "cannot read nowhere: No such file"},
      {1, "x=run.checkpoint", "run.checkpoint is a checkpoint"},
      {2, "lm", "--borrow needs PATH=FILE or PATH=FILE:THEIRS, found `lm`"},
      {2, "x=lm:", "--borrow needs PATH=FILE"},
      {1, "x=./w", "will not write w: --borrow reads it"},
      {1, "x=lm:enc --log lm", "will not write lm: --borrow reads it"},
      {2, "x=lm:enc --from w", "give --weights another file than --from"},
  };
  shell_ok("cp w before && ./m train --data d.tsv --as-read --updates 1 --weights run");
  for (int i = 0; i < COUNT_OF(cases); i++) {
    char command[256];
    snprintf(command, sizeof command, START "--borrow %s", cases[i].flags);
    expect_refusal(cases[i].status, command, cases[i].message);
  }
  shell_ok("cmp w before");
}

// The only table is frozen, so no row rests.
#define TRAIN                                                                                                \
  "./m train --data d.tsv --valid d.tsv --as-read --batch 1 --average 0.5 --rate 0.1 --freeze x,bag.W "      \
  "--borrow x=lm:enc --borrow bag=lm "

static void a_run_resumes_without_the_lender(void) {
  shell_ok(TRAIN "--weights whole --epochs 4 && " TRAIN "--weights halves --epochs 2 && rm lm && " TRAIN
                 "--weights halves --epochs 4 --resume && cmp whole halves");
  EXPECT_TEXT(stored("halves", "x.table"), "1 2 3 4 11 12 5 6 7 8 0.5 0.5");
  cr_expect_str_neq(stored("halves", "bag.b"), "201 202");
  cr_expect_str_neq(stored("halves.checkpoint", "first/bag.b"), "none");
  static const char *const copies[] = {"first/x.table", "second/x.table", "average/x.table", "best/x.table"};
  for (int i = 0; i < COUNT_OF(copies); i++) EXPECT_TEXT(stored("halves.checkpoint", copies[i]), "none");
}

// As 0.1.0 saved them. The edit freezes a weight whose moments are in the file.
static void a_frozen_weights_moments_are_passed_over(void) {
  shell_ok("./m train --data d.tsv --as-read --updates 1 --freeze plain,plain --weights early && "
           "cp early first && sed -i s/plain,plain/plain,bag.W/ early.checkpoint && "
           "./m train --data d.tsv --as-read --updates 2 --resume --weights early");
  EXPECT_TEXT(stored("early", "bag.W"), stored("first", "bag.W"));
  cr_expect_neq(strcmp(stored("early", "bag.b"), stored("first", "bag.b")), 0);
}

static void a_cased_port_falls_back_on_lower_case(void) {
  write_file("v", "paris 1 2\nA 3 4\na 5 6\n");
  start("--borrow x=v");
  EXPECT_TEXT(stored("w", "vocabulary.text"),
              "[\"<unk>\",\"</s>\",\"a\",\"Paris\",\"b\",\"new\",\"paris\",\"A\"]");
  EXPECT_TEXT(stored("w", "x.table"), "0.5 0.5 0.5 0.5 5 6 1 2 0.5 0.5 0.5 0.5 1 2 3 4");
  write_file("v", "paris 1 2\nextra 3 4\n");
  start("--from alone --borrow x=v");
  EXPECT_TEXT(stored("w", "x.table"), "0.5 0.5 0.5 0.5 0.5 0.5 1 2 0.5 0.5 0.5 0.5");
  expect_refusal(2, START "--borrow bag=v",
                 "v holds word vectors, but there is no embedding at or under `bag`");
}

Test(borrow_command, another_models_weights) {
  build("borrower", "");
  write_file("d.tsv", "a b\t1\tyes\na Paris\t2\tno\nnew a\t3\tyes\n");
  tokens_are_matched_by_spelling();
  the_rest_starts_as_it_would_have();
  vocabularies_of_one_size_are_told_apart();
  what_does_not_fit_is_refused();
  a_run_resumes_without_the_lender();
  a_frozen_weights_moments_are_passed_over();
  a_cased_port_falls_back_on_lower_case();
}

// Word vectors

#define VECTORS "The 9 9\\nOne 1 2\\nthe 3 4\\nthe 8 8\\nONE 7 7\\ntwo -5e-1 6\\nthree 9 9\\nrare 7 8\\n"

// `rare` is below `min_count`, and has a vector. `odd` has none.
static void expect_vectors(void) {
  EXPECT_TEXT(stored("w", "vocabulary.text"),
              "[\"<unk>\",\"</s>\",\"the\",\"cat\",\"rare\",\"one\",\"two\"]");
  EXPECT_TEXT(stored("w", "x.table"), "0.5 0.5 0.5 0.5 3 4 0.5 0.5 7 8 1 2 -0.5 6");
  EXPECT_TEXT(stored("w", "merged.text"), "1");
}

static void vectors_are_read_however_they_are_saved(void) {
  static const char *const savings[] = {
      "cat",  "sed '1i 8 2'", "sed -e '1i 8 2' -e 's/$/ /'", "sed 's/$/\\r/'", "tr ' ' '\\t'",
      "gzip", "sed G",        "sed '1s/^/\\xEF\\xBB\\xBF/'", "head -c -1",     "sed '1i \\\\xC2\\xA0 1 1'"};
  for (int i = 0; i < COUNT_OF(savings); i++) {
    shell_ok("printf '" VECTORS "' | %s > v", savings[i]);
    const char *said = start("--borrow x=v");
    EXPECT_PART(said, "x.table: found 4 of the 7 tokens of `text`");
    cr_expect_null(strstr(said, "warning"), "%s", said);
    expect_vectors();
  }
  shell_ok("printf '" VECTORS "' | " START "--borrow x.table=/dev/stdin");
  expect_vectors();

  shell_ok("printf '20 2\\ncaf\\303 1 1\\n" VECTORS "' > v");
  const char *said = start("--borrow x=v");
  EXPECT_PART(said, "left out 1 word of v, as not UTF-8; the first is on line 2");
  EXPECT_PART(said, "v ends after 9 of the 20 vectors that its first line counts");
  expect_vectors();

  write_file("v", "<unk> 1 2\n. . . 3 4\nWindows 7 0.5 6\ncafe\u0301 7 8\n");
  start("--borrow x=v");
  EXPECT_PART(stored("w", "vocabulary.text"), "\"cat\",\". . .\",\"windows 7\",\"caf\u00e9\"]");
  EXPECT_TEXT(stored("w", "x.table"), "1 2 0.5 0.5 0.5 0.5 0.5 0.5 3 4 0.5 6 7 8");
}

static void other_files_are_refused(void) {
  static const char *const cases[][2] = {
      {"a 1 2 3\\n", "its shape is [size(text), 2], but the vectors in v have 3 numbers"},
      {"a 1 2\\nb 1\\n", "v:2: error: this line has 1 number after its word, but the vectors have 2"},
      {"a 1 2\\nb 1 2 3\\n", "v:2: error: this line has 3 numbers after its word"},
      {"a 1 2\\nb 1,5 2\\n", "v:2:3: error: a vector needs finite numbers, found `1,5`"},
      {"a 1 2\\nb 1 nan\\n", "v:2:5: error: a vector needs finite numbers, found `nan`"},
      {"a,1,2\\n", "v:1: error: this is not a word and its numbers"},
      {"", "v holds no vectors"},
      {"1 2\\n</s> \\0\\0\\200?\\0\\0\\0@\\n", "v is in word2vec's binary form"},
      {"1 2\\nthe \\315\\314\\314=\\315\\314L>\\n", "v is in word2vec's binary form"},
      {"\\272\\026O/\\014\\0\\0\\0", "v is a binary model of fastText"},
      {"PK\\3\\4\\024\\0", "v is a zip archive"},
      {"\\377\\376a\\0 \\0", "v is UTF-16"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    shell_ok("printf '%s' > v", cases[i][0]);
    expect_refusal(1, START "--borrow x=v", cases[i][1]);
  }
  shell_ok("printf '" VECTORS "' > v && gzip < v | head -c -9 > cut.gz");
  expect_refusal(1, START "--borrow x=cut.gz", "the gzip data is truncated");
  expect_refusal(2, START "--borrow x=v:x", "v holds word vectors, which have no paths; leave out `:x`");
}

// The second table's rows rest, so the average is then kept in two blocks.
static void write_tagger(void) {
  write_file("m.seq",
             "model Tag(text: words(lowercase: true, min_count: 2, max_size: 7)) -> tags: labels along "
             "text {\n"
             "  let x = embed[2](text, init: 0.5)\n"
             "  let own = embed[2](text)\n"
             "  return dense[size(tags)](x + own)\n"
             "}\n");
  write_file("d.tsv", "The cat\tD N\nthe rare cat\tD A N\nthe odd\tD A\n");
  shell_ok("printf '" VECTORS "' > v");
}

#define TUNE "./m train --data d.tsv --as-read --borrow x=v --freeze x --average 0.5 --rate 0.1 --overwrite "

static void frozen_vectors_are_kept(void) {
  shell_ok(TUNE "--weights w --epochs 30");
  expect_vectors();
  shell_ok(TUNE "--weights halves --epochs 9 && rm v && " TUNE
                "--weights halves --epochs 30 --resume && cmp w halves");
}

Test(borrow_command, word_vectors) {
  write_tagger();
  shell_ok("seqc build m.seq -o m");
  frozen_vectors_are_kept();
  EXPECT_TEXT(shell_ok("echo 'the rare cat' | ./m predict --weights w"), "D A N\n");
  vectors_are_read_however_they_are_saved();
  other_files_are_refused();
}

Test(borrow_command, on_a_gpu) {
  write_tagger();
  shell_ok("seqc build m.seq -o m --device cuda-emulated");
  frozen_vectors_are_kept();
}

Test(borrow_command, on_ranks) {
  write_tagger();
  shell_ok("seqc build m.seq -o m --mpi");
  Outcome outcome =
      shell("ASAN_OPTIONS=detect_leaks=0 mpirun --allow-run-as-root --oversubscribe --mca btl tcp,self"
            " --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1"
            " -n 2 " TUNE "--weights w --epochs 2 2>&1 | grep -c -e Borrowed -e '2 ranks'");
  EXPECT_TEXT(outcome.out, "2\n");
  expect_vectors();
}

// Pieces

#define SUBWORDS SOURCE_DIR "/tests/runtime/programs/subwords.safetensors"

Test(borrow_command, pieces_are_the_lenders) {
  write_file("m.seq",
             "model Kind(text: pieces[30], few: pieces[9], low: pieces[30](lowercase: true)) -> kind: "
             "label {\n"
             "  let x = embed[4](text)\n"
             "  let y = embed[4](few)\n"
             "  let z = embed[4](low)\n"
             "  return dense[size(kind)](mean(x, over: text), mean(y, over: few), mean(z, over: low))\n"
             "}\n");
  shell_ok("seqc build m.seq -o m -O0");
  write_file("d.tsv", "ab cd\ta\ta\tyes\ndc\tb\tb\tno\n");
  start("--borrow x=" SUBWORDS);
  EXPECT_TEXT(stored("w", "vocabulary.text"), stored(SUBWORDS, "vocabulary.source"));
  EXPECT_TEXT(stored("w", "pieces.text"), stored(SUBWORDS, "pieces.source"));
  EXPECT_TEXT(stored("w", "x.table"), stored(SUBWORDS, "x.table"));
  cr_expect_neq(strcmp(stored("w", "vocabulary.low"), stored("w", "vocabulary.text")), 0);
  expect_refusal(1, START "--borrow y=" SUBWORDS ":x",
                 "`few` is `pieces[9]`, but takes the 19 pieces of `source`");
  expect_refusal(1, "cp w cased && " START "--borrow z=cased:x",
                 "which has `lowercase: false`; declare it so too");
}
