#include "import/import.h"

#include "import/importer.h"
#include "import/save.h"

static bool map_all(Importer *importer) {
  bool ok = true;
  EACH(pair, importer->options->maps) {
    const char *equals = strchr(pair, '=');
    ok &= map_module(importer, arena_format(importer->arena, "%.*s", (int)(equals - pair), pair), equals + 1);
  }
  return ok;
}

// Only a bias can keep a token that PyTorch lacks from being chosen, so the program may have one more than
// PyTorch.
static bool bar_tokens_of(Importer *importer, const SeqPort *output) {
  if (output->vocabulary < 0 || importer->options->from ||
      (importer->options->is_partial && !has_filled_scorer(importer, output->vocabulary)) ||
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

// Whether it has come from a seqc.torch.Layer, whose equations are the program's, and not from nn.RMSNorm.
static bool is_namesake(const Importer *importer, int weight) {
  const char *source = importer->sources[weight], *dot = strrchr(source, '.');
  return !strcmp(dot ? dot + 1 : source, "gain");
}

// With small values, as an embedding has, the choice moves the result by a hundredth.
static bool check_epsilons(const Importer *importer) {
  EACH(weight, importer->signature->weights)
    if (assumes_rms_eps(weight.declarer) && importer->sources[weight_index] &&
        !is_namesake(importer, weight_index))
      add_help(error_at(importer->diagnostics, weight.declarer->origin,
                        "this `RMSNorm` needs its `eps`, which a state_dict does not hold, and whose default "
                        "is not PyTorch's"),
               "add `eps = 2 ^ -23` to its settings for the default of nn.RMSNorm, or else the `eps` that "
               "the module was given");
  return !importer->diagnostics->error_count;
}

static bool load_from(Importer *importer) {
  if (!importer->options->from) return true;
  Stored *stored = &importer->stored;
  SeqTensorFile file;
  SeqError error = {0};
  bool ok = seq_weights_file_open(&file, importer->options->from, &error) &&
            (stored->weights = seq_weights_take(&file, stored->vocabularies, &error)) &&
            seq_check_all_taken(&file, &stored->model, &error);
  importer->from_metadata = json_incref(file.metadata);
  json_object_del(importer->from_metadata, IMPORTED_EQUATIONS); // this program may have others
  seq_tensor_file_close(&file);
  return ok || report_failure(&error, importer->diagnostics);
}

static bool make_weights(Importer *importer) {
  Stored *stored = &importer->stored;
  if (stored->weights) return true;
  stored->weights = seq_weights_new(&stored->model, stored->vocabularies->sizes);
  return stored->weights || report_no_memory(importer->diagnostics);
}

void import_from_torch(Arena *arena, const Program *program, const Graph *model, const ImportOptions *options,
                       Diagnostics *diagnostics) {
  const Signature *signature = model->signature;
  Importer importer = {.arena = arena,
                       .program = program,
                       .model = model,
                       .signature = signature,
                       .options = options,
                       .diagnostics = diagnostics,
                       .uses_eps = NEW_ARRAY(arena, bool, options->epsilons.count),
                       .sources = NEW_ARRAY(arena, const char *, signature->weights.count)};
  if (stored_open(&importer.stored, arena, signature, diagnostics) && open_state_dict(&importer) &&
      load_from(&importer) && read_vocabularies(&importer) && make_weights(&importer) && map_all(&importer) &&
      bar_added_tokens(&importer) && check_leftovers(&importer) && check_eps_used(&importer) &&
      check_epsilons(&importer) && (options->from || initialise_rest(&importer)) &&
      save_imported(arena, options->output, &importer.stored, importer.from_metadata, diagnostics) &&
      (options->from || options->is_partial))
    report_leftovers(&importer);
  close_state_dict(&importer);
  json_decref(importer.from_metadata);
  stored_release(&importer.stored);
}
