#include "compiler/shipped.h"

#include "compiler/callers.h"
#include "driver/stored.h"
#include "seq/keys.h"
#include "support/shell.h"

#include <criterion/criterion.h>
#include <math.h>

enum { LONG_POSITIONS = 75, RESERVED_TOKENS = SEQ_END_TOKEN + 1 };

bool can_stream(const Trial *trial) {
  const Signature *signature = trial->model->signature;
  EACH(port, signature->ports)
    if (port.axis != NO_AXIS && port.axis != output_port(signature)->axis) return false;
  return output_port(signature)->axis != NO_AXIS && !signature->look_ahead_words &&
         !signature->unbounded_past.span.source;
}

static void add_long_example(Trial *trial) {
  const Signature *signature = trial->model->signature;
  SeqField *fields = NEW_ARRAY(trial->arena, SeqField, signature->ports.count);
  EACH(port, signature->ports)
    fields[port_index] = random_field(trial, port_index, port.axis == NO_AXIS ? 1 : LONG_POSITIONS);
  PUSH(trial->arena, trial->examples, (SeqExample){.fields = fields});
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
                           seq_text(test_spelling(trial->arena, token)));
    // No character spells these two.
    EACH(example, trial->examples)
      for (int at = 0; seq_port_is_text(&port) && at < example.fields[port_index].length; at++)
        if (example.fields[port_index].tokens[at] < RESERVED_TOKENS)
          ((int32_t *)example.fields[port_index].tokens)[at] = RESERVED_TOKENS;
  }
  cr_assert(seq_vocabularies_settle(stored.vocabularies, "", &error));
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

typedef struct {
  const Trial *trial;
  Numbers found;
  int used;
  double gap;
} Comparison;

static double next_number(Comparison *comparison) {
  cr_assert_lt(comparison->used, comparison->found.count, "%s gives too few numbers",
               comparison->trial->path);
  return comparison->found.items[comparison->used++];
}

static void compare(Comparison *comparison, double found, double wanted) {
  double gap = found == wanted ? 0 : fabs(found - wanted) / fmax(1, fabs(wanted));
  if (!(gap <= comparison->gap)) comparison->gap = isnan(gap) ? INFINITY : gap;
}

// With the draws that `predict` gives the first example of a file.
static Values evaluate(const Trial *trial, SeqExample example, SeqField output, SeqResult result) {
  int ports = trial->model->signature->ports.count;
  SeqField *fields = arena_copy(trial->arena, example.fields, (size_t)ports * sizeof(SeqField));
  fields[ports - 1] = output;
  Conditions conditions = {trial->vocabulary_sizes, trial->weights,
                           .random_key = seq_seed_key(1, SEQ_KEY_SAMPLES)};
  return evaluate_everywhere(
      evaluation_new(trial->arena, trial->model, conditions, (SeqExample){.fields = fields}),
      trial->model->results[result], NO_AXIS);
}

// The evaluator is fed what the library gave, as the library was.
static void compare_numbers(Comparison *comparison, SeqExample example, int length) {
  const Trial *trial = comparison->trial;
  int count = length * output_port(trial->model->signature)->width;
  float *numbers = NEW_ARRAY(trial->arena, float, count);
  for (int i = 0; i < count; i++) numbers[i] = (float)next_number(comparison);
  Values wanted =
      evaluate(trial, example, (SeqField){.numbers = numbers, .length = length}, SEQ_RESULT_OUTPUT);
  for (int i = 0; i < count; i++) compare(comparison, numbers[i], wanted.numbers[i]);
}

static void compare_log_probabilities(Comparison *comparison, SeqExample example, SeqField output) {
  Values logits = evaluate(comparison->trial, example, output, SEQ_RESULT_OUTPUT),
         totals = evaluate(comparison->trial, example, output, SEQ_RESULT_LOG_TOTAL);
  for (int i = 0; i < output.length * logits.width; i++)
    compare(comparison, next_number(comparison), logits.numbers[i] - totals.numbers[i / logits.width]);
}

// Each token must be as likely as any, and the score their sum. An end token may have been forced.
static void compare_tokens(Comparison *comparison, SeqExample example, int length) {
  const Trial *trial = comparison->trial;
  int32_t *tokens = NEW_ARRAY(trial->arena, int32_t, length);
  for (int at = 0; at < length; at++) tokens[at] = (int32_t)next_number(comparison);
  SeqField output = {.tokens = tokens, .length = length};
  Values logits = evaluate(trial, example, output, SEQ_RESULT_OUTPUT),
         totals = evaluate(trial, example, output, SEQ_RESULT_LOG_TOTAL);
  double score = 0;
  for (int at = 0; at < logits.points; at++) {
    const double *row = logits.numbers + (at * logits.width);
    double chosen = row[at < length ? tokens[at] : SEQ_END_TOKEN], best = chosen;
    for (int token = 0; at < CALLER_MAX_LENGTH && token < logits.width; token++)
      best = fmax(best, row[token]);
    compare(comparison, chosen, best);
    score += chosen - totals.numbers[at];
  }
  compare(comparison, next_number(comparison), score);
}

double measure_gap(const Trial *trial, Shipping shipping, Numbers found) {
  const Signature *signature = trial->model->signature;
  Comparison comparison = {trial, found, 0, 0};
  EACH(example, trial->examples) {
    SeqField output = example.fields[signature->ports.count - 1];
    int length = shipping.streams ? output.length : (int)next_number(&comparison);
    if (output_port(signature)->vocabulary < 0)
      compare_numbers(&comparison, example, length);
    else if (shipping.streams)
      compare_log_probabilities(&comparison, example, output);
    else
      compare_tokens(&comparison, example, length);
  }
  cr_assert(found.count > 0 && comparison.used == found.count, "%s gives %d numbers, not %d", trial->path,
            found.count, comparison.used);
  return comparison.gap;
}
