// Dates, the order that they give a series, and its step.
#include "runtime/models.h"
#include "support/shell.h"

TestSuite(times, .init = scratch_enter, .fini = scratch_leave, .timeout = 60);

static const SeqPort load_ports[] = {NUMBERS("x", SERIES, 1, 0)};
static const SeqModel load = MODEL_OF(load_ports);

static const char *read_timed(SeqSource source, const char *content) {
  source.path = "a.csv";
  return read_source(&load, source, SEQ_FOR_TRAINING, content);
}

static const char *read_log(const char *content) { return read_timed((SeqSource){0}, content); }

Test(times, dates_are_read_as_people_write_them) {
  static const char *const cases[][2] = {
      {"2024-03-05", "2024-03-05"},
      {"2024/3/5", "2024-03-05"},
      {"20240305", "2024-03-05"},
      {"5.3.2024", "2024-03-05"},
      {"05/03/24", "2024-03-05"},
      {"5-Mar-24", "2024-03-05"},
      {"5 MARCH 2024", "2024-03-05"},
      {"Mar 5, 2024", "2024-03-05"},
      {"Tuesday, March 05, 2024", "2024-03-05"},
      {"1876-01", "1876-01"},
      {"Jan 1949", "1949-01"},
      {"Jan-62", "1962-01"},
      {"2020Q2", "2020-04"},
      {"Q4 2020", "2020-10"},
      {"202403", "2024-03"},
      {"2021-W01", "2021-01-04"},
      {"2020-W53", "2020-12-28"},
      {"29 Sept 2021", "2021-09-29"},
      {"March 1st, 2024", "2024-03-01"},
      {"2024年3月5日", "2024-03-05"},
      {"Tue Mar  5 07:08:09 2024", "2024-03-05 07:08:09"},
      {"2024-03-05 07", "2024-03-05 07:00:00"},
      {"2024-03-05 7:08", "2024-03-05 07:08:00"},
      {"202403050708", "2024-03-05 07:08:00"},
      {"2024030507", "2024-03-05 07:00:00"},
      {"5/3/2024 12:08:09 AM", "2024-03-05 00:08:09"},
      {"5/3/2024 7:08 pm", "2024-03-05 19:08:00"},
      {"2024-03-05T07:08:09.25Z", "2024-03-05T07:08:09.250+00:00"},
      {"2024-03-05 07:08:09-03:30", "2024-03-05 07:08:09-03:30"},
      {"Tue, 05 Mar 2024 07:08:09 GMT", "2024-03-05 07:08:09"},
      {"1969-12-31 24:00", "1970-01-01 00:00:00"},
      {"1969-12-31 23:59:59.5", "1969-12-31 23:59:59.500"},
      {"2023-02-29", ""},
      {"2021-W54", ""},
      {"1-01", ""},
      {"2024", ""},
      {"202435", ""},
      {"12.5", ""},
      {"2024-03-05 x", ""},
      {"99999999", ""},
      {"May", ""},
  };
  for (int32_t i = 0; i < COUNT_OF(cases); i++) {
    SeqDateReader reader = {.order = SEQ_DATES_DMY};
    SeqTime time;
    SeqTimeText spelt = {""};
    if (seq_read_date(&reader, seq_text(cases[i][0]), &time)) spelt = seq_spell_time(time, reader.style);
    EXPECT_TEXT(spelt.text, cases[i][1]);
  }
}

Test(times, rows_follow_their_dates) {
  static const char *const files[] = {
      "x,day\n3,2020-01-14\n2,2020-01-13\n1,2020-01-12\n",
      "day,x\n01/13/2020,2\n01/12/2020,1\n01/14/2020,3\n",
      "day,x\n12/01/20,1\n14/01/20,3\n13/01/20,2\n",
      "day;x\n03.01.2020;3\n02.01.2020;2\n01.01.2020;1\n",
      "n,day,clock,x\n1,2020-01-02,00:00,3\n2,2020-01-01,23:00,2\n3,2020-01-01,22:00,1\n",
      "day,x\n2020-10-25T02:00+01:00,3\n2020-10-25T02:00+02:00,2\n2020-10-25T01:00+02:00,1\n",
      "day,x\n2020-03-07 00:00-05:00,1\n2020-03-08 00:00-05:00,2\n2020-03-09 00:00-04:00,3\n",
      "day,x\nDec-68,1\nJan-69,2\nFeb-69,3\n",
      "day,x\n2020-01-31,1\n2020-02-29,2\n2020-03-31,3\n",
      "day,x\n1-03,1\n1-01,2\n1-09,3\n",
  };
  for (int32_t i = 0; i < COUNT_OF(files); i++) EXPECT_TEXT(read_log(files[i]), "[1 2 3]");
  EXPECT_TEXT(read_timed((SeqSource){.time = "none"}, files[0]), "[3 2 1]");
  EXPECT_TEXT(read_timed((SeqSource){.time = "t"}, "t,x\n0.3,3\n0.1,1\n0.2,2\n0.5,5\n"), "[1 2 3 ? 5]");
  EXPECT_TEXT(read_timed((SeqSource){.time = "Y,M"}, "m,y,x\nFeb,2021,4\n12,2020,2\n11,2020,1\n"),
              "[1 2 ? 4]");
  EXPECT_TEXT(
      read_timed((SeqSource){.time = "day,h"}, "day,h,x\n2020-01-02,1,3\n2020-01-01,24,2\n2020-01-01,23,1\n"),
      "[1 2 3]");
  EXPECT_TEXT(read_timed((SeqSource){.group = "g"},
                         "g,day,x\na,2021-01-01,2\nb,2020-01-01,3\na,2020-01-01,1\nb,2022-01-01,5\n"),
              "[1 2][3 ? 5]");
}

Test(times, a_clock_beside_daily_dates_is_a_reading) {
  EXPECT_TEXT(
      read_log("day,bed,x\n2020-01-01,22:30,1\n2020-01-02,01:05,2\n2020-01-03,23:45,3\n2020-01-05,00:10,5\n"
               "2020-01-06,23:00,6\n"),
      "[1 2 3 ? 5 6]");
}

Test(times, a_falling_column_that_is_named_as_a_time_is_a_doubt) {
  EXPECT_PART(read_log("Year,x\n2013,3\n2012,2\n2011,1\n"),
              "`Year` falls from row to row; pass --time 'Year'");
  EXPECT_TEXT(read_timed((SeqSource){.time = "Year"}, NULL), "[1 2 3]");
  EXPECT_TEXT(read_timed((SeqSource){.time = "none"}, NULL), "[3 2 1]");
  EXPECT_TEXT(read_log("month,x\n11,1\n12,2\n1,3\n"), "[1 2 3]");
  EXPECT_PART(read_log("date,x\nmärz 2013,3\nmärz 2012,2\n"),
              "`date` has dates such as `märz 2013`, which cannot be read, and seem to run backwards");
}

Test(times, a_doubt_about_the_time_names_its_flag) {
  const char *either = "day,x\n01/02/2020,1\n02/01/2020,2\n";
  EXPECT_TEXT(read_log(either), "a.csv:2: no row shows which part of 01/02/2020 is the day; pass --dates dmy "
                                "if it is the first, or --dates mdy if the second");
  EXPECT_TEXT(read_timed((SeqSource){.date_order = SEQ_DATES_DMY}, NULL), "[2 1]");
  EXPECT_TEXT(read_timed((SeqSource){.date_order = SEQ_DATES_MDY}, NULL), "[1 2]");
  EXPECT_PART(read_log("day,x\n21/03/14,1\n21/03/15,2\n"), "or --dates ymd if the last");
  const char *twice = read_log("day,x\n2020-01-01,1\n2020-01-02,2\n2020-01-01,3\n");
  EXPECT_PART(twice,
              "a.csv:4: 2020-01-01 is also the time of line 2; if the file holds several series, --group");
  EXPECT_PART(twice, "pass --time none");
  EXPECT_PART(read_log("day,x\n2020-01-01,1\n2020-01-02,2\nsoon,3\n"),
              "a.csv:4:1: `day` gives each row's time, but `soon` is none; if this row is no data, pass "
              "--ignore-lines 4");
  EXPECT_PART(read_log("day,x\n2020-01-01,1\n2020-01-02,2\n2020-01-03,2\n2200-01-04,3\n"),
              "a.csv:5: with the gap from 2020-01-03 to 2200-01-04, more steps of 1 day are skipped");
  EXPECT_PART(read_timed((SeqSource){.time = "when"}, NULL), "a.csv:1: the header has no column `when`");
  shell_ok("(echo g,day,x; seq -f 'a,2020-01-%%02g,1' 31; seq -f 'b,2020-%%02g-01,1' 12) > a.csv");
  EXPECT_PART(read_timed((SeqSource){.group = "g"}, NULL),
              "this series has steps of 1 month, but most have steps of 1 day");
}

// Writes a row for each time from Monday 6 January 2020 that the awk condition holds for, of the day and the
// minute.
static int64_t count_positions(int step_minutes, int days, const char *condition) {
  shell_ok("(echo t,x; awk 'BEGIN { for (t = 0; t < %d * 1440; t += %d) { d = int(t / 1440); m = t %% 1440;"
           " if (%s) print \"@\" 1578268800 + 60 * t } }' | date -u -f - '+%%F %%R,1') > a.csv",
           days, step_minutes, condition);
  SeqVocabularies *vocabularies = seq_vocabularies_new(&load);
  SeqCorpus corpus = {0};
  SeqError error;
  cr_assert(seq_corpus_load(&corpus, (SeqLoading){{.path = "a.csv"}, .purpose = SEQ_FOR_TRAINING},
                            vocabularies, &error) &&
                seq_corpus_look_up(&corpus, 0, &error),
            "%s", error.message);
  int64_t length = seq_corpus_length(&corpus, 0);
  seq_corpus_release(&corpus);
  seq_vocabularies_free(vocabularies);
  return length;
}

Test(times, only_a_gap_that_does_not_recur_is_missing) {
  cr_expect_eq(count_positions(1440, 28, "d != 9 && d != 12 && d != 13"), 28);
  cr_expect_eq(count_positions(1440, 28, "d % 7 < 5"), 20);
  cr_expect_eq(count_positions(1440, 28, "d % 7 < 5 && d != 9 && d != 14"), 18, "holidays");
  cr_expect_eq(count_positions(1440, 140, "(d % 7 < 5 || d == 5) && (d < 21 || d >= 42)"), 101,
               "three weeks are no holiday");
  cr_expect_eq(count_positions(60, 5, "m >= 540 && m < 1020 && !(d == 2 && m == 540)"), 5 * 8);
  cr_expect_eq(count_positions(30, 21, "d % 7 < 5 && m >= 570 && m < 960 && d != 8 && !(d == 3 && m == 720)"),
               14 * 13);
  cr_expect_eq(count_positions(60, 3, "t != 600 && t != 2400"), 72);
  cr_expect_eq(count_positions(60, 20, "m == 480 || m == 1080"), 40, "twice a day");
  cr_expect_eq(count_positions(60, 20, "(m == 420 || m == 840 || m == 1260) && t != 7 * 1440 + 840"), 60);
  cr_expect_eq(count_positions(1440, 70, "d % 7 == 1 || d % 7 == 3"), 20, "twice a week");
  cr_expect_eq(count_positions(1, 1, "int(sqrt(t)) ^ 2 == t"), 38, "events");
}

Test(times, a_clock_may_jitter) {
  EXPECT_TEXT(read_log("t,x\n2020-01-01 00:00:01,1\n2020-01-01 00:00:59,2\n2020-01-01 00:02:02,3\n2020-01-01 "
                       "00:04:00,5\n2020-01-01 00:05:01,6\n"),
              "[1 2 3 ? 5 6]");
  EXPECT_TEXT(read_log("t,x\n2020-01-02,1\n2020-02-03,2\n2020-03-02,3\n2020-04-01,4\n2020-06-01,6\n"),
              "[1 2 3 4 ? 6]");
}

Test(times, the_calendar_gives_numbers_and_labels) {
  const SeqPort ports[] = {
      NUMBERS("c", SERIES, 6, 0,
              FROM("date.minute", "date.hour", "date.weekday", "When.day", "date.month", "date.dayofyear")),
      TOKENS("h", LABELS, 0, 1, FROM("date.hour")), NUMBERS("x", SERIES, 1, 0)};
  const SeqModel model = MODEL_OF(ports);
  EXPECT_TEXT(
      read_as(&model, "a.csv", "when,x\n2024-02-29 22:15,1\n2024-02-29 23:15,2\n2024-03-01 01:15,4\n"),
      "[15 22 3 29 2 60 15 23 3 29 2 60 15 0 4 1 3 61 15 1 4 1 3 61|22 23 0 1|1 2 ? 4]");
  EXPECT_PART(read_as(&model, "a.csv", "when,x\n1,1\n"), "needs a column of dates, and a.csv has none");
}

// More rows than memory holds at once, so that they are sorted in the spool.
Test(times, any_order_of_many_rows_gives_the_same_series) {
  uint32_t fingerprints[3];
  static const char *const orders[] = {"cat", "tac", "sort -t , -k 3"};
  shell_ok("seq 300000 | awk '{ print $1 \",\" $1 %% 1000 \",\" $1 * 7919 %% 10007 }' > rows");
  for (int32_t i = 0; i < COUNT_OF(orders); i++) {
    shell_ok("(echo t,x,key; %s rows) > a.csv", orders[i]);
    SeqVocabularies *vocabularies = seq_vocabularies_new(&load);
    SeqCorpus corpus = {0};
    SeqError error;
    cr_assert(seq_corpus_load(
        &corpus, (SeqLoading){{.path = "a.csv", .time = i ? "t" : "none"}, .purpose = SEQ_FOR_TRAINING},
        vocabularies, &error));
    fingerprints[i] = corpus.fingerprint;
    cr_expect_eq(fingerprints[i], fingerprints[0], "%s", orders[i]);
    seq_corpus_release(&corpus);
    seq_vocabularies_free(vocabularies);
  }
}
