#include "common/lock.h"

#include "common/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_still_at(int descriptor, const char *path) {
  struct stat opened, named;
  return fstat(descriptor, &opened) == 0 && stat(path, &named) == 0 && opened.st_ino == named.st_ino;
}

// A file system that has no locks is no reason not to train.
bool seq_lock_descriptor(int descriptor, const char *path, SeqError *error) {
  return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
         seq_fail(error, SEQ_BAD_FILE, "another run is writing %s; wait for it to end, or name another file",
                  path);
}

// A descriptor of the file `name`, or -1.
static int open_locked(const char *name, const char *guarded, SeqError *error) {
  for (;;) {
    int descriptor = open(name, O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    if (descriptor < 0) {
      const char *reason = strerror(errno);
      seq_error_set(error, SEQ_BAD_FILE, "cannot write %s: %s", access(name, F_OK) == 0 ? name : guarded,
                    reason);
      return -1;
    }
    bool is_locked = seq_lock_descriptor(descriptor, guarded, error);
    // The last holder may have removed the file in between.
    if (is_locked && is_still_at(descriptor, name)) return descriptor;
    close(descriptor);
    if (!is_locked) return -1;
  }
}

bool seq_lock(SeqLock *lock, const char *path, SeqError *error) {
  char *target = realpath(path, NULL), *name = NULL;
  int length = asprintf(&name, "%s.lock", target ? target : path);
  free(target);
  if (length < 0) return seq_out_of_memory(error);
  int descriptor = open_locked(name, path, error);
  if (descriptor < 0) {
    free(name);
    return false;
  }
  *lock = (SeqLock){name, descriptor};
  return true;
}

void seq_unlock(SeqLock *lock) {
  if (!lock->path) return;
  if (!seq_has_content(lock->path)) unlink(lock->path); // or it is the user's, with that name by chance
  close(lock->descriptor);
  free(lock->path);
  *lock = (SeqLock){0};
}
