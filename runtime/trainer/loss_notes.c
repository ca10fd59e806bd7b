// The first term has its sum in `loss` and its count in `terms`. Any others follow in `more_losses`, as
// pairs.
#include "trainer/loss_notes.h"

bool seq_note_loss(json_t *notes, const SeqLoss *loss) {
  int32_t count = SEQ_MAX_LOSSES;
  while (count > 1 && loss->counts[count - 1] == 0 && loss->sums[count - 1] == 0) count--;
  bool ok = json_object_update_new(
                notes, json_pack("{s:f, s:f}", "loss", loss->sums[0], "terms", loss->counts[0])) == 0 &&
            (count == 1 || json_object_set_new(notes, "more_losses", json_array()) == 0);
  for (int32_t term = 1; ok && term < count; term++)
    ok = json_array_append_new(json_object_get(notes, "more_losses"),
                               json_pack("[f, f]", loss->sums[term], loss->counts[term])) == 0;
  return ok;
}

bool seq_recall_loss(const json_t *notes, SeqLoss *loss) {
  *loss = (SeqLoss){0};
  json_t *more = NULL;
  bool ok = json_unpack((json_t *)notes, "{s:F, s:F, s?o}", "loss", loss->sums, "terms", loss->counts,
                        "more_losses", &more) == 0 &&
            json_array_size(more) < SEQ_MAX_LOSSES;
  for (size_t i = 0; ok && i < json_array_size(more); i++)
    ok = json_unpack(json_array_get(more, i), "[F, F]", &loss->sums[i + 1], &loss->counts[i + 1]) == 0;
  return ok;
}
