#include "support/shell.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <libgen.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Kept {
  struct Kept *next;
  char *text;
} Kept;

static Kept *kept;
static const char *folder;

static char *keep(char *text) {
  Kept *entry = malloc(sizeof *entry);
  if (!entry || !text) abort();
  *entry = (Kept){kept, text};
  kept = entry;
  return text;
}

__attribute__((format(printf, 1, 0))) static char *format_list(const char *format, va_list arguments) {
  char *text = NULL;
  if (vasprintf(&text, format, arguments) < 0) abort();
  return keep(text);
}

__attribute__((format(printf, 1, 2))) static char *format_text(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = format_list(format, arguments);
  va_end(arguments);
  return text;
}

void scratch_enter(void) {
  const char *temporary = getenv("TMPDIR");
  folder = mkdtemp(format_text("%s/seq-test-XXXXXX", temporary ? temporary : "/tmp"));
  cr_assert(folder && chdir(folder) == 0);
  setenv("XDG_CACHE_HOME", format_text("%s/.cache", folder), 1);
  setenv("PATH", format_text("%s:%s", dirname(format_text("%s", SEQC)), getenv("PATH")), 1);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)status, (void)kind, (void)walk;
  return remove(path);
}

void scratch_leave(void) {
  nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
  while (kept) {
    Kept *next = kept->next;
    free(kept->text);
    free(kept);
    kept = next;
  }
}

static Outcome run(const char *command) {
  char *line = format_text("(%s\n) </dev/null >'%s/.out' 2>'%s/.err'", command, folder, folder);
  pid_t child = 0;
  int status = 0;
  cr_assert_eq(posix_spawnp(&child, "sh", NULL, NULL, (char *[]){"sh", "-c", line, NULL}, environ), 0);
  cr_assert_eq(waitpid(child, &status, 0), child);
  return (Outcome){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                   read_file(format_text("%s/.out", folder)), read_file(format_text("%s/.err", folder))};
}

Outcome shell(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *command = format_list(format, arguments);
  va_end(arguments);
  return run(command);
}

const char *shell_ok(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *command = format_list(format, arguments);
  va_end(arguments);
  Outcome outcome = run(command);
  cr_assert_eq(outcome.status, 0, "`%s` exited %d:\n%s%s", command, outcome.status, outcome.out, outcome.err);
  return outcome.out;
}

void write_file(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  if (!file)
    cr_assert_fail("cannot write %s", path);
  else
    cr_assert(fputs(text, file) >= 0 && fclose(file) == 0);
}

const char *read_file(const char *path) {
  FILE *file = fopen(path, "r");
  cr_assert_not_null(file, "cannot read %s", path);
  if (!file) return "";
  char *text = NULL;
  size_t capacity = 0;
  ssize_t length = getdelim(&text, &capacity, '\0', file);
  (void)fclose(file);
  keep(text);
  return length < 0 ? "" : text;
}
