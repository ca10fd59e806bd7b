#include "trainer/by_weight.h"

#include "common/flags.h"
#include "common/suggest.h"

#include <stdlib.h>

// Whether the pattern fits the path, or a part of it that ends before a dot. A `*` stands for any text.
static bool is_under_pattern(const char *path, SeqText pattern) {
  const char *retry = NULL; // where the text of the last `*` ends for now
  size_t at = 0, after_star = 0;
  while (at < pattern.length || (*path && *path != '.')) {
    if (at < pattern.length && pattern.start[at] == '*') {
      after_star = ++at;
      retry = path;
    } else if (at < pattern.length && pattern.start[at] == *path) {
      at++;
      path++;
    } else if (retry && *retry) {
      at = after_star;
      path = ++retry;
    } else {
      return false;
    }
  }
  return true;
}

bool seq_reject_weight_path(const SeqModel *model, const char *purpose, SeqText path, SeqError *error) {
  char wanted[256];
  (void)snprintf(wanted, sizeof wanted, "%.*s", SEQ_EXCERPT(path));
  Suggestion nearest = {.wanted = wanted};
  for (int32_t i = 0; i < model->weight_count; i++) suggestion_offer(&nearest, model->weights[i].path);
  for (int32_t i = 0; i < model->named_count; i++) suggestion_offer(&nearest, model->named[i].path);
  if (nearest.best && !seq_text_equal(seq_text(nearest.best), path))
    return seq_fail(error, SEQ_BAD_REQUEST, "there is no weight %s at or under `%.*s`; did you mean `%s`?",
                    purpose, SEQ_EXCERPT(path), nearest.best);
  return seq_fail(error, SEQ_BAD_REQUEST,
                  "there is no weight %s at or under `%.*s`; `inspect --list` shows the paths", purpose,
                  SEQ_EXCERPT(path));
}

typedef enum { FREEZE, SPARE_DECAY, SCALE_RATE } Treatment;

static bool treat(SeqUpdater *updater, Treatment treatment, SeqText entry, SeqError *error) {
  static const char *const purposes[] = {"to freeze", "to spare from decay", "whose rate to scale"};
  const SeqModel *model = updater->shards->weights->model;
  SeqText pattern = seq_text_trim(entry);
  double scale = 1;
  if (treatment == SCALE_RATE && !seq_parse_scale(entry, &pattern, &scale))
    return seq_fail(error, SEQ_BAD_REQUEST, "a rate's scale is PATH=X, but this is `%.*s`",
                    SEQ_EXCERPT(entry));
  bool found = false;
  for (int32_t i = 0; i < model->weight_count; i++) {
    if (!is_under_pattern(model->weights[i].path, pattern)) continue;
    found = true;
    if (!(treatment == FREEZE ? seq_shards_freeze(updater->shards, i)
                              : seq_optimizer_scale(&updater->optimizer, model, i,
                                                    (SeqFactors){scale, treatment != SPARE_DECAY})))
      return seq_out_of_memory(error);
  }
  return found || seq_reject_weight_path(model, purposes[treatment], pattern, error);
}

static bool treat_all(SeqUpdater *updater, Treatment treatment, SeqPathLists lists, SeqError *error) {
  for (int32_t i = 0; i < lists.count; i++)
    for (SeqText rest = seq_text(lists.each[i]), entry; seq_text_take_until(&rest, ',', &entry);)
      if (!treat(updater, treatment, entry, error)) return false;
  return true;
}

bool seq_apply_weight_settings(const SeqTrainerSettings *settings, SeqUpdater *updater, SeqError *error) {
  if (!treat_all(updater, FREEZE, settings->frozen, error) ||
      !treat_all(updater, SPARE_DECAY, settings->undecayed, error) ||
      !treat_all(updater, SCALE_RATE, settings->rate_scales, error))
    return false;
  const bool *frozen = updater->shards->frozen;
  return updater->schedule.total == 0 || !frozen ||
         memchr(frozen, false, (size_t)settings->model->weight_count) ||
         seq_fail(error, SEQ_BAD_REQUEST,
                  "every weight is frozen, so training would change nothing; freeze fewer paths");
}
