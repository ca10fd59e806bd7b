// Layers against the reference evaluator, and their gradients against its finite differences.
#include "base/report.h"
#include "compiler/trial.h"
#include "driver/compile.h"
#include "driver/layer.h"
#include "layer/layer.h"
#include "seq/keys.h"
#include "support/shell.h"

#include <criterion/criterion.h>
#include <math.h>

TestSuite(layer, .init = scratch_enter, .fini = scratch_leave);

static const char program[] =
    "encoder Pooled(x: seq) = mean(tanh(dense[4](x)), over: x)\n"
    "encoder Halved(x: seq) = GRU[4](frames[4, 2](x))\n"
    "cell Written(x) {\n state S: [9, 9]\n S' = 0.5 * S + outer(x, x)\n return S'\n}\n"
    "cell Summed(x) {\n state h: [9]\n h' = tanh(h + x)\n return h'\n}\n"
    "encoder Scaled(x: seq) = Summed(x) * mean(x, over: x)\n";

typedef struct {
  Trial *trial;
  const Graph *layer;
  SeqLayerCall call;
  SeqTensor *inputs, *of_inputs, output, of_output;
  int width; // of the output
} Case;

static uint32_t next_key(Trial *trial) { return trial->seed = seq_subkey(trial->seed, 0); }

static int length_in(const Case *c, int example, int sequence) {
  SeqFraming framing = framing_in(c->layer->signature, sequence);
  return seq_count_frames(c->trial->examples.items[example].fields[framing.port].length, framing.hop);
}

// With a position to spare, and NaN throughout.
static SeqTensor new_tensor(const Case *c, Axes axes, int width) {
  SeqTensor tensor = {.sizes = {1, 1}};
  for (int i = 0; i < axes.ragged_count; i++)
    EACH(example, c->trial->examples)
      tensor.sizes[i] =
          (int64_t)fmax((double)tensor.sizes[i],
                        1 + length_in(c, example_index, axis_in(c->layer->signature, axes.list[i]).sequence));
  tensor.strides[2] = width;
  for (int i = 1; i >= 0; i--) tensor.strides[i] = tensor.strides[i + 1] * tensor.sizes[i];
  int64_t count = tensor.strides[0] * c->trial->examples.count;
  tensor.data = NEW_ARRAY(c->trial->arena, float, count);
  for (int64_t i = 0; i < count; i++) tensor.data[i] = NAN;
  return tensor;
}

static void lay_out_call(Case *c) {
  Trial *trial = c->trial;
  const Signature *signature = c->layer->signature;
  int ports = signature->ports.count, sequences = count_sequences(signature);
  c->inputs = NEW_ARRAY(trial->arena, SeqTensor, ports);
  c->of_inputs = NEW_ARRAY(trial->arena, SeqTensor, ports);
  EACH(given, signature->layer->givens) {
    int width = signature->ports.items[given_index].width;
    SeqTensor input = c->inputs[given_index] = new_tensor(c, given.axes, width);
    c->of_inputs[given_index] = new_tensor(c, given.axes, width);
    EACH(example, trial->examples)
      for (int i = 0; i < example.fields[given_index].length * width; i++)
        input.data[(example_index * input.strides[0]) + i] = example.fields[given_index].numbers[i];
  }
  const Node *result = c->layer->results.items[0];
  c->width = (int)(count_fixed_points(signature, result->axes) * result->shape.sizes[0].fixed *
                   result->shape.sizes[1].fixed);
  c->output = new_tensor(c, result->axes, c->width);
  c->of_output = new_tensor(c, result->axes, c->width);
  for (int64_t i = 0; i < c->output.strides[0] * trial->examples.count; i++)
    c->of_output.data[i] = seq_draw_signed(next_key(trial));

  int32_t *lengths = NEW_ARRAY(trial->arena, int32_t, (sequences * trial->examples.count));
  for (int i = 0; i < sequences * trial->examples.count; i++)
    lengths[i] = length_in(c, i / sequences, i % sequences);
  float **weights = NEW_ARRAY(trial->arena, float *, signature->weights.count),
        **gradients = NEW_ARRAY(trial->arena, float *, signature->weights.count);
  EACH(weight, signature->weights) {
    weights[weight_index] = trial->compiled->values + trial->compiled->offsets[weight_index];
    gradients[weight_index] = NEW_ARRAY(trial->arena, float, trial_weight_length(trial, weight_index));
  }
  c->call = (SeqLayerCall){.weights = (const float *const *)weights,
                           .gradients = gradients,
                           .lengths = lengths,
                           .example_count = trial->examples.count};
}

static void run_both_ways(Case *c, int threads) {
  SeqError error = {0};
  SeqLayer *layer = seq_layer_new(c->trial->compiled->model, threads, NULL, 0, &error);
  SeqTape *tape = layer ? seq_tape_new(layer, &error) : NULL;
  SeqLayerCall forward = c->call, backward = c->call;
  forward.givens = c->inputs;
  forward.results = &c->output;
  backward.givens = c->of_inputs;
  backward.results = &c->of_output;
  cr_assert(tape && seq_layer_forward(layer, tape, &forward, &error) &&
                seq_layer_backward(layer, tape, &backward, &error),
            "%s", error.message);
  seq_tape_free(layer, tape);
  seq_layer_free(layer);
}

// The evaluator's outputs times their gradients. If it `compares`, the layer's must be the same, with zeros
// after them.
static double weighted_output(const Case *c, bool compares) {
  double total = 0;
  EACH(example, c->trial->examples) {
    const Node *result = c->trial->model->results.items[0];
    Values values = evaluate_everywhere(reference_evaluation(c->trial, example), result, NO_AXIS);
    int64_t within =
        result->axes.ragged_count < 2
            ? 1
            : length_in(c, example_index, axis_in(c->layer->signature, result->axes.list[1]).sequence);
    for (int64_t i = 0; i < c->output.strides[0]; i++) {
      int64_t rest = i % c->output.strides[1], place = (i / c->output.strides[1] * within * c->width) + rest,
              at = (example_index * c->output.strides[0]) + i;
      double wanted = rest < within * c->width && place < (int64_t)values.points * values.width
                          ? values.numbers[place]
                          : 0;
      total += wanted * c->of_output.data[at];
      if (compares && !(fabs(c->output.data[at] - wanted) <= 1e-4 * (1 + fabs(wanted))))
        cr_assert_fail("%s gives %g for %g", c->trial->path, c->output.data[at], wanted);
    }
  }
  return total;
}

// Moves all weights, or all inputs, along one random direction. Returns what the layer's gradient makes of
// that.
static double nudge(const Case *c, bool of_weights, double step) {
  const Trial *trial = c->trial;
  double change = 0;
  uint32_t key = 0;
  EACH(weight, trial->model->signature->weights)
    for (int i = 0; of_weights && i < trial_weight_length(trial, weight_index); i++) {
      double moved = step * seq_draw_signed(seq_mix(++key));
      trial->weights[weight_index][i] += moved;
      change += moved * c->call.gradients[weight_index][i];
    }
  EACH(port, trial->model->signature->ports)
    EACH(example, trial->examples)
      for (int i = 0; !of_weights && i < example.fields[port_index].length * port.width; i++) {
        // An input is a multiple of 2^-19, so this is exact.
        float moved = (float)(seq_mix(++key) % 2 ? step : -step);
        ((float *)example.fields[port_index].numbers)[i] += moved;
        change +=
            moved * c->of_inputs[port_index].data[(example_index * c->of_inputs[port_index].strides[0]) + i];
      }
  return change;
}

static void check_slope(const Case *c, bool of_weights) {
  const double step = 0x1p-21;
  double found = nudge(c, of_weights, step) / step, above = weighted_output(c, false);
  nudge(c, of_weights, -2 * step);
  double wanted = (above - weighted_output(c, false)) / (2 * step);
  nudge(c, of_weights, step);
  cr_assert(fabs(found - wanted) <= 1e-3 * (1 + fabs(wanted)), "%s has a slope of %g for %g by its %s",
            c->trial->path, found, wanted, of_weights ? "weights" : "inputs");
}

static void check_layer(const char *definition, const char *first, const char *second, bool optimises) {
  Arena *arena = arena_new();
  Diagnostics diagnostics = {.arena = arena};
  Trial *trial =
      NEW(arena, Trial, .arena = arena, .path = definition, .optimises = optimises, .outside_training = true);
  Sources sources = {0};
  PUSH(arena, sources, source_new(arena, "layers.seq", program, sizeof program - 1));
  Program *loaded = load_sources(arena, sources, &diagnostics);
  LayerRequest request = {definition, {(const char *[]){first, second}, second ? 2 : 1, 0}};
  trial->model = elaborate_layer(arena, loaded, request, &diagnostics);
  Case c = {trial, .layer = prepare_layer(arena, loaded, request, false, &diagnostics)};
  bool is_planned = c.layer && make_plans(c.layer, PLANS_TO_TRAIN, (Strategy){.optimises = optimises},
                                          trial->plans, &diagnostics);
  report_as_text(stderr, &diagnostics, false);
  if (!is_planned) abort();

  trial->vocabulary_sizes = NEW_ARRAY(arena, int32_t, request.inputs.count);
  trial->weights = NEW_ARRAY(arena, double *, c.layer->signature->weights.count);
  trial_fill_at_random(trial, 1);
  trial_lengthen(trial);
  EACH(example, trial->examples) trial->examples.items[example_index].id = (uint32_t)example_index;
  trial_compile(trial, NULL);
  lay_out_call(&c);
  run_both_ways(&c, 2);
  weighted_output(&c, true);
  check_slope(&c, true);
  check_slope(&c, false);
  trial_close(trial);
}

Test(layer, loops) {
  check_layer("Bidirectional[LayerNormLSTM[7]]", "x=9", NULL, true);
  check_layer("Halved", "x=3", NULL, true);
  check_layer("Pooled", "x=9", NULL, false);
}

Test(layer, scans) {
  check_layer("GatedDeltaNet[16, 2]", "x=9", NULL, true);
  check_layer("Written", "x=9", NULL, true);
  check_layer("Scaled", "x=9", NULL, true);
}

Test(layer, pairs) {
  check_layer("CausalAttention[Attention[8, 2, 1, Rotary]]", "x=9", NULL, true);
  check_layer("Coverage[4]", "query=5", "memory=7", true);
  check_layer("MultiHead[8, 2]", "query=[5]", "memory=7", true);
  check_layer("Additive[4]", "query=5", "key=series[7]", true);
}
