// Reading a port that lies within words: from each format, and through every way of cutting its parent.
#include "runtime/models.h"
#include "support/shell.h"
#include "train/synthetic.h"
#include "weights/weights_file.h"

TestSuite(nested, .init = scratch_enter, .fini = scratch_leave, .timeout = 60);

#define WITHIN(parent_) .is_nested = 1, .parent = (parent_)

static const SeqPort ports[] = {TOKENS("text", WORDS, 0, 0, .lowercase = 1, FROM("form")),
                                TOKENS("spelling", CHARS, 1, 1, WITHIN(0)), TOKENS("upos", LABELS, 0, 2)};
static const SeqModel speller = MODEL_OF(ports);

#define FIVE_WORDS "a bb c dd e\tA B C D E\n"

Test(nested, every_format_gives_the_words_as_they_were_spelt) {
  const char *plain = "[hi zoë|H i </s> Z o ë </s>|I N]", *spaced = "[hi l a|H i </s> L   A </s>|I N]";
  EXPECT_TEXT(read_as(&speller, "a.tsv", "Hi  Zoe\u0308\tI N\n"), plain);
  EXPECT_TEXT(read_as(&speller, "a.csv", "upos,spelling,form\nI N,unread,Hi Zoë\n"), plain);
  EXPECT_TEXT(read_as(&speller, "a.jsonl", "{\"form\":\"Hi Zoë\",\"upos\":\"I N\"}\n"), plain);
  EXPECT_TEXT(read_as(&speller, "a.txt", "-DOCSTART- O\n\nHi I\nZoë N\n"), plain);
  EXPECT_TEXT(read_as(&speller, "b.jsonl", "{\"form\":[\"Hi\",\"L A\"],\"upos\":\"I N\"}\n"), spaced);
  EXPECT_TEXT(read_as(&speller, "b.conll", "Hi\tx\tI\nL A\tx\tN\n"), spaced);
  EXPECT_TEXT(read_as(&speller, "b.conllu",
                      "# spelling = unread\n1\tHi\t_\tI\t_\t_\t0\t_\t_\t_\n2\tL A\t_\tN\t_\t_\t1\t_\t_\t_\n"),
              spaced);
  EXPECT_TEXT(read_source(&speller, (SeqSource){.path = "b.csv", .group = "id"}, SEQ_FOR_TRAINING,
                          "id,form,upos\n1,Hi,I\n1,L A,N\n"),
              spaced);

  write_file("tags", "I N\n\n");
  SeqSource files = {.path = "words", .port_paths = (const char *[]){"words", NULL, "tags"}};
  EXPECT_TEXT(read_source(&speller, files, SEQ_FOR_TRAINING, "Hi Zoë\n\n"), plain);
  files.port_paths = (const char *[]){"words", "words", "tags"};
  EXPECT_TEXT(read_source(&speller, files, SEQ_FOR_TRAINING, NULL),
              "`spelling` is read from the words of `text`, so it takes no file");
}

Test(nested, it_may_come_before_its_parent_and_has_its_own_options) {
  static const SeqPort own[] = {TOKENS("spelling", CHARS, 0, 0, WITHIN(1), .lowercase = 1, .min_count = 2),
                                TOKENS("text", WORDS, 1, 1, .min_count = 2), TOKENS("kind", LABEL, -1, 2)};
  static const SeqModel model = MODEL_OF(own);
  const char *wanted = "[a <unk> </s> a </s>|<unk> <unk>|x]";
  EXPECT_TEXT(read_as(&model, "a.tsv", "Ab a\tx\n"), wanted);
  EXPECT_TEXT(read_as(&model, "a.txt", "__label__x Ab a\n"), wanted);
}

Test(nested, segments_windows_and_what_is_held_out_take_their_own_words) {
  const char *segments = "[a bb|a </s> b b </s>|A B][c dd|c </s> d d </s>|C D][e|e </s>|E]";
  SeqSource cut = {.path = "counted.tsv", .cut = {2, 2, 0}};
  SeqVocabularies *vocabularies = vocabularies_from(&speller, FIVE_WORDS);
  EXPECT_TEXT(read_with(vocabularies, cut, SEQ_FOR_EVALUATION), segments);
  EXPECT_TEXT(feed_with(vocabularies, cut, SEQ_FOR_SCORING), segments);

  SeqCorpus corpus = {0}, held = {0};
  SeqError error;
  SeqLoading loading = {{.path = "counted.tsv"}, SEQ_FOR_TRAINING, .share = 0.4, .held = &held};
  cr_assert(seq_corpus_load(&corpus, loading, vocabularies, &error), "%s", error.message);
  EXPECT_TEXT(show_corpus(&held), "[dd e|d d </s> e </s>|D E]");
  EXPECT_TEXT(show_window(&held, (SeqSpan){1, 5}), "[e|e </s>|E]");
  EXPECT_TEXT(show_window(&corpus, (SeqSpan){1, 1}), "[bb|b b </s>|B]");
  cr_assert(seq_corpus_drop_longer(&corpus, 3, &error));
  EXPECT_TEXT(show_corpus(&corpus), "[a bb c|a </s> b b </s> c </s>|A B C]");
  seq_corpus_release(&corpus);
  seq_corpus_release(&held);
  seq_vocabularies_free(vocabularies);
}

Test(nested, a_sequence_that_comes_in_parts_keeps_its_words_in_step) {
  SeqVocabularies *vocabularies = vocabularies_from(&speller, FIVE_WORDS);
  shell_ok("awk 'BEGIN { for (i = 0; i < 20000; i++) print \"a A\\nbb B\\nc C\" }' > long.conll");
  EXPECT_TEXT(
      feed_with(vocabularies, (SeqSource){.path = "long.conll", .cut = {1, 25000, 0}}, SEQ_FOR_SCORING),
      "[a|a </s>|A][bb|b b </s>|B][c|c </s>|C]");
  seq_vocabularies_free(vocabularies);
}

Test(nested, the_end_of_a_line_in_a_stream_is_an_empty_word) {
  static const SeqPort own[] = {TOKENS("text", WORDS, 0, 0, .continuous = 1),
                                TOKENS("spelling", CHARS, 1, 1, WITHIN(0), .continuous = 1),
                                TOKENS("copy", WORDS, 0, 0, .continuous = 1)};
  static const SeqModel model = MODEL_OF(own);
  EXPECT_TEXT(read_as(&model, "a.tsv", "ab\tx\nc\ty\n"),
              "[ab </s> c </s>|a b </s> </s> c </s> </s>|x </s> y </s>]");
}

// Weights that were trained by one model, in another.
static const char *reopen(const SeqModel *trained, const char *content, const SeqModel *model) {
  SeqError error;
  SeqVocabularies *first = vocabularies_from(trained, content), *second = seq_vocabularies_new(model);
  SeqWeights *saved = seq_weights_new(trained, first->sizes);
  cr_assert(seq_weights_save("w.safetensors", saved, first, &error), "%s", error.message);
  SeqWeights *loaded = seq_weights_load("w.safetensors", second, &error);
  const char *result = loaded ? spellings(second, 1) : error_text(&error);
  seq_weights_free(saved);
  seq_weights_free(loaded);
  seq_vocabularies_free(first);
  seq_vocabularies_free(second);
  return result;
}

Test(nested, weights_know_what_it_lies_within) {
  const SeqPort own[] = {ports[0], TOKENS("spelling", CHARS, 1, 1), ports[2]};
  const SeqModel flat = MODEL_OF(own);
  EXPECT_TEXT(reopen(&speller, "ab\tA\n", &speller), "<unk> </s> a b");
  EXPECT_PART(reopen(&speller, "ab\tA\n", &flat),
              "`spelling` lies within text in w.safetensors, but within no other port in the model");
  EXPECT_PART(reopen(&flat, "ab\tab\tA\n", &speller),
              "`spelling` lies within no other port in w.safetensors, but within text in the model");
}

Test(nested, generated_data_has_a_word_for_each_position) {
  SeqVocabularies vocabularies = {&speller, .sizes = (int32_t[]){3, 3, 3}};
  SeqCorpus corpus = {0};
  SeqDataset data = {.model = &speller};
  SeqError error;
  cr_assert(seq_synthesise(&corpus, &vocabularies, (SeqSynthesis){8, 6, true, 1}, &error));
  for (int32_t example = 0; example < 8; example++) {
    cr_assert(seq_corpus_fetch(&corpus, example, NULL, &data, &error));
    const SeqField *fields = seq_dataset_examples(&data)[example].fields;
    int32_t ends = 0;
    for (int32_t at = 0; at < fields[1].length; at++) ends += fields[1].tokens[at] == SEQ_END_TOKEN;
    cr_expect_eq(ends, fields[0].length);
    cr_expect_geq(fields[1].length, 2 * ends);
  }
  seq_dataset_release(&data);
  seq_corpus_release(&corpus);
}
