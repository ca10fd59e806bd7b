// libsndfile reads a sound that was cut short as a shorter one, and ignores what follows the samples that a
// header counts. These checks find that out.
#include "formats/sound_ends.h"

#include "core/text.h"

#include <inttypes.h>
#include <stdlib.h>

// WAV
//
// After a header of 12 bytes, each chunk has a name of four characters, a size, and so many bytes, padded to
// an even count. RIFX has big-endian sizes, and RF64 has that of its samples in a first chunk, `ds64`.

enum { HEADER_BYTES = 12, HEAD_BYTES = 8, RF64_SIZE_OFFSET = 28, ID3V1_BYTES = 128, ID3V2_HEAD_BYTES = 10 };

typedef struct {
  SeqSpool *spool;
  const char *name;
  int64_t length;
  bool is_big_endian;
  SeqError *error;
} RiffFile;

// The bytes at some offset, with zeros for those past the end.
typedef struct {
  unsigned char bytes[ID3V2_HEAD_BYTES];
} Head;

static bool read_head(const RiffFile *file, int64_t at, Head *head) {
  *head = (Head){0};
  int64_t count = file->length - at < (int64_t)sizeof *head ? file->length - at : (int64_t)sizeof *head;
  return count <= 0 || seq_spool_read(file->spool, at, head->bytes, (size_t)count, file->error);
}

static bool starts_with(Head head, const char *name) { return memcmp(head.bytes, name, strlen(name)) == 0; }

static bool has_name(Head head) {
  for (int i = 0; i < 4; i++)
    if (head.bytes[i] < ' ' || head.bytes[i] > '~') return false;
  return true;
}

static int64_t number_at(const RiffFile *file, const unsigned char *bytes) {
  int64_t number = 0;
  for (int i = 0; i < 4; i++) number = number << 8 | bytes[file->is_big_endian ? i : 3 - i];
  return number;
}

static int64_t size_of(const RiffFile *file, Head head) { return number_at(file, head.bytes + 4); }

// A program that wrote to a pipe could not know a size, and gave one of about 2 or 4 GiB.
static bool stands_for_unknown(int64_t size) {
  return size <= UINT32_MAX &&
         ((size & INT32_MAX) >= 0x7FFF0000 || (size >= 0x80000000 && size < 0x80010000));
}

static bool truncated(const RiffFile *file, const char *unit, int64_t wanted, int64_t found) {
  return seq_fail(file->error, SEQ_BAD_DATA,
                  "%s is truncated: it should have %" PRId64 " %s, and has %" PRId64, file->name, wanted,
                  unit, found);
}

// Some programs leave the padding out, so zeros are passed over wherever a chunk may start.
static bool next_head(const RiffFile *file, int64_t *at, Head *head) {
  for (;;) {
    if (!read_head(file, *at, head)) return false;
    size_t zeros = 0;
    while (zeros < sizeof *head && head->bytes[zeros] == 0) zeros++;
    if (zeros == 0 || *at >= file->length) return true;
    *at += (int64_t)zeros;
  }
}

// The padding need not be a zero, so long as it cannot start a name.
static bool skip_chunk(const RiffFile *file, int64_t size, int64_t *at) {
  Head padding;
  *at += size;
  if (size % 2 == 0) return true;
  if (!read_head(file, *at, &padding)) return false;
  *at += padding.bytes[0] <= ' ' || padding.bytes[0] > '~';
  return true;
}

static bool find_samples(const RiffFile *file, bool is_rf64, SeqSpan *samples) {
  Head head;
  int64_t at = HEADER_BYTES;
  for (;;) {
    if (!next_head(file, &at, &head)) return false;
    if (at >= file->length)
      return seq_fail(file->error, SEQ_BAD_DATA,
                      "%s is truncated or damaged: its chunks do not lead to its samples", file->name);
    at += HEAD_BYTES;
    if (starts_with(head, "data")) break;
    if (!skip_chunk(file, size_of(file, head), &at)) return false;
  }
  *samples = (SeqSpan){at, size_of(file, head)};
  if (!is_rf64) return true;
  if (!read_head(file, RF64_SIZE_OFFSET, &head)) return false;
  int64_t high = size_of(file, head);
  samples->count = high >> 30 ? UINT32_MAX : high << 32 | number_at(file, head.bytes);
  return true;
}

// Taggers add ID3 to any sound, outside its chunks. 0 if the head is not that of a tag.
static int64_t measure_tag(Head head, int64_t left) {
  if (starts_with(head, "TAG") && left == ID3V1_BYTES) return left;
  if (!starts_with(head, "ID3") || head.bytes[3] >= ' ') return 0;
  int64_t size = 0;
  for (int i = 6; i < ID3V2_HEAD_BYTES; i++) size = size << 7 | (head.bytes[i] & 0x7F);
  bool has_footer = head.bytes[5] & 0x10;
  return size + (has_footer ? 2 * ID3V2_HEAD_BYTES : ID3V2_HEAD_BYTES);
}

// `end` is what the header gives for the whole file.
static bool check_rest(const RiffFile *file, SeqSpan samples, int64_t end) {
  int64_t at = samples.first;
  Head head;
  for (int64_t size = samples.count;;) {
    if (!skip_chunk(file, size, &at) || !next_head(file, &at, &head)) return false;
    if (at >= file->length) break;
    int64_t left = file->length - at, tag = measure_tag(head, left), head_bytes = tag ? 0 : HEAD_BYTES;
    size = tag ? tag : size_of(file, head);
    bool is_chunk = has_name(head) && !starts_with(head, "RIF") && !starts_with(head, "RF64") &&
                    !starts_with(head, "data");
    if ((tag || is_chunk) && head_bytes + size <= left) {
      at += head_bytes;
      continue;
    }
    if (end > file->length) return truncated(file, "bytes", end, file->length);
    return seq_fail(file->error, SEQ_BAD_DATA,
                    "%s goes on for %" PRId64 " byte%s after its sound; save one sound to a file, with a "
                    "header that counts all its samples",
                    file->name, left, seq_plural(left));
  }
  // Some programs count the head itself in its size.
  return end <= file->length + HEAD_BYTES || truncated(file, "bytes", end, file->length);
}

bool seq_wav_check_whole(SeqSpool *spool, const char *name, int64_t frame_bytes, int64_t frames,
                         SeqError *error) {
  RiffFile file = {spool, name, seq_spool_length(spool), .error = error};
  Head header;
  SeqSpan samples;
  if (!read_head(&file, 0, &header)) return false;
  file.is_big_endian = starts_with(header, "RIFX");
  if (!find_samples(&file, starts_with(header, "RF64"), &samples)) return false;
  int64_t left = file.length - samples.first;
  if (samples.count > left ? stands_for_unknown(samples.count) : samples.count == 0 && frames > 0)
    samples.count = left;
  if (samples.count > left)
    return frame_bytes ? truncated(&file, "samples", (samples.count + frame_bytes - 1) / frame_bytes, frames)
                       : truncated(&file, "bytes", samples.first + samples.count, file.length);
  // One byte may be padding.
  int64_t spare = frame_bytes ? samples.count % frame_bytes : 0;
  if (spare > (samples.count % 2 == 0))
    return seq_fail(error, SEQ_BAD_DATA, "%s is truncated: it ends within sample %" PRId64, name, frames + 1);
  int64_t size = size_of(&file, header);
  return check_rest(&file, samples, stands_for_unknown(size) ? 0 : HEAD_BYTES + size);
}

// Ogg
//
// A page has a head that ends with the count of its segments, then a byte for the size of each, and then
// those. https://www.rfc-editor.org/rfc/rfc3533

enum { OGG_HEAD_BYTES = 27, OGG_FLAGS_OFFSET = 5, OGG_IS_FIRST = 2, OGG_IS_LAST = 4 };

bool seq_ogg_check_whole(SeqSpool *spool, const char *name, SeqError *error) {
  int64_t length = seq_spool_length(spool), at = 0;
  bool has_ended = false;
  for (unsigned char head[OGG_HEAD_BYTES], sizes[UINT8_MAX]; at + OGG_HEAD_BYTES <= length;) {
    if (!seq_spool_read(spool, at, head, sizeof head, error)) return false;
    if (memcmp(head, "OggS", 4) != 0) break;
    if (has_ended && (head[OGG_FLAGS_OFFSET] & OGG_IS_FIRST))
      return seq_fail(error, SEQ_BAD_DATA, "%s holds several sounds end to end; save one sound to a file",
                      name);
    has_ended = head[OGG_FLAGS_OFFSET] & OGG_IS_LAST;
    size_t count = head[OGG_HEAD_BYTES - 1];
    at += OGG_HEAD_BYTES + (int64_t)count;
    if (at > length) break;
    if (!seq_spool_read(spool, at - (int64_t)count, sizes, count, error)) return false;
    for (size_t i = 0; i < count; i++) at += sizes[i];
  }
  return (has_ended && at <= length) ||
         seq_fail(error, SEQ_BAD_DATA, "%s is truncated or damaged: its pages do not lead to its end", name);
}

// Other formats

bool seq_sound_check_log(const char *log, const char *name, SeqError *error) {
  static const char *const sizes[] = {"SSND", "Data Size", "data", "riff"}; // of AIFF, AU, CAF and W64
  static const char correction[] = " (should be ";
  for (SeqText rest = seq_text(log), line, label; seq_text_take_until(&rest, '\n', &line);) {
    if (!seq_text_take_until(&line, ':', &label) || !line.start) continue;
    char *end = NULL;
    int64_t wanted = strtoll(line.start, &end, 10);
    if (strncmp(end, correction, sizeof correction - 1) != 0 || stands_for_unknown(wanted)) continue;
    int64_t found = strtoll(end + sizeof correction - 1, NULL, 10);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
      if (wanted > found && seq_text_equal(seq_text_trim(label), seq_text(sizes[i])))
        return seq_fail(error, SEQ_BAD_DATA, "%s is truncated: it has fewer samples than its header counts",
                        name);
  }
  return true;
}
