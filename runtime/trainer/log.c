#include "trainer/log.h"

#include "common/json.h"
#include "common/lock.h"
#include "train/metrics.h"
#include "trainer/loss_notes.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define NOTE_FIELDS "{s:I, s:I, s:I, s:I, s:f, s:f, s:f}"

enum { SUMMED_BYTES = 512 };

// Of the bytes before `length`. They hold timings, so no other run's log has them.
static uint32_t sum_last_bytes(const SeqTrainingLog *log) {
  unsigned char bytes[SUMMED_BYTES];
  int64_t count = log->length < SUMMED_BYTES ? log->length : SUMMED_BYTES;
  ssize_t found = pread(fileno(log->stream), bytes, (size_t)count, log->length - count);
  return found == count ? (uint32_t)crc32(0, bytes, (unsigned)count) : 0;
}

static bool cut_back(SeqTrainingLog *log, int64_t size, bool *is_foreign) {
  if (sum_last_bytes(log) == log->checksum) return ftruncate(fileno(log->stream), log->length) == 0;
  if (size > 0) {
    *is_foreign = true;
    char last = 0;
    if (pread(fileno(log->stream), &last, 1, size - 1) != 1) return false;
    if (last != '\n' && write(fileno(log->stream), "\n", 1) != 1) return false;
    size += last != '\n';
  }
  log->length = size;
  log->checksum = sum_last_bytes(log);
  return true;
}

bool seq_log_open(SeqTrainingLog *log, const char *path, FILE *stream, bool *is_foreign, SeqError *error) {
  struct stat file = {.st_mode = S_IFREG};
  log->is_borrowed = stream;
  log->is_file = !stream && (stat(path, &file) != 0 || S_ISREG(file.st_mode));
  log->path = path;
  log->stream = stream ? stream : fopen(path, log->is_file ? "a+e" : "ae");
  if (log->stream && log->is_file && !seq_lock_descriptor(fileno(log->stream), path, error)) return false;
  return (log->stream && (!log->is_file || cut_back(log, file.st_size, is_foreign))) ||
         seq_fail(error, SEQ_BAD_FILE, "cannot write %s: %s", log->path, strerror(errno));
}

void seq_log_close(SeqTrainingLog *log) {
  if (log->stream && !log->is_borrowed) fclose(log->stream);
}

static SeqDigest digest_weights(SeqUpdater *updater) {
  SeqWeights view = *updater->shards->weights;
  view.values = seq_updater_result(updater);
  return seq_weights_digest(&view);
}

void seq_log_add(SeqTrainingLog *log, SeqUpdater *updater, const SeqUpdate *update, double seconds) {
  if (!*log->run.text) log->latest = log->run = digest_weights(updater);
  log->updates++;
  log->clipped += update->is_clipped;
  seq_add_loss(&log->loss, &update->loss);
  log->rate = update->rate;
  log->norm_sum += update->norm;
  log->largest_norm = fmax(log->largest_norm, update->norm);
  log->positions += update->positions;
  log->seconds += seconds;
}

static json_t *make_line(const SeqTrainingLog *log, const SeqUpdater *updater,
                         const SeqValidation *validation) {
  json_t *line = json_pack("{s:I, s:f}", "update", (json_int_t)seq_updates_done(updater), "epoch",
                           seq_batcher_epochs_done(&updater->batcher));
  if (log->updates > 0)
    // clang-format off
    json_object_update_new(line, json_pack("{s:f, s:f, s:f, s:f, s:f, s:o}",
        "loss", seq_loss_mean(&log->loss),
        "rate", log->rate,
        "gradient_norm", log->norm_sum / (double)log->updates,
        "max_gradient_norm", log->largest_norm,
        "clipped", (double)log->clipped / (double)log->updates,
        "positions_per_second", json_finite((double)log->positions / log->seconds)));
  // clang-format on
  const SeqModel *model = updater->shards->weights->model;
  if ((log->updates > 0 && !seq_put_loss_terms(line, "loss", model, &log->loss, false)) ||
      (validation && !seq_put_loss_terms(line, "valid_loss", model, &validation->terms, false))) {
    json_decref(line);
    return NULL;
  }
  if (!validation) return line;
  char name[32];
  snprintf(name, sizeof name, "valid_%s", seq_setting_choices(SEQ_SETTING_METRIC)[validation->metric]);
  json_object_set_new(line, "valid_loss", json_finite(validation->loss));
  json_object_set_new(line, name, json_finite(validation->figure));
  json_object_set_new(line, "best", json_boolean(validation->is_best));
  return line;
}

// Takes over the line, which is NULL if memory ran out. It goes out at once, as the log may be watched.
static bool write_line(const SeqTrainingLog *log, json_t *line, SeqError *error) {
  char *text = line ? json_dumps(line, JSON_REAL_PRECISION(9)) : NULL;
  json_decref(line);
  if (!text) return seq_out_of_memory(error);
  fprintf(log->stream, "%s\n", text);
  free(text);
  return (fflush(log->stream) == 0 && !ferror(log->stream)) ||
         seq_fail(error, SEQ_BAD_FILE, "cannot write %s: %s", log->path, strerror(errno));
}

bool seq_log_write(SeqTrainingLog *log, SeqUpdater *updater, const SeqValidation *validation,
                   SeqError *error) {
  if (log->stream && (log->updates > 0 || validation)) {
    log->latest = digest_weights(updater);
    if (!*log->run.text) log->run = log->latest; // a run of no updates
    json_t *line = make_line(log, updater, validation);
    json_object_update_new(line, json_pack("{s:s, s:s}", "run", log->run.text, "weights", log->latest.text));
    if (!write_line(log, line, error)) return false;
    if (log->is_file) {
      log->length = ftello(log->stream);
      log->checksum = sum_last_bytes(log);
    }
  }
  *log = (SeqTrainingLog){log->stream, log->path,     log->is_file, log->is_borrowed,
                          log->length, log->checksum, log->run,     .latest = log->latest};
  return true;
}

json_t *seq_log_note(const SeqTrainingLog *log) {
  json_t *note =
      json_pack(NOTE_FIELDS, "length", (json_int_t)log->length, "checksum", (json_int_t)log->checksum,
                "updates", (json_int_t)log->updates, "clipped", (json_int_t)log->clipped, "rate", log->rate,
                "norms", log->norm_sum, "largest", log->largest_norm);
  if (seq_note_loss(note, &log->loss) &&
      json_object_update_new(note,
                             json_pack("{s:s, s:s}", "run", log->run.text, "latest", log->latest.text)) == 0)
    return note;
  json_decref(note);
  return NULL;
}

bool seq_log_recall(SeqTrainingLog *log, json_t *note) {
  json_int_t length = 0, checksum = 0, updates = 0, clipped = 0;
  if (json_unpack(note, NOTE_FIELDS, "length", &length, "checksum", &checksum, "updates", &updates, "clipped",
                  &clipped, "rate", &log->rate, "norms", &log->norm_sum, "largest",
                  &log->largest_norm) != 0 ||
      !seq_recall_loss(note, &log->loss))
    return false;
  log->run = seq_digest_from(json_string_value(json_object_get(note, "run")));
  log->latest = seq_digest_from(json_string_value(json_object_get(note, "latest")));
  log->length = length;
  log->checksum = (uint32_t)checksum;
  log->updates = updates;
  log->clipped = clipped;
  return length >= 0;
}
