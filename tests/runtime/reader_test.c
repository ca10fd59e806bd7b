// Data files: what ordinary ones give, and what bad ones are told.
#include "runtime/models.h"
#include "support/shell.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(reader, .init = scratch_enter, .fini = scratch_leave, .timeout = 60);

static const char clean[] = "[c a f é|K AE F EY][o h|OW]";

Test(reader, every_way_of_saving_a_table_gives_the_same_examples) {
  static const char *const files[] = {
      "café\tK AE F EY\noh\tOW\n",
      "café\tK AE F EY\r\noh\tOW\r\n",
      "café\tK AE F EY\roh\tOW\r",
      "\uFEFFcafé\tK AE F EY\n\uFEFFoh\tOW",
      "cafe\u0301\tK AE F EY\noh\tOW\n",
      "\n café \t K  AE F EY \n\n \t\noh\tOW\n\n",
      "café\tK AE F EY\t\t\noh\tOW\t\n",
      "word\tphones\ncafé\tK AE F EY\noh\tOW\n",
      "word\tphones\ncafé\tK AE F EY\nword\tphones\noh\tOW\n",
      "\uFEFFid\t Phones \tWORD\r\n1\tK AE F EY\tcafé\r\n2\tOW\toh\r\n",
  };
  for (int32_t i = 0; i < COUNT_OF(files); i++) EXPECT_TEXT(read_as(&pronouncer, "a.tsv", files[i]), clean);
}

Test(reader, every_way_of_saving_json_lines_gives_the_same_examples) {
  static const char *const files[] = {
      "{\"word\": \"café\", \"phones\": \"K AE F EY\"}\n{\"word\": \"oh\", \"phones\": \"OW\"}\n",
      "\uFEFF{\"word\":\"cafe\\u0301\",\"phones\":\" K AE  F "
      "EY\"}\r\n\r\n{\"phones\":\"OW\",\"word\":\"oh\"}",
      "{\"Word\": \"café\", \"PHONES\": [\"K\", \"AE\", \"F\", \"EY\"], \"id\": 123456789012345678901234}\n"
      "{\"word\": \"oh\", \"phones\": \"OW\", \"notes\": {\"a\": null}}\n",
  };
  for (int32_t i = 0; i < COUNT_OF(files); i++) EXPECT_TEXT(read_as(&pronouncer, "a.jsonl", files[i]), clean);
}

Test(reader, only_what_a_port_reads_can_spoil_a_line_of_json) {
  static const char *const values[] = {"\"a\\u0000b\"",
                                       "\"\\ud83d\"",
                                       "\"\\\\\\\"\\udc00}\"",
                                       "NaN",
                                       "-Infinity",
                                       "1e999",
                                       "[NaN, {\"word\": \"]\\u0000\"}]",
                                       "{\"\\u0000\": 1}"};
  for (int32_t i = 0; i < COUNT_OF(values); i++) {
    char lines[512];
    snprintf(lines, sizeof lines,
             "{\"a\": %s, \"Word\": \"café\", \"b\":%s,\"phones\": \"K AE F EY\" }\n"
             "{\"w\\u006frd\": \"oh\", \"phones\": [\"OW\"], \"\\ud800\": %s}\n",
             values[i], values[i], values[i]);
    EXPECT_TEXT(read_as(&pronouncer, "a.jsonl", lines), clean);
  }
  EXPECT_TEXT(read_source(&pronouncer, (SeqSource){.path = "a.jsonl"}, SEQ_FOR_PREDICTION,
                          "{\"word\": \"a\", \"phones\": NaN}"),
              "[a|]");
  EXPECT_TEXT(read_as(&pronouncer, "a.jsonl", "{\"é\": NaN, \"word\": \"\\u0000\"}"),
              "a.jsonl:1:27: a string holds \\u0000, which is no text");
  char line[] = "{\"word\": \"a\", \"phones\": \"A\", \"b\": [NaN, {\"c\": \"}\\u0000\"}], \"d\": 12}";
  for (size_t length = strlen(line) - 1; length > 0; length--) {
    line[length] = '\0';
    EXPECT_PART(read_as(&pronouncer, "a.jsonl", line), "a.jsonl:1:");
  }
}

Test(reader, a_line_end_may_straddle_two_reads) {
  // The first line's CR is the last byte of the first 64 KiB.
  shell_ok("printf 'a\\tA%%65532s\\r\\nb\\r\\n' '' > a.tsv");
  EXPECT_TEXT(read_as(&pronouncer, "a.tsv", NULL),
              "a.tsv:2:2: `phones` belongs in column 2, but the line has 1 tab-separated column");
}

Test(reader, quotes_are_text_and_an_empty_field_is_an_empty_sequence) {
  EXPECT_TEXT(read_as(&pronouncer, "a.tsv", "\"a\t\"B C\nd\t\n\tE\n"), "[\" a|\"B C][d|][|E]");
}

Test(reader, a_lone_port_takes_the_whole_line_unless_a_header_names_a_column) {
  EXPECT_TEXT(read_as(&generator, "a.txt", " a\tb \n\nc\n"), "[a \t b][c]");
  EXPECT_TEXT(read_as(&generator, "a.txt", "id\ttext\n1\tab\n"), "[a b]");
}

Test(reader, the_suffix_picks_the_format_through_gzip_and_in_any_case) {
  write_file("a.tsv", "café\tK AE F EY\noh\tOW\n");
  write_file("b.JSONL", "{\"word\": \"a\", \"phones\": \"A\"}\n");
  shell_ok("cp a.tsv plain && cp b.JSONL b.data && gzip a.tsv b.JSONL");
  EXPECT_TEXT(read_as(&pronouncer, "a.tsv.gz", NULL), clean);
  EXPECT_TEXT(read_as(&pronouncer, "./plain", NULL), clean);
  EXPECT_TEXT(read_as(&pronouncer, "b.JSONL.gz", NULL), "[a|A]");
  EXPECT_TEXT(read_as(&pronouncer, "a.xlsx", "a,A\n"),
              "cannot read a.xlsx: .xlsx is not a supported format; convert it to tsv, txt, jsonl, csv, "
              "conll, conllu, fasttext, npy or wav, or if it is "
              "one of those, say which with --format. A file for one port is given as PORT=FILE");

  SeqVocabularies *vocabularies = seq_vocabularies_new(&pronouncer);
  SeqSource source = {.path = "b.data", .format = seq_format_named(seq_text("jsonl"))};
  EXPECT_TEXT(read_with(vocabularies, source, SEQ_FOR_TRAINING), "[a|A]");
  seq_vocabularies_free(vocabularies);
}

static const char *read_tsv(const char *content, SeqHeader header, SeqPurpose purpose) {
  return read_source(&pronouncer, (SeqSource){.path = "a.tsv", .header = header}, purpose, content);
}

Test(reader, flags_settle_whether_there_is_a_header) {
  EXPECT_TEXT(read_tsv("word\tphones\n", SEQ_HEADER_ABSENT, SEQ_FOR_TRAINING), "[w o r d|phones]");
  EXPECT_TEXT(read_tsv("word\tsounds\na\tA\n", SEQ_HEADER_PRESENT, SEQ_FOR_TRAINING),
              "a.tsv:1: the header has no column `phones`, only `word`, `sounds`");
  EXPECT_TEXT(read_tsv("word\tphones\tword\n", SEQ_HEADER_DETECT, SEQ_FOR_TRAINING),
              "a.tsv:1: the header names `word` twice");
  EXPECT_TEXT(read_tsv("word\tphones\na\tA\n", SEQ_HEADER_DETECT, SEQ_FOR_TRAINING), "[a|A]");
  EXPECT_TEXT(last_warning, "");
}

Test(reader, a_carriage_return_is_text_unless_it_may_end_a_line) {
  EXPECT_TEXT(read_as(&pronouncer, "a.tsv", "a\tA\rB\r\r\nc\tC\rD\n"), "[a|A B][c|C D]");
  EXPECT_TEXT(last_warning, "");
  EXPECT_TEXT(read_as(&pronouncer, "a.tsv", "a\tA\r\nb\tB\rc\tC\n"),
              "a.tsv:2:4: this carriage return may end a line, though others end in line feeds; convert the "
              "file with `sed 's/\\r$//; s/\\r/\\n/g'` if it does, and with `tr '\\r' ' '` if not");
  shell_ok("sed 's/\\r$//; s/\\r/\\n/g' a.tsv > b.tsv");
  EXPECT_TEXT(read_as(&pronouncer, "b.tsv", NULL), "[a|A][b|B][c|C]");
  static const char *const cases[][2] = {{"a.tsv", "a\rb\n"},
                                         {"a.tsv", "id\tword\tn\r1\ta\t2\n"},
                                         {"a.csv", "word\na\rb\n"},
                                         {"a.csv", "word,n\ra,1\n"}};
  for (int32_t i = 0; i < COUNT_OF(cases); i++)
    EXPECT_PART(read_source(&pronouncer, (SeqSource){.path = cases[i][0]}, SEQ_FOR_PREDICTION, cases[i][1]),
                "this carriage return may end a line");
  EXPECT_TEXT(read_source(&translator, (SeqSource){.path = "a.csv"}, SEQ_FOR_PREDICTION, "text\n\"a\rb\"\n"),
              "[a b|]");

  write_file("de", "a\rb\n");
  write_file("en", "A B\n");
  SeqSource pair = {.path = "en", .port_paths = (const char *[]){"de", "en"}};
  EXPECT_TEXT(read_source(&translator, pair, SEQ_FOR_TRAINING, NULL), "[a b|A B]");
  EXPECT_PART(read_source(&translator, pair, SEQ_FOR_TRAINING, "A\rB\n"), "de:1:2: this carriage return may");
}

Test(reader, a_first_line_that_could_be_either_needs_a_flag) {
  EXPECT_TEXT(
      read_tsv("word\tW ER D\n", SEQ_HEADER_DETECT, SEQ_FOR_TRAINING),
      "a.tsv:1: this line names `word` but not `phones`; if it is an example, pass --no-header, and if "
      "a header, give that port its column's name with `from:`");
  EXPECT_TEXT(read_tsv(NULL, SEQ_HEADER_ABSENT, SEQ_FOR_TRAINING), "[w o r d|W ER D]");
  EXPECT_TEXT(
      read_tsv("word\na\n", SEQ_HEADER_DETECT, SEQ_FOR_PREDICTION),
      "a.tsv:1: this line names `word`, and may be a header or an example; pass --header or --no-header");
  EXPECT_TEXT(read_tsv(NULL, SEQ_HEADER_PRESENT, SEQ_FOR_PREDICTION), "[a|]");
  EXPECT_TEXT(read_tsv(NULL, SEQ_HEADER_ABSENT, SEQ_FOR_PREDICTION), "[w o r d|][a|]");
}

Test(reader, one_name_makes_a_header_where_the_line_cannot_be_an_example) {
  EXPECT_TEXT(read_tsv("id\tword\n1\ta\n", SEQ_HEADER_DETECT, SEQ_FOR_PREDICTION), "[a|]");
  EXPECT_TEXT(last_warning, "");
  EXPECT_TEXT(read_source(&regressor, (SeqSource){.path = "a.tsv"}, SEQ_FOR_PREDICTION, "x\n1 2 3 4\n"),
              "[1 2 3 4|]");
  EXPECT_TEXT(last_warning, "");
  SeqVocabularies *vocabularies = vocabularies_from(&classifier, "png\timage\ncsv\ttext\n");
  write_file("a.tsv", "csv\ttext\npng\timage\n");
  EXPECT_PART(read_with(vocabularies, (SeqSource){.path = "a.tsv"}, SEQ_FOR_PREDICTION),
              "may be a header or an example");
  seq_vocabularies_free(vocabularies);
}

Test(reader, a_header_under_a_title_or_in_quotes_is_not_taken_for_data) {
  const char *titled = "Report\t\n\nPhones\tWord\nA\ta\n";
  EXPECT_TEXT(read_tsv(titled, SEQ_HEADER_DETECT, SEQ_FOR_TRAINING), "[a|A]");
  EXPECT_TEXT(read_tsv("a\tA\nword\tphones\nz\tZ\n", SEQ_HEADER_DETECT, SEQ_FOR_TRAINING),
              "a.tsv:2: this looks like a header, but the lines above it look like data; --header skips "
              "them, and --no-header reads them all");
  EXPECT_TEXT(read_tsv(titled, SEQ_HEADER_ABSENT, SEQ_FOR_TRAINING), "[R e p o r t|][P h o n e s|Word][A|a]");
  EXPECT_TEXT(read_tsv("\"word\"\t\"phones\"\n\"a\"\t\"A\"\n", SEQ_HEADER_DETECT, SEQ_FOR_TRAINING), "[a|A]");
}

Test(reader, quotes_are_text_unless_a_spreadsheet_put_them_there) {
  EXPECT_TEXT(read_as(&classifier, "a.tsv", "\"no\" he said\tA\n5\" disk\tB\n\"open\tC\n\"all\"\tD\n"),
              "[\"no\" he said|A][5\" disk|B][\"open|C][\"all\"|D]");
  EXPECT_TEXT(last_warning, "");
  EXPECT_TEXT(read_as(&classifier, "a.tsv", "5\" disk\tA\n\"so, no\"\tB\n\"a\tb\"\n"),
              "[5\" disk|A][\"so, no\"|B][\"a|b\"]");
  const char *saved = "\"say \"\"no\"\"\"\tA\n\"so, no\"\tB\n";
  EXPECT_TEXT(read_as(&classifier, "a.tsv", saved), "[say \"no\"|A][so, no|B]");
  EXPECT_TEXT(last_warning, "");
  SeqSource source = {.path = "a.tsv", .quoting = SEQ_QUOTES_ARE_TEXT};
  EXPECT_TEXT(read_source(&classifier, source, SEQ_FOR_TRAINING, saved),
              "[\"say \"\"no\"\"\"|A][\"so, no\"|B]");
  EXPECT_TEXT(read_as(&classifier, "a.tsv", "text\tkind\tnote\na\tA\t\"no port, no doubt\"\n"), "[a|A]");
}

Test(reader, quotes_that_could_be_either_need_a_flag) {
  static const char *const cases[][4] = {
      {"\"a b\"\t\"A\"\n",
       "a.tsv:1:1: these quotes may enclose the field or be part of it; pass --quotes csv", "[a b|A]",
       "[\"a b\"|\"A\"]"},
      {"a\tA\n\"so, no\"\tB\n", "a.tsv:2:1: these quotes may", "[a|A][so, no|B]", "[a|A][\"so, no\"|B]"},
      {"\"a\"\tA\n\"\"\"b\"\"\"\tB\n", "[a|A][\"b\"|B]", "[a|A][\"b\"|B]", "[\"a\"|A][\"\"\"b\"\"\"|B]"},
      {"\"\"\"b\"\"\"\tB\n5\"\tA\n", "a.tsv:2: line 1 has quotes as CSV doubles them, and line 2 as text",
       "[\"b\"|B][5\"|A]", "[\"\"\"b\"\"\"|B][5\"|A]"},
  };
  static const SeqQuoting flags[] = {SEQ_QUOTES_DETECT, SEQ_QUOTES_ENCLOSE, SEQ_QUOTES_ARE_TEXT};
  for (int32_t i = 0; i < COUNT_OF(cases); i++)
    for (int32_t flag = 0; flag < COUNT_OF(flags); flag++)
      EXPECT_PART(read_source(&classifier, (SeqSource){.path = "a.tsv", .quoting = flags[flag]},
                              SEQ_FOR_TRAINING, cases[i][0]),
                  cases[i][1 + flag]);
}

Test(reader, quotes_may_enclose_tabs_and_line_ends) {
  SeqSource source = {.path = "a.tsv", .quoting = SEQ_QUOTES_ENCLOSE};
  EXPECT_PART(read_as(&classifier, "a.tsv", "text\tkind\n\"a\n\nb\"\tA\nc\tC\n"),
              "a.tsv:2: quotes here may enclose a field that holds a line end; pass --quotes csv");
  EXPECT_TEXT(read_source(&classifier, source, SEQ_FOR_TRAINING, NULL), "[a b|A][c|C]");
  EXPECT_PART(read_source(&translator, (SeqSource){.path = "a.tsv"}, SEQ_FOR_PREDICTION, "\"a\nb\"\n"),
              "a.tsv:1: quotes here may enclose a field that holds a line end; pass --quotes csv");
  EXPECT_PART(read_as(&classifier, "a.tsv", "\"a\tb\"\tA\n"),
              "a.tsv:1: quotes here may enclose a field that holds a tab;");
  EXPECT_TEXT(read_source(&classifier, source, SEQ_FOR_TRAINING, NULL), "[a b|A]");
  EXPECT_TEXT(read_source(&classifier, source, SEQ_FOR_TRAINING, "\"no\" he said\t\"A\"\n"),
              "[\"no\" he said|A]");
  EXPECT_TEXT(read_source(&classifier, source, SEQ_FOR_TRAINING, "a\t\"A\nb\tB\n"),
              "a.tsv:1:3: this quote is never closed");
}

Test(reader, every_kind_of_space_parts_words) {
  EXPECT_TEXT(read_as(&tagger, "a.tsv", "\u00A0a\u00A0b \u3000c\u202F\tX Y Z\n"), "[a b c|X Y Z]");
  EXPECT_TEXT(read_as(&classifier, "a.tsv", "à\t\u00A0voilà\u00A0\n"), "[à|voilà]");
}

Test(reader, numbers_in_json_may_be_strings) {
  EXPECT_TEXT(read_as(&regressor, "a.jsonl", "{\"x\": [[\"1.5\", 2]], \"y\": [\" -3\", \"4e1\", 5]}"),
              "[1.5 2|-3 40 5]");
  EXPECT_TEXT(read_as(&regressor, "a.jsonl", "{\"x\": [[\"n/a\", 2], null], \"y\": [1, null, 3]}"),
              "[? 2 ? ?|1 ? 3]");
}

Test(reader, another_encoding_is_named_and_never_guessed) {
  shell_ok("printf 'café\\tK AE F EY\\r\\noh\\tOW' > a && for name in latin1 UTF-16 UTF-16BE; do"
           " iconv -f UTF-8 -t $name a > $name; done; gzip -k latin1; head -c -1 UTF-16 > odd");
  static const char *const cases[][2] = {
      {"latin1", "latin1"}, {"latin1.gz", "windows-1252"}, {"UTF-16", "utf-16"}, {"UTF-16BE", "UTF-16BE"}};
  for (int32_t i = 0; i < COUNT_OF(cases); i++) {
    EXPECT_TEXT(read_source(&pronouncer, (SeqSource){.path = cases[i][0], .encoding = cases[i][1]},
                            SEQ_FOR_TRAINING, NULL),
                clean);
    EXPECT_PART(read_as(&pronouncer, cases[i][0], NULL), "--encoding");
  }
  EXPECT_TEXT(
      read_source(&pronouncer, (SeqSource){.path = "odd", .encoding = "UTF-16"}, SEQ_FOR_TRAINING, NULL),
      "odd:2:5: this is not valid UTF-16");
  EXPECT_TEXT(read_source(&pronouncer, (SeqSource){.path = "a", .encoding = "ASCII"}, SEQ_FOR_TRAINING, NULL),
              "a:1:4: this is not valid ASCII");
}

Test(reader, another_format_is_not_taken_for_text) {
  static const char *const cases[][2] = {
      {"word,phones\nab,A B\n", "[a b|]"},
      {"\"id\";\"Word\"\n1;ab\n",
       "a.tsv:1: this may be a header of CSV; pass --format csv, or --no-header to read it as text"},
      {"{\"word\": \"ab\"}\n",
       "a.tsv:1: this is JSON Lines; pass --format jsonl, or --no-header to read it as text"},
      {"{\"loss\": NaN, \"word\": \"ab\"}\n",
       "a.tsv:1: this is JSON Lines; pass --format jsonl, or --no-header to read it as text"},
      {"a,b\n{}\n", "[a , b|][{ }|]"},
  };
  for (int32_t i = 0; i < COUNT_OF(cases); i++)
    EXPECT_TEXT(read_tsv(cases[i][0], SEQ_HEADER_DETECT, SEQ_FOR_PREDICTION), cases[i][1]);
  EXPECT_TEXT(read_tsv("word,\n", SEQ_HEADER_ABSENT, SEQ_FOR_PREDICTION), "[w o r d ,|]");
  EXPECT_PART(read_tsv("ab,A B\n", SEQ_HEADER_DETECT, SEQ_FOR_TRAINING),
              "; if commas or semicolons separate the columns, pass --format csv");
  EXPECT_PART(read_tsv("Report\nab\tA B\n", SEQ_HEADER_DETECT, SEQ_FOR_TRAINING),
              "; a title needs a header below it");
}

Test(reader, prediction_ignores_the_output) {
  EXPECT_TEXT(read_tsv("ab\tA B\nc\n", SEQ_HEADER_DETECT, SEQ_FOR_PREDICTION), "[a b|][c|]");
  EXPECT_TEXT(read_tsv("phones\tword\nA B\tab\n", SEQ_HEADER_DETECT, SEQ_FOR_PREDICTION), "[a b|]");
}

Test(reader, labels) {
  EXPECT_TEXT(read_as(&tagger, "a.tsv", "a b\tX Y\n"), "[a b|X Y]");
  EXPECT_TEXT(read_as(&tagger, "a.jsonl", "{\"text\": \"a b\", \"tags\": [\"X\", 7]}"), "[a b|X 7]");
  EXPECT_TEXT(
      read_as(&classifier, "a.jsonl", "{\"text\": \"a\", \"kind\": 1}\n{\"text\": \"\", \"kind\": true}"),
      "[a|1][|true]");
  SeqVocabularies *vocabularies = vocabularies_from(&classifier, "a\t very good \nb\tbad\n");
  cr_expect_eq(seq_vocabulary_find(seq_vocabulary_of(vocabularies, 1), seq_text("very good")), 1);
  seq_vocabularies_free(vocabularies);
}

Test(reader, numbers_are_json_or_plain) {
  static const char *const lines[] = {"[[1, 2], [-3.5, 4e2]]\t[5, 6, 7]", "1 2 -3.5 4e2\t5 6 7",
                                      "1,2,-3.5,400\t5, 6, 7", "1 2; -3.5,4E+2\t+5 6. 7"};
  for (int32_t i = 0; i < COUNT_OF(lines); i++)
    EXPECT_TEXT(read_as(&regressor, "a.tsv", lines[i]), "[1 2 -3.5 400|5 6 7]");
  EXPECT_TEXT(read_as(&regressor, "a.tsv", "\t1 2 3\n[]\t1 2 3\n"), "[|1 2 3][|1 2 3]");
  EXPECT_TEXT(read_as(&regressor, "a.jsonl", "{\"x\": [[1, 2.5]], \"y\": [3, 4, 5]}"), "[1 2.5|3 4 5]");

  static const SeqPort narrow_ports[] = {NUMBERS("x", SERIES, 1, 0), NUMBERS("y", VECTOR, 1, -1)};
  static const SeqModel narrow = MODEL_OF(narrow_ports);
  EXPECT_TEXT(read_as(&narrow, "a.jsonl", "{\"x\": [1, 2], \"y\": 3}\n{\"x\": [[4]], \"y\": [5]}"),
              "[1 2|3][4|5]");
}

Test(reader, bad_lines_are_named_with_their_place) {
  static const struct {
    const SeqModel *model;
    const char *path, *content, *message;
  } cases[] = {
      {&pronouncer, "a.tsv", "\n \n", "a.tsv holds no examples"},
      {&pronouncer, "a.tsv", "word\tphones\n", "a.tsv holds no examples"},
      {&pronouncer, "a.tsv", "a\tA\n\nné B\n",
       "a.tsv:3:5: `phones` belongs in column 2, but the line has 1 tab-separated column"},
      {&pronouncer, "a.tsv", "a\tA\néa\xE9\tB\n",
       "a.tsv:2:3: byte 0xE9 is not valid UTF-8; name the file's encoding, as in --encoding windows-1252 or "
       "--encoding UTF-16"},
      {&pronouncer, "a.tsv", "a\t\xED\xA0\x80\n",
       "a.tsv:1:3: byte 0xED is not valid UTF-8; name the file's encoding, as in --encoding windows-1252 or "
       "--encoding UTF-16"},
      {&tagger, "a.tsv", "a b c\tX Y\n",
       "a.tsv:1:7: `tags` has 2 positions, but lies along `text`, which has 3"},
      {&tagger, "a.jsonl", "{\"text\": \"\", \"tags\": []}", "a.jsonl holds no label for `tags`"},
      {&classifier, "a.tsv", "a\t \n", "a.tsv:1:3: `kind` has an empty label"},
      {&classifier, "a.jsonl", "{\"text\": \"\", \"kind\": 1234567890123456789}",
       "a.jsonl:1: `kind` has a number of more than 15 digits; write it as a string, so that none is lost"},
      {&regressor, "a.tsv", "1 2\t1 2\n", "a.tsv:1:5: `y` needs 3 numbers, found 2"},
      {&regressor, "a.tsv", "1 2 3\t1 2 3\n",
       "a.tsv:1:1: `x` needs 2 numbers at each position, found 1 at position 2"},
      {&regressor, "a.tsv", "1 2; 3 4 5\t1 2 3\n",
       "a.tsv:1:6: `x` needs 2 numbers at each position, found 3 at position 2"},
      {&regressor, "a.tsv", "1 2x\t1 2 3\n", "a.tsv:1:3: `x` needs a number, found `2x`"},
      {&regressor, "a.tsv", "1,5 2,5\t1 2 3\n",
       "a.tsv:1:3: `x` has both commas and spaces between its numbers; if the commas are decimal, pass "
       "--decimal comma"},
      {&regressor, "a.tsv", "1 inf\t1 2 3\n",
       "a.tsv:1:3: `x` holds inf, which is not finite as a 32-bit float"},
      {&regressor, "a.tsv", "1 2\t[1, 2, 1e39]\n",
       "a.tsv:1:5: `y` holds 1e+39, which is not finite as a 32-bit float"},
      {&regressor, "a.tsv", "1 2\t[1, 2 3]\n", "a.tsv:1:11: invalid JSON: ']' expected near '3'"},
      {&regressor, "a.jsonl", "{\"x\": [[1, NaN]]}", "a.jsonl:1:14: invalid JSON: invalid token near 'NaN'"},
      {&regressor, "a.jsonl", "{\"x\": [[1, true]], \"y\": []}",
       "a.jsonl:1: `x` needs a number, found a boolean"},
      {&regressor, "a.jsonl", "{\"x\": [1, 2], \"y\": []}",
       "a.jsonl:1: `x` needs an array of numbers at each position, found a number"},
      {&regressor, "a.jsonl", "{\"x\": [[1]], \"y\": []}",
       "a.jsonl:1: `x` needs 2 numbers at each position, found 1 at position 1"},
      {&pronouncer, "a.jsonl", "\n{\"word\": \"a\"}", "a.jsonl:2: the object has no key `phones`"},
      {&pronouncer, "a.jsonl", "{\"word\": 1, \"phones\": \"\"}",
       "a.jsonl:1: `word` needs a string, found a number"},
      {&pronouncer, "a.jsonl", "{\"word\": \"\\u0000\"}",
       "a.jsonl:1:17: a string holds \\u0000, which is no text"},
      {&pronouncer, "a.jsonl", "[1]",
       "a.jsonl:1: each line must be one JSON object, with a key for each port; `jq -c '.[]'` makes such "
       "lines of an array"},
  };
  for (int32_t i = 0; i < COUNT_OF(cases); i++)
    EXPECT_TEXT(read_as(cases[i].model, cases[i].path, cases[i].content), cases[i].message);
}

Test(reader, bad_files_are_named) {
  shell_ok("printf 'a\\tA\\nb\\0\\tB\\n' > nul.tsv && mkdir folder && printf 'a\\tA\\n' | gzip > whole.gz && "
           "head -c -4 whole.gz > cut.gz && (head -c -8 whole.gz && printf 12345678) > corrupt.gz");
  EXPECT_TEXT(
      read_as(&pronouncer, "nul.tsv", NULL),
      "nul.tsv:2:2: found a NUL byte, which no text holds; if the file is UTF-16, pass --encoding UTF-16LE");
  EXPECT_TEXT(read_as(&pronouncer, "none.tsv", NULL), "cannot read none.tsv: No such file or directory");
  EXPECT_TEXT(read_as(&pronouncer, "folder", NULL), "cannot read folder: Is a directory");
  EXPECT_TEXT(read_as(&pronouncer, "cut.gz", NULL), "cut.gz:2: the gzip data is truncated");
  EXPECT_TEXT(read_as(&pronouncer, "corrupt.gz", NULL), "corrupt.gz:1: the gzip data is corrupt");
}

Test(reader, gzip_is_read_to_its_end_or_refused) {
  shell_ok("printf 'café\\tK AE F EY\\no' | gzip > first && printf 'h\\tOW\\n' | gzip > second && cat first "
           "second > two.gz && "
           "(cat first; head -c 70000 /dev/zero; cat second; head -c 9 /dev/zero) > padded.gz && "
           "(cat two.gz; printf 'a\\tA\\n') > added.gz && gzip -dcf added.gz > whole && touch empty.gz");
  EXPECT_TEXT(read_as(&pronouncer, "two.gz", NULL), clean);
  EXPECT_TEXT(read_as(&pronouncer, "padded.gz", NULL), clean);
  EXPECT_TEXT(read_as(&pronouncer, "added.gz", NULL),
              "added.gz:3: the gzip data ends here, and other bytes follow it; if they were added unpacked, "
              "`gzip -dcf` gives the whole");
  EXPECT_TEXT(read_as(&pronouncer, "whole", NULL), "[c a f é|K AE F EY][o h|OW][a|A]");
  EXPECT_TEXT(read_as(&pronouncer, "empty.gz", NULL), "empty.gz:1: the gzip data is truncated");
  struct stat first, both;
  cr_assert(stat("first", &first) == 0 && stat("two.gz", &both) == 0);
  for (off_t length = both.st_size - 1; length > 0; length--) {
    cr_assert_eq(truncate("two.gz", length), 0);
    if (length != first.st_size)
      EXPECT_PART(read_as(&pronouncer, "two.gz", NULL), "the gzip data is truncated");
  }
}

Test(reader, text_is_not_lost_at_bytes_that_are_none) {
  EXPECT_PART(read_as(&pronouncer, "a.tsv", "a\tA\nb\t\xE7\x8C"),
              "a.tsv:2:3: byte 0xE7 is not valid UTF-8; unless it is truncated here");
  SeqSource source = {.path = "a.tsv", .encoding = "ASCII", .ignored_lines = {2, 1}};
  EXPECT_TEXT(read_source(&pronouncer, source, SEQ_FOR_TRAINING, "a\tA\né\nb\tB\n"),
              "a.tsv:2:1: this is not valid ASCII");
}

Test(reader, an_unseen_word_is_unknown_but_an_unseen_label_is_an_error) {
  SeqVocabularies *vocabularies = vocabularies_from(&tagger, "a b\tX Y\n");
  write_file("a.tsv", "a z\tY X\n");
  write_file("b.tsv", "a b\tX Z\n");
  EXPECT_TEXT(read_with(vocabularies, (SeqSource){.path = "a.tsv"}, SEQ_FOR_TRAINING), "[a <unk>|Y X]");
  EXPECT_TEXT(read_with(vocabularies, (SeqSource){.path = "b.tsv"}, SEQ_FOR_TRAINING),
              "b.tsv:1:7: `tags` has the label `Z`, which the training data did not");
  seq_vocabularies_free(vocabularies);
}

Test(reader, a_reference_keeps_the_words_that_the_vocabulary_lacks) {
  SeqVocabularies *vocabularies = vocabularies_from(&pronouncer, "a\tA\n");
  write_file("a.tsv", "a\t A  Z \n");
  SeqDataset data = {.model = &pronouncer};
  SeqError error;
  SeqCorpus corpus = {0};
  cr_assert(seq_corpus_load(&corpus, (SeqLoading){{.path = "a.tsv"}, .purpose = SEQ_FOR_EVALUATION},
                            vocabularies, &error));
  cr_assert(seq_corpus_fetch_all(&corpus, &data, &error));
  cr_expect(seq_text_equal(seq_dataset_texts(&data, 0)[1], seq_text("A Z")));
  seq_corpus_release(&corpus);
  seq_dataset_release(&data);
  seq_vocabularies_free(vocabularies);
}

Test(reader, long_and_short_examples_survive_each_other_in_memory) {
  shell_ok("for n in 3 100000 5 20000 1; do seq -s ' ' $((2 * n)) | tr -d '\\n'; printf '\\t%%s 0 0\\n' $n; "
           "done > a.tsv");
  SeqVocabularies *vocabularies = seq_vocabularies_new(&regressor);
  SeqDataset data = {.model = &regressor};
  SeqError error;
  SeqCorpus corpus = {0};
  cr_assert(seq_corpus_load(&corpus, (SeqLoading){{.path = "a.tsv"}, .purpose = SEQ_FOR_TRAINING},
                            vocabularies, &error));
  cr_assert(seq_corpus_fetch_all(&corpus, &data, &error));
  cr_expect_eq(data.count, 5);
  for (int32_t i = 0; i < data.count; i++) {
    const SeqExample *example = &seq_dataset_examples(&data)[i];
    int32_t length = example->fields[0].length;
    cr_expect_eq(example->id, (uint32_t)i);
    cr_expect_eq((float)length, example->fields[1].numbers[0]);
    cr_expect_eq(example->fields[0].numbers[2 * length - 1], (float)(2 * length));
  }
  seq_corpus_release(&corpus);
  seq_dataset_release(&data);
  seq_vocabularies_free(vocabularies);
}

Test(reader, a_pipe_gives_what_has_arrived_without_waiting_for_more) {
  cr_assert_eq(mkfifo("pipe", 0600), 0);
  int writer = open("pipe", O_RDWR);
  SeqVocabularies *vocabularies = vocabularies_from(&pronouncer, "abc\tA\n");
  SeqError error;
  SeqReader *reader = seq_reader_open((SeqSource){.path = "pipe"}, SEQ_FOR_PREDICTION, vocabularies, &error);
  SeqRecord record;
  dprintf(writer, "id\tword\n1\ta\n\n2\tab");
  cr_expect_eq(seq_reader_next(reader, false, &record, &error), SEQ_READ_ONE);
  cr_expect_eq(seq_reader_next(reader, false, &record, &error), SEQ_READ_BLANK);
  cr_expect_eq(seq_reader_next(reader, false, &record, &error), SEQ_READ_LATER);
  dprintf(writer, "c\r");
  cr_expect_eq(seq_reader_next(reader, false, &record, &error), SEQ_READ_LATER);
  dprintf(writer, "\n");
  cr_expect_eq(seq_reader_next(reader, false, &record, &error), SEQ_READ_ONE);
  cr_expect_eq(record.fields[0].length, 3);
  cr_expect_eq(seq_reader_next(reader, false, &record, &error), SEQ_READ_LATER);
  close(writer);
  cr_expect_eq(seq_reader_next(reader, true, &record, &error), SEQ_READ_END);
  seq_reader_close(reader);
  seq_vocabularies_free(vocabularies);
}

Test(reader, a_pipe_may_be_gzipped) {
  shell_ok("mkfifo pipe && printf 'ab\\n' | gzip > packed");
  int writer = open("pipe", O_RDWR);
  SeqVocabularies *vocabularies = vocabularies_from(&pronouncer, "abc\tA\n");
  SeqError error;
  SeqReader *reader = seq_reader_open((SeqSource){.path = "pipe"}, SEQ_FOR_PREDICTION, vocabularies, &error);
  SeqRecord record;
  shell_ok("head -c 1 packed > pipe");
  cr_expect_eq(seq_reader_next(reader, false, &record, &error), SEQ_READ_LATER);
  shell_ok("tail -c +2 packed > pipe");
  cr_assert_eq(seq_reader_next(reader, false, &record, &error), SEQ_READ_ONE);
  cr_expect_eq(record.fields[0].length, 2);
  cr_expect_eq(seq_reader_next(reader, false, &record, &error), SEQ_READ_LATER);
  dprintf(writer, "c\n");
  cr_expect_eq(seq_reader_next(reader, false, &record, &error), SEQ_READ_FAILED);
  close(writer);
  seq_reader_close(reader);
  seq_vocabularies_free(vocabularies);
}
