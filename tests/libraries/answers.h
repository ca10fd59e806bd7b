// Compares a library's answers with the executable's. Each side has a line of JSON for each example, and
// they must have the same strings and numbers in the same order, however those are nested.
#pragma once

#include "libraries/common.h"

#include <jansson.h>

static inline void list_leaves(json_t *value, FILE *words, FILE *numbers) {
  if (json_is_string(value)) fprintf(words, "%s ", json_string_value(value));
  if (json_is_true(value)) fputs("(cut off) ", words);
  if (json_is_number(value)) fprintf(numbers, "%.9g ", json_number_value(value));
  for (size_t i = 0; i < json_array_size(value); i++) list_leaves(json_array_get(value, i), words, numbers);
  for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
    list_leaves(json_object_iter_value(at), words, numbers);
}

static inline void split_answers(const char *lines, const char *words_path, const char *numbers_path) {
  FILE *words = fopen(words_path, "w"), *numbers = fopen(numbers_path, "w");
  cr_assert(words && numbers);
  for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
    json_t *answer = json_loadb(lines, (size_t)(end - lines), 0, NULL);
    cr_expect(answer, "not JSON: %.*s", (int)(end - lines), lines);
    list_leaves(answer, words, numbers);
    fputc('\n', words);
    json_decref(answer);
  }
  cr_expect_eq(fclose(words), 0);
  cr_expect_eq(fclose(numbers), 0);
}

static inline void expect_same_json(const char *found, const char *wanted) {
  split_answers(found, "found.words", "found.numbers");
  split_answers(wanted, "wanted.words", "wanted.numbers");
  EXPECT_TEXT(read_file("found.words"), read_file("wanted.words"));
  expect_numbers(read_file("found.numbers"), read_file("wanted.numbers"), 1e-4);
}
