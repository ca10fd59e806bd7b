// The weights file: its bytes, what it must hold to fit a model, and how it is replaced.
#include "runtime/models.h"
#include "support/shell.h"
#include "weights/weights_file.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

TestSuite(weights_file, .init = scratch_enter, .fini = scratch_leave, .timeout = 60);

static const SeqPort ports[] = {TOKENS("x", WORDS, 0, 0), TOKENS("y", WORDS, 1, 0)};
static const SeqWeight tensors[] = {
    {.path = "e.table", .rank = 2, .shape = {{0, (const int32_t[]){1, 0}}, {2, NULL}}},
    {.path = "gain", .rank = 0, .shape = {{1, NULL}, {1, NULL}}},
};
static const SeqModel model = {.name = "Test",
                               .ports = ports,
                               .port_count = 2,
                               .input_count = 1,
                               .lead = 1,
                               .weights = tensors,
                               .weight_count = 2};

// Headers are written with ' for ".
#define WORDS "'[\\'<unk>\\',\\'</s>\\',\\'é\\']'"
#define METADATA(format, x, y)                                                                               \
  "{'__metadata__':{'format':'" format "','vocabulary.x':" x ",'type.x':'words','vocabulary.y':" y           \
  ",'type.y':'words'}"
#define GOOD_METADATA METADATA("seq/1", WORDS, WORDS)
#define TABLE ",'e.table':{'dtype':'F32','shape':[3,2],'data_offsets':[0,24]}"
#define GAIN ",'gain':{'dtype':'F32','shape':[],'data_offsets':[24,28]}"

static const float numbers[] = {1, 2, 3, 4, 5, 6, -0.5F, 8};

static void write_by_hand(const char *path, const char *header, size_t number_count) {
  FILE *file = fopen(path, "wb");
  if (!file) abort();
  uint64_t length = (strlen(header) + 7) / 8 * 8;
  fwrite(&length, sizeof length, 1, file);
  for (size_t i = 0; i < length; i++)
    fputc(i >= strlen(header) ? ' ' : header[i] == '\'' ? '"' : header[i], file);
  fwrite(numbers, sizeof *numbers, number_count, file);
  cr_assert_eq(fclose(file), 0);
}

static const char *load(const SeqModel *into, const char *path) {
  SeqVocabularies *vocabularies = seq_vocabularies_new(into);
  SeqError error;
  SeqWeights *weights = seq_weights_load(path, vocabularies, &error);
  const char *result = weights ? "loaded" : error_text(&error);
  seq_weights_free(weights);
  seq_vocabularies_free(vocabularies);
  return result;
}

// Loads a good file and saves it again at `path`.
static const char *copy_to(const char *path) {
  SeqVocabularies *vocabularies = seq_vocabularies_new(&model);
  SeqError error;
  SeqWeights *weights = seq_weights_load("good", vocabularies, &error);
  bool ok = weights && seq_weights_save(path, weights, vocabularies, &error);
  seq_weights_free(weights);
  seq_vocabularies_free(vocabularies);
  return ok ? "saved" : error_text(&error);
}

#define DECLARED(port)                                                                                       \
  ",'type." port "':'words','from." port "':'[\\'" port "\\']','lowercase." port                             \
  "':'false','continuous." port "':'false','along." port "':''"

static void write_good(void) {
  write_by_hand("good",
                "{'__metadata__':{'format':'seq/1'" DECLARED("x")
                    DECLARED("y") ",'ports':'[\\'x\\',\\'y\\']','vocabulary.x':" WORDS
                                  ",'vocabulary.y':" WORDS "}" TABLE GAIN "}",
                7);
}

Test(weights_file, tensors_are_found_by_name_and_offset) {
  write_by_hand("w",
                GOOD_METADATA ",'gain':{'dtype':'F32','shape':[],'data_offsets':[0,4]}"
                              ",'e.table':{'dtype':'F32','shape':[3,2],'data_offsets':[4,28]}}",
                7);
  SeqVocabularies *vocabularies = seq_vocabularies_new(&model);
  SeqError error;
  SeqWeights *weights = seq_weights_load("w", vocabularies, &error);
  if (!weights)
    cr_assert_fail("%s", error.message);
  else {
    cr_expect_arr_eq(weights->values, numbers + 1, 6 * sizeof(float));
    cr_expect_eq(weights->values[weights->offsets[1]], 1);
  }
  EXPECT_TEXT(spellings(vocabularies, 1), "<unk> </s> é");
  seq_weights_free(weights);
  seq_vocabularies_free(vocabularies);
}

Test(weights_file, saving_gives_the_bytes_that_the_format_lays_down) {
  write_good();
  EXPECT_TEXT(copy_to("copy"), "saved");
  shell_ok("cmp good copy");
}

Test(weights_file, a_model_without_vocabularies_needs_no_metadata) {
  SeqModel plain = model_with_weights(tensors + 1, 1);
  write_by_hand("bare", "{'gain':{'dtype':'F32','shape':[],'data_offsets':[0,4]}}", 1);
  write_by_hand("torch",
                "{'__metadata__':{'format':'pt'},'gain':{'dtype':'F32','shape':[],'data_offsets':[0,4]}}", 1);
  EXPECT_TEXT(load(&plain, "bare"), "loaded");
  EXPECT_TEXT(load(&plain, "torch"), "loaded");
}

Test(weights_file, what_does_not_fit_is_named) {
  static const struct {
    size_t number_count;
    const char *header, *message;
  } cases[] = {
      {6, GOOD_METADATA TABLE "}", "w has no tensor `gain`"},
      {7, GOOD_METADATA TABLE GAIN ",'more':{}}", "w has a tensor `more`, which model Test does not"},
      {7, GOOD_METADATA GAIN ",'e.table':{'dtype':'F32','shape':[2,3],'data_offsets':[0,24]}}",
       "tensor `e.table` has shape [2, 3] in w, but [3, 2] in the model"},
      {7, GOOD_METADATA TABLE ",'gain':{'dtype':'F16','shape':[],'data_offsets':[24,28]}}",
       "tensor `gain` in w is F16, and only F32 is read"},
      {7, GOOD_METADATA TABLE ",'gain':{'dtype':'F32','shape':[]}}",
       "tensor `gain` in w lacks a dtype, a shape or offsets"},
      {7, GOOD_METADATA TABLE ",'gain':{'dtype':'F32','shape':[],'data_offsets':[-4,0]}}",
       "tensor `gain` in w has offsets that do not fit its shape"},
      {8, GOOD_METADATA TABLE ",'gain':{'dtype':'F32','shape':[],'data_offsets':[32,36]}}",
       "w is truncated: it ends before tensor `gain` does"},
      {7, METADATA("seq/2", WORDS, WORDS) TABLE GAIN "}",
       "w has format seq/2, which is newer than this model's seq/1; build it with a newer seqc"},
      {0, "{'__metadata__':{'type.x':'chars'}}",
       "`x` is `chars` in w, but `words` in the model; declare it as it was, or train new weights for this "
       "program"},
      {0, "{}", "w has no vocabulary for `x`"},
      {0, METADATA("seq/1", "'[\\'a\\',\\'b\\',\\'c\\']'", WORDS) "}",
       "the vocabulary of `x` in w is not an array of distinct strings that starts with <unk> and </s>"},
      {0, METADATA("seq/1", WORDS, "'[\\'<unk>\\',\\'</s>\\']'") "}",
       "`x` and `y` share a vocabulary, but w gives them different ones"},
      {0, "[]", "w is not a safetensors file: its header is not an object"},
  };
  for (int32_t i = 0; i < COUNT_OF(cases); i++) {
    write_by_hand("w", cases[i].header, cases[i].number_count);
    EXPECT_TEXT(load(&model, "w"), cases[i].message);
  }
  write_by_hand("w", GOOD_METADATA TABLE GAIN "}", 6);
  shell_ok("printf '\\0\\0\\300\\177' >>w");
  EXPECT_TEXT(load(&model, "w"), "tensor `gain` in w holds a NaN");
  write_file("text", "not weights at all\n");
  EXPECT_TEXT(load(&model, "text"),
              "text is not a safetensors file: it does not start with a header's length");
  EXPECT_TEXT(load(&model, "none"), "cannot read none: No such file or directory");
  EXPECT_TEXT(load(&model, "."), "cannot read .: it is not an ordinary file");
}

Test(weights_file, a_file_cut_anywhere_is_called_truncated) {
  write_good();
  for (off_t length = strtol(shell_ok("wc -c < good"), NULL, 10); length-- > 0;) {
    cr_assert_eq(truncate("good", length), 0);
    const char *message = load(&model, "good");
    cr_assert(strstr(message, "good is truncated"), "at %ld bytes: %s", (long)length, message);
  }
}

Test(weights_file, each_byte_must_belong_to_one_tensor) {
  write_by_hand("w", GOOD_METADATA TABLE GAIN "}", 8);
  EXPECT_TEXT(load(&model, "w"), "w is damaged: it has 4 bytes that belong to no tensor");
  write_by_hand("w", GOOD_METADATA TABLE ",'gain':{'dtype':'F32','shape':[],'data_offsets':[28,32]}}", 8);
  EXPECT_TEXT(load(&model, "w"), "w is damaged: it has 4 bytes that belong to no tensor");
  write_by_hand("w", GOOD_METADATA TABLE ",'gain':{'dtype':'F32','shape':[],'data_offsets':[20,24]}}", 6);
  EXPECT_TEXT(load(&model, "w"), "w is not a safetensors file: its tensors overlap");
}

Test(weights_file, a_failed_write_leaves_the_old_file_and_nothing_else) {
  write_good();
  write_file("old", "old");
  signal(SIGXFSZ, SIG_IGN);
  struct rlimit limit;
  getrlimit(RLIMIT_FSIZE, &limit);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, limit.rlim_max});
  const char *message = copy_to("old");
  setrlimit(RLIMIT_FSIZE, &limit);
  EXPECT_TEXT(message, "cannot write old: File too large");
  EXPECT_TEXT(shell_ok("ls && cat old"), "good\nold\nold");
  EXPECT_TEXT(copy_to("none/w"), "cannot write none/w: No such file or directory");
}

Test(weights_file, replacing_keeps_links_and_permissions) {
  write_good();
  shell_ok("echo old > target && chmod 640 target && ln -s target link");
  EXPECT_TEXT(copy_to("link"), "saved");
  EXPECT_TEXT(shell_ok("cmp good target && readlink link && stat -c %%a target"), "target\n640\n");
}
