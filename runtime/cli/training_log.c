#include "cli/training_log.h"

#include "cli/print.h"
#include "common/lock.h"

#include <errno.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define NOTE_FIELDS "{s:I, s:I, s:I, s:I, s:f, s:o, s:f, s:f, s:f}"

enum { SUMMED_BYTES = 512 };

// Of the bytes before `length`. They hold timings, so no other run's log has them.
static uint32_t sum_last_bytes(const TrainingLog *log) {
  unsigned char bytes[SUMMED_BYTES];
  int64_t count = log->length < SUMMED_BYTES ? log->length : SUMMED_BYTES;
  ssize_t found = pread(fileno(log->stream), bytes, (size_t)count, log->length - count);
  return found == count ? (uint32_t)crc32(0, bytes, (unsigned)count) : 0;
}

static bool cut_back(TrainingLog *log, int64_t size) {
  if (sum_last_bytes(log) == log->checksum) return ftruncate(fileno(log->stream), log->length) == 0;
  if (size > 0) {
    print_doubt("%s is not the log that this run had, so the run's lines go after what it holds", log->path);
    char last = 0;
    if (pread(fileno(log->stream), &last, 1, size - 1) != 1) return false;
    if (last != '\n' && write(fileno(log->stream), "\n", 1) != 1) return false;
    size += last != '\n';
  }
  log->length = size;
  log->checksum = sum_last_bytes(log);
  return true;
}

bool log_open(TrainingLog *log, const char *path, SeqError *error) {
  bool is_output = strcmp(path, "-") == 0;
  struct stat file = {.st_mode = S_IFREG};
  log->is_file = !is_output && (stat(path, &file) != 0 || S_ISREG(file.st_mode));
  log->path = is_output ? "standard output" : path;
  log->stream = is_output ? stdout : fopen(path, log->is_file ? "a+e" : "ae");
  if (log->stream && log->is_file && !seq_lock_descriptor(fileno(log->stream), path, error)) return false;
  return (log->stream && (!log->is_file || cut_back(log, file.st_size))) ||
         seq_fail(error, SEQ_BAD_FILE, "cannot write %s: %s", log->path, strerror(errno));
}

void log_close(TrainingLog *log) {
  if (log->stream && log->stream != stdout) fclose(log->stream);
}

static SeqDigest digest_weights(SeqTrainer *trainer) {
  SeqWeights view = *trainer->shards->weights;
  view.values = seq_trainer_result(trainer);
  return seq_weights_digest(&view);
}

void log_add(TrainingLog *log, SeqTrainer *trainer, const SeqUpdate *update, double seconds) {
  if (!*log->run.text) log->latest = log->run = digest_weights(trainer);
  log->updates++;
  log->clipped += update->is_clipped;
  log->loss = seq_loss_plus(log->loss, update->loss);
  log->rate = update->rate;
  log->norm_sum += update->norm;
  log->largest_norm = fmax(log->largest_norm, update->norm);
  log->positions += update->positions;
  log->seconds += seconds;
}

static json_t *make_line(const TrainingLog *log, const SeqTrainer *trainer, const Verdict *verdict) {
  json_t *line = json_pack("{s:I, s:f}", "update", (json_int_t)seq_updates_done(trainer), "epoch",
                           seq_batcher_epochs_done(&trainer->batcher));
  if (log->updates > 0)
    // clang-format off
    json_object_update_new(line, json_pack("{s:f, s:f, s:f, s:f, s:f, s:o}",
        "loss", seq_loss_mean(log->loss),
        "rate", log->rate,
        "gradient_norm", log->norm_sum / (double)log->updates,
        "max_gradient_norm", log->largest_norm,
        "clipped", (double)log->clipped / (double)log->updates,
        "positions_per_second", json_finite((double)log->positions / log->seconds)));
  // clang-format on
  if (!verdict) return line;
  char name[32];
  snprintf(name, sizeof name, "valid_%s", seq_setting_choices(SEQ_SETTING_METRIC)[verdict->metric]);
  json_object_set_new(line, "valid_loss", json_finite(verdict->loss));
  json_object_set_new(line, name, json_finite(verdict->figure));
  json_object_set_new(line, "best", json_boolean(verdict->is_best));
  return line;
}

bool log_write(TrainingLog *log, SeqTrainer *trainer, const Verdict *verdict, SeqError *error) {
  if (log->stream && (log->updates > 0 || verdict)) {
    log->latest = digest_weights(trainer);
    if (!*log->run.text) log->run = log->latest; // a run of no updates
    json_t *line = make_line(log, trainer, verdict);
    json_object_update_new(line, json_pack("{s:s, s:s}", "run", log->run.text, "weights", log->latest.text));
    if (!print_json_line(log->stream, line, error) || !flush_results(log->stream, log->path, error))
      return false;
    if (log->is_file) {
      log->length = ftello(log->stream);
      log->checksum = sum_last_bytes(log);
    }
  }
  *log = (TrainingLog){log->stream,   log->path, log->is_file,         log->length,
                       log->checksum, log->run,  .latest = log->latest};
  return true;
}

json_t *log_note(const TrainingLog *log) {
  json_t *note = json_pack(
      NOTE_FIELDS, "length", (json_int_t)log->length, "checksum", (json_int_t)log->checksum, "updates",
      (json_int_t)log->updates, "clipped", (json_int_t)log->clipped, "loss", log->loss.sum, "terms",
      json_real(log->loss.terms), "rate", log->rate, "norms", log->norm_sum, "largest", log->largest_norm);
  if (json_object_update_new(note,
                             json_pack("{s:s, s:s}", "run", log->run.text, "latest", log->latest.text)) == 0)
    return note;
  json_decref(note);
  return NULL;
}

bool log_recall(TrainingLog *log, json_t *note) {
  json_int_t length = 0, checksum = 0, updates = 0, clipped = 0;
  json_t *terms = NULL;
  if (json_unpack(note, NOTE_FIELDS, "length", &length, "checksum", &checksum, "updates", &updates, "clipped",
                  &clipped, "loss", &log->loss.sum, "terms", &terms, "rate", &log->rate, "norms",
                  &log->norm_sum, "largest", &log->largest_norm) != 0 ||
      !json_is_number(terms))
    return false;
  log->run = seq_digest_from(json_string_value(json_object_get(note, "run")));
  log->latest = seq_digest_from(json_string_value(json_object_get(note, "latest")));
  log->length = length;
  log->checksum = (uint32_t)checksum;
  log->updates = updates;
  log->clipped = clipped;
  log->loss.terms = json_number_value(terms);
  return length >= 0;
}
