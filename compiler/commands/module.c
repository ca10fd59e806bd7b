// `seqc module`, which builds for the Python package.
#include "commands/compilation.h"
#include "driver/cache.h"
#include "driver/layer.h"
#include "driver/link.h"

typedef struct {
  Strings definitions;
  TargetOptions target;
  LayerRequest layer;
  bool carries;
} ModuleOptions;

static const char *find_conflict(const ModuleOptions *options) {
  if (!options->layer.definition)
    return options->layer.inputs.count || options->carries ? "--input and --state are for --layer" : NULL;
  return options->target.precision == SEQ_INT8 ? "a layer has gradients, but int8 is for inference only"
                                               : NULL;
}

static const char *spell_kind(Arena *arena, const ModuleOptions *options) {
  if (!options->layer.definition) return "module";
  return arena_format(arena, "layer %d %s\n%s", options->carries, options->layer.definition,
                      arena_join(arena, options->layer.inputs, "\n"));
}

static bool plan_module(Compilation *c, const ModuleOptions *options, const Target *target) {
  if (!options->layer.definition) return plan_model(c, "build", target);
  c->model = prepare_layer(c->arena, c->program, options->layer, options->carries, c->diagnostics);
  return c->model && plan_graph(c, PLANS_TO_TRAIN, target);
}

static void make_module(Invocation *invocation) {
  ModuleOptions options = {0};
  Target target;
  Compilation c;
  if (!read_command_line(invocation, &options) || !check_conflict(invocation, find_conflict(&options)) ||
      !make_target(invocation, options.target, &target) || !open_program(&c, invocation, options.definitions))
    return;
  const char *path = cached_path(c.arena, c.program, options.definitions, &target,
                                 spell_kind(c.arena, &options), c.diagnostics);
  if (path && !use_cached(path)) {
    if (plan_module(&c, &options, &target))
      build_module(c.arena, c.program, c.plans, &target, path, c.diagnostics);
    trim_cache(c.arena, path);
  }
  if (!c.diagnostics->error_count) puts(path);
}

static const SeqFlag flags[] = {
    DEFINE_OPTION(ModuleOptions),
    OPTION("layer", "CALL", store_text, ModuleOptions, layer.definition,
           "build this definition, such as LSTM[64], in place of the model"),
    OPTION("input", "NAME=TYPE", store_item, ModuleOptions, layer.inputs,
           "one of its inputs, with a width or a port's type; may be repeated"),
    OPTION("state", NULL, store_true, ModuleOptions, carries, "have it take and return its state"),
    TARGET_OPTIONS(ModuleOptions),
    STDIN_OPTION,
    {0},
};

const Subcommand module_command = {
    .name = "module",
    .summary = "build (cached) what the Python package loads",
    .usage = "FILE [OPTION...]",
    .about = "Compiles a program's kernels into a shared object without the runtime, unless the cache has "
             "it, and\n"
             "prints its path. The Python package runs this.",
    .example = "model.seq -D H=256",
    .flags = flags,
    .operands = TAKES_FILE,
    .run = make_module,
};
