#include "driver/stored.h"

#include "lower/packs.h"

bool stored_open(Stored *stored, Arena *arena, const Signature *signature, Diagnostics *diagnostics) {
  SeqWeight *weights = NEW_ARRAY(arena, SeqWeight, signature->weights.count);
  EACH(weight, signature->weights) weights[weight_index] = runtime_weight(arena, signature, &weight);
  stored->model = (SeqModel){.name = signature->name,
                             .ports = signature->ports.items,
                             .weights = weights,
                             .port_count = signature->ports.count,
                             .input_count = signature->input_count,
                             .lead = signature->lead,
                             .spellings = signature->spellings.items,
                             .spelling_count = signature->spellings.count,
                             .weight_count = signature->weights.count};
  stored->vocabularies = seq_vocabularies_new(&stored->model);
  return stored->vocabularies || report_no_memory(diagnostics);
}

void stored_release(Stored *stored) {
  seq_weights_free(stored->weights);
  seq_vocabularies_free(stored->vocabularies);
}

bool report_failure(const SeqError *error, Diagnostics *diagnostics) {
  error_at(diagnostics, NOWHERE, "%s%s%s", error->place, *error->place ? ": " : "", error->message);
  return false;
}

bool report_no_memory(Diagnostics *diagnostics) {
  error_at(diagnostics, NOWHERE, "the weights do not fit in memory");
  return false;
}
