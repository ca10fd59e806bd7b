// WAV, through libsndfile: one sequence for one port, with a channel for each component.
#include "formats/format.h"
#include "formats/sound_library.h"
#include "formats/wav_chunks.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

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
    return seq_wav_check_whole(&file->spool, name, 0, 0, error) &&
           seq_fail(error, SEQ_BAD_DATA, "%s is truncated or damaged: %s", name,
                    file->library->strerror(NULL));
  if (file->info.channels != port->width)
    return seq_fail(error, SEQ_BAD_DATA, "%s has %d channel%s, but `%s` is `series[%d]`", name,
                    file->info.channels, seq_plural(file->info.channels), port->name, port->width);
  if (file->info.frames > SEQ_MAX_POSITIONS)
    return seq_fail(error, SEQ_BAD_DATA, "%s has %" PRId64 " samples, and the limit is %d", name,
                    file->info.frames, SEQ_MAX_POSITIONS);
  int64_t frame_bytes = (int64_t)sample_bytes(file->info.format) * file->info.channels;
  return seq_wav_check_whole(&file->spool, name, frame_bytes, file->info.frames, error) &&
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
