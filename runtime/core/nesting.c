// A port that lies within words. Each word is laid out as an example would be, so the same kernels take all
// the words of a batch through their characters together.
#include "core/running.h"

#include <stdlib.h>

// Goes through the words of one example that are in its window.
typedef struct {
  const SeqField *field;
  int32_t first, end; // of the word's characters
} Speller;

static void next_word(Speller *speller) {
  speller->first = ++speller->end;
  while (speller->end < speller->field->length && speller->field->tokens[speller->end] != SEQ_END_TOKEN)
    speller->end++;
}

static Speller start_spelling(const SeqModel *model, const SeqExample *example, int32_t port) {
  Speller speller = {&example->fields[port], .end = -1};
  const SeqWindow *window = seq_window_on(model, example, model->ports[port].parent);
  for (int32_t word = 0; window && word < window->first; word++) next_word(&speller);
  return speller;
}

static int32_t number_of_word(const SeqNesting *nesting, int32_t example, int32_t position) {
  return nesting->rows.step_first.items[position] + nesting->rows.offsets.items[example];
}

bool seq_nest(SeqMachine *machine, SeqBatch batch, int32_t port) {
  const SeqModel *model = machine->weights->model;
  SeqNesting *nesting = &machine->nestings[port];
  int32_t parent = model->ports[model->ports[port].parent].axis;
  nesting->along_parent = (SeqSpace){SEQ_SPACE_EXAMPLES, 1, .sequences = {parent}};
  if (!seq_layout_build(&nesting->rows, &nesting->along_parent, &machine->shape)) return false;

  SeqBatchShape *words = &nesting->words;
  *words = (SeqBatchShape){nesting->rows.row_count, port, 1, .lengths = words->lengths};
  if (!seq_ints_reserve(&words->lengths, (size_t)words->example_count)) return false;
  for (int32_t e = 0; e < batch.count; e++) {
    Speller speller = start_spelling(model, &batch.examples[e], port);
    for (int32_t position = 0; position < *seq_length_in(&machine->shape, e, parent); position++) {
      next_word(&speller);
      words->lengths.items[number_of_word(nesting, e, position)] = speller.end - speller.first;
    }
  }
  return true;
}

void seq_visit_characters(const SeqMachine *machine, SeqBatch batch, const SeqLayout *layout,
                          SeqCharacterVisitor *visit, void *context) {
  int32_t port = layout->space->sequences[0];
  const SeqNesting *nesting = &machine->nestings[port];
  for (int32_t e = 0; e < batch.count; e++) {
    Speller speller = start_spelling(machine->weights->model, &batch.examples[e], port);
    for (int32_t position = 0;
         position < *seq_length_in(&machine->shape, e, nesting->along_parent.sequences[0]); position++) {
      next_word(&speller);
      int32_t offset = layout->offsets.items[number_of_word(nesting, e, position)];
      for (int32_t at = speller.first; at < speller.end; at++)
        visit(context, layout->step_first.items[at - speller.first] + offset, speller.field, at);
    }
  }
}

void seq_nesting_release(SeqNesting *nesting) {
  seq_layout_release(&nesting->rows);
  free(nesting->words.lengths.items);
}
