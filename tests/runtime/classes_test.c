// Precision, recall and F1 against scikit-learn's and seqeval's, as tests/recorded/classes.py recorded them.
#include "runtime/models.h"
#include "train/classes.h"

#include <jansson.h>

TestSuite(classes, .timeout = 60);

static SeqText text_at(const json_t *array, size_t index) {
  return seq_text(json_string_value(json_array_get(array, index)));
}

static double number_at(const json_t *array, size_t index) {
  return json_number_value(json_array_get(array, index));
}

static SeqField field_of(const SeqVocabulary *labels, const json_t *line, int32_t *tokens) {
  for (size_t at = 0; at < json_array_size(line); at++)
    tokens[at] = seq_vocabulary_find(labels, text_at(line, at));
  return (SeqField){.tokens = tokens, .length = (int32_t)json_array_size(line)};
}

static void expect_rates(SeqRates found, const json_t *wanted, size_t first, size_t number) {
  cr_expect_float_eq(found.precision, number_at(wanted, first), 1e-12, "precision in case %zu", number);
  cr_expect_float_eq(found.recall, number_at(wanted, first + 1), 1e-12, "recall in case %zu", number);
  cr_expect_float_eq(found.f1, number_at(wanted, first + 2), 1e-12, "F1 in case %zu", number);
}

static void expect_table(SeqBytes tallies, const json_t *rows, size_t number) {
  cr_assert_eq(tallies.length / sizeof(SeqTally), json_array_size(rows), "rows in case %zu", number);
  for (size_t i = 0; i < json_array_size(rows); i++) {
    const json_t *row = json_array_get(rows, i);
    SeqTally tally = ((const SeqTally *)tallies.data)[i];
    cr_expect(seq_text_equal(tally.name, text_at(row, 0)), "name %zu in case %zu", i, number);
    expect_rates(seq_tally_rates(tally), row, 1, number);
    cr_expect_eq(tally.wanted, (int64_t)number_at(row, 4), "support in case %zu", number);
  }
}

static void expect_case(const json_t *recorded, size_t number) {
  SeqVocabularies *vocabularies = seq_vocabularies_new(&tagger);
  SeqVocabulary *labels = seq_vocabulary_of(vocabularies, 1);
  const json_t *names = json_object_get(recorded, "labels"), *wanted = json_object_get(recorded, "wanted"),
               *found = json_object_get(recorded, "found"), *span = json_object_get(recorded, "span");
  for (size_t i = 0; i < json_array_size(names); i++) seq_vocabulary_count(labels, text_at(names, i));
  SeqClassCounts counts = {vocabularies, .port = 1};
  int32_t tokens[2][8];
  for (size_t line = 0; line < json_array_size(wanted); line++)
    cr_assert(seq_classes_add(&counts, field_of(labels, json_array_get(wanted, line), tokens[0]),
                              field_of(labels, json_array_get(found, line), tokens[1])));
  SeqClassFigures figures;
  cr_assert(seq_class_figures(&counts, &figures));
  cr_expect_eq(figures.has_spans, span != NULL, "spans in case %zu", number);
  expect_rates(figures.macro, json_object_get(recorded, "macro"), 0, number);
  expect_rates(figures.overall, span ? span : json_object_get(recorded, "macro"), 0, number);
  expect_table(figures.by_class, json_object_get(recorded, "by_class"), number);
  expect_table(figures.by_span, json_object_get(recorded, "by_span"), number);
  seq_class_figures_release(&figures);
  seq_classes_release(&counts);
  seq_vocabularies_free(vocabularies);
}

Test(classes, equal_scikit_learn_and_seqeval) {
  json_t *cases = json_load_file(SOURCE_DIR "/tests/recorded/classes/cases.json", 0, NULL);
  cr_assert_eq(json_array_size(cases), 50);
  for (size_t i = 0; i < json_array_size(cases); i++) expect_case(json_array_get(cases, i), i);
  json_decref(cases);
}

Test(classes, a_gap_in_the_reference_is_passed_over_and_a_short_output_misses_the_rest) {
  SeqVocabularies *vocabularies = seq_vocabularies_new(&tagger);
  seq_vocabulary_count(seq_vocabulary_of(vocabularies, 1), seq_text("X"));
  SeqClassCounts counts = {vocabularies, .port = 1};
  const int32_t tokens[4] = {0};
  cr_assert(seq_classes_add(&counts,
                            (SeqField){.tokens = tokens, .length = 4, .missing = (uint8_t[]){0, 1, 0, 0}},
                            (SeqField){.tokens = tokens, .length = 3}));
  SeqClassFigures figures;
  cr_assert(seq_class_figures(&counts, &figures));
  cr_expect_float_eq(figures.macro.precision, 1, 1e-12);
  cr_expect_float_eq(figures.macro.recall, 2.0 / 3, 1e-12);
  seq_class_figures_release(&figures);
  seq_classes_release(&counts);
  seq_vocabularies_free(vocabularies);
}
