// `gradcheck`: checks the compiled gradient of each tensor, and each backward function in C, on one batch.
#include "train/gradcheck.h"

#include "cli/command.h"
#include "cli/print.h"
#include "seq/keys.h"
#include "train/foreign_check.h"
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

// What was found for one operand of one call of C code.
typedef struct {
  const SeqForeign *foreign;
  const char *operand;
  SeqForeignFinding found;
} OperandCheck;

typedef struct {
  const Options *options;
  SeqInstance instance;
  SeqCorpus corpus;
  SeqDataset data; // all of it
  float *gradient;
  SeqFinding *findings; // [weights]
  SeqSamples *samples;
  SeqBytes operands; // of OperandCheck
} Checking;

static const OperandCheck *first_operand(const Checking *checking) { return checking->operands.data; }
static size_t count_operands(const Checking *checking) {
  return checking->operands.length / sizeof(OperandCheck);
}

// The key is fixed, so that dropout and noise are the same every time.
static bool compute_loss(void *context, double *mean, SeqError *error) {
  Checking *checking = context;
  SeqBatch batch = {seq_dataset_examples(&checking->data), checking->data.count,
                    seq_seed_key(checking->options->seed.whole, SEQ_KEY_UPDATE)};
  seq_shards_pack(checking->instance.shards);
  SeqLoss loss;
  if (!seq_shards_backward(checking->instance.shards, batch, &loss, error)) return false;
  *mean = seq_loss_mean(&loss);
  return true;
}

static bool gather_corpus(Checking *checking, SeqError *error) {
  const Options *options = checking->options;
  SeqInstance *instance = &checking->instance;
  if (options->data.origin)
    return seq_corpus_load(
        &checking->corpus,
        (SeqLoading){data_source(options, &options->data, training_cut(options, instance->vocabularies)),
                     .purpose = SEQ_FOR_TRAINING, .limit = options->batch.count},
        instance->vocabularies, error);
  SeqSynthesis synthesis = {.count = options->batch.count,
                            .length = options->length.count,
                            .ragged = true,
                            .seed = options->seed.whole};
  return (instance->weights || instance_size_vocabularies(instance, options, error)) &&
         seq_synthesise(&checking->corpus, instance->vocabularies, synthesis, error);
}

static bool gather_examples(Checking *checking, SeqError *error) {
  bool ok = gather_corpus(checking, error);
  for (int32_t i = 0; ok && i < checking->corpus.count; i++)
    ok = seq_corpus_fetch(&checking->corpus, i, NULL, &checking->data, error);
  return ok;
}

static bool prepare(Checking *checking, SeqError *error) {
  const Options *options = checking->options;
  SeqInstance *instance = &checking->instance;
  if (!seq_instance_open(instance, options->model, options->weights.text, error) ||
      !gather_examples(checking, error))
    return false;
  if (!instance->weights && !(seq_instance_make_weights(instance, error) &&
                              seq_gradcheck_randomise(instance->weights, options->seed.whole, error)))
    return false;
  double loss = 0;
  if (!seq_instance_start(instance, options->threads.count, error)) return false;
  checking->samples = seq_samples_new(options->model, instance->shards->each[0].machine);
  if (!checking->samples) return seq_out_of_memory(error);
  if (!compute_loss(checking, &loss, error)) return false;

  // A copy, since every later loss adds to the shards' gradients.
  size_t length = instance->weights->length;
  checking->gradient = calloc(length + 1, sizeof *checking->gradient);
  checking->findings = calloc((size_t)options->model->weight_count + 1, sizeof *checking->findings);
  if (!checking->gradient || !checking->findings) return seq_out_of_memory(error);
  seq_gather_gradient(instance->shards);
  memcpy(checking->gradient, seq_read_gradient(instance->shards), length * sizeof *checking->gradient);
  return seq_check_gpu(instance->weights, error);
}

static void print_finding(const SeqFinding *finding) {
  printf("  compiled %11.4e  measured %11.4e ± %-7.1e  %s%s%s\n", finding->claimed, finding->measured,
         finding->uncertainty, colour_code(stdout, verdicts[finding->verdict].colour),
         verdicts[finding->verdict].label, colour_code(stdout, PLAIN));
}

static void print_tensor(const SeqModel *model, int32_t index, const SeqFinding *finding) {
  int widest = 0;
  for (int32_t i = 0; i < model->weight_count; i++)
    if (count_columns(model->weights[i].path) > widest) widest = count_columns(model->weights[i].path);
  printf("%s%*s", model->weights[index].path, widest - count_columns(model->weights[index].path), "");
  print_finding(finding);
}

static void print_call(const SeqForeign *foreign, const SeqForeignFinding *found) {
  int widest = 0;
  bool is_checked = false;
  for (int32_t i = 0; i < foreign->operand_count; i++) {
    if (count_columns(foreign->operands[i]) > widest) widest = count_columns(foreign->operands[i]);
    is_checked |= found[i].is_checked;
  }
  printf("%s_backward, for %s%s\n", foreign->name, foreign->path,
         is_checked ? ":" : ": no gradient reached it");
  for (int32_t i = 0; i < foreign->operand_count; i++) {
    if (!found[i].is_checked) continue;
    printf("  %s%*s", foreign->operands[i], widest - count_columns(foreign->operands[i]), "");
    print_finding(&found[i].finding);
  }
}

static bool check_call(Checking *checking, int32_t index, SeqError *error) {
  const Options *options = checking->options;
  const SeqForeign *foreign = &options->model->foreigns[index];
  SeqForeignFinding *found = calloc((size_t)foreign->operand_count, sizeof *found);
  if (!found) return seq_out_of_memory(error);
  bool ok = seq_check_foreign(checking->samples, index, options->seed.whole, found, error);
  if (ok && !options->json.origin) print_call(foreign, found);
  for (int32_t i = 0; ok && i < foreign->operand_count; i++) {
    OperandCheck operand = {foreign, foreign->operands[i], found[i]};
    if (found[i].is_checked)
      ok = seq_bytes_append(&checking->operands, &operand, sizeof operand) || seq_out_of_memory(error);
  }
  free(found);
  return ok;
}

static bool check_calls(Checking *checking, SeqError *error) {
  const SeqModel *model = checking->options->model;
  for (int32_t i = 0; i < model->foreign_count; i++)
    if (model->foreigns[i].backward && !check_call(checking, i, error)) return false;
  return true;
}

static const OperandCheck *find_wrong_operand(const Checking *checking, size_t first) {
  for (size_t i = first; i < count_operands(checking); i++)
    if (first_operand(checking)[i].found.finding.verdict == SEQ_GRADIENT_WRONG)
      return first_operand(checking) + i;
  return NULL;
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
    if (!options->json.origin) print_tensor(options->model, i, &checking->findings[i]);
  }
  return true;
}

static int32_t count_of(const Checking *checking, SeqVerdict verdict) {
  int32_t count = 0;
  for (int32_t i = 0; i < checking->options->model->weight_count; i++)
    count += checking->findings[i].verdict == verdict;
  return count;
}

static json_t *json_finding(const SeqFinding *finding) {
  return json_pack("{s:s, s:o, s:o, s:o}", "verdict", verdicts[finding->verdict].name, "compiled",
                   json_finite(finding->claimed), "measured", json_finite(finding->measured), "uncertainty",
                   json_finite(finding->uncertainty));
}

static json_t *json_findings(const Checking *checking) {
  const SeqModel *model = checking->options->model;
  json_t *tensors = json_object(), *externs = json_array();
  int failures = 0;
  for (int32_t i = 0; i < model->weight_count; i++)
    failures |= json_object_set_new(tensors, model->weights[i].path, json_finding(&checking->findings[i]));
  for (size_t i = 0; i < count_operands(checking); i++) {
    const OperandCheck *check = first_operand(checking) + i;
    json_t *entry = json_pack("{s:s, s:s, s:s}", "name", check->foreign->name, "path", check->foreign->path,
                              "operand", check->operand);
    failures |= json_object_update_new(entry, json_finding(&check->found.finding));
    failures |= json_array_append_new(externs, entry);
  }
  bool ok = count_of(checking, SEQ_GRADIENT_WRONG) == 0 && !find_wrong_operand(checking, 0);
  json_t *report = json_pack("{s:b, s:o, s:o}", "ok", ok, "tensors", tensors, "externs", externs);
  if (!failures) return report;
  json_decref(report);
  return NULL;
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

enum { ROOM = 1500 }; // for names in a message; the lines printed before it name any that do not fit

// Names the first call that is at fault, with all its operands that have the same fault.
static bool blame_c_code(const Checking *checking, const OperandCheck *first, SeqError *error) {
  char names[ROOM] = "";
  int length = 0;
  for (const OperandCheck *wrong = first; wrong && wrong->foreign == first->foreign && length < ROOM;
       wrong = find_wrong_operand(checking, (size_t)(wrong + 1 - first_operand(checking))))
    if (wrong->found.overwrites == first->found.overwrites)
      length +=
          snprintf(names + length, (size_t)(ROOM - length), "%s`%s`", length ? ", " : "", wrong->operand);
  const char *name = first->foreign->name, *file = first->foreign->file;
  if (first->found.overwrites)
    return seq_fail(
        error, SEQ_BAD_GRADIENT,
        "`%s_backward` in %s overwrites the gradient of %s; add to it with +=, as other rows do too", name,
        file, names);
  return seq_fail(
      error, SEQ_BAD_GRADIENT,
      "`%s_backward` in %s gives the wrong gradient for %s; for each row it must add out->gradient "
      "times the slope of `%s_forward`",
      name, file, names, name);
}

static bool name_the_wrong(const Checking *checking, SeqError *error) {
  const SeqModel *model = checking->options->model;
  char paths[ROOM] = "";
  for (int32_t i = 0, length = 0; i < model->weight_count && length < ROOM; i++)
    if (checking->findings[i].verdict == SEQ_GRADIENT_WRONG)
      length += snprintf(paths + length, (size_t)(ROOM - length), "%s`%s`", length ? ", " : "",
                         model->weights[i].path);
  return seq_fail(
      error, SEQ_BAD_GRADIENT, "the gradient differs from the loss's slope in %s%s", paths,
      model->detaches        ? "; the program calls `detach`, which has that effect on the weights behind it"
      : model->foreign_count ? "; see whether the C code keeps anything from one row or call to the next"
                             : "");
}

static bool report(const Checking *checking, SeqError *error) {
  if (!checking->options->json.origin) {
    print_summary(checking);
  } else if (!print_json_line(stdout, json_findings(checking), error)) {
    return false;
  }
  const OperandCheck *wrong = find_wrong_operand(checking, 0);
  if (wrong) return blame_c_code(checking, wrong, error);
  return count_of(checking, SEQ_GRADIENT_WRONG) == 0 || name_the_wrong(checking, error);
}

static bool gradcheck(const Options *options, SeqError *error) {
  Checking checking = {.options = options, .data = {.model = options->model}};
  bool ok = prepare(&checking, error) && check_calls(&checking, error) && check_tensors(&checking, error) &&
            report(&checking, error);
  seq_bytes_release(&checking.operands);
  seq_samples_free(checking.samples);
  free(checking.findings);
  free(checking.gradient);
  seq_dataset_release(&checking.data);
  seq_corpus_release(&checking.corpus);
  seq_instance_release(&checking.instance);
  return ok;
}

static const SeqFlag flags[] = {
    FLAG(data, DATA, NULL, "check on the first examples of this file, instead of generated ones"),
    FLAG(weights, FILE, NULL, "check at these weights, instead of random ones"),
    FORMAT_FLAGS,
    CUT_FLAGS,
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
        "with the compiled one. `ok` means that an error of 2% would have shown. Exits 1 if any is wrong.\n"
        "The backward function of each `extern` definition is first checked by itself.",
    .example = "--seed 2",
    .flags = flags,
    .run = gradcheck,
    .trains = true,
};
