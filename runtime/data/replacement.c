// Writes a file beside its target, syncs it, and renames it into place.
#include "data/replacement.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static bool give_up(SeqReplacement *replacement, SeqError *error) {
  seq_error_set(error, SEQ_BAD_FILE, "cannot write %s: %s", replacement->name, strerror(errno));
  seq_replacement_abandon(replacement);
  return false;
}

// Not mkstemp, whose files ignore the umask.
static bool create_temporary(SeqReplacement *replacement) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  char *path = NULL;
  if (asprintf(&path, "%s.%x-%lx.tmp", replacement->target, (unsigned)getpid(), (unsigned long)now.tv_nsec) <
      0)
    return false;
  replacement->stream = fopen(path, "wbxe");
  if (replacement->stream) {
    replacement->temporary = path;
  } else {
    free(path);
  }
  return replacement->stream;
}

bool seq_replacement_begin(SeqReplacement *replacement, const char *path, SeqError *error) {
  *replacement = (SeqReplacement){.name = path};
  struct stat old;
  bool exists = stat(path, &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    replacement->stream = fopen(path, "wbe");
    return replacement->stream || give_up(replacement, error);
  }
  // A rename would go over a file that its owner has made read-only.
  if (exists && access(path, W_OK) != 0) return give_up(replacement, error);
  replacement->target = exists ? realpath(path, NULL) : strdup(path);
  if (!replacement->target || !create_temporary(replacement)) return give_up(replacement, error);
  // Not every file system has permissions to keep.
  if (exists) (void)fchmod(fileno(replacement->stream), old.st_mode & ACCESSPERMS);
  return true;
}

// Makes a rename last. The file is in place whether or not the folder lets itself be synced.
static void sync_folder_of(char *path) {
  int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  (void)fsync(folder);
  close(folder);
}

bool seq_replacement_commit(SeqReplacement *replacement, SeqError *error) {
  FILE *stream = replacement->stream;
  if (fflush(stream) != 0 || ferror(stream) || (replacement->temporary && fsync(fileno(stream)) != 0))
    return give_up(replacement, error);
  replacement->stream = NULL;
  if (fclose(stream) != 0) return give_up(replacement, error);
  if (replacement->temporary) {
    if (rename(replacement->temporary, replacement->target) != 0) return give_up(replacement, error);
    sync_folder_of(replacement->temporary);
  }
  free(replacement->temporary);
  free(replacement->target);
  *replacement = (SeqReplacement){0};
  return true;
}

void seq_replacement_abandon(SeqReplacement *replacement) {
  if (replacement->stream) (void)fclose(replacement->stream);
  if (replacement->temporary) unlink(replacement->temporary);
  free(replacement->temporary);
  free(replacement->target);
  *replacement = (SeqReplacement){0};
}

// Whether `name` is what create_temporary made for the file `target`, in a process that is gone.
static bool is_orphan(const char *name, const char *target) {
  size_t length = strlen(target);
  if (strncmp(name, target, length) != 0 || name[length] != '.') return false;
  char *end = NULL;
  long owner = strtol(name + length + 1, &end, 16);
  if (owner <= 0 || *end != '-') return false;
  (void)strtol(end + 1, &end, 16);
  return strcmp(end, ".tmp") == 0 && kill((pid_t)owner, 0) != 0 && errno == ESRCH;
}

// A process that is killed as it writes leaves its half-made file, which may be large.
static void remove_orphans(const char *target) {
  const char *slash = strrchr(target, '/');
  char *path = slash ? strndup(target, (size_t)(slash - target) + 1) : strdup(".");
  DIR *folder = path ? opendir(path) : NULL;
  free(path);
  if (!folder) return;
  int descriptor = dirfd(folder);
  for (const struct dirent *entry; descriptor >= 0 && (entry = readdir(folder));)
    if (is_orphan(entry->d_name, slash ? slash + 1 : target)) unlinkat(descriptor, entry->d_name, 0);
  closedir(folder);
}

bool seq_replacement_try(const char *path, size_t length, SeqError *error) {
  // Opening and closing a pipe would tell its reader that the file has ended.
  struct stat status;
  if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) return true;
  SeqReplacement replacement;
  if (!seq_replacement_begin(&replacement, path, error)) return false;
  if (replacement.target) remove_orphans(replacement.target);
  // A device that is full refuses even an empty write.
  int descriptor = fileno(replacement.stream);
  if (replacement.target ? (errno = posix_fallocate(descriptor, 0, (off_t)length)) != 0
                         : write(descriptor, "", 0) < 0)
    return give_up(&replacement, error);
  seq_replacement_abandon(&replacement);
  return true;
}
