// Reading several outputs, the targets of `ctc`, and the tokens that a program names.
#include "core/ctc.h"
#include "runtime/models.h"
#include "support/shell.h"
#include "train/synthetic.h"

TestSuite(several_outputs, .init = scratch_enter, .fini = scratch_leave, .timeout = 60);

static const SeqPort joint_ports[] = {
    TOKENS("form", WORDS, 0, 0), TOKENS("intent", LABEL, -1, 1, FROM("kind")), TOKENS("upos", LABELS, 0, 2)};
static const SeqModel joint = MODEL_WITH_INPUTS(joint_ports, 1);

#define SENTENCE "1\ta\t_\tA\t_\t_\t0\t_\t_\t_\n2\tb\t_\tB\t_\t_\t1\t_\t_\t_\n"

Test(several_outputs, each_has_its_place_in_every_format) {
  const char *wanted = "[a b|ask|A B]";
  EXPECT_TEXT(read_as(&joint, "a.tsv", "a b\task\tA B\n"), wanted);
  EXPECT_TEXT(read_as(&joint, "a.csv", "upos,form,kind\nA B,a b,ask\n"), wanted);
  EXPECT_TEXT(read_as(&joint, "a.jsonl", "{\"upos\":[\"A\",\"B\"],\"kind\":\"ask\",\"form\":\"a b\"}\n"),
              wanted);
  EXPECT_TEXT(read_as(&joint, "a.conllu", "# kind = ask\n" SENTENCE), wanted);
  EXPECT_TEXT(read_source(&joint, (SeqSource){.path = "b.csv", .group = "id"}, SEQ_FOR_TRAINING,
                          "id,form,kind,upos\n1,a,,A\n1,b,ask,B\n"),
              wanted);
  write_file("kinds", "ask\n");
  write_file("tags", "A B\n");
  EXPECT_TEXT(
      read_source(&joint,
                  (SeqSource){.path = "words", .port_paths = (const char *[]){"words", "kinds", "tags"}},
                  SEQ_FOR_TRAINING, "a b\n"),
      wanted);
  EXPECT_PART(read_as(&joint, "b.tsv", "a b\task\n"), "`upos` belongs in column 3");
  EXPECT_PART(read_as(&joint, "c.tsv", "a b\task\tA\n"),
              "c.tsv:1:9: `upos` has 1 position, but lies along `form`");

  static const SeqPort ports[] = {TOKENS("text", WORDS, 0, 0), TOKENS("chunk", LABELS, 0, 1),
                                  TOKENS("name", LABELS, 0, 2)};
  static const SeqModel two_tags = MODEL_WITH_INPUTS(ports, 1);
  EXPECT_TEXT(read_as(&two_tags, "a.conll", "Paris NNP B-NP B-LOC\nsleeps VBZ B-VP O\n"),
              "[Paris sleeps|B-NP B-VP|B-LOC O]");
}

Test(several_outputs, an_example_with_no_place_for_one_has_none) {
  SeqVocabularies *vocabularies = vocabularies_from(&joint, "a b\task\tA B\n");
  write_file("a.conllu", SENTENCE "\n# kind = ask\n" SENTENCE);
  EXPECT_TEXT(feed_with(vocabularies, (SeqSource){.path = "a.conllu"}, SEQ_FOR_PREDICTION), "[a b||][a b||]");
  EXPECT_TEXT(last_warning, "");
  EXPECT_TEXT(feed_with(vocabularies, (SeqSource){.path = "a.conllu"}, SEQ_FOR_INSPECTION),
              "[a b|?|A B][a b|ask|A B]");
  EXPECT_TEXT(last_warning, "");
  write_file("a.jsonl", "{\"form\": \"a b\", \"upos\": \"A B\"}\n");
  EXPECT_TEXT(feed_with(vocabularies, (SeqSource){.path = "a.jsonl"}, SEQ_FOR_INSPECTION), "[a b||]");
  EXPECT_TEXT(last_warning, "a.jsonl:1: this example has `upos` but not `intent`; any that lacks an output "
                            "is read as having none");
  write_file("a.tsv", "a\nb\tnew\na\tnew\tnew new\n");
  EXPECT_TEXT(feed_with(vocabularies, (SeqSource){.path = "a.tsv"}, SEQ_FOR_PREDICTION), "[a||][b||][a||]");
  write_file("a.tsv", "a\tnew\tA\na b\task\tA new\n");
  EXPECT_TEXT(read_with(vocabularies, (SeqSource){.path = "a.tsv"}, SEQ_FOR_EVALUATION),
              "[a|?|A][a b|ask|A ?]");
  seq_vocabularies_free(vocabularies);
}

Test(several_outputs, each_is_forecast_and_checked) {
  const SeqPort ports[] = {NUMBERS("past", SERIES, 1, 0, FROM("x")),
                           NUMBERS("other", VECTOR, 2, -1, FROM("y")),
                           NUMBERS("next", VECTOR, 2, -1, FROM("x"))};
  const SeqModel model = MODEL_WITH_INPUTS(ports, 1);
  SeqSource source = {.path = "a.csv", .cut = {2, 1, 2}};
  EXPECT_TEXT(read_source(&model, source, SEQ_FOR_TRAINING, "x,y\n1,10\n2,20\n3,30\n4,40\n5,\n,\n"),
              "[1 2|30 40|3 4][2 3|40 ?|4 5]");
  SeqVocabularies *vocabularies = seq_vocabularies_new(&model);
  source.is_latest = true;
  EXPECT_TEXT(feed_with(vocabularies, source, SEQ_FOR_PREDICTION), "[4 5||]");
  seq_vocabularies_free(vocabularies);
  EXPECT_PART(read_as(&model, "a.csv", NULL), "`next` reads the same column as `past`");

  static const SeqPort plain[] = {NUMBERS("x", VECTOR, 1, -1), NUMBERS("y", VECTOR, 1, -1),
                                  NUMBERS("z", VECTOR, 1, -1)};
  static const SeqLossTerm term = {"own", SEQ_LOSS_OWN, 2, .unmasked = 1 << 1};
  static const SeqModel unmasked = MODEL_WITH_INPUTS(plain, 1, .losses = &term, .loss_count = 1);
  EXPECT_TEXT(read_as(&unmasked, "b.csv", "x,y,z\n1,,3\n4,5,6\n"), "[1|?|3][4|5|6]");
  EXPECT_PART(read_as(&unmasked, "b.csv", "x,y,z\n1,2,\n4,5,6\n"), "b.csv lacks 1 value of `z`");
  EXPECT_TEXT(read_as(&unmasked, "b.csv", "x,y,z\n1,2,\n4,5,\n"), "b.csv lacks every value of `z`");
}

// CTC

static const SeqPort heard_ports[] = {NUMBERS("x", SERIES, 1, 0), TOKENS("said", WORDS, 1, 1, .min_count = 2,
                                                                         .form = SEQ_FORM_CTC, .frames = 2)};
static const SeqFraming pairs = {0, 2};
static const SeqModel hearer = MODEL_WITH_INPUTS(heard_ports, 1, .framings = &pairs, .framing_count = 1);

#define FITTING "1 2 3\ta b\n1 2 3 4 5\tb b\n1 2\ta\n"
#define TOO_LONG                                                                                             \
  "a.tsv:4: `said` is too long for `ctc`: it needs 3 frames, with a blank between equal tokens, and `x` "    \
  "gives 2; mend or leave out this example, or give `frames` a smaller hop"

Test(several_outputs, a_target_must_fit_its_frames) {
  // Two rare words are one token twice.
  EXPECT_TEXT(read_as(&hearer, "a.tsv", FITTING "1 2 3 4\tc d\n"), TOO_LONG);
  SeqVocabularies *vocabularies = vocabularies_from(&hearer, FITTING);
  SeqSource source = {.path = "a.tsv"};
  EXPECT_TEXT(read_with(vocabularies, source, SEQ_FOR_EVALUATION), TOO_LONG);
  EXPECT_TEXT(feed_with(vocabularies, source, SEQ_FOR_SCORING), TOO_LONG);
  EXPECT_PART(feed_with(vocabularies, source, SEQ_FOR_PREDICTION), "[1 2 3 4|]");
  for (int holds_most = 0; holds_most < 2; holds_most++) {
    SeqCorpus corpus = {0}, held = {0};
    SeqError error;
    SeqLoading loading = {source, SEQ_FOR_TRAINING, .share = holds_most ? 0.75 : 0.25, .held = &held};
    cr_assert_not(seq_corpus_load(&corpus, loading, vocabularies, &error));
    EXPECT_TEXT(error_text(&error), TOO_LONG);
    seq_corpus_release(&corpus);
    seq_corpus_release(&held);
  }
  seq_vocabularies_free(vocabularies);
  EXPECT_TEXT(read_as(&hearer, "a.tsv", FITTING "1 2 3\ta </s>\n"),
              "a.tsv:4: `said` holds the word `</s>`, which is the blank of `ctc`; take it out");
  source.cut = (SeqCut){2, 2, 0};
  EXPECT_PART(read_source(&hearer, source, SEQ_FOR_TRAINING, NULL),
              "nothing says where the tokens of `said` fall");
}

Test(several_outputs, a_long_input_has_all_its_frames) {
  shell_ok("awk 'BEGIN { for (i = 0; i < 100000; i++) printf \"1 \"; print \"\\ta a\" }' > a.tsv");
  SeqVocabularies *vocabularies = seq_vocabularies_new(&hearer);
  SeqCorpus corpus = {0};
  SeqError error;
  cr_assert(seq_corpus_load(&corpus, (SeqLoading){{.path = "a.tsv"}, .purpose = SEQ_FOR_TRAINING},
                            vocabularies, &error) &&
            seq_corpus_look_up(&corpus, 0, &error));
  cr_expect_eq(seq_corpus_length(&corpus, 0), 100000);
  seq_corpus_release(&corpus);
  seq_vocabularies_free(vocabularies);
}

Test(several_outputs, generated_targets_fit_and_hold_no_blank) {
  SeqVocabularies vocabularies = {&hearer, .sizes = (int32_t[]){0, 2}};
  SeqCorpus corpus = {0};
  SeqDataset data = {.model = &hearer};
  SeqError error;
  cr_assert(seq_synthesise(&corpus, &vocabularies, (SeqSynthesis){8, 9, true, 1}, &error));
  for (int32_t example = 0; example < 8; example++) {
    cr_assert(seq_corpus_fetch(&corpus, example, NULL, &data, &error));
    const SeqField *fields = seq_dataset_examples(&data)[example].fields;
    cr_expect_leq(seq_ctc_least_frames(fields[1]), (fields[0].length + 1) / 2);
    for (int32_t at = 0; at < fields[1].length; at++) cr_expect_neq(fields[1].tokens[at], SEQ_BLANK);
  }
  cr_expect_eq(seq_dataset_examples(&data)->fields[1].length, 3);
  seq_dataset_release(&data);
  seq_corpus_release(&corpus);
}

// Tokens that the program names

Test(several_outputs, a_named_token_is_read_as_data_is_and_must_be_there) {
  static const SeqPort ports[] = {TOKENS("text", WORDS, 0, 0, .lowercase = 1), TOKENS("kind", LABEL, -1, 1)};
  static const SeqSpelling named[] = {{0, "ZOE\u0308"}, {1, "ABBR"}};
  static const SeqModel model = MODEL_WITH_INPUTS(ports, 1, .spellings = named, .spelling_count = 2);
  SeqVocabularies *vocabularies = vocabularies_from(&model, "a a Zoë\tLOC\na\tLOC\na\tABBR\n");
  cr_expect_eq(vocabularies->sizes[2], 3);
  cr_expect_eq(vocabularies->sizes[3], 1);
  seq_vocabularies_free(vocabularies);
  EXPECT_TEXT(
      read_as(&model, "a.tsv", "zoë\tABR\nb\tLOC\n"),
      "the program compares `kind` with \"ABBR\", but a.tsv has no such token; did you mean \"ABR\"?");
}
