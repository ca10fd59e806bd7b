// Finds the run of the report's weights in a training log, and thins its curves to as many points as a figure
// can show.
#include "common/json.h"
#include "io/lines.h"
#include "report/report.h"
#include "weights/safetensors.h"
#include "weights/weights_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_POINTS = 1000, MOST_CURVES = 16 + (2 * SEQ_MAX_LOSSES) };

// A point stands for `span` lines, and the last for `filled` of them.
typedef struct {
  char name[256];
  double updates[MOST_POINTS], values[MOST_POINTS];
  int32_t count;
  int64_t span, filled;
} Curve;

typedef struct {
  Curve *curves; // [MOST_CURVES]
  int32_t count;
  SeqDigest name; // empty if its lines have no digests
  double last_update, best_update;
  double own_update;   // of the line that has the report's weights
  bool is_own;         // the run that saved them
  bool has_plain_line; // one with no digests, which may be that of any weights
} LoggedRun;

typedef struct {
  SeqDigest weights, last_logged; // what the report's weights are known by
  LoggedRun run;                  // that is being read
  json_t *report;
  bool has_lines, has_own_run;
} Log;

static double merge(const Curve *curve, double earlier, double later, double later_share) {
  return strcmp(curve->name, "max_gradient_norm") ? earlier + (later - earlier) * later_share
                                                  : fmax(earlier, later);
}

static void add_point(Curve *curve, double update, double value) {
  if (curve->filled == curve->span && curve->count == MOST_POINTS) {
    curve->count /= 2;
    curve->filled = curve->span *= 2;
    for (int32_t i = 0; i < curve->count; i++) {
      curve->updates[i] = curve->updates[2 * i + 1];
      curve->values[i] = merge(curve, curve->values[2 * i], curve->values[2 * i + 1], 0.5);
    }
  }
  if (curve->filled == curve->span) {
    curve->values[curve->count++] = value;
    curve->filled = 0;
  }
  int32_t last = curve->count - 1;
  curve->updates[last] = update;
  curve->values[last] = merge(curve, curve->values[last], value, 1 / (double)++curve->filled);
}

static bool is_drawn(const char *key) {
  return !strcmp(key, "loss") || !strcmp(key, "rate") || strstr(key, "gradient_norm") ||
         !strncmp(key, "loss.", strlen("loss.")) || !strncmp(key, "valid_", strlen("valid_"));
}

static Curve *find_curve(LoggedRun *run, const char *name) {
  for (int32_t i = 0; i < run->count; i++)
    if (!strcmp(run->curves[i].name, name)) return &run->curves[i];
  if (run->count == MOST_CURVES || strlen(name) >= sizeof run->curves->name) return NULL;
  Curve *curve = &run->curves[run->count++];
  curve->count = 0;
  curve->span = curve->filled = 1;
  memcpy(curve->name, name, strlen(name) + 1);
  return curve;
}

static bool add_curve(json_t *curves, const Curve *curve, SeqError *error) {
  json_t *points = json_array();
  bool ok = seq_put(curves, curve->name, points, error);
  for (int32_t i = 0; ok && i < curve->count; i++)
    ok = seq_append(
        points,
        json_pack("[Io]", (json_int_t)fmin(fabs(curve->updates[i]), 0x1p53), json_finite(curve->values[i])),
        error);
  return ok;
}

static void begin_run(LoggedRun *run) {
  run->count = 0;
  run->name = (SeqDigest){0};
  run->best_update = run->own_update = NAN;
  run->is_own = run->has_plain_line = false;
}

// Of several runs in a file, the last that saved the weights is drawn, or else the last that may have.
static bool end_run(Log *log, SeqError *error) {
  const LoggedRun *run = &log->run;
  log->has_lines |= run->count > 0;
  if (!run->count || !(run->is_own || (run->has_plain_line && !log->has_own_run))) return true;
  log->has_own_run |= run->is_own;
  json_t *curves = json_object();
  bool ok = seq_put(log->report, "log",
                    json_pack("{so so so sb}", "curves", curves, "best_update", json_finite(run->best_update),
                              "weights_update", json_finite(run->own_update), "is_checked", run->is_own),
                    error);
  for (int32_t i = 0; ok && i < run->count; i++) ok = add_curve(curves, &run->curves[i], error);
  return ok;
}

static bool is_same(SeqDigest a, SeqDigest b) { return *a.text && !strcmp(a.text, b.text); }

static bool add_entry(Log *log, json_t *entry, double update, SeqError *error) {
  LoggedRun *run = &log->run;
  SeqDigest name = seq_digest_from(json_string_value(json_object_get(entry, "run"))),
            weights = seq_digest_from(json_string_value(json_object_get(entry, "weights")));
  if (update < run->last_update || (*run->name.text && !is_same(name, run->name))) {
    if (!end_run(log, error)) return false;
    begin_run(run);
  }
  run->name = name;
  run->last_update = update;
  run->has_plain_line |= !*weights.text;
  run->is_own |=
      is_same(weights, log->weights) || is_same(weights, log->last_logged) || is_same(name, log->last_logged);
  if (is_same(weights, log->weights)) run->own_update = update;
  if (json_is_true(json_object_get(entry, "best"))) run->best_update = update;
  const char *key = NULL;
  json_t *value = NULL;
  json_object_foreach(entry, key, value) {
    Curve *curve = json_is_number(value) && is_drawn(key) ? find_curve(run, key) : NULL;
    if (curve) add_point(curve, update, json_number_value(value));
  }
  return true;
}

// Lines that are not JSON's objects are passed over, as progress may have been printed to the same file. The
// last may be unfinished, as the run may still be writing it.
static bool read_log(Log *log, const char *path, void (*warn)(const SeqError *doubt), SeqError *error) {
  SeqLines *lines = seq_lines_open(path, NULL, false, error);
  SeqLine line;
  SeqRead read = SEQ_READ_ONE;
  int64_t damaged = 0;
  bool ok = lines;
  while (ok && (read = seq_lines_next(lines, true, &line, error)) != SEQ_READ_END &&
         read != SEQ_READ_FAILED) {
    if (!line.text.length || line.text.start[0] != '{') continue;
    json_t *entry = json_loadb(line.text.start, line.text.length, 0, NULL);
    const json_t *update = json_object_get(entry, "update");
    ok = (!damaged ||
          seq_fail(error, SEQ_BAD_DATA, "line %" PRId64 " of %s is damaged; delete it, or leave out --log",
                   damaged, seq_file_name(path))) &&
         (!json_is_number(update) || add_entry(log, entry, json_number_value(update), error));
    if (!entry) damaged = line.number;
    json_decref(entry);
  }
  if (lines) seq_lines_close(lines);
  if (!ok || read != SEQ_READ_END) return false;
  if (damaged) {
    SeqError doubt;
    seq_error_set(&doubt, SEQ_DOUBTFUL_DATA,
                  "%s breaks off in line %" PRId64 ", so the curves end before that", seq_file_name(path),
                  damaged);
    warn(&doubt);
  }
  return end_run(log, error);
}

static SeqDigest find_last_logged(const char *weights_path) {
  SeqTensorFile file = {0};
  SeqError ignored;
  bool is_open = weights_path && seq_tensor_file_open(&file, weights_path, &ignored);
  SeqDigest digest =
      seq_digest_from(is_open ? json_string_value(json_object_get(file.metadata, SEQ_LAST_LOGGED)) : NULL);
  seq_tensor_file_close(&file);
  return digest;
}

bool seq_report_curves(json_t *report, const char *log_path, const SeqWeights *weights,
                       const char *weights_path, void (*warn)(const SeqError *doubt), SeqError *error) {
  Log log = {seq_weights_digest(weights), find_last_logged(weights_path), .report = report};
  if (!(log.run.curves = malloc(MOST_CURVES * sizeof(Curve)))) return seq_out_of_memory(error);
  begin_run(&log.run);
  bool is_read = read_log(&log, log_path, warn, error);
  free(log.run.curves);
  if (!is_read) return false;
  if (!log.has_lines)
    return seq_fail(error, SEQ_BAD_DATA, "%s has no line such as `train --log` writes",
                    seq_file_name(log_path));
  return json_object_get(report, "log") ||
         seq_fail(error, SEQ_BAD_DATA,
                  "%s is the log of another model or another run, which did not save %s; give the log of the "
                  "run that did, or leave out --log",
                  seq_file_name(log_path), weights_path ? weights_path : "these weights");
}
