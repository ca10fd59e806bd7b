#include "data/targets.h"

#include "core/ctc.h"

#include <inttypes.h>

bool seq_has_ctc(const SeqModel *model) {
  for (int32_t port = model->input_count; port < model->port_count; port++)
    if (model->ports[port].form == SEQ_FORM_CTC) return true;
  return false;
}

// Only the example's lengths are read.
static bool check_target(const SeqModel *model, const SeqExample *example, const SeqPort *port,
                         SeqField target, const SeqLine *place, SeqError *error) {
  for (int32_t at = 0; at < target.length; at++)
    if (target.tokens[at] == SEQ_BLANK)
      return seq_fail_at(error, place, NULL,
                         "`%s` holds the word `</s>`, which is the blank of `ctc`; take it out", port->name);
  int64_t needed = seq_ctc_least_frames(target);
  int32_t count = seq_position_count(model, example, port->frames);
  SeqFraming framing = seq_framing_of(model, port->frames);
  return needed <= count || seq_fail_at(error, place, NULL,
                                        "`%s` is too long for `ctc`: it needs %" PRId64
                                        " frame%s%s, and `%s` gives %d; mend or leave out this example%s",
                                        port->name, needed, seq_plural(needed),
                                        needed > target.length ? ", with a blank between equal tokens" : "",
                                        model->ports[framing.port].name, count,
                                        framing.hop > 1 ? ", or give `frames` a smaller hop" : "");
}

bool seq_check_targets(const SeqModel *model, const SeqRecord *record, SeqError *error) {
  for (int32_t port = model->input_count; port < model->port_count; port++)
    if (model->ports[port].form == SEQ_FORM_CTC &&
        !check_target(model, &(SeqExample){.fields = record->fields}, &model->ports[port],
                      record->fields[port], &record->places[port], error))
      return false;
  return true;
}

// For the example that was last looked up. Its inputs may be long sounds, and stay where they are.
static bool check_example(SeqCorpus *corpus, SeqBytes *tokens, SeqError *error) {
  const SeqModel *model = corpus->model;
  SeqExample outline = seq_corpus_outline(corpus);
  int64_t next_place = corpus->spans[corpus->place_track].first;
  for (int32_t port = model->input_count; port < model->port_count; port++) {
    if (model->ports[port].form != SEQ_FORM_CTC) continue;
    SeqSpan span = corpus->spans[port];
    SeqLine place;
    if (!(seq_bytes_reserve(tokens, (size_t)span.count) || seq_out_of_memory(error)) ||
        !seq_spool_read(&corpus->tracks[port], span.first, tokens->data, (size_t)span.count, error) ||
        !seq_spool_read(&corpus->tracks[corpus->place_track], next_place, &place, sizeof place, error) ||
        !check_target(model, &outline, &model->ports[port],
                      (SeqField){.tokens = tokens->data, .length = outline.fields[port].length}, &place,
                      error))
      return false;
    next_place += sizeof place;
  }
  return true;
}

bool seq_check_corpus_targets(SeqCorpus *corpus, SeqError *error) {
  SeqBytes tokens = {0};
  bool ok = true;
  for (int32_t example = 0; ok && corpus->place_track >= 0 && example < corpus->count; example++)
    ok = seq_corpus_look_up(corpus, example, error) && check_example(corpus, &tokens, error);
  seq_bytes_release(&tokens);
  return ok;
}
