#include "driver/tools.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// Closes the file.
static Code read_to_end(Arena *arena, FILE *file) {
  if (!file) return (Code){0};
  char *bytes = NULL, block[1 << 14];
  size_t length = 0;
  FILE *copy = open_memstream(&bytes, &length);
  for (size_t count = sizeof block; count == sizeof block;) {
    count = fread(block, 1, sizeof block, file);
    fwrite(block, 1, count, copy);
  }
  bool failed = ferror(file);
  fclose(file);
  fclose(copy);
  Code code = {failed ? NULL : arena_copy(arena, bytes, length + 1), length};
  free(bytes);
  return code;
}

Code read_bytes(Arena *arena, const char *path) { return read_to_end(arena, fopen(path, "rb")); }

bool write_bytes(const char *path, Code code) {
  FILE *file = fopen(path, "wb");
  if (!file) return false;
  bool written = fwrite(code.bytes, 1, code.length, file) == code.length;
  return fclose(file) == 0 && written;
}

bool cannot_write(const char *path, Diagnostics *diagnostics) {
  error_at(diagnostics, NOWHERE, "cannot write %s: %s", path, strerror(errno));
  return false;
}

const char *as_operand(Arena *arena, const char *path) {
  return path[0] == '-' || path[0] == '@' ? arena_format(arena, "./%s", path) : path;
}

void add_words(Arena *arena, Strings *command, ...) {
  va_list words;
  va_start(words, command);
  for (const char *word; (word = va_arg(words, const char *));) PUSH(arena, *command, word);
  va_end(words);
}

ToolRun run_tool(Arena *arena, Strings command) {
  PUSH(arena, command, NULL);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return (ToolRun){.output = strerror(errno)};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  pid_t child = 0;
  int failure = posix_spawnp(&child, command.items[0], &actions, NULL, (char *const *)command.items, environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  Code output = read_to_end(arena, fdopen(ends[0], "r"));
  if (failure) return (ToolRun){.output = strerror(failure)};
  int status = 0;
  return (ToolRun){true, waitpid(child, &status, 0) == child && status == 0,
                   output.bytes ? output.bytes : ""};
}

bool scratch_open(Scratch *scratch, const char *prefix) {
  scratch->path = mkdtemp(arena_format(scratch->arena, "%s.XXXXXX", as_operand(scratch->arena, prefix)));
  return scratch->path;
}

const char *scratch_file(Scratch *scratch, const char *name) {
  const char *path = arena_format(scratch->arena, "%s/%s", scratch->path, name);
  PUSH(scratch->arena, scratch->files, path);
  return path;
}

void scratch_close(Scratch *scratch) {
  for (int i = scratch->files.count - 1; i >= 0; i--) remove(scratch->files.items[i]);
  rmdir(scratch->path);
}
