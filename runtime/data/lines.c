// Cuts a stream of bytes into lines, which end at LF or CRLF, or at CR in a file that shows no LF.
#include "data/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { READ_BYTES = 1 << 16 };

struct SeqLines {
  const char *name;
  int descriptor;
  gzFile gzip; // owns the descriptor. NULL for a live stream, as zlib waits until its buffer is full
  SeqBytes buffer;
  size_t start;   // of the next line in `buffer`
  size_t scanned; // no line end lies between `start` and here
  int64_t count;
  bool after_return; // the last line ended at a CR, so an LF that comes next belongs to it
  bool has_feeds;    // among all that has been read
  bool ended;
};

const char *seq_file_name(const char *path) { return strcmp(path, "-") == 0 ? "<stdin>" : path; }

void seq_line_error(SeqError *error, const SeqLine *line, const char *at, const char *format, ...) {
  error->status = SEQ_BAD_DATA;
  if (at) {
    size_t column =
        1 + seq_text_character_count((SeqText){line->text.start, (size_t)(at - line->text.start)});
    (void)snprintf(error->place, sizeof error->place, "%s:%" PRId64 ":%zu", line->file, line->number, column);
  } else {
    (void)snprintf(error->place, sizeof error->place, "%s:%" PRId64, line->file, line->number);
  }
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
}

static bool cannot_read(const SeqLines *lines, int reason, SeqError *error) {
  return seq_fail(error, SEQ_BAD_FILE, "cannot read %s: %s", lines->name, strerror(reason));
}

static bool open_stream(SeqLines *lines, const char *path, bool live, SeqError *error) {
  lines->descriptor = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
  struct stat status;
  if (lines->descriptor < 0 || fstat(lines->descriptor, &status) != 0)
    return cannot_read(lines, errno, error);
  if (S_ISDIR(status.st_mode)) return cannot_read(lines, EISDIR, error);
  if (live && !S_ISREG(status.st_mode)) return true;
  lines->gzip = gzdopen(lines->descriptor, "rb");
  return lines->gzip || seq_out_of_memory(error);
}

SeqLines *seq_lines_open(const char *path, bool live, SeqError *error) {
  SeqLines *lines = calloc(1, sizeof *lines);
  if (!lines) {
    seq_out_of_memory(error);
    return NULL;
  }
  lines->name = seq_file_name(path);
  if (open_stream(lines, path, live, error)) return lines;
  seq_lines_close(lines);
  return NULL;
}

void seq_lines_close(SeqLines *lines) {
  if (!lines) return;
  if (lines->gzip) {
    gzclose(lines->gzip);
  } else if (lines->descriptor >= 0) {
    close(lines->descriptor);
  }
  seq_bytes_release(&lines->buffer);
  free(lines);
}

static SeqLine coming_line(const SeqLines *lines) {
  return (SeqLine){.file = lines->name, .number = lines->count + 1};
}

static bool read_gzip(SeqLines *lines, char *into, size_t *length, SeqError *error) {
  int count = gzread(lines->gzip, into, READ_BYTES);
  *length = count > 0 ? (size_t)count : 0;
  if (count > 0) return true;
  // A file that is cut short also ends with a count of 0.
  int code = Z_OK;
  gzerror(lines->gzip, &code);
  if (code == Z_OK) return true;
  if (code == Z_ERRNO) return cannot_read(lines, errno, error);
  if (code == Z_MEM_ERROR) return seq_out_of_memory(error);
  SeqLine line = coming_line(lines);
  return seq_fail_at(error, &line, NULL, "the gzip data is %s",
                     code == Z_BUF_ERROR ? "truncated" : "corrupt");
}

static bool read_live(SeqLines *lines, char *into, size_t *length, SeqError *error) {
  ssize_t count = TEMP_FAILURE_RETRY(read(lines->descriptor, into, READ_BYTES));
  if (count < 0) return cannot_read(lines, errno, error);
  *length = (size_t)count;
  return true;
}

static bool would_wait(const SeqLines *lines) {
  struct pollfd request = {.fd = lines->descriptor, .events = POLLIN};
  return !lines->gzip && poll(&request, 1, 0) <= 0;
}

// Drops the lines already given out, and reads more after what is left.
static bool refill(SeqLines *lines, SeqError *error) {
  SeqBytes *buffer = &lines->buffer;
  if (lines->start > 0) {
    buffer->length -= lines->start;
    lines->scanned -= lines->start;
    memmove(buffer->data, (char *)buffer->data + lines->start, buffer->length);
    lines->start = 0;
  }
  if (buffer->length > SEQ_MAX_LINE_BYTES) {
    SeqLine line = coming_line(lines);
    return seq_fail_at(error, &line, NULL, "the line is longer than %d MiB", SEQ_MAX_LINE_BYTES >> 20);
  }
  if (!seq_bytes_reserve(buffer, READ_BYTES + 1))
    return seq_out_of_memory(error); // 1 for the last line's NUL
  size_t length = 0;
  char *into = (char *)buffer->data + buffer->length;
  if (!(lines->gzip ? read_gzip : read_live)(lines, into, &length, error)) return false;
  buffer->length += length;
  lines->has_feeds = lines->has_feeds || memchr(into, '\n', length);
  lines->ended = length == 0;
  return true;
}

// Moves `scanned` to the next line end, or as far as it can.
static bool find_line_end(SeqLines *lines) {
  const char *bytes = lines->buffer.data;
  size_t length = lines->buffer.length;
  if (lines->after_return && lines->start < length) {
    lines->after_return = false;
    if (bytes[lines->start] == '\n') lines->scanned = ++lines->start;
  }
  size_t end = lines->scanned;
  while (end < length && bytes[end] != '\n' && (bytes[end] != '\r' || lines->has_feeds)) end++;
  lines->scanned = end;
  return end < length;
}

static SeqText take_line(SeqLines *lines) {
  char *bytes = lines->buffer.data;
  size_t end = lines->scanned;
  SeqText text = {bytes + lines->start, end - lines->start};
  if (end < lines->buffer.length) {
    lines->after_return = bytes[end] == '\r';
    lines->scanned++;
  }
  while (text.length > 0 && text.start[text.length - 1] == '\r') text.length--;
  bytes[lines->start + text.length] = '\0';
  lines->start = lines->scanned;
  lines->count++;

  // On any line, since files that were joined keep their marks.
  static const char mark[] = "\xEF\xBB\xBF";
  size_t skipped = strncmp(text.start, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
  return (SeqText){text.start + skipped, text.length - skipped};
}

static bool check_encoding(const SeqLine *line, SeqError *error) {
  const char *flaw = seq_text_find_flaw(line->text);
  if (!flaw) return true;
  if (*flaw == '\0') return seq_fail_at(error, line, flaw, "found a NUL byte; data must be UTF-8 text");
  return seq_fail_at(error, line, flaw, "byte 0x%02X is not valid UTF-8; convert the file to UTF-8",
                     (unsigned char)*flaw);
}

SeqRead seq_lines_next(SeqLines *lines, bool wait, SeqLine *line, SeqError *error) {
  while (!find_line_end(lines) && !lines->ended) {
    if (!wait && would_wait(lines)) return SEQ_READ_LATER;
    if (!refill(lines, error)) return SEQ_READ_FAILED;
  }
  if (lines->start == lines->buffer.length) return SEQ_READ_END;
  *line = coming_line(lines);
  line->text = take_line(lines);
  return check_encoding(line, error) ? SEQ_READ_ONE : SEQ_READ_FAILED;
}
