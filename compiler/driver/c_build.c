#include "driver/c_build.h"

#include "codegen/bitcode.h"
#include "driver/tools.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  Arena *arena;
  const Program *program;
  const Target *target;
  Diagnostics *diagnostics;
  Scratch scratch;
  const CFile *file;
  const char *object;
} Build;

static Origin where_named(const CFile *file) { return AT(file->definitions.items[0]->c_file.span); }

static bool open_scratch(Scratch *scratch) {
  const char *folder = getenv("TMPDIR");
  return scratch_open(scratch,
                      arena_format(scratch->arena, "%s/seqc", folder && *folder ? folder : P_tmpdir));
}

#define REFUSE(warning) "#pragma GCC diagnostic error \"-W" warning "\"\n"

// The usual warnings that mean undefined behaviour, or another value than was written. Each compiler passes
// over the names that only the other has.
// clang-format off
static const char strict_rules[] =
    "#pragma GCC diagnostic ignored \"-Wpragmas\"\n"
    "#pragma GCC diagnostic ignored \"-Wunknown-warning-option\"\n"
    REFUSE("aggressive-loop-optimizations") REFUSE("builtin-declaration-mismatch") REFUSE("div-by-zero")
    REFUSE("free-nonheap-object") REFUSE("implicit-int") REFUSE("overflow") REFUSE("return-local-addr")
    REFUSE("shift-count-negative") REFUSE("shift-count-overflow") REFUSE("sizeof-array-argument")
    REFUSE("stringop-overflow") REFUSE("stringop-overread")
    "#ifdef __clang__\n"
    REFUSE("absolute-value") REFUSE("array-bounds") REFUSE("constant-conversion") REFUSE("integer-overflow")
    REFUSE("literal-conversion") REFUSE("return-type") REFUSE("unsequenced")
    "#endif\n";
// clang-format on

// Without what says where the result goes. The header comes first even if the file does not include it, so
// that a function of the wrong type is an error.
static bool compile_command(Build *build, Strings *command) {
  const char *header = scratch_file(&build->scratch, build->file->header_name),
             *rules = scratch_file(&build->scratch, "seq_rules.h");
  *command = c_compiler(&build->scratch, build->target->system);
  if (build->target->is_library) PUSH(build->arena, *command, "-fvisibility=hidden");
  add_words(build->arena, command, "-std=gnu17", build->target->optimises ? "-O3" : "-O0",
            build->target->c_flag, "-fno-math-errno", "-fopenmp-simd",
            "-Werror=implicit-function-declaration", "-Werror=incompatible-pointer-types",
            "-Werror=int-conversion", "-I", build->scratch.path, "-include", rules, "-include", header,
            as_operand(build->arena, build->file->path), NULL);
  return write_c_headers(&build->scratch, build->target->system) &&
         write_bytes(rules, (Code){strict_rules, strlen(strict_rules)}) &&
         write_bytes(header, c_header(build->arena, build->file));
}

// The tools' messages name the header by its place in the scratch folder, which will soon be gone.
static const char *without_scratch_path(const Build *build, const char *output) {
  const char *folder = arena_format(build->arena, "%s/", build->scratch.path);
  char *text = arena_format(build->arena, "%s", output);
  for (char *found = text; (found = strstr(found, folder));)
    memmove(found, found + strlen(folder), strlen(found + strlen(folder)) + 1);
  return text;
}

static bool report_tool(const Build *build, Strings command, ToolRun run) {
  if (run.succeeded) return true;
  advise_packages(error_at(build->diagnostics, where_named(build->file), "cannot run `%s` on %s: %s",
                           command.items[0], build->file->path, run.output),
                  build->target->system);
  return false;
}

static const char *tool(const Build *build, const char *name) {
  return binary_tool(build->arena, build->target->system, name);
}

static bool compile_file(Build *build) {
  const char *path = build->file->path;
  Strings command = {0};
  if (!compile_command(build, &command)) return cannot_write(build->scratch.path, build->diagnostics);
  if (has_sdk(build->target->system)) PUSH(build->arena, command, "-g");
  add_words(build->arena, &command, "-c", "-o", build->object, NULL);
  ToolRun run = run_tool(build->arena, command);
  if (!run.started) return report_tool(build, command, run);
  if (run.succeeded && !*run.output) return true;
  Origin origin = where_named(build->file);
  Diagnostic *diagnostic = run.succeeded
                               ? warning_at(build->diagnostics, origin, "the C compiler warns about %s", path)
                               : error_at(build->diagnostics, origin, "%s does not compile", path);
  diagnostic->detail = without_scratch_path(build, run.output);
  if (!run.succeeded)
    add_help(diagnostic,
             "mend it as the C compiler says; `seqc extern %s` writes %s, which it must agree with",
             build->program->main->file->source->name, build->file->header_name);
  return run.succeeded;
}

static const char *take_column(char **line) {
  char *column = *line ? strsep(line, "|") : NULL, *rest = NULL;
  const char *word = column ? strtok_r(column, " ", &rest) : NULL;
  return word ? word : "";
}

// In nm's table, a constant that holds addresses lies in
// .data.rel.ro, and a thread's own variable has the type TLS.
static bool list_symbols(const Build *build, CSymbols *symbols) {
  if (!has_sdk(build->target->system)) {
    *symbols = list_bitcode_symbols(build->arena, read_bytes(build->arena, build->object));
    return true;
  }
  enum { NAME, VALUE, CLASS, TYPE, SIZE, LINE, SECTION, COLUMN_COUNT };
  Strings command = {0};
  add_words(build->arena, &command, tool(build, "nm"), "--format=sysv", build->object, NULL);
  ToolRun run = run_tool(build->arena, command);
  char *rest = arena_format(build->arena, "%s", run.output);
  for (char *line; (line = strsep(&rest, "\n"));) {
    const char *row[COLUMN_COUNT];
    for (int i = 0; i < COLUMN_COUNT; i++) row[i] = take_column(&line);
    if (*row[SECTION])
      PUSH(build->arena, *symbols,
           (CSymbol){row[NAME], !strcmp(row[SECTION], "*UND*"), !strcmp(row[TYPE], "FUNC"),
                     !strcmp(row[TYPE], "OBJECT") && !strpbrk(row[CLASS], "rRtT") &&
                         !strstr(row[SECTION], ".rel.ro")});
  }
  return report_tool(build, command, run);
}

static bool check_defined(const Build *build, CSymbols symbols, const Definition *definition, bool backward) {
  const char *name = foreign_symbol(build->arena, definition->name.text, backward);
  Suggestion nearest = {.wanted = name};
  EACH(symbol, symbols) {
    if (symbol.is_undefined || !symbol.is_function) continue;
    if (!strcmp(symbol.name, name)) return true;
    if (strcmp(symbol.name, foreign_symbol(build->arena, definition->name.text, !backward)) != 0)
      suggestion_offer(&nearest, symbol.name);
  }
  Diagnostic *error = error_at(build->diagnostics, AT(definition->name.span), "%s does not define `%s`%s",
                               build->file->path, name, backward ? ", which training needs" : "");
  if (nearest.best && nearest.distance <= 2)
    add_help(error, "it defines `%s`; rename that", nearest.best);
  else
    add_help(error, "add `%s`", c_prototype(build->arena, definition, backward));
  return false;
}

// These of the C library keep a state that no lock guards.
static bool has_hidden_state(const char *name) {
  static const char *const names[] = {"drand48", "lrand48", "mrand48", "strtok", "signgam", "hsearch"};
  for (int i = 0; i < COUNT_OF(names); i++)
    if (!strcmp(names[i], name)) return true;
  return false;
}

// NULL if calls of the file's functions may run at once.
static const char *find_shared_state(const Build *build, CSymbols symbols) {
  EACH(symbol, symbols)
    if (symbol.is_undefined ? has_hidden_state(symbol.name) : symbol.is_shared_variable)
      return arena_format(build->arena, "%.*s", (int)strcspn(symbol.name, "."), symbol.name);
  return NULL;
}

// Only the linker knows what the C library has, so it gets to try on this file alone.
static bool check_links(Build *build, CSymbols symbols) {
  Strings command = c_compiler(&build->scratch, build->target->system);
  add_words(build->arena, &command, "-shared", "-Wl,-z,defs", build->object, "-lm", "-o",
            scratch_file(&build->scratch, "trial.so"), NULL);
  ToolRun run = run_tool(build->arena, command);
  int reported = 0;
  EACH(symbol, symbols) {
    if (run.succeeded || !symbol.is_undefined ||
        !strstr(run.output, arena_format(build->arena, "`%s'", symbol.name)))
      continue;
    add_help(
        error_at(build->diagnostics, where_named(build->file), "%s uses `%s`, but does not define it",
                 build->file->path, symbol.name),
        "a file is linked with only the C library and libm; define it there, or #include the file that does");
    reported++;
  }
  return !reported && report_tool(build, command, run);
}

static bool is_called(Plan *const plans[SEQ_PLAN_COUNT], const Definition *definition, Op op) {
  for (int kind = 0; kind < SEQ_PLAN_COUNT && plans[kind]; kind++) {
    const Graph *graph = plans[kind]->graph;
    EACH(node, graph->nodes)
      if (node->op == op && !strcmp(graph->signature->foreigns.items[node->call].name, definition->name.text))
        return true;
  }
  return false;
}

static void report_unreadable(const Program *program, const CFile *file, bool is_warning,
                              Diagnostics *diagnostics) {
  bool is_absent = errno == ENOENT;
  Diagnostic *diagnostic = (is_warning ? warning_at : error_at)(
      diagnostics, where_named(file), "cannot read %s: %s", file->path, strerror(errno));
  if (is_absent)
    add_help(diagnostic, "`seqc extern %s` writes a skeleton of it", program->main->file->source->name);
}

static bool add_object(const Build *build, const char *path, Objects *objects) {
  Code object = read_bytes(build->arena, path);
  if (object.bytes) PUSH(build->arena, *objects, object);
  return object.bytes || cannot_write(path, build->diagnostics);
}

// The file's functions get other names, and those that take their place call them under one lock.
static bool take_turns(Build *build, Strings functions, const char *shared, Objects *objects) {
  Arena *arena = build->arena;
  Strings rename = {0}, compile = c_compiler(&build->scratch, build->target->system);
  add_words(arena, &rename, tool(build, "objcopy"), build->object, NULL);
  EACH(function, functions)
    add_words(arena, &rename, "--redefine-sym",
              arena_format(arena, "%s=" UNLOCKED_PREFIX "%s", function, function), NULL);
  const char *source = scratch_file(&build->scratch, "turns.c"),
             *object = scratch_file(&build->scratch, "turns.o");
  if (!write_bytes(source, c_locking_functions(arena, functions)))
    return cannot_write(source, build->diagnostics);
  if (build->target->is_library) PUSH(arena, compile, "-fvisibility=hidden");
  add_words(arena, &compile, "-std=gnu17", "-O2", "-c", source, "-o", object, NULL);
  add_help(warning_at(build->diagnostics, where_named(build->file),
                      "calls into %s take turns under a lock, since all threads share `%s`",
                      build->file->path, shared),
           "keep all variables `const`, local or `_Thread_local`, and threads will not wait for each other");
  return report_tool(build, rename, run_tool(arena, rename)) &&
         report_tool(build, compile, run_tool(arena, compile)) && add_object(build, object, objects);
}

// There is no lock that every system has.
static bool hide_without_sdk(Build *build, Strings functions, const char *shared) {
  if (shared) {
    add_help(error_at(build->diagnostics, where_named(build->file),
                      "%s has the variable `%s`, which all threads would share, and for %s there is no lock",
                      build->file->path, shared, system_name(build->target->system)),
             "keep all variables `const` or local");
    return false;
  }
  return write_bytes(build->object,
                     hide_in_bitcode(build->arena, read_bytes(build->arena, build->object), functions)) ||
         cannot_write(build->object, build->diagnostics);
}

static bool check_and_hide(Build *build, Plan *const plans[SEQ_PLAN_COUNT], Objects *objects) {
  Arena *arena = build->arena;
  CSymbols symbols = {0};
  if (!list_symbols(build, &symbols)) return false;
  Strings hide = {0}, functions = {0};
  bool ok = !has_sdk(build->target->system) || check_links(build, symbols);
  EACH(definition, build->file->definitions)
    for (int backward = 0; backward < 2; backward++) {
      if (!is_called(plans, definition, backward ? OP_FOREIGN_BACKWARD : OP_FOREIGN)) continue;
      ok &= check_defined(build, symbols, definition, backward);
      PUSH(arena, functions, foreign_symbol(arena, definition->name.text, backward));
    }
  const char *shared = find_shared_state(build, symbols);
  if (!has_sdk(build->target->system)) return ok && hide_without_sdk(build, functions, shared);
  add_words(arena, &hide, tool(build, "objcopy"), build->object, NULL);
  EACH(function, functions) add_words(arena, &hide, "--keep-global-symbol", function, NULL);
  return ok && report_tool(build, hide, run_tool(arena, hide)) &&
         (!shared || take_turns(build, functions, shared, objects));
}

static void build_file(Build *build, Plan *const plans[SEQ_PLAN_COUNT], Objects *objects) {
  if (access(build->file->path, R_OK) != 0) {
    report_unreadable(build->program, build->file, false, build->diagnostics);
    return;
  }
  // No tool can hide a name in a WebAssembly object, so there the linker is the one to complain. Nor do
  // threads share a module's memory.
  if (compile_file(build) && (build->target->system == WASM_SYSTEM || check_and_hide(build, plans, objects)))
    add_object(build, build->object, objects);
}

bool compile_c_files(Arena *arena, const Program *program, Plan *const plans[SEQ_PLAN_COUNT],
                     const Target *target, Objects *objects, Diagnostics *diagnostics) {
  CFiles files = find_c_files(arena, program);
  EACH(file, files) {
    bool is_needed = false;
    EACH(definition, file->definitions) is_needed |= is_called(plans, definition, OP_FOREIGN);
    if (!is_needed) continue;
    Build build = {arena, program, target, diagnostics, {.arena = arena}, file, NULL};
    if (!open_scratch(&build.scratch)) return cannot_write("a temporary folder", diagnostics);
    build.object = scratch_file(&build.scratch, "code.o");
    build_file(&build, plans, objects);
    scratch_close(&build.scratch);
  }
  return !diagnostics->error_count;
}

uint64_t hash_c_files(Arena *arena, const Program *program, const Target *target, uint64_t hash) {
  CFiles files = find_c_files(arena, program);
  EACH(file, files) {
    // Whatever goes wrong here goes wrong again in the build, which reports it.
    Build build = {arena, program, target, NULL, {.arena = arena}, file, NULL};
    Strings command = {0};
    if (!open_scratch(&build.scratch)) return ~hash;
    compile_command(&build, &command);
    add_words(arena, &command, "-E", "-P", NULL);
    const char *text = without_scratch_path(&build, run_tool(arena, command).output);
    hash = hash_bytes(hash, text, strlen(text) + 1);
    scratch_close(&build.scratch);
  }
  return hash;
}

void warn_of_missing_c_files(Arena *arena, const Program *program, const Graph *model,
                             Diagnostics *diagnostics) {
  CFiles files = find_c_files(arena, program);
  EACH(file, files)
    EACH(definition, file->definitions)
      EACH(foreign, model->signature->foreigns)
        if (!strcmp(foreign.name, definition->name.text) && access(file->path, R_OK) != 0)
          report_unreadable(program, file, true, diagnostics);
}
