// WAV, through libsndfile, with the rate and the kind of samples that went in.
#include "formats/sound_library.h"
#include "writers/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const int64_t most_bytes = UINT32_MAX - 4096; // a file's length has 32 bits

typedef struct {
  const SeqSoundLibrary *library;
  SNDFILE *sound;
  int32_t bits;
  int64_t frames, clipped;
  SeqBytes samples;
} File;

static void close_file(void *state) {
  File *file = state;
  if (file->sound) file->library->close(file->sound);
  seq_bytes_release(&file->samples);
  free(file);
}

static bool check(const SeqWriter *writer, SeqError *error) {
  const SeqPort *port = seq_written_port(writer);
  if (port->kind != SEQ_PORT_SERIES)
    return seq_cannot_write(writer, error, "a sound is a `series`, but `%s` is `%s`", port->name,
                            seq_port_kind_name(port->kind));
  return seq_sound_library(error) && seq_writer_check_seeks(writer, error);
}

// That of the input which the output lies along, or else what the output or any input was trained on.
static int32_t choose_rate(const SeqWriter *writer, int32_t *bits) {
  const int32_t *rates = writer->traits->sample_rates;
  int32_t axis = seq_written_port(writer)->axis;
  *bits = rates && rates[axis] ? writer->traits->sample_bits[axis] : SEQ_FLOAT_SAMPLES;
  if (rates && rates[axis]) return rates[axis];
  for (int32_t port = seq_output_port(writer->vocabularies->model); port >= 0; port--) {
    if (writer->vocabularies->units[port].sample_rate) return writer->vocabularies->units[port].sample_rate;
    if (rates && rates[port]) return rates[port];
  }
  return 0;
}

static bool open_file(SeqWriter *writer, SeqError *error) {
  File *file = writer->state = calloc(1, sizeof *file);
  if (!file) return seq_out_of_memory(error);
  SF_INFO info = {.samplerate = choose_rate(writer, &file->bits),
                  .channels = seq_written_port(writer)->width};
  if (!info.samplerate)
    return seq_cannot_write(writer, error,
                            "a sound needs a rate, and neither the input nor the training data was WAV");
  info.format = SF_FORMAT_WAV | (file->bits == 16   ? SF_FORMAT_PCM_16
                                 : file->bits == 24 ? SF_FORMAT_PCM_24
                                 : file->bits == 32 ? SF_FORMAT_PCM_32
                                                    : SF_FORMAT_FLOAT);
  if (!(file->library = seq_sound_library(error))) return false;
  file->sound = file->library->open_fd(fileno(writer->stream), SFM_WRITE, &info, SF_FALSE);
  if (!file->sound) return seq_cannot_write(writer, error, "%s", file->library->strerror(NULL));
  // That chunk holds the time of day, so no two runs would give the same bytes.
  file->library->command(file->sound, SFC_SET_ADD_PEAK_CHUNK, NULL, SF_FALSE);
  return true;
}

// libsndfile reads a sample as n / 32768 but writes x * 32767, which would not give back what was read. So
// samples are rounded here, and it gets whole numbers, of which it keeps the high bits.
static void convert(File *file, const float *numbers, size_t count) {
  double scale = ldexp(1, file->bits - 1);
  for (size_t i = 0; i < count; i++) {
    file->clipped += fabsf(numbers[i]) > 1;
    float number = fmaxf(-1, fminf(1, numbers[i]));
    if (file->bits == SEQ_FLOAT_SAMPLES)
      ((float *)file->samples.data)[i] = number;
    else
      ((int *)file->samples.data)[i] = (int)ldexp(fmin(rint(number * scale), scale - 1), 32 - file->bits);
  }
}

static bool check_answer(const SeqWriter *writer, const File *file, const SeqAnswer *answer,
                         SeqError *error) {
  bool is_cut = writer->source.cut.segment && !writer->source.cut.horizon;
  if (is_cut ? answer->rows.first != file->frames : writer->example > 0)
    return seq_cannot_write(writer, error,
                            "a sound is one sequence, but there are several%s; .npy and .csv take those",
                            is_cut ? ", or its segments do not meet end to end" : "");
  int64_t width = seq_written_port(writer)->width;
  for (int64_t i = 0; i < answer->output.length * width; i++)
    if (isnan(answer->output.numbers[i]))
      return seq_fail(error, SEQ_NOT_FINITE, "sample %" PRId64 " of the output is not a number",
                      file->frames + (i / width) + 1);
  return (file->frames + answer->output.length) * width * (file->bits > 0 ? file->bits / 8 : 4) <=
             most_bytes ||
         seq_cannot_write(writer, error, "a WAV file holds at most 4 GiB");
}

static bool add(SeqWriter *writer, const SeqAnswer *answer, SeqError *error) {
  if ((!writer->state && !open_file(writer, error)) || !check_answer(writer, writer->state, answer, error))
    return false;
  File *file = writer->state;
  sf_count_t frames = answer->output.length;
  size_t count = (size_t)frames * (size_t)seq_written_port(writer)->width;
  if (!seq_bytes_reserve(&file->samples, count * sizeof(float))) return seq_out_of_memory(error);
  convert(file, answer->output.numbers, count);
  file->frames += frames;
  return (file->bits == SEQ_FLOAT_SAMPLES
              ? file->library->writef_float(file->sound, file->samples.data, frames)
              : file->library->writef_int(file->sound, file->samples.data, frames)) == frames ||
         seq_cannot_write(writer, error, "%s", strerror(errno));
}

static bool finish(SeqWriter *writer, SeqError *error) {
  if (!writer->state && !open_file(writer, error)) return false;
  File *file = writer->state;
  int failure = file->library->close(file->sound);
  file->sound = NULL;
  if (failure) return seq_cannot_write(writer, error, "%s", strerror(errno));
  if (file->clipped == 0 || !writer->source.warn) return true;
  SeqError doubt;
  seq_error_set(&doubt, SEQ_BAD_DATA, "clipped %" PRId64 " sample%s of %s to the range from -1 to 1",
                file->clipped, seq_plural(file->clipped), writer->name);
  writer->source.warn(&doubt);
  return true;
}

const SeqOutputFormat seq_wav_output = {&seq_wav_format, .check = check, .add = add, .finish = finish,
                                        .free_state = close_file};
