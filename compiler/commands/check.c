// The commands that read a program and build nothing: `seqc check`, `explain` and `extern`.
#include "commands/compilation.h"
#include "driver/c_build.h"
#include "driver/explain.h"

typedef struct {
  Strings definitions;
  Device device; // only for `explain`
} CheckOptions;

static const SeqFlag flags[] = {
    DEFINE_OPTION(CheckOptions),
    JSON_OPTION,
    {0},
};

static const SeqFlag explain_flags[] = {
    DEFINE_OPTION(CheckOptions),
    OPTION("device", "KIND", store_device, CheckOptions, device,
           "cpu (default), or cuda for the plan that a GPU gets"),
    JSON_OPTION,
    {0},
};

static bool read_program(Compilation *c, Invocation *invocation, CheckOptions *options) {
  return read_command_line(invocation, options) && open_program(c, invocation, options->definitions);
}

static void check(Invocation *invocation) {
  Compilation c;
  if (!read_program(&c, invocation, &(CheckOptions){0})) return;
  const Graph *model = elaborate(c.arena, c.program, c.diagnostics);
  if (model) warn_of_missing_c_files(c.arena, c.program, model, c.diagnostics);
}

const Subcommand check_command = {
    .name = "check",
    .summary = "report what is wrong with a program",
    .usage = "FILE [OPTION...]",
    .about = "Reports a program's errors and warnings, and builds nothing.",
    .example = "model.seq",
    .flags = flags,
    .operands = TAKES_FILE,
    .run = check,
};

static void print_explanation(FILE *out, void *context) {
  Compilation *c = context;
  bool is_for_gpu = c->plans[SEQ_PLAN_TRAIN]->is_for_gpu;
  explain(out, c->plans, is_for_gpu ? explain_chunks(c->model) : (ChunkObstacles){0}, c->invocation->json);
  c->invocation->json = false; // standard output is taken, so any warnings go where they usually do
}

static void explain_model(Invocation *invocation) {
  Compilation c;
  CheckOptions options = {0};
  Target target;
  if (read_program(&c, invocation, &options) &&
      make_target(invocation, (TargetOptions){.device = options.device}, &target) &&
      plan_model(&c, "explain", &target))
    write_text(&c, "-", print_explanation, &c);
}

const Subcommand explain_command = {
    .name = "explain",
    .summary = "list the weights, the cost of a position, and what runs in each loop",
    .usage = "FILE [OPTION...]",
    .about = "Lists a model's weights, the operations that each position takes, and the kernels that run\n"
             "inside and outside each loop. With --json, all of it is one object.",
    .example = "model.seq -D H=256",
    .flags = explain_flags,
    .operands = TAKES_FILE,
    .run = explain_model,
};

static void write_for_externs(Invocation *invocation) {
  Compilation c;
  if (!read_program(&c, invocation, &(CheckOptions){0})) return;
  elaborate(c.arena, c.program, c.diagnostics);
  if (!c.diagnostics->error_count) write_c_files(c.arena, c.program, stderr, c.diagnostics);
}

const Subcommand extern_command = {
    .name = "extern",
    .summary = "write the header and a skeleton for definitions in C",
    .usage = "FILE [OPTION...]",
    .about = "For each C file that an `extern` definition names, such as tuned.c, writes its "
             "header, tuned.seq.h.\n"
             "If the C file is not there yet, writes a skeleton of it too.",
    .example = "model.seq",
    .flags = flags,
    .operands = TAKES_FILE,
    .run = write_for_externs,
};
