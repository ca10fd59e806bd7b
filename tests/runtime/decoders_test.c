// The decoders of `crf` and `ctc`, against a list of every path.
#include "core/crf.h"
#include "core/ctc.h"
#include "seq/keys.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

enum { LONGEST = 5, WIDEST = 4, MOST_PATHS = 1024, SEEDS = 60 };

typedef struct {
  int32_t tokens[LONGEST], length;
  double chance;
} Output;

typedef struct {
  Output each[MOST_PATHS];
  int count;
} Outputs;

static void fill(float *numbers, int count, uint32_t seed) {
  for (int i = 0; i < count; i++) numbers[i] = 3 * seq_draw_signed(seq_subkey(seed, (uint32_t)i));
}

static Output nth_path(int number, int length, int width) {
  Output path = {.length = length};
  for (int at = 0; at < length; at++, number /= width) path.tokens[at] = number % width;
  return path;
}

static void add_chance(Outputs *outputs, Output output) {
  int at = 0;
  while (at < outputs->count && memcmp(&outputs->each[at], &output, offsetof(Output, chance)) != 0) at++;
  if (at == outputs->count)
    outputs->each[outputs->count++] = output;
  else
    outputs->each[at].chance += output.chance;
}

static int likelier_first(const void *left, const void *right) {
  double a = ((const Output *)left)->chance, b = ((const Output *)right)->chance;
  return (a < b) - (a > b);
}

static void rank(Outputs *outputs) {
  double total = 0;
  for (int i = 0; i < outputs->count; i++) total += outputs->each[i].chance;
  for (int i = 0; i < outputs->count; i++) outputs->each[i].chance /= total;
  qsort(outputs->each, (size_t)outputs->count, sizeof(Output), likelier_first);
}

static void expect_output(const SeqHypothesis *found, Output wanted) {
  cr_assert_eq(found->output.length, wanted.length);
  cr_expect_arr_eq(found->output.tokens, wanted.tokens, (size_t)wanted.length * sizeof(int32_t));
  cr_expect_float_eq(found->log_probability, log(wanted.chance), 1e-5);
}

static void expect_best(SeqFound *found, const Outputs *wanted, int count) {
  cr_assert_eq(found->count, count < wanted->count ? count : wanted->count);
  for (int i = 0; i < found->count; i++) expect_output(&found->each[i], wanted->each[i]);
  seq_found_release(found);
}

static void list_paths(const SeqLattice *lattice, Outputs *paths) {
  for (int number = 0; number < (int)pow(lattice->labels, lattice->length); number++) {
    Output path = nth_path(number, lattice->length, lattice->labels);
    double score = 0;
    for (int at = 0, before = -1; at < path.length; at++) {
      if (lattice->skipped[at]) {
        score -= path.tokens[at] ? INFINITY : 0;
        continue;
      }
      score += lattice->scores[(at * lattice->labels) + path.tokens[at]];
      if (before >= 0)
        score +=
            lattice->moves[(at * (int)lattice->moves_stride) + (before * lattice->labels) + path.tokens[at]];
      before = path.tokens[at];
    }
    path.chance = exp(score);
    if (path.chance > 0) add_chance(paths, path);
  }
  rank(paths);
}

Test(decoders, viterbi_gives_the_best_paths_with_their_probabilities_and_marginals) {
  for (uint32_t seed = 0; seed < SEEDS; seed++) {
    int length = (int)seed % (LONGEST + 1), labels = 1 + ((int)seed / (LONGEST + 1) % WIDEST);
    float scores[LONGEST * WIDEST], moves[LONGEST * WIDEST * WIDEST];
    fill(scores, LONGEST * WIDEST, seed);
    fill(moves, LONGEST * WIDEST * WIDEST, ~seed);
    if (labels > 1 && seed % 4 == 0) moves[1] = -INFINITY;
    uint8_t skipped[LONGEST] = {seed % 7 == 0, 0, seed % 5 == 0};
    SeqLattice lattice = {scores, moves, seed % 3 ? 0 : (size_t)(labels * labels), length, labels, skipped};
    static Outputs paths;
    paths.count = 0;
    list_paths(&lattice, &paths);

    SeqFound found = {0};
    cr_assert(seq_crf_search(&lattice, 7, true, &found));
    for (int i = 0; i < length * labels; i++) {
      double marginal = 0;
      for (int p = 0; p < paths.count && !skipped[i / labels]; p++)
        marginal += paths.each[p].chance * (paths.each[p].tokens[i / labels] == i % labels);
      cr_expect_float_eq(found.each->probabilities[i], marginal, 1e-6);
    }
    expect_best(&found, &paths, 7);
    Output worst = paths.each[paths.count - 1];
    cr_expect_float_eq(seq_crf_log_probability(&lattice, worst.tokens), log(worst.chance), 1e-6);
  }
}

static Output collapse(Output path) {
  Output text = {.chance = path.chance};
  for (int at = 0; at < path.length; at++)
    if (path.tokens[at] != SEQ_BLANK && (at == 0 || path.tokens[at] != path.tokens[at - 1]))
      text.tokens[text.length++] = path.tokens[at];
  return text;
}

static void normalise(float *row, int width) {
  double total = 0;
  for (int i = 0; i < width; i++) total += exp((double)row[i]);
  for (int i = 0; i < width; i++) row[i] -= (float)log(total);
}

Test(decoders, ctc_gives_the_best_path_and_with_a_wide_beam_the_best_texts) {
  int differing = 0;
  for (uint32_t seed = 0; seed < SEEDS; seed++) {
    int length = (int)seed % (LONGEST + 1), width = 2 + ((int)seed / (LONGEST + 1) % (WIDEST - 1));
    float chances[LONGEST * WIDEST];
    fill(chances, LONGEST * WIDEST, seed);
    for (int at = 0; at < length; at++) normalise(chances + ((size_t)at * (size_t)width), width);
    static Outputs texts;
    texts.count = 0;
    Output best = {0};
    for (int number = 0; number < (int)pow(width, length); number++) {
      Output path = nth_path(number, length, width);
      path.chance = 1;
      for (int at = 0; at < length; at++) path.chance *= exp((double)chances[(at * width) + path.tokens[at]]);
      add_chance(&texts, collapse(path));
      if (path.chance > best.chance) best = collapse(path);
    }
    rank(&texts);
    differing += memcmp(&best, texts.each, offsetof(Output, chance)) != 0;

    SeqFrames frames = {chances, length, width};
    SeqFound found = {0};
    cr_assert(seq_ctc_search(frames, &(SeqSearch){0}, 1, &found));
    expect_output(found.each, best);
    seq_found_release(&found);
    cr_assert(seq_ctc_search(frames, &(SeqSearch){.beam = MOST_PATHS}, 7, &found));
    expect_best(&found, &texts, 7);
    for (const Output *text = texts.each; text < texts.each + texts.count; text++) {
      SeqField field = {.tokens = text->tokens, .length = text->length};
      cr_expect_float_eq(seq_ctc_log_probability(frames, field), log(text->chance), 1e-5);
      cr_expect_leq(seq_ctc_least_frames(field), length);
    }
  }
  cr_expect_gt(differing, 0, "no case tells a prefix search from the best path");
}

// Every path is as likely as any other, so the wanted values are counts.
Test(decoders, long_sequences_do_not_underflow) {
  enum { LENGTH = 20000, WIDTH = 3 };
  static float numbers[LENGTH * WIDTH], moves[WIDTH * WIDTH];
  static int32_t zeros[LENGTH];
  for (int i = 0; i < LENGTH * WIDTH; i++) numbers[i] = -1.0F;
  cr_expect_float_eq(seq_crf_log_probability(&(SeqLattice){numbers, moves, 0, LENGTH, WIDTH, NULL}, zeros),
                     -LENGTH * log(WIDTH), 1e-4);
  cr_expect_float_eq(
      seq_ctc_log_probability((SeqFrames){numbers, LENGTH, WIDTH}, (SeqField){.tokens = zeros, .length = 1}),
      log(LENGTH * (LENGTH + 1.0) / 2) - LENGTH, 1e-4);
}
