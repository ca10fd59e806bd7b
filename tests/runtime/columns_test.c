// Which fields go to which port, in tables without a header and in the formats of NLP.
#include "runtime/models.h"
#include "support/shell.h"

#include <math.h>
#include <stdlib.h>

TestSuite(columns, .init = scratch_enter, .fini = scratch_leave, .timeout = 60);

static const SeqPort signal_ports[] = {NUMBERS("x", SERIES, 1, 0), TOKENS("kind", LABEL, -1, 1)};
static const SeqModel signals = MODEL_OF(signal_ports);
static const SeqPort load_ports[] = {NUMBERS("x", SERIES, 1, 0)};
static const SeqModel load = MODEL_OF(load_ports);

static const char *read_listed(const SeqModel *model, const char *path, const char *columns,
                               const char *content) {
  return read_source(model, (SeqSource){.path = path, .columns = columns}, SEQ_FOR_TRAINING, content);
}

Test(columns, a_list_names_the_fields) {
  EXPECT_TEXT(read_listed(&classifier, "a.tsv", "kind,-,text", "A\t7\ta b\nB\t8\tc\n"), "[a b|A][c|B]");
  EXPECT_TEXT(read_listed(&classifier, "a.csv", " Kind, text ,-*", "A;a b;7\nB;c;8;9\n"), "[a b|A][c|B]");
  EXPECT_TEXT(read_listed(&classifier, "a.csv", "text*,kind", "a,b,A\nc,B\n"), "[a b|A][c|B]");
  EXPECT_TEXT(read_listed(&treebank, "a.tsv", "tags,text", "X Y\ta b\n"), "[a b|X Y]");
  EXPECT_TEXT(read_listed(&classifier, "a.tsv", "kind,text", "text\tkind\na\tA\n"), "[a|A]");
  EXPECT_TEXT(read_listed(&load, "a.csv", "day,x", "2020-01-02,5\n2020-01-01,4\n"), "[4 5]");
  EXPECT_TEXT(read_listed(&classifier, "a.tsv", "kind,text", "A\ta\tb\n"),
              "a.tsv:1:5: the row has 3 fields, but --columns names 2");
  EXPECT_PART(read_listed(&classifier, "a.tsv", "kind,-,text", "A\ta\n"),
              "a.tsv:1:4: the row has 2 fields, but --columns names 3");
  EXPECT_TEXT(read_listed(&classifier, "a.tsv", "kind,txt", NULL),
              "--columns kind,txt has no field for `text`");
  EXPECT_TEXT(read_listed(&classifier, "a.tsv", "kind*,text*", NULL),
              "--columns kind*,text* has two names with `*`");
}

Test(columns, a_row_may_hold_a_whole_series) {
  EXPECT_PART(read_as(&signals, "a.tsv", "1\t0.5\t1.5\t2\n2\t3\tNaN\t\n"),
              "a.tsv:1:7: the row has 4 fields, but the ports take 2; name them all with --columns, as in "
              "--columns 'kind,x*'");
  EXPECT_TEXT(read_listed(&signals, "a.tsv", "kind,x*", NULL), "[0.5 1.5 2|1][3 ?|2]");
  EXPECT_TEXT(read_listed(&regressor, "a.csv", "x*,y", "1,2,3,4,5 6 7\n"), "[1 2 3 4|5 6 7]");
  EXPECT_PART(read_listed(&regressor, "a.csv", "x*,y", "1,2,3,5 6 7\n"),
              "`x` needs 2 numbers at each position");
  EXPECT_TEXT(read_as(&load, "a.csv", "id,x\na,1 20 3\nb,\"[4, 5]\"\n"), "[1 20 3][4 5]");
  EXPECT_TEXT(read_as(&load, "a.csv", "id,x\na,1 200\nb,980\n"), "[1200 980]");
  EXPECT_PART(read_as(&load, "a.csv", "id,x\na,120 135 140\nb,101 110 118\n"),
              "a.csv:2:3: 120 135 140 may be one number or a series; pass --rows");
  EXPECT_TEXT(
      read_source(&load, (SeqSource){.path = "a.csv", .rows = SEQ_ROWS_EXAMPLES}, SEQ_FOR_TRAINING, NULL),
      "[120 135 140][101 110 118]");
  EXPECT_PART(read_as(&load, "a.csv", "x\n1\n2\n3 4\n5\n"), "a.csv:4:1: `x` needs a number, found `3 4`");
}

Test(columns, a_header_of_other_names_is_skipped_by_the_flag) {
  SeqSource source = {.path = "a.tsv", .header = SEQ_HEADER_PRESENT};
  EXPECT_TEXT(
      read_source(&classifier, source, SEQ_FOR_TRAINING, "Review\tLiked\na\tA\nReview\tLiked\nb\tB\n"),
      "[a|A][b|B]");
  source = (SeqSource){.path = "a.csv", .header = SEQ_HEADER_PRESENT, .columns = "kind,text"};
  EXPECT_TEXT(read_source(&classifier, source, SEQ_FOR_TRAINING, "label,text\nA,a\n"), "[a|A]");
  EXPECT_PART(
      read_listed(&classifier, "a.csv", "kind,text", NULL),
      "names `text` but not `kind`; if it is an example, pass --no-header, and if a header, pass --header");
  EXPECT_TEXT(read_as(&signals, "a.tsv", "Readings\tClass\n1 2\tA\n"),
              "a.tsv:1: `x` needs a number, found `Readings`; if this row is a header, pass --header");
}

Test(columns, a_word_a_line_makes_sentences) {
  static const char *const files[] = {
      "a\tX\n\"\tY\n\n#\tX\n",
      "a X\n\" Y\n \n\n# X\n\n",
      "-DOCSTART- -X- -X- O\n\na NN I-NP X\n\" NN I-NP Y\n\n-DOCSTART- -X- -X- O\n\n# NN I-NP X\n",
      "# id = 1\na\tX\r\n\"\tY\r\n\t\r\n# a comment\n#\tX",
      "Tags\tText\nX\ta\nY\t\"\n\nX\t#\n",
  };
  for (int32_t i = 0; i < COUNT_OF(files); i++) {
    EXPECT_TEXT(read_as(&tagger, "a.txt", files[i]), "[a \"|X Y][#|X]");
    EXPECT_TEXT(read_as(&tagger, "eng.train", files[i]), "[a \"|X Y][#|X]");
  }
  EXPECT_TEXT(read_as(&tagger, "a.conll", "a X\nb Y\n"), "[a b|X Y]");
  EXPECT_TEXT(read_listed(&tagger, "a.conll", "-,text,tags,-", "1 a X _\n2 b Y _\n"), "[a b|X Y]");
  EXPECT_TEXT(read_as(&tagger, "a.conll", "a X\nb\n"), "a.conll:2: the row has 1 field, but the first has 2");
  EXPECT_PART(read_as(&tagger, "a.conll", "1 a a X X _ 0 root _ _\n"),
              "the first field may number the words");
  EXPECT_TEXT(read_as(&tagger, "a.tsv", "a b\tX Y\nc\tX\n\nd\tY\n"), "[a b|X Y][c|X][d|Y]");

  SeqVocabularies *vocabularies = vocabularies_from(&tagger, "a b\tX Y\n");
  write_file("a.txt", "a b\nb a\n\na a\n");
  EXPECT_TEXT(read_with(vocabularies, (SeqSource){.path = "a.txt"}, SEQ_FOR_PREDICTION),
              "[a b|][b a|][a a|]");
  write_file("a.txt", "a X\nb Y\n\na X\n");
  EXPECT_TEXT(read_with(vocabularies, (SeqSource){.path = "a.txt"}, SEQ_FOR_PREDICTION), "[a b|][a|]");
  seq_vocabularies_free(vocabularies);
}

Test(columns, a_group_may_be_named_on_its_first_row_alone) {
  SeqSource source = {.path = "a.csv", .group = "n"};
  EXPECT_TEXT(read_source(&tagger, source, SEQ_FOR_TRAINING, "n,text,tags\n1,a,X\n,b,Y\n2,c,X\n"),
              "[a b|X Y][c|X]");
  EXPECT_TEXT(read_source(&tagger, source, SEQ_FOR_TRAINING, "n,text,tags\n1,a,X\n2,c,X\n,b,Y\n1,d,X\n"),
              "a.csv:4: this row has no `n` to say which sequence it is part of");
}

Test(columns, several_columns_may_name_a_group) {
  EXPECT_TEXT(read_source(&load, (SeqSource){.path = "a.csv", .group = "shop,item"}, SEQ_FOR_TRAINING,
                          "shop,item,x\nA,1,1\nA,2,2\nB,1,3\nA,1,4\n"),
              "[1 4][2][3]");
  SeqSource source = {.path = "a.csv", .group = "shop,item"};
  EXPECT_TEXT(read_source(&load, source, SEQ_FOR_TRAINING, "shop,item,x\nA,1,1\n,,2\nB,1,3\n,,4\n"),
              "[1 2][3 4]");
  EXPECT_PART(read_source(&load, source, SEQ_FOR_TRAINING, "shop,item,x\nA,1,1\nA,1,2\n,,3\n"),
              "a.csv:4: this row has no `shop,item`");
}

Test(columns, a_row_of_empty_fields_is_missing_if_rows_are_said_to_be_positions) {
  EXPECT_TEXT(read_source(&load, (SeqSource){.path = "a.csv", .rows = SEQ_ROWS_POSITIONS}, SEQ_FOR_TRAINING,
                          "x,z\n1,1\n,\n3,3\n"),
              "[1 ? 3]");
}

Test(columns, rows_that_are_no_data_are_named_for_leaving_out) {
  EXPECT_PART(read_as(&load, "a.csv", "Price,x\nTicker,AAPL\nDate,\n2021-01-01,1\n"),
              "pass --ignore-lines 2-3");
  EXPECT_PART(read_as(&load, "a.csv", "t,x\n1,1\n2,2\nSource: ours\n"),
              "if it is a note, pass --ignore-lines 4");
}

Test(columns, fasttext_has_its_labels_first) {
  EXPECT_TEXT(read_as(&classifier, "a.txt", "__label__A a b\n\n__label__B\tc\n"), "[a b|A][c|B]");
  EXPECT_PART(read_as(&classifier, "a.valid", "__label__A __label__B a\n"),
              "a.valid:1: this line has 2 labels, and a `label` is one; to learn them all, declare the "
              "output as `kind: words`");
  EXPECT_TEXT(read_as(&translator, "a.valid", NULL), "[a|A B]");
  EXPECT_TEXT(read_as(&classifier, "a.txt", "__label__A a\nb\n"),
              "a.txt:2: this line does not begin with a __label__");
  EXPECT_TEXT(read_source(&translator, (SeqSource){.path = "a.txt"}, SEQ_FOR_PREDICTION, NULL), "[a|][b|]");
}

// Numbers

Test(columns, any_row_settles_a_doubtful_mark) {
  EXPECT_TEXT(read_as(&load, "a.csv", "x\n\"13,500\"\n7\n\"2,001,100\"\n"), "[13500 7 2.0011e+06]");
  EXPECT_TEXT(read_as(&load, "a.csv", "t,x\n1,\"2,001,100\"\n2,\"13,500\"\n"), "[2.0011e+06 13500]");
  EXPECT_TEXT(read_as(&load, "a.csv", "t,x\n1,\"98,500\"\n2,\"1,23,456\"\n"), "[98500 123456]");
  EXPECT_TEXT(read_as(&load, "a.csv", "price,x\n50.25,\"13,500\"\n"), "[13500]");
  EXPECT_TEXT(read_as(&load, "a.csv", "t,x\n1,1.250\n2,\"0,5\"\n"), "[1250 0.5]");
  EXPECT_PART(read_as(&load, "a.csv", "t,x\n1,0.5\n2,\"0,5\"\n3,1.250\n"),
              "a.csv:4:3: the point in 1.250 may mark decimals or thousands");
  EXPECT_PART(read_as(&load, "a.jsonl", "{\"x\": [\"1.250\", \"0,5\"]}"),
              "0,5 shows decimal commas, but numbers above it were read with the other mark");
  shell_ok("(echo t,x; seq -f 'n%%01000g,\"1,000\"' 200; echo 2,0.5) > a.csv");
  EXPECT_PART(read_as(&load, "a.csv", NULL), "[1000 1000 ");
}

Test(columns, a_number_may_have_a_unit) {
  EXPECT_TEXT(read_as(&load, "a.csv",
                      "t;x\n1;4.96%\n2;-2.5 %\n3;65.5K\n4;1.25M\n5;$1,200.50\n6;-$3\n7;($4)\n8;5 €\n"),
              "[4.96 -2.5 65500 1.25e+06 1200.5 -3 -4 5]");
  EXPECT_TEXT(read_as(&load, "a.csv", "t,x\n1,273 K\n"), "a.csv:2:3: `x` needs a number, found `273 K`");
  EXPECT_TEXT(read_as(&load, "a.csv", "t,x\n1,--3\n"), "a.csv:2:3: `x` needs a number, found `--3`");
}

Test(columns, plain_numbers_round_as_in_the_c_library) {
  // The first few lie on or beside a point halfway between two floats.
  static const char *const hard[] = {"16777217", "16777219", "8388608.5", "1.0000000596046",
                                     "-0",       "0.1",      "5.",        "999999999999999"};
  uint32_t state = 1;
  for (int32_t i = 0; i < 200000; i++) {
    char text[32];
    state = (state * 1664525) + 1013904223;
    snprintf(text, sizeof text, "%.*f", i % 9, (double)(int32_t)state / (double)(1U << (i % 31)));
    const char *spelt = i < COUNT_OF(hard) ? hard[i] : text;
    if (seq_scan_numeral(seq_text(spelt), SEQ_DECIMAL_POINT).number != strtof(spelt, NULL))
      cr_assert_fail("%s", spelt);
  }
}

Test(columns, a_missing_number_has_many_spellings) {
  EXPECT_TEXT(read_as(&load, "a.csv", "t,x\n1,NA\n2,\n3,n/a\n4,7\n5,NaN\n6,null\n7, ? \n8,#N/A\n"),
              "[? ? ? 7 ? ? ? ?]");
  EXPECT_TEXT(read_as(&signals, "a.tsv", "1 NA 3\tA\n\tB\n"), "[1 ? 3|A][|B]");
  static const SeqPort coded[] = {NUMBERS("x", SERIES, 1, 0, .missing = "-9999", .missing_number = -9999)},
                       dashed[] = {NUMBERS("x", SERIES, 1, 0, .missing = "-", .missing_number = NAN)},
                       literal[] = {NUMBERS("x", SERIES, 1, 0, .missing = "", .missing_number = NAN)};
  EXPECT_PART(read_as(&load, "a.csv", "x\n90\n-9999.0\n-12\n"),
              "a.csv:3: `x` holds -9999, far below its other numbers; if that stands for a missing one, give "
              "each port that reads it `missing: -9999`");
  EXPECT_TEXT(read_as(&(SeqModel)MODEL_OF(coded), "a.csv", NULL), "[90 ? -12]");
  EXPECT_TEXT(read_as(&(SeqModel)MODEL_OF(literal), "a.csv", NULL), "[90 -9999 -12]");
  EXPECT_TEXT(read_as(&(SeqModel)MODEL_OF(dashed), "a.csv", "x\n1\n-\n"), "[1 ?]");
  EXPECT_TEXT(read_as(&load, "a.csv", "x\n-9999\n-8000\n"), "[-9999 -8000]");
  EXPECT_TEXT(read_as(&load, "a.csv", "x\nNA\n"), "a.csv lacks every value of `x`");
}
