#include "cli/training_log.h"

#include "cli/print.h"

#include <errno.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOTE_FIELDS "{s:I, s:I, s:I, s:f, s:I, s:f, s:f, s:f}"

bool log_open(TrainingLog *log, const char *path, SeqError *error) {
  bool is_output = strcmp(path, "-") == 0;
  log->path = is_output ? "standard output" : path;
  log->stream = is_output ? stdout : fopen(path, "ae");
  struct stat file;
  bool ok = log->stream && fstat(fileno(log->stream), &file) == 0;
  if (ok && !is_output && S_ISREG(file.st_mode)) {
    if (file.st_size < log->length) log->length = file.st_size;
    ok = ftruncate(fileno(log->stream), log->length) == 0;
  }
  return ok || seq_fail(error, SEQ_BAD_FILE, "cannot write %s: %s", log->path, strerror(errno));
}

void log_close(TrainingLog *log) {
  if (log->stream && log->stream != stdout) fclose(log->stream);
}

void log_add(TrainingLog *log, const SeqUpdate *update, double seconds) {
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

bool log_write(TrainingLog *log, const SeqTrainer *trainer, const Verdict *verdict, SeqError *error) {
  if (log->stream && (log->updates > 0 || verdict)) {
    if (!print_json_line(log->stream, make_line(log, trainer, verdict), error) ||
        !flush_results(log->stream, log->path, error))
      return false;
    off_t length = ftello(log->stream);
    if (length > 0) log->length = length;
  }
  *log = (TrainingLog){.stream = log->stream, .path = log->path, .length = log->length};
  return true;
}

json_t *log_note(const TrainingLog *log) {
  return json_pack(NOTE_FIELDS, "length", (json_int_t)log->length, "updates", (json_int_t)log->updates,
                   "clipped", (json_int_t)log->clipped, "loss", log->loss.sum, "terms",
                   (json_int_t)log->loss.terms, "rate", log->rate, "norms", log->norm_sum, "largest",
                   log->largest_norm);
}

bool log_recall(TrainingLog *log, json_t *note) {
  json_int_t length = 0, updates = 0, clipped = 0, terms = 0;
  if (json_unpack(note, NOTE_FIELDS, "length", &length, "updates", &updates, "clipped", &clipped, "loss",
                  &log->loss.sum, "terms", &terms, "rate", &log->rate, "norms", &log->norm_sum, "largest",
                  &log->largest_norm) != 0)
    return false;
  log->length = length;
  log->updates = updates;
  log->clipped = clipped;
  log->loss.terms = terms;
  return length >= 0;
}
