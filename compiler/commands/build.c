// `seqc build`, which makes an executable, a library or the text of a stage, and `seqc run`, which makes an
// executable in the cache.
#include "library/build.h"
#include "commands/compilation.h"
#include "driver/cache.h"
#include "driver/link.h"
#include "driver/tools.h"
#include "gpu/generate.h"
#include "lower/model.h"
#include "syntax/parse.h"

#include <unistd.h>

typedef struct EmitKind EmitKind;

typedef struct {
  const char *output, *depfile;
  Strings definitions;
  const EmitKind *emit;
  TargetOptions target;
  LibraryOptions library;
  bool mpi, shows_licences;
} BuildOptions;

typedef struct {
  BuildOptions options;
  Target target;
  Compilation compilation;
} BuildJob;

// What --emit makes

static void print_ast(FILE *out, void *context) {
  const BuildJob *job = context;
  print_file(out, job->compilation.program->main->file);
}

static const char *const plan_names[SEQ_PLAN_COUNT] = {
    "train", "eval", "predict", "inspect", "trace", "first values", "train window", "eval window"};

static void print_ir(FILE *out, void *context) {
  BuildJob *job = context;
  Compilation *c = &job->compilation;
  if (!plan_model(c, "build", &job->target)) return;
  fprintf(out, "model %s\n", c->model->signature->name);
  graph_print(out, c->model);
  for (int kind = 0; kind < SEQ_PLAN_COUNT; kind++) {
    fprintf(out, "\nplan %s\n", plan_names[kind]);
    plan_print(out, c->plans[kind]);
  }
}

static void print_kernels(FILE *out, void *context) {
  BuildJob *job = context;
  Compilation *c = &job->compilation;
  if (!plan_model(c, "build", &job->target)) return;
  Tiling tiling = (job->target.device ? gpu_tiling : tiling_for)(&job->target);
  fprintf(out, "loops of %s\n", c->model->signature->name);
  for (int kind = 0; kind < SEQ_PLAN_COUNT; kind++) {
    fprintf(out, "\nplan %s\n", plan_names[kind]);
    print_loops(out, c->plans[kind], &tiling);
  }
}

static void print_code(FILE *out, BuildJob *job, CodeForm kind) {
  Compilation *c = &job->compilation;
  if (!plan_model(c, "build", &job->target)) return;
  const Target *target = &job->target;
  Code code = target->device ? generate_gpu_text(c->arena, c->plans, target, kind, c->diagnostics)
                             : generate_text(c->arena, contents_of_plans(c->arena, c->plans, target), target,
                                             kind, c->diagnostics);
  if (code.length) fwrite(code.bytes, 1, code.length, out);
}

static void print_llvm(FILE *out, void *job) { print_code(out, job, CODE_LLVM); }
static void print_assembly(FILE *out, void *job) { print_code(out, job, CODE_ASSEMBLY); }

struct EmitKind {
  const char *name;
  void (*print)(FILE *out, void *job); // a stage as text, or NULL for compiled code
  LibraryKind library;
  const char *prefix, *suffix; // of compiled code's default name
};

// A stage also needs its first characters under SEQ_FILE_STAGE in common/outputs.c, so that a later build may
// replace its file.
static const EmitKind emit_kinds[] = {
    {NULL, .prefix = "", .suffix = ""}, // an executable, which is the default
    {"static", .library = LIBRARY_STATIC, .prefix = "lib", .suffix = ".a"},
    {"shared", .library = LIBRARY_SHARED, .prefix = "lib", .suffix = ".so"},
    {"wasm", .library = LIBRARY_WASM, .prefix = "", .suffix = ".wasm"},
    {"ast", .print = print_ast},
    {"ir", .print = print_ir},
    {"loops", .print = print_kernels},
    {"llvm", .print = print_llvm},
    {"asm", .print = print_assembly},
    {"ptx", .print = print_assembly},
};

static void print_licences(FILE *out, void *context) {
  BuildJob *job = context;
  Compilation *c = &job->compilation;
  if (!find_model(c, "build")) return;
  if (job->options.library.kind)
    print_library_licences(out, c->arena, c->model, &job->options.library, &job->target, c->diagnostics);
  else
    print_executable_notices(out, c->model->signature);
}

static const char *output_path(const BuildJob *job) {
  const EmitKind *emit = job->options.emit;
  if (job->options.output) return job->options.output;
  if (emit->print) return "-";
  Arena *arena = job->compilation.arena;
  const char *name = base_name(job->compilation.file), *dot = strrchr(name, '.');
  const char *stem = dot && dot > name ? arena_format(arena, "%.*s", (int)(dot - name), name) : "model";
  if (emit->library == LIBRARY_STATIC && job->target.system->names_archives_lib)
    return arena_format(arena, "%s.lib", stem);
  return arena_format(arena, "%s%s%s", emit->prefix, stem, emit->suffix);
}

// The output, and then any files that go beside it.
static Strings list_outputs(const BuildJob *job) {
  Arena *arena = job->compilation.arena;
  if (job->options.library.kind) return library_paths(arena, output_path(job), job->options.library.kind);
  Strings paths = {0};
  PUSH(arena, paths, output_path(job));
  return paths;
}

// --depfile

static void print_for_make(FILE *out, const char *path) {
  for (; *path; path++) fprintf(out, "%s%c", *path == '$' ? "$" : strchr(" #", *path) ? "\\" : "", *path);
}

static void print_target(FILE *out, const void *job) {
  print_for_make(out, output_path(job));
  fputc(':', out);
}

static void print_dependencies(FILE *out, void *context) {
  const BuildJob *job = context;
  const Compilation *c = &job->compilation;
  Strings paths = list_sources(c);
  EACH(input, c->inputs) PUSH(c->arena, paths, input);
  print_target(out, job);
  EACH(path, paths) {
    if (access(path, F_OK) != 0) continue; // standard input, or C that nothing calls
    fputc(' ', out);
    print_for_make(out, path);
  }
  fputc('\n', out);
}

// `key: value` looks like a rule too, so an earlier one must name a program or this output.
static bool may_write_depfile(const BuildJob *job, const char *path) {
  const Compilation *c = &job->compilation;
  if (!may_write(c, path, SEQ_FILE_DEPFILE, job->options.emit->print)) return false;
  if (!strcmp(path, "-") || !seq_has_content(path)) return true;
  Code rule = read_bytes(c->arena, path), target = print_to_memory(c->arena, print_target, job);
  if (memmem(rule.bytes, rule.length, ".seq", strlen(".seq")) ||
      memmem(rule.bytes, rule.length, target.bytes, target.length))
    return true;
  error_at(
      c->diagnostics, NOWHERE,
      "will not write %s: it holds text, not a program's dependencies; name another file, or delete that one",
      path);
  return false;
}

static void write_depfile(BuildJob *job, const char *path, Strings outputs) {
  const Compilation *c = &job->compilation;
  EACH(output, outputs)
    if (are_one_file(path, output))
      error_at(c->diagnostics, NOWHERE, "--depfile cannot be %s, which has just been built", path);
  write_text(c, path, print_dependencies, job);
}

// `seqc build`

static void make_executable(Compilation *c, const Target *target, bool uses_mpi, const char *path) {
  if (plan_model(c, "build", target))
    build_executable(c->arena, c->program, c->plans, target, uses_mpi, path, c->diagnostics);
}

static void write_outputs(BuildJob *job) {
  const BuildOptions *options = &job->options;
  Compilation *c = &job->compilation;
  Strings outputs = list_outputs(job);
  bool is_text = options->emit->print;
  EACH(path, outputs)
    if (!may_write(c, path,
                   path_index ? SEQ_FILE_INTERFACE
                   : is_text  ? SEQ_FILE_STAGE
                              : SEQ_FILE_COMPILED,
                   is_text))
      return;
  if (options->depfile && !may_write_depfile(job, options->depfile)) return;
  if (is_text)
    write_text(c, outputs.items[0], options->emit->print, job);
  else if (!options->library.kind)
    make_executable(c, &job->target, options->mpi, outputs.items[0]);
  else if (find_model(c, "build"))
    build_library(c->arena, c->program, c->model, &options->library, &job->target, outputs, c->diagnostics);
  if (options->depfile) write_depfile(job, options->depfile, outputs);
}

static const char *find_conflict(Arena *arena, const BuildOptions *options) {
  const LibraryOptions *library = &options->library;
  const System *system = options->target.system;
  const char *flag = library->weights       ? "--weights"
                     : library->name        ? "--name"
                     : library->calls       ? "--calls"
                     : library->is_loadable ? "--loadable"
                                            : NULL;
  if (system != HOST_SYSTEM && !options->emit->name) flag = "--target";
  if (flag && !library->kind)
    return arena_format(arena, "%s is for a library; add --emit static, shared or wasm", flag);
  if (options->shows_licences && options->emit->print) return "--licences is for an executable or a library";
  if (options->target.device && (library->kind || system != HOST_SYSTEM))
    return "--device is for an executable; a library runs on a processor, with the same weights";
  if (!options->target.device && options->emit->name && !strcmp(options->emit->name, "ptx"))
    return "--emit ptx is for a GPU; add --device cuda";
  if (library->kind && options->mpi) return "--mpi is for training, which a library does not do";
  if (library->kind && (system == WASM_SYSTEM) != (library->kind == LIBRARY_WASM))
    return "--emit wasm goes with --target wasm32-wasi, and neither with any other";
  if (library->kind == LIBRARY_SHARED && !has_sdk(system))
    return arena_format(arena, "a shared library for %s takes that system's linker; give it --emit static",
                        system_name(system));
  return NULL;
}

// A library runs on other machines than the one that built it. Returns whether it is to choose its kernels
// there.
static bool fill_in_defaults(BuildOptions *options) {
  TargetOptions *target = &options->target;
  LibraryKind kind = options->library.kind = options->emit->library;
  if (!target->system) target->system = kind == LIBRARY_WASM ? WASM_SYSTEM : HOST_SYSTEM;
  if (target->cpu || (!kind && target->system == HOST_SYSTEM)) return false;
  target->cpu = baseline_cpu(target->system);
  return kind && target->system->architecture == ARCH_X86_64;
}

static void build(Invocation *invocation) {
  BuildJob job = {.options = {.emit = emit_kinds}};
  BuildOptions *options = &job.options;
  Compilation *c = &job.compilation;
  if (!read_command_line(invocation, options)) return;
  bool dispatches = fill_in_defaults(options);
  if (!check_conflict(invocation, find_conflict(invocation->arena, options)) ||
      !make_target(invocation, options->target, &job.target) ||
      !open_program(c, invocation, options->definitions))
    return;
  job.target.is_library = options->library.kind != NO_LIBRARY;
  job.target.dispatches = dispatches;
  if (options->library.weights) PUSH(c->arena, c->inputs, options->library.weights);
  if (options->shows_licences)
    write_text(c, "-", print_licences, &job);
  else
    write_outputs(&job);
}

static bool store_emit(const SeqFlag *flag, const char *text, void *field, void *context) {
  const char *names[COUNT_OF(emit_kinds)];
  for (int i = 0; i < COUNT_OF(emit_kinds); i++) names[i] = emit_kinds[i].name;
  int choice = read_choice(flag, text, names, COUNT_OF(names), context);
  if (choice >= 0) *(const EmitKind **)field = &emit_kinds[choice];
  return choice >= 0;
}

static bool store_calls(const SeqFlag *flag, const char *text, void *field, void *context) {
  static const char *const names[] = {
      [CALLS_STREAM] = "stream", [CALLS_WHOLE] = "whole", [CALLS_BOTH] = "both"};
  int choice = read_choice(flag, text, names, COUNT_OF(names), context);
  if (choice >= 0) *(Calls *)field = (Calls)choice;
  return choice >= 0;
}

static bool store_triple(const SeqFlag *flag, const char *text, void *field, void *context) {
  (void)flag;
  const Invocation *invocation = context;
  const System **system = field;
  *system = find_system(invocation->arena, text, invocation->diagnostics);
  return *system;
}

#define MPI_OPTION(Options)                                                                                  \
  OPTION("mpi", NULL, store_true, Options, mpi, "let `train` run on several machines, under mpirun")

static const SeqFlag build_flags[] = {
    OPTION("-o", "OUT", store_text, BuildOptions, output,
           "where to write (default: FILE's name less .seq, or standard output for text)"),
    DEFINE_OPTION(BuildOptions),
    OPTION("emit", "KIND", store_emit, BuildOptions, emit,
           "a library: static, shared or wasm. Or a stage, as text: ast, ir, loops, llvm, asm or ptx"),
    OPTION("weights", "FILE", store_text, BuildOptions, library.weights,
           "the weights to build into a library"),
    OPTION("loadable", NULL, store_true, BuildOptions, library.is_loadable,
           "build no weights into a library, but a call that loads them"),
    OPTION("calls", "KIND", store_calls, BuildOptions, library.calls,
           "that a library has: stream, whole or both (default: by the model's ports)"),
    OPTION("name", "PREFIX", store_text, BuildOptions, library.name,
           "of a library's names (default: the model's name in lower case)"),
    OPTION("target", "TRIPLE", store_triple, BuildOptions, target.system,
           "build a library for another system, such as arm64-apple-macos or x86_64-windows-msvc"),
    TARGET_OPTIONS(BuildOptions),
    MPI_OPTION(BuildOptions),
    OPTION("depfile", "FILE", store_text, BuildOptions, depfile,
           "write a rule for make, which lists the files that were read"),
    OPTION("licences", NULL, store_true, BuildOptions, shows_licences,
           "build nothing, and print the notices of the works that it would hold"),
    STDIN_OPTION,
    JSON_OPTION,
    {0},
};

const Subcommand build_command = {
    .name = "build",
    .summary = "make a native executable or a library, or show a stage of the compiler",
    .usage = "FILE [OPTION...]",
    .about = "Compiles a program into an executable that needs neither seqc nor LLVM. With --emit static, "
             "shared\n"
             "or wasm, makes a library of a trained model, and writes its header beside it.",
    .example = "model.seq -D H=256 -o model",
    .flags = build_flags,
    .operands = TAKES_FILE,
    .run = build,
};

// `seqc run`

typedef struct {
  Strings definitions;
  TargetOptions target;
  bool mpi;
} RunOptions;

// What the model is to call itself, so that its help and hints show commands that work as they stand.
static char *spell_run(Arena *arena, const char *file, const RunOptions *options) {
  char *words = arena_format(arena, "seqc run %s%s%s", file, options->target.unoptimised ? " -O0" : "",
                             options->mpi ? " --mpi" : "");
  if (options->target.device)
    words = arena_format(arena, "%s --device %s", words, device_names[options->target.device]);
  if (options->target.precision != SEQ_F32)
    words = arena_format(arena, "%s --precision %s", words, precision_names[options->target.precision]);
  EACH(definition, options->definitions) words = arena_format(arena, "%s -D '%s'", words, definition);
  return words;
}

static void run(Invocation *invocation) {
  RunOptions options = {0};
  Target target;
  Compilation c;
  if (!read_command_line(invocation, &options) || !make_target(invocation, options.target, &target) ||
      !open_program(&c, invocation, options.definitions))
    return;
  const char *path =
      cached_path(c.arena, c.program, options.definitions, &target, options.mpi ? "mpi" : "", c.diagnostics);
  if (path && !use_cached(path)) {
    make_executable(&c, &target, options.mpi, path);
    trim_cache(c.arena, path);
  }
  if (c.diagnostics->error_count) return;
  invocation->executable = path;
  *--invocation->words = spell_run(c.arena, c.file, &options);
}

static const SeqFlag run_flags[] = {
    DEFINE_OPTION(RunOptions),
    TARGET_OPTIONS(RunOptions),
    MPI_OPTION(RunOptions),
    {0},
};

const Subcommand run_command = {
    .name = "run",
    .summary = "build (cached) and run",
    .usage = "FILE [OPTION...] COMMAND [ARGUMENT...]",
    .about = "Builds a program, unless the cache has it, and runs one of the executable's commands.\n"
             "`seqc run FILE --help` lists those.",
    .example = "model.seq -D H=256 train --data train.tsv --weights model.safetensors",
    .flags = run_flags,
    .operands = TAKES_FILE_AND_COMMAND,
    .run = run,
};
