// Cuts a stream of bytes into lines, which end at LF or CRLF, or at CR in a file that shows no LF.
#include "io/lines.h"

#include "io/input.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

enum { MOST_CHARACTER_BYTES = 4, MOST_MARKS = 4 };
enum { READ_BYTES = 1 << 16, MOST_GROWTH = 16 }; // TSCII makes four characters of one byte

typedef struct {
  size_t start;      // of a line in the buffer
  size_t scanned;    // no line end lies between `start` and here
  int64_t count;     // of the lines before it
  bool after_return; // the last of those ended at a CR, so an LF that comes next belongs to it
} LineCursor;

struct SeqLines {
  const char *name;
  SeqInput *input;
  const char *encoding; // NULL for UTF-8
  iconv_t converter;
  SeqBytes unconverted;
  SeqBytes buffer;
  LineCursor next, marks[MOST_MARKS];
  int mark_count;
  int64_t first_ignored, ignored_count;
  bool has_feeds; // among all that has been read
  bool ended, is_lost;
  int patience;        // how many callers have asked for it
  bool is_unconverted; // what follows the buffer's last line
};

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
  lines->input = seq_input_open(path, live, error);
  bool ok =
      lines->input && (!encoding || open_converter(encoding, &lines->converter) ||
                       seq_fail(error, SEQ_BAD_FILE, "cannot read %s: %s", lines->name, strerror(errno)));
  if (ok) lines->encoding = encoding;
  if (ok) return lines;
  seq_lines_close(lines);
  return NULL;
}

SeqLines *seq_lines_open_blank(const char *name, int64_t count, SeqError *error) {
  SeqLines *lines = calloc(1, sizeof *lines);
  if (!lines || !seq_bytes_zeros(&lines->buffer, (size_t)count + 1)) {
    seq_lines_close(lines);
    seq_out_of_memory(error);
    return NULL;
  }
  memset(lines->buffer.data, '\n', --lines->buffer.length);
  lines->name = name;
  lines->has_feeds = lines->ended = true;
  return lines;
}

void seq_lines_ignore(SeqLines *lines, int64_t first, int64_t count) {
  lines->first_ignored = first;
  lines->ignored_count = count;
}

void seq_lines_close(SeqLines *lines) {
  if (!lines) return;
  seq_input_close(lines->input);
  if (lines->encoding) iconv_close(lines->converter);
  seq_bytes_release(&lines->unconverted);
  seq_bytes_release(&lines->buffer);
  free(lines);
}

static SeqLine coming_line(const SeqLines *lines) {
  return (SeqLine){.file = lines->name, .number = lines->next.count + 1};
}

static bool is_ignored(const SeqLines *lines, int64_t number) {
  return number >= lines->first_ignored && number - lines->first_ignored < lines->ignored_count;
}

static bool read_more(SeqLines *lines, SeqBytes *bytes, SeqError *error) {
  if (!seq_bytes_reserve(bytes, READ_BYTES + 1)) return seq_out_of_memory(error); // 1 for the closing NUL
  size_t length = 0;
  SeqLine line = coming_line(lines);
  if (!seq_input_read(lines->input, (char *)bytes->data + bytes->length, READ_BYTES, &length, &line, error))
    return false;
  bytes->length += length;
  lines->ended = seq_input_has_ended(lines->input);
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
    lines->ended = lines->is_unconverted = true;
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
  LineCursor *next = &lines->next;
  size_t dropped = lines->mark_count ? lines->marks->start : next->start;
  if (dropped > 0) {
    buffer->length -= dropped;
    memmove(buffer->data, (char *)buffer->data + dropped, buffer->length);
    next->start -= dropped;
    next->scanned -= dropped;
    for (LineCursor *mark = lines->marks; mark < lines->marks + lines->mark_count; mark++) {
      mark->start -= dropped;
      mark->scanned -= dropped;
    }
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

// Moves `scanned` to the next line end, or as far as it can. A NUL ends the search too, as it is an error
// in any line that is read.
static bool find_line_end(SeqLines *lines) {
  const char *bytes = lines->buffer.data;
  size_t length = lines->buffer.length;
  LineCursor *next = &lines->next;
  if (next->after_return && next->start < length) {
    next->after_return = false;
    if (bytes[next->start] == '\n') next->scanned = ++next->start;
  }
  size_t end = next->scanned;
  bool passes_nul = is_ignored(lines, next->count + 1);
  while (end < length) {
    end += strcspn(bytes + end, lines->has_feeds ? "\n" : "\n\r");
    if (end == length || bytes[end] || !passes_nul) break;
    end++;
  }
  next->scanned = end + (end < length && !bytes[end]);
  return end < length;
}

static SeqText take_line(SeqLines *lines) {
  const char *bytes = lines->buffer.data;
  LineCursor *next = &lines->next;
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
  size_t left = line->text.length - (size_t)(flaw - line->text.start);
  bool may_be_cut = left < MOST_CHARACTER_BYTES && flaw[left] == '\0'; // with no line end
  return seq_fail_at(error, line, flaw,
                     "byte 0x%02X is not valid UTF-8; %sname the file's encoding, as in --encoding "
                     "windows-1252 or --encoding UTF-16",
                     (unsigned char)*flaw, may_be_cut ? "unless it is truncated here, " : "");
}

bool seq_lines_are_live(const SeqLines *lines) { return lines->input && seq_input_is_live(lines->input); }

bool seq_lines_are_lost(const SeqLines *lines) { return lines->is_lost; }

void seq_lines_be_patient(SeqLines *lines, bool is_patient) { lines->patience += is_patient ? 1 : -1; }

void seq_lines_mark(SeqLines *lines) { lines->marks[lines->mark_count++] = lines->next; }

void seq_lines_unmark(SeqLines *lines, bool goes_back) {
  lines->mark_count--;
  if (goes_back) lines->next = lines->marks[lines->mark_count];
}

void seq_lines_preview(SeqLines *lines, size_t bytes, SeqLineVisitor *visit, void *context) {
  SeqLine line;
  SeqError later; // it comes again in its turn
  seq_lines_mark(lines);
  for (size_t seen = 0;
       seen < bytes && seq_lines_next(lines, false, &line, &later) == SEQ_READ_ONE && visit(context, &line);)
    seen += line.text.length + 1;
  seq_lines_unmark(lines, true);
}

SeqRead seq_lines_next(SeqLines *lines, bool wait, SeqLine *line, SeqError *error) {
  do {
    while (!find_line_end(lines) && !lines->ended) {
      if (!wait && seq_input_would_wait(lines->input, lines->patience > 0)) return SEQ_READ_LATER;
      if ((lines->is_lost = !refill(lines, error))) return SEQ_READ_FAILED;
    }
    if (lines->next.start == lines->buffer.length) return SEQ_READ_END;
    *line = coming_line(lines);
    line->text = take_line(lines);
    // Nothing after bytes that cannot be converted is read, so their line cannot be passed over.
    if (lines->is_unconverted && lines->next.start == lines->buffer.length) break;
  } while (is_ignored(lines, line->number));
  bool ok = check_encoding(lines, line, error);
  lines->is_lost = !ok && (seq_text_holds(line->text, '\0') ||
                           (lines->is_unconverted && lines->next.start == lines->buffer.length));
  return ok ? SEQ_READ_ONE : SEQ_READ_FAILED;
}
