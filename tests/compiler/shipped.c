#include "compiler/shipped.h"

#include "compiler/callers.h"
#include "driver/stored.h"
#include "passes/streamable.h"
#include "support/shell.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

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

Trial *open_for_shipping(const char *path) {
  Trial *trial = trial_open(path, "");
  trial_fill_at_random(trial, 7);
  prepare_shipping(trial);
  return trial;
}

void ship_library(const Trial *trial, Shipping shipping) {
  const char *calls = strstr(shipping.flags, "--calls") ? ""
                      : shipping.streams                ? "--calls stream"
                                                        : "--calls whole";
  const char *form = strcmp(shipping.platform, ON_WASM) == 0
                         ? "wasm -o m.wasm"
                         : arena_format(trial->arena, "static --target %.*s -o libm_.a",
                                        (int)strcspn(shipping.platform, ":"), shipping.platform);
  shell_ok("seqc build '%s' --weights w.safetensors --name m %s %s --emit %s", trial->path, calls,
           shipping.flags, form);
}

Numbers call_library(const Trial *trial, Shipping shipping) {
  bool in_node = !strcmp(shipping.platform, ON_WASM);
  write_caller(trial, in_node, shipping.streams, strstr(shipping.flags, "--loadable"));
  const char *rest =
      in_node ? shell_ok("node caller.mjs") : shell_ok(RUN_ON " %s caller.c libm_.a", shipping.platform);
  Numbers numbers = {0};
  for (char *end = NULL;; rest = end) {
    double number = strtod(rest, &end);
    if (end == rest) return numbers;
    PUSH(trial->arena, numbers, number);
  }
}

double ship_and_measure(const Trial *trial, Shipping shipping) {
  ship_library(trial, shipping);
  return measure_gap(trial, shipping, call_library(trial, shipping));
}

void expect_agreement(const Trial *trial, Shipping shipping) {
  double gap = ship_and_measure(trial, shipping);
  cr_expect_leq(gap, 1e-4, "%s is %g off on %s with `%s`", trial->path, gap, shipping.platform,
                shipping.flags);
}

// Whole numbers whose largest is 127 in every row and column lose nothing in int8. 301 is no multiple of
// four, and 83 none of any vector.
Trial *open_exact_product(void) {
  enum { DEPTH = 301, WIDTH = 83 };
  write_file("exact.seq",
             "model Exact(t: labels) -> y: series[83] along t {\n  param W: [83, 301]\n  param V: [301, 83]\n"
             "  let x = embed[301](t)\n  return W @ x + x @ V\n}\n");
  Trial *trial = trial_open("exact.seq", "");
  trial_fill_at_random(trial, 1);
  EACH(weight, trial->model->signature->weights)
    for (int i = 0; i < trial_weight_length(trial, weight_index); i++) {
      int k = *weight.path == 'V' ? i / WIDTH : i % DEPTH;
      trial->weights[weight_index][i] =
          k < 4 ? (i % 5 ? 127 : -127)
                : round(trial->weights[weight_index][i] * (*weight.path == 'x' ? 1400 : 700));
    }
  prepare_shipping(trial);
  return trial;
}
