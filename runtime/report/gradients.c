// How much of a gradient is left after it has gone back k positions through a loop of states.
//
// A run gives all of a loop's states a gradient of random signs at one position. What arrives at each state
// is measured against what that state was given, and the runs are summed up by their median and deciles.
#include "common/json.h"
#include "report/parts.h"
#include "report/report.h"
#include "seq/random.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST_RUNS = 4, MOST_RUNS = 64, MOST_DISTANCES = 1024 };

// Not the last position alone, where a model may have learnt that nothing matters any more. Products with
// these are exact, so the kernels find the same position.
static const float anchors[] = {1, 0.75F, 0.875F, 0.5F};

typedef struct {
  float *exponents; // of 10, by distance. Infinite once a float cannot hold the gradient
  int32_t count;
} Decay;

typedef struct {
  const SeqSurvey *survey;
  SeqParts states;
  int32_t run_count;
  Decay *decays; // [states][runs]
} Tracing;

static double norm_at(const SeqView *view, int64_t position) {
  int64_t rows = seq_view_rows_within(view, 1), width = seq_view_width(view);
  double squares = 0;
  for (const float *row = view->rows + (position * rows * view->stride); rows > 0;
       rows--, row += view->stride)
    for (int64_t i = 0; i < width; i++) squares += (double)row[i] * row[i];
  return isnan(squares) ? INFINITY : sqrt(squares);
}

// Each word is a loop of its own, with its own anchor. The longest goes furthest back.
static SeqStretch find_longest_word(const SeqField *spelling) {
  SeqStretch longest = {0};
  for (SeqStretch word = {.end = -1}; word.end + 1 < spelling->length;) {
    word = seq_word_around(spelling, word.end + 1);
    if (word.end - word.first > longest.end - longest.first) longest = word;
  }
  return longest;
}

static bool measure_decay(Decay *decay, const SeqView *view, const SeqField *spelling, float anchor) {
  if (seq_view_rows_within(view, 0) == 0) return true;
  SeqStretch loop = spelling ? find_longest_word(spelling) : (SeqStretch){0, view->lengths[0]};
  int32_t length = loop.end - loop.first, start = (int32_t)(anchor * (float)(length - 1));
  if (length == 0 || start >= length) return true; // so long that a float has rounded it up
  double given = norm_at(view, loop.first + start);
  int32_t count = start < MOST_DISTANCES ? start + 1 : MOST_DISTANCES;
  if (!(decay->exponents = malloc((size_t)count * sizeof(float)))) return false;
  for (; decay->count < count; decay->count++) {
    float exponent = (float)log10(norm_at(view, loop.first + start - decay->count) / given);
    decay->exponents[decay->count] = isnan(exponent) ? INFINITY : exponent;
  }
  return true;
}

static void trace_share(void *context, int32_t thread) {
  const Tracing *tracing = context;
  const SeqSurvey *survey = tracing->survey;
  const SeqShards *shards = survey->subject->shards;
  SeqShard *shard = &shards->each[thread];
  SeqView *views = calloc((size_t)tracing->states.count, sizeof *views);
  bool ok = views && (!shards->weights->model->foreign_count || shard->gradient.floats ||
                      seq_block_of_zeros(&shard->gradient, shards->weights->length));
  for (int32_t run = thread; ok && run < tracing->run_count; run += shards->count) {
    float anchor = anchors[run % LEAST_RUNS];
    const SeqExample *example = &seq_kept_example_at(&survey->sample, run % survey->sample.count)->example;
    ok = seq_machine_trace(shard->machine, example, seq_subkey(survey->subject->random_key, (uint32_t)run),
                           anchor, shard->gradient.floats, tracing->states.wanted, views);
    for (int32_t state = 0; ok && state < tracing->states.count; state++)
      ok = measure_decay(&tracing->decays[((size_t)state * MOST_RUNS) + (size_t)run], &views[state],
                         seq_view_spelling(&views[state], shards->weights->model, example), anchor);
  }
  shard->failed = !ok;
  free(views);
}

static int compare_floats(const void *left, const void *right) {
  float a = *(const float *)left, b = *(const float *)right;
  return (a > b) - (a < b);
}

// What one step back is, unless it is a position of the data.
static bool put_step(json_t *entry, const SeqModel *model, const SeqNamed *state, SeqError *error) {
  const SeqPlan *plan = &model->plans[SEQ_PLAN_TRACE];
  SeqFraming along = seq_framing_of(model, plan->spaces[plan->buffers[state->buffer].space].sequences[0]);
  return (along.hop == 1 || seq_put(entry, "hop", json_integer(along.hop), error)) &&
         (!model->ports[along.port].is_nested || seq_put(entry, "within_words", json_true(), error));
}

// The curve ends where too few runs are long enough, or where most have left the range of a float.
static bool add_state(json_t *states, const Tracing *tracing, int32_t state, SeqError *error) {
  const Decay *decays = &tracing->decays[(size_t)state * MOST_RUNS];
  json_t *low = json_array(), *median = json_array(), *high = json_array(), *reached = json_array();
  json_t *entry =
      json_pack("{ss si so so so so sn}", "path", tracing->states.wanted[state]->path, "runs",
                tracing->run_count, "low", low, "median", median, "high", high, "reached", reached, "ending");
  bool ok = seq_append(states, entry, error) && put_step(entry, tracing->survey->subject->vocabularies->model,
                                                         tracing->states.wanted[state], error);
  for (int32_t distance = 0; ok; distance++) {
    float found[MOST_RUNS];
    int32_t count = 0;
    for (int32_t run = 0; run < tracing->run_count; run++)
      if (distance < decays[run].count) found[count++] = decays[run].exponents[distance];
    if (count <= tracing->run_count / 16) break;
    qsort(found, (size_t)count, sizeof *found, compare_floats);
    float middle = found[count / 2];
    if (isinf(middle)) return seq_put(entry, "ending", json_string(middle < 0 ? "zero" : "overflow"), error);
    ok = seq_append(low, json_finite(found[count / 10]), error) &&
         seq_append(median, json_real(middle), error) &&
         seq_append(high, json_finite(found[count - 1 - (count / 10)]), error) &&
         seq_append(reached, json_integer(count), error);
  }
  return ok;
}

bool seq_report_gradients(json_t *report, const SeqSurvey *survey, SeqError *error) {
  SeqShards *shards = survey->subject->shards;
  int32_t runs = survey->sample.count;
  Tracing tracing = {survey, .run_count = runs < LEAST_RUNS  ? LEAST_RUNS
                                          : runs < MOST_RUNS ? runs
                                                             : MOST_RUNS};
  json_t *states = json_array();
  bool ok = seq_put(report, "states", states, error) &&
            (seq_parts_list(&tracing.states, shards->weights->model, 1 << SEQ_PART_STATE) ||
             seq_out_of_memory(error));
  size_t count = (size_t)tracing.states.count * MOST_RUNS;
  if (ok && count) {
    tracing.decays = calloc(count, sizeof(Decay));
    ok = (tracing.decays && seq_shards_prepare_training(shards)) || seq_out_of_memory(error);
    if (ok) seq_pool_run(shards->pool, shards->count, trace_share, &tracing);
    ok = ok && seq_shards_succeeded(shards, shards->count, error);
    for (int32_t state = 0; ok && state < tracing.states.count; state++)
      ok = add_state(states, &tracing, state, error);
  }
  for (size_t i = 0; tracing.decays && i < count; i++) free(tracing.decays[i].exponents);
  free(tracing.decays);
  seq_parts_release(&tracing.states);
  return ok;
}
