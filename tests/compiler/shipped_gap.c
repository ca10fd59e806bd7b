// How far what a library's caller has printed is from the reference evaluator.
#include "compiler/callers.h"
#include "compiler/shipped.h"
#include "core/ctc.h"
#include "core/logs.h"
#include "lower/stream.h"
#include "passes/streamable.h"
#include "seq/keys.h"

#include <criterion/criterion.h>
#include <math.h>

typedef struct {
  const Trial *trial;
  const Signature *signature;
  Numbers found;
  int used;
  double gap;
} Comparison;

static const double *take(Comparison *comparison, int count) {
  cr_assert_leq(comparison->used + count, comparison->found.count, "%s gives too few numbers",
                comparison->trial->path);
  comparison->used += count;
  return comparison->found.items + comparison->used - count;
}

static void compare(Comparison *comparison, double found, double wanted) {
  double gap = found == wanted ? 0 : fabs(found - wanted) / fmax(1, fabs(wanted));
  if (!(gap <= comparison->gap)) comparison->gap = isnan(gap) ? INFINITY : gap;
}

// The reference

static SeqField *copy_fields(const Comparison *c, const SeqField *fields) {
  return arena_copy(c->trial->arena, fields, (size_t)c->signature->ports.count * sizeof *fields);
}

static SeqField field_of(const Comparison *c, int port, const double *values, int length, int stride) {
  const SeqPort *about = &c->signature->ports.items[port];
  float *numbers = NEW_ARRAY(c->trial->arena, float, (length * about->width));
  int32_t *tokens = NEW_ARRAY(c->trial->arena, int32_t, length);
  for (int at = 0; at < length; at++) {
    const double *row = values + (at * stride) + (seq_middle_level(about) * about->width);
    for (int i = 0; i < about->width; i++) numbers[(at * about->width) + i] = (float)row[i];
    if (about->vocabulary >= 0) tokens[at] = (int32_t)*row;
  }
  return about->vocabulary < 0 ? (SeqField){.numbers = numbers, .length = length}
                               : (SeqField){.tokens = tokens, .length = length};
}

// With the draws that `predict` gives the first example of a file.
static Evaluation *evaluate(const Comparison *c, const SeqField *fields) {
  const Trial *trial = c->trial;
  Conditions conditions = {trial->vocabulary_sizes, trial->weights,
                           .random_key = seq_seed_key(1, SEQ_KEY_SAMPLES)};
  return evaluation_new(trial->arena, trial->model, conditions, (SeqExample){.fields = fields});
}

static Values result_in(const Comparison *c, Evaluation *v, int port, SeqResult result) {
  return evaluate_everywhere(v, *result_of(c->trial->model, port, result), NO_AXIS);
}

// Log-probabilities, a CRF's scores, quantiles or plain numbers.
static Values wanted_of(const Comparison *c, Evaluation *v, int port) {
  Values values = result_in(
      c, v, port, c->signature->ports.items[port].level_count ? SEQ_RESULT_DETAIL : SEQ_RESULT_OUTPUT);
  if (!*result_of(c->trial->model, port, SEQ_RESULT_LOG_TOTAL)) return values;
  Values totals = result_in(c, v, port, SEQ_RESULT_LOG_TOTAL);
  for (int i = 0; i < values.points * values.width; i++)
    ((double *)values.numbers)[i] -= totals.numbers[i / values.width];
  return values;
}

static void compare_all(Comparison *c, const double *found, const double *wanted, int count) {
  for (int i = 0; i < count; i++) compare(c, found[i], wanted ? wanted[i] : 0);
}

static int likeliest(Values values, int at) {
  const double *row = values.numbers + (at * values.width);
  int best = 0;
  for (int token = 1; token < values.width; token++)
    if (row[token] > row[best]) best = token;
  return best;
}

// Returns the path's log-probability.
static double compare_best_path(Comparison *c, Values chances, Numbers found) {
  double score = 0;
  int length = 0;
  for (int at = 0; at < chances.points; at++) {
    int token = likeliest(chances, at);
    score += chances.numbers[(at * chances.width) + token];
    if (token == SEQ_BLANK || (at && token == likeliest(chances, at - 1))) continue;
    compare(c, length < found.count ? found.items[length] : -1, token);
    length++;
  }
  compare(c, found.count, length);
  return score;
}

// Whole sequences

// Of all paths, as `combine` has it.
static double total_of_paths(const Comparison *c, Values scores, Values moves, int length,
                             double (*combine)(double, double)) {
  int labels = scores.width;
  double *totals = NEW_ARRAY(c->trial->arena, double, (length * labels)), total = length ? -INFINITY : 0;
  for (int at = 0; at < length; at++)
    for (int to = 0; to < labels; to++) {
      double before = at ? -INFINITY : 0;
      for (int from = 0; at && from < labels; from++)
        before = combine(before, totals[((at - 1) * labels) + from] + moves.numbers[(from * labels) + to]);
      totals[(at * labels) + to] = before + scores.numbers[(at * labels) + to];
      if (at == length - 1) total = combine(total, totals[(at * labels) + to]);
    }
  return total;
}

// These two return the score that the tokens should have. They must be as likely as any.
static double compare_crf_path(Comparison *c, Values scores, Values moves, Numbers path) {
  double score = 0;
  EACH(label, path) {
    score += scores.numbers[(label_index * scores.width) + (int)label];
    if (label_index) score += moves.numbers[((int)path.items[label_index - 1] * scores.width) + (int)label];
  }
  compare(c, score, total_of_paths(c, scores, moves, path.count, fmax));
  return score - total_of_paths(c, scores, moves, path.count, seq_add_logs);
}

// Only the lead has an end token, which may have been forced.
static double compare_tokens(Comparison *c, Values chances, Numbers tokens, bool is_lead) {
  double score = 0;
  for (int at = 0; at < (is_lead ? chances.points : tokens.count); at++) {
    const double *row = chances.numbers + (at * chances.width);
    double chosen = row[at < tokens.count ? (int)tokens.items[at] : SEQ_END_TOKEN];
    if (at < tokens.count || at < CALLER_MAX_LENGTH) compare(c, chosen, row[likeliest(chances, at)]);
    score += chosen;
  }
  return score;
}

static int floats_of_result(const Comparison *c, int port) {
  return c->signature->ports.items[port].vocabulary < 0 ? count_given(c->trial, port) : 1;
}

// The evaluator is fed the lead that the library gave, as the library was.
static void compare_prediction(Comparison *c, SeqExample example) {
  const Signature *signature = c->signature;
  Numbers *results = NEW_ARRAY(c->trial->arena, Numbers, signature->ports.count);
  for (int port = signature->input_count; port < signature->ports.count; port++) {
    int length = (int)*take(c, 1), has_score = signature->ports.items[port].vocabulary >= 0;
    results[port] = (Numbers){(double *)take(c, (length * floats_of_result(c, port)) + has_score), length, 0};
  }
  SeqField *fields = copy_fields(c, example.fields);
  Numbers lead = results[signature->lead];
  fields[signature->lead] =
      field_of(c, signature->lead, lead.items, lead.count, floats_of_result(c, signature->lead));
  Evaluation *v = evaluate(c, fields);
  for (int port = signature->input_count; port < signature->ports.count; port++) {
    const SeqPort *about = &signature->ports.items[port];
    Values wanted = wanted_of(c, v, port);
    Numbers found = results[port];
    if (about->form != SEQ_FORM_CTC)
      cr_assert_eq(found.count, about->axis == NO_AXIS ? 1 : fields[about->axis].length);
    if (about->vocabulary < 0)
      compare_all(c, found.items, wanted.numbers, found.count * wanted.width);
    else
      compare(c, found.items[found.count],
              about->form == SEQ_FORM_CTC ? compare_best_path(c, wanted, found)
              : about->form == SEQ_FORM_CRF
                  ? compare_crf_path(c, wanted, result_in(c, v, port, SEQ_RESULT_DETAIL), found)
                  : compare_tokens(c, wanted, found, port == signature->lead));
  }
}

// Streams

// At the first few lengths, at the last, and at some between that no hop divides.
static void compare_answers(Comparison *c, const SeqField *fields, int port, const double *answers,
                            int length) {
  int width = count_given(c->trial, port);
  for (int n = 0; n <= length; n++) {
    if (n > 8 && n < length && n % 13) continue;
    SeqField *so_far = copy_fields(c, fields);
    EACH(other, c->signature->ports)
      if (!is_answered(&other)) so_far[other_index].length = n;
    Values wanted = wanted_of(c, evaluate(c, so_far), port);
    const double *answer = answers + (n * width), *tokens = answers + ((length + 1) * width);
    if (c->signature->ports.items[port].form != SEQ_FORM_CTC) {
      compare_all(c, answer, wanted.numbers, width);
      continue;
    }
    Numbers text = {0};
    for (int at = 0; at < answer[0]; at++) PUSH(c->trial->arena, text, tokens[at]);
    if (answer[1] >= 0) PUSH(c->trial->arena, text, answer[1]);
    compare_best_path(c, wanted, text);
  }
}

static void compare_stream(Comparison *c, SeqExample example, Streamability stream) {
  const Signature *signature = c->signature;
  int length = example.fields[stream.axis].length, late = stream.latency < length ? stream.latency : length;
  const double **found = NEW_ARRAY(c->trial->arena, const double *, signature->ports.count);
  SeqField *fields = copy_fields(c, example.fields);
  for (int port = signature->input_count; port < signature->ports.count; port++) {
    const SeqPort *about = &signature->ports.items[port];
    int width = count_given(c->trial, port);
    found[port] = take(c, (length + is_answered(about)) * width);
    if (about->form == SEQ_FORM_CTC) take(c, (int)found[port][length * width]);
    if (about->vocabulary < 0 && !is_answered(about))
      fields[port] = field_of(c, port, found[port], length, width);
  }
  Evaluation *v = evaluate(c, fields);
  for (int port = signature->input_count; port < signature->ports.count; port++) {
    if (is_answered(&signature->ports.items[port])) {
      compare_answers(c, fields, port, found[port], length);
      continue;
    }
    Values wanted = wanted_of(c, v, port);
    compare_all(c, found[port], NULL, late * wanted.width);
    compare_all(c, found[port] + (late * wanted.width), wanted.numbers, (length - late) * wanted.width);
  }
}

double measure_gap(const Trial *trial, Shipping shipping, Numbers found) {
  Comparison comparison = {trial, trial->model->signature, found, 0, 0};
  Streamability stream = examine_for_streaming(trial->model);
  EACH(example, trial->examples)
    if (shipping.streams)
      compare_stream(&comparison, example, stream);
    else
      compare_prediction(&comparison, example);
  cr_assert(found.count > 0 && comparison.used == found.count, "%s gives %d numbers, not %d", trial->path,
            found.count, comparison.used);
  return comparison.gap;
}
