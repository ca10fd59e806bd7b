// Each step keeps an example's likeliest continuations, as many as its beam has places. One that ends keeps
// its place for good, so the beam narrows, and a beam with a place for every output misses none. The
// penalties rank only what has ended. An example stops once nothing open could still be among its best.
#include "core/beam.h"

#include "core/bytes.h"
#include "core/candidates.h"
#include "core/running.h"
#include "seq/random.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// A position of some hypotheses, which share all before it too.
typedef struct {
  int64_t before; // a link, or -1
  int32_t token;
  size_t note; // its place in `notes`
} Link;

typedef struct {
  int64_t last; // a link, or -1
  double log_probability;
  int64_t hits;
  bool is_cut;
} Path;

typedef struct {
  Path path;
  int32_t positions;
  double score;
} Ending;

typedef struct {
  int32_t places, memory_length;
  int32_t later_count; // of the positions so far, those that are not a word's first piece
  SeqBytes endings;    // the best `n_best`, in order
} Beam;

typedef struct {
  const SeqSearch *settings;
  SeqBatch batch;
  const int32_t *lengths;
  int32_t output, n_best;
  bool has_end, keeps_probabilities;
  SeqStepper stepper;
  Beam *beams;              // [examples]
  SeqBytes links;           // of all examples
  SeqBytes notes;           // floats: for each step of a hypothesis, any alignment and then any probabilities
  Path *open, *next;        // [hypotheses], in this step and the next
  size_t *noted;            // [hypotheses], in this step
  SeqCandidate *candidates; // enough for a beam, or to draw from
  int32_t next_count;
} Search;

static const Link *link_at(const Search *search, int64_t index) {
  return (const Link *)search->links.data + index;
}
static const float *note_at(const Search *search, const Link *link) {
  return (const float *)search->notes.data + link->note;
}
static int32_t count_endings(const Beam *beam) { return (int32_t)(beam->endings.length / sizeof(Ending)); }

// Scores

// A position outside every window of a local attention has no weight at all, and must not make all scores
// alike.
static double coverage_term(const Search *search, const Beam *beam, Path path) {
  double sum = 0;
  for (int32_t at = 0; search->settings->coverage_penalty > 0 && at < beam->memory_length; at++) {
    double covered = 0;
    for (int64_t index = path.last; index >= 0; index = link_at(search, index)->before)
      covered += note_at(search, link_at(search, index))[at];
    sum += log(fmin(1, fmax(covered, FLT_MIN)));
  }
  return search->settings->coverage_penalty * sum;
}

static bool end_path(const Search *search, Beam *beam, Path path, int32_t positions) {
  Ending ending = {
      path, positions,
      (path.log_probability / seq_length_divisor(search->settings, positions - beam->later_count)) +
          coverage_term(search, beam, path)};
  beam->places--;
  int32_t at = count_endings(beam);
  if (!seq_bytes_append(&beam->endings, &ending, sizeof ending)) return false;
  Ending *endings = beam->endings.data;
  for (; at > 0 && endings[at - 1].score < ending.score; at--) endings[at] = endings[at - 1];
  endings[at] = ending;
  if (count_endings(beam) > search->n_best) beam->endings.length -= sizeof ending;
  return true;
}

// A path can only lose probability, gains most by growing as long as it may, and gains nothing by coverage.
static bool has_hope(const Search *search, int32_t example, double log_probability) {
  const Beam *beam = &search->beams[example];
  if (count_endings(beam) < search->n_best) return true;
  const Ending *worst = (const Ending *)beam->endings.data + search->n_best - 1;
  return log_probability / seq_length_divisor(search->settings, search->lengths[example]) > worst->score;
}

// Steps

// The token that an example must have at a position, or -1.
static int32_t forced_token(const Search *search, int32_t example, int32_t position) {
  const SeqSearch *settings = search->settings;
  SeqField given =
      settings->is_forced ? search->batch.examples[example].fields[search->output] : settings->prefix;
  if (search->has_end && position + 1 == search->lengths[example]) return SEQ_END_TOKEN;
  if (!settings->is_forced) position -= search->beams[example].later_count;
  return position < given.length ? given.tokens[position] : -1;
}

static int32_t choose_one(const Search *search, const float *logits, int32_t example, int32_t position) {
  if (search->settings->temperature <= 0) return seq_likeliest(logits, search->stepper.width);
  // The model's own draws count up from subkey 0.
  uint32_t key = seq_subkey(search->batch.random_key, UINT32_MAX - 1);
  key = seq_subkey(seq_subkey(key, search->batch.examples[example].id), (uint32_t)position);
  return seq_draw_token(logits, search->stepper.width, search->settings, seq_uniform(key),
                        search->candidates);
}

static bool is_at_later_piece(const Search *search, int32_t example) {
  const SeqModel *model = search->stepper.ensemble.machines[0]->weights->model;
  return seq_is_later_piece(seq_pieces_under(model, &search->batch.examples[example], search->output),
                            search->stepper.position - 1);
}

static void offer_continuations(const Search *search, int32_t example, int32_t hypothesis,
                                SeqShortlist *list) {
  const SeqSearch *settings = search->settings;
  Path *path = &search->open[hypothesis];
  // A word's token goes on through its pieces at no cost, so that `previous` reads what it did in training.
  if (!settings->is_forced && is_at_later_piece(search, example)) {
    int32_t same = path->last < 0 ? 0 : link_at(search, path->last)->token;
    seq_shortlist_offer(list, (SeqCandidate){path->log_probability, hypothesis, same});
    return;
  }
  int32_t position = search->stepper.position - 1, token = forced_token(search, example, position);
  SeqOutlook outlook = seq_stepper_outlook(&search->stepper, hypothesis);
  double base = path->log_probability - outlook.log_total;
  const SeqField *wanted = &search->batch.examples[example].fields[search->output];
  if (settings->is_forced && position < wanted->length && !seq_is_known(wanted, (size_t)position)) {
    seq_shortlist_offer(list, (SeqCandidate){path->log_probability, hypothesis, token});
    return;
  }
  if (settings->is_forced) path->hits += seq_likeliest(outlook.values, search->stepper.width) == token;
  path->is_cut = !settings->is_forced && search->has_end && position + 1 == search->lengths[example] &&
                 seq_likeliest(outlook.values, search->stepper.width) != SEQ_END_TOKEN;
  if (token < 0 && search->has_end && position < settings->min_length)
    outlook.values[SEQ_END_TOKEN] = -INFINITY;
  if (token < 0 && settings->beam > 1) {
    seq_shortlist_offer_all(list, outlook.values, search->stepper.width, base, hypothesis);
    // Where every token is impossible, the example must still get some output.
    if (list->count > 0 || count_endings(&search->beams[example]) > 0) return;
  }
  if (token < 0) token = choose_one(search, outlook.values, example, position);
  seq_shortlist_offer(list, (SeqCandidate){base + outlook.values[token], hypothesis, token});
}

static size_t count_probabilities(const Search *search) {
  return search->keeps_probabilities ? (size_t)search->stepper.width : 0;
}

static bool take_note(Search *search, int32_t hypothesis, int32_t memory_length) {
  SeqBytes *all = &search->notes;
  size_t count = count_probabilities(search), bytes = ((size_t)memory_length + count) * sizeof(float);
  if (bytes == 0) return true;
  if (!seq_bytes_reserve(all, bytes)) return false;
  search->noted[hypothesis] = all->length / sizeof(float);
  float *note = (float *)all->data + search->noted[hypothesis];
  all->length += bytes;
  if (memory_length > 0)
    seq_stepper_align(&search->stepper, hypothesis, search->settings->attentions, note, memory_length);
  if (count == 0) return true;
  SeqOutlook outlook = seq_stepper_outlook(&search->stepper, hypothesis);
  for (size_t token = 0; token < count; token++)
    note[(size_t)memory_length + token] = expf(outlook.values[token] - outlook.log_total);
  return true;
}

static bool take(Search *search, int32_t example, SeqCandidate candidate) {
  SeqStepper *stepper = &search->stepper;
  Path parent = search->open[candidate.hypothesis];
  Path path = {(int64_t)(search->links.length / sizeof(Link)), candidate.log_probability, parent.hits,
               parent.is_cut};
  if (!seq_bytes_append(&search->links,
                        &(Link){parent.last, candidate.token, search->noted[candidate.hypothesis]},
                        sizeof(Link)))
    return false;
  // An end token within a given text is only a word that is spelt so.
  bool ends = search->has_end && candidate.token == SEQ_END_TOKEN &&
              forced_token(search, example, stepper->position - 1) < 0;
  if (ends || stepper->position == search->lengths[example])
    return end_path(search, &search->beams[example], path, stepper->position);
  if (!has_hope(search, example, path.log_probability)) return true;
  int32_t place = search->next_count++;
  search->next[place] = path;
  stepper->example_of[place] = example;
  stepper->parent_of[place] = candidate.hypothesis;
  stepper->previous[place] = (float)candidate.token;
  return true;
}

static bool advance(Search *search) {
  SeqStepper *stepper = &search->stepper;
  if (!seq_stepper_step(stepper)) return false;
  // The stepper's own list is being written for the next step.
  const int32_t *example_of = stepper->ensemble.machines[0]->shape.example_of.items;
  search->next_count = 0;
  for (int32_t hypothesis = 0; hypothesis < stepper->count;) {
    int32_t example = example_of[hypothesis];
    Beam *beam = &search->beams[example];
    beam->later_count += is_at_later_piece(search, example);
    SeqShortlist list = {search->candidates + stepper->width, 0, beam->places};
    for (; hypothesis < stepper->count && example_of[hypothesis] == example; hypothesis++) {
      if (!take_note(search, hypothesis, beam->memory_length)) return false;
      offer_continuations(search, example, hypothesis, &list);
    }
    seq_shortlist_sort(&list);
    for (int32_t i = 0; i < list.count; i++)
      if (!take(search, example, list.items[i])) return false;
  }
  Path *spent = search->open;
  search->open = search->next;
  search->next = spent;
  stepper->count = search->next_count;
  return true;
}

// The start and the end

// No more than there are outputs, so that a very wide beam costs only what it can use.
static int32_t count_places(const SeqSearch *settings, int32_t vocabulary_size, int32_t free_positions) {
  int64_t outputs = 1;
  for (int32_t i = 0; i < free_positions && outputs < settings->beam && vocabulary_size > 1; i++)
    outputs *= vocabulary_size;
  return settings->beam > 1 && outputs > settings->beam ? settings->beam : (int32_t)outputs;
}

static bool start(Search *search, SeqEnsemble ensemble, int32_t *places) {
  const SeqWeights *weights = ensemble.machines[0]->weights;
  int32_t size = weights->vocabulary_sizes[search->output],
          memory = seq_alignment_port(weights->model, search->settings->attentions);
  size_t capacity = 1, widest = 0;
  for (int32_t e = 0; e < search->batch.count; e++) {
    Beam *beam = &search->beams[e];
    beam->places = places[e] = count_places(search->settings, size, search->lengths[e] - search->has_end);
    beam->memory_length =
        memory < 0 ? 0 : seq_position_count(weights->model, &search->batch.examples[e], memory);
    capacity += (size_t)places[e];
    if ((size_t)places[e] > widest) widest = (size_t)places[e];
    if (search->lengths[e] == 0 && !end_path(search, beam, (Path){.last = -1}, 0)) return false;
  }
  if (!seq_stepper_start(&search->stepper, ensemble, search->batch, search->lengths, places)) return false;
  search->open = calloc(capacity, sizeof(Path));
  search->next = calloc(capacity, sizeof(Path));
  search->noted = calloc(capacity, sizeof(size_t));
  search->candidates = malloc(((size_t)size + widest) * sizeof(SeqCandidate));
  if (!search->open || !search->next || !search->noted || !search->candidates) return false;
  for (int32_t i = 0; i < search->stepper.count; i++) search->open[i].last = -1;
  return true;
}

static bool trace(const Search *search, const Beam *beam, Ending ending, SeqHypothesis *hypothesis) {
  int32_t length = ending.positions - search->has_end, *tokens = calloc((size_t)length + 1, sizeof *tokens);
  size_t width = (size_t)beam->memory_length, count = count_probabilities(search);
  float *probabilities = count ? calloc(((size_t)length * count) + 1, sizeof(float)) : NULL;
  float *alignment =
      search->settings->attentions ? calloc(((size_t)length * width) + 1, sizeof(float)) : NULL;
  *hypothesis = (SeqHypothesis){{.tokens = tokens, .length = length},
                                ending.path.log_probability,
                                ending.score,
                                ending.path.hits,
                                alignment,
                                beam->memory_length,
                                ending.path.is_cut,
                                .probabilities = probabilities};
  if (!tokens || (search->settings->attentions && !alignment) || (count && !probabilities)) return false;
  int64_t index = search->has_end ? link_at(search, ending.path.last)->before : ending.path.last;
  for (int32_t at = length - 1; at >= 0; at--, index = link_at(search, index)->before) {
    tokens[at] = link_at(search, index)->token;
    if (width + count == 0) continue;
    const float *note = note_at(search, link_at(search, index));
    if (alignment) memcpy(alignment + ((size_t)at * width), note, width * sizeof(float));
    if (probabilities) memcpy(probabilities + ((size_t)at * count), note + width, count * sizeof(float));
  }
  return true;
}

static bool collect(const Search *search, const Beam *beam, SeqFound *found) {
  found->each = calloc((size_t)count_endings(beam) + 1, sizeof *found->each);
  bool ok = found->each;
  for (const Ending *ending = beam->endings.data; ok && found->count < count_endings(beam); ending++)
    ok = trace(search, beam, *ending, &found->each[found->count++]);
  return ok;
}

bool seq_search_tokens(SeqEnsemble ensemble, SeqBatch batch, const SeqSearch *settings,
                       const int32_t *lengths, SeqFound *found) {
  const SeqModel *model = ensemble.machines[0]->weights->model;
  int32_t output = model->lead, *places = calloc((size_t)batch.count, sizeof *places);
  Search search = {settings,
                   batch,
                   lengths,
                   output,
                   settings->n_best ? settings->n_best : 1,
                   seq_port_has_end(model, output),
                   settings->keeps_probabilities && seq_port_has_classes(&model->ports[output]),
                   .beams = calloc((size_t)batch.count, sizeof(Beam))};
  bool ok = places && search.beams && start(&search, ensemble, places);
  while (ok && search.stepper.count > 0) ok = advance(&search);
  for (int32_t e = 0; search.beams && e < batch.count; e++) {
    ok = ok && collect(&search, &search.beams[e], &found[e]);
    seq_bytes_release(&search.beams[e].endings);
  }
  seq_stepper_release(&search.stepper);
  seq_bytes_release(&search.links);
  seq_bytes_release(&search.notes);
  void *arrays[] = {places, search.beams, search.open, search.next, search.noted, search.candidates};
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
  return ok;
}
