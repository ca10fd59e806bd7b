// Gathers a program's files.
#include "base/bounds.h"
#include "base/embedded.h"
#include "elaborate/elaborate.h"
#include "syntax/parse.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

EMBED_FILE(prelude_text, PRELUDE_PATH);

typedef struct {
  Arena *arena;
  Diagnostics *diagnostics;
  Sources given; // if there are any, they stand in for the file system
  Program *program;
  Map by_real_path;
} Loader;

static const Source *find_given(Loader *loader, const char *path, Origin wanted_at) {
  EACH(source, loader->given)
    if (!strcmp(source->name, path)) return source;
  error_at(loader->diagnostics, wanted_at, "cannot read %s: %s", path, strerror(ENOENT));
  return NULL;
}

static const Source *read_source(Loader *loader, const char *path, Origin wanted_at) {
  if (loader->given.count) return find_given(loader, path, wanted_at);
  bool from_input = !strcmp(path, "-");
  FILE *file = from_input ? stdin : fopen(path, "rb");
  char *text = arena_alloc(loader->arena, MAX_SOURCE_BYTES + 2);
  size_t length = file ? fread(text, 1, MAX_SOURCE_BYTES + 1, file) : 0;
  const char *trouble = !file || ferror(file) ? strerror(errno) : NULL;
  if (file && !from_input) fclose(file);
  if (length > MAX_SOURCE_BYTES)
    trouble = arena_format(loader->arena, "a source file may have at most %d MiB", MAX_SOURCE_BYTES >> 20);
  if (!trouble) return NEW(loader->arena, Source, from_input ? "<stdin>" : path, text, (int)length, false);
  error_at(loader->diagnostics, wanted_at, "cannot read %s: %s", path, trouble);
  return NULL;
}

static Module *add_module(Loader *loader, const Source *source) {
  Module *module =
      NEW(loader->arena, Module, .file = source ? parse(loader->arena, source, loader->diagnostics) : NULL);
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
  const char *real_path = !loader->given.count && realpath(path, resolved) ? resolved : path;
  Module *module = map_find_name(&loader->by_real_path, real_path);
  if (module) return module;
  if (loader->program->modules.count > MAX_FILES) {
    error_at(loader->diagnostics, wanted_at, "a program may have at most %d files", MAX_FILES);
    return NULL;
  }
  module = add_module(loader, read_source(loader, path, wanted_at));
  map_put_name(loader->arena, &loader->by_real_path, real_path, module);
  if (!module->file) return module;
  EACH(import, module->file->imports)
    PUSH(loader->arena, module->imports,
         load_module(loader, path_beside(loader->arena, path, import.text), AT(import.span)));
  return module;
}

static Program *load(Arena *arena, const char *path, Sources given, Diagnostics *diagnostics) {
  Loader loader = {arena, diagnostics, given, NEW(arena, Program, 0), {0}};
  int length = (int)(prelude_text_end - prelude_text);
  loader.program->prelude = add_module(&loader, NEW(arena, Source, "<prelude>", prelude_text, length, true));
  loader.program->main = load_module(&loader, path, NOWHERE);
  return diagnostics->error_count ? NULL : loader.program;
}

Program *load_program(Arena *arena, const char *path, Diagnostics *diagnostics) {
  return load(arena, path, (Sources){0}, diagnostics);
}

Program *load_sources(Arena *arena, Sources sources, Diagnostics *diagnostics) {
  return load(arena, sources.items[0]->name, sources, diagnostics);
}

bool override_constant(Arena *arena, Program *program, const char *assignment, Diagnostics *diagnostics) {
  const char *equals = strchr(assignment, '=');
  if (!equals || equals == assignment || !equals[1]) {
    error_at(diagnostics, NOWHERE, "-D takes NAME=VALUE, found `%s`", assignment);
    return false;
  }
  const char *text = arena_format(arena, "const %s", assignment);
  const File *file = parse(arena, NEW(arena, Source, "<-D>", text, (int)strlen(text), false), diagnostics);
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
