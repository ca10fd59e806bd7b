#include "formats/sound_file.h"

#include "formats/format.h"
#include "formats/sound_ends.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

// Names

static bool ends_with(SeqText name, const char *end) {
  size_t length = strlen(end);
  return name.length > length && strncasecmp(name.start + name.length - length, end, length) == 0;
}

// libsndfile cannot read the last four. They count as sounds so that they get an error, and are not passed
// over.
static bool names_other_than_wav(SeqText name) {
  static const char *const suffixes[] = {".flac", ".ogg",  ".oga", ".opus", ".mp3", ".aif",
                                         ".aiff", ".aifc", ".au",  ".caf",  ".w64", ".rf64",
                                         ".sph",  ".m4a",  ".aac", ".wma",  ".amr"};
  for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++)
    if (ends_with(name, suffixes[i])) return true;
  return false;
}

static SeqText without_gz(SeqText name) {
  if (ends_with(name, ".gz")) name.length -= strlen(".gz");
  return name;
}

bool seq_names_sound(SeqText name) {
  // Every cell of a series is asked, and few have a letter near their end.
  size_t length = name.length;
  if (length < 3 ||
      !(isalpha((unsigned char)name.start[length - 1]) || isalpha((unsigned char)name.start[length - 2]) ||
        isalpha((unsigned char)name.start[length - 3])))
    return false;
  name = without_gz(name);
  return ends_with(name, ".wav") || ends_with(name, ".wave") || names_other_than_wav(name);
}

// How libsndfile reads the spool

static sf_count_t tell(void *state) { return ((SeqSoundFile *)state)->offset; }
static sf_count_t measure(void *state) { return seq_spool_length(&((SeqSoundFile *)state)->spool); }

static sf_count_t seek(sf_count_t offset, int whence, void *state) {
  sf_count_t base = whence == SEEK_CUR ? tell(state) : whence == SEEK_END ? measure(state) : 0;
  if (__builtin_add_overflow(base, offset, &offset) || offset < 0) return -1;
  return ((SeqSoundFile *)state)->offset = offset;
}

static sf_count_t read_bytes(void *into, sf_count_t count, void *state) {
  SeqSoundFile *file = state;
  sf_count_t left = measure(state) - file->offset;
  if (count > left) count = left;
  if (count <= 0 || !seq_spool_read(&file->spool, file->offset, into, (size_t)count, &file->failure))
    return 0;
  file->offset += count;
  return count;
}

// Opening

// The bytes that a sample takes, or 0 if it is compressed.
static int32_t sample_bytes(int format) {
  switch (format & SF_FORMAT_SUBMASK) {
  case SF_FORMAT_PCM_S8:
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

int32_t seq_sound_file_bits(const SeqSoundFile *file) {
  int kind = file->info.format & SF_FORMAT_SUBMASK, bytes = sample_bytes(kind);
  return kind == SF_FORMAT_FLOAT || kind == SF_FORMAT_DOUBLE ? SEQ_FLOAT_SAMPLES
                                                             : 8 * (bytes > 2 ? bytes : 2);
}

typedef enum { OTHER_FILE, WAV_FILE, OGG_FILE } Signature;

// Some of libsndfile's formats have so slight a signature that other bytes pass for them. So a file is tried
// as those only if its name says so.
static bool read_signature(SeqSoundFile *file, Signature *signature, SeqError *error) {
  char start[12] = "";
  if (seq_spool_length(&file->spool) >= (int64_t)sizeof start &&
      !seq_spool_read(&file->spool, 0, start, sizeof start, error))
    return false;
  *signature = memcmp(start + 8, "WAVE", 4) == 0 ? WAV_FILE
               : memcmp(start, "OggS", 4) == 0   ? OGG_FILE
                                                 : OTHER_FILE;
  return *signature != OTHER_FILE || memcmp(start, "fLaC", 4) == 0 || memcmp(start, "NIST_1A", 7) == 0 ||
         names_other_than_wav(without_gz(seq_text(file->place.file))) ||
         seq_fail(error, SEQ_BAD_DATA, "%s is not a WAV file, or is truncated", file->place.file);
}

static bool check_whole(SeqSoundFile *file, Signature signature, SeqError *error) {
  const char *name = file->place.file;
  if (signature == OGG_FILE) return seq_ogg_check_whole(&file->spool, name, error);
  if (signature == WAV_FILE)
    return seq_wav_check_whole(&file->spool, name,
                               (int64_t)sample_bytes(file->info.format) * file->info.channels,
                               file->info.frames, error);
  char log[4096] = "";
  if (file->handle) file->library->command(file->handle, SFC_GET_LOG_INFO, log, sizeof log);
  return seq_sound_check_log(log, name, error);
}

bool seq_sound_file_open(SeqSoundFile *file, const char *path, SeqError *error) {
  static SF_VIRTUAL_IO access = {measure, seek, read_bytes, NULL, tell};
  const char *name = file->place.file = seq_file_name(path);
  Signature signature = OTHER_FILE;
  if (!seq_spool_open(&file->spool, path, error) || !read_signature(file, &signature, error) ||
      !(file->library = seq_sound_library(error)))
    return false;
  file->handle = file->library->open_virtual(&access, SFM_READ, &file->info, file);
  if (!file->handle) file->info = (SF_INFO){0};
  // This may show a plainer cause than libsndfile gives.
  if (!check_whole(file, signature, error)) return false;
  if (!file->handle)
    return seq_fail(error, SEQ_BAD_DATA,
                    signature == OTHER_FILE ? "%s is damaged, or must first be converted to WAV or FLAC: %s"
                                            : "%s is truncated or damaged: %s",
                    name, file->library->strerror(NULL));
  // FLAC that was written to a pipe has no length, and MP3 need not have one.
  file->has_length =
      file->info.frames != SF_COUNT_MAX && (file->info.format & SF_FORMAT_TYPEMASK) != SF_FORMAT_MPEG;
  if (file->has_length && file->info.frames > SEQ_MAX_POSITIONS)
    return seq_fail(error, SEQ_BAD_DATA, "%s has %" PRId64 " samples, and the limit is %d", name,
                    file->info.frames, SEQ_MAX_POSITIONS);
  return true;
}

void seq_sound_file_release(SeqSoundFile *file) {
  if (file->handle) file->library->close(file->handle);
  seq_spool_release(&file->spool);
}

// Reading

static bool check_end(const SeqSoundFile *file, SeqError *error) {
  if (file->failure.status != SEQ_OK) {
    *error = file->failure;
    return false;
  }
  if (file->has_length)
    return seq_fail(error, SEQ_BAD_DATA,
                    "%s is truncated or damaged: it has fewer than its %" PRId64 " samples", file->place.file,
                    file->info.frames);
  return !file->library->error(file->handle) ||
         seq_fail(error, SEQ_BAD_DATA, "%s is truncated or damaged: %s", file->place.file,
                  file->library->strerror(file->handle));
}

bool seq_sound_file_read(SeqSoundFile *file, int64_t most, SeqBytes *samples, SeqError *error) {
  int64_t channels = file->info.channels, left = file->info.frames - file->position;
  if (file->has_length && most > left) most = left;
  samples->length = 0;
  if (!seq_bytes_reserve(samples, (size_t)(most * channels) * sizeof(float))) return seq_out_of_memory(error);
  if (file->has_ended) return true;
  float *numbers = samples->data;
  int64_t count = file->library->readf_float(file->handle, numbers, most);
  if (count < most && !check_end(file, error)) return false;
  for (int64_t i = 0; i < count * channels; i++)
    if (!isfinite(numbers[i]))
      return seq_fail_at(error, &file->place, NULL, "sample %" PRId64 " of channel %" PRId64 " is not finite",
                         file->position + (i / channels) + 1, (i % channels) + 1);
  samples->length = (size_t)(count * channels) * sizeof(float);
  file->position += count;
  file->has_ended = file->has_length ? count == left : count < most;
  return true;
}
