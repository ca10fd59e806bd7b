// Draws tokens evenly from a vocabulary, and numbers evenly between -1 and 1.
#include "train/synthetic.h"

#include "seq/keys.h"

#include <stdlib.h>

static int32_t draw_length(const SeqModel *model, int32_t port, int32_t example, SeqSynthesis synthesis) {
  int32_t axis = model->ports[port].axis;
  if (axis < 0) return 1;
  if (!synthesis.ragged) return synthesis.length - seq_port_has_end(model, port);
  // The first example is the longest. The next two are the shortest, and change places from axis to axis.
  if (example == 0) return synthesis.length;
  if (example <= 2) return (example + axis) % 2;
  uint32_t key = seq_subkey(seq_seed_key(synthesis.seed, SEQ_KEY_DATA), (uint32_t)example);
  return 1 + seq_draw_below(seq_subkey(key, (uint32_t)(model->port_count + axis)), synthesis.length);
}

static bool draw_field(const SeqPort *port, int32_t vocabulary_size, uint32_t key, SeqBytes *room,
                       SeqField *field) {
  size_t count = (size_t)field->length * (size_t)port->width;
  if (!seq_bytes_reserve(room, count * sizeof(float))) return false;
  if (seq_port_has_tokens(port)) {
    int32_t *tokens = room->data;
    for (size_t i = 0; i < count; i++)
      tokens[i] = seq_draw_below(seq_subkey(key, (uint32_t)i), vocabulary_size);
    field->tokens = tokens;
  } else {
    float *numbers = room->data;
    for (size_t i = 0; i < count; i++) numbers[i] = seq_draw_signed(seq_subkey(key, (uint32_t)i));
    field->numbers = numbers;
  }
  return true;
}

bool seq_synthesise(SeqCorpus *data, const SeqVocabularies *vocabularies, SeqSynthesis synthesis,
                    SeqError *error) {
  const SeqModel *model = vocabularies->model;
  if (!seq_corpus_open(data, model, false, error)) return false;
  for (int32_t port = 0; port < model->port_count; port++) data->tracks[port].stays_in_memory = true;
  SeqField *fields = calloc((size_t)model->port_count, sizeof *fields);
  SeqBytes *rooms = calloc((size_t)model->port_count, sizeof *rooms);
  bool ok = (fields && rooms) || seq_out_of_memory(error);
  for (int32_t example = 0; ok && example < synthesis.count; example++) {
    uint32_t key = seq_subkey(seq_seed_key(synthesis.seed, SEQ_KEY_DATA), (uint32_t)example);
    for (int32_t port = 0; ok && port < model->port_count; port++) {
      fields[port].length = draw_length(model, port, example, synthesis);
      ok = draw_field(&model->ports[port], vocabularies->sizes[port], seq_subkey(key, (uint32_t)port),
                      &rooms[port], &fields[port]) ||
           seq_out_of_memory(error);
    }
    ok = ok && seq_corpus_add(data, (SeqRecord){.fields = fields}, error) &&
         seq_corpus_list(data, data->spans, error);
  }
  for (int32_t port = 0; rooms && port < model->port_count; port++) seq_bytes_release(&rooms[port]);
  free(rooms);
  free(fields);
  return ok;
}
