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
  return write_c_headers(scratch, library->target->system) &&
         write_source(scratch, "glue.c", print_to_memory(library->arena, print_glue_of, library).bytes);
}

static bool run(const Library *library, Strings command) {
  ToolRun outcome = run_tool(library->arena, command);
  if (outcome.succeeded) return true;
  Diagnostic *error = error_at(library->diagnostics, NOWHERE, "cannot make the library with `%s`: %s",
                               command.items[0], outcome.started ? "it failed" : outcome.output);
  if (outcome.started) error->detail = outcome.output;
  advise_packages(error, library->target->system);
  return false;
}

static Strings compiler_command(const Library *library, const Scratch *scratch) {
  Arena *arena = library->arena;
  const System *system = library->target->system;
  Strings command = c_compiler(scratch, system);
  // Without contraction, every target's search and units round as the executable's do. The two flags after
  // that keep a stream from needing the C library.
  add_words(arena, &command, "-std=gnu17", "-O2", "-DSEQ_LIBRARY", "-ffp-contract=off", "-fno-math-errno",
            "-fno-stack-protector", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections", "-I",
            scratch->path, "-I", arena_format(arena, "%s/include", scratch->path), NULL);
  if (system->architecture != ARCH_X86_64) PUSH(arena, command, library->target->c_flag);
  return command;
}

// Nothing after an error.
static Code compile_source(const Library *library, const Scratch *scratch, const char *path) {
  const char *output = scratch_file(scratch, "compiled.o");
  Strings command = compiler_command(library, scratch);
  add_words(library->arena, &command, "-c", scratch_file(scratch, path), "-o", output, NULL);
  if (!run(library, command)) return (Code){0};
  Code object = read_bytes(library->arena, output);
  if (!object.bytes) cannot_write(output, library->diagnostics);
  return object;
}

static bool needs_source(const Library *library, const char *path) {
  if (!strcmp(path, "core/pack.c")) return library->options->is_loadable;
  if (!strcmp(path, "core/quantise.c"))
    return library->options->is_loadable && library->target->precision == SEQ_INT8;
  return library->predicts && path[strlen(path) - 1] == 'c';
}

// The runtime is the same for every model, so only the system tells its objects apart.
static bool compile_runtime(const Library *library, const Scratch *scratch, Objects *objects) {
  Arena *arena = library->arena;
  uint64_t start = hash_text(HASH_START, library->target->system->triple);
  for (int i = 0; i < COUNT_OF(sources); i++) {
    if (!needs_source(library, sources[i].path)) continue;
    uint64_t key = hash_text(start, sources[i].path);
    Code object = find_object(arena, key);
    if (!object.bytes) {
      object = compile_source(library, scratch, sources[i].path);
      if (!object.bytes) return false;
      keep_object(arena, key, object);
    }
    PUSH(arena, *objects, object);
  }
  return true;
}

static bool add_inputs(const Library *library, Objects objects, const Scratch *scratch, Strings *command) {
  EACH(object, objects) {
    const char *path = scratch_file(scratch, arena_format(library->arena, "%d.o", object_index));
    if (!write_bytes(path, object)) return cannot_write(path, library->diagnostics);
    PUSH(library->arena, *command, path);
  }
  add_words(library->arena, command, scratch_file(scratch, "glue.c"), "-Wl,--gc-sections", NULL);
  return true;
}

static bool merge_with_sdk(const Library *library, Objects objects, const Scratch *scratch,
                           const char *merged) {
  Arena *arena = library->arena;
  Strings merge = compiler_command(library, scratch), hide = {0};
  if (!add_inputs(library, objects, scratch, &merge)) return false;
  add_words(arena, &merge, "-r", "-nostdlib", "-Wl,--gc-keep-exported", "-o", merged, NULL);
  add_words(arena, &hide, binary_tool(arena, library->target->system, "objcopy"), "--localize-hidden",
            "--strip-unneeded", merged, NULL);
  return run(library, merge) && run(library, hide);
}

static bool merge_without_sdk(const Library *library, Objects parts, const Scratch *scratch,
                              const char *merged) {
  Code glue = compile_source(library, scratch, "glue.c");
  if (!glue.bytes) return false;
  PUSH(library->arena, parts, glue);
  Code object =
      merge_bitcode(library->arena, parts, library->image.bytes, library->target, library->diagnostics);
  return object.bytes && (write_bytes(merged, object) || cannot_write(merged, library->diagnostics));
}

// As one object, in which all but the exported names are local, so that none can meet another library's.
static bool make_archive(const Library *library, Objects objects, const Scratch *scratch,
                         const char *archive) {
  Arena *arena = library->arena;
  const System *system = library->target->system;
  const char *merged = scratch_file(scratch, arena_format(arena, "%s.o", library->prefix));
  Strings gather = {0};
  add_words(arena, &gather, binary_tool(arena, system, "ar"), "rcsD", archive, merged, NULL);
  return (has_sdk(system) ? merge_with_sdk : merge_without_sdk)(library, objects, scratch, merged) &&
         run(library, gather);
}

static bool make_module(const Library *library, Objects objects, const Scratch *scratch, const char *path) {
  Arena *arena = library->arena;
  Strings command = compiler_command(library, scratch);
  if (!add_inputs(library, objects, scratch, &command)) return false;
  if (library->options->kind == LIBRARY_SHARED) // bound as it is loaded, so that no call waits for the loader
    add_words(arena, &command, "-shared", "-Wl,-z,defs,-z,now,--as-needed", NULL);
  else
    add_words(arena, &command, "-mexec-model=reactor",
              "-Wl,--export-dynamic,--export=aligned_alloc,--export=free,--strip-all,--stack-first,-z,stack-"
              "size=1048576",
              NULL);
  add_words(arena, &command, "-lm", "-o", path, NULL);
  return run(library, command);
}

const char *link_library(const Library *library, Objects objects, Scratch *scratch) {
  const char *path = scratch_file(scratch, "library.out");
  bool ok = (write_sources(library, scratch) || cannot_write(scratch->path, library->diagnostics)) &&
            compile_runtime(library, scratch, &objects) &&
            (library->options->kind == LIBRARY_STATIC ? make_archive : make_module)(library, objects, scratch,
                                                                                    path);
  return ok ? path : NULL;
}
