// zlib's gzread waits until its buffer is full, and drops whatever follows the last member. So the members
// are inflated one by one here. https://www.rfc-editor.org/rfc/rfc1952
#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { BUFFER_BYTES = 1 << 16, GZIP_WINDOW_BITS = MAX_WBITS + 16, PATIENT_MILLISECONDS = 200 };

static const unsigned char magic[] = {0x1F, 0x8B};

typedef enum {
  AT_START,
  IN_PLAIN,
  IN_MEMBER,
  AFTER_MEMBER,
  // Nothing follows these.
  AT_END,
  TRUNCATED,
  CORRUPT,
  LEFT_OVER,
  UNREADABLE,
} State;

struct SeqInput {
  const char *name;
  int descriptor;
  bool is_live, is_named_gzip;
  bool is_drained; // the descriptor has no more
  bool has_more;   // the last read ran out of room, so the next need not wait
  bool has_ended;
  int waited; // milliseconds, each rounded up
  State state;
  int reason; // for UNREADABLE
  z_stream stream;
  unsigned char buffer[BUFFER_BYTES];
};

static bool cannot_read(const char *name, int reason, SeqError *error) {
  return seq_fail(error, SEQ_BAD_FILE, "cannot read %s: %s", name, strerror(reason));
}

static bool open_descriptor(SeqInput *input, const char *path, SeqError *error) {
  input->descriptor = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
  struct stat status;
  if (input->descriptor < 0 || fstat(input->descriptor, &status) != 0)
    return cannot_read(input->name, errno, error);
  input->is_live &= !S_ISREG(status.st_mode);
  return !S_ISDIR(status.st_mode) || cannot_read(input->name, EISDIR, error);
}

SeqInput *seq_input_open(const char *path, bool live, SeqError *error) {
  SeqInput *input = calloc(1, sizeof *input);
  if (!input) {
    seq_out_of_memory(error);
    return NULL;
  }
  const char *suffix = strrchr(path, '.');
  input->name = seq_file_name(path);
  input->is_live = live;
  input->is_named_gzip = suffix && strcasecmp(suffix, ".gz") == 0;
  input->stream.next_in = input->buffer;
  if (open_descriptor(input, path, error) &&
      (inflateInit2(&input->stream, GZIP_WINDOW_BITS) == Z_OK || seq_out_of_memory(error)))
    return input;
  seq_input_close(input);
  return NULL;
}

void seq_input_close(SeqInput *input) {
  if (!input) return;
  if (input->descriptor >= 0) close(input->descriptor);
  inflateEnd(&input->stream);
  free(input);
}

static void refill(SeqInput *input) {
  z_stream *stream = &input->stream;
  stream->next_in = memmove(input->buffer, stream->next_in, stream->avail_in);
  ssize_t count = TEMP_FAILURE_RETRY(
      read(input->descriptor, input->buffer + stream->avail_in, BUFFER_BYTES - stream->avail_in));
  if (count < 0) {
    input->state = UNREADABLE;
    input->reason = errno;
    return;
  }
  stream->avail_in += (uInt)count;
  input->is_drained = count == 0;
}

// Each of these three is false if it can do nothing until more has been read.

// Zeros may follow a member, as they do on tape.
static bool find_member(SeqInput *input) {
  z_stream *stream = &input->stream;
  bool is_first = input->state == AT_START;
  for (; !is_first && stream->avail_in > 0 && *stream->next_in == 0; stream->avail_in--) stream->next_in++;
  size_t count = stream->avail_in < sizeof magic ? stream->avail_in : sizeof magic;
  if (memcmp(stream->next_in, magic, count) != 0) {
    input->state = is_first ? IN_PLAIN : LEFT_OVER;
  } else if (count == sizeof magic) {
    inflateReset(stream);
    input->state = IN_MEMBER;
  } else if (input->is_drained) {
    input->state = count > 0 || (is_first && input->is_named_gzip) ? TRUNCATED : AT_END;
  } else {
    return false;
  }
  return true;
}

static bool copy_plain(SeqInput *input) {
  z_stream *stream = &input->stream;
  uInt count = stream->avail_in < stream->avail_out ? stream->avail_in : stream->avail_out;
  memcpy(stream->next_out, stream->next_in, count);
  stream->next_in += count;
  stream->avail_in -= count;
  stream->next_out += count;
  stream->avail_out -= count;
  if (count == 0 && input->is_drained) input->state = AT_END;
  return count > 0 || input->is_drained;
}

static bool inflate_member(SeqInput *input) {
  int code = inflate(&input->stream, Z_NO_FLUSH);
  if (code == Z_BUF_ERROR && !input->is_drained) return false;
  if (code == Z_MEM_ERROR) input->reason = ENOMEM;
  input->state = code == Z_OK           ? IN_MEMBER
                 : code == Z_STREAM_END ? AFTER_MEMBER
                 : code == Z_BUF_ERROR  ? TRUNCATED
                 : code == Z_MEM_ERROR  ? UNREADABLE
                                        : CORRUPT;
  return true;
}

static bool advance(SeqInput *input) {
  return (input->state == IN_PLAIN    ? copy_plain
          : input->state == IN_MEMBER ? inflate_member
                                      : find_member)(input);
}

static bool report(const SeqInput *input, const SeqLine *place, SeqError *error) {
  if (input->state == UNREADABLE) return cannot_read(input->name, input->reason, error);
  if (input->state == LEFT_OVER)
    return seq_fail_at(error, place, NULL,
                       "the gzip data ends here, and other bytes follow it; if they were added unpacked, "
                       "`gzip -dcf` gives the whole");
  return seq_fail_at(error, place, NULL, "the gzip data is %s",
                     input->state == TRUNCATED ? "truncated" : "corrupt");
}

bool seq_input_read(SeqInput *input, void *into, size_t room, size_t *length, const SeqLine *place,
                    SeqError *error) {
  z_stream *stream = &input->stream;
  bool may_read = !input->is_live || !input->has_more;
  stream->next_out = into;
  stream->avail_out = (uInt)room;
  while (stream->avail_out > 0 && input->state < AT_END) {
    if (advance(input)) continue;
    if (!may_read) break;
    refill(input);
    may_read = !input->is_live;
  }
  *length = input->state == CORRUPT ? 0 : room - stream->avail_out;
  input->has_more = stream->avail_out == 0;
  input->has_ended = *length == 0 && input->state == AT_END;
  return *length > 0 || input->state <= AT_END || report(input, place, error);
}

bool seq_input_is_live(const SeqInput *input) { return input->is_live; }

bool seq_input_would_wait(SeqInput *input, bool is_patient) {
  struct pollfd request = {.fd = input->descriptor, .events = POLLIN};
  if (!input->is_live || input->has_more || input->state >= AT_END || poll(&request, 1, 0) > 0) return false;
  while (is_patient && input->waited < PATIENT_MILLISECONDS) {
    input->waited++;
    if (poll(&request, 1, 1) > 0) return false;
  }
  return true;
}

bool seq_input_has_ended(const SeqInput *input) { return input->has_ended; }
