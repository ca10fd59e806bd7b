#include "driver/link.h"

#include "driver/tools.h"
#include "gpu/generate.h"
#include "seq/embedded.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

EMBED_FILE(runtime_archive, RUNTIME_PATH);
EMBED_FILE(jansson_archive, JANSSON_PATH);
EMBED_FILE(utf8proc_archive, UTF8PROC_PATH);
EMBED_FILE(zlib_archive, ZLIB_PATH);
EMBED_FILE(transport_source, TRANSPORT_PATH ".c");
EMBED_FILE(transport_header, TRANSPORT_PATH ".h");
EMBED_FILE(executable_notice, NOTICES_FOLDER "/executable.txt");
EMBED_FILE(pieces_notice, NOTICES_FOLDER "/pieces.txt");

bool write_output(const char *path, Code code, Diagnostics *diagnostics) {
  if (strcmp(path, "-") != 0) return write_bytes(path, code) || cannot_write(path, diagnostics);
  return (fwrite(code.bytes, 1, code.length, stdout) == code.length && fflush(stdout) == 0) ||
         cannot_write("standard output", diagnostics);
}

static bool add_file(Scratch *scratch, const char *name, Code code, Strings *command) {
  const char *path = scratch_file(scratch, name);
  PUSH(scratch->arena, *command, path);
  return write_bytes(path, code);
}

static bool add_transport(Scratch *scratch, Strings *command) {
  return write_bytes(scratch_file(scratch, "transport.h"),
                     (Code){transport_header, strlen(transport_header)}) &&
         add_file(scratch, "transport.c", (Code){transport_source, strlen(transport_source)}, command);
}

// What is linked with a model's own objects.
typedef struct {
  bool runtime, pieces, mpi;
} Extras;

const char *bundled_libraries(Arena *arena) {
  char seqc[PATH_MAX];
  if (!realpath("/proc/self/exe", seqc)) return NULL;
  const char *folder = arena_format(arena, "%s.libs", seqc);
  return access(folder, F_OK) == 0 ? folder : NULL;
}

// The libraries are static, so that the executable needs only the C library.
static bool add_archives(Scratch *scratch, Strings *command) {
  static const struct {
    const char *name, *start, *end;
  } archives[] = {{"runtime.a", runtime_archive, runtime_archive_end},
                  {"libjansson.a", jansson_archive, jansson_archive_end},
                  {"libutf8proc.a", utf8proc_archive, utf8proc_archive_end},
                  {"libz.a", zlib_archive, zlib_archive_end}};
  for (int i = 0; i < COUNT_OF(archives); i++) {
    Code code = {archives[i].start, (size_t)(archives[i].end - archives[i].start)};
    if (!add_file(scratch, archives[i].name, code, command)) return false;
  }
  return true;
}

static bool add_runtime(Scratch *scratch, Extras extras, Strings *command) {
  if ((extras.mpi && !add_transport(scratch, command)) || !add_archives(scratch, command)) return false;
  add_words(scratch->arena, command, "-pthread", NULL);
  const char *bundled = bundled_libraries(scratch->arena);
  if (bundled) add_words(scratch->arena, command, "-L", bundled, NULL);
  // The loader would cut the path at a colon, and search what follows from the working folder.
  if (bundled && !strchr(bundled, ':'))
    add_words(scratch->arena, command, "-Wl,--enable-new-dtags,-rpath", "-Xlinker", bundled, NULL);
  // The runtime refers to SentencePiece weakly, which takes nothing from an archive. With their versions,
  // the libraries' names need no development package.
  if (extras.pieces)
    add_words(scratch->arena, command, "-u", "seq_pieces_learn", "-l:libsentencepiece_train.so.0",
              "-l:libsentencepiece.so.0", "-l:libstdc++.so.6", "-lresolv", NULL);
#ifdef SANITIZERS
  add_words(scratch->arena, command, SANITIZERS, NULL);
#endif
  return true;
}

static bool link_in(Scratch *scratch, const char *path, Objects objects, Extras extras,
                    Diagnostics *diagnostics) {
  Arena *arena = scratch->arena;
  const char *linked = scratch_file(scratch, "model");
  Strings command = {0};
  const char *linker = extras.mpi ? "mpicc" : "cc";
  add_words(arena, &command, linker, "-o", linked, NULL);
  EACH(object, objects)
    if (!add_file(scratch, arena_format(arena, "%d.o", object_index), object, &command))
      return cannot_write(path, diagnostics);
  if (!extras.runtime)
    add_words(arena, &command, "-shared", "-Wl,-Bsymbolic", NULL);
  else if (!add_runtime(scratch, extras, &command))
    return cannot_write(path, diagnostics);
  add_words(arena, &command, "-lm", NULL);

  ToolRun run = run_tool(arena, command);
  if (run.succeeded) return rename(linked, path) == 0 || cannot_write(path, diagnostics);
  Diagnostic *error = error_at(diagnostics, NOWHERE, "cannot link with `%s`: %s", linker,
                               run.started ? "it failed" : run.output);
  if (run.started) error->detail = run.output;
  add_help(error, "on Debian, linking needs gcc, binutils and libc6-dev%s%s",
           extras.pieces && !bundled_libraries(arena) ? "; `pieces` needs libsentencepiece0" : "",
           extras.mpi ? "; --mpi needs libopenmpi-dev" : "");
  return false;
}

static bool has_pieces(const Signature *signature) {
  EACH(port, signature->ports)
    if (port.kind == SEQ_PORT_PIECES) return true;
  return false;
}

void print_executable_notices(FILE *out, const Signature *signature) {
  fputs(executable_notice, out);
  if (has_pieces(signature)) fputs(pieces_notice, out);
}

static bool compile_and_link(Arena *arena, const Program *program, Plan *const plans[SEQ_PLAN_COUNT],
                             const Target *target, Extras extras, const char *path,
                             Diagnostics *diagnostics) {
  extras.pieces = has_pieces(plans[0]->graph->signature);
  if (extras.pieces && !HAS_PIECES) {
    add_help(
        error_at(diagnostics, NOWHERE, "this seqc was built without SentencePiece, which `pieces` needs"),
        "on Debian, install g++ and libsentencepiece-dev, and build seqc again in a new folder");
    return false;
  }
  Objects objects = {0};
  bool has_code = target->device ? generate_gpu_objects(arena, plans, target, &objects, diagnostics)
                                 : compile_c_files(arena, program, plans, target, &objects, diagnostics) &&
                                       generate_objects(arena, contents_of_plans(arena, plans, target),
                                                        target, &objects, diagnostics);
  if (!has_code) return false;
  // Beside the output, so that the rename stays on one file system.
  Scratch scratch = {.arena = arena};
  if (!scratch_open(&scratch, path)) return cannot_write(path, diagnostics);
  bool ok = link_in(&scratch, path, objects, extras, diagnostics);
  scratch_close(&scratch);
  return ok;
}

bool build_executable(Arena *arena, const Program *program, Plan *const plans[SEQ_PLAN_COUNT],
                      const Target *target, bool uses_mpi, const char *path, Diagnostics *diagnostics) {
  return compile_and_link(arena, program, plans, target, (Extras){.runtime = true, .mpi = uses_mpi}, path,
                          diagnostics);
}

bool build_module(Arena *arena, const Program *program, Plan *const plans[SEQ_PLAN_COUNT],
                  const Target *target, const char *path, Diagnostics *diagnostics) {
  return compile_and_link(arena, program, plans, target, (Extras){0}, path, diagnostics);
}
