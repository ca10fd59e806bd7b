// Cuts a stream of bytes into lines, which end at LF or CRLF, or at CR in a file that shows no LF.
#include "formats/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { READ_BYTES = 1 << 16, MOST_GROWTH = 16 }; // TSCII makes four characters of one byte

typedef struct {
  size_t start;      // of a line in the buffer
  size_t scanned;    // no line end lies between `start` and here
  int64_t count;     // of the lines before it
  bool after_return; // the last of those ended at a CR, so an LF that comes next belongs to it
} Place;

struct SeqLines {
  const char *name;
  int descriptor;
  gzFile gzip;          // owns the descriptor. NULL for a live stream, as zlib waits until its buffer is full
  const char *encoding; // NULL for UTF-8
  iconv_t converter;
  SeqBytes unconverted;
  SeqBytes buffer;
  Place next, mark;
  int64_t first_ignored, ignored_count;
  bool is_marked;
  bool has_feeds; // among all that has been read
  bool ended;
};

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

static bool open_converter(const char *encoding, iconv_t *converter) {
  *converter = iconv_open("UTF-8", encoding);
  return (intptr_t)*converter != -1;
}

bool seq_is_encoding(const char *name) {
  iconv_t converter = NULL;
  // An empty name would be the locale's.
  return *name && open_converter(name, &converter) && iconv_close(converter) == 0;
}

SeqLines *seq_lines_open(const char *path, const char *encoding, bool live, SeqError *error) {
  SeqLines *lines = calloc(1, sizeof *lines);
  if (!lines) {
    seq_out_of_memory(error);
    return NULL;
  }
  lines->name = seq_file_name(path);
  bool ok = open_stream(lines, path, live, error) &&
            (!encoding || open_converter(encoding, &lines->converter) || cannot_read(lines, errno, error));
  if (ok) lines->encoding = encoding;
  if (ok) return lines;
  seq_lines_close(lines);
  return NULL;
}

void seq_lines_ignore(SeqLines *lines, int64_t first, int64_t count) {
  lines->first_ignored = first;
  lines->ignored_count = count;
}

void seq_lines_close(SeqLines *lines) {
  if (!lines) return;
  if (lines->gzip) {
    gzclose(lines->gzip);
  } else if (lines->descriptor >= 0) {
    close(lines->descriptor);
  }
  if (lines->encoding) iconv_close(lines->converter);
  seq_bytes_release(&lines->unconverted);
  seq_bytes_release(&lines->buffer);
  free(lines);
}

static SeqLine coming_line(const SeqLines *lines) {
  return (SeqLine){.file = lines->name, .number = lines->next.count + 1};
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

static bool read_more(SeqLines *lines, SeqBytes *bytes, SeqError *error) {
  if (!seq_bytes_reserve(bytes, READ_BYTES + 1)) return seq_out_of_memory(error); // 1 for the closing NUL
  size_t length = 0;
  if (!(lines->gzip ? read_gzip : read_live)(lines, (char *)bytes->data + bytes->length, &length, error))
    return false;
  bytes->length += length;
  lines->ended = length == 0;
  return true;
}

// What cannot be converted ends the text with a byte that is never UTF-8, so that it is reported in its
// place.
static bool convert_more(SeqLines *lines, SeqError *error) {
  SeqBytes *from = &lines->unconverted, *to = &lines->buffer;
  if (!read_more(lines, from, error)) return false;
  size_t room = (from->length + 1) * MOST_GROWTH;
  if (!seq_bytes_reserve(to, room + 2)) return seq_out_of_memory(error);
  char *in = from->data, *out = (char *)to->data + to->length;
  bool is_whole = iconv(lines->converter, &in, &from->length, &out, &room) != (size_t)-1;
  if (!is_whole && (errno != EINVAL || lines->ended)) {
    *out++ = '\xFF';
    lines->ended = true;
  } else if (lines->ended) {
    iconv(lines->converter, NULL, NULL, &out, &room); // a letter that was waiting for its accent
  }
  memmove(from->data, in, from->length);
  to->length = (size_t)(out - (char *)to->data);
  return true;
}

// Drops the lines already given out, and reads more after what is left.
static bool refill(SeqLines *lines, SeqError *error) {
  SeqBytes *buffer = &lines->buffer;
  Place *next = &lines->next;
  if (!lines->is_marked) lines->mark = *next;
  size_t dropped = lines->mark.start;
  if (dropped > 0) {
    buffer->length -= dropped;
    memmove(buffer->data, (char *)buffer->data + dropped, buffer->length);
    next->start -= dropped;
    next->scanned -= dropped;
    lines->mark.start = 0;
    lines->mark.scanned -= dropped;
  }
  if (buffer->length - next->start > SEQ_MAX_LINE_BYTES) {
    SeqLine line = coming_line(lines);
    return seq_fail_at(error, &line, NULL, "the line is longer than %d MiB", SEQ_MAX_LINE_BYTES >> 20);
  }
  size_t before = buffer->length;
  if (!(lines->encoding ? convert_more(lines, error) : read_more(lines, buffer, error))) return false;
  char *bytes = buffer->data;
  bytes[buffer->length] = '\0';
  lines->has_feeds = lines->has_feeds || memchr(bytes + before, '\n', buffer->length - before);
  return true;
}

// Moves `scanned` to the next line end, or as far as it can. A NUL ends the search too, as it is an error.
static bool find_line_end(SeqLines *lines) {
  const char *bytes = lines->buffer.data;
  size_t length = lines->buffer.length;
  Place *next = &lines->next;
  if (next->after_return && next->start < length) {
    next->after_return = false;
    if (bytes[next->start] == '\n') next->scanned = ++next->start;
  }
  size_t end = next->scanned;
  while (end < length && bytes[end] && bytes[end] != '\n' && (bytes[end] != '\r' || lines->has_feeds)) end++;
  next->scanned = end + (end < length && !bytes[end]);
  return end < length;
}

static SeqText take_line(SeqLines *lines) {
  const char *bytes = lines->buffer.data;
  Place *next = &lines->next;
  size_t end = next->scanned;
  SeqText text = {bytes + next->start, end - next->start};
  if (end < lines->buffer.length) {
    next->after_return = bytes[end] == '\r';
    next->scanned++;
  }
  while (text.length > 0 && text.start[text.length - 1] == '\r') text.length--;
  next->start = next->scanned;
  next->count++;

  // On any line, since files that were joined keep their marks.
  static const char mark[] = "\xEF\xBB\xBF";
  size_t skipped = strncmp(text.start, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
  return (SeqText){text.start + skipped, text.length - skipped};
}

static bool check_encoding(const SeqLines *lines, const SeqLine *line, SeqError *error) {
  const char *flaw = seq_text_find_flaw(line->text);
  if (!flaw) return true;
  if (*flaw == '\0')
    return seq_fail_at(
        error, line, flaw,
        "found a NUL byte, which no text holds; if the file is UTF-16, pass --encoding UTF-16LE");
  if (lines->encoding) return seq_fail_at(error, line, flaw, "this is not valid %s", lines->encoding);
  return seq_fail_at(
      error, line, flaw,
      "byte 0x%02X is not valid UTF-8; name the file's encoding, as in --encoding windows-1252 "
      "or --encoding UTF-16",
      (unsigned char)*flaw);
}

void seq_lines_mark(SeqLines *lines) {
  lines->mark = lines->next;
  lines->is_marked = true;
}

void seq_lines_unmark(SeqLines *lines, bool goes_back) {
  if (goes_back) lines->next = lines->mark;
  lines->is_marked = false;
}

SeqRead seq_lines_next(SeqLines *lines, bool wait, SeqLine *line, SeqError *error) {
  do {
    while (!find_line_end(lines) && !lines->ended) {
      if (!wait && would_wait(lines)) return SEQ_READ_LATER;
      if (!refill(lines, error)) return SEQ_READ_FAILED;
    }
    if (lines->next.start == lines->buffer.length) return SEQ_READ_END;
    *line = coming_line(lines);
    line->text = take_line(lines);
  } while (line->number >= lines->first_ignored &&
           line->number - lines->first_ignored < lines->ignored_count);
  return check_encoding(lines, line, error) ? SEQ_READ_ONE : SEQ_READ_FAILED;
}
