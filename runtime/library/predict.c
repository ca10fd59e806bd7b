// Takes a caller's examples a group at a time, so that working memory does not grow with their number.
#include "library/predict.h"

#include "core/float_mode.h"
#include "core/pieces.h"
#include "core/ranking.h"
#include "library/inputs.h"
#include "library/reading.h"
#include "library/request.h"
#include "seq/keys.h"

#include <stdlib.h>

// A group is full at either.
enum { GROUP_EXAMPLES = 32, GROUP_POSITIONS = 1 << 18 };

typedef struct {
  size_t index; // among the caller's
  SeqInputs inputs;
} Member;

typedef struct {
  const SeqLibrary *library;
  const SeqModel *model;
  void *const *results;
  size_t places; // each example's results for one output
  SeqSearch search;
  uint32_t random_key;
  SeqMachine *machine; // made when it is first needed

  size_t first_failed;
  SeqCallStatus status; // of that example
} Prediction;

// Results

// NULL if that output is not wanted. The caller's type is not ours, so results are copied as bytes.
static void *result_at(const Prediction *call, int32_t port, size_t example, size_t rank) {
  char *results = call->results[port - call->model->input_count];
  return results ? results + (((example * call->places) + rank) * sizeof(SeqCallResult)) : NULL;
}

static void fill_results(const Prediction *call, size_t example, SeqCallResult with, bool releases) {
  for (int32_t port = call->model->input_count; port < call->model->port_count; port++)
    for (size_t rank = 0; rank < call->places && result_at(call, port, example, rank); rank++) {
      if (releases) seq_library_release(result_at(call, port, example, rank));
      memcpy(result_at(call, port, example, rank), &with, sizeof with);
    }
}

static void fail(Prediction *call, size_t example, SeqCallStatus status, SeqCallResult failure) {
  fill_results(call, example, failure, true);
  if (call->status && call->first_failed < example) return;
  call->first_failed = example;
  call->status = status;
}

static bool spell_lead(void *context, SeqField output, SeqBytes *text) {
  const Prediction *call = context;
  return seq_library_spell(call->library, call->model->lead, output, text);
}

static bool hand_over(Prediction *call, size_t index, const SeqExample *example, SeqFound *found) {
  const SeqModel *model = call->model;
  // Runs that the ranking has kept apart may still spell one text.
  bool ok = !seq_port_is_text(&model->ports[model->lead]) || seq_drop_repeats(found, spell_lead, call);
  for (int32_t rank = 0; ok && rank < found->count; rank++) {
    SeqHypothesis *hypothesis = &found->each[rank];
    seq_keep_first_pieces(call->library->weights, example, hypothesis);
    for (int32_t port = model->input_count; ok && port < model->port_count; port++) {
      void *place = result_at(call, port, index, (size_t)rank);
      if (!place) continue;
      SeqCallResult result;
      ok = seq_library_hand_over(call->library, port, seq_answer(model, hypothesis, port), &result);
      memcpy(place, &result, sizeof result);
    }
  }
  return ok;
}

// Searching

// The ranking may ask for a score for each hypothesis, and so for more examples than a group has.
static bool search(void *context, SeqBatch batch, const SeqSearch *settings, SeqFound *found) {
  Prediction *call = context;
  if (!call->machine) call->machine = seq_machine_new(call->library->weights);
  bool ok = call->machine;
  for (int32_t first = 0, count = 0; ok && first < batch.count; first += count) {
    count = batch.count - first < GROUP_EXAMPLES ? batch.count - first : GROUP_EXAMPLES;
    ok = call->library->search((SeqEnsemble){&call->machine, 1},
                               (SeqBatch){batch.examples + first, count, batch.random_key}, settings,
                               found + first);
  }
  return ok;
}

// A library cannot cut text into pieces, so for those it gives the words that would be cut.
static bool read_back(void *context, SeqField output, SeqBytes *bytes) {
  const Prediction *call = context;
  int32_t lead = call->model->lead;
  SeqBytes text = {0};
  bool ok = seq_bytes_reserve(&text, 0) && spell_lead(context, output, &text);
  if (call->model->ports[lead].kind == SEQ_PORT_PIECES)
    for (SeqText rest = seq_bytes_text(&text), word; ok && seq_text_take_word(&rest, &word);)
      ok = seq_bytes_append(bytes, word.start, word.length) && seq_bytes_append(bytes, " ", 1);
  else
    ok = ok && seq_bytes_append(&text, "", 1) &&
         !seq_library_read(call->library, lead, text.data, SEQ_SPLIT_TEXT, bytes, &(SeqCallResult){0});
  seq_bytes_release(&text);
  return ok;
}

static bool try_together(Prediction *call, const Member *members, int32_t count) {
  const SeqPort *lead = &call->model->ports[call->model->lead];
  // Summing all the paths of `ctc` takes time as the square of the length, so it has to be asked for.
  SeqRanking ranking = {call->model, lead->form != SEQ_FORM_CTC || call->search.n_best, call, search,
                        read_back,   .only_compares = lead->kind == SEQ_PORT_PIECES};
  SeqExample examples[GROUP_EXAMPLES];
  SeqFound found[GROUP_EXAMPLES] = {0};
  for (int32_t i = 0; i < count; i++)
    examples[i] = (SeqExample){members[i].inputs.fields, .id = (uint32_t)members[i].index};
  bool ok = seq_search_texts(&ranking, (SeqBatch){examples, count, call->random_key}, &call->search, found);
  for (int32_t i = 0; i < count; i++) {
    ok = ok && hand_over(call, members[i].index, &examples[i], &found[i]);
    seq_found_release(&found[i]);
  }
  return ok;
}

// Where memory runs out, each half is tried by itself, so that no example fails for another's size.
static void answer(Prediction *call, const Member *members, int32_t count) {
  if (count == 0 || try_together(call, members, count)) return;
  seq_machine_free(call->machine);
  call->machine = NULL;
  if (count == 1) {
    SeqCallResult failure = {0};
    SeqCallStatus status = seq_lack_memory(&failure);
    fail(call, members->index, status, failure);
    return;
  }
  for (int32_t i = 0; i < count; i++) fill_results(call, members[i].index, (SeqCallResult){0}, true);
  answer(call, members, count / 2);
  answer(call, members + (count / 2), count - (count / 2));
}

// Answers one group, from the example `next` on. Returns the first that it has left.
static size_t answer_group(Prediction *call, const SeqGiven *given, size_t next, size_t end) {
  Member members[GROUP_EXAMPLES];
  int32_t count = 0, most = seq_search_batch_size(&call->search, GROUP_EXAMPLES);
  for (int64_t positions = 0; next < end && count < most && positions < GROUP_POSITIONS; next++) {
    Member member = {.index = next};
    SeqCallResult failure = {0};
    SeqCallStatus status = seq_inputs_take(&member.inputs, call->library, given, next, &failure);
    if (status) {
      fail(call, next, status, failure);
      seq_inputs_release(&member.inputs, call->model);
      continue;
    }
    for (int32_t port = 0; port < call->model->input_count; port++)
      positions += member.inputs.fields[port].length;
    members[count++] = member;
  }
  answer(call, members, count);
  for (int32_t i = 0; i < count; i++) seq_inputs_release(&members[i].inputs, call->model);
  return next;
}

int seq_library_predict_batch(const SeqLibrary *library, const SeqGiven *inputs, size_t count,
                              const void *request, void *const *results) {
  SeqFloatMode mode = seq_enter_float_mode();
  SeqCallRequest chosen = {0};
  if (request) memcpy(&chosen, request, sizeof chosen);
  Prediction call = {library, library->weights->model, results, chosen.n_best > 1 ? (size_t)chosen.n_best : 1,
                     .random_key =
                         seq_seed_key(chosen.options.seed ? chosen.options.seed : 1, SEQ_KEY_SAMPLES)};
  SeqBytes prefix = {0};
  SeqCallResult failure = {0};
  SeqCallStatus refusal = seq_request_take(library, &chosen, &call.search, &prefix, &failure);
  for (size_t example = 0; example < count; example++) fill_results(&call, example, failure, false);
  for (size_t next = 0; !refusal && next < count;) next = answer_group(&call, inputs, next, count);
  seq_bytes_release(&prefix);
  seq_machine_free(call.machine);
  seq_leave_float_mode(mode);
  return (int)(refusal ? refusal : call.status);
}

int seq_library_predict(const SeqLibrary *library, const SeqGiven *inputs, const void *options,
                        void *const *results) {
  SeqCallRequest request = {0};
  if (options) memcpy(&request.options, options, sizeof request.options);
  return seq_library_predict_batch(library, inputs, 1, &request, results);
}
