// How data is stored, cut, held out and shuffled.
#include "runtime/models.h"
#include "support/shell.h"
#include "train/batcher.h"

TestSuite(corpus, .init = scratch_enter, .fini = scratch_leave, .timeout = 60);

static const SeqPort along_ports[] = {NUMBERS("x", SERIES, 1, 0), NUMBERS("y", SERIES, 1, 0)},
                     ahead_ports[] = {NUMBERS("x", SERIES, 1, 0), NUMBERS("y", SERIES, 1, 1, FROM("x"))},
                     block_ports[] = {NUMBERS("x", SERIES, 1, 0),
                                      NUMBERS("z", VECTOR, 4, -1, FROM("x", "y"))},
                     label_ports[] = {NUMBERS("x", SERIES, 1, 0), TOKENS("y", LABEL, -1, 1)},
                     scaled_ports[] = {NUMBERS("x", SERIES, 2, 0, FROM("x", "y"), .standardize = 1),
                                       NUMBERS("y", SERIES, 1, 0)};
static const SeqModel along = MODEL_OF(along_ports), ahead = MODEL_OF(ahead_ports),
                      block = MODEL_OF(block_ports), label = MODEL_OF(label_ports),
                      scaled = MODEL_OF(scaled_ports);

static const char *cut_rows(const SeqModel *model, int rows, SeqCut cut) {
  shell_ok("(echo x,y; seq %d | sed 's/.*/&,&0/') > a.csv", rows);
  return read_source(model, (SeqSource){.path = "a.csv", .cut = cut}, SEQ_FOR_TRAINING, NULL);
}

Test(corpus, segments_lose_no_row) {
  EXPECT_TEXT(cut_rows(&along, 5, (SeqCut){2, 2, 0}), "[1 2|10 20][3 4|30 40][5|50]");
  EXPECT_TEXT(cut_rows(&along, 4, (SeqCut){3, 1, 0}), "[1 2 3|10 20 30][2 3 4|20 30 40]");
  EXPECT_TEXT(cut_rows(&along, 6, (SeqCut){1, 3, 0}), "[1|10][4|40]");
  EXPECT_TEXT(cut_rows(&along, 1, (SeqCut){3, 3, 0}), "[1|10]");
  EXPECT_TEXT(cut_rows(&label, 4, (SeqCut){2, 2, 0}), "[1 2|20][3 4|40]");
}

Test(corpus, a_horizon_is_the_rows_that_follow) {
  EXPECT_TEXT(cut_rows(&ahead, 6, (SeqCut){3, 1, 2}), "[1 2 3|4 5][2 3 4|5 6]");
  EXPECT_TEXT(cut_rows(&block, 7, (SeqCut){2, 2, 2}), "[1 2|3 30 4 40][3 4|5 50 6 60]");
  EXPECT_TEXT(cut_rows(&label, 3, (SeqCut){2, 1, 1}), "[1 2|30]");
  EXPECT_TEXT(cut_rows(&ahead, 4, (SeqCut){3, 1, 2}),
              "a.csv has 4 positions, and --segment 3 with --horizon 2 needs 5");
  EXPECT_TEXT(cut_rows(&ahead, 4, (SeqCut){0, 0, 2}), "--horizon needs --segment");
  EXPECT_PART(cut_rows(&along, 9, (SeqCut){3, 1, 2}),
              "`y` lies along `x`, so --horizon must equal --segment");
  EXPECT_TEXT(cut_rows(&block, 9, (SeqCut){3, 1, 3}),
              "`z` has 4 numbers, which is not --horizon 3 rows of its columns");
}

Test(corpus, no_segment_spans_two_groups) {
  SeqSource source = {.path = "a.csv", .group = "g", .cut = {2, 1, 1}};
  EXPECT_TEXT(read_source(&ahead, source, SEQ_FOR_TRAINING, "g,x\na,1\nb,7\na,2\nb,8\nc,0\na,3\nb,9\n"),
              "[1 2|3][7 8|9]");
  EXPECT_TEXT(last_warning, "left out 1 sequence of a.csv, as shorter than 3 positions");
}

typedef struct {
  SeqVocabularies *vocabularies;
  SeqCorpus kept, held;
} Parts;

static Parts hold_out(const SeqModel *model, const char *path, SeqCut cut, double share) {
  Parts parts = {.vocabularies = seq_vocabularies_new(model)};
  SeqError error;
  cr_assert(seq_corpus_load(
                &parts.kept,
                (SeqLoading){{.path = path, .cut = cut}, SEQ_FOR_TRAINING, 0, share, .held = &parts.held},
                parts.vocabularies, &error),
            "%s", error_text(&error));
  return parts;
}

static void release(Parts *parts) {
  seq_corpus_release(&parts->kept);
  seq_corpus_release(&parts->held);
  seq_vocabularies_free(parts->vocabularies);
}

Test(corpus, the_end_of_a_series_is_held_out_and_no_answer_leaks) {
  cut_rows(&ahead, 8, (SeqCut){0});
  Parts parts = hold_out(&ahead, "a.csv", (SeqCut){2, 1, 2}, 0.375);
  EXPECT_TEXT(show_corpus(&parts.kept), "[1 2|3 4][2 3|4 5]");
  EXPECT_TEXT(show_corpus(&parts.held), "[4 5|6 7][5 6|7 8]");
  release(&parts);
}

Test(corpus, units_come_from_the_training_rows_alone) {
  write_file("a.csv", "x,y\n1,7\n5,7\n1003,8\n");
  Parts parts = hold_out(&scaled, "a.csv", (SeqCut){0}, 0.34);
  EXPECT_TEXT(show_corpus(&parts.kept), "[-1 0 1 0|7 7]");
  EXPECT_TEXT(show_corpus(&parts.held), "[500 1|8]");
  release(&parts);
}

Test(corpus, other_examples_are_held_out_from_all_over_a_sorted_file) {
  shell_ok("seq 0 99 | awk '{print \"w\" $1 \"\\t\" int($1 / 10)}' > a.tsv");
  Parts parts = hold_out(&classifier, "a.tsv", (SeqCut){0}, 0.1);
  cr_expect_eq(parts.kept.count, 90);
  cr_expect_eq(parts.vocabularies->sizes[0], 2 + 90);
  EXPECT_TEXT(show_corpus(&parts.held),
              "[<unk>|0][<unk>|1][<unk>|2][<unk>|3][<unk>|4][<unk>|5][<unk>|6][<unk>|7][<unk>|8][<unk>|9]");
  release(&parts);
}

static const SeqPort rating_ports[] = {TOKENS("text", WORDS, 0, 0), NUMBERS("stars", VECTOR, 1, -1)},
                     window_ports[] = {NUMBERS("x", SERIES, 1, 0), NUMBERS("y", VECTOR, 1, -1)},
                     lag_ports[] = {NUMBERS("x", VECTOR, 4, -1), NUMBERS("y", VECTOR, 1, -1)};
static const SeqModel rating = MODEL_OF(rating_ports), window = MODEL_OF(window_ports),
                      lag = MODEL_OF(lag_ports);

// The outputs that are held out of 50 examples, which have ten each of 0 to 4 in order. `input` is for awk.
static const char *held_outputs(const SeqModel *model, const char *input) {
  shell_ok("seq 0 49 | awk '{n = $1; print %s \"\\t\" int(n / 10)}' > a.tsv", input);
  Parts parts = hold_out(model, "a.tsv", (SeqCut){0}, 0.1);
  write_file("held", show_corpus(&parts.held));
  release(&parts);
  return shell_ok("sed 's/\\[[^|]*|//g; s/]//g' held");
}

Test(corpus, independent_examples_of_numbers_are_held_out_from_all_over_too) {
  EXPECT_TEXT(held_outputs(&rating, "n"), "01234");
  EXPECT_TEXT(held_outputs(&window, "n, n * 7, n * 3, 1"), "01234");
  EXPECT_TEXT(held_outputs(&window, "n + 1, 0, 0, 0"), "01234");
  EXPECT_TEXT(held_outputs(&lag, "1, 2, 1, 2"), "01234");
}

Test(corpus, windows_that_overlap_are_held_out_from_the_end) {
  EXPECT_TEXT(held_outputs(&window, "sin(n), sin(n + 1), sin(n + 2)"), "44444");
  EXPECT_TEXT(held_outputs(&lag, "sin(2 * n), sin(2 * n + 1), sin(2 * n + 2), sin(2 * n + 3)"), "44444");
}

Test(corpus, a_spool_reads_and_writes_alike_in_memory_and_in_its_file) {
  enum { COUNT = (SEQ_SPOOL_MEMORY_BYTES / 4) + 100000, RUN = 1000 };
  SeqSpool spool = {0};
  SeqError error;
  int32_t run[RUN];
  for (int32_t first = 0; first < COUNT; first += RUN) {
    for (int32_t i = 0; i < RUN; i++) run[i] = first + i;
    cr_assert(seq_spool_append(&spool, run, sizeof run, &error));
  }
  cr_assert(spool.has_file && spool.end.length > 0);
  int64_t edge = spool.file_length / 4;
  const int64_t places[] = {0, 1, 2, edge - 1, edge, 77777, 77778};
  for (int32_t i = 0; i < COUNT_OF(places); i++) {
    int32_t two[2];
    cr_assert(seq_spool_read(&spool, 4 * places[i], two, sizeof two, &error));
    cr_expect(two[0] == places[i] && two[1] == places[i] + 1, "at %d", (int)places[i]);
  }
  for (int32_t i = COUNT_OF(places) - 1; i >= 0; i--) {
    int32_t two[2];
    cr_assert(seq_spool_write(&spool, 4 * places[i], (int32_t[]){-i, i}, sizeof two, &error));
    cr_assert(seq_spool_read(&spool, 4 * places[i], two, sizeof two, &error));
    cr_expect(two[0] == -i && two[1] == i, "at %d", (int)places[i]);
  }
  seq_spool_release(&spool);
}

Test(corpus, an_order_of_any_length_is_a_well_mixed_permutation) {
  const int32_t counts[] = {1, 5000, SEQ_MOST_LISTED_EXAMPLES + 1, (2 * SEQ_MOST_LISTED_EXAMPLES) + 3};
  for (int32_t i = 0; i < COUNT_OF(counts); i++) {
    int32_t count = counts[i], distinct = 0, repeated = 0;
    SeqOrder order = {0}, other = {0};
    cr_assert(seq_order_shuffle(&order, count, 1) && seq_order_shuffle(&other, count, 2));
    bool *is_seen = calloc((size_t)count, sizeof *is_seen);
    if (!is_seen) abort();
    double steps = 0;
    for (int32_t place = 0, before = 0; place < count; place++) {
      int32_t example = seq_order_at(&order, place);
      distinct += !is_seen[example];
      is_seen[example] = true;
      repeated += place < 1000 && example == seq_order_at(&other, place);
      steps += abs(example - before);
      before = example;
    }
    cr_expect_eq(distinct, count);
    cr_expect_lt(repeated, 5);
    // Two even draws lie a third of the range apart on average.
    if (count > 1) cr_expect_float_eq(steps / count / count, 1.0 / 3, 0.02);
    free(is_seen);
    seq_order_release(&order);
    seq_order_release(&other);
  }
}

Test(corpus, machines_share_one_allowance_of_memory) {
  size_t first = 0, second = 0;
  seq_allow_working_memory(100);
  cr_expect(seq_claim_working_memory(&first, 60));
  cr_expect_not(seq_claim_working_memory(&second, 41));
  cr_expect(seq_claim_working_memory(&second, 40));
  cr_expect(seq_claim_working_memory(&first, 0) && seq_claim_working_memory(&second, 100));
}
