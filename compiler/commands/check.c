// The commands that read a program and build nothing: `seqc check`, `explain` and `extern`.
#include "commands/compilation.h"
#include "driver/c_build.h"
#include "driver/explain.h"

// All three take the same.
typedef struct {
  Strings definitions;
} CheckOptions;

static const SeqFlag flags[] = {
    DEFINE_OPTION(CheckOptions),
    JSON_OPTION,
    {0},
};

static bool read_program(Compilation *c, Invocation *invocation) {
  CheckOptions options = {0};
  return read_command_line(invocation, &options) && open_program(c, invocation, options.definitions);
}

static void check(Invocation *invocation) {
  Compilation c;
  if (!read_program(&c, invocation)) return;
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
  Target target;
  if (!make_target(c->invocation, (TargetOptions){0}, &target) || !plan_model(c, "explain", &target)) return;
  explain(out, c->plans, c->invocation->json);
  c->invocation->json = false; // standard output is taken, so any warnings go where they usually do
}

static void explain_model(Invocation *invocation) {
  Compilation c;
  if (read_program(&c, invocation)) write_text(&c, "-", print_explanation, &c);
}

const Subcommand explain_command = {
    .name = "explain",
    .summary = "list the weights, the cost of a position, and what runs in each loop",
    .usage = "FILE [OPTION...]",
    .about = "Lists a model's weights, the operations that each position takes, and the kernels that run\n"
             "inside and outside each loop. With --json, all of it is one object.",
    .example = "model.seq -D H=256",
    .flags = flags,
    .operands = TAKES_FILE,
    .run = explain_model,
};

static void write_for_externs(Invocation *invocation) {
  Compilation c;
  if (!read_program(&c, invocation)) return;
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
