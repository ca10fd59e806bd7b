// Draws tokens evenly from a vocabulary, and numbers evenly between -1 and 1.
#include "train/synthetic.h"

#include "core/pieces.h"
#include "seq/keys.h"

#include <stdlib.h>

enum { WORD_LENGTH = 5 }; // in a nested port, or the most if lengths are ragged

static int32_t draw_free_length(const SeqModel *model, int32_t port, int32_t example,
                                SeqSynthesis synthesis) {
  int32_t axis = model->ports[port].axis;
  if (axis < 0) return 1;
  if (!synthesis.ragged) return synthesis.length - seq_port_has_end(model, port);
  // The first example is the longest. The next two are the shortest, and change places from axis to axis.
  if (example == 0) return synthesis.length;
  if (example <= 2) return (example + axis) % 2;
  uint32_t key = seq_subkey(seq_seed_key(synthesis.seed, SEQ_KEY_DATA), (uint32_t)example);
  return 1 + seq_draw_below(seq_subkey(key, (uint32_t)(model->port_count + axis)), synthesis.length);
}

// With `ctc`, there must be room for a blank between any two tokens.
static int32_t draw_length(const SeqModel *model, int32_t port, int32_t example, SeqSynthesis synthesis) {
  int32_t length = draw_free_length(model, port, example, synthesis), axis = model->ports[port].axis;
  if (axis < 0 || model->ports[axis].form != SEQ_FORM_CTC) return length;
  SeqFraming framing = seq_framing_of(model, model->ports[axis].frames);
  int32_t most = seq_count_frames(
      seq_count_frames(draw_free_length(model, framing.port, example, synthesis), framing.hop), 2);
  return length < most ? length : most;
}

// Any but the end token, which parts a nested port's words and is the blank of `ctc`.
static int32_t draw_inner_token(uint32_t key, int32_t vocabulary_size) {
  int32_t token = seq_draw_below(key, vocabulary_size - 1);
  return token + (token >= SEQ_END_TOKEN);
}

static bool draw_words(int32_t count, bool is_ragged, int32_t vocabulary_size, uint32_t key, SeqBytes *room,
                       SeqField *field) {
  size_t most = (size_t)count * (WORD_LENGTH + 1);
  if (most > INT32_MAX || !seq_bytes_reserve(room, most * sizeof(int32_t))) return false;
  int32_t *tokens = room->data, length = 0;
  for (int32_t word = 0; word < count; word++) {
    uint32_t own = seq_subkey(key, (uint32_t)word);
    for (int32_t left = is_ragged ? 1 + seq_draw_below(seq_subkey(own, 0), WORD_LENGTH) : WORD_LENGTH;
         left > 0; left--)
      tokens[length++] = draw_inner_token(seq_subkey(own, (uint32_t)left), vocabulary_size);
    tokens[length++] = SEQ_END_TOKEN;
  }
  *field = (SeqField){.tokens = tokens, .length = length};
  return true;
}

static bool draw_field(const SeqPort *port, int32_t vocabulary_size, uint32_t key, SeqBytes *room,
                       SeqField *field) {
  size_t count = (size_t)field->length * (size_t)port->width;
  if (!seq_bytes_reserve(room, count * sizeof(float))) return false;
  if (seq_port_has_tokens(port)) {
    int32_t *tokens = room->data;
    for (size_t i = 0; i < count; i++)
      tokens[i] = (port->form == SEQ_FORM_CTC ? draw_inner_token : seq_draw_below)(
          seq_subkey(key, (uint32_t)i), vocabulary_size);
    field->tokens = tokens;
  } else {
    float *numbers = room->data;
    for (size_t i = 0; i < count; i++) numbers[i] = seq_draw_signed(seq_subkey(key, (uint32_t)i));
    field->numbers = numbers;
  }
  return true;
}

// Words have two pieces on average.
static bool draw_word_starts(uint32_t key, SeqBytes *room, SeqField *pieces) {
  uint8_t *is_later = seq_bytes_zeros(room, (size_t)pieces->length + 1);
  for (int32_t at = 1; is_later && at < pieces->length; at++)
    is_later[at] = (uint8_t)seq_draw_below(seq_subkey(key, (uint32_t)(pieces->length + at)), 2);
  return (pieces->is_later = is_later);
}

typedef struct {
  SeqBytes values, is_later;
  SeqSpread spread;
} Room;

// The fields before this one have been drawn. Along `pieces`, the first values are taken for the words'.
static bool draw_port(const SeqVocabularies *vocabularies, SeqSynthesis synthesis, int32_t example,
                      int32_t index, Room *room, SeqField *fields) {
  const SeqModel *model = vocabularies->model;
  const SeqPort *port = &model->ports[index];
  int32_t size = vocabularies->sizes[index];
  uint32_t key =
      seq_subkey(seq_subkey(seq_seed_key(synthesis.seed, SEQ_KEY_DATA), (uint32_t)example), (uint32_t)index);
  SeqField *field = &fields[index];
  *field =
      (SeqField){.length = draw_length(model, port->is_nested ? port->parent : index, example, synthesis)};
  if (port->is_nested) return draw_words(field->length, synthesis.ragged, size, key, &room->values, field);
  return draw_field(port, size, key, &room->values, field) &&
         (!port->is_cut_by_word || draw_word_starts(key, &room->is_later, field)) &&
         (!seq_lies_along_pieces(model->ports, index) ||
          seq_spread_over_pieces(model, index, &fields[port->axis], field, &room->spread));
}

bool seq_synthesise(SeqCorpus *data, const SeqVocabularies *vocabularies, SeqSynthesis synthesis,
                    SeqError *error) {
  const SeqModel *model = vocabularies->model;
  if (!seq_corpus_open(data, model, false, error)) return false;
  for (int32_t port = 0; port < model->port_count; port++)
    data->tracks[port].stays_in_memory = data->missing[port].stays_in_memory =
        data->word_ends[port].stays_in_memory = true;
  SeqField *fields = calloc((size_t)model->port_count, sizeof *fields);
  Room *rooms = calloc((size_t)model->port_count, sizeof *rooms);
  bool ok = (fields && rooms) || seq_out_of_memory(error);
  for (int32_t example = 0; ok && example < synthesis.count; example++) {
    for (int32_t port = 0; ok && port < model->port_count; port++)
      ok =
          draw_port(vocabularies, synthesis, example, port, &rooms[port], fields) || seq_out_of_memory(error);
    ok = ok && seq_corpus_add(data, (SeqRecord){.fields = fields}, error) &&
         seq_corpus_list(data, data->spans, error);
  }
  for (int32_t port = 0; rooms && port < model->port_count; port++) {
    seq_bytes_release(&rooms[port].values);
    seq_bytes_release(&rooms[port].is_later);
    seq_spread_release(&rooms[port].spread);
  }
  free(rooms);
  free(fields);
  return ok;
}
