#include "core/crf.h"

#include "core/candidates.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const float *scores_at(const SeqLattice *lattice, int32_t at) {
  return lattice->scores + ((size_t)at * (size_t)lattice->labels);
}

static double move_to(const SeqLattice *lattice, int32_t at, int32_t from, int32_t to) {
  return lattice
      ->moves[((size_t)at * lattice->moves_stride) + ((size_t)from * (size_t)lattice->labels) + (size_t)to];
}

// The nearest position in that direction that is not skipped, which is outside the lattice if there is none.
static int32_t step_from(const SeqLattice *lattice, int32_t at, int32_t direction) {
  do at += direction;
  while (at >= 0 && at < lattice->length && lattice->skipped && lattice->skipped[at]);
  return at;
}

// Probabilities

static double log_sum(const double *terms, int32_t count) {
  double largest = -INFINITY, sum = 0;
  for (int32_t i = 0; i < count; i++) largest = fmax(largest, terms[i]);
  for (int32_t i = 0; i < count && largest > -INFINITY; i++) sum += exp(terms[i] - largest);
  return largest + log(sum);
}

// For each position and label, the log of the total of all paths that reach it in this direction, with its
// own score. A spare row follows. NULL when memory runs out.
static double *sum_paths(const SeqLattice *lattice, int32_t direction) {
  size_t labels = (size_t)lattice->labels;
  double *sums = calloc(((size_t)lattice->length + 1) * labels, sizeof *sums);
  if (!sums) return NULL;
  double *terms = sums + ((size_t)lattice->length * labels);
  for (int32_t before = -1, at = step_from(lattice, direction > 0 ? -1 : lattice->length, direction);
       at >= 0 && at < lattice->length; before = at, at = step_from(lattice, at, direction))
    for (int32_t label = 0; label < lattice->labels; label++) {
      for (int32_t other = 0; before >= 0 && other < lattice->labels; other++)
        terms[other] =
            sums[((size_t)before * labels) + (size_t)other] +
            (direction > 0 ? move_to(lattice, at, other, label) : move_to(lattice, before, label, other));
      sums[((size_t)at * labels) + (size_t)label] =
          scores_at(lattice, at)[label] + (before < 0 ? 0 : log_sum(terms, lattice->labels));
    }
  return sums;
}

static double log_total(const SeqLattice *lattice, const double *forward) {
  int32_t last = step_from(lattice, lattice->length, -1);
  return last < 0 ? 0 : log_sum(forward + ((size_t)last * (size_t)lattice->labels), lattice->labels);
}

static double score_path(const SeqLattice *lattice, const int32_t *path) {
  double score = 0;
  for (int32_t before = -1, at = step_from(lattice, -1, 1); at < lattice->length;
       before = at, at = step_from(lattice, at, 1))
    score +=
        scores_at(lattice, at)[path[at]] + (before < 0 ? 0 : move_to(lattice, at, path[before], path[at]));
  return score;
}

// Scores that are not numbers make every path impossible.
static double log_share(double score, double total) {
  return isnan(score - total) ? -INFINITY : score - total;
}

double seq_crf_log_probability(const SeqLattice *lattice, const int32_t *path) {
  double *forward = sum_paths(lattice, 1);
  double result = forward ? log_share(score_path(lattice, path), log_total(lattice, forward)) : NAN;
  free(forward);
  return result;
}

static float *find_marginals(const SeqLattice *lattice, const double *forward) {
  size_t labels = (size_t)lattice->labels;
  double *backward = sum_paths(lattice, -1), total = log_total(lattice, forward);
  float *marginals = backward ? calloc(((size_t)lattice->length * labels) + 1, sizeof *marginals) : NULL;
  for (int32_t at = step_from(lattice, -1, 1); marginals && at < lattice->length;
       at = step_from(lattice, at, 1))
    for (size_t i = (size_t)at * labels; i < ((size_t)at + 1) * labels; i++)
      marginals[i] = (float)exp(log_share(forward[i] + backward[i] - lattice->scores[i], total));
  free(backward);
  return marginals;
}

static float *copy_marginals(const SeqLattice *lattice, const float *marginals) {
  size_t bytes = (((size_t)lattice->length * (size_t)lattice->labels) + 1) * sizeof *marginals;
  float *copy = malloc(bytes);
  return copy ? memcpy(copy, marginals, bytes) : NULL;
}

// The best paths

// Each position has a list for each label, of the best paths that end there. A candidate names the label and
// the rank of the path that it extends. One more list ends the paths.
typedef struct {
  const SeqLattice *lattice;
  int32_t count;
  SeqCandidate *candidates; // [length * labels + 1][count]
  int32_t *counts;
} Viterbi;

static size_t list_at(const Viterbi *v, int32_t at, int32_t label) {
  return ((size_t)at * (size_t)v->lattice->labels) + (size_t)label;
}

// `at` is the length for the last list.
static void fill_list(const Viterbi *v, int32_t before, int32_t at, int32_t label) {
  const SeqLattice *lattice = v->lattice;
  SeqShortlist list = {v->candidates + (list_at(v, at, label) * (size_t)v->count), 0, v->count};
  double own = at < lattice->length ? scores_at(lattice, at)[label] : 0;
  if (before < 0) seq_shortlist_offer(&list, (SeqCandidate){own, 0, 0});
  for (int32_t from = 0; before >= 0 && from < lattice->labels; from++) {
    double gain = own + (at < lattice->length ? move_to(lattice, at, from, label) : 0);
    const SeqCandidate *paths = v->candidates + (list_at(v, before, from) * (size_t)v->count);
    for (int32_t rank = 0; rank < v->counts[list_at(v, before, from)]; rank++)
      seq_shortlist_offer(&list,
                          (SeqCandidate){log_share(paths[rank].log_probability + gain, 0), from, rank});
  }
  seq_shortlist_sort(&list);
  v->counts[list_at(v, at, label)] = list.count;
}

static bool trace(const Viterbi *v, SeqCandidate end, double total, SeqHypothesis *hypothesis) {
  const SeqLattice *lattice = v->lattice;
  int32_t *path = calloc((size_t)lattice->length + 1, sizeof *path);
  double log_probability = log_share(end.log_probability, total);
  *hypothesis =
      (SeqHypothesis){{.tokens = path, .length = lattice->length}, log_probability, .score = log_probability};
  for (int32_t at = step_from(lattice, lattice->length, -1); path && at >= 0;
       at = step_from(lattice, at, -1)) {
    path[at] = end.hypothesis;
    end = v->candidates[(list_at(v, at, end.hypothesis) * (size_t)v->count) + (size_t)end.token];
  }
  return path;
}

bool seq_crf_search(const SeqLattice *lattice, int32_t count, bool keeps_marginals, SeqFound *found) {
  Viterbi v = {lattice, seq_count_paths(lattice->length, lattice->labels, count), NULL, NULL};
  size_t last = list_at(&v, lattice->length, 0);
  v.candidates = calloc(last + 1, (size_t)v.count * sizeof *v.candidates);
  v.counts = calloc(last + 1, sizeof *v.counts);
  found->each = calloc((size_t)v.count, sizeof *found->each);
  double *forward = sum_paths(lattice, 1);
  bool ok = v.candidates && v.counts && found->each && forward;

  int32_t before = -1;
  for (int32_t at = step_from(lattice, -1, 1); ok && at < lattice->length;
       before = at, at = step_from(lattice, at, 1))
    for (int32_t label = 0; label < lattice->labels; label++) fill_list(&v, before, at, label);
  if (ok) fill_list(&v, before, lattice->length, 0);
  for (int32_t rank = 0; ok && rank < v.counts[last]; rank++) {
    SeqCandidate end = v.candidates[(last * (size_t)v.count) + (size_t)rank];
    if (rank > 0 && end.log_probability == -INFINITY) break;
    SeqHypothesis *hypothesis = &found->each[found->count++];
    ok = trace(&v, end, log_total(lattice, forward), hypothesis);
    if (!ok || !keeps_marginals) continue;
    hypothesis->probabilities =
        rank ? copy_marginals(lattice, found->each->probabilities) : find_marginals(lattice, forward);
    ok = hypothesis->probabilities;
  }
  free(v.candidates);
  free(v.counts);
  free(forward);
  return ok;
}
