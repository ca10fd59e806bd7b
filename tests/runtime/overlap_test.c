// BLEU and chrF against sacreBLEU's, as tests/recorded/overlap.py recorded them.
#include "support/expect.h"
#include "train/overlap.h"

#include <jansson.h>

TestSuite(overlap, .timeout = 60);

static SeqText side_of(const json_t *pair, size_t side) {
  return seq_text(json_string_value(json_array_get(pair, side)));
}

Test(overlap, equals_sacrebleu) {
  json_t *corpora = json_load_file(SOURCE_DIR "/tests/recorded/overlap/corpora.json", 0, NULL);
  cr_assert_gt(json_array_size(corpora), 60);
  for (size_t i = 0; i < json_array_size(corpora); i++) {
    const json_t *corpus = json_array_get(corpora, i), *pairs = json_object_get(corpus, "pairs");
    const char *name = json_string_value(json_object_get(corpus, "tokenizer"));
    SeqOverlap overlap = {0};
    for (SeqTokenizer each = 0; each < SEQ_TOKENIZER_COUNT; each++)
      if (strcmp(seq_tokenizer_name(each), name) == 0) overlap.tokenizer = each;
    SeqScripts scripts = {0};
    for (size_t line = 0; line < json_array_size(pairs); line++)
      seq_scripts_add(&scripts, side_of(json_array_get(pairs, line), 1));
    if (json_is_true(json_object_get(corpus, "is_default")))
      cr_expect_eq(seq_scripts_tokenizer(scripts), overlap.tokenizer, "the tokenizer of corpus %zu", i);
    for (size_t line = 0; line < json_array_size(pairs); line++)
      cr_assert(seq_overlap_add(&overlap, side_of(json_array_get(pairs, line), 0),
                                side_of(json_array_get(pairs, line), 1)));
    cr_expect_float_eq(seq_bleu(&overlap), json_number_value(json_object_get(corpus, "bleu")), 1e-9,
                       "BLEU of corpus %zu", i);
    cr_expect_float_eq(seq_chrf(&overlap), json_number_value(json_object_get(corpus, "chrf")), 1e-9,
                       "chrF of corpus %zu", i);
  }
  json_decref(corpora);
}
