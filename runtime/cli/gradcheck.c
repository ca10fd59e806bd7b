// `gradcheck`: checks the compiled gradient of each tensor, on one batch.
#include "train/gradcheck.h"

#include "cli/command.h"
#include "cli/print.h"
#include "train/keys.h"
#include "train/synthetic.h"

#include <stdlib.h>

static const struct {
  const char *name, *label;
  Colour colour;
} verdicts[] = {
    [SEQ_GRADIENT_RIGHT] = {"ok", "ok", GREEN},
    [SEQ_GRADIENT_WRONG] = {"wrong", "WRONG", RED},
    [SEQ_GRADIENT_TOO_SMALL] = {"too_small", "too small to check", YELLOW},
    [SEQ_GRADIENT_TOO_ROUGH] = {"too_rough", "too near a kink to check", YELLOW},
};

typedef struct {
  const Options *options;
  Instance instance;
  SeqDataset data;
  float *gradient;
  SeqFinding *findings; // [weights]
} Checking;

// The key is fixed, so that dropout and noise are the same every time.
static bool compute_loss(void *context, double *mean, SeqError *error) {
  Checking *checking = context;
  SeqBatch batch = {seq_dataset_examples(&checking->data), checking->data.count,
                    seq_seed_key(checking->options->seed.whole, SEQ_KEY_UPDATE)};
  seq_shards_pack(checking->instance.shards);
  SeqLoss loss;
  if (!seq_shards_backward(checking->instance.shards, batch, &loss, error)) return false;
  *mean = seq_loss_mean(loss);
  return true;
}

static bool gather_examples(Checking *checking, SeqError *error) {
  const Options *options = checking->options;
  Instance *instance = &checking->instance;
  if (options->data.origin)
    return seq_dataset_load(&checking->data, data_source(options, &options->data), SEQ_FOR_TRAINING,
                            options->batch.count, instance->vocabularies, error);
  SeqSynthesis synthesis = {.count = options->batch.count,
                            .length = options->length.count,
                            .ragged = true,
                            .seed = options->seed.whole};
  return (instance->weights || instance_size_vocabularies(instance, options, error)) &&
         seq_synthesise(&checking->data, instance->vocabularies->sizes, synthesis, error);
}

static bool prepare(Checking *checking, SeqError *error) {
  const Options *options = checking->options;
  Instance *instance = &checking->instance;
  if (!instance_open(instance, options, options->weights.text, error) || !gather_examples(checking, error))
    return false;
  if (!instance->weights) {
    instance->weights = seq_weights_new(options->model, instance->vocabularies->sizes);
    if (!instance->weights || !seq_gradcheck_randomise(instance->weights, options->seed.whole))
      return seq_out_of_memory(error);
  }
  double loss = 0;
  if (!instance_start(instance, options, error) || !compute_loss(checking, &loss, error)) return false;

  // A copy, since every later loss adds to the shards' gradients.
  size_t length = instance->weights->length;
  checking->gradient = calloc(length + 1, sizeof *checking->gradient);
  checking->findings = calloc((size_t)options->model->weight_count + 1, sizeof *checking->findings);
  if (!checking->gradient || !checking->findings) return seq_out_of_memory(error);
  seq_shards_gather(instance->shards);
  memcpy(checking->gradient, seq_shards_gradient(instance->shards), length * sizeof *checking->gradient);
  return true;
}

static int path_columns(const SeqModel *model, int32_t index) {
  return count_columns(model->weights[index].path);
}

static void print_finding(const SeqModel *model, int32_t index, const SeqFinding *finding) {
  int widest = 0;
  for (int32_t i = 0; i < model->weight_count; i++)
    if (path_columns(model, i) > widest) widest = path_columns(model, i);
  printf("%s%*s  compiled %11.4e  measured %11.4e ± %-7.1e  %s%s%s\n", model->weights[index].path,
         widest - path_columns(model, index), "", finding->claimed, finding->measured, finding->uncertainty,
         colour_code(stdout, verdicts[finding->verdict].colour), verdicts[finding->verdict].label,
         colour_code(stdout, PLAIN));
}

static bool check_tensors(Checking *checking, SeqError *error) {
  const Options *options = checking->options;
  SeqGradcheck check = {.weights = checking->instance.weights,
                        .gradient = checking->gradient,
                        .loss_function = compute_loss,
                        .context = checking,
                        .seed = options->seed.whole};
  if (!seq_gradcheck_begin(&check, error)) return false;
  for (int32_t i = 0; i < options->model->weight_count; i++) {
    if (!seq_gradcheck_tensor(&check, i, &checking->findings[i], error)) return false;
    if (!options->json.origin) print_finding(options->model, i, &checking->findings[i]);
  }
  return true;
}

static int32_t count_of(const Checking *checking, SeqVerdict verdict) {
  int32_t count = 0;
  for (int32_t i = 0; i < checking->options->model->weight_count; i++)
    count += checking->findings[i].verdict == verdict;
  return count;
}

static json_t *json_findings(const Checking *checking) {
  const SeqModel *model = checking->options->model;
  json_t *tensors = json_object();
  for (int32_t i = 0; i < model->weight_count; i++) {
    const SeqFinding *finding = &checking->findings[i];
    json_t *entry = json_pack("{s:s, s:o, s:o, s:o}", "verdict", verdicts[finding->verdict].name, "compiled",
                              json_finite(finding->claimed), "measured", json_finite(finding->measured),
                              "uncertainty", json_finite(finding->uncertainty));
    if (json_object_set_new(tensors, model->weights[i].path, entry) == 0) continue;
    json_decref(tensors);
    return NULL;
  }
  return json_pack("{s:b, s:o}", "ok", count_of(checking, SEQ_GRADIENT_WRONG) == 0, "tensors", tensors);
}

static void print_summary(const Checking *checking) {
  int32_t total = checking->options->model->weight_count;
  int32_t right = count_of(checking, SEQ_GRADIENT_RIGHT);
  int32_t unchecked = total - right - count_of(checking, SEQ_GRADIENT_WRONG);
  printf("%d of %d tensor%s ok", right, total, seq_plural(total));
  if (unchecked > 0)
    printf("; %d could not be checked, which another --seed or --data may change", unchecked);
  putchar('\n');
}

static bool name_the_wrong(const Checking *checking, SeqError *error) {
  enum { ROOM = 1500 }; // of the message; the lines printed before it name any that do not fit
  const SeqModel *model = checking->options->model;
  char paths[ROOM] = "";
  for (int32_t i = 0, length = 0; i < model->weight_count && length < ROOM; i++)
    if (checking->findings[i].verdict == SEQ_GRADIENT_WRONG)
      length += snprintf(paths + length, (size_t)(ROOM - length), "%s`%s`", length ? ", " : "",
                         model->weights[i].path);
  return seq_fail(
      error, SEQ_BAD_GRADIENT, "the gradient differs from the loss's slope in %s%s", paths,
      model->detaches ? "; the program calls `detach`, which has that effect on the weights behind it" : "");
}

static bool report(const Checking *checking, SeqError *error) {
  if (!checking->options->json.origin) {
    print_summary(checking);
  } else if (!print_json_line(stdout, json_findings(checking), error)) {
    return false;
  }
  return count_of(checking, SEQ_GRADIENT_WRONG) == 0 || name_the_wrong(checking, error);
}

static bool gradcheck(const Options *options, SeqError *error) {
  Checking checking = {.options = options, .data = {.model = options->model}};
  bool ok = prepare(&checking, error) && check_tensors(&checking, error) && report(&checking, error);
  free(checking.findings);
  free(checking.gradient);
  seq_dataset_release(&checking.data);
  instance_release(&checking.instance);
  return ok;
}

static const Flag flags[] = {
    FLAG(data, FILE, NULL, "check on the first examples of this file, instead of generated ones"),
    FLAG(weights, FILE, NULL, "check at these weights, instead of random ones"),
    FORMAT_FLAGS,
    FLAG(json, SWITCH, NULL, "print one JSON object"),
    FLAG(batch, COUNT, "8", "examples to check on"),
    FLAG(length, COUNT, "6", "the length of the longest generated sequence"),
    FLAG(vocabulary, COUNT, "11", "entries in every generated vocabulary"),
    FLAG(seed, WHOLE, NULL, "decides the data, the weights and the directions"),
    THREADS_FLAG,
    {0},
};

const Command gradcheck_command = {
    .name = "gradcheck",
    .summary = "compare the compiled gradients with finite differences",
    .usage = "",
    .details =
        "Moves each tensor along its gradient and along a random direction, and compares the loss's slope\n"
        "with the compiled one. `ok` means that an error of 2% would have shown. Exits 1 if any is wrong.",
    .example = "--seed 2",
    .flags = flags,
    .run = gradcheck,
};
