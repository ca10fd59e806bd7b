// WAV, through libsndfile: one sequence for one port, with a channel for each component.
#include "core/text.h"
#include "formats/format.h"
#include "formats/shared_libraries.h"
#include "io/spool.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

// Chunks
//
// Accounts for every byte of a WAV file. libsndfile reads one that was cut short as a shorter sound, and
// ignores what follows the samples that its header counts.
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

// `frames` is what libsndfile found. `frame_bytes` is 0 if they are compressed, and both are 0 if it could
// not open the file.
static bool wav_check_whole(SeqSpool *spool, const char *name, int64_t frame_bytes, int64_t frames,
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

// Samples

typedef struct {
  const SeqSoundLibrary *library;
  SNDFILE *sound;
  SF_INFO info;
  SeqSpool spool;
  int64_t offset; // libsndfile's, in the spool
  SeqError failure;
  SeqLine place;
  int64_t position;
  SeqBytes numbers;
} WavFile;

// How libsndfile reads the spool

static sf_count_t tell(void *state) { return ((WavFile *)state)->offset; }
static sf_count_t measure(void *state) { return seq_spool_length(&((WavFile *)state)->spool); }

static sf_count_t seek(sf_count_t offset, int whence, void *state) {
  sf_count_t base = whence == SEEK_CUR ? tell(state) : whence == SEEK_END ? measure(state) : 0;
  if (__builtin_add_overflow(base, offset, &offset) || offset < 0) return -1;
  return ((WavFile *)state)->offset = offset;
}

static sf_count_t read_bytes(void *into, sf_count_t count, void *state) {
  WavFile *file = state;
  sf_count_t left = measure(state) - file->offset;
  if (count > left) count = left;
  if (count <= 0 || !seq_spool_read(&file->spool, file->offset, into, (size_t)count, &file->failure))
    return 0;
  file->offset += count;
  return count;
}

static void close_file(void *state) {
  WavFile *file = state;
  if (file->sound) file->library->close(file->sound);
  seq_spool_release(&file->spool);
  seq_bytes_release(&file->numbers);
  free(file);
}

// The bytes that a sample takes, or 0 if it is compressed.
static int32_t sample_bytes(int format) {
  switch (format & SF_FORMAT_SUBMASK) {
  case SF_FORMAT_PCM_U8:
  case SF_FORMAT_ULAW:
  case SF_FORMAT_ALAW: return 1;
  case SF_FORMAT_PCM_16: return 2;
  case SF_FORMAT_PCM_24: return 3;
  case SF_FORMAT_PCM_32:
  case SF_FORMAT_FLOAT: return 4;
  case SF_FORMAT_DOUBLE: return 8;
  default: return 0;
  }
}

// libsndfile would take many other formats too, each with faults of its own to look for.
static bool check_signature(WavFile *file, SeqError *error) {
  char start[12] = "";
  if (seq_spool_length(&file->spool) >= (int64_t)sizeof start &&
      !seq_spool_read(&file->spool, 0, start, sizeof start, error))
    return false;
  return memcmp(start + 8, "WAVE", 4) == 0 ||
         seq_fail(error, SEQ_BAD_DATA, "%s is not a WAV file, or is truncated", file->place.file);
}

static bool open_sound(WavFile *file, const SeqPort *port, SeqError *error) {
  static SF_VIRTUAL_IO access = {measure, seek, read_bytes, NULL, tell};
  const char *name = file->place.file;
  if (port->kind != SEQ_PORT_SERIES)
    return seq_fail(error, SEQ_BAD_DATA, "%s is a sound, which needs a `series`, but `%s` is `%s`", name,
                    port->name, seq_port_kind_name(port->kind));
  if (!check_signature(file, error) || !(file->library = seq_sound_library(error))) return false;
  file->sound = file->library->open_virtual(&access, SFM_READ, &file->info, file);
  // The chunks may show a plainer cause than libsndfile gives.
  if (!file->sound)
    return wav_check_whole(&file->spool, name, 0, 0, error) &&
           seq_fail(error, SEQ_BAD_DATA, "%s is truncated or damaged: %s", name,
                    file->library->strerror(NULL));
  if (file->info.channels != port->width)
    return seq_fail(error, SEQ_BAD_DATA, "%s has %d channel%s, but `%s` is `series[%d]`", name,
                    file->info.channels, seq_plural(file->info.channels), port->name, port->width);
  if (file->info.frames > SEQ_MAX_POSITIONS)
    return seq_fail(error, SEQ_BAD_DATA, "%s has %" PRId64 " samples, and the limit is %d", name,
                    file->info.frames, SEQ_MAX_POSITIONS);
  int64_t frame_bytes = (int64_t)sample_bytes(file->info.format) * file->info.channels;
  return wav_check_whole(&file->spool, name, frame_bytes, file->info.frames, error) &&
         (file->info.frames > 0 || seq_fail(error, SEQ_BAD_DATA, "%s holds no samples", name));
}

static void *open_file(SeqParser *parser, int32_t port, const char *path, int64_t *example_count,
                       SeqError *error) {
  WavFile *file = calloc(1, sizeof *file);
  if (!file) {
    seq_out_of_memory(error);
    return NULL;
  }
  file->place.file = seq_file_name(path);
  if (!seq_spool_open(&file->spool, path, error) || !open_sound(file, &parser->model->ports[port], error)) {
    close_file(file);
    return NULL;
  }
  int kind = file->info.format & SF_FORMAT_SUBMASK, bytes = sample_bytes(kind);
  parser->traits.sample_bits[port] =
      kind == SF_FORMAT_FLOAT || kind == SF_FORMAT_DOUBLE ? SEQ_FLOAT_SAMPLES : 8 * (bytes > 2 ? bytes : 2);
  parser->traits.sample_rates[port] = file->info.samplerate;
  parser->traits.is_one_sequence = true;
  *example_count = 1;
  return file;
}

static bool read_samples(WavFile *file, int64_t count, SeqError *error) {
  int64_t channels = file->info.channels;
  if (!seq_bytes_reserve(&file->numbers, (size_t)(count * channels) * sizeof(float)))
    return seq_out_of_memory(error);
  const float *numbers = file->numbers.data;
  if (file->library->readf_float(file->sound, file->numbers.data, count) != count) {
    *error = file->failure;
    return file->failure.status == SEQ_OK &&
           seq_fail(error, SEQ_BAD_DATA,
                    "%s is truncated or damaged: it has fewer than its %" PRId64 " samples", file->place.file,
                    file->info.frames);
  }
  for (int64_t i = 0; i < count * channels; i++)
    if (!isfinite(numbers[i]))
      return seq_fail_at(error, &file->place, NULL, "sample %" PRId64 " of channel %" PRId64 " is not finite",
                         file->position + (i / channels) + 1, (i % channels) + 1);
  return true;
}

static SeqRead next_part(void *state, SeqCell *cell, SeqError *error) {
  WavFile *file = state;
  int64_t count = 1 + (SEQ_PART_VALUES / file->info.channels), left = file->info.frames - file->position;
  if (left == 0) return SEQ_READ_END;
  if (count > left) count = left;
  if (!read_samples(file, count, error)) return SEQ_READ_FAILED;
  *cell = (SeqCell){
      .line = &file->place, .numbers = file->numbers.data, .count = (size_t)(count * file->info.channels)};
  file->position += count;
  return count < left ? SEQ_READ_PART : SEQ_READ_ONE;
}

const SeqFormat seq_wav_format = {{"wav", "wave"},
                                  .array = &(const SeqArrayFormat){open_file, next_part, close_file}};
