#include "driver/link.h"

#include "base/embedded.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

EMBED_FILE(runtime_archive, RUNTIME_PATH);

static bool cannot_write(const char *path, Diagnostics *diagnostics) {
  error_at(diagnostics, NOWHERE, "cannot write %s: %s", path, strerror(errno));
  return false;
}

static bool write_bytes(const char *path, Code code) {
  FILE *file = fopen(path, "wb");
  if (!file) return false;
  bool written = fwrite(code.bytes, 1, code.length, file) == code.length;
  return fclose(file) == 0 && written;
}

bool write_output(const char *path, Code code, Diagnostics *diagnostics) {
  if (strcmp(path, "-") != 0) return write_bytes(path, code) || cannot_write(path, diagnostics);
  return (fwrite(code.bytes, 1, code.length, stdout) == code.length && fflush(stdout) == 0) ||
         cannot_write("standard output", diagnostics);
}

// The libraries are static, so that the executable needs only the C library.
static bool run_linker(const char *object, const char *archive, const char *executable,
                       Diagnostics *diagnostics) {
  const char *command[] = {
      "cc",        "-o",  executable, object, archive, "-l:libjansson.a", "-l:libutf8proc.a",
      "-l:libz.a", "-lm", "-pthread",
#ifdef SANITIZERS
      SANITIZERS,
#endif
      NULL};
  pid_t child = 0;
  int status = 0, failure = posix_spawnp(&child, command[0], NULL, NULL, (char *const *)command, environ);
  if (!failure && waitpid(child, &status, 0) == child && status == 0) return true;
  add_help(
      error_at(diagnostics, NOWHERE, "cannot link with `cc`: %s", failure ? strerror(failure) : "it failed"),
      "on Debian, linking needs gcc, libc6-dev, libjansson-dev, libutf8proc-dev and zlib1g-dev");
  return false;
}

bool link_executable(Arena *arena, const char *path, Code object, Diagnostics *diagnostics) {
  // Renaming would replace a device or a pipe with a file.
  struct stat existing;
  if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) {
    add_help(error_at(diagnostics, NOWHERE, "cannot write %s: it is %s", path,
                      S_ISDIR(existing.st_mode) ? "a folder" : "not an ordinary file"),
             "name the executable with -o");
    return false;
  }
  // Beside the output, so that the rename stays on one file system.
  char *folder = arena_format(arena, "%s%s.XXXXXX", path[0] == '/' ? "" : "./", path);
  if (!mkdtemp(folder)) return cannot_write(path, diagnostics);
  const char *files[] = {arena_format(arena, "%s/model.o", folder),
                         arena_format(arena, "%s/runtime.a", folder),
                         arena_format(arena, "%s/model", folder)};
  Code archive = {runtime_archive, (size_t)(runtime_archive_end - runtime_archive)};
  bool ok = ((write_bytes(files[0], object) && write_bytes(files[1], archive)) ||
             cannot_write(path, diagnostics)) &&
            run_linker(files[0], files[1], files[2], diagnostics) &&
            (rename(files[2], path) == 0 || cannot_write(path, diagnostics));
  for (int i = 0; i < COUNT_OF(files); i++) unlink(files[i]);
  rmdir(folder);
  return ok;
}
