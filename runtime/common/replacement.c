// Writes a file beside its target, syncs it, and renames it into place.
#include "common/replacement.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define INFIX ".seq-"

static bool give_up(SeqReplacement *replacement, SeqError *error) {
  seq_error_set(error, SEQ_BAD_FILE, "cannot write %s: %s", replacement->name, strerror(errno));
  seq_replacement_abandon(replacement);
  return false;
}

char *seq_temporary_name(const char *target) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  char *path = NULL;
  return asprintf(&path, "%s" INFIX "%x-%lx.tmp", target, (unsigned)getpid(), (unsigned long)now.tv_nsec) < 0
             ? NULL
             : path;
}

// Not mkstemp, whose files ignore the umask.
static bool create_temporary(SeqReplacement *replacement) {
  char *path = seq_temporary_name(replacement->target);
  if (!path) return false;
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

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
  (void)status, (void)type, (void)place;
  (void)remove(path);
  return 0;
}

void seq_remove_tree(const char *path) { nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

// Whether `name` is a temporary one for the file `target`, from a process that is gone.
static bool is_orphan(const char *name, const char *target) {
  size_t length = strlen(target);
  if (strncmp(name, target, length) != 0 || strncmp(name + length, INFIX, strlen(INFIX)) != 0) return false;
  char *end = NULL;
  long owner = strtol(name + length + strlen(INFIX), &end, 16);
  if (owner <= 0 || *end != '-') return false;
  (void)strtol(end + 1, &end, 16);
  return strcmp(end, ".tmp") == 0 && kill((pid_t)owner, 0) != 0 && errno == ESRCH;
}

void seq_remove_orphans(const char *target) {
  const char *slash = strrchr(target, '/'), *name = slash ? slash + 1 : target;
  char path[PATH_MAX];
  (void)snprintf(path, sizeof path, "%.*s.", (int)(name - target), target);
  DIR *folder = opendir(path);
  if (!folder) return;
  for (const struct dirent *entry; (entry = readdir(folder));)
    if (is_orphan(entry->d_name, name) &&
        snprintf(path, sizeof path, "%.*s%s", (int)(name - target), target, entry->d_name) < PATH_MAX)
      seq_remove_tree(path);
  closedir(folder);
}

bool seq_replacement_try(const char *path, size_t length, SeqError *error) {
  // Opening and closing a pipe would tell its reader that the file has ended.
  struct stat status;
  if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) return true;
  SeqReplacement replacement;
  if (!seq_replacement_begin(&replacement, path, error)) return false;
  if (replacement.target) seq_remove_orphans(replacement.target);
  // A device that is full refuses even an empty write.
  int descriptor = fileno(replacement.stream);
  if (replacement.target ? (errno = posix_fallocate(descriptor, 0, (off_t)length)) != 0
                         : write(descriptor, "", 0) < 0)
    return give_up(&replacement, error);
  seq_replacement_abandon(&replacement);
  return true;
}
