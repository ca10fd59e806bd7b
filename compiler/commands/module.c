// `seqc module`, which builds for the Python package.
#include "commands/compilation.h"
#include "driver/cache.h"
#include "driver/link.h"

typedef struct {
  Strings definitions;
  TargetOptions target;
} ModuleOptions;

static void make_module(Invocation *invocation) {
  ModuleOptions options = {0};
  Target target;
  Compilation c;
  if (!read_command_line(invocation, &options) || !make_target(invocation, options.target, &target) ||
      !open_program(&c, invocation, options.definitions))
    return;
  const char *path = cached_path(c.arena, c.program, options.definitions, &target, "module", c.diagnostics);
  if (path && !use_cached(path)) {
    if (plan_model(&c, "build", &target))
      build_module(c.arena, c.program, c.plans, &target, path, c.diagnostics);
    trim_cache(c.arena, path);
  }
  if (!c.diagnostics->error_count) puts(path);
}

static const SeqFlag flags[] = {
    DEFINE_OPTION(ModuleOptions),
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
