#include "core/ranking.h"

#include "core/text.h"
#include "seq/random.h"

#include <stdlib.h>

// Repeats

// A hash table of byte strings, with room for all that it will be given.
typedef struct {
  SeqBytes bytes; // the strings, end to end
  struct {
    size_t start, length;
    bool is_taken;
  } *slots;
  size_t slot_count;
} StringSet;

// Takes in the bytes from `start` on. False if it has them already.
static bool add_string(StringSet *set, size_t start) {
  const char *bytes = set->bytes.data;
  SeqText string = {bytes + start, set->bytes.length - start};
  uint32_t hash = 0;
  for (size_t i = 0; i < string.length; i++) hash = seq_subkey(hash, (unsigned char)string.start[i]);
  size_t at = hash % set->slot_count;
  for (; set->slots[at].is_taken; at = (at + 1) % set->slot_count)
    if (seq_text_equal(string, (SeqText){bytes + set->slots[at].start, set->slots[at].length})) return false;
  set->slots[at].start = start;
  set->slots[at].length = string.length;
  return set->slots[at].is_taken = true;
}

bool seq_drop_repeats(SeqFound *found, SeqTranscriber *transcribe, void *context) {
  if (found->count < 2) return true;
  StringSet seen = {.slot_count = 2 * (size_t)found->count};
  seen.slots = calloc(seen.slot_count, sizeof *seen.slots);
  bool ok = seen.slots && seq_bytes_reserve(&seen.bytes, 0);
  int32_t kept = 0;
  for (int32_t i = 0; i < found->count; i++) {
    size_t start = seen.bytes.length;
    ok = ok && transcribe(context, found->each[i].output, &seen.bytes);
    if (ok && add_string(&seen, start))
      found->each[kept++] = found->each[i];
    else
      seq_hypothesis_release(&found->each[i]);
  }
  found->count = kept;
  seq_bytes_release(&seen.bytes);
  free(seen.slots);
  return ok;
}

// Reading back

// Pieces can cut a word in several ways, and generated characters can have spaces around them or an accent
// apart. Where another output lies along them, each run of tokens is an answer of its own.
static bool is_ambiguous(const SeqModel *model) {
  for (int32_t port = model->input_count; port < model->port_count; port++)
    if (port != model->lead && model->ports[port].axis == model->lead) return false;
  const SeqPort *lead = &model->ports[model->lead];
  return (lead->kind == SEQ_PORT_PIECES || (lead->kind == SEQ_PORT_CHARS && lead->form != SEQ_FORM_CTC)) &&
         seq_port_has_end(model, model->lead);
}

static SeqText bytes_of(SeqField output) {
  return (SeqText){(const char *)output.tokens, (size_t)output.length * sizeof(int32_t)};
}

// `<unk>` would be read back as five characters, so an output that holds it is left as it is.
static bool read_back(void *context, SeqField output, SeqBytes *tokens) {
  const SeqRanking *ranking = context;
  for (int32_t at = 0; at < output.length; at++)
    if (output.tokens[at] == SEQ_UNKNOWN_TOKEN)
      return seq_bytes_append(tokens, output.tokens, bytes_of(output).length);
  return ranking->read_back(ranking->context, output, tokens);
}

// A hypothesis that would be read as other tokens, and an example with those for its lead.
typedef struct {
  SeqHypothesis *owner;
  SeqBytes tokens;
  SeqField *fields; // [ports]
  uint32_t id;
} Rereading;

static void release_rereading(Rereading *rereading) {
  seq_bytes_release(&rereading->tokens);
  free(rereading->fields);
}

static bool note_rereading(SeqRanking *ranking, const SeqExample *example, SeqHypothesis *owner,
                           SeqBytes *all) {
  const SeqModel *model = ranking->model;
  Rereading own = {owner, .id = example->id};
  bool ok = seq_bytes_reserve(&own.tokens, 0) && read_back(ranking, owner->output, &own.tokens);
  if (ok && !seq_text_equal(seq_bytes_text(&own.tokens), bytes_of(owner->output))) {
    own.fields = calloc((size_t)model->port_count, sizeof *own.fields);
    for (int32_t port = 0; own.fields && port < model->port_count; port++)
      own.fields[port] =
          port < model->input_count ? example->fields[port] : seq_answer(model, owner, port)->output;
    if (own.fields)
      own.fields[model->lead] =
          (SeqField){.tokens = own.tokens.data, .length = (int32_t)(own.tokens.length / sizeof(int32_t))};
    if (own.fields && seq_bytes_append(all, &own, sizeof own)) return true;
    ok = false;
  }
  release_rereading(&own);
  return ok;
}

static bool score_again(const SeqRanking *ranking, const Rereading *all, size_t count,
                        const SeqSearch *settings, uint32_t random_key) {
  if (count == 0) return true;
  SeqSearch forced = {.is_forced = true,
                      .length_penalty = settings->length_penalty,
                      .coverage_penalty = settings->coverage_penalty,
                      .attentions = settings->attentions};
  SeqExample *examples = calloc(count, sizeof *examples);
  SeqFound *found = calloc(count, sizeof *found);
  for (size_t i = 0; examples && i < count; i++) examples[i] = (SeqExample){all[i].fields, all[i].id, NULL};
  bool ok =
      examples && found && count <= INT32_MAX &&
      ranking->search(ranking->context, (SeqBatch){examples, (int32_t)count, random_key}, &forced, found);
  for (size_t i = 0; found && i < count; i++) {
    if (ok && found[i].each) {
      all[i].owner->log_probability = found[i].each->log_probability;
      all[i].owner->score = found[i].each->score;
    }
    seq_found_release(&found[i]);
  }
  free(examples);
  free(found);
  return ok;
}

static bool score_as_read(SeqRanking *ranking, SeqBatch batch, const SeqSearch *settings, SeqFound *found) {
  SeqBytes noted = {0};
  bool ok = true;
  for (int32_t e = 0; e < batch.count; e++)
    for (int32_t i = 0; ok && i < found[e].count; i++)
      ok = note_rereading(ranking, &batch.examples[e], &found[e].each[i], &noted);
  Rereading *all = noted.data;
  size_t count = noted.length / sizeof *all;
  ok = ok && score_again(ranking, all, count, settings, batch.random_key);
  for (size_t i = 0; i < count; i++) release_rereading(&all[i]);
  seq_bytes_release(&noted);
  return ok;
}

// Ranks

static void keep_first(SeqFound *found, int32_t count) {
  while (found->count > count) seq_hypothesis_release(&found->each[--found->count]);
}

// An insertion sort, since few have moved.
static void sort_by_score(const SeqFound *found) {
  for (int32_t i = 1; i < found->count; i++) {
    SeqHypothesis moved = found->each[i];
    int32_t at = i;
    for (; at > 0 && found->each[at - 1].score < moved.score; at--) found->each[at] = found->each[at - 1];
    found->each[at] = moved;
  }
}

bool seq_search_texts(const SeqRanking *ranking, SeqBatch batch, const SeqSearch *settings, SeqFound *found) {
  SeqRanking own = *ranking;
  SeqSearch search = *settings;
  bool is_ctc = own.model->ports[own.model->lead].form == SEQ_FORM_CTC,
       rereads = is_ambiguous(own.model) && (search.beam > 1 || own.shows_scores);
  if (rereads) search.n_best = search.beam;
  search.sums_all_paths = is_ctc && own.shows_scores;
  bool ok = own.search(own.context, batch, &search, found);
  for (int32_t e = 0; ok && rereads && e < batch.count; e++)
    ok = seq_drop_repeats(&found[e], read_back, &own);

  // `ctc` keeps the search's own choice and tokens: the text as it is read may not even fit the frames.
  if (ok && rereads && !is_ctc && !own.only_compares) ok = score_as_read(&own, batch, settings, found);
  int32_t wanted = settings->n_best ? settings->n_best : 1;
  for (int32_t e = 0; ok && e < batch.count; e++) {
    if (is_ctc) keep_first(&found[e], wanted);
    sort_by_score(&found[e]);
    keep_first(&found[e], wanted);
  }
  return ok;
}
