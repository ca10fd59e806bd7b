// Gathers a program's files.
#include "base/bounds.h"
#include "elaborate/elaborate.h"
#include "seq/embedded.h"
#include "syntax/parse.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// The files of compiler/prelude, which share one scope. Stored weights depend on their equations and names,
// so once released those never change.
// clang-format off
#define PRELUDE_FILES(X) \
  X(classic_cells) X(linear_cells) X(mamba) X(linear_attention) X(xlstm) X(rwkv) X(filters) X(attention) \
  X(transformers) X(stacks) X(norms) X(functions) X(losses) X(sound)
// clang-format on

#define EMBED(name) EMBED_FILE(prelude_##name, PRELUDE_DIR "/" #name ".seq");
PRELUDE_FILES(EMBED)

typedef struct {
  Arena *arena;
  Diagnostics *diagnostics;
  Sources given;  // if there are any, they stand in for the file system
  bool is_edited; // or only for the files that they name
  Program *program;
  Map by_real_path;
  size_t bytes_left; // of MAX_SOURCE_BYTES
  bool is_piped;     // the main file's text comes from standard input
} Loader;

static bool reads_files(const Loader *loader) { return !loader->given.count || loader->is_edited; }

static const Source *find_given(const Loader *loader, const char *path) {
  EACH(source, loader->given)
    if (!strcmp(source->name, path)) return source;
  return NULL;
}

// Whatever else is wrong would only follow from the files that are then missing.
static void stop_loading(Loader *loader) { loader->diagnostics->is_closed = true; }

static const Source *admit(Loader *loader, const Source *source, Origin wanted_at) {
  if ((size_t)source->length <= loader->bytes_left) {
    loader->bytes_left -= (size_t)source->length;
    return source;
  }
  error_at(loader->diagnostics, wanted_at, "cannot read %s: a program's files may hold at most %d MiB in all",
           source->name, MAX_SOURCE_BYTES >> 20);
  stop_loading(loader);
  return NULL;
}

static const Source *read_stream(Loader *loader, FILE *file, const char *name, Origin wanted_at) {
  Arena *arena = loader->arena, *scratch = arena_new();
  char *buffer = arena_alloc(scratch, loader->bytes_left + 2);
  size_t length = fread(buffer, 1, loader->bytes_left + 1, file);
  const Source *source = NULL;
  if (ferror(file))
    error_at(loader->diagnostics, wanted_at, "cannot read %s: %s", name, strerror(errno));
  else
    source =
        admit(loader, source_new(arena, name, arena_copy(arena, buffer, length + 1), (int)length), wanted_at);
  arena_free(scratch);
  return source;
}

static const Source *read_source(Loader *loader, const char *path, Origin wanted_at) {
  if (!reads_files(loader)) {
    error_at(loader->diagnostics, wanted_at, "cannot read %s: %s", path, strerror(ENOENT));
    return NULL;
  }
  if (loader->is_piped && !wanted_at.span.source) return read_stream(loader, stdin, path, wanted_at);
  if (!strcmp(path, "-")) return read_stream(loader, stdin, "<stdin>", wanted_at);
  // A pipe or a terminal might keep seqc waiting for ever, which only its own command line may ask for.
  struct stat status;
  bool is_special = wanted_at.span.source && stat(path, &status) == 0 && !S_ISREG(status.st_mode) &&
                    !S_ISDIR(status.st_mode);
  FILE *file = is_special ? NULL : fopen(path, "rb");
  if (!file) {
    error_at(loader->diagnostics, wanted_at, "cannot read %s: %s", path,
             is_special ? "it is not an ordinary file" : strerror(errno));
    return NULL;
  }
  const Source *source = read_stream(loader, file, path, wanted_at);
  fclose(file);
  return source;
}

const Source *load_source(Arena *arena, const char *path, Diagnostics *diagnostics) {
  return read_source(&(Loader){arena, diagnostics, .bytes_left = MAX_SOURCE_BYTES}, path, NOWHERE);
}

static Module *add_module(Loader *loader, const Source *source) {
  File *file = (loader->is_edited ? parse_partly : parse)(loader->arena, source, loader->diagnostics);
  if (loader->is_edited && !file) stop_loading(loader);
  Module *module = NEW(loader->arena, Module, .file = file);
  PUSH(loader->arena, loader->program->modules, module);
  return module;
}

const char *path_beside(Arena *arena, const char *file, const char *path) {
  const char *slash = strrchr(file, '/');
  if (path[0] == '/') return path;
  if (!slash) return strcmp(path, "-") ? path : "./-";
  return arena_format(arena, "%.*s/%s", (int)(slash - file), file, path);
}

// A file is read once, however it is reached, so imports may form a cycle.
static Module *load_module(Loader *loader, const char *path, Origin wanted_at) {
  char resolved[PATH_MAX];
  const char *real_path = reads_files(loader) && realpath(path, resolved) ? resolved : path;
  Module *module = map_find_name(&loader->by_real_path, real_path);
  if (module) return module;
  if (loader->program->modules.count > MAX_FILES) {
    error_at(loader->diagnostics, wanted_at, "a program may have at most %d files", MAX_FILES);
    stop_loading(loader);
    return NULL;
  }
  const Source *source = find_given(loader, real_path);
  source = source ? admit(loader, source, wanted_at) : read_source(loader, path, wanted_at);
  if (!source && loader->is_edited) source = source_new(loader->arena, path, "", 0);
  module = source ? add_module(loader, source) : NEW(loader->arena, Module, 0);
  map_put_name(loader->arena, &loader->by_real_path, real_path, module);
  if (!module->file) return module;
  EACH(import, module->file->imports)
    if (!loader->diagnostics->is_closed)
      PUSH(loader->arena, module->imports,
           load_module(loader, path_beside(loader->arena, path, import.text), AT(import.span)));
  return module;
}

const File *parse_prelude(Arena *arena, Diagnostics *diagnostics) {
#define DESCRIBE(name) {"<prelude>/" #name ".seq", prelude_##name, prelude_##name##_end},
  static const struct {
    const char *name, *text, *end;
  } parts[] = {PRELUDE_FILES(DESCRIBE)};
  File *whole = NEW(arena, File, 0);
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
    Source *source = source_new(arena, parts[i].name, parts[i].text, (int)(parts[i].end - parts[i].text));
    source->is_prelude = true;
    if (!whole->source) whole->source = source;
    const File *part = parse(arena, source, diagnostics);
    if (part)
      EACH(definition, part->definitions) PUSH(arena, whole->definitions, definition);
  }
  return whole;
}

static Program *load(Loader loader, const char *path) {
  Diagnostics *diagnostics = loader.diagnostics;
  loader.program = NEW(loader.arena, Program, 0);
  loader.bytes_left = MAX_SOURCE_BYTES;
  loader.program->prelude = NEW(loader.arena, Module, .file = parse_prelude(loader.arena, diagnostics));
  PUSH(loader.arena, loader.program->modules, loader.program->prelude);
  loader.program->main = load_module(&loader, path, NOWHERE);
  return (loader.is_edited ? diagnostics->is_closed : diagnostics->error_count > 0) ? NULL : loader.program;
}

Program *load_program(Arena *arena, const char *path, Diagnostics *diagnostics) {
  return load((Loader){arena, diagnostics, .is_piped = false}, path);
}

Program *load_piped(Arena *arena, const char *path, Diagnostics *diagnostics) {
  return load((Loader){arena, diagnostics, .is_piped = true}, path);
}

Program *load_sources(Arena *arena, Sources sources, Diagnostics *diagnostics) {
  return load((Loader){arena, diagnostics, sources, .is_edited = false}, sources.items[0]->name);
}

Program *load_edited(Arena *arena, Sources sources, Diagnostics *diagnostics) {
  return load((Loader){arena, diagnostics, sources, .is_edited = true}, sources.items[0]->name);
}

bool override_constant(Arena *arena, Program *program, const char *assignment, Diagnostics *diagnostics) {
  const char *equals = strchr(assignment, '=');
  if (!equals || equals == assignment || !equals[1]) {
    error_at(diagnostics, NOWHERE, "-D takes NAME=VALUE, found `%s`", assignment);
    return false;
  }
  const char *text = arena_format(arena, "const %s", assignment);
  const File *file = parse(arena, source_new(arena, OVERRIDE_SOURCE, text, (int)strlen(text)), diagnostics);
  if (!file || !file->constants.count) return false;
  Argument given = file->constants.items[0];
  Suggestion nearest = {.wanted = given.name.text};
  EACH(module, program->modules)
    EACH(constant, module->file->constants) {
      if (!strcmp(constant.name.text, given.name.text)) {
        PUSH(arena, module->replaced, constant.value);
        module->file->constants.items[constant_index].value = given.value;
        return true;
      }
      suggestion_offer(&nearest, constant.name.text);
    }
  add_suggestion(error_at(diagnostics, NOWHERE, "-D %s: %s has no constant `%s`", assignment,
                          program->main->file->source->name, given.name.text),
                 nearest);
  return false;
}
