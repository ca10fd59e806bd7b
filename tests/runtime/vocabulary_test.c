// The order of vocabularies, and the options that shape them.
#include "runtime/models.h"
#include "support/shell.h"

#include <utf8proc.h>

TestSuite(vocabulary, .init = scratch_enter, .fini = scratch_leave, .timeout = 60);

static void expect_spellings(const SeqModel *model, const char *content, int32_t port, const char *wanted) {
  SeqVocabularies *vocabularies = vocabularies_from(model, content);
  EXPECT_TEXT(spellings(vocabularies, port), wanted);
  seq_vocabularies_free(vocabularies);
}

Test(vocabulary, text_goes_by_falling_count_then_by_code_point) {
  expect_spellings(&pronouncer, "ézbaz\tab a B </s> </s> <unk> c c\n", 0, "<unk> </s> z a b é");
  expect_spellings(&pronouncer, "ézbaz\tab a B </s> </s> <unk> c c\n", 1, "<unk> </s> c B a ab");
}

Test(vocabulary, labels_have_no_reserved_entries) {
  expect_spellings(&tagger, "a b c\tY Z Z\nd\tX\n", 1, "Z X Y");
}

Test(vocabulary, rare_words_become_unknown) {
  static const SeqPort ports[] = {TOKENS("x", WORDS, 0, 0, .min_count = 2),
                                  TOKENS("y", WORDS, 1, 1, .max_size = 3)};
  static const SeqModel model = MODEL_OF(ports);
  EXPECT_TEXT(read_as(&model, "a.tsv", "a b b </s>\tc d d e e\n"), "[<unk> b b </s>|<unk> d d <unk> <unk>]");
  expect_spellings(&model, "a b b\tc d d e e\n", 1, "<unk> </s> d");
}

Test(vocabulary, lowercase_covers_all_scripts) {
  static const SeqPort ports[] = {TOKENS("x", WORDS, 0, 0, .lowercase = 1),
                                  TOKENS("y", CHARS, 1, 1, .lowercase = 1)};
  static const SeqModel model = MODEL_OF(ports);
  EXPECT_TEXT(read_as(&model, "a.tsv", "The ÉTÉ E\u0301te\u0301 Straße\tAЖ\n"), "[the été été straße|a ж]");
}

Test(vocabulary, a_shared_one_is_counted_over_both_ports) {
  static const SeqPort ports[] = {TOKENS("x", WORDS, 0, 0, .min_count = 2),
                                  TOKENS("y", WORDS, 1, 0, .min_count = 2)};
  static const SeqModel model = MODEL_OF(ports);
  EXPECT_TEXT(read_as(&model, "a.tsv", "a b c\tc c a d\n"), "[a <unk> c|c c a <unk>]");
  expect_spellings(&model, "a b c\tc c a d\n", 1, "<unk> </s> c a");
}

Test(vocabulary, every_spelling_is_found_again_as_the_table_grows) {
  SeqVocabularies *vocabularies = seq_vocabularies_new(&classifier);
  SeqVocabulary *labels = seq_vocabulary_of(vocabularies, 1);
  int32_t misses = 0;
  for (int pass = 0; pass < 2; pass++) {
    for (int32_t i = 0; i < 5000; i++) {
      char spelling[16];
      snprintf(spelling, sizeof spelling, "%d", i);
      misses += seq_vocabulary_find(labels, seq_text(spelling)) != (pass == 0 ? -1 : i);
      misses += seq_vocabulary_count(labels, seq_text(spelling)) != i;
    }
  }
  cr_expect_eq(misses, 0);
  seq_vocabularies_free(vocabularies);
}

// The splitter has its own decoder and list of spaces, for the sake of libraries.
Test(vocabulary, characters_and_spaces_are_those_of_utf8proc) {
  int wrong = 0;
  for (int32_t code = 0x80; code < 0x110000; code++) {
    utf8proc_uint8_t bytes[4];
    SeqText text = {(const char *)bytes, (size_t)utf8proc_encode_char(code, bytes)};
    int32_t found = 0;
    bool is_read = seq_text_decode(text, &found) == text.length && found == code;
    wrong += is_read != utf8proc_codepoint_valid(code);
    wrong +=
        is_read && (seq_text_trim(text).length == 0) != (utf8proc_category(code) == UTF8PROC_CATEGORY_ZS);
  }
  for (int pair = 0x8000; pair <= 0xFFFF; pair++)
    for (size_t length = 1; length <= 4; length++) {
      utf8proc_uint8_t bytes[] = {(utf8proc_uint8_t)(pair >> 8), (utf8proc_uint8_t)pair, 0x80, 0x80};
      int32_t code = 0;
      utf8proc_ssize_t wanted = utf8proc_iterate(bytes, (utf8proc_ssize_t)length, &code);
      wrong +=
          seq_text_decode((SeqText){(const char *)bytes, length}, &code) != (size_t)(wanted < 0 ? 0 : wanted);
    }
  cr_expect_eq(wrong, 0);
}
