#include "import/import.h"

#include "common/lock.h"
#include "common/outputs.h"
#include "import/importer.h"

static bool map_all(Importer *importer) {
  bool ok = true;
  EACH(pair, importer->options->maps) {
    const char *equals = strchr(pair, '=');
    ok &= map_module(importer, arena_format(importer->arena, "%.*s", (int)(equals - pair), pair), equals + 1);
  }
  return ok;
}

static const char *list_some(Arena *arena, Strings names) {
  enum { MOST_LISTED = 8 };
  int rest = names.count - MOST_LISTED;
  if (rest > 0) names.count = MOST_LISTED;
  return arena_format(arena, "`%s`%s", arena_join(arena, names, "`, `"),
                      rest > 0 ? arena_format(arena, " and %d more", rest) : "");
}

static bool check_none_left(const Importer *importer) {
  Arena *arena = importer->arena;
  Strings unused = {0}, unfilled = {0};
  EACH(name, importer->tensor_names)
    if (!is_taken(importer, name)) PUSH(arena, unused, name);
  EACH(weight, importer->signature->weights)
    if (!importer->sources[weight_index]) PUSH(arena, unfilled, weight.path);
  if (unused.count)
    add_help(error_at(importer->diagnostics, NOWHERE, "left over in %s: %s", importer->options->torch,
                      list_some(arena, unused)),
             "add a --map PATH=MODULE, give the program the layers or directions that it lacks, or save the "
             "state_dict without them");
  if (unfilled.count)
    add_help(error_at(importer->diagnostics, NOWHERE, "left over in %s: %s", importer->signature->name,
                      list_some(arena, unfilled)),
             "add a --map PATH=MODULE; for a Linear without a bias, write `dense[N](x, bias: none)`");
  return !unused.count && !unfilled.count;
}

// Only a bias can keep a token that PyTorch lacks from being chosen, so the program may have one more than
// PyTorch.
static bool bar_tokens_of(Importer *importer, const SeqPort *output) {
  if (output->vocabulary < 0 ||
      importer->orders[output->vocabulary].count >= importer->orders[output->vocabulary].places.count)
    return true;
  int bias = -1;
  EACH(weight, importer->signature->weights) {
    if (weight.shape.rank != 1 ||
        !size_equal(weight.shape.sizes[0], vocabulary_size(importer->arena, output->vocabulary)))
      continue;
    if (importer->sources[weight_index]) return true;
    bias = weight_index;
  }
  if (bias >= 0) return fill_with_zeros(importer, bias, importer->orders[output->vocabulary].count);
  add_help(
      error_at(importer->diagnostics, NOWHERE,
               "%s is added to the vocabulary of `%s`, and with no bias in the output layer it would take "
               "some probability",
               importer->orders[output->vocabulary].places.items[SEQ_UNKNOWN_TOKEN] < 0 ? "<unk>" : "</s>",
               output->name),
      "drop `bias: none` there, or add a `param bias: [size(%s)]` to the logits; it needs no --map",
      output->name);
  return false;
}

static bool bar_added_tokens(Importer *importer) {
  EACH(port, importer->signature->ports)
    if (port_index >= importer->signature->input_count && !bar_tokens_of(importer, &port)) return false;
  return true;
}

static bool assumes_rms_eps(const PreludeCall *call) {
  if (!call || strcmp(call->definition, "RMSNorm") != 0) return false;
  EACH(setting, call->defaults)
    if (!strcmp(setting, "eps")) return true;
  return false;
}

// With small values, as an embedding has, the choice moves the result by a hundredth.
static bool check_epsilons(const Importer *importer) {
  EACH(weight, importer->signature->weights)
    if (assumes_rms_eps(weight.declarer))
      add_help(error_at(importer->diagnostics, weight.declarer->origin,
                        "this `RMSNorm` needs its `eps`, which a state_dict does not hold, and whose default "
                        "is not PyTorch's"),
               "add `eps = 2 ^ -23` to its settings for the default of nn.RMSNorm, or else the `eps` that "
               "the module was given");
  return !importer->diagnostics->error_count;
}

static bool make_weights(Importer *importer) {
  Stored *stored = &importer->stored;
  stored->weights = seq_weights_new(&stored->model, stored->vocabularies->sizes);
  return stored->weights || report_no_memory(importer->diagnostics);
}

// Weights that an import wrote can be made again, but not those that were trained since.
static bool save(const char *path, const Stored *stored, SeqError *error) {
  SeqLock lock = {0};
  SeqKept kept = {0};
  bool ok = seq_lock(&lock, path, error) &&
            (!seq_may_be_only_copy(path) || seq_keep(&kept, path, 0, error)) &&
            seq_weights_save(path, stored->weights, stored->vocabularies, error);
  if (ok) seq_stamp(path);
  if (seq_settle_kept(&kept, ok)) fprintf(stderr, SEQ_KEPT_FORMAT "\n", kept.path, kept.old_name);
  seq_unlock(&lock);
  return ok;
}

void import_from_torch(Arena *arena, const Graph *model, const ImportOptions *options,
                       Diagnostics *diagnostics) {
  const Signature *signature = model->signature;
  Importer importer = {arena,       model,
                       signature,   options,
                       diagnostics, .sources = NEW_ARRAY(arena, const char *, signature->weights.count)};
  SeqError error = {0};
  if (stored_open(&importer.stored, arena, signature, diagnostics) && open_state_dict(&importer) &&
      read_vocabularies(&importer) && make_weights(&importer) && map_all(&importer) &&
      bar_added_tokens(&importer) && check_none_left(&importer) && check_epsilons(&importer) &&
      !save(options->output, &importer.stored, &error))
    report_failure(&error, diagnostics);
  close_state_dict(&importer);
  stored_release(&importer.stored);
}
