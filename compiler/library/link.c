// The runtime is compiled anew for each library, from source that lies in seqc: its target may be any, and it
// then takes in only what its calls need.
#include "library/link.h"

#include "base/map.h"
#include "base/object_cache.h"
#include "driver/tools.h"
#include "seq/embedded.h"

#include <errno.h>
#include <sys/stat.h>

#define SOURCE(name, path) EMBED_FILE(name, RUNTIME_FOLDER "/" path);
#include "library_sources.h"
#undef SOURCE

static const struct {
  const char *path, *text;
} sources[] = {
#define SOURCE(name, path) {path, name},
#include "library_sources.h"
#undef SOURCE
};

static bool write_source(Scratch *scratch, const char *path, const char *text) {
  for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
    if (mkdir(scratch_file(scratch, arena_format(scratch->arena, "%.*s", (int)(slash - path), path)), 0700) !=
            0 &&
        errno != EEXIST)
      return false;
  return write_bytes(scratch_file(scratch, path), (Code){text, strlen(text)});
}

static void print_glue_of(FILE *out, const void *library) { print_glue(out, library); }

static bool write_sources(const Library *library, Scratch *scratch) {
  for (int i = 0; i < COUNT_OF(sources); i++)
    if (!write_source(scratch, sources[i].path, sources[i].text)) return false;
  return write_source(scratch, "glue.c", print_to_memory(library->arena, print_glue_of, library).bytes);
}

static bool run(const Library *library, Strings command) {
  ToolRun outcome = run_tool(library->arena, command);
  if (outcome.succeeded) return true;
  Diagnostic *error = error_at(library->diagnostics, NOWHERE, "cannot make the library with `%s`: %s",
                               command.items[0], outcome.started ? "it failed" : outcome.output);
  if (outcome.started) error->detail = outcome.output;
  advise_packages(error, library->target->architecture);
  return false;
}

static Strings compiler_command(const Library *library, const Scratch *scratch) {
  Arena *arena = library->arena;
  Strings command = c_compiler(arena, library->target->architecture);
  // Without contraction, every target's search and units round as the executable's do.
  add_words(arena, &command, "-std=gnu17", "-O2", "-DSEQ_LIBRARY", "-ffp-contract=off", "-fvisibility=hidden",
            "-ffunction-sections", "-fdata-sections", "-I", scratch->path, "-I",
            arena_format(arena, "%s/include", scratch->path), NULL);
  if (library->target->architecture == ARCH_WASM32) PUSH(arena, command, library->target->c_flag);
  return command;
}

// The runtime is the same for every model, so only the architecture tells its objects apart.
static bool compile_runtime(const Library *library, const Scratch *scratch, Objects *objects) {
  Arena *arena = library->arena;
  const char *output = scratch_file(scratch, "compiled.o");
  uint64_t start = hash_text(HASH_START, architecture_triple(library->target->architecture));
  for (int i = 0; library->predicts && i < COUNT_OF(sources); i++) {
    const char *path = sources[i].path;
    if (path[strlen(path) - 1] != 'c') continue;
    uint64_t key = hash_text(start, path);
    Code object = find_object(arena, key);
    if (!object.bytes) {
      Strings command = compiler_command(library, scratch);
      add_words(arena, &command, "-c", scratch_file(scratch, path), "-o", output, NULL);
      if (!run(library, command)) return false;
      object = read_bytes(arena, output);
      if (!object.bytes) return cannot_write(output, library->diagnostics);
      keep_object(arena, key, object);
    }
    PUSH(arena, *objects, object);
  }
  return true;
}

static bool add_inputs(const Library *library, Objects objects, Scratch *scratch, Strings *command) {
  if (!write_sources(library, scratch)) return cannot_write(scratch->path, library->diagnostics);
  if (!compile_runtime(library, scratch, &objects)) return false;
  EACH(object, objects) {
    const char *path = scratch_file(scratch, arena_format(library->arena, "%d.o", object_index));
    if (!write_bytes(path, object)) return cannot_write(path, library->diagnostics);
    PUSH(library->arena, *command, path);
  }
  add_words(library->arena, command, scratch_file(scratch, "glue.c"), "-Wl,--gc-sections", NULL);
  return true;
}

// As one object, in which all but the exported names are local, so that none can meet another library's.
static bool make_archive(const Library *library, Strings command, Scratch *scratch, const char *archive) {
  Arena *arena = library->arena;
  Architecture architecture = library->target->architecture;
  const char *object = scratch_file(scratch, arena_format(arena, "%s.o", library->prefix));
  Strings hide = {0}, gather = {0};
  add_words(arena, &command, "-r", "-nostdlib", "-Wl,--gc-keep-exported", "-o", object, NULL);
  add_words(arena, &hide, binary_tool(arena, architecture, "objcopy"), "--localize-hidden",
            "--strip-unneeded", object, NULL);
  add_words(arena, &gather, binary_tool(arena, architecture, "ar"), "rcsD", archive, object, NULL);
  return run(library, command) && run(library, hide) && run(library, gather);
}

const char *link_library(const Library *library, Objects objects, Scratch *scratch) {
  Arena *arena = library->arena;
  const char *path = scratch_file(scratch, "library.out");
  Strings command = compiler_command(library, scratch);
  if (!add_inputs(library, objects, scratch, &command)) return NULL;
  if (library->options->kind == LIBRARY_STATIC)
    return make_archive(library, command, scratch, path) ? path : NULL;
  if (library->options->kind == LIBRARY_SHARED) // bound as it is loaded, so that no call waits for the loader
    add_words(arena, &command, "-shared", "-Wl,-z,defs,-z,now,--as-needed", NULL);
  else
    add_words(arena, &command, "-mexec-model=reactor",
              "-Wl,--export-dynamic,--export=aligned_alloc,--export=free,--strip-all,--stack-first,-z,stack-"
              "size=1048576",
              NULL);
  add_words(arena, &command, "-lm", "-o", path, NULL);
  return run(library, command) ? path : NULL;
}
