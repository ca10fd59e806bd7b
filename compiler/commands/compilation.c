#include "commands/compilation.h"

#include "driver/link.h"
#include "driver/tools.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool make_target(Invocation *invocation, TargetOptions options, Target *target) {
  if (!choose_target(invocation->arena, options.system ? options.system : HOST_SYSTEM, options.cpu, target,
                     invocation->diagnostics)) {
    invocation->status = EXIT_BAD_COMMAND_LINE;
    return false;
  }
  target->device = options.device;
  if (!choose_precision(target, options.precision, invocation->diagnostics)) return false;
  target->optimises = !options.unoptimised;
  return true;
}

bool open_program(Compilation *c, Invocation *invocation, Strings definitions) {
  *c = (Compilation){invocation, invocation->arena, invocation->diagnostics,
                     .file = invocation->files.items[0]};
  c->program = (invocation->is_piped ? load_piped : load_program)(c->arena, c->file, c->diagnostics);
  const char *dot = strrchr(c->file, '.');
  if (!c->program && dot && !strcasecmp(dot, ".nam"))
    add_help(error_at(c->diagnostics, NOWHERE, "%s is a capture, and not yet a program", c->file),
             "`seqc import %s` makes one of it", c->file);
  if (!c->program) return false;
  EACH(definition, definitions) {
    if (override_constant(c->arena, c->program, definition, c->diagnostics)) continue;
    invocation->status = EXIT_BAD_COMMAND_LINE;
    return false;
  }
  return true;
}

bool find_model(Compilation *c, const char *purpose) {
  c->model = elaborate(c->arena, c->program, c->diagnostics);
  if (!c->model && !c->diagnostics->error_count)
    add_help(error_at(c->diagnostics, AT(((Span){c->program->main->file->source, 0, 0})),
                      "this file has no `model` to %s", purpose),
             "add one, as in `model Name(text: words) -> topic: label { ... }`");
  return c->model;
}

static bool check_needs_no_c(const Compilation *c) {
  const Signature *signature = c->model->signature;
  if (!signature->foreigns.count) return true;
  Origin call = NOWHERE;
  EACH(node, c->model->nodes)
    if (node->op == OP_FOREIGN && node->call == 0) call = node->origin;
  add_help(error_at(c->diagnostics, call, "`%s` is C code, which cannot run on a GPU",
                    signature->foreigns.items[0].name),
           "write it in Seq, or leave out --device");
  return false;
}

bool plan_graph(Compilation *c, PlanKinds kinds, const Target *target) {
  return (!target->device || check_needs_no_c(c)) &&
         make_plans(c->model, kinds,
                    (Strategy){target->optimises, .is_for_gpu = target->device != DEVICE_CPU}, c->plans,
                    c->diagnostics);
}

bool plan_model(Compilation *c, const char *purpose, const Target *target) {
  return find_model(c, purpose) &&
         plan_graph(c, target->precision == SEQ_INT8 ? PLANS_TO_INFER : ALL_PLANS, target);
}

bool store_device(const SeqFlag *flag, const char *text, void *field, void *context) {
  // The nearest spelling would be `cpu`.
  if (!strcmp(text, "gpu")) {
    error_at(((Invocation *)context)->diagnostics, NOWHERE, "for an NVIDIA GPU, write --device cuda");
    return false;
  }
  int choice = read_choice(flag, text, device_names, DEVICE_COUNT, context);
  if (choice >= 0) *(Device *)field = (Device)choice;
  return choice >= 0;
}

bool store_precision(const SeqFlag *flag, const char *text, void *field, void *context) {
  int choice = read_choice(flag, text, precision_names, COUNT_OF(precision_names), context);
  if (choice >= 0) *(SeqPrecision *)field = (SeqPrecision)choice;
  return choice >= 0;
}

// Outputs

Strings list_sources(const Compilation *c) {
  Strings paths = {0};
  EACH(module, c->program->modules)
    if (!module->file->source->is_prelude) PUSH(c->arena, paths, module->file->source->name);
  CFiles files = find_c_files(c->arena, c->program);
  EACH(file, files) PUSH(c->arena, paths, file->path);
  return paths;
}

static bool is_among(const char *path, Strings files) {
  EACH(file, files)
    if (are_one_file(path, file)) return true;
  return false;
}

// What the path is that keeps it from being written, or NULL.
static const char *find_obstacle(const Compilation *c, const char *path, bool is_text) {
  if (is_among(path, list_sources(c))) return "one of the program's own files";
  if (is_among(path, c->inputs)) return "also an input";
  struct stat old;
  bool exists = stat(path, &old) == 0;
  if (is_text) return NULL;
  if (!strcmp(path, "-")) return "no file";
  // Renaming would replace a device or a pipe with a file.
  return !exists || S_ISREG(old.st_mode) ? NULL : S_ISDIR(old.st_mode) ? "a folder" : "not an ordinary file";
}

bool check_no_obstacle(const Compilation *c, const char *path, bool is_text) {
  const char *obstacle = find_obstacle(c, path, is_text);
  if (obstacle)
    add_help(error_at(c->diagnostics, NOWHERE, "cannot write %s: it is %s", path, obstacle),
             "name another with -o");
  return !obstacle;
}

bool may_write(const Compilation *c, const char *path, SeqFileKind kind, bool is_text) {
  return check_no_obstacle(c, path, is_text) &&
         (!strcmp(path, "-") || may_replace(path, kind, c->diagnostics));
}

void write_text(const Compilation *c, const char *path, void (*print)(FILE *out, void *context),
                void *context) {
  char *text = NULL;
  size_t length = 0;
  FILE *out = open_memstream(&text, &length);
  print(out, context);
  fclose(out);
  if (!c->diagnostics->error_count) write_output(path, (Code){text, length}, c->diagnostics);
  free(text);
}
