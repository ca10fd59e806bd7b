// The parser of flags and the rule for "did you mean", which seqc and a model's executable share.
#include "common/flags.h"
#include "common/suggest.h"
#include "support/count.h"
#include "support/expect.h"

TestSuite(flags, .timeout = 60);

typedef struct {
  const char *output, *top_k, *plain;
} Given;

static bool store(const SeqFlag *flag, const char *text, void *field, void *context) {
  (void)flag, (void)context;
  *(const char **)field = text;
  return strcmp(text, "bad") != 0;
}

static const SeqFlagType with_value = {"X", store}, without_value = {NULL, store};
static const SeqFlag flags[] = {
    {.name = "-o", .offset = offsetof(Given, output), .type = &with_value},
    {.name = "top_k", .offset = offsetof(Given, top_k), .type = &with_value},
    {.name = "-O0", .offset = offsetof(Given, plain), .type = &without_value},
    {.name = "plain", .offset = offsetof(Given, plain), .type = &without_value},
    {0},
};

Test(flags, every_spelling_gives_the_value) {
  char *cases[][5] = {{"-o", "a", "--top-k", "b"}, {"-oa", "--top_k=b"}, {"-oz", "--top-k=b", "-O0", "-oa"}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    Given given = {0};
    cr_assert_eq(seq_parse_flags(&(SeqFlagParser){.flags = flags, .options = &given, .words = cases[i]}),
                 SEQ_FLAGS_ENDED);
    EXPECT_TEXT(given.output, "a");
    EXPECT_TEXT(given.top_k, "b");
    cr_expect_eq(given.plain != NULL, i == 2);
  }
}

Test(flags, it_stops_at_the_word_that_it_cannot_take) {
  struct {
    char *words[4];
    SeqFlagsStop stop;
    int at;
  } cases[] = {
      {{"-O0", "file"}, SEQ_FLAGS_AT_OPERAND, 1},
      {{"-"}, SEQ_FLAGS_AT_OPERAND, 0},
      {{"--top-k=", "file"}, SEQ_FLAGS_AT_OPERAND, 1}, // an empty value is a value
      {{"-O01"}, SEQ_FLAGS_AT_UNKNOWN, 0},
      {{"--top"}, SEQ_FLAGS_AT_UNKNOWN, 0},
      {{"-plain"}, SEQ_FLAGS_AT_UNKNOWN, 0},
      {{"--o", "a"}, SEQ_FLAGS_AT_UNKNOWN, 0},
      {{"--"}, SEQ_FLAGS_AT_UNKNOWN, 0},
      {{"--plain", "-o"}, SEQ_FLAGS_LACK_VALUE, 1},
      {{"-o", "--plain"}, SEQ_FLAGS_LACK_VALUE, 0},
      {{"--plain=1"}, SEQ_FLAGS_SPARE_VALUE, 0},
      {{"-obad", "--plain"}, SEQ_FLAGS_BAD_VALUE, 0},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    SeqFlagParser parser = {.flags = flags, .options = &(Given){0}, .words = cases[i].words};
    cr_expect_eq(seq_parse_flags(&parser), cases[i].stop, "case %d", i);
    cr_expect_eq(parser.words - cases[i].words, cases[i].at, "case %d", i);
  }
}

Test(flags, a_value_may_look_like_a_flag_where_that_is_allowed) {
  Given given = {0};
  SeqFlagParser parser = {
      .flags = flags, .options = &given, .words = (char *[]){"-o", "--unk--", NULL}, .takes_any_value = true};
  cr_assert_eq(seq_parse_flags(&parser), SEQ_FLAGS_ENDED);
  EXPECT_TEXT(given.output, "--unk--");
}

Test(flags, the_nearest_flag_has_its_dashes) {
  static const char *const cases[][2] = {{"topk", "--top-k"}, {"O", "-o"}, {"hlep", "--help"}, {"x", ""}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    SeqFlagSpelling nearest = seq_suggest_flag(flags, seq_text(cases[i][0]));
    EXPECT_TEXT(nearest.text, cases[i][1]);
  }
}

Test(flags, a_name_is_near_by_few_edits_or_as_an_abbreviation) {
  static const char *const names[] = {"train", "valid", "valid_every", "rate"};
  static const char *const cases[][2] = {
      {"trian", "train"}, {"TRAIN", "train"},      {"valid-evry", "valid_every"},
      {"val", "valid"},   {"validation", "valid"}, {"learning-rate", "rate"},
      {"va", "none"},     {"separate", "none"},    {"dance", "none"}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    Suggestion nearest = {.wanted = cases[i][0]};
    for (int name = 0; name < COUNT_OF(names); name++) suggestion_offer(&nearest, names[name]);
    EXPECT_TEXT(nearest.best ? nearest.best : "none", cases[i][1]);
  }
}
