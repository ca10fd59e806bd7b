#include "library/build.h"

#include "driver/c_build.h"
#include "driver/compile.h"
#include "ir/flow.h"
#include "library/link.h"
#include "seq/embedded.h"

EMBED_FILE(static_notice, NOTICES_FOLDER "/static.txt");
EMBED_FILE(shared_notice, NOTICES_FOLDER "/shared.txt");
EMBED_FILE(wasm_notice, NOTICES_FOLDER "/wasm.txt");
EMBED_FILE(unicode_notice, NOTICES_FOLDER "/unicode.txt");

Strings library_paths(Arena *arena, const char *path, LibraryKind kind) {
  const char *name = base_name(path), *dot = strrchr(name, '.');
  const char *stem = dot && dot > name ? arena_format(arena, "%.*s", (int)(dot - path), path) : path;
  Strings paths = {0};
  add_words(arena, &paths, path, arena_format(arena, "%s.h", stem), NULL);
  if (kind == LIBRARY_WASM)
    add_words(arena, &paths, arena_format(arena, "%s.mjs", stem), arena_format(arena, "%s.d.mts", stem),
              NULL);
  // After the whole name, since the kinds of one library hold different works.
  PUSH(arena, paths, arena_format(arena, "%s.licences.txt", path));
  return paths;
}

static bool check_names_differ(const Library *library, Strings paths) {
  for (int i = 1; i < paths.count; i++) {
    if (strcmp(paths.items[i], paths.items[0]) != 0) continue;
    add_help(error_at(library->diagnostics, NOWHERE,
                      "cannot write %s beside the library: the library itself is to have that name",
                      paths.items[i]),
             "name the library otherwise with -o");
    return false;
  }
  return true;
}

static bool check_weights_given(const Library *library) {
  if (library->options->weights) return true;
  bool has_numbers = library->signature->weights.count;
  EACH(port, library->signature->ports) {
    has_numbers |= port.standardize || port.vocabulary >= 0;
    if (port.vocabulary < 0 || !library->options->is_loadable) continue;
    add_help(
        error_at(
            library->diagnostics, NOWHERE,
            "`%s` has a vocabulary, which even a loadable library has built in, so it needs --weights FILE",
            port.name),
        "it takes the vocabularies from that file, and loads any weights that have the same ones");
    return false;
  }
  if (!has_numbers || library->options->is_loadable) return true;
  add_help(error_at(library->diagnostics, NOWHERE,
                    "a library has its weights built in, so it needs --weights FILE"),
           "`train` writes one, and so does `seqc import`; with --loadable it takes weights at run time");
  return false;
}

static bool plan_calls(Library *library, const Graph *model) {
  bool optimises = library->target->optimises;
  if (!make_plans(model, library->predicts ? PLANS_TO_PREDICT : NO_PLANS, (Strategy){.optimises = optimises},
                  library->plans, library->diagnostics))
    return false;
  library->contents = contents_of_plans(library->arena, library->plans, library->target);
  if (!library->predicts) library->contents.plans = NULL;
  if (!library->streams) return true;
  library->reach = find_reach(model);
  library->memory = library->reach.is_unbounded ? -1 : library->reach.positions + library->latency;
  library->settles = can_settle(library);
  library->stream_plan = plan_stream(model, optimises, library->diagnostics);
  if (library->stream_plan) add_packs(library->contents.packs, library->stream_plan, false);
  return library->stream_plan;
}

static bool lay_out_state(Library *library) {
  if (!library->streams) return true;
  library->contents.stream = lay_out_stream(library->stream_plan, &library->weights.index);
  if (state_bytes(library) <= MOST_STATE_BYTES) return true;
  if (library->predicts && library->options->calls == CALLS_BY_MODEL) { // nobody has asked for a stream
    library->streams = library->settles = false;
    library->contents.stream = NULL;
    return true;
  }
  add_help(error_at(library->diagnostics, NOWHERE, "a stream's state would take %zu MiB, and the limit is %d",
                    state_bytes(library) >> 20, MOST_STATE_BYTES >> 20),
           "it holds the positions that each `shift` and `past` looks back over");
  return false;
}

static bool compile(Library *library, const Program *program, Objects *objects) {
  Arena *arena = library->arena;
  Plan *const plans[SEQ_PLAN_COUNT] = {library->plans[SEQ_PLAN_PREDICT], library->plans[SEQ_PLAN_FOLLOW],
                                       (Plan *)library->stream_plan};
  const Target *target = library->target;
  if (!compile_c_files(arena, program, plans, target, objects, library->diagnostics)) return false;
  if (!has_sdk(target->system))
    PUSH(arena, *objects, generate_bitcode(arena, library->contents, target, library->diagnostics));
  else if (generate_objects(arena, library->contents, target, objects, library->diagnostics))
    PUSH(arena, *objects, generate_image(arena, library->image.bytes, target, library->diagnostics));
  return !library->diagnostics->error_count;
}

static void print_notices(FILE *out, const Library *library) {
  LibraryKind kind = library->options->kind;
  fputs(kind == LIBRARY_WASM ? wasm_notice : kind == LIBRARY_SHARED ? shared_notice : static_notice, out);
  if (reads_text(library)) fputs(unicode_notice, out);
}

typedef struct {
  const Library *library;
  Strings paths;
  int index;
} SidecarFile;

static void print_sidecar(FILE *out, const void *context) {
  const SidecarFile *file = context;
  if (file->index == file->paths.count - 1) {
    fputs(SEQ_WRITTEN_BY_SEQC " " SEQ_VERSION ". Pass it on with the library.\n\n", out);
    print_notices(out, file->library);
    return;
  }
  if (file->index == 1) print_header(out, file->library);
  if (file->index == 2) print_module(out, file->library, base_name(file->paths.items[0]));
  if (file->index == 3) print_declarations(out, file->library);
}

static void write_files(const Library *library, Objects objects, Strings paths, Scratch *scratch) {
  Strings made = {0};
  PUSH(library->arena, made, link_library(library, objects, scratch));
  bool ok = made.items[0];
  for (int i = 1; ok && i < paths.count; i++) {
    PUSH(library->arena, made, scratch_file(scratch, arena_format(library->arena, "%d.text", i)));
    ok = write_bytes(made.items[i],
                     print_to_memory(library->arena, print_sidecar, &(SidecarFile){library, paths, i})) ||
         cannot_write(paths.items[i], library->diagnostics);
  }
  for (int i = 0; ok && i < paths.count; i++)
    ok = rename(made.items[i], paths.items[i]) == 0 || cannot_write(paths.items[i], library->diagnostics);
}

void build_library(Arena *arena, const Program *program, const Graph *model, const LibraryOptions *options,
                   const Target *target, Strings paths, Diagnostics *diagnostics) {
  Library library = {arena,
                     options,
                     target,
                     model->signature,
                     diagnostics,
                     program->main->file->source,
                     .reads_previous = reads_previous(model)};
  Objects objects = {0};
  // Beside the output, so that the renames stay on one file system.
  Scratch scratch = {.arena = arena};
  if (choose_interface(&library, model) && check_weights_given(&library) &&
      check_names_differ(&library, paths) && plan_calls(&library, model) && make_image(&library) &&
      lay_out_state(&library) && compile(&library, program, &objects) &&
      (scratch_open(&scratch, paths.items[0]) || cannot_write(paths.items[0], diagnostics))) {
    write_files(&library, objects, paths, &scratch);
    scratch_close(&scratch);
  }
  stored_release(&library.stored);
}

void print_library_licences(FILE *out, Arena *arena, const Graph *model, const LibraryOptions *options,
                            const Target *target, Diagnostics *diagnostics) {
  Library library = {
      arena, options, target, model->signature, diagnostics, .reads_previous = reads_previous(model)};
  if (choose_interface(&library, model)) print_notices(out, &library);
}
