#include "report/preferences.h"

#include "common/json.h"
#include "core/candidates.h"
#include "core/ctc.h"
#include "report/fields.h"
#include "report/grid.h"
#include "report/report.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ROWS = 64 };

typedef struct {
  SeqRows logits;
  double *log_totals;                     // [frames]
  int32_t tokens[MOST_ROWS], token_count; // that have rows in the map
} Preferences;

static const float *logits_at(const Preferences *found, int64_t frame) {
  return found->logits.first + (frame * found->logits.stride);
}

static double chance_of(const Preferences *found, int32_t token, int64_t frame) {
  return exp(logits_at(found, frame)[token] - found->log_totals[frame]);
}

static double map_entry(const void *context, int64_t row, int64_t frame) {
  const Preferences *found = context;
  return chance_of(found, found->tokens[row], frame);
}

static void give_row(Preferences *found, int32_t token) {
  for (int32_t row = 0; row < found->token_count; row++)
    if (found->tokens[row] == token) return;
  if (found->token_count < MOST_ROWS) found->tokens[found->token_count++] = token;
}

static json_t *describe_choice(const SeqSubject *subject, int32_t port, int32_t token) {
  return token == SEQ_BLANK ? json_null() : seq_describe_token(subject, port, token);
}

// The rows go in the order of the text, so that a good alignment runs down the diagonal.
static bool fill_frames(json_t *frames, Preferences *found, const SeqSubject *subject, int32_t port,
                        SeqField text, SeqError *error) {
  int32_t size = seq_vocabulary_of(subject->vocabularies, port)->size;
  json_t *preferred = json_array(), *chances = json_array(), *rows = json_array();
  if (json_object_update_new(
          frames, json_pack("{so so so}", "preferred", preferred, "chances", chances, "rows", rows)) != 0)
    return seq_out_of_memory(error);
  give_row(found, SEQ_BLANK);
  for (int32_t at = 0; at < text.length; at++) give_row(found, text.tokens[at]);
  bool ok = true;
  for (int32_t frame = 0; ok && frame < found->logits.count; frame++) {
    const float *logits = logits_at(found, frame);
    int32_t best = seq_likeliest(logits, size);
    double total = 0;
    for (int32_t token = 0; token < size; token++) total += exp((double)logits[token] - logits[best]);
    found->log_totals[frame] = logits[best] + log(total);
    give_row(found, best);
    ok = seq_append(preferred, describe_choice(subject, port, best), error) &&
         seq_append(chances, json_finite(chance_of(found, best, frame)), error);
  }
  for (int32_t row = 0; ok && row < found->token_count; row++)
    ok = seq_append(rows, describe_choice(subject, port, found->tokens[row]), error);
  return ok && seq_put(frames, "grid",
                       seq_grid_json(
                           (SeqGrid){found->token_count, found->logits.count, map_entry, found, .high = 1}),
                       error);
}

// The logits are read where the search has read them, since an equation may have taken their path.
bool seq_report_preferences(json_t *answer, const SeqSubject *subject, const SeqKeptExample *kept,
                            int32_t port, SeqError *error) {
  const SeqModel *model = subject->vocabularies->model;
  SeqMachine *machine = subject->shards->each->machine;
  SeqField lead;
  bool ok = seq_machine_predict(machine, (SeqBatch){&kept->example, 1, subject->random_key},
                                seq_subject_search(subject, kept->has_output), &lead);
  seq_output_free(&lead);
  if (!ok) return seq_fail(error, SEQ_NO_MEMORY, SEQ_EXAMPLE_TOO_LARGE);

  Preferences found = {.logits = seq_machine_forecast_rows(machine, port, SEQ_RESULT_OUTPUT)};
  SeqFraming along = seq_framing_of(model, model->ports[port].frames);
  json_t *frames =
      json_pack("{si si si}", "port", along.port, "hop", along.hop, "length", found.logits.count);
  if (found.logits.count > SEQ_MOST_SHOWN_TOKENS) found.logits.count = SEQ_MOST_SHOWN_TOKENS;
  found.log_totals = calloc((size_t)found.logits.count + 1, sizeof(double));
  ok = seq_put(answer, "frames", frames, error) &&
       (found.log_totals ? fill_frames(frames, &found, subject, port, kept->fields[port], error)
                         : seq_out_of_memory(error));
  free(found.log_totals);
  return ok;
}
