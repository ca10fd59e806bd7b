// A cell's equations hold for the step in time that they were trained on, so libsoxr brings each sound to
// that.
#include "formats/sound.h"

#include "formats/sound_file.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_RATE_RATIO = 256 }; // beyond it a header is damaged, or the file is no recording

struct SeqSound {
  SeqParser *parser;
  int32_t port, width;
  SeqSoundFile file;
  const SeqResamplingLibrary *library;
  soxr_t resampler; // NULL if the file has the port's rate
  SeqError *error;  // for the resampler's reading
  bool is_alone, has_failed, has_begun, has_ended;
  SeqBytes samples, resampled; // [frames, width]
  char path[];
};

static int64_t frames_a_part(const SeqSound *sound) { return 1 + (SEQ_PART_VALUES / sound->width); }

// Only of a source's first such sound, since a folder may hold thousands.
static void tell_once(const SeqParser *parser, bool *has_told, const SeqError *note) {
  if (!*has_told && parser->source.warn) parser->source.warn(note);
  *has_told = true;
}

// Channels

// A wider port is likelier to hold features than copies of a sound.
static bool check_channels(SeqSound *sound, SeqError *error) {
  SeqParser *parser = sound->parser;
  const char *name = sound->file.place.file, *port = parser->model->ports[sound->port].name;
  int channels = sound->file.info.channels;
  if (channels == sound->width) return true;
  if (sound->width > 1 && !(channels == 1 && sound->width == 2))
    return seq_fail(error, SEQ_BAD_DATA, "%s has %d channel%s, but `%s` is `series[%d]`", name, channels,
                    seq_plural(channels), port, sound->width);
  SeqError note;
  seq_error_set(&note, SEQ_OK, "%s has %d channel%s, and is %s for `%s`, as is any other like it", name,
                channels, seq_plural(channels), channels == 1 ? "repeated in two" : "mixed down to one",
                port);
  tell_once(parser, &parser->has_told_of_channels, &note);
  return true;
}

static void mix_down(SeqBytes *samples, size_t channels) {
  float *numbers = samples->data;
  samples->length /= channels;
  for (size_t frame = 0; frame < samples->length / sizeof(float); frame++) {
    double sum = 0;
    for (size_t i = 0; i < channels; i++) sum += numbers[(frame * channels) + i];
    numbers[frame] = (float)(sum / (double)channels);
  }
}

static bool repeat_mono(SeqBytes *samples) {
  if (!seq_bytes_reserve(samples, samples->length)) return false;
  float *numbers = samples->data;
  samples->length *= 2;
  for (size_t i = samples->length / sizeof(float); i-- > 0;) numbers[i] = numbers[i / 2];
  return true;
}

// Into `samples`, at the file's rate.
static bool read_frames(SeqSound *sound, int64_t most, SeqError *error) {
  int channels = sound->file.info.channels;
  if (!seq_sound_file_read(&sound->file, most, &sound->samples, error)) return false;
  if (channels > sound->width) mix_down(&sound->samples, (size_t)channels);
  return channels >= sound->width || repeat_mono(&sound->samples) || seq_out_of_memory(error);
}

// Rates

static size_t feed_resampler(void *context, soxr_in_t *samples, size_t most) {
  SeqSound *sound = context;
  sound->has_failed = !read_frames(sound, (int64_t)most, sound->error);
  *samples = sound->has_failed ? NULL : sound->samples.data;
  return sound->has_failed ? 0 : sound->samples.length / sizeof(float) / (size_t)sound->width;
}

// Sounds on one axis must match sample for sample, which those that were recorded at two rates do not.
static bool check_partners(const SeqSound *sound, SeqError *error) {
  const SeqModel *model = sound->parser->model;
  for (int32_t port = 0; port < model->port_count; port++) {
    const SeqSound *other = sound->parser->sounds[port];
    if (other && model->ports[port].axis == model->ports[sound->port].axis &&
        other->file.info.samplerate != sound->file.info.samplerate)
      return seq_fail(error, SEQ_BAD_DATA, "%s has a rate of %d Hz, but %s has %d Hz; resample one",
                      sound->file.place.file, sound->file.info.samplerate, other->file.place.file,
                      other->file.info.samplerate);
  }
  return true;
}

// That of the port, or else of another on its axis: from the weights, or else from the first sound.
static int32_t choose_rate(const SeqSound *sound) {
  const SeqParser *parser = sound->parser;
  const SeqPort *ports = parser->model->ports;
  int32_t rate = parser->units[sound->port].sample_rate;
  for (int32_t port = 0; !rate && port < parser->model->port_count; port++)
    if (ports[port].axis == ports[sound->port].axis)
      rate = parser->units[port].sample_rate ? parser->units[port].sample_rate
                                             : parser->traits.sample_rates[port];
  return rate ? rate : sound->file.info.samplerate;
}

// Gives NULL, or else why it cannot, which may lie in `scratch`.
static const char *start_resampler(SeqSound *sound, double from, double to, SeqError *scratch) {
  if (from > to * MOST_RATE_RATIO || to > from * MOST_RATE_RATIO) return "those are too far apart to convert";
  if (!(sound->library = seq_resampling_library(scratch))) return scratch->message;
  // The defaults are interleaved floats, 20 bits of precision and one thread.
  soxr_error_t flaw = NULL;
  sound->resampler = sound->library->create(from, to, (unsigned)sound->width, &flaw, NULL, NULL, NULL);
  return flaw ? flaw
              : sound->library->set_input_fn(sound->resampler, feed_resampler, sound,
                                             (size_t)frames_a_part(sound));
}

static bool settle_rate(SeqSound *sound, SeqError *error) {
  SeqParser *parser = sound->parser;
  const char *name = sound->file.place.file, *port = parser->model->ports[sound->port].name;
  int32_t own = sound->file.info.samplerate, rate = choose_rate(sound);
  parser->traits.sample_rates[sound->port] = rate;
  if (parser->is_training) parser->units[sound->port].sample_rate = rate;
  if (own == rate) return true;
  SeqError note;
  const char *obstacle = start_resampler(sound, own, rate, &note);
  if (obstacle)
    return seq_fail(error, SEQ_BAD_DATA, "%s has a rate of %d Hz, but `%s` has %d Hz, and %s", name, own,
                    port, rate, obstacle);
  seq_error_set(&note, SEQ_OK,
                "%s has a rate of %d Hz, and is converted to the %d Hz of `%s`, as is any other that differs",
                name, own, rate, port);
  tell_once(parser, &parser->has_told_of_rate, &note);
  return true;
}

// Into `resampled`.
static bool resample_part(SeqSound *sound, SeqError *error) {
  size_t wanted = (size_t)frames_a_part(sound), width = (size_t)sound->width, done = 0;
  sound->resampled.length = 0;
  if (!seq_bytes_reserve(&sound->resampled, wanted * width * sizeof(float))) return seq_out_of_memory(error);
  sound->error = error;
  while (done < wanted && !sound->has_ended) {
    size_t count = sound->library->output(sound->resampler, (float *)sound->resampled.data + (done * width),
                                          wanted - done);
    soxr_error_t flaw = sound->library->error(sound->resampler);
    if (sound->has_failed) return false;
    if (flaw) return seq_fail(error, SEQ_BAD_DATA, "cannot resample %s: %s", sound->file.place.file, flaw);
    done += count;
    sound->has_ended = count == 0;
  }
  sound->resampled.length = done * width * sizeof(float);
  return true;
}

// Sounds

// Not for an empty sound, whose header should not set the rate of all that follow.
static bool fit_to_port(SeqSound *sound, SeqError *error) {
  if (!check_partners(sound, error) || !check_channels(sound, error) || !settle_rate(sound, error))
    return false;
  sound->parser->traits.sample_bits[sound->port] = seq_sound_file_bits(&sound->file);
  sound->parser->sounds[sound->port] = sound;
  return true;
}

// Collections hold a few empty recordings, which should not stop the rest.
static bool accept_empty(const SeqSound *sound, SeqError *error) {
  const char *name = sound->file.place.file;
  char rate[32] = "";
  if (sound->resampler)
    (void)snprintf(rate, sizeof rate, " at %d Hz", sound->parser->traits.sample_rates[sound->port]);
  if (sound->is_alone) return seq_fail(error, SEQ_BAD_DATA, "%s holds no samples%s", name, rate);
  SeqError note;
  seq_error_set(&note, SEQ_OK, "%s holds no samples%s, and is read as a series of length 0", name, rate);
  if (sound->parser->source.warn) sound->parser->source.warn(&note);
  return true;
}

SeqSound *seq_sound_open(SeqParser *parser, int32_t port, const char *path, bool is_alone, SeqError *error) {
  const SeqPort *about = &parser->model->ports[port];
  if (about->kind != SEQ_PORT_SERIES) {
    seq_error_set(error, SEQ_BAD_DATA, "%s is a sound, which needs a `series`, but `%s` is `%s`",
                  seq_file_name(path), about->name, seq_port_kind_name(about->kind));
    return NULL;
  }
  size_t path_bytes = strlen(path) + 1;
  SeqSound *sound = calloc(1, sizeof *sound + path_bytes);
  if (!sound) {
    seq_out_of_memory(error);
    return NULL;
  }
  sound->parser = parser;
  sound->port = port;
  sound->width = about->width;
  sound->is_alone = is_alone;
  memcpy(sound->path, path, path_bytes);
  if (!seq_sound_file_open(&sound->file, sound->path, error) ||
      (sound->file.info.frames > 0 && !fit_to_port(sound, error))) {
    seq_sound_close(sound);
    return NULL;
  }
  return sound;
}

void seq_sound_close(SeqSound *sound) {
  if (!sound) return;
  sound->parser->sounds[sound->port] = NULL;
  if (sound->resampler) sound->library->delete(sound->resampler);
  seq_sound_file_release(&sound->file);
  seq_bytes_release(&sound->samples);
  seq_bytes_release(&sound->resampled);
  free(sound);
}

SeqRead seq_sound_next(SeqSound *sound, SeqCell *cell, SeqError *error) {
  if (sound->has_ended) return SEQ_READ_END;
  if (sound->resampler ? !resample_part(sound, error) : !read_frames(sound, frames_a_part(sound), error))
    return SEQ_READ_FAILED;
  if (!sound->resampler) sound->has_ended = sound->file.has_ended;
  const SeqBytes *part = sound->resampler ? &sound->resampled : &sound->samples;
  if (part->length == 0 && !sound->has_begun && !accept_empty(sound, error)) return SEQ_READ_FAILED;
  sound->has_begun = true;
  *cell = (SeqCell){.line = &sound->file.place,
                    .numbers = part->data,
                    .count = part->length / sizeof(float),
                    .is_sound = true};
  return sound->has_ended ? SEQ_READ_ONE : SEQ_READ_PART;
}

// As a port's own file

static void *open_file(SeqParser *parser, int32_t port, const char *path, int64_t *example_count,
                       SeqError *error) {
  parser->traits.is_one_sequence = true;
  *example_count = 1;
  return seq_sound_open(parser, port, path, true, error);
}

static SeqRead next_part(void *sound, SeqCell *cell, SeqError *error) {
  return seq_sound_next(sound, cell, error);
}
static void close_file(void *sound) { seq_sound_close(sound); }

const SeqFormat seq_wav_format = {{"wav", "wave"},
                                  .array = &(const SeqArrayFormat){open_file, next_part, close_file}};
