#include "compiler/shipped.h"

#include "compiler/callers.h"
#include "driver/stored.h"
#include "passes/streamable.h"
#include "support/shell.h"

#include <criterion/criterion.h>

enum { LONG_POSITIONS = 75, RESERVED_TOKENS = SEQ_END_TOKEN + 1 };

bool can_stream(const Trial *trial) { return !examine_for_streaming(trial->model).obstacle; }

static void add_long_example(Trial *trial) {
  const Signature *signature = trial->model->signature;
  SeqField *fields = NEW_ARRAY(trial->arena, SeqField, signature->ports.count);
  EACH(port, signature->ports)
    fields[port_index] = random_field(trial, port_index, port.axis == NO_AXIS ? 1 : LONG_POSITIONS);
  fit_fields(trial, fields);
  PUSH(trial->arena, trial->examples, (SeqExample){.fields = fields});
}

// As a library would, from the words' own spellings.
static SeqField spell_words(const Trial *trial, int port, SeqField words) {
  LIST(int32_t) tokens = {0};
  for (int at = 0; at < words.length; at++) {
    Ints characters = characters_of_word(trial->arena, words.tokens[at]);
    EACH(character, characters)
      PUSH(trial->arena, tokens, character < trial->vocabulary_sizes[port] ? character : SEQ_UNKNOWN_TOKEN);
    PUSH(trial->arena, tokens, SEQ_END_TOKEN);
  }
  return (SeqField){.tokens = tokens.items, .length = tokens.count};
}

void prepare_shipping(Trial *trial) {
  const Signature *signature = trial->model->signature;
  if (can_stream(trial)) add_long_example(trial);
  Stored stored = {0};
  SeqError error = {0};
  cr_assert(stored_open(&stored, trial->arena, signature, NULL));
  EACH(port, signature->ports) {
    for (int token = seq_port_is_text(&port) ? RESERVED_TOKENS : 0;
         token < trial->vocabulary_sizes[port_index]; token++)
      seq_vocabulary_count(seq_vocabulary_of(stored.vocabularies, port_index),
                           seq_text(test_spelling(trial, port_index, token)));
    // No character spells these two.
    EACH(example, trial->examples)
      for (int at = 0; seq_port_is_text(&port) && at < example.fields[port_index].length; at++)
        if (example.fields[port_index].tokens[at] < RESERVED_TOKENS)
          ((int32_t *)example.fields[port_index].tokens)[at] = RESERVED_TOKENS;
  }
  cr_assert(seq_vocabularies_settle(stored.vocabularies, "", &error));
  for (int i = signature->ports.count; i < seq_size_count(&stored.model); i++)
    trial->vocabulary_sizes[i] = stored.vocabularies->sizes[i];
  EACH(port, signature->ports)
    EACH(example, trial->examples)
      if (port.is_nested)
        ((SeqField *)example.fields)[port_index] =
            spell_words(trial, port_index, example.fields[port.parent]);
  SeqWeights *weights = stored.weights = seq_weights_new(&stored.model, trial->vocabulary_sizes);
  EACH(weight, signature->weights)
    for (int i = 0; i < trial_weight_length(trial, weight_index); i++)
      weights->values[weights->offsets[weight_index] + (size_t)i] = (float)trial->weights[weight_index][i];
  cr_assert(seq_weights_save("w.safetensors", weights, stored.vocabularies, &error), "%s", error.message);
  stored_release(&stored);
}

Numbers run_library(const Trial *trial, const char *program, Shipping shipping) {
  static const char *const forms[] = {"static -o libm_.a", "static --target aarch64-linux-gnu -o libm_.a",
                                      "wasm -o m.wasm"};
  static const char *const runs[] = {
      "cc caller.c libm_.a -lm -o caller && ./caller",
      "aarch64-linux-gnu-gcc -static caller.c libm_.a -lm -o caller && qemu-aarch64 ./caller",
      "node caller.mjs"};
  shell_ok("seqc build '%s' --weights w.safetensors --name m --calls %s %s --emit %s", program,
           shipping.streams ? "stream" : "whole", shipping.flags, forms[shipping.platform]);
  write_caller(trial, shipping.platform == ON_WASM, shipping.streams);
  Numbers numbers = {0};
  char *end = NULL;
  for (const char *rest = shell_ok("%s", runs[shipping.platform]);; rest = end) {
    double number = strtod(rest, &end);
    if (end == rest) return numbers;
    PUSH(trial->arena, numbers, number);
  }
}
