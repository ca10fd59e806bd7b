#include "report/survey.h"

#include "data/corpus.h"
#include "data/feed.h"
#include "seq/random.h"
#include "train/inference.h"
#include "train/judge.h"
#include "train/series.h"

#include <math.h>
#include <stdlib.h>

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
  while (examples->count > count) seq_kept_example_drop(seq_kept_example_at(examples, --examples->count));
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
  SeqText origin;
  SeqField *fields; // [ports]
  int64_t taken;    // of its positions
  bool has_output;
  SeqBytes state;      // that its last passage left, in scoring
  SeqSeriesRun series; // and in prediction
} Surveyor;

static bool count_score(Surveyor *surveyor, SeqKeptExample *kept, SeqScore score, SeqError *error) {
  SeqSurvey *survey = surveyor->survey;
  const SeqModel *model = surveyor->model;
  kept->terms = score.loss;
  kept->loss = seq_loss_mean(&score.loss);
  seq_add_loss(&survey->loss, &score.loss);
  for (int32_t port = model->input_count, output = 0; port < model->port_count; port++, output++) {
    survey->outputs[output].hits += score.outputs[output].hits;
    survey->outputs[output].positions +=
        seq_known_positions(model, &kept->example, port) + seq_count_new_labels(&kept->fields[port]);
  }
  return offer(&survey->worst, kept, by_loss, MOST_WORST) || seq_out_of_memory(error);
}

static bool has_decoded_figures(const SeqModel *model) {
  for (int32_t port = model->input_count; port < model->port_count; port++)
    if (seq_port_has_classes(&model->ports[port]) || model->ports[port].form == SEQ_FORM_CTC)
      return seq_has_input(model);
  return false;
}

// False when memory runs out.
static bool compare_outputs(SeqSurvey *survey, const SeqExample *example, const SeqHypothesis *hypothesis) {
  const SeqModel *model = survey->subject->vocabularies->model;
  for (int32_t port = model->input_count; port < model->port_count; port++) {
    SeqSurveyedOutput *output = &survey->outputs[port - model->input_count];
    SeqField wanted = example->fields[port], found = seq_answer(model, hypothesis, port)->output;
    int64_t edits =
        model->ports[port].form == SEQ_FORM_CTC
            ? seq_count_edits(seq_vocabulary_of(survey->subject->vocabularies, port), found, wanted)
            : 0;
    if (edits < 0) return false;
    output->edits += edits;
    if (!seq_port_has_classes(&model->ports[port])) continue;
    output->classes.vocabularies = survey->subject->vocabularies;
    output->classes.port = port;
    if (!seq_classes_add(&output->classes, wanted, found)) return false;
  }
  return true;
}

// Of examples that have their outputs.
static bool count_decoded(SeqSurvey *survey, const SeqExample *examples, int32_t count, SeqError *error) {
  const SeqSubject *subject = survey->subject;
  if (!has_decoded_figures(subject->vocabularies->model)) return true;
  SeqFound *found = calloc((size_t)count + 1, sizeof *found);
  if (!found) return seq_out_of_memory(error);
  SeqSearch search = seq_subject_search(subject, true);
  bool ok = seq_search_all(subject->shards, (SeqBatch){examples, count, subject->random_key},
                           survey->batch_size, &search, found, error);
  for (int32_t i = 0; i < count; i++) {
    ok = ok && (compare_outputs(survey, &examples[i], found[i].each) || seq_out_of_memory(error));
    seq_found_release(&found[i]);
  }
  free(found);
  return ok;
}

// A passage goes on from the state that the one before it left, as in `eval` and `predict`.
static bool score_passage(Surveyor *surveyor, SeqKeptExample *kept, SeqError *error) {
  const SeqSubject *subject = surveyor->survey->subject;
  SeqExample part = kept->example;
  SeqWindow window = {.count = seq_kept_example_length(kept, surveyor->model)};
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
  surveyor->series.position = kept->start;
  return seq_series_predict(&surveyor->series, &kept->example, error) &&
         (seq_kept_example_keep_series(kept, surveyor->model, &surveyor->series.answer) ||
          seq_out_of_memory(error));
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
  ok = ok && count_decoded(survey, examples, count, error);
  free(examples);
  free(scores);
  cut_back(&surveyor->unscored, 0);
  surveyor->unscored_positions = 0;
  return ok;
}

// Takes the times from `first` on.
static bool place_kept_example(const Surveyor *surveyor, SeqKeptExample *kept, int64_t first) {
  int64_t count = (int64_t)(surveyor->times.length / sizeof(SeqTime)) - first;
  int64_t passage = seq_round_window(surveyor->model, PASSAGE);
  kept->time_count = kept->start >= 0 && count > passage ? passage : count;
  size_t bytes = (size_t)kept->time_count * sizeof(SeqTime);
  if (count > 0 && !(kept->times = malloc(bytes))) return false;
  if (count > 0) memcpy(kept->times, (const SeqTime *)surveyor->times.data + first, bytes);
  return !surveyor->origin.length ||
         (kept->origin = strndup(surveyor->origin.start, surveyor->origin.length));
}

// Of the surveyor's fields.
static bool add_kept_example(Surveyor *surveyor, int64_t start, SeqError *error) {
  SeqSurvey *survey = surveyor->survey;
  SeqKeptExample *kept =
      seq_kept_example_new(surveyor->model, surveyor->fields, (uint32_t)survey->passage_count++);
  if (!kept) return seq_out_of_memory(error);
  survey->example_count += start <= 0;
  kept->number = survey->example_count;
  kept->start = start;
  kept->has_output = surveyor->has_output;
  surveyor->unscored_positions += 1 + seq_kept_example_length(kept, surveyor->model);
  bool is_passage = start >= 0, is_batched = kept->has_output && !is_passage;
  bool ok = (place_kept_example(surveyor, kept, is_passage ? start - surveyor->taken : 0) &&
             offer(&survey->first, kept, by_arrival, survey->first_count) &&
             offer(&survey->sample, kept, by_lot, MOST_SAMPLED) &&
             (!is_batched || offer(&surveyor->unscored, kept, by_arrival, INT32_MAX))) ||
            seq_out_of_memory(error);
  if (ok && is_passage)
    ok = (!kept->has_output ||
          (score_passage(surveyor, kept, error) && count_decoded(survey, &kept->example, 1, error))) &&
         (!seq_predicts_in_parts(surveyor->model) || predict_passage(surveyor, kept, error));
  seq_kept_example_drop(kept);
  return ok && (surveyor->unscored_positions < BLOCK_POSITIONS || score_block(surveyor, error));
}

// Passages

static int32_t lead_axis(const SeqModel *model) { return model->ports[model->lead].axis; }

static bool may_cut(const SeqModel *model) {
  for (int32_t port = 0; port < model->port_count; port++)
    if ((model->ports[port].axis >= 0 || port >= model->input_count) &&
        model->ports[port].axis != lead_axis(model))
      return false;
  return lead_axis(model) >= 0 && !model->window_obstacle && !seq_port_has_end(model, model->lead);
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
      ((uint8_t *)missing->data)[missing->length++] = field.missing ? field.missing[at] : 0;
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
  int64_t held = count_held(surveyor, lead_axis(model)), first = 0,
          passage = seq_round_window(model, PASSAGE);
  bool is_whole = !seq_is_continuous(model) && surveyor->taken == 0 && held <= LONGEST_WHOLE;
  if (is_whole && !ends) return true;
  for (; !is_whole && (held - first >= passage || (ends && first < held)); first += passage) {
    point_at(surveyor, first, passage);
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
    const SeqTraits *traits = seq_feed_traits(feed);
    surveyor->survey->names_files = traits->names_files;
    surveyor->origin =
        has_record && (traits->facts.group || traits->names_files) ? record.origin : (SeqText){0};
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

// The least hop of the axes that gates and states lie along. A model of frames does its work for each of
// those, and not for each sample of a sound.
static int32_t find_working_hop(const SeqModel *model) {
  int32_t least = 0;
  for (const SeqPart *part = model->parts; part < model->parts + model->part_count; part++) {
    if (part->kind != SEQ_PART_GATE && part->kind != SEQ_PART_STATE) continue;
    const SeqPlan *plan = &model->plans[part->kind == SEQ_PART_STATE ? SEQ_PLAN_TRACE : SEQ_PLAN_INSPECT];
    const SeqSpace *space = &plan->spaces[plan->buffers[part->value.buffer].space];
    for (int32_t axis = 0; axis < space->rank; axis++) {
      int32_t hop = seq_framing_of(model, space->sequences[axis]).hop;
      if (!least || hop < least) least = hop;
    }
  }
  return least ? least : 1;
}

static bool settle_sample(SeqSurvey *survey, SeqError *error) {
  const SeqSubject *subject = survey->subject;
  double left = fmin(fmax(sample_work / (double)(subject->parameter_count + 1), LEAST_SAMPLE_POSITIONS),
                     MOST_SAMPLE_POSITIONS);
  int32_t count = 0, hop = find_working_hop(subject->vocabularies->model);
  for (; count < survey->sample.count && left > 0; count++) {
    SeqKeptExample *kept = seq_kept_example_at(&survey->sample, count);
    if (!kept->has_output && !seq_kept_example_predict(kept, subject, error)) return false;
    left -= seq_count_frames(seq_kept_example_length(kept, subject->vocabularies->model), hop);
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
  Surveyor surveyor = {survey, survey->subject->vocabularies->model,
                       .fields = (SeqField[SEQ_MAX_LOSSES]){{.length = 0}}};
  bool ok = true;
  for (int32_t i = 0; ok && i < count; i++) ok = add_kept_example(&surveyor, -1, error);
  release(&surveyor.unscored);
  return ok && settle_sample(survey, error);
}

void seq_survey_release(SeqSurvey *survey) {
  release(&survey->first);
  release(&survey->worst);
  release(&survey->sample);
  for (int32_t output = 0; output < SEQ_MAX_LOSSES; output++)
    seq_classes_release(&survey->outputs[output].classes);
}
