// Starts the weights that an import does not fill with the runtime's own code, and so as `train` does.
#include "train/initialise.h"
#include "driver/cache.h"
#include "driver/compile.h"
#include "driver/link.h"
#include "import/importer.h"

#include <dlfcn.h>
#include <stdlib.h>

// As the program's `train` block has it.
static const char *find_setting(const Importer *importer, const char *name, const char *otherwise) {
  EACH(setting, importer->signature->settings)
    if (!strcmp(setting.name, name)) return setting.value;
  return otherwise;
}

static bool initialise_with(const Importer *importer, const SeqModel *model) {
  SeqInitialiser fallback = {SEQ_INIT_DEFAULT, 0};
  const char *init = find_setting(importer, "init", NULL);
  if (init && !seq_initialiser_parse(init, &fallback)) {
    error_at(importer->diagnostics, NOWHERE, "the `init` of the `train` block is no initialiser: `%s`", init);
    return false;
  }
  SeqWeights *first = seq_weights_new(model, importer->stored.vocabularies->sizes),
             *to = importer->stored.weights;
  if (!first) return report_no_memory(importer->diagnostics);
  SeqError error = {0};
  bool ok =
      seq_weights_initialise(first, strtoll(find_setting(importer, "seed", "1"), NULL, 10), fallback, &error);
  for (int i = 0; ok && i < model->weight_count; i++)
    if (!importer->sources[i])
      memcpy(to->values + to->offsets[i], first->values + first->offsets[i],
             seq_weight_length(to, i) * sizeof(float));
  seq_weights_free(first);
  return ok || report_failure(&error, importer->diagnostics);
}

// Initialisers that are expressions need their kernels. NULL after an error.
static void *load_initialisers(const Importer *importer) {
  Arena *arena = importer->arena;
  Diagnostics *diagnostics = importer->diagnostics;
  Target target;
  if (!choose_target(arena, HOST_SYSTEM, NULL, &target, diagnostics) ||
      !choose_precision(&target, SEQ_F32, diagnostics))
    return NULL;
  target.optimises = true;
  const char *path = cached_path(arena, importer->program, importer->options->definitions, &target,
                                 "initialisers", diagnostics);
  if (path && !use_cached(path)) {
    Plan *plans[SEQ_PLAN_COUNT];
    if (make_plans(importer->model, PLANS_TO_INITIALISE, (Strategy){.optimises = true}, plans, diagnostics))
      build_module(arena, importer->program, plans, &target, path, diagnostics);
    trim_cache(arena, path);
  }
  if (diagnostics->error_count) return NULL;
  void *module = dlopen(path, RTLD_NOW);
  if (!module) error_at(diagnostics, NOWHERE, "cannot load the initialisers: %s", dlerror());
  return module;
}

bool initialise_rest(Importer *importer) {
  bool has_rest = false, has_computed = false;
  EACH(weight, importer->signature->weights) {
    has_rest |= !importer->sources[weight_index];
    has_computed |= !importer->sources[weight_index] && weight.is_computed;
  }
  if (!has_computed) return !has_rest || initialise_with(importer, &importer->stored.model);
  void *module = load_initialisers(importer);
  if (!module) return false;
  bool ok = initialise_with(importer, dlsym(module, "seq_model"));
  dlclose(module);
  return ok;
}
