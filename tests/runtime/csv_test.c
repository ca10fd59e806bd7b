// CSV, as spreadsheets and loggers save it.
#include "runtime/models.h"
#include "support/shell.h"

TestSuite(csv, .init = scratch_enter, .fini = scratch_leave, .timeout = 60);

static const char *read_csv(const SeqModel *model, SeqSource source, const char *content) {
  source.path = "a.csv";
  return read_source(model, source, SEQ_FOR_TRAINING, content);
}

Test(csv, ordinary_series_give_the_clean_result) {
  static const char *const files[] = {
      "temp,débit,y\n20.5,1234.5,1\n-3,0.25,2\n",
      "\uFEFFtemp,débit,y\r\n20.5,1234.5,1\r\n-3,0.25,2",
      "temp,débit,y\r20.5,1234.5,1\r-3,0.25,2\r",
      " Y , DÉBIT,date,Temp \n1, 1234.5 ,1 May,20.5\n2,.25,\"May 2, 2024\",-3.0  \n",
      "temp,de\u0301bit,y,\n20.5,1234.5,1,\n\n,,,\n-3,2.5e-1,+2,\n,,,\n",
      "temp,débit,y,\n20.5,1234.5,1\n-3,0.25,2\n",
      "Pump 7, \"north\n\nExported,2024\ntemp,débit,y\n20.5,1234.5,1\n-3,0.25,2\n",
      "sep=;\ntemp;débit;y\n20,5;1234,5;1\n-3;0,25;2\n",
      "temp;débit;y\n20,5;1.234,5;1\n\u22123;0,25;2\n",
      "temp;débit;y\n20,5;1\u202F234,5;1\n-3;0,25;2\n",
      "temp\tdébit\ty\n20.5\t1'234.5\t1\n-3\t0.25\t2\n",
      "# temp,débit,y\n2.05e+01,1.2345e+03,1\n-3,0.25,2\n",
      "temp,débit,y\n20.5,1234.5,1\n(3.00),0.25,2\n",
      "temp;débit;y\n20,5;1234,5;1\n3,0-;0,25;2\n",
      "temp|débit|y\n20.5|1234.5|1\n-3|0.25|2\n",
      "\"temp\",\"débit\",\"y\"\n\"20,5\",\"1234,5\",\"1\"\n\"-3\",\"0,25\",\"2\"\n",
      "temp,débit,y\n20.5,\"1,234.5\",1\n-3,0.25,2\n",
      ",temp,débit,y,note\n0,20.5,1234.5,1,\"two\nlines\"\n1,-3,0.25,2,5\" pipe\n",
      "temp,débit,y\n20.5,1234.5,1\n\uFEFFtemp,débit,y\n-3,0.25,2\n",
  };
  for (int32_t i = 0; i < COUNT_OF(files); i++) {
    EXPECT_TEXT(read_as(&sensor, "a.csv", files[i]), "[20.5 1234.5 -3 0.25|1 2]");
    EXPECT_TEXT(last_warning, "");
  }
}

Test(csv, a_row_is_an_example_of_text) {
  const char *wanted = "[où , donc ?|LOC][he said \"no\" twice|DESC][|NONE]";
  EXPECT_TEXT(
      read_as(&classifier, "a.csv",
              "id,kind,text\n1,LOC,\"où , donc ?\"\n\n2,DESC,\"he  said \"\"no\"\"\ntwice\"\n3,NONE,\n"),
      wanted);
  EXPECT_TEXT(
      read_as(&classifier, "a.txt", "Text;Kind\nou\u0300 , donc ?;LOC\nhe said \"no\" twice ;DESC\n;NONE\n"),
      wanted);
  EXPECT_TEXT(read_source(&pronouncer, (SeqSource){.path = "a.csv"}, SEQ_FOR_PREDICTION, "word\na,;\nword\n"),
              "[a , ;|][w o r d|]");
}

Test(csv, last_rows_that_may_be_totals_are_refused) {
  EXPECT_TEXT(read_as(&sensor, "a.csv", "day,temp,débit,y\nMon,1,2,3\nTue,4,5,6\nTotal,5,7,9\n,,,\n"),
              "a.csv:4: `Total` may sum up the rows above it; if so, pass --ignore-lines 4, and if it is "
              "data, pass --as-read");
  EXPECT_TEXT(read_csv(&sensor, (SeqSource){.as_read = true}, NULL), "[1 2 4 5 5 7|3 6 9]");
  EXPECT_TEXT(read_csv(&sensor, (SeqSource){.ignored_lines = {4, 1}}, NULL), "[1 2 4 5|3 6]");
  EXPECT_PART(read_as(&sensor, "a.csv",
                      "day,temp,débit,y\nMon,1,2,3\nMin,1,2,3\nTotal:,1,2,3\n\n\"Average\",1,2,3\n"),
              "a.csv:3: `Min` may sum up the rows above it; if so, pass --ignore-lines 3-6,");
  // The flag would take those lines from the other file too.
  EXPECT_PART(read_csv(&sensor, (SeqSource){.has_sibling = true}, NULL), "if so, delete lines 3-6,");
  EXPECT_TEXT(read_as(&sensor, "a.csv", "who,temp,débit,y\nAnn,1,2,3\nMax,4,5,6\n"), "[1 2 4 5|3 6]");
  EXPECT_TEXT(read_as(&sensor, "a.csv", "sex,temp,débit,y\nTotal,1,2,3\nTotal,4,5,6\n"), "[1 2 4 5|3 6]");
  EXPECT_TEXT(read_as(&classifier, "a.csv", "text,kind\none,A\ntotal,B\n"), "[one|A][total|B]");
}

Test(csv, a_mark_that_may_mean_thousands_needs_a_flag) {
  const char *doubtful = "temp,débit,y\n1,\"12,000\",3\n";
  EXPECT_TEXT(read_as(&sensor, "a.csv", doubtful),
              "a.csv:2:4: the comma in 12,000 may mark decimals or thousands; pass --decimal comma or "
              "--decimal point, whichever marks the decimals");
  EXPECT_TEXT(read_csv(&sensor, (SeqSource){.decimal_mark = SEQ_DECIMAL_POINT}, doubtful), "[1 12000|3]");
  EXPECT_TEXT(read_csv(&sensor, (SeqSource){.decimal_mark = SEQ_DECIMAL_COMMA}, doubtful), "[1 12|3]");
  EXPECT_TEXT(read_as(&sensor, "a.csv", "temp;débit;y\n1,125;2;3\n"), "[1.125 2|3]");
  EXPECT_TEXT(read_as(&sensor, "a.csv", "temp;débit;y\n12.000;2,5;3\n"), "[12000 2.5|3]");
  EXPECT_PART(read_as(&sensor, "a.csv", "temp;débit;y\n999;2;3\n1.001;2;3\n"),
              "a.csv:3:1: the point in 1.001 may mark");
  EXPECT_PART(read_as(&sensor, "a.csv", "temp\tdébit\ty\tz\n999\t2\t3\t0,5\n1.001\t2\t3\t1\n"),
              "a.csv:3:1: the point in 1.001 may mark");
  EXPECT_TEXT(read_as(&sensor, "a.csv", "temp;débit;y\n0.999;2;3\n1.001;2;3\n"), "[0.999 2 1.001 2|3 3]");
}

static const SeqPort load_ports[] = {NUMBERS("load", SERIES, 1, 0)};
static const SeqModel load = MODEL_OF(load_ports);

Test(csv, a_log_that_is_named_tsv_is_never_misread_in_silence) {
  const char *commas = "temp\tdébit\ty\n1,5\t2,25\t3,5\n4,5\t5\t6,5\n";
  EXPECT_PART(read_as(&sensor, "a.tsv", commas),
              "a.tsv:2:1: the comma in 1,5 may mark decimals or part two numbers; pass --decimal");
  EXPECT_PART(read_as(&load, "a.txt", "1,5\n2\n"),
              "a.txt:1:1: the comma in 1,5 may mark decimals or part two numbers");
  EXPECT_TEXT(read_as(&load, "a.txt", "1,5\n2,3,4\n"), "[1 5][2 3 4]");
  EXPECT_TEXT(read_source(&load, (SeqSource){.path = "a.txt", .decimal_mark = SEQ_DECIMAL_POINT},
                          SEQ_FOR_TRAINING, "1,5\n"),
              "[1 5]");
  SeqSource source = {.path = "a.tsv", .decimal_mark = SEQ_DECIMAL_COMMA};
  EXPECT_TEXT(read_source(&sensor, source, SEQ_FOR_PREDICTION, commas), "[1.5 2.25 4.5 5|]");
  EXPECT_TEXT(read_as(&load, "a.tsv", "t\tload\n0\t1\n\n1\tNA\n2\t3\n"), "[1 ? 3]");
  EXPECT_TEXT(read_source(&load, (SeqSource){.path = "a.tsv", .as_read = true}, SEQ_FOR_TRAINING, NULL),
              "[1 ? 3]");
  EXPECT_TEXT(read_as(&load, "a.tsv", "day\tload\n2020-01-02\t2,5\n2020-01-01\t1,5\n"), "[1.5 2.5]");
  EXPECT_TEXT(read_as(&load, "a.tsv", "day\tload\n2020-01-02\t2 5\n2020-01-01\t1\n"), "[2 5][1]");
  EXPECT_TEXT(read_as(&load, "a.txt", "1\n2\n"),
              "each line of a.txt has one position of `load`; if they are the positions of one series, pass "
              "--rows positions, and if each is a series, pass --as-read");
  EXPECT_TEXT(
      read_source(&load, (SeqSource){.path = "a.txt", .rows = SEQ_ROWS_POSITIONS}, SEQ_FOR_TRAINING, NULL),
      "[1 2]");
  EXPECT_TEXT(read_source(&load, (SeqSource){.path = "a.txt", .as_read = true}, SEQ_FOR_TRAINING, NULL),
              "[1][2]");
  source = (SeqSource){.path = "a.txt", .port_paths = (const char *[]){"a.txt"}};
  EXPECT_PART(read_source(&load, source, SEQ_FOR_TRAINING, NULL),
              "make the ports' files the columns of one CSV file");
  EXPECT_TEXT(read_as(&load, "a.txt", "[[1]]\n[[2]]\n"), "[1][2]");
}

Test(csv, a_value_that_a_lone_column_lacks_is_not_dropped) {
  EXPECT_TEXT(read_as(&load, "a.csv", "load\n1\n\"\"\n3\n"), "[1 ? 3]");
  EXPECT_TEXT(read_as(&load, "a.csv", "load\n1\n\n3\n"),
              "a.csv:3: this row of the series is empty; if its value is missing, pass --rows positions, and "
              "if it is no row, pass "
              "--ignore-lines 3");
  EXPECT_TEXT(read_csv(&load, (SeqSource){.rows = SEQ_ROWS_POSITIONS}, NULL), "[1 ? 3]");
  EXPECT_TEXT(read_csv(&load, (SeqSource){.ignored_lines = {3, 1}}, NULL), "[1 3]");
  EXPECT_PART(read_csv(&load, (SeqSource){.header = SEQ_HEADER_ABSENT}, "1\n\n3\n"),
              "a.csv:2: this row of the series is empty");
  EXPECT_TEXT(read_as(&load, "a.csv", "load\n1\n\nload\n3\n"), "[1 3]");
  EXPECT_TEXT(read_as(&load, "a.csv", "load\n\n1\n3\n\n"), "[1 3]");
  EXPECT_TEXT(last_warning, "");
  EXPECT_TEXT(
      read_source(&translator, (SeqSource){.path = "a.csv"}, SEQ_FOR_PREDICTION, "text\na\n\"\"\nb\n"),
      "[a|][|][b|]");
}

Test(csv, a_title_may_hold_the_one_name_that_is_needed) {
  EXPECT_TEXT(read_as(&load, "a.csv", "Load\n\nt,load\n0,1\n1,2\n"), "[1 2]");
  EXPECT_TEXT(read_as(&load, "a.csv", "Channel,load\nRate,100\nt,load,note\n0,1,\n"), "[1]");
  EXPECT_TEXT(last_warning, "");
  SeqSource source = {.path = "a.csv"};
  EXPECT_TEXT(read_source(&translator, source, SEQ_FOR_PREDICTION, "Text\nid,text\n1,a\n"),
              "a.csv:2: the header may be this line or line 1; pass --header for that one, or for this one "
              "pass --ignore-lines 1");
  EXPECT_TEXT(read_source(&translator, (SeqSource){.path = "a.csv", .ignored_lines = {1, 1}},
                          SEQ_FOR_PREDICTION, NULL),
              "[a|]");
  source.header = SEQ_HEADER_PRESENT;
  EXPECT_TEXT(read_source(&translator, source, SEQ_FOR_PREDICTION, NULL), "[id,text|][1,a|]");
  EXPECT_TEXT(read_source(&translator, (SeqSource){.path = "a.csv"}, SEQ_FOR_PREDICTION,
                          "id,text\n1,a;text;b\n2,\"c\nd, text, e\"\n"),
              "[a;text;b|][c d, text, e|]");
}

Test(csv, lines_that_are_no_data_name_the_flag_that_leaves_them_out) {
  EXPECT_TEXT(read_as(&load, "a.csv", "t,load\ns,kW\n0,1\n"),
              "a.csv:2: `load` needs a number, found `kW`; if this row gives units, pass --ignore-lines 2");
  EXPECT_TEXT(read_csv(&load, (SeqSource){.ignored_lines = {2, 1}}, NULL), "[1]");
  EXPECT_PART(read_as(&load, "a.csv", "Channel,load\nRate,100\nt,load\n0,1\n"),
              "a.csv:3:3: `load` needs a number, found `load`; if this is the header, --ignore-lines 1-2 ");
  EXPECT_TEXT(read_csv(&load, (SeqSource){.ignored_lines = {1, 2}}, NULL), "[1]");
}

Test(csv, flags_stand_in_for_a_header) {
  EXPECT_TEXT(read_csv(&sensor, (SeqSource){.header = SEQ_HEADER_ABSENT}, "1,5;2;3\n4;5;6\n"),
              "[1.5 2 4 5|3 6]");
  EXPECT_TEXT(
      read_csv(&load, (SeqSource){.header = SEQ_HEADER_ABSENT}, "1,5\n2,5\n"),
      "a.csv:1:3: the row has 2 fields, but the ports take 1; name them all with --columns, where - is "
      "skipped and NAME* takes all that the others leave. If the commas are decimal, pass --decimal comma");
  EXPECT_TEXT(
      read_csv(&load, (SeqSource){.header = SEQ_HEADER_ABSENT, .decimal_mark = SEQ_DECIMAL_COMMA}, NULL),
      "[1.5 2.5]");
  EXPECT_TEXT(read_csv(&sensor, (SeqSource){.separator = ':'}, "temp:débit:y\n1:2:3\n"), "[1 2|3]");
}

Test(csv, a_column_splits_the_rows_into_sequences) {
  EXPECT_TEXT(
      read_csv(&sensor, (SeqSource){.group = "pump"}, "Pump,temp,débit,y\nb,1,2,3\na,4,5,6\n b,7,8,9\n"),
      "[1 2 7 8|3 9][4 5|6]");
  EXPECT_TEXT(read_csv(&tagger, (SeqSource){.group = "n"}, "n,text,tags\n1,New York,B\n1,is,O\n2,so,O\n"),
              "[New York is|B O][so|O]");
  static const SeqPort ports[] = {NUMBERS("x", SERIES, 1, 0), TOKENS("kind", LABEL, -1, 1)};
  static const SeqModel model = MODEL_OF(ports);
  const char *walks = "id,x,kind\n1,1,walk\n1,2,\n2,3,\n2,4,run\n2,5,run\n";
  EXPECT_TEXT(read_csv(&model, (SeqSource){.group = "id"}, walks), "[1 2|walk][3 4 5|run]");
  EXPECT_PART(
      read_csv(&model, (SeqSource){0}, walks),
      "a.csv:5:5: `kind` has one value for a whole sequence, but this is not that of line 2; --group");
  EXPECT_TEXT(read_csv(&model, (SeqSource){.group = "id"}, "id,x,kind\n,1,a\n"),
              "a.csv:2: this row has no `id` to say which sequence it is part of");
  EXPECT_PART(read_csv(&model, (SeqSource){.group = "who"}, walks),
              "a.csv:1: the header has no column `who`");
  EXPECT_TEXT(read_csv(&model, (SeqSource){.group = "id"}, "id,x,kind,id\n1,2,a,3\n"),
              "a.csv:1: the header names `id` twice");
  EXPECT_TEXT(read_source(&regressor, (SeqSource){.path = "a.csv"}, SEQ_FOR_PREDICTION,
                          "x,y\n1 2,1 2 3\n3 4,4 5 6\n"),
              "[1 2 3 4|]");
}

Test(csv, from_names_keys_and_columns_of_the_other_formats_too) {
  EXPECT_TEXT(read_as(&sensor, "a.jsonl", "{\"Temp\": [1, 4], \"débit\": [2, 5], \"y\": [3, 6]}"),
              "[1 2 4 5|3 6]");
  EXPECT_TEXT(read_as(&sensor, "a.tsv", "y\tdébit\ttemp\n3 6\t2 5\t1 4\n"), "[1 2 4 5|3 6]");
}

Test(csv, bad_cells_are_named_with_their_place) {
  static const char *const cases[][2] = {
      {"temp,débit,y\n1,2,3\n1,2,4 kg\n", "a.csv:3:5: `y` needs a number, found `4 kg`"},
      {"temp,débit,y\n1,2,1e39\n", "a.csv:2:5: `y` holds 1e39, which is not finite as a 32-bit float"},
      {"note,temp,débit,y\n\"é\n\"\"é\"\"\",1,x,3\n",
       "a.csv:3:10: `débit` needs a number, found `x`; if that stands for a missing one, give the port "
       "`missing: \"x\"`"},
      {"temp,débit,y\n1,2\n", "a.csv:2:4: the row has 2 fields, but the header has 3; if it is not cut "
                              "short, add a separator for each field that is empty"},
      {"temp,débit,y,note\n1,2,3,a\n4,5,6", "a.csv:3:6: the row has 3 fields, but the header has 4; if it is "
                                            "not cut short, add a separator for each field that is empty"},
      {"temp,débit,y\n1,5,2,3\n", "a.csv:2:7: the row has 4 fields, but the header has 3; a value that holds "
                                  "the separator needs quotes"},
      {"temp,débit,y\n1,\"2,3\n4,5,6\n", "a.csv:2:3: this quote is never closed"},
      {"temp,débit,y\n1,\"2\"5,3\n",
       "a.csv:2:3: this field goes on after its closing quote; within quotes, a quote is written twice"},
      {"Title\ntemp,debt,y\n1,2,3\n", "a.csv:2: the header has no column `débit`, only `temp`, `debt`, `y`"},
      {"temp,débit,y,temp\n1,2,3,4\n", "a.csv:1: the header names `temp` twice"},
      {"temp,débit,y\n", "a.csv holds no examples"},
  };
  for (int32_t i = 0; i < COUNT_OF(cases); i++)
    EXPECT_TEXT(read_as(&sensor, "a.csv", cases[i][0]), cases[i][1]);
}
