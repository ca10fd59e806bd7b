#include "report/survey.h"

#include "data/corpus.h"
#include "data/feed.h"
#include "seq/random.h"
#include "train/inference.h"
#include "train/series.h"

#include <math.h>
#include <stdlib.h>

// Kept examples

// Copies the fields. It starts with one holder. NULL when memory runs out.
static SeqKeptExample *kept_example_new(const SeqModel *model, const SeqField *fields, uint32_t id) {
  size_t head = sizeof(SeqKeptExample) + ((size_t)model->port_count * sizeof(SeqField)), total = head;
  for (int32_t port = 0; port < model->port_count; port++)
    total += (size_t)(fields[port].length * seq_position_bytes(&model->ports[port])) *
             (fields[port].missing ? 2 : 1);
  SeqKeptExample *kept = malloc(total);
  if (!kept) return NULL;
  *kept = (SeqKeptExample){.example = {kept->fields, .id = id}, .start = -1, .holder_count = 1};
  char *values = (char *)kept + head;
  for (int32_t port = 0; port < model->port_count; port++) {
    size_t bytes = (size_t)(fields[port].length * seq_position_bytes(&model->ports[port]));
    if (bytes) memcpy(values, fields[port].tokens, bytes);
    kept->fields[port] = (SeqField){.tokens = (const int32_t *)values, .length = fields[port].length};
    values += bytes;
    if (!fields[port].missing) continue;
    kept->fields[port].missing = memcpy(values, fields[port].missing, bytes / sizeof(float));
    values += bytes;
  }
  return kept;
}

// Frees it once its last holder lets go.
static void kept_example_drop(SeqKeptExample *kept) {
  if (!kept || --kept->holder_count > 0) return;
  seq_output_free(&kept->prediction);
  free(kept->times);
  free(kept->group);
  free(kept);
}

bool seq_kept_example_predict(SeqKeptExample *kept, const SeqSubject *subject, SeqError *error) {
  if (kept->is_predicted) return true;
  const SeqModel *model = subject->vocabularies->model;
  int32_t output = seq_output_port(model);
  SeqSearch search = subject->search;
  search.takes_length = kept->has_output && !seq_port_has_tokens(&model->ports[output]);
  kept->is_predicted = true;
  if (!seq_machine_predict(subject->shards->each->machine, (SeqBatch){&kept->example, 1, subject->random_key},
                           search, &kept->prediction))
    return seq_fail(error, SEQ_NO_MEMORY, SEQ_EXAMPLE_TOO_LARGE);
  if (!kept->has_output) kept->fields[output] = kept->prediction;
  return true;
}

// The same for a prediction that has been made already, which it copies. False when memory runs out.
static bool kept_example_keep_prediction(SeqKeptExample *kept, const SeqModel *model, SeqField prediction) {
  int32_t output = seq_output_port(model);
  size_t bytes = (size_t)(prediction.length * seq_position_bytes(&model->ports[output]));
  float *numbers = malloc(bytes + 1);
  if (!numbers) return false;
  kept->prediction =
      (SeqField){.numbers = memcpy(numbers, prediction.numbers, bytes), .length = prediction.length};
  kept->is_predicted = true;
  if (!kept->has_output) kept->fields[output] = kept->prediction;
  return true;
}

// On its longest axis.
static int32_t kept_example_length(const SeqKeptExample *kept, const SeqModel *model) {
  int32_t longest = 0;
  for (int32_t port = 0; port < model->port_count; port++) {
    int32_t length = seq_position_count(model, &kept->example, port);
    if (length > longest) longest = length;
  }
  return longest;
}

// The survey

enum {
  MOST_WORST = 12,
  MOST_SAMPLED = 512,
  // A stream, or a sequence longer than this that looks only back, is cut into passages.
  LONGEST_WHOLE = 4096,
  PASSAGE = 512,
  BLOCK_POSITIONS = 1 << 16, // that are scored together
  // The sample has `sample_work` over the count of weights for its positions, within these bounds.
  LEAST_SAMPLE_POSITIONS = 1 << 11,
  MOST_SAMPLE_POSITIONS = 1 << 16,
};

static const double sample_work = 4e9;

// Keeping

static void cut_back(SeqKeptExamples *examples, int32_t count) {
  while (examples->count > count) kept_example_drop(seq_kept_example_at(examples, --examples->count));
  examples->list.length = (size_t)examples->count * sizeof(SeqKeptExample *);
}

static void release(SeqKeptExamples *examples) {
  cut_back(examples, 0);
  seq_bytes_release(&examples->list);
}

typedef double Priority(const SeqKeptExample *kept);

static double by_arrival(const SeqKeptExample *kept) { return -(double)kept->example.id; }
static double by_lot(const SeqKeptExample *kept) { return seq_subkey(0, kept->example.id); }
static double by_loss(const SeqKeptExample *kept) { return isnan(kept->loss) ? INFINITY : kept->loss; }

// The list keeps the `most` of the highest priority, in that order.
static bool offer(SeqKeptExamples *examples, SeqKeptExample *kept, Priority *priority, int32_t most) {
  int32_t place = examples->count;
  while (place > 0 && priority(seq_kept_example_at(examples, place - 1)) < priority(kept)) place--;
  if (!seq_bytes_append(&examples->list, &kept, sizeof kept)) return false;
  SeqKeptExample **items = examples->list.data;
  memmove(items + place + 1, items + place, (size_t)(examples->count++ - place) * sizeof *items);
  items[place] = kept;
  kept->holder_count++;
  cut_back(examples, most);
  return true;
}

// Scoring

typedef struct {
  SeqSurvey *survey;
  const SeqModel *model;
  SeqKeptExamples unscored;
  int64_t unscored_positions;
  SeqBytes *held; // [ports], of an example that is yet to be taken. Then as many again, for what is missing
  SeqBytes times;
  SeqText group;
  SeqField *fields; // [ports]
  int64_t taken;    // of its positions
  bool has_output;
  SeqBytes state;      // that its last passage left, in scoring
  SeqSeriesRun series; // and in prediction
} Surveyor;

static bool count_score(Surveyor *surveyor, SeqKeptExample *kept, SeqScore score, SeqError *error) {
  SeqSurvey *survey = surveyor->survey;
  SeqLoss loss = {score.loss, seq_loss_terms(surveyor->model, &kept->example)};
  kept->loss = seq_loss_mean(loss);
  survey->loss = seq_loss_plus(survey->loss, loss);
  survey->hits += score.hits;
  survey->positions += seq_known_positions(surveyor->model, &kept->example);
  return offer(&survey->worst, kept, by_loss, MOST_WORST) || seq_out_of_memory(error);
}

// A passage goes on from the state that the one before it left, as in `eval` and `predict`.
static bool score_passage(Surveyor *surveyor, SeqKeptExample *kept, SeqError *error) {
  const SeqSubject *subject = surveyor->survey->subject;
  SeqExample part = kept->example;
  SeqWindow window = {.count = kept_example_length(kept, surveyor->model)};
  if (!seq_extend_state(&surveyor->state, subject->shards->weights, SEQ_PLAN_EVAL_WINDOW, &part, kept->start,
                        window.count))
    return seq_lacks_memory(subject->shards->weights, &surveyor->model->plans[SEQ_PLAN_EVAL_WINDOW],
                            SEQ_EXAMPLE_TOO_LARGE, error);
  window.state = surveyor->state.data;
  part.window = &window;
  SeqScore score;
  return seq_machine_score(subject->shards->each->machine, (SeqBatch){&part, 1, subject->random_key}, &score)
             ? count_score(surveyor, kept, score, error)
             : seq_lacks_memory(subject->shards->weights, NULL, SEQ_EXAMPLE_TOO_LARGE, error);
}

static bool predict_passage(Surveyor *surveyor, SeqKeptExample *kept, SeqError *error) {
  SeqField output;
  surveyor->series.position = kept->start;
  return seq_series_predict(&surveyor->series, &kept->example, &output, error) &&
         (kept_example_keep_prediction(kept, surveyor->model, output) || seq_out_of_memory(error));
}

static bool score_block(Surveyor *surveyor, SeqError *error) {
  SeqSurvey *survey = surveyor->survey;
  int32_t count = surveyor->unscored.count;
  SeqExample *examples = calloc((size_t)count + 1, sizeof *examples);
  SeqScore *scores = calloc((size_t)count + 1, sizeof *scores);
  bool ok = (examples && scores) || seq_out_of_memory(error);
  for (int32_t i = 0; ok && i < count; i++)
    examples[i] = seq_kept_example_at(&surveyor->unscored, i)->example;
  ok = ok && seq_score_all(survey->subject->shards, (SeqBatch){examples, count, survey->subject->random_key},
                           survey->batch_size, scores, error);
  for (int32_t i = 0; ok && i < count; i++)
    ok = count_score(surveyor, seq_kept_example_at(&surveyor->unscored, i), scores[i], error);
  free(examples);
  free(scores);
  cut_back(&surveyor->unscored, 0);
  surveyor->unscored_positions = 0;
  return ok;
}

// Takes the times from `first` on.
static bool place_kept_example(const Surveyor *surveyor, SeqKeptExample *kept, int64_t first) {
  int64_t count = (int64_t)(surveyor->times.length / sizeof(SeqTime)) - first;
  kept->time_count = kept->start >= 0 && count > PASSAGE ? PASSAGE : count;
  size_t bytes = (size_t)kept->time_count * sizeof(SeqTime);
  if (count > 0 && !(kept->times = malloc(bytes))) return false;
  if (count > 0) memcpy(kept->times, (const SeqTime *)surveyor->times.data + first, bytes);
  return !surveyor->group.length || (kept->group = strndup(surveyor->group.start, surveyor->group.length));
}

// Of the surveyor's fields.
static bool add_kept_example(Surveyor *surveyor, int64_t start, SeqError *error) {
  SeqSurvey *survey = surveyor->survey;
  SeqKeptExample *kept =
      kept_example_new(surveyor->model, surveyor->fields, (uint32_t)survey->passage_count++);
  if (!kept) return seq_out_of_memory(error);
  survey->example_count += start <= 0;
  kept->number = survey->example_count;
  kept->start = start;
  kept->has_output = surveyor->has_output;
  surveyor->unscored_positions += 1 + kept_example_length(kept, surveyor->model);
  bool is_passage = start >= 0, is_batched = kept->has_output && !is_passage;
  bool ok = (place_kept_example(surveyor, kept, is_passage ? start - surveyor->taken : 0) &&
             offer(&survey->first, kept, by_arrival, survey->first_count) &&
             offer(&survey->sample, kept, by_lot, MOST_SAMPLED) &&
             (!is_batched || offer(&surveyor->unscored, kept, by_arrival, INT32_MAX))) ||
            seq_out_of_memory(error);
  if (ok && is_passage)
    ok = (!kept->has_output || score_passage(surveyor, kept, error)) &&
         (!seq_predicts_in_parts(surveyor->model) || predict_passage(surveyor, kept, error));
  kept_example_drop(kept);
  return ok && (surveyor->unscored_positions < BLOCK_POSITIONS || score_block(surveyor, error));
}

// Passages

static int32_t output_axis(const SeqModel *model) { return model->ports[seq_output_port(model)].axis; }

static bool may_cut(const SeqModel *model) {
  for (int32_t port = 0; port < model->port_count; port++)
    if (model->ports[port].axis >= 0 && model->ports[port].axis != output_axis(model)) return false;
  return output_axis(model) >= 0 && !model->window_obstacle &&
         !seq_port_has_end(model, seq_output_port(model));
}

static int64_t count_held(const Surveyor *surveyor, int32_t port) {
  return (int64_t)surveyor->held[port].length / seq_position_bytes(&surveyor->model->ports[port]);
}

// Each part repeats the ports that are no sequence.
static bool hold(Surveyor *surveyor, SeqRecord record) {
  surveyor->has_output = record.has_output;
  for (int32_t index = 0; index < surveyor->model->port_count; index++) {
    const SeqPort *port = &surveyor->model->ports[index];
    SeqField field = record.fields[index];
    SeqBytes *values = &surveyor->held[index], *missing = values + surveyor->model->port_count;
    size_t count = (size_t)field.length * (size_t)port->width;
    if (port->axis < 0) values->length = missing->length = 0;
    if (!seq_bytes_append(values, field.tokens, count * sizeof(float)) || !seq_bytes_reserve(missing, count))
      return false;
    for (size_t at = 0; at < count; at++)
      ((uint8_t *)missing->data)[missing->length++] = !seq_is_known(&field, at);
  }
  return true;
}

static void point_at(Surveyor *surveyor, int64_t first, int64_t most) {
  for (int32_t index = 0; index < surveyor->model->port_count; index++) {
    const SeqPort *port = &surveyor->model->ports[index];
    int64_t held = count_held(surveyor, index), skipped = port->axis >= 0 && held ? first : 0;
    surveyor->fields[index] = (SeqField){
        .tokens = held ? (const int32_t *)surveyor->held[index].data + (skipped * port->width) : NULL,
        .length = (int32_t)(held - skipped < most ? held - skipped : most),
        .missing = held ? (const uint8_t *)surveyor->held[surveyor->model->port_count + index].data +
                              (skipped * port->width)
                        : NULL};
  }
}

static bool take_passages(Surveyor *surveyor, bool ends, SeqError *error) {
  const SeqModel *model = surveyor->model;
  int64_t held = count_held(surveyor, output_axis(model)), first = 0;
  bool is_whole = !seq_is_continuous(model) && surveyor->taken == 0 && held <= LONGEST_WHOLE;
  if (is_whole && !ends) return true;
  for (; !is_whole && (held - first >= PASSAGE || (ends && first < held)); first += PASSAGE) {
    point_at(surveyor, first, PASSAGE);
    if (!add_kept_example(surveyor, surveyor->taken + first, error)) return false;
  }
  point_at(surveyor, 0, held + 1);
  if (is_whole && !add_kept_example(surveyor, -1, error)) return false;
  surveyor->taken = ends ? 0 : surveyor->taken + first;
  for (int32_t index = 0; index < model->port_count; index++) {
    size_t gone = ends                           ? SIZE_MAX
                  : model->ports[index].axis < 0 ? 0
                                                 : (size_t)(first * model->ports[index].width);
    seq_bytes_drop(&surveyor->held[index], ends ? gone : gone * sizeof(float));
    seq_bytes_drop(&surveyor->held[model->port_count + index], gone);
  }
  seq_bytes_drop(&surveyor->times, ends ? SIZE_MAX : (size_t)first * sizeof(SeqTime));
  return true;
}

static bool take_record(Surveyor *surveyor, SeqRecord record, bool ends, SeqError *error) {
  const SeqModel *model = surveyor->model;
  if (!seq_bytes_append(&surveyor->times, record.times, (size_t)record.time_count * sizeof(SeqTime)))
    return seq_out_of_memory(error);
  if (may_cut(model) && !surveyor->survey->subject->horizon)
    return (hold(surveyor, record) || seq_out_of_memory(error)) &&
           take_passages(surveyor, ends && !seq_is_continuous(model), error);
  memcpy(surveyor->fields, record.fields, (size_t)model->port_count * sizeof(SeqField));
  surveyor->has_output = record.has_output;
  bool ok = add_kept_example(surveyor, -1, error);
  surveyor->times.length = 0;
  return ok;
}

// The whole

static bool read_data(Surveyor *surveyor, SeqSource source, SeqError *error) {
  const SeqModel *model = surveyor->model;
  SeqFeed *feed =
      seq_feed_open(source, seq_has_input(model) ? SEQ_FOR_INSPECTION : SEQ_FOR_SCORING,
                    surveyor->survey->subject->vocabularies, may_cut(model) && !source.cut.segment, error);
  bool ok = feed;
  for (SeqRead read = SEQ_READ_BLANK; ok && read != SEQ_READ_END;) {
    SeqRecord record;
    read = seq_feed_next(feed, true, &record, error);
    bool has_record = read == SEQ_READ_ONE || read == SEQ_READ_PART;
    surveyor->group = has_record && seq_feed_traits(feed)->facts.group ? record.origin : (SeqText){0};
    ok = has_record ? take_record(surveyor, record, read == SEQ_READ_ONE, error) : read != SEQ_READ_FAILED;
  }
  if (feed) surveyor->survey->time_style = seq_feed_traits(feed)->time_style;
  if (feed)
    memcpy(surveyor->survey->time_name, seq_feed_traits(feed)->time_name, sizeof surveyor->survey->time_name);
  seq_feed_close(feed);
  return ok && (!seq_is_continuous(model) || take_passages(surveyor, true, error)) &&
         score_block(surveyor, error) &&
         (surveyor->survey->example_count > 0 ||
          seq_fail(error, SEQ_BAD_DATA, "%s holds no examples", seq_file_name(source.path)));
}

static bool settle_sample(SeqSurvey *survey, SeqError *error) {
  const SeqSubject *subject = survey->subject;
  double left = fmin(fmax(sample_work / (double)(subject->parameter_count + 1), LEAST_SAMPLE_POSITIONS),
                     MOST_SAMPLE_POSITIONS);
  int32_t count = 0;
  for (; count < survey->sample.count && left > 0; count++) {
    SeqKeptExample *kept = seq_kept_example_at(&survey->sample, count);
    if (!kept->has_output && !seq_kept_example_predict(kept, subject, error)) return false;
    left -= kept_example_length(kept, subject->vocabularies->model);
  }
  cut_back(&survey->sample, count);
  return true;
}

bool seq_survey_data(SeqSurvey *survey, SeqSource source, SeqError *error) {
  const SeqModel *model = survey->subject->vocabularies->model;
  Surveyor surveyor = {
      survey, model, .held = calloc(2 * (size_t)model->port_count, sizeof(SeqBytes)),
      .fields = calloc((size_t)model->port_count, sizeof(SeqField)),
      .series = {.shards = survey->subject->shards, .random_key = survey->subject->random_key}};
  bool ok = ((surveyor.held && surveyor.fields) || seq_out_of_memory(error)) &&
            read_data(&surveyor, source, error) && settle_sample(survey, error);
  for (int32_t port = 0; surveyor.held && port < 2 * model->port_count; port++)
    seq_bytes_release(&surveyor.held[port]);
  free(surveyor.held);
  free(surveyor.fields);
  seq_bytes_release(&surveyor.state);
  seq_bytes_release(&surveyor.times);
  seq_series_release(&surveyor.series);
  release(&surveyor.unscored);
  return ok;
}

bool seq_survey_samples(SeqSurvey *survey, int32_t count, SeqError *error) {
  Surveyor surveyor = {survey, survey->subject->vocabularies->model, .fields = &(SeqField){.length = 0}};
  bool ok = true;
  for (int32_t i = 0; ok && i < count; i++) ok = add_kept_example(&surveyor, -1, error);
  release(&surveyor.unscored);
  return ok && settle_sample(survey, error);
}

void seq_survey_release(SeqSurvey *survey) {
  release(&survey->first);
  release(&survey->worst);
  release(&survey->sample);
}
