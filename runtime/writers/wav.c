// WAV, through libsndfile, with the rate and the kind of samples that went in. Whole samples cannot lie
// beyond 1, so they are held back until the end, and a sound that goes beyond is written as floats.
#include "formats/shared_libraries.h"
#include "writers/writer.h"

#include "io/spool.h"
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const int64_t most_bytes = UINT32_MAX - 4096; // a file's length has 32 bits

typedef struct {
  const SeqSoundLibrary *library;
  SNDFILE *sound;
  int32_t rate, bits;
  int64_t channels, frames;
  float peak;
  SeqSpool held; // of floats
  SeqBytes samples;
} WavOutput;

static void close_file(void *state) {
  WavOutput *file = state;
  if (file->sound) file->library->close(file->sound);
  seq_spool_release(&file->held);
  seq_bytes_release(&file->samples);
  free(file);
}

static bool check(const SeqWriter *writer, SeqError *error) {
  const SeqPort *port = seq_only_output(writer);
  if (!seq_writer_check_one_output(writer, error)) return false;
  if (port->level_count)
    return seq_cannot_write(writer, error,
                            "a sound has no place for the quantiles of `%s`; .npy and .csv have", port->name);
  if (port->kind != SEQ_PORT_SERIES)
    return seq_cannot_write(writer, error, "a sound is a `series`, but `%s` is `%s`", port->name,
                            seq_port_kind_name(port->kind));
  return seq_sound_library(error) && seq_writer_check_seeks(writer, error);
}

// That of the input which the output lies along, or else what the output or any input was trained on.
static int32_t choose_rate(const SeqWriter *writer, int32_t *bits) {
  const int32_t *rates = writer->traits->sample_rates;
  int32_t axis = seq_only_output(writer)->axis;
  *bits = rates && rates[axis] ? writer->traits->sample_bits[axis] : SEQ_FLOAT_SAMPLES;
  if (rates && rates[axis]) return rates[axis];
  for (int32_t port = writer->vocabularies->model->input_count; port >= 0; port--) {
    if (writer->vocabularies->units[port].sample_rate) return writer->vocabularies->units[port].sample_rate;
    if (rates && rates[port]) return rates[port];
  }
  return 0;
}

static bool open_sound(const SeqWriter *writer, WavOutput *file, SeqError *error) {
  SF_INFO info = {.samplerate = file->rate, .channels = (int)file->channels};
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

static bool open_file(SeqWriter *writer, SeqError *error) {
  WavOutput *file = writer->state = calloc(1, sizeof *file);
  if (!file) return seq_out_of_memory(error);
  file->channels = seq_only_output(writer)->width;
  if (!(file->rate = choose_rate(writer, &file->bits)))
    return seq_cannot_write(writer, error,
                            "a sound needs a rate, and neither the input nor the training data was one");
  return file->bits != SEQ_FLOAT_SAMPLES || open_sound(writer, file, error);
}

// libsndfile reads a sample as n / 32768 but writes x * 32767, which would not give back what was read. So
// samples are rounded here, and it gets whole numbers, of which it keeps the high bits.
static bool round_samples(WavOutput *file, const float *numbers, size_t count) {
  if (!seq_bytes_reserve(&file->samples, count * sizeof(int))) return false;
  double scale = ldexp(1, file->bits - 1);
  for (size_t i = 0; i < count; i++)
    ((int *)file->samples.data)[i] = (int)ldexp(fmin(rint(numbers[i] * scale), scale - 1), 32 - file->bits);
  return true;
}

static bool write_samples(const SeqWriter *writer, const float *numbers, int64_t frames, SeqError *error) {
  WavOutput *file = writer->state;
  bool is_whole = file->bits != SEQ_FLOAT_SAMPLES;
  if (is_whole && !round_samples(file, numbers, (size_t)(frames * file->channels)))
    return seq_out_of_memory(error);
  return (is_whole ? file->library->writef_int(file->sound, file->samples.data, frames)
                   : file->library->writef_float(file->sound, numbers, frames)) == frames ||
         seq_cannot_write(writer, error, "%s", strerror(errno));
}

static bool check_size(const SeqWriter *writer, const WavOutput *file, SeqError *error) {
  int64_t sample_bytes = file->bits == SEQ_FLOAT_SAMPLES || file->peak > 1 ? 4 : file->bits / 8;
  return file->frames * file->channels * sample_bytes <= most_bytes ||
         seq_cannot_write(writer, error, "a WAV file holds at most 4 GiB");
}

static bool check_answer(const SeqWriter *writer, const WavOutput *file, const SeqAnswer *answer,
                         SeqError *error) {
  bool is_cut = writer->source.cut.segment && !writer->source.cut.horizon;
  if (is_cut ? answer->rows.first != file->frames : writer->example > 0)
    return seq_cannot_write(writer, error,
                            "a sound is one sequence, but there are several%s; .npy and .csv take those",
                            is_cut ? ", or its segments do not meet end to end" : "");
  for (int64_t i = 0; i < answer->hypothesis->output.length * file->channels; i++)
    if (!isfinite(answer->hypothesis->output.numbers[i]))
      return seq_fail(error, SEQ_NOT_FINITE, "sample %" PRId64 " of the output is not finite",
                      file->frames + (i / file->channels) + 1);
  return true;
}

static bool add(SeqWriter *writer, const SeqAnswer *answer, SeqError *error) {
  if ((!writer->state && !open_file(writer, error)) || !check_answer(writer, writer->state, answer, error))
    return false;
  WavOutput *file = writer->state;
  const float *numbers = answer->hypothesis->output.numbers;
  size_t count = (size_t)(answer->hypothesis->output.length * file->channels);
  for (size_t i = 0; i < count; i++) file->peak = fmaxf(file->peak, fabsf(numbers[i]));
  file->frames += answer->hypothesis->output.length;
  return check_size(writer, file, error) &&
         (file->sound ? write_samples(writer, numbers, answer->hypothesis->output.length, error)
                      : seq_spool_append(&file->held, numbers, count * sizeof *numbers, error));
}

static bool write_piece(void *numbers, size_t length, void *context, SeqError *error) {
  const SeqWriter *writer = context;
  return write_samples(writer, numbers, (int64_t)length / seq_position_bytes(seq_only_output(writer)), error);
}

static bool write_held(SeqWriter *writer, WavOutput *file, SeqError *error) {
  if (file->peak > 1) {
    SeqError note;
    seq_error_set(&note, SEQ_OK, "%s holds floats, since it reaches %.7g and samples of %d bits end at 1",
                  writer->name, file->peak, file->bits);
    if (writer->source.warn) writer->source.warn(&note);
    file->bits = SEQ_FLOAT_SAMPLES;
  }
  return open_sound(writer, file, error) &&
         seq_spool_visit(&file->held, (SeqSpan){0, seq_spool_length(&file->held)},
                         (size_t)file->channels * sizeof(float), false, write_piece, writer, error);
}

static bool finish(SeqWriter *writer, SeqError *error) {
  if (!writer->state && !open_file(writer, error)) return false;
  WavOutput *file = writer->state;
  if (!file->sound && !write_held(writer, file, error)) return false;
  int failure = file->library->close(file->sound);
  file->sound = NULL;
  return !failure || seq_cannot_write(writer, error, "%s", strerror(errno));
}

const SeqOutputFormat seq_wav_output = {&seq_wav_format, .check = check, .add = add, .finish = finish,
                                        .free_state = close_file};
