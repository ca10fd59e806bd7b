#include "driver/tools.h"

#include "common/replacement.h"
#include "seq/embedded.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

bool cannot_write(const char *path, Diagnostics *diagnostics) {
  error_at(diagnostics, NOWHERE, "cannot write %s: %s", path, strerror(errno));
  return false;
}

bool may_replace(const char *path, SeqFileKind kind, Diagnostics *diagnostics) {
  SeqError error;
  if (seq_check_kind(path, kind, &error)) return true;
  error_at(diagnostics, NOWHERE, "%s", error.message);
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

// A signal that comes while there is a scratch folder ends the tool, and is obeyed once the folder is gone.
static const int stopping_signals[] = {SIGINT, SIGTERM, SIGHUP};
static _Atomic int deferred_signal;
static _Atomic pid_t running_tool;

static void defer_signal(int number) {
  deferred_signal = number;
  pid_t tool = running_tool;
  if (tool) kill(tool, SIGTERM);
}

// A signal that is ignored, or that the search handles, stays so.
static void swap_handlers(void (*old)(int), void (*new)(int)) {
  for (int i = 0; i < COUNT_OF(stopping_signals); i++) {
    struct sigaction action;
    if (sigaction(stopping_signals[i], NULL, &action) == 0 && action.sa_handler == old)
      sigaction(stopping_signals[i], &(struct sigaction){.sa_handler = new, .sa_flags = SA_RESTART}, NULL);
  }
}

// Its output goes to a file in memory, since a pipe would stay open as long as any child of its own lived.
ToolRun run_tool(Arena *arena, Strings command) {
  PUSH(arena, command, NULL);
  int output = memfd_create("output", MFD_CLOEXEC);
  if (output < 0) return (ToolRun){.output = strerror(errno)};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  pid_t child = 0;
  int failure = posix_spawnp(&child, command.items[0], &actions, NULL, (char *const *)command.items, environ);
  posix_spawn_file_actions_destroy(&actions);
  running_tool = failure ? 0 : child;
  if (deferred_signal) defer_signal(deferred_signal);
  int status = 0;
  bool succeeded = !failure && waitpid(child, &status, 0) == child && status == 0;
  running_tool = 0;
  lseek(output, 0, SEEK_SET);
  Code said = read_to_end(arena, fdopen(output, "r"));
  return (ToolRun){!failure, succeeded, failure ? strerror(failure) : said.bytes ? said.bytes : ""};
}

bool scratch_open(Scratch *scratch, const char *prefix) {
  seq_remove_orphans(prefix);
  swap_handlers(SIG_DFL, defer_signal);
  char *name = seq_temporary_name(as_operand(scratch->arena, prefix));
  scratch->path = name && mkdir(name, S_IRWXU) == 0 ? arena_format(scratch->arena, "%s", name) : NULL;
  free(name);
  if (!scratch->path) scratch_close(scratch);
  return scratch->path;
}

const char *scratch_file(const Scratch *scratch, const char *name) {
  return arena_format(scratch->arena, "%s/%s", scratch->path, name);
}

void scratch_close(const Scratch *scratch) {
  // A child of a tool that was ended may still make a file.
  for (int tries = 0; tries < 3 && scratch->path && access(scratch->path, F_OK) == 0; tries++)
    seq_remove_tree(scratch->path);
  swap_handlers(defer_signal, SIG_DFL);
  if (deferred_signal) raise(deferred_signal);
}

bool are_one_file(const char *one, const char *other) {
  struct stat a, b;
  return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

// Toolchains

EMBED_FILE(libc_header, LIBC_PATH);

Strings c_compiler(const Scratch *scratch, const System *system) {
  Arena *arena = scratch->arena;
  Strings command = {0};
  if (has_sdk(system))
    add_words(arena, &command, system->sdk.compiler, system->sdk.flag, NULL);
  else // loops must stay loops, as LLVM would make some into calls that only one system's library has
    add_words(arena, &command, "clang-19", arena_format(arena, "--target=%s", system->triple), "-emit-llvm",
              "-nostdlibinc", "-isystem", scratch_file(scratch, "libc"), "-fno-stack-protector", "-mllvm",
              "-disable-loop-idiom-all", NULL);
  return command;
}

bool write_c_headers(const Scratch *scratch, const System *system) {
  static const char *const names[] = {"libc/math.h", "libc/stdlib.h", "libc/string.h"};
  if (has_sdk(system)) return true;
  bool ok = mkdir(scratch_file(scratch, "libc"), S_IRWXU) == 0 || errno == EEXIST;
  for (int i = 0; ok && i < COUNT_OF(names); i++)
    ok = write_bytes(scratch_file(scratch, names[i]), (Code){libc_header, strlen(libc_header)});
  return ok;
}

const char *binary_tool(Arena *arena, const System *system, const char *name) {
  return has_sdk(system) ? arena_format(arena, "%s%s", system->sdk.binutils, name)
                         : arena_format(arena, "llvm-%s-19", name);
}

void advise_packages(Diagnostic *error, const System *system) {
  add_help(error, "on Debian, C for %s needs %s", system_name(system),
           has_sdk(system) ? system->sdk.packages : "clang-19 and llvm-19");
}
