// The file is read with pread and not mapped, so that it counts against no limit on the process's memory.
#include "io/spool.h"

#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_BYTES = 1 << 16, NEAR_BYTES = 1 << 12 };

static bool cannot_keep(const SeqSpool *spool, SeqError *error) {
  return seq_fail(error, SEQ_BAD_FILE,
                  "cannot keep the data in a temporary file in %s: %s; set TMPDIR to a folder with room",
                  spool->name, strerror(errno));
}

static bool cannot_read(const char *name, int reason, SeqError *error) {
  return seq_fail(error, SEQ_BAD_FILE, "cannot read %s: %s", name, strerror(reason));
}

// Not /tmp by choice, which is often memory itself. The file has no name, so no end of the process leaves it.
static bool create_file(SeqSpool *spool, SeqError *error) {
  const char *folder = getenv("TMPDIR");
  spool->name = folder && *folder ? folder : access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
  char *path = NULL;
  if (asprintf(&path, "%s/seq-XXXXXX", spool->name) < 0) return seq_out_of_memory(error);
  spool->descriptor = mkostemp(path, O_CLOEXEC);
  spool->has_file = spool->descriptor >= 0;
  bool ok = spool->has_file ? unlink(path) == 0 || cannot_keep(spool, error) : cannot_keep(spool, error);
  free(path);
  return ok;
}

static bool write_file(SeqSpool *spool, int64_t offset, const char *bytes, size_t length, SeqError *error) {
  spool->ahead.length = 0;
  for (ssize_t count = 0; length > 0; bytes += count, offset += count, length -= (size_t)count)
    if ((count = TEMP_FAILURE_RETRY(pwrite(spool->descriptor, bytes, length, offset))) < 0)
      return cannot_keep(spool, error);
  return true;
}

static bool read_file(const SeqSpool *spool, int64_t offset, char *bytes, size_t length, SeqError *error) {
  for (ssize_t count = 0; length > 0; bytes += count, offset += count, length -= (size_t)count)
    if ((count = TEMP_FAILURE_RETRY(pread(spool->descriptor, bytes, length, offset))) <= 0)
      return cannot_read(spool->name, count < 0 ? errno : EIO, error);
  return true;
}

static bool add_to_file(SeqSpool *spool, const void *bytes, size_t length, SeqError *error) {
  if (!write_file(spool, spool->file_length, bytes, length, error)) return false;
  spool->file_length += (int64_t)length;
  return true;
}

bool seq_spool_append(SeqSpool *spool, const void *bytes, size_t length, SeqError *error) {
  size_t room = spool->has_file ? BLOCK_BYTES : SEQ_SPOOL_MEMORY_BYTES;
  if (!spool->stays_in_memory && spool->end.length + length > room) {
    bool had_file = spool->has_file;
    if ((!had_file && !create_file(spool, error)) ||
        !add_to_file(spool, spool->end.data, spool->end.length, error))
      return false;
    spool->end.length = 0;
    if (!had_file) seq_bytes_release(&spool->end);
    if (length > BLOCK_BYTES) return add_to_file(spool, bytes, length, error);
  }
  return seq_bytes_append(&spool->end, bytes, length) || seq_out_of_memory(error);
}

// How much of a range lies in the file.
static size_t count_filed(const SeqSpool *spool, int64_t offset, size_t length) {
  size_t before_end = offset < spool->file_length ? (size_t)(spool->file_length - offset) : 0;
  return before_end < length ? before_end : length;
}

// Small reads that follow each other closely, either way, share a system call.
static bool read_ahead(SeqSpool *spool, int64_t offset, char *bytes, size_t length, SeqError *error) {
  bool is_near = llabs(offset - spool->last_read) < NEAR_BYTES && length < NEAR_BYTES;
  bool goes_back = offset < spool->last_read;
  spool->last_read = offset + (int64_t)length;
  if (offset < spool->ahead_start || spool->last_read > spool->ahead_start + (int64_t)spool->ahead.length) {
    if (!is_near) return read_file(spool, offset, bytes, length, error);
    int64_t start = !goes_back ? offset : spool->last_read > BLOCK_BYTES ? spool->last_read - BLOCK_BYTES : 0;
    size_t count = count_filed(spool, start, BLOCK_BYTES);
    spool->ahead.length = 0;
    if (!seq_bytes_reserve(&spool->ahead, BLOCK_BYTES)) return seq_out_of_memory(error);
    if (!read_file(spool, start, spool->ahead.data, count, error)) return false;
    spool->ahead_start = start;
    spool->ahead.length = count;
  }
  memcpy(bytes, (const char *)spool->ahead.data + (offset - spool->ahead_start), length);
  return true;
}

static char *in_memory(const SeqSpool *spool, int64_t offset) {
  return (char *)spool->end.data + (offset - spool->file_length);
}

bool seq_spool_read(SeqSpool *spool, int64_t offset, void *bytes, size_t length, SeqError *error) {
  size_t filed = count_filed(spool, offset, length);
  if (filed < length)
    memcpy((char *)bytes + filed, in_memory(spool, offset + (int64_t)filed), length - filed);
  return filed == 0 || read_ahead(spool, offset, bytes, filed, error);
}

bool seq_spool_write(SeqSpool *spool, int64_t offset, const void *bytes, size_t length, SeqError *error) {
  size_t filed = count_filed(spool, offset, length);
  if (filed < length)
    memcpy(in_memory(spool, offset + (int64_t)filed), (const char *)bytes + filed, length - filed);
  return filed == 0 || write_file(spool, offset, bytes, filed, error);
}

bool seq_spool_visit(SeqSpool *spool, SeqSpan span, size_t unit, bool rewrites, SeqSpoolVisitor *visitor,
                     void *context, SeqError *error) {
  if (span.count == 0) return true;
  if (!spool->has_file) return visitor(in_memory(spool, span.first), (size_t)span.count, context, error);
  int64_t most = (int64_t)((1 + (BLOCK_BYTES / unit)) * unit);
  void *piece = malloc((size_t)(span.count < most ? span.count : most));
  bool ok = piece || seq_out_of_memory(error);
  for (int64_t done = 0; ok && done < span.count; done += most) {
    size_t length = (size_t)(span.count - done < most ? span.count - done : most);
    ok = seq_spool_read(spool, span.first + done, piece, length, error) &&
         visitor(piece, length, context, error) &&
         (!rewrites || seq_spool_write(spool, span.first + done, piece, length, error));
  }
  free(piece);
  return ok;
}

static bool copy_input(SeqSpool *spool, const char *path, SeqError *error) {
  SeqInput *input = seq_input_open(path, false, error);
  SeqLine place = {.file = seq_file_name(path)};
  char block[BLOCK_BYTES];
  bool ok = input;
  for (size_t length = 0; ok && !seq_input_has_ended(input);)
    ok = seq_input_read(input, block, sizeof block, &length, &place, error) &&
         seq_spool_append(spool, block, length, error);
  seq_input_close(input);
  return ok;
}

bool seq_spool_open(SeqSpool *spool, const char *path, SeqError *error) {
  struct stat status;
  if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
    return copy_input(spool, path, error);
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return cannot_read(path, errno, error);
  char start[2];
  if (pread(descriptor, start, sizeof start, 0) != sizeof start ||
      memcmp(start, "\x1f\x8b", sizeof start) == 0) {
    close(descriptor);
    return copy_input(spool, path, error);
  }
  *spool =
      (SeqSpool){.has_file = true, .descriptor = descriptor, .name = path, .file_length = status.st_size};
  return true;
}

void seq_spool_release(SeqSpool *spool) {
  if (spool->has_file) close(spool->descriptor);
  seq_bytes_release(&spool->end);
  seq_bytes_release(&spool->ahead);
  *spool = (SeqSpool){0};
}
