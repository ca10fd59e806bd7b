// The file is read with pread and not mapped, so that it counts against no limit on the process's memory.
#include "data/tape.h"

#include "formats/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_BYTES = 1 << 16, NEAR_BYTES = 1 << 12 };

static bool cannot_keep(const SeqTape *tape, SeqError *error) {
  return seq_fail(error, SEQ_BAD_FILE,
                  "cannot keep the data in a temporary file in %s: %s; set TMPDIR to a folder with room",
                  tape->name, strerror(errno));
}

static bool cannot_read(const char *name, int reason, SeqError *error) {
  return seq_fail(error, SEQ_BAD_FILE, "cannot read %s: %s", name, strerror(reason));
}

// Not /tmp by choice, which is often memory itself. The file has no name, so no end of the process leaves it.
static bool create_file(SeqTape *tape, SeqError *error) {
  const char *folder = getenv("TMPDIR");
  tape->name = folder && *folder ? folder : access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
  char *path = NULL;
  if (asprintf(&path, "%s/seq-XXXXXX", tape->name) < 0) return seq_out_of_memory(error);
  tape->descriptor = mkostemp(path, O_CLOEXEC);
  tape->has_file = tape->descriptor >= 0;
  bool ok = tape->has_file ? unlink(path) == 0 || cannot_keep(tape, error) : cannot_keep(tape, error);
  free(path);
  return ok;
}

static bool write_file(SeqTape *tape, int64_t offset, const char *bytes, size_t length, SeqError *error) {
  tape->ahead.length = 0;
  for (ssize_t count = 0; length > 0; bytes += count, offset += count, length -= (size_t)count)
    if ((count = TEMP_FAILURE_RETRY(pwrite(tape->descriptor, bytes, length, offset))) < 0)
      return cannot_keep(tape, error);
  return true;
}

static bool read_file(const SeqTape *tape, int64_t offset, char *bytes, size_t length, SeqError *error) {
  for (ssize_t count = 0; length > 0; bytes += count, offset += count, length -= (size_t)count)
    if ((count = TEMP_FAILURE_RETRY(pread(tape->descriptor, bytes, length, offset))) <= 0)
      return cannot_read(tape->name, count < 0 ? errno : EIO, error);
  return true;
}

static bool add_to_file(SeqTape *tape, const void *bytes, size_t length, SeqError *error) {
  if (!write_file(tape, tape->file_length, bytes, length, error)) return false;
  tape->file_length += (int64_t)length;
  return true;
}

bool seq_tape_append(SeqTape *tape, const void *bytes, size_t length, SeqError *error) {
  size_t room = tape->has_file ? BLOCK_BYTES : SEQ_TAPE_MEMORY_BYTES;
  if (!tape->stays_in_memory && tape->end.length + length > room) {
    bool had_file = tape->has_file;
    if ((!had_file && !create_file(tape, error)) ||
        !add_to_file(tape, tape->end.data, tape->end.length, error))
      return false;
    tape->end.length = 0;
    if (!had_file) seq_bytes_release(&tape->end);
    if (length > BLOCK_BYTES) return add_to_file(tape, bytes, length, error);
  }
  return seq_bytes_append(&tape->end, bytes, length) || seq_out_of_memory(error);
}

// How much of a range lies in the file.
static size_t count_filed(const SeqTape *tape, int64_t offset, size_t length) {
  size_t before_end = offset < tape->file_length ? (size_t)(tape->file_length - offset) : 0;
  return before_end < length ? before_end : length;
}

// Small reads that follow each other closely, either way, share a system call.
static bool read_ahead(SeqTape *tape, int64_t offset, char *bytes, size_t length, SeqError *error) {
  bool is_near = llabs(offset - tape->last_read) < NEAR_BYTES && length < NEAR_BYTES;
  bool goes_back = offset < tape->last_read;
  tape->last_read = offset + (int64_t)length;
  if (offset < tape->ahead_start || tape->last_read > tape->ahead_start + (int64_t)tape->ahead.length) {
    if (!is_near) return read_file(tape, offset, bytes, length, error);
    int64_t start = !goes_back ? offset : tape->last_read > BLOCK_BYTES ? tape->last_read - BLOCK_BYTES : 0;
    size_t count = count_filed(tape, start, BLOCK_BYTES);
    tape->ahead.length = 0;
    if (!seq_bytes_reserve(&tape->ahead, BLOCK_BYTES)) return seq_out_of_memory(error);
    if (!read_file(tape, start, tape->ahead.data, count, error)) return false;
    tape->ahead_start = start;
    tape->ahead.length = count;
  }
  memcpy(bytes, (const char *)tape->ahead.data + (offset - tape->ahead_start), length);
  return true;
}

static char *in_memory(const SeqTape *tape, int64_t offset) {
  return (char *)tape->end.data + (offset - tape->file_length);
}

bool seq_tape_read(SeqTape *tape, int64_t offset, void *bytes, size_t length, SeqError *error) {
  size_t filed = count_filed(tape, offset, length);
  if (filed < length) memcpy((char *)bytes + filed, in_memory(tape, offset + (int64_t)filed), length - filed);
  return filed == 0 || read_ahead(tape, offset, bytes, filed, error);
}

bool seq_tape_write(SeqTape *tape, int64_t offset, const void *bytes, size_t length, SeqError *error) {
  size_t filed = count_filed(tape, offset, length);
  if (filed < length)
    memcpy(in_memory(tape, offset + (int64_t)filed), (const char *)bytes + filed, length - filed);
  return filed == 0 || write_file(tape, offset, bytes, filed, error);
}

bool seq_tape_visit(SeqTape *tape, SeqSpan span, size_t unit, bool rewrites, SeqTapeVisitor *visitor,
                    void *context, SeqError *error) {
  if (span.count == 0) return true;
  if (!tape->has_file) return visitor(in_memory(tape, span.first), (size_t)span.count, context, error);
  int64_t most = (int64_t)((1 + (BLOCK_BYTES / unit)) * unit);
  void *piece = malloc((size_t)(span.count < most ? span.count : most));
  bool ok = piece || seq_out_of_memory(error);
  for (int64_t done = 0; ok && done < span.count; done += most) {
    size_t length = (size_t)(span.count - done < most ? span.count - done : most);
    ok = seq_tape_read(tape, span.first + done, piece, length, error) &&
         visitor(piece, length, context, error) &&
         (!rewrites || seq_tape_write(tape, span.first + done, piece, length, error));
  }
  free(piece);
  return ok;
}

static bool spool(SeqTape *tape, const char *path, SeqError *error) {
  SeqInput *input = seq_input_open(path, false, error);
  SeqLine place = {.file = seq_file_name(path)};
  char block[BLOCK_BYTES];
  bool ok = input;
  for (size_t length = 0; ok && !seq_input_has_ended(input);)
    ok = seq_input_read(input, block, sizeof block, &length, &place, error) &&
         seq_tape_append(tape, block, length, error);
  seq_input_close(input);
  return ok;
}

bool seq_tape_open(SeqTape *tape, const char *path, SeqError *error) {
  struct stat status;
  if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
    return spool(tape, path, error);
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return cannot_read(path, errno, error);
  char start[2];
  if (pread(descriptor, start, sizeof start, 0) != sizeof start ||
      memcmp(start, "\x1f\x8b", sizeof start) == 0) {
    close(descriptor);
    return spool(tape, path, error);
  }
  *tape = (SeqTape){.has_file = true, .descriptor = descriptor, .name = path, .file_length = status.st_size};
  return true;
}

void seq_tape_release(SeqTape *tape) {
  if (tape->has_file) close(tape->descriptor);
  seq_bytes_release(&tape->end);
  seq_bytes_release(&tape->ahead);
  *tape = (SeqTape){0};
}
